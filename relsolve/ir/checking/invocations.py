"""A call of a closure: its body is checked in place where that ends soon, and is otherwise summarised."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any

from relsolve.dims import Expr
from relsolve.dims.expr import HAS_DIV
from relsolve.ir.call_stack import CallSite
from relsolve.ir.checking.bodies import Invocation, check_body
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.functions import has_open_axes, is_open
from relsolve.ir.checking.summaries import UNSETTLED, Summaries, Summary, apply_summary
from relsolve.ir.generics.calls import call
from relsolve.ir.generics.closures import CallOutcome, LateCall
from relsolve.ir.generics.instances import has_failed
from relsolve.types import FAILED, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_FAILED, HAS_UNKNOWN, UNSOLVED, flags_in, leaves

_MOST_CHECKS = 32  # of one call inside a function, before a summary is tried
_MOST_CHECKS_WITHOUT_SUMMARY = 256
_MOST_SCOPES = 30
_DEEPEST_FOLLOWED, _LARGEST_FOLLOWED = 20, 1000  # arguments that grow with each call must stay within a type's limits
_MOST_GROWTH = 30  # of a dim's formula, in atoms
_QUOTIENT_WEIGHT = 3  # bounding a sum of quotients costs far more than its length suggests
_MOST_SKELETONS = 4
_MOST_FRAMES = 250


def invoke(checker: Checker, invocation: Invocation) -> CallOutcome:
    """What a call gives. One that is like an earlier one of its scope costs a look-up."""
    reporter, definition, closure, args = invocation
    solver = checker.solver
    if definition.node.body is None and not has_open_axes(definition.node):
        return call(reporter, closure.signature, args)
    if has_failed(*args):
        return CallOutcome(FAILED)
    if checker.sketching or (checker.is_open and flags_in(args) & HAS_UNKNOWN):
        late = LateCall(closure, dormant=checker.sketching)
        solver.add(TypeRelation(late, (*args, result := Unknown()), len(args), span=reporter.span))
        return CallOutcome(result)
    memo, key = reporter.scope.parts, (closure, *args)
    if key in memo:
        return memo[key]  # type: ignore[no-any-return]
    sizes = len(solver.opaque_causes)
    applied = _with_room(partial(_checked, checker, invocation))
    is_settled = not (applied.result.flags | flags_in(key)) & (UNSOLVED | HAS_FAILED)
    if is_settled and solver.memoises and sizes == len(solver.opaque_causes):
        memo[key] = applied
    return applied


def _checked(checker: Checker, invocation: Invocation) -> CallOutcome:
    reporter, node, inputs = invocation.reporter, invocation.definition.node, invocation.inputs
    count, previous = checker.checks.get((node, reporter.span), (0, inputs))
    checker.checks[node, reporter.span] = count + bool(checker.calls), inputs
    is_frequent = count >= _MOST_CHECKS or reporter.scope.depth > _MOST_SCOPES
    lacks_signature = node in checker.being_defined and not is_open(node)
    earlier: list[Type] = []
    if outer := checker.calls.of(node):
        if not is_frequent and _can_follow(invocation, outer):
            return check_body(checker, invocation)
        skeletons = {_summaries(checker).patterns.skeleton(each.inputs) for each in outer if each.is_summarised}
        if len(skeletons) > _MOST_SKELETONS:
            reporter.gap(UNSETTLED)
            return CallOutcome(Unknown())
        earlier = [each.inputs for each in outer]
    elif not lacks_signature:
        if not is_frequent:
            return check_body(checker, invocation)
        earlier = [previous]

    summary, values = _summary_for(checker, invocation, earlier)
    must_summarise = outer or lacks_signature or reporter.scope.depth > _MOST_SCOPES
    may_tell_more = not (summary.is_definite or inputs.flags & HAS_UNKNOWN)
    if may_tell_more and not must_summarise and count < _MOST_CHECKS_WITHOUT_SUMMARY:
        return check_body(checker, invocation)
    with checker.calls.traced(checker.solver, node, reporter.span):
        return CallOutcome(apply_summary(reporter, summary, values))


def _can_follow(invocation: Invocation, outer: Sequence[CallSite]) -> bool:
    """Whether a recursion can be followed as it runs: it has left no test open, and its arguments stay small."""
    inputs = invocation.inputs
    if outer[-1].scope is not invocation.reporter.scope or outer[-1].inputs is inputs:
        return False
    growth = _longest_dim(inputs) - _longest_dim(outer[0].inputs)
    return inputs.depth <= _DEEPEST_FOLLOWED and inputs.size <= _LARGEST_FOLLOWED and growth <= _MOST_GROWTH


def _longest_dim(given: Type) -> int:
    dims = [each for each in leaves(given) if isinstance(each, Expr)]
    return max([each.size * (_QUOTIENT_WEIGHT if each.flags & HAS_DIV else 1) for each in dims], default=0)


def _summaries(checker: Checker) -> Summaries:
    checker.summaries = checker.summaries or Summaries()
    return checker.summaries  # type: ignore[no-any-return]


def _summary_for(checker: Checker, invocation: Invocation, earlier: list[Type]) -> tuple[Summary, dict[Any, Any]]:
    """A summary that also serves the last of the `earlier` inputs that are like these; and its names' values here."""
    inputs, summaries = invocation.inputs, _summaries(checker)
    skeleton = summaries.patterns.skeleton
    alike = next((each for each in reversed(earlier) if skeleton(each) is skeleton(inputs)), inputs)
    pattern, values = summaries.patterns.of_arguments(invocation.reporter, inputs, alike)
    return summaries.of(checker, invocation, pattern), values


def _with_room(check: Callable[[], CallOutcome]) -> CallOutcome:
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
