"""How values flow through a model, into and out of its subgraphs and its functions."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from itertools import count

from onnx import FunctionProto, GraphProto, NodeProto

from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import MOST_NESTING, Inference
from relsolve.onnx.nodes import standard
from relsolve.onnx.structure import names_defined, subgraphs
from relsolve.result.reach import LINK, Wiring
from relsolve.result.result import Step
from relsolve.types import Span, Type

_MOST_UNFOLDED = 200_000  # nodes of functions; past these, a call's results depend on all its operands

Names = MutableMapping[str, str]
"""The unique names of the values that are not the main graph's."""


def wiring_of(inference: Inference) -> Wiring:
    """The values of the main graph keep their names."""
    walk = _Walk(inference)
    steps = list(walk.nodes(inference.main.order, {}, inference.main, "", 0))
    return Wiring(steps, ChainMap(inference.types, walk.types) if walk.types else inference.types, inference.inputs)


class _Walk:
    def __init__(self, inference: Inference) -> None:
        self.types: dict[str, Type] = {}
        self._functions, self._numbers, self._unfolded = inference.nodes.functions, count(), 0

    def nodes(
        self, nodes: Sequence[NodeProto], names: Names, frame: Frame | None, call: str, depth: int
    ) -> Iterator[Step]:
        for node in nodes:
            inputs, outputs, domain = tuple(node.input[:]), tuple(node.output[:]), standard(node.domain)
            name = node.name or next(iter(outputs), "")
            if names:
                inputs, outputs = (tuple([names.get(each, each) for each in side]) for side in (inputs, outputs))
            step = Step(f"{domain or 'onnx'}.{node.op_type}", Span(f"{call}/{name}" if call else name), inputs, outputs)
            function = self._functions and self._functions.get((domain, node.op_type, node.overload))
            if function and self._unfolded < _MOST_UNFOLDED and depth < MOST_NESTING:
                yield from self._call(step, function, depth + 1)
            elif node.op_type in ("If", "Loop", "Scan", "SequenceMap") and not domain:
                yield from self._control(step, node, names, frame, call, depth + 1)
            else:
                yield step

    def _own(self, defined: Sequence[str]) -> dict[str, str]:
        number = next(self._numbers)
        return {name: f"\0{number}/{name}" for name in defined if name}

    def _call(self, step: Step, function: FunctionProto, depth: int) -> Iterator[Step]:
        self._unfolded += len(function.node)
        names = self._own([*function.input, *[name for node in function.node for name in node.output]])
        names.update(zip(function.input, step.inputs, strict=False))
        yield step._replace(outputs=())
        yield from self.nodes(function.node, names, None, step.span.name, depth)
        for inner, outer in zip(function.output, step.outputs, strict=False):
            yield _link(outer, "", names.get(inner, ""))

    def _body(
        self, graph: GraphProto, outer: Names, frame: Frame | None, call: str, depth: int
    ) -> tuple[list[Step], list[str], list[str]]:
        """Its steps, its inputs and its outputs."""
        own = self._own(names_defined(graph))
        inner = frame and frame.inner.get(id(graph))
        if inner:
            self.types.update({unique: inner.types[name] for name, unique in own.items() if name in inner.types})
        names = ChainMap(own, outer)
        inputs, outputs = ([names.get(each.name, each.name) for each in side] for side in (graph.input, graph.output))
        return list(self.nodes(graph.node, names, inner, call, depth)), inputs, outputs

    def _control(
        self, step: Step, node: NodeProto, names: Names, frame: Frame | None, call: str, depth: int
    ) -> Iterator[Step]:
        """The node's own step reads only what decides which way it goes."""
        bodies = [self._body(graph, names, frame, call, depth) for graph in subgraphs(node)]
        for steps, _, _ in bodies:
            yield from steps
        if node.op_type == "If":
            yield step._replace(outputs=())
            for output, *results in zip(step.outputs, *[outputs for _, _, outputs in bodies], strict=False):
                yield _link(output, *step.inputs[:1], *results)
        elif node.op_type == "Loop":
            for _, inputs, outputs in bodies:
                yield from _loop(step, inputs, outputs)
        else:
            for _, inputs, outputs in bodies:
                yield Step(step.operator, Span(), (*step.inputs, *outputs), (*inputs, *step.outputs))
            yield step._replace(inputs=(), outputs=())


def _loop(step: Step, inputs: Sequence[str], outputs: Sequence[str]) -> Iterator[Step]:
    deciding, trips = (*step.inputs[:2], *outputs[:1]), f"\0trips of {inputs[:1]}"
    yield step._replace(inputs=deciding, outputs=(trips, *inputs[:2]))
    for carried, initial, following in zip(inputs[2:], step.inputs[2:], outputs[1:], strict=False):
        yield Step(step.operator, Span(), (initial, following), (carried,))
    for position, (output, result) in enumerate(zip(step.outputs, outputs[1:], strict=False)):
        yield _link(output, trips, result, *step.inputs[2 + position : 3 + position])


def _link(output: str, *inputs: str) -> Step:
    return Step(LINK, Span(), inputs, (output,))
