"""Short runs of benchmarks/onnx_random.py and benchmarks/onnx_corrupted.py."""

from collections import Counter
from pathlib import Path

import pytest

import relsolve.onnx
from relsolve import InputError, TensorType
from tests.onnx.text_models import model
from tests.oracles.onnx import differences
from tests.oracles.onnx.agreement import disagreements, false_types
from tests.oracles.onnx.corruption import corrupted, faults, recorded_models, single_nodes
from tests.oracles.onnx.random_control import ALL_STEPS
from tests.oracles.onnx.random_graphs import DATA, RandomGraph, random_graph
from tests.oracles.onnx.runtime import run_graph


def test_random_graphs_agree_with_onnxruntime():
    tally = Counter()
    assert not [(seed, found) for seed in range(80) for found in disagreements(random_graph(seed), tally)]
    assert min(tally["ran"], tally["failed"]) > 200


def test_random_graphs_agree_with_the_specification_when_portable():
    tally = Counter()
    steps = [step for step in ALL_STEPS if step.__name__ in ("pool", "concat")]
    drawn = [random_graph(seed, steps) for seed in range(40)]
    cases = [case for case in drawn if relsolve.onnx.infer(case.model).portable_if][:6]
    for portable in (False, True):
        assert not [found for case in cases for found in disagreements(case, tally, portable=portable)]
    assert tally["graphs that are not always portable"] >= 3


def test_a_false_dim_is_noticed():
    case = random_graph(0)
    sizes = case.samples[0]
    values = run_graph(case.model.graph, case.opset, case.feed(sizes))
    longer = TensorType("float32", [size + 1 for size in values["x0"].shape])
    assert list(false_types({"x0": longer}, values, sizes, Counter()))


def test_a_gap_excuses_only_its_own_node(monkeypatch):
    """The Div has a gap, as its divisor is data. A Det that forgets to check its operand has none."""
    graph = f"""(float[a, 2] x0, int64[1] {DATA}) => ()
        {{ one = Div({DATA}, {DATA})  y = Det(x0) }}"""
    case = RandomGraph(model(graph), 18, {"x0": ["a", 2]}, [{"a": size} for size in range(3, 8)])
    assert relsolve.onnx.infer(case.model).contract.gaps and not list(disagreements(case))
    monkeypatch.setattr("relsolve.relations.onnx.linear.require_square", lambda r, x: None)
    assert any(found.startswith("admitted: Det") for found in disagreements(case))


def test_each_excuse_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "onnx-runtime-differences.md").read_text().lower()
    for table in (differences.TOLERATED, differences.FORBIDDEN, differences.REFUSED):
        for op_type, entries in table.items():
            for reason, _ in entries:
                assert any(op_type.lower() in row and reason.lower() in row for row in page.splitlines()), reason
    assert differences.NO_ITERATION in page


def test_damaged_models_give_a_result_or_an_input_error():
    tally = Counter()
    sources = (recorded_models, single_nodes, single_nodes)
    assert not [(seed, found) for seed in range(400) for found in faults(corrupted(seed, sources), tally)]
    assert min(tally["unusable"], tally["ill typed"], tally["well typed"]) > 10


def test_an_input_whose_name_is_not_utf8():
    data = model("(float[2] xxxx) => () { y = Relu(xxxx) }").SerializeToString().replace(b"xxxx", b"\xff" * 4)
    with pytest.raises(InputError, match="not UTF-8"):
        relsolve.onnx.infer(data)


def test_an_attribute_whose_name_is_not_utf8_is_ignored():
    graph = "(float[1, 1, 4] x) => () { y = com.microsoft.FusedConv<xxxx=1>(x, x) }"
    data = model(graph, '"com.microsoft" : 1').SerializeToString().replace(b"xxxx", b"\xff" * 4)
    assert str(relsolve.onnx.infer(data).types["y"]) == "float32[1, 1, 1]"


def test_a_loop_whose_condition_is_no_bool():
    graph = """(int64 n) => () <int64 two = {2}>
        { y = Loop<body=g (int64 i, bool c) => (int64 d, int64 e) { d = Identity(two)  e = Identity(i) }>(n, "") }"""
    assert [each.code for each in relsolve.onnx.infer(model(graph)).diagnostics] == ["dtype-not-allowed"]


def test_a_model_that_text_cannot_hold(tmp_path):
    damaged = model("() => () <int64[1] w = {2}> { y = Identity(w) }")
    weight = damaged.graph.initializer[0]
    weight.dims[:], weight.raw_data = [2**62, 2**62], bytes(8)
    with pytest.raises(InputError, match="ONNX text can't hold"):
        relsolve.onnx.infer(damaged, output=tmp_path / "out.onnxtxt")
