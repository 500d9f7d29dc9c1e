"""Elementwise operators. Nothing broadcasts and nothing promotes; a Python number takes the other operand's type."""

from collections.abc import Sequence
from typing import Literal

from relsolve import DType, Reporter, Scalar, Tensor, TensorType

from ..checks import INTEGER_OR_BOOL, NUMERIC, NUMERIC_OR_BOOL, REAL, Category, give_like, is_followed, real_part
from ..dialect import Dialect
from ..values import computed, scalars

HLO = Dialect("hlo", promotion="jax", cast="convert")  # the policy only says which dtypes a Python number can take

_INEXACT = Category("floating-point or complex numbers", ("float", "complex"))
_COMPARISONS = {
    "EQ": scalars.equal,
    "NE": scalars.not_equal,
    "GE": scalars.greater_equal,
    "GT": scalars.greater,
    "LE": scalars.less_equal,
    "LT": scalars.less,
}


def adopts(r: Reporter, number: Tensor | TensorType, dtype: DType) -> bool:
    """Whether a Python number can stand for a constant of this dtype."""
    scalar = Scalar(r.known_dtype(number), weak=True)  # type: ignore[arg-type]
    return HLO.policy(r).promote(dtype, scalar) is dtype


def _one_type(r: Reporter, lhs: Tensor, rhs: Tensor) -> Tensor:
    """The operands have one type; return an operand that has it."""
    if lhs.weak is rhs.weak:
        r.assign(lhs, rhs, "the operands have one type")
        return lhs
    number, tensor = (lhs, rhs) if lhs.weak else (rhs, lhs)
    if not adopts(r, number, r.known_dtype(tensor)):
        r.refuse("dtype-mismatch", "the operands have one type", f"the number is no {tensor.dtype}")
    return tensor


def _result(
    r: Reporter, compute: scalars.Compute | None, operands: Sequence[Tensor], model: Tensor, dtype: DType | None = None
) -> TensorType:
    """A tensor like `model`, with the elements that `compute` gives for integers."""
    if compute and is_followed(operands):
        return computed.elementwise(r, compute, operands, dtype or model.dtype, model.shape)
    return model.like(dtype)


def _unary(names: str, accepts: Category, compute: scalars.Compute | None = None) -> None:
    @HLO.operator(names)
    def unary(r: Reporter, operand: Tensor, out: Tensor) -> None:
        r.assign(out, _result(r, compute, (operand,), operand))
        accepts.check(r, r.known_dtype(operand))


def _binary(names: str, accepts: Category, compute: scalars.Compute | None = None) -> None:
    @HLO.operator(names)
    def binary(r: Reporter, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        operand = _one_type(r, lhs, rhs)
        r.assign(out, _result(r, compute, (lhs, rhs), operand))
        accepts.check(r, r.known_dtype(operand))


_unary("negate", NUMERIC, scalars.negative)
_unary("sign", NUMERIC, scalars.sign)
_unary("exponential log logistic rsqrt sqrt tanh", _INEXACT)
_unary("not not_", INTEGER_OR_BOOL)
_binary("add", NUMERIC_OR_BOOL, scalars.add)
_binary("maximum", NUMERIC_OR_BOOL, scalars.greatest)
_binary("minimum", NUMERIC_OR_BOOL, scalars.least)
_binary("multiply", NUMERIC_OR_BOOL, scalars.multiply)
_binary("divide", NUMERIC, scalars.unless_by_zero(scalars.divide))
_binary("power", NUMERIC, scalars.power)
_binary("subtract", NUMERIC, scalars.subtract)
_binary("remainder", REAL, scalars.unless_by_zero(scalars.truncated_remainder))
_binary("and and_ or or_ xor", INTEGER_OR_BOOL)


@HLO.operator("abs")
def magnitude(r: Reporter, operand: Tensor, out: Tensor) -> None:
    """Real, even for a complex operand."""
    give_like(r, out, lambda: real_part(NUMERIC.check(r, r.known_dtype(operand))), operand)


@HLO.operator("compare")
def compare(
    r: Reporter,
    lhs: Tensor,
    rhs: Tensor,
    out: Tensor,
    *,
    comparison_direction: Literal["EQ", "NE", "GE", "GT", "LE", "LT"],
) -> None:
    """A truth value for each pair of elements."""
    r.assign(out, _result(r, _COMPARISONS[comparison_direction], (lhs, rhs), _one_type(r, lhs, rhs), DType.BOOL))


@HLO.operator("select")
def select(r: Reporter, pred: Tensor, on_true: Tensor, on_false: Tensor, out: Tensor) -> None:
    """The predicate is a scalar, or has the operands' shape."""
    operand = _one_type(r, on_true, on_false)
    is_plain = pred.dtype is DType.BOOL and is_followed((on_true, on_false)) and pred.ranked
    if not is_plain:
        r.assign(out, operand.like())
    r.assign(pred, pred.like(DType.BOOL), "the predicate is boolean")
    if pred.rank:
        r.assign(pred, operand.like(DType.BOOL), "the predicate is a scalar, or has the operands' shape")
    if is_plain:
        r.assign(out, computed.where(r, pred, on_true, on_false, operand.shape))


@HLO.operator("convert")
def convert(r: Reporter, operand: Tensor, out: Tensor, *, dtype: DType) -> None:
    """The same shape in another dtype."""
    r.assign(out, operand.like(dtype))
