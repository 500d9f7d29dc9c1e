"""The paths through Python code that branches on sizes, and what they require between them.

A comparison that the facts don't settle opens a scope in which it holds. When the call ends, it is run again in a scope
in which it doesn't. The facts of that scope steer the second run, so nothing has to be replayed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from relsolve.dims import Cond, Condition, Expr, all_of, implies, negate, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.prover.ladder import Ladder
from relsolve.prover.procedures.procedure import Bounds, Cases
from relsolve.prover.procedures.witnesses import Evaluation, Search
from relsolve.solver.reporter import Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.solver import Solver
from relsolve.types import Cause, Requirement
from relsolve.types.constraints import Deciders

Outcome = TypeVar("Outcome")

# Most sides can be taken, so sizes are looked for before a proof is.
_QUICK = Ladder((Evaluation(), Bounds(), Search(), Cases()), budget=2_000)


class Side(Scope):
    """The scope in which a test has one answer."""

    def __init__(self, outer: Scope, test: Condition) -> None:
        super().__init__(outer.facts.copy(), outer, None)
        self.test = test
        self.memo, self.parts = outer.memo.copy(), outer.parts.copy()
        self.names, self.named_broadcasts = outer.names.copy(), outer.named_broadcasts.copy()
        self.complaint: tuple[Any, ...] = ()  # the code and the detail of its `failure`
        self.is_possible = self.give(test)

    def implies(self, claim: Condition) -> bool:
        """Whether it is seen to hold here, with a little more effort than the facts make."""
        simple = self.facts.condition(claim)
        if isinstance(simple, bool):
            return simple
        return _QUICK.satisfy([*_bearing_on(simple, self), negate(simple)]).satisfiable is False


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
        self._opaque: dict[Hashable, Expr] = {}

    def fresh_opaque(self, maker: Reporter | None = None, deciders: Deciders = None) -> Expr:
        """A second run gets the sizes that the first did, so that the facts about them still apply."""
        place = self.place(maker.cause.operator if maker else "")
        if place not in self._opaque:
            self._opaque[place] = super().fresh_opaque(maker, deciders)
        return self._opaque[place]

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
        sides = []
        for answer, condition in ((True, simple), (False, negate(simple))):
            assert isinstance(condition, Cond)
            side = Side(scope, condition)
            if not side.is_possible or _QUICK.satisfy(_bearing_on(condition, side)).satisfiable is False:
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

    def explore(
        self, run: Callable[[], Outcome | None], join: Callable[[Fork, Outcome, Outcome], Outcome]
    ) -> Outcome | None:
        """`run` on every path, with the outcomes joined; `None` if none can run. `run` gives `None` if it fails."""
        depth = len(self.open)
        outcome: Outcome | None = run()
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
        conditions, ladder = list(_conditions(self.solver.scope)), self.solver.ladder
        large = [each.dim >= least for each in sorted(symbols_of(*conditions)) if not each.flags & HAS_OPAQUE]
        sizes = ladder.satisfy(conditions + large).sizes
        return ladder.satisfy(conditions).sizes if sizes is None else sizes

    @property
    def is_impossible(self) -> bool:
        """Whether the whole prover shows that no sizes take the present path."""
        return self.solver.ladder.satisfy(list(_conditions(self.solver.scope))).satisfiable is False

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
        own: list[list[Requirement]] = []
        for side, other in ((first, second), (second, first)):
            if side.failure:
                continue
            for bound in side.givens[1:]:
                if other.failure or bound in other.givens:
                    outer.give(bound)
            own.append([])
            for each in side.requirements.values():
                if other.failure or other.facts.proves(each.condition):
                    self._require(each.condition, each)
                else:
                    self._require(implies(side.test, each.condition), each._replace(sides=None))
                    own[-1] += [each] * (not flags_of(each.condition) & HAS_OPAQUE)
        if flags_of(first.test) & HAS_OPAQUE and len(own) == 2 and all(own):
            either = all_of([each.condition for each in own[0]]) | all_of([each.condition for each in own[1]])
            self._require(either, own[0][0]._replace(sides=None))

    def _require(self, condition: Condition, original: Requirement) -> None:
        if not self.solver.has_failed:
            reporter_for(self.solver, original.cause).require(condition, original.label, original.sides, original.axes)


def reporter_for(solver: Solver, cause: Cause) -> Reporter:
    """One that reports at this use of an operator."""
    return solver.reporter(cause.operator, cause.span, cause.inputs)


def _failure_of_both(outer: Scope, sides: Sequence[Side]) -> Side | None:
    """A side whose failure owes nothing to the test, if both fail at one place."""
    first, second = (side.failure for side in sides)
    assert first and second
    if first.cause.span == second.cause.span:
        for side, failure in zip(sides, (first, second), strict=True):
            if outer.facts.condition(failure.stated) is False:
                return side
    return None


def _conditions(scope: Scope | None) -> Iterator[Cond]:
    while scope:
        yield from (each for each in scope.givens if isinstance(each, Cond))
        yield from scope.requirements
        scope = scope.parent


def _bearing_on(test: Cond, scope: Scope) -> list[Cond]:
    return [each for each in _conditions(scope) if not each.symbols.isdisjoint(test.symbols)]
