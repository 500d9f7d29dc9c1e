"""Reading the sizes off the arrays that a program is fed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from relsolve.contract.guard_module import flattened, given_shape, input_named
from relsolve.dims import Cond, Condition, Dim, Expr, Point, equal, show, substitution, symbol, symbols_of
from relsolve.dims.expr import HAS_HOLE, SIGNED
from relsolve.errors import ContractError
from relsolve.prover.ladder import Ladder
from relsolve.types import Cause, DType, Requirement, Span, TensorType, Type
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.static import DimType
from relsolve.words import listed


class _Input(NamedTuple):
    """`dims` has a name for a named dim, and `None` for one that may be anything."""

    type: TensorType | DimType
    dims: tuple[Dim | str | None, ...] | None
    dtypes: set[Any]  # the arrays' own dtype objects that were found to be right


class Feeds:
    """The declared inputs, in a form that is quick to match."""

    def __init__(self, inputs: Mapping[str, Type], optional: Collection[str], read_if: Mapping[str, Condition]) -> None:
        self._optional, self._read_if = optional, read_if
        self._elements = {name: named for name, known in inputs.items() if (named := named_elements(known))}
        self._inputs = {
            name: _Input(known, tuple(map(_pattern, known.shape)) if isinstance(known.shape, tuple) else None, set())
            for name, known in inputs.items()
            if isinstance(known, TensorType)
        }
        integers = {name: known for name, known in inputs.items() if isinstance(known, DimType)}
        self._inputs |= {name: _Input(known, (_pattern(known.dim),), set()) for name, known in integers.items()}

    def shapes(self, feeds: Mapping[str, Any]) -> dict[str, Sequence[int]]:
        """Each input's shape, once it is seen to be there and to have its dtype."""
        shapes: dict[str, Sequence[int]] = {}
        for name, (declared, _, dtypes) in self._inputs.items():
            if (array := input_named(feeds, name)) is None:
                if name in self._optional:
                    continue
                given = listed([repr(other) for other, value in feeds.items() if value is not None], most=6)
                raise ContractError(f"input `{name}` is missing; the feeds are {given or 'none'}")
            if isinstance(declared, DimType):
                if not hasattr(array, "__index__") or getattr(array, "shape", None):
                    raise ContractError(f"input `{name}` is declared an integer, but is given {type(array).__name__}")
                shapes[name] = (int(array),)  # it names a dim, as an axis does
                continue
            try:
                shapes[name], dtype = array.shape, array.dtype
            except AttributeError:
                shapes[name] = given_shape(name, array, ContractError)
                continue
            if dtype not in dtypes:
                found = SPELLINGS.get(str(dtype).rpartition(".")[2])
                if found and isinstance(declared.dtype, DType) and found is not declared.dtype:
                    raise ContractError(f"input `{name}` is declared {declared}, but is given {found}")
                if found:
                    dtypes.add(dtype)
        return shapes

    def elements(self, feeds: Mapping[str, Any]) -> dict[str, int]:
        """The values of the named elements."""
        found: dict[str, int] = {}
        for name, named in self._elements.items():
            flat = [] if (array := input_named(feeds, name)) is None else flattened(array)
            if any(not isinstance(each, int) for each in flat):
                raise ContractError(f"input `{name}` is declared {self._inputs[name].type}, but is given {flat[0]!r}")
            found |= {element: int(flat[position]) for element, position in named.items() if position < len(flat)}
        return found

    def _unread(self, sizes: Mapping[str, int]) -> set[str]:
        fill = substitution(sizes)
        verdicts = {condition: fill(condition) for condition in set(self._read_if.values())}
        return {name for name, condition in self._read_if.items() if verdicts[condition] is False}

    def sizes(
        self, shapes: Mapping[str, Sequence[int | None]], sizes: dict[str, int]
    ) -> tuple[dict[str, int], list[Condition]]:
        """`sizes`, with those that the shapes fix, and the equations that they leave, such as `past + seq == 10`.

        An input that the chosen branch never reads is held only to its rank and its constants, as runtimes hold it.
        """
        formulas = []
        unread = self._unread(sizes) if self._read_if else ()
        if unread:
            shapes = dict(sorted(shapes.items(), key=lambda item: item[0] in unread))
        for name, shape in shapes.items():
            dims = self._inputs[name].dims
            if dims is None:
                continue
            if len(dims) != len(shape):
                raise self._mismatch(name, shape, f"rank {len(shape)} is not {len(dims)}")
            for dim, size in zip(dims, shape, strict=True):
                if size is None:
                    continue
                if type(dim) is str:
                    if sizes.setdefault(dim, size) != size and name not in unread:
                        earlier = self._earlier(dim, sizes[dim], shapes)
                        raise self._mismatch(name, shape, f"`{dim}` is {size} here and {earlier}")
                elif type(dim) is Expr:
                    formulas += [] if name in unread else [(name, dim, size)]
                elif dim is not None and dim != size:
                    raise self._mismatch(name, shape, f"{size} is not {dim}")
        return sizes, self._equations(formulas, shapes, sizes) if formulas else []

    def _equations(
        self, formulas: list[tuple[str, Expr, int]], shapes: Mapping[str, Sequence[int | None]], sizes: dict[str, int]
    ) -> list[Condition]:
        """Adds to `sizes` those that the formulas leave one value for."""
        equations: list[Condition] = []
        for name, dim, size in formulas:
            try:
                if (value := Point(sizes).value(dim)) != size:
                    raise self._mismatch(name, shapes[name], f"{show(dim)} is {value}, not {size}")
            except KeyError:
                equations.append(equal(substitution(sizes)(dim), int(size)))
                ladder = Ladder()
                answer = ladder.satisfy(equations)
                if answer.satisfiable is False:
                    raise self._mismatch(name, shapes[name], f"{show(dim)} can't be {size}") from None
                for unknown in sorted(symbols_of(*equations)) if answer.sizes else ():
                    value = (answer.sizes or {})[unknown.name]
                    if ladder.satisfy([*equations, unknown.dim != value]).satisfiable is False:
                        sizes[unknown.name] = value
                equations = [each for each in map(substitution(sizes), equations) if each is not True]
        return equations

    def _earlier(self, dim: str, size: int, shapes: Mapping[str, Sequence[int | None]]) -> str:
        for name, shape in shapes.items():
            if (dim, size) in zip(map(str, self._inputs[name].dims or ()), shape, strict=False):
                return f"{size} in `{name}`"
        return f"{size} elsewhere"

    def _mismatch(self, name: str, shape: Sequence[int | None], reason: str) -> ContractError:
        declared, given = self._inputs[name].type, ", ".join(["_" if size is None else str(size) for size in shape])
        return ContractError(f"input `{name}` is declared {declared}, but is given [{given}]: {reason}")


def named_elements(known: Type) -> dict[str, int]:
    """The names that an input's elements have, each with its position in row-major order."""
    values = known.values if isinstance(known, TensorType) else None
    return {
        min(each.symbols).name: position
        for position, each in enumerate(values or ())
        if isinstance(each, (Expr, Cond)) and len(each.symbols) == 1 and min(each.symbols).kind == SIGNED
    }


def element_ranges(inputs: Mapping[str, Type]) -> list[Requirement]:
    """What their dtypes say of the named elements: a boolean is 0 or 1, and an unsigned integer is not negative."""
    ranges = []
    for name, known in inputs.items():
        kind = known.dtype.kind if isinstance(known, TensorType) and isinstance(known.dtype, DType) else "int"
        for element in [symbol(each, signed=True) for each in named_elements(known) if kind != "int"]:
            within = (element >= 0) & (kind == "uint" or element <= 1)
            ranges.append(Requirement(within, within, "its dtype has the value", Cause("input", Span(name))))
    return ranges


def _pattern(dim: Dim) -> Dim | str | None:
    return dim if isinstance(dim, int) else None if dim.flags & HAS_HOLE else dim.name or dim
