"""Checks a program's inputs before it is run: `check(feeds)` returns their sizes, or raises `ValueError`.

Written by `relsolve guard`. It needs only Python. The program's own inputs and requirements are at the end.
"""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from json import dumps
from typing import Any

# A dim of an input is a size, a name, a `Formula`, or None for any size. An integer has one dim: its value.
# `elements` has the position of each element that has a name, and `read_if` says whether the chosen branch reads it.
Input = namedtuple("Input", "declared dtype dims optional integer elements read_if", defaults=(False, False, {}, None))
# `inverses` give a name in the formula from the other sizes and the axis's length.
Formula = namedtuple("Formula", "text value inverses", defaults=({},))
Requirement = namedtuple("Requirement", "message names holds")

DTYPES: list[str] = []
INPUTS: dict[str, Input] = {}
REQUIREMENTS: list[Requirement] = []

_FURTHEST_SUGGESTION = 2048


def check(feeds: dict[str, Any]) -> dict[str, int]:
    """Raise `ValueError` unless the program can run on these arrays, given by input name. Return their sizes."""
    fed = {name: given for name in INPUTS if (given := input_named(feeds, name)) is not None}
    for name in INPUTS:
        if name not in fed and not INPUTS[name].optional:
            others = [repr(other) for other, value in feeds.items() if value is not None]
            raise ValueError(f"input `{name}` is missing; the feeds are {_listed(others[:6], 'and') or 'none'}")
    sizes = _sizes({name: _shape(name, given) for name, given in fed.items()}, _elements(fed))
    for requirement in REQUIREMENTS:
        if not _holds(requirement.holds, sizes):
            raise ValueError(requirement.message + _advice(requirement, sizes))
    return sizes


def input_named(feeds: Mapping[str, Any], name: str) -> Any:
    """An input, or `None`. One such as `past.0.key` may be within the lists and dicts of a PyTorch argument."""
    if (whole := feeds.get(name)) is not None:
        return whole
    found: Any = feeds
    for part in name.split("."):
        items = dict(enumerate(found)) if isinstance(found, (list, tuple)) else found
        found = next((items[key] for key in items if str(key) == part), None) if isinstance(items, Mapping) else None
    return found


def _shape(name: str, given: Any) -> tuple[int, ...]:
    declared = INPUTS[name]
    if declared.integer:
        if not hasattr(given, "__index__") or getattr(given, "shape", None):
            raise ValueError(f"input `{name}` is declared an integer, but is given {type(given).__name__}")
        return (int(given),)
    dtype = _dtype_name(getattr(given, "dtype", ""))
    if declared.dtype and dtype != declared.dtype and dtype in DTYPES:
        raise ValueError(f"input `{name}` is declared {declared.declared}, but is given {dtype}")
    return given_shape(name, given)


@lru_cache
def _dtype_name(dtype: Any) -> str:
    """NumPy takes longer to name a dtype than all else here takes."""
    return str(dtype).rpartition(".")[2]


def given_shape(name: str, given: Any, error: type[Exception] = ValueError) -> tuple[int, ...]:
    """Runtimes take arrays, their own values, whose `shape` is a method, and nested lists."""
    if not isinstance(given, (list, tuple)):
        shape = getattr(given, "shape", ())
        return tuple(shape() if callable(shape) else shape)
    inner = {given_shape(name, each, error) for each in given}
    if len(inner) > 1:
        raise error(f"input `{name}` is given lists of unequal lengths")
    return (len(given), *next(iter(inner), ()))


def _elements(fed: dict[str, Any]) -> dict[str, int]:
    found = {}
    for name, given in fed.items():
        if (declared := INPUTS[name]).elements:
            flat = flattened(given)
            if not all(isinstance(each, int) for each in flat):
                raise ValueError(f"input `{name}` is declared {declared.declared}, but is given {flat[0]!r}")
            found.update({element: int(flat[at]) for element, at in declared.elements.items() if at < len(flat)})
    return found


def flattened(given: Any) -> list[Any]:
    """The elements of an array, a runtime's own value, nested lists or a number."""
    given = given if hasattr(given, "tolist") or not hasattr(given, "numpy") else given.numpy()
    given = given.tolist() if hasattr(given, "tolist") else given
    return [each for part in given for each in flattened(part)] if isinstance(given, (list, tuple)) else [given]


def _sizes(shapes: dict[str, tuple[int, ...]], sizes: dict[str, int]) -> dict[str, int]:
    """An input that the chosen branch never reads is held only to its rank and its constants."""

    def mismatch(name: str, reason: str) -> ValueError:
        declared = INPUTS[name].declared
        return ValueError(f"input `{name}` is declared {declared}, but is given {list(shapes[name])}: {reason}")

    unread = {name for name in shapes if INPUTS[name].read_if and not _holds(INPUTS[name].read_if, sizes)}
    owners, formulas = dict.fromkeys(sizes, "elsewhere"), []
    for name in sorted(shapes, key=unread.__contains__):
        shape, dims = shapes[name], INPUTS[name].dims
        if dims is not None and len(dims) != len(shape):
            raise mismatch(name, f"rank {len(shape)} is not {len(dims)}")
        for axis, dim in enumerate(dims or ()):
            size = shape[axis]
            if isinstance(dim, Formula):
                formulas += [] if name in unread else [(name, dim, size)]
            elif not isinstance(dim, str):
                if dim is not None and dim != size:
                    raise mismatch(name, f"{size} is not {dim}")
            elif dim not in sizes:
                sizes[dim], owners[dim] = size, f"in `{name}`"
            elif sizes[dim] != size and name not in unread:
                raise mismatch(name, f"`{dim}` is {size} here and {sizes[dim]} {owners[dim]}")
    while solution := _solution(formulas, sizes):
        name, formula, size, dim, value = solution
        sizes[dim] = value
        if value < 0 or formula.value(sizes) != size:
            raise mismatch(name, f"{formula.text} can't be {size}")
    for name, formula, size in formulas:
        with suppress(KeyError):
            if formula.value(sizes) != size:
                raise mismatch(name, f"{formula.text} is {formula.value(sizes)}, not {size}")
    return sizes


def _solution(formulas: list[tuple[str, Formula, int]], sizes: dict[str, int]) -> tuple[Any, ...] | None:
    """An axis that fixes one more dim, then that dim and its size."""
    for name, formula, size in formulas:
        for dim, inverse in formula.inverses.items():
            if dim not in sizes:
                with suppress(KeyError):
                    return name, formula, size, dim, inverse(sizes, size)
    return None


def _holds(condition: Any, sizes: dict[str, int]) -> bool:
    try:
        return bool(condition(sizes))
    except KeyError:  # a dim of an input that was left out
        return True


def _advice(broken: Requirement, sizes: dict[str, int]) -> str:
    failing = {name: name if name.isidentifier() else dumps(name) for name in broken.names if name in sizes}
    if not failing:
        return ""
    text = ": " + ", ".join([f"{shown}={sizes[name]}" for name, shown in failing.items()]) + " fails"
    options = [
        str(size) if len(failing) == 1 else f"{shown}={size}"
        for name, shown in list(failing.items())[:4]
        for size in _neighbours(name, sizes)
    ]
    if len(options) == 2 and len(failing) == 1:
        return f"{text}; {_listed(options, 'and')} work"
    return f"{text}; {_listed(options, 'or')} works" if options else text


def _neighbours(name: str, sizes: dict[str, int]) -> list[int]:
    """The nearest sizes below and above that run, with the others as they are."""
    relevant = [each for each in REQUIREMENTS if name in each.names]
    size, tried, found = sizes[name], dict(sizes), []
    below = range(size - 1, max(size - _FURTHEST_SUGGESTION, 0), -1)
    for side in (below, range(size + 1, size + _FURTHEST_SUGGESTION)):
        for candidate in side:
            tried[name] = candidate
            if all(_holds(each.holds, tried) for each in relevant):
                found.append(candidate)
                break
    return found


def _listed(items: list[str], word: str) -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def broadcast(*sizes: int) -> int:
    """The size that these broadcast to."""
    return next((size for size in sizes if size != 1), 1)


def quotient(dividend: int, divisor: int) -> int:
    """0 for a divisor of 0, which another condition rules out where it matters."""
    return dividend // divisor if divisor else 0


def remainder(dividend: int, divisor: int) -> int:
    """What `quotient` leaves."""
    return dividend - divisor * quotient(dividend, divisor)


def two_to(exponent: int) -> int:
    """1 for a negative exponent. It stops growing far beyond any size, so that no feed makes it slow."""
    return 1 << min(max(exponent, 0), 1024)
