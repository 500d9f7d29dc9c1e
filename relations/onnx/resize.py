"""Resizing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from relsolve import Dim, DType, Reporter, Tensor, TensorType

from ..rules.layout import distinct_axes
from ..values import numbers
from .operands import data_dependent, elements, operator, size, unknown_shape


def _scaled(r: Reporter, dim: Dim, scale: Any) -> Dim:
    """onnxruntime multiplies in float32, and rounds down."""
    if isinstance(scale, float):
        r.require(scale > 0, "scales are positive")
        if scale == 1:
            return dim
    length = None if scale is None else numbers.scaled(r, dim, scale, DType.FLOAT32)
    if length is None:
        return data_dependent(r) if scale is None else r.opaque(on=[dim])
    return length


def _fitted(r: Reporter, dims: Sequence[Dim], box: Sequence[Any], policy: str) -> list[Dim]:
    """One scale for all the axes, so that the result fits in the box, or covers it."""
    r.require(policy in ("not_larger", "not_smaller"), "the policy is stretch, not_larger or not_smaller")
    if not all(type(each) is int and each > 0 for each in (*dims, *box)):
        if not all(each is not None and r.proves(each >= 1) for each in (*dims, *box)):
            r.gap("it may be given an empty axis to keep the ratio of")
        return [data_dependent(r) if any(each is None for each in box) else r.opaque(on=[*dims, *box]) for _ in dims]
    sizes = np.array(dims, np.float32)
    scale = (np.min if policy == "not_larger" else np.max)(np.array(box, np.float32) / sizes)
    return [int(float(length) + 0.5) for length in scale * sizes]


def _is_given(r: Reporter, operand: Tensor | None) -> bool:
    """An empty tensor stands for an operand that is left out."""
    return operand is not None and not (operand.ranked and any(r.proves(dim == 0) for dim in operand.shape))


@operator("Resize", "Upsample")
def resize(
    r: Reporter,
    x: Tensor,
    second: Tensor | None,
    factors: Tensor | None,
    sizes: Tensor | None,
    out: Tensor,
    *,
    opset: int,
    scales: Sequence[float] | None = None,
    height_scale: float | None = None,
    width_scale: float = 1.0,
    axes: Sequence[int] | None = None,
    keep_aspect_ratio_policy: str = "stretch",
) -> None:
    """The second input holds the scales up to opset 10, and from then on a region, which onnxruntime's sizes ignore."""
    factors = second if opset <= 10 else factors
    if height_scale is not None:  # the first Upsample
        scales = (1.0, 1.0, height_scale, width_scale)
    by_size = _is_given(r, sizes)
    operand = sizes if by_size else factors
    if operand is None and scales is None:
        r.fail("it has scales or sizes")
    if not x.ranked and axes is None and (listed := scales or (operand and elements(r, operand))):
        r.shape(x, len(listed))
    named = distinct_axes(r, axes or range(x.rank), x.rank)
    given = (
        scales if operand is None else elements(r, operand, None if by_size and _is_given(r, factors) else len(named))
    )
    if given is None:
        r.assign(out, unknown_shape(r, x.dtype, x.rank))
        return
    r.require(len(given) == len(named), "there is one scale or size for each axis")
    dims = [x.shape[axis] for axis in named]
    if not by_size:
        if opset < 10:
            r.require(not any(isinstance(scale, float) and scale < 1 for scale in given), "scales are at least 1")
        lengths = [_scaled(r, dim, scale) for dim, scale in zip(dims, given, strict=True)]
    elif keep_aspect_ratio_policy != "stretch":
        # onnxruntime overlooks negative axes here, and so gives other sizes than the specification.
        box = [None] * len(given) if min(axes or [0]) < 0 else given
        lengths = _fitted(r, dims, box, keep_aspect_ratio_policy)
    else:
        lengths = [size(r, length) for length in given]  # type: ignore[arg-type]
        for dim, length in zip(dims, lengths, strict=True):
            if dim is not length:
                r.require((dim >= 1) | (length == 0), "an empty axis stays empty")
                r.require((length >= 1) | (dim == 0), "scales are positive")
    shape = list(x.shape)
    for axis, length in zip(named, lengths, strict=True):
        shape[axis] = length
    r.assign(out, TensorType(x.dtype, shape))
