"""Holding an annotated model, and a contract, against what onnxruntime was recorded to do."""

import gzip
import json
from pathlib import Path

import onnx
import onnx.parser

from tests.oracles.random_notation import FUNCTIONS

DATA = Path(__file__).parents[2] / "data"
CASES = sorted(DATA.glob("cases/*.onnxtxt"))
MODELS = sorted(DATA.glob("models/*.onnx"))


def load(path):
    if path.suffix == ".onnxtxt":
        return onnx.parser.parse_model(path.read_text())
    return onnx.load(path, load_external_data=False)


def truth_of(path):
    stem = path.name.partition(".")[0]
    if path.suffix == ".onnxtxt":
        return json.loads(path.with_name(f"{stem}.json").read_text())
    return json.loads(gzip.decompress(path.with_name(f"{stem}.truth.json.gz").read_bytes()))


def admits(contract, sizes):
    """Whether the contract admits recorded sizes, in which a dim without a name is `a[0]` where we say `a_0`."""
    ours = {name: name if name in contract.dims else name.replace("[", "_").removesuffix("]") for name in sizes}
    return contract.holds({ours[name]: size for name, size in sizes.items()})


def sizes_that_ran(truth):
    return [run["bindings"] for run in truth["runs"]] + truth.get("accepted", [])


def _value(dim, sizes, functions):
    """The size that a written dim has, by Python's own reading; None if the inputs don't fix it."""
    if dim.HasField("dim_value"):
        return dim.dim_value
    try:
        return eval(dim.dim_param, functions, sizes)
    except (NameError, SyntaxError):
        return None
    except ZeroDivisionError:
        return -1


def compare(annotated, truth, functions=FUNCTIONS):
    """The names of the tensors that a run contradicts, and of those that have a closed form but didn't get it."""
    written = {info.name: info.type.tensor_type for info in (*annotated.graph.value_info, *annotated.graph.output)}
    wrong, vague = set(), set()
    for run in truth["runs"]:
        values = {}
        for name, shape in run["shapes"].items():
            tensor = written.get(name)
            if tensor is None or not tensor.elem_type or not tensor.HasField("shape"):
                vague.add(name)
                continue
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
            if truth["dtypes"].get(name, dtype) != dtype or len(tensor.shape.dim) != len(shape):
                wrong.add(name)
                continue
            for dim, size in zip(tensor.shape.dim, shape, strict=True):
                key = dim.dim_param or dim.SerializeToString()
                if key not in values:
                    values[key] = _value(dim, run["bindings"], functions), size
                stated, first_seen = values[key]
                if stated is None:
                    vague.add(name)
                    stated = first_seen if dim.dim_param else size  # one name is one size
                if stated != size:
                    wrong.add(name)
    return wrong, vague - set(truth.get("no_closed_form", ()))
