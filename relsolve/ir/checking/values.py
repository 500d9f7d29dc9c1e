"""The types of names, constants and new references."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from relsolve.dims import Cond, Expr
from relsolve.ir import nodes, primitives
from relsolve.ir.checking.checker import Checker
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.generics.subtyping import blurred, is_number, number_as_tensor
from relsolve.ir.nodes import Node
from relsolve.types import FAILED, RefType, TensorType, TupleType, Type, Unknown
from relsolve.types.base import UNSOLVED
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.static import DimType, LiteralType, SliceType, type_of_value


def variable_type(checker: Checker, node: nodes.Var) -> Type:
    """The type of a variable, a dim or a dtype that is named."""
    binding = checker.env.variables.get(node.name) or checker.env.variable(node.name) or checker.env.dim(node.name)
    if binding is None:
        if node.name in SPELLINGS:
            return LiteralType(SPELLINGS[node.name])
        return checker.unknown("unknown-name", "variable", node.name, checker.visible_names(), node.span)
    checker.reads[node] = binding
    if binding.problem:
        return checker.error("type-mismatch", f"`{node.name}` {binding.problem}", node.span)
    found = binding.type if binding.frame is checker.frame else checker.read(binding)
    if not found.flags & UNSOLVED:
        return found
    found = checker.solver.reporter().resolve(found)
    if binding.order < checker.shielded and _is_shielded(checker, found):
        # What code that may not run asks of the value is not true of it elsewhere.
        return Renaming({name: Unknown() for name in free_names(found) if isinstance(name, Unknown)})(found)  # type: ignore[no-any-return]
    return found


def _is_shielded(checker: Checker, given: Type) -> bool:
    if checker.is_open:
        return checker.sketching or not isinstance(given, RefType)  # a cell takes its type from any store
    return isinstance(given, TensorType)


def constant_type(checker: Checker, node: nodes.Constant) -> Type:
    """The type of a constant, under its dtype if it has one."""
    found = value_type(checker, node.value, node)
    if node.dtype is None or found is FAILED:
        return found
    if not is_number(found):
        return TensorType(node.dtype, ())
    scalar = number_as_tensor(checker.solver.reporter(), found, node.dtype)
    return scalar if scalar.dtype is node.dtype else TensorType(node.dtype, ())


def value_type(checker: Checker, value: Any, node: Node) -> Type:
    """The type of a Python value, in which a symbol is the dim of that name."""
    if type(value) is int:
        return DimType(value)
    if type(value) in (tuple, list):
        return TupleType(
            [value_type(checker, each, node) for each in value], TupleType.LIST if type(value) is list else None
        )
    if isinstance(value, slice):
        return SliceType(*[value_type(checker, each, node) for each in (value.start, value.stop, value.step)])
    if isinstance(value, (Expr, Cond)):
        others = {}
        for name in sorted(value.symbols):
            if (dim := checker.named_dim(name.name)) is None:
                return checker.unknown("unknown-name", "dim", name.name, [], node.span)
            if dim is not name.dim:
                others[name] = dim
        if others:
            value = Renaming(others)(value)
        if isinstance(value, (bool, Cond)):
            return primitives.boolean(value)
    return type_of_value(value)


def tuple_type(node: nodes.Tuple, fields: Iterable[Type]) -> Type:
    """The type of a tuple or a list whose fields have these types."""
    return TupleType(fields, TupleType.LIST if node.is_list else None)


def ref_type(checker: Checker, node: nodes.NewRef) -> Type:
    """The type of a new reference, which other values may come to fill."""
    if node.value is None:
        return RefType(Unknown())
    return RefType(blurred(checker.solver.reporter("ref", node.span), checker.expression(node.value)))
