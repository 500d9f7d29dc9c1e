"""Real models and the tricky cases, against what onnxruntime did on them."""

import numpy as np
import onnx
import onnxruntime
import pytest

import relsolve.onnx
from relsolve.onnx.external import external_tensors
from tests.oracles.onnx.truth import CASES, DATA, MODELS, admits, compare, load, sizes_that_ran, truth_of

VALID = [path for path in CASES + MODELS if truth_of(path).get("valid", True)]
INVALID = [path for path in CASES if path not in VALID]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.stem for path in paths])


@each(VALID)
def test_every_tensor_is_exact(path):
    assert compare(relsolve.onnx.infer_shapes(load(path), strict_mode=True), truth_of(path)) == (set(), set())


@each(VALID)
def test_the_contract_admits_just_the_sizes_that_ran(path):
    truth, contract = truth_of(path), relsolve.onnx.infer(path).contract
    assert [sizes for sizes in sizes_that_ran(truth) if not admits(contract, sizes)] == []
    assert [sizes for sizes in truth["rejected"] if admits(contract, sizes)] == []


@each(INVALID)
def test_a_model_that_cannot_run_gets_one_error(path):
    result = relsolve.onnx.infer(path)
    assert not result.ok
    assert [each.severity for each in result.diagnostics] == ["error"]
    with pytest.raises(onnx.shape_inference.InferenceError):
        relsolve.onnx.infer_shapes(load(path), strict_mode=True)


@each(VALID)
def test_the_memo_changes_nothing(path):
    def seen(result):
        return str(result.types), [str(each) for each in (*result.contract.requires, *result.diagnostics)]

    assert seen(relsolve.onnx.infer(path, memo=False)) == seen(relsolve.onnx.infer(path))


@each(VALID)
def test_annotating_twice_changes_nothing_and_warns_of_no_declaration(path):
    original = load(path)
    once = relsolve.onnx.infer_shapes(original)
    assert original == load(path)
    assert relsolve.onnx.infer_shapes(once.SerializeToString()) == once
    assert [each for each in relsolve.onnx.infer(once).diagnostics if each.code.startswith("declared")] == []


def with_weights(model):
    rng = np.random.default_rng(0)
    for tensor in external_tensors(model):
        weights = (rng.random(tuple(tensor.dims)) / 16).astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
        tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
    return model


def passes_checker(model):
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError:
        return False
    return True


@each(VALID)
def test_the_checker_accepts_the_annotated_model_if_it_did_the_original(path):
    original = with_weights(load(path))
    assert passes_checker(relsolve.onnx.infer_shapes(original)) >= passes_checker(original)


@pytest.mark.parametrize("name", ["bert_dy18", "unet_pad_ts11", "script_attention_ts14", "crnn_ts13"])
def test_an_annotated_model_computes_the_same(name):
    path = DATA / "models" / f"{name}.onnx"
    original, sizes = with_weights(load(path)), truth_of(path)["runs"][1]["bindings"]
    feeds = {}
    for info in original.graph.input:
        tensor = info.type.tensor_type
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        feeds[info.name] = np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    before, after = (
        onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        for model in (original, relsolve.onnx.infer_shapes(original))
    )
    for old, new in zip(before, after, strict=True):
        np.testing.assert_array_equal(old, new)


@each([DATA / "models" / name for name in ("bert_dy18.onnx", "llama_past_dy23.onnx", "t5_encoder_ts13.onnx")])
def test_inputs_that_share_no_names_admit_the_same_sizes(path):
    model, truth, formulas = load(path), truth_of(path), {}
    for dim in [dim for each in model.graph.input for dim in each.type.tensor_type.shape.dim if dim.dim_param]:
        formulas[name := f"own_{len(formulas)}"] = relsolve.parse_dim(dim.dim_param)
        dim.dim_param = name
    result = relsolve.onnx.infer(model)
    assert result.ok and max(len(str(each)) for each in result.types.values()) < 2_000
    for sizes in sizes_that_ran(truth):
        assert result.contract.holds({name: relsolve.evaluate(dim, sizes) for name, dim in formulas.items()})
