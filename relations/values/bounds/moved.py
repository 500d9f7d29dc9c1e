"""The bounds of results whose elements are their operands'."""

from collections.abc import Sequence
from functools import partial

from relsolve import Dim, Shape, Tensor, same

from .. import numbers
from .places import Box, End, Place, Walk, before_broadcast, common, point, standing, whole
from .reader import Bounds, Reader


def _loosely(found: Bounds | None) -> Bounds | None:
    return found and Bounds.between(found.low.value, found.high.value)


def _regrouped(
    reader: Reader, x: Tensor, box: Sequence[Walk | None], walks: Box, shape: Shape, *, keeps_ends: bool = False
) -> Bounds | None:
    """The axes that `box` leaves open hold the elements that `walks` go over, on axes of this `shape`.

    With `keeps_ends`, the first of those elements is the first on both sides, and so is the last.
    """
    is_whole = all(walk.covers(length) for walk, length in zip(walks, shape, strict=True))
    names = [(walks, x.shape, axis) if is_whole else None for axis in range(x.rank)]
    filled = [walk or whole(length, name) for walk, length, name in zip(box, x.shape, names, strict=True)]

    inner = set(names)

    def outside(place: Place) -> Place:
        kept = place and frozenset(each for each in place if each[0] not in inner)
        ends = {end for name, end in place or () if name in inner}
        end = next(iter(ends)) if keeps_ends and len(ends) == 1 else End.SOMEWHERE
        return common(kept, standing(walks, end)) if ends else place

    found = reader.bounds(x, tuple(filled))
    return found and found.placed(outside)


def reshaped(reader: Reader, out: Tensor, box: Box, x: Tensor) -> Bounds | None:
    """Axes that stay as they are, at either end, keep their positions."""
    before, after = ([axis for axis, dim in enumerate(each.shape) if not same(dim, 1)] for each in (x, out))
    kept = {}
    for end in (0, -1):
        while before and after and (same(x.shape[before[end]], out.shape[after[end]]) or len(before + after) == 2):
            own, axis = before.pop(end), after.pop(end)
            kept[own] = box[axis]
    inner = [None if axis in before else kept.get(axis, point(0)) for axis in range(x.rank)]
    walks, shape = tuple([box[axis] for axis in after]), tuple([out.shape[axis] for axis in after])
    return _regrouped(reader, x, inner, walks, shape, keeps_ends=True)


def transposed(reader: Reader, out: Tensor, box: Box, x: Tensor, order: tuple[int, ...]) -> Bounds | None:
    """Axis `i` of the result is axis `order[i]`."""
    walks = {own % x.rank: walk for own, walk in zip(order, box, strict=True)}
    return reader.bounds(x, tuple([walks[axis] for axis in range(x.rank)]))


def broadcast(reader: Reader, out: Tensor, box: Box, x: Tensor) -> Bounds | None:
    """Axes are repeated, by broadcasting or by tiling. Either keeps the first position first, and the last last."""
    return reader.bounds(x, before_broadcast(box, out.shape, x.shape))


def sliced(
    reader: Reader, out: Tensor, box: Box, x: Tensor, *starts: tuple[int, tuple[Dim | None, Dim | None]]
) -> Bounds | None:
    """Each of `starts` has an axis, and its first index and its step."""
    walks = list(box)
    for axis, (first, step) in starts:
        walk = box[axis]
        if first is None or not isinstance(step, int):
            walks[axis] = whole(x.shape[axis])
        else:
            ends = [reader.r.simplify(first + step * end) for end in (walk.first, walk.last)]
            walks[axis] = Walk(walk.name, ends[0], ends[1], step * walk.step)
    return reader.bounds(x, tuple(walks))


def joined(reader: Reader, out: Tensor, box: Box, axis: int, *parts: Tensor) -> Bounds | None:
    """Along an axis that the parts have, or along a new one."""
    r, walk = reader.r, box[axis]
    found: list[Bounds | None] = []
    start: Dim = 0
    for part in parts:
        is_stacked = part.rank < out.rank
        length = 1 if is_stacked else part.shape[axis]
        first, last, start = walk.first - start, walk.last - start, start + length
        if r.proves((length == 0) | ((first < 0) & (last < 0)) | ((first >= length) & (last >= length))):
            continue
        is_inside = r.proves((first >= 0) & (last >= 0) & (first < length) & (last < length))
        own = [] if is_stacked else [walk._replace(first=first, last=last) if is_inside else None]
        each = _regrouped(reader, part, [*box[:axis], *own, *box[axis + 1 :]], (walk,), (out.shape[axis],))
        if is_inside:
            return each
        is_met = walk.covers(out.shape[axis]) and r.proves(length >= 1)
        found.append(each and each.placed(partial(_somewhere_on, walk) if is_met else lambda _: None))
    return reader.union(found)


def _somewhere_on(walk: Walk, place: Place) -> Place:
    return None if place is None else place | {(walk.name, End.SOMEWHERE)}


def taken(reader: Reader, out: Tensor, box: Box, x: Tensor, indices: Tensor, axis: int) -> Bounds | None:
    """The slices at `indices`."""
    r, length, after = reader.r, x.shape[axis], axis + indices.rank
    picks = reader.bounds(indices, box[axis:after])
    if picks is None or not (r.proves(picks.low.value >= 0) or r.proves(picks.high.value < 0)):
        return reader.bounds(x, (*box[:axis], whole(length), *box[after:]))
    name, shift = object(), 0 if r.proves(picks.low.value >= 0) else length
    walk = Walk(name, picks.low.value + shift, picks.high.value + shift, int(picks.only is None))
    reached = {End.FIRST: picks.low.place, End.LAST: picks.high.place}

    def outside(place: Place) -> Place:
        if place is None:
            return None
        return common(*[reached.get(end) if own is name else frozenset({(own, end)}) for own, end in place])

    found = reader.bounds(x, (*box[:axis], walk, *box[after:]))
    return found and found.placed(outside)


def drawn(reader: Reader, out: Tensor, box: Box, *sources: Tensor | int) -> Bounds | None:
    """Each element is one of these numbers, or any element of these tensors."""
    found = []
    for each in sources:
        if isinstance(each, int):
            value = numbers.cast(reader.r, each, reader.r.known_dtype(out))
            found.append(None if value is None else Bounds.exactly(value))
        else:
            found.append(reader.bounds(each, tuple(map(whole, each.shape))))
    return _loosely(reader.union(found))


def scattered(reader: Reader, out: Tensor, box: Box, x: Tensor, indices: Tensor, updates: Tensor) -> Bounds | None:
    """Some elements are replaced."""
    return drawn(reader, out, box, x, updates)


def positions(reader: Reader, out: Tensor, box: Box, shape: Shape) -> Bounds | None:
    """Row `i` has positions on axis `i` of this shape."""
    row = box[0]
    lengths = shape[row.first : row.first + 1] if not row.step and isinstance(row.first, int) else shape
    return _loosely(reader.union([Bounds.between(0, length - 1) for length in lengths]))
