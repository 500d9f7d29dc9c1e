"""The relations of Python's operators and built-in functions, on tensors, dims, numbers and tuples."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from relsolve.dims import Cond, Condition, Expr, all_of, any_of, maximum, minimum, negate
from relsolve.errors import InputError
from relsolve.ir.arithmetic import on_numbers
from relsolve.ir.generics.joins import ProgramPolicy, join_results
from relsolve.ir.generics.subtyping import is_number
from relsolve.ir.nodes import BINARY, FUNCTIONS, UNARY
from relsolve.ir.primitives import (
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
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.static import ANY_FLOAT, NONE, DimType, LiteralType, as_operand
from relsolve.words import counted

_MOST_REPEATS = 1000  # of a tuple, under `*`
_LOGIC = {"and": all_of, "&": all_of, "or": any_of, "|": any_of}
_ELEMENTWISE = {"and": "&", "or": "|", "not": "~", "min": "tensor.minimum", "max": "tensor.maximum"}


def tensor_name(symbol: str, arity: int) -> str:
    """The `tensor` operator for a Python operator or built-in function; empty if there is none."""
    return FUNCTIONS[symbol] if symbol in FUNCTIONS else (UNARY if arity == 1 else BINARY)[symbol]


@cache
def infix(symbol: str, arity: int) -> Primitive:
    """The relation of a Python operator or a built-in function."""
    if symbol not in FUNCTIONS and symbol not in {1: UNARY, 2: BINARY}.get(arity, ()):
        raise InputError(f"Python has no operator {symbol!r} of {counted(arity, 'operand')}")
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
    if symbol in ("min", "max"):
        return _extreme(reporter, out, symbol, given)
    if symbol == "broadcast" and kinds == {DimType}:
        return DimType(reporter.broadcast(*[each.parts for each in given])[0])
    if all(map(is_number, given)):
        if result := on_numbers(reporter, symbol, given):
            return result
    elif symbol in ("==", "!=") and kinds <= {DimType, LiteralType}:  # a string, a dtype or `None` is among them
        values = [each.value for each in given if isinstance(each, LiteralType) and not is_number(each)]
        return boolean((len(values) == 2 and values[0] == values[1]) is (symbol == "=="))
    if TupleType in kinds or symbol in ("tuple", "list"):
        return _on_tuples(reporter, symbol, given)
    if symbol in _LOGIC and (combined := _on_conditions(symbol, given)):
        return combined
    if not (name := tensor_name(symbol, len(given))):
        raise mismatch(reporter, "its arguments are dims", *given)
    delegate(reporter, out, f"tensor.{name}", *given)
    return None


def _extreme(reporter: Reporter, out: Type, symbol: str, given: Sequence[Type]) -> Type | None:
    """`min` or `max`. Python compares the operands, and gives one as it is."""
    items = given[0].fields if len(given) == 1 and isinstance(given[0], TupleType) else given
    dims = [each.dim for each in items if isinstance(each, DimType)]
    if dims and len(dims) == len(items):
        return DimType(reporter.simplify((minimum if symbol == "min" else maximum)(*dims)))
    if len(given) != 2 or TupleType in map(type, given):
        hint = f"; `tensor.{symbol}` reduces a tensor" * (len(given) == 1 and isinstance(given[0], TensorType))
        raise mismatch(reporter, f"its arguments are dims, or two numbers{hint}", *given)
    if _keep_one_dtype(given):
        delegate(reporter, out, f"tensor.{tensor_name(symbol, 2)}", *given)  # which follows their values
        return None
    for each in given:
        _truth_value(reporter, symbol, each)
    either = join_results(Joiner(reporter, None, ProgramPolicy(loose=True)), *given)
    if either.flags & HAS_UNKNOWN:
        reporter.gap("it gives one of its operands, whose types differ", on=...)
    return either


def _keep_one_dtype(given: Sequence[Type]) -> bool:
    """Whether these are scalar tensors of one dtype, or one and a dim that takes its dtype."""
    tensors = [as_operand(each) for each in given if not isinstance(each, DimType)]
    if not all(isinstance(each, TensorType) and each.rank == 0 and not each.weak for each in tensors):
        return False
    return len({each.dtype for each in tensors} - {DType.BOOL}) == 1 and tensors[0].dtype is tensors[-1].dtype


@cache
def truth(symbol: str) -> Primitive:
    """The relation that takes the truth value of an operand of `and` or `or`."""
    return Primitive(symbol, _truth, symbol)


def _truth(reporter: Reporter, out: Type, symbol: str, given: Type) -> TensorType:
    return boolean(_truth_value(reporter, symbol, given))


def python_truth(given: DimType | TupleType | LiteralType) -> Condition | None:
    """When a value that is not a tensor counts as true; `None` if only a run can tell."""
    if isinstance(given, DimType):
        return given.dim != 0
    return None if given is ANY_FLOAT else bool(given.fields if isinstance(given, TupleType) else given.value)


def _truth_value(reporter: Reporter, symbol: str, given: Type) -> Condition | None:
    if isinstance(given, Unknown):
        raise Suspend
    if isinstance(given, (DimType, TupleType, LiteralType)):
        return python_truth(given)
    label = f"a tensor that Python tests for truth has one element (`{_ELEMENTWISE[symbol]}` works on each)"
    require(reporter, all_of([dim == 1 for dim in shape_of(reporter, given)]), label)
    value = (as_tensor(reporter, given).values or (None,))[0]
    return value if isinstance(value, (bool, Cond)) else value != 0 if isinstance(value, (int, Expr)) else None


def _on_conditions(symbol: str, given: Sequence[Type]) -> TensorType | None:
    """The conjunction or the disjunction of bool scalars, if each stands for a condition on dims."""
    conditions = [condition for each in given if (condition := static_condition(each)) is not None]
    if len(conditions) < len(given):
        return None
    combined = TensorType(DType.BOOL, (), (_LOGIC[symbol](conditions),))
    return combined.weakened() if all(map(is_number, given)) else combined


def _logical(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type:
    """`not` gives a bool; `and` and `or` give one of their operands."""
    test = _truth_value(reporter, symbol, given[0])
    if symbol == "not":
        return boolean(None if test is None else negate(test))
    if combined := _on_conditions(symbol, given):
        return combined
    if_true, if_false = given[::-1] if symbol == "and" else given
    test = None if test is None else reporter.decide(test)
    if isinstance(test, bool):
        return if_true if test else if_false
    return join_results(Joiner(reporter, test, ProgramPolicy()), if_true, if_false)


def _identity(reporter: Reporter, symbol: str, first: Type, second: Type) -> Type:
    """A test for `None`. On other constants and on dims it is equality; whether two tensors are one is not known."""
    if NONE in (first, second):
        return boolean((first is second) is (symbol == "is"))
    if not {type(first), type(second)} <= {DimType, LiteralType}:
        return boolean(None)
    return _infix(reporter, Unknown(), "==" if symbol == "is" else "!=", first, second) or boolean(None)


def _on_tuples(reporter: Reporter, symbol: str, given: Sequence[Type]) -> Type:
    match symbol, given:
        case "tuple" | "list", [TupleType(fields=fields)]:
            return TupleType(fields, TupleType.LIST if symbol == "list" else None)
        case "tuple" | "list", _:
            raise mismatch(reporter, "its argument is a tuple or a list; `tensor.unstack` takes a tensor apart", *given)
        case "+", [TupleType() as left, TupleType() as right]:
            if left.head != right.head or left.head == TupleType.LIST_OR_TUPLE:
                raise mismatch(reporter, "it joins two tuples or two lists; `(*a, *b)` joins any", *given)
            return TupleType(left.fields + right.fields, left.head)
        case "*", [TupleType() as items, DimType(dim=int(count))] | [DimType(dim=int(count)), TupleType() as items]:
            if count <= _MOST_REPEATS:
                return TupleType(items.fields * count, items.head)
        case "==" | "!=", [TupleType() as left, TupleType() as right]:
            if TupleType.LIST_OR_TUPLE in (left.head, right.head):
                return boolean(None)
            if left.head != right.head or len(left.fields) != len(right.fields):
                return boolean(symbol == "!=")
            if all(isinstance(each, DimType) for each in left.fields + right.fields):
                equal = all_of([a.parts[0] == b.parts[0] for a, b in zip(left.fields, right.fields, strict=True)])
                return boolean(equal if symbol == "==" else negate(equal))
    hint = "; `tensor.asarray` makes a tensor of a list" if TensorType in map(type, given) else ""
    raise mismatch(reporter, f"its operands are tensors or numbers{hint}", *given)


def _length(reporter: Reporter, given: Type) -> Type:
    if isinstance(given, TupleType):
        return DimType(len(given.fields))
    shape = shape_of(reporter, given)
    require(reporter, len(shape) >= 1, "its argument is not a scalar")
    return DimType(shape[0])
