"""Finding legal sizes near given ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from relsolve.dims import Cond, Condition, Expr, equal, substitution, symbols_of
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.ladder import Ladder, independent_groups

_BUDGET = 100_000
_MOST_MOVED_ALONE = 12
_FEW_WISHES = 8


def plain_facts(conditions: Sequence[Condition]) -> Facts:
    """What algebra makes of the conditions without reasoning by cases: quick to ask, however many there are."""
    facts = Facts(thorough=False)
    for condition in conditions:
        facts.assume(condition)
    return facts


class SizeRegion:
    """The sizes at which some conditions hold. Each size that it gives has been checked by evaluation."""

    def __init__(self, conditions: Sequence[Condition], dims: Mapping[str, Expr]) -> None:
        self._conditions, self.dims = list(conditions), dims
        self._ladder = Ladder(budget=_BUDGET)

    def where(self, *conditions: Condition) -> SizeRegion:
        """The part that meets these too."""
        return SizeRegion([*self._conditions, *conditions], self.dims)

    def at(self, sizes: Mapping[str, int]) -> SizeRegion:
        """What is left for the other dims."""
        return SizeRegion(list(map(substitution(sizes), self._conditions)), self.dims)

    def witness(self) -> dict[str, int] | None:
        """Any sizes inside."""
        return self._ladder.satisfy(self._conditions).sizes

    def preferring(self, wishes: Sequence[Condition]) -> SizeRegion:
        """With as many of the wishes as can be met, the earlier first."""
        if (granted := self.where(*wishes)).witness() is not None:
            return granted
        if len(wishes) > _FEW_WISHES and len(possible := self._not_refuted(wishes)) < len(wishes):
            return self.preferring(possible)
        half = len(wishes) // 2
        return self.preferring(wishes[:half]).preferring(wishes[half:]) if half else self

    def _not_refuted(self, wishes: Sequence[Condition]) -> list[Condition]:
        """Where many dims are equal, one wish settles all the others, and each would cost a question of its own."""
        facts = plain_facts(self._conditions)
        return [wish for wish in wishes if facts.condition(wish) is not False]

    def names(self) -> list[str]:
        """The dims that it constrains."""
        used = {symbol.name for symbol in symbols_of(*self._conditions)}
        return [name for name in self.dims if name in used]

    def _not_empty(self, sizes: Mapping[str, int]) -> SizeRegion:
        """An empty tensor meets many conditions, but is seldom what anyone means."""
        return self.preferring([self.dims[name] >= 1 for name in self.names() if sizes.get(name, 1) > 0])

    def not_void(self, spared: str | None = None) -> SizeRegion:
        """Where possible, without the sizes of 0 that lift a condition on other dims, as an empty batch does."""
        shared = [(each, symbols) for each in self._conditions if len(symbols := symbols_of(each)) > 1]
        zeros = {size.name for each, sizes in shared for size in sizes if substitution({size.name: 0})(each) is True}
        lifting = [name for name in self.names() if name != spared and name in zeros]
        return self.preferring([self.dims[name] >= 1 for name in lifting]) if lifting else self

    def first(self, name: str, start: int, direction: int) -> int | None:
        """The first legal size from `start` on, going up or down."""
        distance = (self.dims[name] - start) * direction

        def found(*limit: Condition) -> int | None:
            sizes = self.where(distance >= 0, *limit).witness()
            return None if sizes is None else (sizes.get(name, max(start, 0)) - start) * direction

        if found(distance <= 0) is not None:
            return start
        if (far := found()) is None:
            return None
        near, probe = 1, far - 1  # a witness is often the nearest already
        while near < far:
            if (nearer := found(distance <= probe)) is None:
                near = probe + 1
            else:
                far = nearer
            probe = (near + far - 1) // 2
        return start + far * direction

    def neighbours(self, name: str, sizes: Mapping[str, int]) -> tuple[int | None, int | None]:
        """The nearest legal sizes for one name, below and above, with the others as they are."""
        others = {other: size for other, size in sizes.items() if other != name}
        region = self._not_empty(sizes).at(others)
        return region.first(name, sizes[name] - 1, -1), region.first(name, sizes[name] + 1, 1)

    def nearest(self, sizes: Mapping[str, int]) -> dict[str, int] | None:
        """Legal sizes for the same names, with few of them moved, and not far."""
        if False in self._conditions:
            return None
        nearest = dict(sizes)
        for region in self.independent():
            own = {name: sizes[name] for name in region.names() if name in sizes}
            if region.at(own).witness() is None:
                moved = region._moved(own)
                if moved is None:
                    return None
                nearest |= moved
        return nearest

    def _moved(self, sizes: dict[str, int]) -> dict[str, int] | None:
        if self.witness() is None:
            return None
        alone = [
            (abs(size - sizes[name]), -position, -size, name)
            for position, name in enumerate(sizes if len(sizes) <= _MOST_MOVED_ALONE else ())
            for size in self.neighbours(name, sizes)
            if size is not None
        ]
        if alone:
            *_, size, name = min(alone)
            return {name: -size}
        region = self._not_empty(sizes).preferring([equal(self.dims[name], size) for name, size in sizes.items()])

        def closest(part: SizeRegion, name: str) -> int | None:
            sides = [each for way in (1, -1) if (each := part.first(name, sizes[name], way)) is not None]
            return min(sides, key=lambda each: abs(each - sizes[name]), default=None)

        return region._in_turn(list(sizes), closest)

    def _in_turn(self, names: list[str], choose: Callable[[SizeRegion, str], int | None]) -> dict[str, int] | None:
        """A size for each name, chosen from what the earlier ones leave. One choice often unties all the others."""
        chosen: dict[str, int] = {}
        regions = dict.fromkeys(names, self)
        for name in names:
            region = regions[name]
            if (size := choose(region, name)) is None:
                return None
            chosen[name] = size
            regions |= dict.fromkeys([each.name for each in symbols_of(*region._conditions)], SizeRegion([], self.dims))
            for part in region.at({name: size}).independent():
                regions |= dict.fromkeys([each.name for each in symbols_of(*part._conditions)], part)
        return chosen

    def rounded(self, sizes: Mapping[str, int], direction: int) -> dict[str, int] | None:
        """Legal sizes, with few of them moved, all of those up or all down, and each no further than it must."""
        onward = [(self.dims[name] - size) * direction >= 0 for name, size in sizes.items()]
        if any(each is False for each in (*self._conditions, *onward)):
            return None
        starts = {name: max(size, 0) if (self.dims[name] >= 0) is True else size for name, size in sizes.items()}
        rounded = starts.copy()
        for region in self.where(*onward).independent():
            own = {name: starts[name] for name in region.names() if name in sizes}
            if region.witness() is None:
                return None
            filled = [self.dims[name] >= 1 for name, size in own.items() if size > 0]
            empty = [equal(self.dims[name], 0) for name, size in own.items() if size == 0]
            kept = [equal(self.dims[name], size) for name, size in own.items()]
            region = region.preferring([*filled, *empty]).not_void().preferring(kept)
            found = region._in_turn(list(own), lambda part, name: part.first(name, starts[name], direction))
            if found is None:
                return None
            rounded |= found
        return rounded

    def least(self, floor: int) -> dict[str, int] | None:
        """The least legal size for each name in turn, below `floor` only where it must be."""
        if False in self._conditions:
            return None
        least = dict.fromkeys(self.dims, floor)
        for region in self.independent():
            names = region.names()
            region = region.preferring([self.dims[name] >= floor for name in names])
            if (found := region._in_turn(names, SizeRegion._least_of)) is None:
                return None
            least |= found
        return least

    def _least_of(self, name: str) -> int | None:
        size = self.first(name, 0, 1)
        return self.first(name, 0, -1) if size is None else size

    def independent(self) -> list[SizeRegion]:
        """Regions that share no dim, and together make this one."""
        groups = independent_groups([each for each in self._conditions if isinstance(each, Cond)])
        return [SizeRegion(group, self.dims) for group in groups]
