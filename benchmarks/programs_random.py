"""Hold the types, errors and contracts of random `.rel` programs against running them on NumPy.

Each seed also gives one statement of everyday array code, and every fourth program goes through the passes.

python -m benchmarks.programs_random [--count N] [--seed N] [--show]
"""

import argparse
import sys

from benchmarks.isolation import try_seeds
from relsolve import ir
from tests.oracles.programs import statements
from tests.oracles.programs.agreement import disagreements, runs
from tests.oracles.programs.passes import pass_faults
from tests.oracles.programs.writer import Writer


def attempt(seed, tally):
    module = ir.parse(Writer(seed).program())
    result, outcomes = ir.infer(module), list(runs(module))
    yield from disagreements(result, outcomes, tally)
    yield from pass_faults(result, outcomes) if seed % 4 == 0 else ()
    yield from statements.disagreements(seed, tally)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--show", action="store_true", help="print the program of that seed")
    args = parser.parse_args()
    if args.show:
        return print(Writer(args.seed).program(), end="")
    return bool(try_seeds(attempt, range(args.seed, args.seed + args.count)))


if __name__ == "__main__":
    sys.exit(main())
