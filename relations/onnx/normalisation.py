"""Normalising operators: the result has the shape of the input."""

from collections.abc import Sequence

from relsolve import Reporter, Tensor, TensorType

from ..rules.layout import broadcast_to, same_shape
from .operands import dtype_of, operator, quotient


@operator("LayerNormalization", typed=True)
def layer_normalisation(
    r: Reporter,
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None,
    out: Tensor,
    out_statistics: Sequence[Tensor],
    *,
    axis: int = -1,
    stash_type: int = 1,
    opset: int,
) -> None:
    """Before the standard had it, onnxruntime's own gave the dtype of the scale."""
    r.assign(out, x.like() if opset >= 17 else x.like(scale.dtype))
    axis = _normalised_axes(r, x, axis, scale, bias)
    for statistic in out_statistics:
        r.assign(statistic, TensorType(dtype_of(r, stash_type), x.shape[:axis] + (1,) * (x.rank - axis)))


@operator("RMSNormalization")
def rms_normalisation(r: Reporter, x: Tensor, scale: Tensor, out: Tensor, *, axis: int) -> None:
    r.assign(out, x.like(scale.dtype))
    _normalised_axes(r, x, axis, scale)


@operator("SimplifiedLayerNormalization", typed=True)
def simplified_layer_normalisation(
    r: Reporter,
    x: Tensor,
    scale: Tensor,
    out: Tensor,
    out_inverse_deviation: Tensor | None,
    *,
    axis: int = -1,
    stash_type: int = 1,
) -> None:
    """onnxruntime's name for RMSNormalization, from before the standard had it."""
    rms_normalisation(r, x, scale, out, axis=axis)
    if out_inverse_deviation is not None:
        kept = x.shape[: r.axis(axis, x.rank)]
        r.assign(out_inverse_deviation, TensorType(dtype_of(r, stash_type), kept + (1,) * (x.rank - len(kept))))


def _normalised_axes(r: Reporter, x: Tensor, axis: int, *factors: Tensor | None) -> int:
    for factor in factors:
        if factor is not None:
            broadcast_to(r, factor.shape, x.shape, "the scale and the bias broadcast to the input")
    return r.axis(axis, x.rank)


@operator("InstanceNormalization")
def instance_normalisation(r: Reporter, x: Tensor, scale: Tensor, bias: Tensor, out: Tensor) -> None:
    r.assign(out, x.like())
    r.require(x.rank >= 2, "the input has a batch and channels")
    for factor in (scale, bias):
        same_shape(r, factor.shape, x.shape[1:2], "there is one scale and one bias for each channel")


@operator("BatchNormalization")
def batch_normalisation(
    r: Reporter,
    x: Tensor,
    factors: Sequence[Tensor],
    out: Tensor,
    out_statistics: Sequence[Tensor],
    *,
    opset: int,
    spatial: int = 1,
) -> None:
    """The factors are the scale, the bias, the mean and the variance. A vector has one channel."""
    r.assign(out, x.like())
    channels = (x.shape[1:2] if spatial or opset < 7 else x.shape[1:]) or (1,)
    for factor in factors:
        same_shape(r, factor.shape, channels, "there is one of each factor for each channel")
    for statistic in out_statistics:
        r.assign(statistic, TensorType(factors[-1].dtype, channels))


@operator("GroupNormalization")
def group_normalisation(
    r: Reporter, x: Tensor, scale: Tensor, bias: Tensor, out: Tensor, *, num_groups: int, opset: int
) -> None:
    """Before opset 21 the scale and the bias are those of a group."""
    r.assign(out, x.like())
    r.require(x.rank >= 2, "the input has a batch and channels")
    quotient(r, x.shape[1], num_groups, "the channels divide into groups")
    count, unit = (x.shape[1], "channel") if opset >= 21 else (num_groups, "group")
    for factor in (scale, bias):
        label = f"there is one scale and one bias for each {unit}"
        (given,) = r.shape(factor, 1, label)
        if not r.proves(given == count):
            r.require((given == count) | (r.tolerates() and given == 1), label, (given, count))


@operator("LRN")
def local_response_normalisation(r: Reporter, x: Tensor, out: Tensor, *, size: int) -> None:
    r.assign(out, x.like())
    r.require(size >= 1, "`size` is positive")
    r.require(x.rank >= 2, "the input has a batch and channels")


@operator("MeanVarianceNormalization", typed=True)
def mean_variance_normalisation(r: Reporter, x: Tensor, out: Tensor, *, axes: Sequence[int] = ()) -> None:
    """onnxruntime passes over the axes that the input lacks, as long as one is left."""
    r.assign(out, x.like())
    present = [axis for axis in axes if -x.rank <= axis < x.rank]
    if not (0 < len(present) < len(axes) and r.tolerates()):
        for axis in axes:
            r.axis(axis, x.rank)
