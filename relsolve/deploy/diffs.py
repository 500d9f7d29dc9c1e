"""Whether a new version of a program runs on all that the old one did, and gives the same types there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from relsolve.contract.contract import Contract
from relsolve.deploy.axes import contract_in, is_vague, names_of, shortfalls
from relsolve.deploy.matching import Fit, Matching, aligned
from relsolve.dims import Condition, Dim, Point, equal, negate, show_sizes, symbols_of
from relsolve.dims.expr import SIGNED
from relsolve.errors import InputError
from relsolve.result.result import Result
from relsolve.types import FuncType, Gap, TensorType, Type
from relsolve.types.static import axes_of
from relsolve.types.wording import located
from relsolve.words import printable

_MOST_SHOWN = 8


class Change(NamedTuple):
    """One difference, which `breaks` the old program's users or not. `node` is an operator's, an input or an output.

    An example has `sizes` and the inputs' `shapes`. It is in the new program's dims if `gained`, and else in the old's.
    """

    kind: Literal["added", "removed", "changed", "lost", "gained", "undecided"]
    breaks: bool
    message: str
    node: str = ""
    sizes: Mapping[str, int] | None = None
    shapes: Mapping[str, list[int]] | None = None


@dataclass(frozen=True)
class Diff:
    """The differences between two programs."""

    changes: list[Change]

    @property
    def ok(self) -> bool:
        """Whether the new one is proved to admit all that the old one does, and to type each output alike there."""
        return not any(each.breaks for each in self.changes)

    def to_json(self) -> dict[str, Any]:
        """All of it, as data for `json.dumps`."""
        return {"ok": self.ok, "changes": [each._asdict() for each in self.changes]}

    def __str__(self) -> str:
        lines = []
        for kind in dict.fromkeys([each.kind for each in self.changes]):
            messages = [each.message for each in self.changes if each.kind == kind]
            if len(messages) > _MOST_SHOWN:
                messages[_MOST_SHOWN - 1 :] = [f"and {len(messages) - _MOST_SHOWN + 1} more; --json lists all"]
            lines += [f"{'' if position else kind:<11}{printable(each)}" for position, each in enumerate(messages)]
        return "\n".join(lines) or "the same inputs run, and give the same types"


def diff(old: Result | Contract, new: Result | Contract) -> Diff:
    """Compare by proof. Inputs and outputs are matched by name, and dims by the input and the axis that have them.

    The outputs of a saved PyTorch program are matched by position. A contract, such as a stored one, has none.
    """
    if not old.ok:
        return Diff([_failure(old, "undecided", "old")])
    if not new.ok:
        return Diff([_failure(new, "lost", "new")])
    if old is new:
        return Diff([])
    if isinstance(old, Contract) or isinstance(new, Contract):
        before, after = _only_entry(contract_in(old)), _only_entry(contract_in(new))
        given, giving = {}, {}
    else:
        by_name = old.has_named_outputs and new.has_named_outputs
        before, after, given, giving = _entries(old), _entries(new), _outputs(old, by_name), _outputs(new, by_name)
    changes = [*_input_changes(contract_in(old), contract_in(new)), *_presence("output", given, giving)]
    for entry in before:
        if entry in after:
            matching = Matching(before[entry], after[entry])
            changes += _refusals(matching, "lost")
            changes += _refusals(Matching(after[entry], before[entry]), "gained")
            for name in given:
                if entry in ("", name) and name in giving:
                    changes += _output_change(matching, name, given[name], giving[name])
    return Diff([*changes, *_new_gaps(contract_in(old), contract_in(new))])


def _failure(program: Result | Contract, kind: Literal["lost", "undecided"], which: str) -> Change:
    if isinstance(program, Contract):
        return Change(kind, True, f"the {which} program runs on no input")
    error = next(each for each in program.diagnostics if each.severity == "error")
    return Change(kind, True, f"the {which} program fails: {error.message.splitlines()[0]}", error.node)


def _entries(result: Result) -> dict[str, Contract]:
    """Each way into a program has dims of its own."""
    return {name: result.signatures[name].contract for name in result.entry_points} or {"": result.contract}


def _only_entry(contract: Contract) -> dict[str, Contract]:
    if len(contract.parts) > 1:
        raise InputError("a contract doesn't name its entry points; compare two results, or two functions' contracts")
    return {"": contract}


def _outputs(result: Result, by_name: bool) -> dict[str, Type]:
    names = result.entry_points or result.outputs
    types = {name if by_name else str(position): result.types[name] for position, name in enumerate(names)}
    return {name: known.result if isinstance(known, FuncType) else known for name, known in types.items()}


def _presence(role: str, old: Mapping[str, Type], new: Mapping[str, Type], needed: Sequence[str] = ()) -> list[Change]:
    removed = [Change("removed", True, f"{role} `{name}`: {old[name]}", name) for name in old if name not in new]
    added = [Change("added", name in needed, f"{role} `{name}`: {new[name]}", name) for name in new if name not in old]
    return removed + added


def _input_changes(old: Contract, new: Contract) -> Iterator[Change]:
    """A runtime refuses a feed that it doesn't know, so a removed input breaks its users too."""
    yield from _presence("input", old.inputs, new.inputs, [name for name in new.inputs if name not in new.optional])
    for name, before in old.inputs.items():
        if (after := new.inputs.get(name)) is None:
            continue
        if fits := {each for each in aligned(before, after) if isinstance(each, Fit)}:
            yield Change("changed", fits != {Fit.VAGUER}, f"input `{name}`: {before} is now {after}", name)
        if (had := name in old.optional) != (name in new.optional):
            yield Change("changed", had, f"input `{name}` {'no longer' if had else 'now'} has a default", name)


def _refusals(matching: Matching, kind: Literal["lost", "gained"]) -> Iterator[Change]:
    """What the old program assumes bounds the whole comparison, so no size is gained outside it."""
    is_lost = kind == "lost"
    assumed = [] if is_lost else [matching.guessed(matching.translated(each)) for each in matching.second.assumptions]
    for demand in matching.demands:
        sizes = matching.refusal(demand, assumed)
        node, why = demand.node, f"{'now' if is_lost else 'before,'} {demand.why}"
        if isinstance(sizes, dict):
            yield _with_example(Change(kind, is_lost, why, node), matching.first, sizes, demand.condition)
        elif sizes is None:
            yield Change("undecided", is_lost, f"{why}; the prover can't tell whether sizes are {kind}", node)


def _with_example(change: Change, contract: Contract, sizes: Mapping[str, int], condition: Condition) -> Change:
    point = Point(
        dict.fromkeys(names_of(*[dim for each in contract.inputs.values() for dim in axes_of(each)]), 1) | dict(sizes)
    )
    shapes = {
        name: list(map(point.value, axes_of(known)))
        for name, known in contract.inputs.items()
        if isinstance(known, TensorType) and known.ranked and name not in contract.optional
    }
    elements = [each.name for each in sorted(symbols_of(condition)) if each.kind == SIGNED]
    named = {name: sizes[name] for name in (*contract.dims, *elements) if name in sizes}
    telling = {name: size for name, size in named.items() if name in names_of(condition) or size == 0}
    return change._replace(
        message=f"{show_sizes(telling) or 'every size'}: {change.message}", sizes=named, shapes=shapes
    )


def _output_change(matching: Matching, name: str, before: Type, after: Type) -> list[Change]:
    found = list(aligned(before, after))
    message = f"output `{name}`: {before} is now {after}"
    if Fit.OTHER in found:
        return [Change("changed", True, message, name)]
    pairs: list[tuple[Dim, Dim]] = [each for each in found if not isinstance(each, Fit)]
    is_decided = len(pairs) == len(found)
    both_run = [matching.guessed(each.condition) for each in matching.demands]
    for mine, theirs in pairs:
        matching.pair_unknowns(mine, theirs)
        translated = matching.translated(theirs)
        guess = matching.guessed(translated)
        differs = negate(equal(mine, guess))
        sizes = differs is not False and matching.example([*both_run, differs])
        if isinstance(sizes, dict) and guess is translated and not (is_vague(mine) or is_vague(guess)):
            point = Point(dict.fromkeys(names_of(mine, guess), 1) | sizes)
            change = Change("changed", True, f"{message}, so {point.value(mine)} becomes {point.value(guess)}", name)
            return [_with_example(change, matching.first, sizes, differs)]
        is_decided &= sizes is False
    return [] if is_decided else [Change("undecided", True, f"{message}, which may or may not be the same", name)]


def _new_gaps(old: Contract, new: Contract) -> list[Change]:
    """Where data decide, the old program could fail alike. Where relsolve falls short, nothing is known."""
    known = {(gap.cause.operator, gap.reason) for gap in old.gaps}
    unsure = [*shortfalls(new), *[gap for gap in new.gaps if (gap.cause.operator, gap.reason) not in known]]
    first: dict[tuple[str, str], Gap] = {}
    for gap in unsure:
        first.setdefault((gap.cause.operator, gap.reason), gap)
    return [
        Change("undecided", True, f"{located(gap.cause)} may fail: {gap.reason}", str(gap.cause.span))
        for gap in first.values()
    ]
