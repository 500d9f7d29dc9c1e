"""Putting one contract in the terms of another, by input and axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from relsolve.contract.contract import Contract, rests_on
from relsolve.contract.feeds import element_ranges, named_elements
from relsolve.contract.nearest import SizeRegion, plain_facts
from relsolve.deploy.axes import Groups, is_vague, solved_for
from relsolve.dims import Condition, Dim, Expr, all_of, equal, implies, negate, substitution, symbol, symbols_of
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import HOLE, OPAQUE, SIGNED, SYMBOLS, Atom
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.ladder import Ladder
from relsolve.types import Compound, TensorType, Type, Unknown
from relsolve.types.sequence import SequenceType
from relsolve.types.static import axes_of


class Fit(Enum):
    """How the second of two types stands to the first, their dims aside."""

    VAGUER = auto()
    SHARPER = auto()
    OTHER = auto()


def aligned(first: Any, second: Any) -> Iterator[tuple[Dim, Dim] | Fit]:
    """The dims that stand in the same place of two types, and each other way in which the types differ."""
    is_open = [each is None or isinstance(each, Unknown) for each in (first, second)]
    if any(is_open):
        yield from [] if all(is_open) else [Fit.SHARPER if is_open[0] else Fit.VAGUER]
    elif isinstance(first, Dim) and isinstance(second, Dim):
        yield first, second
    elif type(first) is not type(second):
        yield Fit.OTHER
    elif isinstance(first, TensorType):
        yield from aligned((first.dtype, first.shape), (second.dtype, second.shape))
    elif isinstance(first, SequenceType):
        yield from aligned((first.dtype, first.shape, first.length), (second.dtype, second.shape, second.length))
    elif isinstance(first, Compound) and first.head == second.head:
        yield from aligned(first.parts, second.parts)
    elif isinstance(first, tuple) and len(first) == len(second):
        for pair in zip(first, second, strict=True):
            yield from aligned(*pair)
    elif first is not second:
        yield Fit.OTHER


class Demand(NamedTuple):
    """A condition in the first contract's dims, with the node or the input of the second that needs it."""

    condition: Condition
    node: str
    why: str


class Matching:
    """What `second` asks of the inputs that `first` admits."""

    def __init__(self, first: Contract, second: Contract) -> None:
        self.first, self.second = first, second
        self._ladder = first.ladder
        self._values: dict[Atom, Dim] = {}
        self._pairs: dict[tuple[Dim, Dim], str] = {}
        # An input that every branch reads comes first, since the others may be dummies.
        for name in sorted(first.inputs, key=second.read_if.__contains__):
            if name in second.inputs:
                self._pair_elements(first.inputs[name], second.inputs[name])
                found = list(aligned(first.inputs[name], second.inputs[name]))
                for pair in () if Fit.OTHER in found else found:
                    if not isinstance(pair, Fit):
                        self._pairs.setdefault(pair, name)
        self._bind()

    def _pair_elements(self, mine: Type, theirs: Type) -> None:
        """One that the first has no name for may have any value there."""
        names = {position: name for name, position in named_elements(mine).items()}
        for name, position in named_elements(theirs).items():
            self._values[Atom(SIGNED, (name,))] = symbol(names.get(position, name), signed=True)

    def _bind(self) -> None:
        """A name is what the first axis that has it holds; one that is only in formulas is solved for."""
        for mine, theirs in self._pairs:
            if isinstance(theirs, Expr) and theirs.atom and theirs.name is not None:
                self._values.setdefault(theirs.atom, mine)
        while solution := next(self._solutions(), None):
            self._values[solution[0]] = solution[1]

    def _solutions(self) -> Iterator[tuple[Atom, Dim]]:
        for mine, theirs in self._pairs:
            unbound = [each for each in symbols_of(theirs) if each not in self._values]
            if len(unbound) == 1:
                value = solved_for(_apart(unbound[0]).dim, self.translated(theirs), mine)
                if value is not None:
                    yield unbound[0], value

    def translated(self, item: Any) -> Any:
        """A dim or a condition of the second, in the first's dims. Names that the shapes don't fix are set apart."""

        def value(atom: Atom) -> Dim | None:
            return self._values.get(atom, _apart(atom).dim) if atom.kind in SYMBOLS else None

        return Substitution(value)(item)

    def pair_unknowns(self, mine: Dim, theirs: Dim) -> None:
        """Take the sizes that data decide in an output's dim for the same, if both are the first to have as many."""
        if not is_vague(mine):
            return
        taken = symbols_of(*self._values.values())
        own = [each for each in sorted(symbols_of(mine) - taken) if each.kind in (OPAQUE, HOLE)]
        others = [each for each in sorted(symbols_of(theirs) - self._values.keys()) if each.kind in (OPAQUE, HOLE)]
        if len(own) == len(others):
            self._values |= {other: each.dim for other, each in zip(others, own, strict=True)}

    @cached_property
    def demands(self) -> list[Demand]:
        """All that the second needs, but for what the first plainly does too."""
        second, demands = self.second, []
        for (mine, theirs), name in self._pairs.items():
            sizes = [each for each in sorted(symbols_of(theirs)) if each.kind != SIGNED and each in self._values]
            fits = all_of([equal(mine, self.translated(theirs)), *[self._values[each] >= 0 for each in sizes]])
            is_held = isinstance(theirs, int) or self.translated(second.read_if.get(name, True))
            demands.append(Demand(implies(is_held, fits), name, f"input `{name}` is declared {second.inputs[name]}"))
        for name, was_read in self.first.read_if.items():
            if name in second.inputs and _is_tied(name, second):
                is_read = self.translated(second.read_if.get(name, True))
                demands.append(Demand(implies(is_read, was_read), name, f"input `{name}` can't be a dummy"))
        provisos = [each for each in second.provisos if self._values.keys() >= symbols_of(each)]
        for each in second.obligations:
            sure = implies(all_of(rests_on(each, provisos)), each.condition)
            demands.append(Demand(self.translated(sure), each.node, second.why(each)))
        first = {each.condition: each for each in reversed(demands)}
        distinct = [each for each in demands if first[each.condition] is each]
        stated = {True, *self.admitted}
        return [each for each in distinct if each.condition not in stated and not self._facts.proves(each.condition)]

    @cached_property
    def admitted(self) -> list[Condition]:
        """Where the first runs."""
        axes = [dim for known in self.first.inputs.values() if isinstance(known, TensorType) for dim in axes_of(known)]
        elements = [self.translated(each.condition) for each in element_ranges(self.second.inputs)]
        return [*self.first.conditions, *elements, *dict.fromkeys([dim >= 0 for dim in axes])]

    @cached_property
    def _facts(self) -> Facts:
        return plain_facts(self.admitted)

    @cached_property
    def _groups(self) -> Groups:
        return Groups(self.admitted)

    @cached_property
    def _smallest(self) -> dict[str, int] | None:
        sizes = self._ladder.satisfy(self.admitted).sizes
        return None if sizes is None else dict.fromkeys(self.first.dims, 1) | _least(self.admitted, sizes, self.first)

    @cached_property
    def guessed(self) -> Substitution:
        """Gives the names that the shapes don't fix a value. The second admits whatever it admits with these."""
        legal = self._ladder.satisfy(self.second.conditions).sizes or {}
        guesses = {
            _apart(atom): self.first.dims.get(atom.name, legal.get(atom.name, 0))
            for atom in symbols_of(*self.second.conditions, *self.second.dims.values())
            if atom not in self._values
        }
        return Substitution(guesses.get)

    def example(self, conditions: Sequence[Condition]) -> dict[str, int] | bool | None:
        """Small sizes that the first admits and that meet the conditions; false if there are none, `None` if unsure."""
        if any(self._facts.proves(negate(each)) for each in conditions):
            return False
        conditions = [*self._groups.around(*conditions), *conditions]
        answer = self._ladder.satisfy(conditions)
        if answer.sizes is None:
            return answer.satisfiable
        return None if self._smallest is None else self._smallest | _least(conditions, answer.sizes, self.first)

    def refusal(self, demand: Demand, premises: Sequence[Condition]) -> dict[str, int] | bool | None:
        """As `example`, for sizes that the second refuses for this demand."""
        guess = self.guessed(demand.condition)
        sizes = self.example([*premises, negate(guess)])
        if isinstance(sizes, dict) and guess is not demand.condition:
            fill = substitution(sizes)
            return (
                sizes
                if Ladder().satisfy([fill(each.condition) for each in self.demands]).satisfiable is False
                else None
            )
        return sizes


def _least(conditions: Sequence[Condition], witness: dict[str, int], contract: Contract) -> dict[str, int]:
    """The smallest sizes that meet the conditions, each in the contract's order; failing that, the witness."""
    own = {each.name: each.dim for each in sorted(symbols_of(*conditions))}
    return SizeRegion(conditions, {name: own[name] for name in contract.dims if name in own} | own).least(1) or witness


def _is_tied(name: str, contract: Contract) -> bool:
    """Whether the input shares a dim with another."""
    others = [dim for other, known in contract.inputs.items() if other != name for dim in axes_of(known)]
    return not symbols_of(*axes_of(contract.inputs[name])).isdisjoint(symbols_of(*others))


def _apart(atom: Atom) -> Atom:
    return Atom(atom.kind, (f"\0{atom.name}",))
