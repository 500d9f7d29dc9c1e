"""Fused attention."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Shape, Tensor, TensorType

from ...rules.layout import broadcast_to, replaced, same_shape
from ..attention import by_head, cached_length
from ..operands import data_dependent, integer, quotient, require_shape
from ..quantisation import per_channel, per_tensor
from .common import Options, operator, require_any_shape, unchecked

HEADS = "the hidden size divides into heads"
_MASK = "the mask covers the batch and the keys"
_BIAS = "there is one bias for each projected feature"


def _require_score_bias(r: Reporter, bias: Tensor | None, scores: Shape) -> None:
    """It is added to the scores, [batch, heads, queries, keys], and may be shared by the first two."""
    if bias is not None:
        label = "the attention bias matches the scores"
        broadcast_to(r, r.shape(bias, 4, label)[:2], scores[:2], label)
        same_shape(r, bias.shape[2:], scores[2:], label)


def projected(r: Reporter, width: Dim, weights: Tensor, bias: Tensor | None, heads: int, sizes: Sequence[int]) -> Shape:
    """The width of a head of keys, and of values, after one matrix has made the queries and both of them."""
    rows, columns = r.shape(weights, 2, "the weights are a matrix")
    r.assert_eq(width, rows, "inner dimensions agree")
    require_shape(r, bias, (columns,), _BIAS)
    hidden = sizes or (quotient(r, columns, 3, "the weights divide into queries, keys and values"),) * 3
    r.require(len(hidden) == 3, "there are 3 `qkv_hidden_sizes`")
    r.assert_eq(hidden[0], hidden[1], "queries and keys have one size")
    r.assert_eq(sum(hidden), columns, "the hidden sizes add up to the columns of the weights")
    r.require((hidden[1] >= 1) & (hidden[2] >= 1), "the hidden sizes are positive")
    return quotient(r, hidden[1], heads, HEADS), quotient(r, hidden[2], heads, HEADS)


def _buffered_length(r: Reporter, used: Tensor | None) -> Dim:
    """How much of a buffer that past and present share is in use."""
    if used is None:
        r.fail("a shared buffer is given `past_sequence_length`")
    length = integer(r, used)
    return data_dependent(r) if length is None else length


@operator("Attention")
def attention(
    r: Reporter,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
    past: Tensor | None,
    score_bias: Tensor | None,
    past_length: Tensor | None,
    out: Tensor,
    out_present: Tensor,
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
    past_present_share_buffer: int = 0,
) -> None:
    """Self-attention with its input projection. The cache stacks the keys on the values."""
    batch, length, hidden = r.shape(x, 3)
    key_width, value_width = projected(r, hidden, weights, bias, num_heads, qkv_hidden_sizes)
    dtype = (bias or x).dtype
    r.assign(out, TensorType(dtype, (batch, length, num_heads * value_width)))

    total = kept = length
    if past is not None:
        room = r.shape(past, 5, "the past matches the keys and the values")[3]
        require_shape(r, past, (2, batch, num_heads, room, key_width), "the past matches the keys and the values")
        r.assert_eq(key_width, value_width, "keys and values that are cached have one size")
        total = length + (_buffered_length(r, past_length) if past_present_share_buffer else room)
        kept = room if past_present_share_buffer else total
        r.require(total <= kept, "the buffer has room for the new keys", (total, kept))
    r.assign(out_present, TensorType(dtype, (2, batch, num_heads, kept, value_width)))

    _require_score_bias(r, score_bias, (batch, num_heads, length, total))
    if mask is not None and mask.rank == 4:
        require_shape(r, mask, (batch, 1, mask.shape[3], mask.shape[3]), _MASK)
        r.require(mask.shape[3] >= total, _MASK, (mask.shape[3], total))
    else:
        indices = [(batch,), (2 * batch,), (3 * batch + 2,)]
        require_any_shape(r, mask, [*indices, (batch, total), (batch, 1), (1, 1), (batch, length, total)], _MASK)


@operator("DecoderMaskedSelfAttention")
def decoder_self_attention(
    r: Reporter,
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    mask: Tensor | None,
    past: Tensor,
    score_bias: Tensor | None,
    used: Tensor,
    others: Options,
    out: Tensor,
    out_present: Tensor,
    *,
    num_heads: int,
) -> None:
    """One step of decoding, in a buffer that the past and the present share."""
    r.assert_eq(r.shape(x, 3)[1], 1, "there is one new token")
    attention(
        r, x, weights, bias, None, past, None, used, out, out_present, num_heads=num_heads, past_present_share_buffer=1
    )
    unchecked(r, (mask, score_bias, *others))


@operator("QAttention")
def quantised_attention(
    r: Reporter,
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    x_scale: Tensor,
    weight_scale: Tensor,
    mask: Tensor | None,
    x_zero: Tensor | None,
    weight_zero: Tensor | None,
    past: Tensor | None,
    out: Tensor,
    out_present: Tensor,
    *,
    num_heads: int,
) -> None:
    attention(r, x, weights, bias, mask, past, None, None, out, out_present, num_heads=num_heads)
    per_tensor(r, x_scale, x_zero)
    per_channel(r, weights.shape[1], weight_scale, weight_zero)


def _unpacked(r: Reporter, packed: Tensor, parts: int, heads: int) -> Shape:
    """[batch, length, heads, parts, width] -> [batch, heads, length, width]."""
    batch, length, _, _, width = r.shape(packed, 5, "a packed operand has 5 axes")
    require_shape(r, packed, (batch, length, heads, parts, width), f"a packed operand has {parts} parts for each head")
    return batch, heads, length, width


def _heads(r: Reporter, query: Tensor, key: Tensor | None, value: Tensor | None, heads: int) -> Sequence[Shape]:
    """The queries, the keys and the values, each as [batch, heads, length, width], however they are packed."""
    r.require(heads >= 1, "`num_heads` is positive")
    if key is None and query.rank == 5:
        return [_unpacked(r, query, 3, heads)] * 3
    batch, length, hidden = r.shape(query, 3, "the query has 3 axes")
    if key is None:
        return [(batch, heads, length, quotient(r, hidden, 3 * heads, HEADS))] * 3
    queries = by_head(r, query, heads)
    if value is None:
        keys = values = _unpacked(r, key, 2, heads)
    else:
        r.same_rank(key, value)
        keys, values = by_head(r, key, heads), by_head(r, value, heads)
        if key.rank == 4:
            r.assert_eq(keys[3], values[3], "keys and values that are cached have one size")
    same_shape(r, replaced(keys, 2), replaced(queries, 2), "the keys match the queries")
    same_shape(r, values[:3], keys[:3], "there is one value for each key")
    return queries, keys, values


@operator("MultiHeadAttention")
def multi_head_attention(
    r: Reporter,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    bias: Tensor | None,
    mask: Tensor | None,
    score_bias: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    past_length: Tensor | None,
    beams: Tensor | None,
    out: Tensor,
    out_key: Tensor,
    out_value: Tensor,
    out_scores: Tensor,
    *,
    num_heads: int,
) -> None:
    """With `past_length`, the past and the present share a buffer."""
    (batch, heads, length, width), keys, values = _heads(r, query, key, value, num_heads)
    r.assign(out, TensorType(query.dtype, (batch, length, heads * values[3])))
    require_shape(r, bias, (heads * (2 * width + values[3]),), _BIAS)
    room = cached_length(r, past_key, past_value, keys, values)
    shares_buffer = past_key is not None and past_length is not None
    total = keys[2] + (_buffered_length(r, past_length) if shares_buffer else room)
    kept = room if shares_buffer else total
    r.require(total <= kept, "the buffer has room for the new keys", (total, kept))
    r.assign(out_key, TensorType(query.dtype, replaced(keys, 2, kept)))
    r.assign(out_value, TensorType(query.dtype, replaced(values, 2, kept)))
    r.assign(out_scores, TensorType(None, (batch, heads, length, total)))
    _require_score_bias(r, score_bias, (batch, heads, length, total))
    masks = [(batch,), (3 * batch + 2,), (batch, total), (batch, length, total)]
    if shares_buffer:
        masks.append((batch, room))
    require_any_shape(r, mask, masks, _MASK)


@operator("DecoderMaskedMultiHeadAttention")
def decoder_attention(
    r: Reporter,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    mask: Tensor | None,
    score_bias: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    others: Options,
    out: Tensor,
    out_key: Tensor,
    out_value: Tensor,
    out_scores: Tensor,
    *,
    num_heads: int,
) -> None:
    """One step of decoding, in a buffer that the past and the present share."""
    (batch, heads, length, _), keys, values = _heads(r, query, key, value, num_heads)
    r.assert_eq(length, 1, "there is one new token")
    r.assign(out, TensorType(query.dtype, (batch, 1, heads * values[3])))
    room = cached_length(r, past_key, past_value, keys, values)
    r.assign(out_key, TensorType(query.dtype, replaced(keys, 2, room if past_key else r.opaque())))
    r.assign(out_value, TensorType(query.dtype, replaced(values, 2, room if past_key else r.opaque())))
    r.assign(out_scores, TensorType(None, (batch, heads, 1, r.opaque())))
    unchecked(r, (mask, score_bias, *others))


@operator("LongformerAttention")
def longformer_attention(r: Reporter, x: Tensor, others: Options, out: Tensor, *, num_heads: int, window: int) -> None:
    r.assign(out, x.like())
    _, length, hidden = r.shape(x, 3)
    quotient(r, hidden, num_heads, HEADS)
    quotient(r, length, 2 * window, "the sequence divides into pairs of windows")
    unchecked(r, others)
