"""Checking and annotating ONNX models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import cast

from onnx import ModelProto
from onnx.shape_inference import InferenceError

from relsolve.dims import Condition
from relsolve.errors import InputError
from relsolve.frontend.checking import Assumptions, Shapes, check
from relsolve.frontend.collector import collector_paused
from relsolve.onnx import files
from relsolve.onnx.checking import first_reading, judge
from relsolve.onnx.defaults import fix_defaults
from relsolve.onnx.drop_in import infer_function_output_types, infer_node_outputs, infer_shapes, infer_shapes_path
from relsolve.onnx.graphs import Subgraph
from relsolve.onnx.inference import Inference
from relsolve.onnx.loading import escapes_loader
from relsolve.onnx.protos import DTYPES
from relsolve.onnx.shapes import check_branches, check_defaults, set_shapes
from relsolve.onnx.writing import write_types
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Result
from relsolve.types import Reason

UNKNOWN_INDICES = Reason.UNKNOWN_INDICES

__all__ = [
    "DTYPES",
    "UNKNOWN_INDICES",
    "InferenceError",
    "Subgraph",
    "escapes_loader",
    "infer",
    "infer_function_output_types",
    "infer_node_outputs",
    "infer_shapes",
    "infer_shapes_path",
]


def infer(
    model: ModelProto | bytes | str | PathLike[str],
    assume: Assumptions = (),
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    redeclare: bool = True,
    fixed_defaults: bool = False,
    portable: bool = False,
    strict: bool = False,
    output: str | PathLike[str] | None = None,
    fold: bool = False,
    ladder: Ladder | str | None = None,
    memo: bool = True,
) -> Result:
    """The types, the contract and the diagnostics of a model, under the assumptions.

    It never raises because the model is ill typed; a file that is no model is an `InputError`.
    `dims` and `shapes` fix sizes. Without `redeclare`, a shape can't replace a constant that its input declares.
    With `fixed_defaults`, an initializer that is also an input is a constant.
    With `portable`, the ONNX specification decides what is legal, and not onnxruntime.
    With `strict`, the assumptions must imply the contract.
    With `output`, a well-typed model is written there with its types, and with its external data beside it.
    With `fold`, what it computes from sizes is folded first; the result is still that of the model as it was given.
    """
    if fold and output is None:
        raise InputError("folding writes a model, so it needs an output file")
    origin = Path(model) if isinstance(model, (str, PathLike)) else None
    is_kept = isinstance(model, ModelProto) and not (dims or shapes or fixed_defaults or output is not None)
    proto = files.load(origin) if origin else cast(ModelProto, model) if is_kept else files.own_copy(model)
    if fixed_defaults:
        fix_defaults(proto)
    unused = [first_reading(proto, origin, ladder, memo=memo, portable=portable)]
    reading = unused[0].reading
    latest: list[Inference] = []

    def read(assumed: Sequence[Condition | str], narrowed: Shapes) -> Result:
        nonlocal reading
        if narrowed:
            reading = set_shapes(proto.graph, narrowed, reading)
        if unused and not (assumed or narrowed):
            inference = unused.pop()
        else:
            while unused:
                unused.pop().release()
            inference = Inference(proto, origin, assumed, ladder, memo=memo, reading=reading)
        inference, result = judge(inference)
        latest[:] = [inference]
        return result

    result = check(read, assume, dims=dims, shapes=shapes, strict=strict, redeclare=redeclare)
    if output is not None and result.ok:
        if dims or shapes:
            check_defaults(proto)
        with collector_paused():
            if fold or latest[0].attribute_graphs:
                # They are read on first use, and writing may take nodes out.
                _ = result.steps, result.contract, result.portable_if
            write_types(latest[0], fold=fold)
        if (dims or shapes) and latest[0].attribute_graphs:
            check_branches(proto)
        files.save(proto, Path(output), origin or Path(output))
    return result
