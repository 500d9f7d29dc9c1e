"""The relations of Python's operators and built-in functions, on tensors, dims, numbers and tuples."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

from relsolve.dims import Cond, Condition, Dim, Expr, all_of, any_of, ceildiv, maximum, minimum, negate
from relsolve.dims.expr import power
from relsolve.ir.attributes import static_value
from relsolve.ir.generics.joins import ProgramPolicy, join_results
from relsolve.ir.generics.subtyping import is_number
from relsolve.ir.nodes import BINARY, FUNCTIONS, UNARY
from relsolve.ir.primitives import (
    UNIT,
    Primitive,
    as_tensor,
    boolean,
    delegate,
    mismatch,
    require,
    shape_of,
    static_condition,
)
from relsolve.solver.control.joins import Joiner
from relsolve.solver.reporter import Reporter
from relsolve.solver.views import Suspend
from relsolve.types import DType, TensorType, TupleType, Type, Unknown
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType, as_operand

_ANY_BOOL = TensorType(DType.BOOL, ())
_NONE = LiteralType(None)
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[tuple[str, int], Callable[..., Any]] = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): operator.truediv,
    ("//", 2): operator.floordiv,
    ("%", 2): operator.mod,
    ("**", 2): operator.pow,
    ("-", 1): operator.neg,
    ("+", 1): lambda value: value,
    ("abs", 1): abs,
}
_LOGIC: dict[str, Callable[[Sequence[Condition]], Condition]] = {"and": all_of, "&": all_of, "or": any_of, "|": any_of}
_ELEMENTWISE = {"and": "&", "or": "|", "not": "~", "min": "tensor.minimum", "max": "tensor.maximum"}


def tensor_name(symbol: str, arity: int) -> str:
    """The `tensor` operator for a Python operator or built-in function; empty if there is none."""
    return FUNCTIONS[symbol] if symbol in FUNCTIONS else (UNARY if arity == 1 else BINARY)[symbol]


@cache
def infix(symbol: str, arity: int) -> Primitive:
    """The relation of a Python operator or a built-in function."""
    name = tensor_name(symbol, arity)
    return Primitive(f"tensor.{name}" if name and symbol not in _ELEMENTWISE else symbol, _infix, symbol)


def _infix(reporter: Reporter, out: Type, symbol: str, *given: Type) -> Type | None:
    kinds = set(map(type, given))
    if Unknown in kinds and symbol != "@":  # it may yet be a dim, a Python number or a tuple
        raise Suspend
    if symbol == "len":
        return _length(reporter, *given)
    if symbol in ("not", "and", "or"):
        return _logical(reporter, symbol, given)
    if symbol in ("is", "is not"):
        return _identity(reporter, symbol, *given)
    if kinds == {DimType} and (result := _on_dims(reporter, symbol, [each.dim for each in given])):  # type: ignore[attr-defined]
        return result
    if kinds <= {DimType, LiteralType} and (result := _on_numbers(reporter, symbol, given)):
        return result
    if TupleType in kinds or symbol in ("tuple", "list"):
        return _on_tuples(reporter, symbol, given)
    conditions = [condition for each in given if (condition := static_condition(each)) is not None]
    if symbol in _LOGIC and len(conditions) == len(given):
        return boolean(_LOGIC[symbol](conditions))
    name = tensor_name(symbol, len(given))
    if not name or (symbol in ("min", "max") and len(given) != 2):
        hint = f"; `tensor.{symbol}` reduces a tensor" if name and len(given) == 1 else ""
        raise mismatch(reporter, f"its arguments are dims{hint}", *given)
    if symbol in ("min", "max") and not _are_like_scalars(given):  # Python compares them, and gives one as it is
        for each in given:
            _truth(reporter, out, symbol, each)
        return join_results(Joiner(reporter, None, ProgramPolicy()), *given)
    delegate(reporter, out, f"tensor.{name}", *given)
    return None


def _are_like_scalars(given: Sequence[Type]) -> bool:
    operands = list(map(as_operand, given))
    if not all(isinstance(each, TensorType) and each.rank == 0 for each in operands):
        return False
    dtypes = {each.dtype for each in operands if not each.weak}
    keeps_kind = all(each.dtype is DType.INT64 or not each.weak for each in operands)
    return not dtypes or (len(dtypes) == 1 and keeps_kind)


@cache
def truth(symbol: str) -> Primitive:
    """The relation that takes the truth value of an operand of `and` or `or`."""
    return Primitive(symbol, _truth, symbol)


def _truth(reporter: Reporter, out: Type, symbol: str, given: Type) -> TensorType:
    if isinstance(given, Unknown):
        raise Suspend
    if isinstance(given, DimType):
        return boolean(given.dim != 0)
    if isinstance(given, TupleType):
        return boolean(bool(given.fields))
    if isinstance(given, LiteralType):
        return _ANY_BOOL if given is ANY_FLOAT else boolean(bool(given.value))
    label = f"a tensor that Python tests for truth has one element (`{_ELEMENTWISE[symbol]}` works on each)"
    require(reporter, all_of([dim == 1 for dim in shape_of(reporter, given)]), label)
    value = (as_tensor(reporter, given).values or (None,))[0]
    if isinstance(value, (bool, Cond)):
        return boolean(value)
    return boolean(value != 0) if isinstance(value, (int, Expr)) else _ANY_BOOL


def _logical(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type:
    """`not` gives a bool; `and` and `or` give one of their operands."""
    test = static_condition(_truth(reporter, UNIT, symbol, given[0]))
    if symbol == "not":
        return _ANY_BOOL if test is None else boolean(negate(test))
    if (
        test is not None
        and static_condition(given[0]) is not None
        and (other := static_condition(given[1])) is not None
    ):
        return boolean(_LOGIC[symbol]([test, other]))
    if_true, if_false = given[::-1] if symbol == "and" else given
    test = None if test is None else reporter.decide(test)
    if isinstance(test, bool):
        return if_true if test else if_false
    return join_results(Joiner(reporter, test, ProgramPolicy()), if_true, if_false)


def _identity(reporter: Reporter, symbol: str, first: Type, second: Type) -> Type:
    """A test for `None`. On other constants and on dims it is equality; whether two tensors are one is not known."""
    if _NONE in (first, second):
        return boolean((first is second) is (symbol == "is"))
    if not {type(first), type(second)} <= {DimType, LiteralType}:
        return _ANY_BOOL
    return _infix(reporter, Unknown(), "==" if symbol == "is" else "!=", first, second) or _ANY_BOOL


def _on_dims(reporter: Reporter, symbol: str, dims: list[Dim]) -> Type | None:
    if symbol in _COMPARISONS:
        return boolean(_COMPARISONS[symbol](*dims))
    if symbol in ("/", "//", "%", "ceildiv"):
        require(reporter, dims[1] != 0, "the divisor is not 0")
    match symbol, dims:
        case "min" | "max", _:
            return DimType(reporter.simplify((minimum if symbol == "min" else maximum)(*dims)))
        case "ceildiv", _:
            return DimType(reporter.simplify(ceildiv(*dims)))
        case "broadcast", _:
            return DimType(reporter.broadcast(*[(dim,) for dim in dims])[0])
        case "**", [base, int(exponent)] if exponent >= 0:
            return DimType(power(base, exponent))
        case "**", [_, exponent] if reporter.proves(exponent >= 0):
            return None
        case "/" | "**", _:
            return None
    compute = _ARITHMETIC.get((symbol, len(dims)))
    return compute and DimType(reporter.simplify(compute(*dims)))


def _on_numbers(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type | None:
    """Arithmetic that gives a Python float, and comparisons of constants such as dtypes."""
    values = [static_value(reporter, symbol, each) for each in given]
    is_constant = ANY_FLOAT not in given and all(
        isinstance(value, (int, float, str)) or value is None for value in values
    )
    if is_constant and symbol in _COMPARISONS and (symbol in ("==", "!=") or all(map(is_number, given))):
        return boolean(_COMPARISONS[symbol](*values))
    compute = _ARITHMETIC.get((symbol, len(given)))
    if not compute or not all(is_number(each) and as_operand(each).dtype.kind != "complex" for each in given):
        return None
    if symbol == "**" and all(isinstance(each, DimType) for each in given) and not reporter.proves(values[1] < 0):
        return None
    if symbol in ("/", "//", "%") and isinstance(given[1], DimType):
        require(reporter, values[1] != 0, "the divisor is not 0")
    if symbol == "**" and isinstance(given[0], DimType) and (values[1] < 0) is True:
        require(reporter, values[0] != 0, "0 is not raised to a negative power")
    try:
        value = compute(*map(float, values)) if is_constant else None
    except ArithmeticError:
        value = None
    return LiteralType(value) if isinstance(value, (float, complex)) else ANY_FLOAT


def _on_tuples(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type:
    match symbol, given:
        case "tuple" | "list", [TupleType(fields=fields)]:
            return TupleType(fields, TupleType.LIST if symbol == "list" else None)
        case "tuple" | "list", _:
            raise mismatch(reporter, "its argument is a tuple or a list; `tensor.unstack` takes a tensor apart", *given)
        case "+" | "==" | "!=", [TupleType() as left, TupleType() as right] if (
            left.head != right.head or left.head == TupleType.LIST_OR_TUPLE
        ):
            if symbol == "+":
                raise mismatch(reporter, "it joins two tuples or two lists; `(*a, *b)` joins any", *given)
            return _ANY_BOOL if TupleType.LIST_OR_TUPLE in (left.head, right.head) else boolean(symbol == "!=")
        case "+", [TupleType(fields=first, head=head), TupleType(fields=second)]:
            return TupleType(first + second, head)
        case "*", [TupleType(fields=fields, head=head), DimType(dim=int(count))] | [
            DimType(dim=int(count)),
            TupleType(fields=fields, head=head),
        ] if count <= 1000:
            return TupleType(fields * count, head)
        case "==" | "!=", [TupleType(fields=first), TupleType(fields=second)] if all(
            isinstance(each, DimType) for each in first + second
        ):
            equal = len(first) == len(second) and all_of([a.dim == b.dim for a, b in zip(first, second, strict=True)])  # type: ignore[attr-defined]
            return boolean(equal if symbol == "==" else negate(equal))
        case "min" | "max", [TupleType(fields=fields)] if fields and all(isinstance(each, DimType) for each in fields):
            return DimType(reduce(minimum if symbol == "min" else maximum, [each.dim for each in fields]))  # type: ignore[attr-defined]
    hint = "; `tensor.asarray` makes a tensor of a list" if TensorType in map(type, given) else ""
    raise mismatch(reporter, f"its operands are tensors or numbers{hint}", *given)


def _length(reporter: Reporter, given: Type) -> Type:
    if isinstance(given, TupleType):
        return DimType(len(given.fields))
    shape = shape_of(reporter, given)
    require(reporter, len(shape) >= 1, "its argument is not a scalar")
    return DimType(shape[0])
