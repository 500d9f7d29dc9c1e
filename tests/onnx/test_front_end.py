"""Inputs, declared types, unknown operators and broken graphs."""

import pickle

import onnx
import pytest

import relsolve.onnx
from tests.onnx.text_models import codes, model, outputs_of
from tests.oracles.onnx.truth import DATA

CUSTOM = '"" : 21, "acme" : 1'


def infer(graph, *args, **options):
    return relsolve.onnx.infer(model(graph, *args, **options))


DIMS = {
    "a formula over other dims": ('float[n] a, float["2*n + 1"] b', "3*n + 1"),
    "SymPy's spelling": ('float[n] a, float["floor(n/2 - 1/2)"] b', "n + (n + 1)//2 - 1"),
    "a formula over no dim is a name": ('float[n] a, float["2*m"] b', '"2*m" + n'),
    "words are a name": ('float["batch size"] a, float["batch size"] b', '2*"batch size"'),
    "unnamed dims differ": ("float[?] a, float[?] b", "a_0 + b_0"),
    "a made-up name is free": ("float[?] a, float[a_0] b", "a_0 + a_0_"),
}


@pytest.mark.parametrize(("inputs", "expected"), DIMS.values(), ids=DIMS)
def test_input_dims(inputs, expected):
    assert outputs_of(infer(f"({inputs}) => (float[] y) {{ y = Concat<axis = 0>(a, b) }}")) == [f"float32[{expected}]"]


@pytest.mark.parametrize(("ir_version", "is_exact"), [(3, True), (4, False)])
def test_an_initializer_that_is_an_input_is_a_default_from_ir_version_4(ir_version, is_exact):
    graph = "(float[n, 6] x, int64[2] to) => (float[] y) <int64[2] to = {-1, 3}> { y = Reshape(x, to) }"
    assert (outputs_of(infer(graph, '"" : 8', ir_version)) == ["float32[2*n, 3]"]) is is_exact


def test_inputs_keep_their_names_when_dims_merge():
    result = infer("(float[n, k] a, float[j, 2] b) => (float[] y) { y = MatMul(a, b) z = Relu(b) }")
    assert (str(result.types["b"]), str(result.types["z"])) == ("float32[j, 2]", "float32[k, 2]")


def test_an_input_without_a_rank_learns_it_from_its_use():
    result = infer("(float[] x, float[4, 3, 1, 1] w) => (float[] y) { h = Relu(x) y = Conv(h, w) }")
    assert (result.types["x"].rank, result.types["y"].shape[1]) == (4, 4)


def test_one_operator_on_the_same_data_gives_one_opaque_size():
    result = infer(
        "(float[n] x) => (int64[] a, int64[] b, int64[] c) { a = NonZero(x) b = NonZero(x) z = Relu(x) c = NonZero(z) }"
    )
    a, b, c = outputs_of(result)
    assert a == b != c


BROKEN = {
    "an undefined name": ("y = Add(x, ghost)", "undefined-name"),
    "an undefined output": ("z = Relu(x)", "undefined-name"),
    "a name defined twice": ("y = Relu(x) y = Neg(x)", "redefined-name"),
    "too many inputs": ("y = Relu(x, x)", "bad-arity"),
    "a missing attribute": ("y = Concat(x, x)", "bad-attribute"),
    "an attribute of the wrong type": ("y = Concat<axis = 1.5>(x, x)", "bad-attribute"),
    "a domain that is not imported": ("y = acme.Blur(x)", "missing-opset"),
}


@pytest.mark.parametrize(("nodes", "code"), BROKEN.values(), ids=BROKEN)
def test_broken_graphs(nodes, code):
    assert codes(infer(f"(float[n] x) => (float[] y) {{ {nodes} }}")) == [("error", code)]


DECLARED = {
    "true": ("float[n, 4]", []),
    "a true formula": ('float["2*n//2", 4]', []),
    "a placeholder": ("float[Reluh_dim_0, ?]", []),
    "a stale batch": ("float[1, 4]", [("warning", "declared-shape")]),
    "another input's name": ("float[m, 4]", [("warning", "declared-shape")]),
    "a wrong rank": ("float[n]", [("warning", "declared-shape")]),
    "a wrong dtype": ("int64[n, 4]", [("warning", "declared-dtype")]),
}


@pytest.mark.parametrize(("declared", "expected"), DECLARED.values(), ids=DECLARED)
def test_a_declared_type_is_checked_and_replaced(declared, expected):
    proto = model(f"(float[n, 4] x, float[m] other) => (float[] y) <{declared} h> {{ h = Relu(x) y = Neg(h) }}")
    assert codes(relsolve.onnx.infer(proto)) == expected
    (written,) = relsolve.onnx.infer_shapes(proto).graph.value_info
    assert written.type == proto.graph.input[0].type


def test_a_false_declaration_in_a_branch_says_which():
    result = infer("""(float[n] x, bool flag) => (float[] y) { y = If(flag) <
        then_branch = p () => (float[n] a) { a = Neg(x) }, else_branch = q () => (float[n, 2] b) { b = Abs(x) }> }""")
    assert [each.message.partition(" is declared")[0] for each in result.diagnostics] == [
        "in the else branch of If `y`, `b`"
    ]


@pytest.mark.parametrize("name", ["bert_dy18", "unet_dy18"])
def test_an_exporters_own_annotations_raise_no_warning(name):
    assert codes(relsolve.onnx.infer(DATA / "models" / f"{name}.annotated.onnx")) == []


def test_annotating_keeps_all_else():
    proto = model("(float[n] x) => (float[?] y) <float[?] h, float[7] stray> { h = Relu(x) y = Neg(h) }")
    proto.graph.value_info[0].doc_string = "kept"
    proto.graph.output[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    annotated = relsolve.onnx.infer_shapes(proto)
    proto.graph.value_info[0].type.tensor_type.shape.dim[0].dim_param = "n"
    proto.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "n"
    assert annotated == proto


def test_an_unknown_operator_is_one_warning_and_a_gap():
    result = infer("(float[n] x) => (float[] y, float[] z) { a = acme.Blur(x) y = acme.Blur(a) z = Relu(x) }", CUSTOM)
    assert (codes(result), outputs_of(result)) == ([("warning", "unknown-operator")], ["float32[...]", "float32[n]"])
    assert result.contract.gaps


def test_the_declared_output_of_an_unknown_operator_gives_types_but_no_requirement():
    graph = "(float[n, 4] x, float[m, 2] w) => (float[] y) <float[n, 8] h> { h = acme.Widen(x) y = MatMul(h, w) }"
    result = infer(graph, CUSTOM)
    assert outputs_of(result) == ["float32[n, 2]"]
    assert result.contract.holds({"m": 9})


def test_a_conflict_that_rests_on_a_declared_type_is_a_warning():
    graph = "(float[n, 4] x, float[9, 2] w) => (float[] y) <float[n, 8] h> { h = acme.Widen(x) y = MatMul(h, w) }"
    assert codes(infer(graph, CUSTOM)) == [("warning", "unknown-operator"), ("warning", "declared-shape")]


def test_a_newer_opset_is_a_warning_and_no_guess():
    result = infer("(float[n] x) => (float[] y) { y = Relu(x) }", f'"" : {onnx.defs.onnx_opset_version() + 1}')
    assert (codes(result), outputs_of(result)) == ([("warning", "newer-opset")], ["float32[...]"])


def test_a_sparse_initializer_is_a_dense_operand():
    proto = model("(float[n, 3] x) => (float[] y) { y = MatMul(x, w) }")
    values, indices = onnx.helper.make_tensor("w", 1, [1], [1.0]), onnx.helper.make_tensor("i", 7, [1], [0])
    proto.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [3, 5]))
    assert outputs_of(relsolve.onnx.infer(proto)) == ["float32[n, 5]"]


def test_a_result_can_be_pickled():
    result = relsolve.onnx.infer(DATA / "models" / "whisper_decoder_past_ts14.onnx")
    copy = pickle.loads(pickle.dumps(result))
    assert copy.types == result.types
    assert not copy.contract.holds({"past": 448, "seq": 1})


@pytest.mark.parametrize(("first", "shapes"), [("Relu", [None, [0, 0]]), ("acme.Op", [[2, 4], [2, 4]])])
def test_a_declared_shape_that_cannot_be_confirmed_stays_only_behind_an_unknown_operator(first, shapes):
    graph = f"(float[n, 4] x) => (float[2, 4] y) <float[2, 4] s> {{ a = {first}(x) s = Squeeze(a) y = Relu(s) }}"
    annotated = relsolve.onnx.infer_shapes(model(graph, CUSTOM))
    onnx.checker.check_model(annotated)
    types = {info.name: info.type.tensor_type for info in (*annotated.graph.value_info, *annotated.graph.output)}
    found = [types[name] for name in "sy"]
    assert [[dim.dim_value for dim in each.shape.dim] if each.HasField("shape") else None for each in found] == shapes
