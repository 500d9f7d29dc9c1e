"""Types and conditions without the cases that only empty or gigantic inputs add."""

from __future__ import annotations

from functools import cached_property

from relsolve.contract.contract import Contract
from relsolve.dims import Cond, Condition, Expr, show, symbols_of
from relsolve.dims.expr import HAS_CHOICE, SIZE, Atom, flags_of
from relsolve.dims.patterns import pattern_of
from relsolve.prover.algebra.facts import Facts
from relsolve.types import Type
from relsolve.types.base import map_leaves

_LARGEST_ORDINARY = 1 << 24
_LONG_CONDITION = 60  # a short one may be about an empty cache, which is ordinary


class PlainForms:
    """Simplifies for sizes from 1 to `2**24`. `is_used` tells whether that has changed anything."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self.is_used = False
        self._facts: dict[frozenset[Atom], Facts] = {}

    def type(self, known: Type) -> str:
        """The type as text."""
        if not (known.flags & HAS_CHOICE and self._may_be_ordinary):
            return str(known)
        plain = map_leaves(known, lambda leaf: self._ordinary(leaf.symbols).dim(leaf) if _has_choice(leaf) else leaf)
        return self._shorter(str(known), str(plain))

    def condition(self, condition: Condition) -> str:
        """The condition as text."""
        text = show(condition)
        if len(text) <= _LONG_CONDITION or not self._may_be_ordinary:
            return text
        plain = self._ordinary(symbols_of(condition)).condition(condition)
        return self._shorter(text, show(plain)) if isinstance(plain, Cond) else text

    def _shorter(self, exact: str, plain: str) -> str:
        self.is_used |= len(plain) < len(exact)
        return min(exact, plain, key=len)

    def _ordinary(self, symbols: frozenset[Atom]) -> Facts:
        """The assumptions, and that these sizes are ordinary. Facts on all the dims would make each case slow."""
        if symbols not in self._facts:
            assumptions, facts = self._contract.assumptions, self._facts.setdefault(symbols, Facts())
            sizes = [each.dim for each in sorted(symbols | symbols_of(*assumptions)) if each.kind == SIZE]
            for condition in (*[(dim >= 1) & (dim <= _LARGEST_ORDINARY) for dim in sizes], *assumptions):
                facts.assume(condition)
        return self._facts[symbols]

    @cached_property
    def _may_be_ordinary(self) -> bool:
        """False if it is plain that no ordinary sizes can run."""
        if not (self._contract.ok and self._ordinary(frozenset()).consistent):
            return False
        needed = [each.condition for each in self._contract.requires]
        if not self._contract.assumptions:
            needed = list({pattern_of([each]).form: each for each in needed}.values())
        return all(self._ordinary(symbols_of(each)).condition(each) is not False for each in needed)


def _has_choice(leaf: object) -> bool:
    return isinstance(leaf, Expr) and bool(flags_of(leaf) & HAS_CHOICE)
