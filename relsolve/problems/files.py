"""Reading a problem file, and saying where in it a fault lies."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from pydantic import ValidationError

from relsolve.errors import InputError
from relsolve.files import read_text
from relsolve.problems.schema import Problem

Place: TypeAlias = Sequence[str | int]  # keys and indices, from the top of the document

_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class ProblemError(InputError):
    """A fault at one place in a problem."""

    def __init__(self, place: Place, reason: str) -> None:
        path = "".join(f".{step}" if str(step).isidentifier() else f"[{step!r}]" for step in place).lstrip(".")
        super().__init__(f"{path}: {reason}" if path else reason)
        self.place = place


def load_problem(path: str | PathLike[str]) -> Problem:
    """The problem in a file. A fault is an `InputError` that gives its line and column."""
    text = read_text(Path(path))
    with locating(path, text):
        return parse_problem(text)


def parse_problem(text: str) -> Problem:
    """The problem that a JSON text states."""
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except RecursionError:
        raise ProblemError((), "it is nested too deeply") from None
    except (json.JSONDecodeError, ProblemError):
        raise
    except ValueError:
        raise ProblemError((), "a number is too long") from None
    if not isinstance(document, dict):
        raise ProblemError((), "a problem is a JSON object")
    version = document.get("version", 1)
    if type(version) is not int or version != 1:  # before all else, of which a later version may say more
        raise ProblemError(("version",), "only version 1 is supported")
    try:
        return Problem.model_validate(document)
    except ValidationError as error:
        raise _first_fault(error, document) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise ProblemError((), f"an object has the key {key!r} twice")
            seen.add(key)
    return members


def _refuse_constant(name: str) -> NoReturn:
    raise ProblemError((), f"{name} is not JSON")


def _first_fault(error: ValidationError, document: Any) -> ProblemError:
    faults = error.errors(include_url=False, include_input=False)
    # A misspelt key is also a missing one, and is the more useful to point at.
    fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
    place = []
    for step in fault["loc"]:  # pydantic mixes in the names of the alternatives that it tried
        if step in document if isinstance(document, dict) else isinstance(document, list) and isinstance(step, int):
            place.append(step)
            document = document[step]
    reasons = {
        "missing": f"the key {fault['loc'][-1]!r} is missing",
        "extra_forbidden": "no such key",
        "model_type": "expected an object",
        "dict_type": "expected an object",
    }
    if fault["type"].startswith("recursion"):
        return ProblemError(place[:4], "it is nested too deeply")
    message = fault["msg"].replace("Input should be", "expected").replace(" after validation", "")
    return ProblemError(place, reasons.get(fault["type"], message[0].lower() + message[1:]))


@contextmanager
def locating(path: str | PathLike[str], text: str) -> Iterator[None]:
    """Give a fault in the problem that `text` states its file, line and column."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: not JSON: {error.msg.lower()}") from None
    except ProblemError as error:
        if not error.place:
            raise InputError(f"{path}: {error}") from None
        offset = _offset(text, error.place)
        line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
        raise InputError(f"{path}:{line}:{column}: {error}") from None


def _offset(text: str, place: Place) -> int:
    """Where the value at `place` starts, in a text that has it."""

    def start(position: int) -> int:
        return _SEPARATORS.match(text, position).end()  # type: ignore[union-attr]

    def take(position: int) -> tuple[Any, int]:
        value, end = _DECODER.raw_decode(text, position)
        return value, start(end)

    position = start(0)
    for step in place:
        position = start(position + 1)
        if isinstance(step, int):
            for _ in range(step):
                position = take(position)[1]
            continue
        key, position = take(position)
        while key != step:
            key, position = take(take(position)[1])
    return position
