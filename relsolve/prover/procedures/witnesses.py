"""Finding sizes at which conditions hold, by evaluation alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf, lcm
from typing import TypeAlias

from relsolve.dims import Cond, Condition, Dim, Expr, Point, ranges as sets
from relsolve.dims.conditions import Literal, literals_of
from relsolve.dims.expr import DIV, HAS_BITS, MAX_MAGNITUDE, SIGNED, Atom, size_of
from relsolve.dims.ranges import Ranges
from relsolve.prover.meter import Meter
from relsolve.prover.procedures.procedure import Decision

_Failing: TypeAlias = dict[Cond, None]  # in order

_INTEGERS: Ranges = (sets.EVERYTHING,)
_SIZES: Ranges = ((0, inf),)
_FAR = 1 << 40
_MOST_MOVED_SYMBOLS = 12
_SCALES = (1, 2, 3, 4, 6, 9, 17, 70, 1100)
_BIT_STEPS = (1, -1, 2, 3, 4, 8, 16, 32, 64)
_PATIENCE = 3
_WORK_PER_CONDITION = 4
_MANY = 64
_FEW = 8  # of more conditions than this, a repaired one often passes its failure down a chain


def _nearest(ranges: Ranges, value: int) -> int:
    """The member of a set that is closest to `value`; of two, the greater."""
    if len(ranges) == 1:
        low, high = ranges[0]
        return int(low if value < low else high if value > high else value)
    return min([_nearest((part,), value) for part in reversed(ranges)], key=lambda member: abs(member - value))


def _goals(ranges: Ranges, value: int) -> list[int]:
    """The nearest member of a set above `value`, which is not in it, and the nearest below."""
    below: list[int] = []
    for low, high in ranges:
        if low > value:
            return [int(low), *below]
        below = [int(high)]
    return below


def _periods(dim: Dim, symbol: Atom) -> list[int]:
    """The constants by which `dim` divides the symbol, at any depth."""
    periods: set[int] = set()
    for monomial, _ in dim.terms if isinstance(dim, Expr) else ():
        for atom in monomial:
            if atom.kind == DIV and type(atom.args[1]) is int and symbol in atom.args[0].symbols:
                periods.update([atom.args[1] * inner for inner in (1, *_periods(atom.args[0], symbol))])
    return sorted(periods)


def _round_sizes(conditions: Sequence[Cond], domains: dict[str, Ranges]) -> dict[str, int]:
    """Sizes that all their divisors divide, as those that a model with strides and windows was made for."""
    periods = dict.fromkeys(domains, 1)
    for literal in [each for condition in conditions for each in literals_of(condition) if each.depth]:
        for symbol in literal.symbols:
            periods[symbol.name] = lcm(periods[symbol.name], *_periods(literal.poly, symbol))
    return {name: -(-_nearest(domains[name], 1) // period) * period for name, period in periods.items()}


def _cost(conditions: Sequence[Cond]) -> int:
    """The work of evaluating them once."""
    return size_of(*conditions) + _WORK_PER_CONDITION * len(conditions)


class _Repair:
    """Sizes that move, one at a time, to where a failing condition starts to hold."""

    def __init__(self, conditions: Sequence[Cond], budget: int) -> None:
        self.meter = Meter(budget)
        self.domains: dict[str, Ranges] = {}
        self.sizes: dict[str, int] = {}
        self._users: dict[str, list[Cond]] = {}
        self._conditions = []
        for condition in conditions:
            for symbol in condition.symbols:
                self.domains.setdefault(symbol.name, _INTEGERS if symbol.kind == SIGNED else _SIZES)
            if type(condition) is Literal and (atom := condition.poly.atom) and not atom.depth:
                self.domains[atom.name] = sets.intersection(self.domains[atom.name], condition.ranges)
            else:
                self._conditions.append(condition)

    def nearest(self, size: int) -> dict[str, int]:
        """Each name as near to `size` as its domain allows."""
        return {name: _nearest(domain, size) for name, domain in self.domains.items()}

    def holds(self) -> bool:
        """Whether the sizes are in their domains and meet the conditions, as they are."""
        is_within = all(sets.contains(self.domains[name], size) for name, size in self.sizes.items())
        return is_within and not self._failing(self._conditions)

    def settle(self, patience: int) -> bool:
        """Move until all conditions hold, or until more than `patience` moves have gained nothing."""
        if not self._conditions or not (failing := self._failing(self._conditions)):
            return True
        for condition in () if self._users else self._conditions:
            for symbol in condition.symbols:
                self._users.setdefault(symbol.name, []).append(condition)
        visited: set[tuple[str, int]] = set()
        while failing and not self.meter.is_spent:
            best = self._best_move(failing, visited)
            if best is None:
                return False
            loss, name, size, broken = best
            if loss >= 0 and (patience := patience - 1) < 0:
                return False
            visited.add((name, self.sizes[name]))
            self.sizes[name] = size
            for condition in self._users[name]:
                if condition not in broken:
                    failing.pop(condition, None)
            failing.update(broken)
        return not failing

    def _best_move(self, failing: _Failing, visited: set[tuple[str, int]]) -> tuple[int, str, int, _Failing] | None:
        """For the first failing condition: how many more would fail, the name, its size, and its failing conditions."""
        best = None
        target = next(iter(failing))
        for name, size in self._moves(target):
            if (name, size) in visited:
                continue
            old, self.sizes[name] = self.sizes[name], size
            broken = self._failing(self._users[name])
            self.sizes[name] = old
            if target not in broken:
                loss = len(broken) - sum(map(failing.__contains__, self._users[name]))
                if best is None or loss < best[0]:
                    best = loss, name, size, broken
                if not broken:
                    break
        return best

    def _failing(self, conditions: Sequence[Cond]) -> _Failing:
        point = Point(self.sizes)
        failing: _Failing = {}
        self.meter.charge(_cost(conditions))
        try:
            for condition in conditions:
                if not point.holds(condition):
                    failing[condition] = None
        except OverflowError:  # a power of two is out of reach here
            return dict.fromkeys(conditions)
        return failing

    def _moves(self, condition: Cond) -> Iterator[tuple[str, int]]:
        for literal in literals_of(condition):
            try:
                value = Point(self.sizes).value(literal.poly)
            except OverflowError:
                continue
            if sets.contains(literal.ranges, value):
                continue
            symbols = sorted(literal.symbols)
            if len(symbols) > _MOST_MOVED_SYMBOLS:  # of a long sum, take both the total and some parts
                by_factor = sorted(literal.poly.terms, key=lambda term: term[1])
                ends = [atom for monomial, _ in (by_factor[0], by_factor[-1]) for atom in monomial if not atom.depth]
                symbols = [*ends, *symbols[:_MOST_MOVED_SYMBOLS]]
            for symbol in () if self.meter.is_spent else symbols:
                name = symbol.name
                for size in self._crossings(literal, value, symbol):
                    if self.meter.is_spent:
                        return
                    if abs(size) <= MAX_MAGNITUDE and (size := _nearest(self.domains[name], size)) != self.sizes[name]:
                        yield name, size

    def _crossings(self, literal: Literal, value: int, symbol: Atom) -> Iterator[int]:
        """Sizes for the symbol that may bring the literal's polynomial from `value` into its ranges."""
        name = symbol.name
        start = self.sizes[name]
        if literal.flags & HAS_BITS:  # it has no slope to follow
            yield from (start + step for step in _BIT_STEPS)
            return
        periods = _periods(literal.poly, symbol) if literal.depth and literal.value is not None else []
        for period in periods:
            yield start + period
        slope = self._value(literal, name, start + 1) - value
        for goal in _goals(literal.ranges, value):
            side = 1 if goal > value else -1
            if slope:
                steps = -(abs(goal - value) // -abs(slope))
                crossing = start + (steps if side * slope > 0 else -steps)
                yield crossing
                for period in periods:  # a remainder comes round again
                    yield crossing + period
            if literal.size > len(literal.poly.terms) and side * (self._value(literal, name, start + _FAR) - goal) >= 0:
                short, enough = 0, 1
                while side * (self._value(literal, name, start + enough) - goal) < 0:
                    short, enough = enough, enough * 4
                while enough - short > 1:
                    middle = (short + enough) // 2
                    reached = side * (self._value(literal, name, start + middle) - goal) >= 0
                    short, enough = (short, middle) if reached else (middle, enough)
                yield start + enough

    def _value(self, literal: Literal, name: str, size: int) -> int:
        self.meter.charge(literal.size + _WORK_PER_CONDITION)
        old, self.sizes[name] = self.sizes[name], size
        value = Point(self.sizes).value(literal.poly)
        self.sizes[name] = old
        return value


class Evaluation:
    """Starts from the least sizes that the bounds on each name allow, and repairs the conditions that fail there."""

    name = "evaluation"

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        repair = _Repair(conditions, budget)
        if not all(repair.domains.values()):
            return None
        # Repairing so many is slow, and a model's inputs often agree when each dim is 1.
        if len(conditions) > _MANY and all(map(Point(ones := repair.nearest(1)).holds, conditions)):
            return ones
        repair.sizes = repair.nearest(0)
        return repair.sizes if repair.settle(patience=len(conditions) if len(conditions) > _FEW else 0) else None


class Search:
    """Repairs failing conditions from many starting points, which are scattered but always the same."""

    name = "search"

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        repair = _Repair(conditions, budget // 8)
        if not all(repair.domains.values()):
            return None
        repair.sizes = _round_sizes(conditions, repair.domains)
        if repair.holds():
            return repair.sizes
        domains = sorted(repair.domains.items())
        state = attempt = 0
        while not repair.meter.is_spent:
            scale = _SCALES[attempt % len(_SCALES)]
            for name, domain in domains:
                state = (state * 6364136223846793005 + 1442695040888963407) % (1 << 64)
                offset = (state >> 33) % scale * (-1 if domain[0][0] < 0 and state >> 63 else 1)
                repair.sizes[name] = _nearest(domain, _nearest(domain, 0) + offset)
            if repair.settle(_PATIENCE + len(conditions)):
                return repair.sizes
            attempt += 1
            repair.meter.charge(len(domains))
        return None


def shrink(conditions: Sequence[Condition], sizes: dict[str, int], budget: int) -> dict[str, int]:
    """Sizes as near to 0 as moving one name at a time can bring them, at which the conditions still hold."""
    sizes, meter = dict(sizes), Meter(budget)
    cost = _cost([condition for condition in conditions if isinstance(condition, Cond)])
    shrunk = True
    while shrunk:
        shrunk = False
        for name in sorted(sizes):
            old = sizes[name]
            if abs(old) <= 1:
                continue
            sign, reach = (1 if old > 0 else -1), abs(old)
            halvings = [reach - (reach >> shift) for shift in range(1, reach.bit_length())]
            for size in dict.fromkeys([*range(min(reach, 4)), *halvings]):
                if not meter.charge(cost):
                    return sizes
                if all(map(Point({**sizes, name: sign * size}).holds, conditions)):
                    sizes[name], shrunk = sign * size, True
                    break
    return sizes
