"""The one loop fixpoint: what a loop gives, how often it runs, and what it requires."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from relsolve.dims import Condition, Dim, Expr, if_else, implies
from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.dims.solving import is_convex
from relsolve.solver.control.branches import guarded
from relsolve.solver.control.induction import Carried, Induction
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, Cause, Requirement, TensorType, Type, Unknown
from relsolve.types.sequence import SequenceType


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
    """A loop of at `most` iterations that `starts` under a condition; `None` for either if data decide.

    `body` may be called several times. The solver forgets every call but the last.
    """
    induction = Induction(reporter)
    fixpoint = _Fixpoint(induction, initial, body, carry)
    entered = None if starts is None else reporter.decide(starts & (most is None or most >= 1))
    if entered is True:
        fixpoint.find(most)
    elif entered is not False:
        with guarded(reporter, None if entered is None or entered.flags & HAS_OPAQUE else entered):
            fixpoint.find(most)
    if (confirmed := fixpoint.confirmed) is None:
        return LoopOutcome(0, [FAILED if entered is True else each for each in initial], None)

    certain: list[Dim] = [0]  # iterations that are sure to happen, once any does
    if starts is not None and (count := induction.count(most, confirmed.goes_on)) is not None:
        trips = reporter.simplify(if_else(starts, count, 0))
        certain.append(trips - 1)
        induction.restate_provisos(reporter, trips - 1)
    else:
        trips = reporter.opaque(at_most=most, at_least=int(entered is True))
    if entered is not None:
        _require_at(reporter, induction, fixpoint.needs, entered, certain)
    carried = [each.at(reporter, trips) for each in fixpoint.carried]
    return LoopOutcome(trips, carried, [_gathered(induction, each, trips) for each in confirmed.gathered])


def _require_at(
    reporter: Reporter, induction: Induction, needs: Sequence[Requirement], entered: Condition, numbers: Sequence[Dim]
) -> None:
    """What the body needs, at the first iteration and perhaps at the last. Those two may settle all between them."""
    covered: dict[tuple[Cause, str], bool] = {}
    for need in needs:
        stated = [each for number in numbers if (each := induction.at(need.condition, number)) is not None]
        for condition in stated:
            reporter.solver.require_in(reporter.scope, implies(entered, condition), need)
        is_settled = len(stated) == 2 and is_convex(need.condition, induction.index)
        is_settled &= not any(flags_of(each) & HAS_OPAQUE for each in (entered, *stated))
        covered[need.cause, need.label] = covered.get((need.cause, need.label), True) and is_settled
    reporter.solver.covered.update([check for check, is_settled in covered.items() if is_settled])


class _Fixpoint:
    """Types the body until it confirms the guesses. `needs` is what it then requires."""

    def __init__(
        self, induction: Induction, initial: Sequence[Type], body: LoopBody, carry: Callable[[Type], Carried]
    ) -> None:
        self._induction, self._initial, self._body, self._carry = induction, initial, body, carry
        self.carried: list[Carried] = []
        self.confirmed: Iteration | None = None
        self.needs: list[Requirement] = []

    def find(self, most: Dim | None) -> None:
        induction, outer = self._induction, self._induction.reporter
        solver, index = outer.solver, induction.index
        self.carried = list(map(self._carry, self._initial))
        if most is not None:
            solver.scope.give(index < most)
        snapshot, known = solver.snapshot(), len(solver.scope.requirements)
        inside = induction.reporter = solver.reporter(outer.cause.operator, outer.span)
        first_needs = None
        while True:
            iteration = self._body(inside, index, [each.at(inside, index) for each in self.carried])
            solver.propagate()
            results = inside.resolve(tuple(iteration.carried))
            if solver.scope.failure or FAILED in (*results, *iteration.gathered):
                return
            revised = [each.revise(induction, given) for each, given in zip(self.carried, results, strict=True)]
            needs = list(solver.scope.requirements.values())[known:]
            if first_needs is None:
                first_needs = [
                    need._replace(condition=at) for need in needs if (at := induction.at(need.condition, 0)) is not None
                ]
            if not any(revised):
                break
            solver.rollback(snapshot)
        if any(each.varies for each in self.carried):
            if most is None and (count := induction.count(None, iteration.goes_on)) is not None:
                # Only now is it known how far the loop goes, which may steady a dim such as that of `x[i : i + 1]`.
                solver.rollback(snapshot)
                self.find(count)
                return
            needs += first_needs  # an opaque size hides them, but the first guesses are exact for the first iteration
        solver.propagate()  # a revision may have told a dtype
        self.confirmed, self.needs = iteration._replace(gathered=inside.resolve(tuple(iteration.gathered))), needs


def _gathered(induction: Induction, part: Type, trips: Dim) -> Type:
    if not isinstance(part, TensorType):
        return Unknown()
    return SequenceType(part.dtype, induction.steady(part.shape if isinstance(part.shape, tuple) else None), trips)
