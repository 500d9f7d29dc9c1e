"""Activations and normalisations, fused with the additions around them."""

from collections.abc import Sequence

from relsolve import DType, Reporter, Tensor, TensorType, maximum

from ...rules.layout import broadcast_to
from ..elementwise import activation, gated_activation
from ..operands import quotient, require_shape
from ..quantisation import per_tensor
from .common import Options, known, last_dim, operator, require_any_shape

_PER_FEATURE = "there is one scale or bias for each feature"

operator("Gelu", "QuickGelu")(activation)


@operator("BiasGelu", "FastGelu")
def biased_activation(r: Reporter, x: Tensor, bias: Tensor | None, out: Tensor) -> None:
    r.assign(out, x.like())
    if bias is not None:
        r.same_dtype(x, bias)
        require_shape(r, bias, (last_dim(r, x),), _PER_FEATURE)


@operator("BiasAdd")
def bias_add(r: Reporter, x: Tensor, bias: Tensor, skip: Tensor, out: Tensor) -> None:
    biased_activation(r, x, bias, out)
    r.assign(skip.like(), x.like(), "the skip connection has the type of the input")


@operator("BiasSplitGelu")
def bias_split_gelu(r: Reporter, x: Tensor, bias: Tensor, out: Tensor) -> None:
    require_shape(r, bias, (last_dim(r, x),), _PER_FEATURE)
    swiglu(r, x, None, out)


@operator("SwiGLU")
def swiglu(r: Reporter, gate: Tensor, x: Tensor | None, out: Tensor) -> None:
    """One operand holds both halves."""
    if x is None:
        half = quotient(r, last_dim(r, gate), 2, "the features divide into a gate and a value")
        r.assign(out, TensorType(gate.dtype, (*gate.shape[:-1], half)))
    else:
        gated_activation(r, gate, x, out)


@operator("ScaledSiLU")
def scaled_activation(r: Reporter, x: Tensor, scale: Tensor | None, out: Tensor) -> None:
    r.assign(out, x.like())
    per_tensor(r, scale)


@operator("BiasSoftmax")
def bias_softmax(r: Reporter, x: Tensor, bias: Tensor, out: Tensor, *, axis: int = 1) -> None:
    r.assign(out, x.like())
    r.axis(axis, x.rank)
    broadcast_to(r, bias.shape, x.shape, "the bias broadcasts to the input")


@operator("GatedAdd")
def gated_add(r: Reporter, x: Tensor, y: Tensor, gate: Tensor, weights: Tensor | None, out: Tensor) -> None:
    """With weights, the gate of a row is projected from a vector."""
    gated_activation(r, y, x, out)
    width = 1 if weights is None else last_dim(r, gate)
    require_shape(r, gate, (*x.shape[:-1], width), "there is one gate for each row")
    require_shape(r, weights, (width, 1), "the weights project the gate to one number")


@operator("GatedRMSNorm")
def gated_normalisation(r: Reporter, x: Tensor, scale: Tensor, gate: Tensor, out: Tensor) -> None:
    gated_activation(r, gate, x, out)
    quotient(r, last_dim(r, x), r.shape(scale, 1)[0], "the features divide into groups as long as the scale")


@operator("BiasDropout")
def bias_dropout(r: Reporter, x: Tensor, bias: Tensor, others: Options, out: Tensor, out_mask: Tensor) -> None:
    r.assign(out, x.like())
    r.assign(out_mask, x.like(DType.BOOL))
    require_any_shape(r, bias, [x.shape[-1:], x.shape], "the bias has the shape of the input, or of its last axis")
    require_shape(r, others[0] if known(r, others, 3) else None, x.shape, "the residual has the shape of the input")


@operator("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def skip_layer_normalisation(
    r: Reporter,
    x: Tensor,
    skip: Tensor,
    scale: Tensor,
    biases: Options,
    out: Tensor,
    out_mean: Tensor,
    out_inverse_deviation: Tensor,
    out_sum: Tensor,
) -> None:
    r.assign(out, x.like(r.same_dtype(x, skip)))
    r.assign(out_sum, x.like())
    r.require(x.rank in (2, 3), "the input has 2 or 3 axes")
    shapes = [x.shape, x.shape[-2:], (1,) * (x.rank - 2) + x.shape[-2:]]
    if (
        x.rank == skip.rank == 3
        and not r.proves((skip.shape[0] == 1) | (skip.shape[0] == x.shape[0]))
        and r.tolerates()
    ):
        shapes.append((maximum(skip.shape[0], 1), *x.shape[1:]))  # onnxruntime cycles through a batch of any size
    require_any_shape(r, skip, shapes, "the skip connection has the shape of the input, or of one of its sequences")
    for factor in (scale, *known(r, biases, 2)):
        require_shape(r, factor, x.shape[-1:], _PER_FEATURE)
    for statistic in (out_mean, out_inverse_deviation):
        r.assign(statistic, TensorType(DType.FLOAT32, (*x.shape[:-1], 1)))


@operator("GroupNorm", "SkipGroupNorm")
def group_normalisation(
    r: Reporter,
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    skip: Tensor | None,
    skip_bias: Tensor | None,
    outs: Sequence[Tensor],
    *,
    groups: int,
    channels_last: int = 1,
) -> None:
    for out in outs:
        r.assign(out, x.like())
    batch, channels = r.shape(x, 4)[0], x.shape[-1 if channels_last else 1]
    quotient(r, channels, groups, "the channels divide into groups")
    for factor in (scale, bias, skip_bias):
        require_shape(r, factor, (channels,), "there is one scale or bias for each channel")
    shapes = [x.shape, (batch, 1, 1, channels), (batch, channels, 1, 1), (batch, channels)]
    require_any_shape(r, skip, shapes, "the skip connection has the shape of the input, or of one of its pixels")
