"""Arithmetic on Python's own numbers, against Python."""

import itertools
import random

import numpy as np
import pytest

from relsolve import evaluate, ir
from tests.ir.programs import only_error, required, returned, well_typed
from tests.oracles.programs.agreement import has_type
from tests.oracles.programs.interpreter import FAILURES, Interpreter, TooLong

SYMBOLS = ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", ">="]


def main(body):
    *lines, value = body.split("; ")
    return "\n  ".join(["def main(x: f32[n], m: int, flag: bool):", *lines, f"return {value}"])


def number(pick, depth):
    if not depth:
        return pick(["n", "m", "n", "m", "(n - 2)", "2", "3", "(n > 1)", "(m == 2)", "True", "(not flag)", "0.5"])
    a, b = number(pick, depth - 1), number(pick, pick(range(depth)))
    return pick([f"({a} {symbol} {b})" for symbol in SYMBOLS] + [f"(-{a})", f"abs({a})", f"({a} ** 2)", f"(2 ** {b})"])


def faults(seed):
    """The number meets a float16 tensor too, which shows whether it is still a Python number."""
    text = number(random.Random(seed).choice, 1 + seed % 2)
    module = ir.parse(main(f"k = {text}; k, float16(x) * k"))
    result = ir.infer(module)
    contract = result.contracts["main"]
    for n, m, flag in itertools.product(range(4), range(3), (np.False_, np.True_)):
        sizes = {"n": n, "m": m}
        admitted = result.ok and all(evaluate(each.condition, sizes) for each in contract.requires)
        try:
            values = Interpreter(module).globals["main"](np.ones(n, "float32"), m, flag)
        except TooLong:
            continue
        except FAILURES:
            if admitted and contract.complete:
                yield f"{text} fails at {sizes}"
        else:
            if not admitted or not has_type(values, result.types["main"].result, sizes):
                yield f"{text} is {values[0]} at {sizes}"


def test_random_arithmetic_agrees_with_python():
    assert not [fault for seed in range(250) for fault in faults(seed)]


EXACT = {
    "(n > 1) + (m > 1) > 2": ("bool", []),
    "x[: n >> 1], tensor.zeros(((n + 7) & ~7, 1 << m))": ("(float32[n//2], float64[8*((n + 7)//8), 2**m])", []),
    "1 >> (m - 2); 0": ("Dim[0]", ["m >= 2"]),
    "x * min(n, 2.5), x * (2j * n), x * 2**-m": ("(float32[n], complex64[n], float32[n])", []),
    "more = n > 1; x + (more + 1)": ("float32[n]", []),
    "2 if (n > 1) == (m > 1) else x if None else 2": ("Dim[2]", []),
    "x if 0.5 else 0, x if x.shape else 0": ("(float32[n], float32[n])", []),
    "x[[]]": ("float32[0]", []),
    "seen = False; for i in range(n): seen = seen or i > m; x * -seen": ("float32[n]", []),
}


@pytest.mark.parametrize(("body", "expected"), EXACT.items(), ids=EXACT)
def test_exact(body, expected):
    result = well_typed(main(body))
    for each in (result, well_typed(result.text)):
        assert (returned(each), required(each)) == expected
        assert each.contract.complete


@pytest.mark.parametrize("body", ["min(n > 1, 0)", "2 ** (m - 1)", "(n - 1) ** 0.5", "max(float64(1), float32(2))"])
def test_a_number_that_may_be_of_either_kind_has_no_dtype(body):
    assert returned(well_typed(main(body))) == "Tensor[()]"


def test_a_float_that_may_be_zero_is_a_gap_as_a_divisor():
    assert not well_typed(main("1 / m ** 0.5")).contract.complete


@pytest.mark.parametrize(("before", "after"), [("0.5", "int32(1)"), ("int32(1)", "0.5")])
def test_a_loop_does_not_take_a_float_for_an_integer_tensor(before, after):
    assert "before an iteration" in only_error(main(f"k = {before}; for i in range(m): k = {after}; k")).message


def test_a_python_bool_is_stored_in_a_bool_cell_as_it_is():
    assert not well_typed(main("cell = ref(True); store(cell, n > 1); 0")).diagnostics
