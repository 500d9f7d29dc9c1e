"""The operators of `ai.onnx.ml`. Where their specification gives no shape, this is onnxruntime's."""

from collections.abc import Callable, Sequence
from typing import Any

from relsolve import (
    Dim,
    DType,
    Reason,
    Reporter,
    Tensor,
    TensorType,
    Type,
    TypeCall,
    Unknown,
    maximum,
    product,
    relation,
)

from ..rules.indexing import within_axis
from .operands import Rule, require_choice, size

_FEATURES = "the input has the features that the model expects"
_FLOAT32, _INT64, _STRING = DType.FLOAT32, DType.INT64, DType.STRING
_LISTED_DTYPES = {"strings": _STRING, "int64s": _INT64, "ints": _INT64, "floats": _FLOAT32}


def operator(*op_types: str) -> Callable[[Rule], Rule]:
    """Register a rule for operators of this domain."""
    return relation(*[f"ai.onnx.ml.{op_type}" for op_type in op_types])


def _listed(r: Reporter, attrs: dict[str, Any], stem: str) -> tuple[DType | Unknown, Dim]:
    """The dtype and the length of a list that has an attribute for each dtype, such as `cats_strings`."""
    found: list[tuple[DType | Unknown, Dim]] = [
        (dtype, len(items)) for suffix, dtype in _LISTED_DTYPES.items() if (items := attrs.get(f"{stem}_{suffix}"))
    ]
    if (tensor := attrs.get(f"{stem}_tensor")) is not None:
        found.append((tensor.dtype, product(tensor.shape)))
    r.require(len(found) == 1, f"exactly one `{stem}_*` attribute is given")
    return found[0]


def _samples(r: Reporter, x: Tensor) -> tuple[Dim, Dim]:
    """How many samples there are, and how many features each has. A vector is one sample."""
    if not x.ranked:
        r.gap(Reason.UNKNOWN_RANK)
        return r.opaque(), r.opaque()
    r.require(x.rank >= 1, "the input has features")
    return (1, x.shape[0]) if x.rank == 1 else (x.shape[0], product(x.shape[1:]))


def _classified(r: Reporter, label: Tensor, scores: Tensor, dtype: DType | Unknown, count: Dim, columns: Dim) -> None:
    r.assign(label, TensorType(dtype, (count,)))
    r.assign(scores, TensorType(_FLOAT32, (count, columns)))


def _map_values(r: Reporter, x: Type) -> DType | Unknown:
    if isinstance(x, Unknown):
        r.wait()
    if not (isinstance(x, TypeCall) and x.name == "Map" and isinstance(values := x.args[1], TensorType)):
        r.fail("the input is a map of numbers or strings")
    return values.dtype


@operator("ArrayFeatureExtractor")
def array_feature_extractor(r: Reporter, x: Tensor, indices: Tensor, out: Tensor) -> None:
    """A vector gives one row."""
    r.require(x.rank >= 1, "the input has features")
    count = product(indices.shape)
    r.require(count >= 1, "there is an index")
    within_axis(r, indices, x.shape[-1])
    r.assign(out, TensorType(x.dtype, (*(x.shape[:-1] or (1,)), count)))


@operator("Binarizer")
def binariser(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like())


@operator("Imputer")
def imputer(r: Reporter, x: Tensor, out: Tensor, **attrs: Any) -> None:
    """onnxruntime uses the first value throughout, unless there is one for each feature."""
    r.assign(out, x.like())
    count = _listed(r, attrs, "imputed_value")[1]
    if count > 1 and x.rank and not r.proves(x.shape[-1] == count) and r.tolerates():
        return
    _require_per_feature(r, x, count, axis=-1)


@operator("Scaler")
def scaler(r: Reporter, x: Tensor, out: Tensor, *, scale: Sequence[float] = (), offset: Sequence[float] = ()) -> None:
    r.assign(out, x.like(_FLOAT32))
    r.require(len(scale) == len(offset), "there is one offset for each scale")
    _require_per_feature(r, x, len(scale), axis=min(x.rank - 1, 1))


def _require_per_feature(r: Reporter, x: Tensor, count: Dim, axis: int) -> None:
    r.require(x.rank >= 1, "the input has features")
    if count != 1:
        r.assert_eq(x.shape[axis], count, "there is one parameter, or one for each feature")


@operator("Normalizer")
def normaliser(r: Reporter, x: Tensor, out: Tensor, *, norm: str) -> None:
    r.assign(out, x.like(_FLOAT32))
    require_choice(r, "norm", norm, "MAX", "L1", "L2")
    r.require(x.rank in (1, 2), "the input is a sample, or a batch of them")


@operator("CategoryMapper")
def category_mapper(r: Reporter, x: Tensor, out: Tensor) -> None:
    """Strings become integers, and integers strings."""
    r.assign(out, x.like(_INT64 if r.known_dtype(x) is _STRING else _STRING))


@operator("LabelEncoder")
def label_encoder(r: Reporter, x: Tensor, out: Tensor, *, opset: int, **attrs: Any) -> None:
    if opset < 2:
        category_mapper(r, x, out)
        return
    (key, keys), (value, values) = _listed(r, attrs, "keys"), _listed(r, attrs, "values")
    r.assign(x.like(), x.like(key), "the input has the dtype of the keys")
    r.assert_eq(keys, values, "there is one value for each key")
    r.assign(out, x.like(value))


@operator("OneHotEncoder")
def one_hot_encoder(r: Reporter, x: Tensor, out: Tensor, **attrs: Any) -> None:
    r.assign(out, TensorType(_FLOAT32, (*x.shape, _listed(r, attrs, "cats")[1])))


@operator("FeatureVectorizer")
def feature_vectoriser(r: Reporter, parts: Sequence[Tensor], out: Tensor, *, inputdimensions: Sequence[int]) -> None:
    """Each part is cut or padded to its stated width."""
    r.require(len(inputdimensions) == len(parts), "there is one of `inputdimensions` for each input")
    count, *others = [_samples(r, part)[0] for part in parts]
    for other in others:
        r.assert_eq(count, other, "the inputs have as many samples")
    r.assign(out, TensorType(_FLOAT32, (count, sum(size(r, width) for width in inputdimensions))))


@operator("DictVectorizer")
def dict_vectoriser(
    r: Reporter, x: Type, out: Tensor, *, string_vocabulary: Sequence[str] = (), int64_vocabulary: Sequence[int] = ()
) -> None:
    r.require(bool(string_vocabulary) != bool(int64_vocabulary), "exactly one vocabulary is given")
    r.assign(out, TensorType(_map_values(r, x), (1, len(string_vocabulary or int64_vocabulary))))


@operator("CastMap")
def cast_map(r: Reporter, x: Type, out: Tensor, *, cast_to: str, map_form: str, max_map: int) -> None:
    dtypes = {"TO_FLOAT": _FLOAT32, "TO_STRING": _STRING, "TO_INT64": _INT64}
    require_choice(r, "cast_to", cast_to, *dtypes)
    require_choice(r, "map_form", map_form, "DENSE", "SPARSE")
    r.assign(out, TensorType(dtypes[cast_to], (1, r.opaque() if map_form == "DENSE" else size(r, max_map))))
    _map_values(r, x)


@operator("ZipMap")
def zip_map(r: Reporter, x: Tensor, out: Type, **attrs: Any) -> None:
    key, count = _listed(r, attrs, "classlabels")
    r.assign(out, TypeCall("Sequence", [TypeCall("Map", [TensorType(key, ()), TensorType(_FLOAT32, ())])]))
    r.assert_eq(_samples(r, x)[1], count, "there is one column for each label")


@operator("LinearClassifier")
def linear_classifier(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    out_scores: Tensor,
    *,
    coefficients: Sequence[float],
    intercepts: Sequence[float] = (),
    **attrs: Any,
) -> None:
    """There is a score for each intercept, but one intercept gives both scores of two classes."""
    (count, features), (dtype, classes) = _samples(r, x), _listed(r, attrs, "classlabels")
    if intercepts:
        _require_linear_weights(r, features, len(intercepts), coefficients)
    columns = 2 if len(intercepts) == 1 and classes == 2 else len(intercepts) or r.opaque()
    _classified(r, out, out_scores, dtype, count, columns)


@operator("LinearRegressor")
def linear_regressor(r: Reporter, x: Tensor, out: Tensor, *, targets: int, coefficients: Sequence[float] = ()) -> None:
    count, features = _samples(r, x)
    r.require(targets >= 1, "`targets` is positive")
    _require_linear_weights(r, features, targets, coefficients)
    r.assign(out, TensorType(_FLOAT32, (count, targets)))


def _require_linear_weights(r: Reporter, features: Dim, rows: int, weights: Sequence[float]) -> None:
    """onnxruntime reads only as many weights as the input calls for."""
    if r.proves(features * rows == len(weights)) or not r.tolerates():
        _require_weights(r, features, rows, weights)
    else:
        fits = (features >= 1) & (features * rows <= len(weights))
        r.require(fits, _FEATURES, (features * rows, len(weights)))


def _require_weights(r: Reporter, features: Dim, rows: Dim, weights: Sequence[float]) -> None:
    r.assert_eq(features * rows, len(weights), _FEATURES)


@operator("SVMClassifier")
def svm_classifier(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    out_scores: Tensor,
    *,
    vectors_per_class: Sequence[int] = (),
    support_vectors: Sequence[float] = (),
    coefficients: Sequence[float] = (),
    prob_a: Sequence[float] = (),
    **attrs: Any,
) -> None:
    """With support vectors and no probabilities, there is a score for each pair of classes, and at least two."""
    (count, features), (dtype, classes) = _samples(r, x), _listed(r, attrs, "classlabels")
    vectors = sum(vectors_per_class)
    _require_weights(r, features, vectors or classes, support_vectors if vectors else coefficients)
    columns = maximum(classes * (classes - 1) // 2, 2) if vectors and not prob_a else classes
    _classified(r, out, out_scores, dtype, count, columns)


@operator("SVMRegressor")
def svm_regressor(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    n_supports: int,
    support_vectors: Sequence[float] = (),
    coefficients: Sequence[float] = (),
) -> None:
    count, features = _samples(r, x)
    _require_weights(r, features, n_supports or 1, support_vectors if n_supports else coefficients)
    r.assign(out, TensorType(_FLOAT32, (count, 1)))


def _through_trees(r: Reporter, x: Tensor, attrs: dict[str, Any]) -> Dim:
    """The input has each feature that a branch tests; return the number of samples."""
    count, features = _samples(r, x)
    tested, modes = attrs.get("nodes_featureids", ()), attrs.get("nodes_modes")
    if isinstance(modes, tuple):  # before opset 5, leaves are nodes too
        tested = [feature for feature, mode in zip(tested, modes, strict=False) if mode != "LEAF"]
    needed = max(tested, default=-1) + 1
    r.require(features >= needed, "the input has the features that the trees test", (features, needed))
    return count


@operator("TreeEnsembleClassifier")
def tree_classifier(r: Reporter, x: Tensor, out: Tensor, out_scores: Tensor, **attrs: Any) -> None:
    dtype, classes = _listed(r, attrs, "classlabels")
    _classified(r, out, out_scores, dtype, _through_trees(r, x, attrs), classes)


@operator("TreeEnsembleRegressor")
def tree_regressor(r: Reporter, x: Tensor, out: Tensor, **attrs: Any) -> None:
    r.assign(out, TensorType(_FLOAT32, (_through_trees(r, x, attrs), size(r, attrs.get("n_targets")))))


@operator("TreeEnsemble")
def tree_ensemble(r: Reporter, x: Tensor, out: Tensor, **attrs: Any) -> None:
    r.assign(out, TensorType(x.dtype, (_through_trees(r, x, attrs), size(r, attrs.get("n_targets")))))
