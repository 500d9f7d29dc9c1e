"""What a contract answers in Python."""

import pickle
from itertools import product

import numpy as np
import pytest
from onnxruntime import OrtValue

import relsolve.ir
import relsolve.onnx
from relsolve import Contract, ContractError, evaluate, parse_condition
from relsolve.cli import main
from tests.contracts.stated import contract, random_conditions
from tests.onnx.text_models import model
from tests.oracles.onnx.random_graphs import random_graph
from tests.oracles.onnx.runtime import Failed, NoVerdict, run_graph
from tests.oracles.onnx.truth import DATA

CACHE = """(float[batch, past, 4] cache, float[batch, seq, 4] new, float[batch, "past + seq", 1] mask,
            float[width] bias) => (y) <float[1] bias = {0}> {
    keys = Concat<axis = 1>(cache, new)
    masked = Mul(keys, mask)
    y = MaxPool<kernel_shape = [4]>(masked)
}"""


def real(name):
    return relsolve.onnx.infer(DATA / "models" / f"{name}.onnx")


CONTRACTS = {
    "unet_dy18": "height >= 16 and height % 16 == 0 and width >= 16 and width % 16 == 0",
    "upscaler_dy18": "height >= 8 and height % 2 == 0 and width >= 8 and width % 2 == 0",
    "bert_dy18": "seq >= 1 and seq <= 512",
    "t5_encoder_ts13": "batch >= 1 and seq >= 1 and (mask_len == 1 or mask_len >= seq)",
    "whisper_decoder_past_ts14": "batch >= 1 and seq >= 1 and past + seq <= 448",
    "stft_gru_ts17": "batch >= 1 and samples >= 1600",
}


@pytest.mark.parametrize(("name", "expected"), CONTRACTS.items(), ids=CONTRACTS)
def test_a_real_model(name, expected):
    assert str(real(name).contract) == expected


def test_a_rank_that_only_one_branch_gives_is_laid_to_the_if():
    assert {str(each): each.cause.operator for each in real("crnn_ts13").contract.requires}["height <= 47"] == "If"


def test_sizes_left_out_may_be_anything():
    limited = contract("past + seq <= 10", "seq >= 2")
    assert [limited.holds({"past": past}) for past in (-1, 0, 8, 9)] == [False, True, True, False]
    assert limited.holds({"past": np.int64(8)})


ASKING = {
    "holds": Contract.holds,
    "violated": Contract.violated,
    "nearest": Contract.nearest,
    "neighbours": lambda asked, sizes: asked.neighbours(*sizes, sizes),
    "advice": lambda asked, sizes: asked.advice(sizes, sizes),
    "sizes_of": lambda asked, sizes: asked.sizes_of({}, sizes),
}


@pytest.mark.parametrize("ask", ASKING.values(), ids=ASKING)
def test_a_name_that_the_program_lacks_is_refused(ask):
    with pytest.raises(relsolve.InputError, match="no dim is named `heigth`; did you mean `height`"):
        ask(contract("height % 16 == 0"), {"heigth": 225})


def test_a_name_that_only_an_assumption_has_takes_a_size():
    limited = contract("seq >= 1", assume=["seq <= limit"])
    assert [limited.holds({"seq": 4, "limit": limit}) for limit in (-1, 3, 4)] == [False, False, True]


def test_a_program_takes_the_names_of_all_its_functions(tmp_path):
    path = tmp_path / "two.rel"
    function = "def {0}(x: float32[{1}]):\n    return tensor.reshape(x, (-1, {2}))\n"
    path.write_text(function.format("f", "n", 2) + function.format("g", "m", 3))
    whole = relsolve.ir.infer(path).contract
    assert [whole.holds({"n": 2, "m": m}) for m in (3, 4)] == [True, False]
    with pytest.raises(relsolve.InputError, match="no dim is named `k`"):
        whole.holds({"k": 1})
    assert main(["check", str(path), "--dim", "n=2", "--dim", "m=4"]) == 1


def test_violated_has_what_fails_alone_or_else_together():
    limited = contract("past + seq <= 10", "seq >= 2", "batch >= 1", assume=["batch <= 4"])
    assert limited.violated({"past": 1, "seq": 2}) == []
    assert list(map(str, limited.violated({"seq": 11, "batch": 5}))) == ["batch <= 4", "past + seq <= 10"]
    assert list(map(str, limited.violated({"past": 9}))) == ["seq >= 2", "past + seq <= 10"]


def test_nearest_and_smallest():
    unet = real("unet_dy18").contract
    assert unet.nearest({"batch": 2, "height": 225, "width": 250}) == {"batch": 2, "height": 224, "width": 256}
    assert unet.neighbours("height", {"height": 225}) == (224, 240)
    assert unet.neighbours("height", {"height": 3}) == (None, 16)
    assert unet.smallest() == {"batch": 1, "height": 16, "width": 16}
    assert unet.smallest(empty=True) == {"batch": 0, "height": 16, "width": 16}


def test_an_empty_tensor_is_suggested_only_as_a_last_resort():
    assert contract("b == 0 or h % 8 == 0").nearest({"b": 1, "h": 12}) == {"b": 1, "h": 16}
    assert contract("b == 0 or h == 0").smallest() == {"b": 1, "h": 0}


def test_neighbours_are_the_nearest_by_brute_force():
    for seed in range(60):
        names, conditions, _ = random_conditions(seed)
        sizes, name = dict.fromkeys(names, 7), names[0]
        whole = parse_condition(" and ".join([f"({each})" for each in conditions]))
        stated = contract(*conditions)
        legal = [size for size in range(1, 200) if evaluate(whole, sizes | {name: size})]
        own = dict.fromkeys(stated.dims, 7)
        if name in stated.dims and legal:
            below, above = [each for each in legal if each < 7], [each for each in legal if each > 7]
            assert stated.neighbours(name, own) == (max(below, default=None), min(above, default=None)), conditions
        if any(evaluate(whole, dict(zip(names, point, strict=True))) for point in product(range(9), repeat=len(names))):
            assert all(evaluate(whole, sizes | each) for each in (stated.nearest(own), stated.smallest())), conditions


def _runs(case, sizes):
    try:
        run_graph(case.model.graph, case.opset, case.feed(sizes))
    except NoVerdict:
        return None
    except Failed:
        return False
    return True


def verdicts(seed):
    """For sizes that were given or suggested: what the contract says, and whether onnxruntime runs."""
    case = random_graph(seed)
    result = relsolve.onnx.infer(case.model)
    if not result.ok or not result.contract.complete:
        return
    dims = result.contract.dims
    for sample in case.samples:
        sizes = {name: size for name, size in sample.items() if name in dims}
        admitted = result.contract.holds(sizes)
        yield "given", sizes, admitted, _runs(case, sizes)
        if not admitted:
            nearest = result.contract.nearest(sizes)
            near = [nearest | {name: size} for name in dims for size in result.contract.neighbours(name, nearest)]
            for each in (nearest, sizes | result.contract.smallest(), *near):
                if None not in each.values() and max(each.values()) <= 32:
                    yield "suggested", each, True, _runs(case, each)


def test_on_random_graphs_the_contract_and_its_suggestions_agree_with_onnxruntime():
    found = [(seed, *verdict) for seed in range(40) for verdict in verdicts(seed)]
    assert [each for each in found if each[-1] is not None and each[-1] is not each[-2]] == []
    assert sum([kind == "suggested" and ran is True for _, kind, _, _, ran in found]) > 100


def feeds(**changes):
    shapes = {"cache": (2, 5, 4), "new": (2, 3, 4), "mask": (2, 8, 1)}
    arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()} | changes
    return {name: np.zeros(each, np.float32) if type(each) is tuple else each for name, each in arrays.items()}


def test_good_feeds_give_their_sizes():
    cache = relsolve.onnx.infer(model(CACHE)).contract
    assert cache.check(feeds()) == {"batch": 2, "past": 5, "seq": 3}
    assert cache.check(feeds(bias=[1.0, 2.0]))["width"] == 2
    assert cache.check(feeds(bias=OrtValue.ortvalue_from_numpy(np.zeros(7, np.float32))))["width"] == 7


BAD_FEEDS = {
    "missing": ({"mask": None}, "input `mask` is missing; the feeds are 'cache' and 'new'"),
    "dtype": ({"new": np.zeros((2, 3, 4))}, "input `new` is declared float32[batch, seq, 4], but is given float64"),
    "rank": ({"new": (2, 3)}, "input `new` is declared float32[batch, seq, 4], but is given [2, 3]: rank 2 is not 3"),
    "fixed": ({"new": (2, 3, 5)}, "input `new` is declared float32[batch, seq, 4], but is given [2, 3, 5]: 5 is not 4"),
    "shared": (
        {"new": (1, 3, 4)},
        "input `new` is declared float32[batch, seq, 4], but is given [1, 3, 4]: `batch` is 1 here and 2 in `cache`",
    ),
    "formula": (
        {"mask": (2, 7, 1)},
        "input `mask` is declared float32[batch, past + seq, 1], but is given [2, 7, 1]: past + seq is 8, not 7",
    ),
    "ragged": ({"bias": [[1.0], []]}, "input `bias` is given lists of unequal lengths"),
}


@pytest.mark.parametrize(("changes", "message"), BAD_FEEDS.values(), ids=BAD_FEEDS)
def test_bad_feeds(changes, message):
    with pytest.raises(ContractError) as raised:
        relsolve.onnx.infer(model(CACHE)).contract.check(feeds(**changes))
    assert str(raised.value) == message


def test_feeds_of_an_illegal_size_get_the_nearest():
    with pytest.raises(ContractError) as raised:
        real("unet_dy18").contract.check({"pixel_values": np.zeros((1, 3, 225, 16), np.float32)})
    assert str(raised.value) == "Concat `node_cat` requires height % 16 == 0: height=225 fails; 224 and 240 work"


def test_an_ill_typed_model_admits_nothing():
    broken = relsolve.onnx.infer(model("(float[n, 4] a, float[5, 2] b) => (y) { y = MatMul(a, b) }")).contract
    assert (broken.holds({}), broken.nearest({"n": 1}), broken.smallest(), str(broken)) == (False, None, None, "False")
    with pytest.raises(ContractError, match="ill typed"):
        broken.check({"a": np.zeros((1, 4), np.float32), "b": np.zeros((5, 2), np.float32)})


def test_a_result_pickles_with_its_contract():
    result = real("unet_dy18")
    image = {"pixel_values": np.zeros((1, 3, 32, 16), np.float32)}
    sizes = result.contract.check(image)
    copy = pickle.loads(pickle.dumps(result))
    assert (str(copy.contract), copy.contract.check(image)) == (str(result.contract), sizes)
    assert copy.contract.nearest({"height": 30}) == {"height": 32}
    assert str(relsolve.explain(copy, "height")) == str(relsolve.explain(result, "height"))


def test_shapes_take_the_place_of_the_declared_ones():
    proto = model(CACHE)
    result = relsolve.onnx.infer(proto, shapes={"cache": [2, None, 4], "mask": [None, 1, None]})
    assert [str(result.types[name]) for name in ("new", "mask")] == ["float32[2, seq, 4]", "float32[2, 1, 1]"]
    assert proto == model(CACHE)
    with pytest.raises(relsolve.InputError, match="has rank 3, not 1"):
        relsolve.onnx.infer(proto, shapes={"cache": [2]})


def test_annotating_derives_no_contract(monkeypatch):
    monkeypatch.delattr("relsolve.contract.contract.Contract.__init__")
    assert relsolve.onnx.infer_shapes(model(CACHE), strict_mode=True).graph.value_info
