"""Picking elements: by indices that must be in bounds, or as the data decide."""

from relsolve import Dim, Reason, Reporter, Shape, Tensor, any_of, minimum

from ..values.elements import extent


def within_axis(r: Reporter, indices: Tensor, length: Dim, unless_empty: Shape = (), *, from_back: bool = True) -> None:
    """Each index is in `[-length, length)`, and is negative only if it may count `from_back`.

    None is read if there are none, or if a dim of `unless_empty` is 0.
    """
    bounds = extent(indices)
    if bounds is None and indices.values != ():
        r.gap(Reason.UNKNOWN_INDICES if isinstance(length, int) else "its indices depend on data")
    in_range = r.decide(
        length >= 1 if bounds is None else (bounds[0] >= (-length if from_back else 0)) & (bounds[1] < length)
    )
    if in_range is not True:
        none_read = [dim == 0 for dim in indices.shape + unless_empty]
        r.require(any_of([in_range, *none_read]), "the indices are within the axis")


def count_between(r: Reporter, least: Dim, most: Dim) -> Dim:
    """A count that the data decide, unless the bounds leave no choice."""
    return most if r.proves(most == least) else r.opaque(at_most=most, at_least=least)


def distinct_count(r: Reporter, x: Tensor, shape: Shape, axis: int = 0) -> Dim:
    """How many distinct slices `x` has along an axis, when it is read in `shape`."""
    # A NaN is unlike itself, and runtimes differ on whether it is kept once.
    if len(shape) == 1 and x.values and all(isinstance(each, int | float) and each == each for each in x.values):
        return len(set(x.values))
    return count_between(r, r.simplify(minimum(*shape, 1)), shape[axis])
