"""Reading the sizes off the arrays that a program is fed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from relsolve.dims import Condition, Dim, Expr, Point, equal, show, substitution, symbols_of
from relsolve.dims.expr import HAS_HOLE
from relsolve.errors import ContractError
from relsolve.prover.ladder import Ladder
from relsolve.types import DType, TensorType, Type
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

    def __init__(self, inputs: Mapping[str, Type], optional: Collection[str]) -> None:
        self._optional = optional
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
            array = feeds.get(name)
            if array is None:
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
                shapes[name] = _shape_of_other(name, array)
                continue
            if dtype not in dtypes:
                found = SPELLINGS.get(str(dtype).rpartition(".")[2])
                if found and isinstance(declared.dtype, DType) and found is not declared.dtype:
                    raise ContractError(f"input `{name}` is declared {declared}, but is given {found}")
                if found:
                    dtypes.add(dtype)
        return shapes

    def sizes(
        self, shapes: Mapping[str, Sequence[int | None]], sizes: dict[str, int]
    ) -> tuple[dict[str, int], list[Condition]]:
        """`sizes`, with those that the shapes fix, and the equations that they leave, such as `past + seq == 10`."""
        formulas = []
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
                    if sizes.setdefault(dim, size) != size:
                        raise self._mismatch(
                            name, shape, f"`{dim}` is {size} here and {self._earlier(dim, sizes[dim], shapes)}"
                        )
                elif type(dim) is Expr:
                    formulas.append((name, dim, size))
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
                for symbol in sorted(symbols_of(*equations)) if answer.sizes else ():
                    value = (answer.sizes or {})[symbol.args[0]]
                    if ladder.satisfy([*equations, symbol.dim != value]).satisfiable is False:
                        sizes[symbol.args[0]] = value
                equations = [each for each in map(substitution(sizes), equations) if each is not True]
        return equations

    def _earlier(self, dim: str, size: int, shapes: Mapping[str, Sequence[int | None]]) -> str:
        for name, shape in shapes.items():
            if (dim, size) in zip(map(str, self._inputs[name].dims or ()), shape, strict=False):
                return f"{size} in `{name}`"
        return f"{size} elsewhere"

    def _mismatch(self, name: str, shape: Sequence[int | None], reason: str) -> ContractError:
        declared = self._inputs[name].type
        return ContractError(f"input `{name}` is declared {declared}, but is given {list(shape)}: {reason}")


def _pattern(dim: Dim) -> Dim | str | None:
    return dim if isinstance(dim, int) else None if dim.flags & HAS_HOLE else dim.name or dim


def _shape_of_other(name: str, given: Any) -> Sequence[int]:
    """Runtimes also take their own values, whose `shape` is a method, and nested lists."""
    if callable(getattr(given, "shape", None)):
        return tuple(given.shape())
    import numpy

    try:
        return tuple(numpy.shape(given))
    except ValueError:
        raise ContractError(f"input `{name}` is given lists of unequal lengths") from None
