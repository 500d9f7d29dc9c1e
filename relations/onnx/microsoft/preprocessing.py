"""Operators that converters and exporters write for preparing their data."""

from relsolve import DType, Reporter, Tensor, TensorType

from ...rules.layout import replaced
from ...rules.windows import window_count
from .common import operator


@operator("MurmurHash3")
def murmur_hash(r: Reporter, x: Tensor, out: Tensor, *, positive: int = 1) -> None:
    r.assign(out, x.like(DType.UINT32 if positive == 1 else DType.INT32))


@operator("Tokenizer")
def tokeniser(r: Reporter, x: Tensor, out: Tensor) -> None:
    """Each string becomes a row of tokens. An empty input gains no axis, so the rank may depend on the sizes."""
    r.require(x.rank in (1, 2), "the input is a row of strings, or a batch of rows")
    is_filled = all(r.proves(dim >= 1) for dim in x.shape)
    r.assign(out, TensorType(x.dtype, (*x.shape, r.opaque()) if is_filled else None))


@operator("UnfoldTensor")
def unfold(r: Reporter, x: Tensor, out: Tensor, *, size: int, step: int = 1, dim: int = -1) -> None:
    axis = r.axis(dim, x.rank)
    r.require(size >= 1 and step >= 1, "`size` and `step` are positive")
    r.assign(out, TensorType(x.dtype, (*replaced(x.shape, axis, window_count(r, x.shape[axis], size, step)), size)))
