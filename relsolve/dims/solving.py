"""Solving a condition for one of its symbols."""

from __future__ import annotations

from math import inf

from relsolve.dims.choices import if_else, minimum
from relsolve.dims.conditions import Condition, Literal, all_of, parts_of
from relsolve.dims.expr import Dim, Expr, symbols_of


def upper_limit(condition: Condition, size: Expr) -> Dim | None:
    """The `limit` for which `condition` says `size <= limit`, if it is seen to; `size` is a symbol."""
    limits, others = [], []
    for part in parts_of(condition, is_and=True):
        if size.symbols.isdisjoint(symbols_of(part)):
            others.append(part)
        elif isinstance(part, Literal) and (limit := _linear_limit(part, size)) is not None:
            limits.append(limit)
        else:
            return None
    return if_else(all_of(others), minimum(*limits), -1) if limits else None


def _linear_limit(literal: Literal, size: Expr) -> Dim | None:
    factor = sum([factor for monomial, factor in literal.poly.terms if monomial == (size.atom,)])
    rest = literal.poly - factor * size
    (low, high), *more = literal.ranges
    far, near = (-low, high) if factor > 0 else (high, low)
    if more or far != inf or size.symbols <= symbols_of(rest):
        return None
    return (int(near) - rest) // factor
