"""Walking a graph: each node becomes one application of a relation."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from onnx import AttributeProto, GraphProto, NodeProto, TypeProto, ValueInfoProto

from relsolve.dims import Condition
from relsolve.frontend.ordering import in_order
from relsolve.onnx.columns import batches
from relsolve.onnx.structure import names_read
from relsolve.prover.algebra.facts import Facts
from relsolve.types import FAILED, Diagnostic, Span, Type

if TYPE_CHECKING:
    from relsolve.onnx.inference import Inference

_NOTHING: dict[Hashable, tuple[Type, ...]] = {}


class Names(dict[str, Any]):
    """The types of a subgraph's values, and behind them those of the graphs around it."""

    def __init__(self, outer: dict[str, Any]) -> None:
        super().__init__()
        self.outer = outer

    def __missing__(self, name: str) -> Any:
        return self.outer[name]


class Frame:
    """One walk over the nodes of the main graph, a subgraph or a function body.

    In a function body, `arguments` are the caller's attributes and `call` is the node that errors are reported at.
    """

    def __init__(
        self,
        inference: Inference,
        opsets: Mapping[str, int],
        types: dict[str, Any],
        graph: GraphProto | None = None,
        arguments: Mapping[str, AttributeProto] | None = None,
        call: str = "",
    ) -> None:
        self.inference, self.opsets, self.types, self.graph = inference, opsets, types, graph
        self.arguments, self.call = arguments, call
        self.outer: Frame | None = None  # of a subgraph
        self.order: Sequence[NodeProto] = ()
        self.num_given = 0  # the first of `types` are inputs and initializers
        self.data_dependent: dict[tuple[Any, ...], tuple[Type, ...]] = {}
        self.undescribed: set[str] = set()  # the outputs of operators that have no relation
        self.scope = inference.solver.scope
        self.inner: dict[int, Frame] = {}  # the last walk of each subgraph, by its `id`
        self.distinct: dict[int, NodeProto] = {}  # by `id`, the nodes that repeat no earlier application
        self.nesting_operators: set[str] = set()  # the types of the nodes that have subgraphs
        self.has_error = False  # in a graph that never runs, where it is not reported
        self.final_facts: tuple[bool, Facts] | None = None  # once the model is typed: whether they can hold, and which
        types[""] = None  # an optional input that is left out
        if graph is not None:
            inference.constants.add_all(graph.initializer, types)
            for tensor in graph.sparse_initializer:
                types[tensor.values.name] = inference.constants.sparse(tensor)

    def run(self, nodes: Sequence[NodeProto]) -> None:
        """Give each node's outputs their types."""
        self.order = nodes
        self.num_given = len(self.types)
        done, defined = self._run_in_order(nodes)
        if done < len(nodes):
            self.order = order = [*nodes[:done]]
            for node in in_order(nodes[done:], names_read, lambda node: node.output, self.defines, self._missing):
                defined += self._run_in_order((node,))[1]
                order.append(node)
        if len(self.types) != self.num_given + defined:
            self._report_redefinition(nodes)

    def _run_in_order(self, nodes: Sequence[NodeProto]) -> tuple[int, int]:
        """The hot loop. It stops at a node that reads a name not yet defined; it counts nodes and their outputs."""
        types = self.types
        apply = self.inference.nodes.apply
        # In a function body an attribute may refer to the caller's, and the opset may be another.
        recall = self.inference.solver.recall if self.arguments is None else _NOTHING.get
        done = extra = 0
        for op_types, domains, all_attributes, all_outputs, all_inputs, end in batches(nodes):
            outputs, inputs = iter(all_outputs), iter(all_inputs)
            for op_type, domain, attributes, first in zip(op_types, domains, all_attributes, outputs, strict=True):
                several = None  # the outputs, unless there is just one and it has a name
                if first == end:
                    several = []
                elif (second := next(outputs)) != end:
                    several = [first, second, *iter(outputs.__next__, end)]
                elif not first:
                    several = [first]
                parts = [op_type, domain, attributes, 1 if several is None else len(several)]
                try:
                    for name in inputs:
                        if name == end:
                            break
                        parts.append(types[name])
                except KeyError:
                    return done, done + extra
                results = recall(key := tuple(parts))
                if results is None and (results := apply(self, nodes[done], key)) is None:
                    return done, done + extra
                done += 1
                if several is None:
                    types[first] = results[0]
                else:
                    named = [(name, result) for name, result in zip(several, results, strict=True) if name]
                    types.update(named)
                    extra += len(named) - 1
        return done, done + extra

    @cached_property
    def declared(self) -> dict[str, TypeProto]:
        """The types that the file claims for this graph's values."""
        return {info.name: info.type for info in (*self.graph.value_info, *self.graph.output)} if self.graph else {}

    @cached_property
    def producers(self) -> dict[str, NodeProto]:
        """The node that gives each value."""
        return {name: node for node in self.order for name in node.output[:]}

    @property
    def conditions(self) -> list[Condition]:
        """What holds where this graph runs, beyond what holds outside its branch."""
        return [*self.scope.givens, *self.scope.requirements]

    def walk(self) -> Iterator[Frame]:
        """This frame, then those of its subgraphs."""
        yield self
        for inner in self.inner.values():
            yield from inner.walk()

    def defines(self, name: str) -> bool:
        """Whether the name has a type here, or in a graph around this one."""
        try:
            self.types[name]
        except KeyError:
            return False
        return True

    def name(self, node: NodeProto) -> str:
        """A node goes by its name, or else by its first output's."""
        name = node.name or next(iter(node.output[:]), "")
        return f"{self.call}/{name}" if self.call else str(name)

    def span(self, node: NodeProto) -> Span:
        """Where a node's errors are reported."""
        return Span(self.name(node))

    def outputs(self, names: Iterable[str]) -> list[Type]:
        """The types of the graph's results."""
        results = []
        for name in names:
            if not name or not self.defines(name):
                self._error("undefined-name", f"no node gives the output `{name}`", Span(self.call or str(name)))
                results.append(FAILED)
            else:
                results.append(self.types[name])
        return results

    def _missing(self, node: NodeProto, name: str, in_cycle: bool) -> None:
        span = self.span(node)
        problem = "which is computed from its own output" if in_cycle else "which nothing defines"
        self._error(
            "cycle" if in_cycle else "undefined-name", f"{node.op_type} `{span}` reads `{name}`, {problem}", span
        )
        self.types[name] = FAILED

    def _report_redefinition(self, nodes: Sequence[NodeProto]) -> None:
        seen = set(list(self.types)[: self.num_given])
        for node in nodes:
            for name in filter(None, node.output):
                if name in seen:
                    span = self.span(node)
                    self._error("redefined-name", f"{node.op_type} `{span}` defines `{name}` a second time", span)
                seen.add(name)

    def _error(self, code: str, message: str, span: Span) -> None:
        self.inference.solver.report(Diagnostic("error", code, message, span))


class Subgraph:
    """A graph attribute, as its operator's relation sees it: call it with the types of its inputs."""

    def __init__(self, outer: Frame, graph: GraphProto) -> None:
        self.outer, self._graph = outer, graph
        self.callers = [each for each in outer.inference.calling if each]  # the functions that it stands in
        self.last: Frame | None = None
        outer.inference.attribute_graphs.append(self)
        self._inputs: Sequence[ValueInfoProto] = graph.input
        if graph.initializer and outer.inference.model.ir_version < 4:  # each had to be listed as an input too
            stored = {tensor.name for tensor in graph.initializer}
            self._inputs = [info for info in graph.input if info.name not in stored]
        self.num_inputs, self.num_outputs = len(self._inputs), len(graph.output)

    def declared_rank(self, position: int) -> int:
        """The rank that the graph gives one of its inputs; 0 if it gives none."""
        return len(self._inputs[position].type.tensor_type.shape.dim)

    def declared_width(self, position: int) -> int | None:
        """The size that the graph gives the last axis of one of its outputs, if any."""
        dims = self._graph.output[position].type.tensor_type.shape.dim if position < self.num_outputs else ()
        return dims[-1].dim_value if dims and dims[-1].dim_value > 0 else None

    def __call__(self, *inputs: Type) -> list[Type]:
        """The types of its outputs. Those of the last call are the ones written into the model."""
        outer, graph = self.outer, self._graph
        inference = outer.inference
        self.last = frame = Frame(inference, outer.opsets, Names(outer.types), graph, outer.arguments, outer.call)
        frame.outer = outer
        frame.types.update(zip([info.name for info in self._inputs], inputs, strict=False))
        with inference.nested():
            frame.run(graph.node)
        results = frame.outputs(info.name for info in graph.output)
        if outer.arguments is None:
            # What was learnt here may be forgotten when the branch ends.
            resolved = {each: inference.solver.resolve(each) for each in dict.fromkeys(frame.types.values())}
            frame.types.update({name: resolved[each] for name, each in frame.types.items()})
            outer.inner[id(graph)] = frame
        return results
