"""What a query takes for granted, and the searches for sizes under it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from relsolve.dims import Condition, Dim, Point, negate, show_sizes
from relsolve.dims.conditions import parts_of
from relsolve.dims.syntax import undefined_by
from relsolve.errors import InputError
from relsolve.prover.claims.statements import Statement, read_condition, spelling
from relsolve.prover.ladder import NORMAL_FORM, Answer, Ladder
from relsolve.prover.procedures.witnesses import Evaluation, shrink


class ContradictoryAssumptionsError(InputError):
    """No sizes meet the assumptions. `assumptions` has the text of a few that conflict."""

    def __init__(self, assumptions: tuple[str, ...]) -> None:
        super().__init__(assumptions)
        self.assumptions = assumptions

    def __str__(self) -> str:
        quoted = ", ".join([f"`{text}`" for text in self.assumptions])
        if len(self.assumptions) == 1:
            return f"the assumption {quoted} is contradictory: it never holds"
        return f"the assumptions contradict each other: {quoted}"


class Undefined(NamedTuple):
    """A part that has no value at some sizes that the assumptions allow."""

    part: str
    problem: str  # such as "divides by zero" or "can't broadcast"
    sizes: dict[str, int]

    def __str__(self) -> str:
        return f"`{self.part}` {self.problem}" + (f" at {show_sizes(self.sizes, ' = ')}" if self.sizes else "")


class Assumptions:
    """Some assumptions, the names in use, and the ladder that decides under them. Never changed once made.

    An assumption holds only where it is defined, so `d % h == 0` says that `h` is not 0.
    """

    __slots__ = ("conditions", "ladder", "names", "statements")

    def __init__(self, ladder: Ladder, names: dict[str, Dim], statements: Iterable[Statement[Condition]] = ()) -> None:
        self.ladder, self.names, self.statements = ladder, names, list(statements)
        self.conditions = [each.defined & each.meaning if each.premises else each.meaning for each in self.statements]

    def extended(self, sources: Iterable[str | Condition]) -> Assumptions:
        """These assumptions, and more."""
        names, statements = dict(self.names), list(self.statements)
        for source in (sources,) if isinstance(sources, (str, bool)) or not isinstance(sources, Iterable) else sources:
            statements.append(read_condition(source, names))
            names.update(statements[-1].names)
        return Assumptions(self.ladder, names, statements)

    def check(self) -> None:
        """Raise if the assumptions are found to contradict each other."""
        if core := self.ladder.core(self.conditions):
            raise ContradictoryAssumptionsError(tuple([self.statements[index].text for index in core]))

    def satisfy(self, *conditions: Condition) -> Answer:
        """Whether the conditions can hold too."""
        return self.ladder.satisfy([*self.conditions, *conditions])

    def prove(self, condition: Condition) -> bool:
        """Whether the condition is found to follow."""
        return self.satisfy(negate(condition)).satisfiable is False

    def example(self, subject: Statement[Any], *conditions: Condition) -> Answer:
        """As `satisfy`, with small sizes for every name here and in `subject`."""
        _, sizes, step = answer = self.satisfy(*conditions)
        if sizes is None:
            return answer
        if step not in (NORMAL_FORM, Evaluation.name):  # those start small
            sizes = shrink([*self.conditions, *conditions], sizes, self.ladder.budget)
        return Answer(True, {name: sizes.get(name, 0) for name in sorted({*self.names, *subject.names})}, step)

    def undefined(self, subject: Statement[Any]) -> Undefined | bool:
        """A part of `subject` that may have no value; else whether that is still possible, for lack of a proof."""
        defined = subject.defined
        if defined is True or set(self.conditions).issuperset(parts_of(defined, is_and=True)):
            return False
        satisfiable, sizes, _ = self.example(subject, negate(defined))
        if sizes is None:
            return satisfiable is None
        point = Point(sizes)
        node = next(node for premise, node in subject.premises if not point.holds(premise))
        return Undefined(spelling(subject.text, node), undefined_by(node), sizes)

    def needed_against(self, condition: Condition) -> tuple[str, ...]:
        """The text of the few assumptions that rule out `condition`, which all of them together do."""
        core = self.ladder.core([condition, *self.conditions]) or range(1, len(self.conditions) + 1)
        return tuple([self.statements[index - 1].text for index in core if index])
