"""The names that opaque sizes get in a file: those of the value and the axis that first have them.

Numbers would collide when two annotated models are composed, and a runtime takes dims of one name to be equal.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from relsolve.dims import Dim, Expr, opaque, substitution
from relsolve.dims.expr import HAS_OPAQUE
from relsolve.frontend.labels import axis_name
from relsolve.solver.solver import Solver
from relsolve.types import TensorType, Type, TypeCall
from relsolve.types.sequence import SequenceType


class OpaqueNames:
    """One name for each opaque size, throughout a model."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._taken = set(solver.reserved_names)
        self._sizes: dict[str, Dim] = {}
        self._substitute = substitution(self._sizes)

    def learn(self, types: Mapping[str, Type]) -> None:
        """Name the sizes that these values bring. One that is no value's dim is a part of the first that has it."""
        if not self._solver.opaque_causes:
            return
        places = [
            (str(value), axis, dim)
            for value, known in types.items()
            if known.flags & HAS_OPAQUE
            for axis, stated in _axes(known)
            if isinstance(dim := self._solver.simplified(stated), Expr) and dim.flags & HAS_OPAQUE
        ]
        for value, axis, dim in sorted(places, key=lambda place: not place[2].name):
            for symbol in sorted(dim.symbols):
                if symbol.dim.flags & HAS_OPAQUE and symbol.name not in self._sizes:
                    name = axis_name(value if dim.name else f"{value}_part", axis, self._taken)
                    self._sizes[symbol.name] = opaque(name)
        self._substitute = substitution(self._sizes)

    def spelt(self, dim: Dim) -> Dim:
        """The dim as it is written."""
        simple: Dim = self._solver.simplified(dim)
        return self._substitute(simple) if isinstance(simple, Expr) and simple.flags & HAS_OPAQUE else simple


def _axes(known: Type) -> Iterator[tuple[int, Dim | None]]:
    if isinstance(known, (TensorType, SequenceType)) and isinstance(known.shape, tuple):
        yield from enumerate(known.shape)
    elif isinstance(known, TypeCall):
        for part in known.args:
            yield from _axes(part)
