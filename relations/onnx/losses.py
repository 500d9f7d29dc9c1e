"""Losses."""

from relsolve import Dim, Reporter, Tensor, TensorType

from ..rules.indexing import within_axis
from ..rules.layout import replaced
from .operands import operator, require_choice

_LABELS, _WEIGHTS = "there is one label for each row of scores", "there is one weight for each class"


def _may_differ(r: Reporter, a: Dim, b: Dim) -> bool:
    """onnxruntime compares constant dims as it loads a model, and others never."""
    return not (isinstance(a, int) and isinstance(b, int)) and not r.proves(a == b) and r.tolerates()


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
    rows, classes = replaced(scores.shape, 1), scores.shape[1]
    # onnxruntime gathers by the labels, from the scores and from the weights.
    for labelled, scored in zip(r.shape(labels, len(rows), _LABELS), rows, strict=True):
        if _may_differ(r, labelled, scored):
            r.require((labelled == scored) | ((labelled >= 1) & (labelled <= scored)), _LABELS, (labelled, scored))
        else:
            r.assert_eq(labelled, scored, _LABELS)
    tables = [classes]
    if weights is not None:
        (count,) = r.shape(weights, 1, _WEIGHTS)
        if _may_differ(r, count, classes):
            r.require((count == classes) | ((count >= 1) & (classes >= 1)), _WEIGHTS, (count, classes))
            tables.append(count)
        else:
            r.assert_eq(count, classes, _WEIGHTS)
    for length in tables if ignore_index is None else ():
        within_axis(r, labels, length)
