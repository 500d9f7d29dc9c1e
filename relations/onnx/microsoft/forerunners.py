"""Operators that the standard took up later."""

from relsolve import Reporter, Tensor, TensorType

from ...rules import layout
from ...values import moves
from .. import generators, indexing, selection, vision
from ..operands import as_operand, integer, unknown_shape
from .common import operator

operator("GatherND")(indexing.gather_nd)
operator("GridSample")(vision.grid_sample)
operator("Trilu")(indexing.trilu)


@operator("ExpandDims")
def expand_dims(r: Reporter, x: Tensor, axis: Tensor, out: Tensor) -> None:
    if isinstance(named := integer(r, axis), int):
        r.assign(out, moves.reshape(x, layout.unsqueeze(r, x.shape, [named])))
    else:
        r.assign(out, unknown_shape(r, x.dtype, x.rank + 1))


@operator("Range")
def range_(r: Reporter, first: Tensor, limit: Tensor, delta: Tensor | None, out: Tensor) -> None:
    step = delta or as_operand(TensorType(first.dtype, (), (1 if r.known_dtype(first).is_integer else 1.0,)))
    r.same_dtype(first, limit, step)
    generators.range_(r, first, limit, step, out)


@operator("Unique")
def unique(r: Reporter, x: Tensor, out: Tensor, out_inverse: Tensor, out_counts: Tensor) -> None:
    r.shape(x, 1)
    selection.unique(r, x, out, out_counts, out_inverse, out_counts)
