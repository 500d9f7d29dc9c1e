"""Reading and printing `.rel` text."""

from pathlib import Path

import pytest

from relsolve import InputError, Span, ir
from relsolve.cli import main
from relsolve.report.source import underlined
from tests.ir.programs import LISTS, only_error, returned, well_typed

EXAMPLES = [Path(__file__).parents[2] / "docs" / "examples" / name for name in ("attention.rel", "tour.rel")]

EXPRESSIONS = """
    a - (b - c) - d; (a + b) * c; a ** b ** c; (a ** b) ** c; (-a) ** 2; (-2) ** a; -a ** 2; not (a and b) or c
    (a < b) == c; a @ b.mT / 2.5; a[1:, ::2, ..., None]; a[:]; a[(b, c),]; a[()]; a[0][b.shape[-1]:]; (a,); ()
    (a if b else c) if d else a if b else c; (lambda v, w: v)(a, b); lambda: a; a(b, c=d); min(a, b, 3); float32(-1.5)
    int32(a); tensor.astype(1, int32); -math.inf; 2.5j; a.value; store(ref(), ref(a)); match_cast(a, float32[n, _])
    List.Cons(a, List.Nil()); hlo.reduce(a, body=b, dimensions=(0,), mode='é"')
"""


@pytest.mark.parametrize("text", EXPRESSIONS.replace("\n", ";").split(";")[1:-1])
def test_an_expression_prints_as_it_was_written(text):
    module = ir.parse(f"{LISTS}def main(a, b, c, d):\n  return {text.strip()}")
    assert str(module.functions[0].body[0].value) == text.strip()


def test_pythons_other_spellings():
    result = well_typed('''
        """A module."""
        from typing import Generic, TypeVar
        settings(promotion="torch")
        A = TypeVar("A")
        class Option(Generic[A]):
            """Perhaps a value."""
            Nothing: ()
            Some: A

        def log(x: Tensor) -> None: ...

        def main(x: i32[n], o: "Option[f32[n]]") -> tuple[f32[n], f32[n]]:  # a comment
            """Both."""
            y: f32[n]
            match o:
                case Some(v):
                    y = v
                case Nothing:
                    y = x / 2
            [a, (b, _)] = y, (y, 0)
            a = c = a * 2
            a += c
            if 0 < n <= 4 and n not in (2, 3):
                pass
            elif n > 8:
                log(a)
            return a, b
    ''')
    assert returned(result) == "(float32[n], float32[n])"
    assert well_typed(result.text).text == result.text


REFUSED = {
    "def f(x:\n": "1:6: '(' was never closed",
    "def f():\n  return 1 +\n": "2:13: invalid syntax",
    "import os": "1:1: expected a function",
    "print('hello')": "1:1: expected a function",
    "def f():\n  return [x for x in y]": "2:10: this kind of expression",
    "def f():\n  with x: pass": "2:3: this kind of statement",
    "def f(x):\n  x[0], y = 1, 2": "2:3: expected a name",
    "def f(*x): pass": "1:8: a parameter is a name",
    "def f(x, x): pass": "1:10: there is already a parameter",
    "def f(): pass\ndef f(): pass": "2:1: `f` is already defined",
    "def f(é: f32[n / 2]): pass": "1:14: `/` may not give an integer",
    "def f(x: f32[-1]): pass": "1:14: a dim can't be negative",
    "def f(x: f32[n // 0]): pass": "1:14: this dim is never defined",
    "@cache\ndef f(): pass": "1:2: expected @extern",
    "@requires(n)\ndef f(): pass": "1:11: expected a condition",
    "class L(Generic[A]):\n  Nil: ()": "1:17: expected a type parameter",
    "def f(x):\n  return match_cast(x)": "2:10: expected match_cast(value, type)",
    "settings(promotion='cobol')": "1:1: `promotion` is one of",
    "def f():\n  return \0": "2:10: a program has no null",
    "def f(x):\n  return x" + " + x" * 200: "2:10: an expression may nest 150 deep",
    "def f(x):\n  return x" + " + x" * 100_000: "1:1: the program is nested too deeply",
    "def f(x):\n  if x: pass\n" + "  elif x: pass\n" * 70: "blocks may nest 60 deep",
}


@pytest.mark.parametrize(("text", "message"), REFUSED.items(), ids=[each[:30] for each in REFUSED])
def test_what_is_not_a_program_gets_a_located_message(text, message):
    with pytest.raises(InputError) as raised:
        ir.parse(text, "bad.rel")
    assert str(raised.value).startswith("bad.rel:") and message in str(raised.value)


def test_the_command_underlines_a_syntax_error(tmp_path, capsys):
    (path := tmp_path / "bad.rel").write_text("def main(x):\n    return x[0] = 1\n")
    assert main(["check", str(path)]) == 2
    heading, line, carets = capsys.readouterr().err.splitlines()
    assert f"{path}:2:17: " in heading and line[carets.index("^")] == "="


def test_nothing_is_executed(tmp_path):
    path = tmp_path / "made"
    assert only_error(f"def main():\n  return open({str(path)!r}, 'w')").code == "unknown-operator"
    assert not path.exists()


def test_crlf_a_byte_order_mark_and_other_scripts_read_like_a_clean_file(tmp_path):
    text = "def größe(長さ: f32[é, 3]):\n\n    ü = 長さ @ 長さ.T; ö = ü + ä\n    return ö\n"
    (path := tmp_path / "A.REL").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    result = ir.infer(path)
    assert result.module == ir.parse(text) and str(result.types["größe.ü"]) == "float32[é, é]"
    (error,) = result.diagnostics
    assert error.node == f"{path}:3:28"
    assert underlined(error.span, result.module.source) == [
        "3 |     ü = 長さ @ 長さ.T; ö = ü + ä",
        "  | " + " " * 31 + "^",
    ]


def test_underlining_keeps_a_long_or_hostile_line_short_and_harmless():
    line, carets = underlined(Span("", "", 1, 1001, 1, 1004), "\x1b" * 1000 + "abc" + "d" * 1000)
    assert "\x1b" not in line and len(line) < 400 and line[carets.index("^") :].startswith("abcd")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_typed_example_parses_back_to_the_same_program(path, tmp_path):
    first, second = tmp_path / "first.rel", tmp_path / "second.rel"
    assert main(["infer", str(path), "-o", str(first)]) == main(["infer", str(first), "-o", str(second)]) == 0
    assert first.read_text() == second.read_text() and ir.load(first) == ir.infer(path).typed
    assert str(ir.infer(first).types) == str(ir.infer(path).types)
