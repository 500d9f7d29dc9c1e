"""Wording that every layer needs: lists, users' text as text, and what a name probably meant."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from relsolve.errors import InputError

_MOST_MATCHES = 3
_MOST_LISTED = 8


def resolved(name: str, known: Collection[str], kind: str) -> str:
    """The known name itself. A function's variable may go without `function.`, where that leaves no doubt."""
    if name in known:
        return name
    endings = [each for each in known if each.partition(".")[2] == name]
    if len(endings) == 1:
        return endings[0]
    raise InputError(unknown(name, endings or known, kind))


def close_matches(name: str, known: Collection[str], likeness: float = 0.6) -> list[str]:
    """The few known names that are most like this one, whatever their case."""
    from difflib import get_close_matches

    folded = {each.casefold(): each for each in known}
    return [folded[each] for each in get_close_matches(name[:200].casefold(), folded, _MOST_MATCHES, likeness)]


def unknown(name: str, known: Collection[str], kind: str) -> str:
    """Says that nothing of this kind has the name, and what was probably meant."""
    close = close_matches(name, known)
    close = close or [each for each in known if name and name.casefold() in each.casefold()][:_MOST_MATCHES]
    if close:
        return f"no {kind} is named `{name}`; did you mean {listed([f'`{each}`' for each in close], 'or')}?"
    choices = listed([f"`{each}`" for each in known], "or", _MOST_LISTED)
    return f"no {kind} is named `{name}`" + (f"; choose from {choices}" if known else "")


def listed(items: Sequence[str], word: str = "and", most: int = 12) -> str:
    """In words: "a, b and c", or "a, b and 7 more"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def counted(count: int, noun: str) -> str:
    """In words: "1 argument", "2 arguments"."""
    return f"{count} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """`text` on one line, with control characters escaped so that a terminal won't act on them."""
    return text if text.isprintable() else "".join([char if char.isprintable() else repr(char)[1:-1] for char in text])


def one_message(lines: Sequence[str]) -> str:
    """A headline and indented lines. A name can't start a line of its own."""
    return "\n  ".join([line.replace("\n", "\\n") for line in lines])
