"""Finding legal sizes near given ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from relsolve.dims import Cond, Condition, Expr, equal, substitution, symbols_of
from relsolve.prover.ladder import Ladder, independent_groups

_BUDGET = 100_000
_MOST_MOVED_ALONE = 12


class Region:
    """The sizes at which some conditions hold. Each size that it gives has been checked by evaluation."""

    def __init__(self, conditions: Sequence[Condition], dims: Mapping[str, Expr]) -> None:
        self._conditions, self._dims = list(conditions), dims
        self._ladder = Ladder(budget=_BUDGET)

    def _where(self, *conditions: Condition) -> Region:
        return Region([*self._conditions, *conditions], self._dims)

    def _at(self, sizes: Mapping[str, int]) -> Region:
        return Region(list(map(substitution(sizes), self._conditions)), self._dims)

    def _witness(self) -> dict[str, int] | None:
        return self._ladder.satisfy(self._conditions).sizes

    def preferring(self, wishes: Sequence[Condition]) -> Region:
        """With as many of the wishes as can be met, the earlier first."""
        if (granted := self._where(*wishes))._witness() is not None:
            return granted
        half = len(wishes) // 2
        return self.preferring(wishes[:half]).preferring(wishes[half:]) if half else self

    def _names(self) -> list[str]:
        used = {symbol.args[0] for symbol in symbols_of(*self._conditions)}
        return [name for name in self._dims if name in used]

    def _not_empty(self, sizes: Mapping[str, int]) -> Region:
        """An empty tensor meets many conditions, but is seldom what anyone means."""
        return self.preferring([self._dims[name] >= 1 for name in self._names() if sizes.get(name, 1) > 0])

    def _first(self, name: str, start: int, direction: int) -> int | None:
        """The first legal size from `start` on, going up or down."""
        distance = (self._dims[name] - start) * direction

        def found(*limit: Condition) -> int | None:
            sizes = self._where(distance >= 0, *limit)._witness()
            return None if sizes is None else (sizes.get(name, max(start, 0)) - start) * direction

        if (far := found()) is None:
            return None
        near, probe = 0, far - 1  # a witness is often the nearest already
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
        region = self._not_empty(sizes)._at(others)
        return region._first(name, sizes[name] - 1, -1), region._first(name, sizes[name] + 1, 1)

    def nearest(self, sizes: Mapping[str, int]) -> dict[str, int] | None:
        """Legal sizes for the same names, with few of them moved, and not far."""
        if False in self._conditions:
            return None
        nearest = dict(sizes)
        for region in self._independent():
            own = {name: sizes[name] for name in region._names() if name in sizes}
            if region._at(own)._witness() is None:
                moved = region._moved(own)
                if moved is None:
                    return None
                nearest |= moved
        return nearest

    def _moved(self, sizes: dict[str, int]) -> dict[str, int] | None:
        if self._witness() is None:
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
        region = self._not_empty(sizes).preferring([equal(self._dims[name], size) for name, size in sizes.items()])
        moved = {}
        for name, size in sizes.items():
            sides = [each for each in (region._first(name, size, 1), region._first(name, size, -1)) if each is not None]
            if not sides:
                return None
            moved[name] = min(sides, key=lambda each: abs(each - size))
            region = region._at({name: moved[name]})
        return moved

    def least(self, floor: int) -> dict[str, int] | None:
        """The least legal size for each name in turn, below `floor` only where it must be."""
        if False in self._conditions:
            return None
        least = dict.fromkeys(self._dims, floor)
        for region in self._independent():
            names = region._names()
            region = region.preferring([self._dims[name] >= floor for name in names])
            for name in names:
                size = region._first(name, 0, 1)
                if size is None and (size := region._first(name, 0, -1)) is None:
                    return None
                least[name], region = size, region._at({name: size})
        return least

    def _independent(self) -> list[Region]:
        groups = independent_groups([each for each in self._conditions if isinstance(each, Cond)])
        return [Region(group, self._dims) for group in groups]
