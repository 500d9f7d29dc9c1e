"""Operators that gather elements by a tensor of indices, or write elements to such places."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, Type, product, same

from ..checks import FLOATING, INEXACT
from ..rules import layout
from ..rules.indexing import nonzero_count, within_axis
from ..values import computed, moves
from ..values.elements import extent
from .common import (
    INDEX,
    axis_of,
    common_dtype,
    give_all,
    is_empty,
    length_along,
    operand,
    operator,
    require_dtype,
    require_filled,
    tensor,
)
from .functions import result_shape
from .indexing import MASKS, indexed_shape, selected, sliced
from .storing import require_storable

_MAX_MODE = 2


def _require_indices(
    r: Reporter, index: Tensor, length: Dim, unless_empty: Shape = (), *, from_back: bool = False
) -> None:
    require_dtype(r, index, "indices are", INDEX, DType.INT32)
    within_axis(r, index, length, unless_empty, from_back=from_back)


def _fits_in(r: Reporter, index: Tensor, other: Tensor, free_axis: int | None, label: str) -> None:
    """Unless there are no indices, they have the rank of `other`, and no longer axes but for one."""
    needs, has, none = index.shape or (1,), other.shape or (1,), is_empty(index.shape)
    r.require((len(needs) == len(has)) | none, "the indices have the rank of the other operands")
    for axis, (need, have) in enumerate(zip(needs, has, strict=False)):
        if axis != free_axis:
            r.require((need <= have) | none, label, (need, have), (axis, axis))


def _along_axis(r: Reporter, x: Tensor, index: Tensor, dim: int) -> None:
    _fits_in(r, index, x, axis_of(r, x, dim), "off the axis, the indices are no longer than the data")
    if not r.proves(is_empty(index.shape)):
        _require_indices(r, index, length_along(r, x, dim))


@operator("gather")
def gather(r: Reporter, x: Tensor, index: Tensor, out: Tensor, *, dim: int) -> None:
    _along_axis(r, x, index, dim)
    r.assign(out, moves.take(x, index.shape, index, 0) if x.rank == 1 else moves.pick(x, index.shape))


@operator("scatter scatter_ scatter_add scatter_add_ scatter_reduce scatter_reduce_")
def scatter(
    r: Reporter, x: Tensor, index: Tensor, src: Tensor | None, value: Tensor | None, out: Tensor, *, dim: int
) -> None:
    _along_axis(r, x, index, dim)
    require_storable(r, value, r.known_dtype(x), unless=is_empty(index.shape))
    if src is not None:
        r.same_dtype(x, src)
        _fits_in(r, index, src, None, "the indices are no longer than the source")
    r.assign(out, x.like())


@operator("take_along_dim")
def take_along_dim(r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, dim: int | None = None) -> None:
    """Off the axis, the operands broadcast. Without an axis, both are flattened."""
    require_dtype(r, indices, "indices are", INDEX)
    if dim is None:
        shape: Shape = (product(indices.shape),)
        within_axis(r, indices, product(x.shape), from_back=False)
    else:
        axis = r.axis(dim, r.same_rank(x, indices))
        shape = r.broadcast(layout.replaced(x.shape, axis, 1), indices.shape)
        # Torch takes these indices modulo the length.
        r.require((x.shape[axis] >= 1) | is_empty(shape), "the indices are within the axis")
    r.assign(out, moves.pick(x, shape))


@operator("take")
def take(r: Reporter, x: Tensor, index: Tensor, out: Tensor) -> None:
    require_dtype(r, index, "indices are", INDEX)
    within_axis(r, index, product(x.shape))
    r.assign(out, moves.pick(x, index.shape))


@operator("put put_")
def put(r: Reporter, x: Tensor, index: Tensor, source: Tensor, out: Tensor, *, accumulate: bool = False) -> None:
    require_dtype(r, index, "indices are", INDEX)
    r.assert_eq(product(index.shape), product(source.shape), "there is one element for each index")
    within_axis(r, index, product(x.shape))
    r.assign(out, x.like(r.same_dtype(x, source)))


def _rows(
    r: Reporter, x: Tensor, dim: int, index: Tensor, unless_empty: Shape = (), *, from_back: bool = False
) -> Shape:
    """The shape of the slices at a vector of indices."""
    r.require(index.rank <= 1, "the indices are a vector")
    _require_indices(r, index, length_along(r, x, dim), unless_empty, from_back=from_back)
    return x.shape and layout.replaced(x.shape, axis_of(r, x, dim), product(index.shape))


@operator("index_select")
def index_select(r: Reporter, x: Tensor, index: Tensor, out: Tensor, *, dim: int) -> None:
    shape = _rows(r, x, dim, index)
    if not shape:
        r.assert_eq(product(index.shape), 1, "a scalar has one index")
    r.assign(out, moves.take(x, shape, index, axis_of(r, x, dim)) if shape else x.like())


def _written(r: Reporter, x: Tensor, index: Tensor, source: Tensor, rows: Shape) -> TensorType:
    wanted = rows or (product(index.shape),)
    layout.same_shape(r, source.shape or (1,), wanted, "the source has one slice for each index")
    return x.like(r.same_dtype(x, source))


@operator("index_add index_add_")
def index_add(r: Reporter, x: Tensor, index: Tensor, source: Tensor, out: Tensor, *, dim: int) -> None:
    r.assign(out, _written(r, x, index, source, _rows(r, x, dim, index, x.shape if x.rank > 1 else ())))


@operator("index_reduce index_reduce_")
def index_reduce(r: Reporter, x: Tensor, index: Tensor, source: Tensor, out: Tensor, *, dim: int) -> None:
    r.assign(out, _written(r, x, index, source, _rows(r, x, dim, index)))


@operator("index_copy index_copy_")
def index_copy(r: Reporter, x: Tensor, index: Tensor, source: Tensor, out: Tensor, *, dim: int) -> None:
    require_dtype(r, index, "indices are", INDEX)
    r.assign(out, _written(r, x, index, source, _rows(r, x, dim, index, layout.replaced(x.shape, axis_of(r, x, dim)))))


@operator("index_fill index_fill_")
def index_fill(r: Reporter, x: Tensor, index: Tensor, value: Tensor, out: Tensor, *, dim: int) -> None:
    r.shape(value, 0, "the value is a scalar")
    require_storable(r, value, r.known_dtype(x))
    require_dtype(r, index, "indices are", INDEX)
    _rows(r, x, dim, index, layout.replaced(x.shape, axis_of(r, x, dim)), from_back=True)
    r.assign(out, x.like())


@operator("index_put index_put_ _index_put_impl_ _unsafe_index_put")
def index_put(
    r: Reporter, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, out: Tensor, *, accumulate: bool = False
) -> None:
    places = indexed_shape(r, x, indices)
    layout.broadcast_to(r, values.shape, places, "the values broadcast to the places that are written")
    # One value under one mask is written by `masked_fill_`, which converts it.
    masks = [each.dtype in MASKS for each in indices if each is not None]
    if not values.weak and not (masks == [True] and same(product(values.shape), 1)):
        r.same_dtype(x, values)
    r.assign(out, x.like())


@operator("slice_scatter")
def slice_scatter(
    r: Reporter,
    x: Tensor,
    src: Tensor,
    out: Tensor,
    *,
    dim: int = 0,
    start: Dim | None = None,
    end: Dim | None = None,
    step: int = 1,
) -> None:
    layout.same_shape(r, src.shape, sliced(r, x, dim, start, end, step).shape, "the source has the slice's shape")
    r.assign(out, x.like())


@operator("select_scatter")
def select_scatter(r: Reporter, x: Tensor, src: Tensor, out: Tensor, *, dim: int, index: Dim) -> None:
    layout.same_shape(r, src.shape, selected(r, x, dim, index).shape, "the source has the slice's shape")
    r.assign(out, x.like())


@operator("masked_select")
def masked_select(r: Reporter, x: Tensor, mask: Tensor, out: Tensor) -> None:
    require_dtype(r, mask, "the mask is", DType.BOOL)
    spread = moves.broadcast(mask, r.broadcast(x.shape, mask.shape))
    r.assign(out, moves.pick(x, (nonzero_count(r, operand(spread)),)))


def _masked_scatter(name: str, *, in_place: bool) -> None:
    @operator(name)
    def rule(r: Reporter, x: Tensor, mask: Tensor, source: Tensor, out: Tensor) -> None:
        require_dtype(r, mask, "the mask is", DType.BOOL)
        shape = result_shape(r, (x, mask), in_place)
        if not r.proves(product(source.shape) >= product(shape)):
            taken = nonzero_count(r, operand(moves.broadcast(mask, shape)))
            r.require(taken <= product(source.shape), "the source has an element for each place")
        r.assign(out, TensorType(r.same_dtype(x, source), shape))


_masked_scatter("masked_scatter", in_place=False)
_masked_scatter("masked_scatter_", in_place=True)


@operator("one_hot")
def one_hot(r: Reporter, x: Tensor, out: Tensor, *, num_classes: Dim = -1) -> None:
    """Without a number of classes, the greatest index gives it."""
    require_dtype(r, x, "indices are", INDEX)
    if same(num_classes, -1):
        require_filled(r, x.shape, "there is an index to count the classes by")
        ends = extent(x)
        num_classes = ends[1] + 1 if ends else r.opaque(at_least=1)
    r.require_at_least(num_classes, 1, "there is a class")
    within_axis(r, x, num_classes, from_back=False)
    r.assign(out, computed.between(INDEX, (*x.shape, num_classes), 0, 1))


@operator("embedding_bag _embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    r: Reporter,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    per_sample_weights: Tensor | None,
    out: Type,
    *,
    mode: int = 0,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> None:
    """The other results serve the backward pass, and their sizes depend on the kernel that runs."""
    (rows, width), (bags,) = r.shape(weight, 2, "the table is a matrix"), r.shape(offsets, 1)
    FLOATING.check(r, r.known_dtype(weight))
    _require_indices(r, indices, rows)
    r.gap("its offsets are not checked", on=...)
    r.require_at_least(bags, int(include_last_offset), "the last offset is given")
    if per_sample_weights is not None:
        r.same_dtype(weight, per_sample_weights)
        layout.same_shape(r, per_sample_weights.shape, indices.shape, "there is one weight for each index")
    dtype, is_max = common_dtype(r, (indices, offsets)), mode == _MAX_MODE
    result = tensor(weight.dtype, (bags - int(include_last_offset), width))
    kept = [tensor(dtype, (r.opaque(),)) for _ in range(3)]
    give_all(r, out, result, *kept[:2], result.like(dtype) if is_max else kept[2])


@operator("embedding_renorm_")
def embedding_renorm(
    r: Reporter, x: Tensor, indices: Tensor, out: Tensor, *, max_norm: float, norm_type: float
) -> None:
    _require_indices(r, indices, r.shape(x, 2, "the table is a matrix")[0], from_back=True)
    if r.known_dtype(x).kind not in INEXACT.kinds:
        r.gap("it takes the norms of integers, which fails if there is an index")
    r.assign(out, x.like())
