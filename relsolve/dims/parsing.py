"""Reading the notation as dims and conditions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Iterator
from math import inf
from typing import TypeVar

from relsolve.dims.bits import bitwise, logarithm, power_of_two
from relsolve.dims.choices import broadcast, broadcastable, if_else, maximum, minimum
from relsolve.dims.conditions import (
    Cond,
    Condition,
    all_of,
    any_of,
    at_least,
    difference_within,
    equal,
    equivalent,
    implies,
    junction,
    negate,
    within,
)
from relsolve.dims.division import ceildiv, floordiv, remainder
from relsolve.dims.expr import (
    AND,
    MAX_MAGNITUDE,
    OR,
    XOR,
    Dim,
    Monomial,
    TooLargeError,
    all_terms,
    collect,
    hole,
    power,
    same,
    symbol,
    total,
)
from relsolve.dims.ranges import NONZERO, ZERO, Ranges, union
from relsolve.dims.syntax import NotationError, excerpt, syntax_tree, unexpected

T = TypeVar("T")

_COMPARISONS: dict[type[ast.AST], Ranges] = {  # of the left side less the right
    ast.Eq: ZERO,
    ast.NotEq: NONZERO,
    ast.Lt: ((-inf, -1),),
    ast.LtE: ((-inf, 0),),
    ast.Gt: ((1, inf),),
    ast.GtE: ((0, inf),),
}
_SIGNS: dict[type[ast.AST], int] = {ast.Add: 1, ast.Sub: -1, ast.UAdd: 1, ast.USub: -1}
_BITWISE: dict[type[ast.AST], str] = {ast.BitAnd: AND, ast.BitOr: OR, ast.BitXor: XOR}
_ROUNDINGS = {"floor": floordiv, "ceil": ceildiv, "ceiling": ceildiv, "CeilToInt": ceildiv}
_EXTREMA = {"min": minimum, "Min": minimum, "max": maximum, "Max": maximum}


class DimReader:
    """Turns syntax trees into dims and conditions.

    The normal form takes for granted that divisors are not 0, exponents not negative and broadcasts legal. So
    `premises` gathers those conditions, each with the part that needs it, before they can be simplified away; `names`
    gathers every name, even one that cancels. `resolve` may give a name a meaning other than a symbol.
    """

    def __init__(self, signed: Container[str] = (), resolve: Callable[[str], Dim | None] | None = None) -> None:
        self.names: dict[str, Dim] = {}
        self.premises: list[tuple[Condition, ast.expr]] = []
        self._signed = signed
        self._resolve = resolve
        self._guards: list[Condition] = []

    def dim(self, node: ast.expr) -> Dim:
        """The dim that the tree spells."""
        try:
            return self._dim(node)
        except (RecursionError, OverflowError) as error:
            raise _excess(error, node) from None

    def condition(self, node: ast.expr) -> Condition:
        """The condition that the tree spells."""
        try:
            return self._condition(node)
        except (RecursionError, OverflowError) as error:
            raise _excess(error, node) from None

    def is_condition(self, node: ast.expr) -> bool:
        """Whether the tree spells a condition, and not a dim."""
        if type(node) is ast.BinOp:
            return type(node.op) in _BITWISE and self.is_condition(node.right)
        if type(node) is ast.Constant:
            return type(node.value) is bool
        if type(node) is ast.UnaryOp:
            return type(node.op) is ast.Not
        if type(node) is ast.IfExp:
            return self.is_condition(node.body)
        return type(node) in (ast.Compare, ast.BoolOp)

    def _dim(self, node: ast.expr) -> Dim:
        # Not `match`, whose class patterns take several times as long.
        if type(node) is ast.Name:
            return hole() if node.id == "_" else self._name(node.id)
        if type(node) is ast.BinOp:
            return self._sum(node) if type(node.op) in _SIGNS else self._operation(node)
        if type(node) is ast.Constant and type(node.value) is int:
            return _bounded(node.value)
        if type(node) is ast.Constant and type(node.value) is str:
            return self._name(node.value)
        if type(node) is ast.Call and type(node.func) is ast.Name and not node.keywords:
            return self._call(node.func.id, node)
        if type(node) is ast.UnaryOp and type(node.op) is not ast.Not:
            operand = self._dim(node.operand)
            return ~operand if type(node.op) is ast.Invert else _SIGNS[type(node.op)] * operand
        if type(node) is ast.IfExp:
            test = self._flag(node.test) if _is_name(node.test) else self._condition(node.test)
            then = self._guarded(test, self._dim, node.body)
            return if_else(test, then, self._guarded(negate(test), self._dim, node.orelse))
        raise unexpected(node, "a dim")

    def _name(self, name: str) -> Dim:
        if name not in self.names:
            meaning = self._resolve(name) if self._resolve else None
            self.names[name] = symbol(name, signed=name in self._signed) if meaning is None else meaning
        return self.names[name]

    def _sum(self, node: ast.expr) -> Dim:
        sums: dict[Monomial, int] = {}
        for part, sign in _summands(node):
            for monomial, factor in all_terms(self._dim(part)):
                sums[monomial] = sums.get(monomial, 0) + sign * factor
        return collect(sums)

    def _operation(self, node: ast.BinOp) -> Dim:
        op = type(node.op)
        if op is ast.Div:
            numerator, denominator = self._fraction(node)
            if same(denominator, 1):
                return numerator
            raise NotationError("`/` may not give an integer: write `//`, or put it inside floor() or ceiling()", node)
        left, right = self._dim(node.left), self._dim(node.right)
        if op is ast.Mult:
            return _bounded(left * right)
        if op is ast.FloorDiv:
            return floordiv(left, self._divisor(right, node))
        if op is ast.Mod:
            return remainder(left, self._divisor(right, node))
        if op is ast.Pow:
            return self._power(left, right, node)
        if op is ast.LShift:
            return _bounded(left * self._two_to(right, node))
        if op is ast.RShift:
            return floordiv(left, self._two_to(right, node))
        if op in _BITWISE:
            return bitwise(_BITWISE[op], left, right)
        raise unexpected(node, "a dim")

    def _fraction(self, node: ast.expr) -> tuple[Dim, Dim]:
        """A numerator and a denominator: SymPy divides exactly, then rounds."""
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                above: dict[Dim, list[Dim]] = {}
                for part, sign in _summands(node):
                    a, b = self._fraction(part)
                    above.setdefault(b, []).append(sign * a)
                numerator: Dim = 0
                denominator: Dim = 1
                for below, parts in above.items():
                    numerator = numerator * below + total(parts) * denominator
                    denominator = _bounded(denominator * below)
                return numerator, denominator
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                (a, b), (c, d) = self._fraction(node.left), self._fraction(node.right)
                if isinstance(node.op, ast.Div):
                    c, d = d, self._divisor(c, node)
                return _bounded(a * c), _bounded(b * d)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                a, b = self._fraction(node.operand)
                return _SIGNS[type(node.op)] * a, b
        return self._dim(node), 1

    def _call(self, name: str, node: ast.Call) -> Dim:
        if name in _ROUNDINGS and len(node.args) == 1:
            return _ROUNDINGS[name](*self._fraction(node.args[0]))
        args = [self._dim(arg) for arg in node.args]
        if name in _EXTREMA and args:
            return _EXTREMA[name](*args)
        match name, args:
            case "abs" | "Abs", [arg]:
                return abs(arg)
            case "ceildiv", [a, b]:
                return ceildiv(a, self._divisor(b, node))
            case "Mod" | "mod", [a, b]:
                return a % self._divisor(b, node)
            case "broadcast", [result, *others]:
                for other in others:
                    self._premise(broadcastable(result, other), node)
                    result = broadcast(result, other)
                return result
        raise unexpected(node, "min(...), max(...), abs(a), ceildiv(a, b) or broadcast(...)")

    def _power(self, base: Dim, exponent: Dim, node: ast.BinOp) -> Dim:
        if isinstance(exponent, int) and exponent >= 0:
            return _bounded(power(base, exponent))
        if not isinstance(exponent, int) and (times := logarithm(base)):
            return self._two_to(times * exponent, node)
        raise unexpected(node.right, "a constant exponent of at least 0, or a base that is 2, 4, 8 and so on")

    def _two_to(self, exponent: Dim, node: ast.expr) -> Dim:
        self._premise(at_least(exponent, 0), node)
        return power_of_two(exponent)

    def _divisor(self, divisor: Dim, node: ast.expr) -> Dim:
        self._premise(within(divisor, NONZERO), node)
        return 1 if same(divisor, 0) else divisor

    def _premise(self, condition: Condition, node: ast.expr) -> None:
        if condition is not True and self._guards:
            condition = implies(all_of(self._guards), condition)
        if condition is not True:
            self.premises.append((condition, node))

    def _guarded(self, guard: Condition, read: Callable[[ast.expr], T], node: ast.expr) -> T:
        self._guards.append(guard)
        try:
            return read(node)
        finally:
            self._guards.pop()

    def _condition(self, node: ast.expr) -> Condition:
        if type(node) is ast.Compare:  # a lone comparison guards nothing, so its negation is not needed
            links = self._comparisons(node)
            return next(links) if len(node.ops) == 1 else self._short_circuit(True, links)
        match node:
            case ast.BoolOp():
                return self._short_circuit(isinstance(node.op, ast.And), map(self._condition, node.values))
            case ast.BinOp() if self.is_condition(node):
                left, right = self._condition(node.left), self._condition(node.right)
                if isinstance(node.op, ast.BitXor):
                    return equivalent(left, negate(right))
                return junction(isinstance(node.op, ast.BitAnd), (left, right))
            case ast.UnaryOp(op=ast.Not()):
                return negate(self._condition(node.operand))
            case ast.Constant(value=bool(value)):
                return value
            case ast.Name(id=name) | ast.Constant(value=str(name)) if name in self._signed:
                return self._flag(node)
            case ast.IfExp():
                test = self._condition(node.test)
                then = self._guarded(test, self._condition, node.body)
                otherwise = self._guarded(negate(test), self._condition, node.orelse)
                return all_of((implies(test, then), any_of((test, otherwise))))
        raise unexpected(node, "a condition, such as `n >= 1`")

    def _flag(self, node: ast.expr) -> Condition:
        return within(self._dim(node), NONZERO)

    def _short_circuit(self, is_and: bool, lazy_parts: Iterator[Condition]) -> Condition:
        """Each part is read only where Python would evaluate it."""
        outer = len(self._guards)
        parts = []
        try:
            for part in lazy_parts:
                parts.append(part)
                self._guards.append(part if is_and else negate(part))
        finally:
            del self._guards[outer:]
        return junction(is_and, parts)

    def _comparisons(self, node: ast.Compare) -> Iterator[Condition]:
        left = self._operand(node.left)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            if type(op) in _COMPARISONS:
                right = self._operand(operand)
                yield _compared(op, left, right)
                left = right
            elif isinstance(op, (ast.In, ast.NotIn)) and operand is not node.comparators[-1]:
                raise unexpected(node, "`in` at the end of a comparison")
            elif isinstance(op, (ast.In, ast.NotIn)) and isinstance(operand, (ast.Tuple, ast.List, ast.Set)):
                left = _number(left)
                options = [self._dim(option) for option in operand.elts]
                constants = union(*[(option, option) for option in options if isinstance(option, int)])
                others = [equal(left, option) for option in options if not isinstance(option, int)]
                member = any_of([within(left, constants), *others])  # merged one by one, constants take quadratic time
                yield member if isinstance(op, ast.In) else negate(member)
            else:
                raise unexpected(node, "a comparison of dims, or `in (a, b, ...)`")

    def _operand(self, node: ast.expr) -> Dim | Condition:
        return self._condition(node) if self.is_condition(node) else self._dim(node)


def _compared(op: ast.cmpop, left: Dim | Condition, right: Dim | Condition) -> Condition:
    if isinstance(left, (bool, Cond)) and isinstance(right, (bool, Cond)) and isinstance(op, (ast.Eq, ast.NotEq)):
        return equivalent(left, right if isinstance(op, ast.Eq) else negate(right))
    return difference_within(_number(left), _number(right), _COMPARISONS[type(op)])


def _number(item: Dim | Condition) -> Dim:
    """As in Python, a condition that is compared with a number is 1 or 0."""
    return if_else(item, 1, 0) if isinstance(item, (bool, Cond)) else item


def _summands(node: ast.expr) -> list[tuple[ast.expr, int]]:
    """The parts of a sum with their signs, from the left. A long sum is too deep to recurse on."""
    parts = []
    while type(node) is ast.BinOp and type(node.op) in _SIGNS:
        parts.append((node.right, _SIGNS[type(node.op)]))
        node = node.left
    return [(node, 1), *reversed(parts)]


def _is_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _bounded(dim: Dim) -> Dim:
    if type(dim) is int and abs(dim) > MAX_MAGNITUDE:
        raise TooLargeError("a number is too large")
    return dim


def _excess(error: RecursionError | OverflowError, node: ast.expr) -> NotationError:
    if isinstance(error, RecursionError):
        return NotationError("an expression is nested too deeply", node)
    return NotationError(str(error) if isinstance(error, TooLargeError) else "a number is too large", node)


def _refuse_undefined(reader: DimReader) -> None:
    for premise, node in reader.premises:
        if premise is False:
            raise NotationError(f"{excerpt(ast.unparse(node))} is never defined", node)


def parse_dim(text: str, signed: Container[str] = ()) -> Dim:
    """The dim that `text` spells. Names are sizes unless listed in `signed`."""
    reader = DimReader(signed)
    dim = reader.dim(syntax_tree(text))
    _refuse_undefined(reader)
    return dim


def parse_condition(text: str, signed: Container[str] = ()) -> Condition:
    """The condition that `text` spells; false wherever it would divide by 0."""
    reader = DimReader(signed)
    condition = reader.condition(syntax_tree(text))
    _refuse_undefined(reader)
    return all_of([condition, *[premise for premise, _ in reader.premises]])


def names_in_condition(text: str) -> list[str]:
    """The names in a condition, before it is known which of them may be negative."""
    tree = syntax_tree(text)
    names = [each.id if isinstance(each, ast.Name) else getattr(each, "value", "") for each in ast.walk(tree)]
    reader = DimReader([each for each in names if isinstance(each, str)])
    reader.condition(tree)
    _refuse_undefined(reader)
    return list(reader.names)
