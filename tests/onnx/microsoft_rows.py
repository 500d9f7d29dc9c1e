"""The operators of `com.microsoft`. See operator_tables.py for the notation."""

RUN = """
Attention: [b, s, 6], [6, 24], [24], int32[b, p + s], [2, b, 2, p, 4], num_heads=2
    -> [b, s, 8], [2, b, 2, p + s, 4]
Attention: [b, s, 6], [6, 22], [22], int32[b], num_heads=2, qkv_hidden_sizes=[8, 8, 6] -> [b, s, 6]
Attention: [b, s, 6], [6, 24], [24], int32[b, s, s], None, [1, 2, s, s], num_heads=2 -> [b, s, 8]
QAttention: uint8[b, s, 6], uint8[6, 24], [24], [], [24], int32[b], uint8, uint8[24], [2, b, 2, p, 4], num_heads=2
    -> [b, s, 8], [2, b, 2, p + s, 4]
MultiHeadAttention: [b, s, 8], [b, t, 8], [b, t, 6], [22], int32[b, t], [b, 1, s, t], num_heads=2 -> [b, s, 6]
MultiHeadAttention: [b, s, 8], [b, s, 8], [b, s, 8], None, int32[b, p + s], None, [b, 2, p, 4], [b, 2, p, 4],
    num_heads=2 -> [b, s, 8], [b, 2, p + s, 4], [b, 2, p + s, 4], Tensor[b, 2, s, p + s]
MultiHeadAttention: [b, 1, 8], [b, 1, 8], [b, 1, 8], None, None, None, [b, 2, t, 4], [b, 2, t, 4], int32({0}),
    num_heads=2 -> [b, 1, 8], [b, 2, t, 4], [b, 2, t, 4]
MultiHeadAttention: [b, s, 8], [b, 2, t, 4], [b, 2, t, 4], num_heads=2 -> [b, s, 8]
MultiHeadAttention: [b, s, 8], [b, t, 8], [b, t, 8], num_heads=2 -> [b, s, 8], [b, 2, t, 4], [b, 2, t, 4]
GroupQueryAttention: [1, s, 32], [1, s, 16], [1, s, 16], [1, 2, p, 8], [1, 2, p, 8], int32({p + s - 1}), int32(p + s),
    num_heads=4, kv_num_heads=2 -> [1, s, 32], [1, 2, p + s, 8], [1, 2, p + s, 8]
GroupQueryAttention: [1, s, 64], None, None, [1, 2, t, 8], [1, 2, t, 8], int32({s - 1}), int32(s), num_heads=4,
    kv_num_heads=2 -> [1, s, 32], [1, 2, max(s, t), 8], [1, 2, max(s, t), 8]
GroupQueryAttention: [2, a - 1, 24], None, None, [2, 1, t, 8], [2, 1, t, 8], int32({n - 1, n - 1}), int32(n),
    num_heads=1, kv_num_heads=1 -> [2, a - 1, 8], [2, 1, max(n, t), 8], [2, 1, max(n, t), 8]
GroupQueryAttention: [1, s, 32], [1, s, 16], [1, s, 16], None, None, int32({s - 1}), int32(s), [t, 8], [t, 8],
    num_heads=2, kv_num_heads=1, do_rotary=1 -> [1, s, 32], [1, 1, s, 16], [1, 1, s, 16]
GroupQueryAttention: [b, 1, 16], [b, 1, 8], [b, 1, 8], [b, 1, t, 8], [b, 1, t, 8], int32[b], int32(1), num_heads=2,
    kv_num_heads=1, sliding_window_cache=1, local_window_size=1 -> [b, 1, 16], [b, 1, t, 8], [b, 1, t, 8]
RotaryEmbedding: [b, s, 16], int64[b, s], [t, 4], [t, 4] -> [b, s, 16]
RotaryEmbedding: [b, 2, s, 8], {2}, [t, 2], [t, 2], num_heads=2, rotary_embedding_dim=4 -> [b, 2, s, 8]
RotaryEmbedding: [b, 2, s, 8], int64[b, s], [t, 4], [t, 4] -> [b, 2, s, 8]
MRotaryEmbedding: [b, 2, s, 8], int64[3, b, s], [t, 4], [t, 4], mrope_section=[2, 1, 1] -> [b, 2, s, 8]
EmbedLayerNormalization: int32[b, s], int32[b, s], [9, 4], [t, 4], [2, 4], [4], [4], int32[b, s]
    -> [b, s, 4], int32[b], [b, s, 4]
EmbedLayerNormalization: int32[b, s], None, [9, 4], [t, 4], None, [4], [4], None, int32[1, s] -> [b, s, 4], int32[b]
QEmbedLayerNormalization: int32[b, s], None, uint8[9, 4], uint8[t, 4], None, uint8[4], uint8[4], None, [], [], None,
    [], [], uint8, uint8, None, uint8, uint8 -> [b, s, 4], int32[b]
GatherBlockQuantized: uint8[9, 16], int64[b, s], float16[9, 2], block_size=16 -> float16[b, s, 32]
Gelu: [m, n] -> [m, n]
BiasGelu: [b, s, n], [n] -> [b, s, n]
FastGelu: [m, n], [n] -> [m, n]
SkipLayerNormalization: [b, s, n], [b, s, n], [n], [n], [n] -> [b, s, n], [b, s, 1], [b, s, 1], [b, s, n]
SkipSimplifiedLayerNormalization: [b, s, n], [s, n], [n] -> [b, s, n], None, None, [b, s, n]
MoE: [b, s, 4], [b*s, 2], [2, 12, 4], None, [2, 4, 6], activation_type="swiglu", swiglu_fusion=1 -> [b, s, 4]
MoE: [t, 4], [t, 2], [2, 4, 6], None, [2, 6, 4], activation_type="relu" -> [t, 4]
MoE: [t, 4], [t, 2], [2, 6, 4], [2, 6], [2, 4, 6], [2, 4], activation_type="relu" -> [t, 4]
QMoE: [t, 4], [t, 2], uint8[2, 12, 2], [2, 12], [2, 12], uint8[2, 4, 3], [2, 4], [2, 4], activation_type="swiglu",
    swiglu_fusion=1 -> [t, 4]
QMoE: [t, 32], [t, 2], uint8[2, 16, 32], [2, 16, 2], None, uint8[2, 32, 16], [2, 32, 1], expert_weight_bits=8,
    block_size=16 -> [t, 32]
GatedDeltaNet: [b, s, 2, 4], [b, s, 2, 4], [b, s, 4, 3], None, [b, s, 4], [b, s, 4] -> [b, s, 4, 3], [b, 4, 3, 4]
GatedDeltaNet: [t, 28], None, None, None, [t, 4, 4], [t, 4], [2, 4, 3, 4] -> [t, 4, 3], [2, 4, 3, 4], [2, 0]
DynamicTimeWarping: [1, m, n] -> int32[2, _]
MatMulIntegerToFloat: uint8[m, k], uint8[k], [], [], None, None, [1] -> [m]
DynamicQuantizeMatMul: [b, m, k], int8[b, k, n], [], int8[1] -> [b, m, n]
FusedGemm: [k, m], [k, n], [n], transA=1, activation="Relu" -> [m, n]
FusedMatMul: [b, k, m], [n, k], transA=1, transB=1 -> [b, m, n]
FusedMatMul: [m, b, 2, k], [n, b, 2, k], transBatchA=1, transBatchB=1, transB=1 -> [b, 2, m, n]
QGemm: uint8[m, k], [], uint8, uint8[n, k], [n], uint8[n], int32[n], transB=1 -> [m, n]
QGemm: uint8[m, k], [], uint8, uint8[k, n], [], uint8, None, [], uint8 -> uint8[m, n]
MatMulIntegerToFloat: uint8[b, m, k], uint8[k, n], [], [n], uint8, uint8[n], [1, n] -> [b, m, n]
DynamicQuantizeMatMul: [b, m, k], int8[k, n], [n], int8[n], [1, n] -> [b, m, n]
MatMulInteger16: int16[m, k], int16[k, n] -> int32[m, n]
MatMulNBits: [b, s, 40], uint8[3, 3, 8], [3, 3], K=40, N=3, block_size=16, bits=4 -> [b, s, 3]
MatMulBnb4: [b, s, 16], uint8[24], [3], K=16, N=3, block_size=16, quant_type=1 -> [b, s, 3]
CDist: [m, k], [n, k] -> [m, n]
Inverse: [b, n, n] -> [b, n, n]
FusedConv: [b, c, h, w], [m, c, 3, 3], [m], [b, m, h, w], pads=[1, 1, 1, 1], activation="Relu" -> [b, m, h, w]
QLinearConv: uint8[b, n, c], [], uint8, uint8[m, c, 2], [m], uint8[m], [], uint8, int32[m], channels_last=1
    -> uint8[b, n - 1, m]
NhwcMaxPool: uint8[b, h, w, c], kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1 -> uint8[b, (h + 1)//2, (w + 1)//2, c]
QLinearAveragePool: uint8[b, h, w, c], [], uint8, [], uint8, kernel_shape=[2, 2], channels_last=1
    -> uint8[b, h - 1, w - 1, c]
QLinearGlobalAveragePool: uint8[b, c, h, w], [], uint8, [], uint8 -> uint8[b, c, 1, 1]
QLinearSigmoid: uint8[m, n], [], None, [], uint8 -> uint8[m, n]
QLinearSoftmax: uint8[m, n], [], uint8, [], uint8, axis=-1, opset=13 -> uint8[m, n]
QLinearAdd: int8[m, 1], [], int8, int8[b, m, n], [], int8, [], int8 -> int8[b, m, n]
QLinearWhere: bool[m, 1], uint8[n], [], uint8, uint8[m, n], [], uint8, [], uint8 -> uint8[m, n]
QLinearConcat: [], uint8, uint8[b, m], [], uint8, uint8[b, n], [], uint8, axis=-1 -> uint8[b, m + n]
QuantizeLinear: [m, n], [n], uint16[n], axis=1 -> uint16[m, n]
DequantizeLinear: int16[m, n], [], int16 -> [m, n]
DynamicQuantizeLSTM: [s, b, 4], uint8[1, 4, 12], uint8[1, 3, 12], [1, 24], None, [1, b, 3], None, None, [1], uint8[1],
    [1], uint8[1], hidden_size=3 -> [s, 1, b, 3], [1, b, 3], [1, b, 3]
CausalConvWithState: [b, c, n], [c, 1, 3], [c], [b, c, 2] -> [b, c, n], [b, c, 2]
LinearAttention: [b, t, 8], [b, t, 8], [b, t, 12], [b, 4, 4, 3], q_num_heads=2, kv_num_heads=4, update_rule="linear"
    -> [b, t, 12], [b, 4, 4, 3]
LinearAttentionGate: [b, t, h], [h], [h], [b, t, h] -> [b, t, h], [b, t, h]
GatedRMSNorm: [m, 2*n], [n], [m, 2*n] -> [m, 2*n]
GatedAdd: [m, n], [m, n], [m, 1] -> [m, n]
ScaledSiLU: [m, n], [] -> [m, n]
MurmurHash3: int32[m, n], positive=0 -> int32[m, n]
UnfoldTensor: [b, n, c], dim=1, size=2, step=2 -> [b, n//2, c, 2]
Tokenizer: string[2, 3], mark=0, mincharnum=1, pad_value="#", separators=[" "] -> string[2, 3, _]
ExpandDims: [m, n], int32(-1) -> [m, n, 1]
Range: int64(1), int64(4) -> int64[3]
Unique: [n] -> [_], int64[n], int64[_]
GatherND: [m, n], int64[k, 1] -> [k, n]
"""

# onnxruntime's kernels for the CPU don't run these, or need data that a row can't give.
NOT_RUN = """
Attention: [b, 1, 6], [6, 24], [24], None, [2, b, 2, t, 4], None, int32, num_heads=2, past_present_share_buffer=1
    -> [b, 1, 8], [2, b, 2, t, 4]
MultiHeadAttention: [b, s, 2, 3, 4], num_heads=2 -> [b, s, 8]
MultiHeadAttention: [b, s, 8], [b, t, 2, 2, 4], num_heads=2 -> [b, s, 8]
DecoderMaskedMultiHeadAttention: [b, 1, 24], None, None, None, None, [b, 2, t, 4], [b, 2, t, 4], int32, num_heads=2
    -> [b, 1, 8], [b, 2, t, 4], [b, 2, t, 4]
GroupQueryAttention: [b, s, 64], None, None, [b, 2, p, 8], [b, 2, p, 8], int32[b], int32[k], num_heads=4, kv_num_heads=2
    -> [b, s, 32], [b, 2, _, 8], [b, 2, _, 8]
LongformerAttention: [b, s, 8], [8, 24], [24], [b, s], [8, 24], [24], int32[b, s], num_heads=2, window=1 -> [b, s, 8]
PackedAttention: [n, 6], [6, 24], [24], int32[b, s], int32[b + 1], num_heads=2 -> [n, 8]
PackedMultiHeadAttention: [n, 2, 3, 4], None, None, None, int32[b, s], int32[b + 1], num_heads=2 -> [n, 8]
PackedMultiHeadAttention: [n, 8], [n, 8], [n, 6], None, int32[b, s], int32[b + 1], num_heads=2 -> [n, 6]
RemovePadding: [b, s, 4], int32[b] -> [_, 4], int32[b, s], int32[b + 1], int32[1]
RestorePadding: [n, 4], int32[b, s] -> [b, s, 4]
RelativePositionBias: [n, 4], int64(n), int64(n) -> [1, 4, n, n]
GatedRelativePositionBias: [b, s, 8], [8], [1, 2, s, s], [4, 8], [8], [1, 2, 1, 1], num_heads=2 -> [b, 2, s, s]
GemmaRotaryEmbedding: [b, s, 4], [b, 2, s, 4], [b, 2, s, 4], [b, 2, s, 4], [b, 2, s, 4] -> [b, 2, s, 4], [b, 2, s, 4]
BiasAdd: [b, s, n], [n], [b, s, n] -> [b, s, n]
BiasSplitGelu: [b, s, 2*n], [2*n] -> [b, s, n]
BiasDropout: [m, n], [n], [m, n] -> [m, n], bool[m, n]
BiasSoftmax: [m, n], [n], is_inner_broadcast=0 -> [m, n]
SkipGroupNorm: [b, h, w, 8], [8], [8], [b, 8], groups=4, activation=0 -> [b, h, w, 8], [b, h, w, 8]
GemmFastGelu: [b, m, k], [k, n], [n] -> [b, m, n]
GemmFloat8: [m, k], [n, k], transB=1, dtype=10 -> float16[m, n]
MatMulNBitsMlp: [b, 16], [b, 16], [16], uint8[3, 1, 8], [3], None, uint8[3, 1, 8], [3], K=16, N=3 -> [b, 3], [b, 16]
MatMulNBitsQkv: [b, 16], None, [16], K=16, Nq=8, Nkv=4 -> [b, 8], [b, 4], [b, 4]
NhwcConv: [b, h, w, c], [m, 3, 2, c] -> [b, h - 2, w - 1, m]
NhwcFusedConv: [b, h, w, c], [m, c, 3, 2] -> [b, h - 2, w - 1, m]
QLinearReduceMean: uint8[m, n], [], uint8, [], uint8, axes=[1], keepdims=1 -> uint8[m, 1]
SwiGLU: [m, 2*n] -> [m, n]
SparseAttention: [1, 1, 32], [1, 1, 16], [1, 1, 16], [1, 1, 16, 16], [1, 1, 16, 16], int32[1, 2], int32[1, 1],
    int32(1), int32({1}), num_heads=2, kv_num_heads=1, sparse_block_size=16
    -> [1, 1, 32], [1, 1, 16, 16], [1, 1, 16, 16]
DecoderMaskedSelfAttention: [b, 1, 6], [6, 24], [24], int32[b, t], [2, b, 2, t, 4], None, int32, num_heads=2
    -> [b, 1, 8], [2, b, 2, t, 4]
PagedAttention: [n, 64], None, None, [k, 16, 2, 8], [k, 16, 2, 8], int32[b + 1], int32[b], int32[b, 4], num_heads=4,
    kv_num_heads=2 -> [n, 32], [k, 16, 2, 8], [k, 16, 2, 8]
GatherPacked: uint8[9, 18], int64[b, s], K=32, packed_type=2, output_dtype=1 -> [b, s, 32]
MatMulPacked: float16[b, 32], uint8[3, 18], K=32, N=3, packed_type=2 -> float16[b, 3]
MatMulBlockQuantizedFp4Weight: float16[b, 32], uint8[3, 16], uint8[3, 2], [] -> float16[b, 3]
VarlenCausalConvWithState: [t, c], [c, 1, 4], int32[b + 1], [c], [b, c, 6], int32[b], dilation=2,
    state_update_capacity=3 -> [t, c], [b, c, 6], [b, 3, c]
BeamSearch: int32[b, s], int32({9}), None, int32({4}), int32({2}), vocab_size=7
    -> int32[b, 2, 9], Tensor[b, 2], Tensor[9 - s, b, 4, 7]
GreedySearch: int32[b, s], int32({20}) -> int32[b, 20]
BeamSearch: int32[b, s], int32({20}), None, int32({4}), int32({2}) -> int32[b, 2, 20], Tensor[b, 2]
"""
