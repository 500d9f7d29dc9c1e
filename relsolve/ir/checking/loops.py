"""`for` and `while`. A short loop is followed one iteration at a time, and any other is typed by induction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from relsolve.dims import Condition, Dim, Expr, ceildiv, maximum
from relsolve.ir import nodes
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.choices import condition_of, watch_branch
from relsolve.ir.checking.loop_variables import LoopVariable
from relsolve.ir.checking.repetition import Repetition
from relsolve.ir.checking.statements import check_block
from relsolve.ir.environment import Binding, Environment
from relsolve.ir.generics.names import Renaming
from relsolve.ir.traversal import walk
from relsolve.solver.control.loops import Iteration, iterate
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, TensorType, Type, Unknown
from relsolve.types.base import UNSOLVED
from relsolve.types.static import DimType, as_operand

_MOST_FOLLOWED = 16  # iterations of one loop
_MOST_FOLLOWED_IN_ALL = 64  # with those of the loops around it and in it


class _Range(NamedTuple):
    """`None` stands for a bound that only a run can tell."""

    start: Dim | None
    stop: Dim | None
    step: Dim | None = 1


def check_loop(checker: Checker, node: nodes.For | nodes.While) -> None:
    """Check a loop, and bind what it assigns."""
    reporter = checker.solver.reporter("loop", node.span)
    steps = _range(checker, node, reporter) if isinstance(node, nodes.For) else None
    loops = sum(isinstance(each, (nodes.For, nodes.While)) for each in walk(node))
    most_followed = min(_MOST_FOLLOWED, _MOST_FOLLOWED_IN_ALL // (checker.repeats * loops))
    with Repetition(checker) as passes:
        if steps is None:
            _check_while(checker, node, reporter, passes, most_followed)
            return
        count = _count(reporter, steps)
        if count is not None and isinstance(few := checker.solver.simplified(count), int) and few <= most_followed:
            indices = (_index(reporter, steps, number) for number in range(few))
            all(_follow(checker, node, passes, index, few) for index in indices)
        else:
            _induct(checker, node, reporter, passes, steps, None if count is None else True)


def _check_while(
    checker: Checker, node: nodes.For | nodes.While, reporter: Reporter, passes: Repetition, most: int
) -> None:
    starts = _test(checker, node, passes)
    for _ in range(most if most > 1 else 0):
        if starts is None or reporter.decide(starts) is not True:
            break
        if not _follow(checker, node, passes, None, most):
            return
        starts = _test(checker, node, passes)
    if starts is None or reporter.decide(starts) is not False:
        _induct(checker, node, reporter, passes, None, starts)


def _test(checker: Checker, node: nodes.For | nodes.While, passes: Repetition) -> Condition | None:
    assert isinstance(node, nodes.While)
    with passes.another():
        return condition_of(checker, node.test)


def _follow(
    checker: Checker, node: nodes.For | nodes.While, passes: Repetition, index: Type | None, among: int
) -> bool:
    """Check one iteration as straight-line code; false if it fails, as the rest then would only repeat the error."""
    solver = checker.solver
    known = len(solver.diagnostics)
    with checker.setting(repeats=checker.repeats * among):
        assigned = _iteration(checker, node, passes, index)
    fails = solver.scope.failure or any(each.severity == "error" for each in solver.diagnostics[known:])
    checker.env.variables.update(
        {name: Binding(name, FAILED, node.span, checker.frame) for name in assigned} if fails else assigned
    )
    return not fails


def _induct(
    checker: Checker,
    node: nodes.For | nodes.While,
    reporter: Reporter,
    passes: Repetition,
    steps: _Range | None,
    starts: Condition | None,
) -> None:
    initial = {
        name: reporter.resolve(binding.type)
        for name in _assigned_names(node)
        if (binding := checker.env.variable(name)) and binding.frame is checker.frame and binding.type is not FAILED
    }
    count = steps and _count(reporter, steps)
    if isinstance(node, nodes.For) and count is not None and reporter.proves(count >= 1):
        initial.pop(node.index, None)  # its earlier value is never seen again
    assigned: dict[str, Binding] = {}
    variables: list[LoopVariable] = []
    numbers: list[Expr] = []
    forget = passes.checkpoint()

    def carry(given: Type) -> LoopVariable:
        variables.append(LoopVariable(given))
        return variables[-1]

    def body(inside: Reporter, number: Expr, carried: Sequence[Type]) -> Iteration:
        forget()
        numbers.append(number)
        assigned.clear()
        before = {
            name: Binding(name, each, node.span, checker.frame) for name, each in zip(initial, carried, strict=True)
        }
        test = partial(_test, checker, node, passes) if steps is None else lambda: True
        env = Environment(checker.env)
        with checker.perhaps(), checker.setting(env=env, repeats=2 * checker.repeats):
            env.variables.update(before)
            if (holds := test()) is not None:
                inside.scope.give(holds)
            assigned.update(_iteration(checker, node, passes, steps and _index(inside, steps, number)))
            # What has failed, or never returns, adds nothing to a variable's type.
            env.variables.update({name: each for name, each in assigned.items() if each.type is not FAILED})
            goes_on = test() if starts is not None else None
        watch_branch(checker, inside.scope)
        return Iteration(goes_on, [inside.resolve(env.variables[name].type) for name in initial])

    outcome = iterate(reporter, [*initial.values()], count, starts, body, carry)
    final = dict(zip(initial, outcome.carried, strict=True))
    for name, variable in zip([*initial] * 2, variables, strict=False):
        if variable.is_lost:
            reporter.gap(f"the type of `{name}` changes with each iteration")
        if variable.clash:
            old, new = map(checker.worded, variable.clash)
            message = f"`{name}` is {old} before an iteration of the loop, and {new} after it"
            final[name] = checker.error("type-mismatch", message, node.span)
    for name, last in assigned.items():
        earlier = checker.env.variable(name)
        has_failed = earlier and earlier.frame is checker.frame and earlier.type is FAILED and not earlier.problem
        if not last.problem and (name in final or has_failed):
            checker.bind(name, final.get(name, FAILED), node.span, [last])
        elif not last.problem and reporter.proves(outcome.trips >= 1):
            at_last = Renaming({numbers[-1].atom: outcome.trips - 1})
            checker.bind(name, at_last(reporter.resolve(last.type)), node.span, [last])
        else:
            problem = (name in final and last.problem) or "is assigned only inside a loop that may not run"
            checker.env.variables[name] = Binding(name, FAILED, node.span, checker.frame, problem=problem)


def _assigned_names(loop: nodes.For | nodes.While) -> Iterator[str]:
    for node in walk(loop):
        if isinstance(node, (nodes.Bind, nodes.Function)):
            yield node.name
        elif isinstance(node, nodes.For):
            yield node.index
        elif isinstance(node, nodes.Let) and isinstance(node.target, str):
            yield node.target


def _range(checker: Checker, node: nodes.For, reporter: Reporter) -> _Range:
    dims: list[Dim | None] = []
    for bound in node.bounds:
        given = checker.solver.unknowns.resolve(checker.expression(bound))
        scalar = as_operand(given)
        is_integer = isinstance(scalar, TensorType) and scalar.rank == 0 and getattr(scalar.dtype, "is_integer", False)
        is_open = isinstance(scalar, (Unknown, TensorType)) and scalar.flags & UNSOLVED
        if not (is_integer or is_open or scalar is FAILED):
            message = f"the bounds of a loop are integers, but this is {checker.worded(given)}"
            checker.error("type-mismatch", message, bound.span)
        dims.append(scalar.values[0] if is_integer and scalar.values else None)
    steps = _Range(0, dims[0]) if len(dims) == 1 else _Range(*dims)
    if steps.step is None:
        reporter.gap("its step may be 0", on=...)
    else:
        reporter.require(steps.step != 0, "its step is not 0")
    return steps


def _count(reporter: Reporter, steps: _Range) -> Dim | None:
    """How often the loop runs, if dims decide that."""
    start, stop, step = steps
    if start is None or stop is None or step is None:
        return None
    if reporter.proves(step <= -1):
        start, stop, step = stop, start, -step
    return reporter.simplify(maximum(ceildiv(stop - start, step), 0)) if reporter.proves(step >= 1) else None


def _index(reporter: Reporter, steps: _Range, number: Dim) -> DimType:
    start, _, step = steps
    if start is None or step is None:
        return DimType(reporter.solver.fresh_opaque(reporter) - reporter.solver.fresh_opaque(reporter))
    return DimType(start + step * number)


def _iteration(
    checker: Checker, node: nodes.For | nodes.While, passes: Repetition, index: Type | None
) -> dict[str, Binding]:
    """Check the body once; return what it assigns."""
    with passes.another(), checker.inner_block(node.span) as env:
        if isinstance(node, nodes.For) and index and node.index != "_":
            checker.bind(node.index, index, node.span)
        if check_block(checker, node.body).result is not None:
            checker.error("unsupported", "a loop can't return", node.span)
        checker.solver.propagate()
    return env.variables
