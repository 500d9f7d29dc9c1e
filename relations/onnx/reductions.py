"""Operators that work along axes."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from relsolve import DType, Reporter, Tensor, TensorType, maximum, minimum, product, same, total

from ..rules import layout
from . import numbers
from .operands import constants, elements, operator, scalar, unknown_shape
from .values import extent

_FOLDS: dict[str, Callable[[Any], Any] | None] = {
    "ReduceSum": total,
    "ReduceProd": product,
    "ReduceMin": lambda values: minimum(*values),
    "ReduceMax": lambda values: maximum(*values),
    **dict.fromkeys(["ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"]),
}


def _integers(x: Tensor) -> Sequence[Any] | None:
    """The elements of an integer tensor, if there are some and all are known."""
    is_integer = isinstance(x.dtype, DType) and x.dtype.is_integer
    return x.values if is_integer and x.values and all(value is not None for value in x.values) else None


def _reduction(fold: Callable[[Any], Any] | None) -> Callable[..., None]:
    def rule(
        r: Reporter,
        x: Tensor,
        which: Tensor | None,
        out: Tensor,
        *,
        keepdims: int,
        axes: Sequence[int] = (),
        noop_with_empty_axes: int = 0,
    ) -> None:
        named = axes if which is None else constants(r, which)
        if named is None:
            listed = which and elements(r, which)
            r.assign(out, unknown_shape(r, x.dtype, x.rank if keepdims else x.rank - 1 if listed == [None] else None))
            return
        if not named and not noop_with_empty_axes:
            if not keepdims and not x.ranked:
                r.assign(out, TensorType(x.dtype, ()))
                return
            named = range(x.rank)
        shape = layout.reduce(r, x.shape, named, keep=bool(keepdims))
        values = None
        if fold and (known := _integers(x)) and all(dim == 1 for dim in shape):
            values = (numbers.wrapped(r, r.simplify(fold(known)), r.known_dtype(x)),)
        r.assign(out, TensorType(x.dtype, shape, values))

    return rule


for _name, _fold in _FOLDS.items():
    operator(_name)(_reduction(_fold))


@operator("ArgMax", "ArgMin")
def arg_extreme(r: Reporter, x: Tensor, out: Tensor, *, axis: int, keepdims: int) -> None:
    r.require(x.shape[r.axis(axis, x.rank)] >= 1, "the axis is not empty")
    r.assign(out, TensorType(DType.INT64, layout.reduce(r, x.shape, [axis], keep=bool(keepdims))))


@operator("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "LogCumSumExp")
def along_axis(r: Reporter, x: Tensor, out: Tensor, *, axis: int, opset: int) -> None:
    """Before opset 11 the axis only splits the shape in two, so it may stand at the end."""
    r.assign(out, x.like())
    if opset >= 11 or axis != x.rank:
        r.axis(axis, x.rank)


def _is_all_ones(x: Tensor) -> bool:
    return all(same(end, 1) for end in extent(x) or [0])


@operator("CumSum")
def cumulative_sum(r: Reporter, x: Tensor, axis: Tensor, out: Tensor, *, exclusive: int, reverse: int) -> None:
    known = _integers(x) if x.dtype is DType.INT64 and not exclusive and not reverse else None
    if known and x.rank == 1:
        r.assign(out, TensorType(x.dtype, x.shape, tuple(accumulate(known))))
    elif x.dtype is DType.INT64 and _is_all_ones(x) and isinstance(along := scalar(r, axis), int):
        # Positions, counted from a mask of ones.
        r.assign(out, TensorType(x.dtype, x.shape, None, (1 - exclusive, x.shape[r.axis(along, x.rank)] - exclusive)))
    else:
        r.assign(out, x.like())
    _require_axis(r, x, axis)


@operator("CumProd")
def cumulative_product(r: Reporter, x: Tensor, axis: Tensor, out: Tensor) -> None:
    r.assign(out, x.like())
    _require_axis(r, x, axis)


def _require_axis(r: Reporter, x: Tensor, operand: Tensor) -> None:
    if (axis := scalar(r, operand)) is None:
        r.gap("its axis depends on data")
    else:
        r.require((axis >= -x.rank) & (axis < x.rank), f"axis {axis} is within rank {x.rank}")
