"""A call of a closure: its body is checked in place where that ends soon, and is otherwise summarised."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import copy_context
from functools import partial

from relsolve.ir.checking.bodies import Invocation, check_body
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.functions import has_open_axes
from relsolve.ir.checking.summaries import UNSETTLED, Summaries, Summary, apply_summary
from relsolve.ir.generics.calls import call
from relsolve.ir.generics.closures import Application, LateCall
from relsolve.ir.generics.instances import has_failed
from relsolve.types import FAILED, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_FAILED, HAS_UNKNOWN, UNSOLVED, flags_in

_MOST_CHECKS = 32  # of one call inside a function, before a summary is tried
_MOST_CHECKS_WITHOUT_SUMMARY = 256
_MOST_SCOPES = 30
_DEEPEST_FOLLOWED, _LARGEST_FOLLOWED = 20, 1000  # arguments that grow with each call must stay within a type's limits
_MOST_SKELETONS = 4
_MOST_FRAMES = 250


def invoke(checker: Checker, invocation: Invocation) -> Application:
    """What a call gives. One that is like an earlier one of its scope costs a look-up."""
    reporter, definition, closure, args = invocation
    solver = checker.solver
    if definition.node.body is None and not has_open_axes(definition.node):
        return call(reporter, closure.signature, args)
    if has_failed(*args):
        return Application(FAILED)
    if checker.sketching or (checker.is_open and flags_in(args) & HAS_UNKNOWN):
        late = LateCall(closure, dormant=checker.sketching)
        solver.add(TypeRelation(late, (*args, result := Unknown()), len(args), span=reporter.span))
        return Application(result)
    memo, key = reporter.scope.parts, (closure, *args)
    if key in memo:
        return memo[key]  # type: ignore[no-any-return]
    sizes = len(solver.opaque_causes)
    applied = _with_room(partial(_checked, checker, invocation))
    is_settled = not (applied.result.flags | flags_in(key)) & (UNSOLVED | HAS_FAILED)
    if is_settled and solver.memoises and sizes == len(solver.opaque_causes):
        memo[key] = applied
    return applied


def _checked(checker: Checker, invocation: Invocation) -> Application:
    reporter, node, inputs = invocation.reporter, invocation.definition.node, invocation.inputs
    count, previous = checker.checks.get((node, reporter.span), (0, inputs))
    checker.checks[node, reporter.span] = count + bool(checker.calls), inputs
    is_frequent = count >= _MOST_CHECKS or reporter.scope.depth > _MOST_SCOPES
    if outer := checker.calls.of(node):
        # With no test left open since the last call, a recursion on constants or ranks can be followed as it runs.
        goes_on = outer[-1].scope is reporter.scope and outer[-1].inputs is not inputs
        if goes_on and not is_frequent and inputs.depth <= _DEEPEST_FOLLOWED and inputs.size <= _LARGEST_FOLLOWED:
            return check_body(checker, invocation)
        skeletons = {_summaries(checker).patterns.skeleton(each.inputs) for each in outer if each.is_summarised}
        if len(skeletons) > _MOST_SKELETONS:
            reporter.gap(UNSETTLED)
            return Application(Unknown())
        return _summarised(checker, invocation, [each.inputs for each in outer])[1]()
    if node in checker.being_defined:
        return _summarised(checker, invocation, [])[1]()
    if is_frequent:
        summary, apply = _summarised(checker, invocation, [previous])
        may_tell_more = not (summary.is_definite or inputs.flags & HAS_UNKNOWN)
        if not may_tell_more or count >= _MOST_CHECKS_WITHOUT_SUMMARY or reporter.scope.depth > _MOST_SCOPES:
            return apply()
    return check_body(checker, invocation)


def _summaries(checker: Checker) -> Summaries:
    checker.summaries = checker.summaries or Summaries()
    return checker.summaries  # type: ignore[no-any-return]


def _summarised(
    checker: Checker, invocation: Invocation, earlier: list[Type]
) -> tuple[Summary, Callable[[], Application]]:
    """A summary that also serves the last of the `earlier` inputs that are like these; and what applies it."""
    reporter, inputs, summaries = invocation.reporter, invocation.inputs, _summaries(checker)
    skeleton = summaries.patterns.skeleton
    alike = next((each for each in reversed(earlier) if skeleton(each) is skeleton(inputs)), inputs)
    pattern, values = summaries.patterns.of_arguments(reporter, inputs, alike)
    summary = summaries.of(checker, invocation, pattern)

    def apply() -> Application:
        with checker.calls.traced(checker.solver, invocation.definition.node, reporter.span):
            return Application(apply_summary(reporter, summary, values))

    return summary, apply


def _with_room(check: Callable[[], Application]) -> Application:
    """Calls may nest deeper than Python's stack allows, so a deep one goes on in a thread, which has a new stack."""
    try:
        sys._getframe(_MOST_FRAMES)
    except ValueError:
        pass
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, check).result()
    return check()
