"""Products and contractions."""

from collections.abc import Sequence

from relsolve import Reporter, Shape, Tensor

from ..checks import give
from ..rules import einsum as summation, layout, linear
from .common import Axes, axes_of, common_dtype, operator, rearranged

_CONTRACTED = "contracted dimensions agree"


@operator("matmul")
def matmul(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor) -> None:
    """[..., m, k] @ [..., k, n] -> [..., m, n]; a vector has no m, or no n."""
    give(r, out, lambda: common_dtype(r, (x1, x2)), lambda: linear.matmul(r, x1.shape, x2.shape))


@operator("matrix_transpose")
def matrix_transpose(r: Reporter, x: Tensor, out: Tensor) -> None:
    """The last two axes change places."""

    def shape() -> Shape:
        r.require(r.same_rank(x, out) >= 2, "the operand is a matrix, or a stack of them")
        return (*x.shape[:-2], x.shape[-1], x.shape[-2])

    rearranged(r, x, out, shape)


@operator("tensordot")
def tensordot(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor, *, axes: int | Sequence[Axes] = 2) -> None:
    """Contracts the last `axes` of `x1` with the first of `x2`, or two lists of axes in pairs."""

    def shape() -> Shape:
        if isinstance(axes, int):
            r.require(0 <= axes <= min(x1.rank, x2.rank), f"each operand has {axes} axes to contract")
            left: Sequence[int] = range(x1.rank - axes, x1.rank)
            right: Sequence[int] = range(axes)
        else:
            r.require(len(axes) == 2, "`axes` is a count, or a pair of lists")
            left, right = axes_of(r, x1, axes[0]), axes_of(r, x2, axes[1])
        layout.same_shape(r, tuple([x1.shape[i] for i in left]), tuple([x2.shape[i] for i in right]), _CONTRACTED)
        return layout.reduce(r, x1.shape, left, keep=False) + layout.reduce(r, x2.shape, right, keep=False)

    give(r, out, lambda: common_dtype(r, (x1, x2)), shape)


@operator("vecdot")
def vecdot(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor, *, axis: int = -1) -> None:
    """Contracts one axis, which doesn't broadcast; the others do."""

    def shape() -> Shape:
        left, right = r.axis(axis, x1.rank), r.axis(axis, x2.rank)
        r.assert_eq(x1.shape[left], x2.shape[right], _CONTRACTED)
        return r.broadcast(layout.replaced(x1.shape, left), layout.replaced(x2.shape, right))

    give(r, out, lambda: common_dtype(r, (x1, x2)), shape)


@operator("einsum")
def einsum(r: Reporter, operands: Sequence[Tensor], out: Tensor, *, equation: str) -> None:
    """Einstein summation, as NumPy has it."""
    r.require(len(operands) >= 1, "there is an operand")
    give(
        r,
        out,
        lambda: common_dtype(r, operands),
        lambda: summation.einsum(r, equation, [each.shape for each in operands]),
    )
