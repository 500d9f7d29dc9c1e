"""Giving a model's inputs other shapes than it declares."""

from __future__ import annotations

import re

from onnx import GraphProto, ModelProto, TensorShapeProto, TypeProto

from relsolve.dims import Expr, show, symbols_of
from relsolve.dims.expr import HAS_HOLE
from relsolve.errors import InputError
from relsolve.frontend.checking import Shapes
from relsolve.onnx.foresight import BRANCHES_MAY_DIFFER
from relsolve.onnx.functions import opsets_of
from relsolve.onnx.inference import Reading
from relsolve.onnx.loading import refusal
from relsolve.onnx.protos import is_blank, is_fixed

_UNEVEN = re.compile(r"\(op_type:If[^)]*\): \[ShapeInferenceError\] (Can't merge|Mismatch between number)")


def set_shapes(graph: GraphProto, shapes: Shapes, reading: Reading) -> Reading:
    """Change the graph in place, and return how to read it now. A name that gets a size gets it everywhere."""
    inputs = {info.name: _held(info.type) for info in graph.input}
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
            elif isinstance(given, Expr):
                if not given.flags & HAS_HOLE:
                    dim.dim_param = given.name or show(given)
            elif given is not None:
                _set_size(dim, given, sizes)
    for info in (*graph.input, *graph.value_info, *graph.output) if sizes else ():
        for dim in _held(info.type).tensor_type.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = sizes[dim.dim_param]
    formulas = [dim for shape in shapes.values() for dim in shape if isinstance(dim, Expr)]
    names = [each.name for each in sorted(symbols_of(*formulas))]
    # The user's own formula is no mistake.
    return reading._replace(names=(*reading.names, *names), literal=reading.literal - set(map(show, formulas)))


def _set_size(dim: TensorShapeProto.Dimension, size: int, sizes: dict[str, int]) -> None:
    if dim.dim_param and not is_blank(dim) and sizes.setdefault(dim.dim_param, size) != size:
        raise InputError(f"`{dim.dim_param}` can't be both {sizes[dim.dim_param]} and {size}")
    dim.dim_value = size


def _held(proto: TypeProto) -> TypeProto:
    return proto.optional_type.elem_type if proto.HasField("optional_type") else proto


def check_defaults(model: ModelProto) -> None:
    """No runtime loads a model in which an input's default is not of the input's shape."""
    defaults = {tensor.name: list(tensor.dims) for tensor in model.graph.initializer}
    for info in model.graph.input:
        for dim, size in zip(info.type.tensor_type.shape.dim, defaults.get(info.name, ()), strict=False):
            if is_fixed(dim) and dim.dim_value != size:
                raise InputError(
                    f"input `{info.name}` has a default of shape {defaults[info.name]}, "
                    f"so a model in which that {size} is {dim.dim_value} wouldn't load"
                )


def check_branches(model: ModelProto) -> None:
    """In old opsets, an If may give several shapes only for as long as onnx can't see them."""
    is_old = opsets_of(model.opset_import).get("", BRANCHES_MAY_DIFFER) < BRANCHES_MAY_DIFFER
    # onnx's strict inference also refuses some things that runtimes load, and gives its reasons only as text.
    if is_old and _UNEVEN.search(refusal(model) or ""):
        raise InputError(
            f"with these sizes the model wouldn't load: the branches of an If give different shapes, "
            f"which needs opset {BRANCHES_MAY_DIFFER}"
        )
