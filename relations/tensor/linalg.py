"""The standard's `linalg` extension. A matrix's last two axes are its rows and columns; the others are a batch."""

from math import inf
from typing import Literal

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, Type

from ..checks import INEXACT, NUMERIC, complex_with, give, real_part
from ..rules import layout
from ..rules.matrices import (
    NOT_FINITE,
    SINGULAR,
    diagonal_shape,
    matrices,
    qr_shapes,
    solution_shape,
    squares,
    svd_shapes,
)
from . import linear
from .common import INDEX, Axes, common_dtype, give_all, operator, policy, rearranged
from .reductions import accumulator, average, reduced_shape

_SINGLE = (DType.FLOAT32, DType.COMPLEX64)

operator("linalg.matmul")(linear.matmul)
operator("linalg.matrix_transpose")(linear.matrix_transpose)
operator("linalg.tensordot")(linear.tensordot)
operator("linalg.vecdot")(linear.vecdot)


def _computed_in(r: Reporter, *operands: Tensor) -> DType:
    """LAPACK has single and double precision. Integers and booleans take the default float."""
    dtypes = [r.known_dtype(each) for each in operands]
    dtypes = [each if each.kind in ("float", "complex") else policy(r).default_float for each in dtypes]
    for each in dtypes:
        if real_part(each).bits < DType.FLOAT32.bits:
            r.refuse("dtype-mismatch", "floats have at least 32 bits", f"it is given {each}")
    real = DType.FLOAT32 if all(each in _SINGLE for each in dtypes) else DType.FLOAT64
    return complex_with(r, real) if any(each.kind == "complex" for each in dtypes) else real


@operator("linalg.inv")
def inverse(r: Reporter, x: Tensor, out: Tensor) -> None:
    """Of square matrices."""
    r.assign(out, x.like(_computed_in(r, x)))
    squares(r, x)
    r.gap(SINGULAR, on=[x])


@operator("linalg.cholesky")
def cholesky(r: Reporter, x: Tensor, out: Tensor, *, upper: bool = False) -> None:
    """A triangular factor of square matrices."""
    r.assign(out, x.like(_computed_in(r, x)))
    squares(r, x)
    r.gap("its matrices may not be positive definite", on=[x])


@operator("linalg.matrix_power")
def matrix_power(r: Reporter, x: Tensor, out: Tensor, *, n: Dim) -> None:
    """A negative power is one of the inverse."""
    is_natural = r.decide(n >= 0)
    if is_natural is True:
        r.assign(out, x.like())
        squares(r, x)
        return
    if is_natural is not False and r.known_dtype(x) is not _computed_in(r, x):
        r.refuse("dtype-mismatch", "the sign of `n` is known, as it decides the dtype of a power of integers")
    inverse(r, x, out)


@operator("linalg.det")
def det(r: Reporter, x: Tensor, out: Tensor) -> None:
    """One number for each square matrix."""
    give(r, out, lambda: _computed_in(r, x), lambda: squares(r, x)[0])


@operator("linalg.slogdet")
def slogdet(r: Reporter, x: Tensor, out: Type) -> None:
    """The determinant's sign, and the logarithm of its magnitude."""
    dtype, (batch, _) = _computed_in(r, x), squares(r, x)
    give_all(r, out, (dtype, batch), (real_part(dtype), batch))


@operator("linalg.solve")
def solve(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor) -> None:
    """`x2` is one vector if it has one axis, and otherwise a stack of matrices."""
    give(r, out, lambda: _computed_in(r, x1, x2), lambda: solution_shape(r, x1, x2, is_vector=x2.rank == 1))
    r.gap(SINGULAR, on=...)


def _eigenvalue_shape(r: Reporter, x: Tensor) -> Shape:
    batch, side = squares(r, x)
    r.gap(NOT_FINITE, on=[x])
    return (*batch, side)


@operator("linalg.eigh")
def eigh(r: Reporter, x: Tensor, out: Type) -> None:
    """The real eigenvalues, and the eigenvectors."""
    dtype = _computed_in(r, x)
    give_all(r, out, (real_part(dtype), _eigenvalue_shape(r, x)), (dtype, x.shape))


@operator("linalg.eigvalsh")
def eigvalsh(r: Reporter, x: Tensor, out: Tensor) -> None:
    """The real eigenvalues."""
    give(r, out, lambda: real_part(_computed_in(r, x)), lambda: _eigenvalue_shape(r, x))


@operator("linalg.qr")
def qr(r: Reporter, x: Tensor, out: Type, *, mode: Literal["reduced", "complete"] = "reduced") -> None:
    """The orthogonal factor and the triangular one."""
    dtype, (orthogonal, triangular) = _computed_in(r, x), qr_shapes(r, x, complete=mode == "complete")
    give_all(r, out, (dtype, orthogonal), (dtype, triangular))


@operator("linalg.svd")
def svd(r: Reporter, x: Tensor, out: Type, *, full_matrices: bool = True) -> None:
    """The left vectors, the real singular values, and the right vectors."""
    dtype, (left, values, right) = _computed_in(r, x), svd_shapes(r, x, full=full_matrices)
    r.gap(NOT_FINITE, on=[x])
    give_all(r, out, (dtype, left), (real_part(dtype), values), (dtype, right))


@operator("linalg.svdvals")
def svdvals(r: Reporter, x: Tensor, out: Tensor) -> None:
    """The real singular values."""
    give(r, out, lambda: real_part(_computed_in(r, x)), lambda: svd_shapes(r, x)[1])
    r.gap(NOT_FINITE, on=[x])


def _batch_under(r: Reporter, x: Tensor, tolerance: Tensor | None) -> Shape:
    """The batch of an operator that drops the singular values below a tolerance."""
    batch = matrices(r, x)[0]
    if tolerance is not None:
        layout.broadcast_to(r, tolerance.shape, batch, "the tolerance broadcasts to the batch")
    r.gap(NOT_FINITE, on=[x])
    return batch


@operator("linalg.pinv")
def pinv(r: Reporter, x: Tensor, rtol: Tensor | None, out: Tensor) -> None:
    """The rows and the columns change places."""
    dtype, batch = _computed_in(r, x), _batch_under(r, x, rtol)
    INEXACT.check(r, r.known_dtype(x))  # NumPy converts integers, but only if there are any
    r.assign(out, TensorType(dtype, (*batch, x.shape[-1], x.shape[-2])))


@operator("linalg.matrix_rank")
def matrix_rank(r: Reporter, x: Tensor, rtol: Tensor | None, out: Tensor) -> None:
    """A count for each matrix."""
    give(r, out, lambda: INDEX, lambda: _batch_under(r, x, rtol))
    _computed_in(r, x)


@operator("linalg.matrix_norm")
def matrix_norm(
    r: Reporter, x: Tensor, out: Tensor, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro"
) -> None:
    """A real number for each matrix. A negative order takes a minimum, of which no elements have one."""
    r.require(ord in ("fro", "nuc", 1, -1, 2, -2, inf, -inf), "`ord` is 1, 2 or inf, or their negative")
    decomposes = ord in ("nuc", 2, -2)

    def shape() -> Shape:
        _, rows, columns = matrices(r, x)
        compared = (rows >= 1 if ord in (-2, -inf) else True) & (columns >= 1 if ord in (-1, -2) else True)
        r.require(compared, "a reduced axis is not empty")
        return layout.reduce(r, x.shape, (-2, -1), keep=keepdims)

    give(r, out, lambda: real_part(_computed_in(r, x) if decomposes else average(r, x)), shape)
    if decomposes:
        r.gap(NOT_FINITE, on=[x])


@operator("linalg.vector_norm")
def vector_norm(
    r: Reporter, x: Tensor, out: Tensor, *, axis: Axes | None = None, keepdims: bool = False, ord: Dim | float = 2
) -> None:
    """A real number for each slice. The order `-inf` takes a minimum."""
    is_minimum = isinstance(ord, float) and ord == -inf
    give(r, out, lambda: real_part(average(r, x)), lambda: reduced_shape(r, x, axis, keepdims, nonempty=is_minimum))


@operator("linalg.diagonal")
def diagonal(r: Reporter, x: Tensor, out: Tensor, *, offset: Dim = 0) -> None:
    """A vector for each matrix."""
    rearranged(r, x, out, lambda: diagonal_shape(r, x, offset, -2, -1))


@operator("linalg.trace")
def trace(r: Reporter, x: Tensor, out: Tensor, *, offset: Dim = 0, dtype: DType | None = None) -> None:
    """The sum of each diagonal."""
    give(r, out, lambda: dtype or accumulator(r, x), lambda: matrices(r, x)[0])


@operator("linalg.outer")
def outer(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor) -> None:
    """[m], [n] -> [m, n]."""
    shape = r.shape(x1, 1, "operands are vectors") + r.shape(x2, 1, "operands are vectors")
    give(r, out, lambda: common_dtype(r, (x1, x2)), lambda: shape)


@operator("linalg.cross")
def cross(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor, *, axis: int = -1) -> None:
    """One axis has 3 elements; the others broadcast."""

    def shape() -> Shape:
        others = []
        for each in (x1, x2):
            position = r.axis(axis, each.rank)
            r.assert_eq(each.shape[position], 3, "vectors have 3 elements")
            others.append(layout.replaced(each.shape, position))
        batch = r.broadcast(*others)
        position = r.axis(axis, len(batch) + 1)
        return (*batch[:position], 3, *batch[position:])

    give(r, out, lambda: common_dtype(r, (x1, x2), NUMERIC), shape)
