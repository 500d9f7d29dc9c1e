"""Time relsolve through each interface, beside its peers, and write the tables and the plot of docs/performance.md.

python -m benchmarks.performance [FOLDER] [--only SECTION]... [--docs DIR]

FOLDER holds `.onnx` models, with their recorded runs for `precision`; by default, those of the tests. Needs matplotlib.
A peer that is not installed (tract, onnx-shape-inference; sympy for onnxruntime's) is left out.
"""

import argparse
import contextlib
import io
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import timeit
import warnings
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import onnx

import relsolve.cli
import relsolve.onnx
from benchmarks import generated
from benchmarks.onnx_peers import TOOLS, best_times, precision, relsolve_from_a_file, timed, tract_from_a_file
from relsolve import parse_dim, same

ROOT = Path(__file__).parents[1]
BERT = ROOT / "docs/examples/bert_dy18.onnx"
LARGE = 5_000
PEAK = "import re; print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"


def table(*rows):
    head, *body = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([head, "| --- " * len(rows[0]) + "|", *body])


class Benchmark:
    def __init__(self, models, docs, scratch):
        self.models, self.docs, self.scratch = models, docs, scratch
        # An installed package has its bytecode, so the processes get somewhere to keep theirs.
        self.environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch), "PYTHONDONTWRITEBYTECODE": ""}

    def process(self, *arguments):
        """What a Python process prints, and the seconds from its start to its end."""
        start = timeit.default_timer()
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], env=self.environment, capture_output=True, text=True
        )
        if done.stderr:
            raise RuntimeError(done.stderr)
        return done.stdout, timeit.default_timer() - start

    def saved(self, name, contents):
        path = self.scratch / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents.SerializeToString())
        return path

    def peers(self):
        sizes = {path: len(onnx.load(path, load_external_data=False).graph.node) for path in self.models}
        times = {path: best_times(path, TOOLS) for path in sorted(sizes, key=sizes.get)}
        self.plot(sizes, times)
        rows = [("Peer", "Models that it finishes", "Its time over relsolve's", f"Above {LARGE:,} nodes", "Range")]
        for peer in list(TOOLS)[1:]:
            ratios = {path: each[peer] / each["relsolve"] for path, each in times.items() if peer in each}
            large = [ratio for path, ratio in ratios.items() if sizes[path] > LARGE]
            if ratios:
                means = [f"{geometric_mean(each):.2f}x" if each else "" for each in (ratios.values(), large)]
                spread = f"{min(ratios.values()):.2f}x to {max(ratios.values()):.2f}x"
                rows.append((peer, f"{len(ratios)} of {len(times)}", *means, spread))
        return table(*rows)

    def precision(self):
        rows = [("Tool", "Exact shapes", "Models that are wholly exact", "Models with a wrong shape")]
        for tool in TOOLS:
            shares, wrong = zip(*[precision(path, tool) for path in self.models], strict=True)
            rows.append((tool, f"{mean(shares):.1%}", f"{shares.count(1)} of {len(shares)}", sum(wrong)))
        return table(*rows)

    def files(self):
        tools = {"relsolve": relsolve_from_a_file, "tract": tract_from_a_file}
        times = [best_times(path, tools) for path in self.models]
        ratios = [each["tract"] / each["relsolve"] for each in times if "tract" in each]
        if not ratios:
            return "tract finishes none of the models, or is not installed."
        return table(
            ("Models that tract finishes", "Its `load` and `analyse`, over `infer(path).types`", "Range"),
            (
                f"{len(ratios)} of {len(times)}",
                f"{geometric_mean(ratios):.2f}x",
                f"{min(ratios):.2f}x to {max(ratios):.2f}x",
            ),
        )

    def plot(self, sizes, times):
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7.5, 4), layout="constrained")
        axes = figure.subplots()
        for tool, marker in zip(TOOLS, "os^vD", strict=False):
            points = [(sizes[path], each[tool] * 1e3) for path, each in times.items() if tool in each]
            if points:
                axes.loglog(*zip(*points, strict=True), marker, label=tool, markersize=5, alpha=0.85)
        axes.set(xlabel="nodes in the model", ylabel="CPU time (ms)", title="Shape inference, one point for each model")
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
        figure.savefig(self.docs / "performance.png", dpi=110)

    def weights(self):
        path = self.saved("heavy.onnx", generated.transformer(2_000, 1024, shared=False))
        times, size = best_times(path, {name: TOOLS[name] for name in ("relsolve", "onnx")}), path.stat().st_size
        peak = int(
            self.process("-c", f"import relsolve.onnx, sys; relsolve.onnx.infer(sys.argv[1]).types; {PEAK}", path)[0]
        )
        path.unlink()
        return table(
            ("File", "onnx's time over relsolve's", "Peak memory of `infer(path)`, over the file's size"),
            (f"{size / 1e6:.0f} MB", f"{times['onnx'] / times['relsolve']:.1f}x", f"{peak * 1024 / size:.2f}x"),
        )

    def command(self):
        bare = ("-c", "import onnx, sys; onnx.load(sys.argv[1], load_external_data=False)")
        rows = [("Model", "`relsolve check`", "A process that only imports onnx and loads the file")]
        for path in (BERT, max(self.models, key=lambda path: path.stat().st_size)):
            rounds = [[self.process(*each, path)[1] for each in (("-m", "relsolve", "check"), bare)] for _ in range(5)]
            rows.append((f"`{path.stem}`", *[f"{min(each):.2f} s" for each in zip(*rounds, strict=True)]))
        return table(*rows)

    def contracts(self):
        ratios, slowest = [], 0
        for path in self.models:
            model, rounds = onnx.load(path, load_external_data=False), []
            for _ in range(5):
                rounds.append(
                    (
                        timed(relsolve.onnx.infer, model),
                        timed(lambda m: relsolve.onnx.infer(m).contract.requires, model),
                    )
                )
            without, together = map(min, zip(*rounds, strict=True))
            ratios.append(together / without)
            slowest = max(slowest, together - without)
        contract = relsolve.onnx.infer(BERT).contract
        feeds = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], np.ones((2, 128), np.int64))
        call = min(timeit.repeat(lambda: contract.check(feeds), number=1000, repeat=7)) * 1e3
        return table(
            (
                "`infer` with its contract, over `infer` alone",
                "Slowest contract",
                "`contract.check(feeds)`, three inputs",
            ),
            (f"{geometric_mean(ratios):.2f}x", f"{slowest * 1e3:.0f} ms", f"{call:.1f} us"),
        )

    def growth(self):
        jobs = {
            "`check` on `.rel`": lambda size: ["check", self.saved("chain.rel", generated.rel_chain(size))],
            "`check` on a JSON problem": lambda size: [
                "check",
                self.saved("chain.json", generated.problem_chain(size)),
            ],
            "`explain` on ONNX": lambda size: [
                "explain",
                self.saved("chain.onnx", generated.no_repeated_shape(size)),
                f"v{size - 1}",
            ],
            "`prove --file`": lambda size: ["prove", "--file", self.saved("claims.jsonl", generated.claims(size))],
        }
        rows = [("Command", "Each of 100", "Each of 1,000", "Each of 10,000")]
        for name, job in jobs.items():
            costs = []
            for size in (100, 1_000, 10_000):
                arguments = list(map(str, job(size)))
                with contextlib.redirect_stdout(io.StringIO()):
                    costs.append(min(timed(_run_command, arguments) for _ in range(3)) / size)
            rows.append((name, *[f"{cost * 1e6:.0f} us" for cost in costs]))
        return table(*rows)

    def scale(self):
        script = f"""import json, sys, time, onnx, relsolve.onnx
model = onnx.load(sys.argv[1])
start = time.process_time()
dims = relsolve.onnx.infer_shapes(model, strict_mode=True).graph.output[0].type.tensor_type.shape.dim
print(json.dumps([time.process_time() - start, [dim.dim_param or str(dim.dim_value) for dim in dims]]))
{PEAK}"""
        rows = [("Graph", "Exact shape", "Time", "Peak memory of the process")]
        for name, build in generated.STRESS.items():
            model = build()
            printed, peak = self.process("-c", script, self.saved("stress.onnx", model))[0].splitlines()
            seconds, shape = json.loads(printed)
            expected = json.loads(model.doc_string)
            exact = len(shape) == len(expected) and all(map(same, map(parse_dim, shape), map(parse_dim, expected)))
            rows.append((name, "yes" if exact else "no", f"{seconds:.2f} s", f"{int(peak) >> 10} MB"))
        return table(*rows)


def _run_command(arguments):
    if relsolve.cli.main(arguments) > 1:
        raise RuntimeError(f"relsolve {' '.join(arguments)} refused its input")


SECTIONS = ["precision", "peers", "files", "weights", "command", "contracts", "growth", "scale"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "tests/data/models")
    parser.add_argument("--only", action="append", choices=SECTIONS)
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="where to write (default: docs)")
    args = parser.parse_args()
    models = [path for path in sorted(args.folder.glob("*.onnx")) if ".annotated" not in path.suffixes]
    if not models:
        parser.error(f"{args.folder} holds no .onnx file")
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    page = (ROOT / "docs/performance.md").read_text()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(models, args.docs, Path(scratch))
        for section in args.only or SECTIONS:
            text = getattr(benchmark, section)()
            print(text, end="\n\n", flush=True)
            page = re.sub(f"(?s)(<!-- {section} -->).*?(<!-- end -->)", f"\\1\n{text}\n\\2", page)
    (args.docs / "performance.md").write_text(page)


if __name__ == "__main__":
    main()
