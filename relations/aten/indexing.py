"""Picking elements by position or by a mask."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, Type

from ..rules import layout
from ..rules.indexing import nonzero_places as places_of, picked_shape, with_picked, within_axis
from ..rules.slicing import slice_axis
from ..values import moves
from ..values.numbers import HUGE
from .common import INDEX, give_all, is_empty, operand, operator, require_dtype

MASKS = (DType.BOOL, DType.UINT8)


def sliced(r: Reporter, x: Tensor, dim: int, start: Dim | None, end: Dim | None, step: int = 1) -> Tensor:
    """`x[start:end:step]` along an axis."""
    axis = r.axis(dim, x.rank)
    r.require(step >= 1, "the step is positive")
    start = None if isinstance(start, int) and start <= -HUGE else start
    end = None if isinstance(end, int) and end >= HUGE else end
    first, length = r.once(slice_axis, x.shape[axis], start, end, step)
    return operand(moves.slice_(x, layout.replaced(x.shape, axis, length), {axis: (first, step)}))


def selected(r: Reporter, x: Tensor, dim: int, index: Dim) -> Tensor:
    """`x[index]` along an axis."""
    axis, position = r.axis(dim, x.rank), operand(TensorType.of_literal(index))
    within_axis(r, position, x.shape[axis])
    return operand(moves.take(x, layout.replaced(x.shape, axis), position, axis))


@operator("slice slice_copy")
def slice_(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    dim: int = 0,
    start: Dim | None = None,
    end: Dim | None = None,
    step: int = 1,
) -> None:
    r.assign(out, sliced(r, x, dim, start, end, step))


@operator("select select_copy")
def select(r: Reporter, x: Tensor, out: Tensor, *, dim: int, index: Dim) -> None:
    r.assign(out, selected(r, x, dim, index))


@operator("embedding")
def embedding(r: Reporter, weight: Tensor, indices: Tensor, out: Tensor, *, padding_idx: Dim = -1) -> None:
    rows, width = r.shape(weight, 2, "the table is a matrix")
    require_dtype(r, indices, "indices are", INDEX, DType.INT32)
    within_axis(r, indices, rows, from_back=False)
    r.assign(out, moves.take(weight, (*indices.shape, width), indices, 0))


def nonzero_places(r: Reporter, x: Tensor) -> list[Tensor]:
    """For each axis, the indices of the elements that are not 0."""
    places = operand(places_of(r, x))
    return [selected(r, places, 0, axis) for axis in range(max(x.rank, 1))]


@operator("nonzero argwhere")
def nonzero(r: Reporter, x: Tensor, out: Tensor) -> None:
    places = operand(places_of(r, x))
    shape = (places.shape[1], x.rank)
    r.assign(out, moves.transpose(places, shape, (1, 0)) if x.rank else TensorType(INDEX, shape))


@operator("nonzero_numpy")
def nonzero_numpy(r: Reporter, x: Tensor, out: Type) -> None:
    give_all(r, out, *nonzero_places(r, x))


def indexed_shape(r: Reporter, x: Tensor, indices: Sequence[Tensor | None]) -> Shape:
    """The shape of `x[indices]`, where `None` is a whole axis and a mask covers as many axes as it has."""
    axes: list[int] = []
    positions: list[tuple[Tensor, Dim]] = []
    given: list[Tensor] = []
    axis = 0
    for index in indices:
        covered = index.rank if index is not None and r.known_dtype(index) in MASKS else 1
        lengths = x.shape[axis : axis + covered]
        r.require(axis + covered <= x.rank, "there are no more indices than axes")
        if index is not None:
            require_dtype(r, index, "indices are", INDEX, DType.INT32, *MASKS)
            axes += range(axis, axis + covered)
            given += [index] * bool(covered)
            if index.dtype in MASKS:
                layout.same_shape(r, index.shape, lengths, "a mask has the shape of the axes that it covers")
            else:
                positions.append((index, lengths[0]))
        axis += covered
    r.require(bool(axes), "there is an index")
    picked = picked_shape(r, given, MASKS)
    rest = layout.reduce(r, x.shape, axes, keep=False)
    for index, length in positions:
        within_axis(r, index, length, picked + rest)
        if r.least(length) < 1:
            r.require((length >= 1) | is_empty(picked), "the indices are within the axis")
    return with_picked(x.shape, axes, picked)


@operator("index _unsafe_index")
def index_(r: Reporter, x: Tensor, indices: Sequence[Tensor | None], out: Tensor) -> None:
    shape = indexed_shape(r, x, indices)
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    axis, index = given[0]
    is_plain = len(given) == 1 and index.dtype not in MASKS
    r.assign(out, moves.take(x, shape, index, axis) if is_plain else moves.pick(x, shape))
