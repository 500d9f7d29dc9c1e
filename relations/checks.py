"""Checking the dtypes of operands, and stating a result of which a part may have to wait."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from relsolve import DType, Reporter, Shape, Suspend, Tensor, TensorType, Type, Unknown


class Category(NamedTuple):
    """The dtypes that an operator accepts."""

    description: str
    kinds: tuple[str, ...]

    def check(self, r: Reporter, dtype: DType, subject: str = "operands are") -> DType:
        """`dtype` is one of them; return it."""
        if dtype.kind not in self.kinds:
            r.refuse("dtype-mismatch", f"{subject} {self.description}", f"it is given {dtype}")
        return dtype


INTEGER = Category("integers", ("int", "uint"))
INTEGER_OR_BOOL = Category("integers or booleans", (*INTEGER.kinds, "bool"))
FLOATING = Category("real floating-point numbers", ("float",))
INEXACT = Category("floating-point or complex numbers", ("float", "complex"))
REAL = Category("real numbers", (*INTEGER.kinds, "float"))
REAL_OR_BOOL = Category("real numbers or booleans", (*REAL.kinds, "bool"))
NUMERIC = Category("numbers", (*REAL.kinds, "complex"))
NUMERIC_OR_BOOL = Category("numbers or booleans", (*NUMERIC.kinds, "bool"))
ANYTHING = Category("of any dtype", (*NUMERIC_OR_BOOL.kinds, "string"))

_REAL_PARTS = {DType.COMPLEX32: DType.FLOAT16, DType.COMPLEX64: DType.FLOAT32, DType.COMPLEX128: DType.FLOAT64}


def real_part(dtype: DType) -> DType:
    """The dtype of a number's real part, and of its magnitude."""
    return _REAL_PARTS.get(dtype, dtype)


def complex_with(r: Reporter, dtype: DType) -> DType:
    """The complex dtype with the same precision."""
    pairs = {real: pair for pair, real in _REAL_PARTS.items()}
    if real_part(dtype) not in pairs:
        r.refuse("dtype-mismatch", f"operands are {' or '.join(pairs)}", f"it is given {dtype}")
    return pairs[real_part(dtype)]


def is_followed(operands: Sequence[Tensor], dtype: DType = DType.INT64) -> bool:
    """Whether a program follows the elements that it computes from these operands, all of which must have `dtype`.

    Sizes pass through narrower integers and floats only under a proviso, which a function's type can't state.
    """
    for each in operands:
        if each.dtype is not dtype or not each.ranked:
            return False
    return not all(each.weak for each in operands)


def give(
    r: Reporter,
    out: Tensor,
    dtype: Callable[[], DType | Unknown],
    shape: Callable[[], Shape],
    move: Callable[[Shape], TensorType] | None = None,
) -> None:
    """State a result, whose elements `move` follows. If either part has to wait, the other is stated meanwhile."""
    try:
        found = dtype()
    except Suspend:
        r.assign(out, TensorType(out.dtype, shape()))
        raise
    try:
        r.assign(out, move(shape()) if move else TensorType(found, shape()))
    except Suspend:
        r.assign(out, out.like(found))
        raise


def give_like(r: Reporter, out: Tensor, dtype: Callable[[], DType | Unknown], model: Tensor) -> None:
    """State a result with the shape of `model`, known or not, so that either may be learnt from the other."""
    try:
        r.assign(out, model.like(dtype()))
    except Suspend:
        r.assign(out, model.like(out.dtype))
        raise


def known(r: Reporter, operand: Type) -> Type:
    """The operand, once it is known what kind of type it has."""
    resolved: Type = r.resolve(operand)
    if isinstance(resolved, Unknown):
        r.wait()
    return resolved
