"""The `aten` dialect's rules, without torch."""

import pytest

from tests.relation_tables import Infers, Rejects, Requires, check

RULES = {
    "a number gives way": ("add", "int32[n], 2 -> _", Infers("int32[n]")),
    "so does a tensor without axes": ("mul", "float16[n], float64 -> _", Infers("float16[n]")),
    "integers divide as floats": ("div", "int64[n], int64[n] -> _", Infers("[n]")),
    "masks can't be subtracted": ("sub", "[n], bool[n] -> _", Rejects("operands are numbers")),
    "in place keeps the shape": ("add_", "[n], [m] -> _", Requires("m == 1 or m == n", "[n]")),
    "in place keeps the dtype": ("add_", "float16[n], float64[n] -> _", Infers("float16[n]")),
    "in place can't store a float": ("div_", "int64[n], 2 -> _", Rejects("can be stored as int64")),
    "in place changes the elements": ("add_", "{n, 1}, 2 -> _", Infers("{n + 2, 3}")),
    "a filled tensor": ("fill_", "{n, 1}, 7 -> _", Infers("{7, 7}")),
    "an integer divisor": ("floor_divide", "{6}, int64(n) -> _", Requires("n >= 1")),
    "a range": ("arange", "start=p, end=q -> _", Requires("q >= p", "int64[q - p]")),
    "a range of floats": ("arange", "start=0, end=1, step=0.3 -> _", Infers("[4]")),
    "a view": ("view", "[b, n], size=(b, -1, 2) -> _", Requires("b >= 1 and n % 2 == 0", "[b, n//2, 2]")),
    "a view in another dtype": ("view", "uint8[n], dtype=int32 -> _", Requires("n % 4 == 0", "int32[n//4]")),
    "-1 is not expanded": ("expand", "[n, m], size=(2, -1, 3) -> _", Requires("m == 1 or m == 3", "[2, n, 3]")),
    "a longer axis is not squeezed": ("squeeze", "[n + 2, 1] -> _", Infers("[n + 2]")),
    "an empty vector joins anything": ("cat", "[k], [b, n], [b, 1], dim=1 -> _", Requires("k == 0", "[b, n + 1]")),
    "a slice to the end": ("slice", f"[n], start=1, end={2**63 - 1} -> _", Infers("[max(n - 1, 0)]")),
    "the last row": ("select", "[n, d], dim=0, index=-1 -> _", Requires("n >= 1", "[d]")),
    "a piece": ("narrow", "[n], -3, dim=0, length=2 -> _", Requires("n >= 3", "[2]")),
    "a table has no negative rows": ("embedding", "[n, 4], {-1} -> _", Rejects("within the axis")),
    "an index may count from the back": ("index", "[n, 4], {-3} -> _", Requires("n >= 3", "[1, 4]")),
    "indices apart come first": ("index", "[2, n, 2], {0, 1}, None, {1} -> _", Infers("[2, n]")),
    "a mask": ("index", "[n, d], bool[m] -> _", Requires("m == n", "[_, d]")),
    "halves": ("chunk", "[2*n], chunks=2 -> _", Infers("([n], [n])")),
    "the chunks that are used": ("chunk", "[n], chunks=2, count=2 -> _", Requires("n != 1", "([(n + 1)//2], [n//2])")),
    "the first pieces": ("split", "[n], split_size=2, count=2 -> _", Requires("n >= 3", "([2], [min(n - 2, 2)])")),
    "only a batch may be empty": (
        "conv1d",
        "[b, 2, n], [4, 2, 1], None, padding=1 -> _",
        Requires("b == 0 or n >= 1", "[b, 4, n + 2]"),
    ),
    "a window as wide as the input": ("avg_pool1d", "[b, 2, n], kernel_size=n -> _", Requires("n >= 1", "[b, 2, 1]")),
    "a reflection": ("pad", "[b, n], pad=(2, 0), mode='reflect' -> _", Requires("b >= 1 and n >= 3", "[b, n + 2]")),
    "a scale": ("upsample_nearest1d", "[b, 1, n], scale_factors=(0.5,) -> _", Requires("n >= 2", "[b, 1, n//2]")),
    "no maximum of nothing": ("amax", "[b, n], dim=1 -> _", Requires("n >= 1", "[b]")),
    "masks are counted": ("sum", "bool[b, n], dim=1 -> _", Infers("int64[b]")),
    "empty attention checks nothing": (
        "scaled_dot_product_attention",
        "[l, 4], [s, 4], [t, 8] -> _",
        Requires("s == t or l == 0 or t == 0", "[l, 8]"),
    ),
    "frames": (
        "stft",
        "[n], n_fft=4, hop_length=2, return_complex=True -> _",
        Requires("n >= 4", "complex64[3, n//2 - 1]"),
    ),
    "an assertion": ("_assert_scalar", "int64(n - 1) -> _", Requires("n != 1")),
}


@pytest.mark.parametrize(("name", "signature", "expected"), RULES.values(), ids=RULES)
def test_rule(name, signature, expected):
    check(f"aten.{name}", signature, expected)
