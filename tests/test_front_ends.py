"""The options mean the same to every front end."""

from pathlib import Path

import numpy as np
import pytest

import relsolve
import relsolve.onnx
from relsolve import ContractError, Graph, Solver, Span, ir

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
PAIRS = ir.parse("def main(x: float32[n, 4], k: int):\n    return tensor.reshape(x, (n // 2, 8))\n")
PROBLEM = relsolve.Problem.model_validate(
    {
        "version": 1,
        "types": {"x": "float32[n, 4]"},
        "applications": [
            {"relation": "tensor.reshape", "inputs": ["x"], "outputs": ["y"], "attributes": {"shape": [-1, 8]}}
        ],
    }
)
FRONT_ENDS = {
    "onnx": (lambda **options: relsolve.onnx.infer(EXAMPLES / "unet_dy18.onnx", **options), "height", 32),
    "rel": (lambda **options: ir.infer(PAIRS, **options), "n", 6),
    "json": (lambda **options: relsolve.solve_problem(PROBLEM, **options), "n", 6),
}


@pytest.mark.parametrize(("infer", "dim", "legal"), FRONT_ENDS.values(), ids=FRONT_ENDS)
def test_sizes_and_strictness_are_held_against_the_contract(infer, dim, legal):
    assert infer(dims={dim: legal}).ok
    refused = infer(dims={dim: legal + 1})
    assert (refused.ok, refused.diagnostics[0].code) == (False, "illegal-size")
    assert infer(strict=True).diagnostics[0].code == "not-implied"
    assert infer(assume="nn >= 1").diagnostics[-1].code == "unknown-dim"
    with pytest.raises(relsolve.InputError, match="no dim is named `nn`"):
        infer(dims={"nn": 1})


def test_a_functions_contract_checks_its_arguments():
    contract = ir.infer(PAIRS).contracts["main"]
    assert contract.check({"x": np.zeros((6, 4), np.float32), "k": 3}) == {"n": 6, "k": 3}
    faults = {
        "`x` is missing": {},
        "n=5 fails": {"x": np.zeros((5, 4), np.float32), "k": 3},
        "declared an integer": {"x": np.zeros((6, 4), np.float32), "k": 0.5},
    }
    for message, feeds in faults.items():
        with pytest.raises(ContractError, match=message):
            contract.check(feeds)


def test_a_graph_goes_on_around_an_unknown_operator():
    graph = Graph(Solver(gradual=True))
    graph.input("x", "float32", ["n", "2*n"])
    for name in "ab":
        graph.node("acme.mystery", ["x"], [name], Span(name))
    graph.node("tensor.exp", ["x"], ["y"], Span("y"))
    result = graph.result(["y"])
    assert str(result.types["y"]) == "float32[n, 2*n]"
    assert [each.code for each in result.diagnostics] == ["unknown-operator"]
    assert [gap.reason for gap in result.contract.gaps] == [relsolve.Reason.UNKNOWN_OPERATOR] * 2


def test_pins_are_data():
    (pin,) = relsolve.onnx.infer(EXAMPLES / "frozen_batch.onnxtxt").contract.pins
    assert (pin.dims, pin.size, [each.cause.operator for each in pin.culprits]) == (("batch",), 1, ["onnx.Reshape"])
