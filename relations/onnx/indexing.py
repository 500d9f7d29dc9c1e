"""Operators that pick or place elements by index."""

from collections.abc import Sequence
from typing import Any

from relsolve import Dim, DType, Expr, Reporter, Shape, Tensor, TensorType, all_of, if_else, maximum, product

from ..rules import layout
from ..rules.indexing import nonzero_places, within_axis
from ..rules.slicing import slice_axis
from ..values import computed, moves
from ..values.bounds.probe import settled
from ..values.numbers import HUGE
from .operands import constants, data_dependent, elements, operator, require_vectors, scalar, size, unknown_shape

_INT32_MAX = 2**31 - 1


@operator("Gather")
def gather(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, axis: int) -> None:
    axis = r.axis(axis, x.rank)
    result = moves.take(x, layout.replaced(x.shape, axis, *indices.shape), indices, axis)
    if result.values is None:
        within_axis(r, indices, x.shape[axis])
    r.assign(out, settled(r, result))


def _along_axis(r: Reporter, x: Tensor, indices: Tensor, axis: int) -> None:
    axis = r.axis(axis, r.same_rank(x, indices))
    for position, (have, need) in enumerate(zip(x.shape, indices.shape, strict=True)):
        if position != axis:
            r.require(need <= have, "off the axis, the indices are no longer than the data", (need, have))
    within_axis(r, indices, x.shape[axis])


@operator("GatherElements")
def gather_elements(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, axis: int) -> None:
    _along_axis(r, x, indices, axis)
    r.assign(out, moves.take(x, indices.shape, indices, 0) if x.rank == 1 else moves.pick(x, indices.shape))


def _scattered(r: Reporter, x: Tensor, indices: Tensor, updates: Tensor, reduction: str) -> TensorType:
    dtype = r.same_dtype(x, updates)
    is_plain = reduction == "none" and x.ranked and indices.ranked and updates.ranked
    return moves.scatter(x, indices, updates) if is_plain else x.like(dtype)


@operator("ScatterElements", "Scatter")
def scatter_elements(
    r: Reporter, x: Tensor, indices: Tensor, updates: Tensor, out: Tensor, *, axis: int, reduction: str = "none"
) -> None:
    r.assign(out, _scattered(r, x, indices, updates, reduction))
    r.same_rank(x, indices, updates)
    layout.same_shape(r, indices.shape, updates.shape, "the indices and the updates have one shape")
    _along_axis(r, x, indices, axis)


def _indexed_axes(r: Reporter, x: Tensor, indices: Tensor, first: int) -> int | None:
    """How many axes, from `first` on, each tuple of indices picks from; `None` if that is not a constant."""
    r.require(0 <= first < min(x.rank, indices.rank), "the data and the indices have axes beyond the batch")
    count = r.constant(indices.shape[-1])
    if count is not None:
        r.require(first + count <= x.rank, "a tuple of indices is no longer than the rank")
        for position, length in enumerate(x.shape[first : first + count]):
            within_axis(r, indices, length, column=position)
    return count


def _require_batches(r: Reporter, batch: Shape, tuples: Shape) -> None:
    """onnxruntime deals the tuples of indices out to the batch in equal runs, whatever their shape."""
    agree = all_of([a == b for a, b in zip(batch, tuples, strict=False)])
    if r.proves(agree) or not r.tolerates():
        layout.same_shape(r, batch, tuples[: len(batch)], "batch dimensions agree")
    else:
        items, picks = product(batch), product(tuples)
        r.require(agree | ((items >= 1) & (picks >= 1) & (picks % maximum(items, 1) == 0)), "batch dimensions agree")


@operator("GatherND")
def gather_nd(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, batch_dims: int = 0) -> None:
    count = _indexed_axes(r, x, indices, batch_dims)
    _require_batches(r, x.shape[:batch_dims], indices.shape[:-1])
    if count is None:
        r.assign(out, unknown_shape(r, x.dtype))
    else:
        r.assign(out, moves.pick(x, indices.shape[:-1] + x.shape[batch_dims + count :]))


@operator("ScatterND")
def scatter_nd(
    r: Reporter, x: Tensor, indices: Tensor, updates: Tensor, out: Tensor, *, reduction: str = "none"
) -> None:
    r.assign(out, _scattered(r, x, indices, updates, reduction))
    count = _indexed_axes(r, x, indices, 0)
    if count is None:
        r.gap("the length of its tuples of indices is not a constant", on=[indices.shape[-1]])
    else:
        layout.same_shape(r, updates.shape, indices.shape[:-1] + x.shape[count:], "there is one update for each index")


def _open_ended(r: Reporter, stop: Dim | None, length: Dim) -> Dim | None:
    """A computed stop. To crop `k` elements, tf2onnx gives `-k`, or the greatest int32 where `k` is 0."""
    if not isinstance(stop, Expr) or r.least(stop) >= 0:
        return stop
    stop = r.simplify(stop)
    from_back = r.decide(stop < 0)
    otherwise = r.constant(r.simplify(if_else(from_back, _INT32_MAX, stop)))
    return if_else(from_back, stop, length) if otherwise == _INT32_MAX else stop


def _limit(index: Dim, step: int, *, is_stop: bool) -> Dim | None:
    """`None` for a number so large that it means "as far as the axis goes"."""
    if isinstance(index, int):
        # onnxruntime reads the greatest int32 or int64 as the end in either direction.
        if is_stop and (index in (_INT32_MAX, 2**63 - 1) or index * (1 if step > 0 else -1) >= HUGE):
            return None
        if not is_stop and index * (1 if step > 0 else -1) <= -HUGE:
            return None
    return index


@operator("Slice")
def slice_(
    r: Reporter,
    x: Tensor,
    firsts: Tensor | None,
    lasts: Tensor | None,
    which: Tensor | None,
    strides: Tensor | None,
    out: Tensor,
    *,
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    axes: Sequence[int] | None = None,
) -> None:
    require_vectors(r, firsts, lasts, which, strides)
    shape = list(x.shape)
    begins: Sequence[Any] | None = starts if firsts is None else elements(r, firsts)
    if begins is not None and which is not None:
        axes = constants(r, which)
    if begins is None or (which is not None and axes is None):
        r.assign(out, TensorType(x.dtype, [data_dependent(r, at_most=dim) for dim in shape]))
        return
    count = len(begins)
    stops = ends if lasts is None else elements(r, lasts, count) or ()
    steps = [1] * count if strides is None else elements(r, strides, count) or ()
    named = layout.distinct_axes(r, range(count) if axes is None else axes, x.rank)
    r.require(len(named) == len(stops) == count, "there are as many ends and axes as starts")
    walks: dict[int, tuple[Dim | None, Dim | None]] = {}
    for axis, start, stop, stride in zip(named, begins, stops, steps, strict=True):
        step = None if stride is None else r.constant(stride)
        if start is None or stop is None or step is None:
            shape[axis], walks[axis] = data_dependent(r, at_most=shape[axis]), (None, None)
            continue
        start, stop = _limit(start, step, is_stop=False), _limit(stop, step, is_stop=True)
        stop = _open_ended(r, stop, shape[axis]) if step > 0 else stop
        first, shape[axis] = slice_axis(r, shape[axis], start, stop, step, lowest_start=0)
        walks[axis] = first, step
    r.assign(out, settled(r, moves.slice_(x, tuple(shape), walks)))


@operator("NonZero")
def nonzero(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, nonzero_places(r, x))


@operator("TopK")
def top_k(
    r: Reporter, x: Tensor, wanted: Tensor | None, out: Tensor, out_indices: Tensor, *, axis: int, k: int = 0
) -> None:
    require_vectors(r, wanted)
    axis = r.axis(axis, x.rank)
    count = size(r, k if wanted is None else scalar(r, wanted), at_most=x.shape[axis])
    r.require(count <= x.shape[axis], "the axis has at least k elements", (count, x.shape[axis]))
    shape = layout.replaced(x.shape, axis, count)
    r.assign(out, TensorType(x.dtype, shape))
    r.assign(out_indices, computed.between(DType.INT64, shape, 0, x.shape[axis] - 1))


@operator("Trilu")
def trilu(r: Reporter, x: Tensor, diagonal: Tensor | None, out: Tensor) -> None:
    r.assign(out, moves.triangle(x))
    r.require(x.rank >= 2, "the input has at least 2 axes")
    if diagonal is not None:
        scalar(r, diagonal)
