"""Complex numbers, Fourier transforms, and their windows."""

from collections.abc import Sequence

from relsolve import Dim, DType, Reporter, Tensor, TensorType, same

from ..checks import FLOATING, INEXACT, Category, complex_with, real_part
from ..rules import layout
from ..rules.fourier import transformed_shape
from ..rules.windows import window_count
from .common import Axes, as_tuple, axes_of, one_dtype, operator, policy, promoted, require_filled, sizes, tensor
from .images import padded

_COMPLEX = Category("complex numbers", ("complex",))


@operator("complex")
def complex_(r: Reporter, real: Tensor, imag: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(complex_with(r, one_dtype(r, FLOATING, real, imag)), r.broadcast(real.shape, imag.shape)))


@operator("polar")
def polar(r: Reporter, abs: Tensor, angle: Tensor, out: Tensor) -> None:
    complex_(r, abs, angle, out)


@operator("real")
def real(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like(real_part(r.known_dtype(x))))


@operator("imag")
def imag(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, x.like(real_part(one_dtype(r, _COMPLEX, x))))


@operator("view_as_real view_as_real_copy")
def view_as_real(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assign(out, TensorType(real_part(one_dtype(r, _COMPLEX, x)), (*x.shape, 2)))


@operator("view_as_complex view_as_complex_copy")
def view_as_complex(r: Reporter, x: Tensor, out: Tensor) -> None:
    r.assert_eq(x.shape[r.axis(-1, x.rank)], 2, "the last axis has a real and an imaginary part")
    r.assign(out, TensorType(complex_with(r, one_dtype(r, FLOATING, x)), x.shape[:-1]))


def _transformed(r: Reporter, x: Tensor, axes: Sequence[int], lengths: Sequence[Dim | None], real: str) -> TensorType:
    dtype = r.known_dtype(x)
    dtype = complex_with(r, dtype if dtype.kind in INEXACT.kinds else policy(r).default_float)
    r.require(real != "input" or r.known_dtype(x).kind != "complex", "the signal is real")
    shape = transformed_shape(r, x.shape, axes, lengths, real)
    require_filled(r, shape, "the other axes are not empty")
    return TensorType(real_part(dtype) if real == "output" else dtype, shape)


def _transforms(names: str, real: str) -> None:
    def spelt(suffix: str) -> str:
        return " ".join(f"fft_{name}{suffix}" for name in names.split())

    @operator(spelt(""))
    def one_axis(r: Reporter, x: Tensor, out: Tensor, *, n: Dim | None = None, dim: int = -1) -> None:
        r.assign(out, _transformed(r, x, [r.axis(dim, x.rank)], [n], real))

    @operator(spelt("n"))
    def any_axes(
        r: Reporter, x: Tensor, out: Tensor, *, s: Sequence[Dim] | None = None, dim: Axes | None = None
    ) -> None:
        last = range(-(x.rank if s is None else len(s)), 0)
        axes = layout.distinct_axes(r, last if dim is None else as_tuple(dim), x.rank)
        lengths = [None] * len(axes) if s is None else [None if same(each, -1) else each for each in s]
        r.assign(out, _transformed(r, x, axes, lengths, real))

    @operator(spelt("2"))
    def two_axes(r: Reporter, x: Tensor, out: Tensor, *, s: Sequence[Dim] | None = None, dim: Axes = (-2, -1)) -> None:
        any_axes(r, x, out, s=s, dim=dim)


_transforms("fft ifft", "")
_transforms("rfft ihfft", "input")
_transforms("irfft hfft", "output")


@operator("_fft_c2c _fft_r2c")
def fft(
    r: Reporter, x: Tensor, out: Tensor, *, dim: Sequence[int], onesided: bool = False, forward: bool = True
) -> None:
    r.assign(out, _transformed(r, x, axes_of(r, x, dim), [None] * len(dim), "input" * onesided))


@operator("_fft_c2r")
def fft_to_real(r: Reporter, x: Tensor, out: Tensor, *, dim: Sequence[int], last_dim_size: Dim) -> None:
    r.assign(out, _transformed(r, x, axes_of(r, x, dim), [*[None] * (len(dim) - 1), last_dim_size], "output"))


@operator("fft_fftshift fft_ifftshift")
def fftshift(r: Reporter, x: Tensor, out: Tensor, *, dim: Axes = ()) -> None:
    for axis in as_tuple(dim):
        r.axis(axis, x.rank)
    r.assign(out, x.like())


@operator("fft_fftfreq")
def fftfreq(r: Reporter, out: Tensor, *, n: Dim, d: float = 1.0, dtype: DType | None = None) -> None:
    r.assign(out, TensorType(INEXACT.check(r, dtype or policy(r).default_float), sizes(r, (n,))))


@operator("fft_rfftfreq")
def rfftfreq(r: Reporter, out: Tensor, *, n: Dim, d: float = 1.0, dtype: DType | None = None) -> None:
    fftfreq(r, out, n=n // 2 + 1, dtype=dtype)


@operator("bartlett_window blackman_window hamming_window hann_window kaiser_window")
def window_(r: Reporter, out: Tensor, *, window_length: Dim, periodic: bool = True, dtype: DType | None = None) -> None:
    fftfreq(r, out, n=window_length, dtype=dtype)


def _hop(r: Reporter, n_fft: Dim, hop_length: Dim | None, win_length: Dim | None, window: Tensor | None) -> Dim:
    """Check the frames' sizes, and return the step between them."""
    hop, width = n_fft // 4 if hop_length is None else hop_length, n_fft if win_length is None else win_length
    r.require((hop >= 1) & (width >= 1) & (width <= n_fft), "the hop is positive, and the window fits in a frame")
    if window is not None:
        layout.same_shape(r, window.shape, (width,), "the window has the length that is stated")
    return hop


@operator("stft")
def stft(
    r: Reporter,
    x: Tensor,
    window: Tensor | None,
    out: Tensor,
    *,
    n_fft: Dim,
    hop_length: Dim | None = None,
    win_length: Dim | None = None,
    center: bool = False,
    pad_mode: str = "reflect",
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool = False,
) -> None:
    """[batch, samples] -> [batch, bins, frames]. `torch.stft` pads the signal itself, and leaves out `center`."""
    r.require(x.rank in (1, 2), "the signal has samples, and perhaps a batch")
    dtype, hop = one_dtype(r, INEXACT, x), _hop(r, n_fft, hop_length, win_length, window)
    dtype = promoted(r, [x, window]) if window else dtype
    is_complex, samples = dtype.kind == "complex", x.shape[-1]
    r.require(is_complex or return_complex is not None, "`return_complex` is given for a real signal")
    r.require(not (is_complex and onesided), "a one-sided transform is of a real signal")
    if center:
        samples = padded(r, tensor(dtype, (1, 1, samples)), (n_fft // 2,) * 2, pad_mode)[-1]
    require_filled(r, x.shape[:-1], "the batch is not empty")
    frames = window_count(r, samples, n_fft, hop)
    if align_to_window and win_length is not None:
        frames = window_count(r, samples, win_length, hop)
    bins = n_fft if is_complex or onesided is False else n_fft // 2 + 1
    shape = (*x.shape[:-1], bins, frames)
    dtype, as_pairs = complex_with(r, dtype), return_complex is False
    r.assign(out, TensorType(real_part(dtype), (*shape, 2)) if as_pairs else TensorType(dtype, shape))


@operator("istft")
def istft(
    r: Reporter,
    x: Tensor,
    window: Tensor | None,
    out: Tensor,
    *,
    n_fft: Dim,
    hop_length: Dim | None = None,
    win_length: Dim | None = None,
    center: bool = True,
    onesided: bool | None = None,
    length: Dim | None = None,
    return_complex: bool = False,
) -> None:
    r.require(x.rank in (2, 3), "the spectrum has bins and frames, and perhaps a batch")
    dtype, hop = one_dtype(r, _COMPLEX, x), _hop(r, n_fft, hop_length, win_length, window)
    dtype = promoted(r, [x, window]) if window else dtype
    bins, frames = x.shape[-2:]
    require_filled(r, x.shape, "the spectrum is not empty")
    r.require(hop <= (n_fft if win_length is None else win_length), "the windows leave no gaps")
    whole, half = (bins == n_fft) & (onesided is not True), (bins == n_fft // 2 + 1) & (onesided is not False)
    r.require(whole if return_complex else whole | half, "the bins are those of a frame")
    r.gap("its windows may not overlap enough", on=...)
    if length is None:
        length = hop * (frames - 1) + (n_fft % 2 if center else n_fft)
    r.require_at_least(length, 1, "the signal is not empty")
    r.assign(out, TensorType(dtype if return_complex else real_part(dtype), (*x.shape[:-2], length)))
