"""Stacks of matrices: their diagonals, factorisations and linear systems."""

from relsolve import Dim, Reporter, Shape, Tensor, maximum, minimum

from . import layout

SINGULAR = "its matrices may be singular"
NOT_FINITE = "it may not converge, as when an element is NaN"


def matrices(r: Reporter, x: Tensor) -> tuple[Shape, Dim, Dim]:
    """The batch, the rows and the columns."""
    r.require(x.rank >= 2, "the input has at least 2 axes")
    return x.shape[:-2], x.shape[-2], x.shape[-1]


def squares(r: Reporter, x: Tensor) -> tuple[Shape, Dim]:
    """The batch, and the side of square matrices."""
    batch, rows, columns = matrices(r, x)
    r.assert_eq(rows, columns, "the matrices are square")
    return batch, rows


def diagonal_shape(r: Reporter, x: Tensor, offset: Dim, first: int, second: int) -> Shape:
    """Without the two axes, and with their diagonal last."""
    axes = layout.distinct_axes(r, (first, second), x.rank)
    length = minimum(x.shape[axes[0]] + minimum(offset, 0), x.shape[axes[1]] - maximum(offset, 0))
    return (*layout.reduce(r, x.shape, axes, keep=False), r.simplify(maximum(length, 0)))


def svd_shapes(r: Reporter, x: Tensor, *, full: bool = False) -> tuple[Shape, Shape, Shape]:
    """Of the left vectors, the singular values and the right vectors."""
    batch, rows, columns = matrices(r, x)
    rank = r.simplify(minimum(rows, columns))
    left, right = (rows, columns) if full else (rank, rank)
    return (*batch, rows, left), (*batch, rank), (*batch, right, columns)


def qr_shapes(r: Reporter, x: Tensor, *, complete: bool) -> tuple[Shape, Shape]:
    """Of the orthogonal factor and the triangular one."""
    batch, rows, columns = matrices(r, x)
    inner = rows if complete else r.simplify(minimum(rows, columns))
    return (*batch, rows, inner), (*batch, inner, columns)


def solution_shape(r: Reporter, a: Tensor, b: Tensor, *, is_vector: bool, left: bool = True) -> Shape:
    """Of `x` in `a @ x == b`, or unless `left`, in `x @ a == b`."""
    (batch, side), kept = squares(r, a), 1 if is_vector else 2
    r.assert_eq(b.shape[r.axis(-kept if left else -1, b.rank)], side, "inner dimensions agree")
    return r.broadcast(batch, b.shape[:-kept]) + b.shape[-kept:]
