"""How a function of each element is typed: operands broadcast, and their dtypes promote.

An operator whose name ends in `_` works in place: its result has the shape and the dtype of its first operand.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from relsolve import DType, Reporter, Shape, Tensor

from ..checks import NUMERIC_OR_BOOL, Category
from ..rules import layout
from ..values import computed, scalars
from ..values.bounds.probe import is_informed
from .common import common_dtype, converted, operand, operator, tensor

_CATEGORIES = {"bool": 0, "uint": 1, "int": 1, "float": 2, "complex": 3}
_FOLLOWED = (DType.INT64, DType.INT32, DType.FLOAT32, DType.FLOAT64)


class Elementwise(NamedTuple):
    """Operands are converted to the dtype that it `computes_in`, from which `gives` finds the result's."""

    accepts: Category = NUMERIC_OR_BOOL
    computes_in: Callable[[Reporter, Sequence[Tensor]], DType] = common_dtype
    gives: Callable[[DType], DType] | None = None
    on_numbers: scalars.Compute | None = None
    on_booleans: scalars.Compute | None = None

    def __call__(self, r: Reporter, operands: Sequence[Tensor], in_place: bool = False) -> Tensor:
        inner = self.accepts.check(r, self.computes_in(r, operands))
        dtype = self.gives(inner) if self.gives else inner
        shape = result_shape(r, operands, in_place)
        compute = self.on_booleans if inner is DType.BOOL else self.on_numbers if inner in _FOLLOWED else None
        if compute and (inner.is_integer or all(map(is_informed, operands))):
            followed = [converted(r, each, inner) for each in operands]
            result = operand(computed.elementwise(r, compute, followed, dtype, shape))
        else:
            result = tensor(dtype, shape)
        return _stored(r, result, operands[0]) if in_place else result


def result_shape(r: Reporter, operands: Sequence[Tensor], in_place: bool) -> Shape:
    """The shape to which the operands broadcast."""
    shape = operands[0].shape
    for other in operands[1:]:
        if in_place:
            layout.broadcast_to(r, other.shape, shape, "the operand broadcasts to the tensor that is written")
        else:
            shape = r.broadcast(shape, other.shape)
    return shape


def _stored(r: Reporter, result: Tensor, target: Tensor) -> Tensor:
    """A result, once it is written to `target`."""
    given, dtype = r.known_dtype(result), r.known_dtype(target)
    if _CATEGORIES[given.kind] > _CATEGORIES[dtype.kind]:
        r.refuse("dtype-mismatch", f"the result can be stored as {dtype}", f"it is {given}")
    return converted(r, result, dtype)


def with_in_place(names: str) -> Callable[[Callable[[bool], Callable[..., None]]], None]:
    """Register what a function makes of `in_place`, under the names and under those of their in-place forms."""
    changing = [f"__i{name[2:]}" if name.startswith("__") else f"{name}_" for name in names.split()]

    def register(rule_for: Callable[[bool], Callable[..., None]]) -> None:
        operator(names)(rule_for(False))
        operator(" ".join(changing))(rule_for(True))

    return register
