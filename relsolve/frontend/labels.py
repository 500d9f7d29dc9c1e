"""What a file's labels for dims mean: a size, a name, or a formula over the names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypeAlias

from relsolve.dims import Dim, NotationError, symbol, symbols_of
from relsolve.dims.expr import HAS_HOLE, flags_of
from relsolve.dims.parsing import Reader, syntax_tree
from relsolve.solver.solver import Solver
from relsolve.types import Span

Label: TypeAlias = int | str | None
"""A dim as a file has it: a size, a text, or nothing."""


def axis_name(value: str, axis: int, taken: set[str]) -> str:
    """A new name for one of a value's dims, which is then taken."""
    name = re.sub(r"\W", "_", f"{'dim_' * value[:1].isdigit()}{value}_{axis}")
    while name in taken:
        name += "_"
    taken.add(name)
    return name


class Labels:
    """`written` are the names that a formula may use. Any other text is itself a name, whatever it holds."""

    def __init__(self, solver: Solver, written: Iterable[str] = ()) -> None:
        self._solver = solver
        self.written = set(written)
        self.meanings: dict[str, Dim] = {}  # of the inputs' labels

    def of_input(self, owner: str, axis: int, label: Label) -> Dim:
        """The dim of an input. One without a label is named after its input and its axis."""
        if isinstance(label, int):
            return label
        text = axis_name(owner, axis, self.written) if label is None else label
        if text not in self.meanings:
            formula = self._formula(text)
            if formula is None:
                self.meanings[text] = named = symbol(text)
                self._solver.declare(named)
            else:
                self.meanings[text] = formula
                self._solver.reserved_names.update([each.args[0] for each in symbols_of(formula)])
                self._solver.reporter("input", Span(owner)).require(formula >= 0, "its sizes are not negative")
        return self.meanings[text]

    def meaning(self, label: Label) -> Dim | None:
        """What a label elsewhere claims; `None` for a placeholder."""
        if not isinstance(label, str):
            return label
        return self.meanings[label] if label in self.meanings else self._formula(label)

    def _formula(self, text: str) -> Dim | None:
        if text.isidentifier():
            return None
        reader = Reader()
        try:
            dim = reader.dim(syntax_tree(text))
        except NotationError:
            return None
        if flags_of(dim) & HAS_HOLE or any(premise is False for premise, _ in reader.premises):
            return None
        return dim if reader.names and self.written.issuperset(reader.names) else None
