"""Quantised forms of standard operators. Each operand is followed by its scale and its zero point."""

from collections.abc import Sequence

from relsolve import Reporter, Tensor, TensorType

from ...rules import layout
from ..quantisation import dequantise, per_tensor, quantise
from .common import Options, known, operator

operator("QuantizeLinear")(quantise)
operator("DequantizeLinear")(dequantise)


@operator("QLinearLeakyRelu", "QLinearSigmoid")
def activation(r: Reporter, x: Tensor, parameters: Options, out: Tensor) -> None:
    r.assign(out, x.like())
    per_tensor(r, *known(r, parameters, 4))


@operator("QLinearSoftmax")
def softmax(r: Reporter, x: Tensor, parameters: Options, out: Tensor, *, axis: int = -1) -> None:
    activation(r, x, parameters, out)
    r.axis(axis, x.rank)


@operator("QLinearAdd", "QLinearMul")
def arithmetic(
    r: Reporter, a: Tensor, a_scale: Tensor, a_zero: Tensor | None, b: Tensor, parameters: Options, out: Tensor
) -> None:
    r.assign(out, TensorType(r.same_dtype(a, b), r.broadcast(a.shape, b.shape)))
    per_tensor(r, a_scale, a_zero, *known(r, parameters, 4))


@operator("QLinearWhere")
def where(
    r: Reporter, test: Tensor, a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, parameters: Options, out: Tensor
) -> None:
    r.assign(out, TensorType(r.same_dtype(a, b), r.broadcast(test.shape, a.shape, b.shape)))
    per_tensor(r, a_scale, a_zero, *known(r, parameters, 4))


@operator("QLinearConcat")
def concat(r: Reporter, scale: Tensor, zero: Tensor, triples: Sequence[Tensor], out: Tensor, *, axis: int) -> None:
    r.require(len(triples) >= 3 and len(triples) % 3 == 0, "each part comes with a scale and a zero point")
    parts = triples[::3]
    r.assign(out, TensorType(r.same_dtype(zero, *parts), layout.concat(r, [part.shape for part in parts], axis)))
    per_tensor(r, scale, zero, *triples[1::3], *triples[2::3])


@operator("QLinearReduceMean")
def reduce_mean(
    r: Reporter, x: Tensor, parameters: Options, out: Tensor, *, axes: Sequence[int], keepdims: int
) -> None:
    r.assign(out, TensorType(x.dtype, layout.reduce(r, x.shape, axes or range(x.rank), keep=bool(keepdims))))
    per_tensor(r, *known(r, parameters, 4))
