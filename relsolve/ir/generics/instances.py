"""Generic function types, and one use of one: fresh names, and all that it carries stated again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Self

from relsolve.dims import Condition, Expr, hole
from relsolve.dims.expr import HOLE, Atom
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.names import Name, Renaming, as_name, as_part, free_names
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, Cause, FuncType, Gap, GapKind, Requirement, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_FAILED, flags_in
from relsolve.types.compound import TypeParam
from relsolve.types.wording import located

_CARRIED = ("type_params", "requires", "relations", "opaque", "ensures", "gaps")


class GenericFuncType(FuncType):
    """A function type whose `type_params` each call picks afresh: type parameters, dims, unknown dtypes and shapes.

    A call must meet `requires` and `relations`. It gives new `opaque` sizes, of which `ensures` holds, and it may
    fail for the reasons in `gaps`. Its `parts` are the names that it leaves free.
    """

    __slots__ = ("_free", "ensures", "gaps", "opaque", "relations", "requires", "type_params")
    type_params: tuple[Name, ...]
    requires: tuple[Requirement, ...]
    relations: tuple[TypeRelation, ...]
    opaque: tuple[Name, ...]
    ensures: tuple[Condition, ...]
    gaps: tuple[Gap, ...]
    _free: tuple[Name, ...]

    def __new__(
        cls,
        params: Iterable[Type],
        result: Type,
        type_params: Iterable[Name | Expr | str] = (),
        requires: Iterable[Requirement | Condition] = (),
        relations: Iterable[TypeRelation] = (),
        opaque: Iterable[Name | Expr | str] = (),
        ensures: Iterable[Condition] = (),
        gaps: Iterable[Gap] = (),
    ) -> Self:
        self = cls._new(None, (tuple(params), result))
        self.type_params, self.opaque = tuple(map(as_name, type_params)), tuple(map(as_name, opaque))
        self.requires = tuple(
            each if isinstance(each, Requirement) else Requirement(each, each, "its requirement holds", Cause())
            for each in requires
        )
        self.relations, self.ensures, self.gaps = tuple(relations), tuple(ensures), tuple(gaps)
        bound = {*self.type_params, *self.opaque}
        inside = free_names((self._parts, self.requires, self.relations, self.ensures))
        self._free = tuple(name for name in inside if name not in bound)
        self.flags = flags_in(self.parts)
        return self

    @property
    def parts(self) -> tuple[Any, ...]:
        return tuple(map(as_part, self._free))

    @property
    def generality(self) -> int:
        return len(self.type_params)

    def with_parts(self, parts: tuple[Any, ...]) -> Self:
        values = {name: part for name, part in zip(self._free, parts, strict=True) if part is not as_part(name)}
        if not values:
            return self
        incoming = free_names(parts)
        taken = {*incoming, *self.type_params, *self.opaque}
        for name in (*self.type_params, *self.opaque):
            if name in incoming:  # it would capture what comes in
                other = _primed(name)
                while other in taken:
                    other = _primed(other)
                taken.add(other)
                values[name] = as_part(other)
        return self.renamed(values)

    def renamed(self, values: Mapping[Name, Any]) -> Self:
        """This type with names replaced. One that it binds may be replaced only by another name."""
        rename = Renaming(values)
        type_params, opaque = ([values.get(name, name) for name in names] for names in (self.type_params, self.opaque))
        requires, relations, ensures = rename((self.requires, self.relations, self.ensures))
        params, result = rename(self._parts)
        return type(self)(params, result, type_params, requires, relations, opaque, ensures, self.gaps)

    def carrying(self, **changes: Any) -> Self:
        """This type with some of what it carries replaced."""
        return type(self)(self.params, self.result, **{name: getattr(self, name) for name in _CARRIED} | changes)

    def run(self, reporter: Reporter, args: Sequence[Type]) -> Type:
        return instantiate(reporter, self).run(reporter, args)

    @staticmethod
    def comparable(reporter: Reporter, first: FuncType, second: FuncType) -> tuple[FuncType, FuncType]:
        return _comparable(reporter, first, second)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._parts, *[getattr(self, name) for name in _CARRIED])


@cache
def any_function(arity: int) -> GenericFuncType:
    """The signature of a function of which nothing is known but its number of parameters."""
    *params, result = names = [Unknown() for _ in range(arity + 1)]
    return GenericFuncType(params, result, names)


def _primed(name: Name) -> Name:
    if isinstance(name, Atom):
        return Atom(name.kind, (f"{name.name}_",))
    return TypeParam(f"{name.name}_") if isinstance(name, TypeParam) else Unknown()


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
        reporter.gap(gap.reason, on=... if gap.kind is GapKind.DATA else ())
    for relation in function.relations:
        reporter.solver.add(rename(relation)._replace(span=reporter.span))
    return True


def instantiate(reporter: Reporter, function: FuncType) -> FuncType:
    """The function at types and dims that are still to be inferred, as when it is passed to another."""
    if isinstance(function, Closure):
        return function.instance(reporter)
    if not isinstance(function, GenericFuncType):
        return function
    rename = Renaming(fresh_names(reporter, function, {}))
    impose(reporter, function, rename)
    return FuncType(rename(function.params), rename(function.result))


def _comparable(reporter: Reporter, first: FuncType, second: FuncType) -> tuple[FuncType, FuncType]:
    """Two plain function types that unify if the given ones do.

    The more general one is instantiated, while the other's names stay rigid. With as many names on both sides, they
    are paired in the order in which they occur.
    """
    if isinstance(first, Closure) or isinstance(second, Closure):
        return Closure.comparable(reporter, first, second)
    if first.generality < second.generality:
        return _comparable(reporter, second, first)[::-1]
    rigid = FuncType(second.params, second.result)
    if not isinstance(second, GenericFuncType):
        return instantiate(reporter, first), rigid
    if not isinstance(first, GenericFuncType):
        return first, instantiate(reporter, second)
    paired: dict[Name, Any] = {}
    if first.generality == second.generality:
        for kind in (TypeParam, Unknown, Atom):
            mine, theirs = (_bound_names(each, kind) for each in (first, second))
            paired.update(zip(mine, map(as_part, theirs), strict=False))
    rename = Renaming(fresh_names(reporter, first, paired))
    _require_no_more(reporter, first, second, rename)
    return FuncType(rename(first.params), rename(first.result)), rigid


def _bound_names(function: GenericFuncType, kind: type) -> list[Name]:
    return [
        name
        for name in free_names((function.params, function.result))
        if type(name) is kind and name in function.type_params
    ]


def _require_no_more(reporter: Reporter, first: GenericFuncType, second: GenericFuncType, rename: Renaming) -> None:
    def constraints(function: GenericFuncType, rename: Renaming) -> list[object]:
        relations = [
            (getattr(each.func, "__name__", each.func), rename(tuple(each.args))) for each in function.relations
        ]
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


def has_failed(*types: Type) -> bool:
    """Whether an error has left any part of the types without a meaning."""
    return any(each is FAILED or each.flags & HAS_FAILED for each in types)


def is_variable(item: object) -> bool:
    """Whether a type, dtype, shape or dim is nothing but an unknown or a hole."""
    return isinstance(item, Unknown) or (isinstance(item, Expr) and item.atom is not None and item.atom.kind == HOLE)
