"""The types that operators give: those of dialects, and those built into the language."""

from __future__ import annotations

from contextlib import nullcontext

from relsolve.dims import negate
from relsolve.ir import nodes, primitives
from relsolve.ir.checking.checker import Checker
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.instances import GenericFuncType, instantiate
from relsolve.ir.nodes import Expression, Node
from relsolve.ir.operations import Operation
from relsolve.solver.control.branches import guarded
from relsolve.solver.relation import find_relation, relation_names, runs_its_regions
from relsolve.types import FuncType, Type
from relsolve.types.constraints import RelationFunction
from relsolve.types.static import DimType

_NEED_INSTANCES = frozenset((GenericFuncType, Closure))


def primitive_type(checker: Checker, relation: RelationFunction, node: Node, *operands: Expression) -> Type:
    """The result of a built-in relation on these operands."""
    return checker.apply(relation, [checker.expression(each) for each in operands], node.span)


def operator_type(checker: Checker, node: nodes.Op) -> Type:
    """The type of an operator's result."""
    return apply_operator(checker, node, [checker.expression(each) for each in (*node.args, *node.attrs.values())])


def apply_operator(checker: Checker, node: nodes.Op, given: list[Type]) -> Type:
    """The type of an operator's result, from the types of its arguments and then its attributes."""
    key = (node.name, *node.attrs)
    operation = checker.operations.get(key)
    if operation is None:
        relation = find_relation(node.name)
        if relation is None:
            return _unknown_operator(checker, node)
        operation = checker.operations[key] = Operation(node.name, relation, key[1:])
    memoised = checker.solver.recall((operation, *given))
    if memoised:
        return memoised[0]
    if not _NEED_INSTANCES.isdisjoint(map(type, given)) and not runs_its_regions(operation.relation):
        reporter = checker.solver.reporter(node.name, node.span)
        given = [instantiate(reporter, each) if isinstance(each, FuncType) else each for each in given]
    return checker.apply(operation, given, node.span)


def _unknown_operator(checker: Checker, node: nodes.Op) -> Type:
    dialect, _, name = node.name.rpartition(".")
    if not dialect:
        return checker.unknown("unknown-operator", "function", name, checker.visible_names(), node.span)
    options = relation_names(dialect)
    if not options and checker.env.variable(dialect):
        message = f"a value has no methods: write `tensor.{name}({dialect}, ...)`"
        return checker.error("unknown-operator", message, node.span)
    return checker.unknown("unknown-operator", "operator", node.name, options, node.span)


def infix_type(checker: Checker, node: nodes.Infix) -> Type:
    """The result of one of Python's operators."""
    first = checker.expression(node.args[0])
    if node.symbol in ("and", "or"):  # the right side runs only if the left doesn't settle it
        left = checker.solver.unknowns.resolve(first)
        test = left.dim != 0 if isinstance(left, DimType) else primitives.static_condition(left)
        reporter = checker.solver.reporter(node.symbol, node.span)
        goes_on = None if test is None else reporter.decide(test if node.symbol == "and" else negate(test))
        if goes_on is False:
            return first
        with nullcontext() if goes_on is True else guarded(reporter, goes_on), checker.perhaps():
            others = [checker.expression(each) for each in node.args[1:]]
    else:
        others = [checker.expression(each) for each in node.args[1:]]
    return checker.apply(primitives.infix(node.symbol, len(node.args)), (first, *others), node.span)


def member_type(checker: Checker, node: nodes.Member) -> Type:
    """The type of `x.shape` and the like."""
    if node.name not in primitives.MEMBERS:
        return checker.unknown("unknown-name", "member", node.name, primitives.MEMBERS, node.span)
    return primitive_type(checker, primitives.member(node.name), node, node.value)
