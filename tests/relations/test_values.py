"""Following elements and index bounds in the dialects for programs, against NumPy."""

import random
from collections import Counter

import numpy as np
import pytest

from relsolve import DType, Solver, TensorType, TypeRelation, Unknown, ir, symbol
from relsolve.dims import evaluate
from tests.oracles.onnx.agreement import false_types
from tests.relation_tables import Infers, Requires, at_sizes, check

N = symbol("n")

ROWS = [
    ("tensor.concat", "{b, s}, {4} -> _", Infers("{b, s, 4}")),
    ("tensor.add", "{b, s}, 1 -> _", Infers("{b + 1, s + 1}")),
    ("tensor.floor_divide", "{2*b, s}, 2 -> _", Infers("{b, s // 2}")),
    ("tensor.getitem", "{b, s, 4}, index=s_[::-2] -> _", Infers("{4, b}")),
    ("tensor.take", "{b, s}, {-1} -> _", Infers("{s}")),
    ("tensor.prod", "{b, s} -> _", Infers("int64(b * s)")),
    ("tensor.unique_values", "{1, 2, 1} -> _", Infers("int64[2]")),
    ("tensor.take", "[n], {b, 1} -> _", Requires("b < n and n >= 2", "[2]")),
    ("hlo.add", "{b, s}, {1, 2} -> _", Infers("{b + 1, s + 2}")),
    ("hlo.divide", "{-7, 7}, 2 -> _", Infers("{-3, 3}")),
    ("hlo.remainder", "{-7, 7}, 2 -> _", Infers("{-1, 1}")),
    ("hlo.select", "bool({True, False}), {b, s}, {1, 2} -> _", Infers("{b, 2}")),
]


@pytest.mark.parametrize(("name", "signature", "outcome"), ROWS)
def test_elements_are_followed(name, signature, outcome):
    check(name, signature, outcome)


UNARY = ["abs", "negative", "sign", "sum", "prod", "min", "max", "logical_not"]
BINARY = [
    "add",
    "subtract",
    "multiply",
    "floor_divide",
    "remainder",
    "minimum",
    "maximum",
    "less",
    "equal",
    "greater_equal",
    "logical_and",
]


def random_call(rng):
    """An operator, how many operands it takes, its attributes, and the same in NumPy."""
    axis, bound = rng.choice([0, -1]), lambda: rng.choice([None, None, -2, 0, 1, 3, N])
    index = rng.choice([rng.randint(-2, 2), slice(bound(), bound(), rng.choice([1, 2, -1])), (None, ..., 0)])
    unary, binary = rng.choice(UNARY), rng.choice(BINARY)
    return rng.choice(
        [
            (unary, 1, {}, getattr(np, unary)),
            *[(binary, 2, {}, getattr(np, binary))] * 4,
            ("where", 3, {}, np.where),
            ("clip", 3, {}, np.clip),
            ("take", 2, {"axis": axis}, np.take),
            ("concat", 2, {"axis": rng.choice([axis, None])}, lambda *parts, axis: np.concatenate(parts, axis)),
            ("stack", 2, {"axis": axis}, lambda *parts, axis: np.stack(parts, axis)),
            ("getitem", 1, {"index": index}, lambda x, index: x[index]),
            ("expand_dims", 1, {"axis": axis}, np.expand_dims),
            ("reshape", 1, {"shape": (-1,)}, lambda x, shape: x.reshape(shape)),
            ("permute_dims", 1, {"axes": (1, 0)}, np.transpose),
            ("tile", 1, {"repetitions": (2, rng.choice([1, N]))}, lambda x, repetitions: np.tile(x, repetitions)),
            ("broadcast_to", 1, {"shape": (rng.choice([2, N]), 2)}, np.broadcast_to),
            ("astype", 1, {"dtype": rng.choice([DType.INT64, DType.BOOL])}, lambda x, dtype: x.astype(dtype.value)),
        ]
    )


def applied(name, operands, attrs, n):
    """The result's type, if the operator is admitted at this size."""
    solver, out = Solver(), Unknown()
    solver.add(TypeRelation(f"tensor.{name}", (*operands, out), len(operands), attrs))
    admitted = solver.solve() and all(evaluate(each.condition, {"n": n}) for each in solver.requirements)
    return solver.resolve(out) if admitted else None


def test_stated_elements_and_extents_are_true():
    tally = Counter()
    for seed in range(120):
        rng = random.Random(seed)
        n, start, step = rng.randint(0, 4), rng.randint(-2, 2), rng.choice([1, 2, -1])
        pool = [
            (TensorType("int64", (2,), (N, start)), np.array([n, start])),
            (TensorType("int64", (), (N - 1,)), np.array(n - 1)),
            (TensorType("int64", (2, 2), (1, 0, -1, 1)), np.array([[1, 0], [-1, 1]])),
            (applied("arange", (), {"start": start, "stop": N, "step": step}, n), np.arange(start, n, step)),
        ]
        for _ in range(15):
            name, count, attrs, function = random_call(rng)
            types, arrays = zip(*rng.choices(pool, k=count), strict=True)
            try:
                with np.errstate(all="ignore"):
                    actual = np.asarray(function(*arrays, **{key: at_sizes(attrs[key], {"n": n}) for key in attrs}))
            except (ValueError, TypeError, IndexError):
                continue
            if (stated := applied(name, types, attrs, n)) is not None:
                assert not list(false_types({"y": stated}, {"y": actual}, {"n": n}, tally)), (seed, name, types, attrs)
                tally["elements"] += bool(stated.values)
                tally["extents"] += bool(stated.extent)
                pool.append((stated, actual))
    assert tally["elements"] > 300 and tally["extents"] > 30


CHANGING = {
    "in a loop": "for k in range(n):\n        at = at + 1",
    "in a branch": "if n > 3:\n        at = at + 100",
    "in a reference": "cell = ref(at)\n    store(cell, at + 100)\n    at = load(cell)",
}


@pytest.mark.parametrize("change", CHANGING.values(), ids=CHANGING)
@pytest.mark.parametrize("first", ["tensor.arange(2)", "tensor.arange(m)"])
def test_indices_that_change_are_not_taken_for_their_first_values(first, change):
    text = f"""def main(x: float32[n], y: float32[m]):
    at = {first}
    {change}
    return tensor.take(x, at)
"""
    contract = ir.infer(ir.parse(text)).contract
    assert contract.gaps or not contract.holds({"n": 8, "m": 2})
