"""Definitions of functions: what is checked where they stand, and what is left for each call."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.ir import nodes
from relsolve.ir.call_graph import CallGraph
from relsolve.ir.checking.bodies import closures
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.functions import declare_function, function_type, has_open_axes, is_open
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.nodes import Function
from relsolve.types import FAILED, Compound, FuncType, TensorType, TupleType, Type
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.compound import TypeParam
from relsolve.types.static import DimType, as_operand


def define(checker: Checker, functions: Sequence[Function], graph: CallGraph | None = None) -> None:
    """Bind functions that may use each other."""
    for group, is_recursive in (graph or CallGraph(functions)).groups:
        values = closures_of(checker, group)
        bindings = [declare_function(checker, *pair) for pair in zip(group, values, strict=True)]
        if not checker.frame.depth and is_recursive:
            checker.being_defined = set(group)
        found = [_defined(checker, *pair, is_recursive) for pair in zip(group, values, strict=True)]
        for binding, function in zip(bindings, found, strict=True):
            binding.type = function
        if not checker.frame.depth:
            checker.being_defined = set()


def closures_of(checker: Checker, group: Sequence[Function]) -> list[Closure]:
    """The functions as values. The defaults of top-level ones are checked with the module's constants."""
    if not checker.frame.depth:
        checker.unit, checker.solver = checker.declarations, checker.declarations.solver
    return closures(checker, group)


def lambda_type(checker: Checker, node: nodes.Lambda) -> Type:
    """The type of a lambda."""
    if node not in checker.lambdas:
        checker.lambdas[node] = Function("lambda", node.params, (nodes.Return(node.body, node.span),), span=node.span)
    (closure,) = closures(checker, [function := checker.lambdas[node]], see_each_other=False)
    if checker.calls or not checker.frame.depth:
        return closure
    return _signed(closure, function_type(checker, function, sketch=True))


def _defined(checker: Checker, node: Function, closure: Closure, is_recursive: bool) -> FuncType:
    if checker.calls and node.body is not None:  # it was checked with the function around it
        return closure
    is_entry_point = not checker.frame.depth and node.name in checker.entry_points
    errors = len(checker.solver.diagnostics) if checker.frame.depth else 0
    signature = function_type(checker, node, sketch=is_open(node) and bool(node.body) and not is_entry_point)
    if any(each.severity == "error" for each in checker.solver.diagnostics[errors:]):
        return signature if not any(each.default for each in node.params) else _signed(closure, signature)
    if is_recursive and signature.result is FAILED:
        never = TypeParam("Never")
        names = signature.type_params if isinstance(signature, GenericFuncType) else ()
        signature = GenericFuncType(signature.params, never, (*names, never))
    if checker.frame.depth or is_recursive:
        return _signed(closure, signature)
    return top_level_type(node, closure, signature)


def top_level_type(node: Function, closure: Closure, signature: FuncType) -> FuncType:
    """The signature, if that says all that a call could learn from the body; otherwise the closure."""
    hides_more = any(_holds_function(each) or may_be_index_list(each) for each in signature.params)
    may_tell_more = is_open(node) or hides_more or signature.result.flags & HAS_UNKNOWN
    waits = isinstance(signature, GenericFuncType) and signature.relations
    has_defaults = any(each.default for each in node.params)
    if has_defaults or has_open_axes(node) or (node.body is not None and (may_tell_more or waits)):
        return _signed(closure, signature)
    return signature


def _signed(closure: Closure, signature: FuncType) -> Closure:
    return Closure(closure.head, signature, closure.captured)


def _holds_function(given: Type) -> bool:
    return isinstance(given, FuncType) or (isinstance(given, Compound) and any(map(_holds_function, given.parts)))


def may_be_index_list(given: object) -> bool:
    """Whether a value of this type may hold a list of integers, which indexes otherwise than a tuple of them does."""
    if isinstance(given, TupleType) and any(map(_is_index, given.fields)):
        return True
    return isinstance(given, Compound) and any(map(may_be_index_list, given.parts))


def _is_index(given: Type) -> bool:
    dtype = as_operand(given).dtype if isinstance(given, (DimType, TensorType)) else None
    return getattr(dtype, "kind", "") in ("int", "uint", "bool")
