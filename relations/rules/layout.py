"""Rules that move, add, drop or join axes."""

from collections.abc import Sequence

from relsolve import Dim, Expr, Reporter, Shape, same, total


def replaced(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """`shape` with `dims` in place of one axis, which is counted from the front."""
    return shape[:axis] + dims + shape[axis + 1 :]


def distinct_axes(r: Reporter, axes: Sequence[int], rank: int) -> list[int]:
    """The axes, counted from the front."""
    normalised = [r.axis(axis, rank) for axis in axes]
    r.require(len(set(normalised)) == len(normalised), "axes are distinct")
    return normalised


def same_shape(r: Reporter, a: Shape, b: Shape, label: str = "shapes agree") -> None:
    """The shapes are equal."""
    r.require(len(a) == len(b), label)
    for first, second in zip(a, b, strict=True):
        r.assert_eq(first, second, label, axes="aligned")


def broadcast_to(r: Reporter, shape: Shape, target: Shape, label: str = "it broadcasts to the target") -> None:
    """`shape` broadcasts to `target`, which stays as it is."""
    r.require(len(shape) <= len(target), label)
    for dim, goal in zip(reversed(shape), reversed(target), strict=False):
        if not same(dim, goal):
            r.require((dim == 1) | (dim == goal), label, (dim, goal), "aligned")


def broadcasts_to(r: Reporter, shape: Shape, target: Shape) -> bool:
    """Whether `broadcast_to` is seen to require nothing."""
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(r.proves((dim == 1) | (dim == goal)) for dim, goal in pairs)


def transpose(r: Reporter, shape: Shape, order: Sequence[int]) -> Shape:
    """Axis `i` of the result is axis `order[i]`."""
    r.require(sorted(order) == list(range(len(shape))), "the permutation names each axis once")
    return tuple([shape[axis] for axis in order])


def concat(r: Reporter, shapes: Sequence[Shape], axis: int) -> Shape:
    """Lengths add along `axis`; every other dimension is shared."""
    first = shapes[0]
    axis = r.axis(axis, len(first))
    for shape in shapes[1:]:
        if len(shape) != len(first):
            r.fail("ranks agree")
        for position, dim in enumerate(shape):
            if position != axis and dim is not first[position] and not same(dim, first[position]):
                first = replaced(first, position, r.once(_agreed, first[position], dim, position))
    return replaced(first, axis, total([shape[axis] for shape in shapes]))


def _agreed(r: Reporter, a: Dim, b: Dim, axis: int) -> Dim:
    """Beside a maximum, the lower bounds are required first: they often settle it, as in a U-Net's `max(h//8, 1)`."""
    label = "other dimensions agree"
    if has_maximum(a) or has_maximum(b):
        for dim, other in ((a, b), (b, a)):
            if (least := r.least(other)) > r.least(dim):
                r.require(dim >= int(least), label, (a, b), (axis, axis))
        a, b = r.simplify(a), r.simplify(b)
    r.assert_eq(a, b, label, axes=(axis, axis))
    return a


def has_maximum(dim: Dim) -> bool:
    """Whether a term of `dim` is a maximum, as after a pool that may overhang."""
    return isinstance(dim, Expr) and any(atom.kind == "max" for monomial, _ in dim.terms for atom in monomial)


def stack(r: Reporter, shapes: Sequence[Shape], axis: int) -> Shape:
    """Equal shapes, joined along a new axis."""
    return concat(r, [unsqueeze(r, shape, (axis,)) for shape in shapes], axis)


def unsqueeze(r: Reporter, shape: Shape, axes: Sequence[int]) -> Shape:
    """A 1 at each of `axes`, which count in the result."""
    if len(axes) == 1:
        axis = r.axis(axes[0], len(shape) + 1)
        return (*shape[:axis], 1, *shape[axis:])
    dims = list(shape)
    for axis in sorted(distinct_axes(r, axes, len(shape) + len(axes))):
        dims.insert(axis, 1)
    return tuple(dims)


def squeeze(r: Reporter, shape: Shape, axes: Sequence[int]) -> Shape:
    """Without `axes`, which have size 1."""
    for axis in axes:
        r.assert_eq(shape[r.axis(axis, len(shape))], 1, "a squeezed axis has size 1")
    return reduce(r, shape, axes, keep=False)


def reduce(r: Reporter, shape: Shape, axes: Sequence[int], *, keep: bool) -> Shape:
    """Without `axes`, or with 1 in their place. An axis may be named twice."""
    reduced = [r.axis(axis, len(shape)) for axis in axes]
    return tuple([1 if axis in reduced else dim for axis, dim in enumerate(shape) if keep or axis not in reduced])


def depth_to_space(r: Reporter, shape: Shape, block: int) -> Shape:
    """[..., channels, height, width], with channels moved into square blocks of pixels."""
    *batch, channels, height, width = shape
    r.require(block >= 1, "the block size is positive")
    r.require(channels % block**2 == 0, "the channels divide into blocks")
    return (*batch, channels // block**2, height * block, width * block)


def space_to_depth(r: Reporter, shape: Shape, block: int) -> Shape:
    """[..., channels, height, width], with square blocks of pixels moved into the channels."""
    *batch, channels, height, width = shape
    r.require(block >= 1, "the block size is positive")
    r.require((height % block == 0) & (width % block == 0), "the image divides into blocks")
    return (*batch, channels * block**2, height // block, width // block)
