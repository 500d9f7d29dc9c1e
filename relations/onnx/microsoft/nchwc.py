"""`com.microsoft.nchwc`: channels in blocks, which onnxruntime writes at its highest level of optimisation."""

from collections.abc import Callable, Sequence
from typing import Unpack

from relsolve import Reporter, Tensor, TensorType, relation

from ..operands import Rule
from ..windows import global_pool, pooled
from .windows import Window, channels_first, fused_conv, laid_out

_LARGEST_BLOCK = 16


def _operator(*op_types: str) -> Callable[[Rule], Rule]:
    return relation(*[f"com.microsoft.nchwc.{op_type}" for op_type in op_types], typed=True)


_operator("Conv")(fused_conv(channels_last=False))
_operator("GlobalAveragePool", "GlobalMaxPool")(global_pool)


@_operator("AveragePool", "MaxPool")
def pool(r: Reporter, x: Tensor, out: Tensor, **attrs: Unpack[Window]) -> None:
    r.assign(out, TensorType(x.dtype, pooled(r, x, dict(attrs))))


@_operator("ReorderInput")
def reorder_input(r: Reporter, x: Tensor, out: Tensor, *, channels_last: int = 0) -> None:
    """The channels are padded to whole blocks, whose size is a power of 2 that depends on the processor."""
    batch, channels, *sizes = channels_first(r, x, channels_last).shape
    if not r.proves(channels % _LARGEST_BLOCK == 0):
        channels = r.opaque(at_least=channels, at_most=channels + _LARGEST_BLOCK - 1, on=())
    r.assign(out, TensorType(x.dtype, (batch, channels, *sizes)))


@_operator("ReorderOutput")
def reorder_output(r: Reporter, x: Tensor, out: Tensor, *, channels: int, channels_last: int = 0) -> None:
    batch, padded, *sizes = channels_first(r, x, False).shape
    r.require((channels >= 1) & (channels <= padded), "the input has the channels that are asked for")
    r.assign(out, TensorType(x.dtype, laid_out((batch, channels, *sizes), channels_last)))


@_operator("Upsample")
def upsample(r: Reporter, x: Tensor, out: Tensor, *, scales: Sequence[int]) -> None:
    r.require(min(scales, default=0) >= 1, "scales are positive")
    shape = r.shape(x, len(scales), "there is one scale for each axis")
    r.assign(out, TensorType(x.dtype, [dim * scale for dim, scale in zip(shape, scales, strict=True)]))
