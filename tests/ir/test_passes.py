"""The typed program, run-time checks, and canonical shapes."""

from textwrap import dedent

import pytest

from relsolve import InputError, ir
from relsolve.cli import main
from tests.ir.programs import check, required, returned, well_typed
from tests.oracles.programs.passes import REWRITES


def passed(transform, text):
    """The text after a pass, which must be idempotent and keep the program well typed."""
    module = transform(well_typed(text))
    again = well_typed(str(module))
    assert again.module == module == transform(again)
    return str(module)


def test_the_typed_program():
    text = """
        def main(x: f32[_, 3], pair: (Tensor, f32[k])):
            y: Tensor = x @ x.T
            u = tensor.unique_values(y)
            v: f32[count] = u
            return tensor.concat((v, pair[1]))
    """
    assert passed(lambda result: result.typed, text) == dedent("""\
        def main(x: float32[x_0, 3], pair: (Tensor, float32[k])) -> float32[_]:
            y: float32[x_0, x_0] = x @ x.T
            u: float32[_] = tensor.unique_values(y)
            v: float32[count] = u
            return tensor.concat((v, pair[1]))
    """)


CALLEES = """
@extern
def load() -> Tensor: ...
def four(x: f32[4]):
    return x
@requires(k >= 1)
def first(x: f32[k]):
    return x[0]
"""
CHECKS = {
    "z: f32[m] = x": "z: float32[m] = match_cast(x, float32[m])",
    "z: f32[3] = tensor.unique_values(x)": "match_cast(tensor.unique_values(x), float32[3])",
    "z: f32[p, 2] = load()": "match_cast(load(), float32[p, 2])",
    "z = four(tensor.unique_values(x))": "four(match_cast(tensor.unique_values(x), float32[4]))",
    "z = first(x)": "assert k >= 1",
    "def inner() -> f32[n]:\n    return y": "return match_cast(y, float32[n])",
    "z: Tensor = x": None,
    "z: f32[_] = tensor.unique_values(x)": None,
    "z: f32[count] = tensor.unique_values(x)": None,
    "z: f32[n] = tensor.concat((x[: n // 2], x[n // 2 :]))": None,
    "z = first(tensor.concat((x, four(tensor.ones((4,), dtype=f32)))))": None,
    "assert n == m\n  z: f32[m] = x": None,
    "assert n * n == m * m\n  z: f32[m] = x": None,
}


@pytest.mark.parametrize(("body", "inserted"), CHECKS.items())
def test_a_check_is_inserted_only_where_it_is_not_proved(body, inserted):
    text = f"{CALLEES}def main(x: f32[n], y: f32[m]):\n  {body}"
    before, after = str(ir.parse(text)), passed(ir.insert_checks, text)
    assert after == before if inserted is None else inserted in after
    assert after.count("match_cast") + after.count("assert") <= 1


def test_equal_compound_dims_get_one_symbol_in_scope_at_each_use():
    text = """
        def main(x: f32[a, b], flag: bool, s0: f32) -> f64[4*a*b]:
            out: f64[4*a*b] = tensor.zeros((b * a * 4,))
            if flag:
                y = tensor.ones((a + 1, 2 * 3))
            else:
                y = tensor.ones((1 + a, 2 * (2 * a * b)))
            def inner(z: f32[m]):
                return tensor.ones((m * a, 4 * a * b))
            z = tensor.ones((a // b,)) if b > 0 else tensor.ones((a + 1,))
            return out
    """
    after = passed(ir.canonicalize_shapes, text)
    assert after == dedent("""\
        def main(x: float32[a, b], flag: bool, s0: float32) -> float64[s1]:
            match_cast(4 * a * b, Dim[s1])
            out: float64[s1] = tensor.zeros((s1,))
            if flag:
                match_cast(a + 1, Dim[s2])
                y = tensor.ones((s2, 6))
            else:
                match_cast(1 + a, Dim[s2])
                y = tensor.ones((s2, s1))
            def inner(z: float32[m]):
                match_cast(m * a, Dim[s3])
                return tensor.ones((s3, s1))
            match_cast(a + 1, Dim[s2])
            z = tensor.ones((match_cast(a // b, Dim[s4]),)) if b > 0 else tensor.ones((s2,))
            return out
    """)
    old, new = well_typed(text), well_typed(after)
    assert list(map(str, old.types.values())) == list(map(str, new.types.values())) and required(new) == []


@pytest.mark.parametrize(("x", "y", "expected"), [(5, 8, "float64[6]"), (5, 6, None), (1, 0, None), (0, 0, None)])
def test_compound_dims_in_parameters_keep_their_meaning(x, y, expected):
    text = """
        @requires(n >= 1)
        def pad(x: f32[n + 1], y: f32[2*n]) -> f64[n + 2]:
            return tensor.zeros((n + 2,))
    """
    after = passed(ir.canonicalize_shapes, text)
    assert after.startswith("def pad(x: float32[s0], y: float32[s1]) -> float64[s2]:")
    for program in (text, after):
        result = check(program, f"def main(x: f32[{x}], y: f32[{y}]):\n  return pad(x, y)")
        assert (returned(result) if result.ok else None) == expected


def test_a_pass_refuses_an_ill_typed_program():
    with pytest.raises(InputError, match=r"test\.rel:2:10: the program is ill typed"):
        ir.insert_checks(check("def main():\n  return x"))


KEPT = {
    "uses that teach a type": f"""{CALLEES}
def main(x: f32[n], p: Tensor):
    t = load()
    a: f32[n] = t
    b: f32[n] = t
    u = load()
    c: f32[n] = p
    return t + 1, four(u), four(u), p + 1
""",
    "names in compound dims": """
def main(x: f32[n], y: f32[6]):
    z: f32[2*q] = x
    w: f32[2*r] = y
    return q, r
""",
    "higher-order functions": """
A = TypeVar()
def twice(f: Fn[[A], A], x: A) -> A:
    return f(f(x))
def dropping(k):
    return lambda v: v[k:]
def main(x: f32[n], y: i32[m]):
    g = lambda v: v + 1
    pair = (g, dropping(n // 2))
    return twice(g, x), pair[1](y), pair[0](y)
""",
    "writes": """
def main(x: f32[n], i: i32[m]):
    x[i] = i
    return x[[0, n - 1]], tensor.pad(x, (n + 1, 2)), (n + 1) in (2, m)
""",
}


@pytest.mark.parametrize("transform", REWRITES.values(), ids=REWRITES)
@pytest.mark.parametrize("text", KEPT.values(), ids=KEPT)
def test_what_a_pass_prints_has_the_same_types(text, transform):
    assert returned(well_typed(passed(transform, text))) == returned(well_typed(text))


def test_compound_dims_behind_and_and_in_the_test_of_a_loop():
    text = """
        def main(x: f32[n], y: f32[m]):
            if m > 0 and len(tensor.ones((n // m,))) > 1:
                while len(x) < len(tensor.ones((2 * m,))) and tensor.any(tensor.ones((len(x) + 1,))):
                    x = tensor.concat((x, y))
    """
    after = passed(ir.canonicalize_shapes, text)
    assert "tensor.ones((match_cast(n // m, Dim[s0]),))" in after
    assert "match_cast(2 * m, Dim[s1])\n" in after and "tensor.ones((len(x) + 1,))" in after


def test_infer_runs_passes_by_name(tmp_path, capsys):
    source, written = tmp_path / "in.rel", tmp_path / "out.rel"
    source.write_text("def main(x: f32[n], i: i32[m]) -> f64[4]:\n  return tensor.unique_values(x[: n + 1] + i)\n")
    names = ["checks", "canonical", "casts"]
    assert main(["infer", str(source), "-o", str(written), *[f"--pass={each}" for each in names]]) == 0
    assert written.read_text() == ir.infer(source, passes=names).text
    assert all(part in written.read_text() for part in ("float64[4])", "Dim[s0]", "tensor.astype("))
    assert main(["infer", "model.onnx", "--pass", "casts"]) == 2 and "for a .rel" in capsys.readouterr().err
    with pytest.raises(InputError, match="no pass 'fold'"):
        ir.infer(source, passes="fold")


@pytest.mark.parametrize("rewrite", [ir.insert_checks, ir.canonicalize_shapes])
def test_a_pass_can_speak_of_a_dim_that_a_variable_hides(rewrite):
    result = well_typed("""
    @requires(b >= 1)
    def dense(x: f32[b], b: f32[2]) -> f32[2*b]:
        return tensor.concat((x, x))
    def main(x: f32[n], b: f32[2]):
        return dense(x, b)
    """)
    again = well_typed(str(rewrite(result)))
    assert (returned(again), required(again)) == ("float32[2*n]", ["n >= 1"])
    assert rewrite(again) == again.module


def test_the_typed_text_of_a_canonical_program_is_canonical():
    text = well_typed("def main(x: f32[n]):\n  y = tensor.concat((x, x))\n  return y", passes="canonical").text
    assert "y: float32[s0]" in text and well_typed(text, passes="canonical").text == text
