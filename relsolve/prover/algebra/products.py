"""Equations between products and between broadcasts, which often say no more than that a few dims are equal."""

from __future__ import annotations

from collections.abc import Callable
from itertools import permutations

from relsolve.dims import ranges as sets
from relsolve.dims.choices import arguments
from relsolve.dims.conditions import Condition, Literal, all_of, any_of, equal
from relsolve.dims.expr import BROADCAST, SIZE, Dim, Expr, Monomial

_MOST_FACTORS = 3


def sides_of(literal: Literal) -> tuple[Monomial, Monomial] | None:
    """The two products, if the literal says that they are equal."""
    terms = literal.poly.terms
    if literal.ranges != sets.ZERO or len(terms) != 2 or terms[0][1] != 1 or terms[1][1] != -1:
        return None
    return terms[0][0], terms[1][0]


def paired(small: Monomial, large: Monomial, fits: Callable[[Dim, Dim], bool]) -> list[tuple[Dim, Dim]] | None:
    """Each factor of one product with a factor of the other that it `fits`, if they can all be paired so."""
    count = max(len(small), len(large))
    if count > _MOST_FACTORS:
        return None
    own, others = (_factors(side, count) for side in (small, large))
    partners = next((order for order in permutations(others) if all(map(fits, own, order))), None)
    return None if partners is None else list(zip(own, partners, strict=True))


def _factors(monomial: Monomial, count: int) -> list[Dim]:
    return [monomial[i].dim if i < len(monomial) else 1 for i in range(count)]


def adds_nothing(dim: Dim, others: list[Dim]) -> Condition:
    """That the broadcast of the others is the same with `dim` among them."""
    return any_of([equal(dim, other) for other in (1, *others)])


def same_broadcast(left: Monomial, right: Monomial) -> Condition | None:
    """That two broadcasts are equal, where one has all the arguments of the other."""
    if len(left) != 1 or len(right) != 1:
        return None
    fewer, more = sorted([arguments(BROADCAST, side[0].dim) for side in (left, right)], key=len)
    further = [each for each in more if each not in set(fewer)]
    if len(further) + len(fewer) != len(more):
        return None
    return all_of([adds_nothing(each, list(fewer)) for each in further])


def named_broadcast(literal: Literal) -> tuple[Expr, Expr] | None:
    """`(n, broadcast(a, b))`, if the literal says that these are equal."""
    sides = sides_of(literal)
    if sides is None or len(sides[0]) != 1 or len(sides[1]) != 1:
        return None
    name, formula = sorted([sides[0][0], sides[1][0]], key=lambda atom: atom.size)
    is_named = name.kind == SIZE and formula.kind == BROADCAST and name not in formula.dim.symbols
    return (name.dim, formula.dim) if is_named else None
