"""Discrete Fourier transforms."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Shape


def transformed_shape(
    r: Reporter, shape: Shape, axes: Sequence[int], lengths: Sequence[Dim | None], real: str
) -> Shape:
    """If the `real` side is "input" or "output", the other has one half of the last axis's spectrum."""
    r.require(bool(axes) or not real, "an axis is transformed")
    r.require(len(axes) == len(lengths), "there is one length for each axis")
    dims = list(shape)
    for axis, length in zip(axes, lengths, strict=True):
        halved = real if axis == axes[-1] else ""
        if length is None:
            length = 2 * (dims[axis] - 1) if halved == "output" else dims[axis]
        r.require_at_least(length, 1, "the transform is not empty")
        dims[axis] = length // 2 + 1 if halved == "input" else length
    return tuple(dims)
