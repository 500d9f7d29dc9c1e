"""Which values a node may change in place. What is known of their elements is then true no longer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from relsolve.torch.saved.program import Body, Node, references

# Their results may share memory with the tensors of their first argument.
MAY_ALIAS = frozenset(
    """
    _conj _reshape_alias _unsafe_view adjoint alias alpha_dropout as_strided atleast_1d atleast_2d atleast_3d
    broadcast_tensors broadcast_to cartesian_prod chunk conj conj_physical contiguous copy detach diagonal diff dropout
    dsplit einsum expand expand_as feature_alpha_dropout feature_dropout flatten hsplit imag lift lift_fresh
    linalg_diagonal mH mT matrix_H meshgrid moveaxis movedim narrow numpy_T permute positive ravel real reshape
    reshape_as resolve_conj resolve_neg select slice split split_with_sizes squeeze sum_to_size swapaxes swapdims t
    tensor_split to transpose type_as unbind unflatten unfold unsafe_chunk unsafe_split unsafe_split_with_sizes
    unsqueeze view view_as view_as_complex view_as_real vsplit
    """.split()  # noqa: SIM905
)


class Storage:
    """The values of one graph, in sets that may share memory."""

    def __init__(self) -> None:
        self._sets: dict[str, list[str]] = {}

    def aliases(self, names: Iterable[str]) -> set[str]:
        """These values, and all that a write to one of them may change."""
        return {alias for name in names for alias in self._sets.get(name, [name])}

    def overlapping(self, names: Sequence[str]) -> list[str]:
        """Those that may share memory with another of them."""
        counts = Counter([id(self._sets.setdefault(name, [name])) for name in names])
        return [name for name in names if counts[id(self._sets[name])] > 1]

    def share(self, names: Sequence[str]) -> None:
        """From now on, these values may be views of each other."""
        sets = {id(each): each for each in [self._sets.setdefault(name, [name]) for name in names]}
        largest = max(sets.values(), key=len, default=[])
        for other in sets.values():
            if other is not largest:
                largest += other
                self._sets |= dict.fromkeys(other, largest)


def overwritten(node: Node) -> list[str]:
    """The operands that an ATen operator puts its result in."""
    name = node.operator.partition(".")[2]
    if name.endswith("_") and (not name.endswith("__") or name.startswith("__i")):
        return _first_tensors(node)
    return [each.name for key, argument in node.arguments if key == "out" for each in references(argument)]


def viewed(node: Node) -> list[str]:
    """The operands whose memory the results of an ATen operator may share."""
    return overwritten(node) or (_first_tensors(node) if node.operator.partition(".")[2] in MAY_ALIAS else [])


def _first_tensors(node: Node) -> list[str]:
    found = next(filter(None, [references(argument) for _, argument in node.arguments]), [])
    return [each.name for each in found]


def may_write(node: Node) -> bool:
    """Whether it may change an operand, or one of its subgraphs may. So may any operator that isn't torch's own."""
    if bodies := [argument for _, argument in node.arguments if isinstance(argument, Body)]:
        return any(may_write(inner) for body in bodies for inner in body.nodes)
    return bool(overwritten(node)) if node.operator.startswith("aten.") else not node.is_arithmetic
