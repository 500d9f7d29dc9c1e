"""Taking out of a nested condition what the parts around it settle by their form."""

from __future__ import annotations

from relsolve.dims import ranges as sets
from relsolve.dims.conditions import Cond, Condition, Junction, Literal, junction
from relsolve.dims.expr import Expr
from relsolve.dims.ranges import Ranges


def without_echoes(condition: Junction) -> Condition:
    """`n == 1 or (n != 1 and m == 2)` as `n == 1 or m == 2`."""
    return _under(condition, {})


def _under(condition: Cond, given: dict[Expr, Ranges]) -> Condition:
    if isinstance(condition, Literal):
        if (possible := given.get(condition.poly)) is None:
            return condition
        satisfying = sets.intersection(possible, condition.ranges)
        return condition if satisfying and satisfying != possible else bool(satisfying)
    assert isinstance(condition, Junction)
    literals = [part for part in condition.parts if isinstance(part, Literal)]
    nested = [part for part in condition.parts if isinstance(part, Junction)]
    if not nested and not given:
        return condition
    # The nested parts matter only where the literals leave the answer open.
    inner = given.copy()
    for literal in literals:
        ranges = literal.ranges if condition.is_and else sets.complement(literal.ranges)
        inner[literal.poly] = sets.intersection(ranges, given.get(literal.poly, (sets.EVERYTHING,)))
    parts = [*[_under(part, given) for part in literals], *[_under(part, inner) for part in nested]]
    return junction(condition.is_and, parts)
