"""Conditions on one size. Rounding makes them periodic, so a table of one period gives their bounds and residues."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import gcd, inf, lcm
from typing import NamedTuple

from relsolve.dims import Cond, Condition, Expr, Point, any_of, ranges as sets
from relsolve.dims.conditions import Junction, Literal, within
from relsolve.dims.cycles import Cycle, IrregularError, atom_growth, common_cycle
from relsolve.dims.expr import DIV, SIZE, Atom
from relsolve.dims.ranges import Ranges

_MOST_EVALUATIONS = 60_000
_MOST_LISTED = 3
_GUESSED_START = 128


def product_periods(conditions: Sequence[Condition]) -> dict[Atom, int]:
    """The period of each size that is rounded and then multiplied by something."""
    return _periods([atom for condition in conditions for atom in _atoms(condition, multiplied=True)])


def guessed_cycle(condition: Cond, size: Atom, example: int) -> Cycle:
    """For a condition that is not seen to repeat: how it would, judging by its divisors and a size that meets it."""
    return Cycle(2 * example + _GUESSED_START, _periods(_atoms(condition, multiplied=False)).get(size, 1))


def _atoms(condition: Condition, *, multiplied: bool) -> list[Atom]:
    """The outermost atoms, or only those that are multiplied by another."""
    if isinstance(condition, Junction):
        return [atom for part in condition.parts for atom in _atoms(part, multiplied=multiplied)]
    terms = condition.poly.terms if isinstance(condition, Literal) else ()
    return [atom for monomial, _ in terms if len(monomial) > multiplied for atom in monomial]


def _periods(atoms: Iterable[Atom]) -> dict[Atom, int]:
    """For each size that some of the atoms round by itself, their common period."""
    periods: dict[Atom, int] = {}
    for atom in atoms:
        if atom.kind == DIV and len(symbols := atom.dim.symbols) == 1 and (size := min(symbols)).kind == SIZE:
            with suppress(IrregularError):
                periods[size] = lcm(periods.get(size, 1), atom_growth(atom, size.name).cycle.period)
    return periods


def is_bound(condition: Condition) -> bool:
    """Whether the condition only says in which ranges one name lies."""
    return isinstance(condition, Literal) and condition.poly.name is not None


class Fitted(NamedTuple):
    """A bound or a residue, with the positions of the conditions that it stands for, the most telling first."""

    condition: Condition
    culprits: list[int]


def fit(size: Expr, conditions: Sequence[Cond], cycles: Sequence[Cycle]) -> list[Fitted] | None:
    """Bounds and residues that admit the same sizes as the conditions; `None` if the table would be too long.

    `cycles` has one for each condition that is not a bound.
    """
    try:
        cycle = common_cycle(cycles)
    except IrregularError:
        return None
    if sum(cycle) * len(cycles) > _MOST_EVALUATIONS:
        return None
    return _Table(size, conditions, cycle).fitted()


class _Table:
    def __init__(self, size: Expr, conditions: Sequence[Cond], cycle: Cycle) -> None:
        self.size, self.name, self.conditions = size, str(size.name), conditions
        self.start = start = cycle.start
        self.domain: Ranges = ((0, inf),)
        rounding = []
        for position, condition in enumerate(conditions):
            if isinstance(condition, Literal) and is_bound(condition):
                self.domain = sets.intersection(self.domain, condition.ranges)
            else:
                rounding.append(position)
        self.failing = [self._first_failing(value, rounding) for value in range(sum(cycle))]
        residues = [self.failing[start + (residue - start) % cycle.period] is None for residue in range(cycle.period)]
        self.residues = _shortest_repeat(residues) if any(residues) else self._spacing()
        self.is_finite = not any(residues)

    def _first_failing(self, value: int, positions: Iterable[int]) -> int | None:
        holds = Point({self.name: value}).holds
        return next((position for position in positions if not holds(self.conditions[position])), None)

    def _early(self, *, admitted: bool) -> list[int]:
        """The values within the bounds, and before the table repeats, that the other conditions admit or don't."""
        values = range(self.start)
        return [x for x in values if (self.failing[x] is None) is admitted and sets.contains(self.domain, x)]

    def _spacing(self) -> list[bool]:
        """Of a finite set, the one residue class that holds it most tightly."""
        members = self._early(admitted=True)
        spacing = gcd(*[member - members[0] for member in members]) or 1
        return [not members or residue == members[0] % spacing for residue in range(spacing)]

    def _in_step(self, value: int) -> bool:
        return self.residues[value % len(self.residues)]

    def _next(self, value: float, direction: int) -> float:
        """The nearest value from here on, in that direction, whose residue is admitted."""
        while abs(value) != inf and not self._in_step(int(value)):
            value += direction
        return value

    def fitted(self) -> list[Fitted]:
        holes = [(x, x) for x in self._early(admitted=False) if self._in_step(x)]
        holes += [(self.start, inf)] * self.is_finite  # type: ignore[list-item]
        widened = sets.union(*[(self._next(low - 1, -1) + 1, self._next(high + 1, 1) - 1) for low, high in holes])
        kept = sets.intersection(self.domain, sets.complement(widened))
        ranges = tuple([(low, high) for low, high in kept if self._next(low, 1) <= high])
        strays = sets.union(*[(x, x) for x in self._early(admitted=True) if not self._in_step(x)])
        if (members := self._few(ranges)) is not None:
            return self._bounds(sets.union(*strays, *[(x, x) for x in members]))
        low, high = ranges[0]
        if self._next(0, 1) >= low:  # the residues imply the lower bound
            low = 0
        elif low > 1:  # it says more than "not empty", so let it be a size that works
            low = self._next(low, 1)
        ranges = ((low, high), *ranges[1:])
        lines = self._bounds(ranges) + self._residue()
        return [Fitted(any_of([within(self.size, strays), line.condition]), line.culprits) for line in lines]

    def _few(self, ranges: Ranges) -> list[float] | None:
        """The members, if listing them reads better than a residue does."""
        members: list[float] = []
        for low, high in ranges:
            while (low := self._next(low, 1)) <= high:
                members.append(low)
                low += 1
                if len(members) > _MOST_LISTED:
                    return None
        return members

    def _bounds(self, ranges: Ranges) -> list[Fitted]:
        """A lower and an upper bound are two lines, since two operators may need them."""
        parts: list[Ranges] = [ranges]
        if len(ranges) == 1 and ranges[0][0] < ranges[0][1]:
            parts = [((ranges[0][0], inf),), ((-inf, ranges[0][1]),)]
        lines = []
        for part in parts:
            if (condition := within(self.size, part)) is not True:
                beyond = [x for low, high in part for x in (self._next(low - 1, -1), self._next(high + 1, 1))]
                lines.append(Fitted(condition, self._blamed(condition, [int(x) for x in beyond if 0 <= x < inf])))
        return lines

    def _blamed(self, line: Condition, values: Sequence[int]) -> list[int]:
        if line in self.conditions:
            return [self.conditions.index(line)]
        unexplained, culprits = sorted(values), []
        for position, condition in enumerate(self.conditions):
            count = len(unexplained)
            if isinstance(condition, Literal) and is_bound(condition):
                for low, high in sets.complement(condition.ranges):
                    del unexplained[bisect_left(unexplained, low) : bisect_right(unexplained, high)]
            else:
                unexplained = [value for value in unexplained if Point({self.name: value}).holds(condition)]
            culprits += [position] * (count - len(unexplained))
        return self._ranked(culprits)

    def _residue(self) -> list[Fitted]:
        if all(self.residues):
            return []
        admitted = sets.union(*[(residue, residue) for residue, holds in enumerate(self.residues) if holds])
        culprits = self._ranked([each for value, each in enumerate(self.failing) if not self._in_step(value)])
        return [Fitted(within(self.size % len(self.residues), admitted), culprits)]

    def _ranked(self, positions: Sequence[int | None]) -> list[int]:
        counts = Counter([position for position in positions if position is not None])
        return sorted(counts, key=lambda position: (-counts[position], position)) or [len(self.conditions) - 1]


def _shortest_repeat(table: list[bool]) -> list[bool]:
    length = len(table)
    periods = (period for period in range(1, length + 1) if not length % period)
    return next(table[:period] for period in periods if table == table[:period] * (length // period))
