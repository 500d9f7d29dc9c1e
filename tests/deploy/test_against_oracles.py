"""Seeded slices of `benchmarks.deployment`."""

import pytest

import relsolve.onnx
from tests.oracles.deployment import diff_faults, guard_faults, profile_faults, random_faults
from tests.oracles.onnx.truth import DATA, truth_of


@pytest.mark.parametrize("name", ["unet_dy18", "whisper_decoder_past_ts14", "bert_fused_ort", "lstm_gru_ts14"])
def test_recorded_models(name):
    path = DATA / "models" / f"{name}.onnx"
    result, truth = relsolve.onnx.infer(path), truth_of(path)
    tried, faults = guard_faults(result.contract, truth)
    assert tried > 50 and faults == []
    assert profile_faults(result, truth)[1] == []


def test_diff_agrees_with_brute_force():
    outcomes = [diff_faults(seed) for seed in range(60)]
    assert [fault for _, faults in outcomes for fault in faults] == []
    assert min([sum(verdict is each for verdict, _ in outcomes) for each in (True, False)]) > 10


def test_profiles_rounding_and_guards_agree_with_brute_force():
    assert [(seed, fault) for seed in range(40) for fault in random_faults(seed)] == []
