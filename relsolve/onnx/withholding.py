"""Finding the values whose true types would make a runtime refuse or misread the model.

A runtime works types out again from those before them, so all that feeds a node that it trips over goes without.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from onnx import NodeProto

from relsolve.dims import same
from relsolve.onnx.defaults import outputs_right_by_default
from relsolve.onnx.foresight import BRANCHES_MAY_DIFFER, Origin, believed_shape, origin
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.loading import FRAGILE
from relsolve.onnx.nodes import standard
from relsolve.onnx.scopes import graph_of, tensor_type, typed_graphs
from relsolve.onnx.structure import names_read
from relsolve.types import TensorType, shape_of

Test = Callable[[Sequence[Frame], NodeProto], bool]
"""Of a node, in the first of frames that go outwards."""


def withhold_types(inference: Inference) -> None:
    """Mark values as `undescribed`: they get no written type, and no fold."""
    main = inference.main
    main.undescribed.update(outputs_right_by_default(inference))
    missized = set(_picked(_MISSIZED, (main,)))
    if tripping := missized.union(_picked(_REFUSED, (main,)), _fragile(inference)):
        _withhold_before(main, tripping)
    if missized:
        _withhold_after(main, missized)


def _fragile(inference: Inference) -> Iterator[str]:
    """The outputs of the nodes whose rules have warned. A span in a function's body begins with that of its call."""
    spans = {each.span.name for each in inference.solver.diagnostics if each.code == FRAGILE}
    for frame in inference.main.walk() if spans else ():
        for node in frame.order:
            if any(f"{span}/".startswith(f"{frame.name(node)}/") for span in spans):
                yield from filter(None, node.output)


def _picked(tests: Mapping[str, Test], frames: Sequence[Frame]) -> Iterator[str]:
    """The outputs of each node, at any depth, that its operator's test picks."""

    def among(nodes: Iterable[NodeProto]) -> list[str]:
        tested = [node for node in nodes if node.op_type in tests and not standard(node.domain) and node.input]
        return [name for node in tested if tests[node.op_type](frames, node) for name in node.output if name]

    frame = frames[0]
    # A subgraph's node may repeat one of an earlier walk, so there the distinct ones aren't enough.
    if len(frames) > 1 or among(frame.distinct.values()):
        yield from among(frame.order)
    for inner in frame.inner.values():
        yield from _picked(tests, (inner, *frames))


def _withhold_before(frame: Frame, values: set[str]) -> bool:
    """True if one of the values is in this graph, at any depth."""
    feeding: set[str] = set()
    for node in reversed(frame.order):
        is_around = [_withhold_before(inner, values) for inner in typed_graphs(frame, node)]
        if any(is_around) or not values.isdisjoint(node.output) or not feeding.isdisjoint(node.output):
            frame.undescribed.update(node.output)
            feeding.update(names_read(node))
    return bool(feeding)


def _withhold_after(frame: Frame, values: set[str]) -> bool:
    """A fold would set the true sizes against those that onnx carries on from these values."""
    following: set[str] = set()
    for node in frame.order:
        is_around = [_withhold_after(inner, values) for inner in typed_graphs(frame, node)]
        if any(is_around) or not values.isdisjoint(node.output) or not following.isdisjoint(names_read(node)):
            following.update(filter(None, node.output))
    frame.undescribed.update(following)
    return bool(following)


def _is_missized(frames: Sequence[Frame], node: NodeProto) -> bool:
    """Whether onnx gives the result a rank or a size that it may not have in a run."""
    frame = frames[0]
    if not any(each.name in _DISPUTED and each.s not in (b"stretch", b"NOTSET") for each in node.attribute):
        return False
    true = tensor_type(frame, node.output[0]) if node.output[0] and node.output[0] not in frame.undescribed else None
    believed = true and believed_shape(frame, node)
    if not true or believed is None:
        return False
    pairs = zip(believed, true.shape, strict=False)
    return len(believed) != true.rank or any(size is not None and not same(size, dim) for size, dim in pairs)


def _has_no_extreme(frames: Sequence[Frame], node: NodeProto) -> bool:
    """A runtime makes up the extreme of no integers, and may then refuse to load a branch that takes it for a size."""
    x = tensor_type(frames[0], node.input[0]) if frames[0].inference.attribute_graphs else None
    return x is not None and x.dtype.is_integer and any(same(dim, 0) for dim in x.shape)


def _has_no_channels(frames: Sequence[Frame], node: NodeProto) -> bool:
    """onnxruntime pools images in blocks of channels if it sees that blocks divide them, and 0 then fails."""
    solver = frames[0].inference.solver
    shape = shape_of(solver.unknowns.resolve(frames[0].types[node.input[0]]))
    return len(shape) == 4 and same(solver.simplified(shape[1]), 0)


def _is_unsafe_if(frames: Sequence[Frame], node: NodeProto) -> bool:
    """onnx may give the branches one shape, or a runtime may decide what we can't: see `pruning`."""
    branches = typed_graphs(frames[0], node)
    if frames[0].opsets[""] < BRANCHES_MAY_DIFFER and len(set(map(_results, branches))) > 1:
        return True
    return len(branches) > 1 and origin(node.input[0], frames) is Origin.WRITTEN_SIZES


def _results(frame: Frame) -> tuple[object, ...]:
    results = frame.inference.solver.resolve(tuple(frame.outputs([info.name for info in graph_of(frame).output])))
    return tuple([each.like() if isinstance(each, TensorType) else each for each in results])


_DISPUTED = ("auto_pad", "keep_aspect_ratio_policy", "output_shape")  # without these, onnx and runtimes agree
_MISSIZED: dict[str, Test] = dict.fromkeys(
    ("AveragePool", "ConvTranspose", "LpPool", "MaxPool", "Resize"), _is_missized
)
_REFUSED: dict[str, Test] = {
    "If": _is_unsafe_if,
    **dict.fromkeys(("ReduceMax", "ReduceMin"), _has_no_extreme),
    **dict.fromkeys(("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"), _has_no_channels),
}
