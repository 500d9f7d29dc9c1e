"""Whether a user's assumptions are enough for a program, and speak of its dims."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from relsolve.contract.contract import Contract
from relsolve.contract.nearest import SizeRegion
from relsolve.dims import (
    Condition,
    negate,
    show_sizes,
    symbols_of,
)
from relsolve.dims.parsing import names_in_condition
from relsolve.types import Cause, Diagnostic, GapKind, Requirement, Span
from relsolve.types.wording import operator_name
from relsolve.words import one_message, unknown

_MOST_IN_EXAMPLE = 24


def unimplied(contract: Contract) -> Iterator[Diagnostic]:
    """An error for each requirement that the assumptions don't imply, with sizes that they allow and it doesn't."""
    for part in contract.parts:
        for requirement in part.requires:
            answer = part.ladder.satisfy([*part.assumptions, negate(requirement.condition)])
            if answer.satisfiable is False:
                continue
            needs = f"{operator_name(requirement.cause)} requires {requirement}"
            sizes = {} if answer.sizes is None else _counterexample(part, requirement) or answer.sizes
            if sizes:
                lines = [f"{needs}, which the assumptions don't imply", f"It fails at {show_sizes(sizes)}."]
            else:
                lines = [f"{needs}, and the prover could not decide whether the assumptions imply it"]
            error = Diagnostic("error", "not-implied", one_message(lines), requirement.cause.span, (requirement,))
            yield error._replace(sizes=tuple(sizes.items()))


def shortfalls(contract: Contract) -> Iterator[Diagnostic]:
    """An error for each way in which the contract may admit sizes that fail on any data."""
    causes: dict[str, dict[Span, Cause]] = {}  # by reason
    for gap in contract.gaps:
        if gap.kind is GapKind.SHORTFALL:
            causes.setdefault(gap.reason, {}).setdefault(gap.cause.span, gap.cause)
    for reason, places in causes.items():
        first, *others = places.values()
        place = operator_name(first) + f" and {len(others)} more" * bool(others)
        yield Diagnostic(
            "error", "shortfall", one_message([f"relsolve can't fully check {place}: {reason}"]), first.span
        )


def _counterexample(contract: Contract, requirement: Requirement) -> dict[str, int] | None:
    """Small sizes for all the dims, which break as little else as they can; `None` if there are too many to read."""
    if max(len(contract.dims), len(contract.requires)) > _MOST_IN_EXAMPLE:
        return None
    breaking = [*contract.assumptions, negate(requirement.condition)]
    others = [each.condition for each in contract.requires if each is not requirement]
    assumed = {symbol.name: symbol.dim for symbol in sorted(symbols_of(*breaking))}
    return SizeRegion(breaking, contract.dims | assumed).preferring(others).least(1)


def stray_names(
    contract: Contract, assumptions: Sequence[Condition | str], fixed: Sequence[Condition]
) -> Iterator[Diagnostic]:
    """A warning for each name in the assumptions that the program lacks, since it may be misspelt."""
    names = {each.name for each in symbols_of(*[each for each in assumptions if not isinstance(each, str)])}
    names.update(*[names_in_condition(each) for each in assumptions if isinstance(each, str)])
    for name in sorted(names - {each.name for each in symbols_of(*fixed)} - contract.dims.keys()):
        message = f"in an assumption, {unknown(name, contract.dims, 'dim')}"
        yield Diagnostic("warning", "unknown-dim", one_message([message]))
