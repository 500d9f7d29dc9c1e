"""The paths through Python code that branches on sizes, and what they require between them.

A comparison that the facts don't settle opens a scope in which it holds. When the call ends, it is run again in a scope
in which it doesn't. The facts of that scope steer the second run, so nothing has to be replayed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from relsolve.dims import Cond, Condition, Dim, Expr, all_of, implies, negate, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.solver.reporter import Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.solver import Solver
from relsolve.torch.live.reasoning import as_divisibility, as_range, conditions_in, holds_in
from relsolve.types import Requirement
from relsolve.types.constraints import Axes, Deciders

Found = TypeVar("Found")


class Side(Scope):
    """The scope in which a test has one answer."""

    def __init__(self, outer: Scope, test: Condition) -> None:
        super().__init__(outer.facts.copy(), outer, None)
        self.test = test
        self.memo, self.parts = outer.memo.copy(), outer.parts.copy()
        self.names, self.named_broadcasts = outer.names.copy(), outer.named_broadcasts.copy()
        self.complaint: tuple[Any, ...] = ()  # the code and the detail of its `failure`
        self.is_possible = self.give(test)


class Fork(NamedTuple):
    """Both sides of a test."""

    outer: Scope
    first: Side
    second: Side


class PathSolver(Solver):
    """A solver for code that is run more than once."""

    place: Callable[[str], Hashable]  # tells apart the uses of operators on a path, and is the same on each run of it

    def __init__(self, assume: Sequence[Condition | str], **options: Any) -> None:
        super().__init__(assume, gradual=True, **options)
        self.work = 0
        self._opaque: dict[Hashable, Expr] = {}

    def fresh_opaque(self, maker: Reporter | None = None, deciders: Deciders = None) -> Expr:
        """A second run gets the sizes that the first did, so that the facts about them still apply."""
        place = self.place(maker.cause.operator if maker else "")
        if place not in self._opaque:
            self._opaque[place] = super().fresh_opaque(maker, deciders)
        return self._opaque[place]

    def require(
        self, task: Reporter, stated: Condition, label: str, sides: tuple[Dim, Dim] | None, axes: Axes | None
    ) -> bool:
        """A side often bounds a size, and what it then needs of the size is best known as the values that do."""
        self.charge(stated)
        if isinstance(task.scope, Side) and (plain := as_range(task.scope.facts, stated)) is not None:
            stated = plain
        return super().require(task, stated, label, sides, axes)

    def charge(self, condition: Condition) -> None:
        """Count the work of a question, which grows steeply with its size and with the choices among the facts."""
        facts = self.scope.facts
        if isinstance(condition, Cond) and condition not in facts.decided:
            self.work += condition.size * (condition.size + sum([each.size for each in facts.clauses]))

    def report_failure(self, scope: Scope, requirement: Requirement, code: str, *detail: object) -> None:
        """Python checks nothing on a path that isn't taken, so every fault belongs to the present one."""
        if isinstance(self.scope, Side) and not self.scope.failure:
            self.scope.complaint = (code, *detail)
        super().report_failure(self.scope, requirement, code, *detail)

    @property
    def has_failed(self) -> bool:
        """Whether the present path can't run."""
        return self.scope.failure is not None or (bool(self.diagnostics) and not self.ok)


class Paths:
    """The forks that are open on the present path."""

    def __init__(self, solver: PathSolver) -> None:
        self.solver = solver
        self.open: list[Fork] = []
        self._forks: dict[Hashable, Fork] = {}  # to use again, with all that their sides have memoised

    def settled(self, test: Condition) -> bool | Fork:
        """The answer to a test, if only one is possible here."""
        scope = self.solver.scope
        simple = scope.facts.condition(test)
        if isinstance(simple, bool):
            return simple
        if (known := scope.parts.get(test, scope.parts.get(simple))) is not None:
            return bool(known)
        key = (scope, simple, len(scope.requirements), len(scope.givens))
        fork = self._forks.get(key)
        if fork and not any(side.failure or side.requirements for side in (fork.first, fork.second)):
            return fork
        self.solver.charge(simple)
        plain = as_divisibility(simple)
        sides = []
        for answer, condition in ((True, plain), (False, negate(plain))):
            if holds_in(scope, negate(condition)) or not (side := Side(scope, condition)).is_possible:
                scope.parts[test] = not answer
                return not answer
            side.parts[test] = side.parts[simple] = answer
            sides.append(side)
        fork = self._forks[key] = Fork(scope, *sides)
        return fork

    def enter(self, fork: Fork) -> None:
        """Go on where the test holds."""
        self.open.append(fork)
        self.solver.scope = fork.first

    def explore(self, run: Callable[[], Found | None], join: Callable[[Fork, Found, Found], Found]) -> Found | None:
        """`run` on every path, with the outcomes joined; `None` if none can run. `run` gives `None` if it fails."""
        depth = len(self.open)
        outcome: Found | None = run()
        while len(self.open) > depth:
            fork = self.open.pop()
            self.solver.scope = fork.second
            other = self.explore(run, join)
            self.solver.scope = fork.outer
            self._leave(fork)
            if self.solver.has_failed:
                outcome = None
            elif outcome is None or other is None:
                outcome = other if outcome is None else outcome
            else:
                outcome = join(fork, outcome, other)
        return outcome

    @contextmanager
    def trial(self) -> Iterator[Side]:
        """A scope whose requirements go no further."""
        outer = self.solver.scope
        self.solver.scope = side = Side(outer, True)
        try:
            yield side
        finally:
            self.solver.scope = outer

    def sides(self) -> list[Side]:
        """Those that the present path has taken, from the first."""
        found, scope = [], self.solver.scope
        while isinstance(scope, Side) and scope.parent:
            found.append(scope)
            scope = scope.parent
        return found[::-1]

    def witness(self, least: int = 1) -> dict[str, int] | None:
        """Sizes that take the present path, each at least so large if that may be; `None` if none are found."""
        conditions, ladder = list(conditions_in(self.solver.scope)), self.solver.ladder
        large = [each.dim >= least for each in sorted(symbols_of(*conditions)) if not each.flags & HAS_OPAQUE]
        sizes = ladder.satisfy(conditions + large).sizes
        return ladder.satisfy(conditions).sizes if sizes is None else sizes

    @property
    def is_impossible(self) -> bool:
        """Whether the whole prover shows that no sizes take the present path."""
        return self.solver.ladder.satisfy(list(conditions_in(self.solver.scope))).satisfiable is False

    def _leave(self, fork: Fork) -> None:
        """Require outside what the sides need: outright what holds on both, and the rest under the test."""
        outer, first, second = fork
        failed = [side for side in (first, second) if side.failure]
        if len(failed) == 2 and (side := _failure_of_both(outer, failed)) and side.failure:
            self.solver.report_failure(outer, side.failure, *side.complaint)
            return
        for side in failed:
            assert side.failure
            self._require(negate(side.test), side.failure._replace(sides=None))
        pairs = [(side, other) for side, other in ((first, second), (second, first)) if not side.failure]
        for side, other in pairs:
            for bound in side.givens[1:]:
                if other.failure or bound in other.givens:
                    outer.give(bound)
        # The simplest go first, since they often imply the rest.
        needs = [(each, side, other) for side, other in pairs for each in side.requirements.values()]
        own: dict[Side, list[Requirement]] = {side: [] for side, _ in pairs}
        for each, side, other in sorted(needs, key=lambda need: _size(need[0].condition)):
            if other.failure or holds_in(other, each.condition):
                self._require(each.condition, each)
            else:
                own[side].append(each)
        for side, requirements in own.items():
            for each in requirements:
                self._require(implies(side.test, each.condition), each._replace(sides=None))
        if flags_of(first.test) & HAS_OPAQUE and len(own) == 2:
            a, b = ([each for each in some if not flags_of(each.condition) & HAS_OPAQUE] for some in own.values())
            if a and b:
                either = all_of([each.condition for each in a]) | all_of([each.condition for each in b])
                self._require(either, a[0]._replace(sides=None))

    def _require(self, condition: Condition, original: Requirement) -> None:
        scope = self.solver.scope
        if not self.solver.has_failed and not holds_in(scope, condition):
            self.solver.require_in(scope, condition, original)


def _size(condition: Condition) -> int:
    return condition.size if isinstance(condition, Cond) else 0


def _failure_of_both(outer: Scope, sides: Sequence[Side]) -> Side | None:
    """A side whose failure owes nothing to the test, if both fail at one place."""
    first, second = (side.failure for side in sides)
    assert first and second
    if first.cause.span == second.cause.span:
        for side, failure in zip(sides, (first, second), strict=True):
            if outer.facts.condition(failure.stated) is False:
                return side
    return None
