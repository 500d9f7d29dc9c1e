"""Bounds on unbounded names that lose no answer: a swizzle of any offset repeats those of the first few thousand."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import factorial, gcd, inf, lcm
from typing import NamedTuple

from relsolve.dims import Cond, Dim, symbols_of
from relsolve.dims.bits import OPERATORS, bitwise
from relsolve.dims.conditions import dims_of, literals_of, within
from relsolve.dims.expr import DIV, HAS_BITS, Atom, all_terms
from relsolve.dims.ranges import magnitude
from relsolve.prover.algebra.box import Box

_MOST_NAMES = 8
_FARTHEST = 1 << 150


class _IrregularError(Exception):
    """A dim is not seen to repeat."""


class _Trend(NamedTuple):
    """Adding `period` to a symbol adds `slope*period`, an integer, to a dim, whatever the other symbols are."""

    period: int
    slope: Fraction

    def period_for(self, modulus: int) -> int:
        """The least multiple of the period that adds a multiple of `modulus`."""
        return self.period * modulus // gcd(int(self.slope * self.period), modulus)


def cut_off(conditions: Sequence[Cond]) -> list[Cond] | None:
    """The conditions, with bounds on every name, within which they can hold if they can at all. For bit operators only.

    Write each unbounded name as `period*h + rest`. For each `rest`, the comparisons are linear in the `h`s, and linear
    inequalities that have a solution have a small one (Schrijver, Theory of Linear and Integer Programming, 17.1).
    """
    if not any(condition.flags & HAS_BITS for condition in conditions):
        return None
    box = Box(conditions)
    ends = {symbol: box.interval(symbol.dim) for symbol in sorted(symbols_of(*conditions))}
    unbounded = [symbol for symbol, (low, high) in ends.items() if high - low == inf]
    if not 0 < len(unbounded) <= _MOST_NAMES:
        return None
    fixed = [within(symbol.dim, (side,)) for symbol, side in ends.items() if symbol not in unbounded]
    everywhere = Box(fixed)  # `box` may have a lower bound on an unbounded name, which `rest` doesn't meet
    literals = [literal for condition in conditions for literal in literals_of(condition)]
    try:
        trends = {symbol: [_trend(each.poly, symbol, everywhere) for each in literals] for symbol in unbounded}
    except _IrregularError:
        return None
    periods = {symbol: lcm(*[each.period for each in trends[symbol]]) for symbol in unbounded}
    steps = {symbol: int(max([abs(each.slope) for each in trends[symbol]]) * periods[symbol]) for symbol in unbounded}
    bounds = {symbol: within(symbol.dim, ((0, periods[symbol] - 1),)) for symbol in unbounded}
    if drifting := [symbol for symbol in unbounded if steps[symbol]]:
        rests, count = Box([*fixed, *bounds.values()]), len(drifting)
        targets = [abs(end) for each in literals for interval in each.ranges for end in interval if abs(end) != inf]
        offset = max([magnitude(rests.interval(each.poly)) for each in literals]) + max(targets) + 1
        determinant = factorial(count + 1) * max(steps.values()) ** count * offset
        for symbol in drifting:
            if (reach := periods[symbol] * ((count + 1) * determinant + 1)) > _FARTHEST:
                return None
            bounds[symbol] = within(symbol.dim, ((-reach, reach),))
    return [*conditions, *[bound for bound in bounds.values() if isinstance(bound, Cond)]]


def _trend(dim: Dim, symbol: Atom, box: Box) -> _Trend:
    period, slope = 1, Fraction(0)
    for monomial, factor in all_terms(dim):
        for atom in monomial:
            own = _trend_of_atom(atom, symbol, box)
            if own.slope and len(monomial) > 1:
                raise _IrregularError
            period, slope = lcm(period, own.period), slope + factor * own.slope
    return _Trend(period, slope)


def _trend_of_atom(atom: Atom, symbol: Atom, box: Box) -> _Trend:
    if not atom.depth or symbol not in symbols_of(*atom.args):
        return _Trend(1, Fraction(atom == symbol))
    args = [dim for arg in atom.args for dim in dims_of(arg)]
    trends = [_trend(arg, symbol, box) for arg in args]
    period = lcm(*[each.period for each in trends])
    drifting = [index for index, each in enumerate(trends) if each.slope]
    if not drifting:
        return _Trend(period, Fraction(0))
    trend = _Trend(period, trends[drifting[0]].slope)
    if atom.kind == DIV and type(k := atom.args[1]) is int:
        return _Trend(trend.period_for(k), trend.slope / k)
    if atom.kind in OPERATORS and len(drifting) == 1:
        del args[drifting[0]]
        low, high = box.interval(bitwise(atom.kind, *args))
        if high - low != inf and (low < 0) == (high < 0):  # above some bit, the others are all zeros or all ones
            operator, fill = OPERATORS[atom.kind], -(low < 0)
            width = 1 << int(max(high, -1 - low)).bit_length()
            return _Trend(trend.period_for(width), trend.slope * (operator(1, fill) - operator(0, fill)))
    raise _IrregularError
