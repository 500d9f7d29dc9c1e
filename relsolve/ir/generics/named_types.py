"""The named types that dialects bring, which a program uses without declaring them."""

from __future__ import annotations

from importlib import import_module

from relsolve.errors import InputError

_arities: dict[str, int] = {}


def declare_type(name: str, arity: int) -> str:
    """Make `name[...]`, with so many arguments, a type in every program; return the name."""
    if _arities.setdefault(name, arity) != arity:
        raise InputError(f"a type named {name!r} is already declared")
    return name


def declared_arity(name: str) -> int | None:
    """How many arguments the type of this name takes; `None` if no dialect has it."""
    if name not in _arities:
        from importlib.metadata import entry_points

        for entry in sorted(entry_points(group="relsolve.dialects"), key=lambda each: each.module):
            if name not in _arities:
                import_module(entry.module)
    return _arities.get(name)
