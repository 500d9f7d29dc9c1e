"""Reading and writing model files."""

import os
import stat

import numpy as np
import onnx
import onnxruntime
import pytest

import relsolve.onnx
from relsolve import InputError
from relsolve.cli import main
from tests.onnx.text_models import model, outputs_of

GRAPH = "(float[n, 6] x) => (float[?, ?] y) { h = Reshape(x, to) y = MatMul(h, w) }"
WEIGHTS = np.arange(15, dtype=np.float32).reshape(3, 5)


@pytest.fixture
def path(tmp_path):
    proto = model(GRAPH)
    proto.graph.initializer.extend(map(onnx.numpy_helper.from_array, (np.array([-1, 3]), WEIGHTS), ("to", "w")))
    path = tmp_path / "in" / "model.onnx"
    path.parent.mkdir()
    onnx.save(proto, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def weights_of(path):
    return onnx.numpy_helper.to_array(onnx.load(path).graph.initializer[1]).tolist()


def is_exact(path):
    return outputs_of(relsolve.onnx.infer(path)) == ["float32[2*n, 5]"]


def test_a_small_external_tensor_is_read_if_it_is_there(path):
    assert is_exact(path)
    (path.parent / "weights.bin").unlink()
    assert relsolve.onnx.infer(path).ok and not is_exact(path)


@pytest.mark.parametrize("how", ["relative", "absolute", "link"])
def test_external_data_never_lead_outside_the_folder(path, how):
    outside = (path.parent / "weights.bin").rename(path.parents[1] / "secret.bin")
    (path.parent / "link.bin").symlink_to(outside)
    proto = onnx.load(path, load_external_data=False)
    for tensor in proto.graph.initializer:
        tensor.external_data[0].value = {"relative": "../secret.bin", "absolute": str(outside), "link": "link.bin"}[how]
    path.write_bytes(proto.SerializeToString())
    assert not is_exact(path)
    (out := path.parents[1] / "out").mkdir()
    with pytest.raises(InputError, match=r"\.bin: these weights can't be copied"):
        relsolve.onnx.infer(path, output=out / "model.onnx")
    assert os.listdir(out) == []


def relocate(path, *locations):
    proto = onnx.load(path, load_external_data=False)
    for tensor, location in zip(proto.graph.initializer, locations, strict=True):
        tensor.external_data[0].value = location
    path.write_bytes(proto.SerializeToString())


def run(path):
    return onnxruntime.InferenceSession(path).run(None, {"x": np.ones((1, 6), np.float32)})[0].tolist()


@pytest.fixture
def cached(path):
    """The model as the Hugging Face cache keeps it."""
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="large.bin", size_threshold=50)
    (blobs := path.parents[1] / "blobs").mkdir()
    for link, blob in ((path, "0a1b"), (path.parent / "large.bin", "2c3d")):
        link.rename(blobs / blob)
        link.symlink_to(f"../blobs/{blob}")
    return path


@pytest.mark.parametrize("output", ["typed.onnx", "in/typed.onnx", "blobs/typed.onnx", "in/model.onnx", "large.bin"])
def test_a_model_of_links_still_runs_wherever_it_is_written(cached, tmp_path, output):
    before = run(cached)
    relsolve.onnx.infer(cached, output=tmp_path / output)
    assert run(tmp_path / output) == run(cached) == before


@pytest.mark.parametrize("output", ["in/large.bin", "blobs/2c3d", "link"])
def test_a_model_never_replaces_its_weights_behind_a_link(cached, tmp_path, output):
    (tmp_path / "link").symlink_to("in/large.bin")
    with pytest.raises(InputError, match="holds the model's weights"):
        relsolve.onnx.infer(cached, output=tmp_path / output)
    assert (tmp_path / "blobs/2c3d").read_bytes() == WEIGHTS.tobytes()


def test_weights_in_a_subfolder_are_spared_and_never_stand_in_for_absent_ones(path, tmp_path):
    (path.parent / "sub").mkdir()
    weights = (path.parent / "weights.bin").rename(path.parent / "sub/weights.bin")
    relocate(path, "weights.bin", "sub/weights.bin")
    with pytest.raises(InputError, match="holds the model's weights"):
        relsolve.onnx.infer(path, output=weights)
    relsolve.onnx.infer(path, output=tmp_path / "typed.onnx")
    assert sorted(os.listdir(tmp_path)) == ["in", "typed.onnx", "weights.1.bin"]


def test_copied_weights_keep_their_mode(path, tmp_path):
    (path.parent / "weights.bin").chmod(0o600)
    relsolve.onnx.infer(path, output=tmp_path / "typed.onnx")
    assert stat.S_IMODE((tmp_path / "weights.bin").stat().st_mode) == 0o600


def test_no_weights_are_left_of_a_model_that_is_not_written(path, tmp_path):
    (tmp_path / "typed.onnx").symlink_to("nowhere/typed.onnx")
    with pytest.raises(InputError, match=r"typed\.onnx: no such folder"):
        relsolve.onnx.infer(path, output=tmp_path / "typed.onnx")
    assert sorted(os.listdir(tmp_path)) == ["in", "typed.onnx"]


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("suffix", ["", ".pb", ".v2", ".json", ".onnxjson", ".textproto", ".pbtxt", ".onnxtext"])
def test_each_format_is_the_one_that_onnx_reads_and_writes(path, tmp_path, suffix):
    onnx.save(onnx.load(path), theirs := tmp_path / f"theirs{suffix}")
    assert main(["infer", str(theirs), "-o", str(ours := tmp_path / f"ours{suffix}")]) == 0
    assert weights_of(ours) == WEIGHTS.tolist() and is_exact(ours)
    assert [info.name for info in onnx.load(ours).graph.value_info] == ["h"]


def sparse(graph):
    parts = [onnx.numpy_helper.from_array(np.array([1]), name) for name in ("values", "indices")]
    graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [4]))


UNWRITABLE = {
    "int4": ("m.onnxtxt", lambda g: g.initializer.add(name="q", data_type=22, dims=[2], raw_data=b"!"), "a tensor"),
    "sparse": ("m.onnxtxt", sparse, "sparse_initializer"),
    "metadata": ("m.onnxtxt", lambda g: g.node[0].metadata_props.add(key="k", value="v"), "metadata_props"),
    "a newer field": ("m.json", lambda g: g.MergeFromString(b"\xf8\x07\x01"), "newer onnx"),
    "upper case": ("m.JSON", lambda g: None, "as binary"),
}


@pytest.mark.parametrize(("name", "change", "cause"), UNWRITABLE.values(), ids=UNWRITABLE)
def test_a_format_that_would_lose_something_is_refused(tmp_path, name, change, cause):
    change((proto := model("(float[n] x) => (y) { y = Relu(x) }")).graph)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        relsolve.onnx.infer(proto, output=tmp_path / name)
    assert os.listdir(tmp_path) == []


def test_writing_elsewhere_brings_the_weights_and_spares_another_models(path):
    (out := path.parents[1] / "out").mkdir()
    (out / "weights.bin").write_bytes(b"another model's")
    for _ in range(2):
        relsolve.onnx.infer(path, output=out / "typed.onnx")
    assert weights_of(out / "typed.onnx") == WEIGHTS.tolist()
    assert (out / "weights.bin").read_bytes() == b"another model's"
    assert sorted(os.listdir(out)) == ["typed.onnx", "weights.1.bin", "weights.bin"]


def test_writing_onto_the_input_is_safe(path):
    relsolve.onnx.infer(path, output=path)
    assert weights_of(path) == WEIGHTS.tolist()
    assert [info.name for info in onnx.load(path).graph.value_info] == ["h"]


def test_writing_onto_the_weights_is_refused(path):
    with pytest.raises(InputError, match="weights"):
        relsolve.onnx.infer(path, output=path.parent / "weights.bin")
    assert weights_of(path) == WEIGHTS.tolist()


def test_an_interrupted_write_leaves_the_old_file_whole(path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        relsolve.onnx.infer(path, output=path)
    assert path.read_bytes() == before
    assert sorted(os.listdir(path.parent)) == ["model.onnx", "weights.bin"]


def test_weights_of_more_than_2_gb_are_never_read(tmp_path):
    proto = model("(float[n, 40000] x) => (float[?, ?] y) { y = MatMul(x, w) }")
    weights = proto.graph.initializer.add(name="w", data_type=1, dims=[40_000, 40_000], data_location=1)
    weights.external_data.add(key="location", value="weights.bin")
    with (tmp_path / "weights.bin").open("wb") as sparse:
        sparse.truncate(4 * 40_000**2)
    (tmp_path / "big.onnx").write_bytes(proto.SerializeToString())
    result = relsolve.onnx.infer(tmp_path / "big.onnx", output=tmp_path / "typed.onnx")
    assert outputs_of(result) == ["float32[n, 40000]"]
    assert (tmp_path / "typed.onnx").stat().st_size < 1000


def test_text_as_windows_saves_it_reads_like_a_clean_file(tmp_path):
    text = onnx.printer.to_text(model("(float[n] x) => (float[?] y) { y = Concat<axis = 0>(x, x) }"))
    (tmp_path / "MODEL.ONNXTXT").write_bytes(b"\xef\xbb\xbf\r\n" + text.replace("\n", "\r\n").encode())
    assert outputs_of(relsolve.onnx.infer(tmp_path / "MODEL.ONNXTXT")) == ["float32[2*n]"]


UNUSABLE = {
    "empty": ("m.onnx", b"", "empty"),
    "truncated": ("m.onnx", model(GRAPH).SerializeToString()[:40], "cut short"),
    "prose": ("m.onnx", b"This is not a model.\n", "not an ONNX model"),
    "a pointer": ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "bad text": ("m.onnxtxt", b"g (float[n] x =>", "not ONNX text"),
    "deep text": ("m.onnxtxt", b"g (" + b"seq(" * 100_000, "nest"),
    "bad JSON": ("m.json", b'{"version": 1}', "not ONNX's JSON"),
    "a JSON list": ("m.json", b"[1]", "not ONNX's JSON"),
    "deep JSON": ("m.json", b'{"graph": ' * 100_000, "(JSON|nested)"),
    "bad textproto": ("m.textproto", b"graph { nod {} }", "not ONNX's textproto"),
    "deep textproto": ("m.textproto", b"graph {" + b"node { attribute { g {" * 10_000, "nested"),
    "not UTF-8": ("m.onnxtxt", "g".encode("utf-16"), "UTF-8"),
}


@pytest.mark.parametrize(("name", "contents", "cause"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, name, contents, cause):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        relsolve.onnx.infer(tmp_path / name)
