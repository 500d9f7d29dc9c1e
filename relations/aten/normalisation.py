"""Normalisation, and softmax."""

import math
from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, Type, product, same

from ..checks import FLOATING, INEXACT
from ..rules import layout
from .common import axis_of, give_all, is_empty, one_dtype, operand, operator, require_dtype, require_filled, tensor


@operator("softmax _softmax _safe_softmax special_softmax log_softmax _log_softmax special_log_softmax")
def softmax(
    r: Reporter, x: Tensor, out: Tensor, *, dim: int, dtype: DType | None = None, half_to_float: bool = False
) -> None:
    axis_of(r, x, dim)
    result = operand(x.like(DType.FLOAT32 if half_to_float else dtype))
    one_dtype(r, FLOATING, result)
    r.assign(out, result)


def _statistics_dtype(r: Reporter, x: Tensor, *parameters: Tensor | None) -> DType:
    """The dtype of the parameters, which is that of `x`, or float32 beside 16-bit floats."""
    dtype = FLOATING.check(r, r.known_dtype(x))
    given = [each for each in parameters if each is not None]
    for each in given:
        require_dtype(r, each, "the parameters are", dtype, *[DType.FLOAT32] * (dtype.bits == 16))
    return r.known_dtype(given[0]) if given else dtype


def _leading_axes(r: Reporter, x: Tensor, normalized_shape: Sequence[Dim], *parameters: Tensor | None) -> Shape:
    """The axes before those that are normalised."""
    shape = tuple(normalized_shape)
    r.require(1 <= len(shape) <= x.rank, "the input has the axes that are normalised")
    layout.same_shape(r, x.shape[-len(shape) :], shape, "the input ends in the shape that is normalised")
    for each in parameters:
        if each is not None:
            layout.same_shape(r, each.shape, shape, "the parameters have the shape that is normalised")
    return x.shape[: -len(shape)]


@operator("layer_norm")
def layer_norm(
    r: Reporter, x: Tensor, weight: Tensor | None, bias: Tensor | None, out: Tensor, *, normalized_shape: Sequence[Dim]
) -> None:
    _statistics_dtype(r, x, weight, bias)
    _leading_axes(r, x, normalized_shape, weight, bias)
    r.assign(out, x.like())


@operator("native_layer_norm")
def native_layer_norm(
    r: Reporter, x: Tensor, weight: Tensor | None, bias: Tensor | None, out: Type, *, normalized_shape: Sequence[Dim]
) -> None:
    shape = _leading_axes(r, x, normalized_shape, weight, bias) + (1,) * len(normalized_shape)
    statistic = tensor(_statistics_dtype(r, x, weight, bias), shape)
    give_all(r, out, x.like(), statistic, statistic)


@operator("rms_norm")
def rms_norm(r: Reporter, x: Tensor, weight: Tensor | None, out: Tensor, *, normalized_shape: Sequence[Dim]) -> None:
    _leading_axes(r, x, normalized_shape, weight)
    r.assign(out, x.like())


def _channels(r: Reporter, x: Tensor, *parameters: Tensor | None, unless: Shape = ()) -> TensorType:
    """Each parameter has one element for each channel. Return the type of such a parameter."""
    r.require(x.rank >= 2, "the input has a batch and channels")
    for each in parameters:
        if each is not None and not same(count := product(each.shape), x.shape[1]):
            agree = (x.shape[1] == count) | is_empty(unless)
            r.require(agree, "the parameters have one element for each channel", (x.shape[1], count), (1, 0))
    return TensorType(_statistics_dtype(r, x, *parameters), (x.shape[1],))


@operator("batch_norm")
def batch_norm(
    r: Reporter,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    out: Tensor,
    *,
    training: bool = False,
) -> None:
    r.require(training or None not in (running_mean, running_var), "running statistics are given, unless in training")
    r.assign(out, x.like())
    for each in filter(None, (weight, bias)):
        require_filled(r, each.shape, "there is a channel")
    if not r.proves(is_empty(x.shape)):
        _channels(r, x, weight, bias, running_mean, running_var, unless=x.shape)


def _batch_statistic(r: Reporter, x: Tensor, *parameters: Tensor | None, training: bool) -> TensorType:
    """The batch's mean or spread, which is empty unless in training."""
    statistic = _channels(r, x, *parameters)
    require_filled(r, x.shape if training else (), "the batch has elements")
    return statistic if training else TensorType(statistic.dtype, (0,))


@operator("native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training")
def native_batch_norm(
    r: Reporter,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    out: Type,
    *,
    training: bool = False,
) -> None:
    statistic = _batch_statistic(r, x, weight, bias, running_mean, running_var, training=training)
    give_all(r, out, x.like(), statistic, statistic)


@operator("_native_batch_norm_legit_functional")
def functional_batch_norm(
    r: Reporter,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    out: Type,
    *,
    training: bool,
) -> None:
    """It gives the new running statistics too."""
    statistic = _batch_statistic(r, x, weight, bias, running_mean, running_var, training=training)
    give_all(r, out, x.like(), statistic, statistic, running_mean.like(), running_var.like())


def _grouped(r: Reporter, x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: Dim) -> TensorType:
    """The type of the mean, and of the spread."""
    parameter = _channels(r, x, weight, bias)
    r.require_at_least(groups, 1, "there is a group")
    r.assert_eq(x.shape[1] % groups, 0, "the channels divide into groups")
    return TensorType(parameter.dtype, (x.shape[0], groups))


@operator("group_norm")
def group_norm(
    r: Reporter, x: Tensor, weight: Tensor | None, bias: Tensor | None, out: Tensor, *, num_groups: Dim
) -> None:
    _grouped(r, x, weight, bias, num_groups)
    r.assign(out, x.like())


@operator("native_group_norm")
def native_group_norm(
    r: Reporter,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    out: Type,
    *,
    N: Dim,
    C: Dim,
    HxW: Dim,
    group: Dim,
) -> None:
    statistic = _grouped(r, tensor(x.dtype, (N, C, HxW)), weight, bias, group)
    r.assert_eq(product(x.shape), N * C * HxW, "the input has the sizes that are stated")
    give_all(r, out, x.like(), statistic, statistic)


@operator("instance_norm")
def instance_norm(
    r: Reporter,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    out: Tensor,
    *,
    use_input_stats: bool = True,
) -> None:
    r.require(x.rank >= 2, "the input has a batch and channels")
    mean, variance = (each and operand(each.like((weight or x).dtype)) for each in (running_mean, running_var))
    if any(each.dtype is not (weight or x).dtype for each in filter(None, (running_mean, running_var))):
        r.gap("its statistics have another dtype, which only some kernels allow")
    batch_norm(r, x, weight, bias, mean, variance, out, training=use_input_stats)
    # Each instance becomes channels of one batch.
    for each in filter(None, (mean, variance)):
        r.require((product(each.shape) == x.shape[1]) | (x.shape[0] == 0), "the statistics have the input's channels")
    if weight or bias:
        require_filled(r, x.shape[:1], "the batch is not empty")


def _weight_norms(r: Reporter, v: Tensor, dim: int) -> Shape:
    """The norm is over every axis but one, or over all if that is -1."""
    return () if dim == -1 else layout.replaced((1,) * v.rank, r.axis(dim, v.rank), v.shape[dim])


@operator("norm_except_dim")
def norm_except_dim(r: Reporter, v: Tensor, out: Tensor, *, pow: int = 2, dim: int = 0) -> None:
    r.assign(out, TensorType(v.dtype, _weight_norms(r, v, dim)))


@operator("_weight_norm")
def weight_norm(r: Reporter, v: Tensor, g: Tensor, out: Tensor, *, dim: int = 0) -> None:
    r.assign(out, TensorType(v.dtype, r.broadcast(v.shape, g.shape)))


@operator("_weight_norm_interface")
def weight_norm_and_norms(r: Reporter, v: Tensor, g: Tensor, out: Type, *, dim: int = 0) -> None:
    give_all(r, out, v.like(), g.like(DType.FLOAT32 if r.known_dtype(g).bits == 16 else None))


@operator("renorm renorm_")
def renorm(r: Reporter, x: Tensor, out: Tensor, *, p: float, dim: int, maxnorm: float) -> None:
    r.require(x.rank >= 2, "the input has at least 2 axes")
    others = layout.replaced(x.shape, r.axis(dim, x.rank))
    require_filled(r, others if p == math.inf else (), "a reduced axis is not empty")
    r.assign(out, x.like(one_dtype(r, INEXACT, x)))


@operator("prelu")
def prelu(r: Reporter, x: Tensor, weight: Tensor, out: Tensor) -> None:
    r.require(weight.rank <= 1, "the slopes are a vector")
    layout.broadcast_to(r, weight.shape, x.shape[1:2] or (1,), "there is one slope, or one for each channel")
    r.assign(out, x.like(one_dtype(r, FLOATING, x, weight)))


@operator("glu")
def glu(r: Reporter, x: Tensor, out: Tensor, *, dim: int = -1) -> None:
    axis = r.axis(dim, x.rank)
    r.assert_eq(x.shape[axis] % 2, 0, "the axis divides into halves")
    r.assign(out, TensorType(one_dtype(r, FLOATING, x), layout.replaced(x.shape, axis, x.shape[axis] // 2)))
