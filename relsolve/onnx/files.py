"""Reading and writing model files, without reading their external weights."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto

from relsolve.errors import InputError
from relsolve.files import drafting, is_stream, naming, read_text, same_file, spare
from relsolve.onnx.external import external_tensors, is_path, located
from relsolve.onnx.formats import BINARY, decode, encode, format_of

_CHUNK = 1 << 20


def load(path: Path) -> ModelProto:
    """The model in a binary or a text file."""
    model = _load_binary(path) if format_of(path) == BINARY else _checked(decode(read_text(path), path), str(path))
    spare(_files_of(model, path))
    return model


def _files_of(model: ModelProto, path: Path) -> Iterator[Path]:
    yield path
    yield from (path.parent / location for location in _locations(model))


def _load_binary(path: Path) -> ModelProto:
    if path.stat().st_size > onnx.checker.MAXIMUM_PROTOBUF:
        raise InputError(
            f"{path}: an ONNX file may have at most 2 GB; larger models keep their weights as external data"
        )
    with naming(path):
        return parse(path.read_bytes(), str(path))


def parse(data: bytes, source: str = "the bytes given") -> ModelProto:
    """The model in the binary format."""
    if not data:
        raise InputError(f"{source}: empty, so not an ONNX model")
    try:
        return _checked(ModelProto.FromString(data), source)
    except DecodeError:
        if data.startswith(b"version https://git-lfs"):
            raise InputError(f"{source}: a Git LFS pointer, not the model; run `git lfs pull`") from None
        raise InputError(f"{source}: not an ONNX model, or one that is cut short or damaged") from None


def _checked(model: ModelProto, source: str) -> ModelProto:
    if not model.HasField("graph"):
        raise InputError(f"{source}: not an ONNX model: it has no graph")
    if model.ir_version >= 3 and not model.opset_import:
        raise InputError(f"{source}: the model imports no opset; the file may be cut short")
    return model


def save(model: ModelProto, path: Path, origin: Path) -> None:
    """Write the model that was read from `origin`, and copies of the weights that it can't reach from `path`.

    All the files appear together, or none does.
    """
    locations = _locations(model)
    originals = {location: _to_bring(location, origin, path) for location in locations}
    taken = {path.parent / location for location, original in originals.items() if original is None}
    copies: dict[Path, Path] = {}
    for location, original in originals.items():
        if original is None:
            continue
        if original not in copies:
            copies[original] = _place_for(original, path.parent / Path(location).name, taken, path)
            taken.add(copies[original])
        for entry in locations[location]:
            entry.value = copies[original].name
    spare(copies.values())
    data = encode(model, path)
    with drafting() as drafts:
        for original, copy in copies.items():
            if not copy.exists():
                with drafts.open(copy, like=original) as writer:
                    writer.writelines(_chunks(original))
        with drafts.open(path) as stream:
            stream.write(data)


def _chunks(path: Path) -> Iterator[bytes]:
    with naming(path), path.open("rb") as stream:
        while chunk := stream.read(_CHUNK):
            yield chunk


def _locations(model: ModelProto) -> dict[str, list[onnx.StringStringEntryProto]]:
    locations: dict[str, list[onnx.StringStringEntryProto]] = {}
    for tensor in external_tensors(model):
        for entry in tensor.external_data:
            if entry.key == "location" and is_path(entry.value):
                locations.setdefault(entry.value, []).append(entry)
    return locations


def _to_bring(location: str, origin: Path, path: Path) -> Path | None:
    """The file that must be copied for a model at `path` to have these weights."""
    original = located(origin, location)
    if same_file(origin.parent / location, path) or (not original and same_file(path.parent / location, path)):
        raise InputError(f"{path}: this file holds the model's weights; name another file to write")
    if original is None:
        if os.path.isfile(origin.parent / location) and not same_file(origin.parent, path.parent):
            raise InputError(
                f"{origin.parent / location}: these weights can't be copied to {path.parent}, since their location "
                "is absolute or leads out of the model's folder"
            )
        return None
    if is_stream(path):
        raise InputError(f"{path}: not a regular file, so the weights in {location} can't be copied beside it")
    return None if located(path, location) == original else original


def _place_for(original: Path, wanted: Path, taken: Collection[Path], model: Path) -> Path:
    """A name that is free, or that a copy has already. A different file may be another model's weights."""
    for number in count():
        copy = wanted.with_stem(f"{wanted.stem}.{number}") if number else wanted
        if copy in taken or same_file(copy, model):
            continue
        if not os.path.lexists(copy) or _is_copy(copy, original):
            break
    return copy


def _is_copy(path: Path, original: Path) -> bool:
    """`onnx.load` refuses weights that are a link of either kind."""
    is_plain = path.is_file() and not path.is_symlink() and path.stat().st_nlink == 1
    return is_plain and filecmp.cmp(original, path, shallow=False)


def own_copy(model: object) -> ModelProto:
    """A model that may be changed, from a caller's model or its bytes."""
    if isinstance(model, bytes):
        return parse(model)
    if not isinstance(model, ModelProto):
        raise TypeError(f"expected a ModelProto or bytes, not {type(model).__name__}")
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy
