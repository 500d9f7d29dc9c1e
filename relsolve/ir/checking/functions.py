"""The type of one function: its signature, its body, and generalising them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from relsolve.dims import Expr
from relsolve.ir import nodes
from relsolve.ir.checking.annotations import bound_of, parameter_type
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.statements import check_block
from relsolve.ir.checking.values import value_type
from relsolve.ir.environment import Binding, Ending, Environment, FunctionFrame
from relsolve.ir.generics.generalisation import Generaliser
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.names import free_names
from relsolve.ir.nodes import Function
from relsolve.ir.primitives import UNIT, static_condition
from relsolve.ir.waiting import unknown_type_warnings
from relsolve.solver.control.branches import branch
from relsolve.solver.snapshots import shorten
from relsolve.types import FAILED, FuncType, TensorType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN, leaves
from relsolve.types.open_tensor import has_open_tensor

_AT_ANY_CALL = ("unknown-name", "unknown-operator", "bad-arity", "unsupported")


class Opened(NamedTuple):
    """A function whose parameters are bound."""

    node: Function
    frame: FunctionFrame
    env: Environment


class Isolation(NamedTuple):
    """Where the work on some function began: in a solver or a scope of its own."""

    generaliser: Generaliser
    open_reads: int
    diagnostics: int


def is_open(function: Function) -> bool:
    """Whether it leaves the type, dtype or rank of a parameter to its callers."""
    return any(each.annotation is None or each.annotation.flags & HAS_UNKNOWN for each in function.params)


def has_open_axes(function: Function) -> bool:
    """Whether a parameter is like `float32[..., d]`, which says more than a signature can."""
    return has_open_tensor(tuple(each.annotation for each in function.params))


def qualified(scope_name: str, function: Function) -> str:
    """A function's name after those of the functions around it."""
    return f"{scope_name}.{function.name}" if scope_name else function.name


def declare_function(checker: Checker, function: Function, given: Type) -> Binding:
    """Bring a function's name into scope."""
    if checker.frame.depth:
        return checker.bind(function.name, given, function.span, function)
    binding = Binding(function.name, given, function.span, checker.frame, function)
    checker.globals.variables[function.name] = binding
    return binding


def function_type(checker: Checker, node: Function, *, sketch: bool) -> FuncType:
    """What holds of a function whatever its arguments. A `sketch` leaves most errors to its calls."""
    with isolated(checker, node, sketch=sketch) as isolation:
        opened = open_function(checker, node)
        found = close_function(checker, opened, body_type(checker, opened), isolation)
    if sketch:
        diagnostics = checker.solver.diagnostics
        diagnostics[isolation.diagnostics :] = [
            each for each in diagnostics[isolation.diagnostics :] if each.code in _AT_ANY_CALL
        ]
    return found


@contextmanager
def isolated(checker: Checker, function: Function, *, sketch: bool = False) -> Iterator[Isolation]:
    """Keeps what the function requires apart from the code around it: it counts only where it is called."""
    is_nested = checker.frame.depth > 0
    if not is_nested:
        checker.start_unit()
        checker.open_reads.clear()
        checker.units[function.name] = checker.unit
    solver, gaps = checker.solver, len(checker.solver.gaps)
    mode = checker.setting(
        is_open=checker.is_open or sketch or is_open(function), sketching=checker.sketching or sketch
    )
    with mode, checker.perhaps(is_nested), branch(solver, None) if is_nested else nullcontext():
        isolation = Isolation(Generaliser(solver), len(checker.open_reads), len(solver.diagnostics))
        yield isolation
        if is_nested:
            isolation.generaliser.drop_tasks()
            shorten(solver.gaps, gaps)


@contextmanager
def inside_function(checker: Checker, opened: Opened) -> Iterator[None]:
    """Check code as part of a function's body."""
    outer, checker.frame = checker.frame, opened.frame
    try:
        with checker.inner_block(opened.node.span, opened.env):
            yield
    finally:
        checker.frame = outer


def open_function(checker: Checker, node: Function) -> Opened:
    """Bind the parameters, and state what the function declares that it requires."""
    name = qualified(checker.frame.name, node)
    opened = Opened(node, FunctionFrame(name, node, checker.frame.depth + 1, checker.frame), Environment(checker.env))
    checker.unit.frames[node], checker.returned[node] = opened.frame, opened.frame.returned
    with inside_function(checker, opened):
        declared = [_declared(checker, param) for param in node.params]
        for param, given in zip(node.params, declared, strict=True):
            opened.frame.params[param.name] = checker.unit.types[param] = given
            checker.bind(param.name, given, param.span, param)
        for condition in checker.assumptions.get(name, ()):
            checker.solver.assume(condition)
        require_declared(checker, node)
    return opened


def _declared(checker: Checker, param: nodes.Param) -> Type:
    """No call tells the type of an entry point's parameter, so its default does, unless it calls itself."""
    is_never_called = checker.frame.name in checker.entry_points and checker.frame.node not in checker.being_defined
    if param.default and param.annotation is None and is_never_called:
        return checker.declarations.types[param.default]
    return parameter_type(checker, param)


def require_declared(checker: Checker, node: Function) -> bool:
    """State the conditions of the function that is open; false if they can't hold."""
    for each in (*node.requires, *checker.demands.get(checker.frame.name, ())):
        stated = static_condition(value_type(checker, each.condition, each))
        reporter = checker.solver.reporter(node.name, each.span)
        if stated is not None and not reporter.require(stated, "its declared condition holds"):
            return False
    return True


def body_type(checker: Checker, opened: Opened) -> Type:
    """Check the body; return what it gives."""
    node = opened.node
    with inside_function(checker, opened):
        if node.body is None:
            return _declared_result(checker, node)
        return result_of(checker, node, check_block(checker, node.body))


def result_of(checker: Checker, node: Function, ending: Ending) -> Type:
    """What a function gives, from how its body ends."""
    if ending.falls is False:
        return ending.result or FAILED
    result = checker.solver.unknowns.resolve(ending.result or UNIT)
    if checker.sketching and ending.result:
        return Unknown()
    declared = UNIT if node.returns is None or isinstance(node.returns, Unknown) else node.returns
    if result not in (UNIT, FAILED) or declared is not UNIT:
        return checker.error("missing-return", f"`{node.name}` may end without returning a value", node.span)
    return UNIT


def _declared_result(checker: Checker, node: Function) -> Type:
    result = bound_of(checker, node, node.returns or UNIT, FAILED)
    reporter = checker.solver.reporter(node.name, node.span)
    if isinstance(result, TensorType) and result.ranked:
        for dim in leaves(result):
            if isinstance(dim, Expr):
                reporter.require(dim >= 0, "no dimension of its result is negative")
    if result.flags & HAS_UNKNOWN:
        reporter.gap(f"only a run can tell the type that `{node.name}` gives")
    return result


def close_function(checker: Checker, opened: Opened, result: Type, isolation: Isolation) -> FuncType:
    """Generalise a function whose body has been checked."""
    solver, frame = checker.solver, opened.frame
    frame.result = result
    captured = [each.type for each in checker.open_reads[isolation.open_reads :] if each.frame.depth < frame.depth]
    enclosing = frame
    while enclosing := enclosing.outer:  # type: ignore[assignment]
        captured += enclosing.params.values()
    found = isolation.generaliser.generalise(frame.params, result, captured, frame.left_branches)
    _require_no_escape(checker, opened, captured)
    if frame.depth == 1:
        solver.solve()
        checker.unit.unfinished = found.waiting
    elif solver.scope.failure:
        solver.report_failure(solver.root, solver.scope.failure, "unsatisfiable")
    for diagnostic in unknown_type_warnings(checker.unit, found.stuck):
        solver.report(diagnostic)
    checker.unit.aliases.update(found.renamed)
    named_holes = checker.named_holes.copy()
    checker.named_holes.clear()
    for name, dim in named_holes:
        checker.alias(name, solver.unknowns.resolve(dim))
    function = found.type
    if isinstance(function, GenericFuncType):
        named = {name: checker.unit.aliases[name] for name in function.opaque if name in checker.unit.aliases}
        function = function.renamed(named) if named else function
        if any(each.severity == "error" for each in solver.diagnostics[isolation.diagnostics :]):
            function = function.carrying(requires=())  # or each call would repeat the error
    return function


def _require_no_escape(checker: Checker, opened: Opened, captured: Sequence[Type]) -> None:
    """Each call picks a function's dims anew, so a variable outside it can't have them in its type."""
    outside = free_names(checker.solver.unknowns.resolve(tuple(captured)))
    for name, binding in opened.env.dims.items() if outside else ():
        is_parameter = any(name in checker.unit.introduced.get(each, ()) for each in opened.node.params)
        if is_parameter and any(each in outside for each in free_names(binding.type)):
            message = f"the type of a variable outside `{opened.node.name}` depends on its dim `{name}`"
            checker.error("needs-annotation", message, opened.node.span)
