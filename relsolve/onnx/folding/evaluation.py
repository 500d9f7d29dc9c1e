"""Running a node on constants, only where every runtime gives the same bits: moves, integers and IEEE arithmetic.

Each function takes the shape of the result, then the node's inputs and attributes. `None` leaves the node as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod
from typing import Any, TypeAlias

import numpy as np
from onnx import NodeProto, helper, numpy_helper

from relsolve.onnx.scopes import Ranked

Array: TypeAlias = np.ndarray[Any, Any]
Shape: TypeAlias = tuple[int, ...]

MOST_ELEMENTS = 1 << 16
_WHOLE_FLOATS = 1 << 24
_PLAIN = {"bool", "float16", "float32", "float64"} | {f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}


def is_storable(known: Ranked) -> bool:
    """Whether a tensor of this type is small and plain enough to be written as a constant."""
    sizes = [max(dim, 1) for dim in known.shape if isinstance(dim, int)]
    return len(sizes) == known.rank and known.dtype.value in _PLAIN and prod(sizes) <= MOST_ELEMENTS


def evaluate(node: NodeProto, inputs: Sequence[Array | None], result: Ranked) -> Array | None:
    """The output of a node in `OPERATORS`, whose type is storable."""
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if attributes.get("broadcast"):  # before opset 7, operands aren't aligned at their last axes
        return None
    try:
        with np.errstate(all="ignore"):
            found = OPERATORS[node.op_type](result.shape, *inputs, **attributes)
    except (IndexError, ValueError, TypeError):  # the node fails whenever it runs
        return None
    if found is None or (array := np.asarray(found)).shape != result.shape or array.dtype != result.dtype.value:
        return None
    return None if array.dtype.kind == "f" and np.isnan(array).any() else array  # a NaN's bits are the runtime's


def _arithmetic(function: Callable[..., Any], kinds: str = "biuf") -> Callable[..., Any]:
    """Runtimes compute float16 in a wider type, and round at different points."""

    def compute(shape: Shape, *operands: Array, **_: Any) -> Any:
        if any(each.dtype.kind not in kinds or each.dtype == np.float16 for each in operands):
            return None
        return function(*operands)

    return compute


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    return (a - np.fmod(a, b)) // b if b.all() else None


def _mod(shape: Shape, a: Array, b: Array, *, fmod: int = 0) -> Any:
    # onnxruntime takes `fmod` in double precision.
    return (np.fmod if fmod else np.mod)(a, b) if a.dtype.kind in "iu" and b.all() and _is_whole(a, b) else None


def _is_whole(*arrays: Array) -> bool:
    """Whether any float holds the elements exactly, as integers."""
    return all(((each == np.floor(each)) & (abs(each.astype(float)) <= _WHOLE_FLOATS)).all() for each in arrays)


def _cast(shape: Shape, x: Array, *, to: int, **_: Any) -> Array | None:
    result = x.astype(helper.tensor_dtype_to_np_dtype(to))
    if x.dtype.kind == "f" and result.dtype.kind in "iu":
        return result if (result == np.trunc(x)).all() else None  # out of range, it converts to anything
    return None if result.dtype == np.float16 and (result != x).any() else result


def _where(shape: Shape, test: Array, a: Array, b: Array) -> Array | None:
    result = np.where(test, a, b)
    return None if np.signbit(result[result == 0]).any() else result  # onnxruntime may lose the sign of a zero


def _range(shape: Shape, start: Array, stop: Array, step: Array) -> Array | None:
    is_exact = start.dtype.kind != "f" or (_is_whole(start, stop, step) and not np.signbit(start[start == 0]).any())
    return (start + np.arange(shape[0]) * step).astype(start.dtype) if is_exact else None


def _filled(shape: Shape, _: Array, *, value: Any = None) -> Array | None:
    if value is None:
        return np.zeros(shape, np.float32)
    return None if value.external_data else np.full(shape, numpy_helper.to_array(value).reshape(()))


def _slice(shape: Shape, x: Array, *given: Any, **limits: Any) -> Array:
    operands = dict(zip(("starts", "ends", "axes", "steps"), given, strict=False)) | limits
    starts, axes, steps = (operands.get(role) for role in ("starts", "axes", "steps"))
    assert starts is not None
    for position, start in enumerate(map(int, starts)):
        axis, step = position if axes is None else int(axes[position]), 1 if steps is None else int(steps[position])
        first = min(max(start + x.shape[axis] * (start < 0), 0), x.shape[axis] - (step < 0))
        x = x.take(np.array([first + step * index for index in range(shape[axis])], np.int64), axis)
    return x


def _scatter(shape: Shape, x: Array, indices: Array, updates: Array, *, reduction: bytes = b"none") -> Array | None:
    places = tuple([column % size for column, size in zip(np.moveaxis(indices, -1, 0), x.shape, strict=False)])
    flat = np.ravel_multi_index(places, x.shape[: len(places)])
    if reduction != b"none" or np.unique(flat).size < flat.size:
        return None
    result = x.copy()
    result[tuple(np.moveaxis(indices, -1, 0))] = updates
    return result


def _triangle(shape: Shape, x: Array, k: Array | None = None, *, upper: int = 1) -> Array:
    return (np.triu if upper else np.tril)(x, 0 if k is None else k.item())


def _reshaped(shape: Shape, x: Array, *_: Any, **__: Any) -> Array:
    return x.reshape(shape)


_COMPARISONS = {"Equal": np.equal, "Less": np.less, "Greater": np.greater}
_COMPARISONS |= {"LessOrEqual": np.less_equal, "GreaterOrEqual": np.greater_equal}
_EXACT: dict[str, Callable[..., Any]] = {
    **_COMPARISONS,
    **{"Not": np.logical_not, "And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor},
    **{"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": _divide},
    **{"Neg": np.negative, "Abs": np.abs, "Floor": np.floor, "Ceil": np.ceil},
    "Sqrt": lambda x: np.sqrt(x) if x.size == 1 else None,  # vectorised roots may be approximate
}

OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: _arithmetic(function) for name, function in _EXACT.items()},
    **dict.fromkeys(("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"), _reshaped),
    "Min": _arithmetic(lambda *operands: reduce(np.minimum, operands), "iu"),
    "Max": _arithmetic(lambda *operands: reduce(np.maximum, operands), "iu"),
    "Mod": _mod,
    "Cast": _cast,
    "CastLike": lambda shape, x, like, **_: _cast(shape, x, to=helper.np_dtype_to_tensor_dtype(like.dtype)),
    "Where": _where,
    "Range": _range,
    "ConstantOfShape": _filled,
    "Expand": lambda shape, x, _: np.broadcast_to(x, shape),
    "Tile": lambda shape, x, counts: np.tile(x, counts),
    "Transpose": lambda shape, x, perm=None: x.transpose(perm),
    "Concat": lambda shape, *parts, axis=1: np.concatenate(parts, axis),
    "Gather": lambda shape, x, indices, axis=0: x.take(indices, axis),
    "Slice": _slice,
    "ScatterND": _scatter,
    "Trilu": _triangle,
}
