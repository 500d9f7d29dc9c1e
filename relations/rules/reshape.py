"""Reshaping."""

from collections.abc import Sequence
from typing import Any

from relsolve import (
    Condition,
    Dim,
    Reporter,
    Shape,
    all_of,
    any_of,
    broadcast,
    broadcastable,
    evaluate,
    if_else,
    negate,
    product,
    same,
)

_SAME_COUNT = "the number of elements stays the same"


def reshape(r: Reporter, shape: Shape, target: Sequence[Dim], *, zero_copies: bool = False) -> Shape:
    """The same elements in the shape `target`, where one -1 takes what is left.

    With `zero_copies`, a 0 in the target, even a computed one, stands for the input's dim at that position.
    """
    shape = r.simplify_all(shape)
    dims = list(r.simplify_all(target))
    free = [i for i, dim in enumerate(dims) if (is_size := dim >= 0) is not True and not r.proves(is_size)]
    for i in free:
        r.require(dims[i] >= -1, "no target dimension is below -1")
    inferred = [i for i in free if r.proves(dims[i] == -1)]
    r.require(len(inferred) <= 1, "at most one target dimension is -1")
    undecided = [i for i in free if i not in inferred]
    if inferred:
        for i in undecided:
            r.require(dims[i] >= 0, "at most one target dimension is -1")
    computed = _resolve_zeros(r, shape, dims) if zero_copies else {}
    if inferred:
        return _with_inferred(r, shape, dims, inferred[0])
    if undecided := [i for i in undecided if not r.proves(target[i] >= 0)]:
        return _with_possibly_inferred(r, shape, dims, undecided)

    if computed:
        before, after = _without_shared(shape, [computed.get(i, dim) for i, dim in enumerate(dims)])
        if same(product(before), product(after)):
            return _with_copies_harmless(r, dims, computed)
    _require_same_count(r, shape, dims, computed)
    return r.simplify_all(dims)


def _resolve_zeros(r: Reporter, shape: Shape, dims: list[Dim]) -> dict[int, Dim]:
    """Put in what each 0 stands for. Return the positions where that is a choice, with what was computed there."""
    computed = {}
    for i, dim in enumerate(dims):
        if (i < len(shape) and dim is shape[i]) or r.least(dim) >= 1 or (is_zero := r.decide(dim == 0)) is False:
            continue
        if i >= len(shape):
            r.require(dim != 0, "a 0 in the target has an input dimension to copy")
        elif is_zero is True:
            dims[i] = shape[i]
        elif not _is_zero_with(shape[i], dim):
            computed[i], dims[i] = dim, if_else(is_zero, shape[i], dim)
    return computed


def _is_zero_with(dim: Dim, other: Dim) -> bool:
    """Whether `dim` is seen to be 0 whenever `other` is: it is a multiple of it, or was broadcast from it."""
    return same(dim % other, 0) or (broadcastable(dim, other) is True and same(broadcast(dim, other), dim))


def _without_shared(first: Sequence[Dim], second: Sequence[Dim]) -> tuple[list[Dim], list[Dim]]:
    """Both lists, less the dims that they share, so that products stay small."""
    left, right = list(first), []
    for dim in second:
        for position, other in enumerate(left):
            if dim is other:
                del left[position]
                break
        else:
            right.append(dim)
    return left, right


def _require_same_count(r: Reporter, shape: Shape, dims: Sequence[Dim], computed: dict[int, Dim]) -> None:
    before, after = _without_shared(shape, dims)
    counts = product(before), product(after)
    if same(*counts):
        return
    shared, _ = _without_shared(shape, before)
    empty, agree = any_of([dim == 0 for dim in shared]), counts[0] == counts[1]
    tiled = _whole_tiles(r, *_without_shared(shape, [computed.get(i, dim) for i, dim in enumerate(dims)]))
    if tiled is not None:
        copies = any_of([dim == 0 for dim in computed.values()])
        r.require(empty | copies | tiled, _SAME_COUNT, counts)
        agree = negate(copies) | agree
    r.require(empty | agree, _SAME_COUNT, counts)


def _whole_tiles(r: Reporter, before: Sequence[Dim], after: Sequence[Dim]) -> Condition | None:
    """When the counts agree, if several axes are cut into tiles: `[h, w]` to `[h//4, 4, w//4, 4]` needs both whole.

    That is so where every axis is rounded the same way, as then none can make up for another.
    """
    sides = [_by_symbols(before), _by_symbols(after)]
    fixed = [side.pop(frozenset(), 1) for side in sides]
    if len(sides[0]) < 2 or sides[0].keys() != sides[1].keys() or same(fixed[0], 0):
        return None
    pairs, sizes = [], []
    for symbols, length in sides[0].items():
        tiles, far = sides[1][symbols], dict.fromkeys([symbol.name for symbol in symbols], 1 << 40)
        sizes.append(round(evaluate(length, far) / max(evaluate(tiles, far), 1)))
        pairs.append((length, tiles * sizes[-1]))
    if not same(fixed[0] * product(sizes), fixed[1]):
        return None
    for ordered in (pairs, [pair[::-1] for pair in pairs]):
        if all(r.proves(more >= less) for more, less in ordered):
            return any_of([all_of([more == less for more, less in ordered]), *[more == 0 for more, _ in ordered]])
    return None


def _by_symbols(dims: Sequence[Dim]) -> dict[frozenset[Any], Dim]:
    """The product of the dims that have each set of symbols."""
    products: dict[frozenset[Any], Dim] = {}
    for dim in dims:
        symbols = frozenset() if isinstance(dim, int) else dim.symbols
        products[symbols] = products.get(symbols, 1) * dim
    return products


def _with_copies_harmless(r: Reporter, dims: list[Dim], computed: dict[int, Dim]) -> Shape:
    """The counts agree as computed. A 0 means that the input is empty, so the result must be empty too."""
    no_copy = all_of([dim != 0 for dim in computed.values()])
    r.require(any_of([no_copy, *[dim == 0 for dim in dims]]), _SAME_COUNT)
    return r.simplify_all(dims)


def _with_inferred(r: Reporter, shape: Shape, dims: list[Dim], position: int) -> Shape:
    del dims[position]
    for dim in dims:
        r.require_at_least(dim, 1, "beside a -1, no target dimension is 0")
    dims = list(r.simplify_all(dims))
    before, after = _without_shared(r.simplify_all(shape), dims)
    count, divisor = product(before), product(after)
    quotient = r.simplify(count // divisor)
    if not same(divisor, 1):
        r.assert_eq(count, quotient * divisor, "the other target dimensions divide the number of elements")
    dims.insert(position, quotient)
    return tuple(dims)


def _with_possibly_inferred(r: Reporter, shape: Shape, dims: list[Dim], positions: list[int]) -> Shape:
    """Computed dims that are -1 at some sizes only."""
    resolved = list(dims)
    for i in positions:
        others = [dim for j, dim in enumerate(dims) if j != i]
        is_inferred = r.decide(dims[i] == -1)
        r.require((dims[i] != -1) | all_of([dim >= 1 for dim in others]), "beside a -1, no target dimension is 0")
        before, after = _without_shared(shape, others)
        if not same(divisor := product(after), 0):
            resolved[i] = r.simplify(if_else(is_inferred, product(before) // divisor, dims[i]))
    _require_same_count(r, shape, resolved, {})
    return r.simplify_all(resolved)
