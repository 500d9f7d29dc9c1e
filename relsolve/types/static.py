"""The types of values that are known before a run: what shapes are computed with, and attributes are made of."""

from __future__ import annotations

from typing import Any, Final, Self

from relsolve.dims import Dim, show
from relsolve.types.base import Type
from relsolve.types.compound import Compound
from relsolve.types.tensor import Shape, TensorType, shape_of


class DimType(Compound):
    """`Dim[n + 1]`: the Python integer with this value. `int` is `Dim[_]`."""

    __slots__ = ()

    def __new__(cls, dim: Dim) -> Self:
        return cls.of(None, (dim,))

    @property
    def dim(self) -> Dim:
        """The value."""
        return self._parts[0]  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        text = show(self.dim)
        return "int" if text == "_" else f"Dim[{text}]"


class LiteralType(Compound):
    """`Literal[1.5]`: this float, complex number, string, dtype, `None` or `...`."""

    __slots__ = ()
    head: tuple[type, Any]

    def __new__(cls, value: Any) -> Self:
        head: Any = (type(value), value)  # with its class, since a dtype equals its name
        return cls.of(head, ())

    @property
    def value(self) -> Any:
        """The value."""
        return self.head[1]

    def __repr__(self) -> str:
        return "float" if self is ANY_FLOAT else f"Literal[{'...' if self.value is ... else repr(self.value)}]"


ANY_FLOAT: Final = LiteralType.of((float, None), ())
"""`float`: a Python float, whose value doesn't matter."""

ANY_COMPLEX: Final = TensorType.of_literal(0j)
NONE: Final = LiteralType(None)


class SliceType(Compound):
    """A slice, of the types of its start, stop and step."""

    __slots__ = ()

    def __new__(cls, start: Type, stop: Type, step: Type) -> Self:
        return cls.of(None, (start, stop, step))

    def __repr__(self) -> str:
        return f"Slice[{', '.join(map(str, self._parts))}]"


def type_of_value(value: Any) -> Type:
    """The type of a number, a dim, a string, a dtype, `None` or `...`."""
    if type(value) is bool:
        return TensorType.of_literal(value)
    return DimType(value) if isinstance(value, Dim) else LiteralType(value)


def axes_of(declared: Type) -> Shape:
    """The dims that can be read off a value: a tensor's shape, or an integer's value."""
    return (declared.dim,) if isinstance(declared, DimType) else shape_of(declared)


def as_operand(given: Any) -> Any:
    """A number or a dim as the weak scalar that an operator sees; anything else as it is."""
    if type(given) is DimType:
        return TensorType.of_literal(given.dim)
    if type(given) is LiteralType and given.head[0] in (float, complex):
        return TensorType.of_literal(given.head[0]())
    return given
