"""Dims over NumPy arrays of sizes, against Python's own arithmetic."""

import random

import numpy as np
import pytest

from relsolve import InputError, evaluate, parse_condition, parse_dim
from tests.oracles.random_notation import NAMES, POINTS, SIGNED, python_values, random_condition, random_dim


@pytest.mark.parametrize("scale", [1, 1 << 20, 1 << 60])
@pytest.mark.parametrize(("write", "parse"), [(random_dim, parse_dim), (random_condition, parse_condition)])
def test_random_text_has_pythons_values(write, parse, scale):
    rng = random.Random(scale)
    points = [{name: size * scale for name, size in point.items()} for point in POINTS[::3]]
    arrays = {name: np.array([point[name] for point in points]) for name in NAMES}
    compared = 0
    for text in [write(rng) for _ in range(60)]:
        expected = python_values(text, points)
        if None not in expected:
            assert evaluate(parse(text, SIGNED), arrays).tolist() == expected, text
            compared += 1
    assert compared >= 20


@pytest.mark.parametrize(
    ("text", "sizes", "expected", "dtype"),
    [
        ("n*n", np.array([200], np.uint8), [40_000], np.int64),
        ("n*n", np.array([1 << 32]), [1 << 64], object),
        ("n*n // (n + 1)", np.array([1 << 32]), [(1 << 32) - 1], np.int64),
        ("n - 1", np.array([(1 << 64) - 1], np.uint64), [(1 << 64) - 2], object),
        ("n + 1", [1 << 63, np.int64(1)], [(1 << 63) + 1, 2], object),
        ("7", range(2), [7, 7], np.int64),
        ("n", np.array([], int), [], np.int64),
    ],
)
def test_no_number_wraps(text, sizes, expected, dtype):
    values = evaluate(parse_dim(text), {"n": sizes})
    assert (values.tolist(), values.dtype) == (expected, dtype)


def test_numpy_scalars_give_a_python_integer():
    value = evaluate(parse_dim("n**3"), {"n": np.int32(1 << 30)})
    assert (value, type(value)) == (1 << 90, int)


@pytest.mark.parametrize("sizes", [np.array([1.5]), [1, "2"], 2.0])
def test_sizes_are_integers(sizes):
    with pytest.raises(InputError, match="not all integers"):
        evaluate(parse_dim("n"), {"n": sizes})
