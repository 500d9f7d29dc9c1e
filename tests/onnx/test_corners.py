"""Small graphs on which relsolve once disagreed with onnxruntime, each run at every small size."""

from itertools import product

import pytest
from onnx import parser

import relsolve.onnx
from relsolve import InputError
from tests.onnx.text_models import model as text_model, outputs_of
from tests.oracles.onnx.agreement import disagreements
from tests.oracles.onnx.random_graphs import RandomGraph

# The body sees x: float[a], y: float[b], table: float[5], their sizes as scalars and vectors, and small constants.
PROLOGUE = """
<ir_version: 10, opset_import: ["" : 21]>
g (float[a] x, float[b] y, float[5] table, int64[1] data) => ()
<int64 zero = {0}, int64 one = {1}, int64 minus = {-1}, int64[1] ones = {1}, int64[1] minuses = {-1}>
{ A = Shape(x)  B = Shape(y)  a = Size(x)  b = Size(y)
"""

# Each has a contract without a gap.
COMPLETE = {
    "edge padding of what cropping left": 'p = Concat<axis=0>(minuses, ones)  z = Pad<mode="edge">(x, p)',
    "resizing to nothing": 'z = Resize(x, "", "", B)',
    "a computed axis": "z = CumSum(x, b)",
    "data over a size": "i = Cast<to=7>(x)  z = Div(i, b)",
    "data modulo a size": "i = Cast<to=7>(x)  z = Mod(i, b)",
    "a stated output shape": """k = Constant<value=int64[3] {1, 1, -1}>()  u = Reshape(x, k)  w = Reshape(table, k)
        z = ConvTranspose<strides=[2], output_shape=[12]>(u, w)""",
    "a state that grows": """s = Scan<num_scan_inputs=1, scan_input_axes=[0],
        body=g (float[?] old, float e) => (float[?] new) { new = Concat<axis=0>(old, y) }>(x, table)""",
    "indices that are given": "i = Unsqueeze(data, ones)  z = Gather(table, i)",
    "pieces that lose their axis": "s = SplitToSequence<keepdims=0>(x, one)  z = SequenceAt(s, zero)",
    "lengths within the time axis": """k = Constant<value=int64[3] {-1, 1, 1}>()  u = Reshape(x, k)  n = Cast<to=6>(B)
        w = Constant<value=float[1, 1, 1] {1}>()  z = RNN<hidden_size=1>(u, w, w, "", n)""",
    "a fill of one element": "p = Concat<axis=0>(ones, ones)  z = Pad(x, p, y)",
    "known elements after parts of varying length": """k = Constant<value=int64[1] {4}>()  n = Sub(k, A)
        f = ConstantOfShape(n)  i = Cast<to=7>(x)  j = Cast<to=7>(f)
        z = Concat<axis=0>(i, j, B)""",
    "repeated tuples": "s = Concat<axis=0>(B, ones)  i = Expand(ones, s)  z = GatherND(x, i)",
    "indices that count down": "i = Range(a, zero, minus)  z = Gather(table, i)",
    "negated indices": "i = Range(zero, a, one)  j = Mul(i, minus)  z = Gather(table, j)",
    "indices through floats": """f = Cast<to=1>(a)  s = Cast<to=1>(zero)  d = Cast<to=1>(one)
        i = Range(s, f, d)  j = Cast<to=7>(i)  z = Gather(table, j)""",
    "relative positions": """i = Range(zero, a, one)  j = Range(zero, b, one)  column = Unsqueeze(i, ones)
        distance = Sub(column, j)  z = Gather(table, distance)""",
}
INCOMPLETE = {
    "a size over data": "z = Div(A, data)",
    "indices of which some are data": "i = Concat<axis=0>(A, data)  z = Gather(table, i)",
    "indices that are not followed": "i = Range(zero, a, one)  j = BitwiseXor(i, a)  z = Gather(table, j)",
    "a ratio kept on axis -1": 'z = Resize<keep_aspect_ratio_policy="not_larger", axes=[-1]>(table, "", "", ones)',
    "a ratio kept at size 0": 'z = Resize<keep_aspect_ratio_policy="not_larger">(x, "", "", B)',
}


@pytest.mark.parametrize("name", COMPLETE | INCOMPLETE)
def test_agrees_with_onnxruntime(name):
    model = parser.parse_model(f"{PROLOGUE} {(COMPLETE | INCOMPLETE)[name]} }}")
    samples = [{"a": a, "b": b} for a, b in product(range(8), repeat=2)]
    assert not list(disagreements(RandomGraph(model, 21, {"x": ["a"], "y": ["b"], "table": [5]}, samples)))
    result = relsolve.onnx.infer(model)
    assert result.ok
    assert bool(result.contract.gaps) == (name in INCOMPLETE)


# The opset, the inputs, the node, and what it requires.
ILLEGAL = [
    (7, "float[2, 3] x, float[3] y", "Sum(x, y)", "the operands have one shape"),
    (7, "float[2, 3] x, float[3] y", "Max(x, y)", "the operands have one shape"),
    (7, "float[4] x", "Upsample<scales=[0.5]>(x)", "scales are at least 1"),
    (21, "float[4] x", "Mod(x, x)", "`fmod` is set for floats"),
    (21, "float[2, 2, 3] x, float[2, 3] y", 'Einsum<equation="...i,...i">(x, y)', "as many axes"),
    (21, "float[1, 1, 2] x", "ConvTranspose<strides=[2], output_padding=[2]>(x, x)", "below the stride"),
    (21, f"float[1, {2**40}, 3] x, int64[] y", "AffineGrid(x, y) w = Det(x)", "square"),
]


@pytest.mark.parametrize(("opset", "inputs", "node", "label"), ILLEGAL)
def test_what_can_never_run_is_an_error(opset, inputs, node, label):
    result = relsolve.onnx.infer(text_model(f"({inputs}) => () {{ z = {node} }}", f'"" : {opset}'))
    assert not result.ok
    assert label in result.diagnostics[0].message


def test_unpooling_keeps_the_batch():
    graph = """(float[n, 1, 3] x, int64[n, 1, 3] i) => () <int64[3] s = {2, 1, 6}>
        { z = MaxUnpool<kernel_shape=[2], strides=[2]>(x, i, s) }"""
    assert [str(each.condition) for each in relsolve.onnx.infer(text_model(graph)).contract.requires] == ["n == 2"]


def test_imputed_values_lie_along_the_last_axis():
    graph = "(float[n, 5, 2] x) => (float[] z) { z = ai.onnx.ml.Imputer<imputed_value_floats=[1.0, 2.0]>(x) }"
    assert outputs_of(relsolve.onnx.infer(text_model(graph, '"ai.onnx.ml" : 3'))) == ["float32[n, 5, 2]"]


def test_reshaping_a_tensor_of_unknown_rank_leaves_a_gap():
    graph = "(float[] x) => () <int64[1] s = {6}> { z = Reshape(x, s) }"
    assert relsolve.onnx.infer(text_model(graph)).contract.gaps


@pytest.mark.parametrize("memo", [True, False])
def test_a_shape_is_read_afresh_once_the_rank_is_learnt(memo):
    graph = """(float[] x) => (int64[] late)
        { early = Shape(x)  t = Transpose<perm=[1, 0]>(x)  late = Shape(x) }"""
    assert outputs_of(relsolve.onnx.infer(text_model(graph), memo=memo)) == ["int64[2]"]


def chain(inputs, link, length):
    """`link` gives `@new` from `@old`."""
    links = [link.replace("@old", f"v{i}").replace("@new", f"v{i + 1}") for i in range(length)]
    return text_model(f"({inputs}) => () {{ {' '.join(links)} }}")


def test_a_rank_that_doubles_is_refused():
    with pytest.raises(InputError, match="at most 1,024 axes"):
        relsolve.onnx.infer(chain("int64[2, 2] v0", "@new = Gather(@old, @old)", 40))


def test_a_size_that_squares_becomes_unknown():
    result = relsolve.onnx.infer(chain("float[3] v0", "@new_s = Shape(@old)  @new = Tile(@old, @new_s)", 60))
    assert result.ok
    assert result.contract.gaps


def test_a_float_that_doubles_is_followed():
    doubling = " ".join(f"v{i + 1} = Add(v{i}, v{i})" for i in range(100))
    graph = f"(float[n] x) => (float[] v100) {{ s = Shape(x)  v0 = Cast<to=1>(s) {doubling} }}"
    assert outputs_of(relsolve.onnx.infer(text_model(graph))) == ["float32[1]"]


def test_an_empty_constant_with_a_huge_axis():
    graph = f"""() => (int64[] a) <int64[2] s = {{0, {2**40}}}>
        {{ c = ConstantOfShape<value=int64[1] {{1}}>(s)  a, b = Split<axis=1, num_outputs=2>(c) }}"""
    assert outputs_of(relsolve.onnx.infer(text_model(graph))) == [f"int64[0, {2**39}]"]
