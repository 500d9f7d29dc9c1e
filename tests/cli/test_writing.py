"""No command destroys a file that it wasn't told to write, or leaves one behind."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import relsolve
import relsolve.onnx
from relsolve.cli import main
from tests.onnx.text_models import model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    proto = model("(uint8[n, 4] x) => (y) { y = Add(x, w) }")
    weights = proto.graph.initializer.add(name="w", data_type=2, dims=[4], data_location=1)
    weights.external_data.add(key="location", value="weights")
    Path("weights").write_text("text")  # so that only the model says what this file is
    for name in ("a.onnx", "b.onnx", "blob", "model.json", "model.onnxtxt"):
        onnx.save(proto, name)
    Path("link.dot").symlink_to("model.onnxtxt")
    Path("problem.json").write_text('{"version": 1, "types": {"graph": "float32[n]"}}')
    Path("f.rel").write_text("def f(x: float32[n]):\n    return x\n")
    Path("plugin.py").write_text("# no relations\n")
    Path("out").mkdir()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


REFUSED = [
    "check --trace a.onnx b.onnx",
    "check b.onnx --trace blob",
    "check b.onnx --trace model.json",
    "check b.onnx --trace problem.json",
    "check b.onnx --trace f.rel",
    "check b.onnx --trace weights",
    "check b.onnx --plugin plugin.py --trace plugin.py",
    "check b.onnx --plugin plugin.py --trace out",
    "smtlib b.onnx -o b.onnx",
    "smtlib b.onnx -o a.onnx",
    "smtlib b.onnx -o weights",
    "smtlib b.onnx --plugin plugin.py -o plugin.py",
    "graph b.onnx -o link.dot",
    "infer b.onnx -o weights",
    "infer b.onnx -o f.rel",
    "infer b.onnx --plugin plugin.py -o plugin.py",
    "infer f.rel -o a.onnx",
    "infer f.rel -o nowhere/f.rel",
]


@pytest.mark.parametrize("line", REFUSED)
def test_a_refusal_names_the_file_and_changes_nothing(line, capsys):
    before, words = contents(), shlex.split(line)
    target = words[words.index("-o" if "-o" in words else "--trace") + 1]
    assert main(words) == 2
    assert capsys.readouterr().err.startswith(f"relsolve: error: {target}: ")
    assert contents() == before


def test_python_spares_the_same_files():
    before = contents()
    for name in ("a.onnx", "weights"):
        with pytest.raises(relsolve.InputError, match=name), relsolve.tracing(name):
            relsolve.onnx.infer("b.onnx")
    with pytest.raises(relsolve.InputError, match=r"link\.dot"):
        relsolve.write_graph(relsolve.constraint_graph(relsolve.onnx.infer("b.onnx")), "link.dot")
    assert contents() == before


@pytest.mark.parametrize("trace", ["out/typed", "out/weights"])
def test_a_trace_does_not_replace_what_the_command_wrote(trace):
    assert main(["infer", "b.onnx", "-o", "out/typed", "--trace", trace]) == 2
    assert onnx.load("out/typed").graph.initializer[0].raw_data == b"text"


@pytest.mark.parametrize("line", ["check b.onnx --trace t.json", "smtlib b.onnx -o s", "graph b.onnx -o g.graphml"])
def test_a_report_replaces_an_earlier_one(line):
    assert main(line.split()) == main(line.split()) == 0


@pytest.mark.parametrize(("name", "inputs"), [("model.json", ["x"]), ("problem.json", ["graph"])])
def test_json_is_a_model_or_a_problem_by_what_it_holds(name, inputs, capsys):
    assert main(["check", name, "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["inputs"]) == inputs


def python(script, **options):
    command = [sys.executable, "-c", f"import os, resource, signal, sys; from relsolve.cli import main; {script}"]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=60, **options)


def test_sigterm_leaves_no_draft():
    before = contents()
    done = python(
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM);"
        "main('infer b.onnx -o out/typed.onnx --trace trace'.split())"
    )
    assert (done.returncode, done.stderr, contents()) == (-signal.SIGTERM, "", before)


def test_a_failed_write_names_the_file():
    before = contents()
    done = python("resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8)); sys.exit(main('smtlib f.rel -o s'.split()))")
    assert (done.returncode, done.stderr, contents()) == (2, "relsolve: error: s: file too large\n", before)


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_a_log_that_takes_standard_output_is_added_to():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        python("main('smtlib f.rel -o /dev/stdout'.split())", stdout=log)
    text = Path("log").read_text()
    assert text.startswith("earlier\n") and "(check-sat)" in text
