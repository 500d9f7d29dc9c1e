"""A stretch of a program that runs under one set of facts: the whole of it, or a branch."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from relsolve.dims import Cond, Condition, Dim
from relsolve.dims.conditions import Junction, all_of, parts_of
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, Atom, flags_of
from relsolve.prover.algebra.facts import Facts
from relsolve.types import Requirement, Type

_MOST_CHOICES = 6  # each slows every later query, so past these the bounds of opaque sizes are left to the prover


class Scope:
    """`guard` is the condition under which a branch runs, or `None` if that depends on data."""

    def __init__(self, facts: Facts, parent: Scope | None = None, guard: Condition | None = True) -> None:
        self.facts = facts
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.indices: frozenset[Atom] = parent.indices if parent else frozenset()  # of the loops around it
        self.guard = guard
        self.first_hole = ""  # older holes belong to the scopes outside
        self.givens: list[Condition] = []  # assumptions, and the bounds of opaque sizes
        self.requirements: dict[Cond, Requirement] = {}  # in the order in which they arose
        self.failure: Requirement | None = None  # why this branch can't run
        self.memo: dict[Hashable, tuple[Type, ...]] = {}  # the results of applications
        self.parts: dict[Hashable, Any] = {}  # those of `Reporter.once`
        self.tentative: list[Hashable] = []  # the keys, in either, of what more facts might change
        self.names: dict[Dim, Dim] = {}  # a formula of opaque sizes, to the opaque size that stands for it
        self.named_broadcasts: dict[Dim, Dim] = {}  # the other way, where the formula is a broadcast

    def give(self, condition: Condition) -> bool:
        """Assume something that needs no checking; false if it contradicts the facts."""
        self.givens.append(condition)
        if not flags_of(condition) & HAS_OPAQUE:  # the bounds of a new size say nothing of the others
            self.forget_tentative()
        if self._assume(condition, None):
            return True
        self.givens.pop()
        self._restore()
        return False

    def record(self, requirement: Requirement) -> list[Requirement] | None:
        """Keep and assume a requirement. Return what is new, one entry a conjunct, or `None` if it can't hold."""
        condition = requirement.condition
        flags = flags_of(condition)
        self.forget_tentative()
        learnt: list[Cond] | None = [] if flags & HAS_OPAQUE else None
        # A choice among opaque sizes would only slow each later query.
        is_choice = isinstance(condition, Junction) and not condition.is_and
        if not (flags & HAS_HOLE or (flags & HAS_OPAQUE and is_choice) or self._assume(condition, learnt)):
            self._restore()
            return None
        revealed = [fact for fact in learnt or () if not fact.flags & HAS_OPAQUE]
        added = []
        for part in (*parts_of(condition, is_and=True), *revealed):
            if isinstance(part, Cond) and part not in self.requirements:
                self.requirements[part] = requirement if part is condition else requirement._replace(condition=part)
                added.append(self.requirements[part])
        return added

    def forget_tentative(self) -> None:
        """Keep only the memoised results that would be worked out the same under any further facts."""
        while self.tentative:
            key = self.tentative.pop()
            self.memo.pop(key, None)
            self.parts.pop(key, None)

    def withdraw(self, chosen: Callable[[Cond], bool]) -> list[Requirement]:
        """Take these requirements back, and all that followed from them."""
        withdrawn = [self.requirements.pop(each) for each in list(self.requirements) if chosen(each)]
        if withdrawn:
            self._restore()
        return withdrawn

    def _assume(self, condition: Condition, learnt: list[Cond] | None) -> bool:
        if flags_of(condition) & HAS_OPAQUE and len(self.facts.clauses) >= _MOST_CHOICES:
            parts = parts_of(self.facts.condition(condition), is_and=True)
            condition = all_of([part for part in parts if not isinstance(part, Junction)])
        return bool(flags_of(condition) & HAS_HOLE) or self.facts.assume(condition, learnt)

    def _restore(self) -> None:
        """Build the facts again without the one that broke them. Failures are rare, so nothing is copied ahead."""
        self.facts = self.parent.facts.copy() if self.parent else self.facts.emptied()
        for condition in (*self.givens, *self.requirements):
            self._assume(condition, None)

    def copy(self) -> Scope:
        """This scope as it is now, but sharing its memos, which front ends hold on to."""
        other = Scope(self.facts)
        for name, value in vars(self).items():
            is_own = isinstance(value, (dict, list, Facts)) and value is not self.memo and value is not self.parts
            setattr(other, name, value.copy() if is_own else value)
        return other
