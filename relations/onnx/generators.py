"""Operators that make a tensor from a description of it."""

import math
from collections.abc import Sequence

from relsolve import Dim, DType, Expr, Reporter, Tensor, TensorType, maximum

from ..rules import layout
from ..rules.slicing import range_length
from ..values import moves, numbers
from ..values.elements import small_count
from .operands import (
    data_dependent,
    dtype_of,
    elements,
    operator,
    require_vectors,
    scalar,
    shape_operand,
    size,
    unknown_shape,
)

_ZERO = TensorType(DType.FLOAT32, (1,), (0.0,))


@operator("ConstantOfShape")
def constant_of_shape(r: Reporter, dims: Tensor, out: Tensor, *, value: Tensor = _ZERO) -> None:  # type: ignore[assignment]
    scalar(r, value)
    require_vectors(r, dims)
    shape = shape_operand(r, dims)
    r.assign(out, unknown_shape(r, value.dtype) if shape is None else moves.broadcast(value, shape))


@operator("Range")
def range_(r: Reporter, first: Tensor, limit: Tensor, delta: Tensor, out: Tensor) -> None:
    dtype = r.known_dtype(first)
    start, stop, step = operands = [scalar(r, each) for each in (first, limit, delta)]
    if all(isinstance(each, float) for each in operands):
        r.require(step != 0 and math.isfinite((stop - start) / step), "the range is finite")
        # onnxruntime subtracts in the operands' precision and divides in double precision.
        span = numbers.cast(r, stop - start, dtype)
        if not all(each.is_integer() and abs(each) <= 1 << 23 for each in operands):
            r.assign(
                out, TensorType(dtype, (max(math.ceil(span / step), 0) if math.isfinite(span) else r.opaque(on=()),))
            )
            return
    if not dtype.is_integer:
        start, stop, step = (numbers.whole(r, each) for each in operands)
    if start is None or stop is None or step is None:
        steps = None if None in operands else numbers.steps_between(r, operands[0], operands[1], operands[2], dtype)
        r.assign(out, TensorType(dtype, (data_dependent(r) if steps is None else r.simplify(maximum(steps, 0)),)))
        return
    r.assign(out, moves.range_(r, dtype, range_length(r, start, stop, step), start, stop, step))


@operator("RandomNormal", "RandomUniform")
def random(r: Reporter, out: Tensor, *, shape: Sequence[int], dtype: int) -> None:
    r.assign(out, TensorType(dtype_of(r, dtype), [size(r, dim) for dim in shape]))


@operator("RandomNormalLike", "RandomUniformLike", "Bernoulli")
def random_like(r: Reporter, x: Tensor, out: Tensor, *, dtype: int | None = None) -> None:
    r.assign(out, x.like(None if dtype is None else dtype_of(r, dtype)))


@operator("Multinomial")
def multinomial(r: Reporter, x: Tensor, out: Tensor, *, sample_size: int, dtype: int) -> None:
    batch, classes = r.shape(x, 2)
    r.require(classes >= 1, "there is a class to draw")
    r.require(dtype_of(r, dtype) in (DType.INT32, DType.INT64), "`dtype` is int32 or int64")
    r.assign(out, TensorType(dtype_of(r, dtype), (batch, size(r, sample_size))))


@operator("EyeLike")
def eye_like(r: Reporter, x: Tensor, out: Tensor, *, dtype: int | None = None) -> None:
    r.assign(out, TensorType(x.dtype if dtype is None else dtype_of(r, dtype), r.shape(x, 2)))


@operator("OneHot")
def one_hot(r: Reporter, indices: Tensor, depth: Tensor, off_and_on: Tensor, out: Tensor, *, axis: int) -> None:
    fills = elements(r, off_and_on, 2)
    given = scalar(r, depth)
    classes: Dim = size(
        r, given if given is None or isinstance(given, (int, Expr)) else numbers.cast(r, given, DType.INT64)
    )
    r.require(classes >= 1, "the depth is positive")
    axis = r.axis(axis, indices.rank + 1)
    shape = layout.replaced(layout.unsqueeze(r, indices.shape, [axis]), axis, classes)
    values, picks = None, indices.values or ()
    # PyTorch builds the repeats of `repeat_interleave` so.
    if fills and (count := small_count(shape)) and len(picks) == 1 and type(picks[0]) is int and picks[0] >= 0:
        values = tuple([fills[place == picks[0]] for place in range(count)])
    r.assign(out, TensorType(off_and_on.dtype, shape, values))
