"""Formulas for memory, against counts that use none."""

import itertools
import json
import math
import random

import numpy as np
import pytest

import relsolve
from relsolve import InputError, Memory, Result, Solver, Span, evaluate, nbytes, parse_dim, parse_type
from relsolve.cli import main
from relsolve.result.result import Step
from tests.lab.direct_count import counted, sizes_of
from tests.lab.programs import BERT, CLASH, EXAMPLES, UNET, checked, program
from tests.oracles.onnx.truth import DATA, load, truth_of

NAMES = ["bert_dy18", "crnn_ts13", "fpn_nms_ts13", "gnn_dy18", "llama_past_dy23", "script_greedy_ts13", "yolo_ts17"]
DIMS = ["1", "3", "a", "b", "a + b", "2*a", "(a + 1)//2", "a//2", "a*b", "max(a - b, 0)", "min(b, 2)", "a % 2"]
BYTES = {"bool": 1, "float16": 2, "float32": 4}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("float32[batch, 3, n]", "12*batch*n"),
        ("bool", "1"),
        ("complex128[0, n]", "0"),
        ("int4[n]", "(n + 1)//2"),
        ("(int64[n], float16[n, n])", "2*n**2 + 8*n"),
        ("()", "0"),
        *[(each, None) for each in ("string[n]", "float32[...]", "Tensor[n]", "float32[_]", "(bool, Tensor)")],
    ],
)
def test_the_bytes_of_a_type(given, expected):
    assert str(nbytes(parse_type(given))) == str(expected and parse_dim(expected))


@pytest.mark.parametrize("name", NAMES)
def test_the_formulas_match_a_direct_count_of_each_recorded_run(name):
    path = DATA / f"models/{name}.onnx"
    graph, truth, result = load(path).graph, truth_of(path), checked(path)
    memory = Memory(result)
    assert memory.unsized == []
    for run in truth["runs"]:
        assert memory.at(sizes_of(result, run)) == (*counted(graph, run, truth["dtypes"]), True)


@pytest.mark.parametrize("seed", range(60))
def test_dropping_terms_changes_the_peak_of_a_random_program_at_no_legal_size(seed):
    rng = random.Random(seed)
    assumed = rng.choice(["a >= 0", "a >= 1 and b >= 1", "a % 2 == 0", "a >= b + 2", "a == b", "b <= 2"])
    values = {f"v{i}": (rng.choice(list(BYTES)), rng.choices(DIMS, k=rng.randrange(4))) for i in range(14)}
    names = list(values)
    steps = [Step("op", Span(), tuple(rng.choices(names[:i][-3:], k=2)), (names[i],)) for i in range(1, len(names))]
    types = {name: relsolve.TensorType(dtype, map(parse_dim, dims)) for name, (dtype, dims) in values.items()}
    memory = Memory(Result(Solver([assumed]), types, names[:1], names[-1:], lambda: steps))
    for a, b in itertools.product(range(7), repeat=2):
        if eval(assumed, sizes := {"a": a, "b": b}):
            size = {
                n: BYTES[dtype] * math.prod(eval(dim, sizes) for dim in dims) for n, (dtype, dims) in values.items()
            }
            live = [
                [name for name in names[: i + 1] if any(name in step.inputs for step in steps[i:])] + [names[i + 1]]
                for i in range(len(steps))
            ]
            assert evaluate(memory.peak, {"a": a, "b": b}) == max(sum(map(size.get, each)) for each in live)


def test_the_formulas_are_compact():
    assert str(Memory(checked(UNET)).peak) == "64*batch*height*width"
    # Each of its layers could hold the peak, but only the first and the last need to be named.
    assert len(Memory(checked(DATA / "models/llama_past_dy23.onnx")).peaks) <= 6


def test_a_grid_of_sizes_says_which_are_legal():
    memory, heights = Memory(checked(UNET)), np.array([16, 17, 1 << 40])
    usage = memory.at({"batch": np.array([[1], [1 << 30]]), "height": heights, "width": 16})
    assert usage.peak.tolist() == [[64 * batch * int(height) * 16 for height in heights] for batch in (1, 1 << 30)]
    assert usage.legal.tolist() == [[True, False, True]] * 2


def test_a_value_of_unknown_size_is_named():
    assert Memory(checked(DATA / "models/sklearn_pipeline.onnx")).unsized == ["output_probability"]


def test_each_function_has_its_own_dims_and_its_own_formula(tmp_path):
    text = """
def f(x: float32[n], k: int):
    y = tensor.concat((x, x), axis=0)
    return tensor.sum(y)

@requires(n == 2)
def g(x: int8[n]):
    return x + x
"""
    result = program(tmp_path, text)
    f, g = Memory(result, "f"), Memory(result, "g")
    assert [f.at({"n": n})[:2] for n in (0, 5)] == [(4, 4), (64, 60)]
    assert (g.total, g.peak) == (4, 4)
    with pytest.raises(InputError, match="name one of the functions: f or g"):
        Memory(result)


def test_what_cannot_be_measured_is_refused():
    with pytest.raises(InputError, match="ill-typed"):
        Memory(checked(CLASH))
    with pytest.raises(InputError, match="no size is given for seq"):
        Memory(checked(BERT)).at({"batch": 1})
    with pytest.raises(InputError, match="no function is named `main`"):
        Memory(checked(BERT), "main")


def test_the_command_gives_numbers_once_the_dims_are_fixed(capsys):
    assert main(["memory", str(EXAMPLES / "projection.json"), "--dim", "batch=2", "--dim", "seq=3", "--json"]) == 0
    x, w, y = 4 * 2 * 3 * 64, 4 * 64 * 32, 4 * 2 * 3 * 32
    expected = {"total": str(x + w + 3 * y), "peak": str(x + w + y), "peak_at": ["project"], "unsized": []}
    assert json.loads(capsys.readouterr().out)["memory"] == expected
    assert main(["memory", str(CLASH)]) == 1
    assert capsys.readouterr().out.startswith("error:")
