"""What loops give and require."""

import pytest

from relsolve import DimType, ir
from tests.ir.programs import LISTS, only_error, required, returned, well_typed


def main(body):
    return "def main(x: f32[n], m: int, k: int32):\n" + "".join(f"  {line}\n" for line in body.split("\n"))


# Each body gives its type and its requirements, under a complete contract.
EXACT = {
    "for i in range(n):\n  x = x / (i + 1)\nreturn x": ("float32[n]", []),
    "for i in range(n):\n  x[i + 1]": ("()", ["n == 0"]),
    "for i in range(m):\n  x[2 * i]": ("()", ["2*m <= n + 1"]),
    "for i in range(n - 1, -1, -1):\n  x[i]": ("()", []),
    "for i in range(0, n, m):\n  x[i]": ("()", ["m >= 1"]),
    "for i in range(m):\n  for j in range(i):\n    x[j]": ("()", ["m <= n + 1"]),
    "for i in range(n):\n  if i + 1 < n:\n    x[i + 1]": ("()", []),
    "for i in range(m):\n  if i == 5:\n    x[7]": ("()", ["m <= 5 or n >= 8"]),
    "for i in range(m):\n  x = x[2:]\nreturn x": ("float32[max(n - 2*m, 0)]", []),
    "x[0]\nfor i in range(m):\n  x = x[1:]\nreturn x": ("float32[max(n - m, 0)]", ["n >= 1"]),
    "for i in range(n + 1):\n  y = x[:i]\nreturn y, i": ("(float32[n], Dim[n])", []),
    "c = 5\nfor i in range(n):\n  c -= 2\nreturn tensor.ones((c,))": ("float64[5 - 2*n]", ["n <= 2"]),
    "c = 0\nwhile c < m:\n  x[c]\n  c += 1\nreturn c": ("Dim[m]", ["m <= n"]),
    "x = x[None, None]\nwhile x.ndim > 1:\n  x = x[0]\nreturn x": ("float32[n]", []),
    "p = (x, x[None])\nfor i in range(2):\n  x = p[i]\nreturn x": ("float32[1, n]", []),
    "while kernel.cmp_lt(k, 3):\n  k = kernel.add(k, 1)\nreturn k": ("int32", []),
    "kernel.struct_for(x, body=lambda i: kernel.global_ptr(x, i))": ("()", []),
    "kernel.range_for(0, m, body=lambda i: kernel.global_ptr(x, i))": ("()", ["m <= n"]),
    "u = tensor.unique_values(x)\nreturn u[0] if len(u) > 0 else f32(0)": ("float32", []),
}


@pytest.mark.parametrize(("body", "expected"), EXACT.items())
def test_exact(body, expected):
    result = well_typed(main(body))
    assert (returned(result), required(result)) == expected
    assert result.contract.complete


@pytest.mark.parametrize(
    "body",
    [
        "for i in range(k):\n  x[i]",
        "for i in range(m):\n  x[i * i % 7]",
        "c = 5\nfor i in range(m):\n  c = 3 - 2 * c\ntensor.ones((c,))",
        "f = lambda v: v\nfor i in range(m):\n  f = lambda v: v[3]\nf(x)",
        "items = List.Nil()\nfor i in range(n):\n  items = List.Cons(x[:i], items)",
    ],
)
def test_what_sizes_do_not_settle_is_a_gap(body):
    assert not well_typed(LISTS, main(body)).contract.complete


@pytest.mark.parametrize("count", [2, 100])
def test_a_later_iteration_that_always_fails_is_one_error(count):
    error = only_error(f"def main(x: f32[n, 4], w: f32[4, 3]):\n  for i in range({count}):\n    x = x @ w\n  return x")
    assert error.span.line == 3 and "3 is not 4" in error.message


def test_an_expression_in_a_short_loop_has_a_type_that_is_true_of_each_iteration():
    result = well_typed(main("for i in range(3):\n  y = tensor.ones((i, n))"))
    (index,) = [each for each in ir.walk(result.module) if isinstance(each, ir.Var) and each.name == "i"]
    assert isinstance(result.type_of(index), DimType) and "y: float64[_, n]" in result.text


def test_nested_loops_do_not_double_the_work():
    nest = "".join(f"{'  ' * depth}for _ in range(n):\n" for depth in range(25))
    assert returned(well_typed(main(f"{nest}{'  ' * 25}x = x[::2]\nreturn x[:0]"))) == "float32[0]"
