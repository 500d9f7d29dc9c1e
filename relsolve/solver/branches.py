"""Code that may not run: branches, and joining what they give."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from relsolve.dims import Condition, Dim, Expr, all_of, hole, if_else, negate, same
from relsolve.dims.expr import HAS_OPAQUE
from relsolve.solver.reporter import Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.solver import Solver
from relsolve.solver.unifier import unify
from relsolve.types import FAILED, Compound, Diagnostic, FuncType, Reason, RefType, Span, TensorType, Type, Unknown
from relsolve.types.sequence import SequenceType, shared_shape
from relsolve.types.wording import operator_name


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
        yield scope
    finally:
        solver.scope = outer
        if solver.gradual:
            for task in solver.waiting:
                task.gap(Reason.UNKNOWN_RANK)
            solver.unknowns.undo_to(bindings)
            solver.waiting, solver.queue = waiting, queue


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
        if test.flags & HAS_OPAQUE:
            test = None
    scopes, results = [], []
    for body, guard in ((then, test), (otherwise, None if test is None else negate(test))):
        with branch(solver, guard) as scope:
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
        reporter.gap("its branches need different things, and data choose between them")


@cache
def _join_as(name: str) -> Callable[..., bool]:
    """`join` under the name of the operator that chooses, which is the one that a requirement is laid to."""
    relation = partial(join)
    vars(relation)["__name__"] = name
    return relation


def join(args: Sequence[Any], num_inputs: int, attrs: Any, reporter: Reporter) -> bool:
    """The relation from two types to the one that is the first if `attrs["test"]` holds, and else the second."""
    first, second, out = args
    test = None if attrs["test"] is None else reporter.decide(attrs["test"])
    if isinstance(test, bool):
        return reporter.assign(out, first if test else second)
    if reporter.solver.gradual and isinstance(first, TensorType) and isinstance(second, TensorType):
        return _join_any_rank(reporter, test, first, second, out)
    return reporter.assign(out, joined(reporter, test, first, second))


def _join_any_rank(
    reporter: Reporter, test: Condition | None, first: TensorType, second: TensorType, out: Type
) -> bool:
    if first.ranked and first.rank == second.rank:
        return reporter.assign(out, joined(reporter, test, first, second))
    unify(reporter, first.dtype, second.dtype, "the branches give the same dtype")
    reporter.assign(out, TensorType(first.dtype, None))
    # What uses the result may accept one of the ranks only, which tells the side.
    rank = reporter.solver.unknowns.resolve(out).rank
    if rank is None or not first.ranked or not second.ranked:
        return False
    takes_first = rank == first.rank
    if test is not None:
        reporter.require(test if takes_first else negate(test), f"the result has rank {rank}")
    else:
        reporter.gap("only one of its branches gives a rank that can be used")
    return reporter.assign(out, first if takes_first else second)


def joined(reporter: Reporter, test: Condition | None, first: Type, second: Type) -> Type:
    """The type of a value that is `first` if `test` holds and else `second`; `test` is `None` if data decide."""
    first, second = reporter.resolve(first), reporter.resolve(second)
    if first is second or FAILED in (first, second):
        return second if first is FAILED else first
    if isinstance(first, TensorType) and isinstance(second, TensorType):
        if isinstance(first.shape, tuple) and isinstance(second.shape, tuple) and first.rank == second.rank:
            unify(reporter, first.dtype, second.dtype, "the branches give the same dtype")
            return _joined_tensors(reporter, test, first, second)
        if reporter.solver.gradual:
            return TensorType(first.dtype, None)
    elif isinstance(first, SequenceType) and isinstance(second, SequenceType):
        return _joined_sequences(reporter, test, first, second)
    elif isinstance(first, Compound) and not isinstance(first, (FuncType, RefType)) and _alike(first, second):
        return first.with_parts(
            tuple([joined(reporter, test, *pair) for pair in zip(first.parts, second.parts, strict=True)])
        )
    elif reporter.solver.gradual:
        return Unknown()
    reporter.assign(first, second, "the branches give the same type")
    return first


def _alike(first: Compound, second: Type) -> bool:
    return type(second) is type(first) and (second.head, len(second.parts)) == (first.head, len(first.parts))


def _picked(reporter: Reporter, test: Condition | None, a: Dim, b: Dim) -> Dim | None:
    if same(a, b) or reporter.proves(a == b):
        return a
    return None if test is None else reporter.simplify(if_else(test, a, b))


def _joined_sequences(reporter: Reporter, test: Condition | None, first: SequenceType, second: SequenceType) -> Type:
    unify(reporter, first.dtype, second.dtype, "the branches give the same dtype")
    if first.items is not None and second.items is not None and len(first.items) == len(second.items):
        items: list[Any] = [joined(reporter, test, *pair) for pair in zip(first.items, second.items, strict=True)]
        return SequenceType.holding(first.dtype, items)
    length = _picked(reporter, test, first.length, second.length)
    shape = shared_shape([each.shape for each in (first, second) if each.items != ()])
    return SequenceType(first.dtype, shape, reporter.opaque() if length is None else length)


def _joined_tensors(reporter: Reporter, test: Condition | None, first: Any, second: Any) -> TensorType:
    pick = partial(_picked, reporter, test)
    shape = [
        reporter.opaque() if (dim := pick(a, b)) is None else dim
        for a, b in zip(first.shape, second.shape, strict=True)
    ]
    values = None
    if first.values and second.values and first.shape == second.shape:
        values = tuple(
            a if same(a, b) else pick(a, b) if {type(a), type(b)} <= {int, Expr} else None
            for a, b in zip(first.values, second.values, strict=True)
        )
    return TensorType(first.dtype, shape, values)
