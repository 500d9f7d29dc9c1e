"""Python's operators on Python's numbers: dims, bools, floats and complex numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from relsolve.dims import Condition, Dim, ceildiv, if_else
from relsolve.dims.bits import logarithm
from relsolve.dims.conditions import equivalent
from relsolve.ir.primitives import any_integer, boolean, require, static_condition
from relsolve.solver.reporter import Reporter
from relsolve.types import DType, TensorType, Type
from relsolve.types.static import ANY_COMPLEX, ANY_FLOAT, DimType, LiteralType, as_operand

_Table = dict[str, Callable[..., Any]]

_DIVISIONS = ("/", "//", "%", "ceildiv")
_BITWISE: _Table = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_ON_CONDITIONS: _Table = _BITWISE | {"==": equivalent, "!=": operator.xor}
_ON_INTEGERS: _Table = {
    **_BITWISE,
    "~": operator.invert,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "ceildiv": ceildiv,
}
_COMPARISONS: _Table = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_UNARY: _Table = {"-": operator.neg, "+": lambda value: value, "abs": abs}
_BINARY: _Table = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}


def on_numbers(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type | None:
    """What the operator gives, which is a Python number too; `None` if it doesn't take these."""
    if symbol in _ON_CONDITIONS and all(as_operand(each).dtype is DType.BOOL for each in given):
        first, second = map(static_condition, given)
        return boolean(None if first is None or second is None else _ON_CONDITIONS[symbol](first, second))
    given = [_without_bool(reporter, each) for each in given]
    dims = [each.dim for each in given if isinstance(each, DimType)]
    return _on_dims(reporter, symbol, dims) if len(dims) == len(given) else _on_floats(reporter, symbol, given)


def _without_bool(reporter: Reporter, number: Type) -> Type:
    if as_operand(number).dtype is not DType.BOOL:
        return number
    condition = static_condition(number)
    return DimType(reporter.opaque(at_most=1) if condition is None else if_else(condition, 1, 0))


def _on_dims(reporter: Reporter, symbol: str, dims: Sequence[Dim]) -> Type | None:
    if symbol in _COMPARISONS:
        return boolean(_COMPARISONS[symbol](*dims))
    if symbol == "**":
        return _power(reporter, *dims)
    if symbol == "/":
        return _on_floats(reporter, symbol, list(map(DimType, dims)))
    if symbol in _DIVISIONS:
        require(reporter, dims[1] != 0, "the divisor is not 0")
    if symbol in ("<<", ">>"):
        require(reporter, dims[1] >= 0, "the shift is not negative")
    compute = _ON_INTEGERS.get(symbol) or (_UNARY if len(dims) == 1 else _BINARY).get(symbol)
    return compute and DimType(reporter.simplify(compute(*dims)))


def _power(reporter: Reporter, base: Dim, exponent: Dim) -> Type | None:
    """An integer, unless the exponent is negative."""
    if reporter.proves(exponent >= 0):
        if isinstance(exponent, int) or logarithm(base):
            return DimType(base**exponent)  # type: ignore[operator]
        return DimType(reporter.opaque() if reporter.proves(base >= 0) else any_integer(reporter))
    fraction = _on_floats(reporter, "**", (DimType(base), DimType(exponent)))
    if reporter.proves(exponent <= 0):
        return fraction
    return _either_kind(reporter, "a power is an integer or a float, by the sign of its exponent")


def _either_kind(reporter: Reporter, reason: str) -> TensorType:
    """A number whose dtype only a run can tell."""
    reporter.gap(reason, on=...)
    return TensorType(None, ())


def _on_floats(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type | None:
    values = list(map(_value, given))
    is_constant = all(isinstance(each, (int, float)) for each in values)
    is_complex = any(as_operand(each).dtype.kind == "complex" for each in given)
    if symbol in _COMPARISONS:
        return boolean(_COMPARISONS[symbol](*values) if is_constant else None)
    compute = (_UNARY if len(given) == 1 else _BINARY).get(symbol)
    if compute is None or (is_complex and symbol in ("//", "%")):
        return None
    if symbol in _DIVISIONS:
        _require_either(reporter, False, _test(operator.ne, values[1]), "the divisor is not 0")
    if symbol == "**":
        is_natural = False if isinstance(values[1], complex) else _test(operator.ge, values[1])
        _require_either(reporter, is_natural, _test(operator.ne, values[0]), "0 is not raised to a negative power")
    if is_complex:
        return ANY_FLOAT if symbol == "abs" else ANY_COMPLEX
    if is_constant:
        try:
            return LiteralType(compute(*map(float, values)))
        except OverflowError:
            return ANY_FLOAT
    is_root = symbol == "**" and isinstance(values[1], float) and not values[1].is_integer()
    if is_root and isinstance(given[0], DimType) and not reporter.proves(values[0] >= 0):
        return _either_kind(reporter, "a root of a negative number is complex")
    return ANY_FLOAT


def _value(number: Type) -> Any:
    """A dim or a constant; `None` if only a run can tell it."""
    return number.dim if isinstance(number, DimType) else number.value if isinstance(number, LiteralType) else None


def _test(compare: Callable[[Any, int], Condition], value: Any) -> Condition | None:
    return None if value is None else compare(value, 0)


def _require_either(reporter: Reporter, first: Condition | None, second: Condition | None, label: str) -> None:
    """`None` is a condition on a float whose value is not followed."""
    if first is not None and second is not None:
        require(reporter, first | second, label)
    elif not any(each is not None and reporter.proves(each) for each in (first, second)):
        reporter.gap(f"floats decide whether {label}", on=...)
