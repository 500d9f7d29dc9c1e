"""Reductions, and operators that run along an axis."""

import math
from collections.abc import Sequence
from typing import Literal

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, Type, maximum, product, total

from ..checks import INEXACT, REAL, REAL_OR_BOOL, real_part
from ..rules import layout
from ..values import computed
from .common import (
    INDEX,
    Axes,
    as_tuple,
    axes_of,
    axis_of,
    common_dtype,
    converted,
    give_all,
    inexact_dtype,
    length_along,
    one_dtype,
    operand,
    operator,
    policy,
    require_dtype,
    require_filled,
    sizes,
    tensor,
)
from .elementwise import GREATEST, LEAST
from .functions import Elementwise
from .matrices import lapack_dtype

_MOST_AXES = 64


def _axes(r: Reporter, x: Tensor, dim: Axes | None) -> Sequence[int]:
    """Naming no axis names them all."""
    if x.rank > _MOST_AXES:
        r.gap(f"it has over {_MOST_AXES} axes, which only some reductions allow")
    return range(x.rank) if dim is None or not as_tuple(dim) else axes_of(r, x, dim)


def reduced(r: Reporter, x: Tensor, dim: Axes | None, keepdim: bool, *, filled: bool = False) -> Shape:
    """The shape of a reduction. One that has no identity needs its axes `filled`."""
    axes = _axes(r, x, dim)
    if filled:
        require_filled(r, [x.shape[axis] for axis in axes], "a reduced axis is not empty")
    return layout.reduce(r, x.shape, axes, keep=keepdim)


def places_along(r: Reporter, x: Tensor, dim: int | None, shape: Shape) -> TensorType:
    """Indices into an axis of `x`, or into all its elements."""
    return computed.between(INDEX, shape, 0, (product(x.shape) if dim is None else length_along(r, x, dim)) - 1)


def _accumulated(r: Reporter, x: Tensor, dtype: DType | None) -> Tensor:
    """Integers and booleans are summed and multiplied as int64."""
    given = r.known_dtype(x)
    return converted(r, x, dtype or (given if given.kind in INEXACT.kinds else INDEX))


def _fold(names: str, fold: computed.Fold) -> None:
    @operator(names)
    def rule(
        r: Reporter,
        x: Tensor,
        out: Tensor,
        *,
        dim: Axes | None = None,
        keepdim: bool = False,
        dtype: DType | None = None,
    ) -> None:
        terms = _accumulated(r, x, dtype)
        r.assign(out, computed.reduce(r, fold, terms, reduced(r, x, dim, keepdim), _axes(r, x, dim)))


_fold("sum nansum", total)
_fold("prod", product)


@operator("mean nanmean")
def mean(
    r: Reporter, x: Tensor, out: Tensor, *, dim: Axes | None = None, keepdim: bool = False, dtype: DType | None = None
) -> None:
    r.assign(out, TensorType(INEXACT.check(r, dtype or r.known_dtype(x)), reduced(r, x, dim, keepdim)))


def _quantifier(names: str, fold: computed.Fold) -> None:
    @operator(names)
    def rule(r: Reporter, x: Tensor, out: Tensor, *, dim: Axes | None = None, keepdim: bool = False) -> None:
        """Here an empty list of axes names none."""
        flags = converted(r, x, DType.BOOL)
        if dim is None or as_tuple(dim):
            shape, axes = reduced(r, x, dim, keepdim), _axes(r, x, dim)
            has_elements = all(r.least(x.shape[axis]) >= 1 for axis in axes)
            flags = operand(computed.reduce(r, fold, flags, shape, axes)) if has_elements else tensor(DType.BOOL, shape)
        r.assign(out, converted(r, flags, DType.UINT8) if x.dtype is DType.UINT8 else flags)


_quantifier("all _is_all_true", computed.least_of)
_quantifier("any _is_any_true", computed.greatest_of)


def _extremes(name: str, fold: computed.Fold, pairwise: Elementwise) -> None:
    def found(r: Reporter, x: Tensor, dim: Axes | None, keepdim: bool) -> TensorType:
        dtype, shape = REAL_OR_BOOL.check(r, r.known_dtype(x)), reduced(r, x, dim, keepdim, filled=True)
        return computed.reduce(r, fold, x, shape, _axes(r, x, dim)) if dtype.is_integer else TensorType(dtype, shape)

    @operator(f"a{name}")
    def over_axes(r: Reporter, x: Tensor, out: Tensor, *, dim: Axes = (), keepdim: bool = False) -> None:
        r.assign(out, found(r, x, dim, keepdim))

    @operator(name)
    def rule(
        r: Reporter, x: Tensor, other: Tensor | None, out: Type, *, dim: int | None = None, keepdim: bool = False
    ) -> None:
        if other is not None:
            r.assign(out, pairwise(r, (x, other)))
        elif dim is None:
            r.assign(out, found(r, x, None, False))
        else:
            result = found(r, x, dim, keepdim)
            give_all(r, out, result, places_along(r, x, dim, operand(result).shape))


_extremes("min", computed.least_of, LEAST)
_extremes("max", computed.greatest_of, GREATEST)


@operator("argmax argmin")
def argmax(r: Reporter, x: Tensor, out: Tensor, *, dim: int | None = None, keepdim: bool = False) -> None:
    REAL.check(r, r.known_dtype(x))
    r.assign(out, places_along(r, x, dim, reduced(r, x, dim, keepdim, filled=True)))


@operator("cumsum")
def cumsum(r: Reporter, x: Tensor, out: Tensor, *, dim: int, dtype: DType | None = None) -> None:
    axis, summed = axis_of(r, x, dim), _accumulated(r, x, dtype)
    r.assign(out, computed.running_sum(r, summed, axis) if x.rank else summed)


@operator("cumprod logcumsumexp")
def cumprod(r: Reporter, x: Tensor, out: Tensor, *, dim: int, dtype: DType | None = None) -> None:
    axis_of(r, x, dim)
    r.assign(out, _accumulated(r, x, dtype).like())


@operator("cumsum_ cumprod_")
def accumulate_in_place(r: Reporter, x: Tensor, out: Tensor, *, dim: int, dtype: DType | None = None) -> None:
    axis_of(r, x, dim)
    require_dtype(r, x, "the operand is", dtype or r.known_dtype(x))
    r.assign(out, x.like())


@operator("diff")
def diff(
    r: Reporter, x: Tensor, prepend: Tensor | None, append: Tensor | None, out: Tensor, *, n: int = 1, dim: int = -1
) -> None:
    axis = r.axis(dim, x.rank)
    r.require(n >= 0, "the order is not negative")
    parts = [each for each in (prepend, x, append) if each is not None]
    shape = layout.concat(r, [each.shape for each in parts], axis)
    if n == 0:
        parts, shape = [x], x.shape
    length = r.simplify(maximum(shape[axis] - n, 0))
    r.assign(out, TensorType(common_dtype(r, parts), layout.replaced(shape, axis, length)))


@operator("aminmax")
def aminmax(r: Reporter, x: Tensor, out: Type, *, dim: int | None = None, keepdim: bool = False) -> None:
    give_all(r, out, *[tensor(one_dtype(r, REAL_OR_BOOL, x), reduced(r, x, dim, keepdim, filled=True))] * 2)


@operator("count_nonzero")
def count_nonzero(r: Reporter, x: Tensor, out: Tensor, *, dim: Axes | None = None) -> None:
    r.assign(out, TensorType(INDEX, reduced(r, x, dim, False)))


@operator("logsumexp special_logsumexp")
def logsumexp(r: Reporter, x: Tensor, out: Tensor, *, dim: Axes, keepdim: bool = False) -> None:
    r.assign(out, TensorType(inexact_dtype(r, (x,)), reduced(r, x, dim, keepdim)))


@operator("std var")
def variance(r: Reporter, x: Tensor, out: Tensor, *, dim: Axes | None = None, keepdim: bool = False) -> None:
    r.assign(out, TensorType(real_part(one_dtype(r, INEXACT, x)), reduced(r, x, dim, keepdim)))


@operator("std_mean var_mean")
def variance_and_mean(r: Reporter, x: Tensor, out: Type, *, dim: Axes | None = None, keepdim: bool = False) -> None:
    dtype, shape = one_dtype(r, INEXACT, x), reduced(r, x, dim, keepdim)
    give_all(r, out, tensor(real_part(dtype), shape), tensor(dtype, shape))


@operator("linalg_vector_norm norm frobenius_norm")
def vector_norm(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    ord: float | None = None,
    p: float = 2,
    dim: Axes | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> None:
    order = p if ord is None else ord
    shape = reduced(r, x, dim, keepdim, filled=order < 0 or order == math.inf)
    given = one_dtype(r, INEXACT, x)
    if dtype is not None and (dtype.kind != given.kind or policy(r).promote(given, dtype) is not dtype):
        r.gap(f"it converts {given} to {dtype}, which only some norms allow")
    r.assign(out, TensorType(real_part(dtype or given), shape))


@operator("linalg_matrix_norm nuclear_norm")
def matrix_norm(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    ord: float | Literal["fro", "nuc"] = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    dtype: DType | None = None,
) -> None:
    r.require(len(dim) == 2, "two axes are given")
    rows, columns = [x.shape[axis] for axis in layout.distinct_axes(r, dim, x.rank)]
    if ord in ("nuc", 2, -2):
        lapack_dtype(r, operand(x.like(dtype)))
    if not isinstance(ord, str):
        r.require(abs(ord) in (1, 2, math.inf), "the order is 1, 2 or infinite, of either sign")
        compared = {-1: [columns], -2: [rows, columns], -math.inf: [rows]}.get(ord, [])
        require_filled(r, compared, "a reduced axis is not empty")
    vector_norm(r, x, out, dim=dim, keepdim=keepdim, dtype=dtype)


@operator("linalg_norm")
def norm(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    ord: float | Literal["fro", "nuc"] | None = None,
    dim: Axes | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> None:
    """Of matrices if an order is given for two axes, and otherwise of vectors."""
    axes = range(x.rank) if dim is None else as_tuple(dim)
    r.require(len(axes) in (1, 2) or (dim is None and ord is None), "one or two axes are reduced")
    if isinstance(ord, str) or (ord is not None and len(axes) == 2):
        matrix_norm(r, x, out, ord=ord, dim=tuple(axes), keepdim=keepdim, dtype=dtype)
    else:
        vector_norm(r, x, out, ord=ord, dim=dim, keepdim=keepdim, dtype=dtype)


@operator("sum_to_size")
def sum_to_size(r: Reporter, x: Tensor, out: Tensor, *, size: Sequence[Dim]) -> None:
    """If there is nothing to sum, integers are not widened."""
    shape = sizes(r, size)
    layout.broadcast_to(r, shape, x.shape, "the size broadcasts to the input's")
    r.assign(out, TensorType(x.dtype if r.known_dtype(x).kind in INEXACT.kinds or x.dtype is INDEX else None, shape))
