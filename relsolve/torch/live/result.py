"""What is known of a live module."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from relsolve.report.plain_forms import PlainForms
from relsolve.report.summary import diagnostics_text, summary
from relsolve.result.result import Result
from relsolve.solver.solver import Solver
from relsolve.torch.live.outline import MOST_ROWS, Layer, Row, outline
from relsolve.types import Type
from relsolve.words import printable

if TYPE_CHECKING:
    from relsolve.markup import Html
    from relsolve.torch.live.tracing import Trace

RETURN = "return"  # no layer can have this name
_MOST_IN_NOTEBOOK = 500


class ModuleResult(Result):
    """`types` has the inputs, the outputs and the `layers`. A layer's second call is `NAME#2`."""

    def __init__(
        self,
        title: str,
        solver: Solver,
        inputs: Mapping[str, Type],
        given: Mapping[str, Type],
        outputs: Sequence[str],
        layers: Sequence[Layer],
        trace: Trace,
    ) -> None:
        every = ChainMap(dict(inputs), dict(given), trace)  # type: ignore[arg-type]
        super().__init__(solver, every, list(inputs), outputs, trace.steps)
        self.title, self.layers, self._given = title, list(layers), given

    @cached_property
    def types(self) -> dict[str, Type]:
        """If an input and a layer have one name, it is the layer's here, and the input's in `contract.inputs`."""
        resolved = {each: self._solver.resolve(each) for each in dict.fromkeys(self._given.values())}
        return self._input_types() | {name: resolved[each] for name, each in self._given.items()}

    def summary(self, rows: int | None = MOST_ROWS) -> str:
        """The layers with their types, the contract and the diagnostics. With `rows=None`, layers of every depth."""
        forms = PlainForms(self.contract)
        table = [(printable(row.name), printable(row.kind), forms.type(row.type)) for row in self._outline(rows)]
        names, kinds = (max([len(row[column]) for row in table], default=0) for column in (0, 1))
        layers = [f"{name:<{names}}   {kind:<{kinds}}   {known}" for name, kind, known in table]
        lines = summary(self.title, self, layers=layers, forms=forms)
        return "\n".join([*lines, *diagnostics_text(self.diagnostics, "")])

    __repr__ = summary

    def _outline(self, rows: int | None) -> list[Row]:
        return outline(self.layers, self.types, rows) if self.contract.ok else []

    def _repr_html_(self) -> str:
        from relsolve.markup import code, folded, note, section, table
        from relsolve.result.display import result_html

        def html(rows: list[Row]) -> Html:
            cells = ([code(row.name), note(row.kind), code(row.type)] for row in rows)
            return table(cells, len(rows), _MOST_IN_NOTEBOOK)

        few, every = self._outline(MOST_ROWS), self._outline(None)
        return result_html(self, [section("Layers", html(few)), *[folded("All layers", html(every))] * (few != every)])

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"stated_types": dict(self.stated_types)}
