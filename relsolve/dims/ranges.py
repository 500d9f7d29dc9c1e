"""Sets of integers as sorted, separated, closed intervals. An end is an `int` or an infinity."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from math import inf
from operator import itemgetter
from typing import Final, TypeAlias

Interval: TypeAlias = tuple[float, float]
Ranges: TypeAlias = tuple[Interval, ...]

EVERYTHING: Final[Interval] = (-inf, inf)
ZERO: Final[Ranges] = ((0, 0),)
NONZERO: Final[Ranges] = ((-inf, -1), (1, inf))
ONE: Final[Ranges] = ((1, 1),)
NOT_ONE: Final[Ranges] = ((-inf, 0), (2, inf))

_FEW = 8
_LOW, _HIGH = itemgetter(0), itemgetter(1)


def floor_of(end: float, k: int) -> float:
    """`end // k` for `k > 0`; an infinity stays."""
    return end // k if type(end) is int else end


def ceil_of(end: float, k: int) -> float:
    """`end / k` rounded up, for `k > 0`; an infinity stays."""
    return -(-end // k) if type(end) is int else end


def times(a: Interval, b: Interval) -> Interval:
    """The interval of a product."""
    if 0 <= a[0] <= a[1] and 0 <= b[0] <= b[1]:
        return a[0] * b[0], a[1] and b[1] and a[1] * b[1]
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


def magnitude(interval: Interval) -> float:
    """The greatest absolute value."""
    return max(-interval[0], interval[1])


def meet(a: Interval, b: Interval) -> Interval:
    """The overlap; its ends are crossed if there is none."""
    return (a[0] if a[0] > b[0] else b[0]), (a[1] if a[1] < b[1] else b[1])


def contains(ranges: Ranges, value: int) -> bool:
    """Whether `value` is in the set."""
    for low, high in ranges:
        if value <= high:
            return low <= value
    return False


def union(*intervals: Interval) -> Ranges:
    """The set that the intervals cover, in any order; empty ones are ignored."""
    merged: list[Interval] = []
    for low, high in sorted(intervals):
        if low > high:
            continue
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def intersection(a: Ranges, b: Ranges) -> Ranges:
    """The integers in both sets."""
    if len(a) == len(b) == 1:
        both = meet(a[0], b[0])
        return (both,) if both[0] <= both[1] else ()
    if len(a) + len(b) <= _FEW:
        return tuple([both for x in a for y in b if (both := meet(x, y))[0] <= both[1]])
    short, long = (a, b) if len(a) <= len(b) else (b, a)
    shared: list[Interval] = []
    for part in short:
        overlapping = long[bisect_left(long, part[0], key=_HIGH) : bisect_right(long, part[1], key=_LOW)]
        if overlapping and part[0] <= part[1]:
            first = len(shared)
            shared += overlapping
            shared[first] = meet(shared[first], part)
            shared[-1] = meet(shared[-1], part)
    return tuple(shared)


def complement(ranges: Ranges) -> Ranges:
    """The integers that are not in the set."""
    gaps = []
    start = -inf
    for low, high in ranges:
        if low != -inf:
            gaps.append((start, low - 1))
        start = high + 1
    if start != inf:
        gaps.append((start, inf))
    return tuple(gaps)


def preimage(ranges: Ranges, factor: int, offset: int) -> Ranges:
    """The `x` for which `factor*x + offset` is in the set."""
    if factor == 1 and not offset:
        return ranges
    size, found = abs(factor), []
    for low, high in ranges if factor > 0 else reversed(ranges):
        found.append((low - offset, high - offset) if factor > 0 else (offset - high, offset - low))
    if size == 1:
        return tuple(found)
    return union(*[(ceil_of(low, size), floor_of(high, size)) for low, high in found])


def relative_to(ranges: Ranges, possible: Interval) -> Ranges | bool:
    """The simplest set that agrees with `ranges` on the possible values, or whether it has all or none of them."""
    least, most = possible
    if len(ranges) == 1:
        low, high = ranges[0]
        if low <= least:
            return high >= most or (high >= least and ((-inf, high),))
        return low <= most and (((low, inf),) if high >= most else ranges)
    kept = [
        (-inf if low <= least else low, inf if high >= most else high)
        for low, high in ranges
        if high >= least and low <= most
    ]
    if not kept:
        return False
    return True if kept[0] == EVERYTHING else tuple(kept)
