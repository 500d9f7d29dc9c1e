"""Taking a solver back to an earlier state."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relsolve.solver.solver import Solver

_COPIED = ("assumptions", "provisos", "ranks", "postponed", "excused", "waiting", "queue")
_GROWING = ("diagnostics", "gaps", "opaque_causes", "restated")


class Snapshot:
    """A state that a solver can roll back to, any number of times. Of what only grows, it has just the length."""

    def __init__(self, solver: Solver) -> None:
        scopes = [solver.scope]
        # Nothing leaves a branch that data choose, but what is learnt there may wake a relation outside.
        while scopes[-1].parent and (scopes[-1].guard is not None or solver.waiting):
            scopes.append(scopes[-1].parent)
        for scope in scopes:  # so that what is memoised now only grows
            scope.forget_tentative()
        self._scopes = [(each, each.copy(), len(each.memo), len(each.parts)) for each in scopes]
        self._bindings = len(solver.unknowns.bindings)
        self._copies = {name: getattr(solver, name).copy() for name in _COPIED}
        self._lengths = {name: len(getattr(solver, name)) for name in _GROWING}

    def restore(self, solver: Solver) -> None:
        """Put the solver back in this state."""
        solver.unknowns.undo_to(self._bindings)
        for scope, saved, results, parts in self._scopes:
            shorten(scope.memo, results)
            shorten(scope.parts, parts)
            vars(scope).update(vars(saved.copy()))
        vars(solver).update({name: value.copy() for name, value in self._copies.items()})
        for name, length in self._lengths.items():
            shorten(getattr(solver, name), length)


def shorten(records: list[Any] | dict[Any, Any], length: int) -> None:
    """Keep only the oldest `length` entries."""
    drop = records.pop if isinstance(records, list) else records.popitem
    while len(records) > length:
        drop()
