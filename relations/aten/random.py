"""Operators that draw random numbers."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Tensor, TensorType, Type

from ..checks import FLOATING, INEXACT
from ..rules import layout
from .common import INDEX, give_all, one_dtype, operator, policy, sizes


@operator("randint randint_like")
def randint(
    r: Reporter,
    x: Tensor | None,
    out: Tensor,
    *,
    low: Dim = 0,
    high: Dim,
    size: Sequence[Dim] = (),
    dtype: DType | None = None,
) -> None:
    r.require(low < high, "the range is not empty")
    r.assign(out, x.like(dtype) if x else TensorType(dtype or INDEX, sizes(r, size)))


@operator("randperm")
def randperm(r: Reporter, out: Tensor, *, n: Dim, dtype: DType = INDEX) -> None:
    r.assign(out, TensorType(dtype, sizes(r, (n,)), None, (0, n - 1) if dtype is INDEX else None))


@operator(
    "bernoulli bernoulli_ cauchy cauchy_ exponential exponential_ geometric geometric_ log_normal log_normal_ normal_ "
    "normal_functional poisson random random_ rrelu rrelu_ uniform uniform_"
)
def drawn(r: Reporter, x: Tensor, p: Tensor | None, out: Tensor) -> None:
    if p is not None:
        layout.broadcast_to(r, p.shape, x.shape, "the probabilities broadcast to the result")
    r.assign(out, x.like())


@operator("normal")
def normal(
    r: Reporter,
    mean: Tensor,
    std: Tensor | None,
    out: Tensor,
    *,
    size: Sequence[Dim] | None = None,
    dtype: DType | None = None,
) -> None:
    if size is not None:
        r.assign(out, TensorType(dtype or policy(r).default_float, sizes(r, size)))
        return
    spread = std or mean
    dtype = one_dtype(r, INEXACT, spread if mean.weak else mean)
    r.assign(out, TensorType(dtype, r.broadcast(mean.shape, spread.shape)))


@operator("multinomial")
def multinomial(r: Reporter, x: Tensor, out: Tensor, *, num_samples: Dim, replacement: bool = False) -> None:
    r.require(x.rank in (1, 2), "the probabilities are a vector or a matrix")
    one_dtype(r, FLOATING, x)
    r.require_at_least(num_samples, 1, "there is a sample")
    r.require_at_least(x.shape[-1], 1 if replacement else num_samples, "there are enough categories")
    r.gap("its probabilities may be negative, or all 0", on=...)
    r.assign(out, TensorType(INDEX, (*x.shape[:-1], num_samples)))


@operator("native_dropout")
def native_dropout(r: Reporter, x: Tensor, out: Type) -> None:
    give_all(r, out, x.like(), x.like(DType.BOOL))
