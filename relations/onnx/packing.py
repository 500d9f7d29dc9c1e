"""Codes of a few bits, packed into words."""

from collections.abc import Sequence
from typing import Any

from relsolve import Dim, DType, Reporter, Tensor, TensorType, ceildiv, product

from ..rules.layout import replaced
from .operands import dtype_of, integer, operator, quotient, require_shape, size

# For each format, the elements and the bytes of a block.
_GGUF_BLOCKS = {
    "q4_0": (32, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q5_1": (32, 24),
    "q8_0": (32, 34),
    "q8_1": (32, 36),
    "q2_k": (256, 84),
    "q3_k": (256, 110),
    "q4_k": (256, 144),
    "q5_k": (256, 176),
    "q6_k": (256, 210),
    "q8_k": (256, 292),
    "iq2_xxs": (256, 66),
    "iq2_xs": (256, 74),
    "iq3_xxs": (256, 98),
    "iq1_s": (256, 50),
    "iq4_nl": (32, 18),
    "iq3_s": (256, 110),
    "iq2_s": (256, 82),
    "iq4_xs": (256, 136),
    "iq1_m": (256, 56),
    "tq1_0": (256, 54),
    "tq2_0": (256, 66),
    "mxfp4": (32, 17),
    "nvfp4": (64, 36),
    "q1_0": (128, 18),
    "q2_0": (64, 18),
}


def _words(r: Reporter, count: Dim, word: DType, attrs: dict[str, Any]) -> Dim:
    """How many words hold `count` codes, each of `bits` bits, or in groups of `group_size` digits."""
    match attrs.get("bits"), attrs.get("radix"), attrs.get("group_size"):
        case int(bits), None, None if 1 <= bits <= 8:
            return ceildiv(count * bits, word.bits)
        case None, int(radix), int(group) if 2 <= radix <= 256 and 1 <= group < 63 and radix**group < 1 << 63:
            return ceildiv(ceildiv(count, group) * (radix**group - 1).bit_length(), word.bits)
    r.fail("it has `bits` from 1 to 8, or else a `radix` from 2 to 256 and a `group_size` that fit in an int64")


@operator("Pack")
def pack(r: Reporter, x: Tensor, out: Tensor, *, axis: int, output_type: int, **attrs: Any) -> None:
    word, axis = dtype_of(r, output_type), r.axis(axis, x.rank)
    r.require(word in (DType.UINT8, DType.UINT32), "`output_type` is uint8 or uint32")
    r.assign(out, TensorType(word, replaced(x.shape, axis, _words(r, x.shape[axis], word, attrs))))


@operator("Unpack")
def unpack(r: Reporter, x: Tensor, wanted: Tensor, out: Tensor, *, axis: int, **attrs: Any) -> None:
    axis, count = r.axis(axis, x.rank), size(r, integer(r, wanted))
    r.assert_eq(x.shape[axis], _words(r, count, r.known_dtype(x), attrs), "the words hold just so many codes")
    r.assign(out, TensorType(DType.UINT8, replaced(x.shape, axis, count)))


@operator("DequantizePacked")
def dequantise_packed(
    r: Reporter, x: Tensor, out: Tensor, *, shape: Sequence[int], format: str, output_dtype: int
) -> None:
    family, _, name = format.partition(":")
    r.require(family == "gguf" and name in _GGUF_BLOCKS, "`format` is one that the standard lists")
    r.require(min(shape, default=-1) >= 0, "`shape` has an axis, and no negative size")
    count, length = _GGUF_BLOCKS[name]
    blocks = product(shape[:-1]) * quotient(r, shape[-1], count, "the last axis divides into blocks")
    require_shape(r, x, (blocks * length,), "the input is the bytes of the blocks")
    r.assign(out, TensorType(dtype_of(r, output_dtype), shape))
