"""Operators that move, add, drop or repeat axes."""

from collections.abc import Sequence

from relsolve import Cond, Dim, DType, Reporter, Tensor, TensorType, Type, if_else, product, total

from ..rules import layout
from ..rules.reshape import reshape as reshaped
from ..values import moves
from .common import Axes, Dims, as_tuple, axes_of, axis_of, give_undecided, is_empty, operand, operator, sizes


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
    """Types have no strides, so it is left to the front end to ask more of a view than of a reshape."""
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


@operator("swapaxes swapaxes_")
def swapaxes(r: Reporter, x: Tensor, out: Tensor, *, axis0: int, axis1: int) -> None:
    transpose(r, x, out, dim0=axis0, dim1=axis1)


@operator("mT mH adjoint")
def matrix_transpose(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.require(x.rank != 1, "the operand is not a vector")
    transpose(r, x, out, dim0=-2 if x.rank else 0, dim1=-1)


@operator("numpy_T")
def reverse_axes(r: Reporter, x: Tensor, out: Tensor) -> None:
    permute(r, x, out, dims=range(x.rank)[::-1])


@operator("movedim moveaxis")
def movedim(r: Reporter, x: Tensor, out: Tensor, *, source: Axes, destination: Axes) -> None:
    r.require(len(as_tuple(source)) == len(as_tuple(destination)), "there is one destination for each axis")
    moved = dict(zip(axes_of(r, x, destination), axes_of(r, x, source), strict=True))
    others = (axis for axis in range(x.rank) if axis not in moved.values())
    permute(r, x, out, dims=[moved[axis] if axis in moved else next(others) for axis in range(x.rank)])


@operator("flip")
def flip(r: Reporter, x: Tensor, out: Tensor, *, dims: Sequence[int]) -> None:
    r.assign(out, moves.slice_(x, x.shape, {axis: (x.shape[axis] - 1, -1) for axis in axes_of(r, x, dims)}))


@operator("flipud")
def flipud(r: Reporter, x: Tensor, out: Tensor) -> None:
    flip(r, x, out, dims=[r.axis(0, x.rank)])


@operator("fliplr")
def fliplr(r: Reporter, x: Tensor, out: Tensor) -> None:
    flip(r, x, out, dims=[r.axis(1, x.rank)])


@operator("roll")
def roll(r: Reporter, x: Tensor, out: Tensor, *, shifts: Dims, dims: Axes = ()) -> None:
    r.require(len(as_tuple(shifts)) == max(len(as_tuple(dims)), 1), "there is one shift for each axis")
    for dim in as_tuple(dims):
        r.require((-x.rank <= dim < x.rank) | is_empty(x.shape), f"axis {dim} is within rank {x.rank}")
    r.assign(out, moves.pick(x, x.shape))


@operator("rot90")
def rot90(r: Reporter, x: Tensor, out: Tensor, *, k: int = 1, dims: Sequence[int] = (0, 1)) -> None:
    r.require(len(dims) == 2, "two axes are given")
    first, second = layout.distinct_axes(r, dims, x.rank)
    transpose(r, operand(moves.pick(x, x.shape)), out, dim0=first, dim1=second if k % 2 else first)


@operator("tile")
def tile(r: Reporter, x: Tensor, out: Tensor, *, dims: Sequence[Dim]) -> None:
    repeat(r, x, out, repeats=(*[1] * (x.rank - len(dims)), *dims))


@operator("as_strided as_strided_ as_strided_copy")
def as_strided(
    r: Reporter, x: Tensor, out: Tensor, *, size: Sequence[Dim], stride: Sequence[Dim], storage_offset: Dim = 0
) -> None:
    r.require(len(size) == len(stride), "there is one stride for each axis")
    shape, steps = sizes(r, size), sizes(r, (*stride, storage_offset))
    last = total([(dim - 1) * step for dim, step in zip(shape, steps, strict=False)]) + storage_offset
    if not r.proves((last < product(x.shape)) | is_empty(shape)):
        r.gap("it may reach past its storage")
    r.assign(out, TensorType(x.dtype, shape))


@operator("resize resize_")
def resize(r: Reporter, x: Tensor, out: Tensor, *, size: Sequence[Dim]) -> None:
    r.assign(out, TensorType(x.dtype, sizes(r, size)))


@operator("resize_as resize_as_")
def resize_as(r: Reporter, x: Tensor, the_template: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(x.dtype, the_template.shape))
