"""A solver that counts its work. It stands in for the plain one only when asked, so that one counts nothing."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from relsolve.dims import Condition
from relsolve.prover.asking import facts_for
from relsolve.prover.ladder import Ladder
from relsolve.solver.reporter import Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.solver import STAND_IN, Solver
from relsolve.types import Type


@contextmanager
def counting() -> Iterator[None]:
    """Programs that are checked in this block get every figure of `result.stats`."""
    with standing_in(STAND_IN.get() or CountingSolver):
        yield


@contextmanager
def standing_in(kind: type[Solver]) -> Iterator[None]:
    """In this block, and in this thread, `Solver()` makes a solver of this kind."""
    token = STAND_IN.set(kind)
    try:
        yield
    finally:
        STAND_IN.reset(token)


def _are_outputs(entry: object) -> bool:
    """A memo also holds what `Reporter.once` worked out, which is only part of a relation."""
    return type(entry) is tuple and bool(entry) and isinstance(entry[0], Type)


def memo_entries(solver: Solver) -> int:
    """How many distinct applications of an operator the solver remembers."""
    return sum(map(_are_outputs, solver.root.memo.values()))


class _Memo(dict[Hashable, Any]):
    """Tells of each hit. Front ends read a scope's memo directly, so nothing else sees them."""

    def __init__(self, entries: dict[Hashable, Any], on_hit: Callable[[Hashable, Any], None]) -> None:
        super().__init__(entries)
        self._on_hit = on_hit

    def __getitem__(self, key: Hashable) -> Any:
        results = super().__getitem__(key)
        if _are_outputs(results):
            self._on_hit(key, results)
        return results

    def get(self, key: Hashable, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class CountingSolver(Solver):
    """Gives the same results as a `Solver`."""

    def __init__(self, assume: Iterable[Condition | str] = (), **options: Any) -> None:
        self.relation_runs = self.memo_hits = 0
        self.queries: list[tuple[str, bool | None, float]] = []
        super().__init__(**options)
        self._observer = self.ladder.observer
        self.ladder = Ladder(self.ladder.procedures, self.ladder.budget, self._asked)
        self.root.facts = facts_for(self.ladder)
        for condition in assume:
            self.assume(condition)

    @property
    def scope(self) -> Scope:
        """The present scope. Each is made with a plain memo."""
        if not isinstance(self._scope.memo, _Memo):
            self._scope.memo = _Memo(self._scope.memo, self._recalled)
        return self._scope

    @scope.setter
    def scope(self, scope: Scope) -> None:
        self._scope = scope

    def _run(self, task: Reporter, flags: int) -> bool:
        self.relation_runs += 1
        return super()._run(task, flags)

    def _recalled(self, key: Hashable, results: tuple[Type, ...]) -> None:
        self.memo_hits += 1

    def _asked(self, rung: str, satisfiable: bool | None, seconds: float) -> None:
        self.queries.append((rung, satisfiable, seconds))
        if self._observer:
            self._observer(rung, satisfiable, seconds)
