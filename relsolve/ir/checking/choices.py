"""Two-way choices: their tests, and the join of what their sides give and assign."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from relsolve.dims import Condition, negate
from relsolve.ir import nodes, primitives
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.operators import tested_type
from relsolve.ir.environment import Binding, Ending, Environment
from relsolve.ir.generics.joins import Incompatible, ProgramPolicy, join_results
from relsolve.ir.generics.subtyping import fit
from relsolve.ir.infix import python_truth
from relsolve.ir.nodes import Expression
from relsolve.solver.control.branches import conditional
from relsolve.solver.control.joins import Joiner
from relsolve.solver.scope import Scope
from relsolve.types import FAILED, DType, Span, TensorType, TupleType, Type
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.static import DimType, LiteralType

_BOOL = TensorType(DType.BOOL, ())


def condition_of(checker: Checker, node: Expression) -> Condition | None:
    """The condition on dims that a test stands for; `None` if data decide."""
    given = checker.solver.unknowns.resolve(tested_type(checker, node))
    if isinstance(given, (DimType, TupleType, LiteralType)):
        return python_truth(given)
    if checker.sketching and given.flags & HAS_UNKNOWN:
        return None
    is_integer = isinstance(given, TensorType) and getattr(given.dtype, "is_integer", False)  # as kernels compare
    wanted = TensorType(given.dtype, ()) if is_integer else _BOOL
    fit(checker.solver.reporter("if", node.span, (given,)), given, wanted, "its test is a bool scalar")
    checker.solver.propagate()
    return primitives.static_condition(given)


def bounded_type(checker: Checker, node: Expression) -> Type:
    """The type of an annotated value. The sides of a choice may then differ in any way that the bound allows."""
    if type(node) is not nodes.IfElse:
        return checker.expression(node)
    found = checker.unit.types[node] = choice_type(checker, node, loose=True)
    return found


def choice_type(checker: Checker, node: nodes.IfElse, loose: bool = False) -> Type:
    """The type of `a if test else b`."""
    check = partial(bounded_type, checker) if loose else checker.expression
    then, otherwise = (lambda: Ending(check(node.then), False)), (lambda: Ending(check(node.otherwise), False))
    return either(checker, condition_of(checker, node.test), then, otherwise, node.span, loose).result or FAILED


def either(
    checker: Checker,
    test: Condition | None,
    then: Callable[[], Ending],
    otherwise: Callable[[], Ending],
    span: Span,
    loose: bool,
) -> Ending:
    """Check two sides, of which `test` picks one, and join them."""
    solver, outer = checker.solver, checker.solver.scope
    sides: list[tuple[Ending, Environment, Scope]] = []

    def side(check: Callable[[], Ending]) -> Callable[[], Sequence[Type]]:
        def run() -> Sequence[Type]:
            with checker.perhaps(solver.scope is not outer), checker.inner_block(span) as env:
                sides.append((check(), env, solver.scope))
            return ()

        return run

    conditional(solver, test, side(then), side(otherwise), "if", span)
    for _, _, scope in sides if len(sides) == 2 else ():
        watch_branch(checker, scope)
    if len(sides) == 1:
        checker.env.dims.update(sides[0][1].dims)
    live = [each for each in sides if len(sides) == 1 or not each[2].failure] or sides[:1]
    if len(live) == 1:
        checker.env.variables.update(live[0][1].variables)
        return live[0][0]

    (first, first_env, scope), (second, second_env, _) = live
    joiner = Joiner(solver.reporter("if", span), scope.guard, ProgramPolicy(loose, vague=checker.sketching))
    running_on = [env for ending, env, _ in live if ending.falls is not False]
    if len(running_on) == 2:
        _merge(checker, joiner._replace(policy=ProgramPolicy(vague=checker.sketching)), first_env, second_env, span)
    elif running_on:
        checker.env.variables.update(running_on[0].variables)
    result = first.result or second.result
    if first.result and second.result:
        result = join_results(joiner, first.result, second.result)
    solver.propagate()
    if first.falls is second.falls:
        return Ending(result, first.falls)
    if scope.guard is None or first.falls is None or second.falls is None:
        return Ending(result, None)
    return Ending(result, (scope.guard & first.falls) | (negate(scope.guard) & second.falls))


def watch_branch(checker: Checker, scope: Scope) -> None:
    """Note a branch that data choose, in which relations may still require something after it has been left."""
    if scope.guard is None and checker.solver.waiting:
        checker.frame.left_branches.append((scope, len(scope.requirements), scope.failure))


def _merge(checker: Checker, joiner: Joiner, first: Environment, second: Environment, span: Span) -> None:
    """Join what the two sides assign. A variable that has no join is an error only if it is used."""
    for name in {**first.variables, **second.variables}:
        sources = [
            binding for env in (first, second) if (binding := env.variable(name)) and binding.frame is checker.frame
        ]
        problem = next((each.problem for each in sources if each.problem), "")
        if len(sources) < 2:
            problem = f"is assigned in only some branches of the choice at {span or 'hand'}"
        if not problem:
            try:
                checker.bind(name, joiner.join(sources[0].type, sources[1].type), span, sources)
                continue
            except Incompatible:
                shown = [checker.worded(each.type) for each in sources]
                problem = "is {} in one branch and {} in another".format(*shown)
        checker.env.variables[name] = Binding(name, FAILED, span, checker.frame, problem=problem)
