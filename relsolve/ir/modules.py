"""Checking the functions of a module, each under the assumptions on its dims."""

from __future__ import annotations

from collections.abc import Sequence

from relsolve.dims import Condition, parse_condition, symbols_of
from relsolve.dims.expr import Atom
from relsolve.errors import InputError
from relsolve.ir.call_graph import CallGraph
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.definitions import define
from relsolve.ir.checking.rules import start_checking
from relsolve.ir.generics.names import free_names
from relsolve.ir.nodes import Function, Module, Requires
from relsolve.ir.result import ProgramResult
from relsolve.prover.ladder import Ladder
from relsolve.types.static import DimType


def check_module(
    module: Module, assume: Sequence[Condition | str] = (), ladder: Ladder | str | None = None
) -> ProgramResult:
    """The result for a module, under some assumptions."""
    conditions = [parse_condition(each) if isinstance(each, str) else each for each in assume]
    if len({each.name for each in module.functions}) < len(module.functions):
        raise InputError("two functions of the module have the same name")
    try:
        graph = CallGraph(module.functions)
        checker, entry_points = start_checking(module, ladder), graph.entry_points()
        checker.entry_points = set(entry_points)
        for condition in conditions:
            _assign(condition, checker, module.functions, checker.entry_points)
        define(checker, module.functions, graph)
    except RecursionError:
        raise InputError(f"{module.span.file}: the program is nested too deeply".removeprefix(": ")) from None
    return ProgramResult(checker, module, entry_points, conditions)


def _assign(condition: Condition, checker: Checker, functions: Sequence[Function], entry_points: set[str]) -> None:
    names = {each.name for each in symbols_of(condition)}
    owners = [each for each in functions if names <= _dims(each)]
    if names and not owners and names <= set().union(*map(_dims, functions)):
        raise InputError(f"no one function has all the dims of the assumption `{condition}`")
    entries = [each for each in owners if each.name in entry_points]
    for function in entries:
        checker.assumptions.setdefault(function.name, []).append(condition)
    for function in () if entries else owners:
        checker.demands.setdefault(function.name, []).append(Requires(condition, function.span))


def _dims(function: Function) -> set[str]:
    annotations = tuple(param.annotation for param in function.params)
    named = {name.name for name in free_names(annotations) if isinstance(name, Atom)}
    return named | {param.name for param in function.params if isinstance(param.annotation, DimType)}


def checked(program: Module | ProgramResult) -> ProgramResult:
    """The result that a pass works from. A pass takes only a well-typed program."""
    result = check_module(program) if isinstance(program, Module) else program
    for each in result.diagnostics:
        if each.severity == "error":
            raise InputError(f"{each.span}: the program is ill typed: {each.message}".removeprefix(": "))
    return result
