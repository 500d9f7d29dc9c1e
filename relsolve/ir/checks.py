"""The pass that makes run-time checks explicit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from relsolve.ir import nodes
from relsolve.ir.environment import Unit
from relsolve.ir.generics.subtyping import Doubt
from relsolve.ir.modules import check_module, checked
from relsolve.ir.nodes import Expression, MatchCast, Module, Node
from relsolve.ir.primitives import static_condition
from relsolve.ir.result import ProgramResult
from relsolve.ir.scoping import ScopedRewriter
from relsolve.types import FAILED, Span, TensorType, Type
from relsolve.types.base import HAS_UNKNOWN


def insert_checks(program: Module | ProgramResult) -> Module:
    """Check at run time each annotation that is narrower than can be proved, and no other.

    A variable's value, a returned value or an argument gets a `match_cast`. A function asserts what it `@requires`
    if some call can't prove it.
    """
    result = checked(program)
    # A cast teaches less than an annotation does, so a later annotation may have been proved only by this one.
    while (module := _Inserter(result).module()) != result.module:
        result = check_module(module, result.contract.assumptions)
    return module


class _Inserter(ScopedRewriter):
    def __init__(self, result: ProgramResult) -> None:
        super().__init__(result)
        self._externals = {each.name for each in result.module.functions if each.body is None}
        self._doubted = {
            function
            for each in result.module.functions
            if (unit := result.unit_of(each))
            for function, doubt in unit.unmet.values()
            if doubt.stands(unit.solver.ladder)
        }

    def function(self, node: nodes.Function) -> nodes.Function:
        new = super().function(node)
        if new.body is not None and node.name in self.result.entry_points:
            new = replace(new, body=(*self._arrivals(node), *new.body))
        if new.body is None or node not in self._doubted:
            return new
        made = [each.test for each in node.body or () if isinstance(each, nodes.Assert)]
        asserted = {*map(str, made), *[str(static_condition(self.result.type_of(each) or FAILED)) for each in made]}
        tests = [nodes.Constant(each.condition, None, each.span) for each in node.requires]
        missing = [each for each in tests if asserted.isdisjoint((str(each), str(each.value)))]
        return replace(new, body=(*[nodes.Assert(each, "", each.span) for each in missing], *new.body))

    def _arrivals(self, node: nodes.Function) -> Iterator[nodes.Let]:
        """A check of each loosely annotated parameter whose uses narrow it."""
        for param in node.params:
            if param.annotation and (learnt := self._learnt(param)):
                yield nodes.Let(
                    param.name, MatchCast(nodes.Var(param.name, param.span), learnt, param.span), None, param.span
                )

    def rebuilt(self, original: Node, new: Any) -> Any:
        unit = self.result.unit_of(original)
        if unit and original in unit.unproved:
            annotation, doubt = unit.unproved[original]
            if doubt.stands(unit.solver.ladder):
                return replace(new, value=_cast(new.value, annotation, original.span))
        if (
            isinstance(original, nodes.Let)
            and self._is_external(original.value)
            and (learnt := self._learnt(original.value))
        ):
            return replace(new, value=_cast(new.value, learnt, original.span))
        if unit and isinstance(original, nodes.Call) and unit.unproved_arguments.get(original):
            check = partial(self._argument, unit, unit.unproved_arguments[original])
            values = map(check, original.keywords.values(), new.keywords.values())
            keywords = dict(zip(original.keywords, values, strict=True))
            return replace(new, args=tuple(map(check, original.args, new.args)), keywords=keywords)
        return new

    def _is_external(self, value: Expression) -> bool:
        return (
            isinstance(value, nodes.Call)
            and isinstance(value.callee, nodes.Var)
            and value.callee.name in self._externals
        )

    def _learnt(self, node: Node) -> Type | None:
        """The type of a tensor from outside, if only the annotations that it meets later tell its dtype or rank."""
        unit = self.result.unit_of(node)
        if unit is None or not (unit.unproved or any(unit.unproved_arguments.values())):
            return None
        given = unit.types[node]
        known = unit.solver.unknowns.resolve(given)
        is_narrowed = isinstance(given, TensorType) and given.flags & HAS_UNKNOWN and str(given) != str(known)
        return self.annotation(known) if is_narrowed else None

    def _argument(
        self, unit: Unit, unproved: Mapping[Node, tuple[Type, Doubt]], original: Expression, new: Expression
    ) -> Expression:
        if original not in unproved or not unproved[original][1].stands(unit.solver.ladder):
            return new
        wanted = self.annotation(unit.solver.unknowns.resolve(unproved[original][0]))
        return _cast(new, wanted, original.span)


def _cast(value: Expression, wanted: Type, span: Span) -> Expression:
    is_checked = isinstance(value, MatchCast) and str(value.type) == str(wanted)
    return value if is_checked else MatchCast(value, wanted, span)
