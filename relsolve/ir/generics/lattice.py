"""Types as sets of values, outside any program. `_`, `...` and `Tensor` leave a part open."""

from __future__ import annotations

from typing import Any

from relsolve.dims import hole
from relsolve.dims.expr import OPAQUE, Atom
from relsolve.ir.generics.closures import shown
from relsolve.ir.generics.joins import ProgramPolicy
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.generics.subtyping import Doubt, fit
from relsolve.solver.control.joins import Joiner
from relsolve.solver.solver import Solver
from relsolve.types import Type, Unknown


def is_subtype(narrow: Type, wide: Type) -> bool:
    """Whether every value of the first type has the second, at all sizes."""
    if isinstance(narrow, Unknown):
        return isinstance(wide, Unknown)
    solver = Solver()
    doubt = Doubt(solver.scope, narrow, wide)
    fit(solver.reporter(), narrow, wide, "")
    return solver.solve() and not (doubt.arose(solver) and doubt.stands(solver.ladder))


def meet(first: Type, second: Type) -> Type | None:
    """The type of the values that have both types; `None` if no sizes allow any."""
    if is_subtype(first, second) or is_subtype(second, first):
        return first if is_subtype(first, second) else second
    solver = Solver()
    both = fit(solver.reporter(), first, second, "")
    return solver.resolve(both) if solver.solve() else None


def join(first: Type, second: Type) -> Type:
    """The narrowest type that the values of both have."""
    if is_subtype(first, second) or is_subtype(second, first):
        return second if is_subtype(first, second) else first
    solver = Solver()
    either = Joiner(solver.reporter(), None, ProgramPolicy(loose=True)).join(first, second)
    if not solver.solve():
        return Unknown()
    either = solver.unknowns.resolve(either)
    opened: dict[Any, Any] = {
        name: hole() for name in free_names(either) if isinstance(name, Atom) and name.kind == OPAQUE
    }
    return shown(Renaming(opened)(either))  # type: ignore[no-any-return]
