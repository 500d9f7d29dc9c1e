"""A contract as a Python module with no dependencies: the text of `guard_module`, and then the contract's tables.

Users' text reaches the module only through `repr`, so it stays text.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from importlib.resources import files
from pprint import pformat

from relsolve.contract.contract import ORDINARY_SIZE, Contract, rests_on
from relsolve.contract.feeds import named_elements
from relsolve.deploy.axes import contract_in, linear_in, names_of
from relsolve.dims import Cond, Condition, Dim, Expr, all_of, show, show_name
from relsolve.dims.expr import HAS_HOLE
from relsolve.errors import ContractError, InputError
from relsolve.prover.ladder import independent_groups
from relsolve.result.result import Result
from relsolve.types import DType, TensorType, Type
from relsolve.types.static import DimType, axes_of
from relsolve.words import listed


def guard(program: Result | Contract) -> str:
    """The source of a module whose `check(feeds)` does what `contract.check` does, but raises a plain `ValueError`."""
    contract = contract_in(program)
    if not contract.ok:
        raise ContractError("the program is ill typed, so it runs on no input")
    inputs = {name: known for name, known in contract.inputs.items() if isinstance(known, (TensorType, DimType))}
    readable = _readable(inputs.values(), contract.conditions)
    always = {_name(dim) for name, known in inputs.items() if name not in contract.optional for dim in axes_of(known)}
    lines = [
        files("relsolve.contract").joinpath("guard_module.py").read_text(encoding="utf-8"),
        "",
        f"DTYPES = {pformat(list(map(str, DType)), compact=True, width=110)}",
        "INPUTS = {",
        *[f"    {name!r}: {_input(name, contract, always)}," for name in inputs],
        "}",
        "REQUIREMENTS = [",
        *_requirements(contract, readable),
        "]",
    ]
    return "\n".join(lines) + "\n"


def _name(dim: Dim) -> str | None:
    return dim.name if isinstance(dim, Expr) else None


def _readable(inputs: Collection[Type], conditions: list[Condition]) -> set[str]:
    """The names that the feeds give away. A guard has no prover, so what it checks may rest on no others."""
    dims = [dim for known in inputs for dim in axes_of(known) if isinstance(dim, Expr) and not dim.flags & HAS_HOLE]
    dims, known = list(dict.fromkeys(dims)), {name for each in inputs for name in named_elements(each)}
    while found := {name for dim in dims for name in _inverses(dim, known) if set(names_of(dim)) - known == {name}}:
        known |= found
    groups = [names_of(*each) for each in independent_groups([each for each in conditions if isinstance(each, Cond)])]
    needed = [*names_of(*dims), *[name for group in groups if known.intersection(group) for name in group]]
    if missing := [f"`{show_name(name)}`" for name in dict.fromkeys(needed) if name not in known]:
        raise InputError(f"a guard can't read {listed(missing, most=6)} off the inputs: give each an axis of its own")
    return known


def _inverses(dim: Expr, known: Collection[str | None]) -> dict[str, tuple[int, Dim]]:
    symbols = [symbol for symbol in sorted(dim.symbols) if symbol.name not in known]
    return {symbol.name: linear for symbol in symbols if (linear := linear_in(dim, symbol.dim))}


def _input(name: str, contract: Contract, always: Collection[str | None]) -> str:
    known = contract.inputs[name]
    dtype = getattr(known, "dtype", None)
    dims = f"[{', '.join([_dim(dim, always) for dim in axes_of(known)])}]" if getattr(known, "ranked", True) else None
    flags = ", optional=True" * (name in contract.optional) + ", integer=True" * isinstance(known, DimType)
    if elements := named_elements(known):
        flags += f", elements={elements!r}"
    if name in contract.read_if:
        flags += f", read_if=lambda size: {_python(contract.read_if[name])}"
    return f"Input({str(known)!r}, {dtype.value if isinstance(dtype, DType) else None!r}, {dims}{flags})"


def _dim(dim: Dim, always: Collection[str | None]) -> str:
    if isinstance(dim, int) or dim.flags & HAS_HOLE or dim.name is not None:
        return repr(dim if isinstance(dim, int) else None if dim.flags & HAS_HOLE else dim.name)
    inverses = [
        f"{name!r}: lambda size, length: (length - ({_python(rest)})) // {factor}"
        for name, (factor, rest) in _inverses(dim, always).items()
    ]
    more = f", {{{', '.join(inverses)}}}" if inverses else ""
    return f"Formula({show(dim)!r}, lambda size: {_python(dim)}{more})"


def _requirements(contract: Contract, readable: set[str]) -> Iterator[str]:
    order = {name: position for position, name in enumerate(contract.dims)}
    provisos = [each for each in contract.provisos if readable.issuperset(names_of(each))]
    for each in contract.obligations:
        if readable.issuperset(names := names_of(each.condition)):
            yield "    Requirement("
            yield f"        {contract.why(each)!r},"
            yield f"        {sorted(names, key=order.__getitem__)!r},"
            test = _python(each.condition)
            if limits := rests_on(each, provisos):
                test = f"({test}) or (max(size.values()) > {ORDINARY_SIZE} and not ({_python(all_of(limits))}))"
            yield f"        lambda size: {test},"
            yield "    ),"


def _python(item: Dim | Condition) -> str:
    return ast.unparse(_Evaluable().visit(ast.parse(show(item), mode="eval")))


class _Evaluable(ast.NodeTransformer):
    """The notation is Python, but for its names, and that each quotient and power has a value."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Subscript(ast.Name("size"), ast.Constant(node.id))

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Subscript(ast.Name("size"), node) if isinstance(node.value, str) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return ast.Call(node.func, list(map(self.visit, node.args)), [])

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        left, right = self.visit(node.left), self.visit(node.right)
        if isinstance(node.op, (ast.FloorDiv, ast.Mod)) and not isinstance(right, ast.Constant):
            return ast.Call(ast.Name("remainder" if isinstance(node.op, ast.Mod) else "quotient"), [left, right], [])
        if isinstance(node.op, ast.Pow) and not isinstance(right, ast.Constant):
            return ast.Call(ast.Name("two_to"), [right], [])
        return ast.BinOp(left, node.op, right)
