"""`infer_shapes` and its peers on one model: their CPU time, and how many of the shapes that they give are exact.

Each tool is a function that takes a model of its own, and gives its seconds and the annotated model.
"""

import math
import re
import signal
import time
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import numpy as np
import onnx

import relsolve.onnx
from benchmarks.isolation import in_temporary_folder
from relsolve.onnx.external import external_tensors
from tests.oracles.onnx import truth

_ROUNDS, _ENOUGH_SECONDS, _MOST_SECONDS = 7, 0.4, 30
_LARGEST_FILLED = 1 << 22
_SPELLINGS = {  # ours, and SymPy's
    **truth.FUNCTIONS,
    **{"Min": min, "Max": max, "Abs": abs, "Mod": lambda a, b: a % b, "floor": math.floor},
    **dict.fromkeys(("ceiling", "CeilToInt"), math.ceil),
}
_TRACT_DTYPES = {"tdim": "int64", "bool": "bool", "string": "object"}
_runs = count()


def timed(function, *args, **options):
    return _run(function, *args, **options)[0]


def _run(function, *args, **options):
    start = time.process_time()
    result = function(*args, **options)
    return time.process_time() - start, result


def _placement(tensor):
    entries = {entry.key: entry.value for entry in tensor.external_data}
    return int(entries.get("offset", 0)), int(entries.get("length", 0))


def with_relsolve(model):
    return _run(relsolve.onnx.infer_shapes, model)


def with_onnx(model):
    return _run(onnx.shape_inference.infer_shapes, model, data_prop=True)


def _saved(model):
    """In the present folder, with zeros for the weights that are left out, and no claims about the results."""
    end = 0
    for tensor in external_tensors(model):
        end = max(end, sum(_placement(tensor)))
        next(entry for entry in tensor.external_data if entry.key == "location").value = "zeros"
    with Path("zeros").open("wb") as zeros:
        zeros.truncate(end)
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    Path("model.onnx").write_bytes(model.SerializeToString())
    return str(Path("model.onnx").resolve())


def with_tract(model):
    """Only `analyse`: reading the file, and writing types back, which the others do, are left out."""
    import tract

    return _run(tract.onnx().load(_saved(model)).analyse)


def relsolve_from_a_file(model):
    return _run(lambda path: dict(relsolve.onnx.infer(path).types), _saved(model))


def tract_from_a_file(model):
    import tract

    return _run(lambda reader, path: reader.load(path).analyse(), tract.onnx(), _saved(model))


def _annotated_by_tract(model):
    """It tells the types of outputs only, so every value is made one."""
    import tract

    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    loaded = tract.onnx().load(_saved(model))
    loaded.analyse()
    for position, info in enumerate(model.graph.output):
        _read_fact(str(loaded.output_fact(position)), info.type.tensor_type)
    return model


def _read_fact(text, tensor):
    """A fact is `n,(h)/2,f32`, and then perhaps a sign outside ASCII and a constant's elements."""
    parts, depth = [""], 0
    for char in re.match(r"[ -~]*", text)[0].strip():
        depth += (char == "(") - (char == ")")
        if char == "," and not depth:
            parts.append("")
        else:
            parts[-1] += char
    *dims, kind = parts
    if sized := re.fullmatch(r"([fiu])(\d+)", kind := kind.lower()):
        dtype = f"{sized[1]}{int(sized[2]) // 8}"
    elif not (dtype := _TRACT_DTYPES.get(kind)):
        return
    tensor.elem_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    if ".." not in dims:
        tensor.shape.SetInParent()
        for dim in dims:
            tensor.shape.dim.add(dim_param=dim.strip("?").replace("/", "//"))


def with_onnxruntime(model):
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    for tensor in list(external_tensors(model)):  # it reads the elements of constants
        if (length := _placement(tensor)[1]) <= _LARGEST_FILLED:
            tensor.ClearField("external_data")
            tensor.data_location, tensor.raw_data = onnx.TensorProto.DEFAULT, bytes(length)
    return _run(SymbolicShapeInference.infer_shapes, model, auto_merge=True)


def with_onnx_shape_inference(model):
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    return _run(lambda: onnx_ir.to_proto(infer_symbolic_shapes(onnx_ir.from_proto(model))))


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


def _attempt(tool, model):
    """What the tool gives; `None` if a peer fails or takes too long."""
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_MOST_SECONDS)
    try:
        with in_temporary_folder():
            return tool(model)
    except Exception:
        if tool in (with_relsolve, relsolve_from_a_file):
            raise
        return None
    finally:
        signal.alarm(0)


def best_times(path, tools):
    """Each tool's best time, taking turns so that all meet the same noise. A tool that fails is left out."""
    times = {name: [] for name in tools}
    for _ in range(_ROUNDS):
        for name in [name for name, seen in times.items() if sum(seen) < _ENOUGH_SECONDS]:
            if outcome := _attempt(tools[name], _with_new_names(path)):
                times[name].append(outcome[0])
            else:
                del times[name]
    return {name: min(seen) for name, seen in times.items()}


def precision(path, name):
    """The share of the recorded tensors that a tool types exactly, and whether a run contradicts any of its types."""
    tool = _annotated_by_tract if name == "tract" else lambda model: TOOLS[name](model)[1]
    annotated = _attempt(tool, truth.load(path))
    if annotated is None:
        return 0, False
    recorded = truth.truth_of(path) | {"no_closed_form": ()}
    wrong, vague = truth.compare(annotated, recorded, _SPELLINGS)
    return 1 - len(wrong | vague) / len({each for run in recorded["runs"] for each in run["shapes"]}), bool(wrong)
