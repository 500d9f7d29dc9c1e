"""Saved programs, against what PyTorch did with them. None of this needs torch."""

import gzip
import json
import pickle
import random
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import relsolve.torch
from relsolve import ContractError, InputError, Solver, evaluate, symbol
from relsolve.cli import main
from relsolve.dims import Point
from relsolve.torch.saved import archive
from relsolve.torch.saved.numbers import Arithmetic

DATA = Path(__file__).parents[1] / "data/torch"
NAMES = sorted(path.stem for path in DATA.glob("*.pt2"))


def feeds_at(truth, bindings):
    feeds = {}
    for name, text in truth["types"].items():
        dtype, dims = text.rstrip("]").split("[")
        shape = [bindings.get(f"{name}_{axis}", dim) for axis, dim in enumerate(dims.split(","))]
        feeds[name] = np.broadcast_to(np.zeros((), dtype), list(map(int, shape)))
    return feeds


def sizes_at(contract, feeds):
    with suppress(ContractError):
        return contract.check(feeds)


@pytest.mark.parametrize("name", NAMES)
def test_contracts_and_types_agree_with_the_recorded_runs(name):
    truth = json.loads(gzip.decompress((DATA / f"{name}.truth.json.gz").read_bytes()))
    result = relsolve.torch.infer(DATA / f"{name}.pt2")
    for bindings in truth["accepted"][::3]:
        is_admitted = sizes_at(result.contract, feeds_at(truth, bindings)) is not None
        assert is_admitted == (bindings in truth["torch_admits"]), bindings
    for bindings in truth["rejected"][::3]:
        assert sizes_at(result.operators, feeds_at(truth, bindings)) is None, bindings
    for run in truth["runs"]:
        sizes = sizes_at(result.operators, feeds_at(truth, run["bindings"]))
        for value, shape in run["shapes"].items() if sizes else ():
            stated = result.types[value]
            assert str(stated.dtype) == truth["dtypes"][value]
            assert value in truth["no_closed_form"] or [evaluate(dim, sizes) for dim in stated.shape] == shape


def test_the_report_has_the_operators_with_their_lines_and_the_guards_apart(capsys):
    assert main(["check", str(DATA / "cond_size.pt2")]) == 0
    assert capsys.readouterr().out.splitlines()[3:] == [
        "  requires  3 <= x_1 <= 8 or x_1 >= 12   `select`, zoo.py:179",
        "  traced if x_1 >= 12",
    ]


def test_axes_can_be_renamed_and_freed():
    result = relsolve.torch.infer(DATA / "lstm.pt2", {"ids": "int64[batch, seq]"})
    assert str(result.types[result.outputs[0]]) == "float32[batch, seq, 5]"
    assert (result.operators.holds({"seq": 7}), str(result.guards)) == (True, "seq == 12")
    assert str(pickle.loads(pickle.dumps(result)).guards) == "seq == 12"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [({"id": "int64[b, s]"}, "did you mean `ids`"), ({"ids": "int64[b]"}, "rank 2"), ({"ids": "int32[b, s]"}, "int64")],
)
def test_a_type_that_the_trace_cannot_take_is_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        relsolve.torch.infer(DATA / "lstm.pt2", inputs)


@pytest.mark.parametrize("command", ["infer", "explain x_2", "graph", "memory", "smtlib", "check --json"])
def test_every_command_reads_one(command, capsys):
    name, *more = command.split()
    assert main([name, str(DATA / "unet_named.pt2"), *more, "--shape", "x:b,_,_,w"]) == 0
    assert "x_2" in capsys.readouterr().out


def test_a_shape_may_speak_of_a_dim_that_is_named_after_its_axis():
    result = relsolve.torch.infer(DATA / "unet_named.pt2", shapes={"x": [None, None, None, "x_2"]})
    assert str(result.contract.inputs["x"]) == "float32[x_0, 3, x_2, x_2]"


def test_a_size_that_only_a_guard_refuses_is_an_error():
    result = relsolve.torch.infer(DATA / "unet_named.pt2", dims={"x_2": 8})
    assert (result.diagnostics[0].code, result.diagnostics[0].nearest) == ("illegal-size", (("x_2", 16),))


def test_reading_one_imports_no_torch():
    script = "import sys, relsolve.torch; relsolve.torch.infer(sys.argv[1]).contract; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, DATA / "trim.pt2"], check=True)


def rewritten(tmp_path, name, change, entry="archive/models/model.json"):
    document = archive.read_document(DATA / f"{name}.pt2")
    change(document)
    with zipfile.ZipFile(path := tmp_path / "changed.PT2", "w") as file:
        file.writestr(entry, json.dumps(document))
    return path


def test_a_file_of_torch_2_7_holds_derived_dims_to_their_formulas(tmp_path):
    def as_before(document):
        del document["guards_code"]
        document["graph_module"]["graph"]["nodes"].clear()
        document["graph_module"]["graph"]["outputs"] = [{"as_tensor": {"name": "x"}}]

    contract = relsolve.torch.infer(
        rewritten(tmp_path, "unet_named", as_before, "serialized_exported_program.json")
    ).contract
    assert [size for size in range(80) if contract.holds({"x_2": size})] == list(range(16, 65, 8))


def test_a_guard_is_never_run(tmp_path):
    guard = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    result = relsolve.torch.infer(
        rewritten(tmp_path, "cond_data", lambda document: document.update(guards_code=[guard]))
    )
    assert ([gap.cause.operator for gap in result.guards.gaps], (tmp_path / "ran").exists()) == (["guard"], False)


GUARDS = [
    "n == 5 or 12 % (n - 5) == 0",
    "(0 if n == 5 else 12 % (n - 5)) == 0",
    "1 // n == 0",
    "int((n - 3) / 1) >= 0",
    "round((n - 6) / 2.0) == 2",
    "(n & 6 | 1) ^ n >= 2",
    "(2**n > 3 << n // 2) & (n >> 1 != 4)",
]


@pytest.mark.parametrize("text", GUARDS)
def test_a_guard_holds_where_python_finds_it_true(text):
    arithmetic = Arithmetic(Solver())
    holds = arithmetic.evaluate(text, lambda node: symbol(node.id))
    for n in range(20):
        expected = False
        with suppress(ZeroDivisionError):
            expected = eval(text)
        assert Point({"n": n}).holds(holds & arithmetic.is_defined) == expected, n


def test_an_unusable_archive_gets_one_line(tmp_path, monkeypatch, capsys):
    (cut := tmp_path / "cut.pt2").write_bytes((DATA / "trim.pt2").read_bytes()[:2000])
    with zipfile.ZipFile(foreign := tmp_path / "weights.pt2", "w") as file:
        file.writestr("archive/data.pkl", "")
    newer = rewritten(tmp_path, "trim", lambda document: document["schema_version"].update(major=9))
    for path, cause in {cut: "not a whole", foreign: "no exported program", newer: "version 9.20"}.items():
        assert main(["check", str(path)]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
        assert path.name in line
    monkeypatch.setattr(archive, "MOST_UNPACKED", 1 << 10)
    with pytest.raises(InputError, match="at most"):
        relsolve.torch.infer(DATA / "trim.pt2")


def damage(document, rng):
    places = []
    pending = [document]
    while pending:
        holder = pending.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], (dict, list)) and key not in ("strides", "metadata", "device"):
                pending.append(holder[key])
    (holder, key), (other, own) = rng.choice(places), rng.choice(places)
    holder[key] = json.loads(json.dumps(rng.choice([None, -1, 0, 7, 10**30, "x", "", [], {}, 1.5, other[own]])))


def test_a_damaged_graph_gives_a_result_or_an_input_error(tmp_path):
    outcomes = set()
    for seed in range(300):
        rng = random.Random(seed)
        path = rewritten(tmp_path, rng.choice(["trim", "cond_size", "while_loop", "regions"]), lambda d: damage(d, rng))  # noqa: B023
        try:
            outcomes.add(bool(str(relsolve.torch.infer(path))))
        except InputError as error:
            outcomes.add(type(error))
    assert outcomes == {True, InputError}
