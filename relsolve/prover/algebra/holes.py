"""Solving an equation for a hole."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from relsolve.dims import Condition, Dim, all_of, equal
from relsolve.dims.conditions import Literal
from relsolve.dims.division import cancel
from relsolve.dims.expr import HAS_HOLE, HOLE, Atom, collect, flags_of
from relsolve.prover.algebra.facts import Facts


class Solution(NamedTuple):
    """The equation holds exactly when `hole == value` and `side_condition`."""

    hole: Atom
    value: Dim
    side_condition: Condition


def solve_for_hole(equation: Literal, facts: Facts, may_bind: Callable[[Atom], bool]) -> Solution | None:
    """A hole that the equation leaves one value for. `n * _ == n * m` has none, unless `n` is known not to be 0."""
    target = equation.value
    if target is None:
        return None
    poly = equation.poly
    for hole in sorted([symbol for symbol in poly.symbols if symbol.kind == HOLE and may_bind(symbol)], reverse=True):
        factor = collect({cancel(atoms, (hole,)): own for atoms, own in poly.terms if hole in atoms})
        rest = target - (poly - factor * hole.dim)
        if flags_of(factor) & HAS_HOLE or (not isinstance(rest, int) and hole in rest.symbols):
            continue
        if not facts.proves(factor != 0):
            continue
        value = rest // factor
        side_condition = all_of((equal(value * factor, rest), value >= 0))
        # `_1 + _2 == n` waits: binding one to `n - _2` would only obscure it.
        if side_condition is True or not flags_of(value) & HAS_HOLE:
            return Solution(hole, value, side_condition)
    return None
