"""Putting numbers, or other dims, in place of symbols."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, overload

from relsolve.dims.bits import OPERATORS, bitwise, power_of_two, two_to
from relsolve.dims.choices import broadcast, if_else, maximum, minimum
from relsolve.dims.conditions import Cond, Condition, Junction, Literal, dims_of, junction, within
from relsolve.dims.division import floordiv
from relsolve.dims.expr import (
    BROADCAST,
    DIV,
    IF,
    MAX,
    MIN,
    POW2,
    SYMBOLS,
    Atom,
    Dim,
    Expr,
    Monomial,
    all_terms,
    collect,
    product,
    same,
)
from relsolve.dims.ranges import contains


class Point:
    """Evaluates many dims and conditions at one set of sizes, sharing the work.

    A quotient by 0 is 0, so that a guard protects a division wherever it stands. A missing size is a `KeyError`.
    """

    __slots__ = ("_atoms", "sizes")

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.sizes = sizes
        self._atoms: dict[Atom, int] = {}

    def value(self, dim: Dim) -> int:
        """The value of `dim` here."""
        if type(dim) is not Expr:
            return dim
        result = dim.const
        for monomial, term in dim.terms:
            for atom in monomial:
                if not atom.depth:
                    term *= self.sizes[atom.name]
                elif atom in self._atoms:
                    term *= self._atoms[atom]
                else:
                    value = self._atoms[atom] = self._compound(atom)
                    term *= value
            result += term
        return result

    def holds(self, condition: Condition) -> bool:
        """Whether `condition` is true here."""
        if type(condition) is Literal:
            return contains(condition.ranges, self.value(condition.poly))
        if type(condition) is Junction:
            for part in condition.parts:
                if self.holds(part) is not condition.is_and:
                    return not condition.is_and
            return condition.is_and
        return bool(condition)

    def _compound(self, atom: Atom) -> int:
        kind, args = atom.kind, atom.args
        if kind == DIV:
            divisor = args[1] if type(args[1]) is int else self.value(args[1])
            return self.value(args[0]) // divisor if divisor else 0
        if kind == IF:
            return self.value(args[1] if self.holds(args[0]) else args[2])
        if kind == POW2:
            return two_to(self.value(args[0]))
        values = map(self.value, args)
        if kind in OPERATORS:
            return reduce(OPERATORS[kind], values)
        if kind == BROADCAST:
            return next((value for value in values if value != 1), 1)
        return min(values) if kind == MIN else max(values)


def evaluate(item: Dim | Condition, sizes: Mapping[str, Any]) -> Any:
    """The value of a dim, or the truth of a condition, at the named sizes. Arrays of sizes give an array."""
    if not all(isinstance(size, int) for size in sizes.values()):
        from relsolve.dims.arrays import evaluate_arrays

        return evaluate_arrays(item, sizes)
    return Point(sizes).holds(item) if isinstance(item, Cond) else Point(sizes).value(item)


_CONSTRUCTORS: dict[str, Callable[..., Dim]] = {
    MIN: minimum,
    MAX: maximum,
    BROADCAST: broadcast,
    IF: if_else,
    POW2: power_of_two,
    **{kind: partial(bitwise, kind) for kind in OPERATORS},
}


def rebuild(kind: str, args: Sequence[Any]) -> Dim:
    """The normal form of an atom of this kind with new arguments."""
    if kind == DIV:
        return 0 if same(args[1], 0) else floordiv(*args)
    return _CONSTRUCTORS[kind](*args)


def atoms_of(*items: Dim | Condition) -> list[Atom]:
    """The atoms at any depth, each once, outermost first."""
    found: dict[Atom, None] = {}
    pending = list(items)
    for item in pending:
        if isinstance(item, Cond):
            pending += dims_of(item)
            continue
        for monomial, _ in all_terms(item):
            for atom in monomial:
                if atom.depth and atom not in found:
                    pending += atom.args
                found[atom] = None
    return list(found)


def map_atoms(expr: Expr, replace: Callable[[Atom], Dim | None]) -> Dim:
    """`expr` with each outermost atom replaced; `None` keeps an atom."""
    if expr.atom:
        return expr if (new := replace(expr.atom)) is None else new
    changed = {}
    for monomial, _ in expr.terms:
        for atom in monomial:
            if (new := replace(atom)) is not None:
                changed[atom] = new
    if not changed:
        return expr
    sums: dict[Monomial, int] = {}
    for monomial, factor in expr.terms:
        if changed.keys().isdisjoint(monomial):
            sums[monomial] = sums.get(monomial, 0) + factor
            continue
        factors = [changed.get(atom, atom.dim) for atom in monomial]
        for atoms, own in all_terms(product(factors) if len(factors) > 1 else factors[0]):
            sums[atoms] = sums.get(atoms, 0) + factor * own
    return collect(sums, expr.const)


class Substitution:
    """Replaces atoms at any depth, all at once. `lookup` gives an atom's replacement, or `None`."""

    __slots__ = ("_atoms", "_lookup")

    def __init__(self, lookup: Callable[[Atom], Dim | None]) -> None:
        self._lookup = lookup
        self._atoms: dict[Atom, Dim | None] = {}

    @overload
    def __call__(self, item: Condition) -> Condition: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, item: Dim) -> Dim: ...
    def __call__(self, item: Dim | Condition) -> Dim | Condition:
        if isinstance(item, Expr):
            return map_atoms(item, self._atom)
        if isinstance(item, Literal):
            return within(self(item.poly), item.ranges)
        if isinstance(item, Junction):
            return junction(item.is_and, map(self, item.parts))
        return item

    def _atom(self, atom: Atom) -> Dim | None:
        if atom not in self._atoms:
            new = self._lookup(atom)
            if new is None and atom.kind not in SYMBOLS:
                args = [self(arg) for arg in atom.args]
                if not all(map(same, args, atom.args)):
                    new = rebuild(atom.kind, args)
            self._atoms[atom] = new
        return self._atoms[atom]


def substitution(values: Mapping[str, Dim]) -> Substitution:
    """The function that replaces the named symbols in a dim or a condition."""
    return Substitution(lambda atom: values.get(atom.name) if atom.kind in SYMBOLS else None)
