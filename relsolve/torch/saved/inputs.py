"""The inputs of a saved program: the names of their dims, and what the trace demands of them."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from relsolve.dims import Cond, Condition, Dim, Expr, equal, symbol, symbols_of
from relsolve.dims.expr import HAS_HOLE, flags_of
from relsolve.errors import InputError
from relsolve.frontend.checking import Shapes
from relsolve.frontend.graph import Graph
from relsolve.frontend.labels import Label
from relsolve.torch.saved.numbers import Arithmetic, Number
from relsolve.torch.saved.program import Program, Ref
from relsolve.types import TensorType, parse_type
from relsolve.types.static import DimType, axes_of
from relsolve.words import unknown

_UNCHECKED_MINIMUM = 2  # torch traces at sizes from 2, and lets smaller ones through


def relabelled(program: Program, given: Mapping[str, Any]) -> dict[str, list[Dim | None]]:
    """The dims that the user's types for `forward`'s arguments give each input."""
    refs = {path: each for path, each in program.fed.items() if isinstance(each, Ref) and each.scalar is None}
    known = {".".join(path): each for path, each in refs.items()} | {each.name: each for each in refs.values()}
    shapes = {}
    for name, text in _texts(given, ""):
        if name not in known:
            raise InputError(unknown(name, known, "tensor input"))
        wanted, traced = parse_type(text), program.body.traced(known[name])
        if not isinstance(wanted, TensorType) or not isinstance(wanted.shape, tuple) or wanted.rank != len(traced.dims):
            raise InputError(f"input `{name}` was traced with rank {len(traced.dims)}, so it can't be {wanted}")
        if isinstance(wanted.dtype, str) and wanted.dtype is not traced.dtype:
            raise InputError(f"input `{name}` was traced as {traced.dtype}, so it can't be {wanted}")
        shapes[known[name].name] = [None if flags_of(dim) & HAS_HOLE else dim for dim in wanted.shape]
    return shapes


def _texts(given: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(given, str):
        yield path, given
    elif isinstance(given, (Mapping, list, tuple)):
        for key, each in given.items() if isinstance(given, Mapping) else enumerate(given):
            yield from _texts(each, f"{path}.{key}" if path else str(key))


class Inputs:
    """Adds the inputs and the weights to a graph. Axes that the trace tied share the first one's name."""

    def __init__(self, graph: Graph, program: Program, shapes: Shapes) -> None:
        self._graph, self._program = graph, program
        self._sizes: dict[str, Dim] = {}  # by SymPy's text
        self._ties: list[tuple[Condition, str]] = []  # what the trace fixed and the user has freed, with its input
        self._paths = {"_".join(path): each for path, each in program.fed.items()}
        given = [dim for shape in shapes.values() for dim in shape]
        graph.labels.written.update([each for each in given if isinstance(each, str)])
        graph.labels.written.update([each.name for each in symbols_of(*[d for d in given if isinstance(d, Expr)])])
        fed = {each for each in program.fed.values() if isinstance(each, Ref)}
        for value in [each for each in program.body.inputs if isinstance(each, Ref)]:
            dtype, dims = program.body.traced(value)
            if value not in fed:
                graph.types[value.name] = TensorType(dtype, [self._constant(value, each) for each in dims])
            elif value.scalar is None:
                labels = shapes.get(value.name) or [None] * len(dims)
                if len(labels) != len(dims):
                    raise InputError(f"input `{value.name}` has rank {len(dims)}, not {len(labels)}")
                shape = [self._dim(value.name, axis, *pair) for axis, pair in enumerate(zip(dims, labels, strict=True))]
                graph.types[value.name] = TensorType(dtype, shape)
                graph.inputs.append(value.name)
            elif dims:
                graph.types[value.name] = DimType(self._dim(value.name, 0, dims[0], value.name))
                graph.inputs.append(value.name)
            else:
                graph.types[value.name] = TensorType(dtype, ())

    def _constant(self, value: Ref, size: int | str) -> Dim:
        if isinstance(size, int) and size < 0:
            raise InputError(f"its graph is damaged: `{value.name}` has a dim of {size}")
        return size if isinstance(size, int) else self._graph.solver.fresh_opaque()

    def _dim(self, owner: str, axis: int, traced: int | str, given: Label | Expr) -> Dim:
        earlier = self._constant(Ref(owner), traced) if isinstance(traced, int) else self._sizes.get(traced)
        if given is None and earlier is not None:
            return earlier
        dim = self._graph.labels.of_input(owner, axis, given.name or str(given) if isinstance(given, Expr) else given)
        if earlier is None:
            self._sizes[str(traced)] = dim
        else:
            self._ties.append((equal(dim, earlier), owner))
        return dim

    def size(self, traced: int | str) -> Dim | None:
        """What a size was in the trace, in terms of the inputs' dims, if it can be said so."""
        if isinstance(traced, int):
            return traced
        if traced in self._sizes:
            return self._sizes[traced]
        found = self._formula(traced)
        return found if type(found) is int or isinstance(found, Expr) else None

    def _formula(self, traced: str) -> Number:
        return Arithmetic(self._graph.solver).evaluate(traced, lambda node: self._sizes.get(ast.unparse(node)))

    def bounds(self, traced: int | str) -> tuple[int | None, int | None]:
        """The least and the greatest value that the trace allows a size."""
        named = Arithmetic(self._graph.solver).evaluate(str(traced), _own_symbol)
        return self._program.ranges.get(str(named), (None, None))

    def guards(self) -> Iterator[tuple[Condition | None, str]]:
        """What the loaded program checks before it runs, each with an input that it is about; `None` if unreadable."""
        yield from self._ties
        owners = {dim: name for name in reversed(self._graph.inputs) for dim in axes_of(self._graph.types[name])}
        for traced, dim in self._sizes.items():
            least, most = self.bounds(traced)
            is_large_enough = least is None or least <= _UNCHECKED_MINIMUM or dim >= least
            yield is_large_enough & (most is None or dim <= most), owners[dim]
            if self._program.guards is None and not traced.startswith("Symbol("):
                yield self._derived(traced, dim), owners[dim]
        for text in dict.fromkeys(self._program.guards or ()):
            yield self._guard(text)

    def _derived(self, traced: str, dim: Dim) -> Condition | None:
        """Before it saved guards, torch held a dim such as `8*s` to its formula."""
        if isinstance(formula := self._formula(traced), Expr):
            return equal(dim, formula)
        own = Arithmetic(self._graph.solver).evaluate(traced, _own_symbol)
        if not isinstance(own, Expr) or not len(own.terms) == len(own.terms[0][0]) == len(own.symbols) == 1:
            return None
        return equal((dim - own.const) % own.terms[0][1], 0)

    def _guard(self, text: str) -> tuple[Condition | None, str]:
        mentioned: list[Any] = []

        def resolve(node: ast.expr) -> Number:
            match node:
                case ast.Subscript(
                    value=ast.Call(func=ast.Attribute(value=owner, attr="size")), slice=ast.Constant(value=int(axis))
                ):
                    mentioned.append(value := self._fed(owner))
                case _:
                    mentioned.append(value := self._fed(node))
                    axis = 0 if isinstance(value, Ref) and value.scalar else -1
            dims = axes_of(self._graph.types[value.name]) if isinstance(value, Ref) else ()
            if 0 <= axis < len(dims):
                return dims[axis]
            return value if isinstance(value, (int, float)) else None

        arithmetic = Arithmetic(self._graph.solver)
        holds = arithmetic.evaluate(text, resolve)
        owner = next((each.name for each in mentioned if isinstance(each, Ref)), "")
        if not isinstance(holds, (bool, Cond)):
            # One on nothing but arguments that the trace fixed, such as a string, is no matter of sizes.
            return True if not owner and any(isinstance(each, str) for each in mentioned) else None, owner
        return arithmetic.is_defined & holds, owner

    def _fed(self, node: ast.expr) -> Any:
        """The input that `L['x'][0].y` spells."""
        path: list[str] = []
        while isinstance(node, (ast.Subscript, ast.Attribute)):
            path.insert(0, node.attr if isinstance(node, ast.Attribute) else str(getattr(node.slice, "value", "")))
            node = node.value
        return self._paths.get("_".join(path))


def _own_symbol(node: ast.expr) -> Number:
    match node:
        case ast.Call(func=ast.Name(id="Symbol"), args=[ast.Constant(value=str(name))]):
            return symbol(name, signed=True)
    return None
