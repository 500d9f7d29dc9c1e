"""The few nodes of a constraint graph that bear on one of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import networkx as nx

from relsolve.contract.contract import mentions
from relsolve.dims import Expr, same, symbols_of
from relsolve.errors import InputError
from relsolve.lab.graph import Constraints, Graph, value_node
from relsolve.result.messages import places_in_question
from relsolve.result.provenance import Place
from relsolve.result.result import Result
from relsolve.types import shape_of
from relsolve.types.base import HAS_FAILED
from relsolve.words import resolved

_MOST_NEIGHBOURS = 4
_MOST_OPERANDS = 6
_MOST_ORIGINS = 12
_MOST_INPUTS = 8


def constraint_graph(result: Result, around: str | None = None) -> Graph:
    """The whole graph, or just what bears on one value, dim, operator or error.

    Nodes are `value:NAME`, `dim:NAME`, and the numbered `operator:1`, `requirement:1`, `error:1` and `warning:1`.
    Each has a `kind`; a value's is `input`, `constant`, `value` or `output`. An edge at a value has its `type`.
    The nodes and edges that make up an error have `conflict`. Every attribute is a string, a number or a `bool`.
    """
    constraints = Constraints(result)
    return constraints.graph if around is None else Focus(constraints, around).graph


class Focus:
    """Shows the node with its neighbours, and traces the dims in question back to the operators that formed them.

    One edge stands for a stretch that only passes a dim on. Its `skipped` counts the operators on the shortest way.
    """

    def __init__(self, constraints: Constraints, name: str) -> None:
        self._constraints, self._whole = constraints, constraints.graph
        self._result, self._flow = constraints.result, constraints.flow
        self.graph: Graph = nx.DiGraph()
        self._pending: deque[tuple[Place, str, bool]] = deque()  # an origin, the node it reaches, and if it conflicts
        centre = self._find(name)
        self._add(centre)
        self.graph.nodes[centre]["focus"] = True
        match self._whole.nodes[centre]["kind"]:
            case "dim":
                self._show_dim(centre)
            case "error" | "warning":
                self._show_diagnostic(centre)
            case "requirement":
                self._show_requirement(centre)
            case "operator":
                self._show_operator(centre)
            case _:
                self._show_value(centre)
        self._trace()
        for node in [each for each in self._whole.succ[centre] if each in self.graph]:
            if not nx.has_path(self.graph, centre, node):  # the way there leads through a subgraph
                self._keep(centre, node)
        shown = len(_of_kind(self.graph, self.graph, "operator"))
        total = len(_of_kind(self._whole, self._whole, "operator"))
        self.graph.graph["name"] = f"around {name}: {shown:,} of {total:,} operators"

    def _find(self, name: str) -> str:
        whole = self._whole
        for size, cause in self._result.opaque_causes.items():
            if name in (size, f"dim:{size}"):
                whole.add_node(f"dim:{size}", kind="dim", name=size)
                whole.add_edges_from([(self._constraints.operator_of(cause), f"dim:{size}")] if cause.operator else [])
        names: dict[str, str] = {
            data["name"]: node for node, data in reversed(list(whole.nodes.items())) if "name" in data
        }
        for node in (value_node(name), f"dim:{name}", names.get(name), name, f"{name}:1"):
            if node is not None and node in whole:
                return node
        if name == "error":
            raise InputError("the program has no error")
        return names[resolved(name, names, "value, dim or node")]

    def _add(self, node: str) -> None:
        if node not in self.graph:
            self.graph.add_node(node, **self._whole.nodes[node])

    def _keep(self, source: str, target: str) -> None:
        """An edge of the whole graph. A value comes with the operator that gives it."""
        self._add(source)
        self._add(target)
        self.graph.add_edge(source, target, **self._whole.edges[source, target])
        self._giver(source)

    def _giver(self, node: str) -> str | None:
        if "type" not in self._whole.nodes[node]:
            return None
        giver = next(iter(_of_kind(self._whole, self._whole.pred[node], "operator")), None)
        if giver and not self.graph.has_edge(giver, node):
            self._keep(giver, node)
        return giver

    def _show_dim(self, node: str) -> None:
        whole, name = self._whole, self._whole.nodes[node]["name"]
        for operator in whole.pred[node]:
            self._keep(operator, node)
            self._show_operator(operator)
        requirements = _of_kind(whole, whole.succ[node], "requirement")
        for each in requirements[:_MOST_NEIGHBOURS]:
            self._show_requirement(each)
        for each in _of_kind(whole, whole.succ[node], "input")[:_MOST_NEIGHBOURS]:
            self._keep(node, each)
        # With nothing required of it, what is left to show is where it ends up.
        for output in [] if requirements else self._result.outputs[:_MOST_NEIGHBOURS]:
            self._follow([each for each in self._places(output) if mentions(each.dim, name)])

    def _show_diagnostic(self, node: str) -> None:
        self._add(node)
        for cause in islice(self._whole.pred[node], _MOST_ORIGINS):
            self._keep(cause, node)
            if cause in self._constraints.requirements:
                self._show_requirement(cause)
            elif self._whole.nodes[cause]["kind"] == "operator":
                self._show_operands(cause)

    def _show_requirement(self, node: str) -> None:
        requirement = self._constraints.requirements[node]
        operator = self._constraints.operator_of(requirement.cause)
        self._keep(operator, node)
        self._show_operands(operator)
        self._follow(places_in_question(requirement, self._flow), conflict="conflict" in self._whole.nodes[node])
        for diagnostic in self._whole.succ[node]:
            if diagnostic not in self.graph:
                self._show_diagnostic(diagnostic)

    def _show_operands(self, operator: str) -> None:
        edges = self._whole.pred[operator]
        for operand in sorted(edges, key=lambda each: "conflict" not in edges[each])[:_MOST_OPERANDS]:
            self._keep(operand, operator)

    def _show_operator(self, operator: str) -> None:
        self._show_operands(operator)
        after = self._whole.succ[operator]
        for each in _of_kind(self._whole, after, "requirement")[:_MOST_NEIGHBOURS]:
            self._show_requirement(each)
        for each in _of_kind(self._whole, after, "error", "warning"):
            self._show_diagnostic(each)
        values = _of_kind(self._whole, after, "value", "output")
        shown = [each for each in values if each in self.graph] or values[:_MOST_NEIGHBOURS]
        for each in shown:
            self._keep(operator, each)
            self._follow(self._places(self._whole.nodes[each]["name"]))

    def _show_value(self, node: str) -> None:
        whole = self._whole
        if giver := self._giver(node):
            self._show_operator(giver)
        for reader in islice(whole.succ[node], _MOST_NEIGHBOURS):
            self._keep(node, reader)
        known = self._flow.type(whole.nodes[node]["name"])
        if known and known.flags & HAS_FAILED and not _of_kind(self.graph, self.graph, "error"):
            failed = [each for each in _of_kind(whole, whole, "operator") if "conflict" in whole.nodes[each]]
            for operator in [each for each in failed if nx.has_path(whole, each, node)][:_MOST_NEIGHBOURS]:
                self._show_operator(operator)
                self._bridge(nx.shortest_path(whole, operator, node)[1], giver or node, conflict=False)
            if not _of_kind(self.graph, self.graph, "error"):  # it failed inside a subgraph or an expression
                for error in _of_kind(whole, whole, "error")[:1]:
                    self._show_diagnostic(error)

    def _places(self, name: str) -> list[Place]:
        known = self._flow.type(name)
        elements = [Place(name, None, each) for each in getattr(known, "values", None) or () if isinstance(each, Expr)]
        return [*[Place(name, axis, dim) for axis, dim in enumerate(shape_of(known))], *elements]

    def _follow(self, places: list[Place], *, conflict: bool = False) -> None:
        for place in places:
            node = value_node(place.value)
            self._add(node)
            self._pending.append((self._flow.origin(place), self._giver(node) or node, conflict))

    def _trace(self) -> None:
        """Nearest first. When the picture is full, the way back goes straight to the inputs."""
        traced: set[object] = set()
        formers: set[str] = set()
        while self._pending:
            origin, target, conflict = self._pending.popleft()
            node = value_node(origin.value)
            is_shown = node in self.graph or origin.value not in self._flow.givers
            if not is_shown and len(formers) >= _MOST_ORIGINS:
                for each in self._inputs_behind(origin):
                    self._bridge(each, target, conflict=conflict)
                continue
            self._bridge(node, target, conflict=conflict)
            if origin.key in traced or not (giver := self._giver(node)):
                continue
            traced.add(origin.key)
            formers.add(giver)
            self._pending += [(source, giver, conflict) for source in self._flow.sources(origin)]
            for weight in _of_kind(self._whole, self._whole.pred[giver], "constant"):
                if any(same(each.dim, origin.dim) for each in self._places(self._whole.nodes[weight]["name"])):
                    self._bridge(weight, giver, conflict=conflict)

    def _inputs_behind(self, place: Place) -> Iterator[str]:
        """For each name in the dim, an input that has it and leads there."""
        whole = self._whole
        for symbol in sorted(symbols_of(place.dim))[:_MOST_INPUTS]:
            inputs = _of_kind(whole, whole.succ.get(f"dim:{symbol.name}", ()), "input")
            yield from islice((each for each in inputs if nx.has_path(whole, each, value_node(place.value))), 1)

    def _bridge(self, value: str, target: str, *, conflict: bool) -> None:
        """Join a value to an operator that it leads to."""
        is_new_input = value not in self.graph and self._whole.nodes[value]["kind"] == "input"
        if is_new_input and len(_of_kind(self.graph, self.graph, "input")) >= _MOST_INPUTS:
            return
        self._add(value)
        if target in (value, self._giver(value)):
            return
        path = nx.shortest_path(self._whole, value, target)
        while len(path) > 2 and self.graph.has_edge(*path[-2:]):  # it ends where it meets what is shown
            del path[-2:]
        marks = {"skipped": len(path) // 2 - 1, "conflict": conflict}
        carried = self._constraints.carrying(self._whole.nodes[value]["name"])
        self.graph.add_edge(value, path[-1], **carried, **{name: each for name, each in marks.items() if each})


def _of_kind(graph: Graph, nodes: Iterable[str], *kinds: str) -> list[str]:
    return [node for node in nodes if graph.nodes[node]["kind"] in kinds]
