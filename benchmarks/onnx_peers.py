"""Timing `infer_shapes` and its peers on one model. Each function takes a model of its own and gives CPU seconds."""

import re
import signal
import tempfile
import time
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import onnx

import relsolve.onnx
from benchmarks.isolation import in_temporary_folder
from relsolve.onnx.external import external_tensors

_ROUNDS, _ENOUGH_SECONDS, _MOST_SECONDS = 7, 1.0, 30
_LARGEST_FILLED = 1 << 22
_runs = count()


def timed(function, *args, **options):
    start = time.process_time()
    function(*args, **options)
    return time.process_time() - start


def _placement(tensor):
    entries = {entry.key: entry.value for entry in tensor.external_data}
    return int(entries.get("offset", 0)), int(entries.get("length", 0))


def with_relsolve(model):
    return timed(relsolve.onnx.infer_shapes, model)


def with_onnx(model):
    return timed(onnx.shape_inference.infer_shapes, model, data_prop=True)


def with_tract(model):
    """Only `analyse`: reading the file, and writing types back, which the others do, are left out."""
    import tract

    with tempfile.TemporaryDirectory() as folder:
        end = 0
        for tensor in external_tensors(model):
            end = max(end, sum(_placement(tensor)))
            next(entry for entry in tensor.external_data if entry.key == "location").value = "zeros"
        with Path(folder, "zeros").open("wb") as zeros:
            zeros.truncate(end)
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.ClearField("type")
        Path(folder, "model.onnx").write_bytes(model.SerializeToString())
        return timed(tract.onnx().load(str(Path(folder, "model.onnx"))).analyse)


def with_onnxruntime(model):
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    for tensor in list(external_tensors(model)):  # it reads the elements of constants
        if (length := _placement(tensor)[1]) <= _LARGEST_FILLED:
            tensor.ClearField("external_data")
            tensor.data_location, tensor.raw_data = onnx.TensorProto.DEFAULT, bytes(length)
    return timed(SymbolicShapeInference.infer_shapes, model, auto_merge=True)


def with_onnx_shape_inference(model):
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    return timed(lambda: onnx_ir.to_proto(infer_symbolic_shapes(onnx_ir.from_proto(model))))


_NEEDS = {"tract": "tract", "onnxruntime": "sympy", "onnx-shape-inference": "onnx_shape_inference"}
TOOLS = {
    name: tool
    for name, tool in {
        "relsolve": with_relsolve,
        "onnx": with_onnx,
        "tract": with_tract,
        "onnxruntime": with_onnxruntime,
        "onnx-shape-inference": with_onnx_shape_inference,
    }.items()
    if find_spec(_NEEDS.get(name, "onnx"))
}


def _with_new_names(path):
    """The model with its dims renamed, so that nothing that a tool kept from an earlier run applies."""
    model, suffix = onnx.load(path, load_external_data=False), f"_{next(_runs)}"
    dims = [dim for info in (*model.graph.input, *model.graph.output) for dim in info.type.tensor_type.shape.dim]
    dims += [dim for info in model.graph.value_info for dim in info.type.tensor_type.shape.dim]
    for dim in dims:
        if dim.dim_param:
            dim.dim_param = re.sub(r"\b[^\W\d]\w*\b(?!\()", rf"\g<0>{suffix}", dim.dim_param)
    return model


def _give_up(*_):
    raise TimeoutError


def best_times(path, names=tuple(TOOLS)):
    """Each tool's best time, taking turns so that all meet the same noise. A tool that fails is left out."""
    signal.signal(signal.SIGALRM, _give_up)
    times = {name: [] for name in names}
    for _ in range(_ROUNDS):
        for name in [name for name, seen in times.items() if len(seen) < 2 or sum(seen) < _ENOUGH_SECONDS]:
            signal.alarm(_MOST_SECONDS)
            try:
                model = _with_new_names(path)
                with in_temporary_folder():
                    times[name].append(TOOLS[name](model))
            except Exception:
                if name == "relsolve":
                    raise
                del times[name]
            finally:
                signal.alarm(0)
    return {name: min(seen) for name, seen in times.items()}
