"""The type of a value that comes from one of two places."""

from __future__ import annotations

from typing import Any, NamedTuple

from relsolve.dims import Condition, Dim, Expr, if_else, negate, same
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import Solver
from relsolve.solver.unifier import unify
from relsolve.types import FAILED, Compound, FuncType, RefType, TensorType, Type, Unknown
from relsolve.types.sequence import SequenceType, shared_shape


class Joiner(NamedTuple):
    """Joins what is `first` if `test` holds with what is `second` if not; `test` is `None` if data decide.

    Dims that differ give a choice, or an opaque size. The policy says what any other difference gives.
    """

    reporter: Reporter
    test: Condition | None
    policy: JoinPolicy

    def join(self, first: Type, second: Type) -> Type:
        """The least type above both."""
        first, second = self.reporter.resolve(first), self.reporter.resolve(second)
        if first is second or FAILED in (first, second):
            return second if first is FAILED else first
        if (special := self.policy.special(self, first, second)) is not None:
            return special
        if isinstance(first, TensorType) and isinstance(second, TensorType) and _have_one_rank(first, second):
            return self.tensors(first, second)
        if isinstance(first, SequenceType) and isinstance(second, SequenceType):
            return self._sequences(first, second)
        if isinstance(first, Compound) and not isinstance(first, RefType) and alike(first, second):
            return self.parts(first, second)
        return self.policy.unlike(self, first, second)

    def parts(self, first: Compound, second: Type) -> Type:
        """The join of two types that are `alike`."""
        return first.with_parts(tuple(map(self.join, first.parts, second.parts)))

    def dims(self, a: Dim, b: Dim) -> Dim | None:
        """The join of two integers; `None` if data decide it."""
        if same(a, b) or self.reporter.proves(a == b):
            return a
        return None if self.test is None else self.reporter.simplify(if_else(self.test, a, b))

    def tensors(self, first: Any, second: Any) -> TensorType:
        """The join of two tensors of one rank."""
        self.same_dtype(first, second)
        shape = list(map(self._sizes, first.shape, second.shape))
        values = None
        if first.values and second.values and first.shape == second.shape:
            values = tuple(
                a if same(a, b) else self.dims(a, b) if {type(a), type(b)} <= {int, Expr} else None
                for a, b in zip(first.values, second.values, strict=True)
            )
        return TensorType(first.dtype, shape, values)

    def same_dtype(self, first: TensorType | SequenceType, second: TensorType | SequenceType) -> None:
        """Both sides have one dtype."""
        unify(self.reporter, first.dtype, second.dtype, "the branches give the same dtype")

    def _sizes(self, a: Dim, b: Dim) -> Dim:
        return self.reporter.opaque() if (dim := self.dims(a, b)) is None else dim

    def _sequences(self, first: SequenceType, second: SequenceType) -> Type:
        self.same_dtype(first, second)
        if first.items is not None and second.items is not None and len(first.items) == len(second.items):
            items: list[Any] = list(map(self.join, first.items, second.items))
            return SequenceType.holding(first.dtype, items)
        shape = shared_shape([each.shape for each in (first, second) if each.items != ()])
        return SequenceType(first.dtype, shape, self._sizes(first.length, second.length))


class JoinPolicy:
    """What a language makes of sides that differ in more than dims. Under this one they must be the same."""

    def special(self, joiner: Joiner, first: Type, second: Type) -> Type | None:
        """The join in a case that the language has its own rule for; `None` in any other."""
        return None

    def unlike(self, joiner: Joiner, first: Type, second: Type) -> Type:
        """The join of types of different ranks or kinds."""
        joiner.reporter.assign(first, second, "the branches give the same type")
        return first

    def relate(self, joiner: Joiner, first: Type, second: Type, out: Type) -> bool:
        """State that `out` is the join; false to wait until more is known."""
        return joiner.reporter.assign(out, joiner.join(first, second))


class GradualPolicy(JoinPolicy):
    """What differs is left for a run to tell."""

    def unlike(self, joiner: Joiner, first: Type, second: Type) -> Type:
        if isinstance(first, TensorType) and isinstance(second, TensorType):
            return TensorType(first.dtype, None)
        return Unknown()

    def relate(self, joiner: Joiner, first: Type, second: Type, out: Type) -> bool:
        if not (isinstance(first, TensorType) and isinstance(second, TensorType)) or _have_one_rank(first, second):
            return super().relate(joiner, first, second, out)
        reporter, test = joiner.reporter, joiner.test
        joiner.same_dtype(first, second)
        reporter.assign(out, TensorType(first.dtype, None))
        # What uses the result may accept one of the ranks only, which tells the side.
        result: Any = reporter.resolve(out)
        rank = result.rank
        ranks = [reporter.rank_of(each) for each in (first, second)]
        if rank is None and test is not None and ranks[0] is not None and ranks[1] is not None:
            reporter.solver.ranks[result.shape] = if_else(test, ranks[0], ranks[1]), reporter
        if rank is None or not first.ranked or not second.ranked:
            return False
        takes_first = rank == first.rank
        if test is not None:
            reporter.require(test if takes_first else negate(test), f"the result has rank {rank}")
        else:
            reporter.gap("only one of its branches gives a rank that can be used", on=...)
        return reporter.assign(out, first if takes_first else second)


def default_policy(solver: Solver) -> JoinPolicy:
    """The policy of a front end that brings none."""
    return GradualPolicy() if solver.gradual else JoinPolicy()


def joined(reporter: Reporter, test: Condition | None, first: Type, second: Type) -> Type:
    """The type of a value that is `first` if `test` holds and else `second`; `test` is `None` if data decide."""
    return Joiner(reporter, test, default_policy(reporter.solver)).join(first, second)


def alike(first: Compound, second: Type) -> bool:
    """Whether two types can be joined part by part. Functions can't, as their parameters vary the other way."""
    if isinstance(first, FuncType) or type(second) is not type(first):
        return False
    return (second.head, len(second.parts)) == (first.head, len(first.parts))


def _have_one_rank(first: TensorType, second: TensorType) -> bool:
    return first.ranked and first.rank == second.rank
