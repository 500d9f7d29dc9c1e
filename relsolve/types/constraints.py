"""What goes into a solver and what comes out, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

from relsolve.dims import Condition, Dim
from relsolve.types.base import Type

Attributes: TypeAlias = Mapping[str, Any]
RelationFunction: TypeAlias = Callable[[Sequence[Any], int, Attributes, Any], bool]
"""`(args, num_inputs, attrs, reporter)`: true when finished, false to wait until more is known of `args`."""

NO_ATTRIBUTES: Attributes = MappingProxyType({})

Axes: TypeAlias = tuple[int, int] | Literal["aligned"]
"""The axis on which each of two compared dims stands in its operand; or `"aligned"`, as broadcasting lines them up."""


class Span(NamedTuple):
    """A place in a program: a node's name, a stretch of source text, or both. Lines and columns count from 1."""

    name: str = ""
    file: str = ""
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return ":".join([str(each) for each in (self.file, self.line, self.column) if each]) if self.line else self.name


class TypeRelation(NamedTuple):
    """A relation, or the name of a registered one, applied to input types and then output types.

    An optional input that is left out is `None`.
    """

    func: RelationFunction | str
    args: Sequence[Type | None]
    num_inputs: int
    attrs: Attributes = NO_ATTRIBUTES
    span: Span = Span()


class Cause(NamedTuple):
    """The use of an operator that a fact came from, with its inputs as it saw them."""

    operator: str = ""
    span: Span = Span()
    inputs: tuple[Type | None, ...] = ()


class Requirement(NamedTuple):
    """Something that must hold for an operator to run.

    `stated` is the condition as the operator put it, and `condition` is what was left of it under the earlier facts.
    An equation keeps its two `sides`, and their `axes` if the operator named them.
    """

    condition: Condition
    stated: Condition
    label: str
    cause: Cause
    sides: tuple[Dim, Dim] | None = None
    axes: Axes | None = None

    @property
    def node(self) -> str:
        """Where the operator stands."""
        return str(self.cause.span)

    def __str__(self) -> str:
        return str(self.condition)


class Coercion(NamedTuple):
    """An operator that a relation implicitly applies to its input at `position`, such as a cast."""

    position: int
    operator: str
    attrs: Attributes


class Reason(StrEnum):
    """The reasons for a gap that code acts on. Each is told by identity, and reads as its wording."""

    UNKNOWN_OPERATOR = "the operator is unknown"
    UNKNOWN_RANK = "the rank of an operand is unknown"
    UNKNOWN_INDICES = "its indices are not known"
    CHECKS_OPAQUE_SIZE = "it checks a size that depends on data"
    TOO_LARGE = "a formula passed the size limit"


class GapKind(StrEnum):
    """What decides whether a program fails at a gap."""

    DATA = "data"  # an input's values
    RANDOM = "random"  # numbers that the program draws
    SHORTFALL = "shortfall"  # nothing that a contract couldn't state: relsolve doesn't follow it, or doesn't know


Deciders: TypeAlias = tuple[Dim | Condition, ...] | None
"""What something unknown depends on: operands by their positions, and formulas; `None` for all the operands."""


class Gap(NamedTuple):
    """A place where the program may fail for a reason that the contract doesn't cover: a `Reason`, or any text."""

    reason: str
    cause: Cause
    kind: GapKind = GapKind.SHORTFALL


class Diagnostic(NamedTuple):
    """An error proves that no input can run. `evidence` has the requirements that conflict, the one at `span` last.

    `detail` is what was found instead, in pieces that are text, types or dims; `context` is how the node was reached.
    An error about particular `sizes` has them, and the `nearest` that are legal, as pairs of a name and a size.
    """

    severity: Literal["error", "warning"]
    code: str
    message: str
    span: Span = Span()
    evidence: tuple[Requirement, ...] = ()
    sizes: tuple[tuple[str, int], ...] = ()
    nearest: tuple[tuple[str, int], ...] = ()
    detail: tuple[Any, ...] = ()
    context: str = ""

    @property
    def node(self) -> str:
        """Where the problem shows."""
        return str(self.span)

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}"
