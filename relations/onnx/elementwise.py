"""Operators that work element by element."""

import math
import operator as python
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from relsolve import (
    Cond,
    Dim,
    DType,
    Expr,
    Reporter,
    Shape,
    Tensor,
    TensorType,
    Type,
    if_else,
    maximum,
    minimum,
    negate,
    same,
)

from ..rules.layout import broadcast_to, same_shape
from . import numbers
from .operands import dtype_of, operator, scalar
from .values import elementwise, extent, small_count, spread

_SHAPE_PRESERVING = """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid
    HardSwish LeakyRelu Log Log1p Mish Reciprocal Round Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh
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


def _on_integers(compute: Callable[[Dim], Dim]) -> Callable[[Reporter, Any, Any], Any]:
    return lambda r, dtype, value: numbers.wrapped(r, r.simplify(compute(value)), dtype) if dtype.is_integer else None


def _square_root(r: Reporter, dtype: DType, value: Any) -> Any:
    return numbers.cast(r, math.sqrt(value), dtype) if isinstance(value, float) and value >= 0 else None


_UNARY: dict[str, Callable[[Reporter, Any, Any], Any]] = {
    "Abs": _on_integers(abs),
    "Neg": _on_integers(python.neg),
    "Relu": lambda r, dtype, value: numbers.extreme(r, (value, 0 if dtype.is_integer else 0.0), least=False),
    "Sign": _on_integers(lambda value: maximum(minimum(value, 1), -1)),
    "Not": lambda r, dtype, value: negate(value),
    "Floor": lambda r, dtype, value: numbers.round_float(value, up=False),
    "Ceil": lambda r, dtype, value: numbers.round_float(value, up=True),
    "Sqrt": _square_root,
}


def _unary(compute: Callable[[Reporter, Any, Any], Any]) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, out: Tensor) -> None:
        if x.values is None:
            r.assign(out, x.like())
        else:
            r.assign(out, TensorType(x.dtype, x.shape, elementwise(partial(compute, r, x.dtype), [x], x.shape)))

    return rule


def _require_divisor(r: Reporter, divisor: Tensor) -> None:
    """No integer is divided by 0."""
    if not isinstance(divisor.dtype, DType) or not divisor.dtype.is_integer:
        return
    for value in dict.fromkeys(divisor.values or [None]):
        if value is not None:
            r.require(value != 0, "the divisor is not 0")
        elif not (divisor.extent and r.proves(divisor.extent[0] >= 1)):
            r.gap("its divisor depends on data")


def _integer_arithmetic(r: Reporter, op_type: str, a: Dim, b: Dim) -> Dim:
    if op_type == "Div":
        return numbers.truncated(r, a, b)
    return a + b if op_type == "Add" else a - b if op_type == "Sub" else a * b


def _arithmetic(op_type: str) -> Callable[..., None]:
    def rule(r: Reporter, a: Tensor, b: Tensor, out: Tensor, *, axis: int | None = None) -> None:
        dtype, shape = r.same_dtype(a, b), _broadcast(r, a, b, axis)
        if op_type == "Div":
            _require_divisor(r, b)
        if not isinstance(dtype, DType) or (a.values is b.values is a.extent is b.extent is None):
            r.assign(out, TensorType(dtype, shape))
            return

        def compute(x: Any, y: Any) -> Any:
            if not dtype.is_integer:
                return numbers.float_arithmetic(r, op_type, dtype, x, y)
            return numbers.wrapped(r, _integer_arithmetic(r, op_type, x, y), dtype)

        values = elementwise(compute, (a, b), shape) if a.values and b.values and axis is None else None
        bounds = _moved_extent(r, op_type, a, b) if values is None and dtype.is_integer else None
        r.assign(out, TensorType(dtype, shape, values, _fitting(r, bounds, dtype)))

    return rule


def _moved_extent(r: Reporter, op_type: str, a: Tensor, b: Tensor) -> tuple[Dim, Dim] | None:
    """The extremes of the result are known if each element of one operand meets each value of the other."""
    first, second = extent(a), extent(b)
    if first is None or second is None or op_type == "Div":
        return None
    is_uniform = same(*first) or same(*second)
    if not is_uniform and not all(same(m, 1) or same(n, 1) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False)):
        return None
    if op_type == "Sub":
        return first[0] - second[1], first[1] - second[0]
    if op_type == "Add":
        return first[0] + second[0], first[1] + second[1]
    corners = [m * n for m in first for n in second]
    if r.proves((first[0] if same(*first) else second[0]) >= 0) and is_uniform:
        return corners[0], corners[-1]
    return minimum(*corners), maximum(*corners)


def _fitting(r: Reporter, bounds: tuple[Dim, Dim] | None, dtype: DType) -> tuple[Dim, Dim] | None:
    """The extent of a tensor of indices, unless its elements wrap around in `dtype`."""
    if bounds is None or dtype not in (DType.INT32, DType.INT64):
        return None
    return bounds if all(same(numbers.wrapped(r, end, dtype), end) for end in bounds) else None


def _broadcast(r: Reporter, a: Tensor, b: Tensor, axis: int | None = None) -> Shape:
    """Before opset 7, `axis` lines the second operand up from the front, and the first is the result."""
    return r.broadcast(a.shape, b.shape) if axis is None else a.shape


def _binary(compute: Callable[[Reporter, Any, Any], Any], result: DType | None = None) -> Callable[..., None]:
    def rule(r: Reporter, a: Tensor, b: Tensor, out: Tensor, *, axis: int | None = None) -> None:
        dtype = r.same_dtype(a, b)
        shape = _broadcast(r, a, b, axis)
        values = elementwise(partial(compute, r), (a, b), shape) if a.values and b.values and axis is None else None
        r.assign(out, TensorType(result or dtype, shape, values))

    return rule


def _comparing(compare: Callable[[Any, Any], Any]) -> Callable[[Reporter, Any, Any], Any]:
    def compute(r: Reporter, a: Any, b: Any) -> Any:
        if isinstance(a, numbers.Real) or isinstance(b, numbers.Real):
            a, b = numbers.whole(r, a), numbers.whole(r, b)
        if a is None or b is None or isinstance(a, Cond) or isinstance(b, Cond):
            return None
        return r.decide(compare(a, b))

    return compute


_COMPARISONS = {
    "Equal": python.eq,
    "Less": python.lt,
    "LessOrEqual": python.le,
    "Greater": python.gt,
    "GreaterOrEqual": python.ge,
}
_LOGIC: dict[str, Callable[[Reporter, Any, Any], Any]] = {
    "And": lambda r, a, b: r.decide(a & b),
    "Or": lambda r, a, b: r.decide(a | b),
    "Xor": lambda r, a, b: r.decide((a | b) & negate(a & b)),
}

for _name, _compute in _UNARY.items():
    operator(_name)(_unary(_compute))
for _name in ("Add", "Sub", "Mul", "Div"):
    operator(_name)(_arithmetic(_name))
for _name, _compare in _COMPARISONS.items():
    operator(_name)(_binary(_comparing(_compare), DType.BOOL))
for _name, _combine in _LOGIC.items():
    operator(_name)(_binary(_combine))


@operator("BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "StringConcat", "Sum", "Mean")
def broadcasting(r: Reporter, operands: Sequence[Tensor], out: Tensor, *, opset: int) -> None:
    r.assign(out, TensorType(r.same_dtype(*operands), _common_shape(r, operands, opset)))


def _common_shape(r: Reporter, operands: Sequence[Tensor], opset: int) -> Shape:
    """Operators of any number of operands broadcast only from opset 8 on."""
    for each in operands if opset < 8 else ():
        same_shape(r, operands[0].shape, each.shape, "the operands have one shape")
    return r.broadcast(*[each.shape for each in operands])


def _extreme(*, least: bool) -> Callable[..., None]:
    def rule(r: Reporter, operands: Sequence[Tensor], out: Tensor, *, opset: int) -> None:
        shape = _common_shape(r, operands, opset)
        values = elementwise(lambda *row: numbers.extreme(r, row, least=least), operands, shape)
        r.assign(out, TensorType(r.same_dtype(*operands), shape, values))

    return rule


operator("Min")(_extreme(least=True))
operator("Max")(_extreme(least=False))


@operator("Mod")
def mod(r: Reporter, a: Tensor, b: Tensor, out: Tensor, *, fmod: int, opset: int) -> None:
    """With `fmod` the remainder has the sign of the dividend, and otherwise that of the divisor."""

    def compute(x: Any, y: Any) -> Dim | None:
        if not isinstance(x, (int, Expr)):
            return None
        return r.simplify(x - y * numbers.truncated(r, x, y) if fmod else x % y)

    shape = r.broadcast(a.shape, b.shape)
    _require_divisor(r, b)
    if opset < 28 and not fmod and isinstance(a.dtype, DType):
        r.require(a.dtype.is_integer, "`fmod` is set for floats")
    r.assign(out, TensorType(r.same_dtype(a, b), shape, elementwise(compute, (a, b), shape)))


@operator("Pow")
def power(r: Reporter, base: Tensor, exponent: Tensor, out: Tensor, *, axis: int | None = None) -> None:
    def compute(x: Any, y: Any) -> Any:
        if isinstance(x, (int, float)) and isinstance(y, float) and y == 0.5:
            # `pow` is sure to be exact only where the root is.
            is_square = 0 <= x < 1 << 53 and math.isqrt(int(x)) ** 2 == x
            return type(x)(math.isqrt(int(x))) if is_square else None
        if not isinstance(x, (int, Expr)) or not isinstance(y, (int, float)) or y not in range(5):
            return None
        result = x ** int(y)
        # Runtimes raise integers to a power in double precision.
        return (
            None
            if isinstance(result, int) and abs(result) > 1 << 53
            else numbers.wrapped(r, result, r.known_dtype(base))
        )

    shape = _broadcast(r, base, exponent, axis)
    values = elementwise(compute, (base, exponent), shape) if base.values and axis is None else None
    r.assign(out, TensorType(base.dtype, shape, values))


@operator("PRelu")
def prelu(r: Reporter, x: Tensor, slope: Tensor, out: Tensor, *, opset: int) -> None:
    if opset >= 7:
        broadcast_to(r, slope.shape, x.shape, "the slope broadcasts to the input")
    r.assign(out, x.like())


@operator("Where")
def where(r: Reporter, test: Tensor, a: Tensor, b: Tensor, out: Tensor) -> None:
    def pick(condition: Any, x: Any, y: Any) -> Any:
        if isinstance(condition, bool):
            return x if condition else y
        if condition is not None and {type(x), type(y)} <= {int, Expr}:
            return r.simplify(if_else(condition, x, y))
        return x if same(x, y) else None

    shape = r.broadcast(test.shape, a.shape, b.shape)
    values = None
    if test.values is not None and (count := small_count(shape)) is not None:
        values = tuple(map(pick, *[spread(each, shape) or (None,) * count for each in (test, a, b)]))
    r.assign(out, TensorType(r.same_dtype(a, b), shape, values))


@operator("Clip")
def clip(r: Reporter, x: Tensor, low: Tensor | None, high: Tensor | None, out: Tensor, *, opset: int) -> None:
    limits = [(scalar(r, limit), least) for limit, least in ((low, False), (high, True)) if limit is not None]
    values = x.values if opset >= 11 and all(limit is not None for limit, _ in limits) else None
    if values is None:
        r.assign(out, x.like())
        return
    for limit, least in limits:
        values = tuple([None if value is None else numbers.extreme(r, (value, limit), least=least) for value in values])
    r.assign(out, TensorType(x.dtype, x.shape, values))


def _converted(r: Reporter, x: Tensor, dtype: DType) -> TensorType:
    if x.values is not None:
        values = tuple(
            [value if value is None or dtype is x.dtype else numbers.cast(r, value, dtype) for value in x.values]
        )
        return TensorType(dtype, x.shape, values)
    return TensorType(dtype, x.shape, None, _fitting(r, x.extent, dtype)) if x.extent else x.like(dtype)


@operator("Cast")
def cast(r: Reporter, x: Tensor, out: Tensor, *, to: int | str) -> None:
    """The first opset names the dtype in words."""
    r.assign(out, x.like(r.solver.fresh()) if isinstance(to, str) else _converted(r, x, dtype_of(r, to)))


@operator("CastLike")
def cast_like(r: Reporter, x: Tensor, like: Tensor, out: Tensor) -> None:
    r.assign(out, _converted(r, x, r.known_dtype(like)))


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
