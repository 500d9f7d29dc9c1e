"""What a notebook shows."""

import pytest

import relsolve
from tests.lab.programs import CLASH, ONE_OF_EACH, UNET, checked
from tests.lab.test_text_stays_text import Page
from tests.oracles.onnx.truth import DATA


@pytest.mark.parametrize("path", ONE_OF_EACH, ids=lambda path: path.name)
def test_a_result_shows_its_verdict_its_input_and_its_contract(path):
    result = checked(path)
    text = Page(result).text
    assert text.startswith("ok" if result.ok else "ill typed")
    assert str(result.types[result.inputs[0]]) in text
    assert [each for each in result.contract.requires if result.ok and str(each) not in text] == []


def test_an_error_keeps_its_proof_lined_up():
    result = checked(CLASH)
    assert result.diagnostics[0].message.partition("\n")[2] in Page(result).text


def test_a_contract_names_the_operators_and_says_if_it_is_complete():
    contract = checked(UNET).contract
    assert Page(contract).text.startswith("complete")
    assert contract.requires[0].node in Page(contract).text
    assert Page(checked(DATA / "models/fpn_nms_ts13.onnx").contract).text.startswith("incomplete")


def test_a_proof_shows_its_verdict_and_its_evidence():
    proof = relsolve.prove("h*(d//h) == d", ["h >= 1"])
    assert Page(proof).text == "".join(["contingent", proof.claim, *proof.evidence()]).replace("`", "")


def test_a_large_model_takes_little_room():
    result = checked(DATA / "models/llama_past_dy23.onnx")
    assert result._repr_html_().count("<tr") < 100
    assert f"and {len(result.inputs) - 6} more" in Page(result).text
