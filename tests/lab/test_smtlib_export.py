"""A program's requirements as SMT-LIB, as cvc5 decides them."""

import pickle

import pytest

from relsolve.cli import main
from relsolve.prover.procedures.smtlib import constant
from tests.lab.programs import CLASH, ONE_OF_EACH, UNET, checked, program
from tests.oracles.onnx.truth import CASES, DATA, sizes_that_ran, truth_of
from tests.prover.test_smtlib import cvc5_says

MODELS = [DATA / f"models/{name}.onnx" for name in ("bert_dy18", "unet_dy18", "llama_past_dy23", "gnn_dy18")]


def at(script, sizes):
    fixed = [f"(assert (= {constant(name)} {size}))" for name, size in sizes.items() if constant(name) in script]
    return script.replace("(check-sat)", "\n".join([*fixed, "(check-sat)"]))


@pytest.mark.parametrize("path", CASES + MODELS, ids=lambda path: path.stem)
def test_cvc5_admits_the_sizes_that_ran_and_refuses_those_that_failed(path):
    truth, script = truth_of(path), checked(path).smtlib()
    if not truth.get("valid", True):
        assert cvc5_says(script) == "unsat"
        return
    assert cvc5_says(script) == "sat"
    for sizes, verdict in ((sizes_that_ran(truth), "sat"), (truth["rejected"], "unsat")):
        assert [each for each in sizes[:6] if cvc5_says(at(script, each)) != verdict] == []


def test_a_conflict_of_sizes_is_left_for_the_other_solver_to_find():
    assert [str(condition) for _, condition in checked(CLASH).conditions] == ["N == 3", "N == 4"]
    assert cvc5_says(checked(CLASH, ladder="constants").smtlib()) == "unsat"


def test_each_function_keeps_its_dims_apart(tmp_path):
    text = "".join(f"def f{k}(x: float32[2, n], w: float32[{k}, _]):\n    return x @ w\n" for k in (3, 4))
    script = program(tmp_path, text).smtlib()
    assert [cvc5_says(at(script, {"f3.n": 3, "f4.n": n})) for n in (4, 3)] == ["sat", "unsat"]


def test_holes_are_named_alike_whatever_ran_before(tmp_path):
    text = "def f(a: float32[_], b: float32[_]) -> float32[n]:\n    return tensor.concat((a, b), axis=0)\n"
    assert program(tmp_path, text).smtlib() == program(tmp_path, text).smtlib()


@pytest.mark.parametrize("path", ONE_OF_EACH, ids=lambda path: path.name)
def test_the_command_prints_or_writes_what_python_gives(path, tmp_path, capsys):
    result = pickle.loads(pickle.dumps(checked(path)))
    assert main(["smtlib", str(path)]) == int(not result.ok)
    assert capsys.readouterr().out == result.smtlib()
    main(["smtlib", str(path), "-o", str(tmp_path / "out.smt2")])
    assert cvc5_says((tmp_path / "out.smt2").read_text()) == ("sat" if result.ok else "unsat")


@pytest.mark.parametrize(
    ("options", "verdict"),
    [("--dim=height=32", "sat"), ("--dim=height=33", "unsat"), ("--assume=height % 16 == 8", "unsat")],
)
def test_the_verdict_follows_the_options(options, verdict, capsys):
    assert main(["smtlib", str(UNET), options]) == (verdict == "unsat")
    assert cvc5_says(capsys.readouterr().out) == verdict
