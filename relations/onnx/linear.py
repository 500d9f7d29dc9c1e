"""Matrix products."""

from collections.abc import Sequence

from relsolve import Reason, Reporter, Shape, Tensor, TensorType, if_else
from relsolve.onnx import escapes_loader

from ..rules import linear
from ..rules.einsum import einsum as einsum_rule
from ..rules.indexing import within_axis
from ..rules.layout import broadcast_to
from .operands import operator, require_shape


@operator("MatMul")
def matmul(r: Reporter, a: Tensor, b: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(r.same_dtype(a, b), linear.matmul(r, a.shape, b.shape)))


def transposed(shape: Shape, wanted: int) -> Shape:
    """With its last two axes swapped, if that is wanted and it has two."""
    return shape[:-2] + shape[-2:][::-1] if wanted else shape


def _matrix(r: Reporter, a: Tensor) -> Shape:
    """onnxruntime's kernel takes a vector for a matrix of one row."""
    if a.ranked and a.rank == 1 and escapes_loader(r, "a vector for a matrix"):
        return (1, *a.shape)
    if not a.ranked and len(kept := _unsqueezed(r, a)) == 2 and r.tolerates():
        rows, columns = kept
        r.require((rows != 1) | (columns != 1), "operands are matrices")
        return r.simplify_all((if_else(columns == 1, 1, rows), if_else(columns == 1, rows, columns)))
    return r.shape(a, 2, "operands are matrices")


def _unsqueezed(r: Reporter, a: Tensor) -> Shape:
    """The dims that `a` has unless they are 1, if a Squeeze without axes gives it: a batch of 1 leaves a vector."""
    maker = r.waiting_maker(a)
    source = maker.inputs[0] if maker and maker.operator == "onnx.Squeeze" and not any(maker.inputs[1:]) else None
    shape = source.shape if isinstance(source, TensorType) and isinstance(source.shape, tuple) else ()
    return tuple([dim for dim in shape if not r.proves(dim == 1)])


def biased_product(
    r: Reporter, a: Tensor, b: Tensor, c: Tensor | None, turn_a: int, turn_b: int, *, any_rank: bool = False
) -> Shape:
    """The shape of `a @ b + c`, where either matrix may be transposed first. With `any_rank`, `a` needn't be one."""
    left = a.shape if any_rank else _matrix(r, a)
    shape = linear.matmul(r, transposed(left, turn_a), transposed(r.shape(b, 2, "operands are matrices"), turn_b))
    if c is not None and c.ranked:
        broadcast_to(r, c.shape, shape, "the bias broadcasts to the product")
    elif c is not None:
        r.gap(Reason.UNKNOWN_RANK)
    return shape


@operator("Gemm")
def gemm(
    r: Reporter, a: Tensor, b: Tensor, c: Tensor | None, out: Tensor, *, opset: int, transA: int = 0, transB: int = 0
) -> None:
    r.assign(out, TensorType(r.same_dtype(a, b), biased_product(r, a, b, c, transA, transB, any_rank=opset >= 29)))


@operator("GroupedMatMul")
def grouped_matmul(
    r: Reporter, x: Tensor, weights: Tensor, picks: Tensor, bias: Tensor | None, out: Tensor, *, transB: int
) -> None:
    """[m, k] with [groups, k, n] and [m, picks] -> [m, picks, n]."""
    groups = r.shape(weights, 3, "the weights are a stack of matrices")[0]
    rows, columns = linear.matmul(r, r.shape(x, 2), transposed(weights.shape[1:], transB))
    r.assert_eq(r.shape(picks, 2)[0], rows, "each row picks its groups")
    within_axis(r, picks, groups)
    require_shape(r, bias, (groups, columns), "there is one bias for each group and column")
    r.assign(out, TensorType(x.dtype, (rows, picks.shape[1], columns)))


@operator("Einsum")
def einsum(r: Reporter, operands: Sequence[Tensor], out: Tensor, *, equation: str) -> None:
    r.assign(out, TensorType(r.same_dtype(*operands), einsum_rule(r, equation, [each.shape for each in operands])))
    terms = zip(equation.replace(" ", "").partition("->")[0].split(","), operands, strict=True)
    spans = {each.rank - len(term) for term, each in terms if "..." in term}
    r.require(len(spans) <= 1, "each `...` stands for as many axes")


def require_square(r: Reporter, x: Tensor) -> None:
    """The last two axes hold square matrices."""
    r.require(x.rank >= 2, "the input has at least 2 axes")
    r.assert_eq(x.shape[-2], x.shape[-1], "the matrices are square")


@operator("Det")
def determinant(r: Reporter, x: Tensor, out: Tensor) -> None:
    require_square(r, x)
    r.assign(out, TensorType(x.dtype, x.shape[:-2]))
