"""Time reading each `.pt2` of a folder, with its contracts, beside `torch.export.load`. Give it only files you trust.

python -m benchmarks.torch_saved FOLDER
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

import relsolve.torch

ROUNDS = 2


def contracts(path: Path) -> object:
    result = relsolve.torch.infer(path)
    return result.contract.requires, result.types


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def main(folder: str) -> None:
    ratios = {}
    for path in sorted(Path(folder).glob("*.pt2")):
        rounds = [(seconds(torch.export.load, path), seconds(contracts, path)) for _ in range(ROUNDS)]
        theirs, ours = map(min, zip(*rounds, strict=True))
        ratios[path.stem] = theirs / ours
        print(f"{path.stem:<16}{1000 * ours:7.1f} ms{ratios[path.stem]:7.1f}x")
    print(f"torch.export.load takes {statistics.geometric_mean(ratios.values()):.1f}x our time (geometric mean)")


if __name__ == "__main__":
    main(sys.argv[1])
