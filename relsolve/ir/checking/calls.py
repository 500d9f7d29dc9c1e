"""The types of calls."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.ir import nodes
from relsolve.ir.checking.annotations import bound_of
from relsolve.ir.checking.bodies import Definition
from relsolve.ir.checking.checker import Checker
from relsolve.ir.generics.calls import call
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.subtyping import fit
from relsolve.ir.nodes import Expression, Function, Param
from relsolve.types import FAILED, FuncType, Type, Unknown
from relsolve.words import counted


def call_type(checker: Checker, node: nodes.Call) -> Type:
    """The type of a call. What its arguments are not proved to meet is recorded for `insert_checks`."""
    callee = checker.solver.unknowns.resolve(checker.expression(node.callee))
    binding = checker.reads.get(node.callee)
    function = binding.source if binding and isinstance(binding.source, Function) else None
    types: dict[object, Type] = {each: checker.expression(each) for each in (*node.args, *node.keywords.values())}
    if isinstance(callee, Closure) and isinstance(callee.head, Definition):
        function = callee.head.node
        types.update(callee.head.defaults(callee).items())
    arguments = _in_order(checker, node, callee, function)
    if arguments is None or callee is FAILED:
        return FAILED
    if checker.sketching and isinstance(callee, Unknown):
        return Unknown()  # each call may give the function other arguments
    given = [types[each] for each in arguments]
    if binding and isinstance(binding.source, Param) and type(binding.source.annotation) is FuncType:
        is_passed = binding.frame.type_arguments is not None
        return _call_within_bound(checker, node, binding.source, callee if is_passed else None, given)
    name = node.callee.name if isinstance(node.callee, (nodes.Var, nodes.Constructor)) else "call"
    applied = call(checker.solver.reporter(name, node.span, given), callee, given)
    checker.solver.propagate()
    checker.unit.type_arguments[node] = applied.type_arguments
    checker.unit.unproved_arguments[node] = {arguments[at]: unproved for at, unproved in applied.unproved.items()}
    if applied.unmet and function:
        checker.unit.unmet[node] = (function, applied.unmet)
    return applied.result


def _call_within_bound(
    checker: Checker, node: nodes.Call, param: Param, callee: Type | None, given: Sequence[Type]
) -> Type:
    """A call of a parameter such as `f: Fn[[Tensor], Tensor]`. Each call has its own types within that bound."""
    reporter = checker.solver.reporter(param.name, node.span, given)
    result = call(reporter, bound_of(checker, node, param.annotation or FAILED, FAILED), given).result
    if callee is not None and result is not FAILED:
        actual = call(reporter, callee, given).result
        label = "the function gives the type that it is annotated with"
        result = fit(reporter, actual, result, label, exact=False)
        if actual is FAILED or reporter.failed:
            return FAILED
    checker.solver.propagate()
    return checker.solver.unknowns.resolve(result)  # type: ignore[no-any-return]


def _in_order(
    checker: Checker, node: nodes.Call, callee: Type, function: Function | None
) -> Sequence[Expression | Param] | None:
    """The arguments by position, a parameter standing for its default; `None` after an error."""
    rest = function.params[len(node.args) :] if function else ()
    later = [node.keywords.get(each.name, each) for each in rest if each.name in node.keywords or each.default]
    stray = next((name for name in node.keywords if all(name != each.name for each in rest)), None)
    count = len(node.args) + len(node.keywords)
    if not isinstance(callee, (FuncType, Unknown)) and callee is not FAILED:
        checker.error("type-mismatch", f"`{node.callee}` is called, but it is a {checker.worded(callee)}", node.span)
    elif not function and not node.keywords:
        return node.args
    elif stray is not None:
        checker.error("bad-arity", f"`{node.callee}` has no parameter `{stray}` left to give", node.span)
    elif function and (wanted := len(function.params)) != len(node.args) + len(later):
        missing = [each.name for each in rest if each.name not in node.keywords and not each.default]
        detail = f"it is given {count}" if not missing or len(later) == 0 else f"`{missing[0]}` is not given"
        checker.error("bad-arity", f"`{node.callee}` takes {counted(wanted, 'argument')}, but {detail}", node.span)
    else:
        return [*node.args, *later]
    return None
