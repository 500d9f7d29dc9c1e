"""Operators that work along axes."""

from collections.abc import Callable, Sequence

from relsolve import DType, Reporter, Tensor, TensorType, product, total
from relsolve.onnx import escapes_loader

from ..rules import layout
from ..values import computed
from .operands import constants, elements, operator, require_vectors, scalar, unknown_shape

_FOLDS: dict[str, computed.Fold | None] = {
    "ReduceSum": total,
    "ReduceProd": product,
    "ReduceMin": computed.least_of,
    "ReduceMax": computed.greatest_of,
    **dict.fromkeys(["ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"]),
}


def _ignores_axes(r: Reporter, x: Tensor) -> bool:
    """onnxruntime's kernels reduce a scalar along any axis."""
    return not x.rank and escapes_loader(r, "an axis of a scalar")


def _reduction(fold: computed.Fold | None) -> Callable[..., None]:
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
        require_vectors(r, which)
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
        if named and _ignores_axes(r, x):
            named = ()
        shape = layout.reduce(r, x.shape, named, keep=bool(keepdims))
        r.assign(out, computed.reduce(r, fold, x, shape, named) if fold else TensorType(x.dtype, shape))

    return rule


for _name, _fold in _FOLDS.items():
    operator(_name)(_reduction(_fold))


@operator("ArgMax", "ArgMin")
def arg_extreme(r: Reporter, x: Tensor, out: Tensor, *, axis: int, keepdims: int) -> None:
    if _ignores_axes(r, x):
        r.assign(out, TensorType(DType.INT64, ()))
        return
    length = x.shape[r.axis(axis, x.rank)]
    r.require(length >= 1, "the axis is not empty")
    r.assign(out, computed.between(DType.INT64, layout.reduce(r, x.shape, [axis], keep=bool(keepdims)), 0, length - 1))


@operator("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "LogCumSumExp")
def along_axis(r: Reporter, x: Tensor, out: Tensor, *, axis: int, opset: int) -> None:
    """Before opset 11 the axis only splits the shape in two, so it may stand at the end."""
    r.assign(out, x.like())
    if opset >= 11 or axis != x.rank:
        r.axis(axis, x.rank)


@operator("CumSum")
def cumulative_sum(r: Reporter, x: Tensor, axis: Tensor, out: Tensor, *, exclusive: int, reverse: int) -> None:
    if isinstance(along := scalar(r, axis), int):
        r.assign(out, computed.running_sum(r, x, along, exclusive=bool(exclusive), reverse=bool(reverse)))
    else:
        r.assign(out, x.like())
    _require_axis(r, x, axis)


@operator("CumProd")
def cumulative_product(r: Reporter, x: Tensor, axis: Tensor, out: Tensor) -> None:
    r.assign(out, x.like())
    _require_axis(r, x, axis)


def _require_axis(r: Reporter, x: Tensor, operand: Tensor) -> None:
    if (axis := scalar(r, operand)) is None:
        r.gap("its axis depends on data", on=[operand])
    else:
        r.require((axis >= -x.rank) & (axis < x.rank), f"axis {axis} is within rank {x.rank}")
