"""Intervals that a dim never leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import inf

from relsolve.dims import conditions
from relsolve.dims.expr import (
    AND,
    BITS,
    BROADCAST,
    CHOICES,
    DIV,
    HAS_OPAQUE,
    HAS_PARTIAL,
    IF,
    MAX,
    MIN,
    OR,
    POW2,
    SIGNED,
    Atom,
    Dim,
    Expr,
    Monomial,
    Terms,
    all_terms,
    plus,
    without_term,
)
from relsolve.dims.known import Known
from relsolve.dims.ranges import EVERYTHING, Interval, ceil_of, floor_of, meet, times

_MOST_TERMS = 24  # past this, a sum is only bounded term by term
_MOST_SPLITS = 3
_MOST_SHIFTED_DEGREE = 6
_WIDEST_POWER = 256  # a few such ends can be multiplied, and still be added to an infinity


def interval(dim: Dim) -> Interval:
    """What the form alone shows, term by term. Cheap enough for the constructors."""
    if type(dim) is not Expr:
        return dim, dim
    if dim.interval is None:
        dim.interval = _of_terms(dim.terms, dim.const, _own_interval)
    return dim.interval


def _own_interval(atom: Atom) -> Interval:
    if atom.interval is None:
        atom.interval = _of_atom(atom, interval) if atom.depth else EVERYTHING if atom.kind == SIGNED else (0, inf)
    return atom.interval


def _of_terms(terms: Terms, const: int, of_atom: Callable[[Atom], Interval]) -> Interval:
    low: float = const
    high: float = const
    for monomial, factor in terms:
        least, most = of_atom(monomial[0]) if len(monomial) == 1 else _of_product(monomial, of_atom)
        if factor < 0:
            least, most = most, least
        low += factor * least
        high += factor * most
    return low, high


def _of_product(monomial: Monomial, of_atom: Callable[[Atom], Interval]) -> Interval:
    result: Interval = (1, 1)
    for atom in dict.fromkeys(monomial):
        low, high = own = of_atom(atom)
        if (exponent := monomial.count(atom)) > 1:
            if exponent % 2 == 0 and low < 0:
                low, high = max(0, -high), max(-low, high)
            own = low**exponent, high**exponent
        result = times(result, own)
    return result


def _of_atom(atom: Atom, of: Callable[[Dim], Interval]) -> Interval:
    kind = atom.kind
    if kind == DIV:
        return _of_quotient(of(atom.args[0]), of(atom.args[1]))
    if kind in BITS:
        return _of_bits(kind, [of(arg) for arg in atom.args])
    lows, highs = _ends(atom.args[1:] if kind == IF else atom.args, of)
    if kind == MIN:
        return min(lows), min(highs)
    # Among sizes that are not 0, the broadcast is the greatest.
    if kind == MAX or (kind == BROADCAST and min(lows) >= 1):
        return max(lows), max(highs)
    return min(lows), max(highs)


def _ends(dims: Iterable[Dim], of: Callable[[Dim], Interval]) -> tuple[list[float], list[float]]:
    lows, highs = [], []
    for dim in dims:
        low, high = of(dim)
        lows.append(low)
        highs.append(high)
    return lows, highs


def _of_bits(kind: str, operands: list[Interval]) -> Interval:
    lows, highs = zip(*operands, strict=True)
    if kind == POW2:
        least = 1 << int(min(max(lows[0], 0), _WIDEST_POWER))
        return least, 1 << int(max(highs[0], 0)) if highs[0] <= _WIDEST_POWER else inf
    if kind == AND and max(lows) >= 0:
        return 0, min([high for low, high in operands if low >= 0])
    reach = max(*highs, -1 - min(lows), 0)
    ones = inf if reach == inf else (1 << int(reach).bit_length()) - 1
    if min(lows) < 0:
        return -1 - ones, ones
    return max(lows) if kind == OR else 0, min(ones, sum(highs))


def _of_quotient(numerator: Interval, divisor: Interval) -> Interval:
    (low, high), (least, most) = numerator, divisor
    if type(least) is int and least == most > 0:
        return floor_of(low, least), floor_of(high, least)
    if least < 0:
        if most <= 0:
            return _of_quotient((-high, -low), (-most, -least))
        reach = max(-low, high)
        return -reach, reach
    smallest = max(1, int(least))

    def over_most(end: float) -> float:
        return floor_of(end, max(1, most)) if isinstance(most, int) else 0 if end >= 0 else -1

    low = over_most(low) if low >= 0 else floor_of(low, smallest)
    high = floor_of(high, smallest) if high >= 0 else over_most(high)
    # A quotient by 0 evaluates to 0, where another condition guards it.
    return (low, high) if least else (min(low, 0), max(high, 0))


def _of_digit(dim: Expr) -> Interval:
    """Of two linear terms, if they are a multiple of `x//a % m`, which is `x//a - m*(x//(a*m))`."""
    ((low,), factor), ((high,), other) = sorted(dim.terms, key=lambda term: abs(term[1]))
    if not (low.kind == high.kind == DIV and low.args[0] is high.args[0]) or other % factor:
        return EVERYTHING
    a, b, m = low.args[1], high.args[1], -other // factor
    if type(a) is not int or type(b) is not int or a * m != b:
        return EVERYTHING
    return dim.const + min(factor * (m - 1), 0), dim.const + max(factor * (m - 1), 0)


def _can_be_opened(atom: Atom) -> bool:
    return type(atom.args[1]) is int if atom.kind == DIV else atom.kind in CHOICES


class Intervals:
    """Intervals under what is `known` of some polynomials, which are keyed as literals hold them.

    It caches, so it serves one state of `known`.
    """

    __slots__ = ("_atoms", "_plain", "_refined", "known")

    def __init__(self, known: Known) -> None:
        self.known = known
        self._atoms: dict[Atom, Interval] = {}
        self._plain: dict[Expr, Interval] = {}
        self._refined: dict[tuple[Expr, int], Interval] = {}

    def plain(self, dim: Dim) -> Interval:
        """Term by term."""
        if type(dim) is not Expr:
            return dim, dim
        if dim.atom:
            return self._of_atom(dim.atom)
        result = self._plain.get(dim)
        if result is None:
            result = _of_terms(dim.terms, dim.const, self._of_atom)
            if dim.terms[0][0] in self.known.leads and (len(dim.terms) > 1 or len(dim.terms[0][0]) > 1):
                poly, factor = conditions.primitive(dim)
                if ranges := self.known.get(poly):
                    low, high = times((ranges[0][0], ranges[-1][1]), (factor, factor))
                    result = meet(result, (low + dim.const, high + dim.const))
            self._plain[dim] = result
        return result

    def _of_atom(self, atom: Atom) -> Interval:
        result = self._atoms.get(atom)
        if result is None:
            result = _of_atom(atom, self.refined) if atom.depth else atom.interval or _own_interval(atom)
            if atom in self.known.atoms and (ranges := self.known.get(self.known.atoms[atom])):
                result = meet(result, (ranges[0][0], ranges[-1][1]))
            self._atoms[atom] = result
        return result

    def refined(self, dim: Dim, splits: int = _MOST_SPLITS) -> Interval:
        """Allowing for terms that move together, as those of `n - 4*(n//4)` do."""
        if type(dim) is not Expr:
            return dim, dim
        if dim.atom:
            return self._of_atom(dim.atom)
        # One term has more to show only where it is a product such as the `n*(2//n)` of a remainder.
        if len(dim.terms) > _MOST_TERMS or not (len(dim.terms) > 1 or dim.flags & HAS_PARTIAL):
            return self.plain(dim)
        result = self._refined.get((dim, splits))
        if result is None:
            result = self._refined[dim, splits] = self.plain(dim)
            for other in self._estimates(dim, splits):
                result = meet(result, other)
            self._refined[dim, splits] = result
        return result

    def _estimates(self, dim: Expr, splits: int) -> Iterator[Interval]:
        is_linear, deepest, factor = True, None, 0
        for monomial, own in dim.terms:
            if len(monomial) > 1:
                is_linear = False
            elif monomial[0].depth > (deepest.depth if deepest else 0) and _can_be_opened(monomial[0]):
                deepest, factor = monomial[0], own
        if not is_linear:
            yield self._shifted(dim)
            if dim.flags & HAS_PARTIAL and splits:
                yield from self._through_remainders(dim, splits - 1)
        if deepest and deepest.kind == DIV:
            rest = without_term(dim, (deepest,))
            yield self._relaxed(rest, deepest, factor, splits)
            if is_linear and len(dim.terms) == 2:
                yield self._in_quotients(rest, deepest, factor)
                yield _of_digit(dim)
        elif deepest and splits and len(deepest.args) <= 3:
            yield self._split(without_term(dim, (deepest,)), deepest, factor, splits - 1)
        if splits == _MOST_SPLITS and self.known.leads:
            yield from self._through_known_sums(dim)

    def _relaxed(self, rest: Dim, quotient: Atom, factor: int, splits: int) -> Interval:
        """By `k*(x//k) == x - r`, with `0 <= r < k`."""
        numerator, k = quotient.args
        low, high = self.refined(plus(factor * numerator, rest, k), splits)
        slack = factor * (k - 1)
        return ceil_of(low - max(slack, 0), k), floor_of(high - min(slack, 0), k)

    def _through_remainders(self, dim: Expr, splits: int) -> Iterator[Interval]:
        """By `n*(x//n) == x - r`, with `0 <= r < n`, where `n` is not a constant."""
        for monomial, factor in dim.terms:
            for atom in monomial:
                if atom.kind != DIV or type(n := atom.args[1]) is int or self.refined(n, 0)[0] < 1:
                    continue
                multiple, left = divmod(factor, n.terms[0][1])
                if left:
                    continue
                rest = plus(plus(dim, n * atom.dim, -multiple), atom.args[0], multiple)
                if not any(atom in atoms for atoms, _ in all_terms(rest)):
                    extremes = rest, plus(rest + multiple, n, -multiple)  # at `r == 0` and `r == n - 1`
                    lows, highs = _ends(extremes, partial(self.refined, splits=splits))
                    yield min(lows), max(highs)
                    return

    def _in_quotients(self, rest: Dim, quotient: Atom, factor: int) -> Interval:
        """By `x == k*(x//k) + r`, where `rest` is a multiple of `x`: `16*(x//4) - x` is `12*(x//4) - r`."""
        numerator, k = quotient.args
        if isinstance(rest, int) or numerator.terms != ((rest.terms[0][0], 1),):
            return EVERYTHING
        own = rest.terms[0][1]
        low, high = times(self._of_atom(quotient), (own * k + factor,) * 2)
        const, slack = rest.const - own * numerator.const, own * (k - 1)
        return low + const + min(slack, 0), high + const + max(slack, 0)

    def _split(self, rest: Dim, choice: Atom, factor: int, splits: int) -> Interval:
        """By trying each argument that the atom can pick."""
        picks = choice.args[1:] if choice.kind == IF else choice.args
        lows, highs = _ends(picks, lambda pick: self.refined(plus(rest, pick, factor), splits))
        is_greatest = choice.kind == BROADCAST and all(self.plain(pick)[0] >= 1 for pick in picks)
        if choice.kind not in (MIN, MAX) and not is_greatest:
            return min(lows), max(highs)
        return (min(lows), min(highs)) if (choice.kind == MIN) == (factor > 0) else (max(lows), max(highs))

    def _shifted(self, dim: Expr) -> Interval:
        """By measuring each atom from its least value: `a*b - a` is `a*(b - 1)`."""
        shifted: dict[Atom, Interval] = {}
        sums: dict[Monomial, int] = {(): dim.const}
        for monomial, factor in dim.terms:
            if len(monomial) > _MOST_SHIFTED_DEGREE:
                return EVERYTHING
            expansion: list[tuple[Monomial, int]] = [((), factor)]
            for atom in monomial:
                low, high = self._of_atom(atom)
                origin = low if isinstance(low, int) else 0
                shifted[atom] = (low - origin, high - origin)
                earlier, expansion = expansion, []
                for atoms, own in earlier:
                    expansion.append(((*atoms, atom), own))
                    if origin:
                        expansion.append((atoms, own * origin))
            for atoms, own in expansion:
                sums[atoms] = sums.get(atoms, 0) + own
        const = sums.pop(())
        return _of_terms(tuple([term for term in sums.items() if term[1]]), const, shifted.__getitem__)

    def _through_known_sums(self, dim: Expr) -> Iterator[Interval]:
        """By taking out a multiple of a sum with known bounds."""
        own = dict(dim.terms)
        for poly in self.known.near(dim.symbols):
            # A far deeper sum would bring in its atoms, and each of their arguments would come back here.
            if len(poly.terms) == 1 or poly.depth > dim.depth + 1:
                continue
            # A fact about a size that depends on data settles nothing about the others.
            if poly.flags & ~dim.flags & HAS_OPAQUE:
                continue
            if poly.flags & HAS_OPAQUE and not any(each.flags & HAS_OPAQUE for each in poly.symbols & dim.symbols):
                continue
            ranges = self.known[poly]
            for multiple in {own[atoms] // k for atoms, k in poly.terms if atoms in own and not own[atoms] % k}:
                low, high = self.refined(plus(dim, poly, -multiple), 0)
                least, most = times((ranges[0][0], ranges[-1][1]), (multiple, multiple))
                yield low + least, high + most
