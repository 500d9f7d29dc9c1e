"""Following a solver event by event."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal

from relsolve.dims import Condition, Dim, show
from relsolve.dims.expr import HAS_HOLE, flags_of
from relsolve.files import replacing
from relsolve.lab import events
from relsolve.lab.events import Event
from relsolve.result.counting import CountingSolver, standing_in
from relsolve.solver.reporter import Reporter
from relsolve.solver.unknowns import Variable
from relsolve.types import Cause, Diagnostic, Type, Unknown


@contextmanager
def tracing(to: Callable[[Event], object] | str | PathLike[str]) -> Iterator[None]:
    """Give each event of the solvers made in this block to a function, or write it to a file as JSON Lines.

    The file appears, whole, when the block ends. The solvers also count, as under `counting`.
    """
    if not callable(to):
        # `json` keeps to ASCII, so no name can act on the terminal that shows the file.
        with replacing(Path(to)) as file, tracing(lambda event: file.write(f"{json.dumps(vars(event))}\n".encode())):
            yield
        return

    class Traced(_TracingSolver):
        listeners: ClassVar = []

    Traced.listeners.append(to)
    try:
        with standing_in(Traced):
            yield
    finally:
        Traced.listeners.clear()  # a result keeps its solver, and asks it more when it is read


class _TracingSolver(CountingSolver):
    listeners: ClassVar[list[Callable[[Event], object]]]

    def __init__(self, assume: Iterable[Condition | str] = (), **options: Any) -> None:
        super().__init__(**options)
        self._numbers: dict[Variable, int] = {}
        self._first_runs: dict[Hashable, Cause] = {}  # by memo key
        self._causes: list[Cause] = []  # of the runs since the outermost `apply` began
        self._emit(events.Start(rungs=[each.name for each in self.ladder.procedures]))
        for condition in assume:
            self.assume(condition)

    def _emit(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)

    def apply(self, *args: Any, **options: Any) -> tuple[Type, ...]:
        memo, start = self.scope.memo, len(self._causes)
        known = len(memo)
        results = super().apply(*args, **options)
        if len(memo) > known and next(reversed(memo.values())) is results:
            self._first_runs[next(reversed(memo))] = self._causes[start]
        del self._causes[start:]
        return results

    def _run(self, task: Reporter, flags: int) -> bool:
        self._causes.append(task.cause)
        ended = super()._run(task, flags)
        types = [None if each is None else str(each) for each in self.unknowns.resolve(tuple(task.given))]
        self._emit(
            events.Run(
                **_place(task),
                inputs=types[: task.num_inputs],
                outputs=types[task.num_inputs :],
                outcome="failed" if task.failed else "finished" if ended else "waiting",
            )
        )
        return ended

    def _recalled(self, key: Hashable, results: tuple[Type, ...]) -> None:
        super()._recalled(key, results)
        cause = self._first_runs.get(key)
        operator, first = (cause.operator, str(cause.span)) if cause else (None, None)
        self._emit(events.Recall(operator=operator, first=first, outputs=[str(each) for each in results]))

    def bind(self, variable: Variable, value: Any, cause: Reporter) -> None:
        super().bind(variable, value, cause)
        self._emit(events.Merge(**_place(cause), unknown=self._numbered(variable), value=self._value(value)))

    def _numbered(self, variable: Variable) -> str:
        return f"?{self._numbers.setdefault(variable, len(self._numbers))}"

    def _value(self, value: Any) -> str:
        if isinstance(value, tuple):  # a shape
            return f"[{', '.join(map(show, value))}]"
        return self._numbered(value) if isinstance(value, Unknown) else str(value)

    def require(self, stated: Condition, label: str, sides: tuple[Dim, Dim] | None, task: Reporter) -> bool:
        stated_now = self.unknowns.resolve(stated)
        left = task.scope.facts.condition(stated_now)
        holds = super().require(stated, label, sides, task)
        outcome: Literal["proved", "recorded", "solved", "refuted"]
        outcome = "proved" if left is True else "solved" if flags_of(left) & HAS_HOLE else "recorded"
        outcome = outcome if holds else "refuted"
        self._emit(events.Require(**_place(task), label=label, condition=show(stated_now), outcome=outcome))
        return holds

    def _asked(self, rung: str, satisfiable: bool | None, seconds: float) -> None:
        super()._asked(rung, satisfiable, seconds)
        self._emit(events.Query(rung=rung, satisfiable=satisfiable))

    def report(self, diagnostic: Diagnostic) -> None:
        known = len(self.diagnostics)
        super().report(diagnostic)
        for each in self.diagnostics[known:]:
            self._emit(events.Report(severity=each.severity, code=each.code, node=each.node, message=each.message))


def _place(task: Reporter) -> dict[str, Any]:
    cause = task.cause
    return {"operator": cause.operator, "node": str(cause.span)}
