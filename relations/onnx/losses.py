"""Losses."""

from relsolve import Reporter, Tensor, TensorType

from ..rules.indexing import within_axis
from ..rules.layout import replaced
from .operands import operator, require_choice, require_shape


@operator("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def classification_loss(
    r: Reporter,
    scores: Tensor,
    labels: Tensor,
    weights: Tensor | None,
    out: Tensor,
    out_log_probabilities: Tensor,
    *,
    reduction: str,
    ignore_index: int | None = None,
) -> None:
    """[n, classes, *places] with [n, *places] -> [n, *places], or a scalar once reduced."""
    require_choice(r, "reduction", reduction, "none", "sum", "mean")
    r.assign(out, labels.like(scores.dtype) if reduction == "none" else TensorType(scores.dtype, ()))
    r.assign(out_log_probabilities, scores.like())
    r.require(scores.rank >= 2, "the scores have a batch and classes")
    require_shape(r, labels, replaced(scores.shape, 1), "there is one label for each row of scores")
    require_shape(r, weights, scores.shape[1:2], "there is one weight for each class")
    if ignore_index is None:
        within_axis(r, labels, scores.shape[1])
