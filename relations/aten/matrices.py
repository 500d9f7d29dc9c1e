"""Diagonals and triangles, and the factorisations and inverses of square matrices."""

from collections.abc import Sequence
from operator import eq
from typing import Literal

from relsolve import Cond, Dim, DType, Reporter, Tensor, TensorType, Type, all_of, maximum, product, total

from ..checks import INEXACT, real_part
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
from ..values import moves
from .common import INDEX, common_dtype, give_all, give_undecided, is_empty, one_dtype, operator, policy, sizes, tensor
from .layout import with_rank


@operator("eye")
def eye(r: Reporter, out: Tensor, *, n: Dim, m: Dim | None = None, dtype: DType | None = None) -> None:
    r.assign(out, TensorType(dtype or policy(r).default_float, sizes(r, (n, n if m is None else m))))


@operator("tril tril_ triu triu_")
def triangle(r: Reporter, x: Tensor, out: Tensor, *, diagonal: Dim = 0) -> None:
    matrices(r, x)
    r.assign(out, moves.triangle(x))


def _triangle_indices(name: str, *, upper: bool) -> None:
    @operator(name)
    def rule(r: Reporter, out: Tensor, *, row: Dim, col: Dim, offset: Dim = 0, dtype: DType = INDEX) -> None:
        rows, columns = sizes(r, (col, row) if upper else (row, col))
        first = 1 - offset if upper else 1 + offset  # the first row's elements, were it endless

        def ramp(top: Dim) -> Dim:
            """Twice the sum of `max(k, 0)` over all `k` below `top`."""
            top = r.simplify(maximum(top, 0))
            return top * (top - 1)

        doubled = ramp(first + rows) - ramp(first) - ramp(first + rows - columns) + ramp(first - columns)
        r.assign(out, TensorType(dtype, (2, doubled // 2)))


_triangle_indices("tril_indices", upper=False)
_triangle_indices("triu_indices", upper=True)


@operator("diagonal diagonal_copy")
def diagonal_(r: Reporter, x: Tensor, out: Tensor, *, offset: int = 0, dim1: int = 0, dim2: int = 1) -> None:
    r.assign(out, TensorType(x.dtype, diagonal_shape(r, x, offset, dim1, dim2)))


@operator("linalg_diagonal")
def last_diagonal(r: Reporter, x: Tensor, out: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> None:
    diagonal_(r, x, out, offset=offset, dim1=dim1, dim2=dim2)


@operator("diagonal_scatter")
def diagonal_scatter(
    r: Reporter, x: Tensor, src: Tensor, out: Tensor, *, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> None:
    layout.same_shape(r, src.shape, diagonal_shape(r, x, offset, dim1, dim2), "the source has the diagonal's shape")
    r.assign(out, x.like())


@operator("fill_diagonal_")
def fill_diagonal(r: Reporter, x: Tensor, fill_value: Tensor, out: Tensor, *, wrap: bool = False) -> None:
    matrices(r, x)
    for dim in x.shape[1:] if x.rank > 2 else ():
        r.assert_eq(x.shape[0], dim, "all axes have one size")
    r.assign(out, x.like())


@operator("diag_embed")
def diag_embed(r: Reporter, x: Tensor, out: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> None:
    side, shape = x.shape[r.axis(-1, x.rank)] + abs(offset), list(x.shape[:-1])
    for axis in sorted(layout.distinct_axes(r, (dim1, dim2), x.rank + 1)):
        shape.insert(axis, side)
    r.assign(out, TensorType(x.dtype, shape))


@operator("diagflat")
def diagflat(r: Reporter, x: Tensor, out: Tensor, *, offset: int = 0) -> None:
    diag_embed(r, tensor(x.dtype, (product(x.shape),)), out, offset=offset)


@operator("diag")
def diag(r: Reporter, x: Tensor, out: Tensor, *, diagonal: int = 0) -> None:
    r.require(x.rank in (1, 2), "the input is a vector or a matrix")
    (diag_embed if x.rank == 1 else diagonal_)(r, x, out, offset=diagonal)


@operator("trace")
def trace(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.shape(x, 2, "the input is a matrix")
    dtype = r.known_dtype(x)
    r.assign(out, TensorType(dtype if dtype.kind in INEXACT.kinds else INDEX, ()))


def lapack_dtype(r: Reporter, first: Tensor, *others: Tensor) -> DType:
    """The operands' one dtype. Matrices are factorised only in single or double precision."""
    dtype = one_dtype(r, INEXACT, first, *others)
    if real_part(dtype).bits < 32:
        r.gap(f"only some of its kernels take {dtype}")
    return dtype


def _square_unless_empty(r: Reporter, x: Tensor) -> None:
    _, rows, columns = matrices(r, x)
    r.require((rows == columns) | is_empty(x.shape), "the matrices are square", (rows, columns))


@operator("cholesky")
def cholesky(r: Reporter, x: Tensor, out: Tensor, *, upper: bool = False) -> None:
    _square_unless_empty(r, x)
    r.gap(SINGULAR, on=...)
    r.assign(out, x.like(lapack_dtype(r, x)))


@operator("inverse linalg_inv linalg_cholesky")
def inverse(r: Reporter, x: Tensor, out: Tensor, *, upper: bool = False) -> None:
    squares(r, x)
    r.gap(SINGULAR, on=...)
    r.assign(out, x.like(lapack_dtype(r, x)))


@operator("linalg_inv_ex linalg_cholesky_ex")
def inverse_and_status(r: Reporter, x: Tensor, out: Type, *, check_errors: bool = False) -> None:
    batch, _ = squares(r, x)
    if check_errors:
        r.gap(SINGULAR, on=...)
    give_all(r, out, x.like(lapack_dtype(r, x)), tensor(DType.INT32, batch))


@operator("matrix_exp linalg_matrix_exp")
def matrix_exp(r: Reporter, x: Tensor, out: Tensor) -> None:
    squares(r, x)
    r.assign(out, x.like(one_dtype(r, INEXACT, x)))


@operator("matrix_power linalg_matrix_power")
def matrix_power(r: Reporter, x: Tensor, out: Tensor, *, n: int) -> None:
    squares(r, x)
    if n < 0:
        r.gap(SINGULAR, on=...)
    r.assign(out, x.like())


@operator("det linalg_det logdet")
def det(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(lapack_dtype(r, x), squares(r, x)[0]))


@operator("slogdet linalg_slogdet")
def slogdet(r: Reporter, x: Tensor, out: Type) -> None:
    dtype, (batch, _) = lapack_dtype(r, x), squares(r, x)
    give_all(r, out, tensor(dtype, batch), tensor(real_part(dtype), batch))


@operator("pinverse linalg_pinv")
def pinverse(r: Reporter, x: Tensor, out: Tensor, *, rcond: object = None, hermitian: bool = False) -> None:
    r.gap(NOT_FINITE, on=[x])
    batch, rows, columns = matrices(r, x)
    if hermitian:
        _square_unless_empty(r, x)
    r.assign(out, TensorType(lapack_dtype(r, x), (*batch, columns, rows)))


@operator("linalg_svd")
def svd(r: Reporter, x: Tensor, out: Type, *, full_matrices: bool = True) -> None:
    r.gap(NOT_FINITE, on=[x])
    dtype, (left, values, right) = lapack_dtype(r, x), svd_shapes(r, x, full=full_matrices)
    give_all(r, out, tensor(dtype, left), tensor(real_part(dtype), values), tensor(dtype, right))


@operator("linalg_svdvals")
def svdvals(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.gap(NOT_FINITE, on=[x])
    r.assign(out, TensorType(real_part(lapack_dtype(r, x)), svd_shapes(r, x)[1]))


@operator("linalg_qr")
def qr(r: Reporter, x: Tensor, out: Type, *, mode: Literal["reduced", "complete", "r"] = "reduced") -> None:
    dtype, (orthogonal, triangular) = lapack_dtype(r, x), qr_shapes(r, x, complete=mode == "complete")
    give_all(r, out, tensor(dtype, (0,) if mode == "r" else orthogonal), tensor(dtype, triangular))


@operator("linalg_eigh")
def eigh(r: Reporter, x: Tensor, out: Type, *, UPLO: str = "L") -> None:
    r.gap(NOT_FINITE, on=[x])
    dtype, (batch, side) = lapack_dtype(r, x), squares(r, x)
    give_all(r, out, tensor(real_part(dtype), (*batch, side)), x.like())


@operator("linalg_eigvalsh")
def eigvalsh(r: Reporter, x: Tensor, out: Tensor, *, UPLO: str = "L") -> None:
    r.gap(NOT_FINITE, on=[x])
    batch, side = squares(r, x)
    r.assign(out, TensorType(real_part(lapack_dtype(r, x)), (*batch, side)))


@operator("linalg_solve")
def solve(r: Reporter, x: Tensor, B: Tensor, out: Type, *, left: bool = True) -> None:
    """`B` is a batch of vectors if it has the shape of one, and otherwise of matrices."""
    dtype = lapack_dtype(r, x, B)
    squares(r, x)
    r.gap(SINGULAR, on=...)
    is_vector = B.rank == 1 or (B.rank == x.rank - 1 and r.decide(all_of(list(map(eq, B.shape, x.shape)))))
    if isinstance(is_vector, Cond):
        give_undecided(r, out, is_vector)
        return
    r.require(left or not is_vector, "vectors are solved for from the left")
    r.assign(out, TensorType(dtype, solution_shape(r, x, B, is_vector=is_vector, left=left)))


@operator("linalg_solve_triangular")
def solve_triangular(
    r: Reporter, x: Tensor, B: Tensor, out: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> None:
    (batch, side), (others, rows, columns) = squares(r, x), matrices(r, B)
    r.assert_eq(rows if left else columns, side, "inner dimensions agree")
    r.assign(out, TensorType(lapack_dtype(r, x), (*r.broadcast(batch, others), rows, columns)))


@operator("block_diag")
def block_diag(r: Reporter, tensors: Sequence[Tensor], out: Tensor) -> None:
    r.require(bool(tensors) and all(each.rank <= 2 for each in tensors), "the operands have at most 2 axes")
    blocks = [with_rank(each, 2).shape for each in tensors]
    r.assign(out, TensorType(common_dtype(r, tensors), [total(sides) for sides in zip(*blocks, strict=True)]))
