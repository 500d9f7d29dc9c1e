"""Moving, joining and repeating elements."""

from collections.abc import Callable, Sequence

from relsolve import Dim, Reporter, Shape, Tensor, TensorType, TupleType, Type, product, total

from ..checks import ANYTHING, INTEGER, give, is_followed
from ..rules import layout, reshape as reshaping
from ..values import moves
from .common import Axes, Dims, axes_of, common_dtype, listed, operator, rearranged, sizes

MOST_RESULTS = 10_000


@operator("reshape")
def reshape(r: Reporter, x: Tensor, out: Tensor, *, shape: Dims, copy: bool | None = None) -> None:
    """The same elements in another shape, where one -1 takes what is left."""
    target: Shape = listed(shape)
    if not x.ranked:
        free = [r.fresh_dim() if not r.proves(dim >= 0) else dim for dim in target]
        r.assign(out, TensorType(x.dtype, free))
    r.assign(out, moves.reshape(x, reshaping.reshape(r, x.shape, target)))


def _joined(r: Reporter, arrays: Sequence[Tensor], out: Tensor, shape: Callable[[], Shape], axis: int) -> None:
    move = (lambda dims: moves.concat(arrays, dims, axis)) if is_followed(arrays) else None
    give(r, out, lambda: common_dtype(r, arrays, ANYTHING), shape, move)


@operator("concat")
def concat(r: Reporter, arrays: Sequence[Tensor], out: Tensor, *, axis: int | None = 0) -> None:
    """Lengths add along `axis`; with `None`, the operands are flattened first."""
    r.require(len(arrays) >= 1, "there is an operand")

    def shape() -> Shape:
        if axis is None:
            return (total([product(each.shape) for each in arrays]),)
        if not all(each.ranked for each in arrays):
            r.same_rank(*arrays, out)
        return layout.concat(r, [each.shape for each in arrays], axis)

    _joined(r, arrays, out, shape, axis or 0)


@operator("stack")
def stack(r: Reporter, arrays: Sequence[Tensor], out: Tensor, *, axis: int = 0) -> None:
    """Equal shapes, joined along a new axis."""
    r.require(len(arrays) >= 1, "there is an operand")

    def shape() -> Shape:
        r.same_rank(*arrays)
        return layout.stack(r, [each.shape for each in arrays], axis)

    _joined(r, arrays, out, shape, axis)


@operator("unstack")
def unstack(r: Reporter, x: Tensor, out: Type, *, axis: int = 0) -> None:
    """A tuple of the slices along `axis`, once its length is a known number."""
    axis = r.axis(axis, x.rank)
    stated = r.resolve(out)
    if isinstance(stated, TupleType):
        r.assert_eq(x.shape[axis], len(stated.fields), "there is one result for each slice")
    count = len(stated.fields) if isinstance(stated, TupleType) else r.constant(x.shape[axis])
    if count is None:
        r.wait()
    if count > MOST_RESULTS:
        r.refuse("too-large", f"it has at most {MOST_RESULTS} results", f"it has {count}")
    r.assign(out, TupleType([TensorType(x.dtype, layout.replaced(x.shape, axis))] * count))


@operator("broadcast_to")
def broadcast_to(r: Reporter, x: Tensor, out: Tensor, *, shape: Dims) -> None:
    """The result has exactly this shape."""
    target = sizes(r, shape)
    if not x.ranked:
        r.assign(out, TensorType(x.dtype, target))
    layout.broadcast_to(r, x.shape, target)
    r.assign(out, moves.broadcast(x, target))


@operator("broadcast_arrays")
def broadcast_arrays(r: Reporter, arrays: Sequence[Tensor], out: Type) -> None:
    """Each operand in the shape that all broadcast to."""
    shape = r.broadcast((), *[each.shape for each in arrays])
    r.assign(out, TupleType([moves.broadcast(each, shape) for each in arrays]))


@operator("expand_dims")
def expand_dims(r: Reporter, x: Tensor, out: Tensor, *, axis: Axes = 0) -> None:
    """A 1 at each axis."""
    rearranged(r, x, out, lambda: layout.unsqueeze(r, x.shape, listed(axis)), moves.reshape)


@operator("squeeze")
def squeeze(r: Reporter, x: Tensor, out: Tensor, *, axis: Axes) -> None:
    """Without these axes, which have size 1."""
    rearranged(r, x, out, lambda: layout.squeeze(r, x.shape, axes_of(r, x, axis)), moves.reshape)


@operator("permute_dims")
def permute_dims(r: Reporter, x: Tensor, out: Tensor, *, axes: Sequence[int]) -> None:
    """Axis `i` of the result is axis `axes[i]`."""
    shape = r.shape(x, len(axes), "the permutation names each axis once")
    order = [r.axis(axis, len(shape)) for axis in axes]
    r.assign(out, moves.transpose(x, layout.transpose(r, shape, order), order))


@operator("moveaxis")
def moveaxis(r: Reporter, x: Tensor, out: Tensor, *, source: Axes, destination: Axes) -> None:
    """Some axes go to new places; the others keep their order."""

    def shape() -> Shape:
        r.same_rank(x, out)
        moved, places = axes_of(r, x, source), axes_of(r, x, destination)
        r.require(len(moved) == len(places), "each source has one destination")
        order = [axis for axis in range(x.rank) if axis not in moved]
        for place, axis in sorted(zip(places, moved, strict=True)):
            order.insert(place, axis)
        return layout.transpose(r, x.shape, order)

    rearranged(r, x, out, shape)


@operator("flip")
def flip(r: Reporter, x: Tensor, out: Tensor, *, axis: Axes | None = None) -> None:
    """The same shape."""
    r.assign(out, x.like())
    if axis is not None:
        axes_of(r, x, axis)


@operator("roll")
def roll(r: Reporter, x: Tensor, out: Tensor, *, shift: Dims, axis: Axes | None = None) -> None:
    """The same shape."""
    r.assign(out, x.like())
    if axis is not None:
        axes: tuple[int, ...] = listed(axis)
        r.broadcast((len(listed(shift)),), (len(axes),), label="there is one shift for each axis, or one for all")
        for each in axes:
            r.axis(each, x.rank)


@operator("tile")
def tile(r: Reporter, x: Tensor, out: Tensor, *, repetitions: Dims) -> None:
    """Each axis repeated as a whole. The shorter of the shape and the repetitions gains leading 1s."""
    counts = sizes(r, repetitions)

    def shape() -> Shape:
        missing = len(counts) - x.rank
        return tuple([a * b for a, b in zip((1,) * missing + x.shape, (1,) * -missing + counts, strict=True)])

    rearranged(r, x, out, shape, moves.tile, counts)


@operator("repeat")
def repeat(r: Reporter, x: Tensor, repeats: Tensor, out: Tensor, *, axis: int | None = None) -> None:
    """Each element repeated: all equally often, or as a vector says. With no axis, the operand is flattened first."""

    def shape() -> Shape:
        before = (product(x.shape),) if axis is None else x.shape
        position = r.axis(axis or 0, len(before))
        return layout.replaced(before, position, _repeated_length(r, before[position], repeats))

    rearranged(r, x, out, shape)
    INTEGER.check(r, r.known_dtype(repeats), "the counts are")


def _repeated_length(r: Reporter, size: Dim, repeats: Tensor) -> Dim:
    layout.broadcast_to(r, repeats.shape, (size,), "there is one count for each element, or one for all")
    counts = repeats.values
    if counts is None or any(count is None for count in counts):
        r.gap("a count may be negative", on=[repeats])
        return 0 if r.proves(size == 0) else r.opaque()
    for count in counts:
        r.require((count >= 0) | (size == 0), "no count is negative")
    return size * counts[0] if len(counts) == 1 else total(counts)
