"""Hold the prover's verdicts on random claims against exhaustive evaluation.

python -m benchmarks.prover_random [--count N] [--seed N] [--prover SETTING] [--verbose]
"""

import argparse
import collections
import random
import time

from tests.oracles.random_claims import judge, random_claim


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--prover", default="full")
    parser.add_argument("--verbose", action="store_true", help="print each claim that is left unknown")
    args = parser.parse_args()

    rng = random.Random(args.seed)
    outcomes = collections.Counter()
    seen = set()
    slowest = (0, None)
    while len(seen) < args.count:
        claim = random_claim(rng)
        if repr(claim) in seen:
            continue
        seen.add(repr(claim))
        start = time.process_time()
        try:
            outcome = judge(claim, ladder=args.prover)
        except AssertionError as error:
            outcome = "wrong"
            print("wrong:", error, flush=True)
        seconds = time.process_time() - start
        if args.verbose and outcome == "unknown":
            print(f"unknown after {seconds:.1f} s: {claim}", flush=True)
        slowest = max(slowest, (seconds, claim), key=lambda pair: pair[0])
        outcomes[outcome] += 1
    print(f"{args.count} different claims, {outcomes['wrong']} wrong:", dict(outcomes.most_common()))
    print(f"slowest: {slowest[0]:.1f} s, {slowest[1]}")
    return outcomes["wrong"] > 0


if __name__ == "__main__":
    raise SystemExit(main())
