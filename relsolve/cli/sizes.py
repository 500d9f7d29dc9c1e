"""The spellings of `--dim`, `--shape` and `--range`."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from relsolve.errors import InputError

if TYPE_CHECKING:
    from relsolve.dims import Expr

Value = TypeVar("Value")
GivenDim: TypeAlias = "int | str | Expr | None"

_SIZES = r"\d+(?:[xX]\d+)+|\d+(?:,\d+)*|scalar"
# The name is as short as it can be, so that it may hold colons. A list of dims ends where the next input's name begins.
_SHAPE = re.compile(
    rf"(.+?):(?:({_SIZES})(?:[, ]+(?=[^,]+:)|[, ]*\Z)|\[([^:]*?)\](?:[, ]+|\Z)|([^:\[\]]+?)(?:,\s*(?=[^,]+:)|\Z))",
    re.ASCII | re.DOTALL,
)


def dim_option(text: str) -> list[tuple[str, int]]:
    """`height=224`; or several, with commas between."""
    return [(name, size) for name, (size,) in _assignments(text, 1, "NAME=INT, such as height=224")]


def range_option(text: str) -> list[tuple[str, tuple[int, ...]]]:
    """`seq=1:512`, `seq=1:128:512` or `seq=128`; or several, with commas between."""
    return _assignments(text, 3, "NAME=MIN[:OPT]:MAX, such as seq=1:128:512")


def _assignments(text: str, most: int, expected: str) -> list[tuple[str, tuple[int, ...]]]:
    """Each name with its sizes, of which it may have so many. A name may hold commas, as a formula does."""
    size = r"\s*-?[0-9]+\s*"
    pieces = re.split(rf"=({size}(?::{size}){{0,{most - 1}}})(?:,|\Z)", text)
    names, sizes = pieces[:-1:2], pieces[1::2]
    if pieces[-1] or not names or not all(map(str.strip, names)):
        raise ArgumentTypeError(f"expected {expected}, not {text!r}")
    return [(_unquoted(name), tuple(map(_size, each.split(":")))) for name, each in zip(names, sizes, strict=True)]


def shape_option(text: str) -> list[tuple[str, tuple[GivenDim, ...]]]:
    """`x:1x3x8`, `x:1,n,_` or `x:[1,past + seq]`; or several, with commas between."""
    shapes: list[tuple[str, tuple[GivenDim, ...]]] = []
    position = 0
    while position < len(text) or not shapes:
        found = _SHAPE.match(text, position)
        if found is None:
            raise ArgumentTypeError(f"expected INPUT:SHAPE, such as x:1x3x224x224 or x:batch,3,_,_, not {text!r}")
        dims = re.findall("[0-9]+", found[2]) if found[2] else _split(found[3] or found[4] or "")
        shapes.append((_unquoted(found[1]), tuple(map(_dim, dims))))
        position = found.end()
    return shapes


def _split(text: str) -> list[str]:
    """At the commas outside parentheses and quotes."""
    parts, depth = [""], 0
    for piece in re.findall(r'"[^"]*"|.', text, re.DOTALL):
        depth += (piece == "(") - (piece == ")")
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [each.strip() for each in parts] if text.strip() else []


def _dim(text: str) -> GivenDim:
    if re.fullmatch("[0-9]+", text):
        return _size(text)
    if text == "_":
        return None
    if re.fullmatch(r"[^\W\d][\w.]*", text):  # exporters' names may hold dots
        return text
    from relsolve.dims import parse_dim

    try:
        dim = parse_dim(text)
    except InputError:
        raise ArgumentTypeError(f"a dim is a size, a name, a formula or _, not {text!r}") from None
    if isinstance(dim, int) and dim < 0:
        raise ArgumentTypeError(f"a size can't be {dim}; write _ to leave a dim as it is")
    return dim


def by_name(pairs: Iterable[tuple[str, Value]], option: str) -> dict[str, Value]:
    """What the uses of an option say, which must not disagree."""
    values: dict[str, Value] = {}
    for name, value in pairs:
        if str(values.setdefault(name, value)) != str(value):
            raise InputError(f"{option} gives `{name}` both {values[name]} and {value}")
    return values


def _unquoted(name: str) -> str:
    name = name.strip()
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] and name[0] in "'\"" else name


def _size(digits: str) -> int:
    if len(digits) > 40 or abs(int(digits)) >= 1 << 63:
        raise ArgumentTypeError("a size must be below 2**63")
    return int(digits)
