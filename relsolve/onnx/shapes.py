"""Giving a model's inputs other shapes than it declares."""

from __future__ import annotations

from onnx import GraphProto

from relsolve.contract.contract import Shapes
from relsolve.errors import InputError


def set_shapes(graph: GraphProto, shapes: Shapes) -> None:
    """Change the graph in place. A name that gets a size gets it wherever the graph declares it."""
    inputs = {info.name: info.type for info in graph.input}
    sizes: dict[str, int] = {}
    for name, shape in shapes.items():
        if name not in inputs or inputs[name].WhichOneof("value") not in ("tensor_type", None):
            raise InputError(f"the model has no tensor input `{name}`")
        tensor = inputs[name].tensor_type
        if not tensor.HasField("shape"):
            tensor.shape.SetInParent()
            for _ in shape:
                tensor.shape.dim.add()
        if len(tensor.shape.dim) != len(shape):
            raise InputError(f"input `{name}` has rank {len(tensor.shape.dim)}, not {len(shape)}")
        for dim, given in zip(tensor.shape.dim, shape, strict=True):
            if isinstance(given, str):
                dim.dim_param = given
            elif given is not None:
                if dim.dim_param not in ("", "?", "-1") and sizes.setdefault(dim.dim_param, given) != given:
                    raise InputError(f"`{dim.dim_param}` can't be both {sizes[dim.dim_param]} and {given}")
                if not 0 <= given < 1 << 63:
                    raise InputError(f"input `{name}` can't have a dim of size {given}")
                dim.dim_value = given
    for info in (*graph.input, *graph.value_info, *graph.output) if sizes else ():
        for dim in info.type.tensor_type.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = sizes[dim.dim_param]
