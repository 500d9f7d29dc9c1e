"""Pointers, loads and stores."""

from collections.abc import Sequence

from relsolve import (
    Dim,
    DimType,
    DType,
    RefType,
    Reporter,
    Scalar,
    Shape,
    Tensor,
    TensorType,
    TupleType,
    Type,
    TypeCall,
    Unknown,
    as_operand,
    product,
)

from ..checks import REAL_OR_BOOL, known
from .common import KERNEL, as_int32, cast_to, operator, policy, require_int32
from .types import EXTERNAL, FIELD, QUANT, arguments, compute_type


def pointee(r: Reporter, pointer: Type) -> Type:
    """The operand is a pointer; return what is known of the type that it points to.

    It waits for a pointer of which nothing is known, lest a store take it for a variable that has no type yet.
    """
    pointer = known(r, pointer)
    if not isinstance(pointer, RefType):
        r.fail(f"the operand is a pointer, not {pointer}")
    return pointer.value


def _as_stored(r: Reporter, value: Type) -> Type:
    """The type without what it knows of one value. A Python number takes the default dtype."""
    if isinstance(value, TupleType):
        return TupleType([_as_stored(r, member) for member in value.fields])
    if not isinstance(tensor := as_operand(value), TensorType):
        return value
    return tensor.like(KERNEL.dtype_of(r, tensor) if tensor.weak else None)  # type: ignore[arg-type]


def convey(r: Reporter, target: Type, value: Type, position: int, what: str) -> Type:
    """The input at `position` goes where a `target` is kept; return the type that it arrives with.

    A target that is still unknown takes the value's type. Otherwise a tensor is cast, with a warning if promotion
    would not have chosen the target's dtype.
    """
    target, value = compute_type(r.resolve(target)), r.resolve(value)
    if isinstance(value, Unknown) and isinstance(target, Unknown | TensorType):
        r.assign(value, TensorType(None, None))  # so that a later store can't type the target first
        value = r.resolve(value)
    if not (isinstance(target, TensorType) and isinstance(value, TensorType)):
        r.assign(target, _as_stored(r, value), f"the value of {what} has the type of its destination")
        return target
    r.assign(target, value.like(target.dtype), f"the value of {what} has the shape of its destination")
    if target.dtype is not value.dtype or value.weak:
        _cast_into(r, r.known_dtype(target), value, position, what)  # type: ignore[arg-type]
    return target


def _cast_into(r: Reporter, dtype: DType, value: Tensor, position: int, what: str) -> None:
    given = KERNEL.dtype_of(r, value)
    if given is dtype or value.dtype is dtype is DType.BOOL:  # though a Python bool is otherwise an int32
        return
    if DType.STRING in (dtype, given):
        r.refuse("dtype-mismatch", f"the value of {what} can be cast to {dtype}", f"it is {given}")
    cast_to(r, dtype, (value,), position)
    if policy(r).promote(dtype, Scalar(r.known_dtype(value), weak=True) if value.weak else given) is not dtype:
        r.warn("lossy-cast", f"{what} may lose precision: {dtype} <- {given}")


@operator("alloca global_temporary")
def alloca(r: Reporter, out: Type, *, dtype: DType | None = None, shape: Sequence[int] = ()) -> None:
    """A new variable. Without a dtype, it takes the type of its first store."""
    r.require(all(dim >= 1 for dim in shape) and bool(dtype or not shape), "a matrix has a dtype and an element")
    r.assign(out, RefType(TensorType(dtype, shape) if dtype else Unknown()))


@operator("reference")
def reference(r: Reporter, variable: Type, out: Type) -> None:
    """A pointer to a variable, to pass to a function."""
    variable = known(r, variable)
    r.assign(out, variable if isinstance(variable, RefType) else RefType(_as_stored(r, variable)))


@operator("global_load load local_load")
def load(r: Reporter, pointer: Type, out: Type) -> None:
    """A quantised number is read as its compute type."""
    r.assign(out, compute_type(known(r, pointee(r, pointer))))


def _store(names: str, what: str) -> None:
    @operator(names)
    def store(r: Reporter, pointer: Type, value: Type, out: Type) -> None:
        r.assign(out, convey(r, pointee(r, pointer), value, 1, what))


_store("store", "a store")
_store("local_store", "a local store")
_store("global_store", "a global store")


def _atomic(name: str, *, bitwise: bool = False) -> None:
    @operator(f"atomic_{name}")
    def atomic(r: Reporter, pointer: Type, value: Tensor, out: Type) -> None:
        """Gives the old value. A scalar applies to each element of a matrix."""
        target = compute_type(known(r, pointee(r, pointer)))
        if not isinstance(target, TensorType):
            r.fail("the pointer is to a scalar or a matrix")
        r.assign(out, target.like())
        if value.rank:
            r.assign(target, value.like(target.dtype), "the value is a scalar, or has the shape of its destination")
        dtype = r.known_dtype(target)  # type: ignore[arg-type]
        r.require(dtype.is_integer or not bitwise, "a bitwise atomic is on integers")
        _cast_into(r, dtype, value, 1, f"an atomic {name}")


for _name in ("add", "sub", "mul", "min", "max"):
    _atomic(_name)
for _name in ("and", "or", "xor"):
    _atomic(_name, bitwise=True)


@operator("field")
def field(
    r: Reporter,
    out: Type,
    *,
    dtype: DType,
    shape: Sequence[Dim],
    element_shape: Sequence[int] = (),
    bits: int | None = None,
) -> None:
    """A new field of scalars or matrices; with `bits`, of quantised numbers that compute in `dtype`."""
    for dim in (*shape, *element_shape):
        r.require(dim >= 0, "no dimension is negative")
    element: Type = TensorType(dtype, element_shape)
    if bits is not None:
        r.require(not element_shape and 1 <= bits <= dtype.bits, "the bits fit in the compute type, which is a scalar")
        element = TypeCall(QUANT, (element, DimType(bits)))
    r.assign(out, TypeCall(FIELD, (element, TupleType(map(DimType, shape)))))


def container(r: Reporter, operand: Type, name: str) -> tuple[Type, Shape]:
    """The element type and the shape of a field or an external tensor. A plain tensor is one of scalars."""
    operand = known(r, operand)
    if isinstance(operand, TensorType):
        if isinstance(operand.shape, Unknown):
            r.wait()
        return TensorType(operand.dtype, ()), operand.shape
    label = f"the operand is a tensor or a {name}[element, (Dim[n], ...)], not {operand}"
    element, shape = arguments(operand, name) or r.fail(label)
    shape = known(r, shape)
    sizes = [known(r, each) for each in shape.fields] if isinstance(shape, TupleType) else [shape]
    return element, tuple([each.dim if isinstance(each, DimType) else r.fail(label) for each in sizes])


def _require_in_bounds(r: Reporter, indices: Sequence[Tensor], shape: Shape) -> None:
    for index, size in zip(indices, shape, strict=True):
        value = index.values[0] if index.values and r.known_dtype(index).is_integer else None
        r.require(size >= 1 if value is None else (value >= 0) & (value < size), "each index is within its axis")
        if value is None:
            r.gap("an index may be out of bounds", on=[index])


@operator("global_ptr")
def global_ptr(r: Reporter, field: Type, indices: Sequence[Tensor], out: Type) -> None:
    """A pointer to an element of a field. An index that is not int32 is cast, with a warning."""
    element, shape = container(r, field, FIELD)
    r.assert_eq(len(indices), len(shape), "there is one index for each axis of the field")
    r.assign(out, RefType(element))
    for position, index in enumerate(indices):
        r.shape(index, 0, "indices are scalars")
        dtype = REAL_OR_BOOL.check(r, KERNEL.dtype_of(r, index), "indices are")
        if dtype is not DType.INT32:
            r.warn("index-cast", f"field index {position} is {dtype}, and is cast to int32")
    cast_to(r, DType.INT32, indices, 1)
    _require_in_bounds(r, indices, shape)


@operator("external_ptr")
def external_ptr(r: Reporter, tensor: Type, indices: Sequence[Tensor], out: Type) -> None:
    """A pointer to an element of an external tensor; with the element's own indices too, to a scalar in it."""
    element, shape = container(r, tensor, EXTERNAL)
    if len(indices) > len(shape) and isinstance(element, TensorType):
        element, inner = container(r, element, EXTERNAL)
        shape += inner
    r.assert_eq(len(indices), len(shape), "there is one index for each axis of the tensor, or of it and its elements")
    r.assign(out, RefType(element))
    as_int32(r, indices, "indices", 1)
    _require_in_bounds(r, indices, shape)


@operator("matrix_ptr")
def matrix_ptr(r: Reporter, pointer: Type, offset: Tensor, out: Type) -> None:
    """A pointer to a scalar in a matrix, by its offset in row-major order."""
    matrix = known(r, pointee(r, pointer))
    if not isinstance(matrix, TensorType) or matrix.rank == 0:
        r.fail("the pointer is to a matrix")
    r.shape(offset, 0, "the offset is a scalar")
    require_int32(r, offset, "the offset")
    r.assign(out, RefType(TensorType(matrix.dtype, ())))
    _require_in_bounds(r, (offset,), (product(container(r, matrix, FIELD)[1]),))


@operator("get_element")
def get_element(r: Reporter, struct: Type, out: Type, *, index: int | Sequence[int]) -> None:
    """A member of a struct, by its path through nested structs. From a pointer, a pointer to the member."""
    struct = known(r, struct)
    member = struct.value if isinstance(struct, RefType) else struct
    for step in (index,) if isinstance(index, int) else index:
        member = known(r, member)
        if not isinstance(member, TupleType) or not 0 <= step < len(member.fields):
            r.fail(f"{member} is a struct with a member {step}")
        member = member.fields[step]
    r.assign(out, RefType(member) if isinstance(struct, RefType) else member)
