"""What a rung of the ladder is, and the rungs that reason by algebra."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from operator import attrgetter
from typing import Literal, Protocol, TypeAlias

from relsolve.dims import Cond, symbols_of
from relsolve.dims.conditions import Junction
from relsolve.dims.expr import HAS_CHOICE
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.meter import Meter

Decision: TypeAlias = Mapping[str, int] | Literal[False] | None

_WORK_PER_NODE = 10


class Procedure(Protocol):
    """A way to decide whether some conditions can hold together. It keeps nothing from one query to the next."""

    @property
    def name(self) -> str:
        """How proofs and statistics refer to it."""

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        """Sizes at which all the conditions hold, `False` if there are none, or `None` to pass.

        The ladder checks the sizes, and takes 0 for a name left out. It trusts `False`.
        `budget` is the work allowed, in units of about one operation on one term.
        """


def names_in(conditions: Sequence[Cond]) -> list[str]:
    """The names of the symbols, sorted."""
    return sorted({symbol.name for symbol in symbols_of(*conditions)})


class Propagation:
    """Finds a contradiction by substituting equalities and propagating bounds and congruences.

    It also reasons by cases, which no budget counts, if the conditions with cases have at most `most_split` atoms.
    """

    name = "bounds"

    def __init__(self, most_split: float = inf) -> None:
        self._most_split = most_split

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        split = sum([each.size for each in conditions if type(each) is Junction or each.flags & HAS_CHOICE])
        facts, meter = Facts(thorough=split <= self._most_split), Meter(budget)
        for condition in sorted(conditions, key=attrgetter("size")):
            stored = len(facts.known) + len(facts.clauses) + len(facts.rules)
            if not meter.charge(_WORK_PER_NODE * condition.size + stored):
                break
            if not facts.assume(condition):
                return False
        return None


class Cases:
    """Decides by changes of variables, cuts and case splits. It is at its best on `//` and `%` by a symbol."""

    name = "cases"

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        from relsolve.prover.cases import cases

        return cases.decide(conditions, budget)
