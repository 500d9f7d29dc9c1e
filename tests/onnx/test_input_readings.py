"""Named elements, mistaken labels, defaults, and the shapes that users give."""

from argparse import ArgumentTypeError

import numpy as np
import onnx
import onnxruntime
import pytest

import relsolve
import relsolve.ir
import relsolve.onnx
from relsolve import ContractError, evaluate
from relsolve.cli import main
from relsolve.cli.sizes import shape_option


def model(graph):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> g {graph}')


def run(proto, feeds):
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feeds)


def floats(*shape):
    return np.ones(shape, np.float32)


CACHED = model("""(float[b, seq] new, float[b, past] cache, bool[1] cached) => (float[?, ?] y) {
    y = If(cached) <
        then_branch = yes () => (float[?, ?] a) { a = Concat<axis = 1>(cache, new) },
        else_branch = no () => (float[?, ?] c) { c = Identity(new) }>
}""")
HEAD = model("""(float[n] x, int64[2] span) => (float[?] y) <int64[1] zero = {0}, int64[1] one = {1}> {
    start = Gather(span, zero)
    end = Gather(span, one)
    y = Slice(x, start, end)
}""")
MISLABELLED = """(float[past] cache, float[seq] new, float["{}"] mask) => (float y) {{
    keys = Concat<axis = 0>(cache, new)
    y = MatMul(keys, mask)
}}"""
DEFAULTED = model("""(float[1, 12] x, int64[2] target, float[4] bias) => (float[3, 4] y)
<int64[2] target = {-1, 4}, float[4] bias = {1, 2, 3, 4}> {
    rows = Reshape(x, target)
    y = Relu(rows)
}""")


def test_a_flag_chooses_a_type():
    assert str(relsolve.onnx.infer(CACHED).types["y"]) == "float32[b, past + seq if cached else seq]"
    assert relsolve.parse_dim("a if flag else b", ["flag"]) is relsolve.parse_dim("a if flag != 0 else b", ["flag"])


@pytest.mark.parametrize("options", [{"assume": "cached"}, {"assume": "cached == 1"}, {"dims": {"cached": 1}}])
def test_a_flag_can_be_given(options):
    result = relsolve.onnx.infer(CACHED, **options)
    assert (str(result.types["y"]), result.diagnostics) == ("float32[b, past + seq]", [])


def test_a_flag_is_0_or_1():
    contract = relsolve.onnx.infer(CACHED).contract
    assert [contract.holds({"cached": value}) for value in (-1, 0, 1, 2)] == [False, True, True, False]


def test_an_input_that_the_chosen_branch_never_reads_may_be_a_dummy():
    contract = relsolve.onnx.infer(CACHED).contract
    feeds = {"new": floats(2, 3), "cache": floats(0, 1), "cached": np.array([False])}
    assert run(CACHED, feeds)[0].shape == (2, 3)
    assert contract.check(feeds) == {"cached": 0, "b": 2, "seq": 3, "past": 1}
    with pytest.raises(ContractError, match="`b` is 0 here and 2"):
        contract.check(feeds | {"cached": np.array([True])})
    with pytest.raises(ContractError, match="rank 1 is not 2"):
        contract.check(feeds | {"cache": floats(0)})


@pytest.mark.parametrize("span", [(1, 4), (-3, -1), (-9, 9), (4, 2)])
def test_elements_may_be_negative(span):
    result = relsolve.onnx.infer(HEAD)
    feeds = {"x": floats(6), "span": np.array(span)}
    sizes = result.contract.check(feeds)
    assert sizes == {"span[0]": span[0], "span[1]": span[1], "n": 6}
    assert evaluate(result.types["y"].shape[0], sizes) == len(run(HEAD, feeds)[0])


def test_an_assumption_on_an_element_keeps_its_sign():
    assumed = relsolve.onnx.infer(HEAD, ['"span[0]" >= 0']).contract
    assert (assumed.holds({"span[0]": 0}), assumed.holds({"span[0]": -1})) == (True, False)


def test_token_ids_get_no_names():
    lookup = model("(int64[1, 1] ids) => (float[?, ?] y) <float[3] table = {1, 2, 3}> { y = Gather(table, ids) }")
    contract = relsolve.onnx.infer(lookup).contract
    assert (contract.dims, contract.requires) == ({}, [])


@pytest.mark.parametrize(("label", "is_mistaken"), [("past + 1", True), ("past + seq", False)])
def test_a_formula_that_would_pin_a_dim_is_a_name(label, is_mistaken):
    mislabelled = model(MISLABELLED.format(label))
    result = relsolve.onnx.infer(mislabelled)
    assert [each.code for each in result.diagnostics] == ["mistaken-label"] * is_mistaken
    assert (label in result.contract.dims) is is_mistaken
    assert result.contract.check({"cache": floats(2), "new": floats(3), "mask": floats(5)})["seq"] == 3
    assert relsolve.onnx.infer(mislabelled, dims={"seq": 1}).ok


def test_fixed_defaults_are_constants_and_are_suggested(tmp_path):
    assert [each.code for each in relsolve.onnx.infer(DEFAULTED).diagnostics] == ["overridable-default"]
    result = relsolve.onnx.infer(DEFAULTED, fixed_defaults=True, output=tmp_path / "fixed.onnx")
    assert (str(result.types["y"]), result.diagnostics, len(DEFAULTED.graph.input)) == ("float32[3, 4]", [], 3)
    written = onnx.load(tmp_path / "fixed.onnx")
    assert [each.name for each in written.graph.input] == ["x"]
    assert run(written, {"x": floats(1, 12)})[0].shape == (3, 4)


def test_an_output_that_is_right_under_the_defaults_keeps_its_shape():
    assert relsolve.onnx.infer_shapes(DEFAULTED).graph.output == DEFAULTED.graph.output


SHAPES = {
    "x:1x3x8": "x 1 3 8",
    "x:batch,3,_": "x batch 3 None",
    "x:[b, max(a, b), past+seq]": "x b max(a, b) past + seq",
    "input:0:n,_,y:1,2": "input:0 n None; y 1 2",
    "a:1,2,n,b:p2o.Dim.0": "a 1 2 n; b p2o.Dim.0",
    "past.*:[_,2] x:scalar": "past.* None 2; x",
}


@pytest.mark.parametrize(("text", "expected"), SHAPES.items())
def test_the_spellings_of_a_shape(text, expected):
    assert "; ".join(" ".join(map(str, [name, *dims])) for name, dims in shape_option(text)) == expected


@pytest.mark.parametrize("text", ["x:1x3xH", "x:-1,3", "x:n,,3", "x:"])
def test_a_misspelt_shape_is_refused(text):
    with pytest.raises(ArgumentTypeError):
        shape_option(text)


def test_shapes_rename_and_tie_dims_by_pattern():
    unnamed = model("(float[?, ?] k0, float[?, ?] k1, float[?] m) => (float[?, ?] y) { y = Concat<axis = 1>(k0, k1) }")
    result = relsolve.onnx.infer(unnamed, shapes={"k*": ["b", "past"], "k1": ["b", 2], "m": ["past + 2"]})
    assert [str(result.types[name]) for name in "my"] == ["float32[past + 2]", "float32[b, past + 2]"]
    with pytest.raises(relsolve.InputError, match=r"no input is named `v\*`"):
        relsolve.onnx.infer(unnamed, shapes={"v*": [1]})


def test_a_shape_may_speak_of_a_dim_that_is_named_after_its_axis():
    unnamed = model("(float[?] x, float[?, ?] w) => (float[?, ?] y) { y = Relu(w) }")
    result = relsolve.onnx.infer(unnamed, shapes={"w": ["2*x_0", None]})
    assert [str(result.types[name]) for name in "xy"] == ["float32[x_0]", "float32[2*x_0, w_1]"]


def test_a_front_end_that_cannot_rename_takes_a_name_as_an_equation():
    program = relsolve.ir.parse("def main(x: float32[n], y: float32[m]):\n    return x + y\n")
    assert relsolve.ir.infer(program, shapes={"y": ["n"]}, strict=True).ok


def said(capsys, tmp_path, proto, *arguments):
    onnx.save(proto, tmp_path / "m.onnx")
    main([arguments[0], str(tmp_path / "m.onnx"), *arguments[1:]])
    return capsys.readouterr().out


def test_the_report_leaves_out_the_cases_of_empty_and_gigantic_inputs(capsys, tmp_path):
    tail = model("(float[n] x) => (float[?] y) <int64[1] a = {1}, int64[1] b = {1000000000}> { y = Slice(x, a, b) }")
    report = said(capsys, tmp_path, tail, "check")
    assert ("y: float32[n - 1]" in report, report.count("empty or gigantic")) == (True, 1)
    assert "1000000000" in said(capsys, tmp_path, tail, "check", "--json")


def test_the_report_counts_defaults_and_folds_two_layers(capsys, tmp_path):
    assert "and 2 that have defaults" in said(capsys, tmp_path, DEFAULTED, "check")
    layers = model("""(float[n] k_0, float[m] v_0, float[n] k_1, float[m] v_1) => (float[7] y_0, float[7] y_1)
        { y_0 = Add(k_0, k_1) y_1 = Neg(k_0) }""")
    report = said(capsys, tmp_path, layers, "check")
    assert ("k_{0..1}: float32[n]" in report, "v_{0..1}" in report, report.count("warning")) == (True, True, 1)


def test_explain_lists_every_node_that_pins_a_dim(capsys, tmp_path):
    frozen = model("""(float[batch, 4] x) => (float[?] d) <int64[1] four = {4}, int64[2] square = {2, 2}> {
        a = Reshape(x, four) b = Reshape(x, square) c = Reshape(x, four) d = Relu(c) }""")
    report = said(capsys, tmp_path, frozen, "explain", "batch")
    assert [f"`{name}`" in report for name in "abcd"] == [True, True, True, False]


def test_memory_has_units(capsys, tmp_path):
    large = model("(float[1024, 1024] x) => (float[?, ?] y) { y = Relu(x) }")
    assert "8.0 MiB (8,388,608 bytes)" in said(capsys, tmp_path, large, "memory")
