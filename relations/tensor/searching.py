"""Searching, sorting and sets. A size that depends on the elements is opaque, within known bounds."""

from typing import Literal

from relsolve import DType, Reporter, Tensor, TensorType, TupleType, Type, product

from ..checks import INTEGER
from ..rules.indexing import count_between, distinct_count
from .common import INDEX, operator


@operator("nonzero")
def nonzero(r: Reporter, x: Tensor, out: Type) -> None:
    """One vector of indices for each axis, all of one length."""
    r.require(x.rank >= 1, "the operand is not a scalar")
    r.assign(out, TupleType([TensorType(INDEX, (count_between(r, 0, product(x.shape)),))] * x.rank))


@operator("searchsorted")
def searchsorted(
    r: Reporter, x1: Tensor, x2: Tensor, sorter: Tensor | None, out: Tensor, *, side: Literal["left", "right"] = "left"
) -> None:
    """A position in the vector `x1` for each element of `x2`."""
    (length,) = r.shape(x1, 1, "the sorted operand is a vector")
    r.assign(out, x2.like(INDEX))
    if sorter is not None:
        r.assert_eq(r.shape(sorter, 1)[0], length, "the sorter has one index for each element")
        INTEGER.check(r, r.known_dtype(sorter), "the sorter's elements are")
        r.gap("an index may be out of bounds", on=[sorter])


@operator("isin")
def isin(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor, *, invert: bool = False) -> None:
    """For each element of `x1`, whether it is in `x2`."""
    r.assign(out, x1.like(DType.BOOL))


@operator("sort")
def sort(r: Reporter, x: Tensor, out: Tensor, *, axis: int = -1, descending: bool = False, stable: bool = True) -> None:
    """The same type."""
    r.assign(out, x.like())
    r.axis(axis, x.rank)


@operator("argsort")
def argsort(
    r: Reporter, x: Tensor, out: Tensor, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> None:
    """Indices, in the same shape."""
    r.assign(out, x.like(INDEX))
    r.axis(axis, x.rank)


def _unique(r: Reporter, x: Tensor) -> TensorType:
    return TensorType(x.dtype, (distinct_count(r, x, (product(x.shape),)),))


@operator("unique_values")
def unique_values(r: Reporter, x: Tensor, out: Tensor) -> None:
    """The distinct values."""
    r.assign(out, _unique(r, x))


@operator("unique_counts")
def unique_counts(r: Reporter, x: Tensor, out: Type) -> None:
    """The values, and how often each occurs."""
    values = _unique(r, x)
    r.assign(out, TupleType((values, values.like(INDEX))))


@operator("unique_inverse")
def unique_inverse(r: Reporter, x: Tensor, out: Type) -> None:
    """The values, and where among them each element is."""
    r.assign(out, TupleType((_unique(r, x), x.like(INDEX))))


@operator("unique_all")
def unique_all(r: Reporter, x: Tensor, out: Type) -> None:
    """The values, where each first occurs, where among them each element is, and how often each occurs."""
    values = _unique(r, x)
    r.assign(out, TupleType((values, values.like(INDEX), x.like(INDEX), values.like(INDEX))))
