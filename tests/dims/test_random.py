"""The normal form, bounds, printing and simplifying, against Python's evaluation of the same text."""

import operator
import random

import numpy as np
import pytest

from relsolve.dims import NotationError, Point, parse_condition, parse_dim, show
from relsolve.prover.algebra.facts import Facts
from tests.oracles.random_notation import POINTS, SIGNED, python_values, random_condition, random_dim

SEEDS = range(8)
EVALUATORS = [Point(point) for point in POINTS]


def samples(seed, generate, parse, count):
    rng = random.Random(seed)
    for _ in range(count):
        text = generate(rng)
        values = python_values(text)
        try:
            yield text, parse(text, SIGNED), values
        except NotationError:
            assert set(values) == {None}, text


@pytest.mark.parametrize("seed", SEEDS)
def test_dims_keep_their_value_bounds_and_spelling(seed):
    for text, dim, values in samples(seed, random_dim, parse_dim, 150):
        low, high = Facts().interval(dim)
        reread = parse_dim(show(dim), SIGNED)
        for point, value, printed in zip(EVALUATORS, values, python_values(show(dim)), strict=True):
            if value is not None:
                assert point.value(dim) == point.value(reread) == value, (text, dim, point.sizes)
                assert printed in (value, None), (text, dim, point.sizes)
                assert low <= value <= high, (text, dim, point.sizes)


@pytest.mark.parametrize("seed", SEEDS)
def test_conditions_keep_their_truth_and_spelling(seed):
    for text, condition, values in samples(seed, random_condition, parse_condition, 150):
        for point, value, printed in zip(EVALUATORS, values, python_values(show(condition)), strict=True):
            if value is not None:
                assert point.holds(condition) == value, (text, condition, point.sizes)
                assert printed in (value, None), (text, condition, point.sizes)


@pytest.mark.parametrize("seed", SEEDS)
def test_simplifying_changes_nothing_where_the_facts_hold(seed):
    rng = random.Random(seed)
    for _ in range(40):
        assumed = list(samples(rng.random(), lambda r: random_condition(r, r.randint(1, 2)), parse_condition, 2))
        facts = Facts()
        consistent = all(facts.assume(condition) for _, condition, _ in assumed)
        allowed = [i for i in range(len(POINTS)) if all(values[i] for _, _, values in assumed)]
        assert consistent or not allowed, assumed
        if not allowed:
            continue
        for text, dim, values in samples(rng.random(), random_dim, parse_dim, 4):
            simple, (low, high) = facts.dim(dim), facts.interval(dim)
            for i in allowed:
                if values[i] is not None:
                    assert low <= EVALUATORS[i].value(simple) == values[i] <= high, (
                        assumed[0][0],
                        assumed[-1][0],
                        text,
                    )
        for text, condition, values in samples(rng.random(), random_condition, parse_condition, 4):
            simple = facts.condition(condition)
            for i in allowed:
                if values[i] is not None:
                    assert EVALUATORS[i].holds(simple) == values[i], (assumed[0][0], assumed[-1][0], text)


@pytest.mark.parametrize("operation", [operator.lt, operator.ge, operator.floordiv, operator.mod, operator.sub])
def test_a_numpy_integer_is_an_integer_and_a_float_is_refused(operation):
    dim = parse_dim("2*n + 1")
    assert operation(dim, np.int64(6)) is operation(dim, 6)
    assert operation(np.int64(6), dim) is operation(6, dim)
    with pytest.raises(TypeError):
        operation(dim, 6.0)


def test_fractions_are_summed_exactly_before_they_are_rounded():
    dim = parse_dim("floor(a/2 - b/3 + -a/2 + 5*a/3 + 1)")
    assert all(Point({"a": a, "b": b}).value(dim) == (5 * a - b) // 3 + 1 for a in range(7) for b in range(7))
