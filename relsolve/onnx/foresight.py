"""What a runtime makes of a model while it loads it: by onnx's own inference, and by folding constants."""

from __future__ import annotations

from enum import Enum, auto

from onnx import NodeProto, TypeProto, checker, defs, helper, shape_inference

from relsolve.dims import same
from relsolve.onnx.graphs import Frame
from relsolve.onnx.protos import CODES, TypeEncoder, is_fixed
from relsolve.onnx.scopes import graph_of, tensor_type
from relsolve.onnx.structure import names_read
from relsolve.types import shape_of

BRANCHES_MAY_DIFFER = 11  # before this opset, onnx takes the shape of either branch for that of both
CAN_HIDE_SIZES = 9  # the first opset with Compress

_POOLS = ("AveragePool", "GlobalAveragePool", "GlobalMaxPool", "LpPool", "MaxPool")
MAY_BE_MISSIZED = (*_POOLS, "ConvTranspose", "Einsum", "Resize", "Upsample")

_DISPUTED = ("auto_pad", "ceil_mode", "keep_aspect_ratio_policy", "output_shape", "scales")


def missized_axes(frame: Frame, node: NodeProto) -> dict[int, int | None]:
    """Where onnx gives a node's result a size that a run may not, with that size.

    It is `None` for an axis that onnx leaves out, or that a runtime must not see at all.
    """
    if node.op_type in _POOLS and _has_no_channels(frame, node):
        return {1: None}
    if not node.output[0] or not _is_disputed(frame, node):
        return {}
    true = tensor_type(frame, node.output[0])
    believed = true and believed_shape(frame, node)
    if not true or believed is None:
        return {}
    wrong = {
        axis: size
        for axis, (size, dim) in enumerate(zip(believed, true.shape, strict=False))
        if size is not None and not same(size, dim)
    }
    return dict.fromkeys(range(len(believed), true.rank)) | wrong


def _has_no_channels(frame: Frame, node: NodeProto) -> bool:
    """onnxruntime pools images in blocks of channels if it sees that blocks divide them, and 0 then fails."""
    solver = frame.inference.solver
    shape = shape_of(solver.unknowns.resolve(frame.types[node.input[0]]))
    return len(shape) == 4 and same(solver.simplified(shape[1]), 0)


def _is_disputed(frame: Frame, node: NodeProto) -> bool:
    """A quick test, which most nodes fail. onnx scales in double precision, and runtimes in single."""
    if node.op_type == "Einsum":
        return any(same(dim, 1) for name in node.input for dim in getattr(tensor_type(frame, name), "shape", ()))
    for each in node.attribute[:]:
        if each.name in _DISPUTED and each.s not in (b"NOTSET", b"stretch") and (each.i or each.name != "ceil_mode"):
            return True
    scales = [scale for name in node.input[1:] for scale in getattr(frame.types[name], "values", None) or ()]
    return any(isinstance(scale, float) and scale % 2**-8 for scale in scales)


def believed_shape(frame: Frame, node: NodeProto) -> list[int | None] | None:
    """The sizes that onnx gives a standard node's first output, from the true types; `None` if it gives no rank."""
    operands = {name: known for name in node.input if name and (known := tensor_type(frame, name))}
    if len(operands) < len(set(node.input) - {""}):
        return None
    encode = TypeEncoder(lambda dim: dim).encode
    types = {name: TypeProto.FromString(encode(known.type)) for name, known in operands.items()}
    constants = {
        name: helper.make_tensor(name, CODES[known.dtype], known.shape, known.values)  # type: ignore[arg-type]
        for name, known in operands.items()
        if known.values is not None and all(isinstance(each, (int, float)) for each in known.values)
    }
    try:
        results = shape_inference.infer_node_outputs(
            defs.get_schema(node.op_type, frame.opsets[""]), node, types, constants
        )
    except (shape_inference.InferenceError, checker.ValidationError):
        return None
    tensor = results.get(node.output[0], TypeProto()).tensor_type
    return [dim.dim_value if is_fixed(dim) else None for dim in tensor.shape.dim] if tensor.HasField("shape") else None


class Origin(Enum):
    """What a runtime needs to compute a value of the written model."""

    CONSTANTS = auto()
    WRITTEN_SIZES = auto()
    A_RUN = auto()


def origin(frame: Frame, value: str) -> Origin:
    """That of a value which this graph sees."""
    found, pending, seen = Origin.CONSTANTS, [value], {value, ""}
    while pending:
        name, owner = pending.pop(), frame
        while owner.outer and name not in owner.types:
            owner = owner.outer
        if (node := owner.producers.get(name)) is None:
            if name in ([info.name for info in graph_of(owner).input] if owner.outer else owner.inference.inputs):
                return Origin.A_RUN
        elif node.op_type in ("Shape", "Size"):
            measured = tensor_type(frame, node.input[0])
            if not measured or not all(isinstance(dim, int) for dim in measured.shape):
                return Origin.A_RUN
            found = Origin.WRITTEN_SIZES
        else:
            pending += (new := set(names_read(node)) - seen)
            seen |= new
    return found
