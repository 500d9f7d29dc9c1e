"""Systems of polynomial inequalities over variables that are at least 0, and what follows without splitting cases.

A fact is absorbed by a change of variables: `a < b` becomes `b = a + 1 + gap`. What is left often shows a
contradiction in the signs of its coefficients alone.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from math import gcd, inf
from typing import Self, TypeAlias

from relsolve.dims.ranges import Interval
from relsolve.prover.cases import polynomials as polys
from relsolve.prover.cases.polynomials import Poly, Product
from relsolve.prover.meter import Meter

_Key: TypeAlias = frozenset[tuple[Product, int]]  # a row without its constant

_MOST_CHANGES = 10


class ContradictionError(Exception):
    """The system has no solution."""


class System:
    """Rows, each meaning `row >= 0`, and the changes of variables that were made on the way to them."""

    __slots__ = ("_count", "_fresh", "_raised", "_uncut", "is_eager", "meter", "rows", "rules")

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self.rows: dict[_Key, Poly] = {}
        self.rules: dict[int, Poly] = {}  # oldest first; each is in the variables that were left at its time
        self.is_eager = True  # whether to solve a nonlinear equation for a variable that is no sum of the rest
        self._count = 0
        self._raised: frozenset[int] = frozenset()
        self._fresh: list[_Key] = []
        self._uncut: list[_Key] = []

    def copy(self) -> Self:
        """The same system, free to grow apart."""
        self.meter.spend(4 + (len(self.rows) + len(self.rules)) // 8)
        other = type(self)(self.meter)
        other.rows, other.rules, other._count = self.rows.copy(), self.rules.copy(), self._count
        other._raised, other._fresh, other._uncut = self._raised, self._fresh.copy(), self._uncut.copy()
        other.is_eager = self.is_eager
        return other

    def variable(self) -> Poly:
        """A new variable."""
        self._count += 1
        return {(self._count,): 1}

    def current(self, poly: Poly) -> Poly:
        """`poly` in the variables that are left."""
        present = polys.variables(poly)
        if not present.isdisjoint(self.rules):
            self.meter.spend(len(self.rules) // 8)
            for variable, value in self.rules.items():
                if variable in present:
                    poly = polys.substituted(poly, variable, value, self.meter)
                    present = polys.variables(poly)
        return poly

    def violated(self) -> list[Poly]:
        """The rows that fail when every variable is 0."""
        return [row for row in self.rows.values() if row.get((), 0) < 0]

    def variables(self) -> list[int]:
        """The variables of the rows, oldest first."""
        return sorted(set().union(*map(polys.variables, self.rows.values())))

    def pattern(self) -> Hashable:
        """The rows, whatever their variables are called."""
        ranks = {variable: rank for rank, variable in enumerate(self.variables())}
        return frozenset(
            frozenset([(tuple(map(ranks.get, product)), own) for product, own in row.items()])
            for row in self.rows.values()
        )

    def descends_from(self, parent: System) -> bool:
        """Whether the variables of each solution add up to less here than they did in `parent`."""
        own: Poly = {(variable,): 1 for variable in self.variables()}
        fall = polys.plus(self.current({(variable,): 1 for variable in parent.variables()}), own, -1)
        return polys.is_nonnegative(fall) and (() in fall or (own.keys() <= fall.keys() and bool(self.violated())))

    def require(self, row: Poly) -> None:
        """Add `row >= 0`."""
        self._add(self.current(row))

    def require_zero(self, poly: Poly) -> None:
        """Add `poly == 0`."""
        poly = self.current(poly)
        if not self._solve(poly):
            self._add(poly)
            self._add(polys.negated(poly))

    def confine(self, poly: Poly, to: Interval) -> None:
        """Add that `poly` lies in an interval."""
        low, high = to
        if low == high:
            self.require_zero(polys.offset(poly, -int(low)))
            return
        if low != -inf:
            self.require(polys.offset(poly, -int(low)))
        if high != inf:
            self.require(polys.offset(polys.negated(poly), int(high)))

    def narrowed(self, branches: Iterable[Callable[[Self], None]]) -> list[Self]:
        """A copy narrowed by each branch, less those that are seen to have no solution."""
        systems = []
        for branch in branches:
            system = self.copy()
            try:
                branch(system)
                system.settle()
            except ContradictionError:
                continue
            systems.append(system)
        return systems

    def _add(self, row: Poly) -> None:
        self.meter.spend(4 + len(row))
        if polys.is_nonnegative(row):
            return
        terms = row.copy()
        const = terms.pop((), 0)
        if const < 0 and max(row.values()) < 0:
            raise ContradictionError
        if (common := gcd(*terms.values())) > 1:
            terms, const = {product: own // common for product, own in terms.items()}, const // common
            row = polys.offset(terms, const)
        key = frozenset(terms.items())
        if key not in self.rows or const < self.rows[key].get((), 0):
            self.rows[key] = row
            self._fresh.append(key)

    def replace(self, variable: int, value: Poly) -> None:
        """Change variables."""
        self.rules[variable] = value
        changed = []
        for key, row in list(self.rows.items()):
            self.meter.spend(1 + len(row) // 8)
            if variable in polys.variables(row):
                del self.rows[key]
                changed.append(row)
        for row in changed:
            self._add(polys.substituted(row, variable, value, self.meter))
        self._add(value)

    def settle(self) -> None:
        """Draw every conclusion that needs no case split."""
        enough = len(self.rules) + _MOST_CHANGES + 2 * len(self.rows)  # two rows can lift each other for ever
        while (self._fresh or self._uncut) and len(self.rules) < enough:
            if self._fresh:
                key = self._fresh.pop()
                if key in self.rows and not self._absorb(key) and polys.degree(self.rows[key]) > 1:
                    self._uncut.append(key)
            elif (row := self.rows.get(self._uncut.pop())) is not None:
                for cut in self._cuts(row):
                    self._add(cut)

    def _absorb(self, key: _Key) -> bool:
        """Make a change of variables that this row calls for, if there is one."""
        row = self.rows[key]
        self.meter.spend(4 + len(row))
        const = row.get((), 0)
        if opposite := self.rows.get(frozenset([(product, -own) for product, own in key])):
            room = const + opposite.get((), 0)
            if room < 0:
                raise ContradictionError
            if room == 0 and self._solve(row):
                return True
        gains = [product for product, own in row.items() if own > 0 and product]
        if not gains:
            for product, own in row.items():
                if -own > const and product[0] == product[-1]:
                    self.replace(product[0], {})
                    return True
            return False
        if const <= 0 and len(gains) == len(gains[0]) == 1 and self._lift(row, gains[0][0]):
            return True
        # Every term that can make up for the constant has this variable. Once is enough: `2*a*b > a*a + b*b` would
        # raise `a` and `b` for ever.
        if const < 0 and (shared := set(gains[0]).intersection(*gains) - self._raised):
            self.replace(min(shared), polys.offset(self.variable(), 1))
            self._raised |= {self._count}
            return True
        return False

    def _lift(self, row: Poly, variable: int) -> bool:
        """From `k*x >= rest`, write `x` as the whole part of `rest/k`, plus a gap."""
        k = row[variable,]
        if any(variable in product for product in row if len(product) > 1):
            return False
        least = {product: -own // k for product, own in row.items() if product and -own >= k}
        if least := polys.offset(least, -(row.get((), 0) // k)):
            self.replace(variable, polys.plus(least, self.variable()))
        return bool(least)

    def _solve(self, zero: Poly) -> bool:
        """Eliminate a variable by `zero == 0`: if possible one that is a sum of the other terms, else the newest."""
        if not zero:
            return True
        common = gcd(*zero.values())
        tangled = {variable for product in zero if len(product) > 1 for variable in product}
        gains = sum([own > 0 for product, own in zero.items() if product])
        losses = len(zero) - (() in zero) - gains
        candidates = [
            ((gains if own > 0 else losses) == 1, own * zero.get((), 0) <= 0, product[0])
            for product, own in zero.items()
            if len(product) == 1 and abs(own) == common and product[0] not in tangled
        ]
        if not candidates:
            return False
        is_sum, _, variable = max(candidates)
        if tangled and not is_sum and not self.is_eager:
            return False
        k = zero[variable,]
        self.replace(variable, {product: -own // k for product, own in zero.items() if product != (variable,)})
        return True

    def become_eager(self) -> None:
        """Solve the equations that were kept as they stood."""
        self.is_eager = True
        self._fresh = list(self.rows)

    def divisions(self, row: Poly) -> Iterator[tuple[Poly, Poly, Poly]]:
        """`(d, q, r)` with `row == d*q + r`, for each `d >= 0` that multiplies a variable of the row."""
        divisors: list[Poly] = []
        for variable in sorted({variable for product in row if len(product) > 1 for variable in product}):
            self.meter.spend(len(row))
            powers = polys.by_powers(row, variable)
            multiplier = powers[max(powers)]
            common = gcd(*multiplier.values())
            for sign in (1, -1):
                divisor = {product: sign * own // common for product, own in multiplier.items() if sign * own > 0}
                if polys.degree(divisor) and divisor not in divisors:
                    divisors.append(divisor)
                    yield divisor, *polys.divide(row, divisor, self.meter)

    def _cuts(self, row: Poly) -> Iterator[Poly]:
        """Gomory's cut with a polynomial for a divisor: `d*q + r >= 0` and `r < c*d` give `q + c > 0`."""
        for divisor, quotient, remainder in self.divisions(row):
            remainder = polys.offset(remainder, 1)
            if all(own < 0 or product in divisor for product, own in remainder.items()):
                c = max([-(-remainder.get(product, 0) // own) for product, own in divisor.items()])
                yield polys.offset(quotient, c - 1)
