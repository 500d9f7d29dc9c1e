"""Losses, and distances."""

import math

from relsolve import Dim, DType, Reason, Reporter, Shape, Tensor, TensorType, Type

from ..checks import FLOATING, INEXACT, NUMERIC, real_part
from ..rules import layout
from ..rules.indexing import within_axis
from ..values.bounds.probe import bounds
from .common import INDEX, common_dtype, give_all, inexact_dtype, one_dtype, operator, require_dtype, tensor
from .reductions import reduced

_UNREDUCED, _MEAN = 0, 1


def _loss(dtype: DType, shape: Shape, reduction: int) -> Tensor:
    return tensor(dtype, shape if reduction == _UNREDUCED else ())


def _difference(r: Reporter, a: Tensor, b: Tensor) -> Tensor:
    """`a - b`, which torch doesn't take of booleans."""
    for each in (a, b):
        NUMERIC.check(r, r.known_dtype(each))
    return tensor(common_dtype(r, (a, b)), r.broadcast(a.shape, b.shape))


@operator("mse_loss smooth_l1_loss")
def elementwise_loss(r: Reporter, x: Tensor, target: Tensor, out: Tensor, *, reduction: int = _MEAN) -> None:
    r.assign(out, _loss(real_part(common_dtype(r, (x, target))), r.broadcast(x.shape, target.shape), reduction))


@operator("l1_loss")
def l1_loss(r: Reporter, x: Tensor, target: Tensor, out: Tensor, *, reduction: int = _MEAN) -> None:
    errors = _difference(r, x, target)
    r.assign(out, _loss(real_part(r.known_dtype(errors)), errors.shape, reduction))


@operator("kl_div")
def kl_div(r: Reporter, x: Tensor, target: Tensor, out: Tensor, *, reduction: int = _MEAN) -> None:
    for each in (x, target):
        FLOATING.check(r, r.known_dtype(each))
    elementwise_loss(r, x, target, out, reduction=reduction)


@operator("huber_loss")
def huber_loss(
    r: Reporter, x: Tensor, target: Tensor, out: Tensor, *, reduction: int = _MEAN, delta: float = 1.0
) -> None:
    r.require(not delta <= 0, "`delta` is positive")
    r.assign(out, _loss(one_dtype(r, FLOATING, x), r.broadcast(x.shape, target.shape), reduction))


@operator("hinge_embedding_loss")
def hinge_loss(r: Reporter, x: Tensor, target: Tensor, out: Tensor, *, reduction: int = _MEAN) -> None:
    dtype = (INEXACT if reduction == _MEAN else NUMERIC).check(r, r.known_dtype(x))
    dtype = INDEX if dtype.is_integer and reduction != _UNREDUCED else dtype
    r.assign(out, _loss(dtype, r.broadcast(x.shape, target.shape), reduction))


@operator("soft_margin_loss")
def soft_margin_loss(r: Reporter, x: Tensor, target: Tensor, out: Tensor, *, reduction: int = _MEAN) -> None:
    layout.broadcast_to(r, target.shape, x.shape, "the targets broadcast to the input")
    huber_loss(r, x, target, out, reduction=reduction)


@operator("binary_cross_entropy_with_logits")
def logistic_loss(
    r: Reporter,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    pos_weight: Tensor | None,
    out: Tensor,
    *,
    reduction: int = _MEAN,
) -> None:
    if pos_weight is not None:
        NUMERIC.check(r, r.known_dtype(pos_weight))
        layout.broadcast_to(r, target.shape, x.shape, "the targets broadcast to the input")
    for each in (x, weight, pos_weight):
        if each is not None:
            layout.broadcast_to(r, each.shape, target.shape, "the operands broadcast to the targets")
    r.assign(out, _loss(one_dtype(r, FLOATING, target), target.shape, reduction))


@operator("binary_cross_entropy")
def binary_cross_entropy(
    r: Reporter, x: Tensor, target: Tensor, weight: Tensor | None, out: Tensor, *, reduction: int = _MEAN
) -> None:
    """`F.binary_cross_entropy` compares the shapes itself. The operator drops the axes of size 1, and broadcasts."""
    r.gap("its probabilities may not be between 0 and 1, or may not fit the targets", on=...)
    r.same_dtype(x, target)
    logistic_loss(r, x, x, weight, None, out, reduction=reduction)


def _class_loss(r: Reporter, x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignored: Dim) -> Tensor:
    """[batch, classes, *places], or [classes], with the class of each place, or the probability of each class."""
    r.require(x.rank >= 1, "the input has an axis of classes")
    axis = min(1, x.rank - 1)
    places = layout.replaced(x.shape, axis)
    if weight is not None:
        layout.same_shape(r, weight.shape, (x.shape[axis],), "there is one weight for each class")
    if r.known_dtype(target).kind == "float":
        layout.same_shape(r, x.shape, target.shape, "the targets are classes, or have the input's shape")
        return _loss(common_dtype(r, (x, target, weight or x)), places, reduction)
    require_dtype(r, target, "classes are", INDEX, DType.UINT8)
    wanted = (1,) if x.rank == target.rank == 1 else places
    layout.same_shape(r, target.shape, wanted, "there is one target for each prediction")
    if (found := bounds(r, target)) and r.proves(found.low.value > ignored):
        within_axis(r, target, x.shape[axis], from_back=False)
    else:
        r.gap(Reason.UNKNOWN_INDICES, on=[target])
    return _loss(one_dtype(r, FLOATING, x, weight), places, reduction)


@operator("cross_entropy_loss nll_loss nll_loss2d nll_loss_nd")
def class_loss(
    r: Reporter,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    out: Tensor,
    *,
    reduction: int = _MEAN,
    ignore_index: Dim = -100,
) -> None:
    r.assign(out, _class_loss(r, x, target, weight, reduction, ignore_index))


@operator("nll_loss_forward nll_loss2d_forward")
def class_loss_and_weight(
    r: Reporter, x: Tensor, target: Tensor, weight: Tensor | None, out: Type, *, reduction: int, ignore_index: Dim
) -> None:
    give_all(r, out, _class_loss(r, x, target, weight, reduction, ignore_index), tensor(x.dtype, ()))


@operator("cosine_similarity")
def cosine_similarity(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor, *, dim: int = 1) -> None:
    both = tensor(FLOATING.check(r, common_dtype(r, (x1, x2))), r.broadcast(x1.shape, x2.shape))
    r.assign(out, TensorType(both.dtype, reduced(r, both, dim, False)))


@operator("pairwise_distance")
def pairwise_distance(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor, *, p: float = 2, keepdim: bool = False) -> None:
    both = _difference(r, x1, x2)
    shape = reduced(r, both, -1, keepdim, filled=p < 0 or p == math.inf)
    r.assign(out, TensorType(real_part(inexact_dtype(r, (both,))), shape))


@operator("dist")
def dist(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(real_part(one_dtype(r, INEXACT, _difference(r, x, other))), ()))


@operator("cdist _cdist_forward _euclidean_dist")
def cdist(r: Reporter, x1: Tensor, x2: Tensor, out: Tensor) -> None:
    """[..., m, d] and [..., n, d] -> [..., m, n]."""
    r.require(min(x1.rank, x2.rank) >= 2, "the operands are matrices")
    r.assert_eq(x1.shape[-1], x2.shape[-1], "the points have one width", axes=(-1, -1))
    batch = r.broadcast(x1.shape[:-2], x2.shape[:-2])
    r.assign(out, TensorType(one_dtype(r, FLOATING, x1, x2), (*batch, x1.shape[-2], x2.shape[-2])))


@operator("pdist _pdist_forward")
def pdist(r: Reporter, x: Tensor, out: Tensor) -> None:
    count, _ = r.shape(x, 2, "the points are a matrix")
    r.assign(out, TensorType(one_dtype(r, FLOATING, x), (count * (count - 1) // 2,)))


@operator("margin_ranking_loss")
def ranking_loss(
    r: Reporter, input1: Tensor, input2: Tensor, target: Tensor, out: Tensor, *, reduction: int = _MEAN
) -> None:
    r.same_rank(input1, input2, target)
    NUMERIC.check(r, r.known_dtype(target))
    shape = r.broadcast(_difference(r, input1, input2).shape, target.shape)
    r.assign(out, _loss(inexact_dtype(r, (input1, input2, target)), shape, reduction))


@operator("triplet_margin_loss")
def triplet_loss(
    r: Reporter,
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    out: Tensor,
    *,
    swap: bool = False,
    reduction: int = _MEAN,
) -> None:
    r.same_rank(anchor, positive, negative)
    pairs = [(anchor, positive), (anchor, negative), *[(positive, negative)] * swap]
    shape = r.broadcast(*[_difference(r, a, b).shape[:-1] for a, b in pairs])
    r.assign(out, _loss(real_part(inexact_dtype(r, (anchor, positive, negative))), shape, reduction))


@operator("ctc_loss")
def ctc_loss(
    r: Reporter,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Type,
    target_lengths: Type,
    out: Tensor,
    *,
    blank: int = 0,
    reduction: int = _MEAN,
    zero_infinity: bool = False,
) -> None:
    """[steps, batch, classes], where the batch may be left out."""
    r.require(log_probs.rank in (2, 3), "the input has steps and classes, and perhaps a batch")
    r.gap("the lengths of its sequences depend on data", on=...)
    r.assign(out, _loss(one_dtype(r, FLOATING, log_probs), log_probs.shape[1:-1], reduction))
