"""Functions of each element. Operands broadcast, and their dtypes promote."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from relsolve import DType, Reporter, Tensor, Unknown

from ..checks import (
    INTEGER,
    INTEGER_OR_BOOL,
    NUMERIC,
    NUMERIC_OR_BOOL,
    REAL,
    REAL_OR_BOOL,
    Category,
    give,
    give_like,
    is_followed,
    real_part,
)
from ..values import computed, scalars
from .common import cast_to, common_dtype, operator, policy, promoted

DTypeRule: TypeAlias = Callable[[Reporter, Sequence[Tensor], Category], DType | Unknown]

_ON_INTEGERS: dict[str, scalars.Compute] = {
    "abs": scalars.absolute,
    "add": scalars.add,
    "equal": scalars.equal,
    "floor_divide": scalars.unless_by_zero(scalars.floor_divide),
    "greater": scalars.greater,
    "greater_equal": scalars.greater_equal,
    "less": scalars.less,
    "less_equal": scalars.less_equal,
    "maximum": scalars.greatest,
    "minimum": scalars.least,
    "multiply": scalars.multiply,
    "negative": scalars.negative,
    "not_equal": scalars.not_equal,
    "pow": scalars.power,
    "remainder": scalars.unless_by_zero(scalars.remainder),
    "sign": scalars.sign,
    "subtract": scalars.subtract,
}
_ON_BOOLEANS = {
    "logical_and": scalars.logical_and,
    "logical_not": scalars.logical_not,
    "logical_or": scalars.logical_or,
    "logical_xor": scalars.logical_xor,
}


def _floating(r: Reporter, operands: Sequence[Tensor], accepts: Category) -> DType:
    """Integers are computed on as floats."""
    return cast_to(r, accepts.check(r, promoted(r, operands, policy(r).promote_inexact)), operands)


def _quotient(r: Reporter, operands: Sequence[Tensor], accepts: Category) -> DType:
    return cast_to(r, accepts.check(r, promoted(r, operands, policy(r).true_divide)), operands)


def _test(r: Reporter, operands: Sequence[Tensor], accepts: Category) -> DType:
    """Any Python integer compares with any integer tensor, and int64 with uint64 exactly: neither is a cast."""
    dtype = accepts.check(r, promoted(r, operands))
    if not all(r.known_dtype(each).is_integer for each in operands) or (
        dtype.is_integer and not any(each.weak for each in operands)
    ):
        cast_to(r, dtype, operands)
    return DType.BOOL


def _logical(r: Reporter, operands: Sequence[Tensor], accepts: Category) -> DType:
    return cast_to(r, DType.BOOL, operands)


def _magnitude(r: Reporter, operands: Sequence[Tensor], accepts: Category) -> DType:
    return real_part(accepts.check(r, promoted(r, operands)))


def _register(name: str, accepts: Category, rule: DTypeRule, *, binary: bool) -> None:
    compute = _ON_INTEGERS.get(name) or _ON_BOOLEANS.get(name)
    followed = DType.BOOL if name in _ON_BOOLEANS else DType.INT64

    def of_one(r: Reporter, x: Tensor, out: Tensor) -> None:
        if compute and is_followed((x,), followed):
            r.assign(out, computed.elementwise(r, compute, (x,), rule(r, (x,), accepts), x.shape))
        else:
            give_like(r, out, lambda: rule(r, (x,), accepts), x)

    def of_two(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor) -> None:
        dtype = partial(rule, r, (x1, x2), accepts)
        if compute and is_followed((x1, x2), followed):
            r.assign(out, computed.elementwise(r, compute, (x1, x2), dtype(), r.broadcast(x1.shape, x2.shape)))
        elif x1.weak or x2.weak:
            give_like(r, out, dtype, x2 if x1.weak else x1)
        else:
            give(r, out, dtype, lambda: r.broadcast(x1.shape, x2.shape))

    operator(name)(of_two if binary else of_one)


def _unary(names: str, accepts: Category, rule: DTypeRule) -> None:
    for name in names.split():
        _register(name, accepts, rule, binary=False)


def _binary(names: str, accepts: Category, rule: DTypeRule) -> None:
    for name in names.split():
        _register(name, accepts, rule, binary=True)


_unary("acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh", NUMERIC_OR_BOOL, _floating)
_unary("exp expm1 log log10 log1p log2 sqrt", NUMERIC_OR_BOOL, _floating)
_unary("conj negative positive reciprocal round sign square", NUMERIC, common_dtype)
_unary("ceil floor trunc", REAL_OR_BOOL, common_dtype)
_unary("bitwise_invert", INTEGER_OR_BOOL, common_dtype)
_unary("abs imag real", NUMERIC_OR_BOOL, _magnitude)
_unary("isfinite isinf isnan", NUMERIC_OR_BOOL, _test)
_unary("signbit", REAL_OR_BOOL, _test)
_unary("logical_not", NUMERIC_OR_BOOL, _logical)

_binary("add maximum minimum multiply", NUMERIC_OR_BOOL, common_dtype)
_binary("pow subtract", NUMERIC, common_dtype)
_binary("floor_divide remainder", REAL, common_dtype)
_binary("bitwise_and bitwise_or bitwise_xor", INTEGER_OR_BOOL, common_dtype)
_binary("bitwise_left_shift bitwise_right_shift", INTEGER, common_dtype)
_binary("divide", NUMERIC, _quotient)
_binary("atan2 copysign hypot logaddexp nextafter", REAL_OR_BOOL, _floating)
_binary("equal greater greater_equal less less_equal not_equal", NUMERIC_OR_BOOL, _test)
_binary("logical_and logical_or logical_xor", NUMERIC_OR_BOOL, _logical)


@operator("clip")
def clip(r: Reporter, x: Tensor, min: Tensor | None, max: Tensor | None, out: Tensor) -> None:
    """The bounds broadcast and promote with `x`."""
    operands = [each for each in (x, min, max) if each is not None]

    def dtype() -> DType:
        common = REAL_OR_BOOL.check(r, promoted(r, operands))
        # A Python integer that is a bound may lie past the dtype's limits.
        cast = [None if each and each.weak and common.is_integer else each for each in (x, min, max)]
        return cast_to(r, common, cast)

    move = partial(computed.clip, r, x, min, max) if is_followed(operands) else None
    give(r, out, dtype, lambda: r.broadcast(*[each.shape for each in operands]), move)


@operator("where")
def where(r: Reporter, condition: Tensor, x1: Tensor, x2: Tensor, out: Tensor) -> None:
    """Each element from `x1` or from `x2`."""

    def dtype() -> DType | Unknown:
        cast_to(r, DType.BOOL, (condition,))
        if x1.dtype is x2.dtype and not x1.weak:
            return x1.dtype
        return cast_to(r, promoted(r, (x1, x2)), (x1, x2), 1)

    is_plain = condition.dtype is DType.BOOL and is_followed((x1, x2))
    move = partial(computed.where, r, condition, x1, x2) if is_plain else None
    give(r, out, dtype, lambda: r.broadcast(condition.shape, x1.shape, x2.shape), move)
