"""Attention in which a group of query heads shares each head of keys and values."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Shape, Tensor, TensorType, maximum, product

from ...rules.layout import replaced
from ..attention import cached_length
from ..operands import integer, quotient, require_shape
from .attention import HEADS
from .common import Options, operator


def _grouped_heads(
    r: Reporter, query: Tensor, key: Tensor | None, value: Tensor | None, heads: int, kv_heads: int
) -> Shape:
    """The queries, as [batch, heads, length, width]. Without keys, the query holds them and the values too."""
    r.require(heads >= 1, "`num_heads` is positive")
    quotient(r, heads, kv_heads, "the query heads share the key heads evenly")
    r.require((key is None) == (value is None), "keys and values come together")
    batch, length, hidden = r.shape(query, 3)
    width = quotient(r, hidden, heads + 2 * kv_heads * (key is None), HEADS)
    if key is not None:
        keys = (batch, r.shape(key, 3)[1], kv_heads * width)
        require_shape(r, key, keys, "the keys match the queries")
        require_shape(r, value, keys, "there is one value for each key")
        r.require((keys[1] == length) | (keys[1] == 0), "there is a new key for each query, or none", (keys[1], length))
    return batch, heads, length, width


@operator("GroupQueryAttention")
def group_query_attention(
    r: Reporter,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    key_counts: Tensor,
    total_length: Tensor,
    cos: Tensor | None,
    sin: Tensor | None,
    others: Options,
    out: Tensor,
    out_key: Tensor,
    out_value: Tensor,
    out_scores: Tensor,
    *,
    num_heads: int,
    kv_num_heads: int,
    kv_cache_bit_width: int = 0,
    sliding_window_cache: int = 0,
    local_window_size: int = -1,
) -> None:
    """The present is as long as the past where that is a buffer with room to spare, and else as `total_length` says.

    So it is not the past plus the new tokens, unless the graph computes `total_length` as that.
    """
    batch, heads, length, width = _grouped_heads(r, query, key, value, num_heads, kv_num_heads)
    r.assign(out, TensorType(query.dtype, (batch, length, heads * width)))
    entries = (batch, kv_num_heads, length, (width + 1) // 2 if kv_cache_bit_width == 4 else width)
    room = cached_length(r, past_key, past_value, entries, entries)
    if sliding_window_cache:
        r.require(local_window_size >= 1, "a windowed cache is given `local_window_size`")
        r.require(room >= local_window_size, "the cache holds a window", (room, local_window_size))
    r.assert_eq(product(key_counts.shape), batch, "there is one count of keys for each sequence")
    r.gap("the counts of its keys depend on data", on=[key_counts])
    total = integer(r, total_length)
    kept: Dim
    if total is None:
        total, kept = r.opaque(), r.opaque(at_least=room)
    else:
        r.require(total >= 1, "the total length is positive")
        kept = r.simplify(maximum(total, room))
    dtype = past_key.dtype if past_key else None if kv_cache_bit_width else query.dtype
    present = TensorType(dtype, replaced(entries, 2, room if sliding_window_cache else kept))
    r.assign(out_key, present)
    r.assign(out_value, present)
    r.assign(out_scores, TensorType(query.dtype, (batch, heads, length, total)))
    if cos is not None:
        require_shape(r, sin, r.shape(cos, 2, "the rotary tables are matrices"), "the rotary tables have one shape")

    # With the counts of the queries, which are the 17th input, the total is only a bound.
    if not any(others[7:8]):
        r.require((length <= 1) | (length == total) | (batch <= 1), "only one sequence adds many tokens to its past")
        if cos is not None:
            r.require(total <= cos.shape[0], "the rotary tables have a row for each position", (total, cos.shape[0]))
        if not sliding_window_cache:
            new = length if key is None else key.shape[1]
            r.require(new <= total, "the total length counts the new keys", (new, total))
            r.require((total == room + new) | (total <= room), "the cache grows by the new keys, or has room")


@operator("SparseAttention")
def sparse_attention(
    r: Reporter,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    past_key: Tensor,
    past_value: Tensor,
    others: Options,
    out: Tensor,
    outs: Sequence[Tensor],
    *,
    num_heads: int,
    kv_num_heads: int,
) -> None:
    """The past and the present always share a buffer."""
    batch, heads, length, width = _grouped_heads(r, query, key, value, num_heads, kv_num_heads)
    r.assign(out, TensorType(query.dtype, (batch, length, heads * width)))
    entries = (batch, kv_num_heads, length, width)
    cached_length(r, past_key, past_value, entries, entries)
    r.gap("the counts of its keys depend on data", on=...)
    for present in outs:
        r.assign(present, past_key.like())
