"""Going back into a graph after the whole model is typed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from onnx import GraphProto, NodeProto

from relsolve.dims import Dim
from relsolve.onnx.graphs import Frame
from relsolve.onnx.structure import subgraphs
from relsolve.solver.control.branches import branch
from relsolve.types import DType, TensorType


class Ranked(NamedTuple):
    """A tensor's type, with the parts of it that are known."""

    type: TensorType
    dtype: DType
    shape: tuple[Dim, ...]
    rank: int
    values: tuple[Any, ...] | None


def graph_of(frame: Frame) -> GraphProto:
    """The graph of a frame that is no function body."""
    assert frame.graph is not None
    return frame.graph


def nesting_nodes(frame: Frame) -> list[NodeProto]:
    """The nodes that have subgraphs."""
    return [node for node in frame.distinct.values() if node.op_type in frame.nesting_operators] if frame.inner else []


def typed_graphs(frame: Frame, node: NodeProto) -> list[Frame]:
    """The frames of those of a node's subgraphs that were typed."""
    return [frame.inner[id(each)] for each in subgraphs(node) if id(each) in frame.inner]


@contextmanager
def inside(outer: Frame, inner: Frame) -> Iterator[bool]:
    """Under the facts of a subgraph; false if it can't run, by itself or by what was learnt after it."""
    is_sound = not inner.has_error and not inner.scope.failure
    if inner.scope is outer.scope or not inner.conditions:
        yield is_sound
        return
    with branch(outer.inference.solver, None) as scope:
        if inner.final_facts is None:
            inner.final_facts = all(map(scope.give, inner.conditions)), scope.facts
        is_consistent, scope.facts = inner.final_facts
        yield is_consistent and is_sound


def can_run(outer: Frame, inner: Frame) -> bool:
    """False only if every run that enters the subgraph fails."""
    with inside(outer, inner) as is_possible:
        return is_possible


def tensor_type(frame: Frame, name: str) -> Ranked | None:
    """A value's type under the present facts, if it is a tensor of known dtype and rank."""
    known = frame.inference.solver.resolve(frame.types[name])
    if isinstance(known, TensorType) and isinstance(known.dtype, DType) and isinstance(known.shape, tuple):
        return Ranked(known, known.dtype, known.shape, len(known.shape), known.values)
    return None
