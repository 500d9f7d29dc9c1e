"""What is in scope while a program is checked, and what is recorded for the result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from relsolve.dims import Condition, Dim
from relsolve.ir.generics.closures import shown
from relsolve.ir.generics.generalisation import LeftBranch
from relsolve.ir.generics.names import Renaming
from relsolve.ir.generics.subtyping import Doubt
from relsolve.ir.nodes import Expression, Function, Node
from relsolve.solver.solver import Solver
from relsolve.types import FAILED, Span, Type


@dataclass(slots=True, eq=False)
class FunctionFrame:
    """A function, from the moment its parameters are bound. `name` is qualified by the functions around it."""

    name: str
    node: Function | None = None
    depth: int = 0
    outer: FunctionFrame | None = None
    params: dict[str, Type] = field(default_factory=dict)
    returned: list[Expression] = field(default_factory=list)
    result: Type = FAILED
    left_branches: list[LeftBranch] = field(default_factory=list)
    type_arguments: dict[Any, Any] | None = None  # of the call that it is checked for, if any


@dataclass(slots=True, eq=False)
class Binding:
    """One value of a variable. It is `source`, or that tuple's field at `path`, or the join of other bindings.

    `problem` says why it can't be used. `order` counts the bindings of its unit.
    """

    name: str
    type: Type
    span: Span
    frame: FunctionFrame
    source: Node | Sequence[Binding] = ()
    path: tuple[int, ...] = ()
    problem: str = ""
    order: int = -1


class Environment:
    """The variables and the dims of one block. They are apart, so a tensor `b` doesn't hide a batch size `b`."""

    __slots__ = ("dims", "parent", "variables")

    def __init__(self, parent: Environment | None = None) -> None:
        self.parent = parent
        self.variables: dict[str, Binding] = {}
        self.dims: dict[str, Binding] = {}

    def variable(self, name: str) -> Binding | None:
        """The innermost variable or function of this name."""
        current: Environment | None = self
        while current and name not in current.variables:
            current = current.parent
        return current.variables[name] if current else None

    def dim(self, name: str) -> Binding | None:
        """The innermost dim of this name."""
        current: Environment | None = self
        while current and name not in current.dims:
            current = current.parent
        return current.dims[name] if current else None


class Ending(NamedTuple):
    """What a block returns, if it may; and when it runs on to its end instead, `None` if data decide."""

    result: Type | None = None
    falls: Condition | None = True


@dataclass(slots=True, eq=False)
class Unit:
    """One solver's work: a top-level function with all that is nested in it.

    `unproved` has each statement whose value meets its annotation only if a run-time check passes, with the
    type to check for. `meanings` has, for each annotated node, the dims that its names stand for, and `introduced`
    the names that are new there.
    """

    solver: Solver
    types: dict[Node, Type] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    frames: dict[Node, FunctionFrame] = field(default_factory=dict)
    type_arguments: dict[Node, Mapping[Any, Any]] = field(default_factory=dict)
    meanings: dict[Node, dict[str, Dim]] = field(default_factory=dict)
    introduced: dict[Node, list[str]] = field(default_factory=dict)
    unproved: dict[Node, tuple[Type, Doubt]] = field(default_factory=dict)
    unproved_arguments: dict[Node, dict[Node, tuple[Type, Doubt]]] = field(default_factory=dict)  # by call
    unmet: dict[Node, tuple[Node, Doubt]] = field(default_factory=dict)  # a call, and the function that it may not suit
    aliases: dict[Any, Any] = field(default_factory=dict)  # the program's names for unknowns and opaque sizes
    unfinished: list[Any] = field(default_factory=list)  # relations that only a call can finish

    def stated(self, item: Any) -> Any:
        """A type, or a dim, as its operator gave it, under the program's names."""
        return self.aliased(self.solver.unknowns.resolve(item))

    def simplified(self, item: Any) -> Any:
        """A type, or a dim, under all the facts of its function and under the program's names."""
        return self.aliased(self.solver.resolve(item))

    def aliased(self, item: Any) -> Any:
        """Anything that holds dims or types, under the program's names."""
        return Renaming(self.aliases)(shown(item)) if self.aliases else shown(item)
