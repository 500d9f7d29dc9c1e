"""Putting nodes in an order in which they can run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def in_order(
    nodes: Sequence[Node],
    reads: Callable[[Node], Iterable[str]],
    gives: Callable[[Node], Iterable[str]],
    is_defined: Callable[[str], bool] = lambda name: False,
    missing: Callable[[Node, str, bool], None] = lambda node, name, in_cycle: None,
) -> Iterator[Node]:
    """Each node after those that it reads from, and otherwise where it stood.

    `missing` is told of each name that is not yet defined when its reader is due, and whether a cycle is why.
    """
    givers = {name: index for index in reversed(range(len(nodes))) for name in gives(nodes[index])}
    started = set()
    for first in range(len(nodes)):
        stack = [] if first in started else [(nodes[first], iter(reads(nodes[first])))]
        started.add(first)
        while stack:
            node, names = stack[-1]
            name = next((name for name in names if not is_defined(name)), None)
            if name is None:
                yield stack.pop()[0]
            elif name in givers and (index := givers[name]) not in started:
                started.add(index)
                stack.append((nodes[index], iter(reads(nodes[index]))))
            else:
                missing(node, name, name in givers)
