"""What the operators of the `aten` dialect share."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar, cast

from relsolve import (
    Condition,
    Dim,
    DType,
    Reporter,
    Shape,
    Tensor,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    Unknown,
    any_of,
)

from ..checks import INEXACT, Category
from ..dialect import Dialect
from ..rules import layout
from ..values import computed

Item = TypeVar("Item")
Axes: TypeAlias = int | Sequence[int]
Dims: TypeAlias = Dim | Sequence[Dim]
Number: TypeAlias = bool | Dim | float | complex

INDEX = DType.INT64

ATEN = Dialect("aten", promotion="torch", cast="to")
operator, policy, promoted = ATEN.operator, ATEN.policy, ATEN.promoted


def tensor(dtype: DType | Unknown, shape: Sequence[Dim]) -> Tensor:
    """A tensor whose elements are unknown."""
    return operand(TensorType(dtype, shape))


def operand(result: Type) -> Tensor:
    """A result of known rank, for another rule to read."""
    return cast(Tensor, result)


def give_all(r: Reporter, out: Type, *results: Tensor | TensorType) -> None:
    """State the results of an operator that has several, or none."""
    r.assign(out, TupleType(cast(Sequence[Type], results)))


def give_undecided(r: Reporter, out: Type, condition: Condition) -> None:
    """State that the result's rank depends on a condition, which later facts may settle."""
    r.pure = False
    r.assign(out, TypeCall("Undecided", (TensorType(DType.BOOL, (), (condition,)),)))


def converted(r: Reporter, x: Tensor, dtype: DType | Unknown) -> Tensor:
    """The same elements in another dtype."""
    if dtype is x.dtype and not x.weak:
        return x
    return operand(computed.cast(r, x, dtype) if isinstance(dtype, DType) else x.like(dtype))


def common_dtype(r: Reporter, operands: Sequence[Tensor]) -> DType:
    """The dtype to which the operands promote."""
    dtype = r.known_dtype(operands[0])
    for each in operands:
        if each.dtype is not dtype or each.weak:
            return promoted(r, operands)
    return dtype


def inexact_dtype(r: Reporter, operands: Sequence[Tensor]) -> DType:
    """Integers are computed on as floats."""
    dtype = common_dtype(r, operands)
    return dtype if dtype.kind in INEXACT.kinds else policy(r).default_float


def one_dtype(r: Reporter, accepts: Category, first: Tensor, *others: Tensor | None) -> DType:
    """The operands that are given have one dtype, of those that the operator accepts; return it."""
    given = [first, *filter(None, others)]
    dtype = r.known_dtype(first)
    if dtype.kind in accepts.kinds and all(each.dtype is dtype for each in given):
        return dtype
    if any(each.ranked and r.proves(is_empty(each.shape)) for each in given):
        r.gap("it doesn't take these dtypes, which torch may overlook in an empty tensor")
        r.wait()  # for good, since the result's dtype then varies with the kernel
    r.same_dtype(*given)
    return accepts.check(r, dtype)


def require_dtype(r: Reporter, x: Tensor, subject: str, *dtypes: DType) -> None:
    """`x` has one of the dtypes."""
    if r.known_dtype(x) not in dtypes:
        r.refuse("dtype-mismatch", f"{subject} {' or '.join(dtypes)}", f"it is given {x.dtype}")


def as_tuple(items: Item | Sequence[Item]) -> tuple[Item, ...]:
    """An argument that is one item or several, as a tuple."""
    return tuple(items) if isinstance(items, (tuple, list)) else (cast(Item, items),)


def per_axis(r: Reporter, given: Item | Sequence[Item], count: int, name: str) -> tuple[Item, ...]:
    """An argument with one entry for each of `count` axes, or one for all."""
    items = as_tuple(given)
    r.require(len(items) in (1, count), f"`{name}` has {count} entries, or one")
    return items if len(items) == count else items * count


def sizes(r: Reporter, dims: Sequence[Dim]) -> Shape:
    """A shape argument."""
    for dim in dims:
        r.require_at_least(dim, 0, "no dimension is negative")
    return r.simplify_all(dims)


def axis_of(r: Reporter, x: Tensor, dim: int) -> int:
    """An axis, counted from the front. A tensor without axes passes for a vector."""
    return r.axis(dim, max(x.rank, 1))


def axes_of(r: Reporter, x: Tensor, dims: Axes) -> list[int]:
    """Distinct axes, counted from the front. Those of a tensor without axes are checked, and left out."""
    axes = layout.distinct_axes(r, as_tuple(dims), max(x.rank, 1))
    return axes if x.rank else []


def length_along(r: Reporter, x: Tensor, dim: int) -> Dim:
    """The size of an axis. A tensor without axes passes for a vector."""
    return (x.shape or (1,))[axis_of(r, x, dim)]


def is_empty(shape: Sequence[Dim]) -> Condition:
    """When there are no elements."""
    return any_of([dim == 0 for dim in shape])


def require_filled(r: Reporter, dims: Sequence[Dim], label: str, unless_empty: Sequence[Dim] = ()) -> None:
    """None of `dims` is 0, unless one of `unless_empty` is."""
    for dim in dims:
        if r.least(dim) < 1:
            r.require((dim >= 1) | is_empty(unless_empty), label)
