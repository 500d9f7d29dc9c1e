"""The types of a model's inputs, and the names of their dims."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial

from onnx import TensorShapeProto, ValueInfoProto

from relsolve.dims import Dim, Expr, NotationError, symbol, symbols_of
from relsolve.dims.expr import HAS_HOLE, flags_of
from relsolve.dims.parsing import Reader, syntax_tree
from relsolve.errors import InputError
from relsolve.onnx.protos import is_blank, is_fixed, layers, read_type
from relsolve.solver.solver import Solver
from relsolve.types import Span, Type


def axis_name(value: str, axis: int, taken: set[str]) -> str:
    """A new name for one of a value's dims, which is then taken."""
    name = re.sub(r"\W", "_", f"{'dim_' * value[:1].isdigit()}{value}_{axis}")
    while name in taken:
        name += "_"
    taken.add(name)
    return name


class InputDims:
    """Gives each dim of the inputs a meaning: a size, a name, or a formula over the other names and `names`."""

    def __init__(self, solver: Solver, inputs: Sequence[ValueInfoProto], names: Iterable[str] = ()) -> None:
        self._solver = solver
        shapes = [layer.tensor_type.shape for info in inputs for layer in layers(info.type)]
        self._written = {*names, *[dim.dim_param for shape in shapes for dim in shape.dim]}
        self.meanings: dict[str, Dim] = {}
        self.unnamed: list[tuple[TensorShapeProto.Dimension, str]] = []  # with the name that each was given
        by_proto: dict[bytes, Type] = {}
        self.types: dict[str, Type] = {}
        for info in inputs:
            if not isinstance(info.name, str):
                raise InputError(f"input {info.name!r} has a name that is not UTF-8")
            key = info.type.SerializeToString()
            known = by_proto.get(key)
            if known is None:
                before = len(self.unnamed), len(solver.opaque_causes)
                known = read_type(info.type, partial(self._read_dim, info.name), solver.fresh_opaque)
                if not known.flags and before == (len(self.unnamed), len(solver.opaque_causes)):
                    by_proto[key] = known
            self.types[info.name] = known

    def _read_dim(self, owner: str, axis: int, dim: TensorShapeProto.Dimension) -> Dim:
        if is_fixed(dim):
            return dim.dim_value
        text = dim.dim_param
        if not isinstance(text, str):
            raise InputError(f"input {owner!r} has a dim whose name is not UTF-8")
        if is_blank(dim):
            text = axis_name(owner, axis, self._written)
            self.unnamed.append((dim, text))
        if text not in self.meanings:
            formula = self.formula(text)
            meaning = self.meanings[text] = symbol(text) if formula is None else formula
            if formula is None:
                assert isinstance(meaning, Expr)
                self._solver.declare(meaning)
            else:
                self._solver.reserved_names.update([each.args[0] for each in symbols_of(formula)])
                self._solver.reporter("input", Span(owner)).require(meaning >= 0, "its sizes are not negative")
        return self.meanings[text]

    def formula(self, text: str) -> Dim | None:
        """What `text` means, if it is a formula over the names of the inputs' dims."""
        if text.isidentifier():
            return None
        reader = Reader()
        try:
            dim = reader.dim(syntax_tree(text))
        except NotationError:
            return None
        if flags_of(dim) & HAS_HOLE or any(premise is False for premise, _ in reader.premises):
            return None
        return dim if reader.names and self._written.issuperset(reader.names) else None
