"""All that a program's operators require, as conditions that another solver can check."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from relsolve.dims import Condition, Dim, opaque
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import HOLE, SYMBOLS, Atom
from relsolve.prover.ladder import Ladder
from relsolve.solver.solver import Solver
from relsolve.types.wording import demand

Labelled: TypeAlias = tuple[str, Condition]


def stated_conditions(solvers: Mapping[str, Solver]) -> list[Labelled]:
    """Those of each function's solver. If several have any, a dim is named `function.dim`."""
    own = {function: labelled for function, solver in solvers.items() if (labelled := list(_stated(solver)))}
    result = []
    for function, labelled in own.items():
        rename = _renaming(f"{function}." if len(own) > 1 else "")
        result += [(label, rename(condition)) for label, condition in labelled]
    return result


def _stated(solver: Solver) -> Iterator[Labelled]:
    """As stated and not as simplified, so that a check of them doesn't rest on the solver's algebra."""
    errors = [each for each in solver.diagnostics if each.severity == "error"]
    evidence = [each for error in errors for each in error.evidence]
    labels = dict.fromkeys(solver.root.givens, "the bounds of a size that depends on data")
    labels |= dict.fromkeys(solver.assumptions, "an assumption")
    for each in (*solver.root.requirements.values(), *solver.deferred, *evidence):
        labels.setdefault(solver.unknowns.resolve(each.stated), demand(each))
    yield from ((label, condition) for condition, label in labels.items() if condition is not True)
    if errors and Ladder().satisfy(list(labels)).satisfiable:  # a cycle, say, which no condition on sizes expresses
        yield from ((each.message, False) for each in errors)


def _renaming(prefix: str) -> Substitution:
    holes: dict[Atom, int] = {}

    def renamed(atom: Atom) -> Dim | None:
        if atom.kind == HOLE:  # its own name depends on what ran before
            return opaque(f"{prefix}?{holes.setdefault(atom, len(holes))}")
        return Atom(atom.kind, (prefix + atom.name,)).dim if prefix and atom.kind in SYMBOLS else None

    return Substitution(renamed)
