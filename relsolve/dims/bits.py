"""Shifts, masks and powers of two in normal form. A negative number is in two's complement, as in Python."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable
from functools import reduce
from typing import Any, Final

from relsolve.dims import bounds, choices, division
from relsolve.dims.expr import (
    AND,
    MAX_EXPONENT,
    OR,
    POW2,
    XOR,
    Atom,
    Dim,
    TooLargeError,
    collect,
    power,
    product,
    total,
)

OPERATORS: Final[dict[str, Callable[[Any, Any], Any]]] = {AND: operator.and_, OR: operator.or_, XOR: operator.xor}
_NEUTRAL = {AND: -1, OR: 0, XOR: 0}
_MOST_REPEATS = 8  # of one factor, as in `8**k`


def power_of_two(exponent: Dim) -> Dim:
    """`2**exponent`. Like a division by 0, it has no meaning if the exponent is negative; it evaluates to 1 there."""
    if isinstance(exponent, int):
        return two_to(exponent)
    parts = [(collect({monomial: 1}), factor) for monomial, factor in exponent.terms]
    if exponent.const < 0 or any(
        not 0 < count <= _MOST_REPEATS or bounds.interval(part)[0] < 0 for part, count in parts
    ):
        return Atom(POW2, (exponent,)).dim
    return product([two_to(exponent.const), *[power(Atom(POW2, (part,)).dim, count) for part, count in parts]])


def two_to(exponent: int) -> int:
    """`power_of_two` of a constant."""
    if exponent > MAX_EXPONENT:
        raise TooLargeError("a number is too large")
    return 1 << max(exponent, 0)


def logarithm(base: Dim) -> int | None:
    """The exponent of a constant power of two."""
    return base.bit_length() - 1 if isinstance(base, int) and base > 0 and base.bit_count() == 1 else None


def shift_left(dim: Dim, count: Dim) -> Dim:
    """`dim << count`."""
    return dim * _scale(count)


def shift_right(dim: Dim, count: Dim) -> Dim:
    """`dim >> count`."""
    return division.floordiv(dim, _scale(count))


def _scale(count: Dim) -> Dim:
    if isinstance(count, int) and count < 0:
        raise ValueError("negative shift count")
    return power_of_two(count)


def bitwise(kind: str, *dims: Dim) -> Dim:
    """`&`, `|` or `^` of the dims. A mask of adjacent bits becomes arithmetic: `x & 31` is `x % 32`."""
    operands = [arg for dim in dims for arg in choices.arguments(kind, dim)]
    mask: int = reduce(OPERATORS[kind], [each for each in operands if isinstance(each, int)], _NEUTRAL[kind])
    counts = Counter([each for each in operands if not isinstance(each, int)])
    exprs = sorted([each for each, count in counts.items() if kind != XOR or count % 2], key=lambda each: each.key)
    if not exprs or (kind != XOR and mask == ~_NEUTRAL[kind]):
        return mask
    rest = exprs[0] if len(exprs) == 1 else Atom(kind, tuple(exprs)).dim
    if mask == _NEUTRAL[kind]:
        return rest
    if mask == -1 or (kind == AND and len(_edges(mask)) <= 2):
        return with_constant(kind, rest, mask)
    return Atom(kind, (*exprs, mask)).dim


def with_constant(kind: str, dim: Dim, mask: int) -> Dim:
    """`dim & mask`, `dim | mask` or `dim ^ mask` in sums and quotients alone."""
    edges = enumerate(_edges(mask))
    return from_common_bits(kind, dim, mask, total([(-1) ** turn * edge * (dim // edge) for turn, edge in edges]))


def from_common_bits(kind: str, a: Dim, b: Dim, common: Dim) -> Dim:
    """`a & b`, `a | b` or `a ^ b`, given that `common` is `a & b`."""
    return common if kind == AND else a + b - (1 if kind == OR else 2) * common


def _edges(mask: int) -> list[int]:
    """The weight of each bit at which a run of ones starts or has ended, lowest first."""
    changes = mask ^ (mask << 1)
    return [1 << position for position in range(changes.bit_length()) if changes >> position & 1]
