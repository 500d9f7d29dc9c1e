"""`for` and `while`, as loops whose carried values are the variables that they assign."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from relsolve.dims import Condition, Dim, Expr, ceildiv, maximum
from relsolve.ir import nodes
from relsolve.ir.environment import Binding
from relsolve.ir.generics.variables import LoopVariable
from relsolve.ir.statements import StatementChecker
from relsolve.ir.traversal import walk
from relsolve.solver.control.loops import Iteration, iterate
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, DType, TensorType, Type, Unknown
from relsolve.types.base import UNSOLVED
from relsolve.types.static import DimType, as_operand


class _Range(NamedTuple):
    start: Dim
    stop: Dim
    step: Dim = 1


def _assigned_names(loop: nodes.For | nodes.While) -> Iterator[str]:
    for node in walk(loop):
        if isinstance(node, (nodes.Bind, nodes.Function)):
            yield node.name
        elif isinstance(node, nodes.For):
            yield node.index
        elif isinstance(node, nodes.Let) and isinstance(node.target, str):
            yield node.target


def _extent(reporter: Reporter, steps: _Range | None) -> tuple[Dim | None, Condition | None]:
    """How often a loop runs, and whether it starts; `None` for what is not known."""
    if steps is None:
        return None, None
    if not isinstance(steps.step, int):
        return None, steps.start < steps.stop
    return reporter.simplify(maximum(ceildiv(steps.stop - steps.start, steps.step), 0)), True


def _index(reporter: Reporter, steps: _Range | None, number: Expr) -> Type:
    if steps is None or not reporter.proves(steps.start >= 0):
        return TensorType(DType.INT32, ())
    start, stop, step = steps
    value = start + step * number if isinstance(step, int) else reporter.opaque(stop - 1, start)
    return TensorType(DType.INT32, (), (value,))


class LoopChecker(StatementChecker):
    """Checks loops."""

    @contextmanager
    def attempt(self) -> Iterator[Callable[[], None]]:
        """Gives a function that takes back what has been reported and recorded since, for another round."""
        unit, solver = self.unit, self.solver
        diagnostics, bindings, gaps = len(solver.diagnostics), len(unit.bindings), len(solver.gaps)

        def take_back() -> None:
            del solver.diagnostics[diagnostics:], unit.bindings[bindings:]
            while len(solver.gaps) > gaps:
                solver.gaps.popitem()

        yield take_back

    def loop(self, node: nodes.For | nodes.While) -> None:
        """Check a loop, and bind what it assigns."""
        reporter = self.solver.reporter("loop", node.span)
        steps = None
        if isinstance(node, nodes.For):
            steps = self._range(node, reporter)
        else:
            self.test(node.test)  # it runs even if the body doesn't
        initial = {
            name: reporter.resolve(binding.type)
            for name in _assigned_names(node)
            if (binding := self.env.variable(name)) and binding.frame is self.frame and binding.type is not FAILED
        }
        assigned: dict[str, Binding] = {}
        variables: list[LoopVariable] = []
        most, starts = _extent(reporter, steps)
        forget = self._checkpoint()

        def carry(given: Type) -> LoopVariable:
            variables.append(LoopVariable(given))
            return variables[-1]

        def body(inside: Reporter, number: Expr, carried: Sequence[Type]) -> Iteration:
            forget()
            before = dict(zip(initial, carried, strict=True))
            assigned.clear()
            assigned.update(self._iteration(node, before, _index(inside, steps, number)))
            if inside.scope is not reporter.scope:
                self.watch(inside.scope)
            after = [inside.resolve(assigned[name].type) if name in assigned else before[name] for name in before]
            # What has failed, or never returns, adds nothing to a variable's type.
            kept = [old if new is FAILED else new for old, new in zip(carried, after, strict=True)]
            return Iteration(None if most is None else True, kept)

        final = dict(
            zip(initial, iterate(reporter, [*initial.values()], most, starts, body, carry).carried, strict=True)
        )
        for name, variable in zip(initial, variables, strict=False):
            if variable.clash:
                old, new = variable.clash
                message = f"`{name}` is {old} before an iteration of the loop, and {new} after it"
                final[name] = self.error("type-mismatch", message, node.span)
        for name, last in assigned.items():
            earlier = self.env.variable(name)
            if not last.problem and earlier and earlier.frame is self.frame and not earlier.problem:
                self.bind(name, final.get(name, FAILED), node.span, [last])
            else:
                problem = (name in final and last.problem) or "is assigned only inside a loop"
                self.env.variables[name] = Binding(name, FAILED, node.span, self.frame, problem=problem)

    def _checkpoint(self) -> Callable[[], None]:
        """A function that drops what is recorded from now on, as the solver does with a guess that was wrong."""
        unit = self.unit
        lists: list[list[Any]] = [unit.bindings, self.named_holes, self.frame.left_branches]
        tables: list[dict[Any, Any]] = [unit.aliases, unit.unproved, unit.unmet]
        list_sizes, table_sizes = list(map(len, lists)), list(map(len, tables))

        def forget() -> None:
            for items, size in zip(lists, list_sizes, strict=True):
                del items[size:]
            for table, size in zip(tables, table_sizes, strict=True):
                while len(table) > size:
                    table.popitem()

        return forget

    def _iteration(self, node: nodes.For | nodes.While, carried: dict[str, Type], index: Type) -> dict[str, Binding]:
        """Check the body once; return what it assigns."""
        given = {name: Binding(name, each, node.span, self.frame) for name, each in carried.items()}
        with self.inner_block(node.span) as env:
            env.variables.update(given)
            if isinstance(node, nodes.While):
                self.test(node.test)
            elif node.index != "_":
                self.bind(node.index, index, node.span)
            if self.block(node.body).result is not None:
                self.error("unsupported", "a loop can't return", node.span)
            self.solver.propagate()
        return {name: binding for name, binding in env.variables.items() if binding is not given.get(name)}

    def _range(self, node: nodes.For, reporter: Reporter) -> _Range | None:
        """The bounds, if they are dims and the loop counts up."""
        given = [self.solver.unknowns.resolve(self.expression(each)) for each in node.bounds]
        for bound, each in zip(node.bounds, given, strict=True):
            scalar = as_operand(each)
            if (isinstance(scalar, (Unknown, TensorType)) and scalar.flags & UNSOLVED) or scalar is FAILED:
                continue
            if not (isinstance(scalar, TensorType) and scalar.rank == 0 and getattr(scalar.dtype, "is_integer", False)):
                self.error("type-mismatch", f"the bounds of a loop are integers, but this is {each}", bound.span)
        dims = [each.dim for each in given if isinstance(each, DimType)]
        if len(dims) < len(given) or (len(dims) == 3 and not reporter.proves(dims[2] >= 1)):
            return None
        return _Range(0, dims[0]) if len(dims) == 1 else _Range(*dims)
