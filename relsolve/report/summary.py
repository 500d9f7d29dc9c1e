"""A result as text for a terminal: the signature, the contract and the diagnostics."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING, TypeAlias

from relsolve.dims import all_of, show
from relsolve.dims.conditions import Literal, parts_of
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.wording import located
from relsolve.words import listed, printable

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract
    from relsolve.contract.lines import Line
    from relsolve.dims import Condition
    from relsolve.result.result import Result
    from relsolve.types import Cause, Diagnostic, Gap, Requirement

Paint: TypeAlias = Callable[[str, str], str]
"""Gives text a style: bold, dim, red, green or yellow."""

_WORD = re.compile(r"\w+(?:[./]\w+)*")
_FEWEST_ALIKE = 3
_MOST_VALUES = 16
_MOST_REASONS = 3
_WIDEST_COLUMN = 48
_LABEL_WIDTH = 10


def plain(text: str, style: str) -> str:
    """The text without a style."""
    return text


def summary(title: str, result: Result, paint: Paint = plain) -> Iterator[str]:
    """The verdict, the signature and the contract. An ill-typed program has no contract to show."""
    verdict = paint("ok", "green") if result.ok else paint("fails" if result.contract.ok else "ill typed", "red")
    yield f"{paint(printable(title), 'bold')}: {verdict}"
    functions = result.signatures
    if not functions:
        for label, names in (("inputs", result.inputs), ("outputs", result.outputs)):
            yield from _block(label, _typed(result, names))
    yield from _block("assumes", [", ".join(map(show, each))] if (each := result.contract.assumptions) else [])
    for function in functions.values():
        yield f"  {printable(function.heading)}"
        rows = [*_block("where", function.relations), *_requirements(function.contract, paint)]
        yield from [f"  {row}" for row in rows]
    if result.contract.ok:
        if not functions:
            nothing = "nothing more" if result.contract.assumptions else "nothing"
            yield from list(_requirements(result.contract, paint)) or _block("requires", [nothing])
        yield from _block("may fail", _gaps(result.contract.gaps))
        yield from _block("dims hold", _provisos(result.provisos))


def _block(label: str, rows: Iterable[str], escape: Callable[[str], str] = printable) -> Iterator[str]:
    for position, row in enumerate(rows):
        yield f"  {'' if position else label:<{_LABEL_WIDTH}}{escape(row)}"


def _alike(rows: Iterable[str]) -> list[list[int]]:
    """The positions of the rows, grouped where three or more differ only in the numbers within their names."""
    patterns: dict[str, list[int]] = {}
    for position, row in enumerate(rows):
        patterns.setdefault(_WORD.sub(_pattern, row), []).append(position)
    groups = [group for group in patterns.values() if len(group) >= _FEWEST_ALIKE]
    return sorted(groups + [[i] for group in patterns.values() if len(group) < _FEWEST_ALIKE for i in group])


def _pattern(word: re.Match[str]) -> str:
    return word[0] if word[0].isdigit() or word[0] in SPELLINGS else re.sub(r"\d+", "#", word[0])


def _typed(result: Result, names: Sequence[str]) -> list[str]:
    types = [str(result.types[name]) for name in names]
    rows = []
    for group in _alike([f"{name}: {known}" for name, known in zip(names, types, strict=True)]):
        differ = any(types[i] != types[group[0]] for i in group)
        rows.append((len(group), f"{_span_of([names[i] for i in group])}: {types[group[0]]}{', and so on' * differ}"))
    if len(rows) > _MOST_VALUES:
        rows[_MOST_VALUES - 1 :] = [
            (0, f"and {sum([count for count, _ in rows[_MOST_VALUES - 1 :]])} more; --json lists all")
        ]
    return [row for _, row in rows]


def _span_of(names: Sequence[str]) -> str:
    """`past.{0..79}.key`, as a shell would expand it."""
    if len(names) == 1:
        return names[0]
    for number in re.finditer(r"\d+", names[0]):
        before, first, after = names[0][: number.start()], int(number[0][:18]), names[0][number.end() :]
        if set(names) == {f"{before}{first + i}{after}" for i in range(len(names))}:
            return f"{before}{{{first}..{first + len(names) - 1}}}{after}"
    return f"{names[0]} and {len(names) - 1} alike"


def _says_not_empty(line: Line) -> bool:
    condition = line.condition
    return isinstance(condition, Literal) and condition.poly.name is not None and condition.ranges == ((1, inf),)


def _requirements(contract: Contract, paint: Paint) -> Iterator[str]:
    lines = [line for line in contract.lines if not _says_not_empty(line)]
    texts = [show(line.condition) for line in lines]
    rows = [
        (
            texts[first] + f", and {len(others)} alike" * bool(others),
            operators([each.cause for each in lines[first].sources]),
        )
        for first, *others in _alike(texts)
    ]
    if filled := [show(line.condition) for line in contract.lines if _says_not_empty(line)]:
        rows.append((listed(filled, most=6), "not empty"))
    return _block("requires", columns(rows, paint), escape=str)


def columns(rows: Sequence[tuple[str, str]], paint: Paint = plain) -> list[str]:
    """Each text with its note beside it, the notes lined up."""
    width = max([len(text) for text, _ in rows if len(text) <= _WIDEST_COLUMN], default=0)
    return [f"{printable(text):<{width}}   {paint(printable(note), 'dim')}" for text, note in rows]


def operators(causes: Sequence[Cause]) -> str:
    """In words: "Concat `skip` and 3 more"."""
    others = len({cause.span for cause in causes}) - 1
    return located(causes[0]) + f" and {others} more" * (others > 0)


def _gaps(gaps: Sequence[Gap]) -> list[str]:
    causes: dict[str, list[Cause]] = {}
    for gap in {gap.cause.span: gap for gap in gaps}.values():
        causes.setdefault(gap.reason, []).append(gap.cause)
    rows = [f"at {operators(each)}: {reason}" for reason, each in causes.items()]
    return (
        rows
        if len(rows) <= _MOST_REASONS
        else [*rows[: _MOST_REASONS - 1], f"for {len(rows) - _MOST_REASONS + 1} more reasons; --json lists all"]
    )


def _provisos(provisos: Sequence[Requirement]) -> list[str]:
    reasons: dict[str, list[Condition]] = {}
    for each in provisos[:1000]:
        reasons.setdefault(each.label, []).append(each.condition)
    return [
        f"while {listed(list(map(show, parts_of(all_of(limits), is_and=True))), most=3)}: {reason}"
        for reason, limits in reasons.items()
    ]


def diagnostic_lines(diagnostic: Diagnostic, source: str = "", paint: Paint = plain) -> list[str]:
    """The message under its severity. `source` is the text that the span points into."""
    headline, *details = map(printable, diagnostic.message.split("\n"))
    severity = paint(f"{diagnostic.severity}:", "red" if diagnostic.severity == "error" else "yellow")
    if not diagnostic.span.line:
        return [f"{severity} {headline}", *details]
    from relsolve.report.source import underlined

    excerpt = [f"  {line}" for line in underlined(diagnostic.span, source)]
    return [f"{printable(str(diagnostic.span))}: {severity} {headline}", *excerpt, *details]
