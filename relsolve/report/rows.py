"""Laying out rows of text: those that are alike share a line, and long ones wrap."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from relsolve.types.dtypes import SPELLINGS
from relsolve.words import printable

Paint: TypeAlias = Callable[[str, str], str]
"""Gives text a style: bold, dim, red, green or yellow."""

_WORD = re.compile(r"\w+(?:[./]\w+)*")
_LAYER_NUMBER = re.compile(r"[._/]\d+\b")
_WIDEST_COLUMN = 48
_WIDEST_LINE = 72


def plain(text: str, style: str) -> str:
    """The text without a style."""
    return text


def alike(rows: Sequence[str], is_pair: Callable[[int, int], bool] = lambda first, second: False) -> list[list[int]]:
    """The positions of the rows, grouped where they differ only in the numbers within their names.

    That may be chance for two, which are grouped only if the number is like a layer's and `is_pair` agrees.
    """
    patterns: dict[str, list[int]] = {}
    for position, row in enumerate(rows):
        patterns.setdefault(_WORD.sub(_pattern, row), []).append(position)
    groups = []
    for group in patterns.values():
        is_chance = len(group) == 2 and not (_LAYER_NUMBER.search(rows[group[0]]) and is_pair(*group))
        groups += [[each] for each in group] if is_chance else [group]
    return sorted(groups)


def _pattern(word: re.Match[str]) -> str:
    return word[0] if word[0].isdigit() or word[0] in SPELLINGS else re.sub(r"\d+", "#", word[0])


def span_of(names: Sequence[str]) -> str:
    """`past.{0..79}.key`, as a shell would expand it."""
    if len(names) == 1:
        return names[0]
    for number in re.finditer(r"\d+", names[0]):
        before, first, after = names[0][: number.start()], int(number[0][:18]), names[0][number.end() :]
        if set(names) == {f"{before}{first + i}{after}" for i in range(len(names))}:
            return f"{before}{{{first}..{first + len(names) - 1}}}{after}"
    return f"{names[0]} and {len(names) - 1} alike"


def columns(rows: Iterable[tuple[str, str]], paint: Paint = plain) -> list[str]:
    """Each text with its note beside it, the notes lined up. A long condition takes several lines."""
    wrapped = [(_wrapped(printable(text)), printable(note)) for text, note in rows]
    width = max([len(lines[-1]) for lines, _ in wrapped if len(lines[-1]) <= _WIDEST_COLUMN], default=0)
    return [line for (*first, last), note in wrapped for line in (*first, f"{last:<{width}}   {paint(note, 'dim')}")]


def _wrapped(text: str) -> list[str]:
    """Broken before a connective, or failing that before a sum's next term."""
    if len(text) <= _WIDEST_LINE:
        return [text]
    clauses = re.split(r"(?= (?:or|and|if|else) )", text)
    lines = [""]
    for piece in [
        part for each in clauses for part in (re.split(r"(?= [-+] )", each) if len(each) > _WIDEST_LINE else [each])
    ]:
        if lines[-1].strip() and len(lines[-1] + piece) > _WIDEST_LINE:
            lines.append(" ")
        lines[-1] += piece
    return lines
