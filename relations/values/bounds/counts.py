"""How many elements of a mask are set, where sizes alone build it."""

from typing import Any

from relsolve import Dim, DType, Reporter, Tensor, all_of, if_else, maximum, minimum, product, same, total

from .. import numbers, scalars
from ..elements import integers
from . import arithmetic, moved
from .probe import bounds, is_informed, made, progression

_MOST_STEPS = 24
_MOST_SYMBOLIC = 8
# `x` passes if it is, or is not, below `limit + offset`.
_THRESHOLDS = {
    scalars.less: (True, 0),
    scalars.less_equal: (True, 1),
    scalars.greater: (False, 1),
    scalars.greater_equal: (False, 0),
}


def count_nonzero(r: Reporter, x: Tensor, steps: int = _MOST_STEPS) -> Dim | None:
    """`None` if it is not known."""
    if x.values is not None:
        flags: list[Any] = [None if each is None else numbers.cast(r, each, DType.BOOL) for each in x.values]
        if any(flag is None for flag in flags) or sum(not isinstance(flag, bool) for flag in flags) > _MOST_SYMBOLIC:
            return None
        return r.simplify(total([if_else(flag, 1, 0) for flag in flags]))
    if (flag := _common_flag(r, x)) is not None:
        return r.simplify(if_else(flag, product(x.shape), 0))
    if not isinstance(x.recipe, tuple) or steps <= 0:
        return None
    count = _by_recipe(r, x, steps - 1, *x.recipe)
    return None if count is None else r.simplify(count)


def has_no_zero(r: Reporter, x: Tensor) -> bool:
    """Whether each element is seen not to be 0."""
    return _common_flag(r, x) is True


def _common_flag(r: Reporter, x: Tensor) -> Any:
    """Whether the elements are nonzero, if that is the same for all."""
    if not is_informed(x) or not x.ranked:
        return None
    found = bounds(r, x if x.dtype is DType.BOOL else made(DType.BOOL, x.shape, arithmetic.cast, x))  # type: ignore[arg-type]
    return found and found.only


def _by_recipe(r: Reporter, x: Tensor, steps: int, rule: Any, *arguments: Any) -> Dim | None:
    first = arguments[0]
    if rule in (moved.reshaped, moved.transposed) or (rule is arithmetic.cast and DType.BOOL in (x.dtype, first.dtype)):
        return count_nonzero(r, first, steps)
    if rule is moved.broadcast:
        pairs = list(zip(x.shape[::-1], (*first.shape[::-1], *[1] * x.rank), strict=False))
        count = count_nonzero(r, first, steps) if all(same(own, 1) or same(own, dim) for dim, own in pairs) else None
        return None if count is None else count * product([dim for dim, own in pairs if same(own, 1)])
    if rule is moved.joined:
        counts: list[Any] = [count_nonzero(r, part, steps // len(arguments[1:])) for part in arguments[1:]]
        return None if any(count is None for count in counts) else total(counts)
    if rule is moved.scattered:
        return _after_scatter(r, *arguments)
    if rule is arithmetic.computed and first is scalars.logical_not:
        count = count_nonzero(r, arguments[1], steps)
        return None if count is None else product(x.shape) - count
    if rule is arithmetic.computed and first in _THRESHOLDS:
        return _passing(r, arguments[1], arguments[2], *_THRESHOLDS[first])
    return None


def _passing(r: Reporter, x: Any, limit: Tensor, is_below: bool, offset: int) -> Dim | None:
    """Consecutive integers, compared with one."""
    size, limits = product(x.shape), integers(limit)
    while isinstance(x.recipe, tuple) and x.recipe[0] is moved.reshaped:
        x = x.recipe[1]
    if not limits or len(limits) > 1 or not isinstance(x.recipe, tuple) or x.recipe[0] is not progression:
        return None
    _, start, step = x.recipe
    below = minimum(maximum(limits[0] + offset - start, 0), size)
    return None if step != 1 else below if is_below else size - below


def _after_scatter(r: Reporter, x: Tensor, indices: Tensor, updates: Tensor) -> Dim | None:
    """A vector of alike flags, a few of which are replaced by alike flags."""
    picks, old, new = integers(indices), _common_flag(r, x), _common_flag(r, updates)
    if x.rank != 1 or not picks or len(picks) > _MOST_SYMBOLIC or old is None or new is None:
        return None
    places = [if_else(r.decide(pick < 0), pick + x.shape[0], pick) for pick in picks]
    are_new = [r.decide(all_of([place != other for other in places[:i]])) for i, place in enumerate(places)]
    changed = total([if_else(is_new, 1, 0) for is_new in are_new])
    return if_else(old, x.shape[0] - changed, 0) + if_else(new, changed, 0)
