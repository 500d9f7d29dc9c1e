"""Time `--fold` beside onnxsim and onnxslim, and count the nodes that each leaves.

python -m benchmarks.onnx_folding [FOLDER] [--only TEXT]

Each tool reads a file and writes one, in this process; the times are CPU seconds. Missing weights are filled with
random numbers, which the peers need, and a model with more than 40 MB of them is left out.
"""

import argparse
import statistics
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import onnxsim
import onnxslim

import relsolve.onnx
from benchmarks.isolation import in_temporary_folder
from benchmarks.onnx_peers import timed
from relsolve.onnx.external import external_tensors

_MOST_ELEMENTS = 10 << 20
TOOLS = {
    "relsolve": lambda source, target: relsolve.onnx.infer(source, output=target, fold=True),
    "onnxsim": lambda source, target: onnx.save(onnxsim.simplify(onnx.load(source))[0], target),
    "onnxslim": lambda source, target: onnx.save(onnxslim.slim(onnx.load(source)), target),
}


def with_weights(path):
    model, rng = onnx.load(path, load_external_data=False), np.random.default_rng(0)
    missing = list(external_tensors(model))
    if sum(np.prod(tensor.dims) for tensor in missing) > _MOST_ELEMENTS:
        return None
    for tensor in missing:
        data = rng.uniform(0.001, 0.05, tensor.dims).astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
        tensor.CopyFrom(onnx.numpy_helper.from_array(data, tensor.name))
    return model


def measure(model):
    """Seconds, and nodes left, by tool. A peer that fails is left out."""
    found = {}
    with in_temporary_folder(), redirect_stdout(None):
        onnx.save(model, "model.onnx")
        for name, tool in TOOLS.items():
            try:
                found[name] = timed(tool, "model.onnx", f"{name}.onnx"), len(onnx.load(f"{name}.onnx").graph.node)
            except Exception:
                if name == "relsolve":
                    raise
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "tests/data/models")
    parser.add_argument("--only", default="", help="models whose name contains this")
    args = parser.parse_args()
    paths = [path for path in sorted(args.folder.glob("*.onnx")) if args.only in path.stem and "." not in path.stem]
    ratios = {name: [] for name in list(TOOLS)[1:]}
    for position, (path, model) in enumerate((path, model) for path in paths if (model := with_weights(path))):
        if not position:
            measure(model)  # the tools import much on first use
        found = measure(model)
        cells = [f"{name} {seconds:.3f} s, {nodes}" for name, (seconds, nodes) in found.items()]
        print(f"{path.stem}: {len(model.graph.node)} nodes; {'; '.join(cells)}", flush=True)
        for name in ratios.keys() & found.keys():
            ratios[name].append(found[name][0] / found["relsolve"][0])
    for name, each in ratios.items():
        print(f"{name} takes {statistics.geometric_mean(each):.1f}x as long ({min(each):.1f}x to {max(each):.1f}x)")


if __name__ == "__main__":
    main()
