"""Results whose elements are computed from their operands'. Each function takes the shape that a rule has found."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from relsolve import (
    Cond,
    Dim,
    DType,
    Expr,
    Reporter,
    Shape,
    Tensor,
    TensorType,
    Unknown,
    all_of,
    any_of,
    guarded,
    if_else,
    maximum,
    minimum,
    negate,
    same,
    total,
)

from . import numbers, scalars
from .bounds import arithmetic, choices, moved
from .bounds.counts import count_nonzero
from .bounds.probe import ValueBounds, element_bounds, is_informed, limited, made, settled
from .elements import integers, small_count, spread

Fold = Callable[[Sequence[Dim]], Dim]


def least_of(values: Sequence[Dim]) -> Dim:
    """The fold of a minimum."""
    return minimum(*values)


def greatest_of(values: Sequence[Dim]) -> Dim:
    """The fold of a maximum."""
    return maximum(*values)


def elementwise(
    r: Reporter, compute: scalars.Compute, operands: Sequence[Tensor], dtype: DType | Unknown, shape: Shape
) -> TensorType:
    """One of `scalars` at each position of `shape`, to which the operands broadcast."""
    if not isinstance(dtype, DType):
        return TensorType(dtype, shape)
    for each in operands:
        if each.values is None:
            if each.recipe is None and each.extent is None and not _confines(compute, dtype):
                return TensorType(dtype, shape)
            return made(dtype, shape, arithmetic.computed, compute, *operands)
    columns = [spread(each, shape) for each in operands]
    if None in columns:
        return made(dtype, shape, arithmetic.computed, compute, *operands)
    values, is_complete = [], True
    for row in zip(*columns, strict=True):
        values.append(value := None if any(each is None for each in row) else compute(r, dtype, *row))
        is_complete &= value is not None
    if is_complete:
        return TensorType(dtype, shape, tuple(values))
    return TensorType(
        dtype, shape, tuple(values), None, made(dtype, shape, arithmetic.computed, compute, *operands).recipe
    )


def _confines(compute: scalars.Compute, dtype: DType) -> bool:
    return compute in arithmetic.CONFINING and dtype.is_integer


def between(dtype: DType | Unknown, shape: Shape, low: Dim, high: Dim) -> TensorType:
    """Integers that data decide, but only within these limits, as the places of the greatest elements are."""
    return made(dtype, shape, limited, low, high)


def where(r: Reporter, test: Tensor, a: Tensor, b: Tensor, shape: Shape) -> TensorType:
    """Each element from `a` where `test` holds, and otherwise from `b`, which has its dtype."""

    def pick(condition: Any, x: Any, y: Any) -> Any:
        if isinstance(condition, bool):
            return x if condition else y
        if condition is not None and {type(x), type(y)} <= {int, Expr}:
            return r.simplify(if_else(condition, x, y))
        if condition is not None and isinstance(x, bool | Cond) and isinstance(y, bool | Cond):
            return r.decide((condition & x) | (negate(condition) & y))
        return x if same(x, y) else None

    if test.values is None or small_count(shape) is None:
        is_followed = is_informed(a) and is_informed(b)
        return made(a.dtype, shape, choices.chosen, test, a, b) if is_followed else TensorType(a.dtype, shape)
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
    if dtype is x.dtype and not x.weak and x.ranked:
        return TensorType(dtype, x.shape, x.values, x.extent, x.recipe)
    if x.values is None:
        is_followed = is_informed(x) or (x.dtype is DType.BOOL and dtype.is_integer)
        return made(dtype, x.shape, arithmetic.cast, x) if is_followed and x.ranked else x.like(dtype)
    values = [each if each is None or dtype is x.dtype else numbers.cast(r, each, dtype) for each in x.values]
    if all(each is not None for each in values):
        return TensorType(dtype, x.shape, tuple(values))
    bounded: Any = made(dtype, x.shape, arithmetic.cast, x)
    if dtype in (DType.INT32, DType.INT64) and x.dtype in numbers.FOLLOWED_FLOATS and x.recipe is not None:
        for position, found in enumerate(element_bounds(r, bounded)):
            if values[position] is None:
                values[position] = _rounded_size(r, found)
    return TensorType(dtype, x.shape, tuple(values), None, bounded.recipe)


def _rounded_size(r: Reporter, found: ValueBounds | None) -> Any:
    """A name for an integer that has no formula, so that all its uses agree. An opaque size is never negative."""
    if found is None or not r.proves(found.low.value >= 0):
        return r.opaque() - r.opaque()
    return r.opaque(at_least=found.low.value) if found.only is None else found.only


def reduce(r: Reporter, fold: Fold, x: Tensor, shape: Shape, axes: Sequence[int] | None = None) -> TensorType:
    """A reduction in the dtype of `x`. Without its `axes`, it is followed where all the elements fold into one."""
    dtype = x.dtype
    if not is_informed(x) or not isinstance(dtype, DType):
        return TensorType(dtype, shape)
    if axes is None and small_count(shape) != 1:
        return TensorType(dtype, shape)
    folded = tuple(range(x.rank) if axes is None else sorted({axis % x.rank for axis in axes}))
    values = None
    if x.values:
        values = tuple([_folded(r, fold, dtype, [x.values[place] for place in row]) for row in _rows(x, folded)])
    elif fold is total and small_count(shape) == 1 and (count := _count_of_flags(r, x)) is not None:
        values = (numbers.cast(r, count, dtype),)
    if values and all(each is not None for each in values):
        return TensorType(dtype, shape, values)
    kept = tuple([1 if axis in folded else dim for axis, dim in enumerate(x.shape)])
    if fold in (least_of, greatest_of):
        result = made(dtype, kept, arithmetic.extremes, x, folded, fold is least_of)
    elif fold is total and dtype.is_integer:
        result = made(dtype, kept, arithmetic.summed, x, folded)
    else:
        return TensorType(dtype, shape, values)
    result = made(dtype, shape, moved.reshaped, result)
    if values:
        return TensorType(dtype, shape, values, None, result.recipe)
    result = settled(r, result)
    if result.values is None and fold is greatest_of and dtype is DType.INT64 and small_count(shape) == 1:
        return _greatest_if_any(r, x, result)
    return result


def _rows(x: Tensor, axes: Sequence[int]) -> list[list[int]]:
    """The places of a small tensor's elements, with those together that differ only along `axes`."""
    sizes: Any = x.shape
    places = np.moveaxis(np.arange(prod(sizes)).reshape(sizes), axes, range(-len(axes), 0))
    rows: list[list[int]] = places.reshape(-1, prod([sizes[axis] for axis in axes])).tolist()
    return rows


def _greatest_if_any(r: Reporter, x: Tensor, greatest: TensorType) -> TensorType:
    """The maximum of no elements is the least number of the dtype."""
    has_any = r.decide(all_of([dim >= 1 for dim in x.shape]))
    if isinstance(has_any, bool):
        return greatest
    with guarded(r, has_any):
        found = settled(r, greatest).values
    values = found and (if_else(has_any, found[0], DType.INT64.limits[0]),)
    return TensorType(greatest.dtype, greatest.shape, values, None, greatest.recipe)


def _count_of_flags(r: Reporter, x: Tensor) -> Dim | None:
    """The sum of a mask that was cast to numbers."""
    recipe = x.recipe
    is_mask = isinstance(recipe, tuple) and recipe[0] is arithmetic.cast and recipe[1].dtype is DType.BOOL
    return count_nonzero(r, x) if is_mask else None


def _folded(r: Reporter, fold: Fold, dtype: DType, row: list[Any]) -> Any:
    if any(each is None for each in row):
        return None
    if dtype.is_integer:
        return numbers.wrapped(r, r.simplify(fold(row)), dtype)
    if dtype is DType.BOOL:
        is_extreme = fold in (least_of, greatest_of)
        return r.decide((all_of if fold is least_of else any_of)(row)) if is_extreme else None
    if fold in (least_of, greatest_of):
        return numbers.extreme(r, tuple(row), least=fold is least_of)
    # Whole numbers that are not negative give one result in any order.
    wholes: list[Any] = [numbers.whole(r, each) for each in row]
    if not all(each is not None and r.proves(each >= 0) for each in wholes):
        return None
    result = r.simplify(fold(wholes))
    return None if isinstance(result, int) and result > 1 << 11 else numbers.cast(r, result, dtype)


def running_sum(r: Reporter, x: Tensor, axis: int, *, exclusive: bool = False, reverse: bool = False) -> TensorType:
    """The sums along an axis, each up to its own element, which is left out if `exclusive`."""
    if x.dtype not in (DType.INT32, DType.INT64) or not is_informed(x):
        return x.like()
    axis = r.axis(axis, x.rank)
    if not (known := integers(x)):
        return made(x.dtype, x.shape, arithmetic.accumulated, x, axis, exclusive, reverse)
    values = list(known)
    for row in _rows(x, (axis,)):
        places = row[::-1] if reverse else row
        sums = list(accumulate([known[place] for place in places], initial=0))
        for place, value in zip(places, sums if exclusive else sums[1:], strict=False):
            values[place] = numbers.wrapped(r, value, r.known_dtype(x))
    return TensorType(x.dtype, x.shape, tuple(values))
