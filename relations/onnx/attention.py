"""Attention, its position embedding and its cache."""

from relsolve import Dim, Reporter, Shape, Tensor, TensorType

from ..rules.indexing import within_axis
from ..rules.layout import broadcast_to, replaced, same_shape
from .operands import operator, quotient, require_choice, require_shape


def by_head(r: Reporter, x: Tensor, heads: Dim | None) -> Shape:
    """[batch, heads, length, width], of an operand that has this shape or [batch, length, heads*width]."""
    r.require(x.rank in (3, 4), "operands have 3 or 4 axes")
    if x.rank == 4:
        return x.shape
    if heads is None:
        r.fail("operands of 3 axes are given their number of heads")
    batch, length, hidden = x.shape
    return batch, heads, length, quotient(r, hidden, heads, "the hidden size divides into heads")


def cached_length(r: Reporter, past_key: Tensor | None, past_value: Tensor | None, keys: Shape, values: Shape) -> Dim:
    """The caches differ from the new keys and values only in their length; return it."""
    r.require((past_key is None) == (past_value is None), "past keys and past values come together")
    length = 0 if past_key is None else r.shape(past_key, 4, "the past keys match the keys")[2]
    require_shape(r, past_key, replaced(keys, 2, length), "the past keys match the keys")
    require_shape(r, past_value, replaced(values, 2, length), "the past values match the values and the past keys")
    return length


@operator("Attention")
def attention(
    r: Reporter,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    key_counts: Tensor | None,
    out: Tensor,
    out_key: Tensor,
    out_value: Tensor,
    out_scores: Tensor,
    *,
    opset: int,
    q_num_heads: int | None = None,
    kv_num_heads: int | None = None,
) -> None:
    """From opset 24 on, a mask that is shorter than the keys is padded."""
    rank = r.same_rank(query, key, value)
    batch, heads, length, width = by_head(r, query, q_num_heads)
    keys, values = by_head(r, key, kv_num_heads), by_head(r, value, kv_num_heads)
    same_shape(r, (keys[0], keys[3]), (batch, width), "the keys match the queries")
    same_shape(r, values[:3], keys[:3], "there is one value for each key")
    quotient(r, heads, keys[1], "the query heads share the key heads evenly")
    total = cached_length(r, past_key, past_value, keys, values) + keys[2]
    require_shape(r, key_counts, (batch,), "there is one count of keys for each sequence")
    if mask is not None and mask.rank:
        label, covered = "the mask broadcasts to the scores", mask.shape[-1]
        broadcast_to(r, mask.shape[:-1], (batch, heads, length), label)
        r.require((covered == 1) | (covered <= total if opset >= 24 else covered == total), label, (covered, total))

    shape = (batch, heads, length, values[3]) if rank == 4 else (batch, length, heads * values[3])
    r.assign(out, TensorType(query.dtype, shape))
    r.assign(out_key, TensorType(key.dtype, replaced(keys, 2, total)))
    r.assign(out_value, TensorType(value.dtype, replaced(values, 2, total)))
    r.assign(out_scores, TensorType(query.dtype, (batch, heads, length, total)))


@operator("RotaryEmbedding")
def rotary_embedding(
    r: Reporter,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None,
    out: Tensor,
    *,
    rotary_embedding_dim: int,
    num_heads: int | None = None,
) -> None:
    """The tables have a row for each position that `positions` may name, or else for each token."""
    r.assign(out, x.like())
    batch, _, length, width = by_head(r, x, num_heads)
    rotated = rotary_embedding_dim or width
    r.require((rotated >= 0) & (rotated <= width), "the rotated part is within a head")
    pairs = quotient(r, rotated, 2, "the rotated part is made of pairs")
    rows: Shape = (batch, length)
    if positions is not None:
        require_shape(r, positions, rows, "there is one position for each token")
        rows = r.shape(cos, 2, "with positions, the tables are matrices")[:1]
        within_axis(r, positions, rows[0])
    for table in (cos, sin):
        require_shape(r, table, (*rows, pairs), "the tables have an angle for each position and pair")


@operator("TensorScatter")
def tensor_scatter(
    r: Reporter, cache: Tensor, update: Tensor, starts: Tensor | None, out: Tensor, *, axis: int, mode: str
) -> None:
    r.assign(out, cache.like())
    require_choice(r, "mode", mode, "linear", "circular")
    axis = r.axis(axis, r.same_rank(cache, update))
    r.require(axis != 0, "the axis is not the batch")
    room, length = cache.shape[axis], update.shape[axis]
    same_shape(r, replaced(cache.shape, axis), replaced(update.shape, axis), "other dimensions agree")
    r.require(length <= room, "the update fits in the cache", (length, room))
    require_shape(r, starts, cache.shape[:1], "there is one write index for each sequence")
    if starts is not None and mode == "linear":
        if starts.values is None or any(start is None for start in starts.values):
            r.gap("its write indices depend on data", on=[starts])
        for start in starts.values or ():
            r.require(start is None or start + length <= room, "the update fits in the cache")
