"""What is known of a tensor, and of an operator's use."""

from __future__ import annotations

from typing import Any, NamedTuple

from relsolve.torch.layouts import Layout
from relsolve.torch.live.private import Operator
from relsolve.types import Shape, Span, TensorType


class Allocation:
    """The storage that a tensor shares with its views."""

    __slots__ = ("written",)

    def __init__(self) -> None:
        self.written = -1


class Value:
    """A tensor as an operator left it. Its number tells its age: a later write to its memory outdates its elements."""

    __slots__ = ("allocations", "layout", "number", "stated")

    def __init__(
        self, number: int, stated: TensorType, layout: Layout, allocations: tuple[Allocation, ...] = ()
    ) -> None:
        self.number, self.stated, self.layout = number, stated, layout
        self.allocations = allocations or (Allocation(),)  # several, if which it is depends on the path

    @property
    def shape(self) -> Shape:
        """Its rank is always known."""
        return self.stated.shape  # type: ignore[return-value]

    @property
    def type(self) -> TensorType:
        """Its type by now."""
        for allocation in self.allocations:
            if allocation.written > self.number:
                return self.stated.like()
        return self.stated


class Use(NamedTuple):
    """An operator with its arguments by name: as torch has `given` them, and as the dialect takes them."""

    operator: Operator
    given: dict[str, Any]
    arguments: dict[str, Any]
    operands: list[Value]
    span: Span
