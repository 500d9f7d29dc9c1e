"""The steps of a random graph. Each adds one operator, with whatever computes its operands, and gives its result."""

import math

import numpy as np
from onnx import TensorProto

STEPS = []
_ENDS = (2**63 - 1, -(2**63), 2**31 - 1, -(2**31), 10**9)


def step(weight=1):
    def register(make):
        STEPS.extend([make] * weight)
        return make

    return register


@step(4)
def reshape(g):
    x, shape = g.tensor()
    if g.chance(0.5):
        target = g.like(x)
        if len(target) >= 2 and g.chance(0.6):
            i = g.rng.randrange(len(target) - 1)
            pair = [each if isinstance(each, str) else g.integer(each) for each in target[i : i + 2]]
            target[i : i + 2] = [g.node("Mul", *pair)]
        if g.chance(0.4):
            g.rng.shuffle(target)
    else:
        target, left = [], math.prod(shape)
        for _ in range(g.rng.randint(0, 3)):
            target.append(g.rng.choice([each for each in range(1, 13) if left % each == 0]))
            left //= target[-1]
        target.append(left)
    for special in (-1, 0):
        if target and g.chance(0.5 if special else 0.15):
            target[g.rng.randrange(len(target))] = g.constant([special]) if g.chance(0.7) else special
    return g.node("Reshape", x, g.vector(target), **g.since(14, allowzero=1))


@step(4)
def slice_(g):
    x, shape = g.tensor(1)
    axes = g.axes(len(shape), g.rng.randint(1, min(2, len(shape))))
    starts, ends = (
        [g.rng.choice(_ENDS) if g.chance(0.2) else g.rng.randint(-shape[axis] - 1, shape[axis] + 1) for axis in axes]
        for _ in range(2)
    )
    if g.opset < 10:
        return g.node("Slice", x, starts=starts, ends=ends, axes=axes)
    steps = [g.one_of(1, 1, 2, 3, -1, -1, -2) for _ in axes]
    optional = [g.constant(axes), g.vector(steps) if g.chance(0.1) else g.constant(steps)][: g.one_of(0, 1, 2, 2, 2)]
    return g.node("Slice", x, g.vector(starts), g.vector(ends), *optional)


@step(2)
def expand(g):
    x, shape = g.tensor()
    target = [
        g.one_of(1, dim, g.rng.randint(0, 3) if size == 1 else dim) for dim, size in zip(g.like(x), shape, strict=True)
    ]
    return g.node("Expand", x, g.vector([g.rng.randint(0, 3), *target][g.rng.randint(0, 2) :]))


@step(3)
def broadcast(g):
    x, _ = g.tensor()
    y = g.tensor()[0] if g.chance(0.5) else g.filled([g.one_of(1, dim, dim) for dim in g.like(x)][g.one_of(0, 0, 1) :])
    op_type = g.one_of("Add", "Mul", "Less", "Pow", "PRelu", "Where", "Sum", "Max", "Mean")
    if op_type == "Where":
        return g.node("Where", g.node("Cast", g.tensor()[0], to=TensorProto.BOOL), x, y)
    return g.node(op_type, x, y)


@step(2)
def concat(g):
    x, shape = g.tensor(1)
    axis, dims = g.axis(len(shape)), g.like(x)
    dims[axis] = g.rng.randint(0, 3)
    parts = [x, g.one_of(x, g.tensor(1)[0], g.filled(dims), g.filled(dims)), x][: g.one_of(1, 2, 2, 2, 3)]
    return g.node("Concat", *g.rng.sample(parts, len(parts)), axis=axis)


@step(2)
def split(g):
    x, shape = g.tensor(1)
    axis, count = g.axis(len(shape)), g.rng.randint(1, 4)
    cuts = [0, *sorted(g.rng.randint(0, shape[axis]) for _ in range(count - 1)), shape[axis]]
    lengths = np.diff(cuts).tolist()
    if g.chance(0.5):
        parts = g.node("Split", x, outputs=count, axis=axis, **({"num_outputs": count} if g.opset >= 18 else {}))
    elif g.opset < 13:
        parts = g.node("Split", x, outputs=count, axis=axis, split=lengths)
    else:
        lengths[-1] = g.node("Sub", g.dim(x, axis), g.constant([cuts[-2]]))
        parts = g.node("Split", x, g.vector(lengths), outputs=count, axis=axis)
    return g.rng.choice(parts)


@step(2)
def pad(g):
    x, shape = g.tensor(1)
    axes = g.axes(len(shape)) if g.opset >= 18 and g.chance(0.5) else None
    amounts = [g.one_of(0, 0, 0, 1, 2, -1) for _ in range(2 * len(axes or shape))]
    mode = g.one_of("constant", "constant", "reflect", "edge", "wrap" if g.opset >= 19 else "edge")
    if g.opset < 11:
        return g.node("Pad", x, pads=amounts, mode=mode)
    amounts = [g.constant([each]) if g.chance(0.6) else each for each in amounts]
    return g.node("Pad", x, g.vector(amounts), *(["", g.constant(axes)] if axes else []), mode=mode)


@step()
def tile(g):
    x, shape = g.tensor(1)
    return g.node("Tile", x, g.vector([g.one_of(1, 1, 2, 3, 0) for _ in shape]))


@step(2)
def resize(g):
    x, shape = g.tensor(1)
    axes = g.axes(len(shape)) if g.opset >= 18 and g.chance(0.5) else []
    dims = [shape[axis] for axis in axes] or shape
    scales = [g.one_of(1.0, 1.0, 2.0, 1.5, 3.0, *[0.5, 0.7, 1 / 3, 0.25] * (g.opset >= 10)) for _ in dims]
    if g.opset < 9:
        return g.node("Upsample", x, scales=scales)
    if g.opset < 11:
        return g.node("Upsample" if g.opset == 9 else "Resize", x, g.constant(scales, np.float32))
    absent = "" if g.opset >= 13 else g.constant([], np.float32)
    if g.chance(0.5):
        return g.node("Resize", x, absent, g.constant(scales, np.float32), axes=axes)
    sizes = g.vector([g.one_of(dim, g.rng.randint(1, 6)) for dim in dims])
    policy = g.since(18, keep_aspect_ratio_policy=g.one_of("stretch", "not_larger", "not_smaller"))
    return g.node("Resize", x, absent, absent, sizes, axes=axes, **policy)


@step()
def top_k(g):
    x, shape = g.tensor(1)
    axis = g.axis(len(shape))
    k = g.rng.randint(0, shape[axis])
    if g.opset < 10:
        return g.node("TopK", x, outputs=2, axis=axis, k=k)[0]
    return g.rng.choice(g.node("TopK", x, g.integer(k), outputs=2, axis=axis))


def _range(g, start, stop, delta):
    operands = [g.scalar(g.integer(start)), g.scalar(g.integer(stop))]
    operands.append(g.scalar(g.integer(delta)) if g.chance(0.2) else g.constant(delta))
    if g.chance(0.2):
        code = g.one_of(TensorProto.FLOAT, TensorProto.INT32, TensorProto.DOUBLE, TensorProto.INT16)
        operands = [g.node("Cast", each, to=code) for each in operands]
    return g.node("Range", *operands)


@step()
def range_(g):
    return _range(g, g.rng.randint(-3, 4), g.rng.randint(-3, 9), g.one_of(1, 1, 2, 3, -1, -2))


@step()
def constant_of_shape(g):
    return g.filled([g.rng.randint(0, 4) for _ in range(g.rng.randint(0, 3))])


def _indices(g, length):
    if g.chance(0.5):
        return g.vector([g.rng.randint(-length, max(length - 1, 0)) for _ in range(g.rng.randint(0, 3))])
    ends = [g.rng.randint(-length, length) for _ in range(2)]
    indices = _range(g, *ends, g.one_of(1, 2) * (1 if ends[0] <= ends[1] else -1))
    indices = g.node("Cast", indices, to=TensorProto.INT64)
    if g.chance(0.4):
        indices = g.node(g.one_of("Add", "Sub", "Mul"), *g.rng.sample([indices, g.integer(g.one_of(0, 1, -1))], 2))
    return indices


@step(3)
def gather(g):
    x, shape = g.tensor(1)
    axis = g.axis(len(shape))
    indices = _indices(g, shape[axis])
    if g.chance(0.3):
        indices = g.node("Expand", indices, g.vector([g.rng.randint(0, 2), 1]))
    return g.node("Gather", x, indices, axis=axis)


def _zeros(g, dims):
    return g.node("Cast", g.filled(dims), to=TensorProto.INT64)


@step()
def along_axis(g):
    x, shape = g.tensor(1)
    dims = [g.one_of(dim, dim, 1, 2) for dim in g.like(x)]
    indices = g.node("Expand", g.integer(g.one_of(0, 1, -1)), g.vector(dims))
    if g.chance(0.5):
        return g.node("GatherElements", x, indices, axis=g.axis(len(shape)))
    return g.node("ScatterElements", x, indices, g.filled(dims), axis=g.axis(len(shape)))


@step()
def by_tuples(g):
    x, shape = g.tensor(1)
    batch = g.rng.randrange(len(shape)) if g.opset >= 12 and g.chance(0.3) else 0
    dims, count = g.like(x), g.rng.randint(1, len(shape) - batch)
    rows = [*dims[:batch], g.rng.randint(0, 3)]
    indices = g.node("Expand", g.vector([g.one_of(0, 1, -1) for _ in range(count)]), g.vector([*rows, 1]))
    if batch or g.chance(0.5):
        return g.node("GatherND", x, indices, **({"batch_dims": batch} if batch else {}))
    return g.node("ScatterND", x, indices, g.filled([*rows, *dims[count:]]))


@step(2)
def axes_only(g):
    x, shape = g.tensor()
    rank = len(shape)
    match g.one_of("Transpose", "Flatten", "Unsqueeze", "Squeeze"):
        case "Transpose":
            return g.node("Transpose", x, **g.maybe(perm=g.rng.sample(range(rank), rank)))
        case "Flatten":
            return g.node("Flatten", x, axis=g.rng.randint(-rank if g.opset >= 11 else 0, rank))
        case "Unsqueeze":
            count = g.rng.randint(1, 2)
            return g.moved("Unsqueeze", x, 13, "axes", g.axes(rank + count, count))
    ones = [axis for axis, size in enumerate(shape) if size == 1 or g.chance(0.1)]
    return g.moved("Squeeze", x, 13, "axes", ones) if g.chance(0.7) else g.node("Squeeze", x)


@step(2)
def reduce(g):
    x, shape = g.tensor(1)
    op_type = g.one_of("ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp", "ArgMax", "Softmax")
    if op_type in ("ArgMax", "Softmax"):
        return g.node(op_type, x, axis=g.axis(len(shape)), **(g.maybe(keepdims=0) if op_type == "ArgMax" else {}))
    since = 13 if op_type == "ReduceSum" else 18
    axes = g.axes(len(shape)) if g.chance(0.8) else []
    return g.moved(op_type, x, since, "axes", axes, **g.maybe(keepdims=0), **g.since(since, noop_with_empty_axes=1))


@step(2)
def product(g):
    x, shape = g.tensor(1)
    dims = g.like(x)
    if len(shape) == 2 and g.chance(0.5):
        flipped, columns = g.one_of(0, 1), g.rng.randint(1, 3)
        bias = g.filled(g.one_of([], [columns], [1, columns], [dims[flipped], 1], [dims[flipped], columns]))
        return g.node("Gemm", x, g.filled([columns, dims[1 - flipped]]), bias, transA=flipped, transB=1)
    other = g.filled(g.one_of([dims[-1]], [dims[-1], 2], [*dims[:-2], dims[-1], 3], [2, 1, dims[-1], 2]))
    return g.node("MatMul", x, other if g.chance(0.8) else g.tensor(1)[0])


def _geometry(g, kernel, *, dilates):
    attributes = g.maybe(strides=[g.rng.randint(1, 3) for _ in kernel])
    if dilates and g.chance(0.3):
        attributes["dilations"] = [g.rng.randint(1, 2) for _ in kernel]
    if g.chance(0.3):
        return attributes | {"auto_pad": g.one_of("VALID", "SAME_UPPER", "SAME_LOWER")}
    return attributes | g.maybe(pads=[g.rng.randrange(length) for length in kernel * 2])


@step(3)
def convolve(g):
    x, (_, channels, *sizes) = g.tensor(3)
    kernel = [g.rng.randint(1, 3) for _ in sizes]
    group = g.one_of(1, 1, max(channels, 1))
    attributes = _geometry(g, kernel, dilates=True) | g.maybe(kernel_shape=kernel) | {"group": group}
    if g.chance(0.6):
        weights = g.filled([2 * group, g.dim(x, 1) if group == 1 else 1, *kernel])
        return g.node("Conv", x, weights, *[g.filled([2 * group])] * g.one_of(0, 1), **attributes)
    strides = attributes.get("strides", [1] * len(sizes))
    attributes |= g.maybe(output_padding=[g.rng.randrange(stride) for stride in strides])
    if g.chance(0.15):
        attributes["output_shape"] = [
            size * stride + g.one_of(0, 1) for size, stride in zip(sizes, strides, strict=True)
        ]
    return g.node("ConvTranspose", x, g.filled([g.dim(x, 1), 2, *kernel]), **attributes)


@step(3)
def pool(g):
    x, shape = g.tensor(3)
    if g.chance(0.1):
        return g.node(g.one_of("GlobalAveragePool", "GlobalMaxPool"), x)
    op_type, ceils, dilates = g.one_of(("MaxPool", 10, 10), ("AveragePool", 10, 19), ("LpPool", 18, 18))
    kernel = [g.rng.randint(1, 3) for _ in shape[2:]]
    geometry = _geometry(g, kernel, dilates=g.opset >= dilates)
    return g.node(op_type, x, kernel_shape=kernel, **geometry, **g.since(ceils, ceil_mode=1))


@step()
def blocks(g):
    return g.node(g.one_of("DepthToSpace", "SpaceToDepth"), g.tensor(4, 4)[0], blocksize=g.one_of(1, 2, 2, 3))


@step()
def one_hot(g):
    x, shape = g.tensor()
    indices, depth = g.node("Cast", x, to=TensorProto.INT64), g.integer(g.rng.randint(1, 3))
    return g.node("OneHot", indices, depth, g.constant([0, 1], np.float32), axis=g.axis(len(shape) + 1))


@step()
def nonzero(g):
    return g.node("NonZero", g.tensor()[0])


@step()
def normalise(g):
    x, shape = g.tensor(2)
    dims = g.like(x)
    match g.one_of("LayerNormalization", "InstanceNormalization", "BatchNormalization", "Trilu", "CumSum"):
        case "LayerNormalization":
            axis = g.axis(len(shape))
            return g.rng.choice(g.node("LayerNormalization", x, g.filled(dims[axis:]), outputs=3, axis=axis))
        case "Trilu":
            return g.node("Trilu", x)
        case "CumSum":
            return g.node("CumSum", x, g.scalar(g.integer(g.axis(len(shape)))))
        case op_type:
            return g.node(op_type, x, *[g.filled(dims[1:2])] * (4 if op_type == "BatchNormalization" else 2))


@step()
def select(g):
    x, shape = g.tensor(1)
    axis = g.maybe(axis=g.axis(len(shape)))
    if g.chance(0.5):
        return g.rng.choice(g.node("Unique", x, outputs=4, **axis))
    return g.node("Compress", x, g.node("Cast", _range(g, -1, g.rng.randint(0, 4), 1), to=TensorProto.BOOL), **axis)


@step()
def einsum(g):
    x, _ = g.tensor(2)
    dims = g.like(x)
    equation, other = g.one_of(
        ("...i,ij->...j", [dims[-1], 2]), ("...ij,...kj", dims), ("i...,i->...", dims[:1]), ("...ij,j->i...", dims[-1:])
    )
    return g.node("Einsum", x, g.filled(other), equation=equation)


@step()
def recur(g):
    x, (length, *_) = g.tensor(3, 3)
    _, batch, features = g.like(x)
    lengths = g.node("Expand", g.integer(g.rng.randint(0, length)), g.vector([batch]))
    weights = g.filled([1, 2, features]), g.constant(np.ones((1, 2, 2)), np.float32)
    options = ["", g.node("Cast", lengths, to=TensorProto.INT32)] * g.one_of(0, 1)
    return g.rng.choice(g.node("RNN", x, *weights, *options, outputs=2, hidden_size=2))


@step()
def crop_or_pad(g):
    x, shape = g.tensor(1)
    axes = g.axes(len(shape))
    return g.node("CenterCropPad", x, g.vector([g.rng.randint(1, 5) for _ in axes]), axes=axes)
