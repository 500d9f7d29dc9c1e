"""Reading operands that say what to do, such as a target shape or a list of axes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from relsolve import Dim, DType, Expr, Reporter, Shape, Tensor, TensorType, Unknown, relation
from relsolve.onnx import DTYPES

from ..rules.layout import same_shape

Rule = TypeVar("Rule", bound=Callable[..., None])

MOST_RANK = 1024


def operator(*op_types: str, typed: bool = False) -> Callable[[Rule], Rule]:
    """Register a rule for operators of the default domain; `typed` where no schema may have checked the attributes."""
    return relation(*[f"onnx.{op_type}" for op_type in op_types], typed=typed)


def as_operand(known: TensorType) -> Tensor:
    """A type of known rank, to hand to a rule as if a node had given it."""
    return cast(Tensor, known)


def dtype_of(r: Reporter, code: int) -> DType:
    """The dtype that an attribute names by its number."""
    if code not in DTYPES:
        r.fail(f"{code} is the number of a dtype")
    return DTYPES[code]


def scalar(r: Reporter, tensor: Tensor) -> Any:
    """The tensor has one element; return it, or `None` if it depends on data."""
    if tensor.values is not None and len(tensor.values) == 1:
        return tensor.values[0]
    for dim in tensor.shape if tensor.ranked else ():
        r.assert_eq(dim, 1, "a scalar operand has one element")
    return None


def integer(r: Reporter, tensor: Tensor) -> Dim | None:
    """The tensor has one element; return it if it is a known integer."""
    value = scalar(r, tensor)
    return value if type(value) in (int, Expr) else None


def require_shape(r: Reporter, tensor: Tensor | None, shape: Shape, label: str) -> None:
    """The operand has this shape, if it is given."""
    if tensor is not None:
        same_shape(r, r.shape(tensor, len(shape), label), shape, label)


def require_vectors(r: Reporter, *operands: Tensor | None) -> None:
    """Each operand that is given has one axis. onnxruntime takes no scalar in its place."""
    for each in operands:
        if each is not None and each.ranked and each.rank != 1:
            r.fail("an operand that lists sizes, indices or axes is a vector")


def require_choice(r: Reporter, name: str, value: object, *choices: object) -> None:
    """An attribute has one of a few values."""
    if value not in choices:
        r.fail(f"`{name}` is {', '.join(map(str, choices[:-1]))} or {choices[-1]}")


def quotient(r: Reporter, whole: Dim, parts: Dim, label: str) -> Dim:
    """`whole` divides into so many equal parts, of which there is at least one; return the size of each."""
    r.require(parts >= 1, label)
    r.require(whole % parts == 0, label)
    return r.simplify(whole // parts)


def elements(r: Reporter, vector: Tensor, length: int | None = None) -> Sequence[Any] | None:
    """The elements of a vector, `None` for each that depends on data; `None` if even its length does."""
    values = vector.values
    if values is None:
        if not vector.ranked or vector.rank != 1:
            return None if length is None else [None] * length
        if length is not None:
            r.assert_eq(vector.shape[0], length, f"an operand has {length} elements")
        count = r.constant(vector.shape[0]) if length is None else length
        return None if count is None or count > MOST_RANK else [None] * count
    if length is not None and len(values) != length:
        r.fail(f"an operand has {length} elements")
    return values


def constants(r: Reporter, vector: Tensor) -> list[int] | None:
    """The elements of an integer vector, if each is a constant."""
    values = elements(r, vector)
    if values is None:
        return None
    known = [value if value is None or type(value) is int else r.constant(value) for value in values]
    return None if None in known else known  # type: ignore[return-value]


def size(r: Reporter, value: Dim | None, at_most: Dim | None = None) -> Dim:
    """An element that is used as a size: itself, or an opaque size if it depends on data."""
    if value is None:
        return data_dependent(r, at_most)
    r.require(value >= 0, "sizes are not negative")
    return r.simplify(value)


def data_dependent(r: Reporter, at_most: Dim | None = None) -> Dim:
    """A size that follows from an operand whose elements are not known."""
    steering = _steering(r)
    r.gap("an operand that decides its shape depends on data", on=steering)
    return r.opaque(at_most, on=steering)


def _steering(r: Reporter) -> list[Any]:
    """The operands that say what to do, and aren't wholly known. They follow the data, if the operator has any."""
    operands = r.cause.inputs
    unknown = [each for each in operands[1:] if each is not None and not _is_known(each)]
    return unknown or list(operands[:1])


def _is_known(operand: Any) -> bool:
    values = getattr(operand, "values", None)
    return values is not None and all(each is not None for each in values)


def shape_operand(r: Reporter, vector: Tensor) -> Shape | None:
    """The shape that a vector spells; `None` if its rank depends on data."""
    values = elements(r, vector)
    return None if values is None else tuple([size(r, value) for value in values])


def unknown_shape(r: Reporter, dtype: DType | Unknown, rank: int | None = None) -> TensorType:
    """The result of an operator whose operands decide its shape and are not known."""
    if rank is None or rank == 0:
        r.gap("an operand that decides its shape depends on data", on=_steering(r))
    return TensorType(dtype, None if rank is None else [data_dependent(r) for _ in range(rank)])
