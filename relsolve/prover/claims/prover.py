"""The prover as its users see it: `prove`, `simplify`, `bounds`, and a `Prover` for many queries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from relsolve.dims import Cond, Condition, Dim, NotationError, all_of, negate
from relsolve.errors import InputError
from relsolve.prover.claims.assumptions import Assumptions, Undefined
from relsolve.prover.claims.proof import Proof
from relsolve.prover.claims.statements import Statement, read_condition, read_expression, signed_names
from relsolve.prover.ladder import Ladder

if TYPE_CHECKING:
    from relsolve.prover.claims.rewriting import Rewriter


@contextmanager
def _refusing_excess() -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise NotationError("an expression is too large") from None


def _assumptions(ints: Iterable[str], ladder: Ladder | str, budget: int | None) -> Assumptions:
    if isinstance(ladder, str):
        ladder = Ladder.named(ladder)
    if budget is not None:
        ladder = Ladder(ladder.procedures, budget, ladder.observer)
    return Assumptions(ladder, signed_names(ints))


class Prover:
    """Keeps assumptions in nested scopes. Claims, assumptions and expressions are text, or built with operators.

    `ints` are the names that may be negative. `ladder` is a `Ladder`, or the name of one; `budget` replaces its own.
    Assumptions that contradict each other raise `ContradictoryAssumptionsError`, and are not kept.
    """

    def __init__(
        self,
        assume: Iterable[str | Condition] = (),
        ints: Iterable[str] = (),
        *,
        ladder: Ladder | str = "full",
        budget: int | None = None,
    ) -> None:
        self._assumptions = _assumptions(ints, ladder, budget)
        self._add(assume)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The text of each assumption in force, outermost first."""
        return tuple([statement.text for statement in self._assumptions.statements])

    def assume(self, *conditions: str | Condition) -> None:
        """Take the conditions for granted until the innermost scope ends."""
        self._add(conditions)

    @contextmanager
    def assuming(self, *conditions: str | Condition) -> Iterator[Prover]:
        """A scope in which the conditions are taken for granted."""
        outer = self._assumptions
        self._add(conditions)
        try:
            yield self
        finally:
            self._assumptions = outer

    def prove(self, claim: str | Condition) -> Proof:
        """The verdict on a claim."""
        with _refusing_excess():
            return Proof(read_condition(claim, self._assumptions.names), self._assumptions)

    def simplify(self, expression: str | Dim | Condition) -> Dim | Condition:
        """The shortest form found for a dim or a condition. The two are equal wherever the expression is defined.

        It never prints longer than the expression was written.
        """
        with _refusing_excess():
            statement = self._read(expression)
            return self._rewriter(statement).shortest(statement)

    def bounds(self, expression: str | Dim) -> tuple[float, float]:
        """The least and the greatest value that a dim can have where it is defined: integers, or infinities.

        They are attained unless the budget runs out, which only widens them.
        """
        with _refusing_excess():
            statement = self._read(expression)
            if isinstance(dim := statement.meaning, (bool, Cond)):
                raise NotationError("only a dim has bounds, and this is a condition")
            rewriter = self._rewriter(statement)
            return -rewriter.greatest(-dim), rewriter.greatest(dim)

    def undefined(self, expression: str | Dim | Condition) -> Undefined | None:
        """Where the expression divides by zero or can't broadcast, if such sizes are found."""
        with _refusing_excess():
            found = self._assumptions.undefined(self._read(expression))
        return found if isinstance(found, Undefined) else None

    def smtlib(self, claim: str | Condition) -> str:
        """An SMT-LIB 2 script that is `unsat` when the claim is proved. A model is a counterexample."""
        from relsolve.prover.procedures.smtlib import to_smtlib

        with _refusing_excess():
            statement = read_condition(claim, self._assumptions.names)
            fails = negate(all_of((statement.defined, statement.meaning)))
        assumed = zip(self.assumptions, self._assumptions.conditions, strict=True)
        return to_smtlib([*assumed, (f"not ({statement.text})", fails)], "unsat means that the claim is proved")

    def _add(self, conditions: Iterable[str | Condition]) -> None:
        with _refusing_excess():
            assumptions = self._assumptions.extended(conditions)
            assumptions.check()
        self._assumptions = assumptions

    def _read(self, expression: str | Dim | Condition) -> Statement[Dim | Condition]:
        return read_expression(expression, self._assumptions.names)

    def _rewriter(self, statement: Statement[Any]) -> Rewriter:
        from relsolve.prover.claims.rewriting import Rewriter

        defined = statement.defined
        satisfiable, sizes, _ = self._assumptions.example(statement, defined)
        if satisfiable is False:
            raise InputError(f"the expression is never defined: {self._assumptions.undefined(statement)}")
        return Rewriter(self._assumptions, defined, sizes)


def prove(
    claim: str | Condition,
    assume: Iterable[str | Condition] = (),
    ints: Iterable[str] = (),
    *,
    ladder: Ladder | str = "full",
    budget: int | None = None,
) -> Proof:
    """The verdict on a claim, such as `h*(d//h) == d`. The other arguments are those of `Prover`."""
    with _refusing_excess():
        assumptions = _assumptions(ints, ladder, budget).extended(assume)  # the proof's first query checks them
        return Proof(read_condition(claim, assumptions.names), assumptions)


def simplify(
    expression: str | Dim | Condition,
    assume: Iterable[str | Condition] = (),
    ints: Iterable[str] = (),
    *,
    ladder: Ladder | str = "full",
    budget: int | None = None,
) -> Dim | Condition:
    """The shortest form found for a dim or a condition; see `Prover.simplify`."""
    return Prover(assume, ints, ladder=ladder, budget=budget).simplify(expression)


def bounds(
    expression: str | Dim,
    assume: Iterable[str | Condition] = (),
    ints: Iterable[str] = (),
    *,
    ladder: Ladder | str = "full",
    budget: int | None = None,
) -> tuple[float, float]:
    """The least and the greatest value of a dim; see `Prover.bounds`."""
    return Prover(assume, ints, ladder=ladder, budget=budget).bounds(expression)
