"""Tensors that are stored beside the model."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, TensorProto

_WITHOUT_TENSORS = {AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT, AttributeProto.STRING}


def is_path(location: str | bytes) -> bool:
    """Whether a file could have this name. protobuf gives bytes for a string that is not UTF-8."""
    return isinstance(location, str) and "\0" not in location


def located(model: Path, location: str) -> Path | None:
    """The file that a location names for the model at this path, if it is there and onnxruntime would read it.

    After any links, it must be in the model's folder or, as in the Hugging Face cache, in the one that the model's own
    link leads to.
    """
    if not is_path(location) or Path(location).is_absolute():
        return None
    try:
        path = (model.parent / location).resolve()
        is_inside = path.is_relative_to(model.parent.resolve()) or path.is_relative_to(model.resolve().parent)
        return path if is_inside and path.is_file() else None
    except (OSError, RuntimeError):  # a name that is too long, or a loop of links
        return None


def read_external(tensor: TensorProto, model: Path | None, size: int) -> bytes | None:
    """The tensor's bytes, if they are there."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    path = located(model, entries.get("location", "")) if model else None
    if path is None:
        return None
    try:
        with path.open("rb") as stream:
            stream.seek(int(entries.get("offset", 0)))
            return stream.read(size)
    except (OSError, ValueError, OverflowError):
        return None


def external_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Each tensor of the model, at any depth, whose data are in another file."""
    pending: list[GraphProto | FunctionProto] = [model.graph, *model.functions]
    for training in model.training_info:
        pending += [training.initialization, training.algorithm]
    while pending:
        graph = pending.pop()
        dense, sparse = (
            ([*graph.initializer], [*graph.sparse_initializer]) if isinstance(graph, GraphProto) else ([], [])
        )
        for node in graph.node:
            for attribute in node.attribute[:]:
                if (kind := attribute.type) == AttributeProto.TENSOR:
                    dense.append(attribute.t)
                elif kind not in _WITHOUT_TENSORS:
                    dense += [attribute.t, *attribute.tensors]
                    sparse += [attribute.sparse_tensor, *attribute.sparse_tensors]
                    pending += [attribute.g, *attribute.graphs] if attribute.HasField("g") else attribute.graphs
        dense += [part for tensor in sparse for part in (tensor.values, tensor.indices)]
        yield from (tensor for tensor in dense if tensor.data_location == TensorProto.EXTERNAL)
