"""The nodes of one graph as they would be after folding. The graph itself changes only if they are simpler."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper

from relsolve.onnx.folding.evaluation import Array
from relsolve.onnx.inlining import Namespace


class Drafted(NamedTuple):
    """A node with the inputs that it is to have. `op_type` is blank outside the default domain.

    `captured` is what its subgraphs read.
    """

    node: NodeProto
    op_type: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    captured: Sequence[str] = ()
    is_new: bool = False


class Draft:
    """Each new node and constant is made once. Before IR version 4, an initializer would have to be an input."""

    def __init__(self, graph: GraphProto, names: Namespace, *, has_initializers: bool) -> None:
        self._graph, self._names, self._has_initializers = graph, names, has_initializers
        self.steps: list[Drafted] = []
        self.constants: dict[str, Array] = {}
        self._made: dict[Hashable, str] = {}

    def node(self, op_type: str, *inputs: str, name: str = "", **attributes: int) -> str:
        """The output of such a node. It has this name if it is new."""
        key = (op_type, inputs, *attributes.items())
        if key not in self._made:
            self._made[key] = name or self._names.fresh(f"sizes/{op_type}")
            self.add(helper.make_node(op_type, inputs, [self._made[key]], **attributes))  # type: ignore[arg-type]
        return self._made[key]

    def constant(self, array: Array, name: str = "") -> str:
        """A value with these elements. It has this name if it is new."""
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._made:
            self._made[key] = name = name or self._names.fresh("sizes/Constant")
            if self._has_initializers:
                self.constants[name] = array
            else:
                self.constant_node(array, name)
        return self._made[key]

    def integers(self, numbers: int | Sequence[int]) -> str:
        return self.constant(np.array(numbers, np.int64))

    def constant_node(self, array: Array, name: str) -> None:
        self.add(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array)))

    def add(self, node: NodeProto) -> None:
        self.steps.append(Drafted(node, node.op_type, node.input[:], node.output[:], is_new=True))

    def sweep(self, roots: Iterable[str]) -> set[str]:
        """Drop the steps that none of these values needs. Return all the values that are needed."""
        needed, kept = set(roots) - {""}, []
        for step in reversed(self.steps):
            if not needed.isdisjoint(step.outputs):
                kept.append(step)
                needed.update(step.inputs, step.captured)
                needed.discard("")
        self.steps = kept[::-1]
        return needed

    def commit(self, needed: Collection[str]) -> None:
        """Make the graph this one. What stays is moved, since to copy it would copy weights."""
        graph = self._graph
        nodes = []
        for node, _, inputs, _, _, is_new in self.steps:
            if node.input[:] != inputs:
                node.input[:] = inputs
            if is_new:
                graph.node.append(node)
            nodes.append(graph.node[-1] if is_new else node)
        positions = {id(node): position for position, node in enumerate(nodes)}
        graph.node.sort(key=lambda node: positions.get(id(node), len(nodes)))
        del graph.node[len(nodes) :]
        graph.initializer.extend(
            [numpy_helper.from_array(array, name) for name, array in self.constants.items() if name in needed]
        )
        described = {name for step in self.steps for name in step.outputs}.union(needed)
        for listed, kept in ((graph.initializer, needed), (graph.value_info, described)):
            for position in [position for position, each in enumerate(listed) if each.name not in kept][::-1]:  # type: ignore[attr-defined]
                del listed[position]
