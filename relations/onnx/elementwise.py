"""Operators that work element by element."""

from collections.abc import Callable, Sequence

from relsolve import DType, Reporter, Shape, Tensor, TensorType, Type

from ..rules.layout import broadcast_to, broadcasts_to, same_shape
from ..values import computed, scalars
from ..values.bounds.counts import has_no_zero
from ..values.bounds.probe import is_informed
from .operands import dtype_of, operator, scalar

_SHAPE_PRESERVING = """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid
    HardSwish LeakyRelu Log1p Mish Reciprocal Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh
    ThresholdedRelu"""
_OF_ONNXRUNTIME = "Affine ImageScaler ParametricSoftplus Scale ScaledTanh"


@operator(*_SHAPE_PRESERVING.split(), *_OF_ONNXRUNTIME.split())
def activation(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like())


@operator("GeGLU", "SwiGLU")
def gated_activation(r: Reporter, gate: Tensor, x: Tensor, out: Tensor) -> None:
    r.assign(gate.like(), x.like(), "the gate and the value have one shape")
    r.assign(out, x.like())


@operator("IsInf", "IsNaN", "RegexFullMatch")
def predicate(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like(DType.BOOL))


@operator("Identity", "MemcpyFromHost", "MemcpyToHost")
def identity(r: Reporter, x: Type, out: Type) -> None:
    r.assign(out, x)


def _unary(compute: scalars.Compute) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, out: Tensor) -> None:
        r.assign(out, computed.elementwise(r, compute, (x,), x.dtype, x.shape) if is_informed(x) else x.like())

    return rule


def _require_divisor(r: Reporter, divisor: Tensor) -> None:
    """No integer is divided by 0."""
    if not isinstance(divisor.dtype, DType) or not divisor.dtype.is_integer:
        return
    for value in dict.fromkeys(divisor.values or [None]):
        if value is not None:
            r.require(value != 0, "the divisor is not 0")
        elif not has_no_zero(r, divisor):
            r.gap("its divisor depends on data", on=[divisor])


def _binary(compute: scalars.Compute, result: DType | None = None) -> Callable[..., None]:
    def rule(r: Reporter, a: Tensor, b: Tensor, out: Tensor, *, axis: int | None = None) -> None:
        """Before opset 7, `axis` lines the second operand up from the front, and the first has the result's shape."""
        dtype = r.same_dtype(a, b)
        shape = r.broadcast(a.shape, b.shape) if axis is None else a.shape
        if compute is scalars.divide:
            _require_divisor(r, b)
        r.assign(
            out, computed.elementwise(r, compute, (a, b), result or dtype, shape) if axis is None else a.like(result)
        )

    return rule


operator("Abs")(_unary(scalars.absolute))
operator("Neg")(_unary(scalars.negative))
operator("Relu")(_unary(scalars.positive_part))
operator("Sign")(_unary(scalars.sign))
operator("Not")(_unary(scalars.logical_not))
operator("Floor")(_unary(scalars.floor))
operator("Ceil")(_unary(scalars.ceil))
operator("Round")(_unary(scalars.nearest))
operator("Log")(_unary(scalars.logarithm))
operator("Sqrt")(_unary(scalars.square_root))
operator("Add")(_binary(scalars.add))
operator("Sub")(_binary(scalars.subtract))
operator("Mul")(_binary(scalars.multiply))
operator("Div")(_binary(scalars.divide))
operator("And")(_binary(scalars.logical_and))
operator("Or")(_binary(scalars.logical_or))
operator("Xor")(_binary(scalars.logical_xor))
operator("Equal")(_binary(scalars.equal, DType.BOOL))
operator("Less")(_binary(scalars.less, DType.BOOL))
operator("LessOrEqual")(_binary(scalars.less_equal, DType.BOOL))
operator("Greater")(_binary(scalars.greater, DType.BOOL))
operator("GreaterOrEqual")(_binary(scalars.greater_equal, DType.BOOL))


@operator("BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "StringConcat", "Sum", "Mean")
def broadcasting(r: Reporter, operands: Sequence[Tensor], out: Tensor, *, opset: int) -> None:
    r.assign(out, TensorType(r.same_dtype(*operands), _common_shape(r, operands, opset)))


def _common_shape(r: Reporter, operands: Sequence[Tensor], opset: int) -> Shape:
    """Operators of any number of operands broadcast only from opset 8 on."""
    for each in operands if opset < 8 else ():
        same_shape(r, operands[0].shape, each.shape, "the operands have one shape")
    return r.broadcast(*[each.shape for each in operands])


def _extreme(compute: scalars.Compute) -> Callable[..., None]:
    def rule(r: Reporter, operands: Sequence[Tensor], out: Tensor, *, opset: int) -> None:
        shape = _common_shape(r, operands, opset)
        r.assign(out, computed.elementwise(r, compute, operands, r.same_dtype(*operands), shape))

    return rule


operator("Min")(_extreme(scalars.least))
operator("Max")(_extreme(scalars.greatest))


@operator("Mod")
def mod(r: Reporter, a: Tensor, b: Tensor, out: Tensor, *, fmod: int, opset: int) -> None:
    """With `fmod` the remainder has the sign of the dividend, and otherwise that of the divisor."""
    shape = r.broadcast(a.shape, b.shape)
    _require_divisor(r, b)
    if opset < 28 and not fmod and isinstance(a.dtype, DType):
        r.require(a.dtype.is_integer, "`fmod` is set for floats")
    compute = scalars.truncated_remainder if fmod else scalars.remainder
    r.assign(out, computed.elementwise(r, compute, (a, b), r.same_dtype(a, b), shape))


@operator("Pow")
def power(r: Reporter, base: Tensor, exponent: Tensor, out: Tensor, *, axis: int | None = None) -> None:
    if axis is not None:
        r.assign(out, base.like())
        return
    shape = r.broadcast(base.shape, exponent.shape)
    r.assign(out, computed.elementwise(r, scalars.power, (base, exponent), base.dtype, shape))


@operator("PRelu")
def prelu(r: Reporter, x: Tensor, slope: Tensor, out: Tensor, *, opset: int) -> None:
    """onnxruntime also broadcasts the input to the slope."""
    if opset < 7 or broadcasts_to(r, slope.shape, x.shape):
        r.assign(out, x.like())
    elif r.tolerates():
        r.assign(out, TensorType(x.dtype, r.broadcast(x.shape, slope.shape)))
    else:
        broadcast_to(r, slope.shape, x.shape, "the slope broadcasts to the input")
        r.assign(out, x.like())


@operator("Where")
def where(r: Reporter, test: Tensor, a: Tensor, b: Tensor, out: Tensor) -> None:
    shape = r.broadcast(test.shape, a.shape, b.shape)
    r.same_dtype(a, b)
    r.assign(out, computed.where(r, test, a, b, shape))


@operator("Clip")
def clip(r: Reporter, x: Tensor, low: Tensor | None, high: Tensor | None, out: Tensor, *, opset: int) -> None:
    """Before opset 11 the limits are attributes."""
    for limit in filter(None, (low, high)):
        scalar(r, limit)
    r.assign(out, x.like() if not x.ranked or opset < 11 else computed.clip(r, x, low, high, x.shape))


@operator("Cast")
def cast(r: Reporter, x: Tensor, out: Tensor, *, to: int | str) -> None:
    """The first opset names the dtype in words."""
    r.assign(out, x.like(r.solver.fresh()) if isinstance(to, str) else computed.cast(r, x, dtype_of(r, to)))


@operator("CastLike")
def cast_like(r: Reporter, x: Tensor, like: Tensor, out: Tensor) -> None:
    r.assign(out, computed.cast(r, x, r.known_dtype(like)))


@operator("BitCast")
def bit_cast(r: Reporter, x: Tensor, out: Tensor, *, to: int) -> None:
    dtype = dtype_of(r, to)
    r.assign(out, x.like(dtype))
    r.require(r.known_dtype(x).bits == dtype.bits, "the dtypes have one width")


@operator("Dropout")
def dropout(
    r: Reporter, x: Tensor, ratio: Tensor | None, training: Tensor | None, out: Tensor, out_mask: Tensor, *, opset: int
) -> None:
    for option in (ratio, training):
        if option is not None:
            scalar(r, option)
    r.assign(out, x.like())
    r.assign(out_mask, x.like(DType.BOOL if opset >= 10 else None))
