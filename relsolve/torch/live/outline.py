"""A module's layers as a table: blocks that repeat share a row, and the deepest are left out if there are many."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from relsolve.report.rows import abbreviated
from relsolve.types import Type

MOST_ROWS = 40


class Layer(NamedTuple):
    """A module that runs: its name in `named_modules`, and its class's."""

    name: str
    kind: str


class Row(NamedTuple):
    """One layer, or several in a row that are alike throughout."""

    depth: int
    name: str
    kind: str
    type: Type


def outline(layers: Sequence[Layer], types: Mapping[str, Type], most: int | None = MOST_ROWS) -> list[Row]:
    """In the order in which they are first called, to the greatest depth that takes at most so many rows."""
    inside: dict[str, list[Layer]] = {"": []} | {layer.name: [] for layer in layers}
    for layer in layers:
        parent = layer.name.rpartition(".")[0]
        while parent not in inside:  # such as a `ModuleList`, which is never called
            parent = parent.rpartition(".")[0]
        inside[parent].append(layer)

    def likeness(layer: Layer) -> Hashable:
        return layer.kind, types[layer.name], *map(likeness, inside[layer.name])

    def place(layer: Layer) -> Hashable:
        return layer.name.rstrip("0123456789"), likeness(layer)

    def rows(parent: str, depth: int) -> Iterator[Row]:
        for _, group in groupby(inside[parent], place):
            first, *_ = alike = list(group)
            name = abbreviated([each.name for each in alike])
            yield Row(depth, name, first.kind, types[first.name])
            for row in rows(first.name, depth + 1):
                yield row._replace(name=name + row.name.removeprefix(first.name))

    found = list(rows("", 0))
    while most is not None and len(found) > most and (deepest := max(row.depth for row in found)):
        found = [row for row in found if row.depth < deepest]
    return found
