"""What a relation reports its facts to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeVar

from relsolve.dims import Cond, Condition, Dim, Expr, equal
from relsolve.dims.expr import HAS_CHOICE, HAS_HOLE, HAS_OPAQUE, HAS_PARTIAL, flags_of
from relsolve.solver.formulas import broadcast_dims, shortened
from relsolve.solver.placeholders import define_placeholders
from relsolve.solver.unifier import unify
from relsolve.solver.views import Stop, Suspend, Tensor, View
from relsolve.types import (
    Cause,
    Diagnostic,
    DType,
    Gap,
    GapKind,
    Requirement,
    Shape,
    Span,
    TensorType,
    Type,
    TypeRelation,
    Unknown,
)
from relsolve.types.base import UNSOLVED
from relsolve.types.constraints import Attributes, Axes, Coercion, Deciders, RelationFunction
from relsolve.types.settings import Settings

if TYPE_CHECKING:
    from relsolve.solver.solver import Solver

Item = TypeVar("Item")
DependsOn: TypeAlias = Sequence[Tensor | Type | Dim | Condition | None] | EllipsisType
"""Operands whose elements are not known, and formulas of opaque sizes; `...` for all the operands."""

_WORTH_SIMPLIFYING = HAS_CHOICE | HAS_PARTIAL | HAS_OPAQUE | HAS_HOLE


class Deferred:
    """A requirement as a relation, whose one argument is its condition: it waits for a hole, or leaves a branch."""

    def __init__(self, requirement: Requirement) -> None:
        self.requirement = requirement

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        reporter.require(args[0], self.requirement.label, self.requirement.sides, self.requirement.axes)
        return True


class Reporter:
    """One use of a relation.

    A method that checks something gives false only when failure is proved; under the `relation` decorator it ends the
    relation instead. Labels say what should hold: "inner dimensions agree".
    """

    __slots__ = (
        "_cited",
        "_made",
        "_span",
        "args",
        "attrs",
        "failed",
        "func",
        "given",
        "leans",
        "num_inputs",
        "pure",
        "scope",
        "sizes_used",
        "slot",
        "solver",
        "stops",
    )

    def __init__(
        self,
        solver: Solver,
        func: RelationFunction,
        args: Sequence[Any],
        num_inputs: int,
        attrs: Attributes,
        span: Span | str,
    ) -> None:
        self.solver = solver
        self.scope = solver.scope
        self.func = func
        self.args = self.given = args  # `args` are the `given` ones, resolved for the present run
        self.num_inputs = num_inputs
        self.attrs = attrs
        self._span = span
        self._cited: tuple[Sequence[Any], tuple[Any, ...]] | None = None
        self.failed = self.stops = False
        self.leans = False  # whether it has asked the facts something that more facts might answer otherwise
        self.pure = True  # whether another use with the same inputs may share the result
        self.slot: Type | None = None  # an output that nothing else has seen, so a result may simply take its place
        self._made: tuple[Expr, ...] = ()  # a second run gets the same fresh sizes as the first
        self.sizes_used = 0

    @property
    def span(self) -> Span:
        """Where errors are reported. It may be set."""
        return self._span if isinstance(self._span, Span) else Span(self._span)  # few are ever read

    @span.setter
    def span(self, span: Span) -> None:
        self._span = span

    @property
    def module(self) -> Any:
        """The program being checked, as its front end gave it to the solver."""
        return self.solver.module

    @property
    def settings(self) -> Settings:
        """The choices that hold for the whole program, such as its promotion policy."""
        return self.solver.settings

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The solver's diagnostics so far. A relation may add its own."""
        self.pure = False
        return self.solver.diagnostics

    @property
    def cause(self) -> Cause:
        """This use, as data."""
        if isinstance(self.func, Deferred):
            return self.func.requirement.cause
        if self._cited is None or self._cited[0] is not self.args:  # one copy, for thousands of requirements to share
            self._cited = self.args, tuple(self.args[: self.num_inputs])
        return Cause(getattr(self.func, "__name__", ""), self.span, self._cited[1])

    def assign(self, dst: Type | Tensor, src: Type | Tensor, label: str = "types agree") -> bool:
        """The two types are the same. Either may be learnt from the other."""
        solver = self.solver
        if type(dst) is View:
            if (
                dst.type is self.slot
                and type(src) is TensorType
                and not src.flags & UNSOLVED
                and solver.scope is self.scope
            ):
                if solver.observer:
                    solver.observer.bound(dst.type, src, self)  # type: ignore[arg-type]
                solver.filled_slots += 1
                dst.type = self.given[-1] = src  # type: ignore[index]
                return True
            dst = dst.shared()
        if type(src) is View:
            src = src.shared()
        if type(dst) is Unknown and not src.flags & UNSOLVED and dst not in solver.unknowns.bindings:  # type: ignore[union-attr]
            solver.bind(dst, src, self)
            return True
        if solver.gradual and solver.opaque_causes:
            define_placeholders(self, dst, src)
        return unify(self, dst, src, label)

    def require(
        self, condition: Condition, label: str = "", sides: tuple[Dim, Dim] | None = None, axes: Axes | None = None
    ) -> bool:
        """The operator runs only if `condition` holds. If it compares two dims, an error underlines those `sides`."""
        if condition is True:
            return True
        if not isinstance(condition, Cond):
            condition = bool(condition)
        return self.solver.require(self, condition, label, sides, axes) or self._give_up()

    def require_at_least(self, dim: Dim, least: Dim, label: str) -> bool:
        """`require(dim >= least, label)`, quicker where the bounds of `dim` settle it, as they mostly do."""
        if type(least) is int and (dim if isinstance(dim, int) else self.scope.facts.bounds.plain(dim)[0]) >= least:
            return True
        return self.require(dim >= least, label)

    def least(self, dim: Dim) -> float:
        """A quick lower bound on `dim` under the facts so far."""
        if isinstance(dim, int):
            return dim
        self.leans = True
        return self.scope.facts.bounds.plain(dim)[0]

    def assert_eq(self, a: Dim, b: Dim, label: str = "dimensions agree", *, axes: Axes | None = None) -> bool:
        """The operator runs only if the two dims are equal. `axes` tell them from equal dims on other axes."""
        return a is b or (type(a) is type(b) is int and a == b) or self.require(equal(a, b), label, (a, b), axes)

    def fail(self, label: str) -> NoReturn:
        """End the relation: `label` should hold, and doesn't."""
        self.require(False, label)
        raise Stop

    def refuse(self, code: str, label: str, *detail: object, in_any_branch: bool = True) -> bool:
        """Report a fault that no sizes can fix. It is an error even in a branch that needn't run, unless told."""
        requirement = Requirement(False, False, label, self.cause)
        self.solver.report_failure(self.solver.root if in_any_branch else self.scope, requirement, code, *detail)
        return self._give_up()

    def _give_up(self) -> bool:
        self.failed = True
        if self.stops:
            raise Stop
        return False

    def warn(self, code: str, message: str) -> None:
        """Add a warning at the current span, once."""
        self.pure = False
        self.solver.report(Diagnostic("warning", code, message, self.span))

    def coerce(self, position: int, operator: str, **attrs: Any) -> None:
        """The input at `position` implicitly passes through `operator` first; `explicit_casts` writes that out."""
        if self.solver.coercions is not None:
            self.solver.coercions.append(Coercion(position, operator, attrs))

    def resolve(self, item: Item) -> Item:
        """A type, or a tuple of them, with all that has been learnt filled in."""
        return self.solver.unknowns.resolve(item)  # type: ignore[no-any-return]

    def gap(self, reason: str, on: DependsOn = ()) -> None:
        """The operator may fail for a reason that its requirements don't cover.

        `on` has the operands whose elements would settle it. If an input's values reach one, the gap's kind is `data`.
        """
        self.pure = False
        gap, gaps = Gap(reason, self.cause, GapKind.DATA if on else GapKind.SHORTFALL), self.solver.gaps
        new, old = self._deciders(on), gaps.get(gap, ())
        gaps[gap] = None if new is None or old is None else old + new

    def _deciders(self, on: DependsOn) -> Deciders:
        if on is ...:
            return None
        inputs = self.args[: self.num_inputs]
        found: list[Any] = []
        for each in on:
            given = each.type if type(each) is View else each
            if isinstance(given, Expr | Cond):
                found.append(given)
            elif not isinstance(given, int | None):
                # Operands may share a type. The first is then the data, and not what steers the operator.
                positions = [position for position, other in enumerate(inputs) if other is given]
                if not positions:
                    return None
                found.append(positions[positions[0] == 0 and len(positions) > 1])
        return tuple(found)

    def presume(self, condition: Condition, label: str) -> bool:
        """What follows holds only while `condition` does, as it does at all practical sizes; false if it never does."""
        simple = self.decide(condition)
        if isinstance(simple, Cond) and simple not in self.solver.provisos:
            self.solver.provisos[simple] = Requirement(simple, condition, label, self.cause)
        return simple is not False if self.solver.presumes else simple is True

    def tolerates(self) -> bool:
        """Whether to admit what the runtime runs and its specification forbids. Ask only on meeting such a thing."""
        self.solver.has_tolerated = not self.settings.portable
        return self.solver.has_tolerated

    def proves(self, condition: Condition) -> bool:
        """Whether algebra shows that `condition` holds under the facts so far. False says nothing."""
        return condition if isinstance(condition, bool) else self.decide(condition) is True

    def decide(self, condition: Condition) -> Condition:
        """`condition` under the facts so far: a `bool` if they settle it."""
        if flags_of(condition) & HAS_HOLE:
            condition = self.solver.unknowns.resolve(condition)
        condition = self.scope.facts.condition(condition)
        self.leans |= type(condition) is not bool
        return condition

    def simplify(self, dim: Dim) -> Dim:
        """`dim` with the choices made that the facts settle. Plain dims keep the names that errors will cite."""
        if isinstance(dim, int) or not dim.flags & _WORTH_SIMPLIFYING:
            return dim
        facts, self.leans = self.scope.facts, True
        dim = facts.dim(self.solver.unknowns.resolve(dim) if dim.flags & HAS_HOLE else dim)
        if isinstance(dim, int) or not dim.flags & (HAS_CHOICE | HAS_PARTIAL):
            return dim
        return shortened(self, dim)

    def simplify_all(self, dims: Sequence[Dim]) -> Shape:
        """`simplify` each."""
        for dim in dims:
            if type(dim) is Expr and dim.flags & _WORTH_SIMPLIFYING:
                return tuple(map(self.simplify, dims))
        return tuple(dims)

    def once(self, rule: Callable[..., Item], *args: Hashable) -> Item:
        """`rule(self, *args)`, memoised: for the part of a relation that many different uses have in common."""
        memo, key = self.scope.parts, (rule, *args)
        if key in memo:
            self.leans = True
            return memo[key]  # type: ignore[no-any-return]
        result = rule(self, *args)
        if self.pure and not self.failed and self.solver.memoises:
            memo[key] = result
            self.scope.tentative += [key] * self.leans
        return result

    def later(self, check: Callable[..., None], *args: Any) -> None:
        """`check(reporter, *args)`, for a costly one that no type needs: a graph makes it only when it is solved."""
        if not self.solver.gradual or self.scope.parent is not None:
            check(self, *args)
            return

        def postponed(_: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
            check(reporter, *args)
            return True

        self.pure, cause = False, self.cause
        postponed.__name__ = cause.operator
        self.solver.postponed.append(TypeRelation(postponed, cause.inputs, len(cause.inputs), span=cause.span))

    def constant(self, dim: Dim) -> int | None:
        """The one value that `dim` can have, or `None`. Waits for a dim that is still to be inferred."""
        if isinstance(dim, Expr):
            dim, self.leans = self.scope.facts.dim(self.solver.unknowns.resolve(dim)), True
            if flags_of(dim) & HAS_HOLE:
                raise Suspend
        return dim if isinstance(dim, int) else None

    def wait(self) -> NoReturn:
        """Suspend the relation until more is known of its arguments."""
        raise Suspend

    def opaque(self, at_most: Dim | None = None, at_least: Dim = 0, on: DependsOn = ...) -> Expr:
        """A new size that only a run reveals. It depends `on` some operands' elements; on none if it has no formula."""
        size = self._fresh(opaque=True)
        self.solver.deciders[size.name or ""] = self._deciders(on)
        bounds = (size >= at_least) & (at_most is None or size <= at_most)
        if bounds is not True:
            self.scope.give(bounds)
        return size

    def fresh_dim(self) -> Expr:
        """A new size that other relations may determine."""
        return self._fresh(opaque=False)

    def _fresh(self, *, opaque: bool) -> Expr:
        self.pure = False
        if self.sizes_used == len(self._made):
            self._made += (self.solver.fresh_opaque(self) if opaque else self.solver.fresh_dim(),)
        self.sizes_used += 1
        return self._made[self.sizes_used - 1]

    def same_dtype(self, first: Tensor, *others: Tensor) -> DType | Unknown:
        """The tensors have one dtype; return it."""
        dtype = first.dtype
        for other in others:
            if other.dtype is not dtype:
                unify(self, dtype, other.dtype, "dtypes agree")
                dtype = self.solver.unknowns.find(dtype)
        return dtype

    def known_dtype(self, tensor: Tensor) -> DType:
        """The dtype, once it is known."""
        dtype = tensor.dtype
        if isinstance(dtype, Unknown):
            raise Suspend
        return dtype

    def shape(self, tensor: Tensor, rank: int, label: str = "") -> Shape:
        """The tensor has this rank; return its shape, with fresh dims if it was unknown."""
        if not tensor.ranked:
            self.pure = False
            self.assign(tensor, TensorType(tensor.dtype, [self.solver.fresh_dim() for _ in range(rank)]))
        shape = tensor.shape
        if len(shape) != rank:
            self.fail(label or f"an operand has rank {rank}")
        return shape

    def rank_of(self, tensor: Tensor | TensorType) -> Dim | None:
        """The rank, without waiting for it: a formula if the sizes choose it, and `None` if it is not known."""
        if tensor.ranked:
            return tensor.rank
        chosen = self.solver.ranks.get(tensor.like().shape)  # type: ignore[arg-type]
        return chosen and self.simplify(chosen[0])

    def waiting_maker(self, tensor: Tensor) -> Cause | None:
        """The use of a relation that gives this tensor and still waits to learn its rank, if there is one."""
        known = tensor.like()
        makers = (task for task in self.solver.waiting if task.given and self.resolve(task.given[-1]) is known)
        return next((task.cause for task in makers), None)

    def same_rank(self, *tensors: Tensor) -> int:
        """The tensors have one rank; return it, once any of them has it."""
        for tensor in tensors:
            if tensor.ranked:
                rank = tensor.rank
                break
        else:
            raise Suspend
        for tensor in tensors:
            if isinstance(tensor, TensorType) and tensor.rank == rank:
                continue
            # A result that nothing has described yet needs no dims of its own.
            if type(tensor) is not View or not (tensor.type in self.args[self.num_inputs :] and not tensor.ranked):
                self.shape(tensor, rank, "ranks agree")
        return rank

    def axis(self, axis: int, rank: int) -> int:
        """`axis` is an axis of such a tensor, counted from either end; return it counted from the front."""
        if not -rank <= axis < rank:
            self.fail(f"axis {axis} is within rank {rank}")
        return axis + rank if axis < 0 else axis

    def broadcast(self, first: Shape, *others: Shape, label: str = "dimensions broadcast") -> Shape:
        """The shapes broadcast as NumPy's do; return the result."""
        for other in others:
            if other is first or not other:
                continue
            longer = len(first) - len(other)
            dims = list(first) if longer >= 0 else [*other[:-longer], *first]
            for position, b in enumerate(other, len(dims) - len(other)):
                a = dims[position]
                if a is b or (type(b) is int and (b == 1 or (type(a) is int and a == b))):
                    continue
                dims[position] = b if type(a) is int and a == 1 else self.once(broadcast_dims, a, b, label)
            first = tuple(dims)
        return first
