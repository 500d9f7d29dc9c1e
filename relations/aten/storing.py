"""Which Python numbers a tensor can be filled with. `scores.half().masked_fill(mask, -1e9)` raises."""

import math

from relsolve import Condition, DType, Expr, Reporter, Shape, Tensor, product

from .common import Number

_GREATEST = {DType.FLOAT16: 65504, DType.BFLOAT16: 0xFF << 120, DType.FLOAT32: 0xFFFFFF << 104}
_NARROW = (DType.INT8, DType.UINT8, DType.INT16, DType.FLOAT16)  # those that a size may overflow


def require_storable(r: Reporter, value: Tensor | Number | None, dtype: DType, unless: Condition = False) -> None:
    """A number, as opposed to a tensor, is converted to the dtype only if it is within its range."""
    if not isinstance(value, Number | None):
        value = value.values[0] if value.weak and value.values else None
    if (fits := _fits(value, dtype)) is not True:
        r.require(fits | unless, f"{value} is within the range of {dtype}")


def require_fillable(
    r: Reporter, value: Tensor | Number, dtype: DType, shape: Shape, unless: Condition = False
) -> None:
    """The same, for `fill_` and what is built on it, which let a single 16-bit float overflow."""
    is_short = dtype in (DType.FLOAT16, DType.BFLOAT16)
    require_storable(r, value, dtype, unless | (is_short and product(shape) == 1))


def _fits(number: object, dtype: DType) -> Condition:
    if not isinstance(number, (int, float)) and not (isinstance(number, Expr) and dtype in _NARROW):
        return True
    if isinstance(number, float) and math.isnan(number):  # it stands for a float that isn't known
        return True
    if dtype.is_integer:
        least, most = dtype.limits
        wraps = not least and not isinstance(number, float)
        return (number >= (-most if wraps else least)) & (number <= most)
    if dtype not in _GREATEST or (isinstance(number, float) and math.isinf(number)):
        return True
    return (number >= -_GREATEST[dtype]) & (number <= _GREATEST[dtype])
