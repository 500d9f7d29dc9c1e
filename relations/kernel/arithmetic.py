"""Operators on scalars and matrices. Matrices have one shape, and a scalar goes with any."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from relsolve import Dim, DType, Reporter, Shape, Tensor, product

from ..checks import FLOATING, INTEGER, INTEGER_OR_BOOL, NUMERIC_OR_BOOL, Category, give, give_like
from ..rules import layout
from .common import KERNEL, cast_to, operator, policy, promoted, require_int32

DTypeRule: TypeAlias = Callable[[Reporter, Sequence[Tensor]], DType]


def _common_shape(r: Reporter, *operands: Tensor) -> Shape:
    first, *others = [each.shape for each in operands if each.shape] or [()]
    for shape in others:
        layout.same_shape(r, first, shape, "matrices have one shape")
    return first


def _common(r: Reporter, operands: Sequence[Tensor]) -> DType:
    return cast_to(r, promoted(r, operands), operands)


def _floating(r: Reporter, operands: Sequence[Tensor]) -> DType:
    return cast_to(r, promoted(r, operands, policy(r).promote_inexact), operands)


def _quotient(r: Reporter, operands: Sequence[Tensor]) -> DType:
    return cast_to(r, promoted(r, operands, policy(r).true_divide), operands)


def _comparison(r: Reporter, operands: Sequence[Tensor]) -> DType:
    _common(r, operands)
    return DType.INT32


def _power(r: Reporter, operands: Sequence[Tensor]) -> DType:
    """An integer exponent is a count of multiplications: nothing is cast."""
    base, exponent = (KERNEL.dtype_of(r, each) for each in operands)
    return base if exponent.is_integer else _common(r, operands)


def _angle(r: Reporter, operands: Sequence[Tensor]) -> DType:
    """Some devices have no float64, so it is used only if an operand has it, whatever the default float."""
    is_double = any(KERNEL.dtype_of(r, each) is DType.FLOAT64 for each in operands)
    return cast_to(r, DType.FLOAT64 if is_double else DType.FLOAT32, operands)


def _shift(r: Reporter, operands: Sequence[Tensor]) -> DType:
    """The left type. The amount is cast to it, which could hide an overflow: debug mode asserts that there is none."""
    shifted, amount = (KERNEL.dtype_of(r, each) for each in operands)
    if amount is not shifted and r.settings.debug:
        r.coerce(1, "kernel.assert_at_most", limit=shifted.bits)
    return cast_to(r, shifted, operands)


def _checked(r: Reporter, operands: Sequence[Tensor], accepts: Category, rule: DTypeRule) -> DType:
    for each in operands:
        accepts.check(r, KERNEL.dtype_of(r, each))
    return rule(r, operands)


def _unary(names: str, accepts: Category, rule: DTypeRule) -> None:
    @operator(names)
    def unary(r: Reporter, operand: Tensor, out: Tensor) -> None:
        give_like(r, out, lambda: _checked(r, (operand,), accepts, rule), operand)


def _binary(names: str, accepts: Category, rule: DTypeRule) -> None:
    @operator(names)
    def binary(r: Reporter, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        give(r, out, lambda: _checked(r, (lhs, rhs), accepts, rule), lambda: _common_shape(r, lhs, rhs))


_unary("abs neg sgn", NUMERIC_OR_BOOL, _common)
_unary("exp log sqrt", NUMERIC_OR_BOOL, _floating)
_unary("acos asin ceil cos floor inv rcp round rsqrt sin tan tanh", FLOATING, _common)
_unary("bit_not logic_not", INTEGER_OR_BOOL, _common)

_binary("add div floordiv max min mod mul sub", NUMERIC_OR_BOOL, _common)
_binary("bit_and bit_or bit_xor logical_and logical_or", INTEGER_OR_BOOL, _common)
_binary("cmp_eq cmp_ge cmp_gt cmp_le cmp_lt cmp_ne", NUMERIC_OR_BOOL, _comparison)
_binary("truediv", NUMERIC_OR_BOOL, _quotient)
_binary("pow", NUMERIC_OR_BOOL, _power)
_binary("atan2", NUMERIC_OR_BOOL, _angle)
_binary("sar shl shr", INTEGER, _shift)


@operator("select")
def select(r: Reporter, condition: Tensor, then: Tensor, otherwise: Tensor, out: Tensor) -> None:
    """The condition is int32, as comparisons give it."""
    require_int32(r, condition, "the condition")
    choices = (then, otherwise)
    give(r, out, lambda: cast_to(r, promoted(r, choices), choices, 1), lambda: _common_shape(r, condition, *choices))


@operator("cast")
def cast(r: Reporter, operand: Tensor, out: Tensor, *, dtype: DType) -> None:
    """The same numbers in another dtype."""
    r.assign(out, operand.like(dtype))


@operator("bit_cast")
def bit_cast(r: Reporter, operand: Tensor, out: Tensor, *, dtype: DType) -> None:
    """The same bits as another dtype."""
    r.assign(out, operand.like(dtype))
    r.assert_eq(KERNEL.dtype_of(r, operand).bits, dtype.bits, "both dtypes have as many bits")


@operator("assert_at_most")
def assert_at_most(r: Reporter, operand: Tensor, out: Tensor, *, limit: int) -> None:
    """The operand, after a run-time assertion that no element passes `limit`."""
    give_like(r, out, lambda: INTEGER.check(r, KERNEL.dtype_of(r, operand)), operand)
    r.gap("it asserts a bound on data", on=...)


@operator("matrix")
def matrix(
    r: Reporter,
    elements: Sequence[Tensor],
    out: Tensor,
    *,
    dtype: DType | None = None,
    shape: Sequence[Dim] | None = None,
) -> None:
    """A matrix of scalars, in row-major order, each cast to `dtype`. By default, a vector of their common dtype."""
    dims = (len(elements),) if shape is None else tuple(shape)
    r.require(len(dims) >= 1 and len(elements) >= 1, "a matrix has an axis and an element")
    for dim in dims:
        r.require(dim >= 1, "a matrix has an axis and an element")
    r.assert_eq(product(dims), len(elements), "there is one scalar for each element")
    for each in elements:
        r.shape(each, 0, "the elements are scalars")
    give(r, out, lambda: cast_to(r, dtype or promoted(r, elements), elements), lambda: dims)
