"""Folding removes what is computed from sizes, and changes no result."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

import relsolve.onnx
from relsolve import InputError
from relsolve.cli import main
from relsolve.onnx.structure import within
from tests.onnx.text_models import model
from tests.oracles.onnx.runtime import Failed
from tests.oracles.onnx.written import Runner, changes, difference, folding_fault, with_control_flow, written

MODELS = Path(__file__).parents[1] / "data" / "models"
NUMBERS = "int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64 s0 = {0}, int64 s1 = {1}, int64 s2 = {2}"


def graph(body, inputs="float[b, n, 4] x", output="float[] y", more=""):
    return model(f"({inputs}) => ({output}) <{NUMBERS}{more}> {{ {body} }}")


def operators(proto):
    return " ".join(node.op_type for each in within(proto.graph) for node in each.node if node.op_type != "Constant")


def folded(original, *shapes, **options):
    """The folded model, which must give the original's bits for an `x` of each shape."""
    new = written(original, fold=True, **options)
    feeds = [{"x": np.arange(np.prod(shape), dtype=np.float32).reshape(shape)} for shape in shapes]
    runs = [(feed, Runner(original, optimised=False)(feed)) for feed in feeds]
    assert folding_fault(original, new, runs) is None
    assert difference(new, runs) is None
    return new


SIZES = [(2, 3, 4), (1, 1, 4), (0, 3, 4), (2, 0, 4)]
B_AND_N = "r = Relu(x)  s = Shape(r)  b = Gather(s, i0)  n = Gather(s, i1)"
FOLDS = {
    "a known size": ("s = Shape(x)  k = Gather(s, i2)  f = Cast<to = 1>(k)  q = Sqrt(f)  y = Div(x, q)", "Div"),
    "copied dims": (f"{B_AND_N}  t = Concat<axis = 0>(b, n, i2, i2)  y = Reshape(r, t)", "Relu Reshape"),
    "allowzero": (f"{B_AND_N}  t = Concat<axis = 0>(b, n, i2, i2)  y = Reshape<allowzero = 1>(r, t)", "Relu Reshape"),
    "the rest": (
        f"{B_AND_N}  m = Mul(b, n)  k = Gather(s, i2)  t = Concat<axis = 0>(m, k)  y = Reshape<allowzero = 1>(r, t)",
        "Relu Reshape",
    ),
    "no -1 beside what may be 0": (
        f"{B_AND_N}  k = Gather(s, i2)  m = Mul(n, k)  t = Concat<axis = 0>(b, m)  y = Reshape<allowzero = 1>(r, t)",
        "Relu Shape Gather Gather Mul Concat Reshape",
    ),
    "a tensor is built once": (
        """s = Shape(x)  n = Gather(s, s1)  p = Range(s0, n, s1)  r = Relu(x)  t = Shape(r)  m = Gather(t, s1)
        q = Range(s0, m, s1)  a = Gather<axis = 1>(x, p)  y = Gather<axis = 1>(a, q)""",
        "Shape Gather Range Gather Gather",
    ),
    "a decided If": (
        """k = Shape<start = 2>(x)  c = Greater(k, i2)  y = If(c) <
        then_branch = a () => (float[] p) { p = Neg(x) }, else_branch = b () => (float[] q) { q = Abs(x) }>""",
        "Neg",
    ),
    "within a body": (
        """y = Loop(s2, "", x) <body = g (int64 i, bool c, float[] v) => (bool d, float[] w)
        { d = Identity(c)  s = Shape(v)  k = Gather(s, i2)  f = Cast<to = 1>(k)  w = Add(v, f) }>""",
        "Loop Add",
    ),
}


@pytest.mark.parametrize(("body", "left"), FOLDS.values(), ids=FOLDS)
def test_what_is_left(body, left):
    assert operators(folded(graph(body), *SIZES)) == left


def test_a_batch_that_only_onnxruntime_lets_be_empty():
    body = "b = Shape<end = 1>(x)  t = Concat<axis = 0>(b, rest)  y = Reshape<allowzero = 1>(x, t)"
    folded(graph(body, more=", int64[1] rest = {-1}"), (2, 3, 4), (0, 3, 4))


def test_sizes_are_read_from_the_inputs():
    new = folded(graph("c = Concat<axis = 1>(x, x)  y = Shape(c)", output="int64[] y"), *SIZES)
    assert [node.input[0] for node in new.graph.node if node.op_type == "Shape"] == ["x"]


def test_given_sizes_leave_no_computation_unless_it_is_large():
    mask = graph("""s = Shape(x)  n = Gather(s, s1)  p = Range(s0, n, s1)  q = Unsqueeze(p, i1)  c = Less(p, q)
        y = Cast<to = 1>(c)""")
    assert operators(folded(mask, (2, 50, 4), dims={"b": 2, "n": 50})) == ""
    assert operators(folded(mask, (2, 500, 4), dims={"b": 2, "n": 500})) == "Less Cast"


def test_random_tensors_and_weights_stay():
    noise = graph("""s = Shape(x)  z = ConstantOfShape(s)  a = RandomNormalLike(z)  b = RandomNormalLike(z)
        y = Sub(a, b)""")
    assert operators(written(noise, fold=True)).count("RandomNormalLike") == 2
    weighted = graph("a = Neg(w)  b = Neg(w)  y = Add(a, b)", more=", float[8] w = {1, 2, 3, 4, 5, 6, 7, 8}")
    assert operators(written(weighted, fold=True)) == "Neg Neg Add"


def test_a_default_may_still_be_overridden():
    new = written(graph("t = Add(i2, i0)  y = Tile(x, t)", "float[n] x, int64[1] i2"), fold=True)
    assert Runner(new)({"x": np.ones(1, np.float32), "i2": np.array([3])})[0].shape == (3,)


@pytest.mark.parametrize(("dtype", "size"), [(1, 2**24 + 1), (6, 2**32 + 5)], ids=["float32", "int32"])
def test_a_fold_leans_on_no_proviso(dtype, size):
    body = f"r = Relu(x)  s = Shape(r)  f = Cast<to = {dtype}>(s)  t = Cast<to = 7>(f)  y = Sub(t, s)"
    folded(graph(body, output="int64[] y"), (0, size, 4))


def test_a_fold_leans_on_no_assumption():
    original = graph("a = Slice(x, i0, i2)  s = Shape(a)  y = ConstantOfShape(s)")
    folded(original, *SIZES, assume=["b >= 2"])


def test_a_branch_that_data_choose_still_fails():
    body = """y = If(c) <then_branch = a () => (float[] p) { p = Squeeze(x, i2) },
                         else_branch = b () => (float[] q) { q = Neg(x) }>"""
    new = written(graph(body, "float[b, n, 4] x, bool c"), fold=True)
    with pytest.raises(Failed, match="fails_at_these_sizes"):
        Runner(new)({"x": np.ones((1, 1, 4), np.float32), "c": np.array(True)})


def test_old_models_get_no_initializers():
    original = model("(float[2, 3] x) => (float[] y) { s = Shape(x)  y = Reshape(x, s) }", '"" : 9', ir_version=3)
    new = folded(original, (2, 3))
    assert (operators(new), len(new.graph.initializer)) == ("Reshape", 0)


def test_the_result_is_that_of_the_given_model(tmp_path):
    path = MODELS / "unet_pad_ts11.onnx"
    plain, result = relsolve.onnx.infer(path), relsolve.onnx.infer(path, output=tmp_path / "folded.onnx", fold=True)
    assert (str(result.contract), result.types, result.steps) == (str(plain.contract), plain.types, plain.steps)
    assert len(onnx.load(tmp_path / "folded.onnx", load_external_data=False).graph.node) < len(plain.steps) / 2


def test_folding_needs_an_output():
    with pytest.raises(InputError, match="needs an output"):
        relsolve.onnx.infer(graph("y = Neg(x)"), fold=True)


def test_random_graphs_behave_the_same_once_folded():
    tally = Counter()
    cases = {seed: with_control_flow(seed) for seed in range(100, 120)}
    assert not [(seed, why) for seed, case in cases.items() for why in changes(case, tally, plain=False, fold=True)]
    assert min(tally["folded runs"], tally["pinned and folded runs"]) > 10


def test_the_command_line(tmp_path, capsys):
    source, target = str(MODELS / "unet_pad_ts11.onnx"), str(tmp_path / "folded.onnx")
    assert main(["infer", source, "--fold"]) == 2
    assert "needs -o" in capsys.readouterr().err
    assert main(["infer", source, "-o", target, "--fold", "--shape", "*:1,3,33,40"]) == 0
    assert "Shape" not in operators(onnx.load(target, load_external_data=False))
