"""The layout that each operator gives. Where kernels or devices differ on it, it is unknown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from relsolve.dims import all_of, equal, same
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import Solver
from relsolve.torch import layouts
from relsolve.torch.calls import call
from relsolve.torch.layouts import CONTIGUOUS, UNKNOWN, Layout, Strided
from relsolve.types import DType, Shape, TensorType

Operand = tuple[Shape, Layout]


class Kind(NamedTuple):
    """An operator, with what decides its results' layouts."""

    name: str
    gives_view: bool
    is_pointwise: bool


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VIEWS = _names("view view_as _unsafe_view")
_RESHAPES = _VIEWS | _names("reshape reshape_as flatten ravel unflatten squeeze squeeze_ unsqueeze unsqueeze_")
_PERMUTES = _names("permute transpose transpose_ t t_ swapaxes swapdims movedim moveaxis numpy_T mT mH adjoint")
_SLICES = _names("slice narrow split split_with_sizes chunk tensor_split")
_SELECTS = _names("select unbind")
_EXPANDS = _names("expand expand_as broadcast_to")
_SAME = _names("alias detach lift_fresh")
_CONVERTS = _names("to type_as dropout feature_dropout alpha_dropout")  # which may give their operand itself
_LIKE = _names("clone _to_copy zeros_like ones_like empty_like full_like rand_like randn_like where prelu")
_PACKING = _names(
    """linear bmm mm addmm baddbmm matmul layer_norm native_layer_norm embedding softmax log_softmax _softmax repeat
    gather index_select contiguous cumsum tril triu im2col col2im new_zeros new_ones new_empty new_full one_hot
    masked_fill mvlgamma"""
)
_OF_SEQUENCES = _names("conv1d conv_transpose1d")  # which pack their input, but not their weight
_JOINS = _names("cat concat concatenate stack")  # which keep no order but that of channels last
_RECURRENT = _names("lstm gru rnn_tanh rnn_relu")
_ERRATIC = _names(
    """scaled_dot_product_attention einsum tensordot stft istft nonzero argwhere inverse cholesky empty_permuted rot90
    quantile nanquantile unique_dim unique_consecutive unsafe_split unsafe_chunk unsafe_split_with_sizes"""
)
_FILLS = _names("fill_ zero_ masked_fill_")
_CHANNELS_LAST = {"torch.channels_last": (0, 2, 3, 1), "torch.channels_last_3d": (0, 2, 3, 4, 1)}


@lru_cache(maxsize=1024)
def _keeps_contiguous(operator: Kind) -> bool:
    """Whether, given contiguous operands and no memory format, it gives contiguous results."""
    name = operator.name
    if operator.gives_view:
        return name in _RESHAPES or name in _SAME or name in _CONVERTS or name == "contiguous"
    return name not in _ERRATIC and not name.startswith(("fft_", "linalg_")) and not name.endswith("_strided")


def layouts_of(
    operator: Kind, operands: Sequence[Operand], arguments: Mapping[str, Any], goals: Sequence[Shape]
) -> list[Layout]:
    """Those of results of these shapes."""
    if operator.name in _RECURRENT:  # they work with the steps outermost
        steps = layouts.packed(goals[0], (1, 0, 2)) if arguments.get("batch_first") else CONTIGUOUS
        return [steps, *[CONTIGUOUS for _ in goals[1:]]]
    if operator.name == "broadcast_tensors":
        return [_viewed("expand", *each, {}, goal) for each, goal in zip(operands, goals, strict=True)]
    if operator.name == "meshgrid":
        axes = list(range(len(goals)))
        axes[:2] = axes[1::-1] if arguments.get("indexing") == "xy" else axes[:2]
        return [_along(axis, layout, len(axes)) for axis, (_, layout) in zip(axes, operands, strict=True)]
    return [_layout_of(operator, operands, arguments, goal) for goal in goals]


def _along(axis: int, vector: Layout, rank: int) -> Layout:
    """That of a vector which is repeated along every other axis."""
    steps = tuple([int(each == axis) for each in range(rank)])
    return Strided(tuple(range(rank)), steps) if vector is CONTIGUOUS else UNKNOWN


def _layout_of(operator: Kind, operands: Sequence[Operand], arguments: Mapping[str, Any], goal: Shape) -> Layout:
    name, wanted = operator.name, str(arguments.get("memory_format"))
    is_repacked = wanted == "torch.contiguous_format"
    if wanted in _CHANNELS_LAST and len(goal) == len(_CHANNELS_LAST[wanted]):
        return layouts.plainest(goal, layouts.packed(goal, _CHANNELS_LAST[wanted]))
    if all(layout is CONTIGUOUS for _, layout in operands) and _keeps_contiguous(operator):
        return CONTIGUOUS
    if name in _CONVERTS:
        shape, layout = operands[0]
        is_kept = isinstance(layout, Strided) and layouts.is_packed(shape, layout) and not is_repacked
        return layout if is_kept or layout is CONTIGUOUS else UNKNOWN
    if is_repacked or name in _PACKING or (name in _OF_SEQUENCES and operands[1][1] is CONTIGUOUS):
        return CONTIGUOUS
    if name in _JOINS and len(goal) not in map(len, _CHANNELS_LAST.values()):
        return CONTIGUOUS
    if operands and (operator.gives_view or name in _RESHAPES):
        return _viewed(name, *operands[0], arguments, goal)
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


def _viewed(name: str, shape: Shape, layout: Layout, arguments: Mapping[str, Any], goal: Shape) -> Layout:
    known = layouts.strided(shape, layout)
    viewed = _restrided(name, shape, known, arguments, goal) if known else UNKNOWN
    return layouts.plainest(goal, viewed) if isinstance(viewed, Strided) else viewed


def _restrided(name: str, shape: Shape, layout: Strided, arguments: Mapping[str, Any], goal: Shape) -> Layout:
    axes = range(len(shape))
    if name in _SAME:
        return layout
    if name in _RESHAPES and "dtype" not in arguments:
        if (view := layouts.regrouped(shape, layout, goal)) is not None:
            return view
        return CONTIGUOUS if layouts.can_view(shape, layout, goal) is False else UNKNOWN
    if name in _PERMUTES:
        settings = [(key, each) for key, each in arguments.items() if key != "self"]
        return layouts.picked(layout, _permutation(name, len(shape), *settings))
    if name in _EXPANDS:
        return layouts.expanded(shape, layout, goal)
    if shape and name in _SELECTS:
        return layouts.picked(layout, [axis for axis in axes if axis != arguments.get("dim", 0) % len(shape)])
    if shape and name in _SLICES:
        strides = list(layout.strides)
        strides[arguments.get("dim", 0)] *= arguments.get("step", 1)
        return layout._replace(strides=tuple(strides))
    return UNKNOWN


@lru_cache(maxsize=1024)
def _permutation(name: str, rank: int, *settings: tuple[str, Any]) -> tuple[int, ...]:
    """The dialect shows it, on a tensor whose sizes are the numbers of its axes."""
    results: Any = call(Solver(), name, {"self": TensorType(DType.FLOAT32, tuple(range(rank))), **dict(settings)}, "")
    return tuple(results[0].shape)


def may_fail(name: str, arguments: Mapping[str, Any], layout: Layout) -> bool:
    """Whether it is a `view`, of an operand whose layout may not allow it."""
    return name in _VIEWS and layout is not CONTIGUOUS and "dtype" not in arguments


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


def require_write(r: Reporter, operator: Kind, shape: Shape, layout: Layout, *, reads_alias: bool) -> None:
    """Torch refuses most writes to a tensor that repeats its elements, and from one that overlaps it in part."""
    if reads_alias and not all(same(size, 1) for size in shape):
        r.gap("it reads from the memory that it writes, and the two parts may overlap")
    if isinstance(layout, Strided) and operator.name not in _FILLS:
        repeated = [size for size, stride in zip(shape, layout.strides, strict=True) if same(stride, 0)]
        is_distinct = all_of([equal(size, 1) for size in repeated]) | layouts.is_empty(shape)
        if operator.is_pointwise:
            r.require(is_distinct, "it doesn't write to an expanded tensor")
        elif not r.proves(is_distinct):
            r.gap("it writes to an expanded tensor, which only some operators allow")
