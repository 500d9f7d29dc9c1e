"""Products of matrices."""

from relsolve import DType, Reporter, Shape, Tensor, TensorType

from ..checks import FLOATING, NUMERIC
from ..rules import layout
from ..rules.linear import matmul as multiplied
from .common import one_dtype, operator, require_dtype


@operator("matmul linalg_matmul")
def matmul(r: Reporter, x: Tensor, other: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, other), multiplied(r, x.shape, other.shape)))


@operator("linear")
def linear(r: Reporter, x: Tensor, weight: Tensor, bias: Tensor | None, out: Tensor) -> None:
    """[..., in] with [out, in] -> [..., out]."""
    r.require(x.rank >= 1 and weight.rank in (1, 2), "the input has an axis, and the weight one or two")
    r.assert_eq(x.shape[-1], weight.shape[-1], "the input has the features that the weight expects", axes=(-1, -1))
    shape = x.shape[:-1] + weight.shape[:-1]
    if bias is not None:
        layout.broadcast_to(r, bias.shape, shape, "the bias broadcasts to the result")
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, weight, bias), shape))


def _product(r: Reporter, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> Shape:
    """A product of operands of fixed ranks, which don't broadcast."""
    first, second = r.shape(a, ranks[0]), r.shape(b, ranks[1])
    layout.same_shape(r, first[:-2], second[:-2], "batch dimensions agree")
    return first[:-2] + multiplied(r, first[-2:], second[-2:])


def _give_sum(r: Reporter, out: Tensor, x: Tensor, dtype: DType, shape: Shape) -> None:
    layout.broadcast_to(r, x.shape, shape, "the addend broadcasts to the product")
    r.assign(out, TensorType(dtype, shape))


@operator("mm")
def mm(r: Reporter, x: Tensor, mat2: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, mat2), _product(r, x, mat2, (2, 2))))


@operator("bmm")
def bmm(r: Reporter, x: Tensor, mat2: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(one_dtype(r, NUMERIC, x, mat2), _product(r, x, mat2, (3, 3))))


@operator("addmm")
def addmm(r: Reporter, x: Tensor, mat1: Tensor, mat2: Tensor, out: Tensor) -> None:
    _give_sum(r, out, x, one_dtype(r, NUMERIC, x, mat1, mat2), _product(r, mat1, mat2, (2, 2)))


@operator("baddbmm")
def baddbmm(r: Reporter, x: Tensor, batch1: Tensor, batch2: Tensor, out: Tensor) -> None:
    _give_sum(r, out, x, one_dtype(r, NUMERIC, x, batch1, batch2), _product(r, batch1, batch2, (3, 3)))


@operator("scaled_dot_product_attention")
def attention(
    r: Reporter,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    out: Tensor,
    *,
    is_causal: object = False,
    enable_gqa: bool = False,
) -> None:
    """[..., l, e], [..., s, e] and [..., s, v] -> [..., l, v]. With `enable_gqa`, queries share heads of the others."""
    dtype = one_dtype(r, FLOATING, query, key, value)
    r.require(min(query.rank, key.rank, value.rank) >= 2 + enable_gqa, "the operands have enough axes")
    keys, values = key.shape, value.shape
    if enable_gqa:
        heads = query.shape[-3]
        for shared in (keys[-3], values[-3]):
            r.require_at_least(shared, 1, "there is a head")
            r.assert_eq(heads % shared, 0, "the heads of the keys and the values divide those of the queries")
        keys, values = (*keys[:-3], heads, *keys[-2:]), (*values[:-3], heads, *values[-2:])
    r.assert_eq(query.shape[-1], keys[-1], "queries and keys have one width", axes=(-1, -1))
    scores = (*r.broadcast(query.shape[:-2], keys[:-2]), query.shape[-2], keys[-2])
    if attn_mask is not None:
        require_dtype(r, attn_mask, "the mask is", *dict.fromkeys([DType.BOOL, DType.FLOAT32, dtype]))
        layout.broadcast_to(r, attn_mask.shape, scores, "the mask broadcasts to the scores")
    r.assert_eq(keys[-2], values[-2], "there is one value for each key", axes=(-2, -2))
    r.assign(out, TensorType(dtype, (*r.broadcast(scores[:-2], values[:-2]), scores[-2], values[-1])))
