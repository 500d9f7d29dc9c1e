"""A guard refuses what `contract.check` refuses, in its words, with nothing but Python."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from relsolve import Cause, Contract, InputError, Requirement, Span, TensorType, guard, symbol
from tests.deploy.programs import MERGED, inferred, stated
from tests.oracles.deployment import loaded_guard


def zeros(*shape, dtype="float32"):
    return np.zeros(shape, dtype)


def said(check, feeds):
    try:
        return check(feeds)
    except ValueError as error:
        return str(error)


IMAGE = stated({"x": "float32[h, w]", "b": "float32[w]"}, "h % 4 == 0", "h + w <= 20", optional=["b"])
FORMULAS = stated({"x": "float32[2*n + 1, n + m, _]", "k": "Dim[k]"}, "m >= 1", "k == 0 or n % k == 0")
BITS = stated({"x": "float32[n, k]"}, "k < 2 or (n >> (k - 2)) & 1 == 1", "n <= 1 << k")
AUDIO = stated({"x": "bool[n]"}, "n % 2 == 0", provisos=["n <= 70000"])
BRANCHES = inferred(MERGED).contract
NESTED = stated({"past.0.key": "float32[n]", "past.1.key": "float32[n]"}, "n >= 2")
UNREAD = Contract(
    [], [], [], ok=True, inputs={name: TensorType("float32", ["n"]) for name in "dab"}, read_if={"d": False}
)
FLAGGED = Contract([], [], [], ok=True, inputs=BRANCHES.inputs, optional=["cached"])
FEEDS = {
    "within lists and dicts": (NESTED, {"past": [{"key": zeros(2)}, {"key": zeros(2)}]}),
    "a mismatch beside a dummy": (UNREAD, {"d": zeros(2), "a": zeros(2), "b": zeros(3)}),
    "a flag that is left out": (FLAGGED, {"new": zeros(2, 3), "cache": zeros(4, 3)}),
    "fine": (IMAGE, {"x": zeros(8, 3), "b": zeros(3)}),
    "a default": (IMAGE, {"x": zeros(8, 3)}),
    "one dim fails": (IMAGE, {"x": zeros(9, 3)}),
    "two dims fail together": (IMAGE, {"x": zeros(16, 5)}),
    "missing": (IMAGE, {"X": zeros(8, 3)}),
    "dtype": (IMAGE, {"x": zeros(8, 3, dtype="float64")}),
    "rank": (IMAGE, {"x": zeros(8)}),
    "a name with two sizes": (IMAGE, {"x": zeros(8, 3), "b": zeros(4)}),
    "lists": (IMAGE, {"x": [[1.0, 2.0]] * 4}),
    "ragged lists": (IMAGE, {"x": [[1.0], [1.0, 2.0]]}),
    "a runtime's value": (IMAGE, {"x": onnxruntime.OrtValue.ortvalue_from_numpy(zeros(4, 1))}),
    "formulas": (FORMULAS, {"x": zeros(9, 6, 5), "k": 2}),
    "a divisor of 0": (FORMULAS, {"x": zeros(9, 6, 5), "k": 0}),
    "no such n": (FORMULAS, {"x": zeros(8, 6, 5), "k": 2}),
    "no such m": (FORMULAS, {"x": zeros(9, 3, 5), "k": 2}),
    "not an integer": (FORMULAS, {"x": zeros(9, 6, 5), "k": 2.0}),
    "bits": (BITS, {"x": zeros(6, 3)}),
    "a shift that is not reached": (BITS, {"x": zeros(1, 0)}),
    "within a proviso": (AUDIO, {"x": zeros(66_001, dtype=bool)}),
    "past a proviso": (AUDIO, {"x": zeros(70_001, dtype=bool)}),
    "a dummy cache": (BRANCHES, {"new": zeros(9, 3), "cache": zeros(0, 0), "cached": np.array([False])}),
    "a dummy that is read": (BRANCHES, {"new": zeros(2, 3), "cache": zeros(0, 0), "cached": np.array([True])}),
    "a cache": (BRANCHES, {"new": zeros(2, 3), "cache": zeros(4, 3), "cached": [True]}),
    "a flag that is no integer": (BRANCHES, {"new": zeros(2, 3), "cache": zeros(4, 3), "cached": [0.5]}),
}


@pytest.mark.parametrize(("contract", "feeds"), FEEDS.values(), ids=FEEDS)
def test_it_says_what_the_contract_says(contract, feeds):
    assert said(loaded_guard(contract), feeds) == said(contract.check, feeds)


def test_a_branch_has_its_own_limit():
    with pytest.raises(ValueError, match="Gather `position` requires"):
        loaded_guard(BRANCHES)({"new": zeros(2, 3), "cache": zeros(5, 3), "cached": np.array([True])})


@pytest.mark.parametrize("name", ['"""\n', "'); raise SystemExit('", "size", "min", "\\", "\u202e\0ﬁ", "lambda", "{0}"])
def test_names_stay_text(name):
    dim = symbol(name)
    odd = Requirement(dim % 2 == 1, True, name, Cause(name, Span(name)))
    contract = Contract([odd], [], [], ok=True, inputs={name: TensorType("float32", [dim, dim + 1])})
    check = loaded_guard(contract)
    assert check({name: zeros(3, 4)}) == {name: 3}
    assert said(check, {name: zeros(2, 3)}).startswith(contract.why(odd))


def test_it_needs_no_package(tmp_path):
    (tmp_path / "guard.py").write_text(guard(IMAGE) + "print(check({'x': [[0.0]] * 4}))", encoding="utf-8")
    printed = subprocess.run([sys.executable, "-I", "-S", tmp_path / "guard.py"], capture_output=True, text=True)
    assert printed.stdout == "{'h': 4, 'w': 1}\n"


def test_it_is_not_written_where_it_would_need_a_prover():
    with pytest.raises(InputError, match="can't read `m` and `n` off the inputs"):
        guard(stated({"x": "float32[n*m]"}, "n >= 2"))
