"""The types of calls."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.ir import nodes
from relsolve.ir.checking.annotations import bound_of
from relsolve.ir.checking.checker import Checker
from relsolve.ir.generics.calls import call, is_open_function, late_call
from relsolve.ir.nodes import Expression
from relsolve.types import FAILED, FuncType, Type, TypeRelation, Unknown


def call_type(checker: Checker, node: nodes.Call) -> Type:
    """The type of a call. What its arguments are not proved to meet is recorded for `insert_checks`."""
    callee = checker.expression(node.callee)
    binding = checker.reads.get(node.callee)
    function = binding.source if binding and isinstance(binding.source, (nodes.Function, nodes.Lambda)) else None
    arguments = _in_order(checker, node, checker.solver.unknowns.find(callee), function)
    given = [checker.expression(each) for each in (*node.args, *node.keywords.values())]
    if arguments is None:
        return FAILED
    if node.keywords:
        given = [checker.unit.types[each] for each in arguments]
    name = node.callee.name if isinstance(node.callee, (nodes.Var, nodes.Constructor)) else "call"
    if binding and isinstance(binding.source, nodes.Param) and is_open_function(binding.source.annotation):
        return _call_within_bound(checker, node, binding.source, callee, given)
    applied = call(checker.solver.reporter(name, node.span, given), callee, given)
    checker.solver.propagate()
    checker.unit.type_arguments[node] = applied.type_arguments
    checker.unit.unproved_arguments[node] = {}
    for position, argument in enumerate(arguments):
        if position in applied.unproved:
            checker.unit.unproved_arguments[node][argument] = applied.unproved[position]
    if applied.unmet and function:
        checker.unit.unmet[node] = (function, applied.unmet)
    return applied.result


def _call_within_bound(
    checker: Checker, node: nodes.Call, param: nodes.Param, callee: Type, given: Sequence[Type]
) -> Type:
    """A call of a parameter such as `f: Fn[[Tensor], Tensor]`. Each call has its own types within that bound."""
    bound = bound_of(checker, node, param.annotation or FAILED, FAILED)
    result = call(checker.solver.reporter(param.name, node.span, given), bound, given).result
    checker.solver.add(TypeRelation(late_call, (callee, *given, result), len(given) + 1, span=node.span))
    checker.solver.propagate()
    return checker.solver.unknowns.resolve(result)  # type: ignore[no-any-return]


def _in_order(
    checker: Checker, node: nodes.Call, callee: Type, function: nodes.Function | nodes.Lambda | None
) -> Sequence[Expression] | None:
    """The arguments by position; `None` after an error."""
    rest = [param.name for param in function.params[len(node.args) :]] if function else []
    count = len(node.args) + len(node.keywords)
    if not isinstance(callee, (FuncType, Unknown)) and callee is not FAILED:
        checker.error("type-mismatch", f"`{node.callee}` is called, but it is a {callee}", node.span)
    elif isinstance(callee, FuncType) and (wanted := len(callee.params)) != count:
        message = f"`{node.callee}` takes {wanted} argument{'s' * (wanted != 1)}, but it is given {count}"
        checker.error("bad-arity", message, node.span)
    elif (stray := next((name for name in node.keywords if name not in rest), None)) is not None:
        checker.error("bad-arity", f"`{node.callee}` has no parameter `{stray}` left to give", node.span)
    else:
        return [*node.args, *[node.keywords[name] for name in rest if name in node.keywords]]
    return None
