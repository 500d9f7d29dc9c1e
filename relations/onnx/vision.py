"""Operators on images and on regions of them."""

from collections.abc import Sequence
from typing import Any

from relsolve import DType, Reporter, Shape, Tensor, TensorType, maximum, product

from ..rules.indexing import within_axis
from ..rules.layout import broadcast_to, distinct_axes, same_shape
from ..rules.windows import overhanging_count, transposed_size
from ..values import numbers
from .operands import (
    as_operand,
    elements,
    integer,
    operator,
    quotient,
    require_choice,
    require_shape,
    scalar,
    shape_operand,
    size,
    unknown_shape,
)
from .windows import Geometry, convolved


@operator("NonMaxSuppression")
def non_max_suppression(
    r: Reporter,
    boxes: Tensor,
    scores: Tensor,
    limit: Tensor | None,
    thresholds: Sequence[Tensor | None],
    out: Tensor,
    *,
    center_point_box: int,
) -> None:
    """Each row of the result names a batch, a class and a box."""
    require_choice(r, "center_point_box", center_point_box, 0, 1)
    batch, classes, count = r.shape(scores, 3)
    require_shape(r, boxes, (batch, count, 4), "there is one box of 4 coordinates for each score")
    for threshold in filter(None, thresholds):
        scalar(r, threshold)
    most = 0 if limit is None else integer(r, limit)
    kept = count if most is None else numbers.extreme(r, (count, maximum(most, 0)), least=True)
    bound = batch * classes * kept
    r.assign(out, TensorType(DType.INT64, (0 if r.proves(bound == 0) else r.opaque(at_most=bound), 3)))


def _region_pools(r: Reporter, x: Tensor, regions: Tensor, coordinates: int, grid: Sequence[int]) -> TensorType:
    count, given = r.shape(regions, 2, "the regions are a matrix")
    r.assert_eq(given, coordinates, f"a region has {coordinates} numbers")
    r.require(len(grid) == 2 and min(grid) >= 1, "the result has a positive height and width")
    return TensorType(x.dtype, (count, r.shape(x, 4)[1], *grid))


@operator("RoiAlign")
def roi_align(
    r: Reporter, x: Tensor, regions: Tensor, images: Tensor, out: Tensor, *, output_height: int, output_width: int
) -> None:
    r.assign(out, _region_pools(r, x, regions, 4, (output_height, output_width)))
    require_shape(r, images, regions.shape[:1], "there is one batch index for each region")
    within_axis(r, images, x.shape[0])


@operator("MaxRoiPool")
def max_roi_pool(r: Reporter, x: Tensor, regions: Tensor, out: Tensor, *, pooled_shape: Sequence[int]) -> None:
    """The first number of a region is the index of its image."""
    r.assign(out, _region_pools(r, x, regions, 5, pooled_shape))
    within_axis(r, as_operand(TensorType(DType.INT64, regions.shape[:1])), x.shape[0])


@operator("GridSample")
def grid_sample(r: Reporter, x: Tensor, grid: Tensor, out: Tensor) -> None:
    """[n, c, *sizes] at [n, *points, len(sizes)] -> [n, c, *points]."""
    rank = r.same_rank(x, grid)
    r.require(rank >= 3, "the input has a spatial axis")
    r.assert_eq(x.shape[0], grid.shape[0], "there is one grid for each image")
    r.assert_eq(grid.shape[-1], rank - 2, "a point has a coordinate for each spatial axis")
    r.assign(out, TensorType(x.dtype, x.shape[:2] + grid.shape[1:-1]))


@operator("AffineGrid")
def affine_grid(r: Reporter, theta: Tensor, target: Tensor, out: Tensor) -> None:
    """[n, d, d + 1] and the shape [n, c, *sizes] -> [n, *sizes, d]."""
    batch, rows, _ = r.shape(theta, 3)
    known = r.constant(rows)
    dims = elements(r, target, known + 2 if known in (2, 3) else None)
    if dims is None:
        r.assign(out, unknown_shape(r, theta.dtype))
        return
    r.require(len(dims) in (4, 5), "the image has 2 or 3 spatial axes")
    spatial = len(dims) - 2
    expected = (batch if dims[0] is None else dims[0], spatial, spatial + 1)
    require_shape(r, theta, expected, "there is one affine matrix for each image")
    r.assign(out, TensorType(theta.dtype, (batch, *[size(r, dim) for dim in dims[2:]], spatial)))


@operator("CenterCropPad")
def center_crop_pad(r: Reporter, x: Tensor, target: Tensor, out: Tensor, *, axes: Sequence[int] = ()) -> None:
    named = distinct_axes(r, axes or range(x.rank), x.rank)
    shape = list(x.shape)
    for axis, length in zip(named, _sizes(r, target, len(named)), strict=True):
        shape[axis] = length
    r.assign(out, TensorType(x.dtype, shape))


def _sizes(r: Reporter, vector: Tensor, count: int) -> Shape:
    require_shape(r, vector, (count,), f"an operand has {count} elements")
    return tuple([size(r, each) for each in elements(r, vector, count) or ()])


@operator("Crop", typed=True)
def crop(r: Reporter, x: Tensor, out: Tensor, *, border: Sequence[int], scale: Sequence[int] = ()) -> None:
    """It left the standard in its early days, and onnxruntime still runs it. `scale` is the size of the result."""
    r.require(len(border) == 4 and len(scale) in (0, 2), "there are 4 borders, and 2 sizes if any")
    r.require(min((*border, *scale)) >= 0, "borders and sizes are not negative")
    (batch, channels, height, width), (left, top, right, bottom) = r.shape(x, 4), border
    inner = size(r, height - top - bottom), size(r, width - left - right)
    if scale:
        r.require((top + scale[0] <= height) & (left + scale[1] <= width), "the crop is within the image")
    r.assign(out, TensorType(x.dtype, (batch, channels, *(scale or inner))))


@operator("Col2Im")
def columns_to_image(r: Reporter, x: Tensor, image: Tensor, block: Tensor, out: Tensor, **attrs: Any) -> None:
    """[n, c*prod(block), blocks] -> [n, c, *image]."""
    batch, rows, blocks = r.shape(x, 3)
    sizes = shape_operand(r, image)
    if sizes is None:
        r.assign(out, unknown_shape(r, x.dtype))
        return
    kernel = _sizes(r, block, len(sizes))
    channels = quotient(r, rows, product(kernel), "the rows divide into blocks")
    counts = Geometry(r, len(sizes), attrs).counts(r, sizes, kernel)
    r.assert_eq(blocks, product(counts), "there is one column for each place of the block")
    r.assign(out, TensorType(x.dtype, (batch, channels, *sizes)))


@operator("DeformConv")
def deform_conv(
    r: Reporter,
    x: Tensor,
    w: Tensor,
    offsets: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
    out: Tensor,
    *,
    offset_group: int,
    **attrs: Any,
) -> None:
    batch, _, *counts = shape = convolved(r, x, w, bias, attrs, overhanging_count)
    quotient(r, x.shape[1], offset_group, "the channels divide into groups of offsets")
    taps = offset_group * product(w.shape[2:])
    require_shape(r, offsets, (batch, taps * len(counts), *counts), "there is an offset for each tap of each window")
    require_shape(r, mask, (batch, taps, *counts), "there is a mask value for each tap of each window")
    r.assign(out, TensorType(x.dtype, shape))


@operator("MaxUnpool")
def max_unpool(r: Reporter, x: Tensor, indices: Tensor, target: Tensor | None, out: Tensor, **attrs: Any) -> None:
    kernel = attrs["kernel_shape"]
    rank = len(kernel)
    geometry = Geometry(r, rank, attrs)
    r.require(min(kernel) >= 1, "the kernel is not empty")
    shape = r.shape(x, rank + 2, "the kernel matches the spatial axes")
    require_shape(r, indices, shape, "there is one index for each element")
    if target is not None:
        stated = _sizes(r, target, rank + 2)
        same_shape(r, stated[:2], shape[:2], "`output_shape` has the batch and the channels of the input")
        r.assign(out, TensorType(x.dtype, stated))
        return
    axes = zip(shape[2:], kernel, geometry.strides, geometry.pads, geometry.pads[rank:], strict=False)
    lengths = [transposed_size(r, dim, span, stride, before + after) for dim, span, stride, before, after in axes]
    r.assign(out, TensorType(x.dtype, (*shape[:2], *lengths)))


@operator("ImageDecoder")
def image_decoder(r: Reporter, stream: Tensor, out: Tensor, *, pixel_format: str) -> None:
    require_choice(r, "pixel_format", pixel_format, "RGB", "BGR", "Grayscale")
    r.assign(out, TensorType(DType.UINT8, (r.opaque(), r.opaque(), 1 if pixel_format == "Grayscale" else 3)))


@operator("EfficientNMS_TRT", typed=True)
def efficient_suppression(
    r: Reporter,
    boxes: Tensor,
    scores: Tensor,
    anchors: Tensor | None,
    out_counts: Tensor,
    out_boxes: Tensor,
    out_scores: Tensor,
    out_classes: Tensor,
    *,
    max_output_boxes: int,
) -> None:
    """TensorRT's plugin. The boxes are shared by the classes, or have an axis for them; the results are padded."""
    dtype, (batch, count, classes) = r.same_dtype(boxes, scores), r.shape(scores, 3, "the scores have 3 axes")
    r.require(boxes.rank in (3, 4), "the boxes have 3 or 4 axes")
    same_shape(r, (*boxes.shape[:2], boxes.shape[-1]), (batch, count, 4), "each box has scores and 4 coordinates")
    broadcast_to(r, boxes.shape[2:-1], (classes,), "the boxes are shared, or there is one for each class")
    if anchors is not None:
        broadcast_to(r, r.shape(anchors, 3)[:1], (batch,), "the anchors are shared, or those of each image")
        same_shape(r, anchors.shape[1:], (count, 4), "there is one anchor for each box")
    r.require(max_output_boxes >= 1, "`max_output_boxes` is positive")
    r.assign(out_counts, TensorType(DType.INT32, (batch, 1)))
    r.assign(out_boxes, TensorType(dtype, (batch, max_output_boxes, 4)))
    r.assign(out_scores, TensorType(dtype, (batch, max_output_boxes)))
    r.assign(out_classes, TensorType(DType.INT32, (batch, max_output_boxes)))
