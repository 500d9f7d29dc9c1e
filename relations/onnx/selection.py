"""Operators whose data decide which elements they keep, or in what order."""

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, minimum, product

from ..rules.indexing import distinct_count, within
from ..rules.layout import replaced
from ..values import moves
from ..values.bounds.counts import count_nonzero
from .operands import as_operand, operator, require_shape


def _along(r: Reporter, x: Tensor, axis: int | None) -> tuple[Shape, int]:
    """The shape that is selected from, and its axis. Without an axis, the input is flattened."""
    if axis is not None:
        return x.shape, r.axis(axis, x.rank)
    return (product(x.shape) if x.ranked else r.opaque(),), 0


@operator("Compress")
def compress(r: Reporter, x: Tensor, condition: Tensor, out: Tensor, *, axis: int | None = None) -> None:
    """What lies beyond the end of the condition, or of the axis, is dropped."""
    shape, axis = _along(r, x, axis)
    reach = r.simplify(minimum(r.shape(condition, 1, "the condition is a vector")[0], shape[axis]))
    flags = condition.values
    if flags is not None and isinstance(reach, int):
        count = count_nonzero(r, as_operand(TensorType(DType.BOOL, (reach,), flags[:reach])))
    else:
        count = count_nonzero(r, condition) if r.proves(reach == condition.shape[0]) else None
    count = r.opaque(at_most=reach, on=[condition]) if count is None else count
    r.assign(out, moves.pick(x, replaced(shape, axis, count)))


@operator("Unique")
def unique(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    out_firsts: Tensor,
    out_inverse: Tensor,
    out_counts: Tensor,
    *,
    axis: int | None = None,
) -> None:
    shape, axis = _along(r, x, axis)
    count = distinct_count(r, x, shape, axis)
    r.assign(out, TensorType(x.dtype, replaced(shape, axis, count)))
    for indices, length in ((out_firsts, count), (out_inverse, shape[axis]), (out_counts, count)):
        r.assign(indices, TensorType(DType.INT64, (length,)))


@operator("ReverseSequence")
def reverse_sequence(r: Reporter, x: Tensor, lengths: Tensor, out: Tensor, *, batch_axis: int, time_axis: int) -> None:
    r.assign(out, x.like())
    r.require({batch_axis, time_axis} == {0, 1}, "the batch and the time are axes 0 and 1, in either order")
    r.require(x.rank >= 2, "the input has at least 2 axes")
    require_lengths(r, lengths, x.shape[batch_axis], x.shape[time_axis])


def require_lengths(r: Reporter, lengths: Tensor, batch: Dim, time: Dim) -> None:
    """Each sequence of a batch has a length, which is within the time axis."""
    require_shape(r, lengths, (batch,), "there is one length for each sequence")
    in_range, suffices = within(r, lengths, 0, time)
    if suffices is not True:
        r.gap("its lengths depend on data", on=[lengths])
    r.require((batch == 0) | in_range, "the lengths are within the time axis")
