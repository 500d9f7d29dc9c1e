"""What each prover setting gives on real models and on the claims: precision, contract and time.

python -m benchmarks.prover_settings [FOLDER] [--plot FILE] [--limit SECONDS]

FOLDER holds NAME.onnx beside NAME.truth.json.gz. Times are CPU time. A model's is the least of three runs from a loaded
model to its types and its contract. The plot needs matplotlib. The exit status is 1 if a setting says something false.
"""

import argparse
import contextlib
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import relsolve
import relsolve.onnx
from relsolve.prover.ladder import SETTINGS
from tests.oracles.onnx.truth import DATA, admits, compare, load, sizes_that_ran, truth_of
from tests.oracles.random_claims import INVENTED, RECORDED

REPEATS = 3
REPEATED_BELOW_SECONDS = 1
MOST_CONFLICTS = 5
COLOURS = {"full": "#1d4ed8", "algebra": "#0d9488", "z3": "#d97706", "constants": "#6b7280"}


class OutOfTime(BaseException):
    """Not an `Exception`, which the solver would blame on a relation."""


class Score(NamedTuple):
    """One setting on one model."""

    exact: float  # the share of tensors whose shape is right on every run, with no dim left open
    length: float  # characters a type
    recorded: int  # requirements
    refused: int  # of the sizes that onnxruntime rejected
    rejected: int
    conflicts_found: int  # errors reported when sizes that fail are assumed
    conflicts: int
    false: int  # wrong shapes, false errors, and sizes that ran but are excluded
    seconds: float


@contextlib.contextmanager
def time_limit(seconds):
    """By the wall clock: while a CPU timer is set, Linux advances `process_time` only at each tick."""

    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def timed(model, setting):
    start = time.process_time()
    result = relsolve.onnx.infer(model, ladder=setting)
    _ = result.types, result.contract.requires
    return time.process_time() - start


def score(path, setting):
    model, truth = load(path), truth_of(path)
    seconds = timed(model, setting)
    for _ in range(REPEATS - 1 if seconds < REPEATED_BELOW_SECONDS else 0):
        seconds = min(seconds, timed(model, setting))
    with tempfile.TemporaryDirectory() as folder:
        result = relsolve.onnx.infer(model, output=(annotated := Path(folder, "annotated.onnx")), ladder=setting)
        wrong, vague = compare(load(annotated) if result.ok else model, truth)
    tensors = {name for run in truth["runs"] for name in run["shapes"]}
    lengths = {known: len(str(known)) for known in set(result.types.values())}
    contract, failing = result.contract, truth["rejected"][:MOST_CONFLICTS]
    assumed = [[relsolve.symbol(name) == size for name, size in sizes.items()] for sizes in failing]
    return Score(
        exact=1 - len(wrong | vague) / len(tensors),
        length=statistics.mean(lengths[result.types[name]] for name in tensors),
        recorded=len(contract.recorded),
        refused=sum(not admits(contract, sizes) for sizes in truth["rejected"]),
        rejected=len(truth["rejected"]),
        conflicts_found=sum(not relsolve.onnx.infer(model, each, ladder=setting).ok for each in assumed),
        conflicts=len(failing),
        false=len(wrong) + (not result.ok) + sum(not admits(contract, sizes) for sizes in sizes_that_ran(truth)),
        seconds=seconds,
    )


def on_models(paths, limit):
    """For each setting, its scores on the models that every setting finished."""
    scores = {setting: [] for setting in SETTINGS}
    for path in paths:
        row = {}
        try:
            for setting in SETTINGS:
                with time_limit(limit):
                    row[setting] = score(path, setting)
        except OutOfTime:
            print(f"left out: {path.stem}, on which `{setting}` took over {limit:g} s", flush=True)
        else:
            for setting, each in row.items():
                scores[setting].append(each)
    return scores


def on_claims(setting):
    """Each claim's time, and whether its verdict was right, wrong or unknown."""
    outcomes = []
    for claim in RECORDED + INVENTED:
        start = time.process_time()
        verdict = relsolve.prove(claim.claim, claim.assume, claim.ints, ladder=setting).verdict
        outcome = "right" if verdict == claim.verdict else "unknown" if verdict == "unknown" else "wrong"
        outcomes.append((time.process_time() - start, outcome))
    return outcomes


def total(scores, field):
    return sum(getattr(each, field) for each in scores)


def share(outcomes, kind):
    return sum(outcome == kind for _, outcome in outcomes) / len(outcomes)


def false_statements(scores, outcomes):
    return total(scores, "false") + sum(outcome == "wrong" for _, outcome in outcomes)


def column(scores, baseline, outcomes):
    ratio = statistics.geometric_mean(a.seconds / b.seconds for a, b in zip(scores, baseline, strict=True))
    times = [1000 * seconds for seconds, _ in outcomes]
    return {
        "Tensors exact, mean": f"{total(scores, 'exact') / len(scores):.1%}",
        "Characters a type, mean": f"{total(scores, 'length') / len(scores):.0f}",
        "Requirements recorded": f"{total(scores, 'recorded'):,}",
        f"Of {total(scores, 'rejected'):,} sizes that fail, refused by the contract": f"{total(scores, 'refused'):,}",
        f"Of {total(scores, 'conflicts')} such sizes, an error when assumed": f"{total(scores, 'conflicts_found')}",
        "Time for all models": f"{total(scores, 'seconds'):.2f} s",
        "Time against `full`, geometric mean": f"{ratio:.1f}x",
        f"Of {len(outcomes)} claims, decided": f"{share(outcomes, 'right'):.1%}",
        "Time a claim, median": f"{statistics.median(times):.2f} ms",
        "Time for all claims": f"{sum(times) / 1000:.1f} s",
        "False statements": f"{false_statements(scores, outcomes)}",
    }


def print_table(models, claims):
    columns = [column(models[setting], models["full"], claims[setting]) for setting in SETTINGS]
    print(f"| On {len(models['full'])} models | {' | '.join(f'`{setting}`' for setting in SETTINGS)} |")
    print("|---" * (len(SETTINGS) + 1) + "|")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(each[row] for each in columns)} |")


def plot(models, claims, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5.6), layout="constrained")
    panels = figure.subplot_mosaic("aabbcc;dddeee")
    bars = {
        "a": ("Tensors exact (%)", lambda scores: 100 * total(scores, "exact") / len(scores)),
        "b": ("Characters a type", lambda scores: total(scores, "length") / len(scores)),
        "c": ("Requirements recorded", lambda scores: total(scores, "recorded")),
    }
    for panel, (title, measure) in bars.items():
        drawn = panels[panel].bar(list(models), list(map(measure, models.values())), color=list(COLOURS.values()))
        panels[panel].bar_label(drawn, fmt="%.4g")
        panels[panel].set(title=title, ymargin=0.12)
    for setting, colour in COLOURS.items():
        decided = [seconds for seconds, outcome in claims[setting] if outcome == "right"]
        for panel, times in (("d", [each.seconds for each in models[setting]]), ("e", decided)):
            milliseconds = sorted(1000 * each for each in times)
            panels[panel].step(milliseconds, range(1, len(times) + 1), where="post", color=colour, label=setting)
    panels["d"].set(title="Models checked within a time", xlabel="ms", xscale="log")
    panels["e"].set(title=f"Claims decided within a time, of {len(claims['full'])}", xlabel="ms", xscale="log")
    panels["d"].legend(frameon=False)
    for each in panels.values():
        each.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "models", metavar="FOLDER")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="such as settings.png")
    parser.add_argument("--limit", type=float, default=60, metavar="SECONDS", help="for one setting on one model")
    args = parser.parse_args()
    paths = [path for path in sorted(args.folder.glob("*.onnx")) if path.with_suffix(".truth.json.gz").exists()]
    models = on_models(paths, args.limit)
    if not models["full"]:
        parser.error(f"{args.folder} has no model with recorded runs that every setting finishes")
    claims = {setting: on_claims(setting) for setting in SETTINGS}
    print_table(models, claims)
    if args.plot:
        plot(models, claims, args.plot)
    return int(any(false_statements(models[setting], claims[setting]) for setting in SETTINGS))


if __name__ == "__main__":
    sys.exit(main())
