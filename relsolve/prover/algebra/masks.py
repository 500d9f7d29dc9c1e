"""Bit operators as arithmetic, where an operand is made with powers of two: `x & (2**k - 1)` is `x % 2**k`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import permutations

from relsolve.dims import Cond, Condition, Dim, Expr, equal, implies
from relsolve.dims.bits import OPERATORS, bitwise, from_common_bits, with_constant
from relsolve.dims.bounds import interval
from relsolve.dims.conditions import Literal, at_least
from relsolve.dims.division import content, without
from relsolve.dims.evaluation import Substitution, atoms_of
from relsolve.dims.expr import AND, DIV, HAS_BITS, POW2, Atom, all_terms, collect, without_term
from relsolve.dims.ranges import magnitude

_MOST_POWERS = 3


def as_arithmetic(conditions: Sequence[Cond]) -> list[Condition]:
    """Conditions that say the same, with fewer bit operators or narrower ones."""
    atoms = atoms_of(*conditions)
    bases, named = _bases(atoms), Substitution(_named_powers(conditions).get)

    def opened(atom: Atom) -> Dim | None:
        if atom.kind not in OPERATORS:
            return None
        args: list[Dim] = [rewrite(named(arg)) for arg in atom.args]
        base = bases.get(atom)
        if base and len(args) == 2 and min([magnitude(interval(each)) for each in args]) > base:
            a, b = args
            return base * _combined(atom.kind, a // base, b // base) + _combined(atom.kind, a % base, b % base)
        return reduce(partial(_combined, atom.kind), args)

    rewrite = Substitution(opened)
    powers = [atom for atom in atoms if atom.kind == POW2]
    pairs = permutations(powers, 2) if len(powers) <= _MOST_POWERS else ()
    return [rewrite(each) for each in (*conditions, *[_between_powers(a, b) for a, b in pairs])]


def _named_powers(conditions: Sequence[Cond]) -> dict[Atom, Dim]:
    """What each name stands for that is defined as in `n == 2**k` or `mask == 2**k - 1`."""
    meanings: dict[Atom, Dim] = {}
    for each in conditions:
        if isinstance(each, Literal) and each.flags & HAS_BITS and (value := each.value) is not None:
            for monomial, factor in each.poly.terms:
                rest = factor * (value - without_term(each.poly, monomial))
                is_lone = abs(factor) == len(monomial) == 1 and not monomial[0].depth
                if is_lone and not any(atom.kind in OPERATORS or atom == monomial[0] for atom in atoms_of(rest)):
                    meanings[monomial[0]] = rest
    return meanings


def _bases(atoms: list[Atom]) -> dict[Atom, int]:
    """The power of two by which each atom is divided, if it is: its low digit then stands apart."""
    quotients = [atom.args for atom in atoms if atom.kind == DIV and type(atom.args[1]) is int and not atom.args[1] % 2]
    return {atom: k & -k for numerator, k in quotients for monomial, _ in numerator.terms for atom in monomial}


def _combined(kind: str, a: Dim, b: Dim) -> Dim:
    """`a & b`, `a | b` or `a ^ b`. Where the low bits of one are all zeros or all ones, those are worked out."""
    for mask, other in ((a, b), (b, a)):
        if isinstance(mask, int):
            return with_constant(kind, other, mask)
    for mask, other in ((a, b), (b, a)):
        for fill in (0, 1):
            base, multiple = _power_and_multiple(mask + fill)
            if isinstance(base, Expr) or base > 1:
                of_zero, of_one = (OPERATORS[kind](bit, fill) for bit in (0, 1))
                low: Dim = of_zero * (base - 1) + (of_one - of_zero) * (other % base)
                return base * _combined(kind, multiple - fill, other // base) + low
        if isinstance(mask, Expr) and all(factor < 0 for _, factor in mask.terms):  # ~a & b == b - (a & b)
            return from_common_bits(kind, mask, other, other - _combined(AND, ~mask, other))
    return bitwise(kind, a, b)


def _power_and_multiple(dim: Dim) -> tuple[Dim, Dim]:
    """The greatest power of two that each term has, and `dim` divided by it."""
    shared, factor = content(*all_terms(dim))
    powers = tuple([atom for atom in shared if atom.kind == POW2])
    return collect({powers: factor & -factor}), without(dim, powers, factor & -factor)


def _between_powers(a: Atom, b: Atom) -> Condition:
    """The one with the greater exponent is a multiple of the other, and of twice the other."""
    (high,), (low,) = a.args, b.args
    is_double = implies(at_least(high, low, 1) & at_least(low, 0), equal(a.dim % (2 * b.dim), 0))
    return is_double & implies(equal(high, low), equal(a.dim, b.dim))
