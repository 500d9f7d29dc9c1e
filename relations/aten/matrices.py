"""Diagonals and triangles, and the factorisations and inverses of square matrices."""

from collections.abc import Sequence
from operator import eq
from typing import Literal

from relsolve import (
    Cond,
    Dim,
    DType,
    Reporter,
    Shape,
    Tensor,
    TensorType,
    Type,
    all_of,
    maximum,
    minimum,
    product,
    total,
)

from ..checks import real_part
from ..rules import layout
from ..values import moves
from .common import INDEX, INEXACT, common_dtype, give_all, give_undecided, one_dtype, operator, policy, sizes, tensor
from .layout import with_rank

_SINGULAR = "its matrices may be singular"


def _matrices(r: Reporter, x: Tensor) -> tuple[Shape, Dim, Dim]:
    r.require(x.rank >= 2, "the input has at least 2 axes")
    return x.shape[:-2], x.shape[-2], x.shape[-1]


def _squares(r: Reporter, x: Tensor) -> tuple[Shape, Dim]:
    batch, rows, columns = _matrices(r, x)
    r.assert_eq(rows, columns, "the matrices are square")
    return batch, rows


@operator("eye")
def eye(r: Reporter, out: Tensor, *, n: Dim, m: Dim | None = None, dtype: DType | None = None) -> None:
    r.assign(out, TensorType(dtype or policy(r).default_float, sizes(r, (n, n if m is None else m))))


@operator("tril tril_ triu triu_")
def triangle(r: Reporter, x: Tensor, out: Tensor, *, diagonal: Dim = 0) -> None:
    _matrices(r, x)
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


def _diagonal(r: Reporter, x: Tensor, offset: int, dim1: int, dim2: int) -> Shape:
    axes = layout.distinct_axes(r, (dim1, dim2), x.rank)
    length = minimum(x.shape[axes[0]] + min(offset, 0), x.shape[axes[1]] - max(offset, 0))
    return (*layout.reduce(r, x.shape, axes, keep=False), r.simplify(maximum(length, 0)))


@operator("diagonal diagonal_copy")
def diagonal_(r: Reporter, x: Tensor, out: Tensor, *, offset: int = 0, dim1: int = 0, dim2: int = 1) -> None:
    r.assign(out, TensorType(x.dtype, _diagonal(r, x, offset, dim1, dim2)))


@operator("linalg_diagonal")
def last_diagonal(r: Reporter, A: Tensor, out: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> None:
    diagonal_(r, A, out, offset=offset, dim1=dim1, dim2=dim2)


@operator("diagonal_scatter")
def diagonal_scatter(
    r: Reporter, x: Tensor, src: Tensor, out: Tensor, *, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> None:
    layout.same_shape(r, src.shape, _diagonal(r, x, offset, dim1, dim2), "the source has the diagonal's shape")
    r.assign(out, x.like())


@operator("fill_diagonal_")
def fill_diagonal(r: Reporter, x: Tensor, fill_value: Tensor, out: Tensor, *, wrap: bool = False) -> None:
    _matrices(r, x)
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


def _either(r: Reporter, x: Tensor | None, A: Tensor | None) -> Tensor:
    """Schemas name the matrices in two ways."""
    return x or A or r.fail("the matrices are given")


@operator("inverse linalg_inv cholesky linalg_cholesky")
def inverse(r: Reporter, x: Tensor | None, A: Tensor | None, out: Tensor, *, upper: bool = False) -> None:
    matrices = _either(r, x, A)
    _squares(r, matrices)
    r.gap(_SINGULAR, on=...)
    r.assign(out, matrices.like(one_dtype(r, INEXACT, matrices)))


@operator("linalg_inv_ex linalg_cholesky_ex")
def inverse_and_status(
    r: Reporter, x: Tensor | None, A: Tensor | None, out: Type, *, check_errors: bool = False
) -> None:
    matrices = _either(r, x, A)
    batch, _ = _squares(r, matrices)
    if check_errors:
        r.gap(_SINGULAR, on=...)
    give_all(r, out, matrices.like(one_dtype(r, INEXACT, matrices)), tensor(DType.INT32, batch))


@operator("matrix_exp linalg_matrix_exp matrix_power linalg_matrix_power")
def matrix_power(r: Reporter, x: Tensor, out: Tensor, *, n: int = 0) -> None:
    _squares(r, x)
    if n < 0:
        r.gap(_SINGULAR, on=...)
    r.assign(out, x.like())


@operator("det linalg_det logdet")
def det(r: Reporter, x: Tensor | None, A: Tensor | None, out: Tensor) -> None:
    matrices = _either(r, x, A)
    r.assign(out, TensorType(one_dtype(r, INEXACT, matrices), _squares(r, matrices)[0]))


@operator("slogdet linalg_slogdet")
def slogdet(r: Reporter, x: Tensor | None, A: Tensor | None, out: Type) -> None:
    matrices = _either(r, x, A)
    dtype, (batch, _) = one_dtype(r, INEXACT, matrices), _squares(r, matrices)
    give_all(r, out, tensor(dtype, batch), tensor(real_part(dtype), batch))


@operator("pinverse linalg_pinv")
def pinverse(r: Reporter, x: Tensor, out: Tensor, *, rcond: object = None, hermitian: bool = False) -> None:
    batch, rows, columns = _matrices(r, x)
    if hermitian:
        _squares(r, x)
    r.assign(out, TensorType(one_dtype(r, INEXACT, x), (*batch, columns, rows)))


@operator("linalg_svd")
def svd(r: Reporter, A: Tensor, out: Type, *, full_matrices: bool = True) -> None:
    dtype, (batch, rows, columns) = one_dtype(r, INEXACT, A), _matrices(r, A)
    rank = r.simplify(minimum(rows, columns))
    left, right = (rows, columns) if full_matrices else (rank, rank)
    values = tensor(real_part(dtype), (*batch, rank))
    give_all(r, out, tensor(dtype, (*batch, rows, left)), values, tensor(dtype, (*batch, right, columns)))


@operator("linalg_svdvals")
def svdvals(r: Reporter, A: Tensor, out: Tensor) -> None:
    batch, rows, columns = _matrices(r, A)
    r.assign(out, TensorType(real_part(one_dtype(r, INEXACT, A)), (*batch, r.simplify(minimum(rows, columns)))))


@operator("linalg_qr")
def qr(r: Reporter, A: Tensor, out: Type, *, mode: Literal["reduced", "complete", "r"] = "reduced") -> None:
    dtype, (batch, rows, columns) = one_dtype(r, INEXACT, A), _matrices(r, A)
    inner = rows if mode == "complete" else r.simplify(minimum(rows, columns))
    give_all(
        r, out, tensor(dtype, (0,) if mode == "r" else (*batch, rows, inner)), tensor(dtype, (*batch, inner, columns))
    )


@operator("linalg_eigh")
def eigh(r: Reporter, x: Tensor, out: Type, *, UPLO: str = "L") -> None:
    dtype, (batch, side) = one_dtype(r, INEXACT, x), _squares(r, x)
    give_all(r, out, tensor(real_part(dtype), (*batch, side)), x.like())


@operator("linalg_eigvalsh")
def eigvalsh(r: Reporter, x: Tensor, out: Tensor, *, UPLO: str = "L") -> None:
    batch, side = _squares(r, x)
    r.assign(out, TensorType(real_part(one_dtype(r, INEXACT, x)), (*batch, side)))


@operator("linalg_solve")
def solve(r: Reporter, A: Tensor, B: Tensor, out: Type, *, left: bool = True) -> None:
    """`B` is a batch of vectors if it has the shape of one, and otherwise of matrices."""
    dtype, (batch, side) = one_dtype(r, INEXACT, A, B), _squares(r, A)
    r.gap(_SINGULAR, on=...)
    is_vector = B.rank == 1 or (B.rank == A.rank - 1 and r.decide(all_of(list(map(eq, B.shape, A.shape)))))
    if isinstance(is_vector, Cond):
        give_undecided(r, out, is_vector)
        return
    r.require(left or not is_vector, "vectors are solved for from the left")
    kept = 1 if is_vector else 2
    r.assert_eq(B.shape[r.axis(-kept if left else -1, B.rank)], side, "inner dimensions agree")
    r.assign(out, TensorType(dtype, r.broadcast(batch, B.shape[:-kept]) + B.shape[-kept:]))


@operator("linalg_solve_triangular")
def solve_triangular(
    r: Reporter, x: Tensor, B: Tensor, out: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> None:
    (batch, side), (others, rows, columns) = _squares(r, x), _matrices(r, B)
    r.assert_eq(rows if left else columns, side, "inner dimensions agree")
    r.assign(out, TensorType(one_dtype(r, INEXACT, x), (*r.broadcast(batch, others), rows, columns)))


@operator("block_diag")
def block_diag(r: Reporter, tensors: Sequence[Tensor], out: Tensor) -> None:
    r.require(bool(tensors) and all(each.rank <= 2 for each in tensors), "the operands have at most 2 axes")
    blocks = [with_rank(each, 2).shape for each in tensors]
    r.assign(out, TensorType(common_dtype(r, tensors), [total(sides) for sides in zip(*blocks, strict=True)]))
