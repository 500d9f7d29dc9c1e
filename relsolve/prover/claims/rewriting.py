"""Simplifying and bounding with the whole ladder: guess from an example, then prove the guess."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from relsolve.dims import Cond, Condition, Dim, Expr, Point, equal, negate, show
from relsolve.dims.conditions import Junction, Literal, at_least, junction, within
from relsolve.dims.division import divide
from relsolve.dims.evaluation import map_atoms, rebuild
from relsolve.dims.expr import DIV, IF, MAX, MAX_MAGNITUDE, MIN, SYMBOLS, Atom, size_of
from relsolve.dims.printing import spelt
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.claims.assumptions import Assumptions
from relsolve.prover.claims.spelling import shortest_text
from relsolve.prover.claims.statements import Statement
from relsolve.prover.ladder import Ladder
from relsolve.prover.meter import Meter

_WORK_PER_QUERY = 2500
_WORK_PER_NODE = 4
_GUESSES_PER_BUDGET = 25
_FAR = 1 << 128


def _length(item: Dim | Condition) -> tuple[int, int]:
    return size_of(item), len(show(item))


def _parts(dim: Dim) -> Iterator[Expr]:
    """The atoms of `dim` and their arguments, at any depth."""
    for atom in dict.fromkeys(atom for monomial, _ in dim.terms for atom in monomial) if isinstance(dim, Expr) else ():
        yield atom.dim
        for arg in atom.args:
            if isinstance(arg, Expr):
                yield arg
                yield from _parts(arg)


class Rewriter:
    """Answers questions under assumptions and one more condition: that the expression at hand is defined."""

    def __init__(self, assumptions: Assumptions, defined: Condition, example: dict[str, int] | None) -> None:
        self._given = [*assumptions.conditions, defined]
        self._ladder = ladder = assumptions.ladder
        self._for_guesses = Ladder(ladder.procedures, ladder.budget // _GUESSES_PER_BUDGET, ladder.observer)
        self._points = [] if example is None else [Point(example)]
        self._meter = Meter(ladder.budget)
        self._atoms: dict[Atom, Dim] = {}
        self._facts = Facts()
        for condition in self._given if ladder.procedures else ():
            self._facts.assume(condition)

    def shortest(self, statement: Statement[Dim | Condition]) -> Dim | Condition:
        """The simplest form found, which prints as the shortest text found."""
        simplest = self._simplest(statement.meaning)
        if isinstance(simplest, int):
            return simplest
        text = shortest_text(statement.text, simplest, statement.names, self._by_algebra)
        return simplest if text == show(simplest) else spelt(simplest, text)

    def _by_algebra(self, item: Dim | Condition) -> Dim | Condition:
        return self._facts.condition(item) if isinstance(item, Cond) else self._facts.dim(item)

    def _simplest(self, item: Dim | Condition) -> Dim | Condition:
        if isinstance(item, Cond):
            return min([self._condition(form) for form in (self._facts.condition(item), item)], key=_length)
        return min([self._dim(form) for form in (self._facts.dim(item), item)], key=_length)

    def greatest(self, dim: Dim) -> float:
        """The least upper bound that can be proved."""
        limit = self._facts.interval(dim)[1]
        if abs(limit) > MAX_MAGNITUDE:
            limit = inf if limit > 0 else -MAX_MAGNITUDE
        if not self._points or abs(self._points[0].value(dim)) > MAX_MAGNITUDE:
            return limit
        reached, stride = self._points[0].value(dim), 1
        if limit == inf:
            if self._ladder.satisfy([*self._given, dim > reached + _FAR]).satisfiable is not False:
                return limit
            limit = reached + _FAR
        while reached < limit:  # gallop up from a value that is attained, then bisect
            trial = min(reached + stride, (reached + int(limit) + 1) // 2)
            satisfiable, sizes, _ = self._ladder.satisfy([*self._given, dim >= trial])
            if sizes is not None:
                reached, stride = Point({**self._points[0].sizes, **sizes}).value(dim), 4 * stride
            elif satisfiable is False:
                limit = trial - 1
            else:
                break
        return limit

    def _can_guess(self, *items: Dim | Condition) -> bool:
        """Pay for a look at the items, if there is an example to guess from and work to spare."""
        if self._meter.is_spent or not self._points:
            return False
        return self._meter.charge(_WORK_PER_NODE * size_of(*items))

    def _follows(self, condition: Condition, *also: Condition) -> bool:
        """Counterexamples are kept, since they rule out most later guesses too."""
        if any(all(map(point.holds, also)) and not point.holds(condition) for point in self._points):
            return False
        if not self._can_guess(condition, *also, *self._given):
            return False
        self._meter.charge(_WORK_PER_QUERY)
        satisfiable, sizes, _ = self._for_guesses.satisfy([*self._given, *also, negate(condition)])
        if sizes is not None:
            self._points.append(Point({**self._points[0].sizes, **sizes}))
        return satisfiable is False

    def _condition(self, condition: Condition) -> Condition:
        if isinstance(condition, bool):
            return condition
        if self._follows(condition):
            return True
        if self._follows(negate(condition)):
            return False
        if isinstance(condition, Literal):
            return within(self._dim(condition.poly), condition.ranges)
        assert isinstance(condition, Junction)
        parts = [self._condition(part) for part in condition.parts]
        for part in reversed(parts.copy()):
            if not self._can_guess(*parts):
                break
            others = parts.copy()
            others.remove(part)
            rest = junction(condition.is_and, others)
            if self._follows(part, rest) if condition.is_and else self._follows(rest, part):
                parts = others
        return junction(condition.is_and, parts)

    def _dim(self, dim: Dim) -> Dim:
        if isinstance(dim, int):
            return dim
        dim = map_atoms(dim, self._atom)
        guesses: list[Dim] = [0, *dict.fromkeys(_parts(dim))]
        return self._first_equal(dim, sorted(guesses, key=_length))

    def _first_equal(self, dim: Dim, guesses: list[Dim]) -> Dim:
        """The first guess that is shorter than `dim` and differs from it by a constant, with that constant."""
        for guess in guesses:
            if not self._can_guess(dim, guess):
                break
            guess += self._points[0].value(dim - guess)
            if _length(guess) < _length(dim) and self._follows(equal(dim, guess)):
                return guess
        return dim

    def _atom(self, atom: Atom) -> Dim | None:
        if atom.kind in SYMBOLS:
            return None
        if atom not in self._atoms:
            args = [self._condition(arg) if isinstance(arg, Cond) else self._dim(arg) for arg in atom.args]
            dims = [arg for arg in args[atom.kind == IF :] if not isinstance(arg, Cond)]
            guesses: list[Dim] = [0, *dims]
            if atom.kind in (MIN, MAX):
                args = [*self._winners(dims, 1 if atom.kind == MAX else -1)]
            elif atom.kind == DIV and isinstance(dims[1], Expr):
                guesses += [divide(dims[0], dims[1])[0], *dict.fromkeys(_parts(dims[0]))]
            self._atoms[atom] = self._first_equal(rebuild(atom.kind, args), guesses)
        return self._atoms[atom]

    def _winners(self, args: list[Dim], sign: int) -> list[Dim]:
        winners = dict(enumerate(args))
        for i, arg in enumerate(args):
            if not self._can_guess(*args, *[arg] * len(args)):
                break
            others = [other for j, other in winners.items() if j != i]
            if others and self._follows(junction(False, [at_least(sign * (other - arg), 0) for other in others])):
                del winners[i]
        return list(winners.values())
