"""The values of an operator's attributes, from the types of the arguments that give them."""

from __future__ import annotations

from math import nan
from typing import Any

from relsolve.dims import Expr
from relsolve.solver.reporter import Reporter
from relsolve.solver.views import Stop, Suspend
from relsolve.types import DType, FuncType, TensorType, TupleType, Type, Unknown
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType, SliceType


class AttributeReader:
    """Reads those of one call. An integer that only a run can tell is an opaque size, less another if it is signed."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._signed: list[tuple[Expr, Expr]] = []

    def value(self, name: str, given: Type) -> Any:
        """A constant, a dim, a function, or a tuple or a slice of them."""
        if isinstance(given, DimType):
            return given.dim
        if isinstance(given, TupleType):
            return tuple([self.value(name, field) for field in given.fields])
        if isinstance(given, LiteralType):
            return nan if given is ANY_FLOAT else given.value
        if isinstance(given, SliceType):
            return slice(*[self.value(name, part) for part in given.parts])
        if isinstance(given, FuncType):
            return given
        if isinstance(given, TensorType) and given.ranked and isinstance(given.dtype, DType):
            known = given.values or ()
            if given.rank in (0, 1) and known and all(each is not None for each in known):
                return known if given.rank else known[0]
            if given.rank == 0 and given.dtype.is_integer:
                return self._integer(given.dtype)
        elif isinstance(given, (Unknown, TensorType)):
            raise Suspend
        self.reporter.refuse("bad-attribute", f"attribute `{name}` is a constant or a dim", f"it is a {given}")
        raise Stop

    def index(self, name: str, given: Type) -> Any:
        """An attribute that is read as an index is: a tuple has its parts, and a tensor or a list stays a type."""

        def part(each: Type) -> Any:
            return each if isinstance(each, (TensorType, TupleType)) else self.value(name, each)

        if not isinstance(given, TupleType) or given.head == TupleType.LIST:
            return part(given)
        if given.head == TupleType.LIST_OR_TUPLE:
            self.reporter.refuse("type-mismatch", "an index is a list in every branch, or a tuple in every one")
            raise Stop
        return tuple(map(part, given.fields))

    def _integer(self, dtype: DType) -> Any:
        size = self.reporter.opaque()
        if dtype.kind == "uint":
            return size
        self._signed.append((size, less := self.reporter.opaque()))
        return size - less

    def settle_signs(self) -> None:
        """An integer that the operator has required not to be negative is one size after all."""
        for size, less in self._signed:
            if self.reporter.proves(size >= less):
                self.reporter.scope.give(less == 0)


def static_value(reporter: Reporter, name: str, given: Type) -> Any:
    """The value of one attribute."""
    return AttributeReader(reporter).value(name, given)
