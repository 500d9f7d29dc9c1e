"""From what a function's body left in the solver to the generic type that its callers see."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from string import ascii_uppercase
from typing import Any, NamedTuple, TypeAlias

from relsolve.dims import Cond, Condition, Expr, all_of, implies, symbol
from relsolve.dims.conditions import Literal
from relsolve.dims.expr import HAS_HOLE, HOLE, OPAQUE, Atom
from relsolve.ir.generics.calls import containers
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.names import Name, Renaming, as_part, free_names
from relsolve.solver.reporter import Deferred, Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.solver import Solver
from relsolve.solver.unknowns import variables
from relsolve.types import (
    Compound,
    FuncType,
    Gap,
    GapKind,
    Reason,
    Requirement,
    TensorType,
    TupleType,
    Type,
    TypeRelation,
    Unknown,
)
from relsolve.types.base import UNSOLVED
from relsolve.types.compound import TypeParam
from relsolve.types.static import DimType

LeftBranch: TypeAlias = tuple[Scope, int, Requirement | None]
"""A branch that data choose, with how many requirements it had when it was left, and its failure by then."""


class Generalised(NamedTuple):
    """`stuck` can never finish; `waiting` wait for a call. `renamed` has the type parameter that an unknown became."""

    type: FuncType
    renamed: dict[Any, Any]
    stuck: list[TypeRelation]
    waiting: list[TypeRelation]


class Generaliser:
    """Made just before a function's body is added, in the scope that the body has to itself."""

    def __init__(self, solver: Solver) -> None:
        self._solver, self._scope = solver, solver.scope
        self._sizes, self._gaps = len(solver.opaque_causes), len(solver.gaps)

    def generalise(
        self,
        params: Mapping[str, Type],
        result: Type,
        outer: Iterable[Type],
        left: Iterable[LeftBranch] = (),
    ) -> Generalised:
        """The function's type. It binds every name but those in `outer`: what it shares with the code around it."""
        solver = self._solver
        solver.settle()
        shared = tuple(outer)
        self._name_holes(params, result, free_names(solver.unknowns.resolve(shared)))
        for scope, needed, failure in left:
            added = islice(scope.requirements.values(), needed, None)
            if late := next(added, None) if scope.failure is failure else scope.failure:
                solver.gaps[Gap("data decide whether it is reached", late.cause, GapKind.DATA)] = None
        fixed = free_names(solver.unknowns.resolve(shared))
        declared, result = solver.unknowns.resolve(tuple(params.values())), solver.resolve(result)

        waiting = [self._relation(task) for task, _ in self._tasks(deferred=False)]
        live, stuck = _split(waiting, {*variables(declared), *fixed})
        in_use = free_names((declared, result, live))
        requires, ensures, gaps = self._conditions({*in_use, *fixed}, stuck)
        made = set(islice(reversed(solver.opaque_causes), len(solver.opaque_causes) - self._sizes))
        own = [
            each
            for each in free_names((declared, result, live, requires, ensures))
            if each not in fixed and (not _is_opaque(each) or each.name in made)  # type: ignore[union-attr]
        ]
        if not (own or requires or live or gaps):
            return Generalised(FuncType(declared, result), {}, stuck, [])
        opaque = [each for each in own if _is_opaque(each)]
        type_params = [each for each in own if not _is_opaque(each)]
        function = GenericFuncType(declared, result, type_params, requires, live, opaque, ensures, gaps)
        renamed = _type_params(function, {*own, *fixed})
        if renamed:
            function = function.renamed(renamed)
        return Generalised(function, renamed, stuck, live)

    def drop_tasks(self) -> None:
        """Stop waiting for what only a call can tell."""
        for deferred in (False, True):
            for task, _ in list(self._tasks(deferred=deferred)):
                del self._solver.waiting[task]

    def _tasks(self, *, deferred: bool) -> Iterator[tuple[Reporter, Condition | None]]:
        """The body's tasks that still wait, each with the condition under which it is reached."""
        for task in self._solver.waiting:
            if isinstance(task.func, Deferred) is deferred:
                guard: Condition | None = True
                scope: Scope | None = task.scope
                while scope and scope is not self._scope:
                    guard = None if guard is None or scope.guard is None else guard & scope.guard
                    scope = scope.parent
                if scope:
                    yield task, self._solver.unknowns.resolve(guard)

    def _relation(self, task: Reporter) -> TypeRelation:
        resolve = self._solver.unknowns.resolve
        attrs = Renaming({name: resolve(as_part(name)) for name in free_names(task.attrs)})(task.attrs)
        return TypeRelation(task.func, resolve(tuple(task.given)), task.num_inputs, attrs, task.span)

    def _name_holes(self, params: Mapping[str, Type], result: Type, fixed: Mapping[Name, None]) -> None:
        """A hole that callers choose becomes a named dim; one that nothing can determine, an opaque size."""
        solver = self._solver
        reporter = solver.reporter()
        chosen = [*params.items(), *[("n", each) for each in _chosen_by_use(solver.unknowns.resolve(result))]]
        for stem, given in chosen:
            given = solver.unknowns.resolve(given)
            axes = given.shape if isinstance(given, TensorType) and isinstance(given.shape, tuple) else ()
            for number, hole in enumerate(_holes(given)):
                if hole not in fixed and hole not in solver.unknowns.bindings:
                    axis = next((i for i, dim in enumerate(axes) if dim is hole.dim), number)
                    solver.bind(hole, new_symbol(solver, f"{stem}_{axis}"), reporter)
                    solver.propagate()
        solver.settle()
        pending = {*_holes([self._relation(task) for task, _ in self._tasks(deferred=False)]), *fixed}
        conditions = [task.given[0] for task, _ in self._tasks(deferred=True)]
        for hole in _holes(solver.unknowns.resolve((result, *conditions))):
            if hole not in pending and hole not in solver.unknowns.bindings:
                solver.bind(hole, solver.fresh_opaque(reporter), reporter)
                solver.propagate()
        solver.settle()

    def _conditions(
        self, in_use: set[Name], stuck: Sequence[TypeRelation]
    ) -> tuple[list[Requirement], list[Condition], list[Gap]]:
        """What callers must meet, what they may assume, and a reason if that is not all."""
        solver, scope = self._solver, self._scope

        def is_visible(condition: Condition) -> bool:
            return isinstance(condition, Cond) and all(
                each.kind != OPAQUE or each in in_use for each in condition.symbols
            )

        recorded = [*scope.requirements.values()]
        for task, guard in self._tasks(deferred=True):
            if guard is not None:
                condition = implies(guard, solver.unknowns.resolve(task.given[0]))
                recorded.append(task.func.requirement._replace(condition=condition))  # type: ignore[attr-defined]
        requires, gaps = [], list(islice(reversed(solver.gaps), len(solver.gaps) - self._gaps))[-1:]
        for each in _strongest(recorded):
            if each.condition is not True and each.condition.flags & HAS_HOLE:  # type: ignore[union-attr]
                each = each._replace(condition=solver.unknowns.resolve(each.condition))
            if is_visible(each.condition):
                sides = solver.unknowns.resolve(each.sides)
                is_plain = sides and all(name in in_use for name in free_names(sides))
                requires.append(each._replace(sides=sides if is_plain else None))
            elif not gaps and each.condition is not True:
                gaps.append(Gap(Reason.CHECKS_OPAQUE_SIZE, each.cause, GapKind.DATA))
        if stuck and not gaps:
            gaps.append(Gap("the type of an operand is unknown", solver.reporter(span=stuck[0].span).cause))
        givens = [solver.unknowns.resolve(each) for each in scope.givens]
        ensures = [each for each in givens if is_visible(each) and any(s.kind == OPAQUE for s in each.symbols)]
        return requires, ensures, gaps


def new_symbol(solver: Solver, name: str) -> Expr:
    """Declare a named dim, under a name that the solver hasn't seen."""
    while name in solver.reserved_names:
        name += "_"
    solver.declare(dim := symbol(name))
    return dim


def _is_opaque(name: Name) -> bool:
    return isinstance(name, Atom) and name.kind == OPAQUE


def _holes(item: object) -> list[Atom]:
    return [name for name in free_names(item) if isinstance(name, Atom) and name.kind == HOLE]


def _chosen_by_use(result: Type) -> Iterator[Type]:
    """The parts of a result in which a hole is free for the caller to pick, as in an empty list."""
    if isinstance(result, TupleType):
        for field in result.fields:
            yield from _chosen_by_use(field)
    elif isinstance(result, Compound) and not isinstance(result, DimType) and result.flags & HAS_HOLE:
        yield TupleType(result.params) if type(result) is FuncType else result


def _strongest(requirements: Sequence[Requirement]) -> list[Requirement]:
    """Without a bound that a later one tightens: a chain of calls would keep one for each."""
    kept: dict[object, Requirement] = {}
    for each in requirements:
        key: object = each.condition
        if isinstance(each.condition, Literal):
            earlier = kept.get(each.condition.poly)
            if earlier is None or all_of((earlier.condition, each.condition)) is each.condition:
                key = each.condition.poly
        kept[key] = each
    return list(kept.values())


def _split(relations: Sequence[TypeRelation], given: set[Any]) -> tuple[list[TypeRelation], list[TypeRelation]]:
    """The relations that a call can wake, through the `given` unknowns and any other relations; then the rest."""
    mentioned = [list(variables(tuple(each.args))) for each in relations]
    users: dict[Any, list[int]] = {}
    for position, names in enumerate(mentioned):
        for name in names:
            users.setdefault(name, []).append(position)
    # One that waits for a fact about dims, rather than for an unknown, may get it from a call too.
    reached = {position for position, names in enumerate(mentioned) if not _waits_for_input(relations[position])}
    pending = [*given, *[name for position in reached for name in mentioned[position]]]
    while pending:
        for position in users.pop(pending.pop(), ()):
            if position not in reached:
                reached.add(position)
                pending += mentioned[position]
    live = [each for position, each in enumerate(relations) if position in reached]
    return live, [each for position, each in enumerate(relations) if position not in reached]


def _waits_for_input(relation: TypeRelation) -> bool:
    return any(each is not None and each.flags & UNSOLVED for each in relation.args[: relation.num_inputs])


def _type_params(function: GenericFuncType, taken: set[Name]) -> dict[Any, Any]:
    """A name, `A`, `B` and so on, for each unknown that stands for a whole type in the signature."""
    names = (TypeParam(letter + (str(lap) if lap else "")) for lap in count() for letter in ascii_uppercase)
    free = (name for name in names if name not in taken)
    # What is only in the result, outside any container, is not the caller's to pick: only a run can tell it.
    chosen = free_names((function.params, function.relations, tuple(containers(function.result))))
    own, renamed = {name for name in function.type_params if name in chosen}, {}
    pending: list[Any] = [function.result, function.params]
    while pending:
        part = pending.pop()
        if isinstance(part, Unknown) and part in own and part not in renamed:
            renamed[part] = next(free)
        elif isinstance(part, FuncType):
            pending += [part.result, part.params]
        elif isinstance(part, (tuple, Compound)):
            pending += reversed(part if isinstance(part, tuple) else part.parts)
    return renamed
