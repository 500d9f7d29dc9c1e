"""The standard's `fft` extension."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from relsolve import Dim, DType, Reporter, Shape, Tensor, TensorType, same

from ..checks import NUMERIC_OR_BOOL, REAL_OR_BOOL, complex_with, give, real_part
from ..rules import layout
from ..rules.fourier import transformed_shape
from .common import Axes, listed, operator, policy

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def _dtype(r: Reporter, x: Tensor, real: str, axes: int = 1) -> DType:
    """A spectrum has at least single precision."""
    given = (REAL_OR_BOOL if real == "input" else NUMERIC_OR_BOOL).check(r, r.known_dtype(x))
    part = real_part(given) if given.kind in ("float", "complex") else policy(r).default_float
    if real == "output" and axes == 1:
        return part
    part = part if part.bits >= DType.FLOAT32.bits else DType.FLOAT32
    return part if real == "output" else complex_with(r, part)


def _along_one_axis(names: str, real: str) -> None:
    @operator(names)
    def transform(
        r: Reporter, x: Tensor, out: Tensor, *, n: Dim | None = None, axis: int = -1, norm: Norm = None
    ) -> None:
        """The axis is first cropped or padded to suit a signal of `n` points."""
        give(
            r, out, lambda: _dtype(r, x, real), lambda: transformed_shape(r, x.shape, [r.axis(axis, x.rank)], [n], real)
        )


def _along_axes(names: str, real: str) -> None:
    @operator(names)
    def transform(
        r: Reporter,
        x: Tensor,
        out: Tensor,
        *,
        s: Sequence[Dim] | None = None,
        axes: Sequence[int] | None = None,
        norm: Norm = None,
    ) -> None:
        """Without `axes`, the last so many as `s` has, or all. A length of -1 is the axis's own."""

        def chosen() -> Sequence[int]:
            return range(-(x.rank if s is None else len(s)), 0) if axes is None else axes

        def shape() -> Shape:
            places = layout.distinct_axes(r, chosen(), x.rank)
            r.require(bool(places), "an axis is transformed")
            r.require(s is None or len(s) == len(places), "there is one length for each axis")
            lengths = [x.shape[axis] if same(n, -1) else n for axis, n in zip(places, s or (), strict=False)]
            return transformed_shape(r, x.shape, places, lengths or [None] * len(places), real)

        give(r, out, lambda: _dtype(r, x, real, len(chosen())), shape)


_along_one_axis("fft.fft fft.ifft", "")
_along_one_axis("fft.rfft fft.ihfft", "input")
_along_one_axis("fft.irfft fft.hfft", "output")
_along_axes("fft.fftn fft.ifftn", "")
_along_axes("fft.rfftn", "input")
_along_axes("fft.irfftn", "output")


def _frequencies(name: str, real: str) -> None:
    @operator(name)
    def frequencies(
        r: Reporter, out: Tensor, *, n: Dim, d: Dim | float = 1.0, dtype: DType | None = None, device: str | None = None
    ) -> None:
        """One for each element of the spectrum of `n` points."""
        r.require(d != 0, "the spacing is not 0")
        r.assign(out, TensorType(dtype or policy(r).default_float, transformed_shape(r, (n,), [0], [n], real)))


_frequencies("fft.fftfreq", "")
_frequencies("fft.rfftfreq", "input")


@operator("fft.fftshift fft.ifftshift")
def shift(r: Reporter, x: Tensor, out: Tensor, *, axes: Axes | None = None) -> None:
    """The same type."""
    r.assign(out, x.like())
    r.require(x.rank >= 1, "the operand is not a scalar")
    named: tuple[int, ...] = () if axes is None else listed(axes)
    for axis in named:
        r.axis(axis, x.rank)
