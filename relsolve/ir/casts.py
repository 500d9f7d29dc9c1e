"""The pass that makes implicit casts explicit.

It knows no dialect's rules. It runs each operator's relation again on the inferred types, and writes out what the
relation reports with `Reporter.coerce`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from relsolve.ir import nodes, primitives
from relsolve.ir.attributes import AttributeReader
from relsolve.ir.generics.instances import GenericFuncType, instantiate
from relsolve.ir.infix import infix
from relsolve.ir.modules import checked
from relsolve.ir.nodes import Expression, Module, Node
from relsolve.ir.operations import Operation
from relsolve.ir.result import ProgramResult
from relsolve.ir.traversal import rewrite
from relsolve.solver.solver import Solver, named_relation
from relsolve.types import DType, TensorType, Type, TypeRelation, Unknown
from relsolve.types.constraints import Coercion, RelationFunction

Site: TypeAlias = tuple[int, int | None]  # an argument of a call, and perhaps a field of that tuple
Plan: TypeAlias = dict[Site, list[Coercion]]


def explicit_casts(program: Module | ProgramResult) -> Module:
    """Write out each cast that an operator implies, and the assertions that go with it in debug mode.

    The result has the same types. An operator whose dtypes differ from call to call of its function stays as it is.
    """
    result = checked(program)
    return rewrite(result.module, _Caster(result).rebuilt)


class _Caster:
    def __init__(self, result: ProgramResult) -> None:
        self._result = result
        self._plans: dict[Hashable, Plan] = {}

    def rebuilt(self, original: Node, new: Any) -> Any:
        match original:
            case nodes.Op(name=name, args=args, attrs=attrs):
                made = self._converted(
                    (name, *attrs),
                    lambda: Operation(name, named_relation(name), tuple(attrs)),
                    (*args, *attrs.values()),
                    (*new.args, *new.attrs.values()),
                )
                return replace(new, args=made[: len(args)], attrs=dict(zip(attrs, made[len(args) :], strict=True)))
            case nodes.Infix(symbol=symbol, args=args):
                made = self._converted(symbol, lambda: infix(symbol, len(args)), args, new.args)
                return replace(new, args=made)
            case nodes.Store(cell=cell, value=value):
                made = self._converted(nodes.Store, lambda: primitives.STORE, (cell, value), (new.cell, new.value))
                return replace(new, value=made[1])
            case nodes.For(bounds=bounds):
                return replace(new, bounds=tuple(map(self._loop_bound, bounds, new.bounds)))
        return new

    def _loop_bound(self, original: Expression, new: Expression) -> Expression:
        """A bound has the dtype of the loop's index."""
        given = self._result.type_of(original)
        if not isinstance(given, TensorType) or given.weak or given.dtype is DType.INT32:
            return new
        return _through(new, [Coercion(0, "kernel.cast", {"dtype": DType.INT32})])

    def _converted(
        self,
        operator: Hashable,
        relation: Callable[[], RelationFunction],
        originals: Sequence[Expression],
        arguments: Sequence[Expression],
    ) -> tuple[Expression, ...]:
        given = [each for each in map(self._result.type_of, originals) if each is not None]
        if len(given) < len(originals):  # it can never run
            return tuple(arguments)
        key = (operator, *given)
        if key not in self._plans:
            self._plans[key] = self._plan(relation(), given)
        plan = self._plans[key]
        converted = list(arguments)
        for position in dict.fromkeys(position for position, _ in plan):
            if (position, None) in plan:
                converted[position] = _through(arguments[position], plan[position, None])
            else:
                fields = [plan.get((position, field), []) for field in range(len(given[position].parts))]
                converted[position] = _fields_through(arguments[position], fields)
        return tuple(converted)

    def _plan(self, relation: RelationFunction, given: list[Type]) -> Plan:
        module = self._result.module
        solver = Solver(module=module, settings=module.settings)
        reporter = solver.reporter()
        given = [instantiate(reporter, each) if isinstance(each, GenericFuncType) else each for each in given]
        solver.waiting.clear()  # the relations inside a region would report casts of their own
        coercions: list[Coercion] = []
        solver.coercions = coercions
        solver.add(TypeRelation(relation, (*given, Unknown()), len(given)))
        solver.propagate()
        if not coercions or not solver.ok:
            return {}
        sites: list[Site] = [(position, None) for position in range(len(given))]
        if isinstance(relation, Operation):
            sites = [(each.position, each.field) for each in relation.split(given, AttributeReader(reporter))[0]]
        plan: Plan = {}
        for each in coercions:
            steps = plan.setdefault(sites[each.position], [])
            if each not in steps:  # a relation that had to wait says the same again
                steps.append(each)
        return plan


def _through(value: Expression, coercions: Sequence[Coercion]) -> Expression:
    for each in coercions:
        attrs = {name: nodes.Constant(attribute, None, value.span) for name, attribute in each.attrs.items()}
        value = nodes.Op(each.operator, (value,), attrs, value.span)
    return value


def _fields_through(value: Expression, coercions: Sequence[Sequence[Coercion]]) -> Expression:
    span = value.span
    if isinstance(value, nodes.Tuple):
        return nodes.Tuple(tuple(map(_through, value.fields, coercions)), span, value.is_list)
    if isinstance(value, nodes.Var):
        fields = [nodes.Index(replace(value), nodes.Constant(i, None, span), span) for i in range(len(coercions))]
        return _fields_through(nodes.Tuple(tuple(fields), span), coercions)
    # Anything else must still be evaluated only once.
    body = _fields_through(nodes.Var("parts", span), coercions)
    return nodes.Call(nodes.Lambda((nodes.Param("parts", None, span),), body, span), (value,), {}, span)
