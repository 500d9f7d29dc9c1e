"""Picking elements by position."""

from relsolve import Reporter, Shape, Tensor

from ..checks import INTEGER
from ..rules import layout
from ..rules.indexing import within_axis
from ..values import moves
from .common import axis_or_only, operator, rearranged


@operator("take")
def take(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, axis: int | None = None) -> None:
    """The indices' shape takes the place of `axis`."""

    def shape() -> Shape:
        return layout.replaced(x.shape, axis_or_only(r, x, axis), *indices.shape)

    rearranged(r, x, out, shape, moves.take, indices, axis or 0)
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
