"""Blocks: their statements in order, and where they return."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from relsolve.errors import InputError
from relsolve.ir import nodes
from relsolve.ir.checking.annotations import within
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.choices import bounded_type, condition_of, either
from relsolve.ir.checking.datatypes import bind_pattern, require_cover
from relsolve.ir.environment import Ending
from relsolve.ir.nodes import Block, Statement
from relsolve.types import Span, Type


def _always_returns(block: Block) -> bool:
    """Whether no path runs on to the end of the block."""
    return any(
        isinstance(each, nodes.Return) or (bool(sides := _arms(each)) and all(map(_always_returns, sides)))
        for each in block
    )


def _arms(statement: Statement) -> list[Block]:
    if isinstance(statement, nodes.If):
        return [statement.then, statement.otherwise]
    return [case.body for case in statement.cases] if isinstance(statement, nodes.Match) else []


def check_block(checker: Checker, block: Sequence[Statement]) -> Ending:
    """Check statements in order, up to the first that never runs on."""
    position = 0
    while position < len(block):
        statement = block[position]
        position += 1
        try:
            if type(statement) is nodes.Let:
                _let(checker, statement)
            elif isinstance(statement, nodes.Function):
                following = (block[at] for at in range(position, len(block)))
                group: list[Any] = [statement, *takewhile(lambda each: type(each) is nodes.Function, following)]
                checker.rules[nodes.Function](checker, group)
                position += len(group) - 1
            elif isinstance(statement, nodes.Return):
                return Ending(_return(checker, statement), False)
            elif isinstance(statement, nodes.Assert):
                _assert(checker, statement)
            elif isinstance(statement, (nodes.For, nodes.While)):
                checker.rules[type(statement)](checker, statement)
            elif isinstance(statement, (nodes.If, nodes.Match)):
                arms = _arms(statement)
                running_on = [not _always_returns(arm) for arm in arms]
                if sum(running_on) == 1 < len(arms):  # the rest is part of the one arm that reaches it
                    arms[running_on.index(True)] += tuple(block[position:])
                    return _branches(checker, statement, arms)
                ending = _branches(checker, statement, arms)
                if ending.result is not None or ending.falls is False:
                    return ending if ending.falls is False else _rest(checker, ending, block[position:], statement.span)
        except OverflowError as error:
            raise InputError(f"{statement.span}: {error}".removeprefix(": ")) from None
    return Ending()


def _rest(checker: Checker, ending: Ending, rest: Sequence[Statement], span: Span) -> Ending:
    """What follows a statement that returns on some paths only."""
    goes_on, returns = partial(check_block, checker, rest), partial(Ending, ending.result, False)
    return either(checker, ending.falls, goes_on, returns, span, _is_annotated(checker))


def _is_annotated(checker: Checker) -> bool:
    return checker.frame.node is not None and checker.frame.node.returns is not None


def _let(checker: Checker, node: nodes.Let) -> None:
    if node.annotation is None:
        found = checker.expression(node.value)
    else:
        found = checker.unit.types[node] = _bounded(checker, node, node.annotation, f"`{node.target}` is")
    if isinstance(node.target, str):
        if node.target != "_":
            checker.bind(node.target, found, node.span, node.value)
    elif bind_pattern(checker, node.target, found, node.value, ()):
        require_cover(checker, [node.target], node.span)


def _return(checker: Checker, node: nodes.Return) -> Type:
    function = checker.frame.node
    checker.frame.returned.append(node.value)
    if function is None or function.returns is None:
        return checker.expression(node.value)
    return _bounded(checker, node, function.returns, f"`{function.name}` returns")


def _bounded(checker: Checker, node: nodes.Let | nodes.Return, annotation: Type, subject: str) -> Type:
    return within(checker, node, node.value, bounded_type(checker, node.value), annotation, subject)


def _assert(checker: Checker, node: nodes.Assert) -> None:
    condition = condition_of(checker, node.test)
    reporter = checker.solver.reporter("assert", node.span)
    if condition is None:
        reporter.gap("an assertion depends on data", on=...)
    else:
        reporter.require(condition, node.message or "its test holds")


def _branches(checker: Checker, node: nodes.If | nodes.Match, arms: Sequence[Block]) -> Ending:
    loose = _is_annotated(checker)
    if isinstance(node, nodes.If):
        then, otherwise = (partial(check_block, checker, arm) for arm in arms)
        return either(checker, condition_of(checker, node.test), then, otherwise, node.span, loose)
    subject = checker.expression(node.subject)
    suited = []

    def cases(start: int, end: int) -> Ending:
        if end - start == 1:
            suited.append(bind_pattern(checker, node.cases[start].pattern, subject, node.subject, ()))
            return check_block(checker, arms[start])
        middle = (start + end) // 2
        return either(checker, None, lambda: cases(start, middle), lambda: cases(middle, end), node.span, loose)

    ending = cases(0, len(arms)) if arms else Ending()
    if all(suited):
        require_cover(checker, [case.pattern for case in node.cases], node.span)
    return ending
