"""Reductions, and operators that run along an axis."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, Type, product, total

from ..checks import REAL, REAL_OR_BOOL
from ..rules import layout
from ..values import computed
from .common import (
    INDEX,
    INEXACT,
    Axes,
    axes_of,
    axis_of,
    converted,
    give_all,
    length_along,
    listed,
    operator,
    require_filled,
    tensor,
)
from .elementwise import GREATEST, LEAST, Function


def _axes(r: Reporter, x: Tensor, dim: Axes | None) -> Sequence[int]:
    """Naming no axis names them all."""
    return range(x.rank) if dim is None or not listed(dim) else axes_of(r, x, dim)


def reduced(r: Reporter, x: Tensor, dim: Axes | None, keepdim: bool, *, filled: bool = False) -> Shape:
    """The shape of a reduction. One that has no identity needs its axes `filled`."""
    axes = _axes(r, x, dim)
    if filled:
        require_filled(r, [x.shape[axis] for axis in axes], "a reduced axis is not empty")
    return layout.reduce(r, x.shape, axes, keep=keepdim)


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
        r.assign(out, computed.reduce(r, fold, _accumulated(r, x, dtype), reduced(r, x, dim, keepdim)))


_fold("sum nansum", total)
_fold("prod", product)


@operator("mean nanmean")
def mean(
    r: Reporter, x: Tensor, out: Tensor, *, dim: Axes | None = None, keepdim: bool = False, dtype: DType | None = None
) -> None:
    r.assign(out, TensorType(INEXACT.check(r, dtype or r.known_dtype(x)), reduced(r, x, dim, keepdim)))


@operator("all any")
def all_(r: Reporter, x: Tensor, out: Tensor, *, dim: Axes | None = None, keepdim: bool = False) -> None:
    """Here an empty list of axes names none."""
    shape = x.shape if dim is not None and not listed(dim) else reduced(r, x, dim, keepdim)
    r.assign(out, TensorType(DType.UINT8 if r.known_dtype(x) is DType.UINT8 else DType.BOOL, shape))


def _extremes(name: str, fold: computed.Fold, pairwise: Function) -> None:
    def found(r: Reporter, x: Tensor, dim: Axes | None, keepdim: bool) -> TensorType:
        dtype, shape = REAL_OR_BOOL.check(r, r.known_dtype(x)), reduced(r, x, dim, keepdim, filled=True)
        return computed.reduce(r, fold, x, shape) if dtype.is_integer else TensorType(dtype, shape)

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
            give_all(r, out, result, result.like(INDEX))


_extremes("min", computed.least_of, LEAST)
_extremes("max", computed.greatest_of, GREATEST)


@operator("argmax argmin")
def argmax(r: Reporter, x: Tensor, out: Tensor, *, dim: int | None = None, keepdim: bool = False) -> None:
    REAL.check(r, r.known_dtype(x))
    r.assign(out, TensorType(INDEX, reduced(r, x, dim, keepdim, filled=True)))


@operator("cumsum")
def cumsum(r: Reporter, x: Tensor, out: Tensor, *, dim: int, dtype: DType | None = None) -> None:
    axis, summed = axis_of(r, x, dim), _accumulated(r, x, dtype)
    r.assign(out, computed.running_sum(r, summed, axis) if x.rank else summed)


@operator("topk")
def topk(r: Reporter, x: Tensor, out: Type, *, k: Dim, dim: int = -1) -> None:
    length = length_along(r, x, dim)
    r.require_at_least(k, 0, "k is not negative")
    r.require(k <= length, "the axis has at least k elements", (k, length))
    shape = x.shape and layout.replaced(x.shape, axis_of(r, x, dim), k)
    give_all(r, out, tensor(REAL.check(r, r.known_dtype(x)), shape), tensor(INDEX, shape))
