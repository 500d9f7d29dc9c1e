"""The subgraphs of a node, and the names that a graph defines and reads."""

from __future__ import annotations

from collections.abc import Iterator

from onnx import AttributeProto, GraphProto, NodeProto

_GRAPH, _GRAPHS = AttributeProto.GRAPH, AttributeProto.GRAPHS


def subgraphs(node: NodeProto) -> list[GraphProto]:
    """The graphs in a node's attributes."""
    found = []
    for attribute in node.attribute[:]:
        if (kind := attribute.type) == _GRAPH:
            found.append(attribute.g)
        elif kind == _GRAPHS:
            found += attribute.graphs
    return found


def within(graph: GraphProto) -> Iterator[GraphProto]:
    """A graph, then those in it at any depth."""
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from within(inner)


def names_defined(graph: GraphProto) -> list[str]:
    """A graph's own values, without those of its subgraphs."""
    given = [info.name for info in graph.input] + [tensor.name for tensor in graph.initializer]
    given += [tensor.values.name for tensor in graph.sparse_initializer]
    return list(dict.fromkeys([*given, *[name for node in graph.node for name in node.output[:]]]))


def names_read(node: NodeProto) -> list[str]:
    """A node's inputs, and the outer names that its subgraphs capture."""
    names = node.input[:]
    for graph in subgraphs(node):
        own = set(names_defined(graph))
        read = [name for inner in graph.node for name in names_read(inner)] + [info.name for info in graph.output]
        names += [name for name in read if name not in own]
    return names
