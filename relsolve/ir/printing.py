"""Programs as `.rel` text that parses back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from typing import Any

from relsolve.dims import Cond, Expr, show
from relsolve.dims.syntax import syntax_tree
from relsolve.ir import nodes
from relsolve.ir.expression_parsing import ExpressionParser
from relsolve.ir.generics.names import free_names
from relsolve.ir.identifiers import with_identifiers
from relsolve.ir.nodes import FUNCTIONS, Expression, Node, Pattern
from relsolve.ir.traversal import walk
from relsolve.types import DType, TupleType, Type
from relsolve.types.compound import TypeParam
from relsolve.types.settings import Settings

_LEVELS = "lambda, if, or, and, not, == != < <= > >= is, |, ^, &, << >>, + -, * / // % @, sign, **, atom"
_BINDING = {symbol: level for level, symbols in enumerate(_LEVELS.split(",")) for symbol in symbols.split()}
_BINDING["is not"] = _BINDING["is"]
_ATOM = _BINDING["atom"]
_INDENT = "    "


def to_text(node: Node) -> str:
    """The text of a module, a statement, an expression or a pattern."""
    if isinstance(node, nodes.Module):
        return _module(with_identifiers(node))
    if isinstance(node, Expression):
        return _expression(node)
    return _pattern(node) if isinstance(node, Pattern) else "\n".join(_lines(node))


def _module(module: nodes.Module) -> str:
    heading = [f"{name} = TypeVar()" for name in _type_params(module)]
    if module.settings != Settings():
        chosen = {name: value for name, value in vars(module.settings).items() if value}
        heading.insert(0, f"settings({', '.join(f'{name}={_value(value)[0]}' for name, value in chosen.items())})")
    heading += map(to_text, module.constants)
    sections = ["\n".join(heading)] if heading else []
    return "\n\n\n".join([*sections, *map(to_text, (*module.datatypes, *module.functions))]) + "\n"


def _type_params(module: nodes.Module) -> list[str]:
    annotations: dict[Any, None] = {}
    for node in walk(module):
        if isinstance(node, nodes.DataType):
            annotations |= dict.fromkeys([*map(TypeParam, node.params), *node.constructors.values()])
        for slot in ("annotation", "returns", "type"):
            annotations[getattr(node, slot, None)] = None
    return sorted(name.name for name in free_names(tuple(annotations)) if isinstance(name, TypeParam))


def _annotated(name: str, annotation: Type | None) -> str:
    return name if annotation is None else f"{name}: {annotation}"


def _suite(heading: str, body: Sequence[Node]) -> Iterator[str]:
    yield f"{heading}:"
    for line in [line for each in body for line in _lines(each)] or ["pass"]:
        yield _INDENT + line


def _lines(node: Node) -> Iterator[str]:
    match node:
        case nodes.Let(target="_", annotation=None) if not isinstance(node.value, nodes.Constant):
            yield _expression(node.value)
        case nodes.Let(target=str(name), annotation=None, value=nodes.Op() as write) if _writes_to(write, name):
            yield f"{name}[{_index(expanded(write.attrs['index']))}] = {_expression(write.args[1])}"
        case nodes.Let(target=str(name)):
            yield f"{_annotated(name, node.annotation)} = {_expression(node.value)}"
        case nodes.Let(target=Pattern() as target):
            value = node.value if node.annotation is None else nodes.MatchCast(node.value, node.annotation)
            if any(isinstance(each, nodes.ConstructorPattern) for each in walk(target)):
                yield from _lines(nodes.Match(value, (nodes.Case(target, ()),)))
            else:
                yield f"{_pattern(target)} = {_expression(value)}"
        case nodes.Return():
            yield f"return {_expression(node.value)}"
        case nodes.Assert():
            yield f"assert {_expression(node.test)}" + (f", {node.message!r}" if node.message else "")
        case nodes.If():
            yield from _suite(f"if {_expression(node.test)}", node.then)
            if len(node.otherwise) == 1 and isinstance(node.otherwise[0], nodes.If):
                first, *rest = _lines(node.otherwise[0])
                yield from (f"el{first}", *rest)
            elif node.otherwise:
                yield from _suite("else", node.otherwise)
        case nodes.Match():
            yield from _suite(f"match {_expression(node.subject)}", node.cases)
        case nodes.Case():
            yield from _suite(f"case {_pattern(node.pattern)}", node.body)
        case nodes.For():
            yield from _suite(f"for {node.index} in range({_arguments(node.bounds)})", node.body)
        case nodes.While():
            yield from _suite(f"while {_expression(node.test)}", node.body)
        case nodes.Param():
            equals = "=" if node.annotation is None else " = "
            yield _annotated(node.name, node.annotation) + (f"{equals}{node.default}" if node.default else "")
        case nodes.Requires():
            yield f"@requires({show(node.condition)})"
        case nodes.Function():
            yield from map(to_text, node.requires)
            returns = "" if node.returns is None else f" -> {node.returns}"
            heading = f"def {node.name}({', '.join(map(to_text, node.params))}){returns}"
            yield from ("@extern", f"{heading}: ...") if node.body is None else _suite(heading, node.body)
        case nodes.DataType():
            yield f"class {node.name}" + (f"(Generic[{', '.join(node.params)}]):" if node.params else ":")
            for name, fields in node.constructors.items():
                yield f"{_INDENT}{name}: {TupleType(fields)}"


def _writes_to(call: nodes.Op, name: str) -> bool:
    """Whether this is what `name[index] = value` is read as."""
    if call.name != "tensor.setitem" or len(call.args) != 2 or list(call.attrs) != ["index"]:
        return False
    return isinstance(call.args[0], nodes.Var) and call.args[0].name == name


def _tupled(texts: Sequence[str], *, is_list: bool = False) -> str:
    return f"[{', '.join(texts)}]" if is_list else f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def _pattern(pattern: Pattern) -> str:
    if isinstance(pattern, nodes.ConstructorPattern):
        return f"{pattern.type_name}.{pattern.name}({', '.join(map(_pattern, pattern.fields))})"
    if isinstance(pattern, nodes.TuplePattern):
        return _tupled([_pattern(each) for each in pattern.fields])
    return pattern.name  # type: ignore[attr-defined, no-any-return]


def _arguments(args: Sequence[Expression], keywords: Mapping[str, Expression] | None = None) -> str:
    named = [f"{name}={_expression(value)}" for name, value in (keywords or {}).items()]
    return ", ".join([*map(_expression, args), *named])


def _expression(node: Expression, binding: int = 0) -> str:
    text, level = _bare(expanded(node))
    return text if level >= binding else f"({text})"


def _bare(node: Expression) -> tuple[str, int]:
    match node:
        case nodes.Var():
            text = node.name
        case nodes.Constant(dtype=None):
            return _value(node.value)
        case nodes.Constant():
            text = f"{node.dtype}({_value(node.value)[0]})"
        case nodes.Op(name="tensor.astype", args=[operand, nodes.Constant(value=DType() as dtype)]) if (
            not node.attrs and not isinstance(operand, nodes.Constant)
        ):
            text = f"{dtype}({_expression(operand)})"
        case nodes.Op():
            text = f"{node.name}({_arguments(node.args, node.attrs)})"
        case nodes.Infix(symbol="tuple" | "list" as kind, args=[operand]):  # a program may have a `list` of its own
            text = _tupled([f"*{_expression(operand, _BINDING['|'])}"], is_list=kind == "list")
        case nodes.Infix(symbol=symbol) if symbol in FUNCTIONS:
            text = f"{symbol}({_arguments(node.args)})"
        case nodes.Infix(symbol=symbol, args=[operand]):
            level = _BINDING["not" if symbol == "not" else "sign"]
            return f"{symbol}{' ' * symbol.isalpha()}{_expression(operand, level)}", level
        case nodes.Infix(symbol=symbol, args=[left, right]):
            level = _BINDING[symbol]
            groups_left = symbol != "**" and level != _BINDING["=="]
            sides = _expression(left, level + (not groups_left)), _expression(right, level + (symbol != "**"))
            return f" {symbol} ".join(sides), level
        case nodes.Call():
            text = f"{_expression(node.callee, _ATOM)}({_arguments(node.args, node.keywords)})"
        case nodes.Tuple():
            text = _tupled([_expression(each) for each in node.fields], is_list=node.is_list)
        case nodes.Index():
            text = f"{_operand(node.value)}[{_index(expanded(node.index))}]"
        case nodes.Slice():
            text = f"slice({_arguments((node.start, node.stop, node.step))})"
        case nodes.Member():
            text = f"{_operand(node.value)}.{node.name}"
        case nodes.IfElse():
            then, test = (_expression(each, _BINDING["or"]) for each in (node.then, node.test))
            return f"{then} if {test} else {_expression(node.otherwise, _BINDING['if'])}", _BINDING["if"]
        case nodes.Lambda():
            names = ", ".join(each.name + (f"={each.default}" if each.default else "") for each in node.params)
            return f"lambda{' ' * bool(names)}{names}: {_expression(node.body)}", _BINDING["lambda"]
        case nodes.Constructor():
            text = f"{node.type_name}.{node.name}"
        case nodes.NewRef():
            text = f"ref({_expression(node.value) if node.value else ''})"
        case nodes.Load():
            text = f"{_operand(node.cell)}.value"  # a program may have a `load` of its own
        case nodes.Store():
            text = f"store({_arguments((node.cell, node.value))})"
        case nodes.MatchCast():
            text = f"match_cast({_expression(node.value)}, {node.type})"
        case _:
            raise TypeError(f"{node!r} is not an expression")
    return text, _ATOM


def _operand(node: Expression) -> str:
    """What stands before `.` or `[`. A number needs brackets: `1.shape` doesn't parse."""
    is_number = isinstance(node, nodes.Constant) and node.dtype is None and isinstance(node.value, (int, float))
    return _expression(node, _ATOM + is_number)


def _index(node: Expression) -> str:
    if isinstance(node, nodes.Tuple) and node.fields and not node.is_list:
        items = [_index(each) if isinstance(each, nodes.Slice) else _expression(each) for each in node.fields]
        return ", ".join(items) + "," * (len(items) == 1)
    if not isinstance(node, nodes.Slice):
        return _expression(node)
    parts = (node.start, node.stop, node.step)
    texts = [
        "" if isinstance(each, nodes.Constant) and each.value is None else _expression(each, _BINDING["if"])
        for each in parts
    ]
    return ":".join(texts).removesuffix(":" * (not texts[2]))


def expanded(node: Expression) -> Expression:
    """A constant that has parts, as the nodes that its text parses to."""
    value = node.value if isinstance(node, nodes.Constant) and node.dtype is None else None
    if isinstance(value, (Expr, Cond)):
        return ExpressionParser(text := show(value), "").expression(syntax_tree(text))
    if isinstance(value, (tuple, list)):
        return nodes.Tuple(tuple([expanded(nodes.Constant(each)) for each in value]), is_list=isinstance(value, list))
    if isinstance(value, slice):
        return nodes.Slice(nodes.Constant(value.start), nodes.Constant(value.stop), nodes.Constant(value.step))
    return node


def _value(value: Any) -> tuple[str, int]:
    if isinstance(value, float) and not isfinite(value):
        return ("-math.inf", _BINDING["sign"]) if value < 0 else (f"math.{value}", _ATOM)
    text = "..." if value is ... else repr(value)
    if isinstance(value, complex) and not value.real:
        text = f"{value.imag!r}j"
    return text, _BINDING["sign"] if text.startswith("-") else _ATOM


Node.printer = to_text
