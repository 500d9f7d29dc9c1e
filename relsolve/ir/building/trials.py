"""Typing a block while it is built, before the statement around it can be checked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from relsolve.dims import Condition
from relsolve.ir.checking.checker import Checker
from relsolve.ir.environment import Unit
from relsolve.ir.primitives import any_integer
from relsolve.solver.control.branches import branch
from relsolve.solver.reporter import Reporter
from relsolve.types import Span, TensorType, TupleType, Type
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType


@contextmanager
def on_trial(checker: Checker, guard: Condition | None = None) -> Iterator[None]:
    """What is checked inside, where `guard` holds, leaves no trace."""
    solver = checker.solver
    before, records = solver.snapshot(), Unit(solver, aliases=dict(checker.unit.aliases))
    try:
        with checker.setting(unit=records, named_holes=[]), checker.inner_block(Span()), branch(solver, guard):
            yield
    finally:
        solver.rollback(before)


def any_iteration(checker: Checker, name: str, span: Span) -> None:
    """Give a variable that a loop carries the type that it may have in any iteration: all its sizes are opaque."""
    binding = checker.env.variable(name)
    assert binding
    checker.bind(name, _varying(checker.solver.reporter("loop", span), checker.unit.stated(binding.type)), span)


def _varying(reporter: Reporter, given: Type) -> Type:
    if isinstance(given, TensorType) and isinstance(given.shape, tuple):
        return TensorType(given.dtype, [reporter.opaque() for _ in given.shape])
    if isinstance(given, DimType):
        return DimType(any_integer(reporter))
    if isinstance(given, TupleType):
        return TupleType([_varying(reporter, each) for each in given.fields], given.head)
    return ANY_FLOAT if isinstance(given, LiteralType) and type(given.value) is float else given
