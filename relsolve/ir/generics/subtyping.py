"""Types as bounds: a value keeps its precise type, and what a bound adds to that is checked."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, cast

from relsolve.dims import Condition, Expr, all_of, negate
from relsolve.ir.generics.instances import GenericFuncType, instantiate, is_variable
from relsolve.ir.generics.names import Name, as_part
from relsolve.prover.ladder import Ladder
from relsolve.solver.reporter import Reporter
from relsolve.solver.scope import Scope
from relsolve.solver.solver import Solver
from relsolve.solver.unifier import unify
from relsolve.solver.unknowns import Variable, variables
from relsolve.types import FAILED, Compound, DType, FuncType, TensorType, TupleType, Type, Unknown
from relsolve.types.base import UNSOLVED
from relsolve.types.constraints import Attributes
from relsolve.types.open_tensor import OpenTensor
from relsolve.types.promotion import Scalar
from relsolve.types.static import ANY_FLOAT, DimType, as_operand

_KINDS_THAT_HOLD = {
    "bool": ("bool",),
    "int": ("int", "uint", "float", "complex"),
    "float": ("float", "complex"),
    "complex": ("complex",),
}


def is_number(given: Type) -> bool:
    """Whether this is a Python number, which takes the dtype of what it meets."""
    operand = as_operand(given)
    return type(operand) is TensorType and operand.weak


def number_as_tensor(reporter: Reporter, number: Type, wanted: DType | Unknown | None = None) -> TensorType:
    """A Python number as a scalar of the `wanted` dtype if that can hold it, and else of the default one."""
    weak = as_operand(number)
    if not isinstance(wanted, DType) or wanted.kind not in _KINDS_THAT_HOLD[weak.dtype.kind]:
        wanted = reporter.settings.policy("numpy").dtype_of(Scalar(weak.dtype, weak=True))
    (value,) = weak.values
    fits = wanted.is_integer and type(value) is int and wanted.limits[0] <= value <= wanted.limits[1]
    return TensorType(wanted, (), weak.values if fits or (wanted is weak.dtype and value is not None) else None)


def blurred(reporter: Reporter, given: Type) -> Type:
    """The type without what it knows of one value, so that other values can have it too."""
    if is_number(given):
        given = number_as_tensor(reporter, given)
    if isinstance(given, TensorType):
        return given.like()
    if isinstance(given, TupleType):
        return TupleType([blurred(reporter, field) for field in given.fields], given.head)
    return instantiate(reporter, given) if isinstance(given, FuncType) else given


def match_dims(pattern: Any, actual: Any, names: Collection[Name], found: dict[Name, Any]) -> None:
    """Give each of `names` that stands alone as a dim in `pattern` the dim at that place in `actual`."""
    if type(pattern) is Expr:
        if (atom := pattern.atom) is not None and atom in names and isinstance(actual, (int, Expr)):
            found.setdefault(atom, actual)
    elif type(pattern) is OpenTensor and type(actual) is TensorType and isinstance(actual.shape, tuple):
        _, first, last = pattern.parts
        match_dims(first + last, actual.shape[: len(first)] + actual.shape[::-1][: len(last)][::-1], names, found)
    elif type(pattern) is not type(actual) or type(pattern) is GenericFuncType:
        return
    elif type(pattern) is tuple:
        if len(pattern) == len(actual):
            for pair in zip(pattern, actual, strict=True):
                match_dims(*pair, names, found)
    elif type(pattern) is TensorType:
        match_dims(pattern.shape, actual.shape, names, found)
    elif isinstance(pattern, Compound):
        match_dims(pattern.parts, actual.parts, names, found)


def fit(reporter: Reporter, actual: Type, bound: Type, label: str, *, exact: bool = True) -> Type:
    """The value is within `bound`; return all that is then known of it, or the bound if it can't be.

    An unknown in the bound learns the value's type: as it is if `exact`, and else `blurred`.
    """
    unknowns = reporter.solver.unknowns
    actual, bound = cast(tuple[Type, Type], (unknowns.find(actual), unknowns.find(bound)))
    if actual is bound or bound is FAILED:
        return actual
    if isinstance(bound, Unknown):
        actual = actual if exact else blurred(reporter, unknowns.resolve(actual))
    elif isinstance(bound, TensorType) and is_number(actual):
        number, actual = actual, number_as_tensor(reporter, actual, unknowns.find(bound.dtype))
        if exact and actual.dtype is bound.dtype is DType.BOOL:  # `bool` is also how a Python bool is annotated
            return number if unify(reporter, actual, bound, label) else bound
    elif bound is ANY_FLOAT and is_number(actual) and as_operand(actual).dtype.kind in ("int", "float"):
        return bound
    elif isinstance(bound, DimType) and (size := _as_size(reporter, actual)) is not None:
        actual = size
    elif isinstance(actual, TupleType) and isinstance(bound, TupleType) and len(actual.fields) == len(bound.fields):
        pairs = zip(actual.fields, bound.fields, strict=True)
        return TupleType([fit(reporter, *pair, label, exact=exact) for pair in pairs], actual.head)
    elif isinstance(actual, FuncType) and isinstance(bound, FuncType) and len(actual.params) == len(bound.params):
        function = instantiate(reporter, actual)  # the names of a generic bound stay rigid
        for given, param in zip(bound.params, function.params, strict=True):
            fit(reporter, given, param, label, exact=False)
        return FuncType(function.params, fit(reporter, function.result, bound.result, label, exact=False))
    agrees = unify(reporter, actual, bound, label)
    return actual if agrees and actual is not FAILED else bound


def _as_size(reporter: Reporter, given: Type) -> DimType | None:
    """An integer scalar where a dim is wanted."""
    given = reporter.solver.unknowns.resolve(given)
    if not (isinstance(given, TensorType) and given.rank == 0 and getattr(given.dtype, "is_integer", False)):
        return None
    if given.values and given.values[0] is not None:
        return DimType(given.values[0])
    if getattr(given.dtype, "kind", "") == "int":
        reporter.gap("an integer that is taken for a size may be negative", on=...)
    return DimType(reporter.opaque())


def match_cast(args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
    """The relation of a run-time check that a value has a type. Unlike a bound, it teaches nothing of the value."""
    return _checked(reporter, args[0], args[1])


def _checked(reporter: Reporter, value: Any, target: Any) -> bool:
    label = "the value has the type that it is cast to"
    if isinstance(value, Unknown) and not isinstance(target, Unknown):
        return False
    if isinstance(value, TupleType) and isinstance(target, TupleType) and len(value.fields) == len(target.fields):
        return all([_checked(reporter, *pair) for pair in zip(value.fields, target.fields, strict=True)])  # noqa: C419
    finished = True
    if isinstance(value, TensorType) and isinstance(target, TensorType):
        if isinstance(value.dtype, Unknown) and isinstance(target.dtype, DType):
            finished, target = False, TensorType(value.dtype, target.shape)
        if target.ranked and not value.ranked:
            finished, target = False, TensorType(target.dtype, value.shape)
    fit(reporter, value, target, label)
    return finished or reporter.failed


class Doubt:
    """Made just before a value is fitted to a bound, to tell afterwards whether the bound was proved."""

    def __init__(self, scope: Scope, actual: Type = FAILED, bound: Type = FAILED) -> None:
        self._watched = [] if isinstance(actual, Unknown) else [*_open(actual, True), *_open(bound, False)]
        self._before: list[tuple[Scope, int, int]] = []
        self._needed: list[Condition] = []
        self._narrowed = False
        current: Scope | None = scope
        while current:
            self._before.append((current, len(current.givens), len(current.requirements)))
            current = current.parent

    def arose(self, solver: Solver) -> bool:
        """Call this once the value is fitted. False if algebra alone proved the bound."""
        scope, _, count = self._before[0]
        self._needed = list(islice(reversed(scope.requirements), len(scope.requirements) - count))
        now = [solver.unknowns.resolve(as_part(each)) for each in dict.fromkeys(self._watched)]
        self._narrowed = not all(map(is_variable, now)) or len(set(map(id, now))) < len(now)
        return self._narrowed or bool(self._needed)

    def stands(self, ladder: Ladder) -> bool:
        """Whether the prover too fails to show the bound from what held before."""
        if self._narrowed:
            return True
        known: list[Condition] = []
        for scope, givens, requirements in self._before:
            known += [*scope.givens[:givens], *islice(scope.requirements, requirements)]
        return ladder.satisfy([*known, negate(all_of(self._needed))]).satisfiable is not False


def _open(given: Type, covariant: bool) -> Iterator[Variable]:
    """The unknowns in the covariant places of a type, or in the contravariant ones."""
    if not given.flags & UNSOLVED:
        return
    if type(given) is FuncType:
        for param in given.params:
            yield from _open(param, not covariant)
        yield from _open(given.result, covariant)
    elif isinstance(given, TupleType):
        for field in given.fields:
            yield from _open(field, covariant)
    elif covariant:
        yield from variables(given)
