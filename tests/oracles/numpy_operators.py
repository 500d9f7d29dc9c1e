"""The operators of the `tensor` dialect, as NumPy runs them."""

from operator import attrgetter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def _windows(x, window, stride, padding, dilation):
    """[batch, channels, *positions, *window], by padding and slicing."""
    count = x.ndim - 2
    stride, padding, dilation = (
        (each,) * count if isinstance(each, int) else each for each in (stride, padding, dilation)
    )
    padded = np.pad(x, [(0, 0), (0, 0), *[(pad, pad) if isinstance(pad, int) else pad for pad in padding]])
    if min(window) < 1:
        raise ValueError("an empty window")
    spans = [(size - 1) * gap + 1 for size, gap in zip(window, dilation, strict=True)]
    view = sliding_window_view(padded, spans, axis=tuple(range(2, x.ndim)))
    return view[:, :, *[slice(None, None, step) for step in (*stride, *dilation)]]


def _conv(x, weight, bias=None, *, stride=1, padding=0, dilation=1, groups=1):
    count = x.ndim - 2
    views = np.split(_windows(x, weight.shape[2:], stride, padding, dilation), groups, axis=1)
    axes = [1, *range(-count, 0)]
    parts = [np.tensordot(*pair, (axes, axes)) for pair in zip(views, np.split(weight, groups), strict=True)]
    result = np.concat(parts, axis=-1)
    if bias is not None and bias.shape != result.shape[-1:]:
        raise ValueError("a bias doesn't broadcast")
    return np.moveaxis(result, -1, 1)


def _pool(x, *, window, stride=None, padding=0, dilation=1):
    window = (window,) * (x.ndim - 2) if isinstance(window, int) else window
    return _windows(x, window, stride or window, padding, dilation).max(axis=tuple(range(-len(window), 0)))


def _diff(x, prepend=None, append=None, **attrs):
    ends = {name: end for name, end in (("prepend", prepend), ("append", append)) if end is not None}
    return np.diff(x, **ends, **attrs)


def _setitem(x, value, index):
    written = np.array(x)
    written[index] = value
    return written


_SPELLED_OTHERWISE = {
    "arange": lambda start, stop=None, step=1, **rest: np.arange(start, stop, step, **rest),
    "astype": lambda x, dtype: np.asarray(x).astype(dtype),
    "concat": lambda *arrays, **attrs: np.concat(arrays, **attrs),
    "conv": _conv,
    "diff": _diff,
    "einsum": lambda *operands, equation: np.einsum(equation, *operands),
    "eye": lambda n_rows, n_cols=None, **rest: np.eye(n_rows, n_cols, **rest),
    "getitem": lambda x, index: x[index],
    "pool": _pool,
    "searchsorted": lambda a, v, sorter=None, **attrs: np.searchsorted(a, v, sorter=sorter, **attrs),
    "setitem": _setitem,
    "split": lambda x, *args, **attrs: tuple(np.split(x, *args, **attrs)),
    "linalg.matrix_power": lambda x, n: np.linalg.matrix_power(x, n),
    "stack": lambda *arrays, **attrs: np.stack(arrays, **attrs),
    "tile": lambda x, repetitions: np.tile(x, repetitions),
}


def numpy_operator(name):
    """`function(*inputs, **attributes)`."""
    return _SPELLED_OTHERWISE.get(name) or attrgetter(name)(np)
