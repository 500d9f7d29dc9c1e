"""Picking elements by position."""

from collections.abc import Sequence
from types import EllipsisType
from typing import TypeAlias

from relsolve import Condition, Dim, Expr, Reporter, Shape, Tensor, any_of, if_else

from ..checks import INTEGER
from ..rules import layout
from ..rules.slicing import slice_axis
from .common import axis_or_only, operator, rearranged

Index: TypeAlias = Dim | slice | EllipsisType | None

_IN_BOUNDS = "each index is within its axis"


@operator("getitem")
def getitem(r: Reporter, x: Tensor, out: Tensor, *, index: Index | Sequence[Index]) -> None:
    """`x[index]`: a dim drops an axis, a slice shortens it, `None` adds one, and `...` stands for the rest."""
    items = list(index) if isinstance(index, Sequence) else [index]
    ellipses = [i for i, item in enumerate(items) if item is Ellipsis]
    r.require(len(ellipses) <= 1, "an index has at most one `...`")

    def shape() -> Shape:
        spare = x.rank - sum(item is not None and item is not Ellipsis for item in items)
        r.require(spare >= 0, "there are no more indices than axes")
        axes = iter(x.shape)
        dims: list[Dim] = []
        for item in items if ellipses else [*items, Ellipsis]:
            if item is None:
                dims.append(1)
            elif isinstance(item, EllipsisType):
                dims += [next(axes) for _ in range(spare)]
            elif isinstance(item, slice):
                dims.append(_slice_length(r, next(axes), item))
            else:
                r.require(_within(next(axes), item, item), _IN_BOUNDS)
        return tuple(dims)

    rearranged(r, x, out, shape)


def _slice_length(r: Reporter, size: Dim, item: slice) -> Dim:
    start, stop, step = item.start, item.stop, 1 if item.step is None else item.step
    if not all(bound is None or type(bound) in (int, Expr) for bound in (start, stop, step)):
        r.refuse("bad-attribute", "the parts of a slice are dims", f"it is {item}")
    if isinstance(step, int):
        return slice_axis(r, size, start, stop, step)[1]
    r.require(step != 0, "the step is not 0")
    # A stride picks every so many of the elements that a step of 1 or -1 would.
    forwards, backwards = (slice_axis(r, size, start, stop, unit)[1] for unit in (1, -1))
    return r.simplify(if_else(r.decide(step > 0), (forwards + step - 1) // step, (backwards - step - 1) // -step))


def _within(size: Dim, least: Dim, greatest: Dim) -> Condition:
    return (least >= -size) & (greatest < size)


def _require_in_bounds(r: Reporter, indices: Tensor, size: Dim, unused: Shape) -> None:
    """Indices are checked unless one of the `unused` dims is 0."""
    INTEGER.check(r, r.known_dtype(indices), "indices are")
    none_used = any_of([dim == 0 for dim in unused])
    if indices.values is not None and all(value is not None for value in indices.values):
        for value in indices.values:
            r.require(none_used | _within(size, value, value), _IN_BOUNDS)
    elif indices.extent is not None:
        r.require(none_used | _within(size, *indices.extent), _IN_BOUNDS)
    else:
        r.require(none_used | (size >= 1), _IN_BOUNDS)
        r.gap("an index may be out of bounds")


@operator("take")
def take(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, axis: int | None = None) -> None:
    """The indices' shape takes the place of `axis`."""
    rearranged(r, x, out, lambda: layout.replaced(x.shape, axis_or_only(r, x, axis), *indices.shape))
    position = axis_or_only(r, x, axis)
    _require_in_bounds(r, indices, x.shape[position], x.shape[:position] + indices.shape)


@operator("take_along_axis")
def take_along_axis(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, axis: int = -1) -> None:
    """The result has the indices' length along `axis`; the other axes broadcast."""

    def shape() -> Shape:
        position = r.axis(axis, r.same_rank(x, indices, out))
        return r.broadcast(layout.replaced(x.shape, position, 1), indices.shape)

    rearranged(r, x, out, shape)
    _require_in_bounds(r, indices, x.shape[axis], shape())
