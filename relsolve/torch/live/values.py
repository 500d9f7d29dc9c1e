"""What is known of a tensor."""

from __future__ import annotations

from relsolve.torch.live.layouts import Layout
from relsolve.types import Shape, TensorType


class Memory:
    """The storage that a tensor shares with its views."""

    __slots__ = ("written",)

    def __init__(self) -> None:
        self.written = -1


class Value:
    """A tensor as an operator left it. Its number tells its age: a later write to its memory outdates its elements."""

    __slots__ = ("layout", "memories", "number", "stated")

    def __init__(self, number: int, stated: TensorType, layout: Layout, memories: tuple[Memory, ...] = ()) -> None:
        self.number, self.stated, self.layout = number, stated, layout
        self.memories = memories or (Memory(),)  # several, if which it is depends on the path

    @property
    def shape(self) -> Shape:
        """Its rank is always known."""
        return self.stated.shape  # type: ignore[return-value]

    @property
    def type(self) -> TensorType:
        """Its type by now."""
        stated = self.stated
        if (stated.values or stated.extent) and any(each.written > self.number for each in self.memories):
            return stated.like()
        return stated
