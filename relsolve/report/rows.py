"""Laying out rows of text: those that are alike share a line, and long ones wrap."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import TypeAlias

from relsolve.types import Gap, Requirement
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.wording import located
from relsolve.words import printable

Paint: TypeAlias = Callable[[str, str], str]
"""Gives text a style: bold, dim, red, green or yellow."""

_WORD = re.compile(r"\w+(?:[./]\w+)*")
_NUMBER = re.compile(r"\d+")
_TOKEN = re.compile(r'"[^"]*"|[()]| (?:(if|else)|(or)|(and)|([=!]=|[<>]=?)|([-+]))(?= )')  # the loosest first
_LAYER_NUMBER = re.compile(r"[._/]\d+\b")
_WIDEST_COLUMN = 48
_WIDEST_LINE = 72


def plain(text: str, style: str) -> str:
    """The text without a style."""
    return text


def alike(
    rows: Sequence[str], is_pair: Callable[[int, int], bool] = lambda first, second: False, fixed: Container[str] = ()
) -> list[list[int]]:
    """The positions of the rows, grouped where they differ only in the numbers within their names.

    That may be chance for two, which are grouped only if the number is like a layer's and `is_pair` agrees.
    Rows that differ in one of the `fixed` names are not alike.
    """

    @cache
    def blanked(word: str) -> str:
        return word if word.isdigit() or word in SPELLINGS or word in fixed else _NUMBER.sub("#", word)

    patterns: dict[str, list[int]] = {}
    for position, row in enumerate(rows):
        patterns.setdefault(_WORD.sub(lambda word: blanked(word[0]), row), []).append(position)
    groups = []
    for group in patterns.values():
        is_chance = len(group) == 2 and not (_LAYER_NUMBER.search(rows[group[0]]) and is_pair(*group))
        groups += [[each] for each in group] if is_chance else [group]
    return sorted(groups)


def abbreviated(names: Sequence[str]) -> str:
    """`past.{0..79}.key`, as a shell would expand it."""
    if len(names) == 1:
        return names[0]
    for number in _NUMBER.finditer(names[0]):
        before, first, after = names[0][: number.start()], int(number[0][:18]), names[0][number.end() :]
        if set(names) == {f"{before}{first + i}{after}" for i in range(len(names))}:
            return f"{before}{{{first}..{first + len(names) - 1}}}{after}"
    return f"{names[0]} and {len(names) - 1} alike"


def operators_of(items: Sequence[Requirement | Gap]) -> str:
    """In words: "Concat `skip` and 3 more"."""
    others = len({each.cause.span for each in items}) - 1
    return located(items[0].cause) + f" and {others} more" * (others > 0)


def columns(rows: Iterable[tuple[str, str]], paint: Paint = plain) -> list[str]:
    """Each text with its note beside it, the notes lined up. A long condition takes several lines."""
    wrapped = [(_wrapped(printable(text)), printable(note)) for text, note in rows]
    width = max([len(lines[-1]) for lines, _ in wrapped if len(lines[-1]) <= _WIDEST_COLUMN], default=0)
    return [line for (*first, last), note in wrapped for line in (*first, f"{last:<{width}}   {paint(note, 'dim')}")]


def _wrapped(text: str, indent: str = "") -> list[str]:
    """Broken before the loosest operators outside parentheses; within a pair only if it doesn't fit on a line."""
    if len(indent + text) <= _WIDEST_LINE or len(indent) > _WIDEST_LINE // 4 or len(pieces := _pieces(text)) == 1:
        return [indent + text]
    lines: list[str] = []
    is_open = False  # whether the last line ends a whole piece, and so may take another
    for piece in pieces:
        if is_open and len(f"{lines[-1]} {piece}") <= _WIDEST_LINE:
            lines[-1] += f" {piece}"
            continue
        first, *more = _wrapped(piece, indent + "  ")
        lines += [first if lines else indent + first.lstrip(), *more]
        is_open = not more
    return lines


def _pieces(text: str) -> list[str]:
    """The text, cut before each of its loosest operators, among those in the fewest parentheses."""
    places: dict[tuple[int, int], list[int]] = {}
    depth = 0
    for found in _TOKEN.finditer(text):
        depth += (found[0] == "(") - (found[0] == ")")
        if found.lastindex:
            places.setdefault((depth, found.lastindex), []).append(found.start())
    cuts = [-1, *places[min(places)], len(text)] if places else [-1, len(text)]
    return [text[start + 1 : end] for start, end in pairwise(cuts)]
