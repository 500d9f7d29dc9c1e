"""The shortest text for an expression. The normal form opens remainders and masks up, which may take more to write."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from copy import copy

from relsolve.dims import Condition, Dim, NotationError, same, show
from relsolve.dims.syntax import syntax_tree
from relsolve.prover.claims.shapes import ShapeReader
from relsolve.prover.claims.statements import Names

_MOST_NODES = 400  # each part is read anew, which is quadratic
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Call, ast.IfExp)


def shortest_text(given: str, simplest: Dim | Condition, names: Names, simplify: Callable[..., Dim | Condition]) -> str:
    """The text of `simplest`, or `given` with some of its parts simplified. It is never longer than `given`."""
    normal, tree = show(simplest), syntax_tree(given)
    texts = [normal, given]
    if _length(normal)[0] > 1 and sum(isinstance(node, ast.expr) for node in ast.walk(tree)) <= _MOST_NODES:
        texts.insert(1, _text(_with_short_parts(tree, names, simplify)))
    most_operations, most_characters = _length(given)
    fitting = [text for text in texts if _length(text)[0] <= most_operations and _length(text)[1] <= most_characters]
    return min(fitting, key=lambda text: _length(text)[0])


def _length(text: str) -> tuple[int, int]:
    return _operations(syntax_tree(text)), len(text) - text.count(" ")


def _operations(tree: ast.expr) -> int:
    """A call counts as the two operators that `ceildiv` takes, and the sign of a number as none."""
    count = 0
    for node in ast.walk(tree):
        match node:
            case ast.UnaryOp(operand=ast.Constant()):
                pass
            case ast.BoolOp(values=operands) | ast.Call(args=operands) if len(operands) > 1:
                count += len(operands) - isinstance(node, ast.BoolOp)
            case ast.Compare(ops=links):
                count += len(links)
            case _:
                count += isinstance(node, _OPERATIONS)
    return count


def _with_short_parts(node: ast.expr, names: Names, simplify: Callable[..., Dim | Condition]) -> ast.expr:
    """Each part as it is written or in normal form, whichever is shorter."""
    if not isinstance(node, _OPERATIONS):
        return node
    written = copy(node)
    for field, value in ast.iter_fields(node):
        if isinstance(value, ast.expr):
            setattr(written, field, _with_short_parts(value, names, simplify))
        elif field in ("values", "comparators", "args"):
            setattr(written, field, [_with_short_parts(each, names, simplify) for each in value])
    reader = ShapeReader(resolve=names.get)
    try:
        meaning = simplify(reader.condition(node) if reader.is_condition(node) else reader.dim(node))
    except NotationError:  # a shape, or a fraction inside `floor`
        return written
    return min(syntax_tree(show(meaning)), _without_idle_operand(written, meaning, names, simplify), key=_operations)


def _without_idle_operand(
    node: ast.expr, meaning: Dim | Condition, names: Names, simplify: Callable[..., Dim | Condition]
) -> ast.expr:
    """`a` for `a + 0`, `a*1`, or `a % k` where `a` is less than `k`."""
    reader = ShapeReader(resolve=names.get)
    if isinstance(node, ast.BinOp) and not reader.is_condition(node):
        for operand in (node.left, node.right):
            with suppress(NotationError):
                if same(simplify(reader.dim(operand)), meaning):
                    return operand
    return node


def _text(tree: ast.expr) -> str:
    """With products and quotients set close, as `show` sets them."""
    return re.sub(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')| (\*\*?|//) """, r"\1\2", ast.unparse(tree))
