"""Padding, resampling, and cutting images into blocks."""

import math
from collections.abc import Sequence
from typing import Literal

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, all_of, any_of, if_else, minimum, product, same

from ..checks import FLOATING
from ..rules import layout
from ..rules.windows import reach, window_count
from ..values import moves, numbers
from .common import (
    Dims,
    Number,
    axis_of,
    converted,
    is_empty,
    length_along,
    one_dtype,
    operand,
    operator,
    per_axis,
    require_filled,
    sizes,
)
from .storing import require_fillable
from .windows import batch_of

Mode = Literal["constant", "reflect", "replicate", "circular"]


def padded(r: Reporter, x: Tensor, amounts: Sequence[Dim], mode: str) -> Shape:
    """The amounts are pairs, before and after, from the last axis backwards. A negative one crops."""
    axes, odd = divmod(len(amounts), 2)
    r.require(not odd and axes <= x.rank, "there are two amounts for each axis that is padded")
    if mode != "constant":
        r.require(axes >= 1 and (axes <= 3 or mode == "circular"), "one, two or three axes are padded")
        batch = batch_of(r, x, axes)
        if mode != "circular":
            require_filled(r, x.shape[len(batch) :], "only the batch is empty")
    shape = list(x.shape)
    for axis, before, after in zip(reversed(range(x.rank)), amounts[::2], amounts[1::2], strict=False):
        size = shape[axis]
        shape[axis] = r.simplify(size + before + after)
        left = r.simplify(size + minimum(before, 0) + minimum(after, 0)) if mode == "constant" else shape[axis]
        r.require_at_least(left, 0, "it crops within the axis")
        if mode == "reflect":
            r.require((before < size) & (after < size), "the padding is shorter than the axis")
        elif mode == "circular":
            r.require((before <= size) & (after <= size), "the padding wraps around at most once")
    if mode in ("reflect", "replicate"):
        r.require(any_of([dim >= 1 for dim in shape[-axes:]]), "a padded axis is left with an element")
    return tuple(shape)


@operator("pad constant_pad_nd")
def pad_(
    r: Reporter, x: Tensor, out: Tensor, *, pad: Sequence[Dim], mode: Mode = "constant", value: Number = 0
) -> None:
    shape = padded(r, x, pad, mode)
    if mode != "constant":
        r.assign(out, moves.pick(x, shape))
        return
    if not same(value, 0):
        require_fillable(r, value, r.known_dtype(x), shape, unless=all_of([amount <= 0 for amount in pad]))
    if isinstance(value, (int, float)) and float(value).is_integer():
        before = [*[0] * (x.rank - len(pad) // 2), *pad[-2::-2]]
        r.assign(out, moves.pad(x, shape, before, converted(r, operand(TensorType.of_literal(int(value))), x.dtype)))
    else:
        r.assign(out, TensorType(x.dtype, shape))


@operator("_pad_circular")
def pad_circular(r: Reporter, x: Tensor, out: Tensor, *, pad: Sequence[Dim]) -> None:
    pad_(r, x, out, pad=pad, mode="circular")


def _padding(name: str, axes: int, mode: Mode) -> None:
    @operator(f"{name}_pad{axes}d")
    def rule(r: Reporter, x: Tensor, out: Tensor, *, padding: Sequence[Dim]) -> None:
        pad_(r, x, out, pad=per_axis(r, padding, 2 * axes, "padding"), mode=mode)


def _scaled(r: Reporter, size: Dim, factor: float) -> Dim:
    """Torch multiplies in double precision, and rounds down."""
    length = None if math.isnan(factor) else numbers.scaled(r, size, float(factor), DType.FLOAT64)
    return r.opaque() if length is None else length


def _upsampling(names: str, axes: int) -> None:
    @operator(names)
    def rule(
        r: Reporter,
        x: Tensor,
        out: Tensor,
        *,
        output_size: Sequence[Dim] | None = None,
        scale_factors: Sequence[float] | None = None,
    ) -> None:
        shape = r.shape(x, axes + 2)
        r.require((output_size is None) != (scale_factors is None), "it has either sizes or scales")
        r.require(len(output_size or scale_factors or ()) == axes, "there is one size or scale for each spatial axis")
        lengths = output_size or [_scaled(r, *pair) for pair in zip(shape[2:], scale_factors or (), strict=True)]
        require_filled(r, (*shape[1:], *sizes(r, lengths)), "only the batch is empty")
        if r.known_dtype(x) is not DType.UINT8:
            FLOATING.check(r, r.known_dtype(x))
        r.assign(out, TensorType(x.dtype, (*shape[:2], *r.simplify_all(lengths))))


for _axes, _smooth in enumerate(
    [
        "upsample_linear1d",
        "upsample_bilinear2d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa _upsample_lanczos2d_aa",
        "upsample_trilinear3d",
    ],
    start=1,
):
    _upsampling(f"upsample_nearest{_axes}d _upsample_nearest_exact{_axes}d {_smooth}", _axes)
    _padding("reflection", _axes, "reflect")
    _padding("replication", _axes, "replicate")


@operator("grid_sampler grid_sampler_2d grid_sampler_3d")
def grid_sampler(r: Reporter, x: Tensor, grid: Tensor, out: Tensor) -> None:
    """[batch, channels, *spatial] at the points [batch, *places, axes] -> [batch, channels, *places]."""
    r.require(r.same_rank(x, grid) in (4, 5), "the operands have two or three spatial axes")
    r.assert_eq(x.shape[0], grid.shape[0], "the input and the grid have one batch", axes=(0, 0))
    r.assert_eq(grid.shape[-1], x.rank - 2, "a point has one coordinate for each spatial axis")
    require_filled(r, x.shape[2:], "the spatial axes are not empty")
    r.assign(out, TensorType(one_dtype(r, FLOATING, x, grid), x.shape[:2] + grid.shape[1:-1]))


@operator("affine_grid_generator")
def affine_grid(r: Reporter, theta: Tensor, out: Tensor, *, size: Sequence[Dim]) -> None:
    r.require(len(size) in (4, 5), "the size has two or three spatial axes")
    batch, _, *spatial = sizes(r, size)
    axes = len(spatial)
    layout.same_shape(r, theta.shape, (batch, axes, axes + 1), "there is one affine matrix for each image")
    r.assign(out, TensorType(one_dtype(r, FLOATING, theta), (batch, *spatial, axes)))


@operator("pixel_shuffle")
def pixel_shuffle(r: Reporter, x: Tensor, out: Tensor, *, upscale_factor: int) -> None:
    r.require(x.rank >= 3, "the input has channels, a height and a width")
    r.assign(out, TensorType(x.dtype, layout.depth_to_space(r, x.shape, upscale_factor)))


@operator("pixel_unshuffle")
def pixel_unshuffle(r: Reporter, x: Tensor, out: Tensor, *, downscale_factor: int) -> None:
    r.require(x.rank >= 3, "the input has channels, a height and a width")
    shape = layout.space_to_depth(r, x.shape, downscale_factor)
    # Torch hands an empty input back as it is.
    empty = r.decide(is_empty(x.shape))
    dims = [if_else(empty, *pair) for pair in zip(x.shape, shape, strict=True)]
    r.assign(out, TensorType(x.dtype, r.simplify_all(dims)))


@operator("channel_shuffle native_channel_shuffle")
def channel_shuffle(r: Reporter, x: Tensor, out: Tensor, *, groups: Dim) -> None:
    r.require(x.rank >= 3, "the input has a spatial axis")
    r.require_at_least(groups, 1, "there is a group")
    r.assert_eq(x.shape[1] % groups, 0, "the channels divide into groups")
    r.assign(out, x.like())


def _blocks(r: Reporter, image: Shape, kernel: Dims, dilation: Sequence[int], padding: Dims, stride: Dims) -> Shape:
    """The elements in a block, and the number of blocks in an image."""
    widths: Shape = per_axis(r, kernel, 2, "kernel_size")
    steps: Shape = per_axis(r, stride, 2, "stride")
    spacings: Sequence[int] = per_axis(r, dilation, 2, "dilation")
    for each in (*widths, *steps, *spacings):
        r.require_at_least(each, 1, "windows, strides and dilations are at least 1")
    axes = zip(image, map(reach, widths, spacings), steps, sizes(r, per_axis(r, padding, 2, "padding")), strict=True)
    return product(widths), product([window_count(r, size, span, step, pad, pad) for size, span, step, pad in axes])


@operator("im2col")
def im2col(
    r: Reporter, x: Tensor, out: Tensor, *, kernel_size: Dims, dilation: Sequence[int], padding: Dims, stride: Dims
) -> None:
    batch = batch_of(r, x, 2)
    require_filled(r, x.shape[-3:], "only the batch is empty")
    area, count = _blocks(r, x.shape[-2:], kernel_size, dilation, padding, stride)
    r.assign(out, TensorType(x.dtype, (*batch, x.shape[-3] * area, count)))


@operator("col2im")
def col2im(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    output_size: Dims,
    kernel_size: Dims,
    dilation: Sequence[int],
    padding: Dims,
    stride: Dims,
) -> None:
    batch, image = batch_of(r, x, 1), sizes(r, per_axis(r, output_size, 2, "output_size"))
    require_filled(r, (*x.shape[-2:], *image), "only the batch is empty")
    area, count = _blocks(r, image, kernel_size, dilation, padding, stride)
    r.assert_eq(x.shape[-2] % area, 0, "the rows divide into blocks")
    r.assert_eq(x.shape[-1], count, "there is one column for each block")
    r.assign(out, TensorType(x.dtype, (*batch, x.shape[-2] // area, *image)))


@operator("unfold unfold_copy")
def unfold(r: Reporter, x: Tensor, out: Tensor, *, dimension: int, size: Dim, step: Dim) -> None:
    """The windows take the place of the axis, and their elements make a new last one."""
    r.require_at_least(size, 0, "the window's size is not negative")
    r.require_at_least(step, 1, "the step is positive")
    count = window_count(r, length_along(r, x, dimension), size, step)
    windows = layout.replaced(x.shape, axis_of(r, x, dimension), count) if x.rank else ()
    r.assign(out, TensorType(x.dtype, (*windows, size)))
