"""Picking elements by position."""

from collections.abc import Sequence
from types import EllipsisType
from typing import TypeAlias, cast

from relsolve import Dim, Expr, Reporter, Shape, Tensor, TensorType, if_else

from ..checks import INTEGER
from ..rules import layout
from ..rules.indexing import within_axis
from ..rules.slicing import slice_axis
from ..values import moves
from .common import axis_or_only, operator, rearranged

Index: TypeAlias = Dim | slice | EllipsisType | None


@operator("getitem")
def getitem(r: Reporter, x: Tensor, out: Tensor, *, index: Index | Sequence[Index]) -> None:
    """`x[index]`: a dim drops an axis, a slice shortens it, `None` adds one, and `...` stands for the rest."""
    items = list(index) if isinstance(index, Sequence) else [index]
    ellipses = [i for i, item in enumerate(items) if item is Ellipsis]
    r.require(len(ellipses) <= 1, "an index has at most one `...`")
    if not x.ranked:
        r.assign(out, out.like(x.dtype))
    spare = x.rank - sum(item is not None and item is not Ellipsis for item in items)
    r.require(spare >= 0, "there are no more indices than axes")
    axes, lengths = iter(range(x.rank)), list(x.shape)
    dims: list[Dim] = []
    walks: dict[int, tuple[Dim | None, Dim | None]] = {}
    for item in items if ellipses else [*items, Ellipsis]:
        if item is None:
            dims.append(1)
        elif isinstance(item, EllipsisType):
            dims += [lengths[next(axes)] for _ in range(spare)]
        elif isinstance(item, slice):
            axis = next(axes)
            walks[axis], lengths[axis] = _sliced(r, lengths[axis], item)
            dims.append(lengths[axis])
        else:
            axis = next(axes)
            within_axis(r, cast(Tensor, TensorType.of_literal(item)), lengths[axis])
            walks[axis], lengths[axis] = (item, 1), 1
    r.assign(out, moves.reshape(cast(Tensor, moves.slice_(x, tuple(lengths), walks)), tuple(dims)))


def _sliced(r: Reporter, size: Dim, item: slice) -> tuple[tuple[Dim | None, Dim], Dim]:
    """The first index, if it is known, with the step; and the length."""
    start, stop, step = item.start, item.stop, 1 if item.step is None else item.step
    if not all(bound is None or type(bound) in (int, Expr) for bound in (start, stop, step)):
        r.refuse("bad-attribute", "the parts of a slice are dims", f"it is {item}")
    if isinstance(step, int):
        first, length = slice_axis(r, size, start, stop, step)
        return (first, step), length
    r.require(step != 0, "the step is not 0")
    # A stride picks every so many of the elements that a step of 1 or -1 would.
    forwards, backwards = (slice_axis(r, size, start, stop, unit)[1] for unit in (1, -1))
    length = if_else(r.decide(step > 0), (forwards + step - 1) // step, (backwards - step - 1) // -step)
    return (None, step), r.simplify(length)


@operator("take")
def take(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, axis: int | None = None) -> None:
    """The indices' shape takes the place of `axis`."""
    rearranged(
        r,
        x,
        out,
        lambda: layout.replaced(x.shape, axis_or_only(r, x, axis), *indices.shape),
        moves.take,
        indices,
        axis or 0,
    )
    position = axis_or_only(r, x, axis)
    INTEGER.check(r, r.known_dtype(indices), "indices are")
    within_axis(r, indices, x.shape[position], x.shape[:position])


@operator("take_along_axis")
def take_along_axis(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, axis: int = -1) -> None:
    """The result has the indices' length along `axis`; the other axes broadcast."""

    def shape() -> Shape:
        position = r.axis(axis, r.same_rank(x, indices, out))
        return r.broadcast(layout.replaced(x.shape, position, 1), indices.shape)

    rearranged(r, x, out, shape)
    INTEGER.check(r, r.known_dtype(indices), "indices are")
    within_axis(r, indices, x.shape[axis], shape())
