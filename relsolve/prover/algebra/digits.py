"""Rewrites for indices that are made of digits, as in `128*j + i` with `i < 128`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import permutations
from math import gcd

from relsolve.dims.bits import bitwise, from_common_bits
from relsolve.dims.expr import POW2, Atom, Dim, all_terms, collect
from relsolve.dims.ranges import Interval, floor_of

_MOST_TERMS = 12


def without_low_digits(quotient: Atom, interval: Callable[[Dim], Interval]) -> Dim:
    """`(128*j + i)//8192` as `j//64`: what stays below a factor of the divisor never carries."""
    numerator, k = quotient.args
    if len(numerator.terms) > _MOST_TERMS:
        return quotient.dim
    shared = {gcd(k, factor) for _, factor in numerator.terms}
    if shared == {1}:
        return quotient.dim
    for base in sorted({gcd(a, b) for a in shared for b in shared} - {1}, reverse=True):
        low_digits = collect({monomial: own for monomial, own in numerator.terms if own % base}, numerator.const)
        least, most = (floor_of(end, base) for end in interval(low_digits))
        if least == most:
            high_digits: Dim = (numerator - low_digits) // base + int(least)
            return high_digits // (k // base)  # type: ignore[no-any-return]
    return quotient.dim


def without_overlap(atom: Atom, interval: Callable[[Dim], Interval]) -> Dim:
    """`8*i | j` as `8*i + j`: operands with no bit in common add up."""
    if atom.kind == POW2 or len(atom.args) > _MOST_TERMS:
        return atom.dim
    for upper, lower in permutations(atom.args, 2):
        stride = gcd(*[factor for _, factor in all_terms(upper)])
        least, most = interval(lower)
        if least >= 0 and most < stride & -stride:
            others = [arg for arg in atom.args if arg is not upper and arg is not lower]
            return bitwise(atom.kind, from_common_bits(atom.kind, upper, lower, 0), *others)
    return atom.dim
