"""If, Loop and Scan."""

from collections.abc import Sequence
from typing import Any

from relsolve import (
    FAILED,
    Dim,
    DType,
    Iteration,
    LoopOutcome,
    Reporter,
    SequenceType,
    Tensor,
    TensorType,
    Type,
    Unknown,
    conditional,
    iterate,
    maximum,
)
from relsolve.onnx import Subgraph

from ..rules import layout
from ..values.numbers import HUGE
from .operands import operator, scalar
from .sequences import concatenated


def _require_arity(r: Reporter, graph: Subgraph, inputs: int, outputs: int) -> None:
    if (graph.num_inputs, graph.num_outputs) != (inputs, outputs):
        found = f"it has {graph.num_inputs} and {graph.num_outputs}"
        r.refuse("bad-arity", f"its graph has {inputs} inputs and {outputs} outputs", found)


def _assign_all(r: Reporter, outs: Sequence[Type], results: Sequence[Type]) -> None:
    for out, result in zip(outs, results, strict=True):
        r.assign(out, result)


@operator("If")
def if_(r: Reporter, test: Tensor, outs: Sequence[Type], *, then_branch: Subgraph, else_branch: Subgraph) -> None:
    for graph in (then_branch, else_branch):
        _require_arity(r, graph, 0, len(outs))
    _assign_all(r, outs, conditional(r.solver, scalar(r, test), then_branch, else_branch, "If", r.span))


def _stacks(r: Reporter, outcome: LoopOutcome, axes: Sequence[int]) -> list[Type]:
    """Each iteration's parts, joined along a new axis."""
    if outcome.gathered is None:
        return [FAILED if FAILED in outcome.carried else Unknown() for _ in axes]
    if axes:
        # With no iteration there is no part to measure: onnxruntime then has 0 for each dim that it can't foresee.
        r.presume(outcome.trips >= 1, "a loop stacks its results")
    return [
        concatenated(r, parts, axis, new_axis=True) if isinstance(parts, SequenceType) else parts
        for parts, axis in zip(outcome.gathered, axes, strict=True)
    ]


@operator("Loop")
def loop(
    r: Reporter,
    count: Tensor | None,
    go: Tensor | None,
    initial: Sequence[Type],
    outs: Sequence[Type],
    *,
    body: Subgraph,
) -> None:
    num_carried = len(initial)
    _require_arity(r, body, 2 + num_carried, 1 + max(len(outs), num_carried))

    def iteration(inside: Reporter, index: Dim, carried: Sequence[Type]) -> Iteration:
        number = TensorType(DType.INT64, (1,) * body.declared_rank(0), (index,))
        again, *results = body(number, TensorType(DType.BOOL, (1,) * body.declared_rank(1), (True,)), *carried)
        if isinstance(again, TensorType) and isinstance(again.dtype, DType) and again.dtype is not DType.BOOL:
            r.refuse("dtype-not-allowed", "its graph gives a bool first", f"it gives {again.dtype}")
        values = again.values if isinstance(again, TensorType) else None
        goes_on = inside.decide(values[0]) if values and values[0] is not None else None
        return Iteration(goes_on, results[:num_carried], results[num_carried:])

    most = None if count is None else scalar(r, count)
    starts = None if count is not None and most is None else True if go is None else scalar(r, go)
    most = None if most is None or (isinstance(most, int) and most >= HUGE) else r.simplify(maximum(most, 0))
    outcome = iterate(r, initial, most, starts, iteration)
    _assign_all(r, outs, [*outcome.carried, *_stacks(r, outcome, [0] * (len(outs) - num_carried))][: len(outs)])


@operator("Scan")
def scan(
    r: Reporter,
    operands: Sequence[Tensor | None],
    outs: Sequence[Type],
    *,
    opset: int,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
) -> None:
    """In opset 8, the lengths come first, and every operand has a batch axis that the body doesn't see."""
    tensors = [each for each in operands[opset == 8 :] if each is not None]
    num_states = len(tensors) - num_scan_inputs
    r.require(num_scan_inputs >= 1 and 0 <= num_states <= len(outs), "it scans some inputs, and gives back each state")
    _require_arity(r, body, len(tensors), len(outs))
    in_axes, out_axes = scan_input_axes or [0] * num_scan_inputs, scan_output_axes or [0] * (len(outs) - num_states)
    r.require((len(in_axes), len(out_axes)) == (num_scan_inputs, len(outs) - num_states), "each has one axis to scan")
    batch = tensors[0].shape[:1] if opset == 8 else ()
    if opset == 8:
        for each in tensors:
            layout.same_shape(r, each.shape[:1], batch, "batch sizes agree")
    views: list[Any] = [TensorType(each.dtype, each.shape[1:]) if batch else each.like() for each in tensors]

    lengths, slices = [], []
    for each, view, axis in zip(tensors[num_states:], views[num_states:], in_axes, strict=True):
        lengths.append(view.shape[r.axis(axis, each.rank - len(batch))])
        r.assert_eq(lengths[0], lengths[-1], "the scanned inputs have one length")
        slices.append(TensorType(each.dtype, layout.reduce(r, view.shape, [axis], keep=False)))

    def iteration(inside: Reporter, index: Dim, states: Sequence[Type]) -> Iteration:
        results = body(*states, *slices)
        for before, after in zip(states, inside.resolve(tuple(results)), strict=False):
            if isinstance(before, TensorType) and isinstance(after, TensorType):
                inside.assign(before.like(), after.like(), "a state keeps its shape")
        return Iteration(True, results[:num_states], results[num_states:])

    outcome = iterate(r, views[:num_states], lengths[0], True, iteration)
    results = [*outcome.carried, *_stacks(r, outcome, out_axes)]
    for out, result in zip(outs, results, strict=True):
        if batch and isinstance(result, TensorType) and isinstance(result.shape, tuple):
            result = TensorType(result.dtype, batch + result.shape)
        r.assign(out, result)
