"""Making tensors, and changing their dtype."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from relsolve import Dim, DType, Reporter, Scalar, Shape, Tensor, TensorType, TupleType, Type, as_operand

from ..checks import is_followed, known
from ..rules import layout
from ..rules.slicing import range_length
from ..values import computed, moves
from .common import TENSOR, Dims, Number, operator, policy, require_fits, sizes

Fill: TypeAlias = Number | TensorType


def _dtype_for(r: Reporter, *numbers: Number) -> DType:
    """The default dtype for these Python numbers."""
    scalars = [Scalar(r.known_dtype(TensorType.of_literal(number)), weak=True) for number in numbers]  # type: ignore[arg-type]
    return policy(r).promote(*scalars) or r.fail("the numbers have a common dtype")


@operator("empty ones zeros")
def filled(r: Reporter, out: Tensor, *, shape: Dims, dtype: DType | None = None, device: str | None = None) -> None:
    """A tensor of this shape; of the default float, unless told."""
    r.assign(out, TensorType(dtype or policy(r).default_float, sizes(r, shape)))


@operator("full")
def full(
    r: Reporter, out: Tensor, *, shape: Dims, fill_value: Fill, dtype: DType | None = None, device: str | None = None
) -> None:
    """A tensor of this shape, whose dtype by default suits the value."""
    dims = sizes(r, shape)
    r.assign(out, TensorType(_filled_with(r, fill_value, dims, dtype), dims))


def _filled_with(r: Reporter, value: Fill, shape: Shape | None, dtype: DType | None) -> DType:
    """The value fits the dtype, which is its own unless told, and broadcasts to the shape."""
    fill: Any = value if isinstance(value, TensorType) else TensorType.of_literal(value)
    if not fill.ranked or (fill.rank and shape is None):
        r.wait()
    layout.broadcast_to(r, fill.shape, (1,) * (fill.rank - len(shape or ())) + (shape or ()))
    require_fits(r, fill, dtype := dtype or TENSOR.dtype_of(r, fill))
    return dtype


@operator("empty_like ones_like zeros_like")
def filled_like(r: Reporter, x: Tensor, out: Tensor, *, dtype: DType | None = None, device: str | None = None) -> None:
    """A tensor of the operand's shape."""
    r.assign(out, x.like(dtype))


@operator("full_like")
def full_like(
    r: Reporter, x: Tensor, out: Tensor, *, fill_value: Fill, dtype: DType | None = None, device: str | None = None
) -> None:
    """A tensor of the operand's shape."""
    r.assign(out, x.like(dtype))
    _filled_with(r, fill_value, x.shape if x.ranked else None, dtype or r.known_dtype(x))


@operator("asarray from_dlpack")
def asarray(
    r: Reporter,
    obj: Type,
    out: Tensor,
    *,
    dtype: DType | None = None,
    device: str | None = None,
    copy: bool | None = None,
) -> None:
    """A tensor as it is; a Python number as a scalar; nested lists of either, stacked."""
    obj = known(r, obj)
    if isinstance(obj, TensorType) and not obj.weak:
        r.assign(out, obj.like(dtype))
    else:
        r.assign(out, array_of(r, obj, dtype))


def array_of(r: Reporter, obj: Type, dtype: DType | None = None) -> TensorType:
    """A Python number, or nested lists of numbers and tensors, as one tensor."""
    elements: list[Any] = []
    shape = _nested_shape(r, obj, elements)
    if dtype is None:
        own = [TENSOR.dtype_of(r, each) for each in elements] or [policy(r).default_float]
        dtype = policy(r).promote(*own) or r.fail("the elements have a common dtype")
    for each in elements:
        require_fits(r, each, dtype)
    written_as = DType.INT64 if dtype.is_integer else DType.BOOL if dtype is DType.BOOL else None
    are_known = written_as and all(each.weak and each.dtype is written_as for each in elements)
    return TensorType(dtype, shape, tuple([each.values[0] for each in elements]) if are_known else None)


def _nested_shape(r: Reporter, obj: Type, elements: list[Any]) -> Shape:
    """The shape of nested lists. The numbers and tensors in them are added to `elements`."""
    obj = as_operand(known(r, obj))
    if isinstance(obj, TupleType):
        shapes = [_nested_shape(r, field, elements) for field in obj.fields]
        return layout.stack(r, shapes, 0) if shapes else (0,)
    if not isinstance(obj, TensorType):
        r.fail(f"{obj} is a number, a tensor or a list of them")
    elements.append(obj)
    return obj.shape if isinstance(obj.shape, tuple) else r.wait()


@operator("astype")
def astype(r: Reporter, x: Tensor, out: Tensor, *, dtype: DType, copy: bool = True, device: str | None = None) -> None:
    """The same shape in another dtype."""
    keeps_elements = dtype in (DType.INT64, DType.BOOL) and (is_followed([x]) or is_followed([x], DType.BOOL))
    r.assign(out, computed.cast(r, x, dtype) if keeps_elements else x.like(dtype))


@operator("arange")
def arange(
    r: Reporter,
    out: Tensor,
    *,
    start: Dim | float,
    stop: Dim | float | None = None,
    step: Dim | float = 1,
    dtype: DType | None = None,
    device: str | None = None,
) -> None:
    """`ceil((stop - start) / step)` values. One bound alone is `stop`."""
    if stop is None:
        start, stop = 0, start
    dtype = dtype or _dtype_for(r, start, stop, step)
    if isinstance(start, float) or isinstance(stop, float) or isinstance(step, float):
        r.assign(out, TensorType(dtype, (_float_range_length(r, start, stop, step),)))
        return
    length = range_length(r, start, stop, step)
    is_exact = dtype is DType.INT64 or (dtype is DType.UINT64 and r.proves((start >= 0) & (step > 0)))
    r.assign(out, moves.range_(r, dtype, length, start, stop, step) if is_exact else TensorType(dtype, (length,)))


def _float_range_length(r: Reporter, start: Dim | float, stop: Dim | float, step: Dim | float) -> Dim:
    r.require(step != 0, "the step is not 0")
    if any(isinstance(each, float) and math.isnan(each) for each in (start, stop, step)):  # only a run can tell it
        return r.opaque()
    if isinstance(start, int | float) and isinstance(stop, int | float) and isinstance(step, int | float):
        count = (stop - start) / step
        r.require(math.isfinite(count), "the range is finite")
        return max(math.ceil(count), 0)
    bounds = [int(each) if isinstance(each, float) and each.is_integer() else each for each in (start, stop, step)]
    dims = [each for each in bounds if not isinstance(each, float)]
    return range_length(r, *dims) if len(dims) == len(bounds) else r.opaque()  # rounding decides


@operator("linspace")
def linspace(
    r: Reporter,
    out: Tensor,
    *,
    start: Number,
    stop: Number,
    num: Dim,
    dtype: DType | None = None,
    device: str | None = None,
    endpoint: bool = True,
) -> None:
    """`num` evenly spaced values."""
    r.assign(out, TensorType(dtype or _dtype_for(r, start, stop, 1.0), sizes(r, num)))


@operator("eye")
def eye(
    r: Reporter,
    out: Tensor,
    *,
    n_rows: Dim,
    n_cols: Dim | None = None,
    k: Dim = 0,
    dtype: DType | None = None,
    device: str | None = None,
) -> None:
    """A matrix with ones on one diagonal; square, unless told."""
    filled(r, out, shape=(n_rows, n_rows if n_cols is None else n_cols), dtype=dtype)


@operator("tril triu")
def triangle(r: Reporter, x: Tensor, out: Tensor, *, k: Dim = 0) -> None:
    """One triangle of each matrix."""
    r.assign(out, x.like())
    r.require(x.rank >= 2, "the operand is a matrix, or a stack of them")


@operator("meshgrid")
def meshgrid(r: Reporter, arrays: Sequence[Tensor], out: Type, *, indexing: Literal["xy", "ij"] = "xy") -> None:
    """A grid with one axis for each vector; with "xy", the first two change places."""
    shape = [r.shape(each, 1, "operands are vectors")[0] for each in arrays]
    if indexing == "xy":
        shape[:2] = reversed(shape[:2])
    r.assign(out, TupleType([TensorType(each.dtype, shape) for each in arrays]))
