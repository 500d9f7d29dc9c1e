"""Reading what a type knows of its elements: each of a small tensor, or the least and the greatest of a large one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from relsolve import Dim, DType, Expr, Shape, Tensor, maximum, minimum

MOST_VALUES = 1024

Values = tuple[Any, ...]
Extent = tuple[Dim, Dim]
Indices = np.ndarray[Any, Any]


def small_count(shape: Shape) -> int | None:
    """The number of elements, if it is a constant and few enough to follow."""
    count = 1
    for dim in shape:
        if not isinstance(dim, int) or dim > MOST_VALUES:
            return None
        count *= dim
    return count if count <= MOST_VALUES and len(shape) <= 8 else None


def rearranged(tensor: Tensor, shape: Shape, move: Callable[[Indices], Indices]) -> Values | None:
    """The elements after NumPy has moved them as `move` moves their indices, to give `shape`."""
    values = tensor.values
    if values is None or small_count(shape) is None or small_count(tensor.shape) is None:
        return None
    return tuple([values[index] for index in move(np.arange(len(values)).reshape(tensor.shape)).ravel().tolist()])


def spread(tensor: Tensor, shape: Shape, *, blanks: bool = False) -> Values | None:
    """The elements after broadcasting to `shape`. With `blanks`, a small tensor without any has `None` for each."""
    values, count = tensor.values, small_count(shape)
    if values is None or count is None:
        return (None,) * count if blanks and count is not None else None
    if len(values) == 1:
        return values * count
    if len(values) == count:
        return values
    return rearranged(tensor, shape, lambda indices: np.broadcast_to(indices, shape))  # type: ignore[arg-type]


def integers(tensor: Tensor) -> Values | None:
    """The elements of an integer tensor, if there are some and all are known."""
    values, dtype = tensor.values, tensor.dtype
    is_known = values and isinstance(dtype, DType) and dtype.is_integer and all(each is not None for each in values)
    return values if is_known else None


def extent(tensor: Tensor) -> Extent | None:
    """The least and the greatest element of an integer tensor, if known."""
    values = tensor.values
    if not values or not all(type(value) in (int, Expr) for value in values):
        return tensor.extent
    return (values[0], values[0]) if len(values) == 1 else (minimum(*values), maximum(*values))
