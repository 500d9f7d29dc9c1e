"""The gaps of a finished solver, each with its true kind."""

from __future__ import annotations

from collections.abc import Callable

from relsolve.dims.expr import HAS_OPAQUE, OPAQUE
from relsolve.result.reach import Reach, Wiring
from relsolve.solver.solver import Solver
from relsolve.types import Gap, GapKind, Reason
from relsolve.types.constraints import Deciders

_NEUTRAL = (Reason.UNKNOWN_INDICES, Reason.UNKNOWN_RANK)
_INSTEAD = {
    GapKind.SHORTFALL: "sizes and weights decide whether it runs, in a way that is not followed",
    GapKind.RANDOM: "random numbers decide whether it runs",
}


def gaps_of(solver: Solver, wiring: Callable[[], Wiring]) -> list[Gap]:
    """Those that relations stated, checks that only a run can make, and relations that still wait.

    A relation can only suspect data. Its gap is of that kind if an input's values reach what it doesn't know.
    """
    suspects: list[tuple[Gap, Deciders]] = list(solver.gaps.items())
    for condition, check in solver.root.requirements.items():
        if condition.flags & HAS_OPAQUE:
            sizes = tuple([symbol.dim for symbol in sorted(condition.symbols) if symbol.kind == OPAQUE])
            suspects.append((Gap(Reason.CHECKS_OPAQUE_SIZE, check.cause, GapKind.DATA), sizes))
    suspects += [(Gap(Reason.UNKNOWN_RANK, task.cause), ()) for task in solver.unchecked]
    if not suspects:
        return []
    reach = Reach(solver, wiring())
    # A token that misses its table of embeddings does so at any size, so a graph's contract loses nothing by it.
    kept = [
        _judged(reach, gap, deciders)
        for gap, deciders in suspects
        if not (solver.gradual and gap.reason is Reason.UNKNOWN_INDICES and reach.is_lookup(gap.cause, deciders))
    ]
    return list(dict.fromkeys(kept))


def _judged(reach: Reach, gap: Gap, deciders: Deciders) -> Gap:
    if gap.reason is Reason.UNKNOWN_RANK:
        return gap._replace(kind=reach.kind_of_rank(gap.cause))
    if gap.kind is not GapKind.DATA or (kind := reach.kind(gap.cause, deciders)) is GapKind.DATA:
        return gap
    return Gap(gap.reason if any(gap.reason is each for each in _NEUTRAL) else _INSTEAD[kind], gap.cause, kind)
