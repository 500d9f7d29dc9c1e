"""`x[index]` and `x[index] = value`, as NumPy reads an index."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, TypeAlias, cast

from relsolve import Dim, DType, Expr, Reporter, Shape, Tensor, TensorType, TupleType, Type, all_of, any_of, if_else

from ..checks import INTEGER_OR_BOOL, known
from ..rules import layout
from ..rules.indexing import picked_shape, with_picked, within_axis
from ..rules.slicing import slice_axis
from ..values import moves
from .common import INDEX, cast_to, operator, require_fits
from .creation import array_of

Array: TypeAlias = Type | bool | Sequence[Any]
Index: TypeAlias = Dim | slice | EllipsisType | Array | None

_WRITTEN = "the value broadcasts to the places that are written"


@operator("getitem")
def getitem(r: Reporter, x: Tensor, out: Tensor, *, index: Index) -> None:
    """A dim drops an axis, a slice shortens it, `None` adds one, and `...` stands for the rest.

    Tensors, lists and masks broadcast together, and their shape takes the place of the axes that they index.
    """
    items = _items(r, index)
    if not x.ranked:
        r.assign(out, out.like(x.dtype))
    r.assign(out, _selected(r, x, items))


@operator("setitem")
def setitem(r: Reporter, x: Tensor, value: Type, out: Tensor, *, index: Index) -> None:
    """`x` with `value`, cast to its dtype, in the places of `x[index]`."""
    r.assign(out, x.like())
    items, value = _items(r, index), known(r, value)
    places = _selected(r, x, items).shape
    assert isinstance(places, tuple)
    dtype = r.known_dtype(x)
    if dtype is DType.BOOL and isinstance(value, TupleType) and _is_element(items, len(places)):
        return  # it takes the list's truth value
    given: Any = value if isinstance(value, TensorType) else array_of(r, value, dtype)
    if not given.ranked:
        r.wait()
    if given.weak:
        require_fits(r, given, dtype)
        if given.dtype.kind == "complex" and dtype.kind not in ("complex", "bool"):
            r.refuse("dtype-mismatch", f"the value is a real number, as the tensor is {dtype}")
    elif isinstance(value, TensorType):
        cast_to(r, dtype, (given,), 1)
    layout.broadcast_to(r, _written_shape(r, x, items, given, len(places), given is value), places, _WRITTEN)


def _written_shape(r: Reporter, x: Tensor, items: Sequence[Any], value: Tensor, rank: int, is_tensor: bool) -> Shape:
    """The value's shape without the leading axes that NumPy drops, to write it to places of this rank."""
    spare = max(value.rank - rank, 0)
    leading, kept = value.shape[:spare], value.shape[spare:]
    if any(isinstance(each, TensorType) and (each.rank or _is_mask(each)) for each in items):
        if len(items) == 1 and _is_mask(items[0]) and items[0].rank == x.rank and spare:
            differs = any_of([a != b for a, b in zip(items[0].shape, x.shape, strict=True)])
            r.require(differs, "the value under a whole mask is a scalar or a vector")
        r.require(all_of([dim == 1 for dim in leading]) | any_of([dim == 0 for dim in kept]), _WRITTEN)
    else:
        drops_axes = is_tensor and (x.dtype is DType.BOOL or not _is_element(items, rank))
        r.require(not spare or drops_axes, _WRITTEN)
        layout.broadcast_to(r, leading, (1,) * spare, _WRITTEN)
    return kept


def _is_element(items: Sequence[Any], rank: int) -> bool:
    """Whether the index names one element, rather than a view with no axes."""
    return not rank and not any(each is Ellipsis for each in items)


def _items(r: Reporter, index: Any) -> list[Any]:
    """The parts of an index, with each list or truth value as a tensor."""
    items = [_item(r, each) for each in (index if isinstance(index, tuple) else [index])]
    r.require(sum(each is Ellipsis for each in items) <= 1, "an index has at most one `...`")
    return items


def _item(r: Reporter, item: Any) -> Any:
    if not isinstance(item, (Type, bool, tuple, list)):
        if not isinstance(item, (int, Expr, slice, EllipsisType | None)):
            r.refuse(
                "bad-attribute", "an index holds integers, slices, `None`, `...`, lists and tensors", f"it has {item!r}"
            )
        return item
    array: Any = item if isinstance(item, TensorType) else array_of(r, _as_type(r, item))
    if not array.ranked or not isinstance(array.dtype, DType):
        r.wait()
    if array is not item and any(r.proves(dim == 0) for dim in array.shape):
        return TensorType(INDEX, array.shape, ())  # an empty list has no dtype of its own
    INTEGER_OR_BOOL.check(r, array.dtype, "indices are")
    return array


def _as_type(r: Reporter, item: Any) -> Type:
    if isinstance(item, (tuple, list)):
        return TupleType([_as_type(r, each) for each in item])
    if not isinstance(item, (Type, int, Expr)):
        r.refuse("bad-attribute", "a list in an index holds integers or booleans", f"it has {item!r}")
    return item if isinstance(item, Type) else TensorType.of_literal(item)


def _is_mask(item: Any) -> bool:
    return isinstance(item, TensorType) and item.dtype is DType.BOOL


def _axes_taken(item: Any) -> int:
    return item.rank if _is_mask(item) else int(item is not None and item is not Ellipsis)


def _selected(r: Reporter, x: Tensor, items: Sequence[Any]) -> TensorType:
    spare = x.rank - sum(map(_axes_taken, items))
    r.require(spare >= 0, "there are no more indices than axes")
    if not any(item is Ellipsis for item in items):
        items = [*items, Ellipsis]
    has_arrays = any(isinstance(item, TensorType) for item in items)
    lengths, axis = list(x.shape), 0
    dims: list[Dim] = []
    walks: dict[int, tuple[Dim | None, Dim | None]] = {}
    arrays: dict[int, tuple[Any, range]] = {}  # by place in the index, with the axes of `dims` that each covers
    for place, item in enumerate(items):
        start, taken = len(dims), spare if item is Ellipsis else _axes_taken(item)
        if isinstance(item, slice):
            walks[axis], lengths[axis] = _sliced(r, lengths[axis], item)
        if isinstance(item, (int, Expr)) and not has_arrays:
            within_axis(r, cast(Tensor, TensorType.of_literal(item)), lengths[axis])
            walks[axis], lengths[axis] = (item, 1), 1
        else:
            dims += lengths[axis : axis + taken] if taken or item is Ellipsis else [1]
            if isinstance(item, (int, Expr, TensorType)):
                array = item if isinstance(item, TensorType) else TensorType.of_literal(item)
                arrays[place] = array, range(start, len(dims))
        axis += taken
    sliced = moves.reshape(cast(Tensor, moves.slice_(x, tuple(lengths), walks)), tuple(dims))
    return _picked(r, cast(Tensor, sliced), arrays) if arrays else sliced


def _picked(r: Reporter, x: Tensor, arrays: dict[int, tuple[Any, range]]) -> TensorType:
    for mask, axes in arrays.values():
        for dim, axis in zip(mask.shape, axes, strict=False) if _is_mask(mask) else ():
            sides = dim, x.shape[axis]
            r.require((dim == x.shape[axis]) | (dim == 0), "a mask has the shape of the axes that it covers", sides)
    picked = picked_shape(r, [array for array, _ in arrays.values()])
    for array, axes in arrays.values():
        if not _is_mask(array):
            within_axis(r, array, x.shape[axes[0]], picked if array.rank else ())
    covered = [axis for _, axes in arrays.values() for axis in axes]
    shape: Shape = with_picked(x.shape, covered, picked, apart=max(arrays) - min(arrays) >= len(arrays))
    first, _ = arrays[min(arrays)]
    return moves.take(x, shape, first, covered[0]) if len(arrays) == 1 and not _is_mask(first) else moves.pick(x, shape)


def _sliced(r: Reporter, size: Dim, item: slice) -> tuple[tuple[Dim | None, Dim], Dim]:
    """The first index, if it is known, with the step; and the length."""
    start, stop, step = item.start, item.stop, 1 if item.step is None else item.step
    if not all(bound is None or type(bound) in (int, Expr) for bound in (start, stop, step)):
        r.refuse("bad-attribute", "the parts of a slice are dims", f"it is {item}")
    if isinstance(step, int):
        first, length = slice_axis(r, size, start, stop, step)
        return (first, step), length
    r.require(step != 0, "the step is not 0")
    # A stride picks every so many of the elements that a step of 1 or -1 would.
    forwards, backwards = (slice_axis(r, size, start, stop, unit)[1] for unit in (1, -1))
    length = if_else(r.decide(step > 0), (forwards + step - 1) // step, (backwards - step - 1) // -step)
    return (None, step), r.simplify(length)
