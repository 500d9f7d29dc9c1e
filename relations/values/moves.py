"""Results whose elements are their operands', in other places. Each function takes the shape that a rule has found."""

from collections.abc import Sequence
from itertools import chain
from operator import sub
from typing import Any

import numpy as np

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, ceildiv, maximum, minimum, same

from .bounds import moved
from .bounds.probe import Rule, is_informed, made, progression
from .elements import Values, extent, rearranged, small_count, spread


def _moved(x: Tensor, shape: Shape, values: Values | None, rule: Rule, *arguments: Any, keeps_all: bool) -> TensorType:
    """With the `values`, if they could be listed. Otherwise `rule` leads back to those of `x`."""
    if values is not None and x.recipe is None:
        return TensorType(x.dtype, shape, values)
    if not is_informed(x):
        return TensorType(x.dtype, shape)
    ends = x.extent if x.values is None else extent(x) if len(x.values) == 1 else None
    if ends and same(*ends) and values is None:
        return TensorType(x.dtype, shape, None, ends)
    result = made(x.dtype, shape, rule, x, *arguments, extent=ends if keeps_all and values is None else None)
    return _with_values(result, values)


def _with_values(x: TensorType, values: Values | None) -> TensorType:
    """The recipe stays, since it bounds the elements that are blank."""
    return x if values is None else TensorType(x.dtype, x.shape, values, None, x.recipe)


def reshape(x: Tensor, shape: Shape) -> TensorType:
    """The same elements, in the same order."""
    values = x.values
    fits = values is not None and small_count(shape) == len(values)
    return _moved(x, shape, values if fits else None, moved.reshaped, keeps_all=True)


def transpose(x: Tensor, shape: Shape, order: Sequence[int]) -> TensorType:
    """Axis `i` of the result is axis `order[i]`."""
    values = x.values and rearranged(x, shape, lambda at: at.transpose(order))
    return _moved(x, shape, values, moved.transposed, tuple(order), keeps_all=True)


def broadcast(x: Tensor, shape: Shape) -> TensorType:
    """Axes of size 1 are repeated."""
    return _moved(x, shape, spread(x, shape), moved.broadcast, keeps_all=True)


def tile(x: Tensor, shape: Shape, counts: Shape) -> TensorType:
    """Each axis is repeated as a whole."""
    values = rearranged(x, shape, lambda at: np.tile(at, counts)) if small_count(counts) else None  # type: ignore[arg-type]
    return _moved(x, shape, values, moved.broadcast, keeps_all=True)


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
    dtype = parts[0].dtype
    # A column of indices has its bounds whatever the others are.
    is_unlisted = values is None or any(part.recipe is not None for part in parts)
    if is_unlisted and (any if dtype is DType.INT64 else all)(map(is_informed, parts)):
        return _with_values(made(dtype, shape, moved.joined, axis % len(shape), *parts), values)
    return TensorType(dtype, shape, values)


def take(x: Tensor, shape: Shape, indices: Tensor, axis: int) -> TensorType:
    """The slices at `indices`. It has elements only if each index is within the axis."""
    known, picks, length, values = x.values, indices.values, x.shape[axis], None
    if known and picks and all(type(pick) is int and -length <= pick < length for pick in picks):
        if x.rank == 1:
            values = tuple([known[pick] for pick in picks])
        else:
            values = rearranged(x, shape, lambda at: at.take(picks, axis))
    if values is None and is_informed(x):
        return made(x.dtype, shape, moved.taken, x, indices, axis % x.rank)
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
    return _moved(x, shape, values, moved.sliced, *walks.items(), keeps_all=False)


def pad(x: Tensor, shape: Shape, before: Sequence[Dim | None], fill: Tensor | None) -> TensorType:
    """`before` has the amount at the start of each axis. What is added is `fill`, which has one element, or else 0."""
    if not is_informed(x) or not isinstance(x.dtype, DType) or not x.dtype.is_integer:
        return TensorType(x.dtype, shape)
    amounts: list[Any] = list(before)
    if x.values is None or small_count(shape) is None or not all(type(amount) is int for amount in amounts):
        return made(x.dtype, shape, moved.drawn, x, fill or 0)
    known = dict(zip(np.ndindex(*x.shape), x.values, strict=True))  # type: ignore[arg-type]
    added = 0 if fill is None else (fill.values or (None,))[0]
    sources = (tuple(map(sub, at, amounts)) for at in np.ndindex(*shape))  # type: ignore[arg-type]
    return TensorType(x.dtype, shape, tuple([known.get(at, added) for at in sources]))


def pick(x: Tensor, shape: Shape) -> TensorType:
    """Each element is one of those of `x`."""
    return made(x.dtype, shape, moved.drawn, x) if is_informed(x) else TensorType(x.dtype, shape)


def triangle(x: Tensor) -> TensorType:
    """Some elements become 0."""
    return made(x.dtype, x.shape, moved.drawn, x, 0) if is_informed(x) else x.like()


def scatter(x: Tensor, indices: Tensor, updates: Tensor) -> TensorType:
    """`updates` replace some elements. In a vector, there is one for each index."""
    if not is_informed(x):
        return x.like()
    picks, given = indices.values, updates.values or spread(updates, updates.shape, blanks=True)
    if x.rank == 1 and x.values and picks and given and len(picks) == len(given):
        places = [pick % len(x.values) for pick in picks if type(pick) is int]
        if len(set(places)) == len(picks):  # of two updates to one place, either may win
            replaced = dict(zip(places, given, strict=True))
            return TensorType(x.dtype, x.shape, tuple([replaced.get(*each) for each in enumerate(x.values)]))
    return made(x.dtype, x.shape, moved.scattered, x, indices, updates)


def range_(r: Reporter, dtype: DType, length: Dim, start: Dim, stop: Dim, step: Dim) -> TensorType:
    """The `length` numbers of `range(start, stop, step)`, which `dtype` holds."""
    if dtype.is_integer and (count := small_count((length,))) is not None:
        return TensorType(dtype, (count,), tuple([start + i * step for i in range(count)]))
    # The extent speaks only of a range that isn't empty, so its length needs no clamping here.
    last = start + (ceildiv(stop - start, step) - 1) * step
    ends = (start, last) if r.proves(step >= 1) else (minimum(start, last), maximum(start, last))
    if isinstance(step, int):
        return made(dtype, (length,), progression, start, step, extent=ends if dtype.is_integer else None)
    return TensorType(dtype, (length,), None, ends if dtype.is_integer else None)
