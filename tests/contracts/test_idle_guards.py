"""A contract leaves out the case of an empty tensor where an assumption rules it out."""

from types import SimpleNamespace

import pytest

from relsolve import Ladder, ir, parse_condition
from relsolve.contract.simplest import simplest


@pytest.mark.parametrize(
    ("required", "assumed", "lines"),
    [
        ("n == 0 or m//n == 4", "n >= 1", ["m//n == 4"]),
        ("n == 0 or m//n == 4", "m >= 1", ["n == 0 or m//n == 4"]),
        ("n*h*(m//h) == n*m", "n >= 1", ["h >= 1", "m % h == 0"]),
    ],
)
def test_only_a_guard_that_may_hold_stays(required, assumed, lines):
    requirement = SimpleNamespace(condition=parse_condition(required))
    found = simplest([requirement], [parse_condition(assumed)], "nmh", Ladder())
    assert [str(line.condition) for line in found] == lines


def test_a_range_that_an_assumption_rules_out_is_not_shown():
    program = ir.parse("def main(x: f32[n]):\n    assert n // 8 != 1\n    return x")
    assert [str(ir.infer(program, given).contract) for given in ([], ["n >= 8"])] == ["n <= 7 or n >= 16", "n >= 16"]
