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
    """On leaving it, each expression has a type that is true of all the passes over it."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._passes: list[dict[Node, Type]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        merged: dict[Node, Type] = {}
        resolve = self._checker.solver.unknowns.resolve
        for types in () if self._checker.calls else self._passes:
            for node, found in types.items():
                merged[node] = _common(resolve(merged[node]), resolve(found)) if node in merged else found
        self._checker.unit.types.update(merged)

    @contextmanager
    def another(self) -> Iterator[None]:
        """One pass."""
        unit = self._checker.unit
        outer, unit.types = unit.types, {}
        self._passes.append(unit.types)
        try:
            yield
        finally:
            unit.types = outer

    def checkpoint(self) -> Callable[[], None]:
        """A function that drops what is recorded from now on, as the solver does with a guess that was wrong."""
        checker, unit = self._checker, self._checker.unit
        records: list[Any] = [self._passes, unit.bindings, unit.aliases, unit.unproved, unit.unmet]
        records += [checker.named_holes, checker.frame.left_branches]
        return partial(_shorten_all, records, list(map(len, records)))


def _shorten_all(records: list[Any], lengths: list[int]) -> None:
    for each, length in zip(records, lengths, strict=True):
        shorten(each, length)


def _common(first: Any, second: Any) -> Any:
    """What two types, dtypes, shapes or dims share, with the rest left open."""
    if isinstance(first, (int, Expr)) and isinstance(second, (int, Expr)):
        return first if same(first, second) else hole()
    if first is second:
        return first
    if type(first) is type(second) is tuple and len(first) == len(second):
        return tuple(map(_common, first, second))
    if isinstance(first, TensorType) and isinstance(second, TensorType) and first.weak is second.weak:
        if first.weak:
            return boolean(None) if first.dtype is second.dtype is DType.BOOL else Unknown()
        return TensorType(_common(first.dtype, second.dtype), _common(first.shape, second.shape))
    if isinstance(first, Compound) and alike(first, second):
        return first.with_parts(_common(first.parts, second.parts))
    return Unknown()
