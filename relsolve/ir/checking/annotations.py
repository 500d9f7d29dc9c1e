"""Annotations and casts: types as bounds, and the dims that they name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from relsolve.dims import Expr, hole, symbol
from relsolve.dims.expr import HOLE, Atom
from relsolve.ir.checking.checker import Checker
from relsolve.ir.generics.generalisation import new_symbol
from relsolve.ir.generics.instances import is_variable
from relsolve.ir.generics.named_types import declared_arity
from relsolve.ir.generics.names import Name, Renaming, free_names
from relsolve.ir.generics.subtyping import Doubt, fit, match_cast, match_dims
from relsolve.ir.nodes import Expression, MatchCast, Node, Param
from relsolve.ir.origins import trace
from relsolve.types import FAILED, Compound, FuncType, Span, TensorType, Type, TypeCall, TypeRelation, Unknown
from relsolve.types.base import HAS_UNKNOWN, UNSOLVED, leaves
from relsolve.types.compound import TypeParam
from relsolve.types.open_tensor import OpenTensor, filled
from relsolve.types.static import DimType
from relsolve.words import counted


def is_well_formed(checker: Checker, annotation: Type, span: Span) -> bool:
    """Whether each named type in it is declared, and has as many arguments as its declaration."""
    pending: list[Any] = [annotation]
    while pending:
        part = pending.pop()
        if isinstance(part, TypeCall):
            declared = checker.datatypes.get(part.name)
            count = len(declared.params) if declared else declared_arity(part.name)
            if count is None:
                checker.unknown(
                    "unknown-name", "type", part.name, [*checker.datatypes, "Tensor", "float32", "int32"], span
                )
                return False
            if count != len(part.args):
                message = f"`{part.name}` takes {counted(count, 'type argument')}, but it has {len(part.args)}"
                checker.error("bad-arity", message, span)
                return False
        if isinstance(part, (tuple, Compound)):
            pending += part if isinstance(part, tuple) else part.parts
    return True


def _known_names(checker: Checker, annotation: Type) -> tuple[dict[Any, Any], list[Atom]]:
    """What the annotation's names already mean, with each unknown made afresh; and its dims that are new."""
    values: dict[Any, Any] = {}
    new = []
    for name in free_names(annotation):
        if isinstance(name, Unknown):
            values[name] = Unknown()
        elif isinstance(name, TypeParam) and checker.frame.type_arguments is not None:
            values[name] = checker.frame.type_arguments.setdefault(name, Unknown())
        elif isinstance(name, Atom):
            if name.kind == HOLE or (dim := checker.named_dim(name.name)) is None:
                new.append(name)
            else:
                values[name] = dim
    return values, new


def _instance(checker: Checker, node: Node, annotation: Type, values: dict[Any, Any], new: Sequence[Atom]) -> Type:
    checker.unit.introduced[node] = [name.name for name in new]
    for name in new:
        if name.kind != HOLE:
            checker.name_dim(name.name, values[name], node.span)
    named = [name for name in values if isinstance(name, Atom) and name.kind != HOLE]
    checker.unit.meanings[node] = {name.name: values[name] for name in named}
    return Renaming(values)(annotation)  # type: ignore[no-any-return]


def is_plain_int(annotation: Type | None) -> bool:
    """Whether it is `int`, with no value. A parameter `heads: int` is the dim `heads`."""
    return isinstance(annotation, DimType) and is_variable(annotation.dim)


def parameter_type(checker: Checker, param: Param) -> Type:
    """The type of a parameter. Its new names are dims that the caller picks."""
    annotation = param.annotation
    if annotation is None:
        return Unknown()
    if not is_well_formed(checker, annotation, param.span):
        return FAILED
    if is_plain_int(annotation):
        if param.name not in checker.env.dims:
            hidden = checker.env.dim(param.name)
            checker.name_dim(
                param.name, new_symbol(checker.solver, param.name) if hidden else symbol(param.name), param.span
            )
        annotation = DimType(symbol(param.name))
    values, new = _known_names(checker, annotation)
    values |= {name: hole() if name.kind == HOLE else symbol(name.name) for name in new}
    declared = _instance(checker, param, annotation, values, new)
    for dim in leaves(declared):
        if isinstance(dim, Expr) and not dim.flags & UNSOLVED:
            checker.solver.declare(dim)
            if isinstance(declared, TensorType) and (dim >= 0) is not True:
                checker.solver.scope.give(dim >= 0)
    return filled(declared, None, [])  # type: ignore[no-any-return]


def bound_of(checker: Checker, node: Node, annotation: Type, actual: Type) -> Type:
    """An annotation, made afresh. Its new names take the dims that the value has there."""
    if not is_well_formed(checker, annotation, node.span):
        return FAILED
    values, new = _known_names(checker, annotation)
    actual = checker.solver.unknowns.resolve(actual)
    match_dims(annotation, actual, new, values)
    instance = _instance(checker, node, annotation, {name: hole() for name in new} | values, new)
    return _closed(checker, node, instance, actual)


def _closed(checker: Checker, node: Node, annotation: Type, actual: Type) -> Type:
    """The annotation with the value's own axes in place of those that it leaves open."""
    unchecked: list[OpenTensor] = []
    closed: Type = filled(annotation, actual, unchecked)
    if unchecked and actual is not FAILED:
        reporter = checker.solver.reporter("annotation", node.span, (actual,))
        reporter.gap(f"only a run can tell that a value is {unchecked[0]}", on=...)
    return closed


def within(checker: Checker, node: Node, value: Expression, actual: Type, annotation: Type, subject: str) -> Type:
    """The type of a value that is annotated: all that is known of it, of which the annotation must be true."""
    solver = checker.solver
    bound = bound_of(checker, node, annotation, actual)
    actual, shown = solver.reporter().resolve((actual, bound))
    if actual is FAILED and (checker.calls or shown.flags & HAS_UNKNOWN):  # it may be a call that never returns
        return FAILED
    doubt, count = Doubt(solver.scope, actual, bound), len(solver.diagnostics)
    reporter = solver.reporter("annotation", node.span._replace(name=""), (actual,))
    refined = fit(reporter, actual, bound, f"{subject} {checker.unit.aliased(shown)}")
    if reporter.failed:
        for position in range(count, len(solver.diagnostics)):
            diagnostic = solver.diagnostics[position]
            if len(diagnostic.evidence) <= 1:
                message = f"{subject} {checker.worded(actual)}, but its annotation is {annotation}"
                chain = trace(value, actual, shown, checker.reads, checker.returned)
                solver.diagnostics[position] = diagnostic._replace(message=message + chain, evidence=())
        return bound
    if doubt.arose(solver) and not isinstance(actual, FuncType):
        checker.unit.unproved[node] = (annotation, doubt)
    else:
        checker.unit.unproved.pop(node, None)
    solver.propagate()
    return refined


def cast_type(checker: Checker, node: MatchCast, actual: Type) -> Type:
    """The type of a `match_cast`. A new name for which the value has no dim yet is an opaque size."""
    solver = checker.solver
    if not is_well_formed(checker, node.type, node.span):
        return FAILED
    actual = solver.unknowns.resolve(actual)
    values, new = _known_names(checker, node.type)
    match_dims(node.type, actual, new, values)
    unmatched: dict[Name, Any] = {name: hole() for name in new if name not in values}
    values |= unmatched
    target = _closed(checker, node, Renaming(values)(node.type), actual)
    if actual is not FAILED:
        solver.add(TypeRelation(match_cast, (actual, target), 1, span=node.span))
        solver.propagate()
    reporter = solver.reporter("match_cast", node.span, (actual,))
    for name, dim in unmatched.items():
        if dim.atom not in solver.unknowns.bindings:
            solver.bind(dim.atom, solver.fresh_opaque(reporter), reporter)
            solver.propagate()
        values[name] = solver.unknowns.resolve(dim)
    return solver.unknowns.resolve(filled(_instance(checker, node, node.type, values, new), actual, []))  # type: ignore[no-any-return]
