"""Holding a model that relsolve wrote against the one that it read, both in onnxruntime with all optimisations on."""

import tempfile
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import relsolve.onnx
from relsolve import InputError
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


def written(model, assume=(), **options):
    """What `infer` writes; `None` if it refuses."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "written.onnx"
        return onnx.load(path) if relsolve.onnx.infer(model, assume, output=path, **options).ok else None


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


def changes(case, tally=None, *, plain=True, fold=False):
    """How a `RandomGraph` changes once it is written: as it is, under an assumption, and pinned to one run's sizes.

    A change is excused, and counted, only if onnxruntime makes one too when it is told nothing but that run's sizes.
    """
    tally = Counter() if tally is None else tally
    runs = list(well_defined_runs(case))
    if not runs:
        return
    tally["graphs written and run"] += 1
    for kind, model, its_runs in chain(_annotated(case, runs) if plain else (), _folded(case, runs) if fold else ()):
        if model is None:
            tally[f"{kind} graphs that were not written"] += 1
            continue
        tally[f"{kind} runs"] += len(its_runs)
        if "folded" in kind and (found := folding_fault(case.model, model, its_runs)):
            yield f"{kind}: {found}"
        elif found := difference(model, its_runs):
            differing = [run for run in its_runs if difference(model, [run])]
            if not all(difference(_with_sizes(case.model, run[0]), [run]) for run in differing):
                yield f"{kind}: {found}"
            else:
                tally[f"{kind} graphs excused: onnxruntime contradicts itself"] += 1


def _annotated(case, runs):
    yield "annotated", relsolve.onnx.infer_shapes(case.model), runs
    yield "assumed", written(case.model, [f"{name} >= 4" for name in case.samples[0]]), runs
    for run in runs[:1] + runs[1:][-1:]:
        yield "pinned", _pinned(case.model, run[0]), [run]


def _folded(case, runs):
    yield "folded", written(case.model, fold=True), runs
    run = runs[len(case.model.graph.node) % len(runs)]
    yield "pinned and folded", _pinned(case.model, run[0], fold=True), [run]


def _pinned(model, feed, **options):
    """`None` if the sizes are refused, which they may be only if they alone keep the model from loading."""
    try:
        return written(model, shapes=_shapes(feed), **options)
    except InputError:
        if difference(_with_sizes(model, feed), []):
            return None
        raise


def _shapes(feed):
    return {name: array.shape for name, array in feed.items()}


def _with_sizes(model, feed):
    """The model with nothing changed but its inputs' dims."""
    pinned = onnx.ModelProto.FromString(model.SerializeToString())
    for info in pinned.graph.input:
        info.type.CopyFrom(onnx.helper.make_tensor_type_proto(info.type.tensor_type.elem_type, feed[info.name].shape))
    return pinned


def folding_fault(original, folded, runs):
    """Which promise a folded model breaks, other than to run with optimisations; `None` if it keeps them all."""
    if _interface(original) != _interface(folded):
        return "another opset, or other inputs or outputs"
    if (complaint := _complaint(folded)) and not _complaint(original):
        return f"onnx's checker refuses it: {complaint}"
    if written(folded, fold=True) != folded:
        return "folding it again changes it"
    try:
        runner = Runner(folded, optimised=False)
    except Failed:  # so it doesn't with optimisations either
        return None
    try:
        return next(("other bits" for feed, expected in runs if _bits(runner(feed)) != _bits(expected)), None)
    except Failed as failure:
        return f"without optimisations, {failure}"


def _interface(model):
    return model.opset_import, [[info.name for info in infos] for infos in (model.graph.input, model.graph.output)]


def _complaint(model):
    """The checker wants a shape on each input and output, which a random graph may lack."""
    shaped = onnx.ModelProto.FromString(model.SerializeToString())
    for info in (*shaped.graph.input, *shaped.graph.output):
        info.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, []))
    try:
        onnx.checker.check_model(shaped)
    except onnx.checker.ValidationError as error:
        return str(error)
    return None


def _bits(value):
    return list(map(_bits, value)) if isinstance(value, list) else (value.dtype, value.shape, value.tobytes())


def well_defined_runs(case):
    """Feeds with their outputs, where those are the same node by node, as a whole, and with optimisations."""
    try:
        runners = Runner(case.model, optimised=False), Runner(case.model)
    except Failed:
        return
    for sizes in case.samples:
        feed = case.feed(sizes)
        try:
            values = run_graph(case.model.graph, case.opset, feed)
            results = [runner(feed) for runner in runners]
            if all(same([values[info.name] for info in case.model.graph.output], each) for each in results):
                yield feed, results[0]
        except (Failed, NoVerdict):
            continue
