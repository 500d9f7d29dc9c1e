"""Holding a model that relsolve wrote against the one that it read, both in onnxruntime with all optimisations on."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import relsolve.onnx
from relsolve.onnx.structure import subgraphs
from tests.oracles.onnx.random_control import ALL_STEPS, branch, loop, scan, while_loop
from tests.oracles.onnx.random_graphs import random_graph
from tests.oracles.onnx.runtime import Failed, NoVerdict, run_graph


class Runner:
    """A model in onnxruntime. What it can't load or run raises `Failed`."""

    def __init__(self, model, optimised=True):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        if not optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=0)
        except Exception as error:  # onnxruntime's exceptions share no other base
            raise Failed(f"it doesn't load: {str(error)[-250:]}") from None

    def __call__(self, feed):
        try:
            return self._session.run(None, feed)
        except Exception as error:
            raise Failed(f"it doesn't run: {str(error)[-250:]}") from None


def written(model, assume=(), shapes=None):
    """What `infer` writes; `None` if it refuses."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "written.onnx"
        return onnx.load(path) if relsolve.onnx.infer(model, assume, shapes=shapes, output=path).ok else None


def same(first, second):
    """Whether two outputs, or lists of them, are equal but for the rounding of a fused operator."""
    if isinstance(first, list):
        return len(first) == len(second) and all(map(same, first, second))
    alike = (first.dtype, first.shape) == (second.dtype, second.shape)
    return alike and np.allclose(first, second, rtol=1e-4, atol=1e-5, equal_nan=True)


def difference(model, runs):
    """How the model departs from `runs`, which are pairs of a feed and its outputs; `None` if it doesn't."""
    try:
        runner = Runner(model)
        for feed, expected in runs:
            if not same(expected, runner(feed)):
                return f"other results for {[each.shape for each in feed.values()]}"
    except Failed as failure:
        return str(failure)
    return None


def with_control_flow(seed, steps=ALL_STEPS):
    """A random graph that has an If, a Loop or a Scan."""
    steps = [*steps, *[branch, branch, branch, loop, loop, scan, while_loop] * (len(steps) // 20 + 1)]
    cases = (random_graph(seed * 1000 + attempt, steps) for attempt in range(1000))
    return next(case for case in cases if any(any(subgraphs(node)) for node in case.model.graph.node))


def changes(case, tally=None):
    """How a `RandomGraph` changes once it is written: as it is, under an assumption, and pinned to one run's sizes."""
    tally = Counter() if tally is None else tally
    runs = list(_runs(case))
    if not runs:
        return
    tally["graphs written and run"] += 1
    versions = [("annotated", relsolve.onnx.infer_shapes(case.model), runs)]
    versions.append(("assumed", written(case.model, [f"{name} >= 4" for name in case.samples[0]]), runs))
    for run in runs[:1] + runs[1:][-1:]:
        shapes = {name: array.shape for name, array in run[0].items()}
        versions.append(("pinned", written(case.model, shapes=shapes), [run]))
    for kind, model, its_runs in versions:
        tally[f"{kind} runs"] += len(its_runs) * (model is not None)
        if model is not None and (found := difference(model, its_runs)):
            yield f"{kind}: {found}"


def _runs(case):
    """Those that are well defined: the same node by node, as a whole, and with optimisations."""
    try:
        runners = Runner(case.model, optimised=False), Runner(case.model)
    except Failed:
        return
    for sizes in case.samples:
        feed = case.feed(sizes)
        try:
            values = run_graph(case.model.graph, case.opset, feed)
            expected = [values[info.name] for info in case.model.graph.output]
            if all(same(expected, runner(feed)) for runner in runners):
                yield feed, expected
        except (Failed, NoVerdict):
            continue
