"""What a file's labels for dims mean: a size, a name, or a formula over the names."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from typing import TypeAlias

from relsolve.dims import Condition, Dim, Expr, NotationError, product, symbol, symbols_of
from relsolve.dims.expr import HAS_BITS, HAS_HOLE, flags_of
from relsolve.dims.parsing import DimReader
from relsolve.dims.syntax import syntax_tree
from relsolve.solver.solver import Solver
from relsolve.types import DType, Span, TensorType, Type

Label: TypeAlias = int | str | None
"""A dim as a file has it: a size, a text, or nothing."""

_MOST_NAMED = 8  # enough for a shape


def axis_name(value: str, axis: int, taken: set[str]) -> str:
    """A new name for one of a value's dims, which is then taken."""
    name = re.sub(r"\W", "_", f"{'dim_' * value[:1].isdigit()}{value}_{axis}")
    while name in taken:
        name += "_"
    taken.add(name)
    return name


class Labels:
    """`written` are the names that a formula may use. Any other text is itself a name, as are those in `literal`."""

    def __init__(self, solver: Solver, written: Iterable[str] = ()) -> None:
        self._solver = solver
        self.literal: set[str] = set()
        self.formulas: dict[str, str] = {}  # the inputs' labels that are read as formulas, each with its first input
        self.written = set(written)
        self.meanings: dict[str, Dim] = {}  # of the inputs' labels
        self.elements: dict[str, Expr] = {}

    def of_input(self, owner: str, axis: int, label: Label) -> Dim:
        """The dim of an input. One without a label is named after its input and its axis."""
        if isinstance(label, int):
            return label
        text = axis_name(owner, axis, self.written) if label is None else label
        if text not in self.meanings:
            formula = self._formula(text)
            if formula is None:
                self.meanings[text] = named = symbol(text)
                self._solver.declare(named)
            else:
                self.meanings[text], self.formulas[text] = formula, owner
                self._solver.reserved_names.update([each.name for each in symbols_of(formula)])
                self._solver.reporter("input", Span(owner)).require(formula >= 0, "its sizes are not negative")
        return self.meanings[text]

    def with_elements(self, owner: str, given: Type, only: Container[str] | None = None) -> Type:
        """An input's type with a name for each element, if they are few and might decide a size or a branch.

        The name is the input's own, or `input[i]` if there are several. With `only`, others stay unknown.
        """
        if not isinstance(given, TensorType) or given.flags or not isinstance(given.shape, tuple):
            return given
        dtype = given.dtype
        is_discrete = isinstance(dtype, DType) and (dtype.is_integer or dtype is DType.BOOL)
        if not (is_discrete and isinstance(count := product(given.shape), int) and 1 <= count <= _MOST_NAMED):
            return given
        values: list[Dim | Condition | None] = []
        for name in [owner] if count == 1 else [f"{owner}[{position}]" for position in range(count)]:
            while name in self.written:  # an axis of that name is another number
                name += "_"
            if only is not None and name not in only:
                values.append(None)
                continue
            self.elements[name] = element = symbol(name, signed=True)
            self._solver.declare(element)
            values.append(element != 0 if dtype is DType.BOOL else element)
        return TensorType(dtype, given.shape, tuple(values)) if any(each is not None for each in values) else given

    def meaning(self, label: Label) -> Dim | None:
        """What a label elsewhere claims; `None` for a placeholder."""
        if not isinstance(label, str):
            return label
        return self.meanings[label] if label in self.meanings else self._formula(label)

    def _formula(self, text: str) -> Dim | None:
        if text.isidentifier() or text in self.literal:
            return None
        reader = DimReader()
        try:
            dim = reader.dim(syntax_tree(text))
        except NotationError:
            return None
        if flags_of(dim) & (HAS_HOLE | HAS_BITS) or any(premise is False for premise, _ in reader.premises):
            return None
        return dim if reader.names and self.written.issuperset(reader.names) else None
