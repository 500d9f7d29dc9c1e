"""How the values of a saved graph lie in memory, and what its views and its writes therefore need."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from relsolve.dims import same
from relsolve.solver.solver import Solver
from relsolve.torch import layouts, strides
from relsolve.torch.layouts import CONTIGUOUS, UNKNOWN, Layout, Strided
from relsolve.torch.saved.program import Body, Node, Ref
from relsolve.torch.saved.writes import MAY_ALIAS, Storage, overwritten
from relsolve.types import Shape, TensorType, Type, shape_of


class Views:
    """Follows layouts as for a live module. The trace has those of the inputs, and those that a kernel chooses."""

    def __init__(self, solver: Solver, body: Body, types: Mapping[str, Type], storage: Storage) -> None:
        self._solver, self._body, self._types, self._storage = solver, body, types, storage
        self._written: set[str] = set()  # by the last write. `x[i] += y` ends by copying that onto itself
        self._layouts: dict[Ref, Layout] = {}

    def follow(self, node: Node, name: str, arguments: Mapping[str, Any], results: Sequence[Type]) -> None:
        """Take in a use of an ATen operator."""
        tensors = [each for each in node.operands if each.scalar is None]
        given = [self._types[each.name] for each in tensors]
        if not all(type(each) is TensorType and each.ranked for each in (*given, *results)):
            return
        shapes, goals = map(shape_of, given), list(map(shape_of, results))
        operands = [(shape, self._layout(each, shape)) for each, shape in zip(tensors, shapes, strict=True)]
        reporter = partial(self._solver.reporter, node.operator, node.span, given[:1])
        if operands and strides.may_fail(name, arguments, operands[0][1]):
            strides.require_view(reporter(), *operands[0], goals[0])
        kind = strides.Kind(name, gives_view=name != "copy_" and name.rstrip("_") in MAY_ALIAS, is_pointwise=False)
        if not kind.gives_view and (targets := overwritten(node)):
            found = [self._layouts.get(Ref(each), UNKNOWN) for each in targets]
            others = {each.name for each in tensors}.difference(targets, self._written)
            reads_alias = not others.isdisjoint(self._storage.aliases(targets))
            for layout, goal in zip(found, goals, strict=False):
                strides.require_write(reporter(), kind, goal, layout, reads_alias=reads_alias)
            self._written = {each.name for each in node.outputs if each}
        else:
            found = strides.layouts_of(kind, operands, arguments, goals)
        self._layouts.update({value: each for value, each in zip(node.outputs, found, strict=False) if value})

    def _layout(self, value: Ref, shape: Shape) -> Layout:
        if self._layouts.get(value, UNKNOWN) is UNKNOWN:
            self._layouts[value] = self._as_traced(value, shape)
        return self._layouts[value]

    def _as_traced(self, value: Ref, shape: Shape) -> Layout:
        """The order of the axes is taken from the trace, if it shows neither holes nor repeats."""
        sizes, steps = self._body.example(value, "sizes"), self._body.example(value, "strides")
        if sizes is None or steps is None or not len(sizes) == len(steps) == len(shape):
            return UNKNOWN
        # An axis of size 1 has no place in the order, which matters if the user has freed it.
        is_placed = all(size != 1 or same(dim, 1) for size, dim in zip(sizes, shape, strict=True))
        is_input, axes = value not in self._layouts, tuple(range(len(shape)))
        if (is_placed or is_input) and (0 in sizes or layouts.is_packed(sizes, Strided(axes, steps))):
            return CONTIGUOUS
        order = tuple(sorted(axes, key=lambda axis: -steps[axis]))
        is_packed = layouts.is_packed(sizes, Strided(order, steps))
        return layouts.packed(shape, order) if is_placed and is_packed else UNKNOWN
