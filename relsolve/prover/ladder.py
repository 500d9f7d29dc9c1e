"""Deciding whether conditions can hold together, by a list of procedures, cheapest first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from time import perf_counter
from typing import Final, NamedTuple, TypeAlias

from relsolve.dims import Cond, Condition, Point
from relsolve.dims.conditions import parts_of
from relsolve.dims.expr import MAX_MAGNITUDE, SIGNED, Atom
from relsolve.errors import InputError
from relsolve.prover.procedures.enumeration import Bits, Enumeration
from relsolve.prover.procedures.masks import Masks
from relsolve.prover.procedures.procedure import Cases, Decision, Procedure, Propagation
from relsolve.prover.procedures.witnesses import Evaluation, Search
from relsolve.prover.procedures.z3_procedure import Z3

DEFAULT_BUDGET: Final = 500_000
NORMAL_FORM: Final = "normal form"
_FIRST_BUDGET = 10_000
_FIRST_BUDGET_PER_NODE = 30


def _after_masks(conditions: Sequence[Condition], budget: int) -> Decision:
    satisfiable, sizes, _ = Ladder((Evaluation(), Propagation(), Enumeration(), Cases()), budget).satisfy(conditions)
    return False if satisfiable is False else sizes


_WITHOUT_Z3: Final = (Evaluation(), Propagation(), Bits(), Cases(), Search(), Enumeration(), Masks(_after_masks))
SETTINGS: Final[dict[str, tuple[Procedure, ...]]] = {
    "full": (*_WITHOUT_Z3, Z3()),
    "algebra": _WITHOUT_Z3,
    "z3": (Z3(),),
    "constants": (),
}

# Told of each query to a procedure: its name, whether it found the conditions satisfiable, and the seconds taken.
Observer: TypeAlias = Callable[[str, bool | None, float], None]


class Answer(NamedTuple):
    """Whether conditions can hold together; `None` is unknown."""

    satisfiable: bool | None
    sizes: dict[str, int] | None  # where they all hold, by name
    step: str  # the name of the procedure that decided


_UNKNOWN: Final = Answer(None, None, "")
_NEVER: Final = Answer(False, None, NORMAL_FORM)


class Ladder:
    """Asks each of `procedures` in turn: first with a small part of `budget`, then, if none decides, with all of it."""

    __slots__ = ("budget", "observer", "procedures")

    def __init__(
        self,
        procedures: Iterable[Procedure] = SETTINGS["full"],
        budget: int = DEFAULT_BUDGET,
        observer: Observer | None = None,
    ) -> None:
        if budget < 0:
            raise InputError("the budget can't be negative")
        self.procedures = list(procedures)
        self.budget = budget
        self.observer = observer

    @classmethod
    def named(cls, setting: str, budget: int = DEFAULT_BUDGET, observer: Observer | None = None) -> Ladder:
        """One of the shipped lists: `full`, `algebra` (no Z3), `z3` (Z3 alone) or `constants` (folding only)."""
        if setting not in SETTINGS:
            raise InputError(f"there is no prover {setting!r}: choose from {', '.join(SETTINGS)}")
        return cls(SETTINGS[setting], budget, observer)

    def observed(self, observer: Observer) -> Ladder:
        """The same ladder, with one more observer."""
        first = self.observer

        def both(rung: str, satisfiable: bool | None, seconds: float) -> None:
            for each in filter(None, (observer, first)):
                each(rung, satisfiable, seconds)

        return Ladder(self.procedures, self.budget, both)

    def satisfy(self, conditions: Sequence[Condition]) -> Answer:
        """Whether there are sizes at which all the conditions hold. Sizes in the answer are checked by evaluation."""
        parts: dict[Cond, None] = {}
        size = 0
        for condition in conditions:
            for part in parts_of(condition, is_and=True):
                if not isinstance(part, Cond):
                    if not part:
                        return _NEVER
                elif part not in parts:
                    parts[part] = None
                    size += part.size
        if not parts:
            return Answer(True, {}, NORMAL_FORM)
        sizes: dict[str, int] = {}
        highest = 0
        groups = independent_groups(list(parts))
        first = _FIRST_BUDGET + _FIRST_BUDGET_PER_NODE * size
        ask = _checked_decision if self.observer is None else partial(_observed_decision, self.observer)
        for budget in (first, self.budget) if first < self.budget else (self.budget,):
            for rung, procedure in enumerate(self.procedures):
                undecided = []
                for group in groups:
                    decision = ask(procedure, group, budget)
                    if decision is None:
                        undecided.append(group)
                    elif decision is False:
                        return Answer(False, None, procedure.name)
                    else:
                        sizes.update(decision)
                        highest = rung if rung > highest else highest
                if not (groups := undecided):
                    return Answer(True, dict(sorted(sizes.items())), self.procedures[highest].name)
        return _UNKNOWN

    def core(self, conditions: Sequence[Condition]) -> list[int]:
        """The indices of conditions that can't hold together, though they may without any one; none if all may hold."""

        def conflicts(indices: list[int]) -> bool:
            return self.satisfy([conditions[index] for index in sorted(indices)]).satisfiable is False

        def needed(kept: list[int], candidates: list[int]) -> list[int]:
            """Junker's QuickXplain: few queries for a small core, and earlier conditions are preferred."""
            if len(candidates) == 1:
                return candidates
            early, late = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
            if conflicts(kept + early):
                return needed(kept, early)
            late = needed(kept + early, late)
            return late if conflicts(kept + late) else needed(kept + late, early) + late

        everything = list(range(len(conditions)))
        return needed([], everything) if conflicts(everything) else []


def _observed_decision(observer: Observer, procedure: Procedure, group: list[Cond], budget: int) -> Decision:
    start = perf_counter()
    decision = _checked_decision(procedure, group, budget)
    observer(procedure.name, None if decision is None else decision is not False, perf_counter() - start)
    return decision


def _checked_decision(procedure: Procedure, group: list[Cond], budget: int) -> Decision:
    """What the procedure decides, but sizes only if they are in range and the conditions hold at them."""
    try:
        decision = procedure.decide(group, budget)
        if decision is None or decision is False:
            return decision
        sizes: dict[str, int] = {}
        point = Point(sizes)
        for condition in group:
            for symbol in condition.symbols:
                size = sizes[symbol.name] = decision.get(symbol.name, 0)
                if (size < 0 and symbol.kind != SIGNED) or abs(size) > MAX_MAGNITUDE:
                    return None
            if not point.holds(condition):
                return None
    except (OverflowError, RecursionError):  # an expression passed the size budget
        return None
    return sizes


def independent_groups(conditions: list[Cond]) -> list[list[Cond]]:
    """The conditions, in order, split into groups that share no symbol."""
    if len(conditions) < 2:
        return [conditions] if conditions else []
    leaders = list(range(len(conditions)))  # each leads to an earlier condition of its group, or to itself
    first_use: dict[Atom, int] = {}
    for index, condition in enumerate(conditions):
        own = index
        for symbol in condition.symbols:
            other = first_use.setdefault(symbol, own)
            while leaders[other] != other:
                leaders[other] = leaders[leaders[other]]
                other = leaders[other]
            if other < own:
                own, other = other, own
            leaders[other] = own
    groups: dict[int, list[Cond]] = {}
    for index, condition in enumerate(conditions):
        leaders[index] = leaders[leaders[index]]
        groups.setdefault(leaders[index], []).append(condition)
    return list(groups.values())
