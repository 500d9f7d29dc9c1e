"""How a tensor lies in memory, which decides whether a `view` of it exists."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from itertools import combinations
from typing import NamedTuple, TypeAlias

from relsolve.dims import Condition, Dim, all_of, any_of, equal, product, same
from relsolve.types import Shape


class Strided(NamedTuple):
    """`order` has the axes from the outermost in. A stride means nothing on an axis of size 1, or without elements."""

    order: tuple[int, ...]
    strides: tuple[Dim, ...]


class Plain(Enum):
    """The layouts that need no strides."""

    CONTIGUOUS = "contiguous"
    UNKNOWN = "unknown"


Layout: TypeAlias = Strided | Plain
CONTIGUOUS, UNKNOWN = Plain.CONTIGUOUS, Plain.UNKNOWN


def packed(shape: Shape, order: Sequence[int]) -> Strided:
    """Without holes, with the axes in this order."""
    strides: list[Dim] = [1] * len(shape)
    stride: Dim = 1
    for axis in reversed(order):
        strides[axis], stride = stride, stride * shape[axis]
    return Strided(tuple(order), tuple(strides))


def is_packed(shape: Shape, layout: Strided) -> bool:
    """Whether it is seen to have neither holes nor repeats."""
    rows = zip(shape, layout.strides, packed(shape, layout.order).strides, strict=True)
    return all(same(size, 1) or same(a, b) for size, a, b in rows)


def strided(shape: Shape, layout: Layout) -> Strided | None:
    """The layout with its strides, if they are known."""
    return layout if isinstance(layout, Strided) else packed(shape, range(len(shape))) if layout is CONTIGUOUS else None


def plainest(shape: Shape, layout: Strided) -> Layout:
    """The same layout, as `CONTIGUOUS` if it is."""
    return CONTIGUOUS if is_packed(shape, layout._replace(order=tuple(range(len(shape))))) else layout


def is_contiguous(shape: Shape, layout: Strided) -> Condition:
    """When it is as if packed with its axes in their own order."""
    rows = zip(shape, layout.strides, packed(shape, range(len(shape))).strides, strict=True)
    return is_empty(shape) | all_of([equal(size, 1) | equal(a, b) for size, a, b in rows])


def is_in_order(shape: Shape, layout: Layout) -> bool:
    """Whether the first axis is the outermost, and so on."""
    if not isinstance(layout, Strided):
        return layout is CONTIGUOUS
    order = [axis for axis in layout.order if not same(shape[axis], 1)]
    return order == sorted(order)


def picked(layout: Strided, axes: Sequence[int]) -> Strided:
    """With only these axes, in their new places."""
    order = tuple([axes.index(axis) for axis in layout.order if axis in axes])
    return Strided(order, tuple([layout.strides[axis] for axis in axes]))


def expanded(shape: Shape, layout: Strided, goal: Shape) -> Layout:
    """After broadcasting to `goal`."""
    added = len(goal) - len(shape)
    strides: list[Dim] = [0] * added
    for old, new, stride in zip(shape, goal[added:], layout.strides, strict=True):
        if not (same(old, new) or same(old, 1)):
            return UNKNOWN
        strides.append(stride if same(old, new) else 0)
    return Strided((*range(added), *[axis + added for axis in layout.order]), tuple(strides))


def can_view(shape: Shape, layout: Strided | None, goal: Shape) -> Condition:
    """When `goal` merges only axes that lie one within the other. Without a layout: when it merges none."""
    cuts = [product(goal[axis:]) for axis in range(len(goal))]
    needs = []
    for outer, inner in combinations(range(len(shape)), 2):
        between = shape[outer + 1 : inner]
        are_apart = any_of([equal(shape[outer], 1), equal(shape[inner], 1), *[size != 1 for size in between]])
        if are_apart is True or (layout and same(layout.strides[outer], layout.strides[inner] * shape[inner])):
            continue
        below = product(shape[inner:])
        if not any(same(below, cut) for cut in cuts):
            nested = layout is not None and equal(layout.strides[outer], layout.strides[inner] * shape[inner])
            needs.append(any_of([are_apart, nested, *[equal(below, cut) for cut in cuts]]))
    return not needs or is_empty(shape) | all_of(needs)


def regrouped(shape: Shape, layout: Strided, goal: Shape) -> Strided | None:
    """The layout of a view of shape `goal`, where that is seen to exist at all sizes."""
    runs: list[tuple[Dim, Dim, int]] = []  # of axes that lie one within the other: its size, its stride, its last axis
    for axis, (size, stride) in enumerate(zip(shape, layout.strides, strict=True)):
        if same(size, 1):
            continue
        if runs and same(runs[-1][1], stride * size):
            size = size * runs.pop()[0]
        runs.append((size, stride, axis))
    strides: list[Dim] = [1] * len(goal)
    depths, left = [0] * len(goal), len(goal)
    for size, stride, last in reversed(runs):
        covered: Dim = 1
        while not same(covered, size):
            if not left:
                return None
            left -= 1
            strides[left], depths[left], covered = stride * covered, layout.order.index(last), covered * goal[left]
    return Strided(tuple(sorted(range(len(goal)), key=depths.__getitem__)), tuple(strides))


def is_empty(shape: Shape) -> Condition:
    """When there are no elements."""
    return any_of([equal(size, 0) for size in shape])
