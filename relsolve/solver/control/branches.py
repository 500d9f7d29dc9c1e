"""Code that may not run: a branch, and a choice between two."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from relsolve.dims import Condition, all_of, hole, negate, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, OPAQUE
from relsolve.solver.control.joins import Joiner, default_policy
from relsolve.solver.reporter import Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.solver import Solver
from relsolve.types import Diagnostic, Reason, Span, Type, TypeRelation, Unknown
from relsolve.types.wording import operator_name

_MOST_RANK_CHOICES = 16


@contextmanager
def branch(solver: Solver, guard: Condition | None) -> Iterator[Scope]:
    """What is added inside runs only if `guard` holds; `None` if data decide.

    A requirement `R` inside becomes `not guard or R` outside, and a failure becomes `not guard`. Under `None` they
    stay in the scope. Resolve what you need inside: a gradual solver forgets there what the branch bound.
    """
    outer = solver.scope
    scope = Scope(outer.facts.copy(), outer, guard)
    scope.first_hole = hole().atom or ""
    scope.names, scope.named_broadcasts = outer.names.copy(), outer.named_broadcasts.copy()
    if guard is not None:
        scope.give(guard)
    bindings, waiting, queue = len(solver.unknowns.bindings), solver.waiting, solver.queue
    if solver.gradual:
        solver.waiting, solver.queue = {}, type(queue)()
    solver.scope = scope
    try:
        _choose_ranks(solver)
        yield scope
    finally:
        solver.scope = outer
        if solver.gradual:
            for task in solver.unchecked:
                task.gap(Reason.UNKNOWN_RANK)
            solver.unknowns.undo_to(bindings)
            solver.waiting, solver.queue = waiting, queue


def _choose_ranks(solver: Solver) -> None:
    """A branch's guard may settle an earlier choice between ranks, for as long as the branch lasts."""
    for shape, (rank, task) in list(solver.ranks.items())[-_MOST_RANK_CHOICES:]:
        if type(solver.unknowns.find(shape)) is Unknown and isinstance(solver.scope.facts.dim(rank), int):
            solver.add(TypeRelation(task.func, task.given, task.num_inputs, task.attrs, task.span))
            solver.propagate()


@contextmanager
def guarded(reporter: Reporter, guard: Condition | None) -> Iterator[None]:
    """What is reported inside matters only if `guard` holds. `None` leaves that to data: a failure is a warning."""
    solver, outer = reporter.solver, reporter.scope
    with branch(solver, guard) as scope:
        reporter.scope = scope
        try:
            yield
        finally:
            reporter.scope = outer
    if guard is None and scope.failure:
        cause, label = scope.failure.cause, scope.failure.label
        message = f"{operator_name(cause)} fails whenever it is reached: it requires that {label}"
        solver.report(Diagnostic("warning", "failing-branch", message, cause.span, (scope.failure,)))
    if guard is None and (scope.failure or scope.requirements):
        reporter.gap("data decide whether an operator with requirements is reached", on=...)


def conditional(
    solver: Solver,
    test: Condition | None,
    then: Callable[[], Sequence[Type]],
    otherwise: Callable[[], Sequence[Type]],
    name: str,
    span: Span,
) -> list[Type]:
    """The results of a two-way choice. Each function adds one side's relations and returns as many types as the other.

    A side that can't be taken is not called. `test` is `None` if it depends on data.
    """
    reporter = solver.reporter(name, span)
    if test is not None:
        test = reporter.decide(test)
        if isinstance(test, bool):
            return list((then if test else otherwise)())
    facts = (True, True) if test is None else (test, negate(test))
    if test is not None and any(each.kind == OPAQUE for each in symbols_of(test) - solver.scope.indices):
        test = None  # each side may still rely on it
    scopes, results = [], []
    for body, fact in zip((then, otherwise), facts, strict=True):
        with branch(solver, None if test is None else fact) as scope:
            if test is None and fact is not True:
                scope.give(fact)
            types = tuple(body())
            solver.propagate()
            results.append(solver.unknowns.resolve(types))
        scopes.append(scope)
    if test is None:
        _require_either(reporter, scopes)
    for scope, other in zip(scopes, results[::-1], strict=True):
        if scope.failure:
            return list(other)
    return [solver.apply(_join_as(name), pair, {"test": test}, span=span)[0] for pair in zip(*results, strict=True)]


def _require_either(reporter: Reporter, scopes: list[Scope]) -> None:
    """Data choose the side, so only what both need is sure to be needed."""
    failures = [scope.failure for scope in scopes if scope.failure]
    if len(failures) == len(scopes):
        reporter.solver.report_failure(reporter.scope, failures[0], "unsatisfiable", "the other branch fails too")
        return
    for failure in failures:
        message = f"{operator_name(failure.cause)} fails whenever its branch is taken: it requires that {failure.label}"
        reporter.solver.report(Diagnostic("warning", "failing-branch", message, failure.cause.span, (failure,)))
    first, second = (
        not scope.failure and all_of(each for each in scope.requirements if not each.flags & HAS_OPAQUE)
        for scope in scopes
    )
    reporter.require(first | second, "one of its branches can run")
    checks_data = any(each.flags & HAS_OPAQUE for scope in scopes for each in scope.requirements)
    if checks_data or reporter.decide(first & second) is not True:
        reporter.gap("its branches need different things, and data choose between them", on=...)


@cache
def _join_as(name: str) -> Callable[..., bool]:
    """`_either` under the name of the operator that chooses, which is the one that a requirement is reported at."""
    relation = partial(_either)
    vars(relation)["__name__"] = name
    return relation


def _either(args: Sequence[Any], num_inputs: int, attrs: Any, reporter: Reporter) -> bool:
    """The relation from two types to the one that is the first if `attrs["test"]` holds, and else the second."""
    first, second, out = args
    test = None if attrs["test"] is None else reporter.decide(attrs["test"])
    if isinstance(test, bool):
        return reporter.assign(out, first if test else second)
    policy = default_policy(reporter.solver)
    return policy.relate(Joiner(reporter, test, policy), first, second, out)
