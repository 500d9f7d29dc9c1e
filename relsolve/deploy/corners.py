"""The legal corner that is nearest to the one asked for, from inside."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

from relsolve.contract.nearest import SizeRegion
from relsolve.dims import Condition, ceildiv
from relsolve.errors import InputError

_STEPS = 1 << 12
_MOST_OFFERED = 4


class Conflict(NamedTuple):
    """Each of the `extremes` is legal, but not all at once. Each of the `offers` is a legal corner that keeps one."""

    extremes: dict[str, int]
    offers: list[dict[str, int]]


def corner(
    region: SizeRegion, asked: Mapping[str, int], inner: Mapping[str, int], outward: int
) -> tuple[dict[str, int], Conflict | None]:
    """The largest legal sizes if `outward` is 1, and the smallest if it is -1. The region ends at `asked`.

    Dims that can't reach their ends together each go the same part of the way there from `inner`.
    """
    sizes, extremes = dict(asked), dict(asked)
    offers = []
    for group in region.independent():
        names = group.names()
        own = {name: asked[name] for name in names}
        if 0 not in own.values() and group.at(own).witness() is not None:
            continue
        # An empty batch would let every other minimum fall to 0.
        ends = {
            name: _end(group if outward > 0 else group.not_void(name), name, asked[name], outward) for name in names
        }
        extremes |= ends
        if group.at(ends).witness() is not None:
            sizes |= ends
            continue
        shared = _pushed(_shared(group, ends, inner, outward), own, outward)
        sizes |= shared
        for name in [name for name in names if shared[name] != ends[name]][:_MOST_OFFERED]:
            offers.append(_pushed(group, {name: own[name]} | own, outward))
    return sizes, Conflict(extremes, [sizes | each for each in offers]) if offers else None


def _end(region: SizeRegion, name: str, asked: int, outward: int) -> int:
    size = region.first(name, asked, -outward)
    if size is None:
        raise InputError(f"the prover can't tell which sizes of `{name}` run")
    return size


def _pushed(region: SizeRegion, ends: Mapping[str, int], outward: int) -> dict[str, int]:
    """Each dim in turn as far out as it can go."""
    sizes = {}
    for name, end in ends.items():
        sizes[name] = _end(region, name, end, outward)
        region = region.at({name: sizes[name]})
    return sizes


def _shared(region: SizeRegion, ends: Mapping[str, int], inner: Mapping[str, int], outward: int) -> SizeRegion:
    """The part of the region in which the dim that has come least far has come furthest."""

    def beyond(step: int) -> list[Condition]:
        spans = {name: (end - inner[name]) * outward for name, end in ends.items()}
        return [
            (region.dims[name] - inner[name]) * outward >= ceildiv(span * step, _STEPS) for name, span in spans.items()
        ]

    def is_too_far(step: int) -> bool:
        return region.where(*beyond(step)).witness() is None

    return region.preferring(beyond(max(bisect_left(range(_STEPS), True, key=is_too_far) - 1, 0)))
