"""Finding the values whose true types would make a runtime refuse or misread the model.

A runtime works types out again from those before them, so all that feeds a node that it trips over goes without.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from onnx import NodeProto

from relsolve.dims import same
from relsolve.onnx.defaults import outputs_right_by_default
from relsolve.onnx.foresight import BRANCHES_MAY_DIFFER, CAN_HIDE_SIZES, MAY_BE_MISSIZED, Origin, missized_axes, origin
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.loading import FRAGILE
from relsolve.onnx.nodes import standard
from relsolve.onnx.scopes import graph_of, inside, tensor_type, typed_graphs
from relsolve.onnx.structure import names_read
from relsolve.types import TensorType, Type
from relsolve.types.base import VAGUE


def withhold_types(inference: Inference) -> None:
    """Mark values as `undescribed`: they get no written type, and no fold."""
    main = inference.main
    main.undescribed.update(outputs_right_by_default(inference))
    if tripping := {*_picked(main), *_fragile(inference)}:
        _withhold(main, tripping)


def _fragile(inference: Inference) -> Iterator[str]:
    """The outputs of the nodes whose rules have warned. A span in a function's body begins with that of its call."""
    spans = {each.span.name for each in inference.solver.diagnostics if each.code == FRAGILE}
    for frame in inference.main.walk() if spans else ():
        for node in frame.order:
            if any(f"{span}/".startswith(f"{frame.name(node)}/") for span in spans):
                yield from filter(None, node.output)


def _picked(frame: Frame) -> Iterator[str]:
    """The outputs of each node, at any depth, that its operator's test picks."""

    def among(nodes: Iterable[NodeProto]) -> list[str]:
        tested = [node for node in nodes if node.op_type in _TESTS and not standard(node.domain) and node.input]
        picked = [node for node in tested if _TESTS[node.op_type](frame, node)]
        return [name for node in picked for name in node.output if name]

    # A subgraph's node may repeat one of an earlier walk, so there the distinct ones aren't enough.
    if frame.outer or among(frame.distinct.values()):
        yield from among(frame.order)
    for inner in frame.inner.values():
        if inner.inner or any(node.op_type in _TESTS for node in inner.order):
            with inside(frame, inner):
                yield from _picked(inner)


def _withhold(frame: Frame, values: set[str]) -> bool:
    """Leave the values undescribed, and all that feeds them; true if one is in this graph, at any depth."""
    feeding: set[str] = set()
    for node in reversed(frame.order):
        is_around = [_withhold(inner, values) for inner in typed_graphs(frame, node)]
        if any(is_around) or not values.isdisjoint(node.output) or not feeding.isdisjoint(node.output):
            frame.undescribed.update(node.output)
            feeding.update(names_read(node))
    return bool(feeding)


def _is_missized(frame: Frame, node: NodeProto) -> bool:
    """In later opsets, `avoiding` hides the sizes from this node alone."""
    return frame.opsets[""] < CAN_HIDE_SIZES and bool(missized_axes(frame, node))


def _has_no_extreme(frame: Frame, node: NodeProto) -> bool:
    """A runtime makes up the extreme of no integers, and may then refuse to load a branch that takes it for a size."""
    x = tensor_type(frame, node.input[0]) if frame.inference.attribute_graphs else None
    return x is not None and x.dtype.is_integer and any(same(dim, 0) for dim in x.shape)


def _is_steered_unseen(frame: Frame, node: NodeProto) -> bool:
    """A runtime would work out an operand that we can't, and may find it illegal in a graph that never runs."""
    steering = node.input[node.op_type not in _WITHOUT_DATA :] if frame.outer else ()
    unknown = [name for name in steering if name and not _is_followed(frame.types[name])]
    return any(origin(frame, name) is Origin.WRITTEN_SIZES for name in unknown)


def _is_followed(operand: Type) -> bool:
    values = getattr(operand, "values", None)
    return values is not None and not operand.flags & VAGUE and all(each is not None for each in values)


def _is_unsafe_if(frame: Frame, node: NodeProto) -> bool:
    """onnx may give the branches one shape, or a runtime may decide what we can't: see `pruning`."""
    branches = typed_graphs(frame, node)
    if frame.opsets[""] < BRANCHES_MAY_DIFFER and len({_results(frame, inner) for inner in branches}) > 1:
        return True
    return len(branches) > 1 and origin(frame, node.input[0]) is Origin.WRITTEN_SIZES


def _results(outer: Frame, inner: Frame) -> tuple[object, ...]:
    """As they would be written, under the branch's own facts."""
    with inside(outer, inner):
        results = outer.inference.solver.resolve(tuple(inner.outputs([info.name for info in graph_of(inner).output])))
    return tuple([each.like() if isinstance(each, TensorType) else each for each in results])


_WITHOUT_DATA = ("ConstantOfShape", "Range")
_STEERED = ("Expand", "OneHot", "Pad", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Tile", "TopK", "Unsqueeze")
_TESTS: dict[str, Callable[[Frame, NodeProto], bool]] = {
    **dict.fromkeys(MAY_BE_MISSIZED, _is_missized),
    **dict.fromkeys((*_WITHOUT_DATA, *_STEERED), _is_steered_unseen),
    "If": _is_unsafe_if,
    **dict.fromkeys(("ReduceMax", "ReduceMin"), _has_no_extreme),
}
