"""Operators that carry a state along a sequence."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Tensor, TensorType, Type

from .. import recurrent
from ..operands import integer, quotient, require_shape, size
from .common import Options, last_dim, operator, require_any_shape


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
    weights = w, hidden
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
    for operand in filter(None, (key, value, *gates)):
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


def _generated(r: Reporter, prompt: Tensor, most: Tensor) -> tuple[Dim, Dim]:
    """The batch and the length of what a search gives. Its decoder's graph is not checked."""
    r.gap("its decoder is not checked")
    r.require(prompt.rank >= 2, "the prompt has a batch and a length")
    return prompt.shape[0], size(r, integer(r, most))


@operator("GreedySearch", "Sampling")
def greedy_search(
    r: Reporter, prompt: Tensor, most: Tensor, others: Options, out: Tensor, outs: Sequence[Type]
) -> None:
    r.assign(out, TensorType(DType.INT32, _generated(r, prompt, most)))


@operator("BeamSearch", "WhisperBeamSearch")
def beam_search(
    r: Reporter,
    prompt: Tensor,
    most: Tensor,
    least: Tensor | None,
    beams: Tensor,
    wanted: Tensor,
    others: Options,
    out: Tensor,
    out_scores: Tensor,
    outs: Sequence[Type],
) -> None:
    batch, length = _generated(r, prompt, most)
    count = size(r, integer(r, wanted))
    r.assign(out, TensorType(DType.INT32, (batch, count, length)))
    r.assign(out_scores, TensorType(None, (batch, count)))
