"""A union-find over unknown types, dtypes, shapes and dims."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import HAS_HOLE, HOLE, Atom, Dim, flags_of, symbols_of
from relsolve.types.base import UNSOLVED, Type, Unknown, leaves, map_leaves

Variable: TypeAlias = Unknown | Atom  # the atom of a hole


class Unknowns:
    """Union by rank, with paths compressed only on the side, so that undoing is only dropping the newest bindings."""

    __slots__ = ("_ranks", "_replaced", "_shortcuts", "bindings", "causes")

    def __init__(self) -> None:
        self.bindings: dict[Variable, Any] = {}
        self.causes: dict[Variable, Any] = {}
        self._ranks: dict[Variable, int] = {}
        self._replaced: dict[Variable, tuple[Unknown, Any]] = {}  # what to restore when this binding is dropped
        self._shortcuts: dict[Atom, Dim] = {}  # a hole's value as last resolved

    def find(self, item: Any) -> Any:
        """What an unknown stands for, or the root of its class; anything else as it is."""
        while type(item) is Unknown and item in self.bindings:
            item = self.bindings[item]
        return item

    def bind(self, variable: Variable, value: Any, cause: object) -> None:
        """Give a root a value."""
        self.bindings[variable] = value
        self.causes[variable] = cause

    def narrow(self, unknown: Unknown, value: Type, cause: object) -> None:
        """Give a class that has a value a narrower one."""
        while type(self.bindings[unknown]) is Unknown:
            unknown = self.bindings[unknown]
        self.bind(newer := Unknown(), value, cause)
        self._replaced[newer] = unknown, self.bindings[unknown]
        self.bindings[unknown] = newer

    def union(self, a: Variable, b: Variable, cause: object) -> Variable:
        """Merge the classes of two roots. Return the one that is a root no longer."""
        rank_a, rank_b = self._ranks.get(a, 0), self._ranks.get(b, 0)
        if rank_a > rank_b:
            a, b = b, a
        elif rank_a == rank_b:
            self._ranks[b] = rank_b + 1
        self.bind(a, b.dim if isinstance(b, Atom) else b, cause)
        return a

    def undo_to(self, count: int) -> None:
        """Keep only the oldest `count` bindings."""
        while len(self.bindings) > count:
            self._shortcuts.clear()
            self.causes.pop(variable := self.bindings.popitem()[0], None)
            if variable in self._replaced:
                unknown, self.bindings[unknown] = self._replaced.pop(variable)

    def resolve(self, item: Any) -> Any:
        """A type, a dim, a condition or a tuple of them, with all that is bound filled in."""
        item = self.find(item)
        if isinstance(item, Type) and not item.flags & UNSOLVED:
            return item
        return map_leaves(item, self._resolve_leaf, UNSOLVED)

    def _resolve_leaf(self, leaf: Any) -> Any:
        if type(leaf) is Unknown:
            found = self.find(leaf)
            return found if type(found) is Unknown else self.resolve(found)
        # Holes may be defined through a long chain of others, so this walks them without recursion.
        solved: dict[Atom, Dim] = {}
        pending = self._bound_holes(leaf)
        if not pending:
            return leaf
        while pending:
            value = self._shortcuts.get(pending[-1], self.bindings[pending[-1]])
            if missing := [hole for hole in self._bound_holes(value) if hole not in solved]:
                pending += missing
            else:
                solved[pending.pop()] = Substitution(solved.get)(value)
        self._shortcuts.update(solved)
        return Substitution(solved.get)(leaf)

    def _bound_holes(self, item: Dim) -> list[Atom]:
        return [hole for hole in symbols_of(item) if hole in self.bindings] if flags_of(item) & HAS_HOLE else []


def variables(item: object) -> Iterator[Variable]:
    """The unknowns and holes that are written in a type, a dim, a condition or a tuple of them."""
    for leaf in leaves(item, UNSOLVED):
        if isinstance(leaf, Unknown):
            yield leaf
        elif not isinstance(leaf, Type):
            yield from sorted([symbol for symbol in leaf.symbols if symbol.kind == HOLE])
