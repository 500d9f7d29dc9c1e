"""What programs add to the join: numbers, functions, and sides whose types are not known yet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from relsolve.ir.generics.calls import call
from relsolve.ir.generics.closures import CallOutcome, Closure
from relsolve.ir.generics.instances import GenericFuncType, any_function, instantiate
from relsolve.ir.generics.subtyping import is_number, number_as_tensor
from relsolve.ir.primitives import any_integer, boolean, static_condition
from relsolve.solver.control.branches import conditional
from relsolve.solver.control.joins import Joiner, JoinPolicy, alike
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import Solver
from relsolve.solver.unifier import unify
from relsolve.types import FAILED, Compound, DType, FuncType, TensorType, TupleType, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_UNKNOWN, UNSOLVED
from relsolve.types.constraints import Attributes
from relsolve.types.static import ANY_COMPLEX, ANY_FLOAT, DimType, LiteralType, as_operand

SAME_TYPE = "its branches give the same type"


class Incompatible(Exception):
    """Two types have no join that an operator could use."""


@dataclass(frozen=True)
class ProgramPolicy(JoinPolicy):
    """Ranks that differ give an unknown rank. Dtypes and kinds of type must agree unless `loose`.

    Where a side is unknown the join waits, unless `unifying` makes it the other side. Under `vague`, a call may yet
    decide the test, so sides that differ in more than sizes give a type that is unknown.
    """

    loose: bool = False
    unifying: bool = False
    vague: bool = False

    def special(self, joiner: Joiner, first: Type, second: Type) -> Type | None:
        reporter = joiner.reporter
        if isinstance(first, TupleType) and isinstance(second, TupleType) and first.head != second.head:
            return joiner.join(*[TupleType(each.fields, TupleType.LIST_OR_TUPLE) for each in (first, second)])
        if (
            self.vague
            and not (isinstance(first, TupleType) and alike(first, second))
            and _differ_in_kind(first, second)
        ):
            return Unknown()
        if self.is_undecided(first, second):
            return self._later(joiner, first, second)
        if isinstance(first, Unknown) or isinstance(second, Unknown):
            return _unified(reporter, _shareable(reporter, first), _shareable(reporter, second))
        if is_number(first) or is_number(second):
            return _numbers(joiner, first, second)
        if isinstance(first, TensorType) and isinstance(second, TensorType):
            return self._tensors(joiner, first, second)
        if isinstance(first, FuncType) and isinstance(second, FuncType) and len(first.params) == len(second.params):
            return _functions(joiner, first, second)
        if isinstance(first, Compound) and not isinstance(first, TupleType) and alike(first, second):
            return joiner._replace(policy=replace(self, unifying=True)).parts(first, second)
        return None

    def unlike(self, joiner: Joiner, first: Type, second: Type) -> Unknown:
        if not self.loose:
            raise Incompatible
        return Unknown()

    def is_undecided(self, first: Type, second: Type) -> bool:
        """Whether the join has to wait."""
        if self.unifying:
            return False
        if isinstance(first, TensorType) and isinstance(second, TensorType):
            return first.shape is not second.shape and not (first.ranked and second.ranked)
        kinds = {type(first), type(second)}
        return Unknown in kinds and kinds <= {Unknown, TensorType, TupleType, DimType, LiteralType}

    def _later(self, joiner: Joiner, first: Type, second: Type) -> Type:
        out: Type = Unknown()
        if isinstance(first, TensorType) and isinstance(second, TensorType):
            out = TensorType(self._dtype(joiner, first, second), None)
        reporter, attrs = joiner.reporter, {"test": joiner.test, "loose": self.loose}
        reporter.solver.add(TypeRelation(late_join, (TupleType((first, second)), out), 1, attrs, reporter.span))
        return out

    def _dtype(self, joiner: Joiner, first: TensorType, second: TensorType) -> DType | Unknown:
        if first.dtype is second.dtype:
            return first.dtype
        if isinstance(first.dtype, DType) and isinstance(second.dtype, DType):
            return self.unlike(joiner, first, second)
        if self.loose and not self.unifying:
            return Unknown()
        unify(joiner.reporter, first.dtype, second.dtype, SAME_TYPE)
        return first.dtype

    def _tensors(self, joiner: Joiner, first: TensorType, second: TensorType) -> Type:
        reporter, dtype = joiner.reporter, self._dtype(joiner, first, second)
        if first.ranked and second.ranked and first.rank != second.rank:
            reporter.gap("its branches give different ranks", on=...)
            return TensorType(dtype, None)
        if first.dtype is not second.dtype or not (first.ranked and second.ranked):
            first, second = TensorType(dtype, first.shape), TensorType(dtype, second.shape)
        if not (first.ranked and second.ranked) or (self.unifying and (first.flags | second.flags) & UNSOLVED):
            return _unified(reporter, first.like(), second.like())
        return joiner.tensors(*reporter.resolve((first, second)))


def _differ_in_kind(first: Type, second: Type) -> bool:
    if isinstance(first, TensorType) and isinstance(second, TensorType):
        return first.dtype is not second.dtype or bool((first.flags | second.flags) & HAS_UNKNOWN)
    return not (isinstance(first, DimType) and isinstance(second, DimType))


def _shareable(reporter: Reporter, given: Type) -> Type:
    if isinstance(given, FuncType):
        return instantiate(reporter, given)
    return number_as_tensor(reporter, given).like() if is_number(given) else _without_values(given)


def _unified(reporter: Reporter, first: Type, second: Type) -> Type:
    return first if unify(reporter, first, second, SAME_TYPE) else FAILED


def _numbers(joiner: Joiner, first: Type, second: Type) -> Type:
    reporter = joiner.reporter
    if isinstance(first, DimType) and isinstance(second, DimType):
        if (dim := joiner.dims(first.dim, second.dim)) is not None:
            return DimType(dim)
        is_size = reporter.proves(first.dim >= 0) and reporter.proves(second.dim >= 0)
        return DimType(reporter.opaque() if is_size else any_integer(reporter))
    sides = [as_operand(each) for each in (first, second)]
    if not all(isinstance(each, TensorType) for each in sides):
        return joiner.policy.unlike(joiner, first, second)
    kinds = {each.dtype.kind if each.weak else "tensor" for each in sides}
    if kinds - {"int"} == {"float"}:
        return ANY_FLOAT
    if kinds - {"int", "float"} == {"complex"}:
        return ANY_COMPLEX
    if kinds == {"bool"}:
        return boolean(None)
    wanted = next((each.dtype for each in sides if not each.weak), None)
    return joiner.join(*[number_as_tensor(reporter, each, wanted) if each.weak else each for each in sides])


def _functions(joiner: Joiner, first: FuncType, second: FuncType) -> Type:
    reporter = joiner.reporter
    if _is_parametric(first) and _is_parametric(second) and Solver().unify(first, second):
        return min(first, second, key=lambda each: each.generality)
    if type(first) is not FuncType or type(second) is not FuncType:
        return Closure(_Either(joiner.policy), any_function(len(first.params)), (boolean(joiner.test), first, second))
    if _unified(reporter, TupleType(first.params), TupleType(second.params)) is FAILED:
        return FAILED
    reporter.solver.propagate()
    return FuncType(first.params, joiner.join(first.result, second.result))


class _Either(NamedTuple):
    """The code of a closure that is one of the two functions that it holds, as its test picks."""

    policy: JoinPolicy
    name: str = "call"

    def call(self, reporter: Reporter, closure: Closure, args: Sequence[Type]) -> CallOutcome:
        solver, results = reporter.solver, []
        choice, *functions = closure.captured
        test = static_condition(choice)

        def side(function: Type) -> Sequence[Type]:
            result = call(solver.reporter(self.name, reporter.span, args), function, args).result
            results.append(FAILED if solver.scope.failure else result)
            return ()

        conditional(solver, test, partial(side, functions[0]), partial(side, functions[1]), "if", reporter.span)
        return CallOutcome(join_results(Joiner(reporter, test, self.policy), results[0], results[-1]))


def join_results(joiner: Joiner, first: Type, second: Type) -> Type:
    """The join of what two sides give, or an error."""
    try:
        return joiner.join(first, second)
    except Incompatible:
        first, second = joiner.reporter.resolve((first, second))
        joiner.reporter.refuse("type-mismatch", SAME_TYPE, "they give ", first, " and ", second)
        return FAILED


def _is_parametric(function: FuncType) -> bool:
    """Whether it is generic, with nothing free and nothing carried."""
    return isinstance(function, GenericFuncType) and not (
        function.parts or function.requires or function.relations or function.opaque
    )


def _without_values(given: Type) -> Type:
    if isinstance(given, TupleType):
        return TupleType(map(_without_values, given.fields), given.head)
    return given.like() if isinstance(given, TensorType) else given


def late_join(args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
    """The relation of a join that had to wait. Its input is the pair of sides, of which one may have failed."""
    pair, out = args
    first, second = pair.fields
    test = None if attrs["test"] is None else reporter.decide(attrs["test"])
    if isinstance(test, bool):
        return reporter.assign(out, first if test else second) or True
    if first is second is FAILED:
        return reporter.refuse("unsatisfiable", "one of its branches can run", in_any_branch=False) or True
    policy = ProgramPolicy(attrs["loose"])
    if first is not second and FAILED not in pair.fields and policy.is_undecided(first, second):
        return False
    reporter.assign(out, join_results(Joiner(reporter, test, policy), first, second), SAME_TYPE)
    return True


late_join.__name__ = "join"  # as a signature lists it
