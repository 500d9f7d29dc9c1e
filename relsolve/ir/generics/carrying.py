"""Relations that a generic function type carries, to be stated again at each call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from relsolve.dims import Condition
from relsolve.solver.control.branches import guarded
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import named_relation
from relsolve.types import TypeRelation
from relsolve.types.constraints import Attributes, RelationFunction


def relation_name(func: RelationFunction | str) -> str:
    """What a relation is called."""
    return func if isinstance(func, str) else getattr(func, "__name__", "")


class Carried:
    """A relation that was still waiting when its function was generalised, as each call states it again."""

    def __init__(self, relation: TypeRelation, function: str) -> None:
        self.__name__ = relation_name(relation.func)
        self.func = named_relation(relation.func)
        self.span, self.function = relation.span, function

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        diagnostics = reporter.solver.diagnostics
        count = len(diagnostics)
        guard = None if attrs["guard"] is None else reporter.decide(attrs["guard"])
        if guard is False:
            reporter.failed = True
            return True
        try:
            if guard is True:
                return self.func(args, num_inputs, attrs["attrs"], reporter)
            with guarded(reporter, guard):
                return self.func(args, num_inputs, attrs["attrs"], reporter)
        finally:
            if self.span.line:
                where = f" (in `{self.function}`, on line {self.span.line})"
                diagnostics[count:] = [
                    each._replace(message=each.message + where, context=each.context + where)
                    for each in diagnostics[count:]
                ]


def carried(relation: TypeRelation, function: str, guard: Condition | None = True) -> TypeRelation:
    """The relation as a generic function type holds it: it counts only where `guard` holds, `None` if data decide."""
    if not isinstance(relation.func, Carried):
        return relation._replace(func=Carried(relation, function), attrs={"guard": guard, "attrs": relation.attrs})
    own = relation.attrs["guard"]
    return relation._replace(attrs={**relation.attrs, "guard": None if guard is None or own is None else own & guard})
