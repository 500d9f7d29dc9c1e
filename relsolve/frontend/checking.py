"""Checking a program under its user's options. The policy is the same for every front end."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar, cast

from relsolve.dims import Condition, Expr
from relsolve.result.result import Result

Assumptions: TypeAlias = Iterable[Condition | str]

Shapes: TypeAlias = Mapping[str, Sequence[int | str | Expr | None]]
"""Shapes for inputs, by name. A dim is a size, a dim of another result or its text, or `None` to leave it as it is."""

Checked = TypeVar("Checked", bound=Result)

Read: TypeAlias = Callable[[Sequence[Condition | str], Shapes], Checked]
"""Types a loaded program under assumptions. A front end that can redeclare its inputs gives them the shapes."""


def check(
    read: Read[Checked],
    assume: Assumptions = (),
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    strict: bool = False,
    redeclare: bool = False,
) -> Checked:
    """The result of the last of a few calls of `read`, each with narrower shapes than the one before.

    `dims` and `shapes` fix sizes, which must meet the contract; with `redeclare`, `shapes` may replace the constants
    that inputs declare. With `strict`, the assumptions must imply the contract, which must have no shortfall.
    """
    # Text stays text until the front end knows which of its names may be negative.
    assumed = [assume] if isinstance(assume, str) else list(assume)
    if not (assumed or dims or shapes or strict):
        return read([], {})

    from relsolve.frontend.assumptions import shortfalls, stray_names, unimplied
    from relsolve.frontend.sizes import Fixing, fixing

    def run(more: Sequence[Condition | str], shapes: Shapes) -> Checked:
        return read([*assumed, *more], shapes)

    fixed = fixing(run, dims or {}, shapes or {}, redeclare=redeclare) if dims or shapes else Fixing()
    result = cast("Checked | None", fixed.refusal) or run(fixed.assumptions, fixed.shapes)
    if strict and result.ok:
        result.with_diagnostics([*unimplied(result.contract), *shortfalls(result.contract)])
    return result.with_diagnostics(stray_names(result.contract, assumed, fixed.assumptions))
