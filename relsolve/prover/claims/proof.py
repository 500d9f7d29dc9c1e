"""The verdict on a claim, with its evidence."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from relsolve.dims import Condition, Point, all_of, negate, show_sizes
from relsolve.prover.claims.assumptions import Assumptions, Undefined
from relsolve.prover.claims.statements import Statement, Value


class Verdict(StrEnum):
    """What is known of a claim, at the sizes that the assumptions allow."""

    PROVED = "proved"  # it always holds
    REFUTED = "refuted"  # it never holds
    CONTINGENT = "contingent"  # it holds at some sizes and fails at others
    UNKNOWN = "unknown"


class Proof:
    """A verdict and its evidence. It is true when the claim is proved."""

    verdict: Verdict
    step: str | None  # the rung of the ladder that settled the verdict
    example: dict[str, int] | None  # sizes at which the claim holds
    counterexample: dict[str, int] | None  # sizes at which it fails
    undefined: Undefined | None  # sizes at which it has no value

    def __init__(self, claim: Statement[Condition], assumptions: Assumptions) -> None:
        self.verdict = Verdict.UNKNOWN
        self.step = self.example = self.counterexample = self.undefined = None
        self._claim = claim
        self._needs: tuple[str, ...] | Assumptions = ()  # the assumptions themselves, until `needs` sifts them

        defined = claim.defined
        # Any sizes that are allowed give an example or a counterexample, and so leave one question.
        first = assumptions.example(claim, defined)
        if first.satisfiable is False:
            assumptions.check()
        undefined = assumptions.undefined(claim)
        if isinstance(undefined, Undefined):
            self.undefined = undefined
        if first.sizes is None:
            return
        holds = Point(first.sizes).holds(claim.meaning)
        second = assumptions.example(claim, defined, negate(claim.meaning) if holds else claim.meaning)
        self.example, self.counterexample = (first.sizes, second.sizes) if holds else (second.sizes, first.sizes)
        if second.satisfiable:
            self.verdict, self.step = Verdict.CONTINGENT, second.step
        elif second.satisfiable is False and not (holds and undefined):
            self.verdict, self.step = Verdict.PROVED if holds else Verdict.REFUTED, second.step
            self._needs = assumptions

    @property
    def claim(self) -> str:
        """The claim's text."""
        return self._claim.text

    @property
    def needs(self) -> tuple[str, ...]:
        """The assumptions that a proof or a refutation can't do without. Worked out on first use."""
        if isinstance(self._needs, Assumptions):
            holds = all_of((self._claim.defined, self._claim.meaning))
            self._needs = self._needs.needed_against(negate(holds) if self else holds)
        return self._needs

    def sides(self, sizes: Mapping[str, int]) -> dict[str, Value]:
        """The value of each side of the claim's comparisons at `sizes`, by its text."""
        return self._claim.sides(sizes)

    def to_json(self) -> dict[str, Any]:
        """All of the proof, as data for `json.dumps`."""
        return {
            "claim": self.claim,
            "verdict": self.verdict.value,
            "step": self.step,
            "needs": list(self.needs),
            "example": self.example,
            "example_sides": None if self.example is None else self.sides(self.example),
            "counterexample": self.counterexample,
            "counterexample_sides": None if self.counterexample is None else self.sides(self.counterexample),
            "undefined": self.undefined and self.undefined._asdict(),
        }

    def evidence(self) -> list[str]:
        """Why the verdict is what it is, in a few lines."""
        lines = []
        if self.verdict in (Verdict.PROVED, Verdict.REFUTED):
            needs = ", ".join([f"`{text}`" for text in self.needs]) or "no assumption"
            lines.append(f"by {self.step}, from {needs}")
        if self.undefined:
            lines.append(str(self.undefined))
        elif self.verdict is Verdict.UNKNOWN:
            lines.append("no step decided it within the budget")
        for word, sizes in (("holds", self.example), ("fails", self.counterexample)):
            if sizes and not self:
                sides = ", ".join([f"`{text}` is {value}" for text, value in self.sides(sizes).items()])
                lines.append(f"{word} at {show_sizes(sizes, ' = ')}" + (f": {sides}" if sides else ""))
        return lines

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PROVED

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Proof) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.claim, self.verdict))

    def __getstate__(self) -> dict[str, Any]:
        # Without the ladder, whose procedures and observer may not pickle, and the syntax trees, which may be deep.
        claim = Statement(self.claim, self._claim.meaning, self._claim.names, [])
        return {**vars(self), "_needs": self.needs, "_claim": claim}

    def _repr_html_(self) -> str:
        from relsolve.markup import badge, card, code, element, prose

        mood = {Verdict.PROVED: "good", Verdict.REFUTED: "bad"}.get(self.verdict, "unsure")
        evidence = [element("div", "margin-top:4px", prose(line)) for line in self.evidence()]
        return card(badge(self.verdict, mood), code(self.claim), *evidence)

    def __repr__(self) -> str:
        return f"<Proof {self.verdict}: {self.claim}>"

    def __str__(self) -> str:
        return "\n  ".join([f"{self.verdict}: {self.claim}", *self.evidence()])
