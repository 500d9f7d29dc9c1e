"""Functions that are checked at each call: helpers, closures, defaults and recursion."""

import pytest

from relsolve import Ladder, ir
from tests.ir.programs import LISTS, only_error, required, returned, well_typed
from tests.oracles.programs.writer import Writer

HELPERS = """
def vector(x: f32[k]):
    return x
def matrix(x: f32[a, b]):
    return x[0]
def any_rank(x):
    if x.ndim == 1:
        return vector(x)
    return matrix(x)
def cast(x, half):
    return float16(x) if half else x
def append(cache, x: f32[t]):
    if cache.shape[0] > 0:
        x = tensor.concat((cache, x))
    return x
def maybe(f, x: f32[k]):
    return f(x) if k > 3 else f32(0)
def norm(x, axis=-1, eps=0.5):
    return tensor.sum(x, axis=axis) / eps
def strided(x: f32[k], by: int = 2):
    return x[::by]
def flat(x):
    return x if x.ndim == 1 else flat(x[0])
def repeat(f, x, times):
    return x if times == 0 else repeat(f, f(x), times - 1)
def total(x, acc):
    return acc if len(x) == 0 else total(x[1:], acc + x[0])
def butterfly(x):
    return x if len(x) <= 1 else tensor.concat((butterfly(x[::2]), butterfly(x[1::2])))
def walk(x, w):
    return x if len(x) == 0 else walk(x[1:], w) * w[2]
"""

# Each body gives its type and its requirements, under a complete contract.
EXACT = {
    "return any_rank(x), any_rank(y)": ("(float32[n], float32[3])", ["m >= 1"]),
    "return cast(x, True), cast(x, False)": ("(float16[n], float32[n])", []),
    "return append(tensor.zeros((0, 0), dtype=f32), x)": ("float32[n]", []),
    "return maybe(lambda v: v[3], x)": ("float32", []),
    "return maybe(lambda v: v[4], x)": ("float32", ["n != 4"]),
    "return norm(y), norm(y, 0), norm(y, eps=2)": ("(float32[m], float32[3], float32[m])", []),
    "return strided(x), strided(x, by=1)": ("(float32[(n + 1)//2], float32[n])", []),
    "f = lambda v, y=y: y\ny = x\nreturn f(x), f(x, x)": ("(float32[m, 3], float32[n])", []),
    "f = (lambda v: v[5]) if n > 5 else tensor_sum\nreturn f(x)": ("float32", []),
    "return flat(y[None])": ("float32[3]", ["m >= 1"]),
    "return repeat(lambda v: v[None], x, 3)": ("float32[1, 1, 1, n]", []),
    "return repeat(lambda v: v * 2, x, m)": ("float32[n]", []),
    "return total(x, 0.0)": ("float32", []),
    "return butterfly(x)": ("float32[n]", []),
}


def main(body):
    lines = "".join(f"  {line}\n" for line in body.split("\n"))
    return f"{HELPERS}tensor_sum = lambda v: tensor.sum(v)\ndef main(x: f32[n], y: f32[m, 3], k: int32):\n{lines}"


@pytest.mark.parametrize(("body", "expected"), EXACT.items())
def test_exact(body, expected):
    result = well_typed(main(body))
    assert (returned(result), required(result)) == expected
    assert result.contracts["main"].complete
    assert returned(well_typed(result.text)) == expected[0]


def test_what_each_recursive_call_needs_is_required_once():
    contract = well_typed(main("return walk(x, y[:, 0])")).contracts["main"]
    assert contract.complete
    assert [contract.holds({"n": n, "m": m}) for n, m in [(0, 0), (5, 2), (5, 3)]] == [True, False, True]


@pytest.mark.parametrize(
    "body",
    [
        "return repeat(lambda v: v[1:] + v[0], x, m)",
        "return repeat(lambda v: v[None], x, k)",
        "return repeat(lambda v: tensor.unique_values(v)[0] + v, x, 2)",
    ],
)
def test_a_recursion_that_may_fail_deep_down_leaves_a_gap(body):
    assert not well_typed(main(body)).contracts["main"].complete


def test_elements_whose_sizes_may_differ_leave_a_gap():
    result = well_typed(
        LISTS,
        """
        def distinct(items):
            match items:
                case List.Nil():
                    return List.Nil()
                case List.Cons(head, tail):
                    return List.Cons(tensor.unique_values(head), distinct(tail))
        def main(items: List[f32[n]]):
            return distinct(items)
        """,
    )
    assert not result.contract.complete


def test_a_function_whose_base_case_fails_is_an_error_and_one_without_any_a_warning():
    error = only_error("def f(x):\n  return x[2] if len(x) <= 1 else f(x[::2])\ndef main(x: f32[n]):\n  return f(x)")
    assert error.span.line == 2
    (warning,) = well_typed("def f(x):\n  return (f(x),)\ndef main(x: f32[n]):\n  return f(x)").diagnostics
    assert warning.code == "endless-recursion"


FAULTY = """\
def inner(a, b):
    return a @ b
def outer(a, b):
    return inner(a, b)
def main(x: f32[n, k], w: f32[4, 5]):
"""


def test_an_error_is_at_the_faulty_line_once_with_the_calls_that_led_there():
    error = only_error(FAULTY, "  outer(w, w)\n  outer(w[1:], w)\n  return inner(w, w)\ndef other(): pass")
    assert (error.span.line, error.context) == (2, " (in `inner`, called on line 4, from `outer`, called on line 6)")
    assert error.context in error.message


def test_an_error_that_shows_only_after_a_loop_names_the_call():
    text = "def at(x, i):\n  return x[i]\ndef main(x: f32[50]):\n  for i in range(51):\n    at(x, i)"
    assert only_error(text).context == " (in `at`, called on line 5)"


def test_a_function_that_breaks_its_annotation_is_one_error():
    twice = "def twice(f: Fn[[f32[k]], f32[k]], x: f32[k]):\n  return f(f(x))\n"
    assert only_error(twice, "def main(x: f32[n]):\n  return twice(lambda v: v[None], x)").code == "rank-mismatch"


def test_a_branch_that_wants_a_vector_does_not_make_the_value_one():
    result = well_typed(main("z = x if k > 0 else y\nif k > 0:\n  vector(z)\nreturn z"))
    assert returned(result) == "float32[...]" and not result.contracts["main"].complete


def test_a_missing_argument_is_named():
    assert "`x` is not given" in only_error(main("return norm(eps=1)")).message


def test_a_helper_is_typed_with_what_is_true_of_every_call():
    result = well_typed(main("return any_rank(x), cast(x, True)"))
    assert str(result.types["any_rank.x"]) == "Tensor" and returned(result, "cast") == "_"
    assert "eps=0.5" in result.text and ir.parse(result.text) == result.typed


def test_an_opaque_size_is_renamed_in_an_error_but_not_a_variable_of_its_name():
    error = only_error("""
        def main(x: f32[n]):
            u = match_cast(tensor.unique_values(x), f32[k])
            unique_values_0 = tensor.stack((u, tensor.concat((u, x[:0], tensor.ones((1,), dtype=f32)))))
    """)
    assert "`unique_values_0`" in error.message and "float32[k + 1]" in error.message
    assert str(error.evidence[-1].sides) == "(k, k + 1)"


def doubling(leaf, depth):
    chain = "".join(f"def g{i + 1}(x):\n  return g{i}(g{i}(x))\n" for i in range(depth))
    return f"def g0(x):\n  return {leaf}\n{chain}def main(x: f32[n]):\n  return g{depth}(x)"


def test_calls_that_double_with_sizes_that_never_repeat():
    assert returned(well_typed(doubling("x[1:]", 20))) == f"float32[max(n - {2**20}, 0)]"


def test_calls_nest_deeper_than_pythons_stack():
    chain = "".join(f"def g{i + 1}(x):\n  return g{i}(x)\n" for i in range(400))
    result = well_typed("def g0(x):\n  return x[1]\n", chain, "def main(x: f32[n]):\n  return g400(x)")
    assert required(result) == ["n >= 2"]


def test_a_mutual_recursion_from_which_no_path_returns_is_not_complete():
    program = """\
def f1(x, y, flag: bool):
    k = 3
    if len(x) <= 2:
        return x[[0, k]]
    x = f2(x[1:], y, flag)
    v3 = x
    return v3
def f2(x: float32[m], y: float32[n], flag):
    return f1(x, x, flag)
def main(x: float32[n], y: float32[m], flag: bool):
    k = 1
    if k + 1 < len(x) - 1:
        return f1(y, y, flag)
    return f2(x, y, flag)
"""
    result = ir.infer(ir.parse(program))
    assert not (result.ok and result.contracts["main"].complete)


def test_a_conflict_that_a_recursion_repeats_is_searched_for_once():
    queries = []
    ladder = Ladder(observer=lambda *query: queries.append(query))
    assert not ir.infer(ir.parse(Writer(102257).program()), ladder=ladder).ok
    assert len(queries) < 300
