"""Hold the prover's verdicts on random claims with bit operators against brute force.

python -m benchmarks.prover_bits [--count N] [--seed N] [--prover SETTING] [--budget WORK] [--without RUNG]...
"""

import argparse
import collections
import random

import relsolve
from tests.oracles.random_bits import judge_bits, random_bit_claim


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--prover", default="full")
    parser.add_argument("--budget", type=int)
    parser.add_argument("--without", action="append", default=[], help="leave a rung out, to try those after it")
    args = parser.parse_args()

    ladder = relsolve.Ladder.named(args.prover)
    ladder.procedures = [each for each in ladder.procedures if each.name not in args.without]
    rng, outcomes = random.Random(args.seed), collections.Counter()
    for _ in range(args.count):
        try:
            outcomes[judge_bits(*random_bit_claim(rng), ladder=ladder, budget=args.budget)] += 1
        except AssertionError as error:
            outcomes["wrong"] += 1
            print("wrong:", error, flush=True)
    print(f"{args.count} claims, {outcomes['wrong']} wrong:", dict(outcomes.most_common()))
    return outcomes["wrong"] > 0


if __name__ == "__main__":
    raise SystemExit(main())
