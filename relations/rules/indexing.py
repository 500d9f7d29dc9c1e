"""Picking elements: by indices that must be in bounds, or as the data decide."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import Any

from relsolve import (
    Cond,
    Condition,
    Dim,
    DType,
    Reason,
    Reporter,
    Shape,
    Tensor,
    TensorType,
    all_of,
    any_of,
    guarded,
    minimum,
    product,
)

from ..values.bounds import moved
from ..values.bounds.counts import count_nonzero
from ..values.bounds.probe import ValueBounds, bounds, is_quick, made, met_at_corners, progression

_DTYPE_LIMIT = DType.INT32.limits[1]  # a bound this far out is the dtype's, and tells a user nothing


def within_axis(
    r: Reporter,
    indices: Tensor,
    length: Dim,
    unless_empty: Shape = (),
    *,
    from_back: bool = True,
    column: int | None = None,
) -> None:
    """Each index is in `[-length, length)`, and is negative only if it may count `from_back`.

    None is read if there are none, or if a dim of `unless_empty` is 0. With a `column`, the indices are those at that
    position of the last axis.
    """
    if indices.values == ():
        return
    arguments = indices, -length if from_back else 0, length, unless_empty, column
    if indices.recipe is None or is_quick(indices):
        _require_within(r, *arguments)
    else:
        r.later(_require_within, *arguments)


def _require_within(
    r: Reporter, indices: Any, least: Dim, length: Dim, unless_empty: Shape, column: int | None
) -> None:
    in_range, suffices = r.once(within, indices, least, length - 1, unless_empty, column)
    if suffices is not True:
        reason = Reason.UNKNOWN_INDICES if isinstance(length, int) else "its indices depend on data"
        if column is None and isinstance(suffices, Cond) and all(each.kind == "size" for each in suffices.symbols):
            reason = f"its indices depend on data, but always fit if {suffices}"
        r.gap(reason, on=[indices])
        in_range = r.decide(in_range & (length >= 1))
    if in_range is not True:
        none_read = [dim == 0 for dim in indices.shape + unless_empty]
        r.require(any_of([in_range, *none_read]), "the indices are within the axis")


def within(
    r: Reporter, x: Tensor, least: Dim, most: Dim, unless_empty: Shape = (), column: int | None = None
) -> tuple[Condition, Condition]:
    """What it takes for the integers to be within limits, if there are any; and with what more that is enough."""
    in_range, suffices = _within(r, bounds(r, x, column), least, most)
    if suffices is True or x.recipe is None:
        return in_range, suffices
    # These settle signs, such as that of `n - 1`.
    has_room = least <= most
    is_read = r.decide(all_of([has_room, *[dim >= 1 for dim in x.shape + unless_empty]]))
    if is_read is False:
        return has_room, True
    with nullcontext() if is_read is True else guarded(r, is_read):
        found = bounds(r, x, column)
        in_range, suffices = _within(r, found, least, most)
        if found is not None and suffices is not True:
            in_range, suffices = _within(r, met_at_corners(r, x, found, column), least, most)
    return r.decide(in_range & has_room), suffices


def _within(r: Reporter, found: ValueBounds | None, least: Dim, most: Dim) -> tuple[Condition, Condition]:
    if found is None:
        return True, False
    ends = (found.low, found.low.value >= least), (found.high, found.high.value <= most)
    needs = [fits for end, fits in ends if end.place is not None]
    doubts = [(end.value, fits) for end, fits in ends if end.place is None and not r.proves(fits)]
    is_unbounded = any(max(r.least(value), r.least(-value)) >= _DTYPE_LIMIT for value, _ in doubts)
    return r.decide(all_of(needs)), not is_unbounded and all_of([fits for _, fits in doubts])


def picked_shape(r: Reporter, indices: Sequence[Tensor], masks: Collection[DType] = (DType.BOOL,)) -> Shape:
    """What tensors of indices broadcast to. A mask stands for the places where it is true."""
    shapes = [(nonzero_count(r, each),) if each.dtype in masks else each.shape for each in indices]
    return r.broadcast(*shapes, label="the indices broadcast")


def with_picked(shape: Shape, axes: Sequence[int], picked: Shape, *, apart: bool = False) -> Shape:
    """`picked` takes the place of `axes`, which ascend. It comes first if they are `apart`, or others lie between."""
    rest = tuple([dim for axis, dim in enumerate(shape) if axis not in axes])
    first = 0 if apart or axes[-1] - axes[0] >= len(axes) else axes[0]
    return rest[:first] + picked + rest[first:]


def nonzero_count(r: Reporter, x: Tensor) -> Dim:
    """How many elements are not 0."""
    count = count_nonzero(r, x)
    return r.opaque(at_most=product(x.shape), on=[x]) if count is None else count


def nonzero_places(r: Reporter, x: Tensor) -> TensorType:
    """One row for each axis, and one column for each element that is not 0. A scalar counts as a vector."""
    shape = max(x.rank, 1), nonzero_count(r, x)
    if x.rank == 1 and x.values is not None and all(isinstance(value, int | float) for value in x.values):
        return TensorType(DType.INT64, shape, tuple([place for place, value in enumerate(x.values) if value]))
    if x.rank == 1 and r.proves(shape[1] == x.shape[0]):  # exporters write `arange(n)` as the places of `n` ones
        return made(DType.INT64, shape, progression, 0, 1)
    return made(DType.INT64, shape, moved.positions, x.shape or (1,))


def count_between(r: Reporter, least: Dim, most: Dim) -> Dim:
    """A count that the data decide, unless the bounds leave no choice."""
    return most if r.proves(most == least) else r.opaque(at_most=most, at_least=least)


def distinct_count(r: Reporter, x: Tensor, shape: Shape, axis: int = 0) -> Dim:
    """How many distinct slices `x` has along an axis, when it is read in `shape`."""
    # A NaN is unlike itself, and runtimes differ on whether it is kept once.
    if len(shape) == 1 and x.values and all(isinstance(each, int | float) and each == each for each in x.values):
        return len(set(x.values))
    return count_between(r, r.simplify(minimum(*shape, 1)), shape[axis])
