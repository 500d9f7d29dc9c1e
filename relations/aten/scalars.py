"""Operators that give Python numbers, as tensors without axes; and assertions."""

from collections.abc import Sequence

from relsolve import Cond, Dim, DType, Reporter, Tensor, TensorType, Type, product

from ..rules import layout
from ..values.bounds.probe import bounds
from .common import INDEX, converted, give_all, operator, require_dtype


@operator("sym_size size")
def size(r: Reporter, x: Tensor, out: Tensor, *, dim: int) -> None:
    r.assign(out, TensorType(INDEX, (), (x.shape[r.axis(dim, x.rank)],)))


@operator("sym_numel numel")
def numel(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(INDEX, (), (product(x.shape),)))


@operator("sym_stride stride sym_storage_offset")
def stride(r: Reporter, x: Tensor, out: Tensor, *, dim: int = 0) -> None:
    """Strides are not followed."""
    r.assign(out, TensorType(INDEX, (), (r.opaque(),)))


def _only_element(r: Reporter, x: Tensor) -> object:
    """`x` has one element; return it, if it is known."""
    for dim in x.shape:
        r.assert_eq(dim, 1, "the tensor has one element")
    if x.values:
        return x.values[0]
    found = bounds(r, x) if r.known_dtype(x).is_integer else None
    return found.low.value if found and found.low.place is not None else None


@operator("item _local_scalar_dense")
def item(r: Reporter, x: Tensor, out: Tensor) -> None:
    kind, value = r.known_dtype(x).kind, _only_element(r, x)
    dtype = {"bool": DType.BOOL, "float": DType.FLOAT64, "complex": DType.COMPLEX128}.get(kind, INDEX)
    if value is None and dtype is INDEX and (found := bounds(r, x)) and r.proves(found.low.value >= 0):
        value = r.opaque(at_most=found.high.value, at_least=found.low.value)
    is_plain = value is not None and (kind != "float" or isinstance(value, float))
    r.assign(out, TensorType(dtype, (), (value,) if is_plain else None))


@operator("is_nonzero")
def is_nonzero(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(DType.BOOL, (), (_only_element(r, converted(r, x, DType.BOOL)),)))


@operator("_assert_scalar _assert_async")
def assert_scalar(r: Reporter, x: Tensor, out: Type) -> None:
    holds = _only_element(r, converted(r, x, DType.BOOL))
    if isinstance(holds, (bool, Cond)):
        r.require(holds, "the assertion holds")
    else:
        r.gap("it asserts something of the data", on=...)
    give_all(r, out)


@operator("sym_constrain_range sym_constrain_range_for_size")
def constrain_range(r: Reporter, out: Type, *, size: Dim, min: int | None = None, max: int | None = None) -> None:
    r.require((min is None or size >= min) & (max is None or size <= max), "the number is within its range")
    give_all(r, out)


@operator("_assert_tensor_metadata")
def assert_metadata(
    r: Reporter,
    a: Tensor,
    out: Type,
    *,
    size: Sequence[Dim] | None = None,
    stride: Sequence[Dim] | None = None,
    dtype: DType | None = None,
) -> None:
    if size is not None:
        layout.same_shape(r, a.shape, tuple(size), "the tensor has the shape that is asserted")
    if dtype is not None:
        require_dtype(r, a, "the tensor is", dtype)
    give_all(r, out)


@operator("equal sym_is_contiguous")
def untold(r: Reporter, x: Tensor, other: Tensor | None, out: Tensor) -> None:
    r.assign(out, TensorType(DType.BOOL, ()))


@operator("allclose")
def allclose(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    r.same_dtype(x, other)
    r.broadcast(x.shape, other.shape)
    r.assign(out, TensorType(DType.BOOL, ()))
