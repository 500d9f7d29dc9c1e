"""Why a value has its type, and why a dim is constrained."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from relsolve.contract.contract import mentions
from relsolve.dims import Condition, Dim, Expr, same, show, show_name, symbols_of
from relsolve.report.records import Record, requirement_record
from relsolve.report.rows import columns, operators_of
from relsolve.result.provenance import Dataflow, Place
from relsolve.types import FAILED, Compound, Requirement, shape_of
from relsolve.types.wording import demand, located
from relsolve.words import listed, printable, resolved

if TYPE_CHECKING:
    from relsolve.result.result import Result, Step

_LONGEST_CHAIN = 12
_MOST_CONDITIONS = 24


class Explanation(NamedTuple):
    """The same facts as lines of text, which leave out the middle of a long chain, and as plain data."""

    lines: list[str]
    record: Record

    def __str__(self) -> str:
        return "\n".join(self.lines)


def explain(result: Result, name: str) -> Explanation:
    """For a value, the operators that gave it each dim; for a dim, each condition on it; for a node, its outputs.

    A name that the program lacks is an `InputError` with the close matches.
    """
    flow = Dataflow(result)
    dims = dict.fromkeys([*result.contract.dims, *result.opaque_causes])
    nodes = {step.span.name: step for step in reversed(result.steps) if step.span.name}
    name = resolved(name, dims | dict.fromkeys([*result.stated_types, *nodes]), "value, dim or node")
    explained = [name] if name in result.stated_types else [] if name in dims else nodes[name].outputs
    values = [_value(result, flow, each) for each in explained if each]
    dim = _dim(result, name) if name in dims else None
    lines = [line for part in (*values, dim) if part for line in part.lines]
    return Explanation(lines, {"name": name, "values": [each.record for each in values], "dim": dim and dim.record})


def _chain(flow: Dataflow, start: Place) -> list[Place]:
    """The origin of a dim, then those of the dims that it was worked out from, each once."""
    chain: dict[Dim, Place] = {}
    pending = [flow.origin(start)]
    while pending:
        place = pending.pop()
        if place.dim not in chain:
            chain[place.dim] = place
            pending += reversed(flow.sources(place))
    return list(chain.values())


def _value(result: Result, flow: Dataflow, name: str) -> Explanation:
    known = result.types[name]
    lines = [printable(f"{name}: {known}, from {flow.giver(name)}")]
    rows: list[tuple[str, str]] = []
    axes = []
    for axis, (stated, final) in enumerate(zip(shape_of(flow.type(name)), shape_of(known), strict=False)):
        chain = _chain(flow, Place(name, axis, stated))
        links = [(show(each.dim), f"from {flow.describe(each)}{_on_data(result, flow, each)}") for each in chain]
        if len(links) > _LONGEST_CHAIN:
            kept = _LONGEST_CHAIN // 2
            links[kept:-kept] = [("...", f"{len(links) - 2 * kept} more; --json lists all")]
        if not same(stated, final):
            links.insert(0, (show(final), "wherever the program runs, the same as"))
        label = f"axis {axis}: "
        rows += [((" " * len(label) if position else label) + dim, note) for position, (dim, note) in enumerate(links)]
        axes.append({"axis": axis, "dim": show(final), "chain": [_link(flow, each) for each in chain]})
    lines += [f"  {row}" for row in columns(rows)]
    if not axes:
        lines += [f"  {printable(line)}" for line in _without_dims(result, flow, name)]
    return Explanation(lines, {"name": name, "type": str(known), "from": flow.giver(name), "axes": axes})


def _on_data(result: Result, flow: Dataflow, place: Place) -> str:
    is_opaque = isinstance(place.dim, Expr) and place.dim.name in result.opaque_causes
    return ": only a run can tell" if is_opaque and not flow.sources(place) else ""


def _link(flow: Dataflow, place: Place) -> Record:
    step = flow.givers.get(place.value)
    giver = {"node": str(step.span), "operator": step.operator} if step else {"node": None, "operator": None}
    return {"dim": show(place.dim), "value": place.value, "axis": place.axis, **giver}


def _without_dims(result: Result, flow: Dataflow, name: str) -> Iterator[str]:
    """Where a value's type was lost, or else what it was made from."""

    def is_lost(value: str) -> bool:
        known = flow.type(value)
        return known is FAILED or (
            known is not None and not isinstance(known, Compound) and getattr(known, "rank", None) is None
        )

    first, seen = name, {name}
    while (step := flow.givers.get(first)) and is_lost(first):
        earlier = next((each for each in step.inputs if each not in seen and is_lost(each)), None)
        if earlier is None:
            break
        seen.add(first := earlier)
    if flow.type(name) is FAILED:
        yield f"It has no type, because {flow.giver(first)} can't run."
    elif first != name:
        yield f"Its shape is unknown from {flow.giver(first)} on."
    elif step:
        yield from [
            f"reads {each}: {result.types[each]}"
            for each in step.inputs[:_LONGEST_CHAIN]
            if each in result.stated_types
        ]


def _dim(result: Result, name: str) -> Explanation:
    contract = result.contract
    declared = [
        {"input": value, "axis": axis}
        for value, known in contract.inputs.items()
        for axis, dim in enumerate(shape_of(known))
        if mentions(dim, name)
    ]
    if name in contract.dims:
        places = listed([f"`{each['input']}` axis {each['axis']}" for each in declared], most=4)
        heading = f"{show_name(name)}: a dim{f' of {places}' if declared else ''}"
    else:
        heading = f"{name}: a size that only a run can tell, from {located(result.opaque_causes[name])}"
    required = [line for line in contract.lines if mentions(line.condition, name)]
    sources = {id(each) for line in required for each in line.sources}
    recorded = [each for each in contract.recorded if id(each) in sources or mentions(each.condition, name)]
    recorded += _also_pinning(result, name, recorded)
    assumed = [show(each) for each in contract.assumptions if mentions(each, name)]

    rows = [(each, "assumed") for each in assumed]
    rows += [(show(line.condition), operators_of(line.sources)) for line in required]
    lines = [printable(heading)]
    if rows:
        lines += ["  the contract requires", *[f"    {row}" for row in columns(rows)]]
    elif name in contract.dims:
        lines.append("  The contract requires nothing of it.")
    if recorded:
        shown = [(str(each), demand(each, located(each.cause))) for each in recorded[:_MOST_CONDITIONS]]
        shown += [("...", f"{len(recorded) - len(shown)} more; --json lists all")] * (len(recorded) > len(shown))
        lines += ["  because, in the order in which the operators run,", *[f"    {row}" for row in columns(shown)]]
    record = {
        "declared": declared,
        "assumptions": assumed,
        "requires": [requirement_record(line.requirement) for line in required],
        "recorded": list(map(requirement_record, recorded)),
    }
    return Explanation(lines, record)


def _also_pinning(result: Result, name: str, recorded: Sequence[Requirement]) -> list[Requirement]:
    """The later nodes that would pin the dim by themselves. Each has to be fixed before it is dynamic again."""
    contract = result.contract
    size = next((pin.size for pin in contract.pins if pin.dims == (name,)), None)
    if size is None:
        return []

    @cache
    def pins(condition: Condition) -> bool:
        filled = [each.dim >= 1 for each in sorted(symbols_of(condition))]
        return contract.ladder.satisfy([condition, *filled, contract.dims[name] != size]).satisfiable is False

    def key(step: Step) -> tuple[object, ...]:
        return step.operator, *map(result.stated_types.get, (*step.inputs, "", *step.outputs))

    found = [each for each in (*recorded, *result.restated) if mentions(each.stated, name) and pins(each.stated)]
    by_span = {each.cause.span: each for each in reversed(found)}
    # A node that was the same as an earlier one took its result from the memo, and stated nothing.
    by_key = {key(step): by_span[step.span] for step in result.steps if step.span in by_span}
    listed_spans = {each.cause.span for each in recorded}
    return [
        first._replace(cause=first.cause._replace(span=step.span))
        for step in result.steps
        if step.span not in listed_spans and (first := by_span.get(step.span) or by_key.get(key(step)))
    ]
