"""What all types share, and the two that stand for no type in particular."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Final

from relsolve.dims.conditions import Cond
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, Expr

# These continue the bits of a dim's `flags`, which a type's `flags` include.
HAS_UNKNOWN: Final = 1 << 8
HAS_FAILED: Final = 1 << 9
HAS_WEAK: Final = 1 << 14  # a Python number
UNSOLVED: Final = HAS_UNKNOWN | HAS_HOLE
VAGUE: Final = HAS_UNKNOWN | HAS_OPAQUE  # only a run tells the whole type


class Type:
    """Immutable and, but for unknowns, hash-consed: equal types are one object."""

    __slots__ = ("__weakref__", "flags")
    flags: int

    @property
    def parts(self) -> tuple[Any, ...]:
        """What is directly inside: types, dtypes, shapes, dims and conditions, or tuples of them."""
        return ()

    def with_parts(self, parts: tuple[Any, ...]) -> Type:
        """The same kind of type around other parts."""
        return self


class Unknown(Type):
    """A type, a dtype or a whole shape that a solver has yet to learn."""

    __slots__ = ()
    flags = HAS_UNKNOWN

    def __reduce__(self) -> tuple[Any, ...]:
        return Unknown, ()

    def __repr__(self) -> str:
        return "_"


class _Failed(Type):
    __slots__ = ()

    def __init__(self) -> None:
        self.flags = HAS_FAILED

    def __reduce__(self) -> str:
        return "FAILED"

    def __repr__(self) -> str:
        return "<error>"


FAILED: Final[Type] = _Failed()
"""The result of an operator that can't run. It agrees with every type, so that one cause is one error."""

_FLAGGED: Final = (Type, Expr, Cond)


def flags_in(parts: tuple[Any, ...]) -> int:
    """The flags of all the parts together."""
    flags = 0
    for part in parts:
        if type(part) is Expr:
            flags |= part.flags
        elif type(part) is not int:
            flags |= flags_in(part) if type(part) is tuple else getattr(part, "flags", 0)
    return flags


def leaves(item: object, mask: int = -1) -> Iterator[Type | Expr | Cond]:
    """The dims, conditions and partless types in a type or a tuple, in order. `mask` keeps those with its flags."""
    pending = [item]
    seen = set()
    while pending:
        item = pending.pop()
        if type(item) is tuple:
            pending.extend(reversed(item))
        elif isinstance(item, _FLAGGED) and (mask == -1 or item.flags & mask) and id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, Type) and (parts := item.parts):
                pending.extend(reversed(parts))
            else:
                yield item


def map_leaves(item: Any, replace: Callable[[Any], Any], mask: int = -1) -> Any:
    """A type or a tuple, with `replace` applied to each of its `leaves`."""
    if type(item) is tuple:
        return tuple([part if part is None or type(part) is int else map_leaves(part, replace, mask) for part in item])
    if not isinstance(item, _FLAGGED) or not (mask == -1 or item.flags & mask):
        return item
    if isinstance(item, Type) and (parts := item.parts):
        return item.with_parts(map_leaves(parts, replace, mask))
    return replace(item)
