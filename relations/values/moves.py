"""Results whose elements are their operands', in other places. Each function takes the shape that a rule has found."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, ceildiv, maximum, minimum, same

from .elements import extent, rearranged, small_count, spread


def reshape(x: Tensor, shape: Shape) -> TensorType:
    """The same elements, in the same order."""
    values = x.values
    if values is not None and small_count(shape) != len(values):
        return TensorType(x.dtype, shape, None, extent(x))
    return TensorType(x.dtype, shape, values, x.extent)


def transpose(x: Tensor, shape: Shape, order: Sequence[int]) -> TensorType:
    """Axis `i` of the result is axis `order[i]`."""
    return TensorType(x.dtype, shape, x.values and rearranged(x, shape, lambda at: at.transpose(order)), x.extent)


def broadcast(x: Tensor, shape: Shape) -> TensorType:
    """Axes of size 1 are repeated."""
    values = spread(x, shape)
    return TensorType(x.dtype, shape, values, extent(x) if values is None else None)


def tile(x: Tensor, shape: Shape, counts: Shape) -> TensorType:
    """Each axis is repeated as a whole."""
    values = rearranged(x, shape, lambda at: np.tile(at, counts)) if small_count(counts) else None  # type: ignore[arg-type]
    return TensorType(x.dtype, shape, values, extent(x) if values is None else None)


def concat(parts: Sequence[Tensor], shape: Shape, axis: int) -> TensorType:
    """Parts of one dtype, joined along an axis of the result, which may be one that they lack."""
    values = None
    if small_count(shape) is not None and any(part.values for part in parts):
        pieces = [part.values or spread(part, part.shape, blanks=True) for part in parts]
        if None not in pieces and len(shape) == 1:
            values = tuple(chain.from_iterable(filter(None, pieces)))
        elif None not in pieces:
            rows = small_count(shape[: axis % len(shape)]) or 0
            runs = [(piece, len(piece) // rows) for piece in pieces if piece]
            values = tuple([each for row in range(rows) for piece, n in runs for each in piece[row * n : row * n + n]])
    return TensorType(parts[0].dtype, shape, values)


def take(x: Tensor, shape: Shape, indices: Tensor, axis: int) -> TensorType:
    """The slices at `indices`. It has elements only if each index is within the axis."""
    known, picks, length, values = x.values, indices.values, x.shape[axis], None
    if known and picks and all(type(pick) is int and -length <= pick < length for pick in picks):
        if x.rank == 1:
            values = tuple([known[pick] for pick in picks])
        else:
            values = rearranged(x, shape, lambda at: at.take(picks, axis))
    return TensorType(x.dtype, shape, values)


def slice_(x: Tensor, shape: Shape, walks: dict[int, tuple[Dim | None, Dim | None]]) -> TensorType:
    """`walks` has the first index and the step of each axis that is sliced; `None` for what is not known."""
    values = None
    if x.values is not None and all(type(number) is int for number in chain(*walks.values())):
        steps = [walks.get(axis, (0, 1)) for axis in range(x.rank)]
        starts: list[Any] = [slice(first, None, step) for first, step in steps]
        if x.rank == 1 and isinstance(shape[0], int):
            values = x.values[starts[0]][: shape[0]]
        else:
            values = rearranged(x, shape, lambda at: at[tuple(starts)][tuple(map(slice, shape))])
    keeps_extent = x.extent and (same(*x.extent) or all(map(same, shape, x.shape)))
    return TensorType(x.dtype, shape, values, x.extent if keeps_extent else None)


def range_(r: Reporter, dtype: DType, length: Dim, start: Dim, stop: Dim, step: Dim) -> TensorType:
    """The `length` numbers of `range(start, stop, step)`, which `dtype` holds."""
    if dtype.is_integer and (count := small_count((length,))) is not None:
        return TensorType(dtype, (count,), tuple([start + i * step for i in range(count)]))
    # The extent speaks only of a range that isn't empty, so its length needs no clamping here.
    last = start + (ceildiv(stop - start, step) - 1) * step
    ends = (start, last) if r.proves(step >= 1) else (minimum(start, last), maximum(start, last))
    return TensorType(dtype, (length,), None, ends)
