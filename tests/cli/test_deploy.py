"""`profile`, `diff` and `guard` on the command line."""

import json
import shlex
from pathlib import Path

import onnx
import pytest

import relsolve.onnx
from relsolve.cli import main
from tests.onnx.text_models import model

PAIRS = "(float[%s] x) => (y) <int64[2] to = {-1, %d}> { [pairs] t = Reshape(x, to) y = Relu(x) }"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)
    onnx.save(model(PAIRS % ("n", 2)), "old.onnx")
    onnx.save(model(PAIRS % ("length", 4)), "new.onnx")
    onnx.save(model("(float[n, 4] a, float[5, 2] b) => (y) { y = MatMul(a, b) }"), "bad.onnx")
    Path("main.rel").write_text("def main(x: float32[n]):\n    assert n >= 3\n    return x\n")
    Path("old.json").write_text(relsolve.onnx.infer("old.onnx").contract.to_json())
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_a_format_has_standard_output_to_itself(run):
    status, out, err = run("profile old.onnx --range n=1:9 --format trtexec")
    assert (status, out) == (0, "--minShapes=x:2 --optShapes=x:8 --maxShapes=x:8\n")
    assert "max n moved from 9 to 8: Reshape `pairs` requires n % 2 == 0" in err


def test_only_onnxruntimes_format_takes_sizes_that_the_specification_forbids(run):
    onnx.save(model("(float[1, 1, n] x) => (y) { y = MaxPool<kernel_shape = [4], strides = [4]>(x) }"), "pool.onnx")
    assert run("profile pool.onnx --range n=1:9 --format openvino")[1] == "x[1,1,4..9]\n"
    assert '"trt_profile_min_shapes": "x:1x1x1"' in run("profile pool.onnx --range n=1:9 --format onnxruntime")[1]
    assert "x:1x1x4" in run("profile pool.onnx --range n=1:9 --format onnxruntime --portable")[1]


def test_a_profile_as_json(run):
    record = json.loads(run("profile main.rel --range n=1:4:9 --json")[1])
    assert record["min"] == {"sizes": {"n": 3}, "shapes": {"main.x": [3]}} and record["between"] is True


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("profile old.onnx --range n=3", 1, "no size runs with n == 3"),
        ("profile bad.onnx --range n=3", 1, "inner dimensions agree"),
        ("profile old.onnx", 2, "give a range for `n`"),
        ("profile old.onnx --range n=1-9", 2, "expected NAME=MIN[:OPT]:MAX"),
        ("profile old.onnx --range n=2:4 --range n=2:6", 2, "--range gives `n` both"),
        ("profile old.onnx --range n=2:4,n=2:6", 2, "--range gives `n` both"),
        ("profile old.onnx --range n=1:2:3:4", 2, "expected NAME=MIN[:OPT]:MAX"),
        ("guard old.json", 2, "old.json: this is a stored contract"),
        ("diff old.json new.onnx --dim n=4", 2, "a stored contract takes no"),
        ("diff old.onnx gone.onnx", 2, "gone.onnx: no such file"),
        ("diff old.onnx new.onnx --trace old.onnx", 2, "name another file"),
        ("guard old.onnx -o old.onnx", 2, "name another file"),
    ],
)
def test_what_is_refused(line, status, message, run):
    found, out, err = run(line)
    assert (found, out) == (status, "") and message in err


def test_diff(run):
    assert run("diff old.onnx new.onnx")[:2] == (1, "lost       n=2: now Reshape `pairs` requires length % 4 == 0\n")
    assert run("diff new.onnx old.onnx")[0] == 0
    assert run("diff old.onnx new.onnx --assume 'n % 8 == 0'")[:2] == (
        0,
        "the same inputs run, and give the same types\n",
    )
    record = json.loads(run("diff old.onnx new.onnx --json")[1])
    assert not record["ok"] and record["changes"][0]["shapes"] == {"x": [2]}


def test_a_stored_contract_stands_for_either_program(run):
    assert run("diff old.json new.onnx") == run("diff old.onnx new.onnx")
    assert run("diff new.onnx old.json") == run("diff new.onnx old.onnx")


def test_the_file_that_is_unusable_is_the_one_named(run):
    assert json.loads(run("diff gone.onnx new.onnx --json")[1])["file"] == "gone.onnx"


def test_a_guard_is_written_only_for_a_program_that_runs(run):
    assert run("guard old.onnx -o guard.py") == (0, "", "")
    written = Path("guard.py").read_text()
    assert run("guard old.onnx")[1] == written and "size['n'] % 2 == 0" in written
    assert run("guard bad.onnx -o guard.py")[0] == 1 and Path("guard.py").read_text() == written
