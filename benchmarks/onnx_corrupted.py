"""Check that each damaged model gives a result or an InputError: no other exception, no hang, no blow-up in memory.

python -m benchmarks.onnx_corrupted [--count N] [--seed N]
"""

import argparse
import sys

from benchmarks.isolation import try_seeds
from tests.oracles.onnx.corruption import SOURCES, corrupted, faults


def attempt(seed, tally):
    return faults(corrupted(seed), tally)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    args = parser.parse_args()
    for load in SOURCES:  # once, rather than in each child
        load()
    return bool(try_seeds(attempt, range(args.seed, args.seed + args.count)))


if __name__ == "__main__":
    sys.exit(main())
