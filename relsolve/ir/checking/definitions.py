"""Functions that may use each other: callees first, and recursion to a fixpoint."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, cast

from relsolve.dims import Dim, Expr, opaque, same, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, SIZE, flags_of
from relsolve.ir import nodes
from relsolve.ir.call_graph import CallGraph
from relsolve.ir.checking.annotations import bound_of
from relsolve.ir.checking.checker import Checker
from relsolve.ir.checking.functions import (
    body_type,
    carrying,
    close_function,
    declare_function,
    function_type,
    inside_function,
    isolated,
    open_function,
)
from relsolve.ir.environment import Binding
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.joins import Incompatible
from relsolve.ir.generics.names import as_part, free_names
from relsolve.ir.generics.subtyping import fit
from relsolve.ir.generics.widening import widened
from relsolve.ir.nodes import Function
from relsolve.types import FAILED, Diagnostic, FuncType, Gap, Unknown
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.compound import TypeParam

_MOST_CHANGES = 8


_RECURSION = "what a recursive call requires is followed only so far"


def define(checker: Checker, functions: Sequence[Function], graph: CallGraph | None = None) -> None:
    """Bind functions that may use each other."""
    graph = graph or CallGraph(functions)
    for group, is_recursive in graph.groups:
        bindings = [declare_function(checker, function) for function in group]
        if is_recursive:
            _recursion(checker, group, bindings, graph)
        else:
            bindings[0].type = function_type(checker, group[0])


@contextmanager
def _attempt(checker: Checker) -> Iterator[Callable[[], None]]:
    """Gives a function that takes back what has been reported and recorded since, for another round."""
    unit, solver = checker.unit, checker.solver
    diagnostics, bindings, gaps = len(solver.diagnostics), len(unit.bindings), len(solver.gaps)

    def take_back() -> None:
        del solver.diagnostics[diagnostics:], unit.bindings[bindings:]
        while len(solver.gaps) > gaps:
            solver.gaps.popitem()

    yield take_back


def _recursion(checker: Checker, group: Sequence[Function], bindings: Sequence[Binding], graph: CallGraph) -> None:
    """Start from functions that never return, and widen their results until the bodies confirm them."""
    guesses, pool = dict(zip(group, bindings, strict=True)), list[Unknown]()
    pending, changes = OrderedDict.fromkeys(group), Counter[Function]()
    with _attempt(checker) as take_back:
        for function, guess in guesses.items():
            guess.type = _next_guess(None, _header(checker, function), pool)
        while pending:
            function = pending.popitem(last=False)[0]
            found, old = function_type(checker, function), cast(FuncType, guesses[function].type)
            take_back()
            if getattr(found, "relations", ()):
                return _monomorphic_recursion(checker, group, bindings)
            new = guesses[function].type = _next_guess(old, found, pool)
            changes[function] += _signature(new) is not _signature(old)
            if _signature(new) is not _signature(old) and changes[function] <= _MOST_CHANGES:
                pending.update(dict.fromkeys(each for each in graph.users(function) if each in guesses))
    confirmed = [function_type(checker, function) for function in group]
    for function, binding, found in zip(group, bindings, confirmed, strict=True):
        binding.type = _finished(checker, binding, found, settles=changes[function] <= _MOST_CHANGES)


def _header(checker: Checker, node: Function) -> FuncType:
    """What the signature alone says."""
    with isolated(checker, [node]) as isolation:
        opened = open_function(checker, node)
        with inside_function(checker, opened):
            result = (
                FAILED
                if node.returns is None or node.returns.flags & HAS_UNKNOWN
                else bound_of(checker, node, node.returns, FAILED)
            )
        return close_function(checker, opened, result, isolation)


def _finished(checker: Checker, binding: Binding, found: FuncType, *, settles: bool) -> FuncType:
    solver = checker.solver if checker.frame.depth else checker.units[binding.name].solver
    if not settles:
        message = f"the type of `{binding.name}` grows with each recursive call"
        solver.report(Diagnostic("error", "infinite-type", message, binding.span))
        return FuncType([FAILED] * len(found.params), FAILED)
    if found.result is FAILED and solver.ok:
        message = f"`{binding.name}` never returns: every path calls it again"
        solver.report(Diagnostic("warning", "endless-recursion", message, binding.span))
        never = TypeParam("Never")
        return GenericFuncType(found.params, never, (*getattr(found, "type_params", ()), never))
    if not isinstance(found, GenericFuncType):
        return found
    before, after = (
        {each.condition for each in getattr(function, "requires", ())} for function in (binding.type, found)
    )
    if before == after:
        return found
    gap = Gap(_RECURSION, checker.solver.reporter(binding.name, binding.span).cause)
    solver.gaps[gap] = None
    return carrying(found, gaps=(gap,))


def _monomorphic_recursion(checker: Checker, group: Sequence[Function], bindings: Sequence[Binding]) -> None:
    """Relations that wait for a call can't be unrolled, so each unknown is one type at every depth."""
    outer, checker.unifying = checker.unifying, True
    with isolated(checker, group) as isolation:
        solver = checker.solver
        functions, results = [open_function(checker, node) for node in group], []
        for binding, opened in zip(bindings, functions, strict=True):
            with inside_function(checker, opened):
                results.append(
                    Unknown()
                    if opened.node.returns is None
                    else bound_of(checker, opened.node, opened.node.returns, FAILED)
                )
            dims = [each.type.parts[0] for each in opened.env.dims.values()]
            own = [name for name in sorted(symbols_of(*dims)) if name.kind == SIZE]
            binding.type = GenericFuncType(opened.frame.params.values(), results[-1], own)
        assumed = [binding.type for binding in bindings]
        for opened, result in zip(functions, results, strict=True):
            reporter = solver.reporter(opened.node.name, opened.node.span)
            fit(reporter, body_type(checker, opened), result, "recursive calls give one type", exact=False)
        solver.propagate()
        _require_fixed_sizes(checker, group, bindings, assumed)
        for binding, opened, result in zip(bindings, functions, results, strict=True):
            binding.type = close_function(checker, opened, result, isolation)
    checker.unifying = outer


def _require_fixed_sizes(
    checker: Checker, group: Sequence[Function], bindings: Sequence[Binding], assumed: Sequence[Any]
) -> None:
    """What is one type at every depth can't hold a dim that recursive calls change."""
    resolve, members = checker.solver.unknowns.resolve, set(bindings)
    changed = {
        name
        for node, values in checker.unit.type_arguments.items()
        if isinstance(node, nodes.Call) and checker.reads.get(node.callee) in members
        for name, value in values.items()
        if resolve(value) is not as_part(name)
    }
    if changed:
        checker.solver.reporter(group[0].name, group[0].span).gap(_RECURSION)
    shared = free_names(resolve(tuple(part for function in assumed for part in function.parts)))
    if changed and (len(group) > 1 or any(name in changed for name in shared)):
        message = f"`{group[0].name}` calls itself at other sizes, so its parameters and result need annotations"
        checker.error("needs-annotation", message, group[0].span)


def _signature(function: FuncType) -> FuncType:
    return FuncType(function.params, function.result)


def _next_guess(old: FuncType | None, new: FuncType, pool: list[Unknown]) -> FuncType:
    """The next guess. Its unknowns come from `pool`, so that equal guesses have one signature."""
    if isinstance(new, GenericFuncType):
        unknowns = [name for name in new.type_params if isinstance(name, Unknown)]
        pool += [Unknown() for _ in unknowns[len(pool) :]]
        new = new.renamed(dict(zip(unknowns, pool, strict=False)))
    numbers, sizes = count(), []

    def any_size() -> Expr:
        sizes.append(size := opaque(f"rec__{next(numbers)}"))
        return size

    def keeps(before: Dim, after: Dim) -> bool:
        return same(before, after) and not flags_of(before) & HAS_OPAQUE

    earlier = old.result if old and old.params == new.params and old.result is not FAILED else new.result
    try:
        result = widened(earlier, new.result, keeps, any_size)
    except Incompatible:
        result = new.result
    generic = new if isinstance(new, GenericFuncType) else GenericFuncType(new.params, new.result)
    requires = [each for each in generic.requires if not flags_of(each.condition) & HAS_OPAQUE]
    fresh = [
        name
        for name in free_names(result)
        if isinstance(name, Unknown) and as_part(name) not in free_names(generic.parts)
    ]
    type_params = dict.fromkeys((*generic.type_params, *fresh))
    return GenericFuncType(new.params, result, type_params, requires, (), [*sizes, *generic.opaque])
