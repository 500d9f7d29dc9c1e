"""The calls that lead to the code being checked, and how an error names them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple, TypeAlias

from relsolve.ir.nodes import Function
from relsolve.ir.origins import shortened
from relsolve.solver.scope import Scope
from relsolve.solver.solver import Solver
from relsolve.types import Cause, Diagnostic, Span, Type

Trail: TypeAlias = tuple[tuple[str, Span], ...]
"""Calls, outermost first: each function's name, and where it was called."""


class CallSite(NamedTuple):
    """A call whose function's body is being checked. `inputs` are the closure and the arguments."""

    function: Function
    span: Span
    inputs: Type
    scope: Scope
    is_summarised: bool


class CallStack(list[CallSite]):
    """Outermost first. It remembers which calls led to each requirement, as one may fail long after they return."""

    def __init__(self) -> None:
        self._by_function: dict[Function, list[CallSite]] = {}
        self._trails: dict[Span, dict[Cause, Trail]] = {}

    def of(self, function: Function) -> list[CallSite]:
        """The open calls of one function."""
        return self._by_function.setdefault(function, [])

    @contextmanager
    def pushed(self, site: CallSite) -> Iterator[None]:
        """With one more call."""
        self.append(site)
        self.of(site.function).append(site)
        try:
            yield
        finally:
            self.of(self.pop().function).pop()

    @contextmanager
    def traced(self, solver: Solver, function: Function, span: Span) -> Iterator[None]:
        """What the solver finds inside is reported with this call, and with the open ones."""
        scope, diagnostics = solver.scope, solver.diagnostics
        reported, required = len(diagnostics), len(scope.requirements)
        yield
        new = [*islice(reversed(scope.requirements.values()), len(scope.requirements) - required), scope.failure]
        causes = [each.cause for each in new if each and each.cause not in self._trails.get(each.cause.span, ())]
        untraced = [at for at in range(reported, len(diagnostics)) if not diagnostics[at].context]
        if not causes and not untraced:
            return
        trail = (*[(each.function.name, each.span) for each in self], (function.name, span))
        for cause in causes:
            if cause.span != span:
                self._trails.setdefault(cause.span, {})[cause] = trail
        for at in untraced:
            if diagnostics[at].span not in (span, function.span):
                deeper = self._trail(diagnostics[at])
                context = _described(deeper if deeper[: len(trail)] == trail else trail)
                diagnostics[at] = diagnostics[at]._replace(context=context)

    def context(self, diagnostic: Diagnostic) -> str:
        """The end of its message: the calls that led there, if any."""
        return diagnostic.context or _described(self._trail(diagnostic))

    def _trail(self, diagnostic: Diagnostic) -> Trail:
        trails = self._trails.get(diagnostic.span)
        if not trails or not diagnostic.evidence:
            return ()
        # A loop states a requirement again with other operands.
        return trails.get(diagnostic.evidence[-1].cause) or next(reversed(trails.values()))


def _described(trail: Trail) -> str:
    calls = [f"`{name}`, called {f'on line {span.line}' if span.line else f'as `{span.name}`'}" for name, span in trail]
    return f" (in {', from '.join(shortened(list(dict.fromkeys(reversed(calls)))))})" if calls else ""
