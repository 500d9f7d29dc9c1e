"""Python's arithmetic on the numbers of a saved program, in its nodes, its sizes and its guards alike."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

from relsolve.dims import Cond, Condition, Dim, Expr, all_of, any_of, equal, if_else, maximum, minimum, negate
from relsolve.dims.syntax import syntax_tree
from relsolve.solver.solver import Solver
from relsolve.torch.calls import call
from relsolve.types import DType, Span, TensorType

Number: TypeAlias = Dim | Condition | float | TensorType | None
"""A float that comes from sizes is a `float64` without axes. `None` is a number that isn't known."""

Resolve: TypeAlias = Callable[[ast.expr], Number]

_HIGHEST_POWER = 64

# Each with the ATen operator that does the same on floats.
_ON_INTEGERS: dict[str, tuple[Callable[..., Number] | None, str]] = {
    "add": (operator.add, "add"),
    "sub": (operator.sub, "sub"),
    "mul": (operator.mul, "mul"),
    "truediv": (None, "div"),
    "floordiv": (operator.floordiv, "floor_divide"),
    "mod": (operator.mod, "remainder"),
    "neg": (operator.neg, "neg"),
    "pos": (operator.pos, "alias"),
    "abs": (abs, "abs"),
    "min": (minimum, "minimum"),
    "max": (maximum, "maximum"),
    "eq": (equal, "eq"),
    "ne": (lambda a, b: negate(equal(a, b)), "ne"),
    **{name: (getattr(operator, name), name) for name in ("lt", "le", "gt", "ge")},
    **{name: (getattr(operator, name), "") for name in ("and_", "or_", "xor")},
}
_ON_CONDITIONS: dict[str, Callable[..., Condition]] = {
    "and": lambda *parts: all_of(parts),
    "or": lambda *parts: any_of(parts),
    "not": negate,
    **{name: getattr(operator, name) for name in ("and_", "or_")},
}
_WITH_EXPONENT: dict[str, Callable[..., Dim]] = {name: getattr(operator, name) for name in ("pow", "lshift", "rshift")}
_DIVISIONS = ("truediv", "floordiv", "mod")
_ROUNDINGS = {"trunc": "alias", "int": "alias", "floor": "floor", "ceil": "ceil", "round": "round"}

# Python's operators, and SymPy's functions as torch uses them.
_SPELLINGS = {
    "add": "Add sum",
    "sub": "Sub",
    "mul": "Mul Mult",
    "truediv": "Div IntTrueDiv FloatTrueDiv",
    "floordiv": "FloorDiv CleanDiv",
    "mod": "Mod PythonMod",
    "pow": "Pow PowByNatural",
    "neg": "USub",
    "pos": "UAdd Integer Identity",
    "min": "Min",
    "max": "Max",
    "eq": "Eq",
    "ne": "NotEq",
    "lt": "Lt",
    "le": "LtE",
    "gt": "Gt",
    "ge": "GtE",
    "and": "And",
    "or": "Or",
    "and_": "BitAnd BitwiseFn_bitwise_and",
    "or_": "BitOr BitwiseFn_bitwise_or",
    "xor": "BitXor BitwiseFn_bitwise_xor",
    "not": "Not",
    "lshift": "LShift",
    "rshift": "RShift",
    "float": "ToFloat",
    "trunc": "TruncToInt",
    "floor": "FloorToInt",
    "ceil": "CeilToInt",
    "round": "RoundToInt",
}
_OPERATIONS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}


class Arithmetic:
    """`is_defined` gathers that no divisor is 0, which the caller requires."""

    def __init__(self, solver: Solver, span: Span | str = "") -> None:
        self._solver, self._span = solver, span
        self.is_defined: Condition = True

    def apply(self, function: str, operands: Sequence[Number]) -> Number:
        """`function` is such as `_operator.add`, `torch.sym_max`, `math.trunc` or `FloorDiv`."""
        name = function.rpartition(".")[2].removeprefix("sym_")
        name = _OPERATIONS.get(name, name)
        if not operands or any(each is None for each in operands):
            return None
        if len(operands) > 2 and name in ("add", "mul", "min", "max"):
            return reduce(lambda a, b: self.apply(name, (a, b)), operands)
        try:
            return self._apply(name, *operands)
        except (TypeError, OverflowError):  # the wrong operands for it, or a formula past the limit
            return None

    def _apply(self, name: str, first: Any, *others: Any) -> Number:
        operands = (first, *others)
        if name in _ON_CONDITIONS and all(isinstance(each, (bool, Cond)) for each in operands):
            return _ON_CONDITIONS[name](*operands)
        if name == "ite":
            return if_else(*operands) if isinstance(first, (bool, Cond)) and all(map(_is_integer, others)) else None
        if name == "float":
            return self._real(first)
        if name in _ROUNDINGS:
            return first if _is_integer(first) else self._rounded(_ROUNDINGS[name], first)
        if name in _WITH_EXPONENT:
            is_small = all(type(each) is not int or each <= _HIGHEST_POWER for each in others)
            is_exact = all(map(_is_integer, operands)) and all((each >= 0) is True for each in others)
            return _WITH_EXPONENT[name](*operands) if is_small and is_exact else None
        if name in _DIVISIONS and isinstance(is_nonzero := self.apply("ne", [*others, 0]), (bool, Cond)):
            self.is_defined &= is_nonzero
            if is_nonzero is False:
                return None
        exact, on_floats = _ON_INTEGERS.get(name, (None, ""))
        if exact and all(map(_is_integer, operands)):
            return exact(*operands)
        return self._tensor(on_floats, dict(zip(("self", "other"), map(self._real, operands), strict=False)))

    def _real(self, number: Any) -> Number:
        if _is_integer(number):
            return self._tensor("to", {"self": TensorType(DType.INT64, (), (number,)), "dtype": DType.FLOAT64})
        return TensorType(DType.FLOAT64, (), (number,)) if isinstance(number, float) else number

    def _rounded(self, rounding: str, number: Any) -> Number:
        whole = self._tensor(rounding, {"self": self._real(number)})
        return self._tensor("to", {"self": whole, "dtype": DType.INT64})

    def _tensor(self, name: str, arguments: dict[str, Any]) -> Number:
        is_known = all(isinstance(each, (TensorType, DType)) for each in arguments.values())
        results = call(self._solver, name, arguments, self._span, 1) if is_known else None
        return as_number(results[0]) if type(results) is tuple else None

    def evaluate(self, text: str, resolve: Resolve) -> Number:
        """The value of a guard or of a size. `resolve` gives that of a part that is no operation on numbers."""
        try:
            return self._value(syntax_tree(text), resolve)
        except (ValueError, RecursionError):
            return None

    def _value(self, node: ast.expr, resolve: Resolve) -> Number:
        function: str
        match node:
            case ast.Constant(value=int() | float() as number):
                return number if abs(number) <= 1 << 64 else None
            case ast.Call(func=ast.Name(id="Float"), args=[ast.Constant(value=str(digits))]):
                return float(digits)
            case ast.BinOp():
                function, parts = type(node.op).__name__, [node.left, node.right]
            case ast.UnaryOp():
                function, parts = type(node.op).__name__, [node.operand]
            case ast.BoolOp(values=[first, *rest]):
                test, function = self._value(first, resolve), type(node.op).__name__
                others = ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0]
                return self.apply(function, [test, self._value_if(test, function == "And", others, resolve)])
            case ast.IfExp():
                test = self._value(node.test, resolve)
                then = self._value_if(test, True, node.body, resolve)
                return self.apply("ite", [test, then, self._value_if(test, False, node.orelse, resolve)])
            case ast.Compare():
                sides = [self._value(each, resolve) for each in (node.left, *node.comparators)]
                links = [self.apply(type(op).__name__, sides[i : i + 2]) for i, op in enumerate(node.ops)]
                return self.apply("and", links)
            case ast.Call(func=ast.Name(id=function) | ast.Attribute(attr=function), args=[_, *_] as parts) if (
                function != "Symbol"
            ):
                pass
            case _:
                return resolve(node)
        return self.apply(function, [self._value(each, resolve) for each in parts])

    def _value_if(self, test: Number, outcome: bool, node: ast.expr, resolve: Resolve) -> Number:
        """Of a part that Python reaches only if `test` has this outcome, so that only then it must be defined."""
        before, self.is_defined = self.is_defined, True
        value = self._value(node, resolve)
        if isinstance(test, (bool, Cond)):
            self.is_defined |= negate(test) if outcome else test
        self.is_defined &= before
        return value


def _is_integer(number: object) -> bool:
    return type(number) is int or type(number) is Expr


def as_number(known: object) -> Number:
    """The number that a type without axes holds."""
    if not isinstance(known, TensorType) or not known.values or known.values[0] is None:
        return None
    return known if known.dtype is DType.FLOAT64 else known.values[0]
