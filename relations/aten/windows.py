"""Convolution and pooling. The input is [batch, channels, *spatial], and may lack the batch."""

from collections.abc import Sequence
from typing import Literal

from relsolve import Dim, Reporter, Shape, Tensor, TensorType, Type, all_of, if_else, negate, product

from ..checks import FLOATING, NUMERIC, REAL
from ..rules import layout
from ..rules.indexing import within_axis
from ..rules.windows import convolved_channels, reach, transposed_size, window_count
from ..values import computed
from .common import (
    INDEX,
    Axes,
    Dims,
    as_tuple,
    give_all,
    is_empty,
    one_dtype,
    operator,
    per_axis,
    require_dtype,
    require_filled,
    sizes,
    tensor,
)


def batch_of(r: Reporter, x: Tensor, axes: int) -> Shape:
    """The batch, if there is one, of an input with so many spatial axes."""
    r.require(x.rank - axes in (1, 2), f"the input has {axes + 1} axes, or {axes + 2} with a batch")
    return x.shape[: -axes - 1]


def _convolved(
    r: Reporter, spatial: Shape, kernel: Shape, stride: Axes, padding: Dims | str, dilation: Axes, extra: Dims | None
) -> Shape:
    """The spatial axes of the result. `extra` is the output padding of a transposed convolution."""
    count = len(spatial)
    strides: Sequence[int] = per_axis(r, stride, count, "stride")
    dilations: Sequence[int] = per_axis(r, dilation, count, "dilation")
    r.require(min(*strides, *dilations) >= 1, "strides and dilations are at least 1")
    require_filled(r, kernel, "the kernel is not empty")
    if isinstance(padding, str) and padding == "same":
        r.require(max(strides) == 1, "with `same` padding, the stride is 1")
        require_filled(r, spatial, "the window fits in the padded input")
        return spatial
    pads = sizes(r, per_axis(r, 0 if isinstance(padding, str) else padding, count, "padding"))
    axes = list(zip(spatial, map(reach, kernel, dilations), strides, pads, strict=True))
    if extra is None:
        return tuple([window_count(r, size, span, step, pad, pad) for size, span, step, pad in axes])
    extras: Shape = per_axis(r, extra, count, "output_padding")
    for added, *limits in zip(extras, strides, dilations, strict=True):
        r.require((added >= 0) & (added < max(limits)), "the output padding is less than the stride or the dilation")
    lengths = []
    for (size, span, step, pad), added in zip(axes, extras, strict=True):
        lengths.append(r.simplify(transposed_size(r, size, span, step, 2 * pad, added, least=0)))
        if not r.proves(span + added > 2 * pad) and not r.proves(lengths[-1] >= 1):
            r.gap("its result may be empty, which only some kernels allow")
    return tuple(lengths)


@operator("convolution _convolution")
def convolution(
    r: Reporter,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    out: Tensor,
    *,
    stride: Axes = 1,
    padding: Dims | Literal["same", "valid"] = 0,
    dilation: Axes = 1,
    transposed: bool = False,
    output_padding: Dims = 0,
    groups: Dim = 1,
) -> None:
    r.require(x.rank == weight.rank >= 3, "the input and the weight have the same spatial axes")
    r.assign(out, _conv(r, x, weight, bias, groups, stride, padding, dilation, output_padding if transposed else None))


def _conv(
    r: Reporter,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    groups: Dim,
    stride: Axes,
    padding: Dims | str,
    dilation: Axes,
    extra: Dims | None,
) -> TensorType:
    dtype, batch = one_dtype(r, NUMERIC, x, weight), batch_of(r, x, weight.rank - 2)
    if bias is not None and bias.dtype is not dtype:
        r.gap("its bias has another dtype, which only some kernels allow")
    batched = x if batch else tensor(dtype, (1, *x.shape))
    r.require_at_least(groups, 1, "there is a group")
    r.require_at_least(weight.shape[0], groups, "each group has a filter")
    channels = convolved_channels(r, batched, weight, bias, groups, transposed=extra is not None)
    require_filled(r, (channels,), "each group has a filter", batched.shape[:2])
    spatial = r.once(_convolved, batched.shape[2:], weight.shape[2:], stride, padding, dilation, extra)
    require_filled(r, batched.shape[2:], "only the batch or the channels are empty", batched.shape[:2])
    if r.least(batched.shape[1]) < 1:
        channels = if_else(r.decide(batched.shape[1] == 0), 0, channels)
    return TensorType(dtype, (*batch, channels, *spatial))


def _convolutions(axes: int) -> None:
    @operator(f"conv{axes}d")
    def conv(
        r: Reporter,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        out: Tensor,
        *,
        stride: Axes = 1,
        padding: Dims | Literal["same", "valid"] = 0,
        dilation: Axes = 1,
        groups: Dim = 1,
    ) -> None:
        r.shape(weight, axes + 2)
        r.assign(out, _conv(r, x, weight, bias, groups, stride, padding, dilation, None))

    @operator(f"conv_transpose{axes}d")
    def conv_transpose(
        r: Reporter,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        out: Tensor,
        *,
        stride: Axes = 1,
        padding: Dims = 0,
        output_padding: Dims = 0,
        groups: Dim = 1,
        dilation: Axes = 1,
    ) -> None:
        r.shape(weight, axes + 2)
        r.assign(out, _conv(r, x, weight, bias, groups, stride, padding, dilation, output_padding))


def _pooled(
    r: Reporter, x: Tensor, axes: int, kernel_size: Dims, stride: Dims, padding: Dims, dilation: Axes, ceil: bool
) -> Shape:
    batch = batch_of(r, x, axes)
    require_filled(r, x.shape[len(batch) :], "only the batch is empty")
    kernel: Shape = per_axis(r, kernel_size, axes, "kernel_size")
    strides: Shape = per_axis(r, as_tuple(stride) or kernel, axes, "stride")
    dilations: Sequence[int] = per_axis(r, dilation, axes, "dilation")
    pads = sizes(r, per_axis(r, padding, axes, "padding"))
    counts = []
    for size, width, step, pad, spacing in zip(x.shape[-axes:], kernel, strides, pads, dilations, strict=True):
        for each in (width, step, spacing):
            r.require_at_least(each, 1, "windows, strides and dilations are at least 1")
        r.require(2 * pad <= width, "the padding is at most half the window")
        counts.append(r.simplify(window_count(r, size, reach(width, spacing), step, pad, pad, ceil=ceil)))
    return (*x.shape[:-axes], *counts)


def _adapted(r: Reporter, x: Tensor, axes: int, output_size: Dims) -> Shape:
    batch_of(r, x, axes)
    return x.shape[:-axes] + sizes(r, per_axis(r, output_size, axes, "output_size"))


def _pools(axes: int) -> None:
    @operator(f"max_pool{axes}d")
    def max_pool(
        r: Reporter,
        x: Tensor,
        out: Tensor,
        *,
        kernel_size: Dims,
        stride: Dims = (),
        padding: Dims = 0,
        dilation: Axes = 1,
        ceil_mode: bool = False,
    ) -> None:
        shape = _pooled(r, x, axes, kernel_size, stride, padding, dilation, ceil_mode)
        r.assign(out, TensorType(one_dtype(r, REAL, x), shape))

    @operator(f"avg_pool{axes}d")
    def avg_pool(
        r: Reporter,
        x: Tensor,
        out: Tensor,
        *,
        kernel_size: Dims,
        stride: Dims = (),
        padding: Dims = 0,
        ceil_mode: bool = False,
        divisor_override: int = 1,
    ) -> None:
        max_pool(r, x, out, kernel_size=kernel_size, stride=stride, padding=padding, ceil_mode=ceil_mode)
        r.require(divisor_override != 0, "the divisor is not 0")
        if axes == 3:
            kernel: Shape = per_axis(r, kernel_size, 3, "kernel_size")
            for size, width in zip(x.shape[-3:], kernel, strict=True):
                r.require_at_least(size, width, "the window fits in the input")

    @operator(f"max_pool{axes}d_with_indices")
    def pool_with_indices(
        r: Reporter,
        x: Tensor,
        out: Type,
        *,
        kernel_size: Dims,
        stride: Dims = (),
        padding: Dims = 0,
        dilation: Axes = 1,
        ceil_mode: bool = False,
    ) -> None:
        shape = _pooled(r, x, axes, kernel_size, stride, padding, dilation, ceil_mode)
        places = computed.between(INDEX, shape, 0, product(x.shape[-axes:]) - 1)
        give_all(r, out, tensor(one_dtype(r, REAL, x), shape), places)

    @operator(f"adaptive_avg_pool{axes}d _adaptive_avg_pool{axes}d")
    def adaptive_avg_pool(r: Reporter, x: Tensor, out: Tensor, *, output_size: Dims) -> None:
        shape = _adapted(r, x, axes, output_size)
        is_mean = all_of([each == 1 for each in shape[-axes:]])
        if is_mean is not True:
            r.require(is_mean | negate(is_empty(x.shape[1 if axes == 3 else -axes :])), "the input is not empty")
        r.assign(out, TensorType(one_dtype(r, FLOATING, x), shape))

    @operator(f"adaptive_max_pool{axes}d")
    def adaptive_max_pool(r: Reporter, x: Tensor, out: Type, *, output_size: Dims) -> None:
        shape = _adapted(r, x, axes, output_size)
        require_filled(r, x.shape[1:], "only the first axis is empty")
        give_all(r, out, tensor(one_dtype(r, FLOATING, x), shape), tensor(INDEX, shape))


@operator("max_unpool2d max_unpool3d")
def max_unpool(
    r: Reporter,
    x: Tensor,
    indices: Tensor,
    out: Tensor,
    *,
    output_size: Sequence[Dim],
    stride: Dims = (),
    padding: Dims = (),
) -> None:
    axes = len(output_size)
    batch_of(r, x, axes)
    require_filled(r, x.shape[1:], "only the first axis is empty")
    require_dtype(r, indices, "indices are", INDEX)
    layout.same_shape(r, x.shape, indices.shape, "there is one index for each element")
    within_axis(r, indices, product(output_size), tuple(output_size), from_back=False)
    r.assign(out, TensorType(x.dtype, x.shape[:-axes] + sizes(r, output_size)))


for _axes in (1, 2, 3):
    _convolutions(_axes)
    _pools(_axes)
