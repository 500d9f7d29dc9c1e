"""`relsolve prove`, `simplify` and `bounds`."""

import json
import subprocess
import sys
from textwrap import dedent

import pytest

from relsolve.cli import main

OUTPUTS = {
    "proved": (
        ["prove", "h*(d//h) == d", "--assume", "d % h == 0", "--assume", "b >= 1"],
        0,
        """\
        proved: h*(d//h) == d
          by bounds, from `d % h == 0`
        """,
    ),
    "contingent": (
        ["prove", "x // 2 <= x", "--int", "x"],
        1,
        """\
        contingent: x // 2 <= x
          holds at x = 0: `x // 2` is 0
          fails at x = -2: `x // 2` is -1
        """,
    ),
    "a weaker prover": (["prove", "min(a, b) <= a", "--prover", "constants"], 1, None),
    "an escape code": (
        ["prove", '"\x1b[31m" >= 0'],
        0,
        'proved: "\\x1b[31m" >= 0\n  by normal form, from no assumption\n',
    ),
    "simplify": (["simplify", "min(n, 512)", "--assume", "n <= 77"], 0, "n\n"),
    "bounds": (["bounds", "2*n + 1"], 0, "[1, inf]\n"),
    "bounds as JSON": (
        ["bounds", "n", "--json"],
        0,
        '{"expression": "n", "low": 0, "high": null, "undefined": null}\n',
    ),
}


@pytest.mark.parametrize(("argv", "status", "output"), OUTPUTS.values(), ids=OUTPUTS)
def test_output_and_status(argv, status, output, capsys):
    assert main(argv) == status
    printed = capsys.readouterr().out
    assert printed == dedent(output) if output else printed.startswith("unknown")


UNUSABLE = [
    (["prove", "n >"], "can't read"),
    (["prove", "n > 1", "--assume", "n > 3", "--assume", "n < 2"], "contradict each other: `n > 3`, `n < 2`"),
    (["prove", "n > 1", "--prover", "best"], "no prover 'best'"),
    (["prove", "n > 1", "--budget", "-1"], "can't be negative"),
    (["prove", "--file", "absent.jsonl"], "absent.jsonl: no such file"),
    (["bounds", "n > 1"], "only a dim has bounds"),
    (["simplify", "n // 0"], "never defined"),
]


@pytest.mark.parametrize(("argv", "message"), UNUSABLE)
def test_unusable_input_gets_one_line(argv, message, capsys):
    assert main(argv) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def test_simplify_warns_of_a_divisor_that_may_be_zero(capsys):
    assert main(["simplify", "a*b // b"]) == 0
    assert tuple(capsys.readouterr()) == ("a\n", "relsolve: warning: `a*b // b` divides by zero at a = 0, b = 0\n")


def test_smtlib_prints_the_script(capsys):
    assert main(["prove", "n >= 1", "--smtlib"]) == 0
    assert capsys.readouterr().out.endswith("(assert (! (<= |$n| 0) :named |1: not (n >= 1)|))\n(check-sat)\n")


def test_a_file_carries_on_past_bad_lines(tmp_path, capsys):
    lines = [
        b'\xef\xbb\xbf{"id": "first", "claim": "n >= 0", "verdict": "refuted"}',
        b"",
        b"not json",
        b'{"claim": "n >", "assume": []}',
        b'{"claim": "n > 1", "assume": "n > 2"}',
        b"\xff\xfe",
        b"[" * 100_000,
        b" " * (5 << 20) + b'{"claim": "n >= 0"}',
        b'{"claim": "x >= 0", "ints": ["x"], "assume": ["x < 0"]}',
    ]
    (path := tmp_path / "claims.JSONL").write_bytes(b"\r\n".join(lines))
    assert main(["prove", "--file", str(path)]) == 2
    out, err = capsys.readouterr()
    assert out == "1: proved: n >= 0\n9: refuted: x >= 0\n"
    assert [line.split(", line ")[1][0] for line in err.splitlines()] == list("345678")

    assert main(["prove", "--file", str(path), "--json"]) == 2
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(each["line"], each.get("verdict")) for each in results if "error" not in each] == [
        (1, "proved"),
        (9, "refuted"),
    ]
    assert (len(results), results[0]["id"]) == (8, "first")


def test_a_claim_that_needs_no_z3_loads_nothing_heavy():
    script = """if True:
        import sys
        from relsolve.cli import main
        main(["prove", "i // t // u == i // (t*u)", "--assume", "t*u >= 1"])
        print(sorted({"z3", "onnx", "numpy", "networkx", "pydantic", "inspect"} & set(sys.modules)))"""
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.splitlines()
    assert (lines[0].split(":")[0], lines[-1]) == ("proved", "[]")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_utf16_file_gets_one_message(tmp_path, capsys, encoding):
    (path := tmp_path / "claims.jsonl").write_text('{"claim": "n >= 0"}\n' * 3, encoding)
    assert main(["prove", "--file", str(path)]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "UTF-16" in message
