"""Dims that a use made up for a tensor whose rank it told, before the relation that gives the tensor could run.

When that relation says what they are, it checks nothing: it defines them. What was required of them is then required
of the real dims.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from relsolve.dims import Expr, equal
from relsolve.dims.expr import HAS_OPAQUE
from relsolve.types import Cause, shape_of

if TYPE_CHECKING:
    from relsolve.solver.reporter import Reporter


def define_placeholders(task: Reporter, result: Any, given: Any) -> None:
    """`task` is about to make its `result` the type `given`."""
    solver, scope = task.solver, task.scope
    if not any(result is each for each in task.args[task.num_inputs :]):
        return
    made_up, real = (shape_of(solver.unknowns.resolve(each)) for each in (result, given))
    read = [dim for each in task.args[: task.num_inputs] for dim in shape_of(solver.unknowns.resolve(each))]
    pairs = [
        (dim, value)
        for dim, value in zip(made_up, real, strict=False)
        if isinstance(dim, Expr) and solver.opaque_causes.get(dim.name or "") == Cause()
        if not any(dim is other for other in read)
    ]
    if not pairs or len(made_up) != len(real):
        return
    names = frozenset().union(*[dim.symbols for dim, _ in pairs])
    outer = scope.parent
    while outer:
        outer.withdraw(lambda condition: not names.isdisjoint(condition.symbols))
        outer = outer.parent
    checks = scope.withdraw(lambda condition: bool(condition.flags & HAS_OPAQUE))
    for dim, value in pairs:
        solver.opaque_causes[dim.name or ""] = task.cause
        scope.give(equal(dim, value))
    for check in checks:
        solver.require_in(scope, check.condition, check)
