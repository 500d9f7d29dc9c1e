"""Statistics and other functions along axes."""

from collections.abc import Callable
from functools import partial

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, maximum, product, total

from ..checks import NUMERIC_OR_BOOL, give, is_followed, real_part
from ..rules import layout
from ..values import computed
from .common import INDEX, TENSOR, Axes, axes_of, axis_or_only, cast_to, common_dtype, operator, policy


def reduced_shape(r: Reporter, x: Tensor, axis: Axes | None, keepdims: bool, *, nonempty: bool = False) -> Shape:
    """Without the axes, or with 1 in their place. A reduction that has no neutral element needs them `nonempty`."""
    if axis is None and not (keepdims or nonempty):
        return ()
    axes = axes_of(r, x, axis)
    for each in axes if nonempty else ():
        r.require(x.shape[each] >= 1, "a reduced axis is not empty")
    return layout.reduce(r, x.shape, axes, keep=keepdims)


def accumulator(r: Reporter, x: Tensor) -> DType:
    """Narrow integers accumulate in the default integer, or in its unsigned twin."""
    dtype, default = NUMERIC_OR_BOOL.check(r, r.known_dtype(x)), policy(r).default_int
    if dtype.kind in ("float", "complex") or dtype.bits >= default.bits:
        return dtype
    return DType(f"uint{default.bits}") if dtype.kind == "uint" else default


def average(r: Reporter, x: Tensor) -> DType:
    """The dtype of a mean."""
    dtype = NUMERIC_OR_BOOL.check(r, r.known_dtype(x))
    return policy(r).true_divide(dtype, dtype) or r.fail(f"{dtype} can be divided")


def _folding(r: Reporter, fold: computed.Fold, x: Tensor) -> Callable[[Shape], TensorType] | None:
    return partial(computed.reduce, r, fold, x) if is_followed([x]) else None


def _accumulation(name: str, fold: computed.Fold) -> None:
    @operator(name)
    def accumulate(
        r: Reporter,
        x: Tensor,
        out: Tensor,
        *,
        axis: Axes | None = None,
        dtype: DType | None = None,
        keepdims: bool = False,
    ) -> None:
        """Without the axes; with `keepdims`, 1 in their place."""
        move = _folding(r, fold, x) if dtype in (None, x.dtype) else None
        give(r, out, lambda: dtype or accumulator(r, x), lambda: reduced_shape(r, x, axis, keepdims), move)


def _extreme(name: str, fold: computed.Fold) -> None:
    @operator(name)
    def extreme(r: Reporter, x: Tensor, out: Tensor, *, axis: Axes | None = None, keepdims: bool = False) -> None:
        """No elements have no greatest one."""
        give(
            r,
            out,
            lambda: common_dtype(r, (x,)),
            lambda: reduced_shape(r, x, axis, keepdims, nonempty=True),
            _folding(r, fold, x),
        )


_accumulation("sum", total)
_accumulation("prod", product)
_extreme("min", computed.least_of)
_extreme("max", computed.greatest_of)


@operator("argmax argmin")
def position(r: Reporter, x: Tensor, out: Tensor, *, axis: int | None = None, keepdims: bool = False) -> None:
    """No elements have no greatest one."""
    give(r, out, lambda: INDEX, lambda: reduced_shape(r, x, axis, keepdims, nonempty=True))


@operator("mean")
def mean(r: Reporter, x: Tensor, out: Tensor, *, axis: Axes | None = None, keepdims: bool = False) -> None:
    """The mean of integers is a float; that of no elements is NaN."""
    give(r, out, lambda: average(r, x), lambda: reduced_shape(r, x, axis, keepdims))


@operator("std var")
def spread(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    axis: Axes | None = None,
    correction: Dim | float = 0.0,
    keepdims: bool = False,
) -> None:
    """A real float, even for complex elements."""
    give(r, out, lambda: real_part(average(r, x)), lambda: reduced_shape(r, x, axis, keepdims))


@operator("all any")
def quantify(r: Reporter, x: Tensor, out: Tensor, *, axis: Axes | None = None, keepdims: bool = False) -> None:
    """A truth value for each slice."""
    give(r, out, lambda: DType.BOOL, lambda: reduced_shape(r, x, axis, keepdims))


@operator("count_nonzero")
def count_nonzero(r: Reporter, x: Tensor, out: Tensor, *, axis: Axes | None = None, keepdims: bool = False) -> None:
    """A count for each slice."""
    give(r, out, lambda: INDEX, lambda: reduced_shape(r, x, axis, keepdims))


@operator("cumulative_prod cumulative_sum")
def cumulative(
    r: Reporter,
    x: Tensor,
    out: Tensor,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> None:
    """The same shape; one longer with `include_initial`."""

    def shape() -> Shape:
        along = axis_or_only(r, x, axis)
        return layout.replaced(x.shape, along, x.shape[along] + int(include_initial))

    give(r, out, lambda: dtype or accumulator(r, x), shape)


@operator("diff")
def diff(
    r: Reporter, x: Tensor, prepend: Tensor | None, append: Tensor | None, out: Tensor, *, axis: int = -1, n: int = 1
) -> None:
    """The parts are joined along `axis`, a scalar as one slice; each of `n` differences shortens it by one."""
    r.require(n >= 0, "`n` is not negative")
    parts = [each for each in (x, prepend, append) if each is not None] if n else [x]

    def shape() -> Shape:
        along = r.axis(axis, x.rank)
        joined = layout.concat(r, [each.shape or layout.replaced(x.shape, along, 1) for each in parts], along)
        return layout.replaced(joined, along, r.simplify(maximum(joined[along] - n, 0)))

    def dtype() -> DType:
        own = [TENSOR.dtype_of(r, each) for each in parts]  # a Python number is made an array first
        common = policy(r).promote(*own) or r.fail("the parts have a common dtype")
        return cast_to(r, common, (x, prepend, append)) if n else common

    give(r, out, dtype, shape)
