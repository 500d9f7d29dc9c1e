"""What a solver does, as data. Types, dims and conditions are text in the notation. No event holds a time."""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter


class _Event(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Start(_Event):
    """A solver begins: one for a model, one for each function of a program."""

    event: Literal["start"] = "start"
    rungs: list[str]


class Run(_Event):
    """A relation has run. The events that it caused come before this one."""

    event: Literal["run"] = "run"
    operator: str
    node: str
    inputs: list[str | None]
    outputs: list[str | None]
    outcome: Literal["finished", "waiting", "failed"]


class Recall(_Event):
    """A memo hit: an operator gets the results of the run at the node `first`, or of a constant if that is `None`."""

    event: Literal["recall"] = "recall"
    operator: str | None
    first: str | None
    outputs: list[str]


class Merge(_Event):
    """An unknown is given a value. Unknowns are numbered as they first appear; `?3` as a value is another one."""

    event: Literal["merge"] = "merge"
    operator: str
    node: str
    unknown: str
    value: str


class Require(_Event):
    """A condition that folding leaves open, or false. `solved` means that it gave a hole its value, or waits to."""

    event: Literal["require"] = "require"
    operator: str
    node: str
    label: str
    condition: str
    outcome: Literal["proved", "recorded", "solved", "refuted"]


class Query(_Event):
    """A rung of the ladder was asked whether some conditions can hold together. `None` is a pass."""

    event: Literal["query"] = "query"
    rung: str
    satisfiable: bool | None


class Report(_Event):
    """The solver found an error or a warning."""

    event: Literal["report"] = "report"
    severity: Literal["error", "warning"]
    code: str
    node: str
    message: str


Event: TypeAlias = Annotated[Start | Run | Recall | Merge | Require | Query | Report, Field(discriminator="event")]

EVENT: TypeAdapter[Event] = TypeAdapter(Event)
"""`EVENT.validate_json(line)` reads a line of a trace, and `EVENT.json_schema()` describes one."""
