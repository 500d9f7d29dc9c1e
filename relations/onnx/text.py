"""Operators on strings and tokens."""

from collections.abc import Sequence

from relsolve import DType, Reporter, Tensor, TensorType, maximum

from .operands import operator


@operator("StringNormalizer")
def string_normaliser(r: Reporter, x: Tensor, out: Tensor, *, stopwords: Sequence[str] = ()) -> None:
    """If no word is left, the result is one empty string."""
    r.require(x.rank in (1, 2), "the input is one row of words")
    if x.rank == 2:
        r.assert_eq(x.shape[0], 1, "the input is one row of words")
    most = r.simplify(maximum(x.shape[-1], 1))
    r.assign(out, TensorType(x.dtype, (*x.shape[:-1], r.opaque(most, at_least=1) if stopwords else most)))


@operator("StringSplit")
def string_split(r: Reporter, x: Tensor, out: Tensor, out_counts: Tensor, *, maxsplit: int = -1) -> None:
    r.assign(out_counts, x.like(DType.INT64))
    r.assign(out, TensorType(x.dtype, (*x.shape, r.opaque(at_most=maxsplit + 1 if maxsplit >= 0 else None))))


@operator("TfIdfVectorizer")
def tf_idf_vectoriser(r: Reporter, x: Tensor, out: Tensor, *, ngram_indexes: Sequence[int]) -> None:
    r.require(x.rank <= 2, "the input is a row of tokens, or a batch of rows")
    r.require(min(ngram_indexes, default=-1) >= 0, "there are `ngram_indexes`, and none is negative")
    r.assign(out, TensorType(DType.FLOAT32, (*x.shape[:-1], max(ngram_indexes) + 1)))
