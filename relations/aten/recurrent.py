"""Recurrent layers, their cells, and sequences of different lengths."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Shape, Tensor, TensorType, TupleType, Type, maximum

from ..checks import FLOATING, known
from ..rules import layout
from .common import INDEX, give_all, one_dtype, operand, operator, require_filled, tensor

_FEATURES = "the input has the features that the weights expect"
_PACKED = "the lengths of its sequences depend on data"
_STATE = "the state has the shape that the input and the weights give it"


def _states(r: Reporter, hx: Type, count: int) -> list[Tensor]:
    """An LSTM has two states, and the others one."""
    given = known(r, hx)
    states = given.fields if isinstance(given, TupleType) else (given,)
    if not all(isinstance(each, TensorType) and each.ranked for each in states):
        r.wait()
    r.require(len(states) == count, f"it has {count} states")
    return list(map(operand, states))


def _widths(r: Reporter, x: Tensor, w_ih: Tensor, w_hh: Tensor, gates: int) -> tuple[Dim, Dim]:
    """The sizes of the hidden state and of the cell."""
    (rows, features), (_, hidden) = r.shape(w_ih, 2), r.shape(w_hh, 2)
    r.assert_eq(x.shape[-1], features, _FEATURES)
    return hidden, rows // gates


def _next_states(
    r: Reporter, x: Tensor, states: Sequence[Tensor], leading: Shape, widths: Sequence[Dim]
) -> list[Tensor]:
    for state, width in zip(states, widths, strict=False):
        layout.same_shape(r, state.shape, (*leading, width), _STATE)
    return [tensor(one_dtype(r, FLOATING, x, each), each.shape) for each in states]


def _recurrence(name: str, gates: int, state_count: int) -> None:
    @operator(name)
    def layer(
        r: Reporter,
        x: Tensor | None,
        data: Tensor | None,
        batch_sizes: Tensor | None,
        hx: Type,
        params: Sequence[Tensor],
        out: Type,
        *,
        has_biases: bool,
        num_layers: int,
        bidirectional: bool,
        batch_first: bool = False,
    ) -> None:
        """[steps, batch, features] -> [steps, batch, directions * hidden], and the last states.

        Packed `data` have one axis for both the steps and the batch.
        """
        given, directions = _states(r, hx, state_count), 1 + bidirectional
        r.require(len(params) >= 2 * num_layers * directions >= 2, "each layer has its weights")
        if x is not None:
            shape = r.shape(x, 3)
            steps, batch = shape[1::-1] if batch_first else shape[:2]
            r.require_at_least(steps, 1, "the sequence is not empty")
        else:
            x = data or r.fail("it has an input")
            shape, batch = r.shape(x, 2), r.shape(given[0], 3)[1]
            r.gap(_PACKED, on=...)
        widths = _widths(r, x, params[0], params[1], gates)
        states = _next_states(r, x, given, (num_layers * directions, batch), widths)
        give_all(r, out, tensor(r.same_dtype(x, *params), (*shape[:-1], directions * widths[0])), *states)

    @operator(f"{name}_cell")
    def cell(
        r: Reporter,
        x: Tensor,
        hx: Type,
        w_ih: Tensor,
        w_hh: Tensor,
        b_ih: Tensor | None,
        b_hh: Tensor | None,
        out: Type,
    ) -> None:
        batch, _ = r.shape(x, 2)
        one_dtype(r, FLOATING, x, w_ih, w_hh, b_ih, b_hh)
        states = _next_states(r, x, _states(r, hx, state_count), (batch,), _widths(r, x, w_ih, w_hh, gates))
        if state_count == 1:
            r.assign(out, states[0])
        else:
            give_all(r, out, *states)


_recurrence("lstm", 4, 2)
_recurrence("gru", 3, 1)
_recurrence("rnn_tanh", 1, 1)
_recurrence("rnn_relu", 1, 1)


@operator("pad_sequence")
def pad_sequence(
    r: Reporter,
    sequences: Sequence[Tensor],
    out: Tensor,
    *,
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> None:
    r.require(bool(sequences) and all(each.rank for each in sequences), "there are sequences, each with an axis")
    rest, steps = sequences[0].shape[1:], r.simplify(maximum(*[each.shape[0] for each in sequences]))
    for each in sequences:
        layout.broadcast_to(r, each.shape, (each.shape[0], *rest), "the steps have one shape")
    leading = (len(sequences), steps) if batch_first else (steps, len(sequences))
    r.assign(out, TensorType(sequences[0].dtype, leading + rest))


@operator("_pack_padded_sequence")
def pack(r: Reporter, x: Tensor, lengths: Tensor, out: Type, *, batch_first: bool) -> None:
    """The steps of all sequences, and how many sequences reach each step."""
    r.require(x.rank >= 2, "the input has steps and a batch")
    batch = x.shape[0 if batch_first else 1]
    require_filled(r, x.shape, "the input is not empty")
    layout.same_shape(r, lengths.shape, (batch,), "there is one length for each sequence")
    r.gap(_PACKED, on=...)
    give_all(r, out, tensor(x.dtype, (r.opaque(at_least=batch), *x.shape[2:])), tensor(INDEX, (r.opaque(at_least=1),)))


@operator("_pad_packed_sequence")
def unpack(
    r: Reporter,
    data: Tensor,
    batch_sizes: Tensor,
    padding_value: Tensor,
    out: Type,
    *,
    batch_first: bool,
    total_length: Dim,
) -> None:
    (longest,), batch = r.shape(batch_sizes, 1), r.opaque(at_least=1)
    r.require((total_length <= 0) | (total_length >= longest), "the longest sequence fits")
    r.gap(_PACKED, on=...)
    steps = r.simplify(maximum(total_length, longest))
    leading = (batch, steps) if batch_first else (steps, batch)
    give_all(r, out, tensor(data.dtype, leading + data.shape[1:]), tensor(INDEX, (batch,)))
