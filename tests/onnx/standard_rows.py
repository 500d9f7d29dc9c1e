"""The less common operators of `ai.onnx`, and those of `ai.onnx.ml`. See operator_tables.py for the notation."""

RUN = """
RNN: [s, b, 4], [1, 3, 4], [1, 3, 3], [1, 6], hidden_size=3 -> [s, 1, b, 3], [1, b, 3]
GRU 7: [s, b, 4], [2, 9, 4], [2, 9, 3], None, int32[b], [2, b, 3], hidden_size=3, direction="bidirectional"
    -> [s, 2, b, 3], [2, b, 3]
LSTM: [s, b, k], [1, 12, k], [1, 12, 3], [1, 24], None, [1, b, 3], [1, b, 3], [1, 9], hidden_size=3
    -> [s, 1, b, 3], [1, b, 3], [1, b, 3]
LSTM 14: [s, b, 4], [1, 12, 4], [1, 12, 3], hidden_size=3, direction="reverse" -> None, [1, b, 3]
Attention: [b, 4, s, 8], [b, 2, t, 8], [b, 2, t, 6], bool[s, t] -> [b, 4, s, 6]
Attention 23: [b, s, 32], [b, t, 16], [b, t, 12], [b, 1, s, p + t], [b, 2, p, 8], [b, 2, p, 6], q_num_heads=4,
    kv_num_heads=2 -> [b, s, 24], [b, 2, p + t, 8], [b, 2, p + t, 6], [b, 4, s, p + t]
RotaryEmbedding: [b, 2, s, 8], [20, 4], [20, 4], int64[b, s] -> [b, 2, s, 8]
RotaryEmbedding: [b, s, 16], [b, s, 2], [b, s, 2], num_heads=2, rotary_embedding_dim=4 -> [b, s, 16]
TensorScatter: [b, 2, t, 4], [b, 2, s, 4], int64[b] -> [b, 2, t, 4]
STFT: [b, 3*n, 1], int64(2), [4] -> [b, 3*n//2 - 1, 3, 2]
STFT: [b, 3*n], int64(3), None, int64(4), onesided=0 -> [b, (3*n - 4)//3 + 1, 4, 2]
DFT 17: [b, n, m, 2] -> [b, n, m, 2]
DFT: [b, n, 1], onesided=1 -> [b, n//2 + 1, 2]
DFT: [b, n, 2], onesided=1, inverse=1 -> [b, 2*n - 2, 1]
DFT: [b, n, m, 1], int64(n + 2), int64(1) -> [b, n + 2, m, 2]
HannWindow: int64(5), output_datatype=11 -> float64[5]
MelWeightMatrix: int64(4), int64(16), int64(8000), float32(0.0), float32(3000.0) -> [9, 4]
NonMaxSuppression: [b, n, 4], [b, c, n], int64({2}), float32({0.5}) -> int64[_, 3]
NonMaxSuppression: [b, n, 4], [b, c, n] -> int64[0, 3]
RoiAlign 16: [b, c, h, w], [n, 4], int64[n], output_height=2, output_width=3 -> [n, c, 2, 3]
MaxRoiPool 21: [b, c, h, w], [n, 5], pooled_shape=[2, 3] -> [n, c, 2, 3]
GridSample: [b, c, h, w], [b, m, n, 2] -> [b, c, m, n]
GridSample: [b, 2, 3, h, w], [b, 4, m, n, 3] -> [b, 2, 4, m, n]
AffineGrid: [b, 2, 3], {b, 3, b + 1, 4} -> [b, b + 1, 4, 2]
CenterCropPad: [h, w, 3], {4, h}, axes=[0, -2] -> [4, h, 3]
Crop 7: [b, c, h, w], border=[1, 2, 3, 0] -> [b, c, h - 2, w - 4]
Col2Im: [b, 6*c, 4], {4, 5}, {2, 3}, strides=[2, 2] -> [b, c, 4, 5]
DeformConv: [b, 4, h + 1, w + 1], [3, 4, 2, 2], [b, 16, h, w], [3], [b, 8, h, w], offset_group=2 -> [b, 3, h, w]
MaxUnpool: [b, c, n], int64[b, c, n], kernel_shape=[3], strides=[2], pads=[1, 0] -> [b, c, 2*n]
MaxUnpool: [b, c, n], int64[b, c, n], {b, c, 2*n + 1}, kernel_shape=[2], strides=[2] -> [b, c, 2*n + 1]
Compress: [m, n], bool[k], axis=-1 -> [m, _]
Compress: [2, 3], bool({True, False, True}) -> [2]
Unique: [m, n] -> [_], int64[_], int64[m*n], int64[_]
Unique: [m, n], axis=1 -> [m, _], None, int64[n]
Unique: {3, 1, 3} -> int64[2]
ReverseSequence: [t, b, 2], int64[b] -> [t, b, 2]
ReverseSequence: [2, t], {2, 1}, batch_axis=0, time_axis=1 -> [2, t]
StringNormalizer: string[1, n], locale="C" -> string[1, max(n, 1)]
StringNormalizer: string[n], stopwords=["a b"], locale="C" -> string[_]
StringSplit: string[m, n] -> string[m, n, _], int64[m, n]
TfIdfVectorizer: int64[b, n], mode="TF", min_gram_length=1, max_gram_length=1, max_skip_count=0, ngram_counts=[0],
    ngram_indexes=[4, 0], pool_int64s=[0, 1] -> [b, 5]
NegativeLogLikelihoodLoss: [n, c, d], int64[n, d], [c], reduction="none" -> [n, d]
LayerNormalization 14: float16[b, 4], [4] -> [b, 4]
MatMulInteger: uint8[b, m, k], uint8[b, k, n], uint8, uint8[1] -> int32[b, m, n]
SoftmaxCrossEntropyLoss: [n, c], int64[n] -> [], [n, c]
QuantizeLinear: [m, n], [] -> uint8[m, n]
QuantizeLinear: [m, n], [m], int8[m], axis=0 -> int8[m, n]
QuantizeLinear: [m, n], [m, (n + 1)//2], block_size=2, output_dtype=5 -> int16[m, n]
DequantizeLinear: int8[m, n], float16[n], int8[n] -> float16[m, n]
DequantizeLinear 10: uint8[n], [1], uint8 -> [n]
DynamicQuantizeLinear: [m, n] -> uint8[m, n], [], uint8
MatMulInteger: uint8[b, m, k], uint8[k, n], uint8, uint8[n] -> int32[b, m, n]
QLinearMatMul: uint8[m, k], [], uint8, int8[b, k, n], [b, 1, n], int8[b, 1, n], [], uint8 -> uint8[b, m, n]
ConvInteger: uint8[b, c, n], uint8[m, c, 2], uint8, pads=[1, 1] -> int32[b, m, n + 1]
QLinearConv: uint8[b, c, n], [], uint8, uint8[m, c, 2], [m], uint8[m], [], uint8, int32[m], strides=[2]
    -> uint8[b, m, n//2]
Einsum: [b, m, k], [b, k, n], equation="bij,bjk->bki" -> [b, n, m]
Det: [b, n, n] -> [b]
GroupNormalization: [b, 2*c, n], [2*c], [2*c], num_groups=2 -> [b, 2*c, n]
GroupNormalization 18: [b, 6, n], [2], [2], num_groups=2 -> [b, 6, n]
LRN: [b, c, h, w], size=3 -> [b, c, h, w]
MeanVarianceNormalization: [b, c, h, w] -> [b, c, h, w]
LayerNormalization 14: [b, s, 4], [4], [4] -> [b, s, 4], [b, s, 1]
SimplifiedLayerNormalization 14: [b, s, 4], [4] -> [b, s, 4], [b, s, 1]
Multinomial 21: [b, c], sample_size=4, dtype=7 -> int64[b, 4]
BitCast 26: [m, n], to=6 -> int32[m, n]
CumProd 26: [m, n], int64(-1) -> [m, n]
"""

# onnxruntime has no kernel for these.
NOT_RUN = """
EfficientNMS_TRT: [b, n, 4], [b, n, 80], max_output_boxes=100 -> int32[b, 1], [b, 100, 4], [b, 100], int32[b, 100]
BatchNormalization 6: [b, 3, n], [3], [3], [3], [3], spatial=0 -> [b, 3, n]
Upsample 6: [b, 3, 4, 5], height_scale=2.0, width_scale=3.0 -> [b, 3, 8, 15]
LSTM: [b, s, 4], [1, 12, 4], [1, 12, 3], None, None, [b, 1, 3], layout=1 -> [b, s, 1, 3], [b, 1, 3]
Gemm 29: [b, k, m], [n, k], [n], transA=1, transB=1 -> [b, m, n]
GroupedMatMul 29: [m, k], [g, n, k], int64[m, s], [g, n], transB=1 -> [m, s, n]
GeGLU 29: [m, n], [m, n] -> [m, n]
LogCumSumExp 29: [m, n], axis=-1 -> [m, n]
CausalConvWithState 29: [b, c, n], [c, 1, k], [c], dilation=2 -> [b, c, n], [b, c, 2*k - 2]
LinearAttention 29: [b, t, 16], [b, t, 8], [b, t, 6], float16[b, 2, 4, 3], [b, t, 8], [b, t, 1], q_num_heads=4,
    kv_num_heads=2 -> [b, t, 12], float16[b, 2, 4, 3], float16[b, t, 2, 4, 3]
Pack 29: uint8[m, n], bits=3 -> uint8[m, (3*n + 7)//8]
Pack 29: uint8[n, m], radix=3, group_size=5, axis=0, output_type=12 -> uint32[(n + 19)//20, m]
Unpack 29: uint8[m, n], int64(2*n), bits=4 -> uint8[m, 2*n]
DequantizePacked 29: uint8[36], format="gguf:q4_0", shape=[2, 32] -> [2, 32]
ImageDecoder: uint8[n], pixel_format="Grayscale" -> uint8[_, _, 1]
"""

_TREE = """nodes_treeids=[0, 0, 0], nodes_nodeids=[0, 1, 2], nodes_featureids=[2, 9, 9], nodes_values=[0.5, 0.0, 0.0],
    nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"], nodes_truenodeids=[1, 0, 0], nodes_falsenodeids=[2, 0, 0]"""

ML = f"""
ArrayFeatureExtractor: [b, m, n], int64[k, 2] -> [b, m, 2*k]
ArrayFeatureExtractor: [n], {{0, 1}} -> [1, 2]
Binarizer: [b, n] -> [b, n]
Imputer: [b, n], imputed_value_floats=[1.0, 2.0, 3.0] -> [b, n]
Scaler: int64[b, n], scale=[1.0, 2.0, 3.0], offset=[0.0, 0.0, 0.0] -> [b, 3]
Normalizer: float64[b, n] -> [b, n]
CategoryMapper: string[n], cats_strings=["a"], cats_int64s=[1] -> int64[n]
LabelEncoder 1: int64[n], classes_strings=["a"] -> string[n]
LabelEncoder: string[m, n], keys_strings=["a"], values_floats=[1.0] -> [m, n]
OneHotEncoder: int64[b, n], cats_int64s=[0, 1, 2] -> [b, n, 3]
FeatureVectorizer: [b, m], [b, n], inputdimensions=[2, 4] -> [b, 6]
LinearClassifier: [b, n], coefficients=[1.0, 2.0, 3.0], intercepts=[0.0], classlabels_strings=["a", "b"]
    -> string[b], [b, 2]
LinearClassifier: [n], coefficients={[1.0] * 6}, intercepts=[0.0, 0.0, 0.0], classlabels_ints=[1, 2, 3]
    -> int64[1], [1, 3]
LinearRegressor: [b, n], coefficients={[1.0] * 6}, targets=2 -> [b, 2]
SVMClassifier: [b, n], classlabels_ints=[0, 1, 2, 3], vectors_per_class=[1, 1, 1, 1], support_vectors={[1.0] * 12},
    coefficients={[1.0] * 12}, rho={[0.0] * 6}, kernel_params=[1.0, 0.0, 3.0] -> int64[b], [b, 6]
SVMClassifier: [b, n], classlabels_ints=[0, 1, 2, 3], vectors_per_class=[1, 1, 1, 1], support_vectors={[1.0] * 12},
    coefficients={[1.0] * 12}, rho={[0.0] * 6}, prob_a={[1.0] * 6}, prob_b={[1.0] * 6}, kernel_params=[1.0, 0.0, 3.0]
    -> int64[b], [b, 4]
SVMClassifier: [b, n], classlabels_strings=["a", "b"], vectors_per_class=[1, 1], support_vectors={[1.0] * 6},
    coefficients=[1.0, 1.0], rho=[0.0], kernel_params=[1.0, 0.0, 3.0] -> string[b], [b, 2]
SVMClassifier: [b, n], classlabels_ints=[0, 1, 2], coefficients={[1.0] * 9}, rho=[0.0], kernel_params=[1.0, 0.0, 3.0]
    -> int64[b], [b, 3]
SVMRegressor: [b, n], n_supports=2, support_vectors={[1.0] * 6}, coefficients=[1.0, 1.0], rho=[0.0],
    kernel_params=[1.0, 0.0, 3.0] -> [b, 1]
TreeEnsembleClassifier: [b, n], {_TREE}, class_treeids=[0, 0], class_nodeids=[1, 2], class_ids=[0, 0],
    class_weights=[0.2, 0.8], classlabels_int64s=[0, 1] -> int64[b], [b, 2]
TreeEnsembleRegressor: [b, n], {_TREE}, target_treeids=[0, 0], target_nodeids=[1, 2], target_ids=[0, 1],
    target_weights=[0.2, 0.8], n_targets=2 -> [b, 2]
"""
