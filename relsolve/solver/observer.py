"""Watching a solver work."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relsolve.dims import Condition
    from relsolve.solver.reporter import Reporter
    from relsolve.solver.solver import Solver
    from relsolve.solver.unknowns import Variable
    from relsolve.types import Diagnostic, Type


class Observer:
    """Is told of each step of one solver, and counts them. It can't change the result."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.relation_runs = self.memo_hits = 0
        self.queries: list[tuple[str, bool | None, float]] = []

    def ran(self, task: Reporter, ended: bool) -> None:
        """A relation has run, to its end or until it had to wait."""
        self.relation_runs += 1

    def remembered(self, key: Hashable, task: Reporter) -> None:
        """The results of a relation are memoised."""

    def recalled(self, key: Hashable, results: tuple[Type, ...]) -> None:
        """An operator has reused memoised results."""
        self.memo_hits += 1

    def bound(self, variable: Variable, value: Any, task: Reporter) -> None:
        """An unknown has got a value."""

    def required(self, task: Reporter, label: str, stated: Condition, left: Condition, holds: bool) -> None:
        """A condition has been required, of which the facts so far settled all but `left`."""

    def asked(self, rung: str, satisfiable: bool | None, seconds: float) -> None:
        """A procedure of the ladder has answered."""
        self.queries.append((rung, satisfiable, seconds))

    def reported(self, diagnostic: Diagnostic) -> None:
        """An error or a warning has been found."""


DEFAULT_OBSERVER: ContextVar[Callable[[Solver], Observer] | None] = ContextVar("DEFAULT_OBSERVER", default=None)
"""What makes the observer of a solver that is given none."""
