"""The passes by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final

from relsolve.errors import InputError
from relsolve.ir.canonical import canonicalize_shapes
from relsolve.ir.casts import explicit_casts
from relsolve.ir.checks import insert_checks
from relsolve.ir.nodes import Module
from relsolve.ir.result import ProgramResult

Pass = Callable[[ProgramResult], Module]

PASSES: Final[dict[str, Pass]] = {"checks": insert_checks, "canonical": canonicalize_shapes, "casts": explicit_casts}


def passes_named(names: str | Iterable[str]) -> list[Pass]:
    """The passes, in this order."""
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in PASSES:
            raise InputError(f"there is no pass {name!r}: the passes are {', '.join(PASSES)}")
    return [PASSES[name] for name in listed]
