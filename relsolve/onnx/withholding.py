"""Finding the values whose true types would make a runtime refuse the model."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from onnx import NodeProto

from relsolve.dims import same
from relsolve.onnx.defaults import outputs_right_by_default
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.loading import FRAGILE
from relsolve.onnx.nodes import standard
from relsolve.onnx.pruning import BRANCHES_MAY_DIFFER
from relsolve.onnx.scopes import Ranked, graph_of, tensor_type, typed_graphs
from relsolve.onnx.structure import names_read
from relsolve.types import Span, TensorType


def withhold_types(inference: Inference) -> None:
    """Mark values as `undescribed`: they get no written type, and no fold."""
    main = inference.main
    main.undescribed.update(outputs_right_by_default(inference))
    if fragile := {each.span for each in inference.solver.diagnostics if each.code == FRAGILE}:
        _withhold(main, partial(_is_at, fragile))
    if inference.attribute_graphs and main.opsets.get("", BRANCHES_MAY_DIFFER) < BRANCHES_MAY_DIFFER:
        _withhold(main, _is_uneven_if)
    if any(map(_has_pitfall, main.walk())):
        _withhold(main, _is_pitfall)
        _withhold_after_resize(main)


def _withhold(frame: Frame, trips: Callable[[Frame, NodeProto], bool]) -> bool:
    """Leave undescribed all that feeds a node whose types a runtime `trips` over; true if there is one."""
    feeding: set[str] = set()
    for node in reversed(frame.order):
        inner = typed_graphs(frame, node)
        if trips(frame, node) or any(_withhold(each, trips) for each in inner) or not feeding.isdisjoint(node.output):
            frame.undescribed.update(node.output)
            feeding.update(names_read(node))
    return bool(feeding)


def _withhold_after_resize(frame: Frame) -> bool:
    """A fold would carry on the sizes that onnx wrongly gives a Resize; true if there is such a one."""
    following: set[str] = set()
    for node in frame.order:
        is_missized = node.op_type == "Resize" and _is_pitfall(frame, node)
        is_around = any(map(_withhold_after_resize, typed_graphs(frame, node)))
        if is_missized or is_around or not following.isdisjoint(names_read(node)):
            following.update(filter(None, node.output))
    frame.undescribed.update(following)
    return bool(following)


def _is_at(spans: Collection[Span], frame: Frame, node: NodeProto) -> bool:
    """A span in a function's body begins with that of its call."""
    name = frame.name(node)
    return any(span.name == name or span.name.startswith(f"{name}/") for span in spans)


def _has_pitfall(frame: Frame) -> bool:
    """A subgraph's node may repeat one of an earlier walk, so there the distinct ones aren't enough."""
    nodes = frame.distinct.values() if frame is frame.inference.main else frame.order
    return any(_is_pitfall(frame, node) for node in nodes if node.op_type in _PITFALLS)


def _is_pitfall(frame: Frame, node: NodeProto) -> bool:
    if node.op_type not in _PITFALLS or standard(node.domain) or not node.input:
        return False
    x = tensor_type(frame, node.input[0])
    return x is not None and _PITFALLS[node.op_type](frame, node, x)


def _shrinks(frame: Frame, node: NodeProto, x: Ranked) -> bool:
    """onnx cuts a ConvTranspose's rank short where it sees an `output_shape` below the input's size."""
    stated = [size for each in node.attribute if each.name == "output_shape" for size in each.ints]
    return any(isinstance(dim, int) and size < dim for size, dim in zip(stated, x.shape[2:], strict=False))


def _has_no_extreme(frame: Frame, node: NodeProto, x: Ranked) -> bool:
    """A runtime makes up the extreme of no integers, and may then refuse to load a branch that takes it for a size."""
    return bool(frame.inference.attribute_graphs) and x.dtype.is_integer and any(same(dim, 0) for dim in x.shape)


def _has_no_channels(frame: Frame, node: NodeProto, x: Ranked) -> bool:
    """onnxruntime pools images in blocks of channels if it sees that blocks divide them, and 0 then fails."""
    return x.rank == 4 and same(x.shape[1], 0)


def _keeps_ratio_from_the_end(frame: Frame, node: NodeProto, x: Ranked) -> bool:
    """onnx and onnxruntime give a Resize different sizes if it keeps the aspect ratio along a negative axis."""
    keeps = any(each.name == "keep_aspect_ratio_policy" and each.s != b"stretch" for each in node.attribute)
    return keeps and any(axis < 0 for each in node.attribute if each.name == "axes" for axis in each.ints)


_PITFALLS = {
    "Resize": _keeps_ratio_from_the_end,
    "ConvTranspose": _shrinks,
    **dict.fromkeys(("ReduceMax", "ReduceMin"), _has_no_extreme),
    **dict.fromkeys(("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"), _has_no_channels),
}


def _is_uneven_if(frame: Frame, node: NodeProto) -> bool:
    return node.op_type == "If" and len(set(map(_results, typed_graphs(frame, node)))) > 1


def _results(frame: Frame) -> tuple[object, ...]:
    results = frame.inference.solver.resolve(tuple(frame.outputs([info.name for info in graph_of(frame).output])))
    return tuple([each.like() if isinstance(each, TensorType) else each for each in results])
