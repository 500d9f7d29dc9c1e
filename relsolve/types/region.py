"""A body of code that an operator runs, such as a reducer."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from relsolve.types.base import Type


@runtime_checkable
class Region(Protocol):
    """What a relation sees of the body. A `FuncType` is one."""

    @property
    def params(self) -> tuple[Type, ...]: ...
    @property
    def result(self) -> Type: ...


@runtime_checkable
class Body(Protocol):
    """A region that counts only where the relation runs it, as the body of a loop does."""

    @property
    def params(self) -> tuple[Type, ...]: ...

    def run(self, reporter: Any, args: Sequence[Type]) -> Type:
        """State what a call with these arguments requires; return what it gives."""
