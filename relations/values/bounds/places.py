"""Positions in a tensor: the ones that are asked about, and the ones at which a bound is reached."""

from collections.abc import Hashable, Iterable
from enum import Enum
from typing import NamedTuple, TypeAlias

from relsolve import Dim, Shape, same


class Sweep(NamedTuple):
    """Positions on one axis, from `first` to `last`; a `step` of 0 is for a single one.

    Sweeps with one `name` advance together. One without a name covers more than was asked about.
    """

    name: Hashable
    first: Dim
    last: Dim
    step: int

    def covers(self, length: Dim) -> bool:
        """Whether it asks about each position of an axis, in order."""
        if same(length, 1):
            return True
        return self.name is not None and self.step == 1 and same(self.first, 0) and same(self.last, length - 1)


class End(Enum):
    """Where a sweep has to stand."""

    FIRST, LAST, SOMEWHERE = range(3)


Box: TypeAlias = tuple[Sweep, ...]
Place: TypeAlias = frozenset[tuple[Hashable, End]] | None
"""Where a bound is reached: sweeps that it doesn't name may stand anywhere. `None` if it may not be reached."""

ANYWHERE: Place = frozenset()


def point(position: Dim) -> Sweep:
    """One position."""
    return Sweep(None, position, position, 0)


def whole(length: Dim, name: Hashable = None) -> Sweep:
    """A whole axis."""
    return point(0) if same(length, 1) else Sweep(name, 0, length - 1, 1)


def whole_box(shape: Shape) -> Box:
    """A whole tensor."""
    return tuple([whole(length, axis) for axis, length in enumerate(shape)])


def standing(sweeps: Iterable[Sweep], end: End) -> Place:
    """The place at which all these sweeps stand at that end."""
    names = [sweep.name for sweep in sweeps if sweep.step]
    return None if None in names else frozenset((name, end) for name in names)


def common(*places: Place) -> Place:
    """The place that is all of these at once, if one is seen to exist."""
    ends: dict[Hashable, End] = {}
    for place in places:
        if place is None:
            return None
        for name, end in place:
            if name in ends and (end is End.SOMEWHERE or ends[name] is not end):
                return None
            ends[name] = end
    return frozenset(ends.items())


def one_of(*places: Place) -> Place:
    """A place that is one of these, though it isn't known which."""
    if None in places:
        return None
    if len(set(places)) == 1:
        return places[0]
    return frozenset((name, End.SOMEWHERE) for place in places for name, _ in place or ())


def before_broadcast(box: Box, shape: Shape, source: Shape) -> Box:
    """The positions of an operand of shape `source` that reach these, once it is broadcast to `shape`."""
    pairs = zip(box[::-1], shape[::-1], source[::-1], strict=False)
    sweeps = [
        sweep if same(length, own) else whole(own, sweep.name if sweep.covers(length) else None)
        for sweep, length, own in pairs
    ]
    return (*[point(0)] * (len(source) - len(sweeps)), *sweeps[::-1])
