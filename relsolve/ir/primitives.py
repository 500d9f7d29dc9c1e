"""The relations behind the language's own syntax: Python's operators, indexing, members and references."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, cast

from relsolve.dims import Cond, Condition, Dim, all_of, any_of, ceildiv, maximum, minimum, negate, product
from relsolve.dims.expr import power
from relsolve.ir.generics.subtyping import fit, is_number
from relsolve.ir.nodes import BINARY, FUNCTIONS, UNARY
from relsolve.ir.operations import Operation, static_value
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import named_relation
from relsolve.solver.views import Stop, Suspend
from relsolve.types import DType, RefType, TensorType, TupleType, Type, TypeCall, Unknown
from relsolve.types.constraints import Attributes
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType, SliceType, as_operand

UNIT = TupleType(())
MEMBERS = ("shape", "ndim", "size", "dtype", "T", "mT")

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
_LOGIC: dict[str, Callable[[Sequence[Condition]], Condition]] = {
    "and": all_of,
    "&": all_of,
    "or": any_of,
    "|": any_of,
    "not": lambda conditions: negate(conditions[0]),
}


class Primitive:
    """A relation with one result. `rule(reporter, out, *inputs)` gives the result, or `None` once it has stated it."""

    def __init__(self, name: str, rule: Callable[..., Type | None], *fixed: Any) -> None:
        self.__name__, self._rule, self._fixed = name, rule, fixed

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        *inputs, out = args
        try:
            result = self._rule(reporter, out, *self._fixed, *inputs)
        except Suspend:
            return False
        except Stop:
            reporter.failed = True
            return True
        if result is not None:
            reporter.assign(out, result)
        return True


@cache
def _operation(name: str) -> Operation:
    return Operation(name, named_relation(name))


def tensor_name(symbol: str, arity: int) -> str:
    """The `tensor` operator for a Python operator or built-in function; empty if there is none."""
    return FUNCTIONS[symbol] if symbol in FUNCTIONS else (UNARY if arity == 1 else BINARY)[symbol]


def _delegate(reporter: Reporter, out: Type, name: str, *inputs: Type) -> None:
    if not _operation(name)((*inputs, out), len(inputs), {}, reporter):
        raise Suspend


def _refuse(reporter: Reporter, label: str, *given: Type) -> Stop:
    reporter.refuse("type-mismatch", label, f"it is given {' and '.join(map(str, given))}")
    return Stop()


def _require(reporter: Reporter, condition: Condition, label: str) -> None:
    if not reporter.require(condition, label):
        raise Stop


def static_condition(given: Type) -> Condition | None:
    """The condition on dims that a boolean scalar stands for, if it is known."""
    if isinstance(given, TensorType) and given.rank == 0 and given.dtype is DType.BOOL and given.values:
        return given.values[0] if isinstance(given.values[0], (bool, Cond)) else None
    return None


def boolean(condition: Condition) -> TensorType:
    """The type of the boolean scalar that is true exactly when `condition` holds."""
    return TensorType(DType.BOOL, (), (condition,))


@cache
def infix(symbol: str, arity: int) -> Primitive:
    """The relation of a Python operator or a built-in function."""
    name = tensor_name(symbol, arity)
    return Primitive(f"tensor.{name}" if name else symbol, _infix, symbol)


def _infix(reporter: Reporter, out: Type, symbol: str, *given: Type) -> Type | None:
    kinds = set(map(type, given))
    if Unknown in kinds and symbol != "@":  # it may yet be a dim, a Python number or a tuple
        raise Suspend
    if symbol == "len":
        return _length(reporter, *given)
    if kinds == {DimType} and (result := _on_dims(reporter, symbol, [each.dim for each in given])):  # type: ignore[attr-defined]
        return result
    if kinds <= {DimType, LiteralType} and (result := _on_numbers(reporter, symbol, given)):
        return result
    if TupleType in kinds:
        return _on_tuples(reporter, symbol, given)
    if symbol in _LOGIC:
        conditions = [
            each.dim != 0 if isinstance(each, DimType) and symbol.isalpha() else static_condition(each)
            for each in given
        ]
        if all(each is not None for each in conditions):
            return boolean(_LOGIC[symbol](conditions))  # type: ignore[arg-type]
    name = tensor_name(symbol, len(given))
    if not name or (symbol in ("min", "max") and len(given) != 2):
        raise _refuse(reporter, "its arguments are dims", *given)
    _delegate(reporter, out, f"tensor.{name}", *given)
    return None


def _on_dims(reporter: Reporter, symbol: str, dims: list[Dim]) -> Type | None:
    if symbol in _COMPARISONS:
        return boolean(_COMPARISONS[symbol](*dims))
    if symbol in ("/", "//", "%", "ceildiv"):
        _require(reporter, dims[1] != 0, "the divisor is not 0")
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
        _require(reporter, values[1] != 0, "the divisor is not 0")
    if symbol == "**" and isinstance(given[0], DimType) and (values[1] < 0) is True:
        _require(reporter, values[0] != 0, "0 is not raised to a negative power")
    try:
        value = compute(*map(float, values)) if is_constant else None
    except ArithmeticError:
        value = None
    return LiteralType(value) if isinstance(value, (float, complex)) else ANY_FLOAT


def _on_tuples(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type:
    match symbol, given:
        case "+", [TupleType(fields=first), TupleType(fields=second)]:
            return TupleType(first + second)
        case "*", [TupleType(fields=fields), DimType(dim=int(count))] | [
            DimType(dim=int(count)),
            TupleType(fields=fields),
        ] if count <= 1000:
            return TupleType(fields * count)
        case "==" | "!=", [TupleType(fields=first), TupleType(fields=second)] if all(
            isinstance(each, DimType) for each in first + second
        ):
            equal = len(first) == len(second) and all_of([a.dim == b.dim for a, b in zip(first, second, strict=True)])  # type: ignore[attr-defined]
            return boolean(equal if symbol == "==" else negate(equal))
        case "min" | "max", [TupleType(fields=fields)] if fields and all(isinstance(each, DimType) for each in fields):
            return DimType(reduce(minimum if symbol == "min" else maximum, [each.dim for each in fields]))  # type: ignore[attr-defined]
    raise _refuse(reporter, "its operands are tensors or numbers", *given)


def _length(reporter: Reporter, given: Type) -> Type:
    if isinstance(given, TupleType):
        return DimType(len(given.fields))
    shape = _shape(reporter, given)
    _require(reporter, len(shape) >= 1, "its argument is not a scalar")
    return DimType(shape[0])


def _tensor(reporter: Reporter, given: Type) -> TensorType:
    if isinstance(given, Unknown):
        reporter.assign(given, TensorType(None, None))
    given = reporter.resolve(given)
    if not isinstance(given, TensorType):
        raise _refuse(reporter, "its operand is a tensor", given)
    return given


def _shape(reporter: Reporter, given: Type) -> tuple[Dim, ...]:
    shape = _tensor(reporter, given).shape
    if isinstance(shape, Unknown):
        raise Suspend
    return shape


@cache
def member(name: str) -> Primitive:
    """The relation of `value.name`, for a name in `MEMBERS`."""
    return Primitive(name, _member, name)


def _member(reporter: Reporter, out: Type, name: str, given: Type) -> Type | None:
    if name == "mT":
        _delegate(reporter, out, "tensor.matrix_transpose", given)
        return None
    if name == "dtype":
        return LiteralType(reporter.known_dtype(_tensor(reporter, given)))  # type: ignore[arg-type]
    shape = _shape(reporter, given)
    if name == "T":
        return TensorType(_tensor(reporter, given).dtype, shape[::-1])
    return (
        TupleType(map(DimType, shape)) if name == "shape" else DimType(len(shape) if name == "ndim" else product(shape))
    )


def _index(reporter: Reporter, out: Type, given: Type, index: Type) -> Type | None:
    if isinstance(given, Unknown) and not isinstance(index, TupleType):
        raise Suspend
    if not isinstance(given, TupleType):
        _delegate(reporter, out, "tensor.getitem", _tensor(reporter, given), index)
        return None
    position = static_value(reporter, "index", index)
    parts = (position.start, position.stop, position.step) if isinstance(index, SliceType) else ()
    if parts and all(type(part) in (int, type(None)) for part in parts) and position.step != 0:
        return TupleType(given.fields[position])
    if type(position) is not int:
        raise _refuse(reporter, "a tuple's index is a constant", index)
    if not -len(given.fields) <= position < len(given.fields):
        reporter.refuse("bad-index", "the index is within the tuple", f"it is {position}, and the tuple is {given}")
        raise Stop
    return given.fields[position]


def _content(reporter: Reporter, cell: Type) -> Type:
    if not isinstance(cell, RefType) and not reporter.assign(cell, RefType(Unknown()), "its operand is a reference"):
        raise Stop
    return cast(RefType, reporter.resolve(cell)).value


def _load(reporter: Reporter, out: Type, cell: Type) -> Type | None:
    if not isinstance(content := _content(reporter, cell), TypeCall):
        return content
    _delegate(reporter, out, "kernel.load", reporter.resolve(cell))  # which knows how quantised numbers are read
    return None


def _store(reporter: Reporter, out: Type, cell: Type, value: Type) -> Type:
    content = _content(reporter, cell)
    is_typed = isinstance(content, TypeCall) or (isinstance(content, TensorType) and isinstance(content.dtype, DType))
    if is_typed and isinstance(as_operand(value), TensorType):
        _delegate(reporter, Unknown(), "kernel.store", cell, value)  # which casts
    elif is_typed and isinstance(content, TensorType) and isinstance(value, Unknown):
        raise Suspend
    else:
        fit(reporter, value, content, "the value has the type of the cell", exact=False)
    return UNIT


INDEX = Primitive("getitem", _index)
LOAD = Primitive("load", _load)
STORE = Primitive("store", _store)
