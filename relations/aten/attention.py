"""Attention."""

from relsolve import (
    Cond,
    Condition,
    Dim,
    DType,
    Reporter,
    Shape,
    Tensor,
    TensorType,
    Type,
    broadcast,
    broadcastable,
    if_else,
    maximum,
    same,
)

from ..checks import FLOATING
from .common import give_undecided, is_empty, one_dtype, operator, require_dtype


def _batch(r: Reporter, shapes: list[Shape], skipped: Condition) -> Shape:
    """The shapes broadcast, unless the work is `skipped`; then the result is the first."""
    first, *others = shapes
    if skipped is False:
        return r.broadcast(*shapes, label="batch dimensions broadcast")
    dims = list(first)
    for other in others:
        for axis in range(-len(other), 0):
            if not same(dims[axis], other[axis]):
                r.require(broadcastable(dims[axis], other[axis]) | skipped, "batch dimensions broadcast")
                dims[axis] = broadcast(dims[axis], other[axis])
    return r.simplify_all([if_else(skipped, *pair) for pair in zip(first, dims, strict=True)])


def _attended(
    r: Reporter, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, shares_heads: bool
) -> Shape | Cond:
    """[..., l, e], [..., s, e] and [..., s, v] -> [..., l, v]; or the condition on which the rank depends.

    Without queries or values, torch gives zeros and checks nothing.
    """
    dtype = one_dtype(r, FLOATING, query, key, value)
    r.require(min(query.rank, key.rank, value.rank) >= 2 + shares_heads, "the operands have enough axes")
    if mask is not None:
        require_dtype(r, mask, "the mask is", *dict.fromkeys([DType.BOOL, DType.FLOAT32, dtype]))
        if mask.rank < 2:
            r.gap("its mask has no axis for the queries, which only some kernels allow")
    keys, values = key.shape, value.shape
    skipped = r.decide(is_empty((query.shape[-2], *values)))
    if skipped is True:
        return (*query.shape[:-1], values[-1])
    if isinstance(skipped, Cond) and max(key.rank, value.rank) > query.rank:
        return skipped

    def require_equal(a: Dim, b: Dim, label: str, axis: int) -> None:
        if not same(a, b):
            r.require((a == b) | skipped, label, (a, b), (axis, axis))

    if shares_heads:
        heads = query.shape[-3]
        for shared in (keys[-3], values[-3]):
            require_equal(heads % r.simplify(maximum(shared, 1)), 0, "the queries' heads share the others' evenly", -3)
        keys, values = (*keys[:-3], heads, *keys[-2:]), (*values[:-3], heads, *values[-2:])
    require_equal(query.shape[-1], keys[-1], "queries and keys have one width", -1)
    require_equal(keys[-2], values[-2], "there is one value for each key", -2)
    scores = (*_batch(r, [query.shape[:-2], keys[:-2]], skipped), query.shape[-2], keys[-2])
    if mask is not None:
        label = "the mask broadcasts to the scores"
        r.require((mask.rank <= len(scores)) | skipped, label)
        for dim, goal in zip(reversed(mask.shape), reversed(scores), strict=False):
            if not same(dim, goal):
                r.require((dim == 1) | (dim == goal) | skipped, label, (dim, goal), "aligned")
    return (*_batch(r, [scores[:-2], values[:-2]], skipped), scores[-2], values[-1])


@operator("scaled_dot_product_attention")
def attention(
    r: Reporter,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    out: Type,
    *,
    enable_gqa: bool = False,
) -> None:
    shape = _attended(r, query, key, value, attn_mask, enable_gqa)
    if isinstance(shape, Cond):
        give_undecided(r, out, shape)
    else:
        r.assign(out, TensorType(query.dtype, shape))


@operator("_transformer_encoder_layer_fwd")
def encoder_layer(
    r: Reporter,
    src: Tensor,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    norm_weight_1: Tensor,
    norm_bias_1: Tensor,
    norm_weight_2: Tensor,
    norm_bias_2: Tensor,
    ffn_weight_1: Tensor,
    ffn_bias_1: Tensor,
    ffn_weight_2: Tensor,
    ffn_bias_2: Tensor,
    mask: Tensor | None,
    out: Tensor,
    *,
    embed_dim: Dim,
    num_heads: int,
    use_gelu: bool,
    norm_first: bool,
    mask_type: int = 0,
) -> None:
    """What `nn.TransformerEncoderLayer` calls when no gradient is needed."""
    r.assert_eq(r.shape(src, 3)[-1], embed_dim, "the input has the features that the layer expects")
    if mask is not None:
        r.gap("its mask is not checked")
    r.assign(out, src.like(r.same_dtype(src, qkv_weight)))
