"""Operators that move, add, drop, repeat or join axes."""

from collections.abc import Sequence

from relsolve import Cond, Dim, DType, Reporter, Shape, Tensor, TensorType, Type, if_else, product

from ..rules import layout
from ..rules.reshape import reshape as reshaped
from ..values import moves
from .common import Axes, axes_of, axis_of, common_dtype, converted, give_undecided, operand, operator, sizes


@operator("view view_copy reshape _unsafe_view _reshape_copy _reshape_alias")
def view(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    size: Sequence[Dim] = (),
    shape: Sequence[Dim] = (),
    stride: Sequence[Dim] = (),
    dtype: DType | None = None,
) -> None:
    """Strides are not followed, so a view is taken to be possible wherever a reshape is."""
    if dtype is None:
        r.assign(out, moves.reshape(x, r.once(reshaped, x.shape, tuple(size or shape))))
        return
    dims, bits = x.shape, r.known_dtype(x).bits
    if bits != dtype.bits:
        r.require(x.rank >= 1, "a tensor without axes keeps the size of its element")
        r.assert_eq(dims[-1] * bits % dtype.bits, 0, "the last axis holds whole elements of the new dtype")
        dims = (*dims[:-1], dims[-1] * bits // dtype.bits)
    r.assign(out, TensorType(dtype, dims))


@operator("view_as reshape_as")
def view_as(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    view(r, x, out, size=other.shape)


@operator("flatten ravel")
def flatten(r: Reporter, x: Tensor, out: Tensor, *, start_dim: int = 0, end_dim: int = -1) -> None:
    first, last = axis_of(r, x, start_dim), axis_of(r, x, end_dim)
    r.require(first <= last, "the first axis is not after the last")
    merged = r.simplify(product(x.shape[first : last + 1]))
    r.assign(out, moves.reshape(x, (*x.shape[:first], merged, *x.shape[last + 1 :])))


@operator("unflatten")
def unflatten(r: Reporter, x: Tensor, out: Tensor, *, dim: int, sizes: Sequence[Dim]) -> None:
    axis = r.axis(dim, x.rank)
    r.require(len(sizes) >= 1, "a size is given")
    r.assign(out, moves.reshape(x, layout.replaced(x.shape, axis, *reshaped(r, (x.shape[axis],), sizes))))


@operator("unsqueeze unsqueeze_ unsqueeze_copy")
def unsqueeze(r: Reporter, x: Tensor, out: Tensor, *, dim: int) -> None:
    r.assign(out, moves.reshape(x, layout.unsqueeze(r, x.shape, (dim,))))


@operator("squeeze squeeze_ squeeze_copy")
def squeeze(r: Reporter, x: Tensor, out: Type, *, dim: Axes | None = None) -> None:
    """Of the axes that are named, those of size 1 are dropped."""
    dropped = []
    for axis in range(x.rank) if dim is None else axes_of(r, x, dim):
        is_one = r.decide(x.shape[axis] == 1)
        if isinstance(is_one, Cond):
            give_undecided(r, out, is_one)
            return
        dropped += [axis] * is_one
    r.assign(out, moves.reshape(x, layout.reduce(r, x.shape, dropped, keep=False)))


@operator("permute permute_copy")
def permute(r: Reporter, x: Tensor, out: Tensor, *, dims: Sequence[int]) -> None:
    order = [axis_of(r, x, dim) for dim in dims]
    r.assign(out, moves.transpose(x, layout.transpose(r, x.shape, order), order))


@operator("transpose transpose_ transpose_copy swapdims swapdims_")
def transpose(r: Reporter, x: Tensor, out: Tensor, *, dim0: int, dim1: int) -> None:
    first, second = axis_of(r, x, dim0), axis_of(r, x, dim1)
    permute(r, x, out, dims=[{first: second, second: first}.get(axis, axis) for axis in range(x.rank)])


@operator("t t_ t_copy matrix_H")
def t(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.require(x.rank <= 2, "the operand has at most 2 axes")
    transpose(r, x, out, dim0=0, dim1=-1)


@operator("expand expand_copy broadcast_to")
def expand(r: Reporter, x: Tensor, out: Tensor, *, size: Sequence[Dim]) -> None:
    """A size of -1 leaves its axis as it is."""
    added = len(size) - x.rank
    r.require(added >= 0, "there is a size for each axis")
    kept = [
        goal if r.least(goal) >= 0 else if_else(r.decide(goal == -1), dim, goal)
        for dim, goal in zip(x.shape, size[added:], strict=True)
    ]
    shape = sizes(r, (*size[:added], *kept))
    layout.broadcast_to(r, x.shape, shape, "only an axis of size 1 is expanded")
    r.assign(out, moves.broadcast(x, shape))


@operator("expand_as")
def expand_as(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    expand(r, x, out, size=other.shape)


def with_rank(x: Tensor, rank: int) -> Tensor:
    """`x` with at least so many axes, by new ones of size 1 in front."""
    return operand(moves.reshape(x, (1,) * (rank - x.rank) + x.shape))


@operator("repeat")
def repeat(r: Reporter, x: Tensor, out: Tensor, *, repeats: Sequence[Dim]) -> None:
    r.require(len(repeats) >= x.rank, "there is a count for each axis")
    x, counts = with_rank(x, len(repeats)), sizes(r, repeats)
    r.assign(out, moves.tile(x, tuple([dim * count for dim, count in zip(x.shape, counts, strict=True)]), counts))


@operator("cat concat concatenate")
def cat(r: Reporter, tensors: Sequence[Tensor], out: Tensor, *, dim: int = 0) -> None:
    """An empty vector may be joined to tensors of any rank, along any axis."""
    r.require(len(tensors) >= 1, "there is a tensor to join")
    r.require(all(each.rank for each in tensors), "operands are not scalars")
    dtype = common_dtype(r, tensors)
    parts = list(tensors)
    if dim not in (0, -1) or any(each.rank > 1 for each in tensors):
        parts = [each for each in tensors if each.rank > 1]
        for each in tensors:
            if each.rank == 1:
                r.assert_eq(each.shape[0], 0, "ranks agree")
    if not parts:
        r.assign(out, TensorType(dtype, (0,)))
        return
    shape: Shape = layout.concat(r, [each.shape for each in parts], dim)
    r.assign(out, moves.concat([converted(r, each, dtype) for each in parts], shape, dim))


@operator("stack")
def stack(r: Reporter, tensors: Sequence[Tensor], out: Tensor, *, dim: int = 0) -> None:
    r.require(len(tensors) >= 1, "there is a tensor to join")
    dtype, shape = common_dtype(r, tensors), layout.stack(r, [each.shape for each in tensors], dim)
    r.assign(out, moves.concat([converted(r, each, dtype) for each in tensors], shape, dim))
