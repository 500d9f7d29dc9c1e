"""From text to a syntax tree, by `ast.parse`, and the errors that point into one. Text is never executed."""

from __future__ import annotations

import ast

from relsolve.errors import InputError

MAX_TEXT = 1_000_000


class NotationError(InputError):
    """Text that is not in the notation. `node` is the offending part, where the text is at least Python."""

    def __init__(self, message: str, node: ast.AST | None = None) -> None:
        super().__init__(message)
        self.node = node


def syntax_tree(text: str) -> ast.expr:
    """The text as one Python expression."""
    if len(text) > MAX_TEXT:
        raise NotationError(f"the text is longer than {MAX_TEXT:,} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise NotationError(f"can't read {excerpt(text)}: {getattr(error, 'msg', error)}") from None
    except (RecursionError, MemoryError):
        raise NotationError(f"can't read {excerpt(text)}: it is nested too deeply") from None


def excerpt(text: str) -> str:
    """The start of the text, quoted."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def unexpected(node: ast.AST, expected: str) -> NotationError:
    """The error for a part that is not what its place needs."""
    return NotationError(f"expected {expected}, found {excerpt(ast.unparse(node))}", node)


def undefined_by(node: ast.expr) -> str:
    """What goes wrong in a part whose premise fails."""
    match node:
        case ast.Call(func=ast.Name(id="broadcast")):
            return "can't broadcast"
        case ast.BinOp(op=ast.LShift() | ast.RShift()):
            return "shifts by a negative count"
        case ast.BinOp(op=ast.Pow()):
            return "has a negative exponent"
    return "divides by zero"
