"""What release 0.1.0 pickled opens whole, works as a fresh object does, and runs no code."""

import io
import json
import pickle
import random
import sys
import tarfile
from pathlib import Path

import pytest

import relsolve
from relsolve import Contract, InputError, Reason, Solver, TypeRelation, migrate_pickle
from relsolve.report.records import result_record
from relsolve.report.summary import summary
from tests.stored.pickling import ARCHIVE, said, samples
from tests.stored.portraits import portrait

ROOT = Path(__file__).parents[2]
with tarfile.open(fileobj=io.BytesIO((ROOT / ARCHIVE).read_bytes())) as archive:
    FILES = {each.name: archive.extractfile(each).read() for each in archive}
PICKLES = [name for name in FILES if name.count(".") == 3]


@pytest.fixture
def migrated(tmp_path):
    def migrate(data):
        (tmp_path / "old.pickle").write_bytes(data)
        return migrate_pickle(tmp_path / "old.pickle")

    return migrate


@pytest.mark.parametrize("name", PICKLES)
def test_it_says_what_it_said_then(name, migrated):
    expected = json.loads(FILES[name.rsplit(".", 2)[0] + ".json"])
    stored = migrated(FILES[name])
    assert said(stored) == said(pickle.loads(pickle.dumps(stored))) == expected


def public(stored):
    return {name for name in dir(stored) if not name.startswith("_") and hasattr(stored, name)}


def test_it_has_and_does_all_that_a_fresh_one_does(migrated, monkeypatch):
    monkeypatch.chdir(ROOT)
    for name, fresh in samples():
        fresh, old = pickle.loads(pickle.dumps(fresh)), migrated(FILES[f"{name}.result.4.pickle"])
        assert isinstance(fresh, type(old)) and public(old) == public(fresh), name
        assert public(old.contract) == public(fresh.contract), name
        assert portrait(old.contract) == portrait(Contract.from_json(old.contract.to_json())), name
        assert result_record(old).keys() == result_record(fresh).keys()
        assert next(summary(name, old)) == next(summary(name, fresh)) and list(summary(name, old))
        assert old.smtlib() and old._repr_html_() and old.source == fresh.source
        assert old.steps and relsolve.explain(old, old.outputs[0]).lines
        for function, signature in old.signatures.items():
            assert signature.contract.inputs.keys() == fresh.contracts[function].inputs.keys()
    old = migrated(FILES["unet.result.4.pickle"])
    assert relsolve.diff(old, relsolve.onnx.infer("docs/examples/unet_dy18.onnx")).ok
    assert relsolve.profile(old, {"batch": 1, "height": (1, 100), "width": 32}).max.sizes["height"] == 96


def test_a_reason_is_known_again(migrated):
    contract = migrated(FILES["gnn_dy18.contract.4.pickle"])
    assert contract.gaps[-1].reason is Reason.CHECKS_OPAQUE_SIZE


def test_a_relation_that_waited_keeps_its_name_and_vouches_for_nothing(migrated):
    relations = migrated(FILES["generic.result.4.pickle"]).types["scale"].relations
    assert "tensor.sum" in [each.func.__name__ for each in relations]
    solver = Solver()
    solver.add(TypeRelation(*relations[0]))
    assert solver.solve() and solver.gaps


def test_proofs_and_answers_in_containers(migrated):
    stored = migrated(FILES["others.pickle"])
    assert stored["proof"].verdict == "contingent" and stored["proof"].counterexample["n"] % 2 == 1
    assert "fails at" in str(stored["proof"])
    assert stored["answers"][0].requires[0].condition == "n >= 1"


def call(module, name, *args):
    """A pickle that calls a function."""
    return f"c{module}\n{name}\n".encode() + pickle.dumps(args, 0)[:-1] + b"R."


def test_nothing_else_is_called_or_imported(migrated, tmp_path):
    made = tmp_path / "made"
    whole = FILES["generic.contract.2.pickle"]
    for data in (
        call("os", "mkdir", str(made)),
        call("os", "mkdir", str(made))[:-1] + b"0" + whole,
        call("relsolve.files", "os.mkdir", str(made)),
        call("relsolve.solver.relation", "find_relation", "hlo.add"),
        call("this", "s"),
        b"cthis\ns\n.",
    ):
        with pytest.raises(InputError, match=r"it names `[\w.]+`, which no contract or result"):
            migrated(data)
    assert not made.exists() and "this" not in sys.modules


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a whole pickle"),
        (b'{"version": 1}', "not a whole pickle"),
        (FILES["unet.contract.4.pickle"][:-40], "not a whole pickle"),
        (b"]r\xff\xff\xff\x7f.", "out of range"),
        (pickle.dumps([1, 2]), "holds no contract or result"),
        (b"\x80\x02cbuiltins\ngetattr\n(cbuiltins\nfloat\nVhex\ntR)R.", "holds no contract or result"),
    ],
    ids=["empty", "JSON", "cut short", "a huge reference", "other data", "a method"],
)
def test_other_files_get_one_line(data, cause, migrated):
    with pytest.raises(InputError, match=f"old.pickle: .*{cause}"):
        migrated(data)


def test_a_damaged_pickle_is_never_a_traceback(migrated):
    data, rng, refused = FILES["counted.result.4.pickle"], random.Random(0), 0
    for _ in range(60):
        place = rng.randrange(len(data))
        try:
            migrated(data[:place] + bytes([rng.randrange(256)]) + data[place + 1 :])
        except InputError:
            refused += 1
    assert refused > 15
