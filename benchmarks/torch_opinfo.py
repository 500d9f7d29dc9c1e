"""Hold the `aten` dialect against torch, on the samples and error inputs of torch's OpInfo database.

    python -m benchmarks.torch_opinfo [--samples 40] [--seed 1] [ENTRY...]

It needs `expecttest`, which torch's test library imports. Each call of an operator that a sample makes is checked as it
is, with one tensor in another dtype, and with a size made symbolic, which is then tried at 0, 1 and other values. The
strides that views rely on are checked too, with the operands contiguous and with their axes shuffled in memory.
"""

import argparse
import collections
import random
import sys
import warnings
from functools import partial

import torch
from torch.testing._internal.common_methods_invocations import op_db

from benchmarks.isolation import try_seeds
from relsolve import find_relation
from tests.oracles.aten.agreement import calls_of, core_operators, faults, generalised, retyped
from tests.oracles.aten.memory_order import layout_faults

DTYPES = (torch.float32, torch.int64, torch.bool, torch.bfloat16, torch.complex64)
# Given operands that disagree, these read past their ends.
UNCHECKED = {"native_batch_norm", "_native_batch_norm_legit", "embedding_bag", "max_pool2d_with_indices_backward"}
FEW = 6  # samples in each dtype but the first, and of the in-place form


def distinct_calls(entry, most, choose):
    """Each call that the entry's samples make, and whether to vary it."""
    found = {}

    def add(function, samples, count, varied):
        for sample in choose.sample(samples, min(count, len(samples))):
            for each in calls_of(function, sample.input, *sample.args, **sample.kwargs):
                found.setdefault(str(each), (each, varied))

    for position, dtype in enumerate(each for each in DTYPES if entry.supports_dtype(each, "cpu")):
        samples = list(entry.sample_inputs("cpu", dtype))
        add(entry.op, samples, FEW if position else most, not position)
        if entry.inplace_variant:
            add(entry.inplace_variant, samples, FEW, not position)
    if entry.error_inputs_func:
        errors = [each.sample_input for each in entry.error_inputs("cpu")]
        add(entry.op, errors, len(errors), False)
    return found.values()


def attempt(options, entries, name, tally):
    choose, seen, lacking = random.Random(options.seed), set(), collections.Counter()
    torch.manual_seed(options.seed)
    for example, varied in distinct_calls(entries[name], options.samples, choose):
        checks = [("as given", example, (0,))]
        if varied and example.name not in UNCHECKED:
            checks += [("retyped", each, (0,)) for each in retyped(example, choose.choice)]
            checks += [("symbolic", *each) for each in generalised(example, choose.choice)]
        for how, checked, sizes in [*checks, *[("strides", example, None)] * varied]:
            counts = collections.Counter()
            found = faults(checked, counts, sizes) if sizes else layout_faults(checked, counts, choose)
            for kind, text in found:
                counts[f"FAULT {kind}"] += 1
                if (how, kind, checked.name) not in seen:
                    seen.add((how, kind, checked.name))
                    print(f"{kind}, {how}: {text:.330}", flush=True)
            if counts.pop(f"no rule: {checked.name}", 0):
                counts["no rule"] += 1
                lacking[checked.name] += how == "as given"
            tally.update({f"{how}: {key}": count for key, count in counts.items()})
    if lacking := +lacking:
        print(f"no rule, in {name}: {' '.join(lacking)}", flush=True)
    tally["entries that lack a rule" if lacking else "entries with a rule for every call"] += 1
    return [f"{len(seen)} kinds of fault"] * bool(seen)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=25, help="the most samples of each entry")
    parser.add_argument("--seed", type=int, default=0, help="which samples are drawn, and how they are varied")
    parser.add_argument("entries", nargs="*", help="such as nn.functional.conv2d; by default, all")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    entries = {each.full_name: each for each in op_db if not options.entries or each.name in options.entries}
    core = core_operators()
    lacking = [name for name in core if not find_relation(f"aten.{name}")]
    print(f"Core ATen: {len(core) - len(lacking)} of {len(core)} operators have a rule", *lacking, flush=True)
    sys.exit(bool(try_seeds(partial(attempt, options, entries), list(entries))))


if __name__ == "__main__":
    main()
