"""One use of a generic function type: fresh names, and all that it carries stated again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from relsolve.dims import Condition, Expr, hole
from relsolve.dims.expr import HOLE, Atom
from relsolve.solver.branches import branch
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import named_relation
from relsolve.types import FAILED, Diagnostic, FuncType, Requirement, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_FAILED
from relsolve.types.compound import TypeParam
from relsolve.types.constraints import Attributes, RelationFunction
from relsolve.types.generic import GenericFuncType, Name, Renaming, as_part, names_in
from relsolve.types.wording import located, operator_name


def fresh_names(reporter: Reporter, function: GenericFuncType, known: Mapping[Name, Any]) -> dict[Any, Any]:
    """What each name that the function binds stands for in one use: what is `known`, or something to infer."""
    values: dict[Any, Any] = {}
    for name in function.type_params:
        values[name] = known[name] if name in known else hole() if isinstance(name, Atom) else Unknown()
    for name in function.opaque:
        reporter.pure = False
        values[name] = reporter.solver.fresh_opaque(reporter) if isinstance(name, Atom) else Unknown()
    return values


def impose(reporter: Reporter, function: GenericFuncType, rename: Renaming) -> bool:
    """State what the function requires and ensures, and add its relations; false if the call can't run."""
    for condition in function.ensures:
        reporter.scope.give(reporter.solver.unknowns.resolve(rename(condition)))
    for requirement in function.requires:
        if not reporter.require(rename(requirement.condition), _traced(requirement), rename(requirement.sides)):
            return False
    for gap in function.gaps:
        reporter.gap(gap.reason)
    for relation in function.relations:
        reporter.solver.add(carried(rename(relation), reporter.cause.operator)._replace(span=reporter.span))
    return True


def instantiate(reporter: Reporter, function: FuncType) -> FuncType:
    """The function at types and dims that are still to be inferred, as when it is passed to another."""
    if not isinstance(function, GenericFuncType):
        return function
    rename = Renaming(fresh_names(reporter, function, {}))
    impose(reporter, function, rename)
    return FuncType(rename(function.params), rename(function.result))


def generality(function: FuncType) -> int:
    """How many names each call may pick."""
    return len(function.type_params) if isinstance(function, GenericFuncType) else 0


def comparable(reporter: Reporter, first: FuncType, second: FuncType) -> tuple[FuncType, FuncType]:
    """Two plain function types that unify if the given ones do.

    The more general one is instantiated, while the other's names stay rigid. With as many names on both sides, they
    are paired in the order in which they occur.
    """
    if generality(first) < generality(second):
        return comparable(reporter, second, first)[::-1]
    rigid = FuncType(second.params, second.result)
    if not isinstance(second, GenericFuncType):
        return instantiate(reporter, first), rigid
    if not isinstance(first, GenericFuncType):
        return first, instantiate(reporter, second)
    paired: dict[Name, Any] = {}
    if generality(first) == generality(second):
        for kind in (TypeParam, Unknown, Atom):
            mine, theirs = (_bound_names(each, kind) for each in (first, second))
            paired.update(zip(mine, map(as_part, theirs), strict=False))
    rename = Renaming(fresh_names(reporter, first, paired))
    _require_no_more(reporter, first, second, rename)
    return FuncType(rename(first.params), rename(first.result)), rigid


def _bound_names(function: GenericFuncType, kind: type) -> list[Name]:
    return [
        name
        for name in names_in((function.params, function.result))
        if type(name) is kind and name in function.type_params
    ]


def _require_no_more(reporter: Reporter, first: GenericFuncType, second: GenericFuncType, rename: Renaming) -> None:
    def constraints(function: GenericFuncType, rename: Renaming) -> list[object]:
        relations = [(_name(each.func), rename(tuple(each.args))) for each in function.relations]
        return [*[rename(each.condition) for each in function.requires], *relations]

    if set(map(str, constraints(first, rename))) != set(map(str, constraints(second, Renaming({})))):
        reporter.refuse("type-mismatch", "generic functions carry the same requirements and relations")


class _Traced(str):
    """A label that already says which operator it came from, however many calls it has passed through."""

    __slots__ = ()


def _traced(requirement: Requirement) -> str:
    label, cause = requirement.label, requirement.cause
    if isinstance(label, _Traced) or not cause.operator:
        return label
    return _Traced(f"{label}, for {located(cause)}")


def _name(func: RelationFunction | str) -> str:
    return func if isinstance(func, str) else getattr(func, "__name__", "")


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
        reporter.gap("data decide whether an operator with requirements is reached")


class Carried:
    """A relation that was still waiting when its function was generalised, as each call states it again."""

    def __init__(self, relation: TypeRelation, function: str) -> None:
        self.__name__ = _name(relation.func)
        self.func = named_relation(relation.func)
        self.span, self.function = relation.span, function

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        diagnostics = reporter.solver.diagnostics
        count = len(diagnostics)
        guard = None if attrs["guard"] is None else reporter.decide(attrs["guard"])
        if guard is False:
            reporter.failed = True
            return True
        try:
            if guard is True:
                return self.func(args, num_inputs, attrs["attrs"], reporter)
            with guarded(reporter, guard):
                return self.func(args, num_inputs, attrs["attrs"], reporter)
        finally:
            if self.span.line:
                where = f" (in `{self.function}`, on line {self.span.line})"
                diagnostics[count:] = [each._replace(message=each.message + where) for each in diagnostics[count:]]


def carried(relation: TypeRelation, function: str, guard: Condition | None = True) -> TypeRelation:
    """The relation as a generic function type holds it: it counts only where `guard` holds, `None` if data decide."""
    if not isinstance(relation.func, Carried):
        return relation._replace(func=Carried(relation, function), attrs={"guard": guard, "attrs": relation.attrs})
    own = relation.attrs["guard"]
    return relation._replace(attrs={**relation.attrs, "guard": None if guard is None or own is None else own & guard})


def has_failed(*types: Type) -> bool:
    """Whether an error has left any part of the types without a meaning."""
    return any(each is FAILED or each.flags & HAS_FAILED for each in types)


def is_variable(item: object) -> bool:
    """Whether a type, dtype, shape or dim is nothing but an unknown or a hole."""
    return isinstance(item, Unknown) or (isinstance(item, Expr) and item.atom is not None and item.atom.kind == HOLE)
