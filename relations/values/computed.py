"""Results whose elements are computed from their operands'. Each function takes the shape that a rule has found."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from relsolve import Dim, DType, Expr, Reporter, Shape, Tensor, TensorType, Unknown, if_else, maximum, minimum, same

from . import numbers, scalars
from .elements import Extent, extent, integers, small_count, spread

Fold = Callable[[Sequence[Dim]], Dim]


def elementwise(
    r: Reporter, compute: scalars.Compute, operands: Sequence[Tensor], dtype: DType | Unknown, shape: Shape
) -> TensorType:
    """One of `scalars` at each position of `shape`, to which the operands broadcast."""
    for each in operands:
        if each.values is None and each.extent is None:
            return TensorType(dtype, shape)
    if not isinstance(dtype, DType):
        return TensorType(dtype, shape)
    columns = [spread(each, shape) for each in operands]
    if None not in columns:
        rows = zip(*columns, strict=True)
        values = [None if any(each is None for each in row) else compute(r, dtype, *row) for row in rows]
        return TensorType(dtype, shape, tuple(values))
    ends = _paired_extents(*operands) if compute in _EXTENTS and dtype.is_integer else None
    return TensorType(dtype, shape, None, ends and _fitting(r, _EXTENTS[compute](r, *ends), dtype))


def _paired_extents(a: Tensor, b: Tensor) -> tuple[Extent, Extent] | None:
    """The operands' extents, if each end of one meets each end of the other."""
    first, second = extent(a), extent(b)
    if first is None or second is None:
        return None
    is_outer = all(same(m, 1) or same(n, 1) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False))
    return (first, second) if is_outer or same(*first) or same(*second) else None


def _product_extent(r: Reporter, a: Extent, b: Extent) -> Extent:
    corners = [m * n for m in a for n in b]
    if (same(*a) or same(*b)) and r.proves((a[0] if same(*a) else b[0]) >= 0):
        return corners[0], corners[-1]
    return minimum(*corners), maximum(*corners)


_EXTENTS: dict[scalars.Compute, Callable[[Reporter, Extent, Extent], Extent]] = {
    scalars.add: lambda r, a, b: (a[0] + b[0], a[1] + b[1]),
    scalars.subtract: lambda r, a, b: (a[0] - b[1], a[1] - b[0]),
    scalars.multiply: _product_extent,
}


def _fitting(r: Reporter, ends: Extent, dtype: DType) -> Extent | None:
    """The extent of a tensor of indices, unless its elements wrap around in `dtype`."""
    fits = dtype in (DType.INT32, DType.INT64) and all(same(numbers.wrapped(r, end, dtype), end) for end in ends)
    return ends if fits else None


def where(r: Reporter, test: Tensor, a: Tensor, b: Tensor, shape: Shape) -> TensorType:
    """Each element from `a` where `test` holds, and otherwise from `b`, which has its dtype."""

    def pick(condition: Any, x: Any, y: Any) -> Any:
        if isinstance(condition, bool):
            return x if condition else y
        if condition is not None and {type(x), type(y)} <= {int, Expr}:
            return r.simplify(if_else(condition, x, y))
        return x if same(x, y) else None

    if test.values is None or small_count(shape) is None:
        return TensorType(a.dtype, shape)
    return TensorType(
        a.dtype, shape, tuple(map(pick, *[spread(each, shape, blanks=True) or () for each in (test, a, b)]))
    )


def clip(r: Reporter, x: Tensor, low: Tensor | None, high: Tensor | None, shape: Shape) -> TensorType:
    """`min(max(x, low), high)`, where the limits that are given have the dtype of `x`."""
    result: Any = x if low or high else TensorType(x.dtype, shape, x.values)
    for compute, limit in ((scalars.greatest, low), (scalars.least, high)):
        if limit is not None:
            result = elementwise(r, compute, (result, limit), x.dtype, shape)
    return result  # type: ignore[no-any-return]


def cast(r: Reporter, x: Tensor, dtype: DType) -> TensorType:
    """The same elements in another dtype."""
    if x.values is not None:
        values = [each if each is None or dtype is x.dtype else numbers.cast(r, each, dtype) for each in x.values]
        return TensorType(dtype, x.shape, tuple(values))
    return TensorType(dtype, x.shape, None, _fitting(r, x.extent, dtype)) if x.extent else x.like(dtype)


def reduce(r: Reporter, fold: Fold, x: Tensor, shape: Shape) -> TensorType:
    """A reduction in the dtype of `x`. It is followed where all the elements fold into one."""
    if (known := integers(x)) and all(dim == 1 for dim in shape):
        return TensorType(x.dtype, shape, (numbers.wrapped(r, r.simplify(fold(known)), r.known_dtype(x)),))
    return TensorType(x.dtype, shape)


def running_sum(r: Reporter, x: Tensor, axis: int, *, exclusive: bool = False, reverse: bool = False) -> TensorType:
    """The sums along an axis, each up to its own element, which is left out if `exclusive`."""
    if x.dtype is not DType.INT64:
        return x.like()
    if (known := integers(x)) and x.rank == 1 and not exclusive and not reverse:
        return TensorType(x.dtype, x.shape, tuple(accumulate(known)))
    if all(same(end, 1) for end in extent(x) or [0]):  # positions, counted from a mask of ones
        return TensorType(x.dtype, x.shape, None, (1 - exclusive, x.shape[r.axis(axis, x.rank)] - int(exclusive)))
    return x.like()
