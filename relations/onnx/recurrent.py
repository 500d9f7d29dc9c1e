"""Operators that carry a state along a sequence."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Tensor, TensorType

from .operands import operator, quotient, require_choice, require_shape
from .selection import require_lengths

_WEIGHTS = "the weights match the directions, the gates and the sizes"


def recurrence(
    r: Reporter,
    gates: int,
    x: Tensor,
    weights: tuple[Tensor, Tensor],
    options: Sequence[Tensor | None],
    outs: Sequence[Tensor],
    *,
    direction: str,
    hidden_size: int | None,
    layout: int = 0,
    transposed: bool = False,
) -> None:
    """[length, batch, features] -> [length, directions, batch, hidden], then each last state.

    The options are the bias, the lengths, the first states and the peepholes. `layout` puts the batch first.
    """
    require_choice(r, "direction", direction, "forward", "reverse", "bidirectional")
    require_choice(r, "layout", layout, 0, 1)
    r.require(hidden_size is None or hidden_size >= 1, "`hidden_size` is positive")
    length, batch, features = r.shape(x, 3)
    directions = 2 if direction == "bidirectional" else 1
    hidden = hidden_size or r.shape(weights[1], 3, _WEIGHTS)[1 if transposed else 2]
    if layout:
        length, batch = batch, length
    state = (batch, directions, hidden) if layout else (directions, batch, hidden)

    for matrix, width in zip(weights, (features, hidden), strict=True):
        sides = (width, gates * hidden) if transposed else (gates * hidden, width)
        require_shape(r, matrix, (directions, *sides), _WEIGHTS)
    expected = [
        ((directions, 2 * gates * hidden), "there are two biases for each gate"),
        ((batch,), "there is one length for each sequence"),
        *[(state, "the first state matches the directions, the batch and the hidden size")] * 2,
        ((directions, 3 * hidden), "there are three peepholes for each cell"),
    ]
    for option, (shape, label) in zip(options, expected, strict=False):
        require_shape(r, option, shape, label)
    for lengths in filter(None, options[1:2]):
        require_lengths(r, lengths, batch, length)
    steps = (batch, length, directions, hidden) if layout else (length, *state)
    for position, out in enumerate(outs):
        r.assign(out, TensorType(x.dtype, state if position else steps))


def _register_layer(op_type: str, gates: int) -> None:
    @operator(op_type)
    def layer(
        r: Reporter,
        x: Tensor,
        w: Tensor,
        recurrent: Tensor,
        options: Sequence[Tensor | None],
        outs: Sequence[Tensor],
        *,
        direction: str,
        hidden_size: int | None = None,
        layout: int = 0,
    ) -> None:
        weights = w, recurrent
        recurrence(r, gates, x, weights, options, outs, direction=direction, hidden_size=hidden_size, layout=layout)


for _name, _gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
    _register_layer(_name, _gates)


@operator("CausalConvWithState")
def causal_conv(
    r: Reporter,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    past: Tensor | None,
    out: Tensor,
    out_present: Tensor,
    *,
    dilation: int = 1,
) -> None:
    """A depthwise convolution whose state is the samples that the next window reaches back to."""
    batch, channels, _ = r.shape(x, 3)
    kernel = r.shape(w, 3)[2]
    r.require(dilation >= 1, "`dilation` is positive")
    r.require(kernel >= 1, "the kernel is not empty")
    require_shape(r, w, (channels, 1, kernel), "there is one kernel for each channel")
    require_shape(r, bias, (channels,), "there is one bias for each channel")
    state = (batch, channels, (kernel - 1) * dilation)
    require_shape(r, past, state, "the state holds what the kernel reaches back to")
    r.assign(out, x.like())
    r.assign(out_present, TensorType(x.dtype, state))


@operator("LinearAttention")
def linear_attention(
    r: Reporter,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    past: Tensor | None,
    decay: Tensor | None,
    beta: Tensor | None,
    out: Tensor,
    out_present: Tensor,
    out_states: Tensor,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    v_num_heads: int = 0,
    update_rule: str,
) -> None:
    """The state is one [key width, value width] matrix for each value head."""
    require_choice(r, "update_rule", update_rule, "linear", "gated", "delta", "gated_delta")
    r.require(decay is not None or "gated" not in update_rule, "a gated rule is given the decay")
    r.require(beta is not None or "delta" not in update_rule, "a delta rule is given the update rate")
    r.require(not v_num_heads or q_num_heads == kv_num_heads, "beside `v_num_heads`, there is a key for each query")
    heads, out_heads = v_num_heads or kv_num_heads, v_num_heads or q_num_heads
    quotient(r, out_heads, kv_num_heads, "the heads share the key heads evenly")

    batch, length, packed = r.shape(query, 3)
    key_width = quotient(r, packed, q_num_heads, "the query divides into heads")
    value_width = quotient(r, r.shape(value, 3)[2], heads, "the value divides into heads")
    r.require((key_width >= 1) & (value_width >= 1), "the heads are not empty")
    require_shape(r, key, (batch, length, kv_num_heads * key_width), "the key matches the query")
    require_shape(r, value, (batch, length, heads * value_width), "the value matches the query")
    widths: list[tuple[Tensor | None, Dim]] = [(decay, heads * key_width), (beta, 1)]
    for gate, other in widths:
        if gate is not None:
            width = r.shape(gate, 3)[2]
            require_shape(r, gate, (batch, length, width), "there is a gate for each token")
            r.require((width == heads) | (width == other), "the gates match the heads")
    state = (heads, key_width, value_width)
    require_shape(r, past, (batch, *state), "the state matches the heads")
    r.assign(out, TensorType(query.dtype, (batch, length, out_heads * value_width)))
    r.assign(out_present, TensorType((past or query).dtype, (batch, *state)))
    r.assign(out_states, TensorType((past or query).dtype, (batch, length, *state)))
