"""What is assumed in a scope, kept in a form that makes simplifying cheap."""

from __future__ import annotations

from math import inf, lcm
from typing import Any

from relsolve.dims import ranges as sets
from relsolve.dims.conditions import Cond, Condition, Junction, Literal, any_of, negate, within
from relsolve.dims.expr import (
    DIV,
    HAS_OPAQUE,
    SYMBOLS,
    Atom,
    Dim,
    Expr,
    Monomial,
    collect,
    plus,
    same,
    symbols_of,
    without_term,
)
from relsolve.dims.ranges import Ranges
from relsolve.prover.algebra.products import named_broadcast, sides_of
from relsolve.prover.algebra.simplifier import Simplifier
from relsolve.prover.algebra.splitting import split

_MOST_SUMMANDS = 4
_FEW_CLAUSES = 8
_MOST_KEPT_CASES = 32  # each is a copy of the facts


class Facts(Simplifier):
    """A growing set of assumptions. Everything here is algebra: it never calls Z3, and it may fail to decide."""

    __slots__ = ("_seniority", "consistent")

    def __init__(self, *, thorough: bool = True) -> None:
        super().__init__(thorough=thorough)
        self.consistent = True  # false once the assumptions are seen to contradict each other
        self._seniority: dict[Atom, int] = {}

    def declare(self, dim: Expr) -> None:
        """Of two symbols that turn out equal, the one declared first names both."""
        for symbol in sorted(dim.symbols):
            self._seniority.setdefault(symbol, len(self._seniority))

    def emptied(self) -> Facts:
        """No facts, but the same declarations."""
        other = Facts(thorough=self.thorough)
        other._seniority = self._seniority
        return other

    def copy(self) -> Facts:
        """The same facts, free to grow apart."""
        other = self.emptied()
        other.consistent, other.nesting, other.bounded = self.consistent, self.nesting, self.bounded
        other.known, other.decided = self.known.copy(), self.decided.copy()
        other.rules, other.multiples = self.rules.copy(), self.multiples.copy()
        other.residues, other.clauses = self.residues.copy(), self.clauses.copy()
        other.period, other.bounds.known = self.period, other.known
        return other

    def supposing(self, condition: Condition, *, nests: bool = True) -> Facts | None:
        key = (condition, nests)
        if key not in self._cases:
            other = self.copy()
            other.nesting += 1
            is_possible = other.assume(condition)
            other.nesting -= not nests
            if len(self._cases) >= _MOST_KEPT_CASES:
                self._cases.clear()
            self._cases[key] = other if is_possible else None
        return self._cases[key]  # type: ignore[no-any-return]

    def assume(self, condition: Condition, learnt: list[Cond] | None = None) -> bool:
        """Add a fact; false if the facts now contradict each other.

        `learnt` gathers what is stored on the way: once `u == n`, the older `u >= 5` comes back as `n >= 5`.
        """
        pending = [condition]
        while pending and self.consistent:
            fact = self.condition(pending.pop())
            if type(fact) is bool:
                self.consistent = fact
            elif type(fact) is Junction and fact.is_and:
                pending.extend(reversed(fact.parts))
            else:
                if learnt is not None:
                    learnt.append(fact)
                if type(fact) is Literal:
                    if again := self._learn(fact):
                        self.decided.clear()  # or each would be dropped as proved by itself
                        pending.extend(again)
                elif isinstance(fact, Junction):
                    pending.extend(self._resolvents(fact))
                    self.clauses[fact] = None
                self.forget()
        return self.consistent

    def _resolvents(self, clause: Junction) -> list[Condition]:
        """With `a or b`, an older `not a or b or c` says `b or c`."""
        shorter, parts = [], set(clause.parts)
        for older in () if self.is_crowded else self.clauses:
            own = parts.difference(older.parts)
            if len(own) == 1 and (opposite := negate(*own)) in set(older.parts):
                shorter.append(any_of([part for part in older.parts if part is not opposite]))
        return shorter

    def _learn(self, literal: Literal) -> list[Condition]:
        """Store the literal; return the facts that have to be looked at again."""
        poly = literal.poly
        ranges = literal.ranges
        if poly in self.known:
            ranges = sets.intersection(ranges, self.known[poly])
        possible = sets.intersection(ranges, (self.bounds.refined(poly),))
        if not possible:
            return [False]
        self.bounded |= ranges[-1][1] != inf or poly.atom is None
        if possible[0][0] == possible[-1][1]:
            if named := named_broadcast(literal):
                return self._reopened(poly.symbols) + self._name(literal, *named)
            return self._positive_factors(literal) + self._equate(poly, int(possible[0][0]))
        again = self._reopened(poly.symbols)
        self.known[poly] = ranges
        # A fact about a size that depends on data settles nothing about the others.
        if 1 < len(poly.terms) <= _MOST_SUMMANDS and not poly.depth and not poly.flags & HAS_OPAQUE:
            return again + self._bound_summands(poly, possible)
        return again

    def _reopened(self, symbols: frozenset[Atom]) -> list[Condition]:
        """Take out the clauses that a fact on these symbols may settle: among many, only those that have them all."""
        if not self.clauses:
            return []
        is_apart = symbols.isdisjoint if len(self.clauses) <= _FEW_CLAUSES else lambda others: not symbols <= others
        touched: list[Any] = [clause for clause in self.clauses if not is_apart(clause.symbols)]
        for clause in touched:
            del self.clauses[clause]
        return touched

    def _bound_summands(self, poly: Expr, ranges: Ranges) -> list[Condition]:
        """`past + seq <= 1024` bounds `seq` too."""
        for monomial, factor in poly.terms:
            if len(monomial) == 1:
                symbol = monomial[0].dim
                least, most = self.bounds.plain(without_term(poly, monomial))
                implied = sets.preimage(((ranges[0][0] - most, ranges[-1][1] - least),), factor, 0)
                narrowed = sets.intersection(implied, self.known.get(symbol, (sets.EVERYTHING,)))
                if not narrowed:
                    return [False]
                self.known[symbol] = narrowed
        return []

    def _name(self, literal: Literal, name: Expr, formula: Expr) -> list[Condition]:
        """Let the name stand for the broadcast, and keep what that says of each argument."""
        assert formula.atom
        self.known[literal.poly], self.rules[formula.atom] = sets.ZERO, name
        cases = split(literal)
        return [within(name, (self.bounds.plain(formula),)), cases is None or cases]

    def _positive_factors(self, literal: Literal) -> list[Condition]:
        """Where `a*b == c*d` and one side is positive, no factor of the other is 0."""
        sides = [collect({side: 1}) for side in sides_of(literal) or ()] if literal.size > 2 else []
        doubtful = [side for side in sides if self.bounds.plain(side)[0] < 1]
        return [within(doubtful[0], sets.NONZERO)] if len(doubtful) == 1 else []

    def _equate(self, poly: Expr, value: int) -> list[Condition]:
        """Turn `poly == value` into a rewrite of one of its terms."""
        monomial, factor = max(poly.terms, key=lambda term: self._expendability(term[0], term[1], poly))
        sign = 1 if factor > 0 else -1
        rest = plus(sign * value, without_term(poly, monomial), -sign)
        atom = monomial[0]
        is_alone = abs(factor) == len(monomial) == 1 and (isinstance(rest, int) or atom not in rest.key)
        if is_alone and atom.kind in SYMBOLS:
            return self._reopened(frozenset(monomial)) + self._eliminate(atom, rest)
        again = self._reopened(poly.symbols)
        self.known[poly] = ((value, value),)
        if is_alone:
            self.rules[atom] = rest
            return [*again, within(rest, self.known.get(atom.dim) or (self.bounds.plain(atom.dim),))]
        self.multiples[monomial] = (abs(factor), rest)
        if len(monomial) == 1 and atom.kind == DIV and same(atom.args[1], abs(factor)):
            self._learn_residue(atom.args[0], abs(factor), atom.args[0] - rest)
        return again

    def _learn_residue(self, numerator: Expr, modulus: int, remainder: Dim) -> None:
        if not isinstance(remainder, int):
            return
        residue = (remainder - numerator.const) % modulus
        old_modulus, old_residue = self.residues.get(numerator.terms, (1, 0))
        if old_modulus % modulus and old_modulus < 1 << 12:
            both = lcm(old_modulus, modulus)
            for candidate in range(residue, both, modulus):
                if candidate % old_modulus == old_residue:
                    self.residues[numerator.terms] = (both, candidate)
                    self.period = lcm(self.period, both)

    def _expendability(self, monomial: Monomial, factor: int, poly: Expr) -> tuple[object, ...]:
        """Rewrite opaque sizes first; then a symbol that is a sum of the rest; then what is most complex."""
        atom = monomial[-1]
        solvable = abs(factor) == len(monomial) == 1 and atom.kind in SYMBOLS and poly.key.count(atom) == 1
        is_sum = solvable and sum([other * factor > 0 for _, other in poly.terms]) == 1
        divisor = atom.args[1] if atom.kind == DIV and type(atom.args[1]) is int else 0
        size, opaque = 0, False
        for part in monomial:
            size, opaque = size + part.size, opaque or part.flags & HAS_OPAQUE != 0
        return opaque, is_sum, opaque and solvable, size, divisor, solvable, self._seniority.get(atom, inf), monomial

    def _eliminate(self, symbol: Atom, replacement: Dim) -> list[Condition]:
        """Replace a symbol everywhere; return the facts that spoke of it."""
        again = [within(replacement, (self.bounds.plain(symbol.dim),))]
        again += [within(poly, self.known.pop(poly)) for poly in self.known.mentioning(symbol)]
        # Each of these rewrites came from one of those facts, and comes back with it.
        for atom, rest in list(self.rules.items()) if len(again) > 1 else ():
            if atom.kind not in SYMBOLS and symbol in symbols_of(atom.dim, rest):
                del self.rules[atom]
        for monomial, (_, rest) in list(self.multiples.items()) if len(again) > 1 else ():
            if symbol in symbols_of(collect({monomial: 1}), rest):
                del self.multiples[monomial]
        self.rules[symbol] = replacement
        return again
