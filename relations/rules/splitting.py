"""Cutting an axis into pieces."""

from collections.abc import Sequence
from itertools import accumulate

from relsolve import Dim, Reporter, Tensor, TensorType, total

from ..values import moves
from . import layout


def piece(x: Tensor, axis: int, first: Dim, length: Dim) -> TensorType:
    """`length` slices along an axis, which is counted from the front."""
    return moves.slice_(x, layout.replaced(x.shape, axis, length), {axis: (first, 1)})


def pieces(r: Reporter, x: Tensor, axis: int, lengths: Sequence[Dim]) -> list[TensorType]:
    """Adjacent pieces that make up the axis."""
    r.assert_eq(total(lengths), x.shape[axis], "the parts add up to the whole")
    return [piece(x, axis, first, length) for first, length in zip(accumulate((0, *lengths)), lengths, strict=False)]
