"""The type of a tensor, with what is known of its elements."""

from __future__ import annotations

from collections.abc import Iterable
from operator import index
from typing import Any, TypeAlias

from relsolve.dims import Dim, Expr, show, symbol
from relsolve.dims.expr import MAX_MAGNITUDE, TooLargeError
from relsolve.dims.interning import InternTable
from relsolve.errors import InputError
from relsolve.types.base import HAS_UNKNOWN, HAS_WEAK, Type, Unknown, flags_in
from relsolve.types.dtypes import DType

MOST_RANK = 1024  # one operator can double a rank

Shape: TypeAlias = tuple[Dim, ...]
Values: TypeAlias = tuple[Any, ...]
Extent: TypeAlias = tuple[Dim, Dim]
Recipe: TypeAlias = tuple[Any, ...] | range


class TensorType(Type):
    """A dtype and a shape; `None` for either makes it unknown, and a string in a shape is a named dim.

    A small tensor may carry its `values`, flat and in row-major order: dims for integers, conditions for booleans,
    `None` for an element that is unknown. An integer tensor may carry its `extent`: its least and its greatest
    element, both of which occur in it unless it is empty. A `recipe` says how the elements were made, for
    relations to bound them when they need to; a `range` is the elements themselves. It is not one of the `parts`, so a
    type that is rebuilt or stored loses it.
    """

    __slots__ = ("dtype", "extent", "rank", "ranked", "recipe", "shape", "values")
    dtype: DType | Unknown
    shape: Shape | Unknown
    rank: int | None
    ranked: bool
    values: Values | None
    extent: Extent | None
    recipe: Recipe | None

    def __new__(
        cls,
        dtype: DType | Unknown | str | None,
        shape: Iterable[Dim | str] | Unknown | None,
        values: Values | None = None,
        extent: Extent | None = None,
        recipe: Recipe | None = None,
    ) -> TensorType:
        if type(shape) is not tuple:
            shape = Unknown() if shape is None else shape if isinstance(shape, Unknown) else tuple(shape)
        key = (dtype, shape, values, extent, recipe)
        stored = _lookup(key)
        if stored is not None and (found := stored()) is not None:
            return found

        flags = 0
        if type(dtype) is not DType:
            if not isinstance(dtype, Unknown):
                return cls(Unknown() if dtype is None else DType(dtype), shape, values, extent, recipe)
            flags = HAS_UNKNOWN
        self = object.__new__(cls)
        if isinstance(shape, Unknown):
            self.rank, self.ranked, flags = None, False, HAS_UNKNOWN
        else:
            self.rank, self.ranked = len(shape), True
            if self.rank > MOST_RANK:
                raise InputError(f"a tensor may have at most {MOST_RANK:,} axes")
            for dim in shape:
                if type(dim) is Expr:
                    flags |= dim.flags
                elif type(dim) is not int:
                    return cls(dtype, map(_as_dim, shape), values, extent, recipe)
                elif dim > MAX_MAGNITUDE:
                    raise TooLargeError("a number is too large")
        if values:
            flags |= flags_in(values)
        if extent:
            flags |= flags_in(extent)
        self.dtype, self.values, self.extent, self.recipe, self.flags = dtype, values, extent, recipe, flags
        self.shape = shape  # type: ignore[assignment]
        return _table.add(key, self)

    @classmethod
    def of_literal(cls, value: Dim | float | complex) -> TensorType:
        """The type of a Python number, or of a dim, that is used as an operand: a `weak` scalar."""
        dtype = _LITERAL_DTYPES[type(value)]
        return cls(dtype, (), (None if isinstance(value, (float, complex)) else value,)).weakened()

    def weakened(self) -> TensorType:
        """This scalar as a Python number."""
        number = object.__new__(TensorType)
        number.dtype, number.shape, number.values, number.extent = self.parts
        number.rank, number.ranked, number.recipe, number.flags = 0, True, None, self.flags | HAS_WEAK
        return _table.add((self,), number)

    @property
    def weak(self) -> bool:
        """Whether this is a Python number, whose dtype gives way to the other operands' under promotion."""
        return bool(self.flags & HAS_WEAK)

    def like(self, dtype: DType | Unknown | None = None) -> TensorType:
        """A tensor of this shape, known or not, with other elements."""
        if dtype is None and self.values is None and self.extent is None and self.recipe is None:
            return self
        return TensorType(dtype or self.dtype, self.shape)

    @property
    def parts(self) -> tuple[Any, ...]:
        return self.dtype, self.shape, self.values, self.extent

    def with_parts(self, parts: tuple[Any, ...]) -> TensorType:
        return TensorType(*parts).weakened() if self.flags & HAS_WEAK else TensorType(*parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorType, self.parts

    def __repr__(self) -> str:
        name = "Tensor" if isinstance(self.dtype, Unknown) else self.dtype.value
        if isinstance(self.shape, Unknown):
            return name if name == "Tensor" else f"{name}[...]"
        if self.shape:
            return f"{name}[{', '.join(map(show, self.shape))}]"
        return "Tensor[()]" if name == "Tensor" else name


def shape_of(known: object) -> Shape:
    """The dims of a tensor; none if its rank is unknown, or for anything else."""
    return known.shape if isinstance(known, TensorType) and isinstance(known.shape, tuple) else ()


def _as_dim(dim: Dim | str) -> Dim:
    return dim if isinstance(dim, Expr) else symbol(dim) if isinstance(dim, str) else int(index(dim))


_LITERAL_DTYPES = {bool: "bool", int: "int64", Expr: "int64", float: "float64", complex: "complex128"}
_table: InternTable[TensorType] = InternTable()
_lookup = _table.entries.get
