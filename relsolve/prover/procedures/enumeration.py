"""The rungs that try every size, where all are bounded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from relsolve.dims import Cond, all_of
from relsolve.dims.expr import HAS_BITS, size_of
from relsolve.prover.procedures.procedure import Decision

_POINTS_AT_ONCE = 1 << 15  # their arrays stay in the processor's cache
_POINTS_PER_WORK = 200
_SLOWDOWN_PAST_INT64 = 30
_WORK_PER_NODE = 20


class Enumeration:
    """Evaluates the conditions everywhere in a box, in NumPy."""

    name = "enumeration"

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        from relsolve.prover.algebra.cutoff import cut_off

        if _WORK_PER_NODE * size_of(*conditions) > budget:
            return None
        return _enumerated(cut_off(conditions) or conditions, budget)


class Bits:
    """Enumeration, for conditions with bit operators only: on those it is quicker than algebra."""

    name = "bits"

    def decide(self, conditions: Sequence[Cond], budget: int, /) -> Decision:
        if not any(each.flags & HAS_BITS for each in conditions) or _WORK_PER_NODE * size_of(*conditions) > budget:
            return None
        return _enumerated(conditions, budget)


def _enumerated(conditions: Sequence[Cond], budget: int) -> Decision:
    from relsolve.prover.algebra.box import Box

    if (sides := Box(conditions).sides()) is None:
        return None
    work = size_of(*conditions) * _count(sides) // _POINTS_PER_WORK
    if work > budget:
        return None
    import numpy as np

    from relsolve.dims.arrays import evaluate_arrays, fits_int64

    whole = all_of(conditions)
    fits = fits_int64(whole, {name: max(-side[0], side[-1], 1) for name, side in sides.items()})
    if not fits and work * _SLOWDOWN_PAST_INT64 > budget:
        return None
    fixed = {name: side[0] for name, side in sides.items() if len(side) == 1}
    for block in _blocks({name: side for name, side in sides.items() if name not in fixed}):
        axes = [np.arange(len(side)).astype(np.int64 if fits else object) + side[0] for side in block.values()]
        grid = np.meshgrid(*axes, indexing="ij", sparse=True)
        holds = np.asarray(evaluate_arrays(whole, fixed | dict(zip(block, grid, strict=True))))
        if holds.any():
            first = np.unravel_index(holds.argmax(), holds.shape)
            return fixed | {name: side[index] for (name, side), index in zip(block.items(), first, strict=True)}
    return False


def _count(sides: dict[str, range]) -> int:
    return prod([side.stop - side.start for side in sides.values()])


def _blocks(sides: dict[str, range]) -> Iterator[dict[str, range]]:
    if _count(sides) <= _POINTS_AT_ONCE:
        yield sides
        return
    name, side = max(sides.items(), key=lambda item: len(item[1]))
    for half in (side[: len(side) // 2], side[len(side) // 2 :]):
        yield from _blocks({**sides, name: half})
