"""Checking an attribute's value against the annotation of the rule that takes it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import EllipsisType, NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

from relsolve.dims import Expr
from relsolve.types import DType

_NAMES = {
    bool: "True or False",
    int: "an integer",
    float: "a number",
    complex: "a complex number",
    str: "a string",
    NoneType: "None",
    EllipsisType: "`...`",
    DType: "a dtype",
    Expr: "a dim",
}


class Expectation(NamedTuple):
    """The values that an annotation admits, in words and as a test."""

    description: str
    admits: Callable[[Any], bool]


def expectation(annotation: Any) -> Expectation:
    """What an annotation asks for. One that is not understood admits anything."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return _any_of(args)
    if origin is Literal:
        return Expectation(" or ".join(map(repr, args)), lambda value: isinstance(value, str | int) and value in args)
    if origin in (Sequence, list) or (origin is tuple and args[-1] is Ellipsis):
        description, admits = expectation(args[0])
        return Expectation(
            f"a sequence (each {description})", lambda value: type(value) in (tuple, list) and all(map(admits, value))
        )
    if annotation in (int, float):  # a bool is neither
        kinds = (int, annotation)
        return Expectation(_NAMES[annotation], lambda value: type(value) in kinds)
    if origin is None and isinstance(annotation, type) and annotation is not Any:
        name = _NAMES.get(annotation, f"a {annotation.__name__.lower()}")
        return Expectation(name, lambda value: isinstance(value, annotation))
    return Expectation("anything", lambda value: True)


def _any_of(annotations: Sequence[Any]) -> Expectation:
    options = [expectation(each) for each in annotations]
    plain = frozenset(each for each in annotations if isinstance(each, type))
    tests = [each.admits for each in reversed(options)]  # what is not plain is mostly a sequence, which comes last

    def admits(value: Any) -> bool:
        if type(value) in plain:
            return True
        for test in tests:  # noqa: SIM110 (a generator would take three times as long)
            if test(value):
                return True
        return False

    return Expectation(" or ".join(each.description for each in options), admits)
