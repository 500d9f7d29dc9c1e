"""Checking and annotating ONNX models."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from onnx import ModelProto
from onnx.shape_inference import InferenceError

from relsolve.dims import Condition
from relsolve.onnx import files
from relsolve.onnx.checking import check
from relsolve.onnx.graphs import Subgraph
from relsolve.onnx.inference import Inference
from relsolve.onnx.lookups import UNKNOWN_INDICES
from relsolve.onnx.protos import DTYPES
from relsolve.onnx.shapes import GivenShapes, check_defaults, set_shapes
from relsolve.onnx.writing import write_types
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Result

__all__ = ["DTYPES", "UNKNOWN_INDICES", "InferenceError", "Subgraph", "infer", "infer_shapes"]


def infer(
    model: ModelProto | bytes | str | PathLike[str],
    assume: Iterable[Condition | str] = (),
    *,
    shapes: GivenShapes | None = None,
    output: str | PathLike[str] | None = None,
    ladder: Ladder | str | None = None,
    memo: bool = True,
) -> Result:
    """The types, the contract and the diagnostics of a model, under the assumptions.

    It never raises because the model is ill typed; a file that is no model is an `InputError`.
    `shapes` take the place of those that the inputs declare.
    With `output`, a well-typed model is written there with its types, and with its external data beside it.
    """
    origin = None
    if isinstance(model, (str, PathLike)):
        origin, model = Path(model), files.load(Path(model))
    elif shapes or output is not None or not isinstance(model, ModelProto):
        model = _own_copy(model)
    names = set_shapes(model.graph, shapes) if shapes else []
    inference, result = check(
        model, origin, [assume] if isinstance(assume, str) else list(assume), ladder, memo=memo, names=names
    )
    if output is not None and result.ok:
        if shapes:
            check_defaults(model)
        if inference.attribute_graphs:
            _ = result.steps  # they are read on first use, and writing may take nodes out
        write_types(inference)
        files.save(model, Path(output), origin or Path(output))
    return result


def infer_shapes(
    model: ModelProto | bytes, check_type: bool = False, strict_mode: bool = False, data_prop: bool = False
) -> ModelProto:
    """A copy of the model with every type written in. Stands in for `onnx.shape_inference.infer_shapes`.

    Dtypes are always checked and values always followed. With `strict_mode`, an ill-typed model raises onnx's
    `InferenceError`; without, what follows an error is left as it was.
    """
    model = _own_copy(model)
    if strict_mode:
        inference, result = check(model, None, [], None)
        if not result.ok:
            raise InferenceError("\n".join([each.message for each in result.diagnostics if each.severity == "error"]))
        write_types(inference)
    else:
        write_types(inference := Inference(model, presuming=False))
        inference.release()
    return model


def _own_copy(model: ModelProto | bytes) -> ModelProto:
    if isinstance(model, bytes):
        return files.parse(model)
    if not isinstance(model, ModelProto):
        raise TypeError(f"expected a ModelProto or bytes, not {type(model).__name__}")
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy
