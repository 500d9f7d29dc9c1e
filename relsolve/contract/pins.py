"""Dims that are declared dynamic, but are not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from relsolve.contract.inquiry import Inquiry
from relsolve.contract.lines import equated_sizes
from relsolve.dims import Cond, Condition, Expr, symbols_of
from relsolve.dims.conditions import Junction, Literal
from relsolve.dims.expr import SIZE
from relsolve.prover.ladder import independent_groups
from relsolve.types import Requirement

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract


class Pin(NamedTuple):
    """One of `dims` must be `size`, for the `culprits` to hold; perhaps only `unless_empty`, while no tensor is."""

    dims: tuple[str, ...]
    size: int
    unless_empty: bool
    culprits: tuple[Requirement, ...]


def pinned_dims(contract: Contract) -> Iterator[Pin]:
    """Each dim that can take only one value, and each reason that only empty tensors can run."""
    order = {name: position for position, name in enumerate(contract.dims)}
    requirements = {each.condition: each for each in contract.requires}
    inquiry = Inquiry(contract.ladder)
    assumed = [each for each in contract.assumptions if isinstance(each, Cond)]
    for group in independent_groups([*assumed, *[each for each in requirements if isinstance(each, Cond)]]):
        if all(map(_admits_large_sizes, group)):
            continue
        names = [symbol.name for symbol in symbols_of(*group) if symbol.kind == SIZE and symbol.name in order]
        dims = [contract.dims[name] for name in sorted(names, key=order.__getitem__)]
        own = [requirements[each] for each in group if each in requirements]
        if own:
            yield from _Group(own, [each for each in group if each not in requirements], inquiry).pins(dims)


def _admits_large_sizes(condition: Cond) -> bool:
    """Whether it is seen to hold where all dims have one size, whichever that is, from some size on."""
    if isinstance(condition, Junction):
        return not condition.is_and and any(map(_admits_large_sizes, condition.parts))
    assert isinstance(condition, Literal)
    return condition.ranges[-1][1] == inf if condition.poly.name else bool(equated_sizes(condition))


class _Group:
    def __init__(self, requirements: list[Requirement], assumed: Sequence[Condition], inquiry: Inquiry) -> None:
        self._requirements, self._assumed, self._inquiry = requirements, assumed, inquiry
        self._never = inquiry.never
        self._conditions = [*assumed, *[each.condition for each in requirements]]

    def pins(self, dims: list[Expr]) -> Iterator[Pin]:
        filled: list[Condition] = [dim >= 1 for dim in dims]
        if self._assumed and self._never(*self._assumed, *filled):
            filled = [each for each in filled if not self._never(*self._assumed, each)]
        answer = self._inquiry.satisfy(*self._conditions, *filled)
        if answer.satisfiable is False:
            yield from self._only_empty(dims, filled)
        sizes = answer.sizes or {}
        free = set()
        for dim in dims:
            if self._inquiry.is_spent:
                return
            name = str(dim.name)
            if name in free or name not in sizes:
                continue
            differs = dim != sizes[name]
            other = self._inquiry.satisfy(*self._conditions, *filled, differs)
            free.update([each for each, size in (other.sizes or {}).items() if size != sizes.get(each)])
            if other.satisfiable is False and (culprits := self._culprits([*filled, differs])):
                yield Pin((name,), sizes[name], not self._never(*self._conditions, differs), tuple(culprits))

    def _only_empty(self, dims: list[Expr], filled: list[Condition]) -> Iterator[Pin]:
        if culprits := self._culprits(filled):
            needed = [filled[i] for i in self._inquiry.core([*filled, *self._conditions]) if i < len(filled)]
            yield Pin(tuple([str(dim.name) for dim in dims if (dim >= 1) in needed]), 0, False, tuple(culprits))

    def _culprits(self, wishes: list[Condition]) -> list[Requirement]:
        """The few requirements that rule the wishes out; none if the assumptions do."""
        given = len(wishes) + len(self._assumed)
        return [self._requirements[i - given] for i in self._inquiry.core([*wishes, *self._conditions]) if i >= given]
