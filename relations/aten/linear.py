"""Products of matrices."""

from collections.abc import Sequence
from itertools import zip_longest

from relsolve import Cond, DType, Reporter, Shape, Tensor, TensorType, Type, if_else

from ..checks import INEXACT, NUMERIC
from ..rules import layout
from ..rules.einsum import einsum as summed
from ..rules.linear import matmul as multiplied
from ..values import moves
from .common import INDEX, common_dtype, give_undecided, is_empty, one_dtype, operand, operator, require_filled
from .elementwise import MULTIPLY
from .layout import with_rank


@operator("matmul linalg_matmul")
def matmul(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, other), multiplied(r, x.shape, other.shape)))


@operator("linear")
def linear(r: Reporter, x: Tensor, weight: Tensor, bias: Tensor | None, out: Tensor) -> None:
    """[..., in] with [out, in] -> [..., out]."""
    r.require(x.rank >= 1 and weight.rank in (1, 2), "the input has an axis, and the weight one or two")
    r.assert_eq(x.shape[-1], weight.shape[-1], "the input has the features that the weight expects", axes=(-1, -1))
    shape = x.shape[:-1] + weight.shape[:-1]
    if bias is not None:
        layout.broadcast_to(r, bias.shape, shape, "the bias broadcasts to the result")
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, weight, bias), shape))


def _product(r: Reporter, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> Shape:
    """A product of operands of fixed ranks, which don't broadcast."""
    first, second = r.shape(a, ranks[0]), r.shape(b, ranks[1])
    layout.same_shape(r, first[:-2], second[:-2], "batch dimensions agree")
    return first[:-2] + multiplied(r, first[-2:], second[-2:])


def _give_sum(r: Reporter, out: Tensor, x: Tensor, dtype: DType, shape: Shape) -> None:
    layout.broadcast_to(r, x.shape, shape, "the addend broadcasts to the product")
    r.assign(out, TensorType(dtype, shape))


@operator("mm")
def mm(r: Reporter, x: Tensor, mat2: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, mat2), _product(r, x, mat2, (2, 2))))


@operator("bmm")
def bmm(r: Reporter, x: Tensor, mat2: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, mat2), _product(r, x, mat2, (3, 3))))


@operator("addmm")
def addmm(r: Reporter, x: Tensor, mat1: Tensor, mat2: Tensor, out: Tensor) -> None:
    _give_sum(r, out, x, one_dtype(r, NUMERIC, x, mat1, mat2), _product(r, mat1, mat2, (2, 2)))


@operator("baddbmm")
def baddbmm(r: Reporter, x: Tensor, batch1: Tensor, batch2: Tensor, out: Tensor) -> None:
    _give_sum(r, out, x, one_dtype(r, NUMERIC, x, batch1, batch2), _product(r, batch1, batch2, (3, 3)))


@operator("mv")
def mv(r: Reporter, x: Tensor, vec: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, vec), _product(r, x, vec, (2, 1))))


@operator("dot vdot")
def dot(r: Reporter, x: Tensor, tensor: Tensor | None, other: Tensor | None, out: Tensor) -> None:
    second = tensor or other or r.fail("it has two operands")
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, second), _product(r, x, second, (1, 1))))


@operator("addmv")
def addmv(r: Reporter, x: Tensor, mat: Tensor, vec: Tensor, out: Type) -> None:
    (rows,) = _product(r, mat, vec, (2, 1))
    layout.broadcast_to(r, x.shape, (rows,), "the addend broadcasts to the product")
    # Of an empty matrix, torch gives the addend alone.
    dtype, empty = one_dtype(r, NUMERIC, x, mat, vec), r.decide(is_empty(mat.shape))
    if x.rank:
        r.assign(out, TensorType(dtype, (if_else(empty, x.shape[0], rows),)))
    elif isinstance(empty, Cond):
        give_undecided(r, out, empty)
    else:
        r.assign(out, TensorType(dtype, () if empty else (rows,)))


@operator("addbmm")
def addbmm(r: Reporter, x: Tensor, batch1: Tensor, batch2: Tensor, out: Tensor) -> None:
    _give_sum(r, out, x, one_dtype(r, NUMERIC, x, batch1, batch2), _product(r, batch1, batch2, (3, 3))[1:])


@operator("outer ger")
def outer(r: Reporter, x: Tensor, vec2: Tensor, out: Tensor) -> None:
    column = operand(moves.reshape(x, (*r.shape(x, 1), 1)))
    r.shape(vec2, 1)
    r.assign(out, MULTIPLY(r, (column, vec2)))


@operator("addr")
def addr(r: Reporter, x: Tensor, vec1: Tensor, vec2: Tensor, out: Tensor) -> None:
    _give_sum(r, out, x, common_dtype(r, (with_rank(x, 2), vec1, vec2)), r.shape(vec1, 1) + r.shape(vec2, 1))


@operator("tensordot")
def tensordot(
    r: Reporter, x: Tensor, other: Tensor, out: Tensor, *, dims_self: Sequence[int], dims_other: Sequence[int]
) -> None:
    """The axes that are summed over broadcast."""
    r.require(len(dims_self) == len(dims_other), "the axes are paired")
    mine, theirs = layout.distinct_axes(r, dims_self, x.rank), layout.distinct_axes(r, dims_other, other.rank)
    r.broadcast(tuple([x.shape[axis] for axis in mine]), tuple([other.shape[axis] for axis in theirs]))
    shape = layout.reduce(r, x.shape, mine, keep=False) + layout.reduce(r, other.shape, theirs, keep=False)
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, other), shape))


@operator("inner")
def inner(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    if x.rank and other.rank:
        r.assert_eq(x.shape[-1], other.shape[-1], "inner dimensions agree", axes=(-1, -1))
        tensordot(r, x, other, out, dims_self=[-1], dims_other=[-1])
    else:
        r.assign(out, MULTIPLY(r, (x, other)))


@operator("kron")
def kron(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    dims = zip_longest(reversed(x.shape), reversed(other.shape), fillvalue=1)
    r.assign(out, TensorType(common_dtype(r, (x, other)), [a * b for a, b in dims][::-1]))


@operator("linalg_cross")
def linalg_cross(r: Reporter, x: Tensor, other: Tensor, out: Tensor, *, dim: int = -1) -> None:
    axis = r.axis(dim, r.same_rank(x, other))
    for each in (x, other):
        r.assert_eq(each.shape[axis], 3, "the vectors have 3 elements")
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, other), r.broadcast(x.shape, other.shape)))


@operator("cross")
def cross(r: Reporter, x: Tensor, other: Tensor, out: Tensor, *, dim: int) -> None:
    linalg_cross(r, x, other, out, dim=dim)


@operator("linalg_vecdot")
def vecdot(r: Reporter, x: Tensor, y: Tensor, out: Tensor, *, dim: int = -1) -> None:
    if x.rank == y.rank == 1:
        shape = _product(r, x, y, (1, 1))
    else:
        shape = layout.reduce(r, r.broadcast(x.shape, y.shape), [dim], keep=False)
    r.assign(out, TensorType(one_dtype(r, INEXACT, x, y), shape))


@operator("_grouped_mm")
def grouped_mm(
    r: Reporter, x: Tensor, mat2: Tensor, offs: Tensor | None, out: Tensor, *, out_dtype: DType | None = None
) -> None:
    """An operand without an axis of groups is cut into them at the offsets."""
    r.require({x.rank, mat2.rank} <= {2, 3}, "the operands have 2 or 3 axes")
    r.require((offs is None) == (x.rank == mat2.rank == 3), "offsets are given for an operand with 2 axes")
    groups = r.shape(offs, 1) if offs else x.shape[:1]
    for each in (x, mat2):
        if each.rank == 3:
            r.assert_eq(each.shape[0], groups[0], "the operands have the same groups")
    r.gap("its offsets and strides are not checked", on=...)
    shape = multiplied(r, x.shape[-2:], mat2.shape[-2:])
    r.assign(out, TensorType(out_dtype or x.dtype, groups + shape if x.rank == mat2.rank else shape))


@operator("bilinear")
def bilinear(r: Reporter, input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None, out: Tensor) -> None:
    """[..., m] and [..., n] with [out, m, n] -> [..., out]."""
    features, *widths = r.shape(weight, 3)
    require_filled(r, widths, "the inputs have features")
    for each, width in zip((input1, input2), widths, strict=True):
        layout.same_shape(r, each.shape, (*input1.shape[:-1], width), "the inputs have one batch, and fit the weight")
    if bias is not None:
        layout.same_shape(r, bias.shape, (features,), "there is one bias for each output")
    r.assign(out, TensorType(one_dtype(r, NUMERIC, input1, input2, weight, bias), (*input1.shape[:-1], features)))


@operator("einsum")
def einsum(r: Reporter, tensors: Sequence[Tensor], out: Tensor, *, equation: str) -> None:
    """Axes under an ellipsis that the output leaves out are summed."""
    r.require(bool(tensors), "there is an operand")
    shapes, (inputs, arrow, output) = [each.shape for each in tensors], equation.partition("->")
    if arrow and "..." not in output:
        labels = len(output.replace(" ", ""))
        shape = summed(r, f"{inputs}->{output}...", shapes)[:labels]
    else:
        shape = summed(r, equation, shapes)
    dtype = common_dtype(r, tensors)
    if any(each.dtype is not dtype for each in tensors):
        r.gap("its operands differ in dtype, which only some products allow")
    # Integers are widened by a sum of one operand, but not by a product of two.
    r.assign(out, TensorType(dtype if dtype.kind in INEXACT.kinds or dtype is INDEX else None, shape))


def _give_in_place(r: Reporter, out: Tensor, x: Tensor, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> None:
    layout.same_shape(r, x.shape, _product(r, a, b, ranks), "the tensor that is written has the product's shape")
    r.assign(out, x.like(one_dtype(r, NUMERIC, x, a, b)))


@operator("addmm_")
def addmm_in_place(r: Reporter, x: Tensor, mat1: Tensor, mat2: Tensor, out: Tensor) -> None:
    _give_in_place(r, out, x, mat1, mat2, (2, 2))


@operator("baddbmm_")
def baddbmm_in_place(r: Reporter, x: Tensor, batch1: Tensor, batch2: Tensor, out: Tensor) -> None:
    _give_in_place(r, out, x, batch1, batch2, (3, 3))
