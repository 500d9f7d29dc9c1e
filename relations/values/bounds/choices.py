"""The bounds of a choice between two tensors, each of which counts only where it is chosen."""

from typing import Any

from relsolve import DType, Tensor, TensorType, same

from .. import numbers, scalars
from . import arithmetic, moved
from .places import Box, before_broadcast
from .probe import MOST_DEPTH, Probe, ValueBounds, progression

# Where a comparison holds: which operand is the greater (1 for the first), and by how much at least.
_MARGINS = {
    scalars.greater: (1, 1),
    scalars.greater_equal: (1, 0),
    scalars.less: (-1, 1),
    scalars.less_equal: (-1, 0),
}

Known = dict[tuple[Tensor, Box], ValueBounds | None]


def chosen(probe: Probe, out: Tensor, box: Box, test: Tensor, a: Tensor, b: Tensor) -> ValueBounds | None:
    """Each element from `a` where `test` holds, and otherwise from `b`."""
    test_box, *boxes = [before_broadcast(box, out.shape, each.shape) for each in (test, a, b)]
    decided = (probe.bounds(test, test_box) or ValueBounds.between(False, True)).only
    if isinstance(decided, bool):
        return probe.bounds(a, boxes[0]) if decided else probe.bounds(b, boxes[1])
    sides = [
        probe.supposing(_implied(probe, test, test_box, holds=holds), side, side_box)
        for side, side_box, holds in zip((a, b), boxes, (True, False), strict=True)
    ]
    found = probe.union(sides)
    return found and ValueBounds.between(found.low.value, found.high.value)


def _implied(probe: Probe, test: Any, box: Box, *, holds: bool) -> Known:
    """The bounds of the integers that `test` compares, where it has this outcome."""
    if not isinstance(test.recipe, tuple) or test.recipe[0] is not arithmetic.computed:
        return {}
    _, compute, *operands = test.recipe
    boxes = [before_broadcast(box, test.shape, each.shape) for each in operands]
    if compute is scalars.logical_not or compute is (scalars.logical_and if holds else scalars.logical_or):
        wanted = holds != (compute is scalars.logical_not)
        parts = [_implied(probe, *each, holds=wanted) for each in zip(operands[:2], boxes, strict=False)]
        return {key: value for part in parts for key, value in part.items()}
    if compute not in _MARGINS or not all(isinstance(x.dtype, DType) and x.dtype.is_integer for x in operands):
        return {}
    way, margin = _MARGINS[compute]
    way, margin = (way, margin) if holds else (-way, 1 - margin)
    keys = list(zip(operands, boxes, strict=True))[::way]
    above, below = (probe.bounds(*key) for key in keys)
    if above is None or below is None:
        return {}
    low = numbers.extreme(probe.r, (above.low.value, below.low.value + margin), least=False)
    high = numbers.extreme(probe.r, (below.high.value, above.high.value - margin), least=True)
    narrowed = ValueBounds.between(low, above.high.value), ValueBounds.between(below.low.value, high)
    return {key: each for key, each in zip(keys, narrowed, strict=True) if _is_identified(probe, *key)}


_DESCRIBING = {progression, chosen, arithmetic.computed, arithmetic.cast, moved.reshaped, moved.transposed}
_DESCRIBING |= {moved.broadcast, moved.joined, moved.taken, arithmetic.accumulated, arithmetic.summed}


def _is_identified(probe: Probe, x: Tensor, box: Box) -> bool:
    """Whether the same type and box, met again, are sure to be the same element. Two inputs may share a type."""
    return all(sweep.name is not None or not sweep.step for sweep in box) and _is_described(probe, x, MOST_DEPTH)


def _is_described(probe: Probe, x: Any, depth: int) -> bool:
    """Whether the type tells all the elements."""
    if isinstance(x.recipe, range) or (x.values and all(value is not None for value in x.values)):
        return True
    if x.extent is not None and same(*x.extent):
        return True
    if x not in probe.described:
        operands = [each for each in x.recipe or () if isinstance(each, TensorType)]
        is_told = depth > 0 and x.recipe is not None and _describes(*x.recipe)
        probe.described[x] = is_told and all(_is_described(probe, each, depth - 1) for each in operands)
    return probe.described[x]


def _describes(rule: Any, *arguments: Any) -> bool:
    if rule is moved.sliced:
        return all(number is not None for _, sweep in arguments[1:] for number in sweep)
    return rule in _DESCRIBING
