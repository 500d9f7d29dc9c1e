"""The solver: runs relations to a fixpoint, and keeps what they require."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from relsolve.dims import Cond, Condition, Dim, Expr, hole, opaque, parse_condition, substitution
from relsolve.dims.conditions import Junction, negate, parts_of
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, SIGNED, flags_of
from relsolve.errors import InputError, RelationError
from relsolve.prover.algebra.piecewise import LONG, condition_by_cases, without_dead_cases
from relsolve.prover.asking import facts_for
from relsolve.prover.ladder import Ladder
from relsolve.solver import conflicts
from relsolve.solver.observer import DEFAULT_OBSERVER, Observer
from relsolve.solver.relation import find_relation
from relsolve.solver.reporter import Deferred, Reporter
from relsolve.solver.requirements import record, solve_or_defer
from relsolve.solver.scope import Scope
from relsolve.solver.snapshots import Snapshot
from relsolve.solver.unknowns import Unknowns, Variable, variables
from relsolve.solver.views import Stop, Suspend
from relsolve.types import FAILED, Cause, Diagnostic, Gap, Reason, Requirement, Span, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_FAILED, UNSOLVED, flags_in, map_leaves
from relsolve.types.constraints import NO_ATTRIBUTES, Attributes, Axes, Coercion, Deciders, RelationFunction
from relsolve.types.settings import Settings

Item = TypeVar("Item")

_NOWHERE = Span()
_DEFAULT_SETTINGS = Settings()
_NOT_KNOWN = UNSOLVED | HAS_FAILED
_NOT_IN_CONTRACT = HAS_HOLE | HAS_OPAQUE


class Solver:
    """Infers types from relations between them.

    Named dims are rigid: a condition on them that can't be proved becomes a requirement, and is assumed from then on.
    With `gradual`, what is unknown is so because only a run can tell: its dims are opaque sizes rather than holes,
    and a branch can't fix its rank. `module` is handed on to the relations. `observer` makes one for this solver.
    """

    def __init__(
        self,
        assume: Iterable[Condition | str] = (),
        *,
        module: Any = None,
        gradual: bool = False,
        ladder: Ladder | str | None = None,
        memo: bool = True,
        settings: Settings | None = None,
        observer: Callable[[Solver], Observer] | None = None,
    ) -> None:
        self.settings = settings or _DEFAULT_SETTINGS
        self.coercions: list[Coercion] | None = None  # kept only for a pass that asks
        self.module, self.gradual, self.memoises = module, gradual, memo
        self.ladder = Ladder.named(ladder) if isinstance(ladder, str) else ladder or Ladder()
        observer = observer or DEFAULT_OBSERVER.get()
        self.observer = observer(self) if observer else None
        if self.observer:
            self.ladder = self.ladder.observed(self.observer.asked)
        self.unknowns = Unknowns()
        self.root = self.scope = Scope(facts_for(self.ladder))
        self.assumptions: list[Condition] = []
        self.diagnostics: list[Diagnostic] = []
        self.gaps: dict[Gap, Deciders] = {}
        self.deciders: dict[str, Deciders] = {}  # of each opaque size
        self.provisos: dict[Cond, Requirement] = {}
        self.ranks: dict[Unknown, tuple[Dim, Reporter]] = {}  # of shapes that wait on a choice, with its relation
        self.has_tolerated = False  # whether the specification might have required more
        self.presumes = True  # otherwise provisos are only listed, and nothing relies on them
        self.postponed: list[TypeRelation] = []  # checks that no type needs, which `solve` makes
        self.opaque_causes: dict[str, Cause] = {}
        self.inputs: Collection[Type] = ()  # the program's, if its front end tells them
        self.reserved_names: set[str] = set()
        self.signed_names: dict[str, Dim] = {}  # the declared dims that may be negative
        self.restated: list[tuple[Condition, str, Reporter]] = []  # what earlier requirements may have settled
        self.excused: set[Variable] = set()  # unknown only because something failed
        self.waiting: dict[Reporter, None] = {}
        self.queue: OrderedDict[Reporter, None] = OrderedDict()
        self._watchers: dict[Variable, dict[Reporter, None]] = {}
        self.loop_visits: dict[tuple[int, Span], tuple[int, list[bool]]] = {}  # within the outermost loop that is open
        self.filled_slots = self._checked = 0
        self.assume(*assume)

    def fresh(self) -> Unknown:
        """A new unknown: a type, or the dtype or shape of a `TensorType`."""
        return Unknown()

    def fresh_dim(self) -> Expr:
        """A new dim to infer."""
        return self.fresh_opaque() if self.gradual else hole()

    def fresh_opaque(self, maker: Reporter | None = None, deciders: Deciders = None) -> Expr:
        """A new size that only a run reveals."""
        cause = maker.cause if maker else Cause()
        name = f"{cause.operator.rpartition('.')[2].lower() or 'size'}_{len(self.opaque_causes)}"
        while name in self.reserved_names:
            name += "_"
        self.opaque_causes[name], self.deciders[name] = cause, deciders
        size = opaque(name)
        self.scope.facts.declare(size)
        return size

    def declare(self, dim: Expr) -> None:
        """Introduce named dims. Of two that turn out equal, the one declared first names both."""
        self.root.facts.declare(dim)
        for symbol in dim.symbols:
            self.reserved_names.add(symbol.name)
            if symbol.kind == SIGNED:
                self.signed_names[symbol.name] = symbol.dim

    def assume(self, *conditions: Condition | str) -> None:
        """Take the conditions for granted from now on."""
        new = [parse_condition(each, self.signed_names) if isinstance(each, str) else each for each in conditions]
        new = list(map(substitution(self.signed_names), new)) if self.signed_names else new
        every = self.assumptions + new
        if new and (self.ladder.satisfy(every).satisfiable is False or not all(map(self.scope.give, new))):
            raise InputError(f"the assumptions contradict each other: {'; '.join(map(str, every))}")
        self.assumptions += new

    def add(self, constraint: TypeRelation) -> None:
        """Add a relation, to run at the next `solve`."""
        func, args, num_inputs, attrs, span = constraint
        task = Reporter(self, named_relation(func), args, num_inputs, attrs, span)
        self.waiting[task] = self.queue[task] = None

    def reporter(self, name: str = "", span: Span = _NOWHERE, inputs: Sequence[Type | None] = ()) -> Reporter:
        """For a front end to state facts directly, as a relation of this name would."""
        return Reporter(self, _Statement(name), inputs, len(inputs), NO_ATTRIBUTES, span)

    def unify(self, a: Type, b: Type, span: Span = _NOWHERE) -> bool:
        """Make two types the same; false, with a diagnostic, if they can't be."""
        return self.reporter(span=span).assign(a, b)

    def apply(
        self,
        func: RelationFunction | str,
        inputs: Sequence[Type | None],
        attrs: Attributes = NO_ATTRIBUTES,
        num_outputs: int = 1,
        span: Span | str = _NOWHERE,
        key: Hashable = None,
    ) -> tuple[Type, ...]:
        """Add a relation with fresh outputs, run it at once, and return them.

        Results are memoised. A front end that has a cheaper `key` for the same relation, inputs, attributes and output
        count asks `recall` itself first. A node's name will do for its `span`.
        """
        if key is None:
            key = (func, num_outputs, _frozen(list(attrs.items())) if attrs else None, *inputs)
            if (known := self.recall(key)) is not None:
                return known
        if isinstance(func, str):
            func = named_relation(func)
        flags = 0
        for given in inputs:
            if given is not None:
                flags |= given.flags
        args: list[Any]
        args = [*inputs, Unknown()] if num_outputs == 1 else [*inputs, *[Unknown() for _ in range(num_outputs)]]
        task = Reporter(self, func, args, len(inputs), attrs, span)
        if num_outputs == 1 and not flags & _NOT_KNOWN and getattr(func, "hides_output", False):
            task.slot = args[-1]
        finished = self._run(task, flags)
        if self.queue:
            self.propagate()
        if num_outputs == 1 and type(args[-1]) is not Unknown:
            results: tuple[Type, ...] = (args[-1],)
            flags |= results[0].flags
        else:
            results = self.unknowns.resolve(tuple(args[len(inputs) :]))
            flags |= flags_in(results)
        if finished and task.pure and self.memoises and not flags & _NOT_KNOWN:
            self.scope.memo[key] = results
            if task.leans:
                self.scope.tentative.append(key)
            if self.observer:
                self.observer.remembered(key, task)
        return results

    @property
    def recall(self) -> Callable[[Hashable], tuple[Type, ...] | None]:
        """The function from a key to its memoised results, if any. It serves for as long as this scope is open."""
        memo, observer = self.scope.memo, self.observer
        if observer is None:
            return memo.get

        def observed(key: Hashable) -> tuple[Type, ...] | None:
            if key in memo:
                observer.recalled(key, memo[key])
            return memo.get(key)

        return observed

    def remember(self, key: Hashable, results: tuple[Type, ...], *, leans: bool = False) -> None:
        """Memoise results that a front end worked out itself from the key and, if it `leans`, the facts so far."""
        if self.memoises:
            self.scope.memo[key] = results
            if leans:
                self.scope.tentative.append(key)

    def propagate(self) -> None:
        """Run relations until none has anything new to see."""
        outer = self.scope
        try:
            while self.queue:
                task = self.next_task()
                if task in self.waiting:
                    del self.waiting[task]
                    self.scope = task.scope
                    self._run(task, UNSOLVED)
        finally:
            self.scope = outer

    def next_task(self) -> Reporter:
        """Take a relation from the worklist. The result doesn't depend on which."""
        return self.queue.popitem(last=False)[0]

    def _run(self, task: Reporter, flags: int) -> bool:
        if flags & UNSOLVED:
            task.args = self.unknowns.resolve(tuple(task.given))
            for given in task.args[: task.num_inputs]:
                flags |= getattr(given, "flags", 0)
        finished = True
        try:
            if flags & HAS_FAILED and FAILED in task.args[: task.num_inputs]:
                task.failed = True
            else:
                task.sizes_used, task.failed = 0, False
                finished = task.func(task.args, task.num_inputs, task.attrs, task)
        except Suspend:
            finished = False
        except Stop:
            task.failed = True
        except (OverflowError, RecursionError):
            task.gap(Reason.TOO_LARGE)
        except InputError:
            raise
        except Exception as error:
            where = f" at {task.span}" if str(task.span) else ""
            raise RelationError(f"relation {task.cause.operator}{where} raised {error!r}") from error
        task.slot = None
        if task.failed:
            for output in task.args[task.num_inputs :]:
                self.reporter().assign(output, FAILED)
        elif not finished:
            self.park(task)
        if self.observer:
            self.observer.ran(task, finished or task.failed)
        return finished or task.failed

    def park(self, task: Reporter) -> None:
        """Have a relation wait until one of the unknowns in its arguments is learnt."""
        self.waiting[task] = None
        for variable in variables(self.unknowns.resolve(tuple(task.given))):
            self._watchers.setdefault(variable, {})[task] = None

    def bind(self, variable: Variable, value: Any, cause: Reporter) -> None:
        """Learn what an unbound unknown or hole is."""
        self.unknowns.bind(variable, value, cause)
        self._learnt(variable, cause)

    def union(self, a: Variable, b: Variable, cause: Reporter) -> None:
        """Learn that two unbound unknowns, or two holes, are one."""
        self._learnt(self.unknowns.union(a, b, cause), cause)

    def _learnt(self, variable: Variable, cause: Reporter) -> None:
        if variable in self._watchers:
            self.queue.update(self._watchers[variable])
        if self.observer:
            self.observer.bound(variable, self.unknowns.bindings[variable], cause)

    def require(
        self, task: Reporter, stated: Condition, label: str, sides: tuple[Dim, Dim] | None, axes: Axes | None
    ) -> bool:
        """Drop a condition that is proved, report one that is refuted, and record any other; false if refuted."""
        scope = task.scope
        if flags_of(stated) & HAS_HOLE:
            stated, sides = self.unknowns.resolve((stated, sides))
        condition = scope.facts.condition(stated)
        if condition is not True and condition is not False and condition.size >= LONG:
            condition = condition_by_cases(scope.facts, condition)
        if type(condition) is Junction:
            condition = without_dead_cases(scope.facts, condition)
        holds = True
        if condition is not True:
            task.pure &= not task.leans  # a second use would know this from the start
            requirement = Requirement(condition, stated, label, task.cause, sides, axes)
            if flags_of(condition) & HAS_HOLE:
                holds = all(solve_or_defer(task, part, requirement) for part in parts_of(condition, is_and=True))
            else:
                holds = record(self, scope, requirement)
        elif scope.requirements and scope is self.root:
            self.restated.append((stated, label, task))
        if self.observer:
            self.observer.required(task, label, stated, condition, holds)
        return holds

    def require_in(self, scope: Scope, condition: Condition, requirement: Requirement) -> bool:
        """Require `condition` there, on behalf of the operator that stated `requirement`."""
        task = Reporter(self, Deferred(requirement), (), 0, NO_ATTRIBUTES, requirement.cause.span)
        task.scope = scope
        return self.require(task, condition, requirement.label, requirement.sides, requirement.axes)

    def report_failure(self, scope: Scope, requirement: Requirement, code: str, *detail: object) -> None:
        """A requirement can't be met in this scope: an error at the top, and otherwise a branch that must not run."""
        if scope.parent is None:
            self.report(conflicts.refuted(self.ladder, scope, requirement, code, detail))
        elif scope.failure is None:
            scope.failure = requirement
            if scope.guard is not None:
                self.require_in(scope.parent, negate(scope.guard), requirement)

    def report(self, diagnostic: Diagnostic) -> None:
        """Add a diagnostic, once."""
        if all(diagnostic[:4] != other[:4] for other in self.diagnostics[-100:]):
            self.diagnostics.append(diagnostic)
            if self.observer:
                self.observer.reported(diagnostic)

    def settle(self) -> None:
        """Reach the fixpoint. A relation that waits may be freed by a requirement rather than by an unknown."""
        self.propagate()
        seen = -1
        while self.waiting and seen < len(self.scope.requirements):
            seen = len(self.scope.requirements)
            self.queue.update(self.waiting)
            self.propagate()

    def solve(self) -> bool:
        """Reach the fixpoint and check the requirements together; true unless there is an error. May be repeated."""
        self.settle()
        postponed, self.postponed = self.postponed, []
        for check in postponed:
            self.add(check)
        self.settle()
        requirements = [*self.root.requirements.values(), *self.deferred]
        if len(requirements) != self._checked:
            self._checked = len(requirements)
            for diagnostic in conflicts.joint(self.ladder, self.root, requirements):
                self.report(diagnostic)
        return self.ok

    @property
    def ok(self) -> bool:
        """Whether no error has been found."""
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)

    @property
    def requirements(self) -> list[Requirement]:
        """What the named dims must satisfy, as recorded. Their conjunction is the contract."""
        return [each for condition, each in self.root.requirements.items() if not condition.flags & _NOT_IN_CONTRACT]

    @property
    def deferred(self) -> list[Requirement]:
        """Conditions outside any branch that wait for a hole."""
        return [
            task.func.requirement._replace(condition=task.args[0], stated=task.args[0])
            for task in self.waiting
            if isinstance(task.func, Deferred) and task.scope is self.root
        ]

    @property
    def unchecked(self) -> list[Reporter]:
        """The uses that wait for a rank. A choice between ranks waits too, but has nothing left to check."""
        choices = {task for _, task in self.ranks.values()}
        return [task for task in self.waiting if task not in choices]

    @property
    def stuck(self) -> list[TypeRelation]:
        """The relations that still wait."""
        return [
            TypeRelation(task.func, self.resolve(tuple(task.given)), task.num_inputs, task.attrs, task.span)
            for task in self.waiting
            if not isinstance(task.func, Deferred)
        ]

    def resolve(self, item: Item) -> Item:
        """A type, a dim, a condition or a tuple of them, as far as it is known, simplified under the facts."""
        return map_leaves(self.unknowns.resolve(item), self.simplified)  # type: ignore[no-any-return]

    def simplified(self, leaf: Any) -> Any:
        """A dim or a condition under the facts; anything else as it is."""
        facts = self.scope.facts
        try:
            return facts.dim(leaf) if type(leaf) is Expr else facts.condition(leaf) if isinstance(leaf, Cond) else leaf
        except OverflowError:
            return leaf

    def cause(self, unknown: Unknown | Expr) -> Cause | None:
        """What gave an unknown, or a dim from `fresh_dim`, its value."""
        variable: Any = unknown.atom if isinstance(unknown, Expr) else unknown
        while type(value := self.unknowns.bindings.get(variable)) is Unknown and value in self.unknowns.bindings:
            variable = value
        task = self.unknowns.causes.get(variable)
        return task.cause if task else None

    def snapshot(self) -> Snapshot:
        """Mark the present state."""
        return Snapshot(self)

    def rollback(self, snapshot: Snapshot) -> None:
        """Forget all that was added and learnt since `snapshot`, which was taken in the same scope."""
        snapshot.restore(self)
        self._checked = -1


class _Statement:
    """Stands for the relation where a front end states facts itself."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *_: Any) -> bool:
        return True


def _frozen(attribute: Any) -> Hashable:
    """An attribute as part of a memo key, in which 1, 1.0 and True differ."""
    if isinstance(attribute, (tuple, list)):
        return type(attribute), *map(_frozen, attribute)
    if isinstance(attribute, slice):
        return slice, _frozen((attribute.start, attribute.stop, attribute.step))
    return (type(attribute), attribute) if isinstance(attribute, Hashable) else object()


def named_relation(func: RelationFunction | str) -> RelationFunction:
    """The relation itself, or the registered one of this name."""
    if not isinstance(func, str):
        return func
    found = find_relation(func)
    if found is None:
        raise InputError(f"no relation is named {func!r}")
    return found
