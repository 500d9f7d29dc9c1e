"""Solving a system of polynomial inequalities by splitting on signs, orders and residues."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import combinations, islice, pairwise, permutations
from math import inf
from typing import NamedTuple, TypeAlias

from relsolve.prover.cases import polynomials as polys
from relsolve.prover.cases.inequalities import System
from relsolve.prover.cases.polynomials import Poly

_Split: TypeAlias = tuple[str, list[Callable[[System], None]]]  # its kind, and branches that cover every possibility

_MOST_SPLITS_TRIED = 24
_MOST_PIVOTS = 24
_SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)
_MOST_SORTED = 4


class _Node(NamedTuple):
    system: System
    stalled: tuple[str, ...]  # the kinds of the splits above that made nothing easier
    larger: tuple[Hashable, ...]  # the patterns of the systems above, as far as each is larger than the next


class Branching:
    """A breadth-first search for a system in which 0 for every variable is a solution."""

    def __init__(self, system: System) -> None:
        self._nodes = deque([_Node(system, (), ())])

    @property
    def is_open(self) -> bool:
        """Whether there may still be a solution."""
        return bool(self._nodes)

    def step(self) -> System | None:
        """Split one system; return a solved one, if that gives any."""
        system, stalled, larger = self._nodes.popleft()
        if not system.violated():
            return system
        pattern = system.pattern()
        if pattern in larger:  # infinite descent: any solution would give a smaller one
            return None
        kind, children = _best_split(system, stalled)
        if sum(map(_difficulty, children)) >= _difficulty(system):
            stalled = (*stalled, kind)
        for child in children:
            if not child.violated():
                return child
            self._nodes.append(_Node(child, stalled, (*larger, pattern) if child.descends_from(system) else ()))
        return None


def _best_split(system: System, stalled: tuple[str, ...]) -> tuple[str, list[System]]:
    """Of the splits that the rows suggest, the kind and the cases of the one that leaves least to do."""
    if all(polys.degree(row) == 1 for row in system.rows.values()):
        return "pivot", system.narrowed([_simplex])
    if not system.narrowed([_simplex_on_products]):
        return "pivot", []
    best: tuple[float, str, list[System]] = inf, "", []
    for kind, branches in islice(_splits(system), _MOST_SPLITS_TRIED):
        children = system.narrowed(branches)
        score = sum(map(_difficulty, children)) * 2 ** stalled.count(kind)
        if score < best[0]:
            best = score, kind, children
        if not score:
            break
    return best[1:]


def _gains(row: Poly) -> int:
    return sum([own > 0 for own in row.values()])


def _difficulty(system: System) -> int:
    return min(map(_gains, system.violated()), default=-1) + 1


def _simplex(system: System) -> None:
    """Steps of Gomory's all-integer method: each cuts a violated row down to one with a 1, and lifts that variable."""
    for _ in range(_MOST_PIVOTS):
        row = min(system.violated(), key=_gains, default=None)
        if row is None:
            return
        lifted = max(sorted(row), key=row.__getitem__)
        k = row[lifted]
        rest = {product: -own // k if product else -(own // k) for product, own in row.items() if product != lifted}
        system.replace(lifted[0], polys.plus(system.variable(), rest))
        system.settle()


def _simplex_on_products(system: System) -> None:
    """Look for a contradiction with each product taken as a variable of its own."""
    relaxed = System(system.meter)
    products = dict.fromkeys([product for row in system.rows.values() for product in row if product])
    names = {product: next(iter(relaxed.variable())) for product in products}
    for row in system.rows.values():
        relaxed.require({names.get(product, ()): own for product, own in row.items()})
    relaxed.settle()
    _simplex(relaxed)


def _splits(system: System) -> Iterator[_Split]:
    compared: list[Poly] = []
    for row in sorted(system.rows.values(), key=lambda row: (row.get((), 0) >= 0, _gains(row))):
        yield from _by_sorting(row)
        yield from _by_residue(row)
        for kind, poly in _comparisons(system, row):
            if poly not in compared and polys.negated(poly) not in compared:
                compared.append(poly)
                yield kind, [partial(System.confine, poly=poly, to=to) for to in ((0, 0), (1, inf), (-inf, -1))]


def _comparisons(system: System, row: Poly) -> Iterator[tuple[str, Poly]]:
    """Polynomials whose sign bears on the row."""
    for _, quotient, _ in system.divisions(row):
        if polys.degree(quotient) and min(quotient.values()) < 0 < max(quotient.values()):
            yield "quotient", quotient
    gaining = sorted({variable for product, own in row.items() if own > 0 for variable in product})
    for variable in gaining or sorted(polys.variables(row)):
        yield "zero", {(variable,): 1}
        if middle := _middle(system, variable):
            yield "half", {(variable,): 1, (): -middle}
    tangled = sorted({variable for product in row if len(product) > 1 for variable in product})
    for a, b in combinations(tangled, 2):
        if a in gaining or b in gaining:
            yield "order", {(a,): 1, (b,): -1}


def _middle(system: System, variable: int) -> int:
    """Half of the variable's upper bound, or 0 if no row gives one."""
    limits = [row for row in system.rows.values() if (variable,) in row and () in row and _gains(row) == 1]
    return min([row[()] // -row[variable,] for row in limits if row[()] > 0], default=0) // 2


def _by_sorting(row: Poly) -> Iterator[_Split]:
    """Every order of a few variables, where the row is tight when they are equal, as inequalities of means are."""
    degree = polys.degree(row)
    leading = {product: own for product, own in row.items() if len(product) == degree}
    variables = sorted(polys.variables(leading))
    if degree > 1 and 2 < len(variables) <= _MOST_SORTED and row.get((), 0) < 0 and not sum(leading.values()):
        yield "sorting", [partial(_give_order, order) for order in permutations(variables)]


def _give_order(order: tuple[int, ...], system: System) -> None:
    for lesser, greater in pairwise(order):
        system.replace(greater, polys.plus(system.current({(lesser,): 1}), system.variable()))


def _by_residue(row: Poly) -> Iterator[_Split]:
    """Splits by a prime that divides some coefficients, on a variable that bears on the rest, and not linearly."""
    for prime in _SMALL_PRIMES:
        telling = [product for product, own in row.items() if own % prime and product]
        if len(telling) < len(row) - (() in row) and (tangled := [product for product in telling if len(product) > 1]):
            variable = min(tangled)[0]
            yield f"mod {prime}", [partial(_give_residue, variable, prime, residue) for residue in range(prime)]


def _give_residue(variable: int, prime: int, residue: int, system: System) -> None:
    system.replace(variable, polys.plus(polys.constant(residue), system.variable(), prime))
