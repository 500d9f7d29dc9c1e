"""Sorting, searching, and operators whose sizes depend on the elements."""

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, Type, if_else, product, same, total

from ..checks import FLOATING, INTEGER, REAL, REAL_OR_BOOL
from ..rules import layout
from ..rules.indexing import distinct_count, within_axis
from ..values import computed, moves
from ..values.elements import extent, integers
from .common import (
    INDEX,
    Number,
    axis_of,
    give_all,
    is_empty,
    length_along,
    one_dtype,
    operand,
    operator,
    require_dtype,
    require_filled,
    sizes,
    tensor,
)
from .reductions import places_along, reduced


def _give_with_indices(r: Reporter, out: Type, x: Tensor, dim: int, shape: Shape) -> None:
    one_dtype(r, REAL_OR_BOOL, x)
    give_all(r, out, moves.pick(x, shape), places_along(r, x, dim, shape))


@operator("sort cummax cummin")
def sort(r: Reporter, x: Tensor, out: Type, *, dim: int = -1) -> None:
    _give_with_indices(r, out, x, dim, x.shape)


@operator("argsort")
def argsort(r: Reporter, x: Tensor, out: Tensor, *, dim: int = -1) -> None:
    one_dtype(r, REAL_OR_BOOL, x)
    r.assign(out, places_along(r, x, dim, x.shape))


@operator("msort")
def msort(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like(one_dtype(r, REAL_OR_BOOL, x)))


@operator("topk")
def topk(r: Reporter, x: Tensor, out: Type, *, k: Dim, dim: int = -1) -> None:
    length = length_along(r, x, dim)
    one_dtype(r, REAL, x)
    r.require_at_least(k, 0, "k is not negative")
    r.require(k <= length, "the axis has at least k elements", (k, length))
    _give_with_indices(r, out, x, dim, x.shape and layout.replaced(x.shape, axis_of(r, x, dim), k))


@operator("kthvalue mode")
def kthvalue(r: Reporter, x: Tensor, out: Type, *, k: Dim = 1, dim: int = -1, keepdim: bool = False) -> None:
    r.require((k >= 1) & (k <= length_along(r, x, dim)), "the axis has at least k elements")
    _give_with_indices(r, out, x, dim, reduced(r, x, dim, keepdim))


@operator("median nanmedian")
def median(r: Reporter, x: Tensor, out: Type, *, dim: int | None = None, keepdim: bool = False) -> None:
    if dim is None:
        r.assign(out, TensorType(one_dtype(r, REAL, x), ()))
    else:
        kthvalue(r, x, out, dim=dim, keepdim=keepdim)


@operator("quantile nanquantile")
def quantile(
    r: Reporter,
    x: Tensor,
    q: Tensor,
    out: Tensor,
    *,
    dim: int | None = None,
    keepdim: bool = False,
    interpolation: str = "",
) -> None:
    r.require(q.rank <= 1, "the quantiles are a scalar or a vector")
    require_filled(r, x.shape, "the input is not empty")
    dtype = one_dtype(r, FLOATING, x, None if q.weak else q)
    r.gap("its quantiles may not be between 0 and 1", on=...)
    r.assign(out, TensorType(dtype, q.shape + reduced(r, x, dim, keepdim)))


@operator("searchsorted")
def searchsorted(
    r: Reporter, sorted_sequence: Tensor, x: Tensor, sorter: Tensor | None, out: Tensor, *, out_int32: bool = False
) -> None:
    r.require(sorted_sequence.rank >= 1, "the sequence has an axis")
    if sorted_sequence.rank > 1:
        layout.same_shape(r, sorted_sequence.shape[:-1], x.shape[:-1], "there is one sequence for each row")
    if sorter is not None:
        require_dtype(r, sorter, "the sorter is", INDEX)
        layout.same_shape(r, sorter.shape, sorted_sequence.shape, "the sorter has the sequence's shape")
        within_axis(r, sorter, sorted_sequence.shape[-1], from_back=False)
    r.assign(out, computed.between(DType.INT32 if out_int32 else INDEX, x.shape, 0, sorted_sequence.shape[-1]))


@operator("bucketize")
def bucketize(r: Reporter, x: Tensor, boundaries: Tensor, out: Tensor, *, out_int32: bool = False) -> None:
    r.shape(boundaries, 1, "the boundaries are a vector")
    searchsorted(r, boundaries, x, None, out, out_int32=out_int32)


@operator("isin")
def isin(
    r: Reporter,
    elements: Tensor | None,
    element: Tensor | None,
    test_elements: Tensor | None,
    test_element: Tensor | None,
    out: Tensor,
) -> None:
    for each in filter(None, (elements, element, test_elements, test_element)):
        one_dtype(r, REAL, each)
    r.assign(out, TensorType(DType.BOOL, elements.shape if elements else ()))


def _unique(
    r: Reporter, x: Tensor, dim: int | None, has_inverse: bool, has_counts: bool, *, consecutive: bool = False
) -> list[Tensor]:
    """The distinct slices, where each slice went, and how often each occurs. What isn't asked for may be empty."""
    shape, axis = ((product(x.shape),), 0) if dim is None else (x.shape, r.axis(dim, x.rank))
    if dim is not None:
        require_filled(r, layout.replaced(shape, axis), "only the axis is empty")
    count = distinct_count(r, operand(x.like()) if consecutive else x, shape, axis)
    inverse = x.shape if dim is None else (shape[axis],)
    return [
        operand(moves.pick(x, layout.replaced(shape, axis, count))),
        tensor(INDEX, inverse if has_inverse else (0,)),
        tensor(INDEX, (count if has_counts else 0,)),
    ]


@operator("_unique")
def unique_without_counts(r: Reporter, x: Tensor, out: Type, *, return_inverse: bool = False) -> None:
    give_all(r, out, *_unique(r, x, None, return_inverse, False)[:2])


@operator("_unique2")
def unique(r: Reporter, x: Tensor, out: Type, *, return_inverse: bool = False, return_counts: bool = False) -> None:
    give_all(r, out, *_unique(r, x, None, return_inverse, return_counts))


@operator("unique_dim")
def unique_dim(
    r: Reporter, x: Tensor, out: Type, *, dim: int, return_inverse: bool = False, return_counts: bool = False
) -> None:
    give_all(r, out, *_unique(r, x, dim, True, True))


@operator("unique_consecutive")
def unique_consecutive(
    r: Reporter,
    x: Tensor,
    out: Type,
    *,
    dim: int | None = None,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> None:
    along = dim is not None and (x.rank > 1 or dim != 0)
    results = _unique(r, x, dim if along else None, return_inverse or along, return_counts or along, consecutive=True)
    give_all(r, out, *results)


@operator("repeat_interleave")
def repeat_interleave(
    r: Reporter,
    x: Tensor | None,
    repeats: Tensor,
    out: Tensor,
    *,
    dim: int | None = None,
    output_size: Dim | None = None,
) -> None:
    """Without `x`, it repeats the positions of the counts."""
    require_dtype(r, repeats, "the counts are", INDEX, DType.INT32)
    r.require(repeats.rank == 1 or (x is not None and repeats.rank == 0), "the counts are a vector")
    source = x or repeats
    shape, axis = ((product(source.shape),), 0) if dim is None else (source.shape, r.axis(dim, source.rank))
    layout.broadcast_to(r, repeats.shape, (shape[axis],), "there is one count, or one for each slice")
    ends, counts = extent(repeats), integers(repeats)
    if ends is None:
        r.gap("its counts depend on data", on=[repeats])
    else:
        r.require((ends[0] >= 0) | is_empty(repeats.shape), "no count is negative")
    if ends and same(*ends):
        length = shape[axis] * ends[0]
    elif counts:
        length = total(counts)
    else:
        length = r.opaque() if output_size is None else output_size
    if output_size is not None:
        none = r.decide(shape[axis] == 0)
        r.require((length == output_size) | none, "the result has the size that is stated")
        length = if_else(none, 0, output_size)
    result = layout.replaced(shape, axis, length)
    r.assign(out, moves.pick(x, result) if x else computed.between(repeats.dtype, result, 0, shape[0] - 1))


@operator("bincount")
def bincount(r: Reporter, x: Tensor, weights: Tensor | None, out: Tensor, *, minlength: Dim = 0) -> None:
    (count,), (least,) = r.shape(x, 1, "the input is a vector"), sizes(r, (minlength,))
    one_dtype(r, INTEGER, x)
    dtype: DType | None = INDEX
    if weights is not None:
        (given,) = r.shape(weights, 1, "the weights are a vector")
        r.require((given == count) | (count == 0), "there is one weight for each element", (given, count))
        dtype = DType.FLOAT32 if r.known_dtype(weights) is DType.FLOAT32 else DType.FLOAT64
        if r.least(count) < 1 and not r.proves(count >= 1):  # without elements, torch counts in integers
            dtype = INDEX if r.proves(count == 0) else None
    r.gap("its elements may be negative", on=...)
    r.assign(out, TensorType(dtype, (r.opaque(at_least=least),)))


@operator("histc")
def histc(r: Reporter, x: Tensor, out: Tensor, *, bins: Dim = 100, min: Number = 0, max: Number = 0) -> None:
    r.require_at_least(bins, 1, "there is a bin")
    r.gap("its range may not be finite", on=...)
    r.assign(out, TensorType(one_dtype(r, REAL, x), (bins,)))


@operator("nonzero_static")
def nonzero_static(r: Reporter, x: Tensor, out: Tensor, *, size: Dim, fill_value: Dim = -1) -> None:
    r.assign(out, TensorType(INDEX, sizes(r, (size, x.rank))))
