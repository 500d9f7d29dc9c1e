"""The layout that each operator gives. Where kernels or devices differ on it, it is unknown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from relsolve.dims import same
from relsolve.solver.reporter import Reporter
from relsolve.torch.live import layouts
from relsolve.torch.live.layouts import CONTIGUOUS, UNKNOWN, Layout, Strided
from relsolve.torch.live.private import Operator
from relsolve.types import Shape

Operand = tuple[Shape, Layout]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VIEWS = _names("view view_as _unsafe_view")
_RESHAPES = VIEWS | _names("reshape reshape_as flatten ravel unflatten squeeze squeeze_ unsqueeze unsqueeze_")
_PERMUTES = _names("permute transpose transpose_ t t_ swapaxes swapdims movedim moveaxis numpy_T mT mH adjoint")
_SLICES = _names("slice narrow split split_with_sizes chunk tensor_split unsafe_split unsafe_chunk")
_SELECTS = _names("select unbind")
_EXPANDS = _names("expand expand_as broadcast_to")
_SAME = _names("alias detach lift_fresh")
_CONVERTS = _names("to type_as dropout feature_dropout alpha_dropout")  # which may give their operand itself
_LIKE = _names("clone _to_copy zeros_like ones_like empty_like full_like rand_like randn_like where masked_fill prelu")
_PACKING = _names(
    """linear bmm mm addmm baddbmm matmul layer_norm native_layer_norm embedding softmax log_softmax _softmax repeat
    gather index_select contiguous cumsum tril triu im2col col2im new_zeros new_ones new_empty new_full one_hot"""
)
_ERRATIC = _names("scaled_dot_product_attention einsum tensordot stft istft lstm gru rnn_tanh rnn_relu nonzero inverse")
_CHANNELS_LAST = {torch.channels_last: (0, 2, 3, 1), torch.channels_last_3d: (0, 2, 3, 4, 1)}


def _keeps_contiguous(operator: Operator) -> bool:
    """Whether, given contiguous operands and no memory format, it gives contiguous results."""
    name = operator.name
    if operator.gives_view:
        return name in _RESHAPES or name in _SAME or name in _CONVERTS or name == "contiguous"
    return name not in _ERRATIC and not name.startswith(("fft_", "linalg_")) and not name.endswith("_strided")


def layout_of(operator: Operator, operands: Sequence[Operand], arguments: Mapping[str, Any], goal: Shape) -> Layout:
    """That of a result of shape `goal`."""
    name, wanted = operator.name, arguments.get("memory_format")
    if wanted in _CHANNELS_LAST and len(goal) == len(_CHANNELS_LAST[wanted]):
        return layouts.plainest(goal, layouts.packed(goal, _CHANNELS_LAST[wanted]))
    if all(layout is CONTIGUOUS for _, layout in operands) and _keeps_contiguous(operator):
        return CONTIGUOUS
    if name in _PACKING or wanted is torch.contiguous_format:
        return CONTIGUOUS
    if operands and (operator.gives_view or name in _RESHAPES) and name not in _CONVERTS:
        shape, layout = operands[0]
        known = layouts.strided(shape, layout)
        viewed = _viewed(operator, shape, known, arguments, goal) if known else UNKNOWN
        return layouts.plainest(goal, viewed) if isinstance(viewed, Strided) else viewed
    if name in _CONVERTS:
        shape, layout = operands[0]
        return layout if not isinstance(layout, Strided) or layouts.is_packed(shape, layout) else UNKNOWN
    if not _keeps_contiguous(operator):
        return UNKNOWN
    if all(layouts.is_in_order(*each) for each in operands):
        return CONTIGUOUS
    return _like_first(*operands[0], goal) if operator.is_pointwise or name in _LIKE else UNKNOWN


def _like_first(shape: Shape, layout: Layout, goal: Shape) -> Layout:
    """The first operand orders the result's axes, unless it is broadcast."""
    known = layouts.strided(shape, layout)
    if (
        not known
        or len(shape) != len(goal)
        or not all(map(same, shape, goal))
        or any(same(s, 0) for s in known.strides)
    ):
        return UNKNOWN
    return layouts.plainest(goal, layouts.packed(goal, known.order))


def _viewed(operator: Operator, shape: Shape, layout: Strided, arguments: Mapping[str, Any], goal: Shape) -> Layout:
    name, axes = operator.name, range(len(shape))
    if name in _SAME:
        return layout
    if name in _RESHAPES and "dtype" not in arguments:
        if (view := layouts.regrouped(shape, layout, goal)) is not None:
            return view
        return CONTIGUOUS if layouts.can_view(shape, layout, goal) is False else UNKNOWN
    if name in _PERMUTES:
        marked = torch.empty([axis + 2 for axis in axes], device="meta")
        moved = operator.function(marked, *list(arguments.values())[1:])
        return layouts.picked(layout, [size - 2 for size in moved.shape])
    if name in _EXPANDS:
        return layouts.expanded(shape, layout, goal)
    if shape and name in _SELECTS:
        return layouts.picked(layout, [axis for axis in axes if axis != arguments.get("dim", 0) % len(shape)])
    if shape and name in _SLICES:
        strides = list(layout.strides)
        strides[arguments.get("dim", 0)] *= arguments.get("step", 1)
        return layout._replace(strides=tuple(strides))
    return UNKNOWN


def require_view(r: Reporter, shape: Shape, layout: Layout, goal: Shape) -> None:
    """A `view` fails where a `reshape` would copy."""
    if known := layouts.strided(shape, layout):
        known = known._replace(strides=r.solver.resolve(known.strides))
    shape, goal = r.solver.resolve((shape, goal))
    possible = layouts.can_view(shape, known, goal)
    if known:
        r.require(possible, "its operand's strides allow the view (`reshape` would copy)")
    elif not r.proves(possible):
        r.gap("the strides of its operand are not known")
