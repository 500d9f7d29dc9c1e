"""Where onnxruntime and the specification disagree on what is legal: docs/onnx-runtime-differences.md, as code.

A test takes a node's inputs, then its attributes and `opset` by name.
"""

import numpy as np

TOLERATED = {}  # the specification forbids it, and onnxruntime gives a well-defined result wherever it runs it
FORBIDDEN = {}  # the specification forbids it; onnxruntime's kernel may run it, but to no avail, or its loader won't
REFUSED = {}  # the specification allows it, and onnxruntime may refuse it, or crash

# These two show only while a body runs.
EMPTY_SCAN = "a scanned input or output that is empty"
NO_ITERATION = "stacked results of no iteration"


def name_of(node):
    """The operator as the tables have it."""
    return f"{node.domain}.{node.op_type}" if node.domain == "com.microsoft" else node.op_type


def applying(table, node, opset, inputs, attributes):
    """The first entry of the table that covers this node on these inputs."""
    for reason, test in table.get(name_of(node), ()):
        try:
            if test(*inputs, opset=opset, **attributes):
                return reason
        except (IndexError, ValueError):  # ranks or axes are wrong, which onnxruntime is left to say
            pass
    return None


def illegality(node, opset, inputs, attributes, *, portable):
    """Why the node is illegal on these inputs, even if its kernel runs."""
    tolerated = portable and applying(TOLERATED, node, opset, inputs, attributes)
    return tolerated or applying(FORBIDDEN, node, opset, inputs, attributes)


def _entry(table, op_types, reason):
    def register(test):
        for op_type in op_types.split():
            table.setdefault(op_type, []).append((reason, test))
        return test

    return register


@_entry(FORBIDDEN, "Concat", "empty operands that disagree off the axis")
def _(*parts, axis, **_):
    return len({tuple(np.delete(part.shape, axis)) for part in parts}) > 1


@_entry(FORBIDDEN, "ConcatFromSequence", "empty operands that disagree off the axis")
def _(parts, *, axis, new_axis=0, **_):
    return len({part.shape if new_axis else tuple(np.delete(part.shape, axis)) for part in parts}) > 1


def _overhang(x, *, kernel_shape, pads=None, dilations=None, auto_pad=b"", **_):
    """By how much a window is longer than each padded axis."""
    room = np.array(x.shape[2:]) + np.reshape(pads or [0, 0], (2, -1)).sum(0)
    return ((np.array(kernel_shape) - 1) * (dilations or 1) + 1 - room) * (b"SAME" not in auto_pad)


def _overhangs(x, *, strides=1, ceil_mode=0, **geometry):
    return any(_overhang(x, **geometry) >= (strides if ceil_mode else 1))


def _has_no_window(x, *, strides=1, ceil_mode=0, **geometry):
    is_empty = (np.array(x.shape[2:]) == 0) & (not ceil_mode)
    return any(_overhang(x, **geometry) >= np.where(is_empty, 1, strides))


def _window_entries(table, reason, test):
    _entry(table, "MaxPool AveragePool LpPool", reason)(test)
    _entry(table, "com.microsoft.NhwcMaxPool", reason)(lambda x, **geometry: test(np.moveaxis(x, -1, 1), **geometry))

    @_entry(table, "com.microsoft.QLinearAveragePool", reason)
    def _(x, *_scales, channels_last=0, **geometry):
        return test(np.moveaxis(x, -1, 1) if channels_last else x, **geometry)

    @_entry(table, "DeformConv", reason)
    def _(x, weights, *_others, **geometry):
        return test(x, **geometry | {"kernel_shape": weights.shape[2:]})


_window_entries(TOLERATED, "a window that overhangs its padded input", _overhangs)
_window_entries(FORBIDDEN, "a window that overhangs by a stride or more, or an empty axis", _has_no_window)


@_entry(REFUSED, "MaxPool AveragePool LpPool", "dilation with SAME padding, on a short axis")
def _(x, *, kernel_shape, dilations=1, auto_pad=b"", **_):
    spans = (np.array(kernel_shape) - 1) * dilations + 1
    return b"SAME" in auto_pad and any((spans > kernel_shape) & (spans > x.shape[2:]))


@_entry(REFUSED, "Scan", EMPTY_SCAN)
def _(*inputs, num_scan_inputs, **_):
    return not all(each.size for each in inputs[-num_scan_inputs:])


@_entry(FORBIDDEN, "ArgMax ArgMin", "an empty axis, when the result is empty too")
def _(x, *, axis=0, **_):
    return x.shape[axis] == 0 and x.shape.count(0) > 1


@_entry(TOLERATED, "PRelu", "a slope that the input broadcasts to")
def _(x, slope, **_):
    return np.broadcast_shapes(x.shape, slope.shape) != x.shape


@_entry(TOLERATED, "GatherND", "batch dimensions that differ")
def _(x, indices, *, batch_dims=0, **_):
    return x.shape[:batch_dims] != indices.shape[:batch_dims]


@_entry(FORBIDDEN, "GatherND", "batch dimensions that differ, when a batch or the indices are empty")
def _(x, indices, *, batch_dims=0, **_):
    return x.shape[:batch_dims] != indices.shape[:batch_dims] and 0 in x.shape[:batch_dims] + indices.shape[:-1]


@_entry(FORBIDDEN, "GatherND ScatterND", "an index out of range, when the data are empty")
def _(x, indices, *_updates, batch_dims=0, **_):
    lengths = np.array(x.shape[batch_dims : batch_dims + indices.shape[-1]])
    return not x.size and ((indices >= lengths) | (indices < -lengths)).any()


@_entry(FORBIDDEN, "Reshape", "a -1 beside a dimension of 0")
def _(x, target, *, allowzero=0, **_):
    return -1 in target and any(dim == 0 and (allowzero or x.shape[axis] == 0) for axis, dim in enumerate(target))


def _pad_amounts(x, amounts, axes, pads):
    """What cropping leaves of each axis, and the most that is added on one side of it."""
    both = np.zeros((2, x.ndim), int)
    both[:, slice(None) if axes is None else axes] = np.reshape(pads or amounts, (2, -1))
    return x.shape + np.minimum(both, 0).sum(0), np.maximum(both, 0).max(0)


@_entry(FORBIDDEN, "Pad", "too little left to reflect or repeat")
def _(x, amounts=None, _fill=None, axes=None, *, mode=b"constant", pads=None, **_):
    kept, added = _pad_amounts(x, amounts, axes, pads)
    return mode != b"constant" and any((added > 0) & (kept <= (added if mode == b"reflect" else 0)))


@_entry(REFUSED, "Pad", "an axis that is or becomes empty, in a mode other than constant")
def _(x, amounts=None, _fill=None, axes=None, *, mode=b"constant", pads=None, **_):
    kept, _ = _pad_amounts(x, amounts, axes, pads)
    return kept.min() == 0 and (mode == b"wrap" or (mode != b"constant" and x.size))


@_entry(REFUSED, "MaxPool AveragePool LpPool GlobalMaxPool GlobalAveragePool", "an empty input with a batch")
def _(x, **_):
    return not x.size and x.shape[0]


@_entry(REFUSED, "Conv", "an empty spatial axis with SAME padding")
def _(x, *_weights, auto_pad=b"", **_):
    return b"SAME" in auto_pad and 0 in x.shape[2:]


@_entry(REFUSED, "ConvTranspose", "an empty spatial axis")
def _(x, *_weights, **_):
    return 0 in x.shape[2:]


@_entry(FORBIDDEN, "CumSum", "an axis out of range, when the input is empty")
def _(x, axis, **_):
    return not x.size and not -x.ndim <= axis < x.ndim


@_entry(REFUSED, "TopK", "a `k` of 0 before opset 10")
def _(*_inputs, k=None, **_):
    return k == 0


@_entry(REFUSED, "Conv", "dilation with SAME padding")
def _(*_inputs, auto_pad=b"", dilations=(1,), **_):
    return b"SAME" in auto_pad and max(dilations) > 1


@_entry(FORBIDDEN, "Conv ConvTranspose", "an empty kernel")
def _(x, weights, *_bias, **_):
    return 0 in weights.shape[2:]


@_entry(REFUSED, "LayerNormalization", "an empty axis to normalise")
def _(x, *_factors, axis=-1, **_):
    return 0 in x.shape[axis:]


@_entry(REFUSED, "OneHot", "a scalar index")
def _(indices, *_others, **_):
    return not indices.ndim


@_entry(REFUSED, "InstanceNormalization GlobalMaxPool GlobalAveragePool", "an input without spatial axes")
def _(x, *_factors, **_):
    return x.ndim == 2


@_entry(REFUSED, "SplitToSequence", "a scalar `split` above 1 without `keepdims`")
def _(x, split=None, *, keepdims=1, **_):
    return not keepdims and split is not None and not split.ndim and split > 1


@_entry(REFUSED, "Einsum", "an empty operand")
def _(*operands, **_):
    return not all(each.size for each in operands)


@_entry(REFUSED, "GRU LSTM", "an empty batch")
def _(x, *_, layout=0, **__):
    return not x.shape[1 - layout]


@_entry(REFUSED, "Unique", "empty slices along `axis`")
def _(x, *, axis=None, **_):
    return axis is not None and not x.size and x.shape[axis]


@_entry(FORBIDDEN, "Resize", "fewer sizes than axes, when the input is empty")
def _(x, roi=None, scales=None, sizes=None, *, axes=None, **_):
    return x.size == 0 and sizes is not None and 0 < sizes.size < (len(axes) if axes else x.ndim)


@_entry(FORBIDDEN, "CenterCropPad", "a negative size")
def _(x, target, **_):
    return target.min() < 0


@_entry(REFUSED, "MaxPool AveragePool LpPool", "SAME padding that comes out negative")
def _(x, *, kernel_shape, strides=1, auto_pad=b"", **_):
    return b"SAME" in auto_pad and any((np.array(x.shape[2:]) - 1) % strides + 1 > kernel_shape)


@_entry(FORBIDDEN, "RotaryEmbedding", "whole heads of odd width")
def _(x, *_tables, rotary_embedding_dim=0, num_heads=1, **_):
    return not rotary_embedding_dim and (x.shape[-1] // (num_heads if x.ndim == 3 else 1)) % 2


@_entry(FORBIDDEN, "DFT", "a one-sided transform of a complex signal")
def _(x, *_options, onesided=0, inverse=0, **_):
    return onesided and not inverse and x.shape[-1] == 2


@_entry(FORBIDDEN, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "labels for only some of the scores")
def _(scores, labels, *_weights, **_):
    rows = np.delete(scores.shape, 1)
    return all(labels.shape <= rows) and any(labels.shape < rows)


@_entry(FORBIDDEN, "NegativeLogLikelihoodLoss", "another number of weights than of classes")
def _(scores, _labels, weights=None, **_):
    return weights is not None and len(weights) != scores.shape[1]


@_entry(TOLERATED, "GroupNormalization", "one scale or bias for several groups or channels")
def _(x, scale, bias, *, num_groups, opset, **_):
    return 1 in (scale.size, bias.size) and (x.shape[1] if opset >= 21 else num_groups) != 1


@_entry(TOLERATED, "Imputer", "several values, but not one for each feature")
def _(x, *, imputed_value_floats=(), imputed_value_int64s=(), **_):
    return len(imputed_value_floats or imputed_value_int64s) not in (1, x.shape[-1])


@_entry(TOLERATED, "LinearClassifier", "too few features")
def _(x, *, coefficients, intercepts, **_):
    return x.shape[-1] * len(intercepts) < len(coefficients)


@_entry(TOLERATED, "LinearRegressor", "too few features")
def _(x, *, coefficients, targets=1, **_):
    return x.shape[-1] * targets < len(coefficients)


@_entry(FORBIDDEN, "LinearClassifier LinearRegressor", "no features")
def _(x, **_):
    return not x.shape[-1]


@_entry(FORBIDDEN, "com.microsoft.MultiHeadAttention", "values that are wider than their past")
def _(_query, _key=None, value=None, _bias=None, _mask=None, _scores=None, _past_key=None, past=None, *_others, **_):
    return past is not None and value.ndim == 3 and value.shape[2] > past.shape[1] * past.shape[3]


@_entry(TOLERATED, "com.microsoft.SkipLayerNormalization", "a skip connection of another batch size")
def _(x, skip, *_factors, **_):
    return x.ndim == skip.ndim == 3 and len(skip) not in (1, len(x))


@_entry(FORBIDDEN, "com.microsoft.Inverse", "matrices that aren't square")
def _(x, **_):
    return x.shape[-1] != x.shape[-2]


@_entry(REFUSED, "Attention", "a mask that is shorter than the queries or the keys")
def _(query, key, _value, mask=None, past=None, *_others, **_):
    keys = key.shape[-2] + (0 if past is None else past.shape[-2])
    return mask is not None and (mask.shape[-1] < keys or mask.shape[-2] == 1 < query.shape[-2])
