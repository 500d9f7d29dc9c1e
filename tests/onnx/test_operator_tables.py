"""The less common operators, row by row."""

import pytest
from onnx import TensorProto, helper, parser
from relsolve.relations.onnx.linear import require_square

import relsolve.onnx
from tests.onnx import microsoft_rows, standard_rows
from tests.onnx.operator_tables import Row, check_against_runtime, check_types, nonsense, rows
from tests.oracles.onnx.differences import name_of

MICROSOFT, ML = "com.microsoft", "ai.onnx.ml"
RUN = rows(standard_rows.RUN) + rows(standard_rows.ML, ML) + rows(microsoft_rows.RUN, MICROSOFT)
NOT_RUN = rows(standard_rows.NOT_RUN) + rows(microsoft_rows.NOT_RUN, MICROSOFT)

# An empty operand ends onnxruntime's process.
ABORTS = {"GRU", "LSTM", "QLinearMatMul", "FeatureVectorizer"} | {
    f"{MICROSOFT}.{name}" for name in ("QAttention", "GroupQueryAttention", "DynamicQuantizeLSTM")
}


@pytest.mark.parametrize("row", RUN, ids=name_of)
def test_agrees_with_onnxruntime(row):
    check_against_runtime(row, aborts=name_of(row) in ABORTS)


def refusing_1x1(r, x):
    require_square(r, x)
    r.require(x.shape[-1] != 1, "the matrices are not 1x1")


@pytest.mark.parametrize(
    ("mutant", "complaint"), [(refusing_1x1, "runs, but it is shut out"), (lambda r, x: None, "admitted, but")]
)
def test_a_difference_excuses_no_more_than_it_says(monkeypatch, mutant, complaint):
    monkeypatch.setattr("relsolve.relations.onnx.microsoft.linear.require_square", mutant)
    with pytest.raises(AssertionError, match=complaint):
        check_against_runtime(Row("Inverse: [b, n, n] -> [b, n, n]", MICROSOFT), aborts=False)


@pytest.mark.parametrize("row", NOT_RUN, ids=name_of)
def test_types(row):
    check_types(row)


@pytest.mark.parametrize("row", RUN + NOT_RUN, ids=name_of)
def test_nonsense_gives_no_exception_and_no_negative_size(row):
    for model in nonsense(row):
        result = relsolve.onnx.infer(model)
        shapes = [shape for each in result.types.values() if isinstance(shape := getattr(each, "shape", ()), tuple)]
        assert not result.ok or not any(isinstance(dim, int) and dim < 0 for shape in shapes for dim in shape)


REJECTED = {
    'GRU: [s, b, 4], [1, 9, 4], [1, 9, 3], direction="up" -> [1]': "`direction` is forward, reverse or bidirectional",
    "Attention: [b, s, 8], [b, s, 8], [b, s, 8] -> [1]": "given their number of heads",
    "Attention 23: [b, 2, s, 8], [b, 2, 5, 8], [b, 2, 5, 8], bool[s, 4] -> [1]": "the mask broadcasts to the scores",
    "STFT: [b, n, 1], int64(0), [4] -> [1]": "the step and the length of a frame are positive",
    "DFT: [b, n, 2], None, int64(-1) -> [1]": "the axis is not the last",
    "Gemm 28: [b, m, k], [k, n] -> [1]": "operands are matrices",
    "BitCast 26: [n], to=7 -> [1]": "the dtypes have one width",
    "Pack 29: uint8[n], bits=3, radix=3 -> [1]": "`bits` from 1 to 8, or else",
    "QuantizeLinear: [n], [], uint8, output_dtype=3 -> [1]": "the zero point has the dtype of the result",
    "LayerNormalization 14: [n], [n], axis=1.5 -> [1]": "attribute `axis` is an integer",
}
REJECTED_OF_MICROSOFT = {
    "MultiHeadAttention: [b, s, 8], [b, s, 8], [b, s, 8] -> [1]": "attribute `num_heads` is given",
    'MultiHeadAttention: [b, s, 8], [b, s, 8], [b, s, 8], num_heads="2" -> [1]': "attribute `num_heads` is an integer",
    "FusedConv: [b, c, n], [m, c, 1], strides=2 -> [1]": "attribute `strides` is a sequence",
    "FusedConv: [b, c, n], [m, c, 1], strides=[0] -> [1]": "strides and dilations are positive",
    'MoE: [t, 4], [t, 2], [2, 12, 4], None, [2, 4, 6], activation_type="swiglu" -> [1]': "has `swiglu_fusion`",
    "DynamicQuantizeMatMul: [2, 3, 4], int8[2, 4, 5], [5], int8[5] -> [1]": "there is one scale and zero point",
    "SkipLayerNormalization: [b, s, n], [b, s, n] -> [1]": "input `scale` is given",
}


@pytest.mark.parametrize(("domain", "table"), [("", REJECTED), (MICROSOFT, REJECTED_OF_MICROSOFT)])
def test_errors_name_their_cause(domain, table):
    for text, label in table.items():
        row = Row(text, domain)
        (error,) = row.infer(row.inputs)[0].diagnostics
        assert label in error.message


def ml_types(signature, body, **attributes):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["{ML}": 5]> g ({signature}) => (y) {{ {body} }}')
    model.graph.node[0].attribute.extend(helper.make_attribute(*each) for each in attributes.items())
    result = relsolve.onnx.infer(model)
    return str(result.types["y"]), [str(each.condition) for each in result.contract.requires]


def test_maps():
    zipped = ml_types("float[b, n] x", f"y = {ML}.ZipMap(x)", classlabels_strings=["a", "b"])
    assert zipped == ("Sequence[Map[string, float32]]", ["n == 2"])
    vector = ml_types("map(string, double) x", f"y = {ML}.DictVectorizer(x)", string_vocabulary=["a", "b"])
    assert vector == ("float64[1, 2]", [])
    cast = ml_types("map(int64, float) x", f"y = {ML}.CastMap(x)", cast_to="TO_INT64", map_form="SPARSE", max_map=7)
    assert cast == ("int64[1, 7]", [])


def test_labels_in_a_tensor():
    values = helper.make_tensor("", TensorProto.INT16, [2], [1, 2])
    encoded = ml_types("string[n] x", f"y = {ML}.LabelEncoder(x)", keys_strings=["a", "b"], values_tensor=values)
    assert encoded == ("int16[n]", [])
