"""Seeded random graphs over the operators that change shapes, with symbolic inputs and computed operands.

`random_graph(seed)` gives the model, sizes to try it at, and its inputs at any sizes; `runtime.run_graph` runs it.
"""

import random
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from tests.oracles.onnx.graph_builder import DATA, Builder, add_step
from tests.oracles.onnx.random_control import ALL_STEPS
from tests.oracles.onnx.runtime import IR_VERSION

_OPSETS = (7, 8, 9, 10, 11, 11, 12, 13, 13, 14, 15, 16, 17, 18, 18, 19, 20, 21, 22, 23, 24, 25)


class RandomGraph(NamedTuple):
    model: ModelProto
    opset: int
    shapes: dict  # of the inputs
    samples: list  # sizes by name: those that it was built at, then others, with 0 and 1 among them

    def feed(self, sizes):
        """The inputs at these sizes."""
        return _feed(self.shapes, sizes)


def _feed(shapes, sizes):
    rng = np.random.default_rng([size for name, size in sizes.items() if name != DATA])
    arrays = {
        name: rng.integers(0, 3, [sizes.get(dim, dim) for dim in shape]).astype(np.float32)
        for name, shape in shapes.items()
    }
    return arrays | {DATA: np.array([sizes[DATA]]) if DATA in sizes else rng.integers(0, 4, 1)}


def random_graph(seed, steps=ALL_STEPS):
    """Most run at the first of their sizes. A few end in a node that fails there."""
    rng = random.Random(seed)
    opset, names = rng.choice(_OPSETS), "abc"[: rng.randint(1, 3)]
    shapes = {
        f"x{i}": [rng.choice(names) if rng.random() < 0.7 else rng.randint(1, 4) for _ in range(rng.randint(1, 4))]
        for i in range(rng.randint(1, 3))
    }
    sizes = {name: rng.randint(2, 6) for name in names if any(name in shape for shape in shapes.values())}
    g = Builder(rng, opset, _feed(shapes, sizes))
    wanted = len(g.tensors) + rng.randint(1, 6)
    for _ in range(30):
        if len(g.tensors) >= wanted or not add_step(g, steps, may_fail=rng.random() < 0.15):
            break
    declared = {name: None if rng.random() < 0.04 else shape for name, shape in shapes.items()}
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in declared.items()]
    inputs.append(helper.make_tensor_value_info(DATA, TensorProto.INT64, [1]))
    outputs = [ValueInfoProto(name=node.output[0]) for node in g.nodes[-1:]]
    graph = helper.make_graph(g.nodes, f"random_{seed}", inputs, outputs, g.initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=IR_VERSION)
    samples = [each | {DATA: _feed(shapes, each)[DATA].item()} for each in _samples(rng, sizes)]
    return RandomGraph(model, opset, shapes, samples)


def _samples(rng, sizes):
    samples = [sizes, dict.fromkeys(sizes, 0), dict.fromkeys(sizes, 1)]
    for name, size in sizes.items():
        samples += [sizes | {name: other} for other in (0, 1, size + 1, 2 * size)]
    samples += [{name: rng.randint(0, 9) for name in sizes} for _ in range(3)]
    return list({tuple(each.values()): each for each in samples}.values())
