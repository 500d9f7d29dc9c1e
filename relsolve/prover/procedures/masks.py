"""The rung that turns bit operators into arithmetic, and hands that to other rungs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

from relsolve.dims import Cond, Condition, all_of, substitution, symbols_of
from relsolve.dims.conditions import Junction, dims_of, parts_of
from relsolve.dims.evaluation import atoms_of
from relsolve.dims.expr import DIV, HAS_BITS, POW2, all_terms
from relsolve.prover.procedures.procedure import Decision

_WORK_PER_NODE = 10
_MOST_VALUES = 1 << 12


class Masks:
    """Rewrites masks such as `2**k - 1`. Failing that, it tries each value of a bounded shift count or tile size."""

    name = "masks"

    def __init__(self, satisfy: Callable[[Sequence[Condition], int], Decision]) -> None:
        self._satisfy = satisfy

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        if not any(condition.flags & HAS_BITS for condition in conditions):
            return None
        return self._decide(all_of(conditions), budget)

    def _decide(self, whole: Condition, budget: int) -> Decision:
        from relsolve.prover.algebra.masks import as_arithmetic

        if isinstance(whole, bool):
            return whole and {}
        if _WORK_PER_NODE * whole.size > budget:
            return None
        parts = [part for part in parts_of(whole, is_and=True) if isinstance(part, Cond)]
        if (decision := self._satisfy(as_arithmetic(parts), budget // 2)) is not None:
            return decision
        name, values = _narrowest(parts)
        if 0 < len(values) * whole.size <= budget:
            cases = [(substitution({name: value})(whole), {name: value}) for value in values]
        elif (choice := next((part for part in parts if isinstance(part, Junction)), None)) is not None:
            others = all_of([part for part in parts if part is not choice])
            cases = [(others & part, {}) for part in choice.parts]
        else:
            return None
        return self._any([case for case in cases if case[0] is not False], budget // 2)

    def _any(self, cases: list[tuple[Condition, dict[str, int]]], budget: int) -> Decision:
        for case, given in cases:
            decision = self._decide(case, budget // len(cases))
            if decision is not False:
                return None if decision is None else {**decision, **given}
        return False


def _narrowest(conditions: list[Cond]) -> tuple[str, range]:
    """Of the names in exponents, divisors and products, the one with the fewest values; none if all are unbounded."""
    from relsolve.prover.algebra.box import Box

    atoms, box = atoms_of(*conditions), Box(conditions)
    items = [*conditions, *[arg for atom in atoms if atom.depth for arg in atom.args]]
    dims = [dim for item in items for dim in dims_of(item)]
    factors = [atom.dim for dim in dims for monomial, _ in all_terms(dim) if len(monomial) > 1 for atom in monomial]
    symbols = symbols_of(*factors, *[atom.args[-1] for atom in atoms if atom.kind in (DIV, POW2)])
    ends = {symbol.name: box.interval(symbol.dim) for symbol in sorted(symbols)}
    name = min(ends, key=lambda name: ends[name][1] - ends[name][0], default="")
    low, high = ends.get(name, (0, inf))
    return name, range(int(low), int(high) + 1) if high - low < _MOST_VALUES else range(0)
