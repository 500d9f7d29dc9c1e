"""The type of a value that comes from one of two places, or from any turn of a loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from relsolve.dims import Condition, Dim, Expr, if_else, same
from relsolve.ir.generics.instances import GenericFuncType, generality, instantiate
from relsolve.ir.generics.subtyping import is_number, number_as_tensor
from relsolve.solver.branches import joined
from relsolve.solver.reporter import Reporter
from relsolve.solver.unifier import unify
from relsolve.types import FAILED, Compound, DType, FuncType, TensorType, TupleType, Type, TypeRelation, Unknown
from relsolve.types.base import UNSOLVED
from relsolve.types.constraints import Attributes
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType, as_operand

SAME_TYPE = "its branches give the same type"


class Incompatible(Exception):
    """Two types have no join that an operator could use."""


class Joiner(NamedTuple):
    """Joins what is `first` if `test` holds with what is `second` if not; `test` is `None` if data decide.

    Dims that differ give a choice, or an opaque size, and ranks that differ give an unknown rank. Dtypes and kinds of
    type must agree unless `loose`. Where a side is unknown the join waits, unless `unifying` makes it the other side.
    """

    reporter: Reporter
    test: Condition | None
    loose: bool = False
    unifying: bool = False

    def join(self, first: Type, second: Type) -> Type:
        """The least type above both."""
        first, second = self.reporter.resolve(first), self.reporter.resolve(second)
        if first is second or FAILED in (first, second):
            return second if first is FAILED else first
        if self._is_undecided(first, second):
            return self._later(first, second)
        if isinstance(first, Unknown) or isinstance(second, Unknown):
            return self._unified(*[self._shareable(each) for each in (first, second)])
        if is_number(first) or is_number(second):
            return self._numbers(first, second)
        if isinstance(first, TensorType) and isinstance(second, TensorType):
            return self._tensors(first, second)
        if isinstance(first, FuncType) and isinstance(second, FuncType) and len(first.params) == len(second.params):
            return self._functions(first, second)
        if isinstance(first, Compound) and _alike(first, second):
            inner = self if isinstance(first, TupleType) else self._replace(unifying=True)
            return first.with_parts(tuple(map(inner.join, first.parts, second.parts)))
        return self._top()

    def _top(self) -> Unknown:
        if not self.loose:
            raise Incompatible
        return Unknown()

    def _is_undecided(self, first: Type, second: Type) -> bool:
        if self.unifying:
            return False
        if isinstance(first, TensorType) and isinstance(second, TensorType):
            return first.shape is not second.shape and not (first.ranked and second.ranked)
        kinds = {type(first), type(second)}
        return Unknown in kinds and kinds <= {Unknown, TensorType, TupleType, DimType, LiteralType}

    def _later(self, first: Type, second: Type) -> Type:
        out: Type = Unknown()
        if isinstance(first, TensorType) and isinstance(second, TensorType):
            out = TensorType(self._dtype(first, second), None)
        attrs = {"test": self.test, "loose": self.loose}
        self.reporter.solver.add(TypeRelation(join, (TupleType((first, second)), out), 1, attrs, self.reporter.span))
        return out

    def _shareable(self, given: Type) -> Type:
        if isinstance(given, FuncType):
            return instantiate(self.reporter, given)
        return number_as_tensor(self.reporter, given).like() if is_number(given) else _without_values(given)

    def _unified(self, first: Type, second: Type) -> Type:
        return first if unify(self.reporter, first, second, SAME_TYPE) else FAILED

    def _numbers(self, first: Type, second: Type) -> Type:
        reporter = self.reporter
        if isinstance(first, DimType) and isinstance(second, DimType):
            if reporter.proves(first.dim == second.dim):
                return first
            if self.test is not None:
                return DimType(reporter.simplify(if_else(self.test, first.dim, second.dim)))
            if reporter.proves(first.dim >= 0) and reporter.proves(second.dim >= 0):
                return DimType(reporter.opaque())
        sides = [as_operand(each) for each in (first, second)]
        if not all(isinstance(each, TensorType) for each in sides):
            return self._top()
        if all(each.weak for each in sides) and {each.dtype.kind for each in sides} - {"int"} == {"float"}:
            return ANY_FLOAT
        wanted = next((each.dtype for each in sides if not each.weak), None)
        return self.join(*[number_as_tensor(reporter, each, wanted) if each.weak else each for each in sides])

    def _dtype(self, first: TensorType, second: TensorType) -> DType | Unknown:
        if first.dtype is second.dtype:
            return first.dtype
        if isinstance(first.dtype, DType) and isinstance(second.dtype, DType):
            return self._top()
        if self.loose and not self.unifying:
            return Unknown()
        unify(self.reporter, first.dtype, second.dtype, SAME_TYPE)
        return first.dtype

    def _tensors(self, first: TensorType, second: TensorType) -> Type:
        dtype = self._dtype(first, second)
        if first.ranked and second.ranked and first.rank != second.rank:
            self.reporter.gap("its branches give different ranks")
            return TensorType(dtype, None)
        if first.dtype is not second.dtype or not (first.ranked and second.ranked):
            first, second = TensorType(dtype, first.shape), TensorType(dtype, second.shape)
        if not (first.ranked and second.ranked) or (self.unifying and (first.flags | second.flags) & UNSOLVED):
            return self._unified(first.like(), second.like())
        return joined(self.reporter, self.test, first, second)

    def _functions(self, first: FuncType, second: FuncType) -> Type:
        if _is_parametric(first) and _is_parametric(second):
            trial = type(self.reporter.solver)()
            if trial.unify(first, second):
                return min(first, second, key=generality)
        first, second = instantiate(self.reporter, first), instantiate(self.reporter, second)
        if self._unified(TupleType(first.params), TupleType(second.params)) is FAILED:
            return FAILED
        self.reporter.solver.propagate()
        return FuncType(first.params, self.join(first.result, second.result))


def _is_parametric(function: FuncType) -> bool:
    """Whether it is generic, with nothing free and nothing carried."""
    return isinstance(function, GenericFuncType) and not (
        function.parts or function.requires or function.relations or function.opaque
    )


def _without_values(given: Type) -> Type:
    if isinstance(given, TupleType):
        return TupleType(map(_without_values, given.fields))
    return given.like() if isinstance(given, TensorType) else given


def _alike(first: Compound, second: Type) -> bool:
    if isinstance(first, FuncType) or type(second) is not type(first):
        return False
    return (second.head, len(second.parts)) == (first.head, len(first.parts))


def join(args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
    """The relation of a join that had to wait. Its input is the pair of sides, of which one may have failed."""
    pair, out = args
    first, second = pair.fields
    test = None if attrs["test"] is None else reporter.decide(attrs["test"])
    if isinstance(test, bool):
        return reporter.assign(out, first if test else second) or True
    if first is second is FAILED:
        return reporter.refuse("unsatisfiable", "one of its branches can run", in_any_branch=False) or True
    joiner = Joiner(reporter, test, attrs["loose"])
    if first is not second and FAILED not in pair.fields and joiner._is_undecided(first, second):
        return False
    try:
        reporter.assign(out, joiner.join(first, second), SAME_TYPE)
    except Incompatible:
        reporter.refuse("type-mismatch", SAME_TYPE, f"they give {first} and {second}")
    return True


def widened(old: Type, new: Type, keeps: Callable[[Dim, Dim], bool], any_size: Callable[[], Expr]) -> Type:
    """A type above both, from a chain that soon ends: a dim that `keeps` doesn't accept becomes `any_size()`.

    Raises `Incompatible` if the kinds of type differ.
    """
    if FAILED in (old, new):
        return new if old is FAILED else old
    if isinstance(old, DimType) and isinstance(new, DimType):
        if keeps(old.dim, new.dim) and (same(old.dim, new.dim) or (new.dim >= 0) is True):
            return old
        is_size = (old.dim >= 0) is True and (new.dim >= 0) is True
        return DimType(any_size()) if is_size else TensorType(DType.INT64, ())
    if is_number(old) and (old is not new) and isinstance(as_operand(new), TensorType):
        if is_number(new) and as_operand(new).dtype.kind == "float":
            return ANY_FLOAT
        old = TensorType(as_operand(new).dtype, ())
    if isinstance(old, TensorType) and old is not new:
        new = TensorType(old.dtype, ()) if is_number(new) else new
        if not isinstance(new, TensorType) or (
            {type(old.dtype), type(new.dtype)} == {DType} and old.dtype != new.dtype
        ):
            raise Incompatible
    if isinstance(old, TensorType) and isinstance(new, TensorType):
        if not (isinstance(old.shape, tuple) and isinstance(new.shape, tuple) and old.rank == new.rank):
            return old if not old.ranked else TensorType(old.dtype, None)
        shape = [a if keeps(a, b) else any_size() for a, b in zip(old.shape, new.shape, strict=True)]
        return old if old is new and all(map(same, shape, old.shape)) else TensorType(old.dtype, shape)
    if isinstance(old, Compound) and _alike(old, new):
        return old.with_parts(
            tuple([widened(*pair, keeps, any_size) for pair in zip(old.parts, new.parts, strict=True)])
        )
    if isinstance(old, Unknown) or isinstance(new, Unknown) or str(old) == str(new):
        return new
    raise Incompatible
