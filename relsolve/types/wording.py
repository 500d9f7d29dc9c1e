"""Operators and their requirements, in words."""

from __future__ import annotations

from relsolve.types.constraints import Cause, Requirement


def demand(requirement: Requirement, subject: str = "") -> str:
    """In words: "MatMul `context` requires that inner dimensions agree"."""
    return f"{subject or operator_name(requirement.cause)} requires that {requirement.label or 'a condition holds'}"


def operator_name(cause: Cause) -> str:
    """The operator without its dialect, and its node: "MatMul `context`"."""
    name = cause.operator.rpartition(".")[2] or "the program"
    return f"{name} `{cause.span.name}`" if cause.span.name else name


def located(cause: Cause) -> str:
    """As `operator_name`, with the line if it stands in a text."""
    return operator_name(cause) + (f" on line {cause.span.line}" if cause.span.line else "")
