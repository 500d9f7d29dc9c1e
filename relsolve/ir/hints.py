"""What to write in place of the Python, and the NumPy, that the language doesn't have."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Sequence

from relsolve.solver.relation import find_relation
from relsolve.types import TensorType, TupleType, Type, Unknown

_COMPREHENSION = "write out the elements, or use a `for` loop"
_FOR_SYNTAX: dict[type[ast.AST], str] = {
    ast.Break: "make the test part of a `while`",
    ast.Continue: "put the rest of the body under an `if`",
    ast.Raise: 'write `assert test, "why"`',
    ast.Import: "operators such as `tensor.sum` need no import",
    ast.ImportFrom: "operators such as `tensor.sum` need no import",
    ast.Global: "keep a value that changes in a `ref`",
    ast.Nonlocal: "keep a value that changes in a `ref`",
    ast.ListComp: _COMPREHENSION,
    ast.GeneratorExp: _COMPREHENSION,
    ast.NamedExpr: "bind the name in a statement of its own",
}
# The `tensor` operators that do the work of NumPy's and PyTorch's functions and methods.
_RENAMED = {
    **dict.fromkeys(("view", "flatten", "ravel"), "reshape"),
    **dict.fromkeys(("transpose", "permute", "swapaxes"), "permute_dims"),
    **dict.fromkeys(("concatenate", "cat", "hstack", "vstack", "append"), "concat"),
    **{"dot": "matmul", "unsqueeze": "expand_dims", "expand": "broadcast_to", "to": "astype", "clamp": "clip"},
    **{"array": "asarray", "copy": "asarray", "clone": "asarray", "power": "pow", "unique": "unique_values"},
    **{"cumsum": "cumulative_sum", "cumprod": "cumulative_prod", "norm": "linalg.vector_norm", "chunk": "split"},
    **{"fft2": "fft.fftn", "ifft2": "fft.ifftn", "rfft2": "fft.rfftn", "irfft2": "fft.irfftn"},
}
_FOR_METHODS = {"numel": "`{}.size`", "dim": "`{}.ndim`", "size": "`{}.shape`"}
_FOR_LIST_METHODS = {"append": "`{} += [item]`", "extend": "`{} += items`"}
_FOR_NUMBERS = {
    **dict.fromkeys(("int", "math.floor"), "`a // b` divides and rounds down"),
    **{"math.ceil": "`ceildiv(a, b)` divides and rounds up", "divmod": "write `(a // b, a % b)`"},
    **{"float": "write `a * 1.0`", "math.sqrt": "write `a ** 0.5`", "pow": "write `a ** b`"},
    **{"math.prod": "`x.size` is the product of a shape", "range": "a `range` stands only in a `for`"},
}


def refusal(node: ast.AST, kind: str) -> str:
    """The message for a statement or an expression that is not read."""
    hint = _FOR_SYNTAX.get(type(node))
    return f"this kind of {kind} is not part of the language" + (f": {hint}" if hint else "")


def tensor_operator_for(name: str) -> str | None:
    """The full name of the operator that does what a function or a method of this name does, if there is one."""
    options = (_RENAMED.get(name, name), f"linalg.{name}", f"fft.{name}")
    return next((f"tensor.{each}" for each in options if find_relation(f"tensor.{each}")), None)


def method_hint(variable: str, held: Type, method: str) -> str:
    """What to write for `variable.method(...)`; empty if nothing does the same."""
    written = (_FOR_LIST_METHODS if isinstance(held, TupleType) else _FOR_METHODS).get(method)
    if not written and isinstance(held, (TensorType, Unknown)) and method not in _FOR_LIST_METHODS:
        written = (instead := tensor_operator_for(method)) and f"`{instead}({{}}, ...)`"
    return f"write {written.format(variable)}" if written else ""


def function_hint(name: str, given: Sequence[Type]) -> str:
    """What to write for a function of Python's, NumPy's or PyTorch's on these arguments; empty if nothing does."""
    is_pythons = name.startswith("math.") or hasattr(builtins, name)
    if is_pythons and not any(isinstance(each, TensorType) for each in given):
        return _FOR_NUMBERS.get(name, "")
    instead = tensor_operator_for(name.rpartition(".")[2])
    return f"use `{instead}`" if instead else ""
