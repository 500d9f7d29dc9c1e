"""What the operators of `com.microsoft` share."""

from collections.abc import Callable, Sequence

from relsolve import Dim, Reporter, Shape, Tensor, all_of, any_of, relation

from ..operands import Rule

Options = Sequence[Tensor | None]


def operator(*op_types: str) -> Callable[[Rule], Rule]:
    """Register a rule for operators of this domain."""
    return relation(*[f"com.microsoft.{op_type}" for op_type in op_types], typed=True)


def last_dim(r: Reporter, x: Tensor) -> Dim:
    """The size of the last axis, which it has."""
    r.require(x.rank >= 1, "the input is not a scalar")
    return x.shape[-1]


def require_any_shape(r: Reporter, tensor: Tensor | None, shapes: Sequence[Shape], label: str) -> None:
    """The operand has one of these shapes, if it is given."""
    if tensor is not None:
        fitting = [shape for shape in shapes if len(shape) == tensor.rank]
        matches = [all_of([a == b for a, b in zip(tensor.shape, shape, strict=True)]) for shape in fitting]
        r.require(any_of(matches), label)


def unchecked(r: Reporter, operands: Options) -> None:
    """These operands don't shape the result, and what they must satisfy is left out of the contract."""
    if any(operands):
        r.gap("some of its operands are not checked")


def known(r: Reporter, operands: Options, count: int) -> Options:
    """The first so many operands. Any others are newer than the rule, and unchecked."""
    unchecked(r, operands[count:])
    return operands[:count]
