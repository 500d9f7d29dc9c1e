"""Moving, joining and repeating elements."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Literal, TypeAlias

from relsolve import Dim, Reporter, Shape, Tensor, TensorType, TupleType, Type, product, total

from ..checks import ANYTHING, INTEGER, give, is_followed
from ..rules import layout, reshape as reshaping
from ..rules.slicing import slice_axis
from ..rules.splitting import piece
from ..values import moves
from .common import Axes, Dims, Number, axes_of, common_dtype, listed, operator, rearranged, sizes

_MOST_RESULTS = 10_000

PadMode: TypeAlias = Literal[
    "constant", "edge", "empty", "linear_ramp", "maximum", "mean", "median", "minimum", "reflect", "symmetric", "wrap"
]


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
    count = _result_count(r, out, x.shape[axis], "there is one result for each slice")
    r.assign(out, TupleType([TensorType(x.dtype, layout.replaced(x.shape, axis))] * count))


def _result_count(r: Reporter, out: Type, wanted: Dim, label: str) -> int:
    """How many results there are, once `wanted` is a known number or their use tells."""
    stated = r.resolve(out)
    if isinstance(stated, TupleType):
        r.assert_eq(wanted, len(stated.fields), label)
    count = len(stated.fields) if isinstance(stated, TupleType) else r.constant(wanted)
    if count is None:
        r.wait()
    if count > _MOST_RESULTS:
        r.refuse("too-large", f"it has at most {_MOST_RESULTS} results", f"it has {count}")
    return count


@operator("split")
def split(r: Reporter, x: Tensor, out: Type, *, indices_or_sections: Dims, axis: int = 0) -> None:
    """A tuple of so many equal sections, or of the pieces between the indices."""
    axis = r.axis(axis, x.rank)
    whole = x.shape[axis]
    if isinstance(indices_or_sections, Sequence):
        cuts = [slice_axis(r, whole, start, stop, 1) for start, stop in pairwise([None, *indices_or_sections, None])]
    else:
        r.require(indices_or_sections >= 1, "there is a section")
        count = _result_count(r, out, indices_or_sections, "there is one result for each section")
        r.assert_eq(whole % count, 0, "the axis divides into equal sections")
        length = r.simplify(whole // count)
        cuts = [(section * length, length) for section in range(count)]
    r.assign(out, TupleType([piece(x, axis, first, length) for first, length in cuts]))


@operator("pad")
def pad(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    pad_width: Dim | Sequence[Dims],
    mode: PadMode = "constant",
    constant_values: Number | Sequence[Number | Sequence[Number]] | None = None,
) -> None:
    """`pad_width` broadcasts to a pair of amounts, before and after, for each axis."""
    r.require(mode == "constant" or constant_values is None, '`constant_values` goes with the mode "constant"')

    def shape() -> Shape:
        amounts = _pairs(r, pad_width, r.same_rank(x, out), "pad_width")
        if constant_values is not None:
            _pairs(r, constant_values, x.rank, "constant_values")
        for dim, (before, after) in zip(x.shape, amounts, strict=True):
            r.require((before >= 0) & (after >= 0), "padding is not negative")
            if mode not in ("constant", "empty"):
                r.require((dim >= 1) | (before + after == 0), "there is something to repeat")
        return r.simplify_all([dim + before + after for dim, (before, after) in zip(x.shape, amounts, strict=True)])

    rearranged(r, x, out, shape)


def _pairs(r: Reporter, given: Any, rank: int, name: str) -> list[tuple[Any, Any]]:
    is_nested = isinstance(given, Sequence) and any(isinstance(each, Sequence) for each in given)
    rows: list[Any] = list(given) if is_nested else [listed(given)]
    widths = {len(row) if isinstance(row, Sequence) else 0 for row in rows}
    r.require(widths in ({1}, {2}) and len(rows) in (1, rank), f"`{name}` is a number, a pair, or a pair for each axis")
    return [(row[0], row[-1]) for row in (rows * rank if len(rows) == 1 else rows)]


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
