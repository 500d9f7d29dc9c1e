"""Variadic reductions. They take a tuple of inputs and one of initial values, or all of these in a row."""

from collections.abc import Sequence

from relsolve import Dim, Region, Reporter, Shape, TensorType, TupleType, Type, Unknown, as_operand, maximum

from ..rules import layout
from ..rules.windows import reach
from .elementwise import HLO
from .reducer import Reducer, as_tensor, labelled, same_shape


@HLO.operator("reduce")
def reduce(
    r: Reporter,
    inputs: Type,
    init_values: Type,
    more: Sequence[Type],
    out: Type,
    *,
    body: Region,
    dimensions: Sequence[int],
) -> None:
    """Each result has the inputs' shape without `dimensions`, and its accumulator's dtype."""
    tensors, inits = _inputs_and_inits(r, (inputs, init_values, *more))
    shape = r.resolve(tensors[0]).shape
    r.require(len(set(dimensions)) == len(dimensions), labelled("no dimension is named twice", "dimensions"))
    for axis in dimensions:
        exists = axis >= 0 and (isinstance(shape, Unknown) or axis < len(shape))
        r.require(exists, labelled(f"the inputs have an axis {axis}", "dimensions"))
    kept = None if isinstance(shape, Unknown) else layout.reduce(r, shape, dimensions, keep=False)

    reducer = Reducer(r, body, tensors, inits)
    finished = reducer.check(kept, "the result's shape")
    _give(r, out, reducer.accumulators, kept, finished=finished)


@HLO.operator("reduce_window")
def reduce_window(
    r: Reporter,
    inputs: Type,
    init_values: Type,
    more: Sequence[Type],
    out: Type,
    *,
    body: Region,
    window_dimensions: Sequence[Dim],
    window_strides: Sequence[int] | None = None,
    base_dilations: Sequence[int] | None = None,
    window_dilations: Sequence[int] | None = None,
    padding: Sequence[Sequence[Dim]] | None = None,
) -> None:
    """One element for each place of the window on the dilated and padded inputs; none where it doesn't fit."""
    tensors, inits = _inputs_and_inits(r, (inputs, init_values, *more))
    rank = len(window_dimensions)
    shape = r.resolve(tensors[0]).shape
    if isinstance(shape, Unknown):
        shape = tuple([r.fresh_dim() for _ in range(rank)])
        r.assign(tensors[0], TensorType(tensors[0].dtype, shape))
    r.assert_eq(rank, len(shape), labelled("the window has one size for each axis", "window"))
    strides, spacings, gaps = (
        [1] * rank if each is None else each for each in (window_strides, base_dilations, window_dilations)
    )
    pads = [(0, 0)] * rank if padding is None else padding
    label = labelled("strides, dilations and padding have one entry for each axis", "window")
    r.require(len(strides) == len(spacings) == len(gaps) == len(pads) == rank, label)
    r.require(all(len(pair) == 2 for pair in pads), labelled("padding comes in pairs", "window"))
    for size in (*window_dimensions, *strides, *spacings, *gaps):
        r.require(size >= 1, labelled("window sizes, strides and dilations are at least 1", "window"))

    counts = []
    for size, window, stride, spacing, gap, (before, after) in zip(
        shape, window_dimensions, strides, spacings, gaps, pads, strict=True
    ):
        padded = before + maximum(reach(size, spacing), 0) + after
        counts.append(r.simplify(maximum((padded - reach(window, gap)) // stride + 1, 0)))

    reducer = Reducer(r, body, tensors, inits)
    finished = reducer.check(tuple(window_dimensions), "the window")
    _give(r, out, reducer.accumulators, tuple(counts), finished=finished)


def _inputs_and_inits(r: Reporter, operands: Sequence[Type]) -> tuple[list[TensorType], list[TensorType]]:
    """The inputs, which have one shape, and their initial values."""
    resolved = r.resolve(tuple(operands))
    if len(resolved) == 2 and any(isinstance(each, TupleType) for each in resolved):
        if any(isinstance(each, Unknown) for each in resolved):
            r.wait()
        halves = [each.fields if isinstance(each, TupleType) else (each,) for each in resolved]
    else:
        halves = [resolved[: len(resolved) // 2], resolved[len(resolved) // 2 :]]
    r.require(len(halves[0]) == len(halves[1]) >= 1, labelled("each input has one initial value", "operands"))
    inputs, inits = (
        [as_tensor(r, as_operand(each), labelled("operands are tensors", "operands", i)) for i, each in enumerate(half)]
        for half in halves
    )
    for i, each in enumerate(inputs[1:], 1):
        same_shape(r, each, inputs[0], labelled("the inputs have one shape", "input-shapes", i))
    return inputs, inits


def _give(r: Reporter, out: Type, accumulators: Sequence[TensorType], shape: Shape | None, *, finished: bool) -> None:
    """One tensor for one input, and otherwise a tuple."""
    # Results of unknown rank are stated once: doing so again would learn nothing but new unknowns.
    if shape is not None or isinstance(r.resolve(out), Unknown):
        results = [TensorType(each.dtype, shape) for each in accumulators]
        r.assign(out, TupleType(results) if len(results) > 1 else results[0])
    if not finished:
        r.wait()
