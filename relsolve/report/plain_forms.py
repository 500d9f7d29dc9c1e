"""Types and conditions without the cases that only empty or gigantic inputs add."""

from __future__ import annotations

from functools import cached_property

from relsolve.contract.contract import Contract
from relsolve.dims import Cond, Condition, Expr, show
from relsolve.dims.expr import HAS_CHOICE, SIZE, flags_of
from relsolve.prover.algebra.facts import Facts
from relsolve.types import Type
from relsolve.types.base import map_leaves

LARGEST_ORDINARY = 1 << 24
_LONG_CONDITION = 60  # a short one may be about an empty cache, which is ordinary


class PlainForms:
    """Simplifies for sizes from 1 to `LARGEST_ORDINARY`. `is_used` tells whether that has changed anything."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self.is_used = False

    def type(self, known: Type) -> str:
        """The type as text."""
        facts = self._ordinary if known.flags & HAS_CHOICE else None
        if facts is None:
            return str(known)
        plain = map_leaves(known, lambda leaf: facts.dim(leaf) if _has_choice(leaf) else leaf)
        return self._shorter(str(known), str(plain))

    def condition(self, condition: Condition) -> str:
        """The condition as text."""
        text = show(condition)
        facts = self._ordinary if len(text) > _LONG_CONDITION else None
        plain = facts.condition(condition) if facts else condition
        return self._shorter(text, show(plain)) if isinstance(plain, Cond) else text

    def _shorter(self, exact: str, plain: str) -> str:
        self.is_used |= len(plain) < len(exact)
        return min(exact, plain, key=len)

    @cached_property
    def _ordinary(self) -> Facts | None:
        """`None` if it is plain that no ordinary sizes can run."""
        contract, facts = self._contract, Facts()
        sizes = [dim for dim in contract.dims.values() if dim.atom and dim.atom.kind == SIZE]
        bounds = [(dim >= 1) & (dim <= LARGEST_ORDINARY) for dim in sizes]
        if not (contract.ok and all(map(facts.assume, [*bounds, *contract.assumptions]))):
            return None
        return None if any(facts.condition(each.condition) is False for each in contract.requires) else facts


def _has_choice(leaf: object) -> bool:
    return isinstance(leaf, Expr) and bool(flags_of(leaf) & HAS_CHOICE)
