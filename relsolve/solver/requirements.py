"""Where a requirement goes that the facts don't settle: into its scope and those around it, or to a hole's value."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relsolve.dims import Condition, Expr, implies
from relsolve.dims.conditions import Literal
from relsolve.dims.expr import Atom
from relsolve.prover.algebra.holes import solve_for_hole
from relsolve.solver.reporter import Deferred, Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.unknowns import variables
from relsolve.types import Requirement
from relsolve.types.constraints import NO_ATTRIBUTES

if TYPE_CHECKING:
    from relsolve.solver.solver import Solver


def record(solver: Solver, scope: Scope, requirement: Requirement) -> bool:
    """Keep it in its scope, and require it outside under the scope's guard; false if it can't hold."""
    added = None if requirement.condition is False else scope.record(requirement)
    if added is None:
        solver.report_failure(scope, requirement, "unsatisfiable")
        return False
    if scope.parent and scope.guard is not None:
        return all(solver.require_in(scope.parent, implies(scope.guard, each.condition), each) for each in added)
    return True


def solve_or_defer(task: Reporter, condition: Condition, requirement: Requirement) -> bool:
    """A part of a requirement that has holes gives one its value, or else waits for them; false if it can't hold."""
    solver, scope = task.solver, task.scope

    def may_bind(hole: Atom) -> bool:
        return hole >= scope.first_hole

    holes = [each for each in variables(condition) if isinstance(each, Atom)]
    if not holes or any(hole in solver.unknowns.bindings for hole in holes):
        return solver.require(task, condition, requirement.label, requirement.sides, requirement.axes)
    if not any(map(may_bind, holes)):
        return record(solver, scope, requirement._replace(condition=condition))
    if isinstance(condition, Literal) and (solution := solve_for_hole(condition, scope.facts, may_bind)):
        other = solution.value.atom if isinstance(solution.value, Expr) else None
        if other and other in holes and may_bind(other):
            solver.union(solution.hole, other, task)
        else:
            solver.bind(solution.hole, solution.value, task)
        return solver.require(task, solution.side_condition, requirement.label, requirement.sides, requirement.axes)
    deferred = Reporter(solver, Deferred(requirement), (condition,), 1, NO_ATTRIBUTES, task.span)
    deferred.scope, task.pure = scope, False
    solver.park(deferred)
    return True
