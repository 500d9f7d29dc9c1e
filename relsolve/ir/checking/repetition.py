"""What is recorded of code that is checked more than once, as the body of a loop is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from relsolve.dims import Expr, hole, same
from relsolve.ir.checking.checker import Checker
from relsolve.ir.nodes import Node
from relsolve.ir.primitives import boolean
from relsolve.solver.control.joins import alike
from relsolve.solver.snapshots import shorten
from relsolve.types import Compound, DType, TensorType, Type, Unknown


class Repetition:
    """On leaving it, each expression has a type that is true of all the checks of it."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._checks: list[dict[Node, Type]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        seen: dict[Node, dict[Type, None]] = {}
        for types in () if self._checker.calls else self._checks:
            for node, found in types.items():
                seen.setdefault(node, {})[found] = None
        unit, resolve = self._checker.unit, self._checker.solver.unknowns.resolve
        for node, (first, *others) in seen.items():
            unit.types[node] = _common(*resolve((first, *others))) if others else first

    @contextmanager
    def another(self) -> Iterator[None]:
        """One more check of the code."""
        unit = self._checker.unit
        outer, unit.types = unit.types, {}
        self._checks.append(unit.types)
        try:
            yield
        finally:
            unit.types = outer

    def checkpoint(self) -> Callable[[], None]:
        """A function that drops what is recorded from now on, as the solver does with a guess that was wrong."""
        checker, unit = self._checker, self._checker.unit
        records: list[Any] = [self._checks, unit.bindings, unit.aliases, unit.unproved, unit.unmet]
        records += [checker.named_holes, checker.frame.left_branches]
        return partial(_shorten_all, records, list(map(len, records)))


def _shorten_all(records: list[Any], lengths: list[int]) -> None:
    for each, length in zip(records, lengths, strict=True):
        shorten(each, length)


def _common(first: Any, *others: Any) -> Any:
    """What some types, dtypes, shapes or dims share, with the rest left open."""
    every = (first, *others)
    if all(isinstance(each, (int, Expr)) for each in every):
        return first if all(same(first, each) for each in others) else hole()
    if all(first is each for each in others):
        return first
    if all(type(each) is tuple and len(each) == len(first) for each in every):
        return tuple(map(_common, *every))
    if all(isinstance(each, TensorType) and not each.weak for each in every):
        return TensorType(*_common(*[(each.dtype, each.shape) for each in every]))
    if all(isinstance(each, TensorType) and each.weak and each.dtype is DType.BOOL for each in every):
        return boolean(None)
    if isinstance(first, Compound) and all(alike(first, each) for each in others):
        return first.with_parts(_common(*[each.parts for each in every]))
    return Unknown()
