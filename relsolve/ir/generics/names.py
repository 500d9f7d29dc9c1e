"""The names that a generic type may bind: finding them, and replacing them."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

from relsolve.dims import Cond, Expr, symbol
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import Atom
from relsolve.types.base import Type, Unknown
from relsolve.types.compound import TypeParam
from relsolve.types.constraints import Cause, Requirement, TypeRelation

Name: TypeAlias = TypeParam | Unknown | Atom
"""What can be substituted for: a type parameter; an unknown type, dtype or shape; or the atom of a symbol."""

_MAPPINGS = (dict, MappingProxyType)


def free_names(item: object) -> dict[Name, None]:
    """The names that are free in a type, a dim, a condition, a relation or a tuple of them, in order."""
    found: dict[Name, None] = {}
    pending: list[Any] = [item]
    while pending:
        part = pending.pop()
        kind = type(part)
        if kind is tuple or kind is list:
            pending += part[::-1]
        elif kind is Unknown or kind is TypeParam:
            found[part] = None
        elif isinstance(part, Type):
            pending += part.parts[::-1]
        elif isinstance(part, (Expr, Cond)):
            found.update(dict.fromkeys(sorted(part.symbols)))
        elif kind is TypeRelation:
            pending += (part.attrs, tuple(part.args))
        elif kind is Requirement:
            pending += (part.sides, part.condition)
        elif kind is slice:
            pending += (part.step, part.stop, part.start)
        elif kind in _MAPPINGS:
            pending.append(tuple(part.values()))
    return found


class Renaming:
    """Replaces names, all at once, in anything that `free_names` reads."""

    def __init__(self, values: Mapping[Any, Any]) -> None:
        self._values = values
        self._in_dims = Substitution(values.get)

    def __call__(self, item: Any) -> Any:
        kind = type(item)
        if kind is tuple or kind is list:
            return kind(map(self, item))
        if isinstance(item, Type):
            if item in self._values:
                return self._values[item]
            parts = item.parts
            return item.with_parts(tuple(map(self, parts))) if parts else item
        if isinstance(item, (Expr, Cond)):
            return self._in_dims(item)
        if kind is TypeRelation:
            return TypeRelation(item.func, tuple(map(self, item.args)), item.num_inputs, self(item.attrs), item.span)
        if kind is Requirement:
            condition = self(item.condition)
            return item._replace(condition=condition, stated=condition, sides=self(item.sides), cause=self(item.cause))
        if kind is Cause:
            return item._replace(inputs=self(item.inputs))
        if kind is slice:
            return slice(self(item.start), self(item.stop), self(item.step))
        return {name: self(value) for name, value in item.items()} if kind in _MAPPINGS else item


def as_name(item: Any) -> Name:
    """A symbol, or the text of its name, as its atom; any other name as it is."""
    if type(item) is str:
        item = symbol(item)
    return item.atom if isinstance(item, Expr) else item  # type: ignore[return-value]


def as_part(name: Name) -> Type | Expr:
    """A name as it stands in a type."""
    return name.dim if isinstance(name, Atom) else name
