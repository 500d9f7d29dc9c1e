"""The types of a model's stored tensors, with the elements of those that shapes may be computed from."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from pathlib import Path
from struct import pack, unpack
from typing import Any

from onnx import SparseTensorProto, TensorProto

from relsolve.errors import InputError
from relsolve.onnx.external import read_external
from relsolve.onnx.protos import DTYPES
from relsolve.types import DType, TensorType

MOST_INTEGERS = 1024
MOST_FLOATS = 7  # one scale for each axis; anything longer is a weight
_MOST_INDICES = 1 << 20

# How an element is packed in `raw_data`, and the field that holds it otherwise.
_STORAGE = {
    DType.INT64: ("q", "int64_data"),
    DType.INT32: ("i", "int32_data"),
    DType.INT16: ("h", "int32_data"),
    DType.UINT64: ("Q", "uint64_data"),
    DType.UINT32: ("I", "uint64_data"),
    DType.BOOL: ("?", "int32_data"),
    DType.FLOAT16: ("e", "int32_data"),
    DType.FLOAT32: ("f", "float_data"),
    DType.FLOAT64: ("d", "double_data"),
}


class Constants:
    """`origin` is the model's file, if it came from one: external data are beside it."""

    def __init__(self, origin: Path | None) -> None:
        self._origin = origin
        self._weights: dict[tuple[int, tuple[int, ...]], TensorType] = {}

    def add_all(self, tensors: Iterable[TensorProto], types: dict[str, Any]) -> None:
        """Put each tensor's type under its name."""
        weights = self._weights
        for tensor in tensors:
            code, shape = key = tensor.data_type, tuple(tensor.dims[:])
            types[tensor.name] = weights.get(key) or self._typed(tensor, code, shape)

    def dense(self, tensor: TensorProto) -> TensorType:
        """The type of one tensor."""
        code, shape = tensor.data_type, tuple(tensor.dims[:])
        return self._weights.get((code, shape)) or self._typed(tensor, code, shape)

    def _typed(self, tensor: TensorProto, code: int, shape: tuple[int, ...]) -> TensorType:
        dtype = _checked_dtype(tensor, code, shape)
        count = prod(shape)
        if dtype not in _STORAGE or count > _most_read(dtype, len(shape)):
            weight = self._weights[code, shape] = TensorType(dtype, shape)
            return weight
        values = self._values(tensor, dtype, count)
        if values and count > MOST_INTEGERS:
            counting = range(values[0], values[0] + count)  # as a table of positions is
            is_counting = values[-1] == counting[-1] and values == tuple(counting)
            return TensorType(dtype, shape, None, (min(values), max(values)), counting if is_counting else None)
        return TensorType(dtype, shape, values)

    def sparse(self, tensor: SparseTensorProto) -> TensorType:
        """Operators see a sparse constant as a dense one."""
        shape = tuple(tensor.dims)
        return TensorType(_checked_dtype(tensor.values, tensor.values.data_type, shape), shape)

    def _values(self, tensor: TensorProto, dtype: DType, count: int) -> tuple[Any, ...] | None:
        code, name = _STORAGE[dtype]
        size = count * dtype.bits // 8
        if tensor.data_location == TensorProto.EXTERNAL:
            raw = read_external(tensor, self._origin, size) if count <= MOST_INTEGERS else None
        elif not (raw := tensor.raw_data):
            values = getattr(tensor, name)[:]
            if code == "e":  # stored as its bits
                values = [unpack("<e", pack("<H", bits & 0xFFFF))[0] for bits in values]
            return tuple(map(bool, values) if code == "?" else values) if len(values) == count else None
        return unpack(f"<{count}{code}", raw) if raw is not None and len(raw) == size else None


def _most_read(dtype: DType, rank: int) -> int:
    if dtype.kind == "float":
        return MOST_FLOATS if rank <= 1 else -1
    return _MOST_INDICES if dtype in (DType.INT32, DType.INT64) else MOST_INTEGERS


def _checked_dtype(tensor: TensorProto, code: int, shape: tuple[int, ...]) -> DType:
    if shape and min(shape) < 0:
        raise InputError(f"tensor {tensor.name!r} has a negative size")
    if code not in DTYPES:
        raise InputError(f"tensor {tensor.name!r} has the unknown data type {code}")
    return DTYPES[code]
