"""Hold `profile`, `guard`, `diff` and the stored form against recorded runs, `contract.check` and brute force.

python -m benchmarks.deployment [--random 2000] [FOLDER ...]
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from time import process_time

import relsolve
import relsolve.onnx
from tests.oracles.deployment import diff_faults, guard_faults, profile_faults, random_faults
from tests.oracles.onnx.truth import DATA, truth_of
from tests.stored.portraits import portrait


def model_faults(path):
    result, again, truth = relsolve.onnx.infer(path), relsolve.onnx.infer(path), truth_of(path)
    contract = result.contract
    tried, faults = guard_faults(contract, truth)
    profile, wrong = profile_faults(result, truth)
    if portrait(relsolve.Contract.from_json(contract.to_json())) != portrait(contract):
        wrong.append("the stored form differs")
    assert again.contract.requires is not None  # so that deriving it is not timed
    start = process_time()
    diff = relsolve.diff(result, again)
    seconds = process_time() - start
    wrong += [f"against itself: {each.message}" for each in diff.changes if each.kind != "undecided"]
    print(
        f"{path.stem:<28}{tried:>5} feeds   {len(profile.derived)} of {len(contract.dims)} dims derived   "
        f"diff with itself {'passes' if diff.ok else 'is undecided'} in {1000 * seconds:.0f} ms"
    )
    return [f"{path.stem}: {each}" for each in (*faults, *wrong)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[DATA / "models"], help="of models with recorded runs")
    parser.add_argument("--random", type=int, default=2000, help="how many random contracts, and pairs of them")
    args = parser.parse_args()
    paths = [path for folder in args.folders for path in sorted(folder.glob("*.onnx")) if len(path.suffixes) == 1]
    faults = [fault for path in paths for fault in model_faults(path)]
    verdicts = Counter()
    for seed in range(args.random):
        verdict, wrong = diff_faults(seed)
        verdicts[verdict] += 1
        faults += [f"seed {seed}: {each}" for each in (*wrong, *random_faults(seed))]
    print(f"random pairs: {verdicts[True]} pass, {verdicts[False]} fail, {verdicts[None]} have a side that never runs")
    print(*faults, f"{len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
