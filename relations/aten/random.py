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
    dtype = dtype or (r.known_dtype(x) if x else INDEX)
    if dtype.kind not in INEXACT.kinds and dtype is not INDEX:
        least, most = (0, 1) if dtype is DType.BOOL else dtype.limits
        r.require((low >= least) & (high - 1 <= most), f"the range is within that of {dtype}")
    r.assign(out, x.like(dtype) if x else TensorType(dtype, sizes(r, size)))


@operator("randperm")
def randperm(r: Reporter, out: Tensor, *, n: Dim, dtype: DType = INDEX) -> None:
    r.assign(out, TensorType(dtype, sizes(r, (n,)), None, (0, n - 1) if dtype is INDEX else None))


@operator("bernoulli bernoulli_ poisson random random_")
def drawn(r: Reporter, x: Tensor, p: Tensor | None, out: Tensor) -> None:
    if p is not None:
        layout.broadcast_to(r, p.shape, x.shape, "the probabilities broadcast to the result")
    r.assign(out, x.like())


@operator("cauchy cauchy_ exponential exponential_ log_normal log_normal_")
def drawn_at_scale(r: Reporter, x: Tensor, out: Tensor, *, sigma: float = 1, lambd: float = 1, std: float = 1) -> None:
    r.require(not (sigma <= 0 or lambd <= 0 or std <= 0), "the scale is positive")
    r.assign(out, x.like(one_dtype(r, FLOATING, x)))


@operator("uniform uniform_ rrelu rrelu_")
def drawn_between(
    r: Reporter, x: Tensor, out: Tensor, *, from_: float = 0, to: float = 1, lower: float = 1 / 8, upper: float = 1 / 3
) -> None:
    r.require(not (from_ > to or lower > upper), "the range doesn't end before it starts")
    r.assign(out, x.like())


@operator("geometric geometric_")
def geometric(r: Reporter, x: Tensor, out: Tensor, *, p: float) -> None:
    r.require(not (p <= 0 or p >= 1), "the probability is strictly between 0 and 1")
    r.assign(out, x.like())


@operator("normal_ normal_functional")
def normal_like(r: Reporter, x: Tensor, out: Tensor, *, std: float = 1) -> None:
    r.require(not std < 0, "the deviation is not negative")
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
