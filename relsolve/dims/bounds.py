"""Intervals that a dim never leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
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
    collect,
)
from relsolve.dims.known import Known
from relsolve.dims.ranges import EVERYTHING, Interval, ceil_of, floor_of, meet, times

_MOST_TERMS = 24  # past this, a sum is only bounded term by term
_MOST_SPLITS = 3
_MOST_SHIFTED_DEGREE = 6
_WIDEST_POWER = 256  # a few such ends can be multiplied, and still be added to an infinity


def interval(dim: Dim) -> Interval:
    """What the form alone shows, term by term. Cheap enough for the constructors."""
    if isinstance(dim, int):
        return dim, dim
    if dim.interval is None:
        dim.interval = _of_terms(dim.terms, dim.const, _own_interval)
    return dim.interval


def _own_interval(atom: Atom) -> Interval:
    if atom.interval is None:
        atom.interval = _of_atom(atom, interval)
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
        low, high = of_atom(atom)
        exponent = monomial.count(atom)
        if exponent % 2 == 0 and low < 0:
            low, high = max(0, -high), max(-low, high)
        result = times(result, (low**exponent, high**exponent))
    return result


def _of_atom(atom: Atom, of: Callable[[Dim], Interval]) -> Interval:
    kind = atom.kind
    if kind == DIV:
        return _of_quotient(of(atom.args[0]), of(atom.args[1]))
    if kind not in CHOICES:
        if kind in BITS:
            return _of_bits(kind, [of(arg) for arg in atom.args])
        return EVERYTHING if kind == SIGNED else (0, inf)
    lows, highs = zip(*map(of, atom.args[1:] if kind == IF else atom.args), strict=True)
    if kind == MIN:
        return min(lows), min(highs)
    # Among sizes that are not 0, the broadcast is the greatest.
    if kind == MAX or (kind == BROADCAST and min(lows) >= 1):
        return max(lows), max(highs)
    return min(lows), max(highs)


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


def _can_be_opened(atom: Atom) -> bool:
    return type(atom.args[1]) is int if atom.kind == DIV else atom.kind in CHOICES


def _may_refine(dim: Expr) -> bool:
    """A sum, or a product such as the `n*(2//n)` of a remainder."""
    return len(dim.terms) > 1 or (dim.flags & HAS_PARTIAL != 0 and dim.atom is None)


class Bounds:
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
        if isinstance(dim, int):
            return dim, dim
        result = self._plain.get(dim)
        if result is None:
            result = self._plain[dim] = self._of_atom(dim.atom) if dim.atom else self._of_sum(dim)
        return result

    def _of_sum(self, dim: Expr) -> Interval:
        result = _of_terms(dim.terms, dim.const, self._of_atom)
        if len(dim.terms) > 1 or len(dim.terms[0][0]) > 1:
            poly, factor = conditions.primitive(dim)
            if ranges := self.known.get(poly):
                low, high = times((ranges[0][0], ranges[-1][1]), (factor, factor))
                return meet(result, (low + dim.const, high + dim.const))
        return result

    def _of_atom(self, atom: Atom) -> Interval:
        result = self._atoms.get(atom)
        if result is None:
            result = _of_atom(atom, self.refined) if atom.depth else _own_interval(atom)
            # A literal on a quotient by a constant is kept as one on its numerator.
            if self.known and (atom.kind != DIV or atom.flags & HAS_PARTIAL) and (ranges := self.known.get(atom.dim)):
                result = meet(result, (ranges[0][0], ranges[-1][1]))
            self._atoms[atom] = result
        return result

    def refined(self, dim: Dim, splits: int = _MOST_SPLITS) -> Interval:
        """Allowing for terms that move together, as those of `n - 4*(n//4)` do."""
        if isinstance(dim, int) or not _may_refine(dim) or len(dim.terms) > _MOST_TERMS:
            return self.plain(dim)
        result = self._refined.get((dim, splits))
        if result is None:
            result = self._refined[dim, splits] = self.plain(dim)
            for other in self._estimates(dim, splits):
                result = meet(result, other)
            self._refined[dim, splits] = result
        return result

    def _estimates(self, dim: Expr, splits: int) -> Iterator[Interval]:
        linear = [(monomial[0], factor) for monomial, factor in dim.terms if len(monomial) == 1]
        if len(linear) < len(dim.terms):
            yield self._shifted(dim)
            if dim.flags & HAS_PARTIAL and splits:
                yield from self._through_remainders(dim, splits - 1)
        openable = [term for term in linear if term[0].depth and _can_be_opened(term[0])]
        if openable:
            atom, factor = max(openable, key=lambda term: term[0].depth)
            rest = dim - factor * atom.dim
            if atom.kind == DIV:
                yield self._relaxed(rest, atom, factor, splits)
                if len(linear) == len(dim.terms) == 2:
                    yield self._in_quotients(rest, atom, factor)
            elif splits and len(atom.args) <= 3:
                yield self._split(rest, atom, factor, splits - 1)
        if splits == _MOST_SPLITS and self.known:
            yield from self._through_known_sums(dim)

    def _relaxed(self, rest: Dim, quotient: Atom, factor: int, splits: int) -> Interval:
        """By `k*(x//k) == x - r`, with `0 <= r < k`."""
        numerator, k = quotient.args
        low, high = self.refined(k * rest + factor * numerator, splits)
        slack = factor * (k - 1)
        return ceil_of(low - max(slack, 0), k), floor_of(high - min(slack, 0), k)

    def _through_remainders(self, dim: Expr, splits: int) -> Iterator[Interval]:
        """By `n*(x//n) == x - r`, with `0 <= r < n`, where `n` is not a constant."""
        for monomial, factor in dim.terms:
            for atom in monomial:
                if atom.kind != DIV or type(n := atom.args[1]) is int or self.refined(n, 0)[0] < 1:
                    continue
                multiple, left = divmod(factor, n.terms[0][1])
                rest = dim - multiple * (n * atom.dim - atom.args[0])
                if not left and not any(atom in atoms for atoms, _ in getattr(rest, "terms", ())):
                    lows, highs = zip(*[self.refined(rest - multiple * r, splits) for r in (0, n - 1)], strict=True)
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
        lows, highs = zip(*[self.refined(rest + factor * pick, splits) for pick in picks], strict=True)
        is_greatest = choice.kind == BROADCAST and all(self.plain(pick)[0] >= 1 for pick in picks)
        if choice.kind not in (MIN, MAX) and not is_greatest:
            return min(lows), max(highs)
        return (min(lows), min(highs)) if (choice.kind == MIN) == (factor > 0) else (max(lows), max(highs))

    def _shifted(self, dim: Expr) -> Interval:
        """By measuring each atom from its least value: `a*b - a` is `a*(b - 1)`."""
        if any(len(monomial) > _MOST_SHIFTED_DEGREE for monomial, _ in dim.terms):
            return EVERYTHING
        shifted: dict[Atom, Interval] = {}
        sums: dict[Monomial, int] = {(): dim.const}
        for monomial, factor in dim.terms:
            expansion: list[tuple[Monomial, int]] = [((), factor)]
            for atom in monomial:
                low, high = self._of_atom(atom)
                origin = low if isinstance(low, int) else 0
                shifted[atom] = (low - origin, high - origin)
                moved = [(atoms, own * origin) for atoms, own in expansion] if origin else []
                expansion = [((*atoms, atom), own) for atoms, own in expansion] + moved
            for atoms, own in expansion:
                sums[atoms] = sums.get(atoms, 0) + own
        const = sums.pop(())
        return _of_terms(tuple([term for term in sums.items() if term[1]]), const, shifted.__getitem__)

    def _through_known_sums(self, dim: Expr) -> Iterator[Interval]:
        """By taking out a multiple of a sum with known bounds."""
        own = dict(dim.terms)
        for poly in self.known.near(dim.symbols):
            # A fact about a size that depends on data settles nothing about the others.
            if len(poly.terms) == 1 or poly.flags & ~dim.flags & HAS_OPAQUE:
                continue
            if poly.flags & HAS_OPAQUE and not any(each.flags & HAS_OPAQUE for each in poly.symbols & dim.symbols):
                continue
            ranges = self.known[poly]
            shared = [divmod(own[atoms], factor) for atoms, factor in poly.terms if atoms in own]
            for multiple in {quotient for quotient, remainder in shared if not remainder}:
                sums = own.copy()
                for atoms, factor in poly.terms:
                    sums[atoms] = sums.get(atoms, 0) - multiple * factor
                low, high = self.refined(collect(sums, dim.const), 0)
                least, most = times((ranges[0][0], ranges[-1][1]), (multiple, multiple))
                yield low + least, high + most
