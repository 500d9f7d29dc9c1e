"""Slices and ranges."""

from collections.abc import Callable

from relsolve import Dim, Expr, Reporter, ceildiv, if_else, maximum, minimum


def range_length(r: Reporter, start: Dim, stop: Dim, step: Dim) -> Dim:
    """How many values `range(start, stop, step)` has."""
    r.require(step != 0, "the step is not 0")
    return r.simplify(maximum(ceildiv(stop - start, step), 0))


def slice_axis(
    r: Reporter, size: Dim, start: Dim | None, stop: Dim | None, step: int, *, lowest_start: int = -1
) -> tuple[Dim, Dim]:
    """The first index and the length of `[start:stop:step]` on an axis, as Python has them.

    Going backwards, a start before the axis is clamped to `lowest_start`.
    """
    r.require(step != 0, "the step is not 0")
    if isinstance(size, int) and not isinstance(start, Expr) and not isinstance(stop, Expr):
        if lowest_start == 0 and start is not None:
            start = max(start, -size)
        indices = range(size)[start:stop:step]
        return indices.start, max(ceildiv(indices.stop - indices.start, step), 0)
    if step > 0:
        # A start past the end needs no clamping: the length comes out below 1 anyway.
        first = 0 if start is None else _from_either_end(r, start, lambda: start, lambda: maximum(size + start, 0))
        end = size if stop is None else _from_either_end(r, stop, lambda: minimum(stop, size), lambda: size + stop)
    else:
        first = last = size - 1
        if start is not None:
            first = _from_either_end(
                r, start, lambda: minimum(start, last), lambda: minimum(maximum(size + start, lowest_start), last)
            )
        end = -1 if stop is None else _from_either_end(r, stop, lambda: stop, lambda: maximum(size + stop, -1))
    return first, range_length(r, first, end, step)


def _from_either_end(r: Reporter, index: Dim, from_front: Callable[[], Dim], from_back: Callable[[], Dim]) -> Dim:
    is_from_front = r.decide(index >= 0)
    if isinstance(is_from_front, bool):
        return r.simplify(from_front() if is_from_front else from_back())
    return r.simplify(if_else(is_from_front, from_front(), from_back()))
