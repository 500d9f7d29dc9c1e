"""Finding the few lines of a contract that bear on one, however many layers repeat them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from relsolve.dims import Cond
from relsolve.dims.expr import Atom

_MOST_NEIGHBOURS = 24
_MOST_COMPANIONS = 8


class Neighbours:
    """Conditions by their symbols. A symbol that meets many others, as a batch size does, links no two conditions."""

    def __init__(self, conditions: Sequence[Cond]) -> None:
        self._symbols = [condition.symbols for condition in conditions]
        self._users: dict[Atom, list[int]] = {}
        companions: dict[Atom, set[Atom]] = {}
        for position, symbols in enumerate(self._symbols):
            for symbol in symbols:
                self._users.setdefault(symbol, []).append(position)
                if len(met := companions.setdefault(symbol, set())) <= _MOST_COMPANIONS:
                    met.update(symbols)
        self._common = {symbol for symbol, met in companions.items() if len(met) > _MOST_COMPANIONS}
        self._filed: dict[Atom, list[int]] = {}  # each under only the rarest of its symbols
        for position, symbols in enumerate(self._symbols):
            rarest = min(symbols, key=lambda symbol: (len(self._users[symbol]), symbol))
            self._filed.setdefault(rarest, []).append(position)

    def among(self, symbols: Iterable[Atom]) -> list[int]:
        """The positions of conditions that have no other symbols."""
        known = frozenset(symbols)
        filed = [each for symbol in known for each in self._filed.get(symbol, [])[:_MOST_NEIGHBOURS]]
        return sorted([each for each in filed if self._symbols[each] <= known])[:_MOST_NEIGHBOURS]

    def around(self, position: int, is_usable: Callable[[int], bool]) -> list[int]:
        """The positions of usable conditions within two steps of this one."""
        near = {position}
        for _ in range(2):
            symbols = {symbol for each in near for symbol in self._symbols[each]}
            for symbol in sorted(symbols - self._common):
                near.update(filter(is_usable, self._users[symbol][: _MOST_NEIGHBOURS - len(near)]))
            if not self._common.isdisjoint(symbols):
                near.update(filter(is_usable, self.among(symbols)[: _MOST_NEIGHBOURS - len(near)]))
        return sorted(near - {position})
