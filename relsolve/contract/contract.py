"""The conditions on the input sizes that every run needs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from operator import index
from typing import TYPE_CHECKING, Any

from relsolve.dims import Cond, Condition, Dim, Expr, Point, negate, show_name, show_sizes, substitution, symbols_of
from relsolve.dims.expr import SIGNED, SIZE
from relsolve.errors import ContractError, InputError
from relsolve.prover.ladder import Ladder
from relsolve.types import Cause, Gap, Requirement, Type
from relsolve.types.base import leaves
from relsolve.types.wording import operator_name
from relsolve.words import listed, unknown

if TYPE_CHECKING:
    from relsolve.contract.feeds import Feeds
    from relsolve.contract.lines import Line
    from relsolve.contract.nearest import SizeRegion
    from relsolve.contract.pins import Pin

_ASSUMED = Cause("the assumptions")
_MOST_SUGGESTED = 4
ORDINARY_SIZE = 1 << 16  # no proviso on large sizes excludes a dim of this size


class Contract:
    """It never excludes sizes that can run. It admits only those, unless it has `gaps`.

    `recorded` has the requirements as they arose, and `requires` their simplest form. Both take the `assumptions` for
    granted. Sizes are given by name; those left out may be anything. A name that neither the program nor an assumption
    has is an `InputError`. Past one of its `provisos`, the requirements that may rest on it shut nothing out.
    """

    provisos: Sequence[Condition] = ()

    def __init__(
        self,
        recorded: Sequence[Requirement],
        gaps: Sequence[Gap],
        assumptions: Sequence[Condition],
        *,
        ok: bool,
        inputs: Mapping[str, Type] | None = None,
        optional: Collection[str] = (),
        read_if: Mapping[str, Condition] | None = None,
        provisos: Sequence[Condition] = (),
        ladder: Ladder | None = None,
    ) -> None:
        self.recorded = list(recorded)
        self.gaps = list(gaps)
        self.assumptions = list(assumptions)
        self.inputs = dict(inputs or {})
        self.read_if = dict(read_if or {})  # for an input that only some branches read, when one of them runs
        self.provisos = list(provisos)
        self.ladder = ladder or Ladder()
        self.ok, self.optional = ok, frozenset(optional)

    @cached_property
    def dims(self) -> dict[str, Expr]:
        """The named dims, in the order in which the inputs have them."""
        items = (*dict.fromkeys(self.inputs.values()), *[each.condition for each in self.recorded])
        symbols = [
            symbol for leaf in leaves(items) if isinstance(leaf, (Expr, Cond)) for symbol in sorted(leaf.symbols)
        ]
        return {symbol.name: symbol.dim for symbol in dict.fromkeys(symbols) if symbol.kind in (SIZE, SIGNED)}

    @cached_property
    def lines(self) -> list[Line]:
        """Each condition of `requires`, with all the recorded requirements that it stands for."""
        from relsolve.contract.simplest import simplest

        return simplest(self.recorded, self.assumptions, list(self.dims), self.ladder)

    @cached_property
    def requires(self) -> list[Requirement]:
        """The conditions as a person would write them, each with the operator that needs it."""
        return [line.requirement for line in self.lines]

    @cached_property
    def pins(self) -> list[Pin]:
        """The dims that are declared dynamic, but can take only one size."""
        if not self.recorded:
            return []
        from relsolve.contract.pins import pinned_dims

        return [pin for part in self.parts for pin in pinned_dims(part)]

    @property
    def complete(self) -> bool:
        """Whether all the sizes that it admits run."""
        return not self.gaps

    @property
    def parts(self) -> Sequence[Contract]:
        """One contract for each way into the program."""
        return [self]

    @cached_property
    def obligations(self) -> list[Requirement]:
        """The assumptions, and then what the entry points require."""
        from relsolve.contract.feeds import element_ranges

        assumed = [Requirement(each, each, "", _ASSUMED) for each in self.assumptions]
        return assumed + element_ranges(self.inputs) + [each for part in self.parts for each in part.requires]

    @cached_property
    def conditions(self) -> list[Condition]:
        """All that admitted sizes meet: those of `obligations`, or false if nothing runs."""
        return [each.condition for each in self.obligations] if self.ok else [False]

    @cached_property
    def _region(self) -> SizeRegion:
        from relsolve.contract.nearest import SizeRegion

        return SizeRegion(self.conditions, self._named)

    @cached_property
    def _named(self) -> dict[str, Expr]:
        """All that can be given a size."""
        return self.dims | {symbol.name: symbol.dim for symbol in sorted(symbols_of(*self.assumptions))}

    def _checked(self, sizes: Mapping[str, int]) -> dict[str, int]:
        for name in sizes:
            if name not in self._named:
                raise InputError(unknown(str(name), self._named, "dim"))
        return {name: index(size) for name, size in sizes.items()}

    @cached_property
    def _feeds(self) -> Feeds:
        from relsolve.contract.feeds import Feeds

        return Feeds(self.inputs, self.optional, self.read_if)

    def holds(self, sizes: Mapping[str, int]) -> bool:
        """Whether the contract admits these sizes."""
        return self._holds(self._checked(sizes))

    def _holds(self, sizes: Mapping[str, int]) -> bool:
        negative = [self._named.get(name) for name, size in sizes.items() if size < 0]
        return all(dim is None or (dim >= 0) is not True for dim in negative) and self._admits(sizes, ())

    def _admits(self, sizes: Mapping[str, int], equations: Sequence[Condition]) -> bool:
        needed = self.conditions
        if self.ok and self.passed_provisos(sizes):
            needed = [each.condition for each in self._binding(sizes)]
        try:
            return all(map(Point(sizes).holds, (*needed, *equations)))
        except KeyError:
            conditions = [*map(substitution(sizes), needed), *equations]
            return Ladder().satisfy(conditions).satisfiable is not False

    def passed_provisos(self, sizes: Mapping[str, int]) -> list[Condition]:
        """The provisos that these sizes are too large for."""
        if not self.provisos or max(sizes.values(), default=0) <= ORDINARY_SIZE:
            return []
        fill = substitution(sizes)
        return [each for each in self.provisos if fill(each) is False]

    def _binding(self, sizes: Mapping[str, int]) -> list[Requirement]:
        passed = self.passed_provisos(sizes)
        return [each for each in self.obligations if not rests_on(each, passed)]

    def violated(self, sizes: Mapping[str, int]) -> list[Requirement]:
        """The requirements and assumptions that these sizes break, alone or else together."""
        return self._violated(self._checked(sizes), ())

    def _violated(self, sizes: Mapping[str, int], equations: Sequence[Condition]) -> list[Requirement]:
        fill, ladder, binding = substitution(sizes), Ladder(), self._binding(sizes)
        conditions = [fill(each.condition) for each in binding]
        broken = [i for i, each in enumerate(conditions) if ladder.satisfy([each]).satisfiable is False]
        return [binding[i] for i in broken or ladder.core([*conditions, *equations]) if i < len(conditions)]

    def nearest(self, sizes: Mapping[str, int]) -> dict[str, int] | None:
        """Legal sizes for the same names, with few of them moved, and not far; `None` if none are found."""
        return self._region.nearest(self._checked(sizes))

    def round_up(self, sizes: Mapping[str, int]) -> dict[str, int] | None:
        """The least legal sizes for the same names, none below the one given; `None` if none are found."""
        return self._region.rounded(self._checked(sizes), 1)

    def round_down(self, sizes: Mapping[str, int]) -> dict[str, int] | None:
        """The greatest legal sizes for the same names, none above the one given; `None` if none are found."""
        return self._region.rounded(self._checked(sizes), -1)

    def neighbours(self, name: str, sizes: Mapping[str, int]) -> tuple[int | None, int | None]:
        """The nearest legal sizes below and above `sizes[name]`, with the other sizes as they are."""
        if name not in sizes:
            self._checked({name: 0})
            raise InputError(f"`{name}` must have a size")
        return self._region.neighbours(name, self._checked(sizes))

    def smallest(self, *, empty: bool = False) -> dict[str, int] | None:
        """The least legal size for each dim in turn. Unless `empty`, a dim is 0 only where it must be."""
        return self._region.least(0 if empty else 1)

    def advice(self, sizes: Mapping[str, int], names: Iterable[str]) -> str:
        """What to change the named sizes to: "height=225 fails; 224 and 240 work"."""
        nearest = self.nearest(sizes)
        failing = {name: sizes[name] for name in names}
        if nearest is None:
            return f"{show_sizes(failing)} fails"
        mended = nearest | failing
        options = [
            (name, found)
            for name in list(failing)[:_MOST_SUGGESTED]
            if (found := [str(size) for size in self.neighbours(name, mended) if size is not None])
        ]
        if not options:
            moved = {name: size for name, size in nearest.items() if size != sizes[name]}
            return f"{show_sizes(failing)} fails; {show_sizes(moved)} works"
        if len(failing) == 1:
            found = options[0][1]
            return f"{show_sizes(failing)} fails; {listed(found)} {'works' if len(found) == 1 else 'work'}"
        changes = [f"{show_name(name)}={size}" for name, found in options for size in found]
        return f"{show_sizes(failing)} fails; {listed(changes, 'or')} works"

    def sizes_of(
        self, shapes: Mapping[str, Sequence[int | None]], known: Mapping[str, int] | None = None
    ) -> tuple[dict[str, int], list[Condition]]:
        """The sizes that these shapes of inputs fix, and any equations that they leave, such as `past + seq == 10`.

        A shape that an input's declared type or the sizes already `known` rule out is a `ContractError`.
        """
        return self._feeds.sizes(shapes, self._checked(known or {}))

    def check(self, feeds: Mapping[str, Any]) -> dict[str, int]:
        """Raise `ContractError` unless the program can run on these arrays, given by input name. Return their sizes."""
        sizes, equations = self._feeds.sizes(self._feeds.shapes(feeds), self._feeds.elements(feeds))
        if self._admits(sizes, equations):
            return sizes
        violated = self._violated(sizes, equations) if self.ok else []
        if not violated:
            raise ContractError("the program is ill typed, so it runs on no input")
        first = violated[0]
        names = [name for name in sizes if mentions(first.condition, name)]
        needs = self.why(first)
        raise ContractError(f"{needs}: {self.advice(sizes, names)}" if names and not equations else needs)

    @staticmethod
    def why(obligation: Requirement) -> str:
        """In words: "Concat `skip` requires height % 16 == 0"."""
        cause = obligation.cause
        return f"{obligation} is assumed" if cause is _ASSUMED else f"{operator_name(cause)} requires {obligation}"

    def to_json(self) -> str:
        """The stored form, which `from_json` of this and of later releases reads."""
        from relsolve.contract.stored.writing import contract_json

        return contract_json(self, None)

    @staticmethod
    def from_json(text: str | bytes) -> Contract:
        """The contract that `to_json` stored. Any other text is an `InputError`."""
        from relsolve.contract.stored.reading import read_contract

        return read_contract(text, Contract, ProgramContract)

    def __str__(self) -> str:
        texts = list(map(str, self.requires)) if self.ok else ["False"]
        return " and ".join([f"({text})" if " or " in text and len(texts) > 1 else text for text in texts]) or "True"

    def _repr_html_(self) -> str:
        from relsolve.contract.display import contract_html

        return contract_html(self)

    def __repr__(self) -> str:
        return f"<Contract: {self}>"

    def __getstate__(self) -> dict[str, Any]:
        # The ladder may hold a user's procedures, and is not needed once the lines are known.
        state = vars(self) | {"lines": self.lines, "ladder": Ladder()}
        return {name: value for name, value in state.items() if name not in ("_region", "_feeds", "obligations")}


class ProgramContract(Contract):
    """The requirements of all the functions, each in the names of its own function's dims."""

    def __init__(
        self,
        parts: Sequence[tuple[Contract, set[str] | None]],
        assumptions: Sequence[Condition],
        inputs: Mapping[str, Type],
        *,
        ok: bool,
    ) -> None:
        """Each part has the names that mean something else than its own dims, or `None` if it is an entry point."""
        self._parts = parts
        recorded = [each for part in self.parts for each in part.recorded]
        super().__init__(recorded, [gap for part in self.parts for gap in part.gaps], assumptions, ok=ok, inputs=inputs)

    @property
    def parts(self) -> Sequence[Contract]:
        """The contracts of the entry points."""
        return [part for part, taken in self._parts if taken is None]

    @cached_property
    def lines(self) -> list[Line]:
        """The lines of every function."""
        return [line for part, _ in self._parts for line in part.lines]

    @cached_property
    def _named(self) -> dict[str, Expr]:
        return {name: dim for part, _ in self._parts for name, dim in part._named.items()} | super()._named

    def smallest(self, *, empty: bool = False) -> dict[str, int] | None:
        """Of the entry points' dims."""
        least = super().smallest(empty=empty)
        own = [*self.dims, *[symbol.name for symbol in sorted(symbols_of(*self.assumptions))]]
        return least and {name: least[name] for name in own}

    def _holds(self, sizes: Mapping[str, int]) -> bool:
        """Whether every function admits these sizes. A name that an entry point has is that dim, and no other's."""
        return self.ok and all(
            part._holds({name: size for name, size in sizes.items() if name not in (taken or ())})
            for part, taken in self._parts
        )

    def to_json(self) -> str:
        from relsolve.contract.stored.writing import contract_json

        return contract_json(self, self._parts)


def rests_on(obligation: Requirement, provisos: Sequence[Condition]) -> list[Condition]:
    """Those past which it may be untrue: not the ones on other dims, nor those that it keeps the sizes within."""
    if obligation.cause is _ASSUMED:
        return []
    condition = obligation.condition
    related = [each for each in provisos if not symbols_of(each).isdisjoint(symbols_of(condition))]
    return [each for each in related if Ladder().satisfy([condition, negate(each)]).satisfiable is not False]


def mentions(item: Dim | Condition, name: str) -> bool:
    """Whether a dim or a condition speaks of the named dim."""
    return any(symbol.name == name for symbol in symbols_of(item))
