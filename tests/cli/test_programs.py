"""`relsolve check`, `infer` and `explain`."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import onnx
import onnxruntime
import pytest

from relsolve.cli import main
from relsolve.cli.sizes import shape_option
from tests.onnx.text_models import model
from tests.oracles.onnx.truth import DATA

SKIP = """(float[batch, 3, height] "image:0") => (y) {
    [down] small = MaxPool<kernel_shape = [4], strides = [4]>("image:0")
    again = Concat<axis = 2>(small, small, small, small)
    [skip] y = Concat<axis = 1>("image:0", again)
}"""
LOOSE = "(float[] x, float[?, 2] w) => (y) { y = MatMul(x, w) }"
PROGRAM = """\
def pairs(x: float32[n, 3], y: float32[2*m, 3]):
    both = tensor.concat((x, y), axis=0)
    return tensor.reshape(both, (-1, 6))
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of small programs; gives the status and all that was printed."""
    monkeypatch.chdir(tmp_path)
    onnx.save(model(SKIP), "skip.onnx")
    onnx.save(model(LOOSE), "loose.onnx")
    onnx.save(model("(float[n, 4] a, float[5, 2] b) => (y) { y = MatMul(a, b) }"), "bad.onnx")
    Path("pairs.rel").write_text(PROGRAM)

    def run(line):
        status = main(shlex.split(line))
        return status, "".join(capsys.readouterr())

    return run


HEADING = """\
          inputs    image:0: float32[batch, 3, height]
          outputs   y: float32[batch, 6, height]"""
CONTRACT = """\
          requires  height >= 4       Concat `skip`
                    height % 4 == 0   Concat `skip`"""
OUTPUTS = {
    "check skip.onnx": (
        0,
        f"""\
        skip.onnx: ok
{HEADING}
{CONTRACT}
        """,
    ),
    "check skip.onnx --shape image:0:2x3x9": (
        1,
        f"""\
        skip.onnx: fails
{HEADING}
{CONTRACT}
        error: Concat `skip` fails at height=9: it requires that other dimensions agree
          image:0: float32[2, 3, 9]
                                 ^ from input `image:0`, axis 2
          again:   float32[2, 3, 8]
                                 ^ from Concat `again`, axis 2
          The contract requires height % 4 == 0.
          height=9 fails; 8 and 12 work.
        """,
    ),
    "check skip.onnx --strict --assume '4 <= height <= 64'": (
        1,
        f"""\
        skip.onnx: fails
{HEADING}
          assumes   4 <= height <= 64
          requires  height % 4 == 0   Concat `skip`
        error: Concat `skip` requires height % 4 == 0, which the assumptions don't imply
          It fails at batch=1, height=5.
        """,
    ),
    "check skip.onnx --strict --assume 'height >= 1 and height % 8 == 0' --assume 'bacth >= 1'": (
        0,
        f"""\
        skip.onnx: ok
{HEADING}
          assumes   height >= 1 and height % 8 == 0, bacth >= 1
          requires  nothing more
        warning: in an assumption, no dim is named `bacth`; did you mean `batch`?
        """,
    ),
    "check pairs.rel --shape x:3x3": (
        1,
        """\
        pairs.rel: fails
          def pairs(x: float32[n, 3], y: float32[2*m, 3]) -> float32[m + n//2, 6]
            requires  n % 2 == 0   reshape on line 3
        pairs.rel:3:12: error: reshape fails at n=3: it requires that the other target dimensions divide the \
number of elements
          3 |     return tensor.reshape(both, (-1, 6))
            |            ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
          pairs.both: float32[2*m + 3, 3]
                              ^^^^^^^ from concat `both`, axis 0
          The contract requires n % 2 == 0.
          n=3 fails; 2 and 4 work.
        """,
    ),
    "infer skip.onnx --dim height=8": (
        0,
        """\
        image:0: float32[batch, 3, 8]
        small: float32[batch, 3, 2]
        again: float32[batch, 3, 8]
        y: float32[batch, 6, 8]
        """,
    ),
    "infer loose.onnx --shape x:[7,5],w:5,2": (0, "x: float32[7, 5]\nw: float32[5, 2]\ny: float32[7, 2]\n"),
    "explain skip.onnx again --portable": (
        0,
        """\
        again: float32[batch, 3, height], from Concat `again`
          axis 0: batch           from input `image:0`, axis 0
          axis 1: 3               from input `image:0`, axis 1
          axis 2: height          wherever the program runs, the same as
                  4*(height//4)   from Concat `again`, axis 2
                  height//4       from MaxPool `down`, axis 2
                  height          from input `image:0`, axis 2
        """,
    ),
    "explain skip.onnx height": (
        0,
        """\
        height: a dim of `image:0` axis 2
          the contract requires
            height >= 4       Concat `skip`
            height % 4 == 0   Concat `skip`
          because, in the order in which the operators run,
            height >= 1       MaxPool `down` requires that the window fits in the padded input
            height >= 4       Concat `skip` requires that other dimensions agree
            height % 4 == 0   Concat `skip` requires that other dimensions agree
        """,
    ),
    "explain skip.onnx batch": (0, "batch: a dim of `image:0` axis 0\n  The contract requires nothing of it.\n"),
}


@pytest.mark.parametrize(("line", "expected"), OUTPUTS.items(), ids=OUTPUTS)
def test_output_and_status(run, line, expected):
    assert run(line) == (expected[0], dedent(expected[1]))


UNUSABLE = {
    "check none.onnx": "none.onnx: no such file or directory",
    "check skip.onnx --dim heigth=8": "no dim is named `heigth`; did you mean `height`?",
    "check skip.onnx --dim zzz=8": "no dim is named `zzz`; choose from `batch` or `height`",
    "check skip.onnx --shape image:1x3x8": "no input is named `image`; did you mean `image:0`?",
    "check skip.onnx --dim height=-4": "`height` is a size, so it can't be -4",
    "check skip.onnx --dim height=4 --dim height=8": "--dim gives `height` both 4 and 8",
    "check skip.onnx --dim height=8 --assume height>8": "the sizes contradict the assumptions: height >= 9",
    "check skip.onnx --dim height": "argument --dim: expected NAME=INT",
    "check skip.onnx --dim height=99999999999999999999": "argument --dim: a size must be below 2**63",
    "check skip.onnx --shape image:0:1x?x8": "argument --shape: a dim is a size, a name, a formula or _",
    "check skip.onnx skip.onnx --plugin none.py": "none.py: no such file or directory",
    "check skip.onnx -j 0": "--jobs must be at least 1",
    "explain skip.onnx agian": "no value, dim or node is named `agian`; did you mean `again`?",
}


@pytest.mark.parametrize(("line", "message"), UNUSABLE.items(), ids=UNUSABLE)
def test_unusable_input_gets_one_line(run, line, message):
    status, printed = run(line)
    assert (status, printed.count("\n")) == (2, 1)
    assert printed.startswith(f"relsolve: error: {message}")


@pytest.mark.parametrize(
    ("name", "length"), [("empty.onnx", 0), ("cut.ONNX", 60), ("model.rel", None), ("model.txt", 60)]
)
def test_a_file_that_is_no_model_gets_one_line(run, name, length):
    Path(name).write_bytes(Path("skip.onnx").read_bytes()[:length])
    status, printed = run(f"check {name}")
    assert (status, printed.count("\n")) == (2, 1) and name in printed


@pytest.mark.parametrize("command", ["check blank.rel", "prove --file blank.jsonl"])
def test_a_blank_file_does_not_pass(run, command):
    Path(name := command.split()[-1]).write_text("\n")
    status, printed = run(command)
    assert (status, printed.count("\n")) == (2, 1) and printed.count(name) == 1


SHAPES = {
    "x:1x3x8": [("x", (1, 3, 8))],
    "x:1,3,8": [("x", (1, 3, 8))],
    "x:[1, 3, 8]": [("x", (1, 3, 8))],
    "input:0:1x3": [("input:0", (1, 3))],
    "'input:0':7": [("input:0", (7,))],
    "a:1x2,b:0:3x4": [("a", (1, 2)), ("b:0", (3, 4))],
    "a:[1,2] b:[]": [("a", (1, 2)), ("b", ())],
    "a:1,2,b:scalar": [("a", (1, 2)), ("b", ())],
}


@pytest.mark.parametrize(("text", "expected"), SHAPES.items(), ids=SHAPES)
def test_spellings_of_a_shape(text, expected):
    assert shape_option(text) == expected


def test_json_has_the_failing_and_the_nearest_sizes(run):
    status, printed = run("check loose.onnx --json --shape x:7x5 --shape w:6x2")
    record = json.loads(printed)
    (error,) = record["diagnostics"]
    assert (status, record["ok"], [each["condition"] for each in record["requires"]]) == (1, False, ["w_0 == x_1"])
    assert (error["code"], error["node"]) == ("illegal-size", "y")
    assert (error["sizes"], error["nearest"]) == ({"x_0": 7, "x_1": 5, "w_0": 6}, {"x_0": 7, "x_1": 5, "w_0": 5})


def test_sizes_that_pass_make_the_model_static(run):
    assert run("infer skip.onnx --shape image:0:2x3x8 -o static.onnx") == (0, "")
    graph = onnx.load("static.onnx").graph
    shapes = [[dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in (*graph.input, *graph.output)]
    (y,) = onnxruntime.InferenceSession("static.onnx").run(None, {"image:0": np.zeros((2, 3, 8), np.float32)})
    assert shapes == [[2, 3, 8], list(y.shape)]


def test_a_size_is_written_into_a_formula(run):
    assert run(f"infer {DATA}/cases/dim-param-is-expression.onnxtxt --dim past=3 -o out.onnx")[0] == 0
    inputs = json.loads(run("check out.onnx --json")[1])["inputs"]
    assert inputs == {"cache": "float32[3, 4]", "new": "float32[seq, 4]", "mask": "float32[seq + 3, 1]"}


@pytest.mark.parametrize("options", ["bad.onnx", "skip.onnx --dim height=9", "skip.onnx --strict"])
def test_nothing_is_written_after_an_error(run, options):
    status, printed = run(f"infer {options} -o out.onnx")
    assert status == 1 and printed.endswith("out.onnx was not written\n") and not Path("out.onnx").exists()


def test_alike_inputs_share_a_line(run):
    printed = run(f"check {DATA}/models/llama_past_dy23.onnx")[1]
    assert "past_key_values.{0..15}.key: float32[batch, 2, past, 16]" in printed and printed.count("\n") <= 12


def test_a_gap_is_reported_with_its_node(run):
    onnx.save(model("(float[n] x) => (y) { [odd] y = test.Odd(x) }", '"" : 21, "test" : 1'), "odd.onnx")
    assert "\n  shortfall at Odd `odd`: the operator is unknown\n" in run("check odd.onnx")[1]


def test_explain_says_where_a_type_was_lost(run):
    odd = "(float[n] x) => (z) { [odd] y = test.Odd(x) z = Relu(y) }"
    onnx.save(model(odd, '"" : 21, "test" : 1'), "odd.onnx")
    assert run("explain odd.onnx z")[1].endswith("\n  Its shape is unknown from Odd `odd` on.\n")
    status, printed = run("explain bad.onnx y")
    assert status == 1 and "\n  It has no type, because MatMul `y` can't run.\nerror: " in printed


def test_explain_as_json_has_the_chain(run):
    (value,) = json.loads(run("explain skip.onnx down --json --portable")[1])["explanation"]["values"]
    chain = [(link["dim"], link["value"], link["node"]) for link in value["axes"][2]["chain"]]
    assert chain == [("height//4", "small", "down"), ("height", "image:0", None)]


def test_a_problem_takes_sizes_too(run):
    problem = Path(__file__).parents[2] / "docs" / "examples" / "projection.json"
    status, printed = run(f"check {problem} --shape x:2x7x60")
    assert status == 1 and "width=60 fails; 64 works." in printed
    assert "heads: float32[2, 7, 4, 8]\n" in run(f"infer {problem} --shape x:2x7x64")[1]


def test_names_stay_text(run):
    hostile = model("(float[n, 4] a, float[5, 2] b) => (y) { y = MatMul(a, b) }")
    hostile.graph.node[0].name = hostile.graph.input[0].name = hostile.graph.node[0].input[0] = "\x1b[2J\nerror: forged"
    onnx.save(hostile, "hostile.onnx")
    for line in ("check hostile.onnx", "infer hostile.onnx", "explain hostile.onnx y", "explain hostile.onnx n"):
        printed = run(line)[1]
        assert "\x1b" not in printed and "\nerror: forged" not in printed and "\\x1b[2J\\nerror: forged" in printed


def test_colour_is_for_terminals(run, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b" not in run("check bad.onnx")[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[1;31merror:\x1b[0m" in run("check bad.onnx")[1]


def _process(*arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment, timeout=120)


def test_many_files_keep_their_order_and_outlive_a_bad_one(run):
    Path("fatal.py").write_text(
        dedent("""\
            import os, relsolve

            @relsolve.relation("test.Fatal")
            def fatal(r: relsolve.Reporter, x: relsolve.Tensor, out: relsolve.Tensor) -> None:
                os._exit(9)
            """)
    )
    onnx.save(model("(float[n] x) => (y) { y = test.Fatal(x) }", '"" : 21, "test" : 1'), "fatal.onnx")
    files = ["skip.onnx", "none.onnx", "fatal.onnx", "bad.onnx", "pairs.rel"]
    done = _process("-m", "relsolve", "check", "--json", "-j2", "--plugin", "fatal.py", *files)
    records = list(map(json.loads, done.stdout.splitlines()))
    assert [(each["file"], each["ok"]) for each in records] == [(name, name in files[::4]) for name in files]
    assert (done.returncode, done.stderr.count("\n")) == (2, 2) and "died" in records[2]["error"]


def test_a_tally_follows_several_files(run):
    assert "\n3 files: 1 ok, 1 failed, 1 unusable\n" in run("check skip.onnx bad.onnx none.onnx")[1]


def test_a_plugin_that_raises_is_one_line(run):
    Path("broken.py").write_text("x = 1\nraise KeyError('k')\n")
    assert run("check skip.onnx --plugin broken.py") == (
        2,
        "relsolve: error: broken.py:2: the plugin raised KeyError: 'k'\n",
    )


def test_the_usual_path_imports_nothing_heavy():
    script = f"""
import sys
from relsolve.cli import main
main(["check", "--json", r"{DATA}/models/t5_encoder_ts13.onnx"])
main(["check", r"{DATA}/models/unet_dy18.onnx"])
print(sorted({{"z3", "pydantic", "networkx", "multiprocessing"}} & set(sys.modules)))
"""
    assert _process("-c", script).stdout.splitlines()[-1] == "[]"
