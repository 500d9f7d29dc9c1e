"""Following a solver event by event."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from relsolve.dims import Condition, show
from relsolve.dims.expr import HAS_HOLE, flags_of
from relsolve.files import writing_report
from relsolve.lab import events
from relsolve.lab.counting import observing
from relsolve.lab.events import Event
from relsolve.solver.observer import Observer
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import Solver
from relsolve.solver.unknowns import Variable
from relsolve.types import Cause, Diagnostic, Type, Unknown


@contextmanager
def tracing(to: Callable[[Event], object] | str | PathLike[str]) -> Iterator[None]:
    """Give each event of the solvers made in this block to a function, or write it to a file as JSON Lines.

    The file appears, whole, when the block ends. The solvers also count, as under `counting`.
    """
    if not callable(to):
        # `json` keeps to ASCII, so no name can act on the terminal that shows the file.
        with (
            writing_report(Path(to)) as file,
            tracing(lambda event: file.write(f"{json.dumps(vars(event))}\n".encode())),
        ):
            yield
        return

    listeners = [to]
    try:
        with observing(partial(_Tracer, listeners)):
            yield
    finally:
        listeners.clear()  # a result keeps its solver, and asks it more when it is read


class _Tracer(Observer):
    def __init__(self, listeners: list[Callable[[Event], object]], solver: Solver) -> None:
        super().__init__(solver)
        self._listeners = listeners
        self._numbers: dict[Variable, int] = {}
        self._first_runs: dict[Hashable, Cause] = {}  # by memo key
        self._emit(events.Start(rungs=[each.name for each in solver.ladder.procedures]))

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def ran(self, task: Reporter, ended: bool) -> None:
        super().ran(task, ended)
        types = [None if each is None else str(each) for each in task.resolve(tuple(task.given))]
        self._emit(
            events.Run(
                **_place(task),
                inputs=types[: task.num_inputs],
                outputs=types[task.num_inputs :],
                outcome="failed" if task.failed else "finished" if ended else "waiting",
            )
        )

    def remembered(self, key: Hashable, task: Reporter) -> None:
        self._first_runs[key] = task.cause

    def recalled(self, key: Hashable, results: tuple[Type, ...]) -> None:
        super().recalled(key, results)
        cause = self._first_runs.get(key)
        operator, first = (cause.operator, str(cause.span)) if cause else (None, None)
        self._emit(events.Recall(operator=operator, first=first, outputs=[str(each) for each in results]))

    def bound(self, variable: Variable, value: Any, task: Reporter) -> None:
        self._emit(events.Merge(**_place(task), unknown=self._numbered(variable), value=self._value(value)))

    def _numbered(self, variable: Variable) -> str:
        return f"?{self._numbers.setdefault(variable, len(self._numbers))}"

    def _value(self, value: Any) -> str:
        if isinstance(value, tuple):  # a shape
            return f"[{', '.join(map(show, value))}]"
        return self._numbered(value) if isinstance(value, Unknown) else str(value)

    def required(self, task: Reporter, label: str, stated: Condition, left: Condition, holds: bool) -> None:
        outcome: Literal["proved", "recorded", "solved", "refuted"]
        outcome = "proved" if left is True else "solved" if flags_of(left) & HAS_HOLE else "recorded"
        outcome = outcome if holds else "refuted"
        self._emit(events.Require(**_place(task), label=label, condition=show(stated), outcome=outcome))

    def asked(self, rung: str, satisfiable: bool | None, seconds: float) -> None:
        super().asked(rung, satisfiable, seconds)
        self._emit(events.Query(rung=rung, satisfiable=satisfiable))

    def reported(self, diagnostic: Diagnostic) -> None:
        self._emit(
            events.Report(**{name: getattr(diagnostic, name) for name in ("severity", "code", "node", "message")})
        )


def _place(task: Reporter) -> dict[str, Any]:
    cause = task.cause
    return {"operator": cause.operator, "node": str(cause.span)}
