"""Attention on the tokens of a batch, laid end to end without padding."""

from collections.abc import Sequence

from relsolve import Reporter, Tensor, TensorType

from ..operands import quotient, require_shape, size
from .attention import HEADS, projected
from .common import Options, operator, unchecked


@operator("PackedAttention")
def packed_attention(
    r: Reporter,
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    others: Options,
    out: Tensor,
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
) -> None:
    """Attention on the tokens that RemovePadding leaves."""
    tokens, hidden = r.shape(x, 2)
    _, width = projected(r, hidden, weights, bias, num_heads, qkv_hidden_sizes)
    r.assign(out, TensorType(x.dtype, (tokens, num_heads * width)))
    unchecked(r, others)


@operator("PackedMultiHeadAttention")
def packed_multi_head_attention(
    r: Reporter, query: Tensor, key: Tensor | None, value: Tensor | None, others: Options, out: Tensor
) -> None:
    """Without values, the query is [tokens, heads, 3, width]."""
    unchecked(r, others)
    if value is None:
        tokens, heads, _, width = r.shape(query, 4)
        r.assign(out, TensorType(query.dtype, (tokens, heads * width)))
    else:
        require_shape(r, key, r.shape(query, 2), "the keys match the queries")
        r.assert_eq(r.shape(value, 2)[0], query.shape[0], "there is one value for each key")
        r.assign(out, value.like())


@operator("PagedAttention")
def paged_attention(
    r: Reporter,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    key_cache: Tensor,
    value_cache: Tensor | None,
    others: Options,
    out: Tensor,
    out_key: Tensor,
    out_value: Tensor,
    *,
    num_heads: int,
    kv_num_heads: int,
    v_head_size: int = 0,
) -> None:
    """The caches are pages that it updates in place. Without keys, the query holds them and the values too."""
    r.require(num_heads >= 1, "`num_heads` is positive")
    quotient(r, num_heads, kv_num_heads, "the query heads share the key heads evenly")
    tokens, hidden = r.shape(query, 2)
    width = quotient(r, hidden, num_heads + 2 * kv_num_heads * (key is None), HEADS)
    require_shape(r, key, (tokens, kv_num_heads * width), "the keys match the queries")
    r.assign(out, TensorType(query.dtype, (tokens, num_heads * (size(r, v_head_size) if v_head_size else width))))
    r.assign(out_key, key_cache.like())
    r.assign(out_value, (value_cache or key_cache).like())
    unchecked(r, (value, *others))


@operator("RemovePadding")
def remove_padding(
    r: Reporter, x: Tensor, counts: Tensor, out: Tensor, out_offsets: Tensor, out_ends: Tensor, out_longest: Tensor
) -> None:
    batch, length, hidden = r.shape(x, 3)
    require_shape(r, counts, (batch,), "there is one count of tokens for each sequence")
    r.assign(out, TensorType(x.dtype, (r.opaque(at_most=batch * length), hidden)))
    for indices, shape in ((out_offsets, (batch, length)), (out_ends, (batch + 1,)), (out_longest, (1,))):
        r.assign(indices, TensorType(counts.dtype, shape))


@operator("RestorePadding")
def restore_padding(r: Reporter, x: Tensor, offsets: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(x.dtype, (*r.shape(offsets, 2), r.shape(x, 2)[1])))
