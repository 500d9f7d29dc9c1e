"""Fused and quantised convolution and pooling, with the channels first or last."""

from collections.abc import Callable, Sequence
from typing import TypedDict, Unpack

from relsolve import Reporter, Shape, Tensor, TensorType

from ..operands import as_operand, require_shape
from ..quantisation import per_channel, per_tensor
from ..windows import convolved, pooled
from .common import Options, known, operator


class Window(TypedDict, total=False):
    """The attributes that say how windows lie."""

    auto_pad: str
    ceil_mode: int
    dilations: Sequence[int]
    group: int
    kernel_shape: Sequence[int]
    pads: Sequence[int]
    strides: Sequence[int]


def channels_first(r: Reporter, x: Tensor, channels_last: int) -> Tensor:
    """The input as the standard operators take it."""
    r.require(x.rank >= 3, "the input has a spatial axis")
    return as_operand(TensorType(x.dtype, (x.shape[0], x.shape[-1], *x.shape[1:-1]))) if channels_last else x


def laid_out(shape: Shape, channels_last: int) -> Shape:
    """A result of the standard operators, in the layout that is asked for."""
    return (shape[0], *shape[2:], shape[1]) if channels_last else shape


def fused_conv(*, channels_last: bool, weights_too: bool = False) -> Callable[..., None]:
    """The rule of a convolution in one layout, to whose result another operand may be added."""

    def conv(
        r: Reporter,
        x: Tensor,
        w: Tensor,
        bias: Tensor | None,
        skip: Tensor | None,
        out: Tensor,
        **attrs: Unpack[Window],
    ) -> None:
        image, filters = channels_first(r, x, channels_last), channels_first(r, w, weights_too)
        shape = laid_out(convolved(r, image, filters, bias, dict(attrs)), channels_last)
        r.assign(out, TensorType(r.same_dtype(x, w), shape))
        require_shape(r, skip, shape, "what is added has the shape of the result")

    return conv


operator("FusedConv")(fused_conv(channels_last=False))
operator("NhwcFusedConv")(fused_conv(channels_last=True))
operator("NhwcConv")(fused_conv(channels_last=True, weights_too=True))


@operator("QLinearConv")
def quantised_conv(
    r: Reporter,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None,
    out: Tensor,
    *,
    channels_last: int = 0,
    **attrs: Unpack[Window],
) -> None:
    shape = convolved(r, channels_first(r, x, channels_last), w, bias, dict(attrs))
    r.assign(out, TensorType(zero.dtype, laid_out(shape, channels_last)))
    per_tensor(r, x_scale, x_zero, scale, zero)
    per_channel(r, w.shape[0], w_scale, w_zero)


@operator("QLinearAveragePool")
def quantised_pool(
    r: Reporter, x: Tensor, parameters: Options, out: Tensor, *, channels_last: int = 0, **attrs: Unpack[Window]
) -> None:
    shape = pooled(r, channels_first(r, x, channels_last), dict(attrs))
    r.assign(out, TensorType(x.dtype, laid_out(shape, channels_last)))
    per_tensor(r, *known(r, parameters, 4))


@operator("NhwcMaxPool")
def max_pool(r: Reporter, x: Tensor, out: Tensor, **attrs: Unpack[Window]) -> None:
    r.assign(out, TensorType(x.dtype, laid_out(pooled(r, channels_first(r, x, True), dict(attrs)), True)))


@operator("QLinearGlobalAveragePool")
def quantised_global_pool(r: Reporter, x: Tensor, parameters: Options, out: Tensor, *, channels_last: int = 0) -> None:
    batch, channels, *sizes = channels_first(r, x, channels_last).shape
    r.assign(out, TensorType(x.dtype, laid_out((batch, channels, *[1] * len(sizes)), channels_last)))
    per_tensor(r, *known(r, parameters, 4))
