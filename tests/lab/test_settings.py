"""Weaker prover settings lose precision, never soundness."""

import pytest
from onnx.parser import parse_model

import relsolve.ir
import relsolve.onnx
from relsolve import InputError, Ladder, Solver, parse_condition, parse_dim, symbol
from tests.oracles.onnx.truth import CASES, DATA, admits, compare, load, sizes_that_ran, truth_of

WEAKER = ["algebra", "z3", "constants"]
VALID = [path for path in CASES if truth_of(path).get("valid", True)]
VALID += [DATA / "models" / f"{name}.onnx" for name in ("crnn_ts13", "llama_past_dy23", "script_greedy_ts13")]


@pytest.mark.parametrize("setting", WEAKER)
@pytest.mark.parametrize("path", VALID, ids=[path.stem for path in VALID])
def test_no_wrong_shape_no_false_error_and_no_legal_size_shut_out(path, setting, tmp_path):
    truth, output = truth_of(path), tmp_path / "annotated.onnx"
    result = relsolve.onnx.infer(load(path), output=output, ladder=setting)
    assert result.ok
    assert compare(load(output), truth)[0] == set()
    assert [sizes for sizes in sizes_that_ran(truth) if not admits(result.contract, sizes)] == []


@pytest.mark.parametrize("setting", ["full", *WEAKER])
@pytest.mark.parametrize(
    ("assumed", "dim", "simplest"),
    [
        ("n <= 512", "min(n, 512)", "n"),
        ("n == 3", "n*m", "3*m"),
        ("n == m", "m + 1", "n + 1"),
        ("n >= 2 and m in (1, n)", "broadcast(n, m)", "n"),
        ("n > m", "7 if n == 0 else m", "m"),
    ],
)
def test_only_constants_leaves_facts_unused(setting, assumed, dim, simplest):
    solver = Solver(ladder=setting)
    solver.declare(symbol("n"))
    solver.declare(symbol("m"))
    solver.assume(assumed)
    assert str(solver.resolve(parse_dim(dim))) == str(parse_dim(dim if setting == "constants" else simplest))


@pytest.mark.parametrize(("setting", "found"), [("full", True), ("algebra", True), ("z3", True), ("constants", False)])
def test_folding_misses_a_conflict_between_two_uses_but_not_between_two_numbers(setting, found):
    assert relsolve.onnx.infer(DATA / "cases/invalid-two-uses-disagree.onnxtxt", ladder=setting).ok is not found
    assert not relsolve.onnx.infer(DATA / "cases/invalid-matmul-inner-dims.onnxtxt", ladder=setting).ok


def test_under_z3_the_decisions_are_z3s():
    answers = []
    ladder = Ladder.named("z3", observer=lambda name, satisfiable, _: answers.append((name, satisfiable)))
    solver = Solver(["n <= 5"], ladder=ladder)
    answers.clear()
    assert solver.reporter().decide(parse_condition("n <= 9")) is True
    assert answers == [("z3", False)]


def test_a_check_on_a_size_that_depends_on_data_discharges_no_requirement():
    solver, n = Solver(ladder="z3"), symbol("n")
    reporter = solver.reporter()
    reporter.require(reporter.opaque(at_most=n) >= 5)
    reporter.require(n >= 3)
    assert [str(each) for each in solver.requirements] == ["n >= 3"]


@pytest.mark.parametrize(("setting", "result"), [("z3", "float32[n]"), ("constants", "float32[min(n, 8)]")])
def test_a_program_takes_a_setting_by_name(setting, result, tmp_path):
    (path := tmp_path / "head.rel").write_text("def head(x: float32[n]):\n    return x[:8]\n")
    assert str(relsolve.ir.infer(path, ["n <= 8"], setting).types["head"].result) == result


@pytest.mark.parametrize("setting", ["full", *WEAKER])
@pytest.mark.parametrize("node", ["Pad(x, v)", "Slice(x, u, v)"])
def test_an_operand_has_the_length_that_was_required_though_no_fact_is_used(node, setting):
    graph = f"g (float[8] x, int64[1] u, int64[n] v) => (float[?] y) {{ y = {node} }}"
    result = relsolve.onnx.infer(parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}'), ladder=setting)
    assert result.ok
    assert str(result.contract) == ("n == 2" if "Pad" in node else "n == 1")


def test_an_unknown_setting_is_refused():
    with pytest.raises(InputError, match="there is no prover 'cvc5'"):
        Solver(ladder="cvc5")
