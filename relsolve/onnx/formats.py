"""The formats of model files, which go by the suffix as they do in `onnx.load`."""

from __future__ import annotations

import re
from itertools import accumulate
from pathlib import Path
from typing import Any

from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, EncodeError, Message
from onnx import ModelProto, TensorProto, numpy_helper, parser, serialization
from onnx.shape_inference import InferenceError

from relsolve.errors import InputError

BINARY = "protobuf"
_NAMES = {"onnxtxt": "ONNX text", "json": "ONNX's JSON", "textproto": "ONNX's textproto"}
_MOST_NESTING = 200  # onnx's parser recurses in C++
_PARSE_ERRORS = (parser.ParseError, json_format.Error, text_format.Error, DecodeError, EncodeError)
_NATIVE_ERRORS = (ValueError, TypeError, IndexError, RuntimeError)
_ELEMENTS = ("raw_data", "float_data", "double_data", "int32_data", "int64_data", "uint64_data")


def format_of(path: Path) -> str:
    """onnx's name for the format of such a file. The suffix may be in any case."""
    return _format(path.suffix.lower())


def _format(suffix: str) -> str:
    return serialization.registry.get_format_from_file_extension(suffix) or BINARY


def decode(text: str, path: Path) -> ModelProto:
    """The model in a file of a text format."""
    form = format_of(path)
    if form == "onnxtxt":
        brackets = re.findall(r"[{(]|[})]", text)
        if max(accumulate(1 if bracket in "{(" else -1 for bracket in brackets), default=0) > _MOST_NESTING:
            raise InputError(f"{path}: brackets may nest at most {_MOST_NESTING} deep")
    try:
        if form == "onnxtxt":
            return parser.parse_model(text)
        model = serialization.registry.get(form).deserialize_proto(text, ModelProto())
        return ModelProto.FromString(model.SerializeToString())  # for the binary format's limit on nesting
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply") from None
    except (*_PARSE_ERRORS, *_NATIVE_ERRORS) as error:
        detail = error.args[0] if error.args else ""
        detail = detail.decode(errors="replace") if isinstance(detail, bytes) else str(detail)
        raise InputError(f"{path}: not {_NAMES.get(form, form)}: {' '.join(detail.split())[:200]}") from None


def encode(model: ModelProto, path: Path) -> bytes:
    """What a file of this name must hold for `onnx.load` to read the whole model back."""
    form = format_of(path)
    if form != _format(path.suffix):
        raise InputError(f"{path}: onnx would read this file as binary; write the suffix as {path.suffix.lower()}")
    try:
        binary: bytes = model.SerializeToString()
    except (EncodeError, ValueError):
        raise InputError(f"{path}: the model would pass 2 GB; save its weights as external data first") from None
    if form == BINARY:
        return binary
    try:
        text: bytes = serialization.registry.get(form).serialize_proto(model)
        read = decode(text.decode(), path)
        lost = None if read.SerializeToString() == binary else _lost(model, read)
    except (InferenceError, json_format.Error, *_NATIVE_ERRORS):
        lost = "a name or a tensor"
    if lost:
        raise InputError(f"{path}: {_NAMES.get(form, form)} can't hold {lost} of this model; write a .onnx file")
    return text


def _lost(written: Message, read: Any) -> str | None:
    """The first field that differs in more than its encoding."""
    from google.protobuf.unknown_fields import UnknownFieldSet

    if len(UnknownFieldSet(written)):
        return "a field from a newer onnx"
    for field in dict.fromkeys([field for each in (written, read) for field, _ in each.ListFields()]):
        ours, theirs = getattr(written, field.name), getattr(read, field.name)
        if isinstance(written, TensorProto) and field.name in _ELEMENTS:
            same = numpy_helper.to_array(written).tobytes() == numpy_helper.to_array(read).tobytes()
        elif isinstance(ours, Message) or field.containing_oneof:  # where being empty differs from being absent
            same = written.HasField(field.name) == read.HasField(field.name)
            if same and isinstance(ours, Message) and (lost := _lost(ours, theirs)):
                return lost
            same = same and (isinstance(ours, Message) or ours == theirs)
        elif field.message_type:
            same = len(ours) == len(theirs)
            if same and (lost := next(filter(None, map(_lost, ours, theirs)), None)):
                return lost
        else:
            same = repr(ours) == repr(theirs)  # since NaN is not equal to itself
        if not same:
            return f"a `{written.DESCRIPTOR.name}.{field.name}`"
    return None
