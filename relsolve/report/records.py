"""A result as the plain data that `--json` prints."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from relsolve.dims import show

if TYPE_CHECKING:
    from relsolve.result.result import Result
    from relsolve.types import Cause, Diagnostic, Requirement

Record: TypeAlias = dict[str, Any]


def result_record(result: Result) -> Record:
    """The verdict, the signature, the contract and the diagnostics."""
    contract, guards = result.contract, result.guards
    apart = {"operators": result.operators.requires, "guards": guards.requires} if guards else {}
    return {
        "ok": result.ok,
        "inputs": _types(result, result.inputs),
        "outputs": _types(result, result.outputs),
        "assumptions": list(map(show, contract.assumptions)),
        "requires": list(map(requirement_record, contract.requires)),
        **{key: list(map(requirement_record, requires)) for key, requires in apart.items()},
        "complete": contract.complete,
        "gaps": [{"reason": gap.reason, "kind": gap.kind, **_place(gap.cause)} for gap in contract.gaps],
        "portable_if": list(map(requirement_record, result.portable_if)),
        "provisos": list(map(requirement_record, result.provisos)),
        "diagnostics": list(map(diagnostic_record, result.diagnostics)),
    }


def _types(result: Result, names: Iterable[str]) -> dict[str, str]:
    return {name: str(result.types[name]) for name in names}


def _place(cause: Cause) -> Record:
    return {"node": str(cause.span), "operator": cause.operator}


def requirement_record(requirement: Requirement) -> Record:
    """A condition, with the operator that needs it and why."""
    return {"condition": show(requirement.condition), **_place(requirement.cause), "label": requirement.label}


def diagnostic_record(diagnostic: Diagnostic) -> Record:
    """A diagnostic. The keys after `node` are there only where they apply."""
    span = diagnostic.span
    details = {
        "line": span.line,
        "column": span.column,
        "evidence": [requirement_record(each._replace(condition=each.stated)) for each in diagnostic.evidence],
        "sizes": dict(diagnostic.sizes),
        "nearest": dict(diagnostic.nearest),
    }
    record = {name: getattr(diagnostic, name) for name in ("severity", "code", "message", "node")}
    return record | {name: value for name, value in details.items() if value}
