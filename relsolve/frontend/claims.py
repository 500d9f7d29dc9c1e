"""Checking the types that a file declares. They are claims, and stale ones are common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from relsolve.dims import Condition, Dim, Expr, Point, equal, negate, same, show, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.frontend.labels import Label, Labels
from relsolve.solver.solver import Solver
from relsolve.types import Diagnostic, DType, Span, TensorType, Type
from relsolve.words import listed

_MOST_WARNINGS = 5


class Declared(NamedTuple):
    """A tensor type as a file has it. `None` claims nothing."""

    dtype: DType | None
    shape: tuple[Label, ...] | None

    def __str__(self) -> str:
        return f"{self.dtype or 'Tensor'}[{', '.join(['?' if dim is None else str(dim) for dim in self.shape or ()])}]"


class Claims:
    """Judges the declarations of one graph. `known` holds where it runs, and `indices` number its loops' iterations."""

    def __init__(
        self, solver: Solver, labels: Labels, known: Sequence[Condition] = (), indices: Sequence[Expr] = ()
    ) -> None:
        self._solver, self._labels = solver, labels
        self._known, self._indices = known, symbols_of(*indices)
        self._verdicts: dict[tuple[Declared, Type], tuple[str, str] | None] = {}
        self._differences: dict[tuple[Dim, Dim], str | None] = {}

    def falsehood(self, name: str, declared: Declared, actual: Type, *, is_output: bool = False) -> Diagnostic | None:
        """A warning if the declaration is false. A false dtype on an output is an error: runtimes refuse that."""
        if (declared, actual) not in self._verdicts:
            self._verdicts[declared, actual] = self._compare(declared, self._solver.resolve(actual))
        if (verdict := self._verdicts[declared, actual]) is None:
            return None
        code, wording = verdict
        message = f"{'output ' * is_output}`{name}` is declared {wording}"
        is_fatal = is_output and code == "declared-dtype"
        return Diagnostic("error" if is_fatal else "warning", code, message, Span(name), detail=(wording,))

    def _compare(self, declared: Declared, actual: Type) -> tuple[str, str] | None:
        if not isinstance(actual, TensorType):
            return None
        if declared.dtype and isinstance(actual.dtype, DType) and declared.dtype is not actual.dtype:
            return "declared-dtype", f"{declared.dtype}, but is {actual.dtype}"
        if not isinstance(actual.shape, tuple) or declared.shape is None:
            return None
        if len(declared.shape) != len(actual.shape):
            return "declared-shape", f"{declared}, but is {actual}"
        for claim, dim in zip(map(self._labels.meaning, declared.shape), actual.shape, strict=True):
            if claim is None or same(claim, dim) or self._rests_on_data(dim):
                continue
            if (claim, dim) not in self._differences:
                self._differences[claim, dim] = self._difference(claim, dim)
            if (where := self._differences[claim, dim]) is not None:
                return "declared-shape", f"{declared}, but is {actual}{where}"
        return None

    def _rests_on_data(self, dim: Dim) -> bool:
        return bool(flags_of(dim) & HAS_OPAQUE) and any(
            each.dim.flags & HAS_OPAQUE for each in symbols_of(dim) - self._indices
        )

    def _difference(self, claim: Dim, actual: Dim) -> str | None:
        """Sizes that run and at which the two differ. Exporters don't think of empty tensors, so nor does this."""
        solver = self._solver
        differ, symbols = negate(equal(claim, actual)), sorted(symbols_of(claim, actual))
        if isinstance(verdict := solver.root.facts.condition(differ), bool):
            return "" if verdict else None
        filled = [each.dim >= 1 for each in symbols if each not in self._indices]
        sizes = solver.ladder.satisfy([*legal(solver), *self._known, *solver.provisos, *filled, differ]).sizes
        if sizes is None:
            return None
        point = Point(dict.fromkeys([each.name for each in symbols], 1) | sizes)
        return f" (they differ at {', '.join([f'{show(each.dim)}={point.value(each.dim)}' for each in symbols])})"


def legal(solver: Solver) -> list[Condition]:
    """What holds on every run."""
    return [*solver.assumptions, *[each.condition for each in solver.requirements]]


def _for_all(first: Diagnostic, others: Sequence[Diagnostic]) -> Diagnostic:
    names = listed([f"`{each.span.name}`" for each in others], most=2)
    return first._replace(message=f"{first.message}; the same goes for {names}") if others else first


def first_few(falsehoods: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The errors, and then only so many warnings: one stale size makes hundreds of declarations false."""
    found = list(falsehoods)
    alike: dict[object, list[Diagnostic]] = {}
    for each in found:
        if each.severity == "warning":
            alike.setdefault(each.detail or each, []).append(each)
    warnings = [_for_all(first, others) for first, *others in alike.values()]
    if len(warnings) > _MOST_WARNINGS:
        message = f"{sum(map(len, list(alike.values())[_MOST_WARNINGS - 1 :]))} more declared types are false"
        warnings[_MOST_WARNINGS - 1 :] = [warnings[_MOST_WARNINGS - 1]._replace(message=message)]
    return [each for each in found if each.severity == "error"] + warnings
