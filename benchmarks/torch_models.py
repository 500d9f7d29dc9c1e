"""Live modules at full size: closed forms, the contract against real runs, and the time beside `torch.export`.

    python -m benchmarks.torch_models [--held-out] [--no-export] [--no-runs] [NAME ...]

Needs timm and transformers. Each model gets a process of its own, and each tool one try on it, in CPU seconds.
"""

import argparse
import collections
import gc
import logging
import multiprocessing
import random
import signal
import statistics
import time
import warnings
from functools import cache

import torch

import relsolve
import relsolve.torch
from benchmarks.torch_zoo import Model, models
from tests.oracles.torch_runs import example, is_closed, real_run, wrong_types

_SECONDS = 8  # for each tool. An export that takes longer counts as taking this long, which favours it
_LARGEST = {"batch": 4, "seq": 2100, "target": 1100, "height": 1100, "width": 1100, "samples": 8000}  # that is run
_NO_RESULT = {}, {"no result": "it raised, or took too long"}, _SECONDS, 0, ""


def timed(function):
    """Its result and its CPU seconds. Past the limit the process is ended, since torch can't take an interrupt."""
    gc.collect()
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, _SECONDS)
    try:
        return function(), time.process_time() - start
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def infer(module, model):
    result = relsolve.torch.infer(module, model.inputs)
    _ = result.contract.requires, result.types
    return result


def export(module, model):
    """Its seconds, or 0 if it fails."""
    given = example(model.inputs, model.usual, "meta")
    shapes = {name: relsolve.parse_type(text).shape for name, text in model.inputs.items()}
    auto = torch.export.Dim.AUTO
    dynamic = {name: [None if type(dim) is int else auto for dim in shape] for name, shape in shapes.items()}
    try:
        return timed(lambda: torch.export.export(module, (), given, dynamic_shapes=dynamic))[1]
    except Exception as error:
        print(f"export fails on {model.name}: {error!r:.150}", flush=True)
        return 0


def probes(contract, usual):
    """The usual sizes, and along each dim: the least and the greatest admitted, one nearby, and those just outside."""
    yield usual
    if (least := contract.smallest()) is not None:
        yield least
    for name, size in usual.items() if contract.holds(usual) else ():
        admitted = [each for each in range(1, _LARGEST[name] + 1) if contract.holds(usual | {name: each})]
        sizes = {admitted[0] - 1, admitted[0]}
        if name != "batch":
            sizes |= {size + 1, next((each for each in admitted if each > size), size)}
            sizes |= {admitted[-1], admitted[-1] + 1} if admitted[-1] < _LARGEST[name] * 0.99 else set()
            sizes |= {admitted[-1]} if name == "seq" else set()  # in case a table of positions was missed
        yield from [usual | {name: each} for each in sorted(sizes - {0, size})]


def faults(module, model, result, tally):
    """The meta device checks no indices and can't branch on data, so the CPU decides for text, and any disagreement."""
    on_cpu = cache(model.on_cpu)
    is_recurrent = any(isinstance(each, torch.nn.RNNBase) for each in module.modules())  # minutes on the meta device
    for sizes in probes(result.contract, model.usual):
        admitted = result.contract.holds(sizes)
        built, device = (on_cpu(), "cpu") if is_recurrent else (module, "meta")
        types = real_run(built, example(model.inputs, sizes, device))
        runs = types is not None
        if runs and admitted:
            tally["types held against runs"] += len(types)
            yield from (("wrong", f"{each} at {sizes}") for each in wrong_types(result, types, sizes))
        if runs != admitted or "input_ids" in model.inputs:
            types = real_run(on_cpu(), example(model.inputs, sizes))
            if admitted and types and not runs:
                same_build = relsolve.torch.infer(on_cpu(), model.inputs)
                tally["types held against runs"] += len(types)
                yield from (("wrong", f"{each} at {sizes}") for each in wrong_types(same_build, types, sizes))
            runs = types is not None
        tally["sizes that run" if runs else "sizes that fail"] += 1
        if runs != admitted:
            yield "shuts out" if runs else "wrong" if result.contract.complete else "admits with a gap", str(sizes)


def measure(model, options):
    tally, module = collections.Counter(), model.build()
    result, seconds = timed(lambda: infer(module, model))
    found = {}
    if not (result.outputs and all(is_closed(result.types[name], result.contract) for name in result.outputs)):
        found["no closed form"] = "; ".join(each.message for each in result.diagnostics)
    for kind, text in faults(module, model, result, tally) if options.runs else ():
        found.setdefault(kind, text)
    tally["complete contracts"] += result.contract.complete
    exported = in_child(_SECONDS, export, module, model) if options.export else 0
    tally["exports stopped at the limit"] += exported == _SECONDS
    return tally, found, seconds, exported, str(result.contract)


def warm_up(options):
    """Neither tool is charged for its imports."""
    module = (
        torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Flatten()).eval().to("meta")
    )
    model = Model("", None, None, {"input": "float32[batch, 3, height, width]"}, {"batch": 2, "height": 8, "width": 9})
    infer(module, model)
    real_run(module, example(model.inputs, model.usual, "meta"))
    if options.export:
        export(module, model)
    gc.freeze()


def in_child(if_ended, function, *args):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(function(*args)))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return if_ended
    finally:
        child.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--held-out", action="store_true", help="the other families and architectures")
    parser.add_argument("--no-export", dest="export", action="store_false")
    parser.add_argument("--no-runs", dest="runs", action="store_false")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    chosen = [each for each in models(options.held_out) if not options.names or each.name in options.names]
    random.Random(0).shuffle(chosen)  # so that the first few are a fair sample
    warm_up(options)
    total, ratios, times = collections.Counter(), [], []
    for model in chosen:
        tally, found, seconds, exported, contract = in_child(_NO_RESULT, measure, model, options)
        print(f"{model.name:<34}{seconds:7.3f} s {exported:6.1f} s  {contract[:150]}", flush=True)
        for kind, text in found.items():
            print(f"    {kind}: {text[:400]}", flush=True)
        total.update(tally, models=1, **dict.fromkeys(found or ["without fault"], 1))
        times.append(seconds)
        if options.export:
            total["exports that failed" if not exported else "exports that were timed"] += 1
            ratios += [exported / seconds] if exported else []
    for name, count in total.items():
        print(f"{count:>8,}  {name}")
    print(f"relsolve takes {statistics.geometric_mean(times):.3f} s (geometric mean), and at most {max(times):.2f} s")
    if ratios:
        print(f"export takes {statistics.geometric_mean(ratios):.0f} times as long, and at least {min(ratios):.1f}")
    return bool(total["wrong"] or total["shuts out"])


if __name__ == "__main__":
    raise SystemExit(main())
