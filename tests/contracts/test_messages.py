"""Whole messages."""

from textwrap import dedent

import pytest

import relsolve.ir
import relsolve.onnx
from tests.onnx.text_models import model

MESSAGES = {
    "a cache with a stale mask": (
        """(float[batch, 8, seq, "past + seq"] mask, float[batch, 8, past, 64] cache, float[batch, 8, seq, 64] new,
            float[batch, 8, 1, 64] start) => (y) {
            weights = Softmax(mask)
            [append_cache] values = Concat<axis = 2>(start, cache, new)
            [context] y = MatMul(weights, values)
        }""",
        """\
        error: MatMul `context` requires that inner dimensions agree
          weights: float32[batch, 8, seq, past + seq]
                                          ^^^^^^^^^^ from input `mask`, axis 3
          values:  float32[batch, 8, past + seq + 1, 64]
                                     ^^^^^^^^^^^^^^ from Concat `append_cache`, axis 2
          These differ by 1 for every `past` and `seq`.
        """,
    ),
    "two uses disagree, and a third is left out": (
        """(float[m, n] x, float[3, 2] a, float[4, 2] b, float[2, 5] c) => (p, q, r) {
            p = MatMul(x, a)
            r = MatMul(c, c2)
            c2 = Transpose(c)
            t = Relu(x)
            q = MatMul(t, b)
        }""",
        """\
        error: MatMul `p` and MatMul `q` can't both run
          MatMul `p` requires that inner dimensions agree: n == 3
            x: float32[m, n]
                          ^ from input `x`, axis 1
            a: float32[3, 2]
                       ^ from input `a`, axis 0
          MatMul `q` requires that inner dimensions agree: n == 4
            t: float32[m, n]
                          ^ from input `x`, axis 1
            b: float32[4, 2]
                       ^ from input `b`, axis 0
          No sizes meet both.
        """,
    ),
    "a square operand is underlined on its inner axis": (
        "(float[4, 4] a, float[5, 4] b) => (y) { y = MatMul(a, b) }",
        """\
        error: MatMul `y` requires that inner dimensions agree
          a: float32[4, 4]
                        ^ from input `a`, axis 1
          b: float32[5, 4]
                     ^ from input `b`, axis 0
          4 is not 5.
        """,
    ),
    "one root cause is one error, and another cause is another": (
        """(float[n, 4] a, float[n, 5] b, int64[n] c) => (x, y, z) {
            x = Add(a, b)
            after = Relu(x)
            y = Mul(a, b)
            wide = Cast<to = 11>(a)
            same = Neg(wide)
            z = Sub(same, a)
        }""",
        """\
        error: Add `x` requires that dimensions broadcast
          a: float32[n, 4]
                        ^ from input `a`, axis 1
          b: float32[n, 5]
                        ^ from input `b`, axis 1
          4 is not 5.
          Mul `y` fails for the same reason.
        error: Sub `z` requires that dtypes agree, but float64 is not float32
          same: float64[n, 4]
                ^^^^^^^ from Cast `wide`
          a:    float32[n, 4]
                ^^^^^^^ from input `a`
        """,
    ),
    "a target that is wrong": (
        "(float[3, 4] x) => (y) <int64[2] target = {5, 2}> { y = Reshape(x, target) }",
        """\
        error: Reshape `y` requires that the number of elements stays the same
          x:      float32[3, 4]
          target: int64[2] = [5, 2]
          12 is not 10.
        """,
    ),
    "a frozen batch": (
        "(float[batch, 6] x) => (y) <int64[3] target = {1, 2, 3}> { [flatten] y = Reshape(x, target) }",
        """\
        warning: `batch` is declared dynamic, but can only be 1: Reshape `flatten` requires batch == 1
        """,
    ),
    "a batch that is frozen but for empty tensors": (
        "(float[batch, 6, n] x) => (y) <int64[3] target = {1, 6, 0}> { y = Reshape(x, target) }",
        """\
        warning: `batch` is declared dynamic, but can only be 1, unless a tensor is empty: \
Reshape `y` requires batch == 1 or n == 0
        """,
    ),
    "only empty tensors": (
        "(float[n, m] x) => (y) <int64[2] target = {7, 0}> { y = Reshape<allowzero = 1>(x, target) }",
        """\
        warning: only empty tensors can run, since `n` or `m` must be 0: Reshape `y` requires m == 0 or n == 0
        """,
    ),
    "a choice of two sizes is no pin": ("(float[n] a, float[4] b) => (y) { y = Add(a, b) }", ""),
}


def printed(result):
    return "".join([f"{each}\n" for each in result.diagnostics])


@pytest.mark.parametrize(("graph", "expected"), MESSAGES.values(), ids=MESSAGES)
def test_message(graph, expected):
    assert printed(relsolve.onnx.infer(model(graph))) == dedent(expected)


def test_an_equation_that_no_remainder_meets_is_told_by_its_sides():
    graph = """(float[n] x, float["4*(n//4) + 4"] w) => (y) <int64[1] zero = {0}> {
        a = Unsqueeze(x, zero)
        b = Unsqueeze(w, zero)
        y = Concat<axis = 0>(a, b)
    }"""
    assert printed(relsolve.onnx.infer(model(graph))).endswith("These differ for every `n`.\n")


def test_an_assumption_that_takes_part_is_named():
    graph = "(float[m, n] x, float[3, 2] w) => (y) { y = MatMul(x, w) }"
    assert printed(relsolve.onnx.infer(model(graph), ["m >= 2", "n >= 5"])) == dedent("""\
        error: MatMul `y` requires that inner dimensions agree
          x: float32[m, n]
                        ^ from input `x`, axis 1
          w: float32[3, 2]
                     ^ from input `w`, axis 0
          That needs n == 3, which never holds under the assumption n >= 5.
        """)


def test_a_dim_that_the_user_pinned_is_no_warning():
    graph = "(float[m, n] x, float[k, 2] w) => (y) { y = MatMul(x, w) }"
    assert printed(relsolve.onnx.infer(model(graph), ["m == 1"])) == ""


def test_a_program_is_traced_like_a_model():
    source = dedent("""\
        def f(x: float32[m, k], w: float32[k, n]):
            longer = tensor.concat((w, tensor.sum(w, axis=0, keepdims=True)), axis=0)
            return tensor.matmul(x, longer)
        """)
    assert printed(relsolve.ir.infer(relsolve.ir.parse(source))) == dedent("""\
        error: matmul requires that inner dimensions agree
          f.x:      float32[m, k]
                               ^ from input `f.x`, axis 1
          f.longer: float32[k + 1, n]
                            ^^^^^ from concat `longer`, axis 0
          These differ by 1 for every `k`.
        """)


@pytest.mark.parametrize(("axes", "underlined"), [(None, []), ((-1, -1), ["`x`, axis 1", "`w`, axis 1"])])
def test_a_label_does_not_decide_which_axes_are_underlined(axes, underlined):
    def rows_match(args, num_inputs, attrs, r):
        r.assert_eq(args[0].shape[-1], args[1].shape[-1], "inner dimensions agree", axes=axes)
        return True

    solver, span = relsolve.Solver(), relsolve.Span("product")
    types = {"x": relsolve.parse_type("float32[4, 4]"), "w": relsolve.parse_type("float32[5, 5]")}
    (types["y"],) = solver.apply(rows_match, list(types.values()), span=span)
    result = relsolve.Result(solver, types, ["x", "w"], ["y"], lambda: [relsolve.Step("", span, ("x", "w"), ("y",))])
    lines = result.diagnostics[0].message.splitlines()
    assert [line.partition("from input ")[2] for line in lines if "^" in line] == underlined
