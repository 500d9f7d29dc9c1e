"""What the operators of the `tensor` dialect share."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from relsolve import Dim, DType, Expr, Reporter, Shape, Tensor, TensorType, TupleType, Type, Unknown

from ..checks import ANYTHING, NUMERIC_OR_BOOL, Category, give
from ..dialect import Dialect
from ..rules import layout

Item = TypeVar("Item")
Axes: TypeAlias = int | Sequence[int]
Dims: TypeAlias = Dim | Sequence[Dim]
Number: TypeAlias = bool | Dim | float | complex

INDEX = DType.INT64

TENSOR = Dialect("tensor", promotion="numpy", cast="astype")
operator, policy, promoted, cast_to = TENSOR.operator, TENSOR.policy, TENSOR.promoted, TENSOR.cast_to


def common_dtype(r: Reporter, operands: Sequence[Tensor], accepts: Category = NUMERIC_OR_BOOL) -> DType | Unknown:
    """The dtype to which the operands, which are the relation's first inputs, are cast."""
    first = operands[0]
    dtype = first.dtype
    for other in operands:
        if other.dtype is not dtype or first.weak:
            dtype = cast_to(r, promoted(r, operands), operands)
            for each in operands:
                require_fits(r, each, dtype)
            break
    if isinstance(dtype, DType):
        return accepts.check(r, dtype)
    return dtype if accepts in (NUMERIC_OR_BOOL, ANYTHING) else r.wait()


def require_fits(r: Reporter, operand: Tensor, dtype: DType) -> None:
    """A Python integer is within the limits of the integer dtype that it takes."""
    if operand.weak and operand.values and operand.dtype is DType.INT64 and dtype.is_integer:
        value, (least, greatest) = operand.values[0], dtype.limits
        if isinstance(value, Expr) and dtype.bits == 64:  # no size passes 2**63
            r.require(least < 0 or value >= 0, f"it fits {dtype}")
        else:
            r.require((value >= least) & (value <= greatest), f"it fits {dtype}")


def rearranged(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    shape: Callable[[], Shape],
    move: Callable[..., TensorType] | None = None,
    *how: object,
) -> None:
    """The result has the dtype of `x`, in another shape; `move(x, shape, *how)` follows its elements there."""
    give(r, out, lambda: x.dtype, shape, move and (lambda dims: move(x, dims, *how)))


def give_all(r: Reporter, out: Type, *results: tuple[DType, Shape]) -> None:
    """The result is a tuple of tensors."""
    r.assign(out, TupleType([TensorType(*each) for each in results]))


def listed(items: Item | Sequence[Item]) -> tuple[Item, ...]:
    """An attribute that is one item or several, as a tuple."""
    return tuple(items) if isinstance(items, (tuple, list)) else (items,)  # type: ignore[return-value]


def sizes(r: Reporter, dims: Dims) -> Shape:
    """A shape argument."""
    shape: Shape = listed(dims)
    for dim in shape:
        r.require(dim >= 0, "no dimension is negative")
    return shape


def axes_of(r: Reporter, x: Tensor, axis: Axes | None) -> Sequence[int]:
    """The axes that an `axis` argument names, counted from the front; `None` names all."""
    return range(x.rank) if axis is None else layout.distinct_axes(r, listed(axis), x.rank)


def axis_or_only(r: Reporter, x: Tensor, axis: int | None) -> int:
    """An axis that may be left out for a vector."""
    if axis is None:
        r.shape(x, 1, "`axis` is given, unless the operand is a vector")
    return r.axis(axis or 0, x.rank)
