"""Solving conditions, and bounding a size against its own quotient, held against brute force."""

from itertools import product

import pytest

from relsolve import evaluate, maximum, parse_condition, parse_dim, symbol, upper_limit
from relsolve.dims import symbols_of
from relsolve.dims.bounds import Intervals
from relsolve.dims.cycles import cycle_of
from relsolve.prover.algebra.facts import Facts


@pytest.mark.parametrize(
    "text", ["i < n", "3*i + 2 <= n", "n - 2*i > 1", "i//2 < 3", "i < n and 2*i < 7", "i < 5 and n % 2 == 0"]
)
def test_an_upper_limit_says_what_the_condition_does(text):
    condition = parse_condition(text)
    limit = upper_limit(condition, symbol("i"))
    for i, n in product(range(12), repeat=2):
        assert (i <= evaluate(limit, {"n": n})) == eval(text, {"i": i, "n": n})


@pytest.mark.parametrize("text", ["i > n", "i == n", "i != 3", "i*n < 9", "i + i//2 < n", "i < 2 or i < n", "n < 3"])
def test_other_conditions_have_no_upper_limit(text):
    assert upper_limit(parse_condition(text), symbol("i")) is None


@pytest.mark.parametrize(
    ("text", "printed"),
    [("n*(64//n) == 64", "64 % n == 0"), ("2*n*(32//n) != 64", "32 % n != 0"), ("n*(64//n) >= 60", "64 % n <= 4")],
)
def test_a_divisor_of_a_number_is_printed_with_a_remainder(text, printed):
    assert str(parse_condition(text)) == f"n >= 1 and {printed}"
    assert all(eval(text, {"n": n}) == eval(printed, {"n": n}) for n in range(1, 70))


def test_bounds_on_a_size_beside_its_quotient():
    facts, n = Facts(), symbol("n")
    facts.assume(parse_condition("4 <= n <= 30"))
    assert facts.proves(16 * (n // 4) > n)
    for factor, own, shift in product((-7, -2, 3, 16), (-3, -1, 2), (0, 1, 3)):
        low, high = facts.interval(factor * ((n + shift) // 4) + own * n + 5)
        assert all(low <= factor * ((size + shift) // 4) + own * size + 5 <= high for size in range(4, 31))


def test_a_choice_of_roundings_is_one_quotient_only_where_it_equals_one():
    fitted = set()
    for k, shift, residue, more, scale in product((2, 3, 4), (0, 1, 5), (0, 1), (0, 1, 2), (1, 3)):
        inner = f"((n + {shift})//2)"
        text = f"{scale}*({inner}//{k}) if {inner} % {k} == {residue} else {scale}*({inner}//{k} + {more})"
        simple = Facts().dim(parse_dim(text))
        assert all(evaluate(simple, {"n": n}) == eval(text, {"n": n}) for n in range(60))
        if " if " not in str(simple):
            fitted.add((k, residue, more))
    assert {(k, 0, 1) for k in (2, 3, 4)} <= fitted and (3, 1, 1) not in fitted


def test_the_cycle_of_choices_within_choices_is_found_without_visiting_each_path():
    dim = n = symbol("n")
    for offset in range(30):
        dim = maximum(2 * n - dim, offset)
    start, period = cycle_of(dim == n, "n")
    assert period == 1 and len({evaluate(dim == n, {"n": size}) for size in range(start, start + 99)}) == 1


def test_a_digit_has_exact_bounds():
    assert Facts().interval(parse_dim("x & 0x70")) == (0, 112)
    assert Facts().interval(parse_dim("1 - 3*(x//5 % 4)")) == (-8, 1)


def test_bounding_a_dim_does_not_open_a_far_deeper_fact(monkeypatch):
    facts, asked, refined = Facts(), set(), Intervals.refined
    facts.assume(parse_condition("a >= b*(c//(a - a//7 if a % 7 != 4 else 1))"))
    monkeypatch.setattr(Intervals, "refined", lambda self, dim, *more: asked.add(dim) or refined(self, dim, *more))
    assert facts.interval(parse_dim("a % 5")) == (0, 4)
    assert {each.name for each in symbols_of(*asked)} == {"a"}
