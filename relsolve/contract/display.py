"""A contract in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relsolve.markup import Html, badge, card, code, element, note, prose, section, table
from relsolve.types.wording import located

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract


def contract_html(contract: Contract) -> Html:
    """Each condition beside the operator that needs it."""
    if not contract.ok:
        return card(badge("ill typed", "bad"), note("no sizes can run"))
    if contract.complete:
        return card(badge("complete", "good"), note("all the sizes that it admits run"), *terms(contract))
    return card(badge("incomplete", "unsure"), note("sizes that it admits may still fail"), *terms(contract))


def terms(contract: Contract) -> list[Html]:
    """What it assumes and requires, and where it may still fail."""
    assumes = table(([code(each)] for each in contract.assumptions), len(contract.assumptions))
    requires = table(
        ([code(each), note(prose(located(each.cause)))] for each in contract.requires), len(contract.requires)
    )
    gaps = table(
        ([prose(located(each.cause)), note(f"{each.reason} ({each.kind})")] for each in contract.gaps),
        len(contract.gaps),
        3,
    )
    nothing = element("div", "", note("nothing"))
    return [section("Assumes", assumes), section("Requires", requires or nothing), section("May fail at", gaps)]
