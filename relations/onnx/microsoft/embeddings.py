"""Embeddings of tokens and of positions."""

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, ceildiv

from ...rules.indexing import within_axis
from ...rules.layout import broadcast_to, replaced, same_shape
from ..attention import by_head
from ..operands import dtype_of, integer, quotient, require_choice, require_shape, size
from ..quantisation import per_tensor
from .common import Options, known, operator, require_any_shape, unchecked


def _embedded(
    r: Reporter, ids: Tensor, segments: Tensor | None, tables: Options, factors: Options, mask: Tensor | None
) -> Shape:
    """[batch, length] -> [batch, length, hidden], by the tables of the words, the positions and the segments."""
    tokens = r.shape(ids, 2)
    for per_token in (segments, mask):
        require_shape(r, per_token, tokens, "the segments and the mask have the shape of the tokens")
    r.require(segments is None or tables[2] is not None, "segments come with their table")
    hidden, *others = [r.shape(table, 2, "the tables are matrices")[1] for table in tables if table]
    for width in others:
        r.assert_eq(hidden, width, "the tables have one width")
    for factor in factors:
        require_shape(r, factor, (hidden,), "there is one scale and one bias for each feature")
    for indices, table in ((ids, tables[0]), (segments, tables[2])):
        if indices and table:
            within_axis(r, indices, table.shape[0])
    return (*tokens, hidden)


def _require_rows(r: Reporter, table: Tensor, readers: Dim, length: Dim) -> None:
    rows = table.shape[0]
    r.require((length <= rows) | (readers == 0), "the table has a row for each position", (length, rows))


@operator("EmbedLayerNormalization")
def embed_and_normalise(
    r: Reporter,
    ids: Tensor,
    segments: Tensor | None,
    word_table: Tensor,
    position_table: Tensor,
    segment_table: Tensor | None,
    scale: Tensor,
    bias: Tensor,
    mask: Tensor | None,
    positions: Tensor | None,
    out: Tensor,
    out_counts: Tensor,
    out_sum: Tensor,
) -> None:
    shape = _embedded(r, ids, segments, (word_table, position_table, segment_table), (scale, bias), mask)
    if positions is None:
        _require_rows(r, position_table, *ids.shape)
    else:
        require_any_shape(r, positions, [ids.shape, (1, shape[1])], "there is one position for each token")
        # A row of positions that the batch shares is not read when the batch is empty.
        within_axis(r, positions, position_table.shape[0], unless_empty=ids.shape[:1])
    r.assign(out, TensorType(word_table.dtype, shape))
    r.assign(out_counts, TensorType(DType.INT32, shape[:1]))
    r.assign(out_sum, TensorType(word_table.dtype, shape))


@operator("QEmbedLayerNormalization")
def quantised_embed_and_normalise(
    r: Reporter,
    ids: Tensor,
    segments: Tensor | None,
    word_table: Tensor,
    position_table: Tensor,
    segment_table: Tensor | None,
    scale: Tensor,
    bias: Tensor,
    mask: Tensor | None,
    parameters: Options,
    out: Tensor,
    out_counts: Tensor,
) -> None:
    shape = _embedded(r, ids, segments, (word_table, position_table, segment_table), (scale, bias), mask)
    _require_rows(r, position_table, *ids.shape)
    per_tensor(r, *known(r, parameters, 10))
    r.assign(out, TensorType(DType.FLOAT32, shape))
    r.assign(out_counts, TensorType(DType.INT32, shape[:1]))


@operator("GatherBlockQuantized")
def gather_quantised(
    r: Reporter,
    table: Tensor,
    indices: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    out: Tensor,
    *,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    block_size: int = 128,
    bits: int = 4,
) -> None:
    """A uint8 table packs its elements along the last axis. An index beyond the table gives zeros."""
    shape = table.shape
    axis = r.axis(gather_axis, r.same_rank(table, scales))
    if r.known_dtype(table) is DType.UINT8:
        require_choice(r, "bits", bits, 2, 4, 8)
        shape = (*shape[:-1], shape[-1] * (8 // bits))
    r.assign(out, TensorType(scales.dtype, replaced(shape, axis, *indices.shape)))
    r.require(block_size >= 0, "`block_size` is not negative")
    blocked = r.axis(quantize_axis, len(shape))
    blocks = replaced(shape, blocked, ceildiv(shape[blocked], block_size) if block_size else 1)
    # Only a table of floats may share its scales.
    compare = same_shape if r.known_dtype(table).is_integer else broadcast_to
    compare(r, scales.shape, blocks, "there is one scale for each block")


@operator("GatherPacked")
def gather_packed(r: Reporter, table: Tensor, indices: Tensor, out: Tensor, *, K: int, output_dtype: int = 16) -> None:
    r.assign(out, TensorType(dtype_of(r, output_dtype), (*indices.shape, size(r, K))))


def _rotated(r: Reporter, x: Tensor, cos: Tensor, sin: Tensor, heads: int, rotated: int) -> Shape:
    """The batch and the length of an input whose heads, or their first `rotated` features, the tables turn."""
    pairs = r.shape(cos, 2, "the tables are matrices")[1]
    require_shape(r, sin, cos.shape, "the tables have one shape")
    r.require(rotated >= 0 and heads >= (1 if rotated else 0), "`rotary_embedding_dim` comes with `num_heads`")
    if x.rank == 3 and not heads:
        quotient(r, x.shape[2], 2 * pairs, "the hidden size divides into heads")
        return x.shape[:2]
    batch, _, length, width = by_head(r, x, heads)
    r.require(rotated <= width, "the rotated part is within a head")
    fits = (pairs == width // 2) | (rotated > 0 and pairs == rotated // 2)
    r.require(fits, "the tables have an angle for each pair")
    return batch, length


@operator("RotaryEmbedding")
def rotary_embedding(
    r: Reporter,
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    out: Tensor,
    *,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
) -> None:
    """One position alone is that of the first token."""
    r.assign(out, x.like())
    batch, length = _rotated(r, x, cos, sin, num_heads, rotary_embedding_dim)
    require_any_shape(r, positions, [(), (1,), (batch, length)], "there is one position, or one for each token")
    if not is_packed_batching:
        _require_rows(r, cos, batch, length)
    if positions.rank == 2:
        within_axis(r, positions, cos.shape[0])
    elif (first := integer(r, positions)) is not None:
        _require_rows(r, cos, batch * length, first + length)
    else:
        r.gap("its position depends on data", on=[positions])


@operator("MRotaryEmbedding")
def multimodal_rotary_embedding(
    r: Reporter,
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    out: Tensor,
    *,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
) -> None:
    r.assign(out, x.like())
    tokens = _rotated(r, x, cos, sin, num_heads, rotary_embedding_dim)
    if not is_packed_batching:
        _require_rows(r, cos, *tokens)
    if not rotary_embedding_dim and (x.rank == 4 or num_heads):
        quotient(r, by_head(r, x, num_heads)[3], 2, "a head is made of pairs")
    require_shape(r, positions, (3, *tokens), "each token has a time, a row and a column")
    within_axis(r, positions, cos.shape[0])


@operator("GemmaRotaryEmbedding")
def gemma_rotary_embedding(
    r: Reporter, angles: Tensor, q: Tensor, turned_q: Tensor, k: Tensor, turned_k: Tensor, out: Tensor, out_key: Tensor
) -> None:
    batch, _, length, width = r.shape(q, 4)
    require_shape(r, angles, (batch, length, width), "there is one angle for each token and feature")
    for x, turned, result in ((q, turned_q, out), (k, turned_k, out_key)):
        r.assign(turned.like(), x.like(), "an operand and its turned copy have one shape")
        r.assign(result, x.like())


@operator("RelativePositionBias")
def relative_position_bias(r: Reporter, table: Tensor, queries: Tensor, keys: Tensor, out: Tensor) -> None:
    lengths = [size(r, integer(r, each)) for each in (queries, keys)]
    r.assign(out, TensorType(table.dtype, (1, r.shape(table, 2)[1], *lengths)))


@operator("GatedRelativePositionBias")
def gated_relative_position_bias(r: Reporter, query: Tensor, others: Options, out: Tensor, *, num_heads: int) -> None:
    """A packed query comes with a seventh input, the offsets of its tokens."""
    r.require(num_heads >= 1, "`num_heads` is positive")
    offsets = others[5] if len(others) > 5 else None
    batch, length = r.shape(offsets, 2) if offsets else r.shape(query, 3)[:2]
    r.assign(out, TensorType(query.dtype, (batch, num_heads, length, length)))
    unchecked(r, others)
