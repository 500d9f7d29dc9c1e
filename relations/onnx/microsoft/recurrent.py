"""Operators that carry a state along a sequence."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, product

from .. import recurrent
from ..operands import quotient, require_choice, require_shape, size
from .common import Options, known, last_dim, operator, require_any_shape, unchecked


@operator("DynamicQuantizeLSTM")
def quantised_lstm(
    r: Reporter,
    x: Tensor,
    w: Tensor,
    hidden: Tensor,
    options: Options,
    outs: Sequence[Tensor],
    *,
    direction: str = "forward",
    hidden_size: int | None = None,
) -> None:
    """LSTM with its weights transposed, and their scales and zero points at the end."""
    weights, options = (w, hidden), known(r, options, 9)
    recurrent.recurrence(r, 4, x, weights, options, outs, direction=direction, hidden_size=hidden_size, transposed=True)
    directions, _, columns = w.shape
    for parameter in options[5:]:
        shapes = [(directions,), (directions, columns)]
        require_any_shape(r, parameter, shapes, "each direction has one scale and zero point, or one for each column")


@operator("CausalConvWithState")
def causal_conv(
    r: Reporter,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    past: Tensor | None,
    out: Tensor,
    out_present: Tensor,
    out_updates: Tensor,
    *,
    dilation: int = 1,
    ndim: int = 1,
    input_channels: int = 0,
    **attrs: object,
) -> None:
    """With its defaults it is the standard operator. Its other attributes lay the state out in other ways."""
    r.assign(out_updates, TensorType(x.dtype, None))
    layouts = ("channels_last", "state_length", "state_window")
    if ndim == 1 and not input_channels and not any(map(attrs.get, layouts)) and attrs.get("state_channels_last") != 1:
        recurrent.causal_conv(r, x, w, bias, past, out, out_present, dilation=dilation)
        return
    r.gap("the layout of its state is not checked")
    r.assign(out, TensorType(x.dtype, (*x.shape[:-1], size(r, input_channels))) if input_channels else x.like())
    r.assign(out_present, past.like() if past else TensorType(x.dtype, None))


@operator("LinearAttention")
def linear_attention(
    r: Reporter,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    past: Tensor | None,
    gates: Options,
    out: Tensor,
    out_present: Tensor,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    state_window: int = 0,
) -> None:
    """Unlike the standard operator, it may have more value heads than query heads, and keep its last few states."""
    batch, length, packed = r.shape(query, 3)
    for operand in filter(None, (key, value, *known(r, gates, 2))):
        require_shape(r, operand, (batch, length, r.shape(operand, 3)[2]), "each operand has a row for each token")
    key_width = quotient(r, packed, q_num_heads, "the query divides into heads")
    quotient(r, key.shape[2], key_width, "the key divides into heads")
    value_width = quotient(r, value.shape[2], kv_num_heads, "the value divides into heads")
    state = (*[size(r, state_window)] * bool(state_window), batch, kv_num_heads, key_width, value_width)
    require_shape(r, past, state, "the state matches the heads")
    r.assign(out, TensorType(query.dtype, (batch, length, max(q_num_heads, kv_num_heads) * value_width)))
    r.assign(out_present, TensorType((past or query).dtype, state))


@operator("LinearAttentionGate")
def linear_attention_gate(
    r: Reporter, x: Tensor, bias: Tensor, scale: Tensor, rate: Tensor | None, outs: Sequence[Tensor]
) -> None:
    for out in outs:
        r.assign(out, x.like())
    for factor in (bias, scale):
        require_shape(r, factor, (last_dim(r, x),), "there is one scale and one bias for each head")
    require_shape(r, rate, x.shape, "the gates have one shape")


def _sequence_count(r: Reporter, offsets: Tensor) -> Dim:
    """How many sequences are packed one after another."""
    r.gap("the offsets of its sequences depend on data", on=[offsets])
    return size(r, r.shape(offsets, 1, "the offsets of the sequences are a vector")[0] - 1)


def _delta_heads(r: Reporter, query: Tensor, key: Tensor | None, value: Tensor | None, state: Tensor | None) -> Shape:
    """[*tokens, key heads, key width, value heads, value width]. Without keys, the query holds all three."""
    r.require((key is None) == (value is None), "keys and values come together")
    if value is not None:
        r.require(query.rank in (3, 4), "the query has 3 or 4 axes")
        require_shape(r, key, query.shape, "the keys match the queries")
        heads = r.shape(value, query.rank, "ranks agree")[-2:]
        require_shape(r, value, query.shape[:-2] + heads, "there is one value for each key")
        return query.shape + heads
    if state is None:
        r.fail("a packed query is given `initial_state`")
    r.require(query.rank in (2, 3), "a packed query has 2 or 3 axes")
    _, value_heads, value_width, key_width = r.shape(state, 4, "the state matches the heads")
    keys = size(r, query.shape[-1] - value_heads * value_width)
    key_heads = quotient(r, keys, 2 * key_width, "the packed query divides into heads")
    return (*query.shape[:-1], key_heads, key_width, value_heads, value_width)


@operator("GatedDeltaNet")
def gated_delta_net(
    r: Reporter,
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    offsets: Tensor | None,
    decay: Tensor | None,
    rate: Tensor | None,
    state: Tensor | None,
    others: Options,
    out: Tensor,
    out_state: Tensor,
    out_updates: Tensor,
    *,
    update_rule: str = "gated_delta",
    state_update_capacity: int = 0,
) -> None:
    """The tokens lie on one axis, or on a batch and a length."""
    *tokens, key_heads, key_width, heads, width = _delta_heads(r, query, key, value, state)
    r.assign(out, TensorType(query.dtype, (*tokens, heads, width)))
    quotient(r, heads, key_heads, "the value heads share the key heads evenly")
    r.require((heads >= 1) & (key_width >= 1) & (width >= 1), "the heads are not empty")
    if offsets is not None:
        r.require(len(tokens) == 1, "packed sequences lie on one axis")
        batch = _sequence_count(r, offsets)
    elif len(tokens) == 2:
        batch = tokens[0]
    elif state is not None:
        batch = r.shape(state, 4, "the state matches the heads")[0]
        quotient(r, product(tokens), batch, "the tokens divide into sequences")
    else:
        r.fail("tokens on one axis are given `cu_seqlens` or `initial_state`")
    require_shape(r, state, (batch, heads, width, key_width), "the state matches the heads")
    r.assign(out_state, TensorType(DType.FLOAT32, (batch, heads, width, key_width)))

    require_choice(r, "update_rule", update_rule, "linear", "gated", "delta", "gated_delta")
    wanted = "gated" in update_rule, "delta" in update_rule
    r.require((decay is not None, rate is not None) == wanted, "it has the gates that `update_rule` calls for")
    require_any_shape(r, decay, [(*tokens, heads), (*tokens, heads, key_width)], "each token and head has a decay")
    require_shape(r, rate, (*tokens, heads), "each token and head has an update rate")
    decays = product(decay.shape[len(tokens) :]) if decay else heads
    captured = size(r, state_update_capacity) * (decays + key_heads * key_width + heads * width)
    r.assign(out_updates, TensorType(DType.FLOAT32, (batch, captured)))
    unchecked(r, others)


@operator("VarlenCausalConvWithState")
def packed_causal_conv(
    r: Reporter,
    x: Tensor,
    w: Tensor,
    offsets: Tensor,
    bias: Tensor | None,
    state: Tensor,
    captures: Tensor | None,
    others: Options,
    out: Tensor,
    out_state: Tensor,
    out_updates: Tensor,
    *,
    dilation: int = 1,
    state_update_capacity: int = 0,
) -> None:
    """[tokens, channels], in which each sequence has at least one token, and a state of its own."""
    r.assign(out, x.like(r.same_dtype(x, w, state)))
    (tokens, channels), batch, kernel = r.shape(x, 2), _sequence_count(r, offsets), r.shape(w, 3)[2]
    r.require(tokens >= batch, "each sequence has a token", (tokens, batch))
    r.require((kernel >= 1) & (dilation >= 1), "the kernel is not empty, and `dilation` is positive")
    require_shape(r, w, (channels, 1, kernel), "there is one kernel for each channel")
    require_shape(r, bias, (channels,), "there is one bias for each channel")
    require_shape(r, state, (batch, channels, (kernel - 1) * dilation), "the state holds what the kernel reaches")
    require_shape(r, captures, (batch,), "there is one count to capture for each sequence")
    r.assign(out_state, state.like())
    r.assign(out_updates, TensorType(x.dtype, (batch, size(r, state_update_capacity), channels)))
    unchecked(r, others)
