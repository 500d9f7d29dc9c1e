"""What `check --json` and `infer --json` print for a problem."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Model(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True, frozen=True)  # keys may be added within a version


class RequirementResult(_Model):
    """A condition on the named dims that every run needs."""

    condition: str = Field(description="In the notation.")
    node: str = Field(description="The application that needs it: its location, or else its name.")


class DiagnosticResult(_Model):
    """An error proves that no sizes can run."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    node: str


class ProblemResult(_Model):
    """The answer to a problem of version 1."""

    model_config = ConfigDict(title="relsolve result")

    file: str
    ok: bool = Field(description="Whether the problem is well formed and well typed.")
    error: str | None = Field(default=None, description="Why a malformed problem can't be used, and where.")
    types: dict[str, str] = Field(default_factory=dict, description="From `infer`: each value's type, in the notation.")
    requires: list[RequirementResult] = Field(default_factory=list, description="From `check`: the contract.")
    diagnostics: list[DiagnosticResult] = Field(default_factory=list)
