"""Recurrent layers, and their cells."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Shape, Tensor, TensorType, TupleType, Type, maximum

from ..checks import FLOATING, known
from ..rules import layout
from .common import give_all, one_dtype, operand, operator, tensor

_FEATURES = "the input has the features that the weights expect"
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
        x: Tensor,
        hx: Type,
        params: Sequence[Tensor],
        out: Type,
        *,
        has_biases: bool,
        num_layers: int,
        bidirectional: bool,
        batch_first: bool,
    ) -> None:
        """[steps, batch, features] -> [steps, batch, directions * hidden], and the last states."""
        shape, directions = r.shape(x, 3), 1 + bidirectional
        steps, batch = shape[1::-1] if batch_first else shape[:2]
        r.require(len(params) >= 2 * num_layers * directions >= 2, "each layer has its weights")
        r.require_at_least(steps, 1, "the sequence is not empty")
        widths = _widths(r, x, params[0], params[1], gates)
        states = _next_states(r, x, _states(r, hx, state_count), (num_layers * directions, batch), widths)
        give_all(r, out, tensor(r.same_dtype(x, *params), (*shape[:2], directions * widths[0])), *states)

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
