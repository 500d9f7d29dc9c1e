"""Calling the `aten` dialect as a front end does, by the names of an operator's schema."""

import math

import pytest

from relsolve import FAILED, DType, Settings, Solver, TensorType, parse_type, symbol
from relsolve.torch.calls import Uncounted, Undecided, call

n, past = symbol("n"), symbol("past")
X = parse_type("float32[n, 6]")


def run(solver, name, count=None, **arguments):
    return call(solver, name, arguments, name, count)


def requirements(solver):
    assert solver.solve()
    return [str(each) for each in solver.requirements]


def test_the_arguments_choose_the_overload():
    solver = Solver(["n >= 1"])
    assert str(run(solver, "max", self=X)) == "(float32,)"
    assert str(run(solver, "max", self=X, dim=0)) == "(float32[6], int64[6])"
    assert run(solver, "max", self=X, other=X) == (X,)
    assert run(solver, "_assert_tensor_metadata", a=X, dtype=DType.FLOAT32, device="cpu") == ()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("no_such_operator", {"self": X}),
        ("sort", {"self": X, "values": X, "indices": X}),
        ("addcmul", {"self": X, "tensor1": X, "tensor2": X, "value": X}),
        ("add", {"self": X}),
        ("softmax", {"self": X}),
        ("softmax", {"self": X, "dim": n}),
        ("add", {"self": X, "other": "text"}),
    ],
)
def test_a_call_that_no_rule_fits_is_not_an_error(name, arguments):
    solver = Solver()
    assert call(solver, name, arguments, "") is None
    assert solver.solve() and not solver.diagnostics


def test_numbers_of_different_types_are_not_mistaken_in_the_memo():
    solver = Solver()
    assert [str(run(solver, "arange", end=end)[0]) for end in (3, 3.0)] == ["int64[3]", "float32[3]"]
    assert [str(run(solver, "full", size=[], fill_value=each)[0]) for each in (1, True)] == ["int64", "bool"]


def test_the_default_dtype_is_a_setting():
    solver = Solver(settings=Settings(default_float=DType.FLOAT64))
    assert str(run(solver, "zeros", size=[n])) == "(float64[n],)"


def test_a_float_that_is_not_known_gives_an_opaque_size():
    solver = Solver()
    (result,) = run(solver, "upsample_nearest1d", input=parse_type("float32[1, 2, 8]"), scale_factors=[math.nan])
    assert result.shape[2].name in solver.opaque_causes


def test_a_failure_fills_every_result():
    solver = Solver()
    assert run(solver, "topk", count=2, self=X, k=7) == (FAILED, FAILED)
    assert len(solver.diagnostics) == 1


def test_a_list_of_unknown_length_is_asked_for_again():
    solver = Solver()
    pending = run(solver, "unbind", self=X)
    assert isinstance(pending, Uncounted) and pending.length is n
    solver.assume(n == 2)
    assert str(run(solver, "unbind", self=X)) == "(float32[6], float32[6])"


def test_an_undecided_squeeze_is_asked_for_again():
    solver = Solver()
    pending = run(solver, "squeeze", self=X, dim=0)
    assert isinstance(pending, Undecided) and str(pending.condition) == "n == 1"
    solver.assume(pending.condition)
    assert str(run(solver, "squeeze", self=X, dim=0)) == "(float32[6],)"


def test_results_wait_for_a_rank():
    solver, x = Solver(), TensorType("float32", None)
    results = run(solver, "sort", count=2, self=x)
    assert solver.unify(x, X) and solver.solve()
    assert str(solver.resolve(results)) == "(float32[n, 6], int64[n, 6])"


@pytest.mark.parametrize("shift", ["add", "add_"])
def test_a_position_table_limits_the_length(shift):
    solver = Solver(["n >= 1"])
    (positions,) = run(solver, "arange", end=n)
    (positions,) = run(solver, shift, self=positions, other=past)
    (positions,) = run(solver, "unsqueeze", self=positions, dim=0)
    (positions,) = run(solver, "slice", self=positions, dim=1, start=0, end=2**63 - 1)
    run(solver, "embedding", weight=parse_type("float32[64, 8]"), indices=positions)
    assert requirements(solver) == ["n + past <= 64"] and not solver.gaps


def test_positions_counted_from_a_mask_of_ones_are_followed():
    solver = Solver(["n >= 1"])
    (mask,) = run(solver, "ones", size=[2, n])
    (positions,) = run(solver, "cumsum", self=run(solver, "to", self=mask, dtype=DType.INT64)[0], dim=1)
    run(solver, "embedding", weight=parse_type("float32[64, 8]"), indices=positions)
    assert requirements(solver) == ["n <= 63"] and not solver.gaps


def test_a_write_forgets_the_elements():
    solver = Solver()
    (positions,) = run(solver, "arange", end=4)
    (written,) = run(solver, "index_put_", self=positions, indices=[positions], values=parse_type("int64[4]"))
    assert positions.values == (0, 1, 2, 3) and written.values is None


def test_the_places_of_maxima_are_within_their_axis():
    solver = Solver()
    (places,) = run(solver, "argmax", self=X, dim=1, keepdim=True)
    run(solver, "gather", self=X, dim=1, index=places)
    assert not requirements(solver) and not solver.gaps


def test_a_count_that_data_decide_is_a_bounded_size():
    solver = Solver()
    (count,) = run(solver, "sum", self=parse_type("bool[n]"))
    (size,) = run(solver, "item", self=count)[0].values
    assert solver.reporter().proves((size >= 0) & (size <= n))
