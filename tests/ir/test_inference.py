"""What the checker makes of each part of the language."""

import pickle

import pytest

from relsolve import InputError, is_subtype, join, meet, parse_type
from tests.ir.programs import LISTS, check, only_error, required, returned, well_typed

PRELUDE = (
    LISTS
    + """
HEADS = 4
@extern
def anything() -> Tensor: ...
def add(x, y):
    return x + y
def scale(x, factor):
    return tensor.multiply(x, factor)
def distinct(x: f32[k]):
    return tensor.unique_values(x)
def split(x: f32[d], heads: int):
    return tensor.reshape(x, (heads, d // heads))
def map(f, items):
    match items:
        case List.Nil():
            return List.Nil()
        case List.Cons(head, tail):
            return List.Cons(f(head), map(f, tail))
"""
)


def main(body):
    return (
        PRELUDE + "def main(x: f32[n], y: f32[m], flag: bool):\n" + "".join(f"  {line}\n" for line in body.split("\n"))
    )


RESULTS = {
    "return add(x, x), add(1, 2), add(x, 0.5)": ("(float32[n], Dim[3], float32[n])", []),
    "return scale(x, 2.0), scale(x, 2)": ("(float32[n], float32[n])", []),
    "return x[1:], x[::2], x[None, :, None]": ("(float32[max(n - 1, 0)], float32[(n + 1)//2], float32[1, n, 1])", []),
    "return x[2]": ("float32", ["n >= 3"]),
    "return x[:, None] @ y[None] / 2 > 0": ("bool[n, m]", []),
    "(size,) = x.shape\nreturn tensor.zeros((*y.shape, size * 2), dtype=x.dtype)": ("float32[m, 2*n]", []),
    "return split(x, HEADS)": ("float32[4, n//4]", ["n % 4 == 0"]),
    "return tensor.ones((n // m,))": ("float64[n//m]", ["m >= 1"]),
    "return x if m > 0 and n // m > 1 else x": ("float32[n]", []),
    "assert n == m\nreturn tensor.stack((x, y))": ("float32[2, n]", ["m == n"]),
    "return x if n > m else y": ("float32[n if m < n else m]", []),
    "if n == 0:\n  return f32(0)\nreturn x[0]": ("float32", []),
    "if n > 2:\n  x = x + tensor.ones((3,), dtype=f32)\nreturn x[:0]": ("float32[0]", ["n <= 3"]),
    "return x if flag else x[None]": ("float32[...]", []),
    "return 0 if flag else x[0]": ("float32", []),
    "if flag:\n  t = 1\nelse:\n  t = (x,)\nreturn x": ("float32[n]", []),
    "both: Tensor = x if flag else int32(x)\nreturn both": ("Tensor[n]", []),
    "u = match_cast(distinct(x), f32[k])\nreturn tensor.concat((u, u))": ("float32[2*k]", []),
    "z: f32[p, 3] = anything()\nreturn z": ("float32[p, 3]", []),
    "return map(lambda v: v[None], List.Cons(x, List.Nil()))": ("List[float32[1, n]]", []),
    "def both(f: Fn[[Tensor], Tensor]):\n  return f(x), f(y)\nreturn both(lambda v: v[None])": (
        "(float32[1, n], float32[1, m])",
        [],
    ),
    "for _ in range(3):\n  x = x[None]\nreturn x": ("float32[1, 1, 1, n]", []),
    "for _ in range(m):\n  x = x[None]\nreturn x": ("float32[...]", []),
    "for _ in range(m):\n  x = tensor.concat((x, y))\nreturn x": ("float32[m**2 + n]", []),
    "k = 0\nfor _ in range(1, n + 1, 2):\n  k += 3\nreturn k": ("Dim[3*((n + 1)//2)]", []),
    "k = n\nfor _ in range(m):\n  k = 1 - 2 * k\nreturn x * k": ("float32[n]", []),
    "p = (x, 0)\nfor _ in range(m):\n  p = (p[0] * 2, p[1] + 1)\nreturn p": ("(float32[n], Dim[m])", []),
    "for _ in range(m):\n  x = y\nreturn x": ("float32[n if m == 0 else m]", []),
    "k = 1\nfor _ in range(m):\n  k += 1\n  t = x[k]\nreturn y": (
        "float32[m]",
        ["m == 0 or m <= n - 2"],
    ),
    "for _ in range(3):\n  t = x[2]\n  x = tensor.concat((x, x))\nreturn y": ("float32[m]", ["n >= 3"]),
    "return List.Cons(1, List.Cons(2, List.Nil()))": ("List[int64]", []),
    "def unused(z: f32[k]):\n  return z[0] + x[0]\nreturn y": ("float32[m]", []),
    "def used(z: f32[k]):\n  return z[0] + x[0]\nreturn used(y)": ("float32", ["m >= 1", "n >= 1"]),
    "total = 0.0\nfor i in range(n):\n  total += x[i]\nreturn total": ("float32", []),
    "cell = ref(x)\ncell.value = x * 2\nreturn cell.value": ("float32[n]", []),
    "def down(z: f32[k]):\n  return z if k <= 1 else tensor.concat((down(z[1:]), z[:1]))\nreturn down(y)": (
        "float32[m]",
        [],
    ),
    "def sum(z: f32[k], acc):\n  return acc if k == 0 else sum(z[1:], acc + z[0])\nreturn sum(x, f32(0))": (
        "float32",
        [],
    ),
}


@pytest.mark.parametrize(("body", "expected"), RESULTS.items())
def test_results(body, expected):
    result = well_typed(main(body))
    assert (returned(result), sorted(required(result))) == expected


ERRORS = {
    "return z": ("unknown-name", "there is no variable `z`"),
    "return tensor.mtmul(x, x)": ("unknown-operator", "did you mean `tensor.matmul`?"),
    "return x.reshape(3)": ("unknown-operator", "write `tensor.reshape(x, ...)`"),
    "return tensor.sum(x, axes=0)": ("bad-attribute", "it is given `axes`"),
    "return tensor.sum(x, axis='a')": ("bad-attribute", "attribute `axis` is an integer"),
    "return tensor.sum(x, axis=x)": ("bad-attribute", "a constant or a dim"),
    "return tensor.add(x, x, x)": ("bad-arity", "at most 2 arguments"),
    "return add(x)": ("bad-arity", "`add` takes 2 arguments, but it is given 1"),
    "return add(x, z=y)": ("bad-arity", "no parameter `z`"),
    "return x(y)": ("type-mismatch", "`x` is called"),
    "return (x, y)[2]": ("bad-index", "within the tuple"),
    "return x if x else y": ("rank-mismatch", "bool scalar"),
    "return x if flag else int32(x)": ("type-mismatch", "float32[n] and int32[n]"),
    "if flag:\n  z = x\nreturn z": ("type-mismatch", "only some branches"),
    "if flag:\n  return x": ("missing-return", "may end without returning"),
    "z: f32[n + 1] = x\nreturn z": ("unsatisfiable", "`z` is float32[n], but its annotation is float32[n + 1]"),
    "return match_cast(x, int32[n])": ("dtype-mismatch", "match_cast"),
    "return split(x, -2)": ("unsatisfiable", "`heads` is not negative"),
    "for i in range(m):\n  x = x[None], x\nreturn x": ("type-mismatch", "before an iteration of the loop"),
    "cell = ref()\ndef keep(z: f32[k]):\n  store(cell, z)": ("needs-annotation", "its dim `k`"),
    "def use(f: Fn[[Tensor], int32[_]]):\n  return f(x)\nreturn use(lambda v: v)": ("dtype-mismatch", "annotated"),
    "cell = ref()\nstore(cell, (cell,))": ("infinite-type", "contain itself"),
    "match List.Cons(x, List.Nil()):\n  case List.Cons(_, List.Nil()): pass\n  case List.Nil(): pass": (
        "incomplete-match",
        "`List.Cons(_, List.Cons(_, _))`",
    ),
}


@pytest.mark.parametrize(("body", "expected"), ERRORS.items())
def test_one_fault_is_one_located_error(body, expected):
    error = only_error(main(body))
    assert expected[0] in error.code and expected[1] in error.message
    assert error.span.line > PRELUDE.count("\n") and error.span.column


def test_each_call_has_opaque_sizes_of_its_own():
    result = well_typed(main("return distinct(x), distinct(x), (lambda f: (f(x), f(x)))(distinct)"))
    first, second, (third, fourth) = (
        (each.fields if len(each.parts) == 2 else each) for each in result.types["main"].result.fields
    )
    assert len({first, second, third, fourth}) == 4


def test_a_branch_that_data_choose_may_fail_but_not_both():
    fails = "x[:2] + x[1] + tensor.ones((3,))"
    assert well_typed(main(f"return {fails} if flag else x")).diagnostics[-1].code == "failing-branch"
    assert "the other branch fails too" in only_error(main(f"return {fails} if flag else -({fails})")).message


def test_a_closure_stays_generic_and_captures_no_name_of_its_caller():
    result = well_typed("""
        def make(w: f32[k, m]):
            def project(x: f32[n, k]):
                return x @ w
            return project
        def main(x: f32[2, 3], y: f32[5, 3], w: f32[3, n]):
            layer = make(w)
            return layer(x), layer(y)
    """)
    assert returned(result) == "(float32[2, n], float32[5, n])"


def test_functions_may_come_in_any_order_and_call_each_other():
    result = well_typed("""
        def main(x: f32[n], flag: bool):
            return even(x, flag)
        def even(x: f32[k], flag: bool):
            return odd(x, flag)
        def odd(x: f32[j], flag: bool):
            return x[None] if flag else even(x, flag)
    """)
    assert returned(result) == "float32[1, n]" and result.entry_points == ["main"]


REPORTED = """
    @extern
    def load() -> (int32[16, 16], int32[32, 32]): ...
    def middle() -> (Tensor, Tensor):
        pair: (Tensor, Tensor) = load()
        return (pair[0], pair[1])
    def outer() -> (Tensor, Tensor):
        return middle()
"""


def test_what_is_known_flows_through_loose_annotations():
    result = well_typed(REPORTED)
    assert returned(result, "outer") == str(result.types["middle.pair"]) == "(int32[16, 16], int32[32, 32])"


def test_an_int32_returned_as_float32_is_an_error_that_shows_the_chain():
    error = only_error(REPORTED, "def main() -> float32[32, 32]:\n  return outer()[1]")
    assert error.message == (
        "`main` returns int32[32, 32], but its annotation is float32[32, 32]; it comes from `outer()` (line 7), "
        "from `middle()` (line 4), from `pair` (line 5), from `load()` (line 3)"
    )


LATTICE = [
    ("f32[n, 3]", "Tensor", True, "float32[n, 3]", "Tensor"),
    ("f32[n, 3]", "f32[_, 3]", True, "float32[n, 3]", "float32[_, 3]"),
    ("f32[_, 3]", "f32[2, _]", False, "float32[2, 3]", "float32[_, _]"),
    ("f32[...]", "Tensor[n]", False, "float32[n]", "Tensor"),
    ("f32[2]", "i32[2]", False, "None", "Tensor[2]"),
    ("f32[2]", "f32[2, 2]", False, "None", "float32[...]"),
    ("f32[n]", "f32[n + 1]", False, "None", "float32[_]"),
    ("(f32[2], Tensor)", "(Tensor, i32)", False, "(float32[2], int32)", "(Tensor, Tensor)"),
    ("(f32,)", "f32", False, "None", "_"),
    ("Fn[[Tensor], f32[2]]", "Fn[[f32], Tensor]", True, "Fn[[Tensor], float32[2]]", "Fn[[float32], Tensor]"),
]


@pytest.mark.parametrize(("first", "second", "is_below", "both", "either"), LATTICE)
def test_subtyping_meet_and_join(first, second, is_below, both, either):
    first, second = parse_type(first), parse_type(second)
    assert (is_subtype(first, second), is_subtype(second, first)) == (is_below, False)
    assert str(meet(first, second)) == str(meet(second, first)) == both
    assert str(join(first, second)) == str(join(second, first)) == either


HELPED = """
    def half(x: f32[n]):
        return tensor.reshape(x, (2, -1))
    def main(x: f32[n]):
        x = tensor.concat((x, x))
        y = half(x)
        return y[0, 0]
"""


def test_the_contract_keeps_each_functions_names_apart():
    contract = well_typed(HELPED).contract
    assert [(str(each), each.node) for each in contract.requires] == [
        ("n % 2 == 0", "test.rel:3:12"),
        ("n >= 1", "test.rel:7:12"),
    ]
    assert contract.holds({"n": 3}) and not contract.holds({"n": 0})


def test_relations_that_each_call_finishes_leave_no_gap():
    assert well_typed("def add(x, y):\n  return x + y\ndef main(x: f32[n]):\n  return add(x, x)").contract.complete


def test_an_assumption_holds_in_the_entry_point_only():
    result = well_typed(HELPED, assume=["n == 3"])
    assert (required(result), required(result, "half")) == ([], ["n % 2 == 0"])
    with pytest.raises(InputError, match="no one function has all the dims"):
        check(HELPED, "def other(x: f32[k]): pass", assume=["k == n"])


def test_names_steps_and_pickling():
    result = pickle.loads(pickle.dumps(well_typed(HELPED)))
    assert [str(result.types[name]) for name in ("main.x", "main.x#1")] == ["float32[n]", "float32[2*n]"]
    assert [(each.operator, each.inputs, each.outputs) for each in result.steps[1:]] == [
        ("tensor.concat", ("main.x",), ("main.x#1",)),
        ("half", ("half", "main.x#1"), ("main.y",)),
        ("getitem", ("main.y",), ("main",)),
    ]
