"""Mixtures of experts: each token goes to some of them, and keeps its shape."""

from relsolve import Condition, Dim, Reporter, Tensor, all_of, any_of, ceildiv, product

from ..operands import require_shape
from .common import Options, operator, unchecked

_STACK = "the weights are a stack of matrices"
_MATCH = "the experts' weights match each other and the input"


def _routed(r: Reporter, x: Tensor, routes: Tensor, up: Tensor, down: Tensor, out: Tensor) -> None:
    r.assign(out, x.like())
    r.require(x.rank in (2, 3), "the input has 2 or 3 axes")
    experts = r.shape(up, 3, _STACK)[0]
    r.assert_eq(r.shape(down, 3, _STACK)[0], experts, _MATCH)
    require_shape(r, routes, (product(x.shape[:-1]), experts), "the router scores each token for each expert")


def _fold(r: Reporter, activation: str, fusion: int, gate: Tensor | None) -> int:
    """How many projections the first matrix holds: a gated activation keeps its gate there, or in a third."""
    if activation not in ("swiglu", "geglu"):
        return 1
    r.require(bool(fusion) or gate is not None, "a gated activation has `swiglu_fusion`, or weights for its gate")
    return 2 if fusion else 1


def _require_layout(
    r: Reporter,
    hidden: Dim,
    fold: int,
    weights: tuple[Tensor, Tensor],
    bits: tuple[int, int],
    per_feature: tuple[Options, Options],
) -> None:
    """The weights are [experts, fold*inner, hidden] and [experts, hidden, inner]; older models transpose both.

    Their last axes count bytes, with so many `bits` for each element. `per_feature` has, for each of the two, the
    operands that begin [experts, features of its result].
    """
    (experts, *up), (_, *down) = weights[0].shape, weights[1].shape
    for operand in filter(None, (*per_feature[0], *per_feature[1])):
        r.require(operand.rank >= 2 and operand.shape[0] == experts, "each expert has its own scales and biases")

    def fits(inner: Dim, up_axes: tuple[Dim, Dim], down_axes: tuple[Dim, Dim]) -> Condition:
        stored = zip((up, down), (up_axes, down_axes), bits, strict=True)
        features = zip(per_feature, (fold * inner, hidden), strict=True)
        return all_of(
            [(rows == axes[0]) & (8 * size == width * axes[1]) for (rows, size), axes, width in stored]
            + [each.shape[1] == count for operands, count in features for each in filter(None, operands)]
        )

    new, old = up[0] // fold, down[0]
    layouts = [fits(new, (fold * new, hidden), (hidden, new)), fits(old, (hidden, fold * old), (old, hidden))]
    r.require(any_of(layouts), _MATCH)


@operator("MoE")
def mixture_of_experts(
    r: Reporter,
    x: Tensor,
    routes: Tensor,
    up: Tensor,
    up_bias: Tensor | None,
    down: Tensor,
    down_bias: Tensor | None,
    gate: Tensor | None,
    gate_bias: Tensor | None,
    out: Tensor,
    *,
    activation_type: str = "relu",
    swiglu_fusion: int = 0,
) -> None:
    _routed(r, x, routes, up, down, out)
    fold = _fold(r, activation_type, swiglu_fusion, gate)
    _require_layout(r, x.shape[-1], fold, (up, down), (8, 8), ((up_bias, gate_bias), (down_bias,)))
    require_shape(r, gate, up.shape, _MATCH)


@operator("QMoE")
def quantised_experts(
    r: Reporter,
    x: Tensor,
    routes: Tensor,
    up: Tensor,
    up_scales: Tensor | None,
    up_bias: Tensor | None,
    down: Tensor,
    down_scales: Tensor | None,
    down_bias: Tensor | None,
    gate: Tensor | None,
    others: Options,
    out: Tensor,
    *,
    activation_type: str = "relu",
    swiglu_fusion: int = 0,
    quant_type: str = "int",
    expert_weight_bits: int = 4,
    fc1_expert_weight_bits: int = 0,
    fc2_expert_weight_bits: int = 0,
    block_size: int = 0,
) -> None:
    """Small floats are packed in ways that vary with the device, and are not checked."""
    _routed(r, x, routes, up, down, out)
    fold = _fold(r, activation_type, swiglu_fusion, gate)
    if quant_type != "int":
        unchecked(r, (up, down))
        return
    bits = fc1_expert_weight_bits or expert_weight_bits, fc2_expert_weight_bits or expert_weight_bits
    _require_layout(r, x.shape[-1], fold, (up, down), bits, ((up_scales, up_bias), (down_scales, down_bias)))
    for scales, features in ((up_scales, x.shape[-1]), (down_scales, up.shape[1] // fold)):
        if scales is not None and scales.rank == 3 and block_size > 0 and r.proves(down.shape[1] == x.shape[-1]):
            r.assert_eq(scales.shape[2], ceildiv(features, block_size), "there is a scale for each block")
    unchecked(r, (gate, *others))
