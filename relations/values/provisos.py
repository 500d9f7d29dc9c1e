"""Which limits a formula may rest on: only those that exclude no size that anybody brings."""

from relsolve import Dim, Expr, Reporter, TensorType, Type, evaluate

_LONGEST_AXIS = (1 << 24) - (1 << 16)  # less a margin for padding
_LONGEST_IMAGE_AXIS = 1 << 16
_COLOURS = 3


def holds_at_usual_sizes(r: Reporter, dim: Dim, bound: int) -> bool:
    """Whether `dim` stays within `bound`, either way, when each size in it is as large as sizes come."""
    if isinstance(dim, int):
        return abs(dim) <= bound
    images = r.once(_image_axes)
    sizes = {
        name: int(min(_LONGEST_IMAGE_AXIS if name in images else _LONGEST_AXIS, -r.least(-size)))
        for name, size in _sizes_in(dim).items()
    }
    return bool(abs(evaluate(dim, sizes)) <= bound)


def holds_for_each_long_axis(dim: Expr, least: int, most: int) -> bool:
    """Whether `dim` stays within limits when any one size in it is long. Products of sizes count elements."""
    ones = dict.fromkeys(_sizes_in(dim), 1)
    return all(least <= evaluate(dim, ones | {name: _LONGEST_IMAGE_AXIS}) <= most for name in ones)


def _sizes_in(dim: Expr) -> dict[str, Expr]:
    return {symbol.name: symbol.dim for symbol in dim.symbols}


def _image_axes(r: Reporter) -> set[str]:
    return {name for each in r.solver.inputs for dim in _height_and_width(each) for name in _sizes_in(dim)}


def _height_and_width(given: Type) -> list[Expr]:
    """Told by colour channels, or by two free axes after the batch. A cache of keys has only one."""
    if not isinstance(given, TensorType) or not isinstance(given.shape, tuple) or len(given.shape) < 3:
        return []
    is_batch = len(given.shape) > 3
    dims = given.shape[is_batch:]
    free = [dim for dim in dims if isinstance(dim, Expr)]
    has_colours = any(isinstance(dim, int) and dim == _COLOURS for dim in (dims[0], dims[-1]))
    return free if has_colours or (is_batch and len(free) >= 2) else []
