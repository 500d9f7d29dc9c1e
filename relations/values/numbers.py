"""Numbers as a runtime holds them: integers that wrap, and floats that come from dims.

`None` is a result that can't be followed.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from relsolve import Cond, Dim, DType, Expr, Reporter, ceildiv, if_else, maximum, minimum, product

from ..rules.layout import has_maximum
from .provisos import holds_at_usual_sizes, holds_for_each_long_axis

Operation = Callable[[Any, Any], Any]

HUGE = 1 << 62  # no size comes near, so exporters use such numbers for "no limit"
_EXACT_UP_TO = {DType.FLOAT32: 1 << 24, DType.FLOAT64: 1 << 53}
_LARGEST_FACTOR = 1 << 12

FOLLOWED_FLOATS = tuple(_EXACT_UP_TO)


class Real:
    """A float that comes from dims: `numerator / denominator`, with a positive denominator.

    It is the float itself unless `rounded`; then only its floor and its ceiling are right. Either holds while each
    `dim` in `limits` is at most its bound.
    """

    __slots__ = ("denominator", "limits", "numerator", "rounded")

    def __init__(self, numerator: Dim, denominator: Dim, limits: tuple[tuple[Dim, int], ...] = ()) -> None:
        self.numerator, self.denominator, self.limits = numerator, denominator, tuple(dict.fromkeys(limits))
        self.rounded = not isinstance(denominator, int) or denominator & (denominator - 1) != 0

    @property
    def is_integer(self) -> bool:
        return isinstance(self.denominator, int) and self.denominator == 1

    def _identity(self) -> str:
        return repr((type(self), self.numerator, self.denominator, self.limits))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Real) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.numerator, self.denominator))


class _Overshoot(Real):
    """One that may be a little too large, so that only its floor is right."""

    __slots__ = ()


def is_finite(value: Any) -> bool:
    """Whether an element is known, and is neither infinite nor a NaN."""
    return value is not None and (not isinstance(value, float) or math.isfinite(value))


def _as_real(value: Real | float) -> Real | None:
    if isinstance(value, Real):
        return None if isinstance(value, _Overshoot) else value
    if not math.isfinite(value):
        return None
    numerator, denominator = value.as_integer_ratio()
    return Real(numerator, denominator) if abs(numerator) < 1 << 24 and denominator <= _LARGEST_FACTOR else None


def _as_whole_or_real(value: Real | float | Dim) -> Real | None:
    """Where nothing is computed from it, a whole number may have any size, as a sentinel does."""
    if isinstance(value, int | Expr):
        return Real(value, 1)
    return Real(int(value), 1) if isinstance(value, float) and value.is_integer() else _as_real(value)


def _significant(numerator: Dim) -> Dim:
    """Without its factors of 2, which cost a float no precision."""
    factor = numerator if isinstance(numerator, int) else math.gcd(numerator.const, *dict(numerator.terms).values())
    return numerator if factor & 1 or not factor else numerator // (factor & -factor)


def _real(r: Reporter, numerator: Dim, denominator: Dim, dtype: DType, *sources: Real) -> Real | None:
    # A rounded quotient is a whole 1/denominator from the next integer; a quarter of the range keeps its error below.
    bound = _EXACT_UP_TO[dtype] >> (2 if any(source.rounded for source in sources) else 0)
    limits = tuple([limit for source in sources for limit in source.limits])
    limited = numerator if Real(0, denominator).rounded else _significant(numerator)
    if not _may_rest_on(r, limited, bound, limits):
        return None
    return Real(numerator, denominator, (*limits, (limited, bound)))


def _may_rest_on(r: Reporter, dim: Dim, bound: int, limits: tuple[tuple[Dim, int], ...]) -> bool:
    """Whether a new limit excludes no ordinary size, or hardly more than the present ones do."""
    for other, other_bound in limits:
        if other_bound <= bound and isinstance(shift := dim - other, int) and abs(shift) <= _LARGEST_FACTOR:
            return True
    return holds_at_usual_sizes(r, dim, bound)


def _over_one_denominator(*reals: Real) -> tuple[list[Dim], Dim]:
    denominators: list[Any] = [real.denominator for real in reals]
    if all(isinstance(each, int) for each in denominators):
        shared = math.lcm(*denominators)
        return [real.numerator * (shared // each) for real, each in zip(reals, denominators, strict=True)], shared
    others = [product(denominators[:i] + denominators[i + 1 :]) for i in range(len(reals))]
    return [real.numerator * each for real, each in zip(reals, others, strict=True)], product(denominators)


def float_arithmetic(
    r: Reporter, operation: Operation, dtype: DType, a: Real | float, b: Real | float
) -> Real | float | None:
    """`operator.add`, `sub`, `mul` or `truediv`."""
    if dtype not in _EXACT_UP_TO:
        return None
    if isinstance(a, float) and isinstance(b, float):
        if operation is operator.truediv and b == 0:  # types don't tell 0.0 from -0.0
            return None
        with np.errstate(all="ignore"):
            return float(operation(*np.array([a, b], dtype.value)))
    x, y = _as_real(a), _as_real(b)
    if x is None or y is None:
        return _times_fraction(r, x or y, b if x else a, dtype) if operation is operator.mul else None
    if operation in (operator.add, operator.sub):
        if (x.rounded and not y.is_integer) or (y.rounded and not x.is_integer):
            return None
        numerators, denominator = _over_one_denominator(x, y)
        return _real(r, operation(*numerators), denominator, dtype, x, y)
    if x.rounded or y.rounded:
        return None
    if operation is operator.mul:
        return _real(r, x.numerator * y.numerator, x.denominator * y.denominator, dtype, x, y)
    if not r.proves(y.numerator >= 1):
        return None
    return _real(r, x.numerator * y.denominator, x.denominator * y.numerator, dtype, x, y)


def _times_fraction(r: Reporter, x: Real | None, factor: Real | float, dtype: DType) -> Real | None:
    """A size times a float such as 0.7, which is really 11744051 / 2**24, as that size times 7/10.

    The two differ only where the product should be whole and is rounded to a neighbour. An error of up to a quarter of
    the floats' widest spacing is too small for that, and a product that comes out too large keeps its floor.
    """
    if x is None or not x.is_integer or not isinstance(factor, float) or not 0 < factor < _LARGEST_FACTOR:
        return None
    meant = Fraction(factor).limit_denominator(_LARGEST_FACTOR)
    error = (Fraction(factor) - meant) * 2 * _EXACT_UP_TO[dtype]
    if not -meant <= error <= 2 * meant or not r.proves(x.numerator >= 0):
        return None
    numerator = x.numerator * meant.numerator
    if not _may_rest_on(r, numerator, bound := _EXACT_UP_TO[dtype] >> 2, x.limits):
        return None
    limits = (*x.limits, (numerator, bound))
    return (_Overshoot if error > meant else Real)(numerator, meant.denominator, limits)


def scaled(r: Reporter, size: Dim, factor: Real | float, dtype: DType) -> Dim | None:
    """A size times a factor, multiplied in `dtype` and rounded towards 0."""
    product = float_arithmetic(r, operator.mul, dtype, cast(r, size, dtype), factor)
    return None if product is None else cast(r, product, DType.INT64)


def steps_between(r: Reporter, start: Real | float, stop: Real | float, step: Real | float, dtype: DType) -> Dim | None:
    """`ceil((stop - start) / step)`. It subtracts in `dtype` and divides in double precision."""
    if isinstance(step, float) and step < 0:
        start, stop, step = stop, start, -step
    span = float_arithmetic(r, operator.sub, dtype, stop, start)
    ratio = None if span is None else float_arithmetic(r, operator.truediv, DType.FLOAT64, span, step)
    return None if ratio is None else whole(r, round_float(ratio, up=True))


def with_sign(r: Reporter, operation: Callable[[Any], Any], value: Any) -> Real | float | None:
    """`abs` or `operator.neg`, which round nothing."""
    if type(value) is Real:
        return Real(r.simplify(operation(value.numerator)), value.denominator, value.limits)
    return operation(value) if isinstance(value, float) else None


def round_float(value: Real | float, *, up: bool) -> Real | float | None:
    """The floor, or the ceiling."""
    if up and isinstance(value, _Overshoot):
        return None
    if isinstance(value, Real):
        return Real((ceildiv if up else operator.floordiv)(value.numerator, value.denominator), 1, value.limits)
    return float(np.ceil(value) if up else np.floor(value))


def round_to_even(value: Real | float | Dim) -> Real | float | None:
    """The nearest whole number. A half goes to the even neighbour."""
    if isinstance(value, float):
        return float(round(value)) if math.isfinite(value) else value
    if type(value) is not Real or value.rounded:
        return None
    count, unit = value.numerator, value.denominator
    return value if value.is_integer else Real((count + unit // 2 - 1 + count // unit % 2) // unit, 1, value.limits)


def truncated(r: Reporter, numerator: Dim, divisor: Dim) -> Dim:
    """The quotient, rounded towards 0."""
    if (numerator >= 0) is True and (divisor >= 0) is True:
        return r.simplify(numerator // divisor)
    same_sign = ((numerator >= 0) & (divisor >= 0)) | ((numerator <= 0) & (divisor <= 0))
    if has_maximum(numerator) and r.least(numerator) < 0:
        # Its cases are costly, and halves of a padding cancel: whatever makes a size of it simplifies it.
        return if_else(same_sign, numerator // divisor, ceildiv(numerator, divisor))
    same_sign = r.decide(same_sign)
    if same_sign is True:
        return r.simplify(numerator // divisor)
    return r.simplify(if_else(same_sign, numerator // divisor, ceildiv(numerator, divisor)))


def _may_be_lowest(r: Reporter, value: Expr) -> list[Expr]:
    """The choices in it that may give the least int64, as a maximum of nothing does. Most arithmetic wraps on those."""
    atoms = [atom.dim for monomial, _ in value.terms for atom in monomial if _mentions_lowest(atom)]
    return atoms and [each for each in atoms if r.least(each) <= -HUGE]


@lru_cache(maxsize=1024)
def _mentions_lowest(atom: Any) -> bool:
    dims = [each for each in atom.args if isinstance(each, int | Expr)]
    inner = [each for dim in dims if isinstance(dim, Expr) for monomial, _ in dim.terms for each in monomial]
    return any(getattr(dim, "const", dim) <= -HUGE for dim in dims) or any(map(_mentions_lowest, inner))


def _may_be_anything(r: Reporter, value: Expr) -> bool:
    """Whether it has an opaque part with no lower bound, such as the integer that a NaN converts to."""
    return any(symbol.kind == "opaque" for symbol in value.symbols) and r.least(value) == -math.inf


def wrapped(r: Reporter, value: Dim, dtype: DType) -> Dim | None:
    """An integer as `dtype` holds it."""
    if isinstance(value, Expr) and (lowest := _may_be_lowest(r, value)):
        return value if dtype is DType.INT64 and r.least(value - lowest[0]) >= 0 else None
    if isinstance(value, Expr) and dtype is DType.INT64:
        # Only a sentinel that a size is added to comes near the limits.
        return value if -HUGE < value.const < HUGE or r.proves((value - value.const) * value.const <= 0) else None
    least, most = dtype.limits
    if isinstance(value, Expr):
        fits = (value >= least) & (value <= most)
        if r.proves(fits):
            return value
        may_fit = r.proves(value >= 0) if least == 0 else not _may_be_anything(r, value)
        if dtype.bits >= 32 and may_fit and holds_for_each_long_axis(value, least, most):
            return value if r.presume(fits, f"sizes pass through {dtype}") else None
    return (value - least) % (most - least + 1) + least


def cast(r: Reporter, value: Any, dtype: DType) -> Any:
    """An element of any dtype as one of `dtype`."""
    if isinstance(value, (bool, Cond)):
        value = if_else(value, 1, 0)
    if dtype is DType.BOOL:
        pair = comparable(r, value, 0)
        return pair and r.decide(pair[0] != pair[1])
    if dtype.is_integer:
        whole = _to_integer(r, value)
        # A float that is out of range converts to anything.
        if whole is None or (isinstance(value, float) and not dtype.limits[0] <= value <= dtype.limits[1]):
            return None
        return wrapped(r, whole, dtype)
    is_constant_half = dtype is DType.FLOAT16 and isinstance(value, (int, float))
    if (dtype not in _EXACT_UP_TO and not is_constant_half) or isinstance(value, _Overshoot):
        return None
    if isinstance(value, Expr):
        if _may_be_lowest(r, value):
            return None
        if (given := r.constant(value)) is None:
            return Real(value, 1, ((_significant(value), _EXACT_UP_TO[dtype]),))
        value = given
    if isinstance(value, Real):
        return _real(r, value.numerator, value.denominator, dtype, value)
    with np.errstate(all="ignore"):
        return float(np.array(value).astype(dtype.value))


def _to_integer(r: Reporter, value: Real | float | Dim) -> Dim | None:
    if isinstance(value, float):
        return int(value) if math.isfinite(value) else None
    if not isinstance(value, Real):
        return value
    return truncated(r, value.numerator, value.denominator) if _presume_limits(r, value) else None


def _presume_limits(r: Reporter, value: Real) -> bool:
    return all(r.presume((dim <= bound) & (dim >= -bound), "sizes pass through a float") for dim, bound in value.limits)


def comparable(r: Reporter, a: Any, b: Any) -> tuple[Any, Any] | None:
    """Two numbers or dims that are ordered as these elements are. A rounded float is only so beside a whole one."""
    if not isinstance(a, Real) and not isinstance(b, Real):
        return None if isinstance(a, Cond) or isinstance(b, Cond) else (a, b)
    if not is_finite(a) or not is_finite(b):
        return (0.0, b) if is_finite(a) else (a, 0.0)
    x, y = _as_whole_or_real(a), _as_whole_or_real(b)
    if x is None or y is None or (x.rounded and not y.is_integer) or (y.rounded and not x.is_integer):
        return None
    first, second = _over_one_denominator(x, y)[0]
    return (first, second) if _presume_limits(r, x) and _presume_limits(r, y) else None


def interval(r: Reporter, value: Real | float) -> tuple[float, float]:
    """Numbers that a float lies between, but for its last bits."""
    if not isinstance(value, Real):
        return value, value
    if not _presume_limits(r, value):
        return -math.inf, math.inf
    bounds = dict(value.limits)
    low, high, least, most = (
        sign * max(r.least(sign * dim), -bounds.get(dim, HUGE))
        for dim in (value.numerator, value.denominator)
        for sign in (1, -1)
    )
    quotients = [end / max(divisor, 1) for end in (low, high) for divisor in (least, most)]
    return min(quotients), max(quotients)


def extreme(r: Reporter, values: tuple[Any, ...], *, least: bool) -> Any:
    """The least, or the greatest."""
    if all(isinstance(value, float) for value in values):
        return float((np.min if least else np.max)(values))
    if all(isinstance(value, (int, Expr)) for value in values):
        sign = 1 if least else -1
        limited = [value for value in values if not isinstance(value, int) or sign * value < HUGE]
        kept = limited if any(isinstance(value, Expr) for value in limited) else values
        return r.simplify((minimum if least else maximum)(*kept))
    if not all(map(is_finite, values)):
        others = [value for value in values if isinstance(value, Real) or value != (math.inf if least else -math.inf)]
        return extreme(r, tuple(others), least=least) if all(map(is_finite, others)) else None
    reals = [real for value in values if (real := _as_whole_or_real(value)) and isinstance(real.denominator, int)]
    if len(reals) < len(values):
        return None
    numerators, denominator = _over_one_denominator(*reals)
    limits = tuple([limit for real in reals for limit in real.limits])
    bounds = dict(limits)
    for numerator in numerators:
        # A sentinel is beyond all that the limits allow.
        if isinstance(numerator, int) and all(
            other is numerator or bounds.get(other, math.inf) < abs(numerator) for other in numerators
        ):
            others = [other for other in numerators if other is not numerator]
            numerators = [numerator] if (numerator < 0) == least or not others else others
            break
    return Real(extreme(r, tuple(numerators), least=least), denominator, limits)


def whole(r: Reporter, value: Real | float | None) -> Dim | None:
    """The integer that a float is, if it is known to be one."""
    real = None if value is None else _as_real(value)
    return _to_integer(r, real) if real and real.is_integer else None
