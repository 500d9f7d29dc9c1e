"""`for` and `while`. A short loop is followed one iteration at a time, and any other is typed by induction."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from relsolve.dims import Condition, Dim, Expr, ceildiv, maximum
from relsolve.ir import nodes
from relsolve.ir.call_graph import bound_name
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
    inside = [each for each in walk(node) if not isinstance(each, (nodes.Expression, nodes.Param))]
    loops = sum(isinstance(each, (nodes.For, nodes.While)) for each in inside)
    most_followed = min(_MOST_FOLLOWED, _MOST_FOLLOWED_IN_ALL // (checker.repeats * loops))
    with Repetition(checker) as repetition:
        loop = _Loop(checker, node, reporter, repetition, [name for name in map(bound_name, inside) if name])
        if steps is None:
            loop.check_while(most_followed)
        else:
            loop.check_for(steps, most_followed)


class _Loop(NamedTuple):
    """One check of a loop. `names` are those that it may assign."""

    checker: Checker
    node: nodes.For | nodes.While
    reporter: Reporter
    repetition: Repetition
    names: Sequence[str]

    def check_for(self, steps: _Range, most_followed: int) -> None:
        count = _count(self.reporter, steps)
        few = None if count is None else self.checker.solver.simplified(count)
        if not isinstance(few, int) or few > most_followed:
            self._induct(steps, count, None if count is None else True)
            return
        for number in range(few):
            if not self._follow(_index(self.reporter, steps, number), few):
                return

    def check_while(self, most_followed: int) -> None:
        starts = self._test()
        for _ in range(most_followed if most_followed > 1 else 0):
            if starts is None or self.reporter.decide(starts) is not True:
                break
            if not self._follow(None, most_followed):
                return
            starts = self._test()
        if starts is None or self.reporter.decide(starts) is not False:
            self._induct(None, None, starts)

    def _test(self) -> Condition | None:
        if isinstance(self.node, nodes.For):
            return True
        with self.repetition.another():
            return condition_of(self.checker, self.node.test)

    def _iteration(self, index: Type | None) -> dict[str, Binding]:
        """Check the body once; return what it assigns."""
        checker, node = self.checker, self.node
        with self.repetition.another(), checker.inner_block(node.span) as env:
            if isinstance(node, nodes.For) and index and node.index != "_":
                checker.bind(node.index, index, node.span)
            if check_block(checker, node.body).result is not None:
                checker.error("unsupported", "a loop can't return", node.span)
            checker.solver.propagate()
        return env.variables

    def _follow(self, index: Type | None, among: int) -> bool:
        """Check one iteration as straight-line code; false if it fails, as the rest would only repeat the error."""
        checker, solver = self.checker, self.checker.solver
        known = len(solver.diagnostics)
        with checker.setting(repeats=checker.repeats * among):
            assigned = self._iteration(index)
        fails = solver.scope.failure or any(each.severity == "error" for each in solver.diagnostics[known:])
        checker.env.variables.update({name: self._binding(name, FAILED) for name in assigned} if fails else assigned)
        return not fails

    def _binding(self, name: str, given: Type, problem: str = "") -> Binding:
        return Binding(name, given, self.node.span, self.checker.frame, problem=problem)

    def _induct(self, steps: _Range | None, count: Dim | None, starts: Condition | None) -> None:
        checker, node, reporter = self.checker, self.node, self.reporter
        initial = {
            name: reporter.resolve(binding.type)
            for name in self.names
            if (binding := checker.env.variable(name)) and binding.frame is checker.frame and binding.type is not FAILED
        }
        if isinstance(node, nodes.For) and node.index in initial and count is not None and reporter.proves(count >= 1):
            del initial[node.index]  # its earlier value is never seen again
        assigned: dict[str, Binding] = {}
        variables: list[LoopVariable] = []
        numbers: list[Expr] = []
        forget = self.repetition.checkpoint()

        def carry(given: Type) -> LoopVariable:
            variables.append(LoopVariable(given))
            return variables[-1]

        def body(inside: Reporter, number: Expr, carried: Sequence[Type]) -> Iteration:
            forget()
            numbers.append(number)
            assigned.clear()
            env = Environment(checker.env)
            env.variables = {name: self._binding(name, each) for name, each in zip(initial, carried, strict=True)}
            with checker.perhaps(), checker.setting(env=env, repeats=2 * checker.repeats):
                if (holds := self._test()) is not None:
                    inside.scope.give(holds)
                assigned.update(self._iteration(steps and _index(inside, steps, number)))
                # What has failed, or never returns, adds nothing to a variable's type.
                env.variables.update({name: each for name, each in assigned.items() if each.type is not FAILED})
                goes_on = self._test() if starts is not None else None
            watch_branch(checker, inside.scope)
            return Iteration(goes_on, [inside.resolve(env.variables[name].type) for name in initial])

        outcome = iterate(reporter, [*initial.values()], count, starts, body, carry)
        final = dict(zip(initial, outcome.carried, strict=True))
        for name, variable in zip(cycle(initial), variables):  # the search may have started again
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
                checker.env.variables[name] = self._binding(name, FAILED, problem)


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
