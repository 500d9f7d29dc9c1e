"""Everyday array code: indices, truth values, lists, open axes, and the hints for what is refused."""

import re
from collections import Counter

import pytest

from relsolve import InputError, find_relation, ir, parse_type
from tests.ir.programs import only_error, required, returned, well_typed
from tests.oracles.programs import statements

HELPERS = """
def at(x: f32[a, b], index: (int, int)):
    return x[index]
def biased(x, bias=None):
    return x if bias is None else x + bias
def project(x: f32[..., d], w: f32[d, e]) -> f32[..., e]:
    return x @ w
@extern
def last(x: Tensor[a, ..., d], w: f32[d]) -> f32[a]: ...
"""


def main(body):
    *lines, value = body.split("; ")
    heading = "def main(x: f32[n, m], v: f32[k], ids: int64[b, s], i: int32, flag: bool):"
    return HELPERS + "\n    ".join([heading, *lines, f"return {value}"])


TYPED = {
    "x[[0, 1]]": ("float32[2, m]", ["n >= 2"]),
    "x[(0, 1)]": ("float32", ["n >= 1", "m >= 2"]),
    "rows = [0] + [2]; tensor.getitem(x, rows)": ("float32[2, m]", ["n >= 3"]),
    "at(x, [0, 0])": ("float32[2, m]", ["n >= 1"]),
    "x[tensor.arange(k), tensor.arange(k)]": ("float32[k]", ["k <= n", "k <= m"]),
    "tensor.ones((2, 3, 4))[0, :, [0, 1, 2, 3, 0]]": ("float64[5, 3]", []),
    "x[:, [True, False, True]]": ("float32[n, 2]", ["m == 3"]),
    "x[x > 0] = 0; x[0][1] += 1; x": ("float32[n, m]", ["n >= 1", "m >= 2"]),
    "x[:] = v; x": ("float32[n, m]", ["k == 1 or k == m"]),
    "not v": ("bool", ["k == 1"]),
    "tensor.zeros(n or 1)": ("float64[1 if n == 0 else n]", []),
    "1 if n and flag else 1": ("Dim[1]", []),
    "1 if x.shape == [n, m] else 2": ("Dim[2]", []),
    "tensor.zeros((*[n, 2], 3)), tensor.zeros([n] if m > 1 else (n,))": ("(float64[n, 2, 3], float64[n])", []),
    "biased(v), biased(x, 1)": ("(float32[k], float32[n, m])", []),
    "tensor.full(n, i)": ("int32[n]", []),
    "project(x[None], v[:, None]), project(v, v[:, None])": ("(float32[1, n, 1], float32[1])", ["k == m"]),
    "last(x, v)": ("float32[n]", ["k == m"]),
    "match_cast(ids, int64[..., z]); z": ("Dim[s]", []),
}


@pytest.mark.parametrize(("body", "expected"), TYPED.items(), ids=TYPED)
def test_types_and_requirements(body, expected):
    result = well_typed(main(body))
    for each in (result, well_typed(result.text)):
        assert (returned(each), required(each)) == expected


REFUSED = {
    "0 < tensor.ones(3) < 1": "tests for truth has one element (`&`",
    "max(tensor.ones(3), 0)": "`tensor.maximum` works on each",
    "tensor.ones(3) in (1,)": "tests for truth has one element",
    "x.shape + [1]": "two tuples or two lists",
    "x[[0, 1] if flag else (0, 1)]": "a list in every branch",
    "x[v]": "indices are integers or booleans",
    "x[0] = tensor.ones((2, m)); x": "the value broadcasts",
    "project(float32(1), x)": "argument 1",
    "tensor.linalg.inv(tensor.ones((2, 3)))": "square",
}


@pytest.mark.parametrize(("body", "message"), REFUSED.items(), ids=REFUSED)
def test_what_numpy_refuses(body, message):
    assert message in only_error(main(body)).message


def test_an_integer_tensor_may_be_negative():
    result = well_typed(main("tensor.ones((i,))"))
    assert returned(result) == "float64[ones_0]" and not result.contracts["main"].complete
    assert well_typed(main("tensor.ones((uint8(i),))")).contracts["main"].complete
    assert well_typed(main("assert len(tensor.arange(i, 0)) == 1; 0")).ok


@pytest.mark.parametrize("call", ["x.view(-1)", "x[0].sum()", "np.concatenate((x, x))", "tensor.solve(x, x)", "x.real"])
def test_a_hint_names_an_operator_that_exists(call):
    assert find_relation(re.findall(r"`(tensor[\w.]+)", only_error(main(call)).message)[-1])


HINTS = {
    "rows = [v]; rows.append(v); 0": "write `rows += [item]`",
    "x.numel()": "write `x.size`",
    "math.sqrt(n)": "write `a ** 0.5`",
    "biased(tensor.exp)": "`lambda x: tensor.exp(x)`",
    "tensor.concta((x, x))": "did you mean `tensor.concat`?",
}


@pytest.mark.parametrize(("body", "hint"), HINTS.items(), ids=HINTS)
def test_a_hint_suits_what_the_call_is_given(body, hint):
    assert only_error(main(body)).message.endswith(hint)


def test_an_operand_in_a_helper_is_called_as_it_is_written():
    message = only_error(main("biased(tensor.ones(2), tensor.ones(3))")).message
    assert re.findall(r"(?m)^  (\w+): +float64", message) == ["x", "bias"]


def test_no_hint_is_made_up():
    for call in ("x.backward()", "sum(x.shape)", "x.append(v)"):
        assert "tensor." not in only_error(main(call)).message
    assert "did you mean" not in only_error(main("tensor.softmax(x)")).message
    with pytest.raises(InputError, match="part of a `while`"):
        ir.parse("def f():\n  while True:\n    break")


def test_open_axes_are_only_for_annotations():
    assert "x: float32[..., d]" in str(well_typed(HELPERS).signatures["project"])
    with pytest.raises(InputError, match="annotations of a program"):
        parse_type("f32[..., d]")
    with pytest.raises(InputError, match="at most one"):
        ir.parse("def f(x: f32[..., d, ...]): pass")


def test_random_statements_agree_with_numpy():
    tally = Counter()
    assert not [
        fault
        for seed in (*range(400), 2666, 5905, 10063, 11839, 205248)
        for fault in statements.disagreements(seed, tally)
    ]
    assert min(tally.values()) > 40 and len(tally) == 3
