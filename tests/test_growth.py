"""Large inputs take the same answers as small ones, without work that grows faster than they do."""

import random

import onnx.parser
import pytest

import relsolve
import relsolve.onnx
from relsolve import symbol
from relsolve.dims.known import Known
from relsolve.report.summary import summary


def model(inputs, nodes, functions=""):
    head = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
    return onnx.parser.parse_model(f"{head} g ({', '.join(inputs)}) => (float[] y) {{ {' '.join(nodes)} }} {functions}")


def test_the_index_of_facts_finds_what_a_scan_does():
    rng, names, known = random.Random(0), [symbol(f"n{i}") for i in range(30)], Known()
    for step in range(400):
        known[sum(rng.sample(names, rng.randint(1, 3)))] = ((0, step),)
        if step % 3 == 0:
            del known[rng.choice(list(known))]
        chosen = sum(rng.sample(names, 8)).symbols
        assert set(known.mentioning(min(chosen))) == {each for each in known if min(chosen) in each.symbols}
        assert set(known.near(chosen)) >= {each for each in known if each.symbols <= chosen}
    assert len(known.near(chosen)) < len(known) / 4


def test_a_conflict_asks_only_of_the_requirements_that_bear_on_it():
    def queries(count):
        inputs = [*[f"float[n{i}] x{i}" for i in range(count)], "float[3] p", "float[4] q"]
        nodes = [f"a{i} = MatMul(x{i}, p) b{i} = MatMul(x{i}, q)" for i in range(count)]
        with relsolve.counting():
            result = relsolve.onnx.infer(model(inputs, [*nodes, "y = Relu(p)"]))
        assert [len(each.evidence) for each in result.diagnostics] == [2] * count
        return sum(rung.queries for rung in result.stats.rungs.values())

    assert queries(40) < 5 * queries(10)


def test_dims_that_must_be_equal_are_listed_once():
    names = [f"x{i}" for i in range(40)]
    result = relsolve.onnx.infer(
        model([f"float[?, 1] {x}" for x in names], [f"y = Concat<axis = 1>({', '.join(names)})"])
    )
    assert list(summary("", result))[-1] == "  requires  x0_0, x1_0, x2_0, x3_0 and 36 more are equal   Concat `y`"


def test_calls_that_double_at_each_level_are_refused(monkeypatch):
    monkeypatch.setattr("relsolve.onnx.inference.MOST_BODIES", 100)
    head = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    functions = [f"{head} F0 (x) => (y) {{ c = Cast<to = 9>(x) y = Compress(x, c) }}"]
    functions += [f"{head} F{i + 1} (x) => (y) {{ a = local.F{i}(x) y = local.F{i}(a) }}" for i in range(12)]
    with pytest.raises(relsolve.InputError, match="at most 640 bodies"):
        relsolve.onnx.infer(model(["float[n] x"], ["y = local.F12(x)"], " ".join(functions)))
