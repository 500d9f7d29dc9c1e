"""The bounds of a choice between two tensors, each of which counts only where it is chosen."""

from typing import Any

from relsolve import DType, Tensor, TensorType, same

from .. import numbers, scalars
from . import arithmetic, moved
from .places import Box, before_broadcast
from .reader import Bounds, Reader, progression

# Where a comparison holds: which operand is the greater (1 for the first), and by how much at least.
_MARGINS = {
    scalars.greater: (1, 1),
    scalars.greater_equal: (1, 0),
    scalars.less: (-1, 1),
    scalars.less_equal: (-1, 0),
}

Known = dict[tuple[Tensor, Box], Bounds | None]


def chosen(reader: Reader, out: Tensor, box: Box, test: Tensor, a: Tensor, b: Tensor) -> Bounds | None:
    """Each element from `a` where `test` holds, and otherwise from `b`."""
    test_box, *boxes = [before_broadcast(box, out.shape, each.shape) for each in (test, a, b)]
    decided = (reader.bounds(test, test_box) or Bounds.between(False, True)).only
    if isinstance(decided, bool):
        return reader.bounds(a, boxes[0]) if decided else reader.bounds(b, boxes[1])
    sides = [
        reader.supposing(_implied(reader, test, test_box, holds=holds), side, side_box)
        for side, side_box, holds in zip((a, b), boxes, (True, False), strict=True)
    ]
    found = reader.union(sides)
    return found and Bounds.between(found.low.value, found.high.value)


def _implied(reader: Reader, test: Any, box: Box, *, holds: bool) -> Known:
    """The bounds of the integers that `test` compares, where it has this outcome."""
    if not isinstance(test.recipe, tuple) or test.recipe[0] is not arithmetic.computed:
        return {}
    _, compute, *operands = test.recipe
    boxes = [before_broadcast(box, test.shape, each.shape) for each in operands]
    if compute is scalars.logical_not or compute is (scalars.logical_and if holds else scalars.logical_or):
        wanted = holds != (compute is scalars.logical_not)
        parts = [_implied(reader, *each, holds=wanted) for each in zip(operands[:2], boxes, strict=False)]
        return {key: value for part in parts for key, value in part.items()}
    if compute not in _MARGINS or not all(isinstance(x.dtype, DType) and x.dtype.is_integer for x in operands):
        return {}
    way, margin = _MARGINS[compute]
    way, margin = (way, margin) if holds else (-way, 1 - margin)
    keys = list(zip(operands, boxes, strict=True))[::way]
    above, below = (reader.bounds(*key) for key in keys)
    if above is None or below is None:
        return {}
    low = numbers.extreme(reader.r, (above.low.value, below.low.value + margin), least=False)
    high = numbers.extreme(reader.r, (below.high.value, above.high.value - margin), least=True)
    narrowed = Bounds.between(low, above.high.value), Bounds.between(below.low.value, high)
    return {key: each for key, each in zip(keys, narrowed, strict=True) if _is_identified(*key)}


_DESCRIBING = {progression, chosen, arithmetic.computed, arithmetic.cast, moved.reshaped, moved.transposed}
_DESCRIBING |= {moved.broadcast, moved.joined, moved.taken, arithmetic.accumulated, arithmetic.summed}


def _is_identified(x: Any, box: Box) -> bool:
    """Whether the same type and box, met again, are sure to be the same element. Two inputs may share a type."""
    pending, seen = [x], {x}
    while pending:
        each = pending.pop()
        if isinstance(each.recipe, range) or (each.values and all(value is not None for value in each.values)):
            continue
        if each.extent is not None and same(*each.extent):
            continue
        if each.recipe is None or not _describes(*each.recipe):
            return False
        operands = {operand for operand in each.recipe if isinstance(operand, TensorType)} - seen
        pending += operands
        seen |= operands
    return all(walk.name is not None or not walk.step for walk in box)


def _describes(rule: Any, *arguments: Any) -> bool:
    if rule is moved.sliced:
        return all(number is not None for _, walk in arguments[1:] for number in walk)
    return rule in _DESCRIBING
