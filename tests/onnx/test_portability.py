"""What onnxruntime runs and the specification forbids, and what both refuse."""

import json
import pickle

import numpy as np
import onnx
import pytest

import relsolve.onnx
from relsolve.cli import main
from tests.onnx.operator_tables import session
from tests.onnx.text_models import assert_agrees_with_runtime, codes, model, outputs_of

MICROSOFT = '"" : 21, "com.microsoft" : 1'
POOLS = """(float[1, 1, n] x) => (y) {
    half = MaxPool<kernel_shape = [2], strides = [2]>(x)
    y = AveragePool<kernel_shape = [3], strides = [3]>(half) }"""

# The graph, its output, and what makes it portable.
TOLERATED = {
    "pools": (POOLS, "float32[1, 1, max(n//6, 1)]", ["n >= 6"]),
    "a short fixed axis": (
        "(float[n, 1, 2] x) => (y) { y = MaxPool<kernel_shape = [3], strides = [2]>(x) }",
        "float32[n, 1, 1]",
        ["False"],
    ),
    "a slope": ("(float[n, 3] x, float[2, 1] s) => (y) { y = PRelu(x, s) }", "float32[2, 3]", ["n == 2"]),
    "batches of indices": (
        "(float[2, 3] x, int64[n, 1] i) => (y) { y = GatherND<batch_dims = 1>(x, i) }",
        "float32[n]",
        ["n == 2"],
    ),
    "fewer labels": (
        '(float[3, 4] x, int64[n] i) => (y) { y = NegativeLogLikelihoodLoss<reduction = "none">(x, i) }',
        "float32[n]",
        ["n == 3"],
    ),
    "an axis that is not there": (
        "(float[n, 2] x) => (y) { y = MeanVarianceNormalization(x) }",
        "float32[n, 2]",
        ["False"],
    ),
    "a squeezed batch": (
        "(float[n, 3, 1] x, float[3, 2] w) => (y) { a = Squeeze(x)  y = Gemm(a, w) }",
        "float32[n, 2]",
        ["n != 1"],
    ),
    "no import": ("(float[n, 2] x) => (y) { y = com.microsoft.Gelu(x) }", "float32[n, 2]", ["False"]),
    "no import of ml": ("(float[n, 2] x) => (y) { y = ai.onnx.ml.Binarizer(x) }", "float32[n, 2]", ["False"]),
}


@pytest.mark.parametrize(("graph", "output", "further"), TOLERATED.values(), ids=TOLERATED)
def test_it_is_admitted_as_it_runs(graph, output, further):
    proto = model(graph)
    result = relsolve.onnx.infer(proto)
    assert outputs_of(result) == [output]
    assert [str(each.condition) for each in result.portable_if] == further
    assert str(result.portable_contract) == str(relsolve.onnx.infer(proto, portable=True).contract)
    for each in (proto, relsolve.onnx.infer_shapes(proto)):
        assert_agrees_with_runtime(each, sizes=(1, 2, 3, 4, 6, 13))


def test_the_report_and_the_option(tmp_path, capsys):
    onnx.save(model(POOLS), path := str(tmp_path / "pools.onnx"))
    assert main(["check", path]) == 0
    assert "  portable if n >= 6   AveragePool `y`\n" in capsys.readouterr().out
    assert main(["check", path, "--json"]) == 0
    assert [each["condition"] for each in json.loads(capsys.readouterr().out)["portable_if"]] == ["n >= 6"]
    assert main(["check", path, "--dim", "n=4"]) == 0
    assert "not portable unless the window fits in the padded input   AveragePool `y`" in capsys.readouterr().out
    assert main(["check", path, "--assume", "n >= 8"]) == 0
    assert "portable" not in capsys.readouterr().out
    assert main(["check", path, "--dim", "n=4", "--portable"]) == 1


def test_portability_is_pickled():
    result = pickle.loads(pickle.dumps(relsolve.onnx.infer(model(POOLS))))
    assert (str(result.portable_contract), len(result.portable_if)) == ("n >= 6", 1)


def test_formulas_stay_short_where_the_contract_rules_the_corner_out():
    graph = """(float[1, 1, n] x) => (y) {
        half = MaxPool<kernel_shape = [2], strides = [2]>(x)
        twice = Concat<axis = 2>(half, half)
        y = Concat<axis = 1>(x, twice) }"""
    result = relsolve.onnx.infer(model(graph))
    assert (str(result.types["half"]), result.portable_if) == ("float32[1, 1, n//2]", [])


# An operand, the node that it is wrong for, and the shape that onnxruntime's kernel gives.
FRAGILE = [
    (np.ones(3, np.float32), "y = Gemm(a, x)", (1, 2)),
    (np.ones((), np.float32), "y = ReduceSum(a, zero)", ()),
    (np.ones((1, 4, 2), np.float32), "y = DFT<onesided = 1>(a)", (1, 3, 2)),
    (np.array([[1, 0, 0, 2]]), "y = Pad(x, a)", (4, 4)),
    (np.ones(0, np.int64), "q = SplitToSequence(x, a)  y = ConcatFromSequence<axis = 1>(q)", (1, 6)),
]


def with_operand(nodes, name, array):
    proto = model(f"(float[3, 2] x) => (y) <int64[1] zero = {{0}}> {{ {nodes} }}")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return proto


@pytest.mark.parametrize(
    ("operand", "node", "shape"),
    [*FRAGILE, (np.ones((), np.float32), "y = ArgMax(a)", ()), (np.array(2), "y = Expand(x, a)", (3, 2))],
)
def test_a_node_that_the_loader_does_not_see(operand, node, shape):
    """onnx can't tell the rank of a Squeeze by computed axes."""
    hidden = with_operand(f"axes = Add(zero, zero)  a = Squeeze(stored, axes)  {node}", "stored", operand[None])
    result = relsolve.onnx.infer(hidden)
    assert (result.types["y"].shape, codes(result)) == (shape, [("warning", "fragile-node")])
    for each in (hidden, relsolve.onnx.infer_shapes(hidden)):
        assert session(each).run(None, {"x": np.ones((3, 2), np.float32)})[0].shape == shape


@pytest.mark.parametrize(("operand", "node", "shape"), FRAGILE)
def test_a_node_that_the_loader_sees(operand, node, shape):
    seen = with_operand(node, "a", operand)
    assert not relsolve.onnx.infer(seen).ok
    with pytest.raises(Exception, match="ShapeInferenceError"):
        session(seen)


def test_a_kernel_is_preferred_to_a_function():
    graph = """(float[n, 2] x) => (y) { y = com.microsoft.Gelu(x) }
        <domain: "com.microsoft", opset_import: ["" : 21]> Gelu (x) => (y) { y = Transpose(x) }"""
    assert_agrees_with_runtime(proto := model(graph, MICROSOFT))
    assert outputs_of(relsolve.onnx.infer(proto, portable=True)) == ["float32[2, n]"]


def test_an_unknown_domain_must_be_imported():
    assert codes(relsolve.onnx.infer(model("(float[n] x) => (y) { y = acme.Op(x) }"))) == [("error", "missing-opset")]


@pytest.mark.parametrize("call", ["Gelu(x, x)", "SkipLayerNormalization(x, x, w, w, w, x)"])
def test_newer_operands_are_a_gap(call):
    graph = f"(float[n, 2] x, float[2] w) => (y) {{ y, a, b, c, d = com.microsoft.{call} }}"
    result = relsolve.onnx.infer(model(graph, MICROSOFT))
    assert (result.ok, outputs_of(result), result.contract.complete) == (True, ["float32[n, 2]"], False)


def test_newer_operands_that_are_left_out_are_no_gap():
    left_out = relsolve.onnx.infer(model('(float[n] x) => (y) { y = com.microsoft.Gelu(x, "") }', MICROSOFT))
    assert left_out.ok and left_out.contract.complete


REFUSED = [
    "y = ReduceSum<axes = [0]>(x)",
    "y = Relu<alpha = 1.0>(x)",
    "y = Slice(x, one, one)",
    "y = Tile(x, one)",
    "y = Squeeze(x, zero)",
    "y = ReduceSum(x, zero)",
    "y = Split(x, one)",
    "y, z = TopK(x, one)",
    "y = ConstantOfShape(one)",
]


@pytest.mark.parametrize("node", REFUSED)
def test_stale_attributes_and_scalars_for_vectors(node):
    proto = model(f"(float[1] x) => (y) <int64 zero = {{0}}, int64 one = {{1}}> {{ {node} }}")
    assert not relsolve.onnx.infer(proto).ok
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        session(proto).run(None, {"x": np.ones(1, np.float32)})


@pytest.mark.parametrize("node", ["y = Relu<__note = 1>(x)", "y = LayerNormalization<note = 1>(x, x)"])
def test_attributes_that_are_passed_over(node):
    assert_agrees_with_runtime(model(f"(float[2] x) => (y) {{ {node} }}"))
