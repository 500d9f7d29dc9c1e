"""A result in a notebook. However large the program, each table has only its first rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from relsolve.contract.display import terms
from relsolve.markup import Html, badge, card, code, element, folded, listing, note, prose, section, table

if TYPE_CHECKING:
    from relsolve.result.result import Result
    from relsolve.types import Diagnostic

_MOST_VALUES = 60
_MOST_DIAGNOSTICS = 5


def result_html(result: Result, layers: Sequence[Html] = ()) -> Html:
    """The verdict, the signature, the contract and the diagnostics; the other values are folded away."""
    verdict = badge("ok", "good") if result.ok else badge("ill typed", "bad")
    signatures = result.signatures
    if signatures:
        headings = table(([code(each.heading)] for each in signatures.values()), len(signatures))
        signature = [section("Functions", headings)]
    else:
        inputs, outputs = _typed(result, result.inputs), _typed(result, result.outputs)
        signature = [section("Inputs", inputs), *layers, section("Outputs", outputs)]
    computed = [name for step in result.steps for name in step.outputs if name in result.types]
    return card(
        verdict,
        note(f"{_counted(result.steps, 'operator')}, {_counted(result.types, 'value')}"),
        *signature,
        *(terms(result.contract) if result.contract.ok else ()),
        section("Diagnostics", _diagnostics(result.diagnostics)),
        folded("Computed values", _typed(result, computed, _MOST_VALUES)),
    )


def _typed(result: Result, names: Sequence[str], most: int = 6) -> Html:
    return table(([code(name), code(result.types[name])] for name in names), len(names), most)


def _diagnostics(diagnostics: Sequence[Diagnostic]) -> Html:
    more = len(diagnostics) - _MOST_DIAGNOSTICS
    shown = [*map(_diagnostic, diagnostics[:_MOST_DIAGNOSTICS]), *[note(f"and {more:,} more")] * (more > 0)]
    return Html("".join(shown))


def _diagnostic(diagnostic: Diagnostic) -> Html:
    headline, *proof = diagnostic.message.split("\n")
    place = f"{diagnostic.span}: " if diagnostic.span.line else ""
    severity = badge(diagnostic.severity, "bad" if diagnostic.severity == "error" else "unsure")
    return element("div", "margin:4px 0", severity, place, prose(headline), listing(proof) if proof else "")


def _counted(items: Collection[object], noun: str) -> str:
    return f"{len(items):,} {noun}{'s' * (len(items) != 1)}"
