"""`for` and `while`, as loops whose carried values are the variables that they assign."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from relsolve.dims import Condition, Dim, Expr, ceildiv, maximum
from relsolve.ir import nodes
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.choices import condition_of, watch_branch
from relsolve.ir.checking.loop_variables import LoopVariable
from relsolve.ir.checking.statements import check_block
from relsolve.ir.environment import Binding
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


def check_loop(checker: Checker, node: nodes.For | nodes.While) -> None:
    """Check a loop, and bind what it assigns."""
    reporter = checker.solver.reporter("loop", node.span)
    steps = None
    if isinstance(node, nodes.For):
        steps = _range(checker, node, reporter)
    else:
        condition_of(checker, node.test)  # it runs even if the body doesn't
    initial = {
        name: reporter.resolve(binding.type)
        for name in _assigned_names(node)
        if (binding := checker.env.variable(name)) and binding.frame is checker.frame and binding.type is not FAILED
    }
    assigned: dict[str, Binding] = {}
    variables: list[LoopVariable] = []
    most, starts = _extent(reporter, steps)
    forget, outer = _checkpoint(checker), reporter.scope

    def carry(given: Type) -> LoopVariable:
        variables.append(LoopVariable(given))
        return variables[-1]

    def body(inside: Reporter, number: Expr, carried: Sequence[Type]) -> Iteration:
        forget()
        before = dict(zip(initial, carried, strict=True))
        assigned.clear()
        assigned.update(_iteration(checker, node, before, _index(inside, steps, number)))
        if inside.scope is not outer:
            watch_branch(checker, inside.scope)
        after = [inside.resolve(assigned[name].type) if name in assigned else before[name] for name in before]
        # What has failed, or never returns, adds nothing to a variable's type.
        kept = [old if new is FAILED else new for old, new in zip(carried, after, strict=True)]
        return Iteration(None if most is None else True, kept)

    final = dict(zip(initial, iterate(reporter, [*initial.values()], most, starts, body, carry).carried, strict=True))
    for name, variable in zip(initial, variables, strict=False):
        if variable.clash:
            old, new = variable.clash
            message = f"`{name}` is {old} before an iteration of the loop, and {new} after it"
            final[name] = checker.error("type-mismatch", message, node.span)
    for name, last in assigned.items():
        earlier = checker.env.variable(name)
        if not last.problem and earlier and earlier.frame is checker.frame and not earlier.problem:
            checker.bind(name, final.get(name, FAILED), node.span, [last])
        else:
            problem = (name in final and last.problem) or "is assigned only inside a loop"
            checker.env.variables[name] = Binding(name, FAILED, node.span, checker.frame, problem=problem)


def _assigned_names(loop: nodes.For | nodes.While) -> Iterator[str]:
    for node in walk(loop):
        if isinstance(node, (nodes.Bind, nodes.Function)):
            yield node.name
        elif isinstance(node, nodes.For):
            yield node.index
        elif isinstance(node, nodes.Let) and isinstance(node.target, str):
            yield node.target


def _range(checker: Checker, node: nodes.For, reporter: Reporter) -> _Range | None:
    """The bounds, if they are dims and the loop counts up."""
    given = [checker.solver.unknowns.resolve(checker.expression(each)) for each in node.bounds]
    for bound, each in zip(node.bounds, given, strict=True):
        scalar = as_operand(each)
        if (isinstance(scalar, (Unknown, TensorType)) and scalar.flags & UNSOLVED) or scalar is FAILED:
            continue
        if not (isinstance(scalar, TensorType) and scalar.rank == 0 and getattr(scalar.dtype, "is_integer", False)):
            checker.error("type-mismatch", f"the bounds of a loop are integers, but this is {each}", bound.span)
    dims = [each.dim for each in given if isinstance(each, DimType)]
    if len(dims) < len(given) or (len(dims) == 3 and not reporter.proves(dims[2] >= 1)):
        return None
    return _Range(0, dims[0]) if len(dims) == 1 else _Range(*dims)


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


def _checkpoint(checker: Checker) -> Callable[[], None]:
    """A function that drops what is recorded from now on, as the solver does with a guess that was wrong."""
    unit = checker.unit
    lists: list[list[Any]] = [unit.bindings, checker.named_holes, checker.frame.left_branches]
    tables: list[dict[Any, Any]] = [unit.aliases, unit.unproved, unit.unmet]
    list_sizes, table_sizes = list(map(len, lists)), list(map(len, tables))

    def forget() -> None:
        for items, size in zip(lists, list_sizes, strict=True):
            del items[size:]
        for table, size in zip(tables, table_sizes, strict=True):
            while len(table) > size:
                table.popitem()

    return forget


def _iteration(
    checker: Checker, node: nodes.For | nodes.While, carried: dict[str, Type], index: Type
) -> dict[str, Binding]:
    """Check the body once; return what it assigns."""
    given = {name: Binding(name, each, node.span, checker.frame) for name, each in carried.items()}
    with checker.inner_block(node.span) as env:
        env.variables.update(given)
        if isinstance(node, nodes.While):
            condition_of(checker, node.test)
        elif node.index != "_":
            checker.bind(node.index, index, node.span)
        if check_block(checker, node.body).result is not None:
            checker.error("unsupported", "a loop can't return", node.span)
        checker.solver.propagate()
    return {name: binding for name, binding in env.variables.items() if binding is not given.get(name)}
