"""Asking the prover questions that only make a report better, so that all of them together may cost only so much."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.contract.periodic import product_periods
from relsolve.dims import Cond, Condition, substitution
from relsolve.dims.expr import Atom
from relsolve.dims.patterns import Pattern, pattern_of
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.ladder import Answer, Ladder
from relsolve.prover.meter import Meter
from relsolve.prover.procedures.procedure import Propagation
from relsolve.prover.procedures.z3_procedure import Z3

_ALLOWANCE = 1_000_000
_QUICK, _THOROUGH = 2_000, 30_000
_WORK_PER_NODE = 40
_WORK_PER_SUBSTITUTION = 3
_UNKNOWN = Answer(None, None, "")


class Inquiry:
    """Answers by a ladder's procedures, and "unknown" once the allowance is spent. Z3 is loaded only on request.

    A question that differs from an earlier one only in its names costs nothing.
    """

    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self._meter = Meter(_ALLOWANCE)
        self._answers: dict[str, tuple[Pattern, Answer]] = {}
        self._simpler: dict[str, tuple[Pattern, Condition]] = {}
        self._has_z3 = False
        metered = [each for each in ladder.procedures if not isinstance(each, (Propagation, Z3))]
        self._attempts = [
            Ladder(metered, min(budget, ladder.budget), ladder.observer) for budget in (_QUICK, _THOROUGH)
        ]

    @property
    def is_spent(self) -> bool:
        """Whether asking more is of no use."""
        return self._meter.is_spent

    def call_in_z3(self) -> bool:
        """Let it try what is left undecided, from now on; false if nothing is, or if it can't."""
        if self._has_z3:
            return False
        self._has_z3 = True
        z3 = [each for each in self._ladder.procedures if isinstance(each, Z3)]
        undecided = [query for query, (_, answer) in self._answers.items() if answer.satisfiable is None]
        self._attempts.append(Ladder(z3, min(_THOROUGH, self._ladder.budget), self._ladder.observer))
        for query in undecided:
            del self._answers[query]
        return bool(z3 and undecided) and not self.is_spent

    def satisfy(self, *conditions: Condition) -> Answer:
        """Whether there are sizes at which all the conditions hold."""
        pattern = pattern_of(conditions)
        if pattern.form not in self._answers:
            answer = _UNKNOWN
            for ladder in self._attempts:
                if answer.satisfiable is None and not self.is_spent:
                    self._meter.charge(ladder.budget + _WORK_PER_NODE * _size(conditions))
                    answer = ladder.satisfy(conditions)
            self._answers[pattern.form] = pattern, answer
        asked, answer = self._answers[pattern.form]
        if answer.sizes is None or asked is pattern:
            return answer
        pairs = zip(pattern.symbols, asked.symbols, strict=True)
        return answer._replace(sizes={own.name: answer.sizes[old.name] for own, old in pairs})

    def simplified(self, condition: Cond, given: Sequence[Cond]) -> Condition:
        """What algebra makes of the condition where the `given` ones hold; false if they are seen never to."""
        pattern = pattern_of([condition, *given])
        if pattern.form not in self._simpler:
            if not self._meter.charge(_WORK_PER_NODE * _size([condition, *given])):
                return condition
            facts = Facts()
            self._simpler[pattern.form] = pattern, all(map(facts.assume, given)) and facts.condition(condition)
        asked, simpler = self._simpler[pattern.form]
        return simpler if asked is pattern else asked.renaming(pattern)(simpler)

    def never(self, *conditions: Condition) -> bool:
        """Whether the conditions are found not to hold together."""
        satisfiable = self.satisfy(*conditions).satisfiable
        if satisfiable is not None or self.is_spent:
            return satisfiable is False
        return self._never_by_residues(conditions, sorted(product_periods(conditions).items()))

    def _never_by_residues(self, conditions: Sequence[Condition], periods: Sequence[tuple[Atom, int]]) -> bool:
        """With `period*x + residue` for each size `x`, a product of rounded sizes is a plain polynomial."""
        if not periods:
            return self.satisfy(*conditions).satisfiable is False
        (size, period), *others = periods
        if not self._meter.charge(_WORK_PER_SUBSTITUTION * period * _size(conditions)):
            return False
        fills = [substitution({size.name: period * size.dim + residue}) for residue in range(period)]
        cases = dict.fromkeys([tuple(map(fill, conditions)) for fill in fills])
        return all(False in case or self._never_by_residues(case, others) for case in cases)

    def core(self, conditions: Sequence[Condition]) -> list[int]:
        """The positions of a few conditions that can't hold together."""
        return self._attempts[-1].core(conditions)


def _size(conditions: Sequence[Condition]) -> int:
    return sum([each.size for each in conditions if isinstance(each, Cond)])
