"""Operators that read a shape, or move elements without changing them."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reason, Reporter, Tensor, TensorType, ceildiv, maximum, minimum, product, total
from relsolve.onnx import escapes_loader

from ..rules import layout
from ..rules.reshape import reshape as reshape_rule
from ..rules.splitting import pieces
from ..values import moves
from .operands import (
    constants,
    data_dependent,
    elements,
    operator,
    require_vectors,
    scalar,
    shape_operand,
    size,
    unknown_shape,
)

_INT64 = DType.INT64


@operator("Shape")
def shape_of(r: Reporter, x: Tensor, out: Tensor, *, start: int = 0, end: int | None = None) -> None:
    if x.ranked:
        dims = x.shape[start:end]
        r.assign(out, TensorType(_INT64, (len(dims),), dims))
    else:
        rank = r.rank_of(x) if start == 0 and end is None else None
        r.assign(out, TensorType(_INT64, (r.opaque(on=()) if rank is None else rank,)))


@operator("Size")
def size_of(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(_INT64, (), (product(x.shape),) if x.ranked else None))


@operator("Reshape")
def reshape(
    r: Reporter, x: Tensor, target: Tensor | None, out: Tensor, *, allowzero: int = 0, shape: Sequence[int] = ()
) -> None:
    if target is not None and target.ranked:
        r.require(target.rank == 1, "the target is a vector")
    dims = shape if target is None else elements(r, target)
    if dims is None:
        r.assign(out, unknown_shape(r, x.dtype))
    elif x.ranked and all(dim is not None for dim in dims):
        r.assign(out, moves.reshape(x, reshape_rule(r, x.shape, dims, zero_copies=not allowzero)))
    else:
        if not x.ranked:
            r.gap(Reason.UNKNOWN_RANK)
        least = 0 if allowzero else 1
        known = [dim if dim is not None and r.proves(dim >= least) else None for dim in dims]
        for axis, dim in enumerate(dims[: x.rank] if x.ranked and not allowzero else ()):
            if dim is not None and r.proves((dim == 0) | (dim == x.shape[axis])):
                known[axis] = x.shape[axis]
        others = [dim for dim in known if dim is not None]
        if x.ranked and len(others) == len(dims) - 1 and all(r.proves(dim >= 1) for dim in others):
            # Whatever the one unknown element is, the count fixes the dim.
            r.gap("its target depends on data", on=[target])
            r.assign(out, moves.reshape(x, reshape_rule(r, x.shape, [-1 if dim is None else dim for dim in known])))
        else:
            r.assign(out, TensorType(x.dtype, [data_dependent(r) if dim is None else dim for dim in known]))


@operator("Flatten")
def flatten(r: Reporter, x: Tensor, out: Tensor, *, axis: int) -> None:
    if x.ranked:
        r.require(-x.rank <= axis <= x.rank, f"axis {axis} is within rank {x.rank}")
        r.assign(out, moves.reshape(x, (product(x.shape[:axis]), product(x.shape[axis:]))))
    else:
        r.assign(out, TensorType(x.dtype, (r.opaque(on=()), r.opaque(on=()))))


@operator("Squeeze")
def squeeze(r: Reporter, x: Tensor, which: Tensor | None, out: Tensor, *, axes: Sequence[int] = ()) -> None:
    """Without axes, each axis of size 1 goes."""
    require_vectors(r, which)
    named = axes if which is None else constants(r, which)
    if named is None:
        listed = which and elements(r, which)
        r.assign(out, unknown_shape(r, x.dtype, 0 if listed and len(listed) == x.rank == 1 else None))
        return
    if named:
        _tell_rank(r, x, out, len(set(named)))
    else:
        are_ones = [r.decide(dim == 1) for dim in x.shape]
        if not all(isinstance(is_one, bool) for is_one in are_ones):
            _squeeze_undecided(r, x, out)
            return
        named = [axis for axis, is_one in enumerate(are_ones) if is_one]
    r.assign(out, moves.reshape(x, layout.squeeze(r, x.shape, named)))


def _tell_rank(r: Reporter, x: Tensor, out: Tensor, more: int) -> None:
    """The input has so many more axes than the result, whose uses may be the first to tell its rank."""
    if not x.ranked and out.ranked:
        r.shape(x, max(out.rank + more, 0))


def _squeeze_undecided(r: Reporter, x: Tensor, out: Tensor) -> None:
    """The rank depends on the sizes, unless what uses the result accepts only the greatest or the least."""
    r.assign(out, TensorType(x.dtype, None))
    kept = [dim for dim in x.shape if not r.proves(dim == 1)]
    certain = [dim for dim in kept if r.proves(dim != 1)]
    label = f"the result has rank {out.rank}"
    r.require(len(certain) <= out.rank <= len(kept), label)
    if out.rank in (len(kept), len(certain)):
        keeps_all = out.rank == len(kept)
        for dim in kept:
            r.require(dim != 1 if keeps_all else r.proves(dim != 1) | (dim == 1), label)
        r.assign(out, TensorType(x.dtype, kept if keeps_all else certain))
    else:
        r.gap("which axes it drops depends on the sizes")


@operator("Unsqueeze")
def unsqueeze(r: Reporter, x: Tensor, which: Tensor | None, out: Tensor, *, axes: Sequence[int] = ()) -> None:
    r.require(which is None or not which.ranked or which.rank <= 1, "the axes are a vector")
    if which is None or (named := constants(r, which)) is not None:
        _tell_rank(r, x, out, -len(axes if which is None else named or ()))
        r.assign(out, moves.reshape(x, layout.unsqueeze(r, x.shape, axes if which is None else named)))  # type: ignore[arg-type]
    else:
        listed = elements(r, which)
        r.assign(out, unknown_shape(r, x.dtype, None if listed is None else x.rank + len(listed)))


@operator("Transpose")
def transpose(r: Reporter, x: Tensor, out: Tensor, *, perm: Sequence[int] | None = None) -> None:
    order = range(x.rank)[::-1] if perm is None else perm
    shape = layout.transpose(r, r.shape(x, len(order), "the permutation names each axis once"), order)
    r.assign(out, moves.transpose(x, shape, order))


@operator("Concat")
def concat(r: Reporter, parts: Sequence[Tensor], out: Tensor, *, axis: int = 1) -> None:
    r.same_dtype(*parts)
    r.same_rank(*parts, out)
    shape = layout.concat(r, [part.shape for part in parts], axis)
    r.assign(out, moves.concat(parts, shape, axis))


@operator("Split")
def split(
    r: Reporter,
    x: Tensor,
    lengths: Tensor | None,
    outs: Sequence[Tensor],
    *,
    opset: int,
    axis: int = 0,
    split: Sequence[int] = (),
    num_outputs: int | None = None,
) -> None:
    require_vectors(r, lengths)
    axis = r.axis(axis, x.rank)
    whole, count = x.shape[axis], len(outs)
    given = split if lengths is None or lengths.values == () else elements(r, lengths, count)
    sizes: list[Dim]
    if given:
        r.require(len(given) == count, "there is one length for each output")
        sizes = [size(r, each, at_most=whole) for each in given]
    elif opset >= 18:
        r.require(num_outputs == count, "`num_outputs` counts the outputs")
        sizes = [ceildiv(whole, count)] * (count - 1)
        sizes.append(size(r, whole - total(sizes)))
    else:
        sizes = [whole // count] * count
    for out, part in zip(outs, pieces(r, x, axis, sizes), strict=True):
        r.assign(out, part)


@operator("Expand")
def expand(r: Reporter, x: Tensor, target: Tensor, out: Tensor) -> None:
    """The input and the target broadcast against each other."""
    if target.ranked and target.rank != 1 and not escapes_loader(r, "a target that is no vector"):
        r.fail("the target is a vector")
    dims = shape_operand(r, target)
    r.assign(out, unknown_shape(r, x.dtype) if dims is None else moves.broadcast(x, r.broadcast(x.shape, dims)))


@operator("Tile")
def tile(r: Reporter, x: Tensor, repeats: Tensor, old_axis: Tensor | None, out: Tensor) -> None:
    if old_axis is not None:
        r.assign(out, unknown_shape(r, x.dtype, x.rank))
        return
    require_vectors(r, repeats)
    listed = elements(r, repeats, x.rank if x.ranked else None)
    if listed is None:
        r.wait()
    counts = [size(r, count) for count in listed]
    shape = tuple([dim * count for dim, count in zip(r.shape(x, len(counts)), counts, strict=True)])
    r.assign(out, moves.tile(x, shape, tuple(counts)))


@operator("Pad")
def pad(
    r: Reporter,
    x: Tensor,
    amounts: Tensor | None,
    fill: Tensor | None,
    axes: Tensor | None,
    out: Tensor,
    *,
    mode: str,
    pads: Sequence[int] = (),
    paddings: Sequence[int] = (),
) -> None:
    """A negative amount crops. onnxruntime also takes the amounts as a matrix of one row."""
    require_vectors(r, axes)
    if amounts is not None and amounts.ranked and amounts.rank != 1:
        is_row = amounts.rank == 2 and escapes_loader(r, "amounts in a matrix") and amounts.shape[0] == 1
        r.require(is_row, "the amounts are a vector")
    named = range(x.rank) if axes is None else constants(r, axes)
    if named is None:
        r.assign(out, unknown_shape(r, x.dtype, x.rank))
        return
    given = (pads or paddings) if amounts is None else elements(r, amounts, 2 * len(named))
    if given is None or len(given) != 2 * len(named):
        r.fail("there are two amounts for each axis")
    r.require(mode in ("constant", "reflect", "edge", "wrap"), "the mode is constant, reflect, edge or wrap")
    if fill is not None and mode == "constant":
        scalar(r, fill)
    shape, starts = list(x.shape), [0] * x.rank
    for axis, before, after in zip(layout.distinct_axes(r, named, x.rank), given, given[len(named) :], strict=False):
        starts[axis] = before
        if before is None or after is None:
            shape[axis] = data_dependent(r)
            continue
        if mode != "constant":
            kept, only_crops = shape[axis] + minimum(before, 0) + minimum(after, 0), (before <= 0) & (after <= 0)
            if mode == "reflect":
                r.require((maximum(before, after) < kept) | only_crops, "it reflects less than the axis")
            else:
                r.require((kept >= 1) | only_crops, "there is something to repeat")
        shape[axis] = size(r, shape[axis] + before + after)
    r.assign(out, moves.pad(x, tuple(shape), starts, fill) if mode == "constant" else moves.pick(x, tuple(shape)))


@operator("DepthToSpace")
def depth_to_space(r: Reporter, x: Tensor, out: Tensor, *, blocksize: int) -> None:
    r.assign(out, TensorType(x.dtype, layout.depth_to_space(r, r.shape(x, 4), blocksize)))


@operator("SpaceToDepth")
def space_to_depth(r: Reporter, x: Tensor, out: Tensor, *, blocksize: int) -> None:
    r.assign(out, TensorType(x.dtype, layout.space_to_depth(r, r.shape(x, 4), blocksize)))
