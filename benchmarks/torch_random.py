"""Random modules that branch on sizes, held against real runs: python -m benchmarks.torch_random [FIRST [COUNT]]"""

import sys

from benchmarks.isolation import try_seeds
from tests.oracles.random_modules import faults

if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), *(0, 500)[len(sys.argv) - 1 :]]
    raise SystemExit(bool(try_seeds(faults, range(first, first + count))))
