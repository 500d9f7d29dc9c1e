"""Threads, long-lived processes, hash seeds, interruptions and input past the limits."""

import gc
import json
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import relsolve.onnx
from benchmarks import generated
from relsolve import InputError, parse_condition, parse_dim, parse_type, same
from relsolve.cli import main
from relsolve.dims import interning
from tests.onnx.text_models import model
from tests.oracles.onnx.truth import DATA, MODELS
from tests.oracles.random_notation import random_condition, random_dim

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "relsolve"]


def summary(result):
    return str(result.types), [str(each) for each in (*result.contract.requires, *result.diagnostics)]


def test_solvers_in_different_threads_do_not_disturb_each_other():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(lambda path: summary(relsolve.onnx.infer(path)), sorted(MODELS * 2)))
    finally:
        sys.setswitchinterval(interval)
    assert together[::2] == together[1::2] == [summary(relsolve.onnx.infer(path)) for path in MODELS]


def test_results_come_back_from_a_process_pool():
    path = DATA / "models/unet_dy18.onnx"
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert summary(pool.submit(relsolve.onnx.infer, path).result()) == summary(relsolve.onnx.infer(path))


def blocks_gained_over_a_thousand_models():
    # The tables drop their dead in batches; smaller batches let a short run tell that from a leak.
    interning._SMALLEST_SWEEP = 64
    for table in [each for each in gc.get_objects() if type(each) is interning.InternTable]:
        table._sweep()

    def live_after(numbers):
        for i in numbers:
            graph = f"""(float[1, 1, n{i}] x, float[1, 1, {i + 1}] w) => (float[] y)
                {{ h = Conv<strides = [2]>(x, w) y = Concat<axis = 2>(h, x) }}"""
            assert relsolve.onnx.infer(model(graph)).contract.holds({f"n{i}": i + 1})
        gc.collect()
        return sys.getallocatedblocks()

    settled = live_after(range(100))
    return live_after(range(100, 1100)) - settled


def test_a_process_that_checks_many_different_models_does_not_grow():
    # A process of its own: a batch is as large as what other tests have left alive.
    script = "from tests.test_steadiness import *; print(blocks_gained_over_a_thousand_models())"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True)
    assert int(done.stdout) < 20_000


def test_output_is_the_same_under_any_hash_seed():
    paths = [DATA / "models" / f"{name}.onnx" for name in ("yolo_ts17", "t5_encoder_ts13", "script_attention_ts14")]
    script = (
        "import sys; from relsolve.cli import main; [main([c, f]) for f in sys.argv[1:] for c in ('check', 'infer')]"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", script, *paths],
            env={**os.environ, "PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


SMALL_STRESS = {name: build for name, build in generated.STRESS.items() if "0,000" not in name}


@pytest.mark.parametrize(
    "build", [*SMALL_STRESS.values(), lambda: generated.no_repeated_shape(3000)], ids=[*SMALL_STRESS, "long"]
)
def test_deep_and_wide_graphs_get_their_exact_shape(build):
    proto = build()
    result = relsolve.onnx.infer(proto)
    expected = parse_type(f"float32[{', '.join(f'({dim})' for dim in json.loads(proto.doc_string))}]")
    assert (result.ok, result.types[result.outputs[0]]) == (True, expected)
    assert all(same(parse_dim(str(dim)), dim) for dim in expected.shape)


def test_a_formula_past_the_size_limit_is_unknown_and_no_error():
    squarings = " ".join(f"d{i + 1} = Mul(d{i}, d{i})" for i in range(40))
    graph = (
        f"(float[a, b, c] x) => (float[] y) {{ s = Shape(x) d0 = ReduceSum(s) {squarings} y = ConstantOfShape(d40) }}"
    )
    result = relsolve.onnx.infer(model(graph))
    assert result.ok and result.contract.gaps


def test_a_closed_pipe_is_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "infer", ROOT / "docs/examples/bert_dy18.onnx"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_is_no_traceback(tmp_path):
    plugin = tmp_path / "slow.py"
    plugin.write_text("import time\nprint('started', flush=True)\ntime.sleep(60)\n")
    command = [*COMMAND, "check", "--plugin", plugin, ROOT / "docs/examples/bert_dy18.onnx"]

    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=interruptible) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)


PAST_THE_LIMITS = {
    "nested.rel": "def f(x: float32[n]):\n    return " + "(" * 10_000 + "x" + ",)" * 10_000,
    "power.rel": "def f(x: float32[(a + b + c + d)**200]):\n    return x",
    "tower.rel": "def f(x: float32[9**9**9]):\n    return x",
    "nested.json": "[" * 100_000,
    "power.json": '{"version": 1, "types": {"x": "float32[(a + b + c + d)**200]"}}',
    "nested.onnxtxt": "g (" + "seq(" * 100_000,
}


def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, text in PAST_THE_LIMITS.items():
        (tmp_path / name).write_text(text)
    script = """import resource, sys
from relsolve.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
print([main(["check", name]) for name in sys.argv[1:]])"""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", script, *PAST_THE_LIMITS]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == str([2] * len(PAST_THE_LIMITS))
    assert sum(line.startswith("relsolve:") for line in done.stderr.splitlines()) == len(PAST_THE_LIMITS)
    assert "Traceback" not in done.stderr


def mutated(rng, text):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        scrap = rng.choice(
            [*"()[]{},:*/-_.'\"\\\n\0é", "", "", " if ", "**", "1e9", "0", "lambda", "...", text[start // 2 : start]]
        )
        text = text[:start] + scrap + text[start + rng.randint(0, 3) :]
    return text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("parse", [parse_condition, parse_dim, parse_type])
def test_damaged_notation_is_read_or_refused(parse):
    rng, refused = random.Random(0), 0
    for _ in range(1500):
        text = random_condition(rng) if parse is parse_condition else random_dim(rng)
        try:
            str(parse(mutated(rng, f"(f32[{text}, 3], List[Ref[i8]])" if parse is parse_type else text)))
        except InputError:
            refused += 1
    assert 0 < refused < 1500


@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/examples/*.[rj][es]*")), ids=lambda path: path.name)
def test_a_damaged_program_gets_a_status(path, tmp_path, capsys):
    rng, copy = random.Random(0), tmp_path / path.name
    statuses = set()
    for _ in range(150):
        copy.write_text(mutated(rng, path.read_text()))
        statuses.add(main(["check", str(copy)]))
    assert 2 in statuses and statuses <= {0, 1, 2}
    assert " raised " not in capsys.readouterr().err


def test_weights_are_freed_without_waiting_for_the_collector():
    script = """import gc, resource, sys, onnx, relsolve.onnx
model = onnx.load(sys.argv[1], load_external_data=False)
model.graph.initializer.add(name="heavy", data_type=2, dims=[20 << 20], raw_data=bytes(20 << 20))
data = model.SerializeToString()
gc.disable()
for _ in range(8):
    relsolve.onnx.infer(data).diagnostics, relsolve.onnx.infer_shapes(data).ir_version
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""
    command = [sys.executable, "-c", script, DATA / "models/script_attention_ts14.onnx"]
    first, *_, last = map(int, subprocess.run(command, capture_output=True, check=True).stdout.split())
    assert last < 1.3 * first
