"""Operators and their requirements, in words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath
from typing import Any

from relsolve.dims import show
from relsolve.types.constraints import Cause, Diagnostic, Requirement


def demand(requirement: Requirement, subject: str = "") -> str:
    """In words: "MatMul `context` requires that inner dimensions agree"."""
    return f"{subject or operator_name(requirement.cause)} requires that {requirement.label or 'a condition holds'}"


def operator_name(cause: Cause) -> str:
    """The operator without its dialect, and its node: "MatMul `context`"; or "`cat`", if the two have one name."""
    name = cause.operator.rpartition(".")[2] or "the program"
    if cause.span.name == name:
        return f"`{name}`"
    return f"{name} `{cause.span.name}`" if cause.span.name else name


def located(cause: Cause) -> str:
    """As `operator_name`, with the line if it stands in a text, and the file if it was traced from one."""
    span = cause.span
    if span.file and span.line and not span.column:
        return f"{operator_name(cause)}, {PureWindowsPath(span.file).name}:{span.line}"  # either kind of slash
    return operator_name(cause) + (f" on line {span.line}" if span.line else "")


def conflict(
    code: str, evidence: Sequence[Requirement], detail: Sequence[object] = (), context: str = ""
) -> Diagnostic:
    """The error for requirements that can't all hold, in one line. A `Result` spells it out with the values' names."""
    *others, last = evidence
    message = _needs(last) + instead(detail)
    if others:
        message += ", but " + " and ".join(map(_needs, others))
    return Diagnostic(
        "error", code, message + context, last.cause.span, tuple(evidence), detail=tuple(detail), context=context
    )


def renamed(diagnostic: Diagnostic, rename: Callable[[Any], Any]) -> Diagnostic:
    """An error made by `conflict`, worded again with `rename` applied to its types, dims and conditions."""
    if diagnostic.severity != "error" or not diagnostic.evidence:
        return diagnostic
    evidence = [
        each._replace(
            condition=rename(each.condition),
            stated=rename(each.stated),
            sides=rename(each.sides),
            cause=each.cause._replace(inputs=rename(each.cause.inputs)),
        )
        for each in diagnostic.evidence
    ]
    return conflict(diagnostic.code, evidence, rename(diagnostic.detail), diagnostic.context)


def instead(detail: Sequence[object]) -> str:
    """What was found, to follow what is required: ", but int32 is not float32"."""
    text = "".join(map(str, detail))
    return text and f", but {text}"


def _needs(requirement: Requirement) -> str:
    if requirement.stated is not False:
        what = f" ({show(requirement.stated)})"
    else:
        what = f" ({' against '.join(map(show, requirement.sides))})" if requirement.sides else ""
    return demand(requirement) + what
