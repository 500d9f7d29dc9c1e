"""Quantising, and arithmetic on quantised tensors."""

from collections.abc import Sequence
from typing import Any

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, ceildiv

from ..rules import linear
from ..rules.layout import broadcast_to, replaced, same_shape
from .operands import dtype_of, operator, require_shape, scalar
from .windows import convolved


def per_tensor(r: Reporter, *parameters: Tensor | None) -> None:
    """Each scale or zero point that is given is one number."""
    for parameter in filter(None, parameters):
        scalar(r, parameter)


def per_channel(r: Reporter, channels: Dim, *parameters: Tensor | None) -> None:
    """Each scale or zero point that is given is one number, or one for each channel."""
    for parameter in filter(None, parameters):
        broadcast_to(r, parameter.shape, (channels,), "there is one scale and zero point, or one for each channel")


def per_line(r: Reporter, matrices: Shape, axis: int, *parameters: Tensor | None) -> None:
    """Each is one number, or one for each row (`axis` -2) or column (`axis` -1) of the matrices.

    A vector serves the columns of one matrix only, and not of a stack.
    """
    lines = (1, *matrices)[axis]
    for parameter in filter(None, parameters):
        if parameter.rank <= 1:
            per_channel(r, 1 if axis == -1 and len(matrices) > 2 else lines, parameter)
        else:
            target = (*matrices[:-2], *((lines, 1) if axis == -2 else (1, lines)))
            compare = same_shape if axis == -1 else broadcast_to
            compare(r, parameter.shape, target, "scales and zero points follow the rows or the columns")


def _require_granularity(r: Reporter, x: Tensor, scale: Tensor, zero: Tensor | None, axis: int, block: int) -> None:
    """There is one scale for the tensor, or one for each place on the axis, or one for each block along it."""
    r.require(block >= 0, "`block_size` is not negative")
    if scale.rank <= 1 and all(r.proves(dim == 1) for dim in scale.shape):
        per_tensor(r, zero)
        return
    if block:
        axis = r.axis(axis, x.rank)
        blocks = replaced(x.shape, axis, ceildiv(x.shape[axis], block))
        require_shape(r, scale, blocks, "there is one scale for each block")
    else:
        per_channel(r, x.shape[axis] if -x.rank <= axis < x.rank else 1, scale)
    if zero is not None and zero.rank == 0:
        per_tensor(r, scale)
    else:
        require_shape(r, zero, scale.shape, "there is one zero point for each scale")


@operator("QuantizeLinear")
def quantise(
    r: Reporter,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None,
    out: Tensor,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> None:
    dtype = dtype_of(r, output_dtype) if output_dtype else DType.UINT8 if zero is None else zero.dtype
    if zero is not None:
        r.assign(zero.like(), zero.like(dtype), "the zero point has the dtype of the result")
    r.assign(out, x.like(dtype))
    _require_granularity(r, x, scale, zero, axis, block_size)


@operator("DequantizeLinear")
def dequantise(
    r: Reporter,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None,
    out: Tensor,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> None:
    r.assign(out, x.like(dtype_of(r, output_dtype) if output_dtype else scale.dtype))
    _require_granularity(r, x, scale, zero, axis, block_size)


@operator("DynamicQuantizeLinear")
def dynamic_quantise(r: Reporter, x: Tensor, out: Tensor, out_scale: Tensor, out_zero: Tensor) -> None:
    r.assign(out, x.like(DType.UINT8))
    r.assign(out_scale, TensorType(DType.FLOAT32, ()))
    r.assign(out_zero, TensorType(DType.UINT8, ()))


def quantised_product(
    r: Reporter, a: Tensor, b: Tensor, of_a: Sequence[Tensor | None], of_b: Sequence[Tensor | None]
) -> Shape:
    """The shape of a product of matrices that have these scales and zero points."""
    shape = linear.matmul(r, a.shape, b.shape)
    per_line(r, a.shape, -2, *of_a)
    per_line(r, b.shape, -1, *of_b)
    return shape


@operator("MatMulInteger")
def matmul_integer(
    r: Reporter, a: Tensor, b: Tensor, a_zero: Tensor | None, b_zero: Tensor | None, out: Tensor
) -> None:
    r.assign(out, TensorType(DType.INT32, quantised_product(r, a, b, [a_zero], [b_zero])))


@operator("QLinearMatMul")
def quantised_matmul(
    r: Reporter,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    out: Tensor,
) -> None:
    r.assign(out, TensorType(zero.dtype, quantised_product(r, a, b, [a_scale, a_zero], [b_scale, b_zero])))


@operator("ConvInteger")
def conv_integer(
    r: Reporter, x: Tensor, w: Tensor, x_zero: Tensor | None, w_zero: Tensor | None, out: Tensor, **attrs: Any
) -> None:
    r.assign(out, TensorType(DType.INT32, convolved(r, x, w, None, attrs)))
    per_tensor(r, x_zero)
    per_channel(r, w.shape[0], w_zero)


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
    **attrs: Any,
) -> None:
    r.assign(out, TensorType(zero.dtype, convolved(r, x, w, bias, attrs)))
    per_tensor(r, x_scale, x_zero, scale, zero)
    per_channel(r, w.shape[0], w_scale, w_zero)
