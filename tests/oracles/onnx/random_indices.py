"""Steps that build index tensors and masks from ranges, as exporters do, and then read or write with them."""

import numpy as np
from onnx import TensorProto

from tests.oracles.onnx.runtime import NoVerdict

_MOST_ELEMENTS = 400


def _small(g):
    return g.scalar(g.integer(g.rng.randint(-3, 4))) if g.chance(0.4) else g.constant(g.rng.randint(-3, 4))


def _length(g):
    x, shape = g.tensor(1)
    return g.dim(x, g.axis(len(shape))) if g.chance(0.8) else g.integer(g.rng.randint(1, 4))


def _shape(g, x):
    return g.values[x].shape


def _line(g):
    match g.rng.randrange(8):
        case 0:
            ones = g.node("Expand", g.constant([1]), _length(g))
            return g.node("CumSum", ones, g.constant(0), **g.maybe(exclusive=1, reverse=1))
        case 1:
            table = g.constant(np.arange(12) if g.chance(0.7) else [g.rng.randint(-2, 3) for _ in range(12)])
            return g.node("Slice", table, g.constant([0]), _length(g))
        case 2:
            return g.node("Range", g.scalar(_length(g)), _small(g), g.constant(g.one_of(-1, -2)))
        case 3:
            return g.node("Range", _small(g), g.scalar(_length(g)), g.constant(g.one_of(1, 2)))
    return g.node("Range", g.constant(0), g.scalar(_length(g)), g.constant(1))


def _unsqueezed(g, x, axis):
    return g.moved("Unsqueeze", x, 13, "axes", [axis])


def _moved(g, x):
    rank = len(_shape(g, x))
    if not rank:
        return _unsqueezed(g, x, 0)
    axis = g.axis(rank)
    match g.rng.randrange(13):
        case 0:
            return g.node("Transpose", x)
        case 1:
            return g.node("Reshape", x, g.vector(g.one_of([-1], [1, -1], [-1, 1], [-1, g.dim(x, -1)])))
        case 2 | 3:
            start, stop = (g.one_of(0, 1, 2, -1, -2, 2**63 - 1, -(2**63)) for _ in range(2))
            steps = g.constant([g.one_of(1, 1, 2, -1)])
            return g.node("Slice", x, g.vector([start]), g.vector([stop]), g.constant([axis]), steps)
        case 4:
            return g.node("Expand", x, g.vector([_length(g), *[1] * g.rng.randint(rank - 1, rank)]))
        case 5:
            return g.node("Tile", x, g.vector([g.rng.randint(1, 2) for _ in range(rank)]))
        case 6:
            return g.node("Concat", x, _mapped(g, x, 0) if g.values[x].dtype == np.int64 else x, axis=axis)
        case 10 if rank == 1:
            return g.node("Gather", x, indices(g, 1))
        case 7:
            return g.node("Gather", x, g.constant(g.one_of(0, -1, [1], [0, -1])), axis=axis)
        case 8:
            return g.node("Pad", x, g.constant([g.rng.randint(-1, 1) for _ in range(2 * rank)]))
        case 9:
            return g.node("Trilu", x, **g.maybe(upper=0))
    return _unsqueezed(g, x, g.axis(rank + 1))


def _other(g, x, depth):
    """An operand that broadcasts with `x`: a number, a function of `x`, or a line across it."""
    if g.chance(0.5):
        return _small(g)
    if g.chance(0.3):
        return g.one_of(x, g.node("Transpose", x)) if g.chance(0.6) else _mapped(g, x, depth - 1)
    return g.node("Reshape", indices(g, depth - 1), g.constant([-1, *[1] * len(_shape(g, x))]))


def _through_float(g, x):
    real = g.node("Cast", x, to=TensorProto.FLOAT)
    for _ in range(g.rng.randint(1, 3)):
        op_type = g.one_of("Mul", "Div", "Add", "Max", "Min", "Floor", "Ceil", "Round", "Abs", "Log", "Sqrt")
        if op_type in ("Log", "Sqrt"):
            real = g.node(op_type, g.node("Max", real, g.constant(1, np.float32)))
        elif op_type in ("Floor", "Ceil", "Round", "Abs"):
            real = g.node(op_type, real)
        else:
            real = g.node(op_type, real, g.constant(g.one_of(0.5, 2, 3, 0.7, -1.5), np.float32))
    return g.node("Cast", real, to=TensorProto.INT64)


def _mapped(g, x, depth):
    match g.rng.randrange(12 if depth > 0 else 5):
        case 0:
            return g.node(g.one_of("Neg", "Abs", "Sign"), x)
        case 1:
            return g.node("Clip", x, _small(g), _small(g))
        case 2:
            return g.node(g.one_of("Mod", "Div"), x, g.constant(g.one_of(2, 3, -2)))
        case 3:
            return _through_float(g, x)
        case 4:
            return g.node("Mod", x, g.scalar(_length(g)), **g.maybe(fmod=1))
        case 5 | 6:
            return g.node("Where", mask(g, x, depth), *g.rng.sample([x, _other(g, x, depth)], 2))
        case 7:
            return g.node("Cast", mask(g, x, depth), to=TensorProto.INT64)
    operands = g.rng.sample([x, _other(g, x, depth)], 2)
    return g.node(g.one_of("Add", "Add", "Sub", "Sub", "Mul", "Min", "Max"), *operands)


def _along_axis(g, x):
    if not _shape(g, x):
        return x
    axis = g.axis(len(_shape(g, x)))
    if g.chance(0.3):
        return g.node("CumSum", x, g.constant(axis), **g.maybe(exclusive=1, reverse=1))
    op_type = g.one_of("ReduceSum", "ReduceMax", "ReduceMin")
    return g.moved(op_type, x, 13 if op_type == "ReduceSum" else 18, "axes", [axis], **g.maybe(keepdims=0))


def _from_data(g):
    x, shape = g.tensor(1, 2)
    if g.chance(0.5):
        return g.node("ArgMax", x, axis=g.axis(len(shape)))
    return g.node("Cast", x, to=TensorProto.INT64)


def mask(g, x, depth):
    """A bool tensor that compares `x` with something."""
    op_type = g.one_of("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal")
    test = g.node(op_type, *g.rng.sample([x, _other(g, x, depth)], 2) if g.chance(0.3) else (x, _small(g)))
    if g.chance(0.2):
        return g.node(g.one_of("And", "Or"), test, mask(g, x, 0))
    return g.node("Not", test) if g.chance(0.2) else test


def indices(g, depth=2):
    """An int64 tensor of any rank."""
    if g.opset < 14:
        raise NoVerdict("not in this opset")
    x = _from_data(g) if g.chance(0.1) else _line(g)
    for _ in range(g.rng.randint(0, 2 * max(depth, 0))):
        x = _moved(g, x) if g.chance(0.45) else _mapped(g, x, depth) if g.chance(0.85) else _along_axis(g, x)
        if g.values[x].size > _MOST_ELEMENTS or g.values[x].ndim > 4:
            raise NoVerdict("too large")
    return x


def look_up(g):
    x, shape = g.tensor(1, 3)
    return g.node("Gather", x, indices(g), axis=g.axis(len(shape)))


def read_grid(g):
    x, shape = g.tensor(1)
    columns = [_unsqueezed(g, indices(g, 1), -1) if i else indices(g, 1) for i in range(min(len(shape), 2))]
    grid = g.node("Shape", g.node("Max", *columns))
    tuples = g.node("Concat", *[_unsqueezed(g, g.node("Expand", each, grid), -1) for each in columns], axis=-1)
    if g.chance(0.3):
        tuples = g.node("Reshape", tuples, g.constant([-1, len(columns)]))
    read = g.node("GatherND", x, tuples)
    return g.node("ScatterND", x, tuples, read) if g.chance(0.3) else read


def select_by_mask(g):
    line = _line(g)
    flags = mask(g, line, 0)
    if g.chance(0.3):
        picks = [g.rng.randint(-2, 1) for _ in range(2)]
        every = g.node("Expand", g.constant([True], bool), _length(g))
        flags = g.node("ScatterElements", every, g.constant(picks), g.constant([False, False], bool))
    if g.chance(0.5):
        return g.node("Compress", g.tensor(1)[0], g.node("Reshape", flags, g.constant([-1])), axis=0)
    places = g.node("NonZero", _moved(g, flags) if g.chance(0.6) else flags)
    return g.node("GatherND", g.tensor(1)[0], g.node("Transpose", places)) if g.chance(0.5) else places


def size_from_indices(g):
    folded = g.node(g.one_of("ReduceSum", "ReduceMax", "ReduceMin"), indices(g), keepdims=0)
    return g.node("ConstantOfShape", g.node("Min", _unsqueezed(g, folded, 0), g.constant([20])))


def size_from_a_list(g):
    """The bounds of the indices may well reach outside it."""
    sizes = g.constant([g.one_of(1, 2, 2, 2) for _ in range(g.rng.randint(2, 5))])
    sizes = g.node("Reshape", _moved(g, g.node("Add", sizes, _length(g)) if g.chance(0.2) else sizes), g.constant([-1]))
    at = g.node("Sub", g.node("Mod", indices(g, 1), g.constant(g.rng.randint(2, 6))), g.constant(g.rng.randint(0, 6)))
    size = g.node(g.one_of("ReduceMin", "ReduceMax"), g.node("Gather", sizes, at), keepdims=0)
    return g.node("ConstantOfShape", _unsqueezed(g, size, 0))


INDEX_STEPS = [look_up, look_up, read_grid, select_by_mask, size_from_indices, size_from_a_list]
