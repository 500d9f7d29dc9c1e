"""Which rule checks which node, and the start of a check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from relsolve.ir import nodes, primitives
from relsolve.ir.checking.annotations import cast_type
from relsolve.ir.checking.bodies import Invocation
from relsolve.ir.checking.calls import call_type
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.choices import choice_type
from relsolve.ir.checking.datatypes import check_datatype, constructor_type
from relsolve.ir.checking.definitions import define, lambda_type
from relsolve.ir.checking.invocations import invoke
from relsolve.ir.checking.loops import check_loop
from relsolve.ir.checking.operators import infix_type, member_type, operator_type, primitive_type
from relsolve.ir.checking.statements import check_block
from relsolve.ir.checking.values import constant_type, ref_type, tuple_type, variable_type
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.names import free_names
from relsolve.ir.nodes import Module
from relsolve.prover.ladder import Ladder
from relsolve.types.static import SliceType

_RULES: dict[type, Callable[[Checker, Any], Any]] = {
    nodes.Var: variable_type,
    nodes.Constant: constant_type,
    nodes.Op: operator_type,
    nodes.Infix: infix_type,
    nodes.Call: call_type,
    nodes.Tuple: lambda checker, node: tuple_type(node, map(checker.expression, node.fields)),
    nodes.Index: lambda checker, node: primitive_type(checker, primitives.INDEX, node, node.value, node.index),
    nodes.Slice: lambda checker, node: SliceType(*map(checker.expression, (node.start, node.stop, node.step))),
    nodes.Member: member_type,
    nodes.IfElse: choice_type,
    nodes.Lambda: lambda_type,
    nodes.Constructor: lambda checker, node: constructor_type(checker, node.type_name, node.name, node.span),
    nodes.NewRef: ref_type,
    nodes.Load: lambda checker, node: primitive_type(checker, primitives.LOAD, node, node.cell),
    nodes.Store: lambda checker, node: primitive_type(checker, primitives.STORE, node, node.cell, node.value),
    nodes.MatchCast: lambda checker, node: cast_type(checker, node, checker.expression(node.value)),
    nodes.For: check_loop,
    nodes.While: check_loop,
    nodes.Function: define,  # of all the adjacent definitions at once
    Invocation: invoke,
}


def start_checking(module: Module, ladder: Ladder | str | None = None) -> Checker:
    """A checker that has the module's data types and constants, and is ready for its functions."""
    checker = Checker(module, _RULES, ladder)
    for datatype in module.datatypes:
        check_datatype(checker, datatype)
    check_block(checker, module.constants)
    for binding in checker.unit.bindings:
        binding.type = checker.solver.resolve(binding.type)
        if free_names(binding.type) and not isinstance(binding.type, GenericFuncType):
            message = f"a constant's type is wholly known, but `{binding.name}` is {binding.type}"
            binding.type = checker.error("type-mismatch", message, binding.span)
    return checker
