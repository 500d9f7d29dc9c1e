"""The `tensor` dialect, row by row. NumPy runs each row too, at small sizes."""

import itertools
import warnings

import numpy as np
import pytest

from relsolve import DType, Settings, Solver, TensorType, find_relation
from relsolve.solver.relation import relation_names
from tests.oracles.numpy_operators import numpy_operator
from tests.relation_tables import Infers, Rejects, Requires, check

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LIKE_NUMPY = [
    ("zeros", "shape=(n, 2*m) -> _", Infers("float64[n, 2*m]")),
    ("ones", "shape=n - 2, dtype=int8 -> _", Requires("n >= 2", "int8[n - 2]")),
    ("full", "shape=(n,), fill_value=7 -> _", Infers("int64[n]")),
    ("full", "shape=(), fill_value=300, dtype=int8 -> _", Rejects("fits int8")),
    ("zeros_like", "[n], dtype=bool -> _", Infers("bool[n]")),
    ("full_like", "int32[n], fill_value=1.5 -> _", Infers("int32[n]")),
    ("asarray", "1.5 -> _", Infers("float64")),
    ("astype", "[n, m], dtype=int8 -> _", Infers("int8[n, m]")),
    ("arange", "start=n -> _", Infers("int64[n]")),
    ("arange", "start=m, stop=n, step=-2 -> _", Infers("int64[max((m - n + 1) // 2, 0)]")),
    ("arange", "start=0, stop=n, step=k -> _", Requires("k >= 1", "int64[ceildiv(n, k)]")),
    ("arange", "start=0, stop=1, step=0.3 -> _", Infers("float64[4]")),
    ("arange", "start=0.0, stop=n -> _", Infers("float64[n]")),
    ("linspace", "start=0, stop=1, num=n - 1 -> _", Requires("n >= 1", "float64[n - 1]")),
    ("eye", "n_rows=n, k=1 -> _", Infers("float64[n, n]")),
    ("tril", "[b, n, m] -> _", Infers("[b, n, m]")),
    ("meshgrid", "[n], int8[m], [2] -> _", Infers("([m, n, 2], int8[m, n, 2], [m, n, 2])")),
    ("meshgrid", "[n], [m], indexing='ij' -> _", Infers("([n, m], [n, m])")),
    ("add", "[n, 1], int8[m] -> _", Infers("[n, m]")),
    ("add", "[n], [m] -> _", Requires("n == m or n == 1 or m == 1", "[broadcast(n, m)]")),
    ("add", "[3], [4] -> _", Rejects("dimensions broadcast")),
    ("add", "float16[n], 2.5 -> _", Infers("float16[n]")),
    ("add", "uint8[n], -1 -> _", Rejects("fits uint8")),
    ("less", "uint8[n], -1 -> _", Infers("bool[n]")),
    ("subtract", "bool[n], bool[n] -> _", Rejects("operands are numbers")),
    ("clip", "[n, 1], None, [m] -> _", Infers("[n, m]")),
    ("where", "bool[n, 1], int8[m], 1.5 -> _", Infers("float64[n, m]")),
    ("reshape", "[b, s, 4*h], shape=(b, s, h, -1) -> _", Requires("b >= 1 and s >= 1 and h >= 1", "[b, s, h, 4]")),
    ("reshape", "[n], shape=(2, -1) -> _", Requires("n % 2 == 0", "[2, n // 2]")),
    ("reshape", "[n, m], shape=-1 -> _", Infers("[n*m]")),
    ("reshape", "[n, 0], shape=(0, m) -> _", Infers("[0, m]")),
    ("concat", "[n, k], float64[m, 3] -> _", Requires("k == 3", "float64[n + m, 3]")),
    ("concat", "[n, 2], [m], axis=None -> _", Infers("[2*n + m]")),
    ("concat", "[n, 2], [m] -> _", Rejects("ranks agree")),
    ("stack", "[n], [m], axis=-1 -> _", Requires("n == m", "[n, 2]")),
    ("unstack", "[n, 2], axis=1 -> _", Infers("([n], [n])")),
    ("broadcast_to", "[n], shape=(2, m) -> _", Requires("n == 1 or n == m", "[2, m]")),
    ("broadcast_arrays", "[n, 1], int8[m] -> _", Infers("([n, m], int8[n, m])")),
    ("expand_dims", "[n, m], axis=(0, -1) -> _", Infers("[1, n, m, 1]")),
    ("squeeze", "[n, m], axis=0 -> _", Requires("n == 1", "[m]")),
    ("squeeze", "[1, 1], axis=(0, -2) -> _", Rejects("axes are distinct")),
    ("permute_dims", "[a, b, c], axes=(-1, 0, 1) -> _", Infers("[c, a, b]")),
    ("moveaxis", "[a, b, c], source=(0, 1), destination=(-1, 0) -> _", Infers("[b, c, a]")),
    ("flip", "[n], axis=1 -> _", Rejects("within rank 1")),
    ("roll", "[n, m], shift=(1, 2), axis=(0, 0) -> _", Infers("[n, m]")),
    ("tile", "[n], repetitions=(2, k) -> _", Infers("[2, k*n]")),
    ("tile", "[n, m], repetitions=(2,) -> _", Infers("[n, 2*m]")),
    ("repeat", "[n, m], int64(k), axis=1 -> _", Infers("[n, k*m]")),
    ("repeat", "[n, m], 2 -> _", Infers("[2*m*n]")),
    ("repeat", "[n], {1, k, 2} -> _", Requires("n == 3", "[k + 3]")),
    ("repeat", "[n], int64[n] -> _", Infers("[_]")),
    ("getitem", "[n, m], index=s_[1:, None, ::2] -> _", Infers("[max(n - 1, 0), 1, (m + 1) // 2]")),
    ("getitem", "[a, b, c], index=s_[..., -2] -> _", Requires("c >= 2", "[a, b]")),
    ("getitem", "[n], index=k -> _", Requires("k < n", "[]")),
    ("getitem", "[n], index=s_[:k] -> _", Infers("[min(k, n)]")),
    ("getitem", "[n], index=s_[k:0:-1] -> _", Infers("[max(min(k, n - 1), 0)]")),
    ("getitem", "[n], index=s_[1 :: k - 2] -> _", Requires("k != 2")),
    ("getitem", "[n], index=(0, 0) -> _", Rejects("no more indices than axes")),
    ("getitem", "[n], index=(..., ...) -> _", Rejects("at most one `...`")),
    ("take", "[n, 4], {0, -3}, axis=0 -> _", Requires("n >= 3", "[2, 4]")),
    ("take", "[b, n, d], int32[k], axis=1 -> _", Requires("n >= 1 or k == 0 or b == 0", "[b, k, d]")),
    ("take", "[n], [k] -> _", Rejects("indices are integers")),
    ("take_along_axis", "[b, n], int64[1, k], axis=1 -> _", Requires("n >= 1 or b*k == 0", "[b, k]")),
    ("sum", "int8[n, m], axis=0 -> _", Infers("int64[m]")),
    ("prod", "[n, m], keepdims=True -> _", Infers("[1, 1]")),
    ("max", "[n, m], axis=1 -> _", Requires("m >= 1", "[n]")),
    ("argmin", "[n, m] -> _", Requires("n >= 1 and m >= 1", "int64")),
    ("mean", "int8[n, m], axis=(0, 1) -> _", Infers("float64")),
    ("var", "complex64[n, m], axis=0, correction=1 -> _", Infers("[m]")),
    ("any", "[n, m], axis=-1 -> _", Infers("bool[n]")),
    ("count_nonzero", "[n, m], axis=0 -> _", Infers("int64[m]")),
    ("cumulative_sum", "uint8[n], include_initial=True -> _", Infers("uint64[n + 1]")),
    ("cumulative_prod", "[n, m] -> _", Rejects("`axis` is given")),
    ("diff", "[b, n], n=2 -> _", Infers("[b, max(n - 2, 0)]")),
    ("diff", "[b, n], [], [c, 2] -> _", Requires("b == c", "[b, n + 2]")),
    ("nonzero", "[n, m] -> _", Infers("(int64[_], int64[_])")),
    ("searchsorted", "[n], [a, b] -> _", Infers("int64[a, b]")),
    ("isin", "[n, m], [k] -> _", Infers("bool[n, m]")),
    ("argsort", "[n, m], axis=0 -> _", Infers("int64[n, m]")),
    ("sort", "[] -> _", Rejects("within rank 0")),
    ("unique_values", "[n, m] -> _", Infers("[_]")),
    ("unique_values", "[] -> _", Infers("[1]")),
    ("unique_counts", "[n] -> _", Infers("([_], int64[_])")),
    ("unique_inverse", "[n, m] -> _", Infers("([_], int64[n, m])")),
    ("unique_all", "[n, m] -> _", Infers("([_], int64[_], int64[n, m], int64[_])")),
    ("matmul", "[b, 1, m, k], [h, k, n] -> _", Infers("[b, h, m, n]")),
    ("matmul", "[m, k], [k] -> _", Infers("[m]")),
    ("matmul", "[m, 2*k], [d, n] -> _", Requires("d == 2*k")),
    ("matmul", "[m, k], [k + 1, n] -> _", Rejects("inner dimensions agree")),
    ("matrix_transpose", "[b, m, n] -> _", Infers("[b, n, m]")),
    ("tensordot", "[a, b, c], [b, k, d] -> _", Requires("c == k", "[a, d]")),
    ("tensordot", "[a, b], [c, a], axes=((0,), (-1,)) -> _", Infers("[b, c]")),
    ("tensordot", "[a], [b], axes=0 -> _", Infers("[a, b]")),
    ("vecdot", "[b, 1, k], [h, n] -> _", Requires("k == n", "[b, h]")),
    ("einsum", "[b, i, j], [j, k], equation='...ij,...jk->...ik' -> _", Infers("[b, i, k]")),
    ("einsum", "[a, b], [c, d], equation='ij,jk' -> _", Requires("b == c or b == 1 or c == 1", "[a, d]")),
    ("einsum", "[a, b, c], equation='b A ...' -> _", Infers("[c, b, a]")),
    ("einsum", "[a + 1, b + 1], equation='ii->i' -> _", Requires("a == b", "[a + 1]")),
    ("einsum", "[a, b], equation='i...->i' -> _", Rejects("the output has a `...`")),
    ("einsum", "[a], equation='i->j' -> _", Rejects("occurs in an operand")),
    ("einsum", "[a], equation='i->ii' -> _", Rejects("distinct")),
    ("einsum", "[a], equation='ij' -> _", Rejects("rank")),
    ("einsum", "[a], equation='i,i' -> _", Rejects("one term for each")),
    ("einsum", "[a], equation='..i' -> _", Rejects("is letters")),
    (
        "conv",
        "[b, 3, h, w], [f, 3, 3, 3], stride=2, padding=1 -> _",
        Requires("h*w >= 1", "[b, f, (h+1)//2, (w+1)//2]"),
    ),
    ("conv", "[1, c, n], [4, 1, 2], [f], groups=2, dilation=2 -> _", Requires("c == 2 and f == 4 and n >= 3")),
    ("conv", "[1, 1, n], [1, 1, k], padding=((0, 2),) -> _", Requires("1 <= k <= n + 2", "[1, 1, n + 3 - k]")),
    ("pool", "[b, c, h, 6], window=(2, 3) -> _", Requires("h >= 2", "[b, c, h // 2, 2]")),
]

BEYOND_NUMPY = [
    ("matmul", "[_, _], [64, n] -> [s, n]", Infers("[s, 64]", input=0)),
    ("concat", "float32[...], [3, k] -> [n + 3, _]", Infers("[n, k]", input=0)),
    ("exp", "float32[...] -> [n, 2]", Infers("[n, 2]", input=0)),
    ("permute_dims", "Tensor, axes=(1, 0) -> [n, 2]", Infers("[2, n]", input=0)),
    ("reshape", "float32[...], shape=(n, -1) -> _", Infers("[n, _]")),
    ("add", "Tensor[n, 1], [m] -> _", Infers("Tensor[n, m]")),
    ("add", "float32[...], float64[m] -> _", Infers("float64[...]")),
    ("sum", "int32[...] -> _", Infers("int64")),
    ("unstack", "[n, k] -> (_, _)", Requires("n == 2", "([k], [k])")),
    ("conv", "[b, 1, n], [1, 1, 5], stride=2, padding='same' -> _", Infers("[b, 1, (n + 1) // 2]")),
    ("pool", "[b, c, n], window=2, ceil_mode=True -> _", Requires("n >= 1", "[b, c, (n + 1) // 2]")),
    ("pool", "[b, c, n], window=2, stride=0 -> _", Rejects("at least 1")),
    ("add", "[n], string[n] -> _", Rejects("a common dtype, but it is given float32 and string")),
    ("add", "[n], ([n],) -> _", Rejects("operands are tensors")),
    ("concat", "string[n], string[2] -> _", Infers("string[n + 2]")),
    ("asarray", "((1, 2, 3), (4, 5, 6)) -> _", Infers("int64[2, 3]")),
    ("asarray", "(int8[n], [m]) -> _", Requires("n == m", "[2, n]")),
    ("asarray", "(1, 2.5, True) -> _", Infers("float64[3]")),
    ("asarray", "() -> _", Infers("float64[0]")),
    ("asarray", "(1, (2,)) -> _", Rejects("ranks agree")),
    ("asarray", "(1, 300), dtype=uint8 -> _", Rejects("fits uint8")),
    ("concat", "-> _", Rejects("there is an operand")),
    ("sum", "[n], axis=0.5 -> _", Rejects("attribute `axis` is an integer or")),
    ("sum", "[n], axis=True -> _", Rejects("attribute `axis`")),
    ("sum", "[n], axes=0 -> _", Rejects("it is given `axes`")),
    ("exp", "[n], axis=0 -> _", Rejects("it has no attributes")),
    ("reshape", "[n] -> _", Rejects("attribute `shape` is given")),
    ("meshgrid", "[n], indexing='yx' -> _", Rejects("'xy' or 'ij'")),
    ("getitem", "[n], index=s_[0.5:] -> _", Rejects("parts of a slice are dims")),
]


@pytest.mark.parametrize(("name", "signature", "outcome"), LIKE_NUMPY)
def test_like_numpy(name, signature, outcome):
    check(f"tensor.{name}", signature, outcome, oracle=numpy_operator(name))


@pytest.mark.parametrize(("name", "signature", "outcome"), BEYOND_NUMPY)
def test_beyond_numpy(name, signature, outcome):
    check(f"tensor.{name}", signature, outcome)


@pytest.mark.parametrize(
    ("promotion", "signature", "result"),
    [
        ("numpy", "int32[n], float16[n]", "float64[n]"),
        ("jax", "int32[n], float16[n]", "float16[n]"),
        ("torch", "int32[n], 0.5", "float32[n]"),
        ("torch", "float32[n], float64", "float32[n]"),
        ("taichi", "int8[n], uint8[n]", "uint8[n]"),
    ],
)
def test_the_policy_can_be_chosen(promotion, signature, result):
    check("tensor.add", f"{signature} -> _", Infers(result), settings=Settings(promotion))


DTYPES = "bool int8 int16 int32 int64 uint8 uint64 float16 float32 float64 complex64 complex128"
ARRAYS = [np.ones(1, dtype) for dtype in DTYPES.split()]
REDUCTIONS = ["sum", "prod", "mean", "std", "max", "cumulative_sum", "argmax", "all"]
ELEMENTWISE = [
    name.removeprefix("tensor.")
    for name in relation_names("tensor")
    if find_relation(name).rule.__name__ in ("unary", "binary")
]


@pytest.mark.parametrize("name", [*ELEMENTWISE, *REDUCTIONS, "matmul", "concat"])
def test_dtypes_are_numpys(name):
    arity = 2 if name == "concat" else len(find_relation(f"tensor.{name}").inputs)
    numbers = [True, 1, 1.0, 1j] if name in ELEMENTWISE else []
    for operands in itertools.product([*ARRAYS, *numbers], repeat=arity):
        if not any(isinstance(each, np.ndarray) for each in operands):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = numpy_operator(name)(*operands).dtype.name
        except TypeError:
            expected = None
        types = [
            TensorType(each.dtype.name, (1,)) if isinstance(each, np.ndarray) else TensorType.of_literal(each)
            for each in operands
        ]
        found = getattr(Solver().apply(f"tensor.{name}", types)[0], "dtype", None)
        # The standard has no arithmetic on booleans; where NumPy would turn them into numbers, neither have we.
        all_boolean = all(each.dtype is DType.BOOL for each in types)
        is_arithmetic = expected != "bool" or name == "positive"  # NumPy 2.6 takes `+True`; 2.4 doesn't
        assert found == expected or (found is None and all_boolean and is_arithmetic), operands
