"""How much work solving took."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from relsolve.dims.expr import SYMBOLS
from relsolve.solver.solver import Solver


class Rung(NamedTuple):
    """The questions that one procedure of the ladder was asked."""

    queries: int
    decided: int
    seconds: float


class Stats(NamedTuple):
    """The first four are read off the finished solver. The rest are `None` unless it ran under `counting`."""

    operators: int
    memo_entries: int
    merges: int  # unknowns that were given a value, and named dims that were replaced
    requirements: int
    relation_runs: int | None = None
    memo_hits: int | None = None
    rungs: dict[str, Rung] | None = None

    @classmethod
    def of(cls, solvers: Sequence[Solver], operators: int) -> Stats:
        """The figures of a program that these solvers shared."""
        replaced = [atom for solver in solvers for atom in solver.root.facts.rules if atom.kind in SYMBOLS]
        stats = cls(
            operators,
            sum(len(solver.root.memo) for solver in solvers),
            sum(len(solver.unknowns.bindings) + solver.filled_slots for solver in solvers) + len(replaced),
            sum(len(solver.root.requirements) for solver in solvers),
        )
        counted = [solver.observer for solver in solvers if solver.observer]
        if not counted:
            return stats
        rungs = {procedure.name: Rung(0, 0, 0.0) for solver in solvers for procedure in solver.ladder.procedures}
        for name, satisfiable, seconds in [query for each in counted for query in each.queries]:
            before = rungs[name]
            rungs[name] = Rung(before.queries + 1, before.decided + (satisfiable is not None), before.seconds + seconds)
        return stats._replace(
            relation_runs=sum(each.relation_runs for each in counted),
            memo_hits=sum(each.memo_hits for each in counted),
            rungs=rungs,
        )

    def to_json(self) -> dict[str, Any]:
        """The figures, as data for `json.dumps`."""
        rungs = None if self.rungs is None else {name: rung._asdict() for name, rung in self.rungs.items()}
        return self._asdict() | {"rungs": rungs}

    def __str__(self) -> str:
        figures = {name.replace("_", " "): each for name, each in self._asdict().items() if isinstance(each, int)}
        lines = [f"{name:<14}{figure:>9,}" for name, figure in figures.items()]
        if self.rungs:
            lines.append(f"{'rung':<14}{'queries':>9}{'decided':>9}{'ms':>9}")
        for name, (queries, decided, seconds) in (self.rungs or {}).items():
            lines.append(f"{name:<14}{queries:>9,}{decided:>9,}{1000 * seconds:>9.1f}")
        return "\n".join(lines)
