"""The one loop fixpoint: what a loop gives, how often it runs, and what it requires."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple, TypeAlias

from relsolve.dims import Condition, Dim, Expr, if_else, implies, substitution
from relsolve.solver.control.branches import branch, guarded
from relsolve.solver.control.induction import Carried, Induction
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, Gap, GapKind, Reason, Requirement, TensorType, Type, Unknown
from relsolve.types.base import map_leaves
from relsolve.types.sequence import SequenceType

_MOST_VISITS = 16
_DEEP = 6  # in a nest of more loops than this, each is given up on at its second visit


class Iteration(NamedTuple):
    """What a body gives: when it goes on (`None` if data decide), the carried values, and the parts to gather."""

    goes_on: Condition | None
    carried: Sequence[Type]
    gathered: Sequence[Type] = ()


class LoopOutcome(NamedTuple):
    """After a loop. `gathered` has a sequence of each part that the body gives, or is `None` if the body can't run."""

    trips: Dim
    carried: list[Type]
    gathered: list[Type] | None


LoopBody: TypeAlias = Callable[[Reporter, Expr, Sequence[Type]], Iteration]
"""Adds one iteration's relations, given a reporter inside the loop, the iteration's number and the carried values."""


def iterate(
    reporter: Reporter,
    initial: Sequence[Type],
    most: Dim | None,
    starts: Condition | None,
    body: LoopBody,
    carry: Callable[[Type], Carried] = Carried,
) -> LoopOutcome:
    """A loop of at most `most` iterations that `starts` under a condition; `None` for either if data decide.

    `body` may be called several times. The solver forgets every call but the last.
    """
    solver = reporter.solver
    entered = None if starts is None else reporter.decide(starts & (most is None or most >= 1))
    if entered is False or (entered is None and most is not None and reporter.proves(most <= 0)):
        return LoopOutcome(0, list(initial), None)
    induction = Induction(reporter)
    fixpoint = _Fixpoint(induction, initial, body, carry)
    with guarded(reporter, None) if entered is None else branch(solver, None):
        solver.scope.give(entered is None or entered)
        solver.scope.indices |= induction.index.symbols
        fixpoint.find(most)
    induction.reporter, confirmed = reporter, fixpoint.confirmed
    count = induction.count(most, confirmed.goes_on) if confirmed and starts is not None else None
    runs = entered is None or _require_of_each(induction, fixpoint, entered, count)
    if confirmed is None or not runs:
        return LoopOutcome(0, [FAILED if entered is True or not runs else each for each in initial], None)

    if starts is not None and count is not None:
        trips = reporter.simplify(if_else(starts, count, 0))
        induction.restate_provisos(reporter, trips - 1)
    else:
        trips = reporter.opaque(at_most=most, at_least=int(entered is True))
    carried = [each.at(reporter, trips) for each in fixpoint.carried]
    return LoopOutcome(trips, carried, [_gathered(induction, each, trips) for each in confirmed.gathered])


def _require_of_each(induction: Induction, fixpoint: _Fixpoint, entered: Condition, count: Dim | None) -> bool:
    """State outside the loop what its `count` iterations need, with a gap where that isn't all; false if it fails."""
    solver = induction.reporter.solver

    def holds_at(need: Requirement, number: Dim, happens: Condition = True) -> bool:
        condition = induction.at(need.stated, number)
        condition = induction.at(need.condition, number) if condition is None else condition
        fill = substitution({induction.index.name or "": number})
        sides, inputs = map_leaves((need.sides, need.cause.inputs), lambda x: x if isinstance(x, Type) else fill(x))
        need = need._replace(sides=sides, cause=need.cause._replace(inputs=inputs))
        return condition is None or solver.require_in(solver.scope, implies(entered & happens, condition), need)

    if not all(holds_at(need, 0) for need in (*fixpoint.first_needs, *fixpoint.needs)):
        return False
    if failure := fixpoint.failure:
        return holds_at(failure, 0) and solver.require_in(solver.scope, implies(entered, False), failure)
    for need in fixpoint.needs:
        if not induction.inner_names(need.condition):
            continue
        later = induction.at(need.condition, induction.index + 1)
        if later is None or count is None:
            solver.gaps[Gap(Reason.CHECKS_OPAQUE_SIZE, need.cause, GapKind.DATA)] = (need.condition,)
            continue
        points = induction.turning_points(need.condition)
        if points is None and (rest := induction.turning_points(induction.reporter.decide(later))) is not None:
            points = [1, *[point + 1 for point in rest]]  # only the first iteration is special
        if points is None:
            solver.gaps[Gap("only the first and last iterations of its loop are checked", need.cause)] = ()
        if points is None or type(count) is int:  # an error is then shown at an early iteration
            points = [1, *(points or ())]
        if not (all(holds_at(need, at, (at >= 0) & (at < count)) for at in points) and holds_at(need, count - 1)):
            return False
    return True


class _Fixpoint:
    """Types the body, in a scope of its own, until it confirms the guesses. `needs` is what it then requires."""

    def __init__(
        self, induction: Induction, initial: Sequence[Type], body: LoopBody, carry: Callable[[Type], Carried]
    ) -> None:
        self._induction, self._initial, self._body, self._carry = induction, initial, body, carry
        self.carried: list[Carried] = []
        self.confirmed: Iteration | None = None
        self.failure: Requirement | None = None
        self.needs: list[Requirement] = []
        self.first_needs: list[Requirement] = []  # what an opaque size hides, but holds of the first iteration

    def find(self, most: Dim | None) -> None:
        """Each guess of an outer loop types the inner ones again, so after some visits they stop trying formulas."""
        outer = self._induction.reporter
        visits, place = outer.solver.loop_visits, (len(outer.solver.scope.indices), outer.span)
        is_outermost = not visits
        number, changed = visits.setdefault(place, (0, []))
        try:
            gives_up = number >= _MOST_VISITS or (any(changed) and any(depth > _DEEP for depth, _ in visits))
            self._find(most, changed if gives_up else [])
            visits[place] = number + 1, [guess.changes for each in self.carried for guess in each.guesses]
        finally:
            if is_outermost:
                visits.clear()

    def _find(self, most: Dim | None, given_up: Sequence[bool]) -> None:
        induction, outer = self._induction, self._induction.reporter
        solver, index = outer.solver, induction.index
        self.carried = list(map(self._carry, self._initial))
        for guess in compress([guess for each in self.carried for guess in each.guesses], given_up):
            guess.give_up()
        if most is not None:
            solver.scope.give(index < most)
        snapshot = solver.snapshot()
        inside = induction.reporter = solver.reporter(outer.cause.operator, outer.span)
        first_needs = None
        while True:
            iteration = self._body(inside, index, [each.at(inside, index) for each in self.carried])
            solver.propagate()
            results = inside.resolve(tuple(iteration.carried))
            self.needs, self.failure = list(solver.scope.requirements.values()), solver.scope.failure
            if self.failure or FAILED in (*results, *iteration.gathered):
                return
            if first_needs is None:
                first_needs = [each for each in self.needs if induction.at(each.condition, 0) is not None]
            if not sum(each.revise(induction, given) for each, given in zip(self.carried, results, strict=True)):
                break
            solver.rollback(snapshot)
        if any(each.varies for each in self.carried):
            if most is None and (count := induction.count(None, iteration.goes_on)) is not None:
                # Only now is it known how far the loop goes, which may steady a dim such as that of `x[i : i + 1]`.
                solver.rollback(snapshot)
                self._find(count, given_up)
                return
            self.first_needs = [each._replace(stated=each.condition) for each in first_needs]
        solver.propagate()  # a revision may have told a dtype
        self.confirmed = iteration._replace(gathered=inside.resolve(tuple(iteration.gathered)))


def _gathered(induction: Induction, part: Type, trips: Dim) -> Type:
    if not isinstance(part, TensorType):
        return Unknown()
    return SequenceType(part.dtype, induction.steady(part.shape if isinstance(part.shape, tuple) else None), trips)
