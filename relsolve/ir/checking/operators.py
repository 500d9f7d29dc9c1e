"""The types that operators give: those of dialects, and those built into the language."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial

from relsolve.dims import negate
from relsolve.ir import nodes, primitives
from relsolve.ir.checking.checker import Checker
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.instances import GenericFuncType, instantiate
from relsolve.ir.hints import function_hint, method_hint, tensor_operator_for
from relsolve.ir.infix import infix, truth
from relsolve.ir.nodes import Expression, Node
from relsolve.ir.operations import Operation
from relsolve.solver.control.branches import guarded
from relsolve.solver.relation import find_relation, relation_names, runs_its_regions
from relsolve.types import FAILED, FuncType, Type
from relsolve.types.constraints import NO_ATTRIBUTES, RelationFunction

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
            return _unknown_operator(checker, node, given)
        operation = checker.operations[key] = Operation(node.name, relation, key[1:])
    solver, use = checker.solver, (operation, *given)
    if memoised := solver.recall(use):
        return memoised[0]
    if _NEED_INSTANCES.isdisjoint(map(type, given)) or runs_its_regions(operation.relation):
        return solver.apply(operation, given, NO_ATTRIBUTES, 1, node.span, use)[0]
    reporter = solver.reporter(node.name, node.span)
    given = [instantiate(reporter, each) if isinstance(each, FuncType) else each for each in given]
    return checker.apply(operation, given, node.span)


def _unknown_operator(checker: Checker, node: nodes.Op, given: list[Type]) -> Type:
    dialect, _, name = node.name.rpartition(".")
    options = relation_names(dialect) if dialect else []
    if not options and (owner := checker.env.variable(dialect.partition(".")[0])):
        hint = method_hint(dialect, owner.type, name) if owner.name == dialect else ""
        return checker.error("unknown-operator", f"a value has no methods: {hint}".removesuffix(": "), node.span)
    what = "operator" if dialect else "function"
    if (not options or dialect.startswith("tensor")) and (hint := function_hint(node.name, given)):
        return checker.error("unknown-operator", f"there is no {what} `{node.name}`: {hint}", node.span)
    options = options if dialect else checker.visible_names()
    return checker.unknown("unknown-operator", what, node.name, options, node.span)


def infix_type(checker: Checker, node: nodes.Infix, *, is_test: bool = False) -> Type:
    """The result of one of Python's operators. Of a test, only the truth value counts."""
    check = partial(tested_type, checker) if is_test or node.symbol == "not" else checker.expression
    if node.symbol not in ("and", "or"):
        return checker.apply(infix(node.symbol, len(node.args)), list(map(check, node.args)), node.span)
    first = check(node.args[0])
    tested = checker.apply(truth(node.symbol), (first,), node.span)
    test = primitives.static_condition(checker.solver.unknowns.resolve(tested))
    reporter = checker.solver.reporter(node.symbol, node.span)
    goes_on = None if test is None else reporter.decide(test if node.symbol == "and" else negate(test))
    if goes_on is False or tested is FAILED:
        return tested if is_test or tested is FAILED else first
    # The right side runs only if the left doesn't settle it.
    with nullcontext() if goes_on is True else guarded(reporter, goes_on), checker.perhaps():
        second = check(node.args[1])
        if is_test:
            first, second = tested, checker.apply(truth(node.symbol), (second,), node.span)
    return checker.apply(infix(node.symbol, 2), (first, second), node.span)


def tested_type(checker: Checker, node: Expression) -> Type:
    """The type of an expression whose truth value is taken, so that the sides of `and` and `or` may differ in type."""
    if not (isinstance(node, nodes.Infix) and node.symbol in ("and", "or")):
        return checker.expression(node)
    found = checker.unit.types[node] = infix_type(checker, node, is_test=True)
    return found


def member_type(checker: Checker, node: nodes.Member) -> Type:
    """The type of `x.shape` and the like."""
    if node.name not in primitives.MEMBERS:
        if (name := str(node)).replace(".", "").isidentifier() and find_relation(name):
            message = f"an operator is not a value: write a function that calls it, such as `lambda x: {name}(x)`"
            return checker.error("unknown-name", message, node.span)
        if instead := tensor_operator_for(node.name):
            return checker.error("unknown-name", f"there is no member `{node.name}`: use `{instead}`", node.span)
        return checker.unknown("unknown-name", "member", node.name, primitives.MEMBERS, node.span)
    return primitive_type(checker, primitives.member(node.name), node, node.value)
