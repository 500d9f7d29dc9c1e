"""What a dialect tells of how its operators' results depend on their operands' elements. Only gaps need it."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from relsolve.solver.relation import find_relation


class Flow(NamedTuple):
    """By default, each element of a result may depend on all the elements of all the operands.

    Of the operands at the positions in `ignores`, only the type is read. With `pointwise`, each element is made from
    at most one element of each of the operands there, so that no size enters it. A `random` operator draws numbers.
    """

    ignores: Container[int] = ()
    pointwise: Container[int] | None = None
    random: bool = False


_UNDECLARED = Flow()
_flows: dict[str, Flow] = {}


def declare_flow(flow: Flow, *operators: str) -> None:
    """Describe the operators of these full names."""
    _flows.update(dict.fromkeys(operators, flow))


def flow_of(operator: str) -> Flow:
    """That of an operator, once its dialect is loaded."""
    find_relation(operator)
    return _flows.get(operator, _UNDECLARED)
