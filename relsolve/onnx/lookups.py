"""Telling indices that are given as data from those that are computed in a way that we don't follow.

A token that misses its table of embeddings does so at any size, so the contract loses nothing by it. Computed indices
may grow with the sizes, and leave a gap.
"""

from __future__ import annotations

from collections import Counter

from relsolve.result.result import Result, Step
from relsolve.types import DType, Gap, Reason, TensorType, Type

UNKNOWN_INDICES = Reason.UNKNOWN_INDICES

_MOVES = "Cast Expand Flatten Gather Identity Reshape Slice Split Squeeze Tile Transpose Unsqueeze"
_KEEPS_ELEMENTS = frozenset(f"onnx.{op_type}" for op_type in _MOVES.split())


def without_lookups(result: Result, gaps: list[Gap]) -> list[Gap]:
    """The gaps, but for those at which plain data are looked up."""
    counts = Counter([gap.cause.span for gap in gaps if gap.reason is UNKNOWN_INDICES])
    suspects = {span for span, count in counts.items() if count == 1}  # nodes that share a name keep their gaps
    computed: set[str] = set()
    harmless = set()
    for step in result.each_step():
        if not suspects:  # look-ups come early in a large model
            break
        if step.span in suspects:
            suspects.remove(step.span)
            if not any(_is_computed_index(result.types.get(name), name in computed) for name in step.inputs):
                harmless.add(step.span)
        if _computes(step, computed):
            computed.update(step.outputs)
    return [gap for gap in gaps if gap.reason is not UNKNOWN_INDICES or gap.cause.span not in harmless]


def _is_computed_index(known: Type | None, is_computed: bool) -> bool:
    """Indices of which something is known are not mere data either."""
    is_index = isinstance(known, TensorType) and known.dtype in (DType.INT32, DType.INT64)
    return is_index and (is_computed or getattr(known, "extent", None) is not None)


def _computes(step: Step, computed: set[str]) -> bool:
    if step.operator in _KEEPS_ELEMENTS:
        return not computed.isdisjoint(step.inputs[:1])
    return step.operator != "onnx.Constant"
