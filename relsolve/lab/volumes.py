"""Sums of tensor sizes, kept as products of dims. Multiplied out, it would be far harder to see which is greater."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, reduce
from itertools import combinations, islice, permutations
from math import prod
from operator import and_, attrgetter
from typing import TypeAlias

from relsolve.dims import Dim, Expr, Point, ceildiv, maximum, product, symbols_of, total
from relsolve.dims.bounds import interval
from relsolve.dims.expr import HAS_CHOICE, HAS_HOLE, HAS_PARTIAL, all_terms, flags_of
from relsolve.errors import InputError
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.meter import Meter
from relsolve.types import DType, TensorType, TupleType, Type
from relsolve.types.sequence import SequenceType

Factors: TypeAlias = tuple[Expr, ...]  # sorted; being sizes, none is negative on any run
Volume: TypeAlias = Counter[Factors]  # the bytes for each product; multiplied out, a count may be negative

_TYPICAL_SIZE = 1024
_KEY = attrgetter("key")

# Past these limits a formula only keeps more terms than it needs.
_MOST_COMPARED = 200
_GLANCES_PER_TERM = 8
_MOST_BLENDED = 1000
_MOST_WORK = 500_000  # in terms read
_WORK_PER_ATOM_PROVED = 8
_WORK_PER_ATOM_IN_CASES = 60
_MOST_NEIGHBOURS = 16
_MOST_PAIRED = 5
_MOST_RATIO = 64
_MOST_MULTIPLIED = 8
_FEW_DIMS = 16  # among more, a volume is compared only with those that have all its dims


def volume_of(given: Type) -> Volume | None:
    """`None` if the type doesn't tell. Elements of under 8 bits are packed, as ONNX stores them."""
    if isinstance(given, (TupleType, SequenceType)):
        items = given.fields if isinstance(given, TupleType) else given.items
        volumes = [volume_of(each) for each in items or ()]
        return None if items is None or None in volumes else sum(filter(None, volumes), Counter())
    if not (isinstance(given, TensorType) and isinstance(given.dtype, DType) and isinstance(given.shape, tuple)):
        return None
    if not given.dtype.bits or given.flags & HAS_HOLE:
        return None
    size, spare_bits = divmod(given.dtype.bits, 8)
    dims = (ceildiv(product(given.shape) * given.dtype.bits, 8),) if spare_bits else (size, *given.shape)
    parts = [part for dim in dims for part in _factors(dim)]
    factors = sorted([part for part in parts if isinstance(part, Expr)], key=_KEY)
    count = prod([part for part in parts if isinstance(part, int)])
    if not any(each.depth for each in factors) and _is_short(factors):
        terms = _terms(product(factors))
        if terms and min(terms.values()) > 0:
            return +_times(terms, count)  # plain sums are compared term by term, with nothing to prove
    return +Counter({tuple(factors): count})


def _is_short(factors: Sequence[Expr]) -> bool:
    lengths = [len(all_terms(each)) for each in factors]
    return prod(lengths) <= max([_MOST_MULTIPLIED, *lengths])


def _factors(dim: Dim) -> Sequence[Dim]:
    """`12*batch*seq` is three factors."""
    terms = _terms(dim)
    return (*next(iter(terms)), *terms.values()) if terms and len(terms) == 1 else (dim,)


def _terms(dim: Dim) -> Volume | None:
    """A dim term by term, unless one of its atoms may be negative."""
    terms = {tuple(sorted([atom.dim for atom in atoms], key=_KEY)): count for atoms, count in all_terms(dim)}
    return Counter(terms) if all(interval(each)[0] >= 0 for factors in terms for each in factors) else None


def add_to(sums: dict[Factors, int], volume: Mapping[Factors, int], multiple: int = 1) -> None:
    """In place, and several times quicker than a `Counter` does it."""
    for factors, count in volume.items():
        sums[factors] = sums.get(factors, 0) + multiple * count


def as_dim(volume: Volume) -> Dim:
    """The sum, multiplied out."""
    with _within_budget():
        return total([product((count, *factors)) for factors, count in volume.items()])


def greatest(volumes: Sequence[Volume], floor: Volume) -> Dim:
    """`floor` and the maximum, with what they all share taken out of it."""
    shared = as_dim(reduce(and_, volumes))
    with _within_budget():
        return as_dim(floor) + shared + maximum(*[as_dim(each) - shared for each in volumes])


@contextmanager
def _within_budget() -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise InputError("the formula passes the size limit: fix some of the dims") from None


class Comparison:
    """Shows that one volume is never less than another, where `facts` hold."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._meter = Meter(_MOST_WORK)
        self._ratio = cache(self._ratio_of_products)
        self._dim_ratio = cache(self._ratio_of_dims)

    def contenders(self, volumes: Mapping[int, Volume]) -> dict[int, Volume]:
        """The volumes, less those that are shown never to be the greatest alone. Of equal ones, the first stays."""
        as_products = self._uncovered(_without_lesser(volumes))
        kept = self._uncovered(_without_lesser({at: _terms(as_dim(each)) or each for at, each in as_products.items()}))
        terms = {at: frozenset(volume.items()) for at, volume in kept.items()}
        for at, volume in list(kept.items()) if len(kept) <= _MOST_BLENDED else ():
            others = [other for other in kept if other != at]
            if not self._may_read(*map(kept.__getitem__, others)):
                break
            near = map(kept.__getitem__, _nearest(at, others, terms))
            if any(self._between(volume, *pair) for pair in combinations(near, 2)):
                del kept[at]
        return kept

    def _uncovered(self, volumes: Mapping[int, Volume]) -> dict[int, Volume]:
        """Large volumes must come first, since a few of them cover most of the rest."""
        symbols = {at: symbols_of(*[each for factors in volume for each in factors]) for at, volume in volumes.items()}
        has_few_dims = len(frozenset().union(*symbols.values())) <= _FEW_DIMS

        def covers(large: int, small: int) -> bool:
            return (has_few_dims or symbols[small] <= symbols[large]) and self._covers(volumes[large], volumes[small])

        kept: list[int] = []
        for at in volumes:
            if not self._meter.charge(len(kept) // _GLANCES_PER_TERM):
                kept.append(at)
            elif not any(covers(other, at) for other in kept):
                kept = [*[other for other in kept if not covers(at, other)], at]
        return {at: volumes[at] for at in sorted(kept)}

    def _may_read(self, *volumes: Volume) -> bool:
        return self._meter.charge(sum(map(len, volumes)))

    def _between(self, volume: Volume, first: Volume, second: Volume) -> bool:
        """Whether a weighted mean of two volumes covers a third, as the first and the last layer do each between."""
        for factors, count in volume.items():
            above, below = first[factors] - count, count - second[factors]
            if above * below > 0:
                mean = _times(first, abs(below))
                add_to(mean, second, abs(above))
                return self._covers(mean, _times(volume, abs(above + below)))
        return False

    def _covers(self, large: Volume, small: Volume) -> bool:
        """Pays for each product that `small` has more of, out of those that `large` has more of."""
        if not self._may_read(large, small):
            return False
        spare = dict(large)
        add_to(spare, small, -1)
        offered = sorted([factors for factors, count in spare.items() if count > 0], key=len)
        for needed in sorted([factors for factors, count in spare.items() if count < 0], key=len, reverse=True):
            owed = -spare[needed]
            for factors in offered if self._meter.charge(len(offered)) else ():
                if spare[factors] and (ratio := self._ratio(factors, needed)):
                    paid = min(spare[factors], -(-owed // ratio))
                    spare[factors] -= paid
                    owed -= paid * ratio
                    if owed <= 0:
                        break
            else:
                return False
        return True

    def _ratio_of_products(self, large: Factors, small: Factors) -> int:
        """A number, perhaps 0, such that the one product is always at least that many times the other."""
        if len(large) < len(small):
            return 0
        spare, needed = _without(large, small), _without(small, large)
        if len(spare) > _MOST_PAIRED:
            return 0
        pairings = permutations(needed + [1] * (len(spare) - len(needed)))
        return max(prod(map(self._dim_ratio, spare, pairing)) for pairing in pairings)

    def _ratio_of_dims(self, large: Dim, small: Dim) -> int:
        if isinstance(small, int):
            return int(max(self._facts.interval(large)[0], 0))
        ratio = 0
        has_cases = (small.flags | flags_of(large)) & (HAS_CHOICE | HAS_PARTIAL)
        work = (_WORK_PER_ATOM_IN_CASES if has_cases else _WORK_PER_ATOM_PROVED) * (
            small.size + getattr(large, "size", 0)
        )
        while (
            ratio < _MOST_RATIO and self._meter.charge(work) and self._facts.proves(large >= (2 * ratio or 1) * small)
        ):
            ratio = 2 * ratio or 1
        return ratio


def _without_lesser(volumes: Mapping[int, Volume]) -> dict[int, Volume]:
    """Large ones first, less those that have no more of any product than another has."""
    distinct = {frozenset(volume.items()): at for at, volume in reversed(list(volumes.items()))}
    point = Point(defaultdict(lambda: _TYPICAL_SIZE))
    bytes_of = cache(lambda factors: prod(map(point.value, factors)))

    def typical(at: int) -> int:
        return sum([count * bytes_of(factors) for factors, count in volumes[at].items()])

    kept: list[int] = []
    holders: defaultdict[Factors, Counter[int]] = defaultdict(Counter)  # by count, with a bit for each kept volume
    for at in sorted(sorted(distinct.values()), key=typical, reverse=True):
        volume, bit = volumes[at], 1 << len(kept)
        rivals = bit - 1
        for factors, count in volume.items():  # far quicker than comparing each as a whole
            if rivals and count > 0:
                rivals &= sum([bits for own, bits in holders[factors].items() if own >= count])
        if not any(volumes[kept[place]] >= volume for place in islice(_set_bits(rivals), _MOST_COMPARED)):
            kept.append(at)
            for factors, count in volume.items():
                holders[factors][count] += bit
    return {at: volumes[at] for at in kept}


def _set_bits(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def _times(volume: Volume, multiple: int) -> Volume:
    return Counter({factors: count * multiple for factors, count in volume.items()})


def _nearest(at: int, others: list[int], terms: Mapping[int, frozenset[tuple[Factors, int]]]) -> list[int]:
    """Those that differ from it in the fewest terms."""
    own = terms[at]
    return sorted(others, key=lambda other: len(own ^ terms[other]))[:_MOST_NEIGHBOURS]


def _without(factors: Factors, others: Factors) -> list[Dim]:
    """Each of `others` takes one of its kind away."""
    by_id = {id(each): each for each in factors}
    left = list(map(id, factors))
    for key in filter(left.__contains__, map(id, others)):
        left.remove(key)
    return [by_id[key] for key in left]
