"""Fused and quantised matrix products."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, ceildiv, product

from ...rules import layout, linear
from ..linear import biased_product, gemm, require_square, transposed
from ..operands import dtype_of, require_choice, require_shape
from ..quantisation import per_channel, per_tensor, quantised_product
from .common import Options, known, last_dim, operator, unchecked

_BIAS = "there is one bias for each column"

operator("FusedGemm")(gemm)


def _transposed(r: Reporter, shape: Shape, matrix: int, batch: int) -> Shape:
    """`batch` moves the first axis behind the batch axes; then `matrix` swaps the last two."""
    if batch:
        r.require(len(shape) >= 3, "an operand whose batch is transposed has one")
        shape = (*shape[1:-1], shape[0], shape[-1])
    return transposed(shape, matrix)


@operator("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul")
def fused_matmul(
    r: Reporter,
    a: Tensor,
    b: Tensor,
    out: Tensor,
    *,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> None:
    if transBatchA or transBatchB:
        r.same_rank(a, b)
    left, right = _transposed(r, a.shape, transA, transBatchA), _transposed(r, b.shape, transB, transBatchB)
    r.assign(out, TensorType(r.same_dtype(a, b), linear.matmul(r, left, right)))


@operator("GemmFastGelu")
def gemm_gelu(r: Reporter, a: Tensor, b: Tensor, bias: Tensor | None, out: Tensor) -> None:
    r.assign(out, TensorType(r.same_dtype(a, b), linear.matmul(r, a.shape, r.shape(b, 2))))
    require_shape(r, bias, b.shape[1:], _BIAS)


@operator("GemmFloat8")
def gemm_float8(
    r: Reporter,
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    scales: Options,
    out: Tensor,
    *,
    transA: int = 0,
    transB: int = 0,
    dtype: int = 1,
) -> None:
    r.assign(out, TensorType(dtype_of(r, dtype), biased_product(r, a, b, c, transA, transB)))
    per_tensor(r, *known(r, scales, 3))


@operator("QGemm")
def quantised_gemm(
    r: Reporter,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    c: Tensor | None,
    scale: Tensor | None,
    zero: Tensor | None,
    out: Tensor,
    *,
    transA: int = 0,
    transB: int = 0,
) -> None:
    """Without a zero point of its own, the result is not quantised."""
    shape = biased_product(r, a, b, c, transA, transB)
    r.assign(out, TensorType(zero.dtype if zero else DType.FLOAT32, shape))
    per_tensor(r, a_scale, a_zero, scale, zero)
    per_channel(r, shape[1], b_scale, b_zero)
    r.assert_eq(product(b_scale.shape), product(b_zero.shape), "there is one zero point for each scale")


def _require_bias(r: Reporter, bias: Tensor | None, b: Tensor) -> None:
    """The optimiser fuses a bias that has leading axes of size 1 as it is. A vector `b` is one column."""
    if bias is not None:
        r.assert_eq(product(bias.shape), b.shape[-1] if b.rank > 1 else 1, _BIAS)


def _require_scales(r: Reporter, shape: Shape, *scales: Tensor) -> None:
    for scale in scales:
        layout.broadcast_to(r, scale.shape, (1,) * scale.rank + shape, "the scales broadcast to the product")


@operator("MatMulIntegerToFloat")
def matmul_to_float(
    r: Reporter,
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero: Tensor | None,
    b_zero: Tensor | None,
    bias: Tensor | None,
    out: Tensor,
) -> None:
    """The optimiser may give the scales in either order, since they only multiply the product."""
    shape = quantised_product(r, a, b, [a_zero], [b_zero])
    r.assign(out, TensorType(a_scale.dtype, shape))
    _require_bias(r, bias, b)
    _require_scales(r, shape, a_scale, b_scale)


@operator("DynamicQuantizeMatMul")
def dynamic_quantised_matmul(
    r: Reporter, a: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor | None, bias: Tensor | None, out: Tensor
) -> None:
    shape = quantised_product(r, a, b, [], [b_zero])
    r.assign(out, TensorType(a.dtype, shape))
    _require_bias(r, bias, b)
    _require_scales(r, shape, b_scale)


@operator("MatMulInteger16")
def matmul_integer16(r: Reporter, a: Tensor, b: Tensor, out: Tensor) -> None:
    unsigned = r.known_dtype(a) is r.known_dtype(b) is DType.UINT16
    r.assign(out, TensorType(DType.UINT32 if unsigned else DType.INT32, linear.matmul(r, a.shape, b.shape)))


def _projection(r: Reporter, a: Tensor, inner: Dim, columns: Dim) -> TensorType:
    """`a` times a packed matrix of these sizes."""
    r.require((inner >= 0) & (columns >= 0), "sizes are not negative")
    r.assert_eq(last_dim(r, a), inner, "inner dimensions agree")
    return TensorType(a.dtype, (*a.shape[:-1], columns))


@operator("MatMulNBits")
def matmul_n_bits(
    r: Reporter,
    a: Tensor,
    packed: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    groups: Tensor | None,
    bias: Tensor | None,
    out: Tensor,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    weight_prepacked: int = 0,
) -> None:
    """Empty weights stand for a matrix of zeros."""
    r.assign(out, _projection(r, a, K, N))
    require_choice(r, "bits", bits, *range(2, 9))
    r.require(block_size >= 1, "`block_size` is positive")
    require_shape(r, bias, (N,), _BIAS)
    if not weight_prepacked:
        blocks, stored = ceildiv(K, block_size), product(packed.shape)
        fits = (stored == N * blocks * ceildiv(block_size * bits, 8)) & (product(scales.shape) == N * blocks)
        r.require(fits | (stored == 0), "there is a block of weights, with its scale, for each part of each column")


@operator("MatMulBnb4")
def matmul_bnb4(
    r: Reporter,
    a: Tensor,
    packed: Tensor,
    scales: Tensor,
    out: Tensor,
    *,
    K: int,
    N: int,
    block_size: int,
    transB: int = 1,
) -> None:
    r.assign(out, _projection(r, a, K, N) if transB else _projection(r, a, N, K))
    r.require(block_size >= 1, "`block_size` is positive")
    r.require(2 * product(packed.shape) >= K * N, "there are four bits for each weight")
    r.require(block_size * product(scales.shape) >= K * N, "there is a scale for each block")


@operator("MatMulPacked")
def matmul_packed(r: Reporter, a: Tensor, packed: Tensor, scale: Tensor | None, out: Tensor, *, K: int, N: int) -> None:
    r.assign(out, _projection(r, a, K, N))
    per_tensor(r, scale)


@operator("MatMulBlockQuantizedFp4Weight", "MatMulBlockQuantizedFp8Weight")
def matmul_small_floats(r: Reporter, a: Tensor, packed: Tensor, parameters: Options, out: Tensor) -> None:
    """The weights are transposed, and a uint8 holds two of them."""
    columns, stored = r.shape(packed, 2, "the weights are a matrix")
    r.assign(out, _projection(r, a, stored * (2 if r.known_dtype(packed) is DType.UINT8 else 1), columns))
    unchecked(r, parameters)


@operator("MatMulNBitsMlp")
def n_bits_mlp(r: Reporter, a: Tensor, others: Options, out: Tensor, out_sum: Tensor, *, K: int, N: int) -> None:
    r.assign(out, _projection(r, a, K, N))
    r.assign(out_sum, a.like())
    unchecked(r, others)


@operator("MatMulNBitsQkv")
def n_bits_qkv(r: Reporter, a: Tensor, others: Options, outs: Sequence[Tensor], *, K: int, Nq: int, Nkv: int) -> None:
    """The queries, the keys, the values, and the input plus its skip connection."""
    for out, columns in zip(outs, (Nq, Nkv, Nkv, K), strict=False):
        r.assign(out, _projection(r, a, K, columns))
    unchecked(r, (*others, *outs[4:]))


@operator("CDist")
def distances(r: Reporter, a: Tensor, b: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(r.same_dtype(a, b), linear.matmul(r, r.shape(a, 2), r.shape(b, 2)[::-1])))


@operator("Inverse")
def inverse(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like())
    require_square(r, x)
