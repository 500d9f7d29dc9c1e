"""`simplify` beside TVM's simplifier, on index expressions from splitting and fusing loops.

python -m benchmarks.simplify_peers [--count N] [--seed N] [--verbose]

Length is the number of operators. Each of relsolve's answers is checked by evaluation. Needs `pip install apache-tvm`.
"""

import argparse
import collections
import random
import statistics
import time

from tvm import ir, sym

import relsolve
from benchmarks.isolation import in_temporary_folder
from benchmarks.prover_peers import TvmTerms
from tests.oracles.random_indices import operations, random_index


def with_tvm(text, extents):
    """The length of what its strongest setting gives."""
    terms, analyzer = TvmTerms(()), sym.Analyzer()
    index = terms.read(text)
    for name, variable in terms.names.items():
        analyzer.bind(variable, ir.Range(terms.constant(0), terms.constant(extents[name])))
    return tvm_operations(analyzer.simplify(index, steps=3))


def tvm_operations(term):
    return 1 + tvm_operations(term.a) + tvm_operations(term.b) if hasattr(term, "a") else 0


@in_temporary_folder()
def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print each expression on which TVM is shorter")
    args = parser.parse_args()

    rng, outcomes, times = random.Random(args.seed), collections.Counter(), []
    for _ in range(args.count):
        text, extents = random_index(rng)
        start = time.process_time()
        ours = str(relsolve.simplify(text, [f"{name} < {extent}" for name, extent in extents.items()]))
        times.append(time.process_time() - start)
        points = [{name: rng.randrange(extent) for name, extent in extents.items()} for _ in range(50)]
        assert all(eval(ours, {}, point) == eval(text, {}, point) for point in points), (text, ours)
        excess = operations(ours) - with_tvm(text, extents)
        outcomes["longer" if excess > 0 else "shorter" if excess < 0 else "as short"] += 1
        outcomes["longer than given"] += operations(ours) > operations(text)
        if args.verbose and excess > 0:
            print(f"{excess} longer: {text} for {extents}\n  {ours}")
    print(f"{1 - outcomes['longer'] / args.count:.1%} as short as TVM's or shorter:", dict(outcomes))
    print(f"median {statistics.median(times) * 1e3:.1f} ms, slowest {max(times) * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
