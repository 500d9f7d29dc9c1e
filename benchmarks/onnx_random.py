"""Hold the types and contracts of random graphs against onnxruntime.

python -m benchmarks.onnx_random [--count N] [--seed N] [--steps NAME...] [--portable | --written --fold]
"""

import argparse
import sys
from functools import partial

from benchmarks.isolation import try_seeds
from tests.oracles.onnx.agreement import disagreements
from tests.oracles.onnx.random_control import ALL_STEPS
from tests.oracles.onnx.random_graphs import random_graph
from tests.oracles.onnx.written import changes, well_defined_runs, with_control_flow


def attempt(steps, seed, tally, *, portable):
    case = random_graph(seed, steps)
    tally["nodes"] += len(case.model.graph.node)
    return disagreements(case, tally, portable=portable)


def attempt_writing(args, steps, seed, tally):
    return changes(with_control_flow(seed, steps), tally, plain=args.written, fold=args.fold)


def run_original(steps, seed, tally):
    tally["runs"] += len(list(well_defined_runs(with_control_flow(seed, steps))))
    return []


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--steps", nargs="+", help="only the steps of these names, such as pad or loop")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--portable", action="store_true", help="hold them against the specification")
    mode.add_argument("--written", action="store_true", help="run what is written of graphs with control flow")
    parser.add_argument("--fold", action="store_true", help="run them folded, instead or as well")
    args = parser.parse_args()
    steps = [step for step in ALL_STEPS if not args.steps or step.__name__ in args.steps]
    seeds = range(args.seed, args.seed + args.count)
    if args.written or args.fold:
        return bool(try_seeds(partial(attempt_writing, args, steps), seeds, partial(run_original, steps)))
    return bool(try_seeds(partial(attempt, steps, portable=args.portable), seeds))


if __name__ == "__main__":
    sys.exit(main())
