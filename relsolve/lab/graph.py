"""A result as a networkx graph: values, the operators that relate them, and what those require."""

from __future__ import annotations

from collections import Counter
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from relsolve.dims import Condition, Dim, show, symbols_of
from relsolve.dims.expr import HOLE
from relsolve.result.messages import elements_of, places_in_question
from relsolve.result.provenance import Dataflow
from relsolve.result.result import Result
from relsolve.types import Cause, Diagnostic, Requirement, Span, Type, shape_of

if TYPE_CHECKING:
    Graph: TypeAlias = nx.DiGraph[str]
else:
    Graph = nx.DiGraph


def value_node(name: str) -> str:
    """The node for a value."""
    return f"value:{name}"


class Constraints:
    """The whole graph, with what its nodes stand for."""

    def __init__(self, result: Result) -> None:
        self.result, self.flow = result, Dataflow(result)
        self.graph: Graph = nx.DiGraph()
        self.requirements: dict[str, Requirement] = {}
        self._counts: Counter[str] = Counter()
        self._operators: dict[Span, list[str]] = {}
        self._inner: dict[Cause, str] = {}
        self._text, self._stated = cache(str), cache(_with_elements)
        kinds = dict.fromkeys(result.outputs, "output") | dict.fromkeys(result.inputs, "input")
        for name in result.inputs:
            self._value(name, "input")
            self._tie_to_dims(value_node(name), *shape_of(result.types[name]))
        for step in result.steps:
            operator = self._operator(step.operator, step.span)
            self._operators.setdefault(step.span, []).append(operator)
            for name in filter(result.types.__contains__, step.inputs):
                kind = kinds.get(name, "value" if name in self.flow.givers else "constant")
                self.graph.add_edge(self._value(name, kind), operator, **self.carrying(name))
            for name in filter(result.types.__contains__, step.outputs):
                self.graph.add_edge(operator, self._value(name, kinds.get(name, "value")), **self.carrying(name))
        for name in result.outputs:
            self._value(name, "output")
        for requirement in result.contract.requires if result.contract.ok else result.contract.recorded:
            self._requirement(requirement, requirement.condition if result.contract.ok else requirement.stated)
        for diagnostic in result.diagnostics:
            self._diagnostic(diagnostic)

    def carrying(self, name: str) -> dict[str, str]:
        """The attributes of an edge at a value. The type is the one that the operators saw."""
        return {"value": name, "type": self._stated(self.flow.type(name))}

    def operator_of(self, cause: Cause) -> str:
        """The operator's node. One inside a subgraph, a callee or an expression is no step, and is added here."""
        names = self.flow.operands(cause)
        operands = {value_node(name) for name in names if name}
        for node in self._operators.get(cause.span, ()):
            if operands.issubset(self.graph.pred[node]):
                return node
        if cause not in self._inner:
            operator = self._inner[cause] = self._operator(cause.operator, cause.span)
            for position, (name, given) in enumerate(zip(names, cause.inputs, strict=True)):
                if name:
                    self.graph.add_edge(value_node(name), operator, **self.carrying(name))
                elif given is not None:
                    operand = self._numbered("operand", name=f"operand {position}", type=str(given))
                    self.graph.add_edge(operand, operator, type=self._stated(given))
        return self._inner[cause]

    def _numbered(self, kind: str, **attributes: str) -> str:
        self._counts[kind] += 1
        node = f"{kind}:{self._counts[kind]}"
        self.graph.add_node(node, kind=kind, **attributes)
        return node

    def _value(self, name: str, kind: str) -> str:
        node = value_node(name)
        if node not in self.graph:
            self.graph.add_node(node, kind=kind, name=name, type=self._text(self.result.types[name]))
        return node

    def _operator(self, operator: str, span: Span) -> str:
        return self._numbered("operator", operator=operator, name=str(span))

    def _tie_to_dims(self, node: str, *items: Dim | Condition) -> None:
        for name in sorted([symbol.name for symbol in symbols_of(*items) if symbol.kind != HOLE]):
            self.graph.add_node(f"dim:{name}", kind="dim", name=name)
            self.graph.add_edge(f"dim:{name}", node)

    def _requirement(self, requirement: Requirement, condition: Condition) -> str:
        sides = " against ".join(map(show, requirement.sides or ()))
        text = sides if condition is False else show(condition)
        attributes = {"label": requirement.label, "condition": text or "False"}
        operator = self.operator_of(requirement.cause)
        for node in self.graph.succ[operator]:
            if attributes.items() <= self.graph.nodes[node].items():
                return node
        node = self._numbered("requirement", **attributes)
        self.requirements[node] = requirement
        self.graph.add_edge(operator, node)
        self._tie_to_dims(node, condition, *(requirement.sides or () if condition is False else ()))
        return node

    def _diagnostic(self, diagnostic: Diagnostic) -> None:
        graph = self.graph
        node = self._numbered(diagnostic.severity, code=diagnostic.code, message=diagnostic.message)
        causes = [self._requirement(each, each.stated) for each in diagnostic.evidence]
        places = self._operators.get(diagnostic.span) or [value_node(diagnostic.span.name)]
        edges = [(each, node) for each in causes or places[:1] if each in graph]
        graph.add_edges_from(edges)
        if diagnostic.severity != "error":
            return
        for cause, requirement in zip(causes, diagnostic.evidence, strict=True):
            operator = self.operator_of(requirement.cause)
            operands = [value_node(place.value) for place in places_in_question(requirement, self.flow)]
            edges += [(operator, cause), *[(each, operator) for each in operands or graph.pred[operator]]]
        graph.nodes[node]["conflict"] = True
        for edge in edges:
            graph.edges[edge]["conflict"] = graph.nodes[edge[0]]["conflict"] = True


def _with_elements(given: Type) -> str:
    return f"{given}{elements_of(given)}"
