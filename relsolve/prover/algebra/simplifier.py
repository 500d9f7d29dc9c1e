"""Simplifying dims and conditions under facts. The result is equal to the original wherever the facts hold."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations, starmap
from typing import Any

from relsolve.dims import ranges as sets
from relsolve.dims.bounds import Intervals
from relsolve.dims.choices import broadcast, extremum, if_else
from relsolve.dims.conditions import Cond, Condition, Junction, Literal, all_of, any_of, equal, junction, negate, within
from relsolve.dims.cycles import as_staircase
from relsolve.dims.division import cancel
from relsolve.dims.evaluation import map_atoms, rebuild
from relsolve.dims.expr import (
    BROADCAST,
    DIV,
    HAS_CHOICE,
    HAS_DIV,
    HAS_OPAQUE,
    HAS_PARTIAL,
    IF,
    MAX,
    MIN,
    SYMBOLS,
    Atom,
    Dim,
    Expr,
    Monomial,
    Terms,
    all_terms,
    collect,
    flags_of,
    plus,
    same,
    size_of,
    without_term,
)
from relsolve.dims.known import Known
from relsolve.dims.ranges import Interval, Ranges
from relsolve.prover.algebra.digits import without_low_digits, without_overlap
from relsolve.prover.algebra.echoes import without_echoes
from relsolve.prover.algebra.products import adds_nothing, named_broadcast, paired, same_broadcast, sides_of
from relsolve.prover.algebra.splitting import split

_MOST_NESTED_CASES = 2
_MOST_CASES = 8
_MOST_CLAUSES = 24
_MOST_BROADCAST = 4
_MOST_REWRITES = 64
_READABLE_SIZE = 12
_CASES = HAS_CHOICE | HAS_PARTIAL


class Simplifier:
    """The queries of `Facts`, which fills in the fields."""

    __slots__ = (
        "_atoms",
        "_cases",
        "_conditions",
        "_dims",
        "bounded",
        "bounds",
        "clauses",
        "decided",
        "known",
        "multiples",
        "nesting",
        "period",
        "residues",
        "rules",
        "thorough",
    )

    def __init__(self, *, thorough: bool) -> None:
        self.thorough = thorough  # whether to reason by cases on conditions, which a solver seldom gains by
        self.decided: dict[Cond, bool] = {}  # more facts don't change these
        self.known = Known()
        self.rules: dict[Atom, Dim] = {}  # atom == dim
        self.multiples: dict[Monomial, tuple[int, Dim]] = {}  # factor*monomial == dim
        self.residues: dict[Terms, tuple[int, int]] = {}  # terms % modulus == residue
        self.period = 1  # a multiple of each of those moduli
        self.clauses: dict[Junction, None] = {}  # disjunctions
        self.bounded = thorough  # whether to look for quotients that can have one value only
        self.nesting = 0  # how many case splits deep these facts are
        self.forget()

    def forget(self) -> None:
        """Drop what was cached under fewer facts."""
        self.bounds = Intervals(self.known)
        self._atoms: dict[Atom, Dim | None] = {}
        self._dims: dict[Expr, Dim] = {}
        self._conditions: dict[Cond, Condition] = {}
        self._cases: dict[tuple[Condition, bool], Any] = {}

    @property
    def is_crowded(self) -> bool:
        """Whether there are too many facts to try cases: each case looks at them all again."""
        return len(self.clauses) > _MOST_CLAUSES

    def supposing(self, condition: Condition, *, nests: bool = True) -> Simplifier | None:
        """These facts in the case that `condition` holds, or `None` if there is seen to be no such case.

        Callers share it, so it is for queries only. Unless it `nests`, it may split cases as deeply as these facts may.
        """
        raise NotImplementedError

    def interval(self, dim: Dim) -> Interval:
        """Bounds on `dim`."""
        return self.bounds.refined(self.dim(dim))

    def proves(self, condition: Condition) -> bool:
        """Whether `condition` is seen to hold. False says nothing."""
        return self.condition(condition) is True

    def dim(self, dim: Dim) -> Dim:
        """The simplest form found for `dim`."""
        if type(dim) is not Expr:
            return dim
        if not (self.rules or self.multiples) and not (dim.depth and (self.bounded or dim.flags & _CASES)):
            return dim
        result = self._dims.get(dim)
        if result is None:
            result = map_atoms(dim, self._atom)
            if self.multiples:
                result = self._rewrite_multiples(result)
            if type(result) is Expr and result.flags & HAS_CHOICE:
                result = _absorbed(result)
            self._dims[dim] = result
        return result

    def _atom(self, atom: Atom) -> Dim | None:
        if atom in self._atoms:
            return self._atoms[atom]
        self._atoms[atom] = result = None  # a rewrite that leads back here stops here
        if atom in self.rules:
            result = self.dim(self.rules[atom])
        elif atom.depth:
            result = self._compound(atom)
            if not isinstance(result, int):
                result = None if result.atom == atom else self.dim(result)
        self._atoms[atom] = result
        return result

    def _compound(self, atom: Atom) -> Dim:
        if atom.kind == IF:
            return self._conditional(*atom.args)
        args = [self.dim(arg) for arg in atom.args]
        if atom.kind in (MIN, MAX):
            return extremum(atom.kind, args, self.interval)
        if atom.kind == BROADCAST:
            return self._broadcast(args)
        if not all(map(same, args, atom.args)):
            return rebuild(atom.kind, args)
        itself = atom.dim
        low, high = self.bounds.plain(itself)
        if low == high:
            return int(low)
        if atom.kind != DIV:
            return without_overlap(atom, self.bounds.refined)
        numerator, divisor = args
        if not isinstance(divisor, int):
            if self.bounds.refined(numerator)[0] >= 0 and self.bounds.refined(divisor - numerator)[0] > 0:
                return 0
        elif isinstance(numerator, Expr) and numerator.const and (left := self._remainder(atom)) is not None:
            # Where x % k is known, (x + c)//k is x//k plus a constant.
            return (numerator - numerator.const) // divisor + (left < numerator.const)
        elif self.thorough and isinstance(numerator, Expr):
            return without_low_digits(atom, self.bounds.refined)
        return itself

    def _remainder(self, quotient: Atom) -> int | None:
        """What the division leaves, if that is known."""
        numerator, k = quotient.args
        if type(k) is not int:
            return None
        modulus, residue = self.residues.get(numerator.terms, (1, 0))
        return None if modulus % k else int((residue + numerator.const) % k)

    def _conditional(self, test: Condition, then: Dim, otherwise: Dim) -> Dim:
        test = self.condition(test)
        if isinstance(test, bool):
            return self.dim(then if test else otherwise)
        picks = [self.dim(then), self.dim(otherwise)]
        if test.flags & HAS_DIV and (rounded := self._rounded(if_else(test, *picks))) is not None:
            return rounded
        if self.nesting < (_MOST_NESTED_CASES if self.thorough else 1):
            for side, guard in enumerate((test, negate(test))):
                case = self.supposing(guard)
                other = picks[1 - side]
                # The other pick can stand in for this one only if it is defined here too.
                if case is None or (not flags_of(other) & HAS_PARTIAL and same(case.dim(picks[side] - other), 0)):
                    return other
                if flags_of(picks[side]) & (HAS_CHOICE | HAS_DIV):
                    picks[side] = case.dim(picks[side])
        return if_else(test, *picks)

    def _rounded(self, choice: Dim) -> Dim | None:
        if isinstance(choice, int) or len(choice.symbols) > 1 or choice.flags & HAS_PARTIAL:
            return None
        least = self.bounds.plain(min(choice.symbols).dim)[0]
        return as_staircase(choice, least) if isinstance(least, int) else None

    def _broadcast(self, args: list[Dim]) -> Dim:
        kept = []
        for arg in dict.fromkeys(args):
            is_one: Condition | None
            if type(arg) is Expr and arg.atom and not arg.depth:  # there may be hundreds of names: make no literal
                is_one = self._decide(arg, sets.ONE, self.bounds.plain(arg))
            else:
                is_one = self.condition(equal(arg, 1))
            if is_one is False:
                return arg
            if is_one is not True:
                kept.append(arg)
        for arg in sorted(kept, key=size_of, reverse=True) if len(kept) <= _MOST_BROADCAST else ():
            others = [each for each in kept if each is not arg]
            is_lesser = self.bounds.plain(arg)[0] >= 1 and any(self.interval(each - arg)[0] >= 0 for each in others)
            if is_lesser or (others and self.proves(adds_nothing(arg, others))):
                kept = others
        return broadcast(*kept)

    def _rewrite_multiples(self, dim: Dim) -> Dim:
        for _ in range(_MOST_REWRITES):
            if isinstance(dim, int):
                break
            for monomial, factor in dim.terms:
                smaller = self._rewritten(dim, monomial, factor)
                if smaller is not None and size_of(smaller) <= dim.size:
                    break
            else:
                break
            dim = smaller
        return dim

    def _rewritten(self, dim: Expr, monomial: Monomial, factor: int) -> Dim | None:
        """`dim` with this term rewritten, if it is a multiple of something known."""
        for atom in monomial if self.residues else ():
            if atom.kind == DIV and (left := self._remainder(atom)) is not None and not factor % atom.args[1]:
                numerator, k = atom.args
                cofactor = collect({cancel(monomial, (atom,)): factor // k})
                return dim + cofactor * (numerator - left - k * atom.dim)  # type: ignore[no-any-return]
        patterns: Iterable[Monomial] = self.multiples
        if len(self.multiples) > 1 << len(monomial):
            parts = [part for count in range(len(monomial), 0, -1) for part in combinations(monomial, count)]
            patterns = filter(self.multiples.__contains__, parts)
        for pattern in patterns:
            multiple, value = self.multiples[pattern]
            if not factor % multiple and len(others := cancel(monomial, pattern)) + len(pattern) == len(monomial):
                return dim + collect({others: factor // multiple}) * (value - collect({pattern: multiple}))
        return None

    def condition(self, condition: Condition) -> Condition:
        """The simplest form found for `condition`: a `bool` if the facts decide it."""
        if type(condition) is bool:
            return condition
        result: Condition | None = self.decided.get(condition)
        if result is None and (result := self._conditions.get(condition)) is None:
            self._conditions[condition] = condition
            if type(condition) is Literal:
                result = self._literal(condition)
            else:
                assert isinstance(condition, Junction)
                result = self._junction(condition)
            if type(result) is bool:
                self.decided[condition] = result
            else:
                self._conditions[condition] = result
        return result

    def _literal(self, literal: Literal) -> Condition:
        poly, ranges = literal.poly, literal.ranges
        if (decided := self._decide(poly, ranges, self.bounds.plain(poly))) is not None:
            return decided
        simpler = self.dim(poly)
        if simpler is not poly:
            return self.condition(within(simpler, ranges))
        if poly.atom is None and (decided := self._decide(poly, ranges, self.bounds.refined(poly))) is not None:
            return decided
        if self.residues and poly.flags & HAS_DIV and isinstance(scaled := self.dim(poly * self.period), int):
            return sets.contains(ranges, scaled // self.period)
        if (poly.flags & HAS_PARTIAL or self.clauses) and (plainer := self._plainer_equation(literal)) is not None:
            return self.condition(plainer)
        # As one equation, a definition becomes a rewrite; in cases it wouldn't.
        may_split = poly.flags & HAS_CHOICE and not _defines_opaque(literal) and not named_broadcast(literal)
        return self._in_cases(literal) if may_split else literal

    def _in_cases(self, literal: Literal) -> Condition:
        cases = split(literal, 4 if self.thorough else 2)
        if cases is not None and size_of(cases := self.condition(cases)) <= max(literal.size, _READABLE_SIZE):
            return cases
        return literal

    def _plainer_equation(self, literal: Literal) -> Condition | None:
        """The same equation without a quotient that is exact, or as one for each factor."""
        quotient = literal.poly.atom
        if quotient and quotient.kind == DIV and (value := literal.value) is not None:
            numerator, divisor = quotient.args
            return equal(numerator, value * divisor) if self._is_exact(quotient) else None
        if (sides := sides_of(literal)) is None:
            return None
        if (plainer := same_broadcast(*sides)) is not None:
            return plainer
        least = [min([self.bounds.plain(atom.dim)[0] for atom in side]) for side in sides]
        if len(sides[0] + sides[1]) < 3 or min(least) < 0 or max(least) < 1:
            return None
        if min(least) < 1:  # then the other side is positive too
            return self._with_positive_factors(literal, sides[0] + sides[1])
        pairs = paired(*sides, self._is_at_most) or paired(*sides[::-1], self._is_at_most)
        return None if pairs is None else all_of(starmap(equal, pairs))

    def _with_positive_factors(self, literal: Literal, factors: Monomial) -> Condition | None:
        if self.nesting or not literal.flags & HAS_CHOICE:
            return None
        are_positive = all_of([atom.dim >= 1 for atom in factors])
        if (case := self.supposing(are_positive)) is None:
            return False
        return None if (plainer := case.condition(literal)) is literal else are_positive & plainer

    def _is_exact(self, quotient: Atom) -> bool:
        numerator, divisor = quotient.args
        if self.bounds.plain(divisor)[0] < 1:
            return False
        (above, multiple), *rest = all_terms(numerator)
        (below, factor), *others = all_terms(divisor)
        if not (rest or others or multiple % factor) and paired(below, above, self._is_one_or_same) is not None:
            return True
        return self.proves(equal(numerator, divisor * quotient.dim))

    def _is_one_or_same(self, dim: Dim, other: Dim) -> bool:
        return self.proves(adds_nothing(dim, [other]))

    def _is_at_most(self, small: Dim, large: Dim) -> bool:
        """Of two positive dims."""
        return self._is_one_or_same(small, large) or self.bounds.refined(large - small, 1)[0] >= 0

    def _alternative(self, part: Cond) -> Condition:
        simpler = self.condition(part)
        return self._in_cases(simpler) if isinstance(simpler, Literal) and named_broadcast(simpler) else simpler

    def _decide(self, poly: Expr, ranges: Ranges, interval: Interval) -> bool | None:
        known = self.known.get(poly)
        if known is None or len(known) == 1:
            decided = sets.relative_to(ranges, interval)
            return decided if type(decided) is bool else None
        possible = sets.intersection(known, (interval,))
        satisfying = sets.intersection(possible, ranges)
        return None if satisfying and satisfying != possible else bool(satisfying)

    def _has_clause_among(self, parts: tuple[Cond, ...]) -> bool:
        if len(self.clauses) > _MOST_CLAUSES << len(parts):
            choices = [each for count in range(2, len(parts) + 1) for each in combinations(parts, count)]
            return any(any_of(each) in self.clauses for each in choices)
        cases = set(parts)
        return any(cases.issuperset(clause.parts) for clause in self.clauses)

    def _junction(self, condition: Junction) -> Condition:
        if condition in self.clauses:
            return True
        is_and = condition.is_and
        result = junction(is_and, map(self.condition if is_and else self._alternative, condition.parts))
        if isinstance(result, Junction) and result.depth > 1:
            result = without_echoes(result)
        if not isinstance(result, Junction):
            return result
        if not result.is_and and self.clauses and self._has_clause_among(result.parts):
            return True
        if not self.thorough or self.nesting >= _MOST_NESTED_CASES or len(result.parts) > _MOST_CASES:
            return result
        if self.is_crowded:
            return result
        if not self.clauses and sum(len(part.symbols) for part in result.parts) == len(result.symbols):
            return result
        # Each part matters only where the ones before it leave the answer open.
        is_and, parts = result.is_and, []
        case = self.supposing(True)
        for part in result.parts:
            if case is None:
                break
            parts.append(case.condition(part))
            if not part.flags & HAS_PARTIAL:  # else a later part may be its guard
                case = case.supposing(parts[-1] if is_and else negate(parts[-1]), nests=False)
        return not is_and if case is None else junction(is_and, parts)


def _defines_opaque(literal: Literal) -> bool:
    """Whether it equates an opaque size with a formula."""
    lone = [monomial[0] for monomial, factor in literal.poly.terms if abs(factor) == len(monomial) == 1]
    is_equation = literal.ranges[0][0] == literal.ranges[-1][1]
    return is_equation and any(atom.kind in SYMBOLS and atom.flags & HAS_OPAQUE for atom in lone)


def _absorbed(dim: Dim) -> Dim:
    """`n - max(n - 4, 0)` as `min(n, 4)`: the rest of a sum goes into a min or max, where that is shorter."""
    if isinstance(dim, int) or not 1 < len(dim.terms) <= _MOST_CASES:
        return dim
    for monomial, factor in dim.terms:
        atom = monomial[0]
        if atom.kind in (MIN, MAX) and len(monomial) == 1 and len(atom.args) == 2:
            rest = without_term(dim, monomial)
            options = [plus(rest, arg, factor) for arg in atom.args]
            if size_of(*options) + 1 < dim.size:
                return rebuild(MIN if (atom.kind == MIN) == (factor > 0) else MAX, options)
    return dim
