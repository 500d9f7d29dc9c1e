"""Reading a `.rel` program: a subset of Python, which goes through `ast.parse` and is never executed."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import Any

from relsolve.errors import InputError
from relsolve.files import read_text
from relsolve.ir import nodes
from relsolve.ir.expression_parsing import ExpressionParser
from relsolve.ir.hints import refusal
from relsolve.ir.nodes import MAX_BLOCK_DEPTH, Block, Let, Module, Pattern, Statement
from relsolve.report.source import SourceError
from relsolve.types import Span, TupleType, Type
from relsolve.types.compound import TypeParam
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.settings import Settings

MAX_SOURCE = 16_000_000

_IGNORED_IMPORTS = ("__future__", "typing", "relsolve", "math")  # they only quiet an editor
_BUILT_IN_TYPES = ("Tensor", "Fn", "Ref", "Dim", "Literal", "Callable", "int", "float", "tuple", *SPELLINGS)


def load(path: str | PathLike[str]) -> Module:
    """The program in a `.rel` file."""
    return parse(read_text(Path(path)), str(path))


def parse(text: str, file: str = "") -> Module:
    """The program that `text` spells. An error is an `InputError` that starts with `file:line:column`."""
    if len(text) > MAX_SOURCE:
        raise InputError(f"{file}: a program may have at most {MAX_SOURCE:,} characters".removeprefix(": "))
    source = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def error(reason: str, line: int = 1, column: int = 1, end: int = 0) -> SourceError:
        return SourceError(reason, Span("", file, line, column, line, end), source)

    if (null := source.find("\0")) >= 0:
        raise error(
            "a program has no null character", source.count("\n", 0, null) + 1, null - source.rfind("\n", 0, null)
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        return _Parser(source, file).module(tree)
    except SyntaxError as fault:
        end = fault.end_offset or 0 if fault.end_lineno == fault.lineno else 0
        raise error(fault.msg, fault.lineno or 1, max(fault.offset or 1, 1), end) from None
    except (RecursionError, MemoryError):
        raise error("the program is nested too deeply") from None
    except UnicodeEncodeError:
        raise error("the program is not valid Unicode") from None


def _is_filler(node: ast.stmt) -> bool:
    """`pass`, `...` or a docstring."""
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant(value=str() | EllipsisType())):
            return True
    return False


def _calls(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name


def _listed(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


class _Parser(ExpressionParser):
    def __init__(self, source: str, file: str) -> None:
        super().__init__(source, file)
        self._declared: dict[str, Type] = {}  # by `name: Type`, ahead of a value
        self._nesting = 0

    def module(self, tree: ast.Module) -> Module:
        body = [each for each in tree.body if not _is_filler(each) and not self._declares(each)]
        functions, datatypes, constants, settings = [], [], list[Any](), Settings()
        for node in body:
            self.names, self._declared = set(), {}
            match node:
                case ast.FunctionDef():
                    functions.append(self._function(node))
                case ast.ClassDef():
                    datatypes.append(self._datatype(node))
                case ast.Assign() | ast.AnnAssign(value=ast.expr()):
                    constants += self._statement(node)
                case ast.Expr(value=ast.Call() as call) if _calls(call, "settings"):
                    settings = self._settings(call)
                case _:
                    raise self.error(node, "expected a function, a class, a TypeVar, a constant or settings(...)")
        return Module(tuple(functions), tuple(datatypes), tuple(constants), settings, self.source, Span(file=self.file))

    def _declares(self, node: ast.stmt) -> bool:
        """Note the names that a top-level statement makes known; true if it does nothing else."""
        match node:
            case ast.ImportFrom(module=module) if module in _IGNORED_IMPORTS:
                return True
            case ast.Import(names=names) if all(each.name in _IGNORED_IMPORTS for each in names):
                return True
            case ast.Assign(targets=[target]) if {_calls(each, "TypeVar") for each in _listed(node.value)} == {True}:
                for each in _listed(target):
                    if not isinstance(each, ast.Name) or each.id in _BUILT_IN_TYPES:
                        raise self.error(each, "expected a new name for the type parameter")
                    self.type_params[each.id] = TypeParam(each.id)
                return True
            case ast.ClassDef(name=name):
                if name in _BUILT_IN_TYPES or any(name in owners for owners in self.constructors.values()):
                    raise SourceError(f"there is already a type `{name}`", self._heading(node, "class"), self.source)
                for member in node.body:
                    if isinstance(member, ast.AnnAssign) and isinstance(member.target, ast.Name):
                        self.constructors.setdefault(member.target.id, []).append(name)
            case (
                ast.FunctionDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                if name in self.global_names:
                    span = self._heading(node, "def") if isinstance(node, ast.FunctionDef) else self.span(node)
                    raise SourceError(f"`{name}` is already defined", span, self.source)
                self.global_names.add(name)
        return False

    def _heading(self, node: ast.FunctionDef | ast.ClassDef, keyword: str) -> Span:
        span = self.span(node)
        return span._replace(end_line=span.line, end_column=span.column + len(f"{keyword} {node.name}"))

    def _settings(self, call: ast.Call) -> Settings:
        given: dict[str, Any] = {}
        for each in (*call.args, *call.keywords):
            match each:
                case ast.keyword(arg="default_float", value=ast.Name(id=name) | ast.Constant(value=str(name))):
                    given["default_float"] = SPELLINGS.get(name, name)
                case ast.keyword(arg="promotion" | "debug" as setting, value=ast.Constant(value=value)):
                    given[setting] = value
                case _:
                    raise self.error(each, 'expected promotion="...", default_float=DTYPE or debug=True')
        try:
            return Settings(**given)
        except InputError as error:
            raise self.error(call, str(error)) from None

    def _datatype(self, node: ast.ClassDef) -> nodes.DataType:
        params: list[str] = []
        for base in (*node.bases, *node.keywords, *node.decorator_list):
            if not (isinstance(base, ast.Subscript) and ast.unparse(base.value) == "Generic") or params:
                raise self.error(base, "expected Generic[A, ...], or nothing")
            for each in _listed(base.slice):
                if not isinstance(each, ast.Name) or each.id not in self.type_params or each.id in params:
                    raise self.error(each, "expected a type parameter, declared as `A = TypeVar()`, once")
                params.append(each.id)
        constructors: dict[str, tuple[Type, ...]] = {}
        for member in node.body:
            match member:
                case ast.AnnAssign(target=ast.Name(id=name), value=None) if name not in constructors:
                    fields = self.annotation(member.annotation)
                    constructors[name] = fields.fields if isinstance(fields, TupleType) else (fields,)
                case _ if not _is_filler(member):
                    raise self.error(member, "expected a new constructor and its fields, such as `Cons: (A, List[A])`")
        if not constructors:
            raise SourceError("a type has at least one constructor", self._heading(node, "class"), self.source)
        return nodes.DataType(node.name, tuple(params), constructors, self._heading(node, "class"))

    def _function(self, node: ast.FunctionDef) -> nodes.Function:
        if getattr(node, "type_params", None):
            raise self.error(node, "declare a type parameter as `A = TypeVar()`")
        outer, self.names, self._declared = (self.names, self._declared), set(self.names), {}
        requires: list[nodes.Requires] = []
        is_stub = all(map(_is_filler, node.body)) and ast.unparse(node.body[-1]) == "..."
        for decorator in node.decorator_list:
            if isinstance(decorator, ast.Call) and _calls(decorator, "requires") and not decorator.keywords:
                for each in decorator.args:
                    with self.notation(each) as reader:
                        condition = reader.condition(each)
                    conditions = [*[premise for premise, _ in reader.premises], condition]
                    requires += [nodes.Requires(part, self.span(each)) for part in conditions]
            elif ast.unparse(decorator) != "extern":
                raise self.error(decorator, "expected @extern or @requires(condition)")
            elif not (is_stub := all(map(_is_filler, node.body))):
                raise self.error(decorator, "the body of an @extern function is `...`")
        returns = self.annotation(node.returns) if node.returns else None
        params = self.params(node.args, requires)
        body = None if is_stub else self._block(node.body)
        self.names, self._declared = outer
        distinct = {each.condition: each for each in requires if each.condition is not True}
        return nodes.Function(node.name, params, body, returns, tuple(distinct.values()), self._heading(node, "def"))

    def _block(self, body: Sequence[ast.stmt]) -> Block:
        if body and self._nesting >= MAX_BLOCK_DEPTH:
            raise self.error(body[0], f"blocks may nest {MAX_BLOCK_DEPTH} deep, counting each `elif`")
        self._nesting += 1
        self.names.update([each.name for each in body if isinstance(each, ast.FunctionDef)])
        block = tuple([statement for node in body if not _is_filler(node) for statement in self._statement(node)])
        self._nesting -= 1
        return block

    def _statement(self, node: ast.stmt) -> Iterator[Statement]:
        span = self.span(node)
        match node:
            case ast.Assign(targets=[*others, last]):
                yield self._assignment(last, node.value, None, span)
                for target in others:
                    yield self._assignment(target, last, None, span)
            case ast.Return(value=None | ast.Constant(value=None)):
                yield nodes.Return(nodes.Tuple((), span), span)
            case ast.Return(value=ast.expr() as value):
                yield nodes.Return(self.expression(value), span)
            case ast.AnnAssign(target=ast.Name(id=name), value=None) if name not in self.names:
                self._declared[name] = self.annotation(node.annotation)
            case ast.AnnAssign():
                yield self._assignment(node.target, node.value or node.target, self.annotation(node.annotation), span)
            case ast.AugAssign():
                combined = ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)
                yield self._assignment(node.target, combined, None, span)
            case ast.Expr():
                yield Let("_", self.expression(node.value), None, span)
            case ast.FunctionDef():
                yield self._function(node)
            case ast.If():
                test = self.expression(node.test)
                yield nodes.If(test, self._block(node.body), self._block(node.orelse), test.span)
            case ast.Match():
                subject = self.expression(node.subject)
                yield nodes.Match(subject, tuple(map(self._case, node.cases)), subject.span)
            case ast.Assert(msg=None | ast.Constant(value=str())):
                yield nodes.Assert(self.expression(node.test), getattr(node.msg, "value", ""), span)
            case ast.For(target=ast.Name(id=name), iter=ast.Call(args=bounds, keywords=[]) as call, orelse=[]) if (
                _calls(call, "range") and 1 <= len(bounds) <= 3
            ):
                self.names.add(name)
                yield nodes.For(name, tuple(map(self.expression, bounds)), self._block(node.body), self.span(call))
            case ast.For():
                raise self.error(node.iter, "expected `for i in range(...)`, with no `else`")
            case ast.While(orelse=[]):
                test = self.expression(node.test)
                yield nodes.While(test, self._block(node.body), test.span)
            case _:
                raise self.error(node, refusal(node, "statement"))

    def _assignment(self, target: ast.expr, value: ast.expr, annotation: Type | None, span: Span) -> Let:
        given = self.expression(value, target.id if isinstance(target, ast.Name) else "")
        while isinstance(target, ast.Subscript) and annotation is None:  # `x[i] = v` binds `x` anew
            whole, index = self.expression(target.value), self.expression(target.slice)
            given, target = nodes.Op("tensor.setitem", (whole, given), {"index": index}, span), target.value
        if isinstance(target, ast.Name):
            self.names.add(target.id)
            return Let(target.id, given, annotation or self._declared.get(target.id), span)
        if isinstance(target, ast.Attribute) and target.attr == "value" and annotation is None:
            return Let("_", nodes.Store(self.expression(target.value), given, span), None, span)
        return Let(self._target(target), given, annotation, span)

    def _target(self, node: ast.expr) -> Pattern:
        if isinstance(node, (ast.Tuple, ast.List)):
            return nodes.TuplePattern(tuple(map(self._target, node.elts)), self.span(node))
        if isinstance(node, ast.Starred):
            raise self.error(node, "a target has no `*`: take a slice, such as `x.shape[:-1]`")
        if not isinstance(node, ast.Name):
            raise self.error(node, "expected a name or a tuple of names; `x[i] = v` is a statement of its own")
        self.names.add(node.id)
        return nodes.Bind(node.id, self.span(node))

    def _case(self, node: ast.match_case) -> nodes.Case:
        if node.guard:
            raise self.error(node.guard, "a case has no guard: put an `if` inside it")
        pattern = self._pattern(node.pattern)
        return nodes.Case(pattern, self._block(node.body), pattern.span)

    def _pattern(self, node: ast.pattern) -> Pattern:
        span = self.span(node)
        match node:
            case ast.MatchAs(pattern=None, name=name):
                if name and not self.is_bound(name) and (owner := self.owner(name)):
                    return nodes.ConstructorPattern(owner, name, (), span)
                self.names.add(name or "_")
                return nodes.Bind(name or "_", span)
            case ast.MatchSequence(patterns=fields):
                return nodes.TuplePattern(tuple(map(self._pattern, fields)), span)
            case ast.MatchValue(value=ast.Attribute(value=ast.Name(id=type_name), attr=name)):
                return nodes.ConstructorPattern(type_name, name, (), span)
            case ast.MatchClass(cls=ast.Attribute(value=ast.Name(id=type_name), attr=name), kwd_attrs=[]):
                return nodes.ConstructorPattern(type_name, name, tuple(map(self._pattern, node.patterns)), span)
            case ast.MatchClass(cls=ast.Name(id=name), kwd_attrs=[]) if owner := self.owner(name):
                return nodes.ConstructorPattern(owner, name, tuple(map(self._pattern, node.patterns)), span)
        raise self.error(node, "expected a name, a tuple or a constructor, such as `List.Cons(head, _)`")
