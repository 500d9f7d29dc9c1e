"""What elementwise operators make of single elements.

Each function takes the Reporter, the result's dtype and one known element of each operand. It gives `None` for a result
that can't be followed.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from relsolve import Dim, DType, Expr, Reporter, maximum, minimum, negate, product

from . import numbers

Compute: TypeAlias = Callable[..., Any]


def _arithmetic(operation: numbers.Operation) -> Compute:
    def compute(r: Reporter, dtype: DType, a: Any, b: Any) -> Any:
        if not dtype.is_integer:
            return numbers.float_arithmetic(r, operation, dtype, a, b)
        return numbers.wrapped(
            r, numbers.truncated(r, a, b) if operation is operator.truediv else operation(a, b), dtype
        )

    return compute


def _on_integers(operation: Callable[..., Dim]) -> Compute:
    return lambda r, dtype, *row: numbers.wrapped(r, r.simplify(operation(*row)), dtype) if dtype.is_integer else None


def _signed(operation: Callable[[Any], Any]) -> Compute:
    on_integers = _on_integers(operation)
    return lambda r, dtype, x: on_integers(r, dtype, x) if dtype.is_integer else numbers.with_sign(r, operation, x)


def _comparison(compare: numbers.Operation) -> Compute:
    def compute(r: Reporter, dtype: DType, a: Any, b: Any) -> Any:
        pair = numbers.comparable(r, a, b)
        return pair and r.decide(compare(*pair))

    return compute


def _logic(combine: Compute) -> Compute:
    return lambda r, dtype, *row: r.decide(combine(*row))


def _extreme(*, least: bool) -> Compute:
    return lambda r, dtype, *row: numbers.extreme(r, row, least=least)


def unless_by_zero(division: Compute) -> Compute:
    """A division for an operator that runs on a divisor of 0 too."""
    return lambda r, dtype, a, b: division(r, dtype, a, b) if r.proves(b != 0) else None


add, subtract, multiply = map(_arithmetic, (operator.add, operator.sub, operator.mul))
divide = _arithmetic(operator.truediv)  # integers are rounded towards 0
floor_divide = _on_integers(operator.floordiv)
absolute, negative = _signed(abs), _signed(operator.neg)
least, greatest = _extreme(least=True), _extreme(least=False)
sign = _on_integers(lambda value: maximum(minimum(value, 1), -1))
equal, not_equal, less, less_equal, greater, greater_equal = map(
    _comparison, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
)
logical_and, logical_or = map(_logic, (operator.and_, operator.or_))
logical_xor = _logic(lambda a, b: (a | b) & negate(a & b))


def logical_not(r: Reporter, dtype: DType, value: Any) -> Any:
    return negate(value)


def remainder(r: Reporter, dtype: DType, a: Any, b: Any) -> Dim | None:
    """It has the sign of the divisor."""
    return r.simplify(a % b) if dtype.is_integer else None


def truncated_remainder(r: Reporter, dtype: DType, a: Any, b: Any) -> Dim | None:
    """It has the sign of the dividend."""
    return r.simplify(a - b * numbers.truncated(r, a, b)) if dtype.is_integer else None


def positive_part(r: Reporter, dtype: DType, value: Any) -> Any:
    return greatest(r, dtype, value, 0 if dtype.is_integer else 0.0)


def floor(r: Reporter, dtype: DType, value: Any) -> Any:
    return numbers.round_float(value, up=False)


def ceil(r: Reporter, dtype: DType, value: Any) -> Any:
    return numbers.round_float(value, up=True)


def nearest(r: Reporter, dtype: DType, value: Any) -> Any:
    return numbers.round_to_even(value)


def logarithm(r: Reporter, dtype: DType, value: Any) -> Any:
    """Runtimes differ in the last bits of any other."""
    return 0.0 if isinstance(value, float) and value == 1 else None


def square_root(r: Reporter, dtype: DType, value: Any) -> Any:
    if isinstance(value, numbers.Real):
        return _root_of_square(r, value)
    return numbers.cast(r, math.sqrt(value), dtype) if isinstance(value, float) and value >= 0 else None


def _root_of_square(r: Reporter, value: numbers.Real) -> numbers.Real | None:
    """The side of a square grid, from the number of its cells."""
    count = r.simplify(value.numerator)
    if not value.is_integer or not isinstance(count, Expr):
        return None
    monomial, factor = max(count.terms, key=lambda term: len(term[0]))
    if len(monomial) % 2:
        return None
    leading = math.isqrt(abs(factor)) * product([atom.dim for atom in monomial[::2]])
    offset = math.isqrt(abs(count.const))
    sides = [side for side in (leading + offset, leading - offset) if r.proves(side * side == count)]
    return numbers.Real(r.simplify(abs(sides[0])), 1, value.limits) if sides else None


def power(r: Reporter, dtype: DType, base: Any, exponent: Any) -> Any:
    is_root = isinstance(exponent, float) and exponent == 0.5
    if is_root and isinstance(base, numbers.Real):
        return _root_of_square(r, base)
    if is_root and isinstance(base, (int, float)):
        # `pow` is sure to be exact only where the root is.
        is_square = 0 <= base < 1 << 53 and math.isqrt(int(base)) ** 2 == base
        return type(base)(math.isqrt(int(base))) if is_square else None
    if not isinstance(base, (int, Expr)) or not isinstance(exponent, (int, float)) or exponent not in range(5):
        return None
    result = base ** int(exponent)
    # Some runtimes raise integers to a power in double precision.
    return None if isinstance(result, int) and abs(result) > 1 << 53 else numbers.wrapped(r, result, dtype)
