"""The requirements as a person would write them. Under the assumptions, each step admits the same sizes as before."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from relsolve.contract.inquiry import Inquiry
from relsolve.contract.lines import Line, NeverError, equated_sizes, fitted_or_merged, lines_of
from relsolve.contract.neighbours import Neighbours
from relsolve.contract.periodic import is_bound
from relsolve.contract.shortening import separated, tightened
from relsolve.dims import Cond, Condition, Expr, any_of, negate, substitution
from relsolve.dims.conditions import Junction, Literal, parts_of, within
from relsolve.dims.expr import HAS_PARTIAL, SIZE, Atom
from relsolve.dims.patterns import pattern_of
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.ladder import Ladder
from relsolve.types import Requirement

_MOST_ROUNDS = 4
_MANY_LINES = 12
# Sizes of conditions, in atoms.
_LONG_LINE = 16
_LARGEST_PREMISE = 60
_LARGEST_LINE = 400


def simplest(
    requirements: Sequence[Requirement], assumptions: Sequence[Condition], names: Sequence[str], ladder: Ladder
) -> list[Line]:
    """The lines of the contract, in the order of `names`. Of names that must be equal, the first stands for all."""
    order = {name: position for position, name in enumerate(names)}
    lines = [Line(each.condition, (each,)) for each in requirements if isinstance(each.condition, Cond)]
    with suppress(OverflowError, NeverError):
        lines = _simplified(lines, assumptions, order, Inquiry(ladder))

    def position(line: Line) -> tuple[int, ...]:
        condition = line.condition
        if condition.flags & HAS_PARTIAL:  # after what keeps it defined
            return (2,)
        places = sorted([order[symbol.name] for symbol in condition.symbols])
        return len(places) > 1, places[0], condition.size

    distinct: dict[Cond, Line] = {}
    for line in lines:  # two branches may need the same
        first = distinct.setdefault(line.condition, line)
        distinct[line.condition] = first if first is line else Line(line.condition, first.sources + line.sources)
    return sorted(distinct.values(), key=position)


def _simplified(
    lines: list[Line], assumptions: Sequence[Condition], order: dict[str, int], inquiry: Inquiry
) -> list[Line]:
    equations, others = _without_aliases(lines, order)
    for _ in range(_MOST_ROUNDS):
        # An assumption may use a name that the lines no longer do.
        given = [*assumptions, *[line.condition for line in equations]] if assumptions else []
        others = _Simplifying(given, inquiry).run(others)
        if _is_unwieldy(others) and inquiry.call_in_z3():
            others = _Simplifying(given, inquiry).run(others)
        revealed, others = _without_aliases(others, order)
        if not revealed:
            break
        equations += revealed
    return equations + (_within_assumptions(others, assumptions) if assumptions else others)


def _within_assumptions(lines: list[Line], assumptions: Sequence[Condition]) -> list[Line]:
    """Under `n >= 8`, `n <= 7 or n >= 16` is `n >= 16`."""
    facts = Facts()
    for each in filter(is_bound, [part for whole in assumptions for part in parts_of(whole, is_and=True)]):
        facts.assume(each)

    def narrowed(line: Line) -> Line:
        if not (isinstance(bound := line.condition, Literal) and is_bound(bound)):
            return line
        least, most = facts.interval(bound.poly)
        kept = within(bound.poly, tuple([(low, high) for low, high in bound.ranges if high >= least and low <= most]))
        return Line(kept, line.sources) if isinstance(kept, Cond) else line

    return list(map(narrowed, lines))


def _is_unwieldy(lines: Sequence[Line]) -> bool:
    if any(line.condition.size > _LONG_LINE for line in lines):
        return True
    return len(lines) > _MANY_LINES and len({pattern_of([line.condition]).form for line in lines}) > _MANY_LINES


def _without_aliases(lines: list[Line], order: dict[str, int]) -> tuple[list[Line], list[Line]]:
    """Equations `a == b` that don't follow from each other, and the other lines, in one name for each such class."""
    elders: dict[str, Expr] = {}

    def eldest(dim: Expr) -> Expr:
        while (name := str(dim.name)) in elders:
            dim = elders[name] = elders.get(str(elders[name].name), elders[name])
        return dim

    equations, others = [], []
    for line in lines:
        if not (pair := equated_sizes(line.condition)):
            others.append(line)
            continue
        first, second = sorted(map(eldest, pair), key=lambda dim: order[str(dim.name)])
        if first is not second:
            elders[str(second.name)] = first
            equations.append(line)
    rename = substitution({name: eldest(dim) for name, dim in list(elders.items())})
    if elders:
        others = [new for line in others for new in lines_of(rename(line.condition), line.sources)]
    return equations, others


def _subject(condition: Cond) -> tuple[Condition, Atom, Cond] | None:
    """`(guard, size, body)`, if the condition is `guard or body`, and only `body` speaks of `size`, and of no other."""
    if len(symbols := condition.symbols) == 1:
        (size,) = symbols
        return (False, size, condition) if size.kind == SIZE else None
    if not isinstance(condition, Junction) or condition.is_and:
        return None
    telling = [part for part in condition.parts if not (is_bound(part) and getattr(part, "value", None) == 0)]
    size = max((telling or condition.parts)[-1].symbols)
    body = any_of([part for part in condition.parts if size in part.symbols])
    if not isinstance(body, Cond) or len(body.symbols) > 1 or size.kind != SIZE:
        return None
    return any_of([part for part in condition.parts if size not in part.symbols]), size, body


def _is_linear(condition: Cond) -> bool:
    if isinstance(condition, Junction):
        return all(map(_is_linear, condition.parts))
    return isinstance(condition, Literal) and condition.size == len(condition.poly.terms)


class _Simplifying:
    def __init__(self, given: Sequence[Condition], inquiry: Inquiry) -> None:
        self._given = [part for each in given for part in parts_of(each, is_and=True) if isinstance(part, Cond)]
        self._inquiry = inquiry
        self._fitted: set[frozenset[Cond]] = set()
        self._inseparable: set[Cond] = set()

    def run(self, lines: list[Line]) -> list[Line]:
        lines = self._tabulated(lines)
        for _ in range(_MOST_ROUNDS):
            before = [line.condition for line in lines]
            lines = self._tabulated(self._under_bounds(lines))
            lines = self._tabulated(self._revised(self._pruned(lines)))
            if before == [line.condition for line in lines]:
                break
        return self._pruned(lines)

    def _tabulated(self, lines: list[Line]) -> list[Line]:
        """With the lines on each single size, under each guard, as bounds and residues."""
        groups: dict[tuple[Condition, Atom], list[Line]] = {}
        others: dict[Cond, Line] = {}
        for line in lines:
            if subject := _subject(line.condition):
                groups.setdefault(subject[:2], []).append(Line(subject[2], line.sources))
            else:
                others.setdefault(line.condition, line)
        result = []
        for (guard, size), group in groups.items():
            if frozenset([line.condition for line in group]) not in self._fitted:
                try:
                    group = fitted_or_merged(size, group)
                except NeverError:
                    result += lines_of(guard, group[-1].sources)
                    continue
                self._fitted.add(frozenset([line.condition for line in group]))
            result += [new for line in group for new in lines_of(any_of([guard, line.condition]), line.sources)]
        return [*result, *others.values()]

    def _under_bounds(self, lines: list[Line]) -> list[Line]:
        """With the lines on several sizes simplified under those on one, and formulas under plain alternatives too."""
        singles = [line for line in lines if _is_single(line.condition)]
        if len(singles) == len(lines):
            return lines
        bounds: dict[Atom, list[Cond]] = {}
        for line in singles:
            bounds.setdefault(min(line.condition.symbols), []).append(line.condition)
        others = [line for line in lines if not _is_single(line.condition)]
        choices = [each for each, _ in others if isinstance(each, Junction) and _is_linear(each)]
        neighbours = Neighbours(choices)
        result = singles
        for line in others:
            condition = line.condition
            facts = [each for size in sorted(condition.symbols) for each in bounds.get(size, ())]
            if not _is_linear(condition):
                facts += [choices[each] for each in neighbours.among(condition.symbols)]
            simpler = self._inquiry.simplified(condition, facts) if condition.size <= _LARGEST_LINE else condition
            grew = isinstance(simpler, Cond) and simpler.size > condition.size
            result += [line] if grew else lines_of(simpler, line.sources)
        return result

    def _contexts(self, lines: list[Line | None], order: Sequence[int]) -> Iterator[tuple[int, Line, list[Cond]]]:
        """Each line, with what may be taken for granted around it. The caller may replace or drop it meanwhile."""
        neighbours = Neighbours([line.condition for line in lines if line] if order else [])
        for position in order:
            if (line := lines[position]) and line.condition.size <= _LARGEST_LINE:
                near = [lines[each] for each in neighbours.around(position, partial(_may_lean_on, lines, position))]
                yield position, line, [*self._given, *[each.condition for each in near if each]]

    def _pruned(self, lines: list[Line]) -> list[Line]:
        """Without the lines that the others imply: one at a time, the longest first, as two may imply each other."""
        kept: list[Line | None] = [*lines]
        # A table has already left nothing to spare among the lines on a size that no other line mentions.
        entangled = {symbol for line in lines if not _is_single(line.condition) for symbol in line.condition.symbols}
        entangled.update([symbol for each in self._given for symbol in each.symbols])
        rounded = [symbol for line in lines if not is_bound(line.condition) for symbol in line.condition.symbols]
        entangled.update([symbol for symbol, count in Counter(rounded).items() if count > 1])
        doubtful = [i for i, line in enumerate(lines) if not entangled.isdisjoint(line.condition.symbols)]
        doubtful.sort(key=lambda i: (-lines[i].condition.size, -i))
        for position, line, context in self._contexts(kept, doubtful):
            if is_bound(line.condition):  # it says more to a reader than a product that implies it
                context = [each for each in context if _is_linear(each) or each in self._given]
            if self._inquiry.never(*context, negate(line.condition)):
                kept[position] = None
        return [line for line in kept if line]

    def _revised(self, lines: list[Line]) -> list[Line]:
        """With each line made shorter, where the others allow it."""
        revised: list[Line | None] = [*lines]
        complex_ones = [
            i for i, line in enumerate(lines) if isinstance(line.condition, Junction) or not _is_linear(line.condition)
        ]
        for position, line, context in self._contexts(revised, complex_ones):
            condition = tightened(line.condition, context, self._inquiry)
            if not _is_linear(condition) and condition not in self._inseparable:
                self._inseparable.add(condition)
                condition = separated(condition, context, self._inquiry)
            revised[position] = Line(condition, line.sources)
        return [new for line in revised if line for new in _distributed(line)]


def _may_lean_on(lines: Sequence[Line | None], position: int, other: int) -> bool:
    """What is defined only at some sizes must not displace the earlier line that keeps to those."""
    line, premise = lines[position], lines[other]
    if line is None or premise is None or premise.condition.size > _LARGEST_PREMISE:
        return False
    return not premise.condition.flags & HAS_PARTIAL or (other < position and bool(line.condition.flags & HAS_PARTIAL))


def _is_single(condition: Cond) -> bool:
    return len(condition.symbols) == 1 and not condition.flags & HAS_PARTIAL


def _distributed(line: Line) -> list[Line]:
    """`batch == 0 or (a and b)` as two lines, where `a` and `b` are each on one size, so that tables can take them."""
    *guards, last = parts_of(line.condition, is_and=False)
    parts = parts_of(last, is_and=True)
    if not all(map(is_bound, guards)) or not all(isinstance(part, Cond) and _is_single(part) for part in parts):
        return lines_of(line.condition, line.sources)
    return [new for part in parts for new in lines_of(any_of([*guards, part]), line.sources)]
