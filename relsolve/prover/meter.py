"""Counting work, which limits a search in the same way on every machine and under any load."""

from __future__ import annotations


class OutOfWorkError(OverflowError):
    """The budget is spent, or a term is too large to go on with."""


class Meter:
    """The work that is left."""

    __slots__ = ("left",)

    def __init__(self, budget: int) -> None:
        self.left = budget

    @property
    def is_spent(self) -> bool:
        """Whether no work is left."""
        return self.left <= 0

    def charge(self, work: int) -> bool:
        """Count the work; return whether any is left."""
        self.left -= work
        return self.left > 0

    def spend(self, work: int) -> None:
        """Count the work; raise if there was not that much left."""
        self.left -= work
        if self.left < 0:
            raise OutOfWorkError
