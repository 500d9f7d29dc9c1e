"""Operators that take each element from one of their operands, by a mask or by limits."""

from collections.abc import Callable

from relsolve import DType, Reporter, Shape, Tensor, TensorType, Type

from ..checks import REAL_OR_BOOL
from ..values import computed
from .common import (
    common_dtype,
    converted,
    give_all,
    operand,
    operator,
    require_dtype,
)
from .functions import Elementwise, result_shape, with_in_place
from .indexing import nonzero_places
from .storing import require_fillable, require_storable


@with_in_place("clamp clip clamp_min clamp_max")
def _clamp(in_place: bool) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, min: Tensor | None, max: Tensor | None, out: Tensor) -> None:
        limits = [each for each in (min, max) if each is not None]
        r.require(bool(limits), "a limit is given")
        result = Elementwise(REAL_OR_BOOL)(r, (x, *limits), in_place)
        for limit in limits:
            require_storable(r, limit, r.known_dtype(result))
        if result.dtype in (DType.INT32, DType.INT64):
            low, high = (each and converted(r, each, result.dtype) for each in (min, max))
            result = operand(computed.clip(r, converted(r, x, result.dtype), low, high, result.shape))
        r.assign(out, result)

    return rule


def _chosen(r: Reporter, test: Tensor, a: Tensor, b: Tensor, dtype: DType, shape: Shape) -> TensorType:
    if test.dtype is not DType.BOOL:
        return TensorType(dtype, shape)
    return computed.where(r, test, converted(r, a, dtype), converted(r, b, dtype), shape)


@operator("where")
def where(r: Reporter, condition: Tensor, x: Tensor | None, other: Tensor | None, out: Type) -> None:
    """Each element from `x` or from `other`. Without them, the places where the condition holds."""
    if x is None or other is None:
        give_all(r, out, *nonzero_places(r, condition))
        return
    require_dtype(r, condition, "the condition is", DType.BOOL, DType.UINT8)
    shape, dtype = result_shape(r, (condition, x, other), in_place=False), common_dtype(r, (x, other))
    for each in (x, other):
        require_fillable(r, each, dtype, ())
    r.assign(out, _chosen(r, condition, x, other, dtype, shape))


@with_in_place("masked_fill")
def _masked_fill(in_place: bool) -> Callable[..., None]:
    def rule(r: Reporter, x: Tensor, mask: Tensor, value: Tensor, out: Tensor) -> None:
        require_dtype(r, mask, "the mask is", DType.BOOL)
        r.shape(value, 0, "the value is a scalar")
        if value.dtype is not x.dtype and r.known_dtype(value).kind == "complex" != r.known_dtype(x).kind:
            r.gap("its value may have an imaginary part")
        require_storable(r, value, r.known_dtype(x))
        r.assign(out, _chosen(r, mask, value, x, r.known_dtype(x), result_shape(r, (x, mask), in_place)))

    return rule
