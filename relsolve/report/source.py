"""Showing a span in the text that it points into."""

from __future__ import annotations

from functools import lru_cache
from unicodedata import combining, east_asian_width

from relsolve.errors import InputError
from relsolve.types import Span
from relsolve.words import printable

_WIDEST = 160


class SourceError(InputError):
    """Text that can't be read as a program. The message starts with `file:line:column`."""

    def __init__(self, reason: str, span: Span, source: str) -> None:
        super().__init__(f"{span}: {reason}")
        self.reason, self.span, self.source = reason, span, source

    def __reduce__(self) -> tuple[type[SourceError], tuple[str, Span, str]]:
        return type(self), (self.reason, self.span, self.source)


@lru_cache(maxsize=1)
def _lines(source: str) -> list[str]:
    return source.split("\n")


def underlined(span: Span, source: str) -> list[str]:
    """The span's first line with its number, and carets under the span; nothing if it has no line in `source`."""
    lines = _lines(source)
    if not (source and 1 <= span.line <= len(lines)):
        return []
    line, start = lines[span.line - 1], max(span.column - 1, 0)
    end = max(span.end_column - 1, start + 1) if span.end_line <= span.line else len(line)
    before, marked, after = line[:start], line[start:end], line[end:]
    if len(line) > _WIDEST:
        part = _WIDEST // 3
        before = before if len(before) <= part else "..." + before[-part:]
        marked, after = (
            (marked, after[:part] + "..." * (len(after) > part)) if len(marked) <= part else (marked[:part], "...")
        )
    before, marked, after = (printable(each.replace("\t", "    ")) for each in (before, marked, after))
    number = str(span.line)
    carets = " " * _width(before) + "^" * max(_width(marked), 1)
    return [f"{number} | {before}{marked}{after}".rstrip(), f"{' ' * len(number)} | {carets}"]


def _width(text: str) -> int:
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)
