"""The bounds of results whose elements are their operands'."""

from collections.abc import Sequence
from functools import partial

from relsolve import Dim, Shape, Tensor, same

from .. import numbers
from .places import Box, End, Place, Sweep, before_broadcast, common, point, standing, whole
from .probe import Probe, ValueBounds, says_more


def _loosely(found: ValueBounds | None) -> ValueBounds | None:
    return found and ValueBounds.between(found.low.value, found.high.value)


def _regrouped(
    probe: Probe, x: Tensor, box: Sequence[Sweep | None], sweeps: Box, shape: Shape, *, keeps_ends: bool = False
) -> ValueBounds | None:
    """The axes that `box` leaves open hold the elements that `sweeps` go over, on axes of this `shape`.

    With `keeps_ends`, the first of those elements is the first on both sides, and so is the last.
    """
    is_whole = all(sweep.covers(length) for sweep, length in zip(sweeps, shape, strict=True))
    names = [(sweeps, x.shape, axis) if is_whole else None for axis in range(x.rank)]
    filled = [sweep or whole(length, name) for sweep, length, name in zip(box, x.shape, names, strict=True)]
    inner = set(names)

    def outside(place: Place) -> Place:
        kept = place and frozenset(each for each in place if each[0] not in inner)
        ends = {end for name, end in place or () if name in inner}
        end = next(iter(ends)) if keeps_ends and len(ends) == 1 else End.SOMEWHERE
        return common(kept, standing(sweeps, end)) if ends else place

    found = probe.bounds(x, tuple(filled))
    return found and found.placed(outside)


def reshaped(probe: Probe, out: Tensor, box: Box, x: Tensor) -> ValueBounds | None:
    """Axes that stay as they are, at either end, keep their positions."""
    before, after = ([axis for axis, dim in enumerate(each.shape) if not same(dim, 1)] for each in (x, out))
    kept = {}
    for end in (0, -1):
        while before and after and (same(x.shape[before[end]], out.shape[after[end]]) or len(before + after) == 2):
            own, axis = before.pop(end), after.pop(end)
            kept[own] = box[axis]
    inner = [None if axis in before else kept.get(axis, point(0)) for axis in range(x.rank)]
    sweeps, shape = tuple([box[axis] for axis in after]), tuple([out.shape[axis] for axis in after])
    return _regrouped(probe, x, inner, sweeps, shape, keeps_ends=True)


def transposed(probe: Probe, out: Tensor, box: Box, x: Tensor, order: tuple[int, ...]) -> ValueBounds | None:
    """Axis `i` of the result is axis `order[i]`."""
    sweeps = {own % x.rank: sweep for own, sweep in zip(order, box, strict=True)}
    return probe.bounds(x, tuple([sweeps[axis] for axis in range(x.rank)]))


def broadcast(probe: Probe, out: Tensor, box: Box, x: Tensor) -> ValueBounds | None:
    """Axes are repeated, by broadcasting or by tiling. Either keeps the first position first, and the last last."""
    return probe.bounds(x, before_broadcast(box, out.shape, x.shape))


def sliced(
    probe: Probe, out: Tensor, box: Box, x: Tensor, *starts: tuple[int, tuple[Dim | None, Dim | None]]
) -> ValueBounds | None:
    """Each of `starts` has an axis, and its first index and its step."""
    sweeps = list(box)
    for axis, (first, step) in starts:
        sweep = box[axis]
        if first is None or not isinstance(step, int):
            sweeps[axis] = whole(x.shape[axis])
        else:
            ends = [probe.r.simplify(first + step * end) for end in (sweep.first, sweep.last)]
            sweeps[axis] = Sweep(sweep.name, ends[0], ends[1], step * sweep.step)
    return probe.bounds(x, tuple(sweeps))


def joined(probe: Probe, out: Tensor, box: Box, axis: int, *parts: Tensor) -> ValueBounds | None:
    """Along an axis that the parts have, or along a new one."""
    r, sweep = probe.r, box[axis]
    found: list[ValueBounds | None] = []
    start: Dim = 0
    for part in parts:
        is_stacked = part.rank < out.rank
        length = 1 if is_stacked else part.shape[axis]
        first, last, start = sweep.first - start, sweep.last - start, start + length
        if r.proves((length == 0) | ((first < 0) & (last < 0)) | ((first >= length) & (last >= length))):
            continue
        is_inside = r.proves((first >= 0) & (last >= 0) & (first < length) & (last < length))
        own = [] if is_stacked else [sweep._replace(first=first, last=last) if is_inside else None]
        each = _regrouped(probe, part, [*box[:axis], *own, *box[axis + 1 :]], (sweep,), (out.shape[axis],))
        if is_inside or not says_more(each, out.dtype):
            return each
        is_met = sweep.covers(out.shape[axis]) and r.proves(length >= 1)
        found.append(each and each.placed(partial(_somewhere_on, sweep) if is_met else lambda _: None))
    return probe.union(found)


def _somewhere_on(sweep: Sweep, place: Place) -> Place:
    return None if place is None else place | {(sweep.name, End.SOMEWHERE)}


def taken(probe: Probe, out: Tensor, box: Box, x: Tensor, indices: Tensor, axis: int) -> ValueBounds | None:
    """The slices at `indices`."""
    r, length, after = probe.r, x.shape[axis], axis + indices.rank
    picks = probe.bounds(indices, box[axis:after])
    if picks is None or not (r.proves(picks.low.value >= 0) or r.proves(picks.high.value < 0)):
        return probe.bounds(x, (*box[:axis], whole(length), *box[after:]))
    name, shift = object(), 0 if r.proves(picks.low.value >= 0) else length
    sweep = Sweep(name, picks.low.value + shift, picks.high.value + shift, int(picks.only is None))
    reached = {End.FIRST: picks.low.place, End.LAST: picks.high.place}

    def outside(place: Place) -> Place:
        if place is None:
            return None
        return common(*[reached.get(end) if own is name else frozenset({(own, end)}) for own, end in place])

    found = probe.bounds(x, (*box[:axis], sweep, *box[after:]))
    return found and found.placed(outside)


def drawn(probe: Probe, out: Tensor, box: Box, *sources: Tensor | int) -> ValueBounds | None:
    """Each element is one of these numbers, or any element of these tensors."""
    found = []
    for each in sources:
        if isinstance(each, int):
            value = numbers.cast(probe.r, each, probe.r.known_dtype(out))
            found.append(None if value is None else ValueBounds.exactly(value))
        else:
            found.append(probe.bounds(each, tuple(map(whole, each.shape))))
    return _loosely(probe.union(found))


def scattered(probe: Probe, out: Tensor, box: Box, x: Tensor, indices: Tensor, updates: Tensor) -> ValueBounds | None:
    """Some elements are replaced."""
    return drawn(probe, out, box, x, updates)


def positions(probe: Probe, out: Tensor, box: Box, shape: Shape) -> ValueBounds | None:
    """Row `i` has positions on axis `i` of this shape."""
    row = box[0]
    lengths = shape[row.first : row.first + 1] if not row.step and isinstance(row.first, int) else shape
    return _loosely(probe.union([ValueBounds.between(0, length - 1) for length in lengths]))
