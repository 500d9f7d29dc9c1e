"""Turning conditions into polynomial inequalities, and splitting cases until each is solved or impossible."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Self, TypeAlias

from relsolve.dims import Cond, Condition, Dim, equal
from relsolve.dims.bounds import interval
from relsolve.dims.conditions import Junction, Literal, at_least, parts_of
from relsolve.dims.expr import BITS, DIV, HAS_BITS, HAS_CHOICE, IF, POW2, SIGNED, SYMBOLS, Atom
from relsolve.dims.ranges import Interval
from relsolve.prover.algebra.bitwise import bit_cases, bit_facts, in_common_bits, operands
from relsolve.prover.algebra.box import Box
from relsolve.prover.algebra.splitting import choice_cases
from relsolve.prover.cases import polynomials as polys
from relsolve.prover.cases.branching import Branching
from relsolve.prover.cases.inequalities import ContradictionError, System
from relsolve.prover.cases.polynomials import Poly
from relsolve.prover.meter import Meter

if TYPE_CHECKING:
    from relsolve.prover.procedures.procedure import Decision

_Branch: TypeAlias = Callable[["_Case"], None]  # narrows a copy of a case

_WORK_PER_CONDITION = 15
_WORK_PER_BIT_NODE = 20
_BOUNDED_BITS_SHARE = 8  # bit-vectors do better there, as on a swizzle of 32-bit offsets


class _Fork(Exception):
    """Going on needs a case split. The branches cover every possibility."""

    def __init__(self, *branches: _Branch) -> None:
        self.branches = branches


class _Case(System):
    """A system, the polynomials that stand for atoms in it, and the conditions that it has yet to take in."""

    __slots__ = ("expansions", "interval", "pending", "picks", "values")

    def __init__(self, meter: Meter) -> None:
        super().__init__(meter)
        self.interval: Callable[[Dim], Interval] = interval  # bounds that all the conditions imply
        self.pending: list[Cond] = []
        self.expansions: tuple[tuple[Poly, Poly], ...] = ()  # a numerator, and divisor*quotient + remainder
        self.values: dict[Atom, Poly] = {}
        self.picks: dict[Atom, Dim] = {}  # the argument that a choice takes; the sign of a quotient's divisor

    def copy(self) -> Self:
        other = super().copy()
        other.pending, other.values, other.picks = self.pending.copy(), self.values.copy(), self.picks.copy()
        other.expansions, other.interval = self.expansions, self.interval
        return other

    def advance(self) -> Sequence[_Branch]:
        """Take in what needs no split; return the first split that the rest needs."""
        forks = []
        pending, self.pending = self.pending, []
        self.meter.spend(_WORK_PER_CONDITION * len(pending))
        for condition in pending:
            try:
                self._impose(condition)
            except _Fork as fork:
                forks.append((condition, fork.branches))
        self.pending = [condition for condition, _ in forks]
        return min([branches for _, branches in forks], key=lambda branches: len(branches) > 1, default=())

    def sizes(self, solution: System) -> dict[str, int]:
        """The sizes at which every variable of `solution`, a narrower copy of this case, is 0."""
        symbols = [atom for atom in self.values if atom.kind in SYMBOLS]
        return {symbol.name: solution.current(self.values[symbol]).get((), 0) for symbol in symbols}

    def _impose(self, condition: Cond) -> None:
        if isinstance(condition, Junction):
            if not any(map(self._is_evident, condition.parts)):
                raise _Fork(*[partial(_Case._suppose, condition=part, instead=condition) for part in condition.parts])
            return
        assert isinstance(condition, Literal)
        poly = self._poly(condition.poly)
        least, most = _extent(poly)
        open_ranges = [(low, high) for low, high in condition.ranges if low <= most and high >= least]
        if not open_ranges:
            raise ContradictionError
        if len(open_ranges) > 1:
            raise _Fork(*[partial(_Case._confine, poly=poly, to=part, instead=condition) for part in open_ranges])
        self.confine(poly, open_ranges[0])
        self.settle()

    def _is_evident(self, condition: Cond) -> bool:
        if not isinstance(condition, Literal) or condition.depth:
            return False
        least, most = _extent(self._poly(condition.poly))
        return any(low <= least and most <= high for low, high in condition.ranges)

    def _suppose(self, condition: Condition, instead: Cond | None = None) -> None:
        if condition is False:
            raise ContradictionError
        parts = [part for part in parts_of(condition, is_and=True) if isinstance(part, Cond)]
        self.pending = parts + [other for other in self.pending if other is not instead]

    def _confine(self, poly: Poly, to: Interval, instead: Cond) -> None:
        self._suppose(True, instead)
        self.confine(poly, to)

    def _poly(self, dim: Dim) -> Poly:
        if isinstance(dim, int):
            return polys.constant(dim)
        atoms = dict.fromkeys([atom for monomial, _ in dim.terms for atom in monomial])
        for atom in sorted(atoms, key=lambda atom: atom.size) if dim.depth else atoms:
            if atom not in self.values:
                self._define(atom)
        for atom in atoms:
            self.values[atom] = self.current(self.values[atom])
        sums: Poly = {(): dim.const}
        for monomial, factor in dim.terms:
            term = self.values[monomial[0]]
            for atom in monomial[1:]:
                term = polys.times(term, self.values[atom], self.meter)
            self.meter.spend(2 + len(term))
            for product, own in term.items():
                sums[product] = sums.get(product, 0) + factor * own
        poly = {product: own for product, own in sums.items() if own}
        for expansion in self.expansions:
            poly = self._expanded(poly, *expansion)
        return poly

    def _expanded(self, poly: Poly, numerator: Poly, expansion: Poly) -> Poly:
        """`poly` with `expansion` in place of each whole `numerator` that it has."""
        numerator, expansion = self.current(numerator), self.current(expansion)
        varying = polys.offset(numerator, -numerator.get((), 0))
        if not varying or numerator == expansion:
            return poly
        multiple, _ = polys.divide(poly, varying, self.meter)
        return polys.plus(poly, polys.times(multiple, polys.plus(expansion, numerator, -1), self.meter))

    def _define(self, atom: Atom) -> None:
        if atom.kind == SIGNED:
            raise _Fork(*[partial(_Case._give_sign, symbol=atom, sign=sign) for sign in (1, -1)])
        if atom.kind in SYMBOLS:
            self.values[atom] = self.variable()
        elif atom.kind == DIV:
            self._define_quotient(atom)
        elif atom in self.picks:
            self.values[atom] = self._poly(self.picks[atom])
        elif atom.kind in BITS:
            self._define_bits(atom)
        else:
            self.meter.spend(len(atom.args) * atom.size)
            for arg in atom.args if atom.kind != IF else ():
                self._poly(arg)  # inner choices first: their picks often settle this one
            raise _Fork(*[partial(_Case._pick, atom=atom, pick=pick, when=when) for when, pick in choice_cases(atom)])

    def _define_bits(self, atom: Atom) -> None:
        """Exactly if an operand has few values. Else by bounds alone, and the ladder discards a false solution."""
        self.meter.spend(_WORK_PER_BIT_NODE * atom.size)
        if (cases := bit_cases(atom, self.interval)) is not None:
            self.meter.spend(len(cases) * atom.size)
            raise _Fork(*[partial(_Case._pick, atom=atom, pick=pick, when=when) for when, pick in cases])
        if atom.kind != POW2:
            common, value = in_common_bits(atom, *operands(atom, self.interval))
            if common != atom:
                self.values[atom] = self._poly(value)
                return
        low, high = self.interval(atom.dim)
        signs = (1,) if low >= 0 else (1, -1)
        raise _Fork(*[partial(_Case._relax, atom=atom, sign=sign, to=(low, high)) for sign in signs])

    def _relax(self, atom: Atom, sign: int, to: Interval) -> None:
        self._give_sign(atom, sign)
        self.confine(self.values[atom], to)
        self._suppose(bit_facts(atom))

    def _signed_variable(self, sign: int) -> Poly:
        """Any integer that is at least 0, or any that is negative."""
        return self.variable() if sign > 0 else polys.plus({(): -1}, self.variable(), -1)

    def _give_sign(self, symbol: Atom, sign: int) -> None:
        self.values[symbol] = self._signed_variable(sign)

    def _pick(self, atom: Atom, pick: Dim, when: Condition) -> None:
        self.picks[atom] = pick
        self._suppose(when)

    def _define_quotient(self, atom: Atom) -> None:
        self._poly(atom.args[0])  # defining its atoms may change the divisor's variables
        divisor, numerator = self._poly(atom.args[1]), self._poly(atom.args[0])
        sign = 1 if polys.is_positive(divisor) else self.picks.get(atom)
        if not isinstance(sign, int):
            signs = [(1, at_least(atom.args[1], 1)), (-1, at_least(-1, atom.args[1])), (0, equal(atom.args[1], 0))]
            raise _Fork(*[partial(_Case._pick, atom=atom, pick=sign, when=when) for sign, when in signs])
        if sign == 0 or not divisor:
            self.values[atom] = {}
            return
        if sign < 0:
            numerator, divisor = polys.negated(numerator), polys.negated(divisor)
        whole, rest = polys.divide(numerator, divisor, self.meter)
        if not polys.degree(divisor):  # round the constant down, not towards 0
            carried = rest.get((), 0) // divisor[()]
            whole, rest = polys.offset(whole, carried), polys.offset(rest, -carried * divisor[()])
        if not polys.is_nonnegative(rest) and polys.is_nonnegative(lifted := polys.plus(rest, divisor)):
            whole, rest = polys.offset(whole, -1), lifted
        divide = partial(_Case._divide, atom=atom, whole=whole, rest=rest, divisor=divisor)
        if not polys.is_nonnegative(rest):
            raise _Fork(partial(divide, sign=1), partial(divide, sign=-1))
        if polys.is_positive(polys.plus(divisor, rest, -1)):
            self.values[atom] = whole
        else:
            divide(self, sign=1)
            self.settle()

    def _divide(self, atom: Atom, whole: Poly, rest: Poly, divisor: Poly, sign: int) -> None:
        """`rest == divisor*quotient + remainder`, with `0 <= remainder < divisor`."""
        quotient, remainder = self._signed_variable(sign), self.variable()
        self.values[atom] = polys.plus(whole, quotient)
        expansion = polys.plus(polys.times(divisor, quotient, self.meter), remainder)
        rows = list(self.rows.values())
        self.require_zero(polys.plus(rest, expansion, -1))
        if not self.is_eager and self.current(rest) != self.current(expansion):
            # No variable could stand for the expansion, as in `3*n` or `a*b`; it is put in by division instead.
            self.expansions += ((rest, expansion),)
            for row in rows:
                self.require(self._expanded(self.current(row), rest, expansion))
        room = polys.offset(polys.plus(divisor, remainder, -1), -1)
        if [len(product) for product, own in self.current(divisor).items() if product and own == 1] == [1]:
            self.require_zero(polys.plus(room, self.variable(), -1))  # even if the divisor is known to be large
        else:
            self.require(room)


def _extent(poly: Poly) -> Interval:
    const = poly.get((), 0)
    signs = {own > 0 for product, own in poly.items() if product}
    return (-inf if False in signs else const), (inf if True in signs else const)


def _urgency(condition: Cond) -> tuple[bool, bool, bool, int]:
    """Plain bounds first, then equations, which make later quotients exact."""
    is_equation = isinstance(condition, Literal) and condition.value is not None
    return bool(condition.flags & HAS_CHOICE), condition.depth > 0, not is_equation, condition.size


def _explore(root: _Case) -> Decision:
    cases = [root]
    systems: deque[tuple[_Case, Branching]] = deque()
    while cases:
        case = cases.pop()
        try:
            branches = case.advance()
        except ContradictionError:
            continue
        if branches:
            cases += reversed(case.narrowed(branches))
        elif case.violated():
            systems += [(case, Branching(system)) for system in case.narrowed([System.become_eager])]
        else:
            return case.sizes(case)
    while systems:  # in turns, since a search may never end
        case, search = systems.popleft()
        if (solution := search.step()) is not None:
            return case.sizes(solution)
        if search.is_open:
            systems.append((case, search))
    return False


def decide(conditions: Sequence[Cond], budget: int) -> Decision:
    """As `Procedure.decide`."""
    bounds: Callable[[Dim], Interval] = interval
    if any(condition.flags & HAS_BITS for condition in conditions):
        box = Box(conditions)
        bounds, budget = box.interval, budget if box.sides() is None else budget // _BOUNDED_BITS_SHARE
    for is_eager in (True, False):  # each way decides much that the other can't
        root = _Case(Meter(budget // 2))
        root.is_eager, root.interval, root.pending = is_eager, bounds, sorted(conditions, key=_urgency)
        with suppress(OverflowError):
            return _explore(root)
    return None
