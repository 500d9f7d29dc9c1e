"""Convolution and pooling, on any number of spatial axes after the batch and the channels."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, TypeVar

from relsolve import Dim, Reporter, Shape, Tensor, ceildiv

from ..checks import NUMERIC, give
from ..rules.windows import convolved_channels, reach, window_count
from .common import Axes, Dims, common_dtype, listed, operator, rearranged

Item = TypeVar("Item")
Padding: TypeAlias = Literal["same", "valid"] | Dim | Sequence[Dims]


@operator("conv")
def conv(
    r: Reporter,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    out: Tensor,
    *,
    stride: Axes = 1,
    padding: Padding = 0,
    dilation: Axes = 1,
    groups: Dim = 1,
) -> None:
    """[batch, channels, *spatial] with [filters, channels // groups, *kernel] -> [batch, filters, *windows]."""

    def shape() -> Shape:
        r.require(r.same_rank(x, weight, out) >= 3, "the operands have a spatial axis")
        r.require(groups >= 1, "there is a group")
        channels = convolved_channels(r, x, weight, bias, groups)
        return (x.shape[0], channels, *_windows(r, x.shape[2:], weight.shape[2:], stride, padding, dilation))

    give(r, out, lambda: common_dtype(r, (x, weight) if bias is None else (x, weight, bias), NUMERIC), shape)


@operator("pool")
def pool(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    window: Dims,
    stride: Axes | None = None,
    padding: Padding = 0,
    dilation: Axes = 1,
    ceil_mode: bool = False,
    kind: Literal["max", "min", "mean", "sum"] = "max",
) -> None:
    """[batch, channels, *spatial] -> [batch, channels, *windows]. Without a stride, windows lie side by side."""

    def shape() -> Shape:
        r.require(r.same_rank(x, out) >= 3, "the operand has a spatial axis")
        kernel: Sequence[Dim] = _per_axis(r, window, x.rank - 2, "window")
        strides = stride
        if strides is None:
            strides = [size if isinstance(size, int) else r.fail("a symbolic window has a stride") for size in kernel]
        return (*x.shape[:2], *_windows(r, x.shape[2:], kernel, strides, padding, dilation, ceil=ceil_mode))

    rearranged(r, x, out, shape)


def _per_axis(r: Reporter, given: Item | Sequence[Item], count: int, name: str) -> Sequence[Item]:
    if not isinstance(given, (tuple, list)):
        return listed(given) * count
    r.require(len(given) == count, f"`{name}` has {count} entries")
    return given


def _windows(
    r: Reporter,
    spatial: Sequence[Dim],
    kernel: Sequence[Dim],
    stride: Axes,
    padding: Padding,
    dilation: Axes,
    *,
    ceil: bool = False,
) -> list[Dim]:
    strides: Sequence[int] = _per_axis(r, stride, len(spatial), "stride")
    dilations: Sequence[int] = _per_axis(r, dilation, len(spatial), "dilation")
    for size in (*kernel, *strides, *dilations):
        r.require(size >= 1, "windows, strides and dilations are at least 1")
    if isinstance(padding, str) and padding == "same":
        return [ceildiv(size, step) for size, step in zip(spatial, strides, strict=True)]
    pads: Sequence[Dims] = _per_axis(r, 0 if isinstance(padding, str) else padding, len(spatial), "padding")
    counts = []
    for size, width, step, pad, spacing in zip(spatial, kernel, strides, pads, dilations, strict=True):
        sides: Sequence[Dim] = _per_axis(r, pad, 2, "padding[i]")
        r.require((sides[0] >= 0) & (sides[1] >= 0), "padding is not negative")
        counts.append(window_count(r, size, reach(width, spacing), step, sides[0], sides[1], ceil=ceil))
    return counts
