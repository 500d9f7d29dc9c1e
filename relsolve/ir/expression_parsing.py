"""Reading the expressions and annotations of a `.rel` program from Python's syntax tree."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import groupby, pairwise
from typing import Any

from relsolve.dims.expr import MAX_MAGNITUDE
from relsolve.dims.parsing import DimReader
from relsolve.dims.syntax import NotationError, syntax_tree
from relsolve.ir import nodes
from relsolve.ir.hints import refusal
from relsolve.ir.nodes import FUNCTIONS, MAX_EXPRESSION_DEPTH, Constant, Expression, Infix
from relsolve.report.source import SourceError
from relsolve.types import Span, Type
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.parsing import read_type

_SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Is: "is"},
    **{ast.IsNot: "is not", ast.And: "and", ast.Or: "or"},
    **{ast.USub: "-", ast.UAdd: "+", ast.Invert: "~", ast.Not: "not"},
}
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "e": math.e, "newaxis": None, **SPELLINGS}
_USAGE = {
    "ref": "ref(value) or ref()",
    "load": "load(cell)",
    "store": "store(cell, value)",
    "match_cast": "match_cast(value, type)",
    "abs": "abs(value)",
    "len": "len(value)",
    "ceildiv": "ceildiv(a, b)",
}


class ExpressionParser:
    """`names` has what the program binds so far: such a name hides a built-in one."""

    def __init__(self, source: str, file: str) -> None:
        self.source, self.file = source, file
        self._lines = None if source.isascii() else source.split("\n")
        self.names: set[str] = set()
        self.global_names: set[str] = set()
        self.type_params: dict[str, Type] = {}
        self.constructors: dict[str, list[str]] = {}  # of each named type
        self._depth = 0

    def span(self, node: Any, name: str = "") -> Span:
        """Where a node stands. Python counts columns in bytes, and a span counts characters."""
        start, end = node.col_offset, node.end_col_offset
        if self._lines:
            start = len(self._lines[node.lineno - 1].encode()[:start].decode(errors="ignore"))
            end = len(self._lines[node.end_lineno - 1].encode()[:end].decode(errors="ignore"))
        return Span(name, self.file, node.lineno, start + 1, node.end_lineno, end + 1)

    def error(self, node: ast.AST, reason: str) -> SourceError:
        """The error for a part that the language doesn't have."""
        return SourceError(reason, self.span(node), self.source)

    def is_bound(self, name: str) -> bool:
        """Whether the program gives the name a meaning of its own."""
        return name in self.names or name in self.global_names

    @contextmanager
    def notation(self, node: ast.expr) -> Iterator[DimReader]:
        """Reads the dims of an annotation or a condition. A variable may be negative, unlike a dim."""
        reader = DimReader(self.names)
        try:
            yield reader
        except NotationError as error:
            raise self.error(
                error.node if error.node and not isinstance(node, ast.Constant) else node, str(error)
            ) from None
        except (OverflowError, RecursionError):
            raise self.error(node, "this is too large, or is nested too deeply") from None
        for premise, part in reader.premises:
            if premise is False:
                raise self.error(part, "this dim is never defined")

    def annotation(self, node: ast.expr, premises: list[nodes.Requires] | None = None) -> Type:
        """A type. `premises` gathers what its dims need in order to be defined."""
        with self.notation(node) as reader:
            is_quoted = isinstance(node, ast.Constant) and isinstance(node.value, str)
            found = read_type(syntax_tree(node.value) if is_quoted else node, reader, self.type_params)  # type: ignore[attr-defined]
        if premises is not None:
            premises += [nodes.Requires(condition, self.span(node)) for condition, _ in reader.premises]
        return found

    def params(self, node: ast.arguments, premises: list[nodes.Requires] | None = None) -> tuple[nodes.Param, ...]:
        """The parameters of a function or a lambda."""
        for other in (node.vararg, *node.kwonlyargs, node.kwarg):
            if other:
                raise self.error(other, "a parameter is a name, with perhaps an annotation and a default: no `*`")
        params: dict[str, nodes.Param] = {}
        listed = (*node.posonlyargs, *node.args)
        defaults = [*[None] * (len(listed) - len(node.defaults)), *map(self.expression, node.defaults)]
        for each, default in zip(listed, defaults, strict=True):
            if each.arg in params:
                raise self.error(each, f"there is already a parameter `{each.arg}`")
            annotation = self.annotation(each.annotation, premises) if each.annotation else None
            params[each.arg] = nodes.Param(each.arg, annotation, self.span(each), default)
        self.names.update(params)
        return tuple(params.values())

    def expression(self, node: ast.expr, name: str = "") -> Expression:
        """An expression, which is the value of the variable `name`."""
        if type(node) is ast.Name:
            return self._name(node)
        if self._depth >= MAX_EXPRESSION_DEPTH:
            raise self.error(node, f"an expression may nest {MAX_EXPRESSION_DEPTH} deep")
        self._depth += 1
        found = self._expression(node, self.span(node, name))
        self._depth -= 1
        return found

    def _name(self, node: ast.Name) -> Expression:
        if not self.is_bound(node.id) and (owner := self.owner(node.id)):
            return nodes.Constructor(owner, node.id, self.span(node))
        return nodes.Var(node.id, self.span(node))

    def owner(self, constructor: str) -> str | None:
        """The one named type that has a constructor of this name."""
        owners = self.constructors.get(constructor, ())
        return owners[0] if len(owners) == 1 else None

    def _all(self, parts: Sequence[ast.expr]) -> tuple[Expression, ...]:
        return tuple(map(self.expression, parts))

    def _expression(self, node: ast.expr, span: Span) -> Expression:
        match node:
            case ast.Call():
                return self._call(node, span)
            case ast.Constant(value=value) if not isinstance(value, bytes):
                if isinstance(value, int) and abs(value) > MAX_MAGNITUDE:
                    raise self.error(node, "this number is too large")
                return Constant(value, None, span)
            case ast.BinOp():
                return Infix(_SYMBOLS[type(node.op)], (self.expression(node.left), self.expression(node.right)), span)
            case ast.UnaryOp():
                operand = self.expression(node.operand)
                if isinstance(node.op, ast.USub) and _is_number(operand):
                    return Constant(-operand.value, None, span)  # type: ignore[attr-defined]
                return Infix(_SYMBOLS[type(node.op)], (operand,), span)
            case ast.BoolOp():
                return self._chained(node, _SYMBOLS[type(node.op)], self._all(node.values), span)
            case ast.Compare():
                pairs = zip(node.ops, pairwise([node.left, *node.comparators]), strict=True)
                return self._chained(node, "and", [self._comparison(op, *pair, span) for op, pair in pairs], span)
            case ast.Tuple(elts=fields) | ast.List(elts=fields):
                return self._tuple(node, fields, span)
            case ast.Subscript():
                return nodes.Index(self.expression(node.value), self.expression(node.slice), span)
            case ast.Slice():
                parts = (node.lower, node.upper, node.step)
                start, stop, step = (self.expression(each) if each else Constant(None, None, span) for each in parts)
                return nodes.Slice(start, stop, step, span)
            case ast.Attribute():
                return self._attribute(node, span)
            case ast.IfExp():
                return nodes.IfElse(
                    self.expression(node.test), self.expression(node.body), self.expression(node.orelse), span
                )
            case ast.Lambda():
                hidden = {each.arg for each in node.args.args} - self.names
                closure = nodes.Lambda(self.params(node.args), self.expression(node.body), span)
                self.names -= hidden
                return closure
        raise self.error(node, refusal(node, "expression"))

    def _chained(self, node: ast.expr, symbol: str, parts: Sequence[Expression], span: Span) -> Expression:
        if self._depth + len(parts) > MAX_EXPRESSION_DEPTH + 1:
            raise self.error(node, f"an expression may nest {MAX_EXPRESSION_DEPTH} deep")
        return reduce(lambda left, right: Infix(symbol, (left, right), span), parts)

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr, span: Span) -> Expression:
        if not isinstance(op, (ast.In, ast.NotIn)):
            return Infix(_SYMBOLS[type(op)], self._all((left, right)), span)
        if not (isinstance(right, (ast.Tuple, ast.List, ast.Set)) and right.elts):
            raise self.error(right, "expected the options after `in`, such as (1, n)")
        # As a negation, since Python takes the truth value of the last comparison too.
        symbol, joint = ("!=", "and") if isinstance(op, ast.In) else ("==", "or")
        tests = [Infix(symbol, self._all((left, each)), span) for each in right.elts]
        return Infix("not", (self._chained(right, joint, tests, span),), span)

    def _tuple(self, node: ast.expr, fields: Sequence[ast.expr], span: Span) -> Expression:
        """`(*a, b)` is `tuple(a) + (b,)`."""
        is_list = isinstance(node, ast.List)
        pieces: list[Expression] = []
        for is_starred, run in groupby(fields, key=lambda each: isinstance(each, ast.Starred)):
            if is_starred:
                pieces += [_spread(self.expression(each.value), is_list) for each in run]  # type: ignore[attr-defined]
            else:
                pieces.append(nodes.Tuple(self._all(list(run)), span, is_list))
        return self._chained(node, "+", pieces, span) if pieces else nodes.Tuple((), span, is_list)

    def _attribute(self, node: ast.Attribute, span: Span) -> Expression:
        if isinstance(node.value, ast.Name) and not self.is_bound(owner := node.value.id):
            if owner in ("tensor", "math") and node.attr in _CONSTANTS:
                return Constant(_CONSTANTS[node.attr], None, span)
            if owner in self.constructors.get(node.attr, ()) or owner[0].isupper():
                return nodes.Constructor(owner, node.attr, span)
        if node.attr == "value":
            return nodes.Load(self.expression(node.value), span)
        return nodes.Member(self.expression(node.value), node.attr, span)

    def _call(self, node: ast.Call, span: Span) -> Expression:
        for part in (*node.args, *node.keywords):
            if isinstance(part, ast.Starred) or (isinstance(part, ast.keyword) and part.arg is None):
                raise self.error(part, "a call lists its arguments: it has no `*` or `**`")
        func = node.func
        if (
            isinstance(func, ast.Name)
            and not self.is_bound(func.id)
            and (built_in := self._built_in(func.id, node, span))
        ):
            return built_in
        args = self._all(node.args)
        keywords = {str(each.arg): self.expression(each.value) for each in node.keywords}
        if len(keywords) < len(node.keywords):
            raise self.error(node, "a keyword argument is repeated")
        if (name := self._operator_name(func)) is not None:
            return nodes.Op(name, args, keywords, span)
        return nodes.Call(self.expression(func), args, keywords, span)

    def _operator_name(self, func: ast.expr) -> str | None:
        parts = []
        while isinstance(func, ast.Attribute):
            parts.append(func.attr)
            func = func.value
        if not isinstance(func, ast.Name):
            return None
        if not parts:
            return None if self.is_bound(func.id) or self.owner(func.id) else func.id
        is_type = any(func.id in owners for owners in self.constructors.values())
        return None if is_type or parts == ["value"] else ".".join([func.id, *reversed(parts)])

    def _built_in(self, name: str, node: ast.Call, span: Span) -> Expression | None:
        match name, node.args if not node.keywords else None:
            case "match_cast", [value, target]:
                if (
                    isinstance(target, ast.Subscript)
                    and ast.unparse(target.value) == "Dim"
                    and isinstance(target.slice, ast.Name)
                ):
                    self.names.add(target.slice.id)
                return nodes.MatchCast(self.expression(value), self.annotation(target), span)
            case "ref", [] | [_]:
                return nodes.NewRef(self.expression(node.args[0]) if node.args else None, span)
            case "slice", [start, stop, step]:
                return nodes.Slice(self.expression(start), self.expression(stop), self.expression(step), span)
            case "load", [cell]:
                return nodes.Load(self.expression(cell), span)
            case "store", [cell, value]:
                return nodes.Store(self.expression(cell), self.expression(value), span)
            case "float", [ast.Constant(value="inf" | "-inf" | "nan" as text)]:
                return Constant(float(text), None, span)
            case ("abs" | "len" | "tuple" | "list", [_]) | ("ceildiv", [_, _]) | ("min" | "max" | "broadcast", [_, *_]):
                return Infix(name, self._all(node.args), span)
            case _, [argument] if name in SPELLINGS:
                operand = self.expression(argument)
                if _is_number(operand) or (isinstance(operand, Constant) and isinstance(operand.value, bool)):
                    return Constant(operand.value, SPELLINGS[name], span)  # type: ignore[attr-defined]
                return nodes.Op("tensor.astype", (operand, Constant(SPELLINGS[name], None, span)), {}, span)
        if name in _USAGE or name in FUNCTIONS or name in SPELLINGS:
            raise self.error(node, f"expected {_USAGE.get(name, f'{name}(value)')}")
        return None


def _spread(value: Expression, is_list: bool) -> Expression:
    whole = value.value if isinstance(value, nodes.Index) and isinstance(value.index, nodes.Slice) else value
    is_shape = isinstance(whole, nodes.Member) and whole.name == "shape"
    return value if is_shape and not is_list else Infix("list" if is_list else "tuple", (value,), value.span)


def _is_number(node: Expression) -> bool:
    return isinstance(node, Constant) and node.dtype is None and type(node.value) in (int, float, complex)
