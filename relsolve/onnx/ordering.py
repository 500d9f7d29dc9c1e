"""Putting nodes in an order in which they can run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from onnx import AttributeProto, GraphProto, NodeProto


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    """The graphs in a node's attributes."""
    for attribute in node.attribute:
        if attribute.type == AttributeProto.GRAPH:
            yield attribute.g
        yield from attribute.graphs


def names_defined(graph: GraphProto) -> list[str]:
    """A graph's own values, without those of its subgraphs."""
    given = [info.name for info in graph.input] + [tensor.name for tensor in graph.initializer]
    given += [tensor.values.name for tensor in graph.sparse_initializer]
    return list(dict.fromkeys([*given, *[name for node in graph.node for name in node.output]]))


def names_read(node: NodeProto) -> list[str]:
    """A node's inputs, and the outer names that its subgraphs capture."""
    names = node.input[:]
    for graph in subgraphs(node):
        own = set(names_defined(graph))
        read = [name for inner in graph.node for name in names_read(inner)] + [info.name for info in graph.output]
        names += [name for name in read if name not in own]
    return names


def in_order(
    nodes: Sequence[NodeProto], is_defined: Callable[[str], bool], missing: Callable[[NodeProto, str, bool], None]
) -> Iterator[NodeProto]:
    """Each node after those that it reads from, and otherwise where it stood.

    `missing` is told of each name that a node can't have, and whether that is because of a cycle. It must define it.
    """
    producers = {name: index for index, node in enumerate(nodes) for name in node.output}
    started = set()
    for first in range(len(nodes)):
        if first in started:
            continue
        started.add(first)
        stack = [(nodes[first], iter(names_read(nodes[first])))]
        while stack:
            node, names = stack[-1]
            name = next((name for name in names if not is_defined(name)), None)
            if name is None:
                yield stack.pop()[0]
            elif name in producers and (index := producers[name]) not in started:
                started.add(index)
                stack.append((nodes[index], iter(names_read(nodes[index]))))
            else:
                missing(node, name, name in producers)
