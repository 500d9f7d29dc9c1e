"""The bounds of results that are computed element by element, or along an axis."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from itertools import product as cartesian
from typing import Any

import numpy as np

from relsolve import Dim, DType, Reporter, Tensor, product, same

from .. import numbers, scalars
from .places import Box, End, before_broadcast, common, standing, whole
from .probe import Bound, Probe, ValueBounds

_RISES, _EITHER, _FALLS = 1, 0, -1

# Which way the result goes as each operand grows. The last entry serves any further operands.
_TRENDS: dict[scalars.Compute, tuple[int, ...]] = {
    **dict.fromkeys((scalars.add, scalars.least, scalars.greatest, scalars.positive_part, scalars.sign), (_RISES,)),
    **dict.fromkeys((scalars.floor, scalars.ceil, scalars.nearest, scalars.logarithm), (_RISES,)),
    **dict.fromkeys((scalars.logical_and, scalars.logical_or), (_RISES,)),
    **dict.fromkeys((scalars.negative, scalars.logical_not), (_FALLS,)),
    **dict.fromkeys((scalars.subtract, scalars.greater, scalars.greater_equal), (_RISES, _FALLS)),
    **dict.fromkeys((scalars.less, scalars.less_equal), (_FALLS, _RISES)),
}
_QUOTIENTS = (scalars.divide, scalars.floor_divide)
_REMAINDERS = (scalars.remainder, scalars.truncated_remainder)
_MAY_WRAP: dict[scalars.Compute, Any] = {
    scalars.add: operator.add,
    scalars.subtract: operator.sub,
    scalars.multiply: operator.mul,
    scalars.negative: operator.neg,
}
_ON_FLOATS: dict[scalars.Compute, Any] = _MAY_WRAP | {
    scalars.divide: operator.truediv,
    scalars.least: lambda *row: min(row),
    scalars.greatest: lambda *row: max(row),
    scalars.positive_part: lambda value: max(value, 0),
    scalars.floor: np.floor,
    scalars.ceil: np.ceil,
    scalars.nearest: np.round,
    scalars.logarithm: np.log,
}
_SLACK = 2.0**-16  # far above the error of a runtime's float32 logarithm

CONFINING = frozenset({scalars.least, scalars.greatest, scalars.positive_part, scalars.sign, *_REMAINDERS})
"""These bound an integer result whatever the data."""


def computed(probe: Probe, out: Tensor, box: Box, compute: scalars.Compute, *operands: Tensor) -> ValueBounds | None:
    """One of `scalars` at each position."""
    parts = [probe.bounds(x, before_broadcast(box, out.shape, x.shape)) for x in operands]
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or len({probe.r.known_dtype(x).kind for x in operands}) > 1:
        return None
    return applied(probe, compute, probe.r.known_dtype(out), known)


def applied(probe: Probe, compute: scalars.Compute, dtype: DType, parts: Sequence[ValueBounds]) -> ValueBounds | None:
    """The bounds of a function of operands that are within these."""
    r = probe.r
    if compute is scalars.absolute:
        return _magnitude(probe, dtype, parts[0])
    if compute is scalars.square_root or (compute is scalars.power and same(parts[1].only, 0.5)):
        return _root(probe, dtype, compute, parts)
    if compute in _REMAINDERS and dtype.is_integer and any(part.only is None for part in parts):
        return _remainder(r, *parts, has_sign_of_dividend=compute is scalars.truncated_remainder)
    if compute in _QUOTIENTS and not _excludes_zero(r, parts[1]):
        return None
    if (trends := _trends(r, compute, parts)) is None:
        return _by_apartness(r, compute, parts)
    found = _at_corners(probe, lambda *row: _element(r, compute, dtype, row), parts, trends)
    if found is None and dtype in numbers.FOLLOWED_FLOATS and compute in _ON_FLOATS:
        return _in_numbers(r, _ON_FLOATS[compute], parts)
    return found


def _trends(r: Reporter, compute: scalars.Compute, parts: Sequence[ValueBounds]) -> Sequence[int] | None:
    if compute in _TRENDS:
        return (*_TRENDS[compute], *_TRENDS[compute][-1:] * len(parts))
    if compute is scalars.multiply:
        return _sign(r, parts[1]), _sign(r, parts[0])
    if compute in _QUOTIENTS:
        return _sign(r, parts[1]), -_sign(r, parts[0])
    return [_RISES] * len(parts) if all(part.only is not None for part in parts) else None


def _holds(r: Reporter, comparison: scalars.Compute, value: Any, limit: Any = 0) -> bool:
    return comparison(r, DType.BOOL, value, limit) is True


def _sign(r: Reporter, part: ValueBounds) -> int:
    if _holds(r, scalars.greater_equal, part.low.value):
        return _RISES
    return _FALLS if _holds(r, scalars.less_equal, part.high.value) else _EITHER


def _excludes_zero(r: Reporter, part: ValueBounds) -> bool:
    return _holds(r, scalars.greater, part.low.value) or _holds(r, scalars.less, part.high.value)


def _at_corners(probe: Probe, function: Any, parts: Sequence[ValueBounds], trends: Sequence[int]) -> ValueBounds | None:
    """A function that is monotonic in each operand is least, and greatest, where each operand is at a bound."""
    ends = []
    for way in (_FALLS, _RISES):
        choices = [
            [part.low] if part.only is not None else list(part) if trend == _EITHER else [part[trend == way]]
            for part, trend in zip(parts, trends, strict=False)
        ]
        corners = [
            Bound(function(*[each.value for each in corner]), common(*[each.place for each in corner]))
            for corner in cartesian(*choices)
        ]
        if not all(numbers.is_finite(each.value) for each in corners):
            return None
        ends.append(probe.extreme(corners, least=way == _FALLS))
    return ends[0] and ends[1] and ValueBounds(ends[0], ends[1])


def _element(r: Reporter, compute: scalars.Compute, dtype: DType, row: Sequence[Any]) -> Any:
    """A result that has wrapped around bounds nothing, and one that is only near its float doesn't either."""
    if not dtype.is_integer:
        return None if dtype is DType.BOOL and compute in _MAY_WRAP else compute(r, dtype, *row)
    if compute in _QUOTIENTS and same(row[0], dtype.limits[0]) and not r.proves(row[1] >= 1):
        return None
    if compute not in _MAY_WRAP:
        return compute(r, dtype, *row)
    result = _MAY_WRAP[compute](*row)
    if not isinstance(result, int) and any(max(r.least(each), r.least(-each)) >= numbers.HUGE for each in row):
        return None
    return _unwrapped(r, result, dtype)


def _unwrapped(r: Reporter, value: Dim | None, dtype: DType) -> Dim | None:
    return value if value is not None and same(numbers.wrapped(r, value, dtype), value) else None


def _in_numbers(r: Reporter, function: Any, parts: Sequence[ValueBounds]) -> ValueBounds | None:
    """Floats that have no formula still lie between numbers."""
    ranges = [(numbers.interval(r, part.low.value)[0], numbers.interval(r, part.high.value)[1]) for part in parts]
    if function is operator.truediv and ranges[1][0] <= 0 <= ranges[1][1]:
        return None
    with np.errstate(all="ignore"):
        corners = [function(*corner) for corner in cartesian(*np.array(ranges))]
        low, high = np.min(corners), np.max(corners)
        low, high = float(np.float32(low - abs(low) * _SLACK)), float(np.float32(high + abs(high) * _SLACK))
    return ValueBounds(Bound(low), Bound(high)) if math.isfinite(low) and math.isfinite(high) and low < high else None


def _root(probe: Probe, dtype: DType, compute: scalars.Compute, parts: Sequence[ValueBounds]) -> ValueBounds | None:
    """The root of a square is exact, so slack takes no root below a whole number."""
    r, base = probe.r, parts[0]
    if dtype not in numbers.FOLLOWED_FLOATS or _sign(r, base) != _RISES:
        return None
    if exact := _at_corners(probe, partial(compute, r, dtype), parts, (_RISES, _RISES)):
        return exact
    low = max(numbers.interval(r, base.low.value)[0], float(_holds(r, scalars.greater_equal, base.low.value, 1.0)))
    found = _in_numbers(r, np.sqrt, [ValueBounds(Bound(low), base.high)])
    whole_root = float(math.isqrt(int(min(low, 1 << 24))))
    return found and ValueBounds(Bound(max(found.low.value, whole_root)), found.high)


def _magnitude(probe: Probe, dtype: DType, part: ValueBounds) -> ValueBounds | None:
    sign = _sign(probe.r, part)
    opposite = part if sign == _RISES else applied(probe, scalars.negative, dtype, [part])
    if sign != _EITHER or opposite is None:
        return opposite
    high = probe.extreme([part.high, opposite.high], least=False)
    return high and ValueBounds(Bound(0 if dtype.is_integer else 0.0), high)


def _remainder(
    r: Reporter, dividend: ValueBounds, divisor: ValueBounds, *, has_sign_of_dividend: bool
) -> ValueBounds | None:
    if not r.proves(divisor.low.value >= 1):
        return None
    is_natural, most = r.proves(dividend.low.value >= 0), divisor.high.value - 1
    if is_natural and r.proves(dividend.high.value < divisor.low.value):
        return dividend
    if is_natural:
        return ValueBounds.between(0, numbers.extreme(r, (most, dividend.high.value), least=True))
    return ValueBounds.between(-most if has_sign_of_dividend else 0, most)


def _by_apartness(r: Reporter, compute: scalars.Compute, parts: Sequence[ValueBounds]) -> ValueBounds | None:
    """Operands whose bounds don't overlap are unequal."""
    if compute not in (scalars.equal, scalars.not_equal):
        return None
    are_apart = any(_holds(r, scalars.less, a.high.value, b.low.value) for a, b in (parts, parts[::-1]))
    return ValueBounds.exactly(compute is scalars.not_equal) if are_apart else None


def cast(probe: Probe, out: Tensor, box: Box, x: Tensor) -> ValueBounds | None:
    """The same elements in another dtype."""
    r, source, dtype = probe.r, probe.r.known_dtype(x), probe.r.known_dtype(out)
    part = probe.bounds(x, box)
    if part is None:
        return None
    if dtype is DType.BOOL and part.only is None and _sign(r, part) != _RISES:
        return ValueBounds.exactly(True) if _excludes_zero(r, part) else None

    def convert(value: Any) -> Any:
        if not dtype.is_integer or source is DType.BOOL:
            return numbers.cast(r, value, dtype)
        return _unwrapped(r, value if source.is_integer else numbers.cast(r, value, DType.INT64), dtype)

    return _at_corners(probe, convert, [part], [_RISES])


def summed(probe: Probe, out: Tensor, box: Box, x: Tensor, axes: tuple[int, ...]) -> ValueBounds | None:
    """Integers, added up along axes that the result keeps with size 1."""
    count = ValueBounds.exactly(product([x.shape[axis] for axis in axes]))
    return _times(probe, x, box, axes, count)


def accumulated(
    probe: Probe, out: Tensor, box: Box, x: Tensor, axis: int, exclusive: bool, reverse: bool
) -> ValueBounds | None:
    """Integers, each added to those before it on an axis."""
    sweep = box[axis]
    counts = [
        Bound((x.shape[axis] - position if reverse else position + 1) - int(exclusive), standing([sweep], end))
        for position, end in ((sweep.first, End.FIRST), (sweep.last, End.LAST))
    ]
    return _times(probe, x, box, (axis,), ValueBounds(*counts[:: -1 if (sweep.step < 0) != reverse else 1]))


def _times(probe: Probe, x: Tensor, box: Box, axes: Sequence[int], count: ValueBounds) -> ValueBounds | None:
    """The sum of so many of the elements along these axes."""
    part = probe.bounds(x, tuple([whole(x.shape[axis]) if axis in axes else sweep for axis, sweep in enumerate(box)]))
    r, dtype = probe.r, probe.r.known_dtype(x)
    if part is None:
        return None
    trends = _RISES, _sign(r, part)
    return _at_corners(probe, lambda *row: _element(r, scalars.multiply, dtype, row), [part, count], trends)


def extremes(probe: Probe, out: Tensor, box: Box, x: Tensor, axes: tuple[int, ...], least: bool) -> ValueBounds | None:
    """The least or the greatest along axes that the result keeps with size 1."""
    if not all(probe.r.proves(x.shape[axis] >= 1) for axis in axes):
        return None
    sweeps = [whole(x.shape[axis], (box, axis)) if axis in axes else sweep for axis, sweep in enumerate(box)]
    part = probe.bounds(x, tuple(sweeps))
    if part is None:
        return None
    wanted = part.low if least else part.high
    if wanted.place is not None and not any(sweep.step for sweep in box):
        return ValueBounds.exactly(wanted.value)
    return ValueBounds.between(part.low.value, part.high.value)
