"""A contract comes back from its JSON whole, and other text gets one message."""

import itertools
import json
import random
from pathlib import Path

import pytest

import relsolve.ir
import relsolve.onnx
from relsolve import FAILED, Cause, Contract, DType, Gap, InputError, SequenceType, Span, TensorType, parse_type, symbol
from relsolve.contract.stored.schema import StoredContract
from relsolve.dims import Point, hole, opaque
from relsolve.types.compound import TypeParam
from relsolve.types.static import LiteralType, SliceType
from tests.contracts.stated import contract, random_conditions
from tests.ir.programs import check
from tests.oracles.onnx.truth import CASES
from tests.stored.pickling import samples
from tests.stored.portraits import portrait

ROOT = Path(__file__).parents[2]


def comes_back(original):
    loaded = Contract.from_json(original.to_json())
    assert type(loaded) is type(original)
    assert portrait(loaded) == portrait(original)
    return loaded


def test_the_contract_of_each_front_end(monkeypatch):
    monkeypatch.chdir(ROOT)
    for _, result in samples():
        comes_back(result.contract)
        for signature in result.signatures.values():
            comes_back(signature.contract)


@pytest.mark.parametrize("path", CASES[::8], ids=lambda path: path.stem)
def test_cases(path):
    comes_back(relsolve.onnx.infer(path).contract)


def test_random_conditions_come_back_with_the_same_meaning():
    for seed in range(40):
        names, conditions, assume = random_conditions(seed)
        original = contract(*conditions, assume=assume)
        loaded = Contract.from_json(original.to_json())
        before, after = ([*each.conditions, *[one.stated for one in each.recorded]] for each in (original, loaded))
        for sizes in itertools.product((0, 1, 2, 3, 4, 7, 12), repeat=len(names)):
            point = Point(dict(zip(names, sizes, strict=True)))
            assert list(map(point.holds, before)) == list(map(point.holds, after)), seed


def test_a_helpers_dim_stays_apart_from_an_entry_points():
    program = """
    def helper(x: float32[n], y: float32[k]):
        assert n >= 4 and k <= 9
        return x
    def main(x: float32[n]):
        return helper(tensor.concat((x, x)), x[:1])
    """
    loaded = comes_back(check(program).contract)
    assert loaded.holds({"n": 2}) and not loaded.holds({"n": 1}) and not loaded.holds({"k": 10})


def test_every_kind_of_type_and_of_name():
    shared = hole()
    names = [symbol("n"), symbol("n", signed=True), opaque("n"), symbol("n_"), symbol('a "b"\n'), symbol("_1"), shared]
    types = [
        TensorType("int64", names),
        TensorType("bool", [2], (symbol("flag") >= 1, None)),
        SequenceType.holding(DType.FLOAT32, [TensorType("float32", [shared, 2])] * 2),
        SliceType(*map(LiteralType, (None, ..., DType.INT8))),
        *map(LiteralType, (-1.5, 2j, "a")),
        *map(parse_type, ("Fn[[List[Tensor], float], (Ref[int], _)]", "float32[...]", "Dim[n + 1]")),
        TypeParam("A"),
        FAILED,
    ]
    gap = Gap("in a plugin's words", Cause("mine.op", Span("node", "a.rel", 1, 2, 3, 4), (None, *types)))
    original = Contract([], [gap], [], ok=True, inputs={str(i): each for i, each in enumerate(types)}, optional=["1"])
    loaded = Contract.from_json(original.to_json())
    assert loaded.to_json() == original.to_json()
    first, second, third, *_ = loaded.inputs.values()
    assert first.shape[:-1] == tuple(names[:-1]) and first.shape[-1] is third.shape[0] and second is types[1]
    assert str(loaded.gaps) == str(original.gaps)


GOOD = contract("n % 2 == 0").to_json()


def changed(**members):
    return json.dumps(json.loads(GOOD) | members)


BAD = {
    "empty": ("", "invalid JSON"),
    "cut short": (GOOD[:-9], "invalid JSON"),
    "not an object": ("[1]", "should be an object"),
    "too deep": ("[" * 100_000, "recursion limit"),
    "not UTF-8": (b"\x80\x04", "utf-8"),
    "a later version": (changed(version=2, more=1), "its version is 2, and this release reads only version 1"),
    "another document": ("{}", "the key is missing"),
    "a misspelt key": (changed(gap=[]), "gap: extra inputs"),
    "code": (changed(assumptions=["__import__('os').getpid() > 0"]), "expected a dim"),
    "no such source": (changed(requires=[{"condition": "n >= 1", "sources": [7]}]), "`recorded` has no entry 7"),
    "no such operator": (changed(operators=[]), "`operators` has no entry 0"),
    "a line that never holds": (changed(requires=[{"condition": "n < 0", "sources": [0]}]), "never holds"),
    "a huge number": (changed(assumptions=["n <= 9**9999"]), "too large"),
    "a malformed type": (changed(inputs={"x": {"kind": "ref"}}), "can't have 0 parts"),
    "lines beside functions": (changed(functions=[]), "belong in its `functions`"),
}


@pytest.mark.parametrize(("text", "cause"), BAD.values(), ids=BAD)
def test_bad_text_gets_one_line(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Contract.from_json(text)
    assert str(caught.value).startswith("can't read the contract: ") and "\n" not in str(caught.value)


def test_damaged_text_is_refused_or_usable():
    text, rng = relsolve.ir.infer(ROOT / "docs/examples/attention.rel").contract.to_json(), random.Random(0)
    for _ in range(100):
        place = rng.randrange(len(text))
        try:
            loaded = Contract.from_json(text[:place] + rng.choice('09-n"[_ ') + text[place + 1 :])
        except InputError:
            continue
        assert Contract.from_json(loaded.to_json()).conditions == loaded.conditions


def test_text_as_an_editor_saves_it():
    saved = json.dumps(json.loads(GOOD), indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    assert Contract.from_json(saved).to_json() == Contract.from_json(saved.decode()).to_json() == GOOD


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs/contract.schema.json").read_text()) == StoredContract.model_json_schema()
