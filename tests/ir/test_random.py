"""Random programs with helpers, function arguments, recursion, branches and loops, against running them on NumPy."""

from collections import Counter

import pytest

from relsolve import ir
from tests.oracles.programs.agreement import disagreements, runs
from tests.oracles.programs.passes import pass_faults
from tests.oracles.programs.writer import Writer


def faults(result):
    return list(disagreements(result, list(runs(result.module)), Counter()))


@pytest.mark.parametrize("seed", [*range(60), 551, 3511, 150329])
def test_types_errors_and_contracts_agree_with_numpy(seed):
    assert not faults(ir.infer(ir.parse(Writer(seed).program())))


@pytest.mark.parametrize("seed", [*range(60, 75), 150176, 200488, 201416, 202156, 203832])
def test_what_each_pass_prints_checks_and_runs_as_the_program_does(seed):
    result = ir.infer(ir.parse(Writer(seed).program()))
    assert not list(pass_faults(result, list(runs(result.module))))


def test_the_oracle_sees_each_kind_of_fault():
    def against(claimed, actual):
        heading = "def main(x: float32[n], y: float32[m], flag: bool):\n  return "
        result = ir.infer(ir.parse(heading + claimed))
        result.module.functions[0].body = ir.parse(heading + actual).functions[0].body
        return faults(result)[0].partition(":")[0]

    assert against("x", "x[1:]") == "false type"
    assert against("x + x[0]", "x") == "shut out"
    assert against("x", "x + x[0]") == "fails under a complete contract"
    assert against("x[n]", "x") == "false error"
