"""Operators that make a tensor, copy one, or change its dtype."""

import math
from collections.abc import Sequence
from typing import Any

from relsolve import Dim, DType, Expr, Reporter, Scalar, Shape, Tensor, TensorType

from ..checks import INEXACT, NUMERIC, REAL
from ..rules import layout
from ..rules.slicing import range_length
from ..values import moves, numbers
from .common import ATEN, INDEX, Number, converted, is_empty, length_along, one_dtype, operand, operator, policy, sizes
from .storing import require_fillable

_TOWARDS_END = "the step leads from the start towards the end"


def _filled(r: Reporter, value: Tensor, dtype: DType, shape: Shape) -> TensorType:
    """A tensor whose elements are all one scalar."""
    require_fillable(r, value, dtype, shape)
    is_known = value.values != (None,)
    return moves.broadcast(converted(r, value, dtype), shape) if is_known else TensorType(dtype, shape)


def _constant(name: str, value: int | None) -> None:
    """`zeros`, `zeros_like`, `new_zeros` and their kin, whose elements are `value` if there is one."""

    def made(r: Reporter, dtype: DType, shape: Shape) -> TensorType:
        if value is None:
            return TensorType(dtype, shape)
        return _filled(r, operand(TensorType.of_literal(value)), dtype, shape)

    @operator(name)
    def of_size(r: Reporter, out: Tensor, *, size: Sequence[Dim], dtype: DType | None = None) -> None:
        r.assign(out, made(r, dtype or policy(r).default_float, sizes(r, size)))

    @operator(f"{name}_like")
    def like(r: Reporter, x: Tensor, out: Tensor, *, dtype: DType | None = None) -> None:
        r.assign(out, made(r, dtype or r.known_dtype(x), x.shape))

    def new(r: Reporter, x: Tensor, out: Tensor, *, size: Sequence[Dim], dtype: DType | None = None) -> None:
        r.assign(out, made(r, dtype or r.known_dtype(x), sizes(r, size)))

    if not name.startswith("rand"):
        operator(f"new_{name}")(new)


for _name, _value in {"zeros": 0, "ones": 1, "empty": None, "rand": None, "randn": None}.items():
    _constant(_name, _value)


@operator("empty_strided empty_permuted new_empty_strided")
def empty_strided(
    r: Reporter,
    x: Tensor | None,
    out: Tensor,
    *,
    size: Sequence[Dim],
    stride: Sequence[Dim] = (),
    physical_layout: Sequence[int] = (),
    dtype: DType | None = None,
) -> None:
    r.require(len(stride or physical_layout) == len(size), "the layout has one entry for each axis")
    r.require(sorted(physical_layout) == list(range(len(physical_layout))), "the layout names each axis once")
    r.assign(out, TensorType(dtype or (x.dtype if x else policy(r).default_float), sizes(r, size)))


@operator("full new_full full_like")
def full(
    r: Reporter,
    x: Tensor | None,
    fill_value: Tensor,
    out: Tensor,
    *,
    size: Sequence[Dim] | None = None,
    dtype: DType | None = None,
) -> None:
    shape = x.shape if x and size is None else sizes(r, size or ())
    r.assign(out, _filled(r, fill_value, dtype or ATEN.dtype_of(r, x or fill_value), shape))


@operator("scalar_tensor")
def scalar_tensor(r: Reporter, s: Tensor, out: Tensor, *, dtype: DType | None = None) -> None:
    r.assign(out, _filled(r, s, dtype or policy(r).default_float, ()))


@operator("fill fill_")
def fill(r: Reporter, x: Tensor, value: Tensor, out: Tensor) -> None:
    r.shape(value, 0, "the value is a scalar")
    r.assign(out, _filled(r, value, r.known_dtype(x), x.shape))


@operator("zero zero_")
def zero(r: Reporter, x: Tensor, out: Tensor) -> None:
    fill(r, x, operand(TensorType.of_literal(0)), out)


@operator("arange")
def arange(
    r: Reporter, out: Tensor, *, start: Number = 0, end: Number, step: Number = 1, dtype: DType | None = None
) -> None:
    bounds: list[Any] = [int(each) if isinstance(each, bool) else each for each in (start, end, step)]
    is_whole = all(isinstance(each, (int, Expr)) for each in bounds)
    dtype = REAL.check(r, dtype or (INDEX if is_whole else policy(r).default_float))
    # For int64, torch drops the fractions first.
    if all(
        isinstance(each, (int, Expr)) or each.is_integer() or (dtype is INDEX and math.isfinite(each))
        for each in bounds
    ):
        first, stop, stride = [int(each) if isinstance(each, float) else each for each in bounds]
        r.require(((stride > 0) & (stop >= first)) | ((stride < 0) & (stop <= first)), _TOWARDS_END)
        length = range_length(r, first, stop, stride)
        r.assign(out, converted(r, operand(moves.range_(r, INDEX, length, first, stop, stride)), dtype))
    else:
        r.assign(out, TensorType(dtype, (_fractional_length(r, *bounds),)))


def _fractional_length(r: Reporter, start: Any, end: Any, step: Any) -> Dim:
    """Torch divides in double precision."""
    bounds = (start, end, step)
    is_known = not any(isinstance(each, float) and math.isnan(each) for each in bounds)
    if is_known and not any(isinstance(each, Expr) for each in bounds):
        r.require(math.isfinite(start) and math.isfinite(end), "the range is finite")
        r.require((step > 0 and end >= start) or (step < 0 and end <= start), _TOWARDS_END)
        return math.ceil(float(end - start) / float(step))
    r.gap("its bounds are floats that are not known", on=...)
    first, stop, stride = [numbers.cast(r, each, DType.FLOAT64) for each in bounds]
    length = numbers.steps_between(r, first, stop, stride, DType.FLOAT64) if is_known else None
    return length if length is not None and r.proves(length >= 0) else r.opaque()


@operator(
    "alias alias_copy clone contiguous detach detach_ detach_copy lift lift_fresh lift_fresh_copy "
    "resolve_conj resolve_neg _lazy_clone"
)
def identity(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x)


@operator("positive")
def positive(r: Reporter, x: Tensor, out: Tensor) -> None:
    NUMERIC.check(r, r.known_dtype(x))
    r.assign(out, x)


@operator("to _to_copy type_as")
def to(r: Reporter, x: Tensor, other: Tensor | None, out: Tensor, *, dtype: DType | None = None) -> None:
    r.assign(out, converted(r, x, dtype or (other or x).dtype))


@operator("chalf")
def chalf(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like(DType.COMPLEX32))


@operator("copy copy_")
def copy(r: Reporter, x: Tensor, src: Tensor, out: Tensor) -> None:
    layout.broadcast_to(r, src.shape, x.shape, "the source broadcasts to the tensor that is written")
    r.assign(out, moves.broadcast(converted(r, src, x.dtype), x.shape))


@operator(
    "dropout dropout_ alpha_dropout alpha_dropout_ feature_dropout feature_dropout_ feature_alpha_dropout "
    "feature_alpha_dropout_"
)
def dropout(r: Reporter, x: Tensor, out: Tensor, *, p: float = 0.5, train: bool = False) -> None:
    r.require(not (p < 0 or p > 1), "the probability is between 0 and 1")
    if train and 0 < p < 1 and not r.proves(is_empty(x.shape)):
        one_dtype(r, INEXACT, x)
    r.assign(out, x.like())


@operator("linspace logspace")
def linspace(
    r: Reporter, start: Tensor, end: Tensor, out: Tensor, *, steps: Dim, base: float = 10.0, dtype: DType | None = None
) -> None:
    for each in (start, end):
        r.shape(each, 0, "the ends are scalars")
    if dtype is None:
        is_complex = "complex" in (r.known_dtype(start).kind, r.known_dtype(end).kind)
        dtype = policy(r).dtype_of(Scalar(DType.COMPLEX128 if is_complex else DType.FLOAT64, weak=True))
    r.assign(out, TensorType(dtype, sizes(r, (steps,))))


@operator("_shape_as_tensor")
def shape_as_tensor(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(INDEX, (x.rank,), x.shape))


@operator("fake_quantize_per_tensor_affine fake_quantize_per_channel_affine")
def fake_quantize(
    r: Reporter,
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    out: Tensor,
    *,
    axis: int | None = None,
    quant_min: int,
    quant_max: int,
) -> None:
    if axis is not None:
        for each in (scale, zero_point):
            layout.same_shape(r, each.shape, (length_along(r, x, axis),), "each channel has a scale and a zero")
    r.assign(out, x.like())
