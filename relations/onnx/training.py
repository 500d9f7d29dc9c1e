"""The optimisers of `ai.onnx.preview.training`."""

from collections.abc import Sequence

from relsolve import Reporter, Tensor, TensorType, relation

from .operands import scalar


def _register_optimiser(op_type: str, num_states: int) -> None:
    @relation(f"ai.onnx.preview.training.{op_type}")
    def step(r: Reporter, rate: Tensor, time: Tensor, tensors: Sequence[Tensor], outs: Sequence[Tensor]) -> None:
        """The parameters, their gradients, then each state of theirs -> the parameters, then each state."""
        scalar(r, rate)
        scalar(r, time)
        count = len(tensors) - len(outs)
        r.require(len(outs) == count * (1 + num_states), "each parameter has a gradient and its states")
        for position in range(count):
            operands = tensors[position::count]
            r.same_dtype(*operands)
            parameter, gradient, *states = [each.shape for each in operands]
            shapes = [r.broadcast(parameter, gradient, state) for state in states]
            for out, shape in zip(outs[position::count], [r.broadcast(*shapes), *shapes], strict=True):
                r.assign(out, TensorType(operands[0].dtype, shape))


for _name, _count in {"Adagrad": 1, "Adam": 2, "Momentum": 1}.items():
    _register_optimiser(_name, _count)
