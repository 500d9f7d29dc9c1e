"""A result as text for a terminal: the signature, the contract and the diagnostics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING

from relsolve.contract.lines import equated_sizes
from relsolve.dims import all_of, show, symbols_of
from relsolve.dims.conditions import Literal, parts_of
from relsolve.prover.ladder import independent_groups
from relsolve.report.plain_forms import PlainForms
from relsolve.report.rows import Paint, abbreviated, alike, columns, operators_of, plain
from relsolve.types import GapKind
from relsolve.types.wording import located
from relsolve.words import listed, printable

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract
    from relsolve.contract.lines import Line
    from relsolve.dims import Condition
    from relsolve.result.result import Result
    from relsolve.types import Diagnostic, Gap, Requirement

_MOST_VALUES = 16
_MOST_REASONS = 3
_MOST_NAMES = 5
_MOST_PROVISOS = 1000
_LABEL_WIDTH = 10


def summary(
    title: str, result: Result, paint: Paint = plain, layers: Sequence[str] = (), forms: PlainForms | None = None
) -> Iterator[str]:
    """The verdict, the signature and the contract. An ill-typed program has no contract to show.

    `layers` are rows to show between the inputs and the outputs, and `forms` is what spelt their types.
    """
    verdict = paint("ok", "green") if result.ok else paint("fails" if result.contract.ok else "ill typed", "red")
    yield f"{paint(printable(title), 'bold')}: {verdict}"
    functions, forms = result.signatures, forms or PlainForms(result.contract)
    if not functions:
        yield from _block("inputs", _typed(result, result.inputs, forms, result.contract.optional))
        yield from _block("layers", layers)
        yield from _block("outputs", _typed(result, result.outputs, forms))
    yield from _block("assumes", [", ".join(map(show, each))] if (each := result.contract.assumptions) else [])
    for function in sorted(functions.values(), key=lambda each: not each.is_entry_point):
        yield f"  {printable(function.heading)}"
        rows = [
            *_block("where", function.relations if function.is_entry_point else ()),
            *_requirements(function.contract, paint, show),
        ]
        yield from [f"  {row}" for row in rows]
    if result.contract.ok:
        if not functions:
            nothing = "nothing more" if result.contract.assumptions else "nothing"
            yield from list(_requirements(result.operators, paint, forms.condition)) or _block("requires", [nothing])
        yield from _guards(result.guards, forms) if result.guards else ()
        yield from _portability(result.portable_if, paint)
        shortfalls = [gap for gap in result.contract.gaps if gap.kind is GapKind.SHORTFALL]
        yield from _block("may fail", _gaps([gap for gap in result.contract.gaps if gap.kind is not GapKind.SHORTFALL]))
        yield from _block("shortfall", _gaps(shortfalls))
        yield from _block("dims hold", _provisos(result.provisos))
    yield from _block("left out", ["the cases of empty or gigantic inputs; --json has them"] * forms.is_used)


def _block(label: str, rows: Iterable[str], escape: Callable[[str], str] = printable) -> Iterator[str]:
    for position, row in enumerate(rows):
        yield f"  {'' if position else label:<{_LABEL_WIDTH}}{escape(row)}"


def _typed(result: Result, names: Sequence[str], forms: PlainForms, optional: Collection[str] = ()) -> list[str]:
    """Names with their types. Several that have defaults are only counted."""
    defaults = sum([name in optional for name in names])
    names = [name for name in names if name not in optional] if defaults > 1 else names
    texts = {known: forms.type(known) for known in dict.fromkeys([result.types[name] for name in names])}
    types = [texts[result.types[name]] for name in names]
    groups = alike(list(map("{}: {}".format, names, types)), lambda first, second: types[first] == types[second])
    shown = groups if len(groups) <= _MOST_VALUES else groups[: _MOST_VALUES - 1]
    rows = []
    for group in shown:
        differ = any(types[i] != types[group[0]] for i in group)
        rows.append(f"{abbreviated([names[i] for i in group])}: {types[group[0]]}{', and so on' * differ}")
    if hidden := len(names) - sum(map(len, shown)):
        rows.append(f"and {hidden} more; --json lists all")
    if defaults > 1:
        rows.append(f"{'and ' * bool(rows)}{defaults:,} that have defaults")
    return rows


def _says_not_empty(line: Line) -> bool:
    condition = line.condition
    return isinstance(condition, Literal) and condition.poly.name is not None and condition.ranges == ((1, inf),)


def _equal_dims(contract: Contract) -> list[tuple[list[str], list[Line]]]:
    """Each set of dims that must be equal, in the inputs' order, with the lines that say so."""
    order = {dim.atom: position for position, dim in enumerate(contract.dims.values())}
    equations = {line.condition: line for line in contract.lines if equated_sizes(line.condition)}
    return [
        (
            [show(each.dim) for each in sorted(symbols_of(*group), key=order.__getitem__)],
            [equations[each] for each in group],
        )
        for group in independent_groups(list(equations))
    ]


def _requirements(contract: Contract, paint: Paint, spell: Callable[[Condition], str]) -> Iterator[str]:
    classes = [each for each in _equal_dims(contract) if len(each[1]) > 1]
    merged = {line.condition for _, equations in classes for line in equations}
    lines = [line for line in contract.lines if not _says_not_empty(line) and line.condition not in merged]
    spelt: dict[str, Line] = {}
    for line in lines:  # two may differ only at unusual sizes
        spelt.setdefault(spell(line.condition), line)
    texts, lines = list(spelt), list(spelt.values())
    uses = Counter([symbol for line in lines for symbol in line.condition.symbols])
    common = {symbol.name for symbol, count in uses.items() if count > _MOST_NAMES}
    rows = [
        (
            f"{listed(names, most=_MOST_NAMES)} are equal",
            operators_of([each for line in equations for each in line.sources]),
        )
        for names, equations in classes
    ]
    rows += [
        (
            texts[first] + f", and {len(others)} alike" * bool(others),
            operators_of(lines[first].sources),
        )
        for first, *others in alike(texts, fixed=common)
    ]
    if filled := [show(line.condition) for line in contract.lines if _says_not_empty(line)]:
        rows.append((listed(filled, most=6), "not empty"))
    return _block("requires", columns(rows, paint), escape=str)


def _guards(guards: Contract, forms: PlainForms) -> Iterator[str]:
    rows = columns([(forms.condition(line.condition), "") for line in guards.lines])
    return _block("traced if", map(str.rstrip, rows), escape=str)


def _portability(further: Sequence[Requirement], paint: Paint) -> list[str]:
    rows = [
        (f"not portable unless {each.label}", located(each.cause))
        if each.condition is False
        else (f"portable if {show(each.condition)}", located(each.cause))
        for each in further
    ]
    more = [f"and {len(rows) - _MOST_REASONS} more; --json lists all"] * (len(rows) > _MOST_REASONS)
    return [f"  {row}" for row in columns(rows[:_MOST_REASONS], paint) + more]


def _gaps(gaps: Sequence[Gap]) -> list[str]:
    by_reason: dict[str, list[Gap]] = {}
    for gap in gaps:
        by_reason.setdefault(gap.reason, []).append(gap)
    rows = [f"at {operators_of(each)}: {reason}" for reason, each in by_reason.items()]
    if len(rows) > _MOST_REASONS:
        rows[_MOST_REASONS - 1 :] = [f"for {len(rows) - _MOST_REASONS + 1} more reasons; --json lists all"]
    return rows


def _provisos(provisos: Sequence[Requirement]) -> list[str]:
    reasons: dict[str, list[Condition]] = {}
    for each in provisos[:_MOST_PROVISOS]:
        reasons.setdefault(each.label, []).append(each.condition)
    return [
        f"while {listed(list(map(show, parts_of(all_of(limits), is_and=True))), most=3)}: {reason}"
        for reason, limits in reasons.items()
    ]


def diagnostics_text(diagnostics: Sequence[Diagnostic], source: str, paint: Paint = plain) -> Iterator[str]:
    """Each error, and one of each set of warnings that differ only in their layers' numbers."""
    rows = [
        each.message if each.severity == "warning" and not each.span.line else str(i)
        for i, each in enumerate(diagnostics)
    ]
    for first, *others in alike(rows, lambda first, second: True):
        *lines, last = diagnostic_lines(diagnostics[first], source, paint)
        yield from [*lines, last + f" (and {len(others)} alike)" * bool(others)]


def diagnostic_lines(diagnostic: Diagnostic, source: str = "", paint: Paint = plain) -> list[str]:
    """The message under its severity. `source` is the text that the span points into."""
    headline, *details = map(printable, diagnostic.message.split("\n"))
    severity = paint(f"{diagnostic.severity}:", "red" if diagnostic.severity == "error" else "yellow")
    if not diagnostic.span.line:
        return [f"{severity} {headline}", *details]
    from relsolve.report.source import underlined

    excerpt = [f"  {line}" for line in underlined(diagnostic.span, source)]
    return [f"{printable(str(diagnostic.span))}: {severity} {headline}", *excerpt, *details]
