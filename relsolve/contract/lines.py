"""The lines of a contract, and fitting those on one size."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from relsolve.contract.periodic import fit, is_bound
from relsolve.dims import Cond, Condition, Expr, show
from relsolve.dims.conditions import Literal, parts_of
from relsolve.dims.cycles import Cycle, cycle_of
from relsolve.dims.expr import SIZE, Atom
from relsolve.prover.algebra.products import sides_of
from relsolve.types import Requirement

_SHORT_TEXT = 60


class Line(NamedTuple):
    """A line of a contract, and the requirements that it stands for, the most telling first."""

    condition: Cond
    sources: tuple[Requirement, ...]

    @property
    def requirement(self) -> Requirement:
        """The condition, attributed to the operator that most needs it."""
        return self.sources[0]._replace(condition=self.condition)


def lines_of(condition: Condition, sources: tuple[Requirement, ...]) -> list[Line]:
    """A line for each conjunct."""
    if condition is False:
        raise NeverError
    return [Line(part, sources) for part in parts_of(condition, is_and=True) if isinstance(part, Cond)]


class NeverError(Exception):
    """No sizes meet the requirements, so no form of them is simpler than another."""


def _length(lines: Iterable[Line]) -> int:
    return sum([len(show(line.condition)) for line in lines])


def fitted_lines(size: Atom, lines: Sequence[Line], guess: Cycle | None = None) -> list[Line] | None:
    """Lines on one size, as bounds and residues. Those that follow no cycle stay, unless one is guessed."""
    regular, irregular, cycles = [], [], []
    for line in lines:
        if is_bound(line.condition):
            regular.append(line)
        elif cycle := cycle_of(line.condition, size.name) or guess:
            regular.append(line)
            cycles.append(cycle)
        else:
            irregular.append(line)
    table = fit(size.dim, [line.condition for line in regular], cycles)
    if table is None:
        return None
    fitted = []
    for condition, culprits in table:
        sources = {id(each): each for position in culprits for each in regular[position].sources}
        fitted += lines_of(condition, tuple(sources.values()))
    is_new = {line.condition for line in fitted} != {line.condition for line in regular}
    if cycles and is_new and (length := _length(fitted)) > _SHORT_TEXT and length > _length(regular):
        return None
    return fitted + irregular


def fitted_or_merged(size: Atom, lines: list[Line]) -> list[Line]:
    """As `fitted_lines`; where no table helps, the bounds at least merge."""
    fitted = fitted_lines(size, lines)
    if fitted is not None:
        return fitted
    bounds = [line for line in lines if is_bound(line.condition)]
    return (fitted_lines(size, bounds) or []) + [line for line in lines if not is_bound(line.condition)]


def equated_sizes(condition: Cond) -> list[Expr]:
    """The two named sizes, if the condition says just that they are equal."""
    sides = sides_of(condition) if isinstance(condition, Literal) and condition.size == 2 else None
    return [side[0].dim for side in sides] if sides and sides[0][0].kind == sides[1][0].kind == SIZE else []
