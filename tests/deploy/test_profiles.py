"""Corners that run, and each tool's spelling of them."""

import json
import shlex

import pytest

from relsolve import ContractError, InputError, profile
from tests.deploy.programs import MERGED, inferred, stated

DECODER = {"ids": "int64[batch, seq]", "mask": "int64[batch, total]", "cache": "float32[batch, past, 8]"}
RANGES = {"batch": (1, 4), "seq": (1, 8, 32), "past": (0, 16, 96)}

DERIVED = {
    "an equation": "total == past + seq",
    "a lower bound": "batch == 0 or total >= past + seq",
    "a broadcast": "total == 1 or past + seq == 1 or total == past + seq",
    "a cache that may be a buffer": "past >= total >= 1 or total == past + seq",
}


@pytest.mark.parametrize("condition", DERIVED.values(), ids=DERIVED)
def test_a_mask_is_as_long_as_the_keys(condition):
    found = profile(stated(DECODER, condition), RANGES)
    assert found.to_json()["derived"] == {"total": "past + seq"}
    assert [each.shapes["mask"] for each in found.corners.values()] == [[1, 1], [4, 24], [4, 128]]
    assert found.between is False and "as long as the derived dims follow" in found.notes[-1]


def test_a_limit_fixes_no_dim():
    with pytest.raises(InputError, match="give a range for `past`,"):
        profile(stated(DECODER, "past + seq <= 448"), {"batch": 1, "seq": (1, 8), "total": 1})


def test_maxima_that_conflict_are_shared_out_and_others_offered():
    contract = stated(DECODER, "total == past + seq", "batch == 0 or total <= 448")
    found = profile(contract, {"batch": (0, 1), "seq": (1, 448), "past": (0, 448)})
    assert found.max.sizes == {"batch": 1, "seq": 224, "total": 448, "past": 224}
    assert "can't hold together: op `1` requires" in found.notes[1]
    assert "  another max that runs: batch=1, seq=448, past=0" in found.notes
    kept = profile(contract, {"batch": 1, "seq": (1, 400, 448), "past": (0, 40, 448)})
    assert (kept.opt.sizes["seq"], kept.opt.sizes["past"]) == (400, 40)


def test_an_empty_batch_does_not_lower_the_other_minima():
    found = profile(stated({"x": "float32[batch, h]"}, "batch == 0 or h >= 16"), {"batch": (0, 2), "h": (1, 99)})
    assert found.min.sizes == {"batch": 0, "h": 16} and found.between is True


def test_no_axis_shrinks_from_min_to_max():
    found = profile(stated(DECODER, "total == past + seq"), {"batch": 1, "seq": (1, 64), "total": (32, 64)})
    assert found.min.sizes["past"] <= found.opt.sizes["past"] <= found.max.sizes["past"]


def test_a_flag_takes_both_values():
    found = profile(inferred(MERGED), {"seq": (1, 2), "width": 3, "past": (0, 9)})
    assert found.min.sizes["cached"] == 0 and found.max.sizes == {"seq": 2, "width": 3, "past": 4, "cached": 1}
    assert "cached" not in found.format("trtexec")


def test_nothing_is_vouched_for_past_a_proviso():
    contract = stated({"x": "float32[n]"}, provisos=["n <= 70000"])
    assert [profile(contract, {"n": (1, most)}).between for most in (70_000, 70_001)] == [True, None]


def test_an_unknown_operator_vouches_for_nothing_in_between():
    assert profile(inferred("(float[n] x) => (y) { y = Mystery(x) }"), {"n": (1, 9)}).between is None


@pytest.mark.parametrize(
    ("ranges", "error", "message"),
    [
        ({"n": (1, 3)}, ContractError, "no size runs with 1 <= n <= 3: op `0` requires n >= 4"),
        ({"n": (9, 5)}, InputError, "in that order"),
        ({"n": (-1, 5)}, InputError, "can't be negative"),
        ({"N": (4, 5)}, InputError, "did you mean `n`"),
    ],
)
def test_ranges_that_are_of_no_use(ranges, error, message):
    with pytest.raises(error, match=message):
        profile(stated({"x": "float32[n]"}, "n >= 4"), ranges)


def test_an_assumption_may_not_tie_a_dim_to_nothing():
    with pytest.raises(InputError, match="ties the dims to `k`"):
        profile(inferred("(float[n] x) => (y) { y = Relu(x) }", assume=["n <= k <= 4"]), {"n": (1, 9)})


def test_an_input_needs_a_rank():
    with pytest.raises(InputError, match="give it a shape"):
        profile(stated({"x": "float32[...]"}), {})


def test_formats():
    inputs = {"x": "float16[n, 3]", "lengths": "int32[n]", "scale": "float32", "w": "float32[3]"}
    found = profile(stated(inputs, optional=["w"]), {"n": (1, 2, 4)})
    assert found.format("trtexec") == (
        "--minShapes=x:1x3,lengths:1 --optShapes=x:2x3,lengths:2 --maxShapes=x:4x3,lengths:4"
    )
    assert json.loads(found.format("onnxruntime"))["trt_profile_opt_shapes"] == "x:2x3,lengths:2"
    assert shlex.split(found.format("polygraphy"))[3:6] == ["--trt-opt-shapes", "x:[2,3]", "lengths:[2]"]
    assert found.format("openvino") == "x[1..4,3],lengths[1..4],scale[]"
    assert found.format("triton").splitlines()[:5] == [
        "max_batch_size: 0",
        "input [",
        '  { name: "x" data_type: TYPE_FP16 dims: [-1, 3] },',
        '  { name: "lengths" data_type: TYPE_INT32 dims: [-1] },',
        '  { name: "scale" data_type: TYPE_FP32 dims: [1] reshape: { shape: [] } }',
    ]


def test_an_input_that_is_left_out_is_named():
    found = profile(inferred("(float[n] x, seq(float[2]) items) => (y) { y = Relu(x) }"), {"n": (1, 9)})
    assert list(found.max.shapes) == ["x"] and "`items`" in found.notes[0]


def test_a_shape_tensor_is_profiled_by_its_elements():
    result = inferred("(float[1, 1] x, int64[2] to) => (y) { y = Expand(x, to) }")
    assert profile(result, {"to[0]": (1, 5), "to[1]": 7}).format("trtexec").endswith("--maxShapes=to:5x7")


def test_names_stay_text_or_are_refused():
    found = profile(stated({'in:0 $(x) "é"': "float32[n]"}), {"n": 2})
    assert shlex.split(found.format("trtexec"))[0] == "--minShapes='in:0 $(x) \"é\"':2"
    assert r'name: "in:0 $(x) \"\303\251\""' in found.format("triton")
    for tool in ("onnxruntime", "openvino"):
        with pytest.raises(InputError, match="no way to spell"):
            found.format(tool)


def test_rounding():
    contract = stated({"x": "float32[batch, h, w]"}, "batch == 0 or h % 16 == 0", "h + w <= 100", "w >= 3")
    assert contract.round_up({"h": 17, "w": -1}) == {"h": 32, "w": 3}
    assert contract.round_down({"batch": 2, "h": 99, "w": 30}) == {"batch": 2, "h": 64, "w": 30}
    assert contract.round_up({"h": 98}) is contract.round_down({"w": 2}) is contract.round_down({"h": -1}) is None
