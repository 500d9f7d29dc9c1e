"""Numbers as a runtime holds them: integers that wrap, and floats that come from dims.

`None` is a result that can't be followed.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from relsolve import Cond, Dim, DType, Expr, Reporter, ceildiv, if_else, maximum, minimum

Operation = Callable[[Any, Any], Any]

HUGE = 1 << 62  # no size comes near, so exporters use such numbers for "no limit"
_EXACT_UP_TO = {DType.FLOAT32: 1 << 24, DType.FLOAT64: 1 << 53}
_LARGEST_FACTOR = 1 << 12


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


def _as_real(value: Real | float) -> Real | None:
    if isinstance(value, Real):
        return None if isinstance(value, _Overshoot) else value
    if not math.isfinite(value):
        return None
    numerator, denominator = value.as_integer_ratio()
    return Real(numerator, denominator) if abs(numerator) < 1 << 24 and denominator <= _LARGEST_FACTOR else None


def _real(numerator: Dim, denominator: Dim, dtype: DType, *sources: Real) -> Real:
    # A rounded quotient is a whole 1/denominator from the next integer; a quarter of the range keeps its error below.
    bound = _EXACT_UP_TO[dtype] >> (2 if any(source.rounded for source in sources) else 0)
    limits = [limit for source in sources for limit in source.limits]
    return Real(numerator, denominator, (*limits, (numerator, bound)))


def float_arithmetic(
    r: Reporter, operation: Operation, dtype: DType, a: Real | float, b: Real | float
) -> Real | float | None:
    """`operator.add`, `sub`, `mul` or `truediv`."""
    if dtype not in _EXACT_UP_TO:
        return None
    if isinstance(a, float) and isinstance(b, float):
        with np.errstate(all="ignore"):
            return float(operation(*np.array([a, b], dtype.value)))
    x, y = _as_real(a), _as_real(b)
    if x is None or y is None:
        return _times_fraction(r, x or y, b if x else a, dtype) if operation is operator.mul else None
    if operation in (operator.add, operator.sub):
        if (x.rounded and not y.is_integer) or (y.rounded and not x.is_integer):
            return None
        numerator = operation(x.numerator * y.denominator, y.numerator * x.denominator)
        return _real(numerator, x.denominator * y.denominator, dtype, x, y)
    if x.rounded or y.rounded:
        return None
    if operation is operator.mul:
        return _real(x.numerator * y.numerator, x.denominator * y.denominator, dtype, x, y)
    if not r.proves(y.numerator >= 1):
        return None
    return _real(x.numerator * y.denominator, x.denominator * y.numerator, dtype, x, y)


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
    limits = (*x.limits, (numerator, _EXACT_UP_TO[dtype] >> 2))
    return (_Overshoot if error > meant else Real)(numerator, meant.denominator, limits)


def steps_between(r: Reporter, start: Real | float, stop: Real | float, step: Real | float, dtype: DType) -> Dim | None:
    """`ceil((stop - start) / step)`. It subtracts in `dtype` and divides in double precision."""
    if isinstance(step, float) and step < 0:
        start, stop, step = stop, start, -step
    span = float_arithmetic(r, operator.sub, dtype, stop, start)
    ratio = None if span is None else float_arithmetic(r, operator.truediv, DType.FLOAT64, span, step)
    return None if ratio is None else whole(r, round_float(ratio, up=True))


def round_float(value: Real | float, *, up: bool) -> Real | float | None:
    """The floor, or the ceiling."""
    if up and isinstance(value, _Overshoot):
        return None
    if isinstance(value, Real):
        return Real((ceildiv if up else operator.floordiv)(value.numerator, value.denominator), 1, value.limits)
    return float(np.ceil(value) if up else np.floor(value))


def truncated(r: Reporter, numerator: Dim, divisor: Dim) -> Dim:
    """The quotient, rounded towards 0."""
    same_sign = r.decide(((numerator >= 0) & (divisor >= 0)) | ((numerator <= 0) & (divisor <= 0)))
    if same_sign is True:
        return r.simplify(numerator // divisor)
    return r.simplify(if_else(same_sign, numerator // divisor, ceildiv(numerator, divisor)))


def wrapped(r: Reporter, value: Dim, dtype: DType) -> Dim | None:
    """An integer as `dtype` holds it."""
    if isinstance(value, Expr) and dtype is DType.INT64:
        return value
    least, most = dtype.limits
    if isinstance(value, Expr):
        fits = (value >= least) & (value <= most)
        if r.proves(fits):
            return value
        if dtype.bits >= 32 and (least < 0 or r.proves(value >= 0)):
            return value if r.presume(fits, f"sizes pass through {dtype}") else None
    return (value - least) % (most - least + 1) + least


def cast(r: Reporter, value: Any, dtype: DType) -> Any:
    """An element of any dtype as one of `dtype`."""
    if isinstance(value, (bool, Cond)):
        value = if_else(value, 1, 0)
    if dtype is DType.BOOL:
        return None if isinstance(value, Real) else r.decide(value != 0)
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
        return _real(value, 1, dtype)
    if isinstance(value, Real):
        return _real(value.numerator, value.denominator, dtype, value)
    with np.errstate(all="ignore"):
        return float(np.array(value).astype(dtype.value))


def _to_integer(r: Reporter, value: Real | float | Dim) -> Dim | None:
    if isinstance(value, float):
        return int(value) if math.isfinite(value) else None
    if not isinstance(value, Real):
        return value
    for dim, bound in value.limits:
        if not r.presume((dim <= bound) & (dim >= -bound), "sizes pass through a float"):
            return None
    return truncated(r, value.numerator, value.denominator)


def extreme(r: Reporter, values: tuple[Any, ...], *, least: bool) -> Any:
    """The least, or the greatest."""
    if all(isinstance(value, float) for value in values):
        return float((np.min if least else np.max)(values))
    if all(isinstance(value, (int, Expr)) for value in values):
        sign = 1 if least else -1
        limited = [value for value in values if not isinstance(value, int) or sign * value < HUGE]
        kept = limited if any(isinstance(value, Expr) for value in limited) else values
        return r.simplify((minimum if least else maximum)(*kept))
    reals = [real for value in values if (real := _as_real(value)) and real.is_integer]
    if len(reals) < len(values):
        return None
    numerator = extreme(r, tuple([real.numerator for real in reals]), least=least)
    return Real(numerator, 1, tuple([limit for real in reals for limit in real.limits]))


def whole(r: Reporter, value: Real | float | None) -> Dim | None:
    """The integer that a float is, if it is known to be one."""
    real = None if value is None else _as_real(value)
    return _to_integer(r, real) if real and real.is_integer else None
