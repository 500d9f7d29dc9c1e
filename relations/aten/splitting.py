"""Operators that cut a tensor into a list of pieces.

Where the number of pieces is not a constant, the result is a sequence of that length. Given a `count`, it is the first
so many pieces instead, and they must exist.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from relsolve import Dim, Reason, Reporter, SequenceType, Tensor, Type, ceildiv, if_else, maximum, minimum

from ..rules import splitting
from ..values.elements import integers
from .common import INDEX, Dims, give_all, operand, operator, require_dtype, sizes
from .indexing import selected, sliced

_MOST_PIECES = 10_000
_EXIST = "there are as many pieces as are used"


def _piece(x: Tensor, axis: int, first: Dim, length: Dim) -> Tensor:
    return operand(splitting.piece(x, axis, first, length))


def _give_pieces(
    r: Reporter, x: Tensor, out: Type, length: Dim, count: int | None, piece: Callable[[int], Tensor]
) -> None:
    number = r.constant(r.simplify(length)) if count is None else count
    if number is None:
        r.pure = False  # later facts may settle the length
        r.assign(out, SequenceType(x.dtype, None, r.simplify(length)))
    elif number > _MOST_PIECES:
        r.gap(Reason.TOO_LARGE)
    else:
        give_all(r, out, *map(piece, range(number)))


def _evenly(r: Reporter, x: Tensor, out: Type, axis: int, step: Dim, length: Dim, count: int | None) -> None:
    """`length` pieces of `step` elements, of which the last has what is left."""
    whole = x.shape[axis]

    def piece(i: int) -> Tensor:
        if i + 1 < (count or 0) or r.proves(length > i + 1):
            return _piece(x, axis, i * step, step)
        rest = whole - i * step
        return _piece(x, axis, i * step, rest if r.proves(length == i + 1) else r.simplify(minimum(rest, step)))

    _give_pieces(r, x, out, length, count, piece)


@operator("split_with_sizes split_with_sizes_copy unsafe_split_with_sizes")
def split_with_sizes(r: Reporter, x: Tensor, out: Type, *, split_sizes: Sequence[Dim], dim: int = 0) -> None:
    give_all(r, out, *map(operand, splitting.pieces(r, x, r.axis(dim, x.rank), sizes(r, split_sizes))))


@operator("split split_copy unsafe_split")
def split(r: Reporter, x: Tensor, out: Type, *, split_size: Dims, dim: int = 0, count: int | None = None) -> None:
    if isinstance(split_size, Sequence):
        split_with_sizes(r, x, out, split_sizes=split_size, dim=dim)
        return
    axis = r.axis(dim, x.rank)
    whole = x.shape[axis]
    r.require((split_size >= 1) | ((split_size == 0) & (whole == 0)), "the pieces are not empty, unless the axis is")
    if count is not None and count > 1:
        r.require(whole > (count - 1) * split_size, _EXIST)
    length = maximum(ceildiv(whole, r.simplify(maximum(split_size, 1))), 1)
    _evenly(r, x, out, axis, split_size, length, count)


@operator("chunk unsafe_chunk")
def chunk(r: Reporter, x: Tensor, out: Type, *, chunks: int, dim: int = 0, count: int | None = None) -> None:
    """Rounding the pieces up may leave fewer of them than `chunks`."""
    axis = r.axis(dim, x.rank)
    r.require(chunks >= 1, "there is a chunk")
    whole = x.shape[axis]
    step = r.simplify(ceildiv(whole, chunks))
    if count is not None:
        r.require((count <= chunks) & ((whole > (count - 1) * step) | (whole == 0)), _EXIST)
    has_all = r.decide((whole > (chunks - 1) * step) | (whole == 0))
    fewer = 1 if chunks == 2 else ceildiv(whole, maximum(step, 1))
    _evenly(r, x, out, axis, step, if_else(has_all, chunks, fewer), count)


@operator("unbind unbind_copy")
def unbind(r: Reporter, x: Tensor, out: Type, *, dim: int = 0, count: int | None = None) -> None:
    length = x.shape[r.axis(dim, x.rank)]
    r.require(length >= (count or 0), _EXIST)
    _give_pieces(r, x, out, length, count, lambda i: selected(r, x, dim, i))


@operator("tensor_split")
def tensor_split(
    r: Reporter,
    x: Tensor,
    tensor_indices_or_sections: Tensor | None,
    out: Type,
    *,
    sections: int | None = None,
    indices: Sequence[Dim] = (),
    dim: int = 0,
) -> None:
    """Into so many `sections`, the longer ones first; or at the `indices`."""
    axis, cuts = r.axis(dim, x.rank), tensor_indices_or_sections
    if cuts is not None:
        r.require(cuts.rank <= 1, "the indices are a scalar or a vector")
        require_dtype(r, cuts, "indices are", INDEX)
        known = () if cuts.values == () else integers(cuts)
        if known is None or (cuts.rank == 0 and r.constant(known[0]) is None):
            r.gap("its pieces depend on data", on=[cuts])
            return
        sections, indices = (None, known) if cuts.rank else (r.constant(known[0]), ())
    if sections is None:
        give_all(r, out, *[sliced(r, x, axis, *ends) for ends in pairwise([None, *indices, None])])
        return
    r.require(sections >= 1, "there is a section")
    whole, number = x.shape[axis], sections

    def piece(i: int) -> Tensor:
        return _piece(x, axis, i * (whole // number) + minimum(i, whole % number), (whole + (number - 1 - i)) // number)

    _give_pieces(r, x, out, number, None, piece)


def _split_along(name: str, axis: int, least_rank: int) -> None:
    @operator(name)
    def rule(r: Reporter, x: Tensor, out: Type, *, sections: int | None = None, indices: Sequence[Dim] = ()) -> None:
        r.require(x.rank >= least_rank, f"the operand has at least {least_rank} axes")
        dim = min(axis, x.rank - 1)
        if sections:
            r.assert_eq(x.shape[dim] % sections, 0, "the axis divides into the sections")
        tensor_split(r, x, None, out, sections=sections, indices=indices, dim=dim)


_split_along("vsplit", 0, 2)
_split_along("hsplit", 1, 1)
_split_along("dsplit", 2, 3)


@operator("narrow narrow_copy")
def narrow(r: Reporter, x: Tensor, start: Tensor, out: Tensor, *, dim: int, length: Dim) -> None:
    axis = r.axis(dim, x.rank)
    whole = x.shape[axis]
    r.require_at_least(length, 0, "the length is not negative")
    r.shape(start, 0, "the start is a scalar")
    if known := integers(start):
        first = r.simplify(if_else(r.decide(known[0] >= 0), known[0], known[0] + whole))
    else:
        first = r.opaque()
    r.require((first >= 0) & (first + length <= whole), "the piece is within the axis")
    r.assign(out, _piece(x, axis, first, length))
