"""Types to and from `TypeProto`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from onnx import TensorProto, TensorShapeProto, TypeProto, helper

from relsolve.dims import Dim, show
from relsolve.types import DType, TensorType, Type, TypeCall, Unknown
from relsolve.types.sequence import SequenceType, SharedShape

DTYPES: dict[int, DType] = {
    code: DType.STRING if code == TensorProto.STRING else DType(name)
    for code in helper.get_all_tensor_dtypes()
    if (name := helper.tensor_dtype_to_np_dtype(code).name) in set(DType) or code == TensorProto.STRING
}
CODES: dict[object, int] = {dtype: code for code, dtype in DTYPES.items()}

OPTIONAL, MAP, SEQUENCE, SPARSE = "Optional", "Map", "Sequence", "Sparse"

ReadDim = Callable[[int, TensorShapeProto.Dimension], Dim]


def read_type(proto: TypeProto, read_dim: ReadDim, unknown_length: Callable[[], Dim]) -> Type:
    """The type that a file declares. `read_dim` gives a meaning to the dim on an axis."""
    match proto.WhichOneof("value"):
        case "tensor_type" | "sparse_tensor_type" as kind:
            tensor = getattr(proto, kind)
            shape = None
            if tensor.HasField("shape"):
                shape = tuple([read_dim(axis, dim) for axis, dim in enumerate(tensor.shape.dim)])
            dense = TensorType(DTYPES.get(tensor.elem_type), shape)
            return dense if kind == "tensor_type" else TypeCall(SPARSE, [dense])
        case "sequence_type":
            item = proto.sequence_type.elem_type
            if not item.HasField("tensor_type"):
                return TypeCall(SEQUENCE, [read_type(item, read_dim, unknown_length)])
            # A name in a sequence's type may stand for another size in each item.
            dims = [dim.dim_value if is_fixed(dim) else None for dim in item.tensor_type.shape.dim]
            shared = tuple(dims) if item.tensor_type.HasField("shape") else None
            return SequenceType(DTYPES.get(item.tensor_type.elem_type) or Unknown(), shared, unknown_length())
        case "optional_type":
            return TypeCall(OPTIONAL, [read_type(proto.optional_type.elem_type, read_dim, unknown_length)])
        case "map_type":
            key = TensorType(DTYPES.get(proto.map_type.key_type), ())
            return TypeCall(MAP, [key, read_type(proto.map_type.value_type, read_dim, unknown_length)])
    return Unknown()


def is_fixed(dim: TensorShapeProto.Dimension) -> bool:
    """Whether the dim is a size. Some exporters write -1 for one that they don't know."""
    return dim.dim_value > 0 or (dim.dim_value == 0 and dim.HasField("dim_value"))


def label_of(dim: TensorShapeProto.Dimension) -> int | str | None:
    """The dim's size, or else its text, if it has either."""
    return dim.dim_value if is_fixed(dim) else str(dim.dim_param) or None


def is_blank(dim: TensorShapeProto.Dimension) -> bool:
    """Whether the dim has neither a size nor a name."""
    return not is_fixed(dim) and dim.dim_param in ("", "?", "-1")


def layers(proto: TypeProto) -> Iterator[TypeProto]:
    """A type, then that of what it holds, and so on."""
    yield proto
    match proto.WhichOneof("value"):
        case "sequence_type" | "optional_type" as kind:
            yield from layers(getattr(proto, kind).elem_type)
        case "map_type":
            yield from layers(proto.map_type.value_type)


def field(tag: bytes, payload: bytes) -> bytes:
    """A length-delimited field on the wire."""
    size = len(payload)
    return tag + (SMALL_VARINTS[size] if size < 0x80 else varint(size)) + payload


def varint(number: int) -> bytes:
    """A number of at least 0 on the wire."""
    if number < 0x80:
        return SMALL_VARINTS[number]
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


SMALL_VARINTS = [bytes([number]) for number in range(0x80)]


@cache
def tag(message: type, name: str) -> bytes:
    """What precedes a field of a message on the wire."""
    described = message.DESCRIPTOR.fields_by_name[name]  # type: ignore[attr-defined]
    is_delimited = described.type in (described.TYPE_MESSAGE, described.TYPE_STRING)
    return varint(described.number << 3 | 2 * is_delimited)


_TENSOR, _ELEMENT, _SHAPE = (
    tag(TypeProto, "tensor_type"),
    tag(TypeProto.Tensor, "elem_type"),
    tag(TypeProto.Tensor, "shape"),
)
_DIM = tag(TensorShapeProto, "dim")
_VALUE, _PARAM = tag(TensorShapeProto.Dimension, "dim_value"), tag(TensorShapeProto.Dimension, "dim_param")


class TypeEncoder:
    """Types as serialised `TypeProto`s, which is many times faster than building the messages field by field."""

    def __init__(self, simplify: Callable[[Dim], Dim]) -> None:
        self._simplify = simplify
        self._dims: dict[Dim | None, bytes] = {None: field(_DIM, b"")}

    def encode(self, known: Type) -> bytes:
        """Empty if not even the dtype is known, since ONNX has no way to say so."""
        if type(known) is TensorType:
            return self._tensor(known.dtype, known.shape if type(known.shape) is tuple else None)
        proto = TypeProto()
        if isinstance(known, SequenceType):
            inner, target = self._tensor(known.dtype, known.shape), proto.sequence_type.elem_type
        elif isinstance(known, TypeCall) and known.name in (SEQUENCE, OPTIONAL):
            inner = self.encode(known.args[0])
            target = (proto.sequence_type if known.name == SEQUENCE else proto.optional_type).elem_type
        elif isinstance(known, TypeCall) and known.name == MAP:
            proto.map_type.key_type = CODES.get(known.args[0].parts[0], 0)
            inner, target = self.encode(known.args[1]), proto.map_type.value_type
        else:
            return b""
        target.MergeFromString(inner)
        return proto.SerializeToString() if inner else b""

    def _tensor(self, dtype: DType | Unknown, shape: SharedShape) -> bytes:
        if dtype not in CODES:
            return b""
        if shape is None:
            return field(_TENSOR, _ELEMENT + SMALL_VARINTS[CODES[dtype]])
        known = self._dims
        dims = b"".join([known.get(dim) or self._dim(dim) for dim in shape])
        return _before_dims(dtype, len(dims)) + dims

    def _dim(self, dim: Dim | None) -> bytes:
        assert dim is not None
        simple = dim if isinstance(dim, int) else self._simplify(dim)
        if isinstance(simple, int):
            payload = _VALUE + varint(simple) if 0 <= simple < 1 << 63 else b""
        else:
            payload = field(_PARAM, (simple.name or show(simple)).encode())
        encoded = self._dims[dim] = field(_DIM, payload)
        return encoded


@lru_cache(maxsize=1 << 10)
def _before_dims(dtype: DType, length: int) -> bytes:
    """What precedes so many bytes of dims in a tensor's type."""
    head = _ELEMENT + SMALL_VARINTS[CODES[dtype]] + _SHAPE + varint(length)
    return _TENSOR + varint(len(head) + length) + head
