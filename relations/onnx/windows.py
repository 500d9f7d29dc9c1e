"""Convolution and pooling."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, ceildiv, minimum

from ..rules.windows import convolved_channels, overhanging_count, reach, transposed_size, window_count
from .operands import operator

Count = Callable[[Reporter, Dim, Dim, int, int, int], Dim]

_ROUNDED_UP = partial(window_count, ceil=True)
_SAME = ("SAME_UPPER", "SAME_LOWER")
_GEOMETRY = ("kernel_shape", "strides", "dilations", "pads", "auto_pad")


class Geometry:
    """How windows lie on the spatial axes, from the attributes that convolutions and pools share."""

    __slots__ = ("auto_pad", "dilations", "pads", "strides")

    def __init__(self, r: Reporter, rank: int, attrs: dict[str, Any]) -> None:
        self.strides: Sequence[int] = attrs.get("strides") or (1,) * rank
        self.dilations: Sequence[int] = attrs.get("dilations") or (1,) * rank
        self.auto_pad: str = attrs.get("auto_pad") or "NOTSET"
        self.pads: Sequence[int] = (self.auto_pad == "NOTSET" and attrs.get("pads")) or (0,) * (2 * rank)
        if not 0 < rank == len(self.strides) == len(self.dilations) == len(self.pads) / 2:
            r.fail("strides, dilations and pads match the spatial axes")
        if min(self.strides) < 1 or min(self.dilations) < 1 or min(self.pads) < 0:
            r.fail("strides and dilations are positive, and pads are not negative")
        if self.auto_pad not in ("NOTSET", "VALID", *_SAME):
            r.fail("`auto_pad` is NOTSET, VALID, SAME_UPPER or SAME_LOWER")

    def counts(self, r: Reporter, sizes: Shape, kernel: Sequence[Dim], count: Count = window_count) -> Shape:
        """How many windows there are along each axis, if `count` says so of one."""
        if self.auto_pad in _SAME:
            return tuple(map(ceildiv, sizes, self.strides))
        axes = zip(sizes, kernel, self.dilations, self.strides, self.pads, self.pads[len(sizes) :], strict=False)
        return tuple(
            [
                count(r, size, reach(length, dilation), stride, before, after)
                for size, length, dilation, stride, before, after in axes
            ]
        )


def _kernel(r: Reporter, kernel: Shape, stated: Shape | None) -> Shape:
    if stated:
        r.require(len(stated) == len(kernel), "`kernel_shape` is that of the weights")
        for given, actual in zip(stated, kernel, strict=True):
            r.assert_eq(given, actual, "`kernel_shape` is that of the weights")
    for length in kernel:
        r.require(length >= 1, "the kernel is not empty")
    return stated or kernel


def convolved(
    r: Reporter, x: Tensor, w: Tensor, bias: Tensor | None, attrs: dict[str, Any], count: Count = window_count
) -> Shape:
    """[n, c, *sizes] with [m, c/group, *kernel] -> [n, m, *counts]."""
    r.same_rank(x, w)
    shape, weights, group = x.shape, w.shape, attrs.get("group", 1)
    counts = r.once(_convolved_sizes, count, shape[2:], weights[2:], *map(attrs.get, _GEOMETRY))
    r.require(group >= 1, "`group` is positive")
    return (shape[0], convolved_channels(r, x, w, bias, group), *counts)


def _convolved_sizes(r: Reporter, count: Count, sizes: Shape, kernel: Shape, *geometry: Any) -> Shape:
    """Most convolutions of a network differ only in their channels."""
    r.require(len(sizes) >= 1, "the input has a spatial axis")
    attrs = dict(zip(_GEOMETRY, geometry, strict=True))
    return Geometry(r, len(sizes), attrs).counts(r, sizes, _kernel(r, kernel, attrs["kernel_shape"]), count)


@operator("Conv")
def conv(r: Reporter, x: Tensor, w: Tensor, bias: Tensor | None, out: Tensor, **attrs: Any) -> None:
    r.assign(out, TensorType(r.same_dtype(x, w), convolved(r, x, w, bias, attrs)))


@operator("ConvTranspose")
def conv_transpose(r: Reporter, x: Tensor, w: Tensor, bias: Tensor | None, out: Tensor, **attrs: Any) -> None:
    """[n, c, *sizes] with [c, m/group, *kernel] -> [n, m, *lengths]."""
    rank = r.same_rank(x, w) - 2
    geometry, group = Geometry(r, rank, attrs), attrs.get("group", 1)
    r.require(group >= 1, "`group` is positive")
    channels = convolved_channels(r, x, w, bias, group, transposed=True)
    extras, stated = attrs.get("output_padding") or (0,) * rank, attrs.get("output_shape")
    r.require(len(extras) == rank and min(extras) >= 0, "`output_padding` matches the spatial axes")
    r.require(
        not stated or (len(stated) in (rank, rank + 2) and min(stated) >= 0), "`output_shape` matches the spatial axes"
    )
    lengths = []
    for axis, (size, kernel) in enumerate(
        zip(x.shape[2:], _kernel(r, w.shape[2:], attrs.get("kernel_shape")), strict=True)
    ):
        span, stride = reach(kernel, geometry.dilations[axis]), geometry.strides[axis]
        r.require(extras[axis] < max(stride, geometry.dilations[axis]), "`output_padding` is below the stride")
        if stated:
            lengths.append(stated[axis - rank])
            r.require(lengths[-1] < size * stride + span, "`output_shape` is within a stride of what the input reaches")
            continue
        length = transposed_size(r, size, span, stride, geometry.pads[axis] + geometry.pads[axis + rank], extras[axis])
        if geometry.auto_pad in _SAME:
            # onnxruntime only ever crops, and runtimes disagree on whether `output_padding` comes on top.
            length = r.opaque(on=()) if extras[axis] else r.simplify(minimum(length, size * stride))
        lengths.append(length)
    r.assign(out, TensorType(r.same_dtype(x, w), (x.shape[0], channels, *lengths)))


def pooled(r: Reporter, x: Tensor, attrs: dict[str, Any]) -> Shape:
    """[n, c, *sizes] -> [n, c, *counts]."""
    kernel = attrs.get("kernel_shape", ())
    r.require(min(kernel, default=0) >= 1, "the kernel is not empty")
    shape = r.shape(x, len(kernel) + 2, "the kernel matches the spatial axes")
    geometry = Geometry(r, len(kernel), attrs)
    counts = geometry.counts(r, shape[2:], kernel, _ROUNDED_UP if attrs.get("ceil_mode") else overhanging_count)
    if geometry.auto_pad in _SAME:
        # onnxruntime pads as if there were no dilation, and so gives another size than the specification.
        dilated = [reach(*pair) != pair[0] for pair in zip(kernel, geometry.dilations, strict=True)]
        counts = tuple([r.opaque(on=()) if differs else count for count, differs in zip(counts, dilated, strict=True)])
    return shape[:2] + counts


@operator("MaxPool", "AveragePool", "LpPool")
def pool(r: Reporter, x: Tensor, out: Tensor, out_indices: Tensor | None, **attrs: Any) -> None:
    shape = pooled(r, x, attrs)
    r.assign(out, TensorType(x.dtype, shape))
    if out_indices is not None:
        r.assign(out_indices, TensorType(DType.INT64, shape))


@operator("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pool(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.require(x.rank >= 2, "the input has a batch and channels")
    r.assign(out, TensorType(x.dtype, x.shape[:2] + (1,) * (x.rank - 2)))
