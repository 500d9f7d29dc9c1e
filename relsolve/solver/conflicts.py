"""Finding the few requirements that can't hold together."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.dims import Cond, Condition
from relsolve.prover.ladder import Ladder, independent_groups
from relsolve.solver.scope import Scope
from relsolve.types import Diagnostic, Requirement
from relsolve.types.wording import conflict

_MOST_CONFLICTS = 20


def refuted(ladder: Ladder, scope: Scope, requirement: Requirement, code: str, detail: Sequence[object]) -> Diagnostic:
    """The error for a requirement that the facts refute, with the earlier ones that it conflicts with."""
    evidence = [requirement]
    if requirement.stated is not False:
        givens, earlier = _bearing_on(requirement, scope)
        evidence = _core(ladder, givens, [*earlier, requirement]) or evidence
    return conflict(code, evidence, detail)


def joint(ladder: Ladder, scope: Scope, requirements: Sequence[Requirement]) -> list[Diagnostic]:
    """An error for each set of requirements that no sizes satisfy at once."""
    remaining = list(requirements)
    errors: list[Diagnostic] = []
    while remaining and len(errors) < _MOST_CONFLICTS:
        if ladder.satisfy([*scope.givens, *[each.condition for each in remaining]]).satisfiable is not False:
            break
        evidence = _core(ladder, scope.givens, remaining)
        if not evidence:
            break
        errors.append(conflict("unsatisfiable", evidence))
        # A loop or a recursion states what one expression needs many times over, and that is one cause.
        places = {each.cause.span for each in evidence if each.cause.span.column}
        stated = {each.stated for each in evidence}
        remaining = [each for each in remaining if each.stated not in stated and each.cause.span not in places]
    return errors


def _bearing_on(requirement: Requirement, scope: Scope) -> tuple[list[Condition], list[Requirement]]:
    """The givens and the earlier requirements that share names with this one, directly or through each other."""
    earlier = list(scope.requirements.values())
    conditions = [requirement.stated, *scope.givens, *[each.stated for each in earlier]]
    groups = independent_groups([each for each in conditions if isinstance(each, Cond)])
    linked = set(groups[0] if groups else ())
    return [each for each in scope.givens if each in linked], [each for each in earlier if each.stated in linked]


def _core(ladder: Ladder, givens: Sequence[Condition], requirements: Sequence[Requirement]) -> list[Requirement]:
    # As stated, each stands alone; as simplified, one may rely on another without saying so.
    distinct = list({each.stated: each for each in requirements}.values())
    conditions = [*givens, *[each.stated for each in distinct]]
    if ladder.satisfy(conditions).satisfiable is not False:
        return []
    return [distinct[i - len(givens)] for i in sorted(ladder.core(conditions)) if i >= len(givens)]
