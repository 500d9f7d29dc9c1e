"""How values flow through a function, expression by expression. Its parameters are its inputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from relsolve.ir import nodes
from relsolve.ir.checking.checker import Checker
from relsolve.ir.nodes import Node
from relsolve.ir.traversal import children, walk
from relsolve.result.reach import Wiring
from relsolve.result.result import Step


def wiring_of(checker: Checker, function: nodes.Function, operator: Callable[[Any], str]) -> Wiring:
    """Each expression and each binding is a value. A statement reads its own expressions, but not its blocks."""
    unit = checker.units[function.name]
    numbers: dict[Any, str] = {}

    def name(value: Any) -> str:
        return numbers.setdefault(value, str(len(numbers)))

    steps, inputs = [], []
    for node in walk(function):
        read: list[Any] = [each for each in children(node) if isinstance(each, nodes.Expression)]
        read += [checker.reads[node]] if node in checker.reads else checker.returned.get(node, [])
        kind = operator(node) if isinstance(node, nodes.Expression) else ""
        steps.append(Step(kind, node.span, tuple(map(name, read)), (name(node),)))
    for binding in unit.bindings:
        if isinstance(binding.source, nodes.Param):
            inputs.append(name(binding))
        else:
            sources = [binding.source] if isinstance(binding.source, Node) else binding.source
            steps.append(Step("", binding.span._replace(name="binding"), tuple(map(name, sources)), (name(binding),)))
    types = {name(node): unit.stated(known) for node, known in unit.types.items()}
    return Wiring(steps, types | {name(each): unit.stated(each.type) for each in unit.bindings}, inputs)
