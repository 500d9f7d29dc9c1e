"""An interval for each symbol, outside which some conditions can't all hold."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf

from relsolve.dims import Condition, Dim, ranges as sets, symbols_of
from relsolve.dims.bounds import Intervals
from relsolve.dims.conditions import Literal, parts_of
from relsolve.dims.division import cancel
from relsolve.dims.expr import DIV, MAX_MAGNITUDE, POW2, SYMBOLS, Atom, collect, without_term
from relsolve.dims.known import Known
from relsolve.dims.ranges import Interval

_MOST_ROUNDS = 6  # each passes a bound along one link of `i < j < k < 64`
_MOST_TERMS = 12


class Box:
    """Propagates the comparisons among `conditions` down to their symbols."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        parts = [part for condition in conditions for part in parts_of(condition, is_and=True)]
        literals = [part for part in parts if isinstance(part, Literal) and len(part.poly.terms) <= _MOST_TERMS]
        self._symbols = sorted(symbols_of(*parts))
        self._known = Known()
        self._bounds = Intervals(self._known)
        for _ in range(_MOST_ROUNDS):
            before = self._known.copy()
            for literal in sorted(literals, key=lambda literal: literal.size):
                self._confine(literal.poly, (literal.ranges[0][0], literal.ranges[-1][1]))
            if self._known == before:
                break

    def interval(self, dim: Dim) -> Interval:
        """Bounds on a dim anywhere in the box."""
        return self._bounds.refined(dim)

    def sides(self) -> dict[str, range] | None:
        """The values of each name, if all are bounded."""
        ends = {symbol.name: self.interval(symbol.dim) for symbol in self._symbols}
        if any(high - low == inf for low, high in ends.values()):
            return None
        return {name: range(int(low), int(high) + 1) for name, (low, high) in ends.items()}

    def _confine(self, dim: Dim, to: Interval) -> None:
        if isinstance(dim, int) or to == sets.EVERYTHING:
            return
        for monomial, factor in dim.terms:
            least, most = self._bounds.plain(without_term(dim, monomial))
            for low, high in sets.preimage(((to[0] - most, to[1] - least),), factor, 0):
                if len(monomial) == 1:
                    self._confine_atom(monomial[0], low, high)
                    continue
                for atom in monomial if high >= 0 else ():
                    if (others := self._bounds.plain(collect({cancel(monomial, (atom,)): 1}))[0]) >= 1:
                        self._confine_atom(atom, -inf, sets.floor_of(high, int(others)))

    def _confine_atom(self, atom: Atom, low: float, high: float) -> None:
        if atom.kind in SYMBOLS:
            old = self._bounds.plain(atom.dim)
            new = sets.meet(old, (low, high))
            # An empty side is left as it was: intervals take for granted that there are values.
            if new != old and new[0] <= new[1] and all(abs(end) <= MAX_MAGNITUDE or abs(end) == inf for end in new):
                self._known[atom.dim] = (new,)
                self._bounds = Intervals(self._known)
        elif atom.kind == DIV and type(k := atom.args[1]) is int:
            self._confine(atom.args[0], (low * k, high * k + k - 1))
        elif atom.kind == POW2 and high != inf:
            self._confine(atom.args[0], (-inf, int(high).bit_length() - 1))
