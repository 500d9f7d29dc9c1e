"""Searches that generate text with a decoder's graph, which is not checked, and the alignment of what they give."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Tensor, TensorType, Type, if_else, maximum
from relsolve.onnx import Subgraph

from ..operands import integer, size
from .common import Options, operator

_DECODER_ONLY = 0


def _generated(r: Reporter, prompt: Tensor, most: Tensor, model_type: int) -> tuple[Dim, Dim]:
    """The batch and the length of what a search gives. Without an encoder, it begins with the prompt."""
    r.gap("its decoder is not checked")
    r.require(prompt.rank >= 2, "the prompt has a batch and a length")
    length = size(r, integer(r, most))
    if model_type == _DECODER_ONLY:
        r.require(prompt.shape[1] < length, "the prompt is shorter than `max_length`", (prompt.shape[1], length))
    return prompt.shape[0], length


@operator("GreedySearch", "Sampling")
def greedy_search(
    r: Reporter,
    prompt: Tensor,
    most: Tensor,
    others: Options,
    out: Tensor,
    outs: Sequence[Type],
    *,
    model_type: int = _DECODER_ONLY,
) -> None:
    r.assign(out, TensorType(DType.INT32, _generated(r, prompt, most, model_type)))


@operator("BeamSearch", "WhisperBeamSearch")
def beam_search(
    r: Reporter,
    prompt: Tensor,
    most: Tensor,
    least: Tensor | None,
    beams: Tensor,
    wanted: Tensor,
    others: Options,
    out: Tensor,
    out_scores: Tensor,
    out_token_scores: Tensor | None,
    outs: Sequence[Type],
    *,
    decoder: object = None,
    model_type: int = _DECODER_ONLY,
    vocab_size: int = -1,
) -> None:
    """Without `vocab_size`, the vocabulary is as wide as the decoder declares its logits."""
    batch, length = _generated(r, prompt, most, model_type)
    count, width = size(r, integer(r, wanted)), size(r, integer(r, beams))
    r.require(count <= width, "it returns no more sequences than it has beams", (count, width))
    r.assign(out, TensorType(DType.INT32, (batch, count, length)))
    r.assign(out_scores, TensorType(None, (batch, count)))
    if out_token_scores is not None:
        declared = decoder.declared_width(0) if isinstance(decoder, Subgraph) else None
        steps = length - prompt.shape[1] if model_type == _DECODER_ONLY else r.opaque(length)
        vocabulary = vocab_size if vocab_size > 0 else declared or r.opaque()
        r.assign(out_token_scores, TensorType(None, (steps, batch, width, vocabulary)))


@operator("DynamicTimeWarping")
def dynamic_time_warping(r: Reporter, costs: Tensor, out: Tensor) -> None:
    """[rows, columns] -> [2, steps]: the cheapest path from the first corner to the last."""
    r.require(costs.rank == 2 or (costs.rank == 3 and costs.shape[0] == 1), "the costs are one matrix")
    rows, columns = costs.shape[-2:]
    shortest = r.simplify(if_else(rows * columns >= 1, maximum(rows, columns), 0))
    r.assign(out, TensorType(DType.INT32, (2, r.opaque(rows + columns, at_least=shortest))))
