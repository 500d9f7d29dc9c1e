"""Dims and conditions on one size. Those that are linear but for rounding repeat, so one period tells all of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import gcd, inf, lcm
from typing import NamedTuple

from relsolve.dims.conditions import Cond, Condition, Junction, Literal
from relsolve.dims.evaluation import Point
from relsolve.dims.expr import BITS, BROADCAST, DIV, IF, SIZE, Atom, Dim, Expr

_LONGEST_TABLE = 4096


class Cycle(NamedTuple):
    """From `start` on, something repeats with this period."""

    start: int = 0
    period: int = 1


class Growth(NamedTuple):
    """Over each period of `cycle`, a dim grows by `step`."""

    cycle: Cycle
    step: int


class IrregularError(Exception):
    """The dim is not seen to be linear but for rounding, or its table would be too long."""


def cycle_of(condition: Cond, name: str) -> Cycle | None:
    """How the truth of a condition on one size repeats, if it is seen to."""
    try:
        return _cycle(condition, name)
    except IrregularError:
        return None


@lru_cache(maxsize=1024)
def as_staircase(dim: Expr, least: int) -> Dim | None:
    """A dim on one size as a single quotient, if one equals it from `least` on.

    That is what skipping a padding comes to: `n//4 if n % 4 == 0 else n//4 + 1` is `(n + 3)//4`.
    """
    (size,) = dim.symbols
    try:
        (start, period), step = _growth(dim, size.name)
    except IrregularError:
        return None
    if start > least or step <= 0:
        return None
    # Both grow by `step` in each period, so they are equal everywhere if they are in one.
    values = {at: Point({size.name: at}).value(dim) for at in range(least, least + period)}
    first = values[least]
    height = gcd(step, *[value - first for value in values.values()])
    stairs = step // height
    offsets = [(value - first) // height * period - stairs * at for at, value in values.items()]
    if max(offsets) - min(offsets) >= period:
        return None
    return height * ((stairs * size.dim + max(offsets)) // period) + first


def common_cycle(cycles: Iterable[Cycle]) -> Cycle:
    """One in which all of them repeat."""
    start, period = 0, 1
    for cycle in cycles:
        start, period = max(start, cycle.start), lcm(period, cycle.period)
    if start + period > _LONGEST_TABLE:
        raise IrregularError
    return Cycle(start, period)


def _cycle(condition: Condition, name: str) -> Cycle:
    if isinstance(condition, Junction):
        return common_cycle([_cycle(part, name) for part in condition.parts])
    if not isinstance(condition, Literal):
        return Cycle()
    ends = [int(end) for interval in condition.ranges for end in interval if abs(end) != inf]
    return _past(condition.poly, min(ends), max(ends), name)


def _past(dim: Dim, low: int, high: int, name: str) -> Cycle:
    """From where `dim` either repeats, or stays on one side of the interval."""
    (start, period), step = _growth(dim, name)
    if not step:
        return Cycle(start, period)
    values = [Point({name: size}).value(dim) for size in range(start, start + period)]
    distance = high - min(values) if step > 0 else max(values) - low
    return common_cycle([Cycle(start + period * max(distance // abs(step) + 1, 0), 1)])


def _growth(dim: Dim, name: str) -> Growth:
    if isinstance(dim, int):
        return Growth(Cycle(), 0)
    terms = [([atom_growth(atom, name) for atom in monomial], factor) for monomial, factor in dim.terms]
    if any(len(factors) > 1 and any(each.step for each in factors) for factors, _ in terms):
        raise IrregularError
    cycle = common_cycle([each.cycle for factors, _ in terms for each in factors])
    return Growth(cycle, sum([factor * _step(factors[0], cycle) for factors, factor in terms]))


def _step(growth: Growth, cycle: Cycle) -> int:
    return growth.step * (cycle.period // growth.cycle.period)


@lru_cache(maxsize=1024)  # or the work doubles with each choice within a choice
def atom_growth(atom: Atom, name: str) -> Growth:
    """How an atom on the one size of this name grows."""
    kind, args = atom.kind, atom.args
    if kind == SIZE:
        return Growth(Cycle(), 1)
    if kind == DIV and isinstance(args[1], int):
        (start, period), step = _growth(args[0], name)
        laps = args[1] // gcd(step, args[1])
        return Growth(common_cycle([Cycle(start, period * laps)]), step * laps // args[1])
    if kind in BITS:
        raise IrregularError
    if kind == IF:
        choices, tests = args[1:], [_cycle(args[0], name)]
    elif kind == BROADCAST:
        choices, tests = args, [_past(arg, 1, 1, name) for arg in args]
    elif len(args) > 1 and kind != DIV:
        choices, tests = args, [_past(a - b, 0, 0, name) for i, a in enumerate(args) for b in args[:i]]
    else:
        raise IrregularError
    cycle = common_cycle([*tests, *[_growth(choice, name).cycle for choice in choices]])
    # The choice now repeats; the dim is regular if all that are chosen grow alike.
    steps = {
        Point({name: size + cycle.period}).value(atom.dim) - Point({name: size}).value(atom.dim)
        for size in range(cycle.start, cycle.start + cycle.period)
    }
    if len(steps) > 1:
        raise IrregularError
    return Growth(cycle, steps.pop())
