"""What a specification asks of a program beyond what its runtime does."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.contract.contract import Contract
from relsolve.types import Diagnostic, Requirement


def further_requirements(runs: Contract, portable: Contract, diagnostics: Sequence[Diagnostic]) -> list[Requirement]:
    """The simplest form of `portable`, given that `runs` holds. `diagnostics` say why, if `portable` admits nothing."""
    if not portable.ok:
        proofs = [each.evidence for each in diagnostics if each.severity == "error" and each.evidence]
        return [_culprit(proof, runs)._replace(condition=False) for proof in proofs]
    granted = [*runs.assumptions, *[each.condition for each in runs.requires]]
    recorded = [each for each in portable.requires if not any(each.condition is known for known in granted)]
    return Contract(recorded, [], granted, ok=True, inputs=portable.inputs, ladder=portable.ladder).requires


def _culprit(conflict: Sequence[Requirement], runs: Contract) -> Requirement:
    """Of requirements that can't all be met, one that the runtime doesn't make."""
    shared = {(each.cause.span, each.stated) for each in runs.recorded}
    return next((each for each in conflict if (each.cause.span, each.stated) not in shared), conflict[-1])
