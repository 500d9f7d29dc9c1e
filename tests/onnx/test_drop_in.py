"""The functions that stand in for those of `onnx.shape_inference`, beside them."""

import gc
import inspect

import numpy as np
import onnx
import pytest
from onnx import TensorProto, TypeProto, defs, helper, numpy_helper, parser, shape_inference

import relsolve.onnx
from tests.onnx.text_models import model

BOTH = pytest.mark.parametrize("library", [shape_inference, relsolve.onnx], ids=["onnx", "relsolve"])


def floats(*dims):
    return helper.make_tensor_type_proto(TensorProto.FLOAT, dims)


def dims_of(proto):
    return [getattr(dim, kind) if (kind := dim.WhichOneof("value")) else None for dim in proto.tensor_type.shape.dim]


def node_outputs(library, text, types, *more, opset=18):
    node = parser.parse_node(text)
    found = library.infer_node_outputs(defs.get_schema(node.op_type, opset), node, types, *more)
    return {name: dims_of(each) for name, each in found.items()}


@pytest.mark.parametrize(
    "name", ["infer_shapes", "infer_shapes_path", "infer_node_outputs", "infer_function_output_types"]
)
def test_the_parameters_are_the_same(name):
    ours, theirs = (inspect.signature(getattr(each, name)).parameters for each in (relsolve.onnx, shape_inference))
    assert {key: each.default for key, each in ours.items()} == {key: each.default for key, each in theirs.items()}
    assert list(ours) == list(theirs)


@BOTH
def test_one_node(library):
    assert node_outputs(library, "y = MatMul(a, b)", {"a": floats("n", 3), "b": floats(3, None)}) == {"y": ["n", None]}
    assert node_outputs(library, "y = NonZero(a)", {"a": floats(3)}) == {"y": [1, None]}
    assert node_outputs(library, "y = Squeeze<axes = [0]>(a)", {"a": floats(1, 2)}, opset=11) == {"y": [2]}
    types = {"a": floats(2, 6), "s": helper.make_tensor_type_proto(TensorProto.INT64, [2])}
    assert node_outputs(library, "y = Reshape(a, s)", types, {"s": numpy_helper.from_array(np.array([3, -1]))}) == {
        "y": [3, 4]
    }
    with pytest.raises(shape_inference.InferenceError):
        node_outputs(library, "y = MatMul(a, a)", {"a": floats(2, 3)})
    with pytest.raises(KeyError):
        node_outputs(library, "y = Relu(a)", {})


def test_a_node_gets_formulas_and_reads_outer_values():
    assert node_outputs(relsolve.onnx, "y = Concat<axis = 0>(a, a)", {"a": floats("n")}) == {"y": ["2*n"]}
    branches = "then_branch = t () => (p) { p = Neg(a) }, else_branch = e () => (q) { q = Abs(a) }"
    types = {"c": helper.make_tensor_type_proto(TensorProto.BOOL, []), "a": floats("n", 2)}
    assert node_outputs(relsolve.onnx, f"y = If<{branches}>(c)", types) == {"y": ["n", 2]}


@BOTH
def test_one_function(library):
    function = parser.parse_function(
        """<domain: "local", opset_import: ["" : 18]> f <along> (x, low, high) => (y, z) {
        y = Concat<axis : int = @along>(x, x)  z = Clip(x, low, high) }"""
    )
    along = [helper.make_attribute("along", 1)]
    found = library.infer_function_output_types(function, [floats("n", 3), TypeProto(), floats()], along)
    assert list(map(dims_of, found)) == [["n", 6], ["n", 3]]
    with pytest.raises(shape_inference.InferenceError):
        library.infer_function_output_types(function, [floats(3), TypeProto(), floats()], along)


@BOTH
def test_from_file_to_file(library, tmp_path):
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model("(float[n, 2] x) => (float[?, ?] y) { t = Transpose(x)  y = Neg(t) }"), source)
    library.infer_shapes_path(source, target)
    assert not onnx.load(source).graph.value_info
    library.infer_shapes_path(str(source))
    for path in (source, target):
        assert dims_of(onnx.load(path).graph.value_info[0].type) == [2, "n"]
    with pytest.raises(TypeError):
        library.infer_shapes_path(onnx.load(source))


def test_strict_mode_checks_indices_that_no_type_needs():
    graph = """(float[3] x) => (y) <int64 zero = {0}, int64 one = {1}, int64 far = {5000}> {
        i = Range(zero, far, one)  f = Cast<to = 1>(i)  k = Cast<to = 7>(f)  y = Gather(x, k) }"""
    relsolve.onnx.infer_shapes(model(graph))
    with pytest.raises(shape_inference.InferenceError, match="within the axis"):
        relsolve.onnx.infer_shapes(model(graph), strict_mode=True)


def test_an_ill_typed_file_is_left_alone_in_strict_mode(tmp_path):
    onnx.save(model("(float[2, 3] x) => (y) { t = Neg(x)  y = MatMul(t, t) }"), path := tmp_path / "bad.onnx")
    before = path.read_bytes()
    with pytest.raises(shape_inference.InferenceError, match="inner dimensions"):
        relsolve.onnx.infer_shapes_path(path, strict_mode=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("was_running", [True, False])
def test_the_collector_is_left_as_it_was(was_running):
    good = parser.parse_model('<opset_import: ["": 18]> g (float[n] x) => (float[] y) { y = Neg(x) }')
    refused = onnx.ModelProto.FromString(good.SerializeToString())
    refused.graph.initializer.add(name="w", data_type=1, dims=[-1])
    (gc.enable if was_running else gc.disable)()
    try:
        relsolve.onnx.infer_shapes(good)
        assert gc.isenabled() is was_running
        with pytest.raises(relsolve.InputError):
            relsolve.onnx.infer_shapes(refused)
        assert gc.isenabled() is was_running
    finally:
        gc.enable()
