"""What the operators of the `kernel` dialect share."""

from collections.abc import Sequence

from relsolve import DType, Reporter, Tensor, TensorType

from ..checks import INTEGER
from ..dialect import Dialect

KERNEL = Dialect("kernel", promotion="taichi", cast="cast")
operator, policy, promoted, cast_to = KERNEL.operator, KERNEL.policy, KERNEL.promoted, KERNEL.cast_to

INT32 = TensorType(DType.INT32, ())


def as_int32(r: Reporter, operands: Sequence[Tensor], subject: str, first_position: int = 0) -> None:
    """The operands are integer scalars, and are cast to int32."""
    for each in operands:
        r.shape(each, 0, f"{subject} are scalars")
        INTEGER.check(r, KERNEL.dtype_of(r, each), f"{subject} are")
    cast_to(r, DType.INT32, operands, first_position)


def require_int32(r: Reporter, operand: Tensor, subject: str) -> None:
    """The operand's elements are int32 as they stand."""
    if not operand.weak or KERNEL.dtype_of(r, operand) is not DType.INT32:
        r.assign(operand, operand.like(DType.INT32), f"{subject} is int32")
