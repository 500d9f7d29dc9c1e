"""Widening a type where there is no iteration to count: in recursion, and where only a call tells the types."""

from __future__ import annotations

from collections.abc import Callable

from relsolve.dims import Dim, Expr, same
from relsolve.ir.generics.joins import Incompatible
from relsolve.ir.generics.subtyping import is_number
from relsolve.solver.control.joins import alike
from relsolve.types import FAILED, Compound, DType, TensorType, Type, Unknown
from relsolve.types.static import ANY_FLOAT, DimType, as_operand


def widened(old: Type, new: Type, keeps: Callable[[Dim, Dim], bool], any_size: Callable[[], Expr]) -> Type:
    """A type above both, from a chain that soon ends: a dim that `keeps` doesn't accept becomes `any_size()`.

    Raises `Incompatible` if the kinds of type differ.
    """
    if FAILED in (old, new):
        return new if old is FAILED else old
    if isinstance(old, DimType) and isinstance(new, DimType):
        if keeps(old.dim, new.dim) and (same(old.dim, new.dim) or (new.dim >= 0) is True):
            return old
        is_size = (old.dim >= 0) is True and (new.dim >= 0) is True
        return DimType(any_size()) if is_size else TensorType(DType.INT64, ())
    if is_number(old) and (old is not new) and isinstance(as_operand(new), TensorType):
        if is_number(new) and as_operand(new).dtype.kind == "float":
            return ANY_FLOAT
        old = TensorType(as_operand(new).dtype, ())
    if isinstance(old, TensorType) and old is not new:
        new = TensorType(old.dtype, ()) if is_number(new) else new
        if not isinstance(new, TensorType) or (
            {type(old.dtype), type(new.dtype)} == {DType} and old.dtype != new.dtype
        ):
            raise Incompatible
    if isinstance(old, TensorType) and isinstance(new, TensorType):
        if not (isinstance(old.shape, tuple) and isinstance(new.shape, tuple) and old.rank == new.rank):
            return old if not old.ranked else TensorType(old.dtype, None)
        shape = [a if keeps(a, b) else any_size() for a, b in zip(old.shape, new.shape, strict=True)]
        return old if old is new and all(map(same, shape, old.shape)) else TensorType(old.dtype, shape)
    if isinstance(old, Compound) and alike(old, new):
        return old.with_parts(
            tuple([widened(*pair, keeps, any_size) for pair in zip(old.parts, new.parts, strict=True)])
        )
    if isinstance(old, Unknown) or isinstance(new, Unknown) or str(old) == str(new):
        return new
    raise Incompatible
