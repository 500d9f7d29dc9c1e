"""Seeded random `tensor` programs: the inferred types and the contract, against running NumPy."""

import itertools
import random

import numpy as np
import pytest

from relsolve import DType, Result, Solver, TensorType, explicit_casts, ir, symbol
from relsolve.types import FAILED
from tests.oracles.numpy_operators import numpy_operator
from tests.relation_tables import agree, at_sizes, type_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAMES = ("k", "m", "n")
k, m, n = map(symbol, NAMES)
DIMS = (k, m, n, n, m, 1, 2, 3, n + 1, 2 * m)
DTYPES = (DType.FLOAT32, DType.FLOAT32, DType.INT32, DType.UINT8, DType.FLOAT64)
POINTS = [dict(zip(NAMES, point, strict=True)) for point in itertools.product((0, 1, 2, 4), repeat=3)]


def random_step(rng, types):
    """An operator, the positions of its operands among `types`, and its attributes."""
    first, second = rng.randrange(len(types)), rng.randrange(len(types))
    shape, other = types[first].shape, types[second].shape
    rank = max(len(shape), 1)
    axis = rng.randrange(-rank, rank)

    def bound():
        return rng.choice([None, None, 1, -1, -2, k, n - 1, -m])

    def index():
        return rng.choice([slice(bound(), bound(), rng.choice([None, 1, 2, -1, -2]))] * 3 + [0, -1, k, None])

    target = rng.sample([*shape, *rng.sample(DIMS, rng.randrange(2))], len(shape))
    terms = ["".join(rng.sample("abcde", len(each))) for each in (shape, other)]
    return rng.choice(
        [
            (rng.choice(["add", "multiply", "divide", "maximum"]), (first, second), {}),
            ("matmul", (first, second), {}),
            ("einsum", (first, second), {"equation": ",".join(terms)}),
            ("concat", (first, second), {"axis": rng.choice([axis, axis, None])}),
            ("stack", (first, second), {"axis": axis}),
            ("reshape", (first,), {"shape": rng.choice([(*target[1:], -1), tuple(target)])}),
            ("permute_dims", (first,), {"axes": tuple(rng.sample(range(len(shape)), len(shape)))}),
            ("getitem", (first,), {"index": tuple(index() for _ in range(rng.randint(1, rank)))}),
            ("expand_dims", (first,), {"axis": axis}),
            ("squeeze", (first,), {"axis": axis}),
            ("broadcast_to", (first,), {"shape": (*target[:1], *shape[1:])}),
            ("tile", (first,), {"repetitions": (rng.choice([2, k]),)}),
            (rng.choice(["sum", "max", "mean"]), (first,), {"axis": axis, "keepdims": rng.random() < 0.5}),
            ("cumulative_sum", (first,), {"axis": axis, "include_initial": True}),
            ("diff", (first,), {"axis": axis}),
            ("pool", (first,), {"window": 2, "stride": rng.choice([1, 2])}),
            ("sqrt", (first,), {}),
        ]
    )


def infer(inputs, steps):
    solver, types = Solver(), list(inputs)
    for name, operands, attrs in steps:
        types += solver.apply(f"tensor.{name}", [types[i] for i in operands], attrs)
    return Result(solver, dict(enumerate(types)), range(len(inputs)), [], list)


def random_program(rng):
    """Mostly well typed: a step that fails is usually drawn again, and otherwise ends the program."""
    inputs = [TensorType(rng.choice(DTYPES), rng.choices(DIMS, k=rng.randint(1, 3))) for _ in range(3)]
    steps, types = [], inputs
    while len(steps) < 6:
        step = random_step(rng, types)
        stated = list(infer(inputs, [*steps, step]).stated_types.values())
        if stated[-1] is not FAILED and 1 <= stated[-1].rank <= 4:
            steps, types = [*steps, step], stated
        elif stated[-1] is FAILED and step[0] != "pool" and rng.random() < 0.05:
            return inputs, [*steps, step]
    return inputs, steps


def run(inputs, steps, sizes):
    """Every value, or `None` if NumPy refuses a step."""
    values = [np.ones(each.shape, each.dtype.value) for each in at_sizes(inputs, sizes)]
    try:
        for name, operands, attrs in steps:
            concrete = {key: at_sizes(value, sizes) for key, value in attrs.items()}
            values.append(numpy_operator(name)(*[values[i] for i in operands], **concrete))
    except (ValueError, IndexError):
        return None
    return values


@pytest.mark.parametrize("seed", range(100))
def test_types_and_contract_agree_with_numpy(seed):
    inputs, steps = random_program(random.Random(seed))
    result = infer(inputs, steps)
    assert not result.contract.gaps
    for sizes in POINTS:
        values = run(inputs, steps, sizes)
        own = {name: sizes[name] for name in result.contract.dims}
        assert result.contract.holds(own) == (values is not None), (sizes, inputs, steps)
        for stated, value in zip(result.types.values(), values or (), strict=False):
            assert agree(at_sizes(stated, sizes), type_of(value)), (sizes, inputs, steps)


def as_module(inputs, steps):
    params = tuple(ir.Param(f"v{i}", each) for i, each in enumerate(inputs))
    body = []
    for number, (name, operands, attrs) in enumerate(steps, len(inputs)):
        args = tuple(ir.Var(f"v{i}") for i in operands)
        constants = {key: ir.Constant(value) for key, value in attrs.items()}
        body.append(ir.Let(f"v{number}", ir.Op(f"tensor.{name}", args, constants)))
    sizes = ir.Param("sizes", TensorType(DType.BOOL, NAMES))  # brings each name into scope
    return ir.Module((ir.Function("main", (sizes, *params), (*body, ir.Return(ir.Var(body[-1].target)))),))


@pytest.mark.parametrize("seed", range(25))
def test_the_passes_keep_programs_well_typed(seed):
    inputs, steps = random_program(random.Random(seed))
    before = ir.infer(as_module(inputs, steps))
    assert before.ok == infer(inputs, steps).ok
    for run_pass in (explicit_casts, ir.canonicalize_shapes, ir.insert_checks) if before.ok else ():
        after = ir.infer(run_pass(before))
        assert after.ok, after.diagnostics
        for sizes in POINTS[::5]:
            values = run(inputs, steps, sizes)
            assert after.contract.holds(sizes) == (values is not None), (run_pass, sizes)
            assert not values or agree(at_sizes(after.types["main"].result, sizes), type_of(values[-1]))
