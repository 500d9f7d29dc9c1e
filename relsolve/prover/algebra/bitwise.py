"""What arithmetic can say of bit operators: exact cases where an operand is narrow, and bounds where none is."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd, inf

from relsolve.dims import Condition, Dim, all_of, equal, implies
from relsolve.dims.bits import bitwise, from_common_bits, with_constant
from relsolve.dims.conditions import at_least
from relsolve.dims.expr import AND, MAX_EXPONENT, POW2, Atom
from relsolve.dims.ranges import Interval

_MOST_VALUES = 65  # every shift of a 64-bit word


def operands(atom: Atom, interval: Callable[[Dim], Interval]) -> tuple[Dim, Dim]:
    """`&`, `|` or `^` as an operation on two dims, of which the second has the fewest values."""
    narrow, *others = sorted(atom.args, key=lambda arg: interval(arg)[1] - interval(arg)[0])
    return bitwise(atom.kind, *others), narrow


def bit_cases(atom: Atom, interval: Callable[[Dim], Interval]) -> list[tuple[Condition, Dim]] | None:
    """Simpler dims that the atom equals, and when; `None` if there would be too many."""
    if atom.kind != POW2:
        wide, narrow = operands(atom, interval)
        values = _values(narrow, interval(narrow))
        if values is None:
            return None
        return [(equal(narrow, value), with_constant(atom.kind, wide, value)) for value in values]
    (exponent,) = atom.args
    low, high = interval(exponent)
    if high <= MAX_EXPONENT and (values := _values(exponent, (max(low, 1), high))) is not None:
        return [(at_least(0, exponent), 1), *[(equal(exponent, value), 1 << value) for value in values]]
    if 0 < low <= MAX_EXPONENT:
        return [(True, (1 << int(low)) * Atom(POW2, (exponent - int(low),)).dim)]
    return None


def _values(dim: Dim, interval: Interval) -> list[int] | None:
    if isinstance(dim, int):
        return [dim]
    low, high = interval
    stride = gcd(*[factor for _, factor in dim.terms])
    if high - low == inf or high - low >= _MOST_VALUES * stride:
        return None
    return list(range(int(low) + (dim.const - int(low)) % stride, int(high) + 1, stride))


def in_common_bits(atom: Atom, a: Dim, b: Dim) -> tuple[Atom, Dim]:
    """The atom `a & b`, and `atom`, whose operands are `a` and `b`, in terms of it."""
    common = Atom(AND, tuple(sorted((a, b), key=lambda dim: "" if isinstance(dim, int) else dim.key)))
    return common, from_common_bits(atom.kind, a, b, common.dim)


def bit_facts(atom: Atom) -> Condition:
    """What holds of a power of two, or of `&` on two dims, at any size."""
    if atom.kind == POW2:
        return at_least(atom.dim, atom.args[0] + 1)
    return all_of([implies(at_least(arg, 0), at_least(arg, atom.dim)) for arg in atom.args])
