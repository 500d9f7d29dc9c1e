"""Operators that join tensors, or bring several to one shape."""

from collections.abc import Sequence
from typing import Literal

from relsolve import Reporter, Shape, Tensor, TensorType, Type, product

from ..rules import layout
from ..values import moves
from .common import common_dtype, converted, give_all, operand, operator
from .layout import with_rank


@operator("cat concat concatenate")
def cat(r: Reporter, tensors: Sequence[Tensor], out: Tensor, *, dim: int = 0) -> None:
    """An empty vector may be joined to tensors of any rank, along any axis."""
    r.require(len(tensors) >= 1, "there is a tensor to join")
    r.require(all(each.rank for each in tensors), "operands are not scalars")
    dtype = common_dtype(r, tensors)
    parts = list(tensors)
    if dim not in (0, -1) or any(each.rank > 1 for each in tensors):
        parts = [each for each in tensors if each.rank > 1]
        for each in tensors:
            if each.rank == 1:
                r.assert_eq(each.shape[0], 0, "ranks agree")
    if not parts:
        r.assign(out, TensorType(dtype, (0,)))
        return
    shape: Shape = layout.concat(r, [each.shape for each in parts], dim)
    r.assign(out, moves.concat([converted(r, each, dtype) for each in parts], shape, dim))


@operator("stack")
def stack(r: Reporter, tensors: Sequence[Tensor], out: Tensor, *, dim: int = 0) -> None:
    r.require(len(tensors) >= 1, "there is a tensor to join")
    dtype, shape = common_dtype(r, tensors), layout.stack(r, [each.shape for each in tensors], dim)
    r.assign(out, moves.concat([converted(r, each, dtype) for each in tensors], shape, dim))


def _at_least(x: Tensor, rank: int) -> Tensor:
    """As `with_rank`, but that a third axis is added last."""
    if rank == 3 and x.rank < 3:
        return operand(moves.reshape(x, (*with_rank(x, 2).shape, 1)))
    return with_rank(x, rank)


def _padded_ranks(rank: int, stacks: str) -> None:
    @operator(f"atleast_{rank}d")
    def at_least(r: Reporter, x: Tensor | None, tensors: Sequence[Tensor], out: Type) -> None:
        if x is not None:
            r.assign(out, _at_least(x, rank))
        else:
            give_all(r, out, *[_at_least(each, rank) for each in tensors])

    @operator(stacks)
    def joined(r: Reporter, tensors: Sequence[Tensor], out: Tensor) -> None:
        parts = [_at_least(each, rank) for each in tensors]
        cat(r, parts, out, dim={1: int(bool(parts) and parts[0].rank > 1), 2: 0, 3: 2}[rank])


_padded_ranks(1, "hstack")
_padded_ranks(2, "vstack row_stack")
_padded_ranks(3, "dstack")


@operator("column_stack")
def column_stack(r: Reporter, tensors: Sequence[Tensor], out: Tensor) -> None:
    columns = [each if each.rank > 1 else operand(moves.reshape(each, (product(each.shape), 1))) for each in tensors]
    cat(r, columns, out, dim=1)


@operator("broadcast_tensors")
def broadcast_tensors(r: Reporter, tensors: Sequence[Tensor], out: Type) -> None:
    shape = r.broadcast((), *[each.shape for each in tensors])
    give_all(r, out, *[moves.broadcast(each, shape) for each in tensors])


@operator("meshgrid")
def meshgrid(r: Reporter, tensors: Sequence[Tensor], out: Type, *, indexing: Literal["ij", "xy"] = "ij") -> None:
    r.require(bool(tensors) and all(each.rank <= 1 for each in tensors), "the operands are vectors")
    r.same_dtype(*tensors)
    axes = list(range(len(tensors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = tuple([product(tensors[axis].shape) for axis in axes])
    lines = [tuple([dim if i == axis else 1 for i, dim in enumerate(shape)]) for axis in axes]
    pairs = zip(tensors, lines, strict=True)
    give_all(r, out, *[moves.broadcast(operand(moves.reshape(each, line)), shape) for each, line in pairs])


@operator("cartesian_prod")
def cartesian_prod(r: Reporter, tensors: Sequence[Tensor], out: Tensor) -> None:
    r.require(bool(tensors), "there is an operand")
    count = product([r.shape(each, 1, "the operands are vectors")[0] for each in tensors])
    r.assign(out, TensorType(r.same_dtype(*tensors), (count, len(tensors)) if len(tensors) > 1 else (count,)))
