"""Polynomials over numbered variables, each of which is at least 0. They are never changed in place.

Unlike dims they are not interned, which makes the many short-lived ones of a proof several times cheaper.
"""

from __future__ import annotations

from typing import TypeAlias

from relsolve.dims.expr import MAX_MAGNITUDE
from relsolve.prover.meter import Meter, OutOfWorkError

Product: TypeAlias = tuple[int, ...]  # sorted variables; a power repeats its variable
Poly: TypeAlias = dict[Product, int]  # no zero coefficient; the constant is at ()

_MOST_DEGREE = 64


def constant(value: int) -> Poly:
    """The polynomial without variables."""
    return {(): value} if value else {}


def plus(a: Poly, b: Poly, factor: int = 1) -> Poly:
    """`a + factor*b`."""
    result = a.copy()
    for product, own in b.items():
        if total := result.get(product, 0) + factor * own:
            result[product] = total
        else:
            result.pop(product, None)
    return result


def offset(a: Poly, value: int) -> Poly:
    """`a + value`."""
    return plus(a, {(): value}) if value else a


def negated(a: Poly) -> Poly:
    """`-a`."""
    return {product: -own for product, own in a.items()}


def times(a: Poly, b: Poly, meter: Meter) -> Poly:
    """`a*b`."""
    meter.spend(len(a) * len(b))
    result: Poly = {}
    for first, first_factor in a.items():
        for second, second_factor in b.items():
            product = tuple(sorted(first + second)) if first and second else first or second
            result[product] = own = result.get(product, 0) + first_factor * second_factor
            if len(product) > _MOST_DEGREE or abs(own) > MAX_MAGNITUDE:
                raise OutOfWorkError
    return {product: own for product, own in result.items() if own}


def by_powers(a: Poly, variable: int) -> dict[int, Poly]:
    """The coefficient of each power of the variable."""
    powers: dict[int, Poly] = {0: {}}
    for product, own in a.items():
        if variable in product:
            start, count = product.index(variable), product.count(variable)
            powers.setdefault(count, {})[product[:start] + product[start + count :]] = own
        else:
            powers[0][product] = own
    return powers


def substituted(a: Poly, variable: int, value: Poly, meter: Meter) -> Poly:
    """`a` with `value` in place of the variable, by Horner's rule."""
    meter.spend(len(a))
    powers = by_powers(a, variable)
    degree = max(powers)
    result = powers[degree]
    for power in reversed(range(degree)):
        result = plus(powers.get(power, {}), times(result, value, meter))
    return result


def variables(a: Poly) -> set[int]:
    """The variables that `a` has."""
    return set().union(*a)


def degree(a: Poly) -> int:
    """The most variables in one product."""
    return max(map(len, a), default=0)


def is_nonnegative(a: Poly) -> bool:
    """Whether no coefficient is negative, which shows that `a >= 0`."""
    return not a or min(a.values()) > 0


def is_positive(a: Poly) -> bool:
    """Whether the coefficients show that `a >= 1`."""
    return () in a and min(a.values()) > 0


def _without(product: Product, part: Product) -> Product | None:
    left = list(product)
    for variable in part:
        if variable not in left:
            return None
        left.remove(variable)
    return tuple(left)


def _rank(product: Product) -> tuple[int, Product]:
    return len(product), product[::-1]


def divide(a: Poly, divisor: Poly, meter: Meter) -> tuple[Poly, Poly]:
    """`(q, r)` with `a == q*divisor + r`, by those steps of long division that leave the remainder no heavier."""
    lead = max(divisor, key=_rank)
    quotient: Poly = {}
    meter.spend(len(a))
    for product in sorted(a, key=_rank, reverse=True):
        own = a.get(product, 0)
        if abs(own) < abs(divisor[lead]) or (cofactor := _without(product, lead)) is None:
            continue
        factor = abs(own) // abs(divisor[lead]) * (1 if own * divisor[lead] > 0 else -1)
        multiple = times({cofactor: factor}, divisor, meter)
        if sum([abs(a.get(part, 0) - taken) - abs(a.get(part, 0)) for part, taken in multiple.items()]) <= 0:
            quotient[cofactor] = factor
            a = plus(a, multiple, -1)
    return quotient, a
