"""Fourier transforms and their windows. A last axis of 1 holds real numbers, and one of 2 complex ones."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Tensor, TensorType
from relsolve.onnx import escapes_loader

from ..rules.layout import replaced
from .operands import data_dependent, dtype_of, integer, operator, require_shape, scalar, size


def _require_parts(r: Reporter, parts: Dim) -> None:
    r.require((parts == 1) | (parts == 2), "the last axis holds a real or a complex number")


def _takes_complex(r: Reporter, parts: Dim) -> bool:
    """onnxruntime's kernel also gives one side of the spectrum of a complex signal."""
    if isinstance(parts, int):
        return parts == 2 and escapes_loader(r, "a complex signal")
    return r.tolerates()


@operator("DFT")
def dft(
    r: Reporter,
    x: Tensor,
    wanted: Tensor | None,
    which: Tensor | None,
    out: Tensor,
    *,
    onesided: int,
    inverse: int,
    axis: int = -2,
) -> None:
    """One side of the spectrum stands for a real signal: it is the result going forward, and the input going back."""
    r.require(x.rank >= 2, "the input has a signal axis")
    _require_parts(r, x.shape[-1])
    if onesided and (inverse or not _takes_complex(r, x.shape[-1])):
        r.assert_eq(x.shape[-1], 2 if inverse else 1, "a one-sided transform is of a real signal")
    parts = 1 if onesided and inverse else 2
    named = axis if which is None else integer(r, which)
    if named is None or (named := r.constant(named)) is None:
        r.assign(out, TensorType(x.dtype, [*[data_dependent(r) for _ in x.shape[:-1]], parts]))
        return
    axis = r.axis(named, x.rank)
    r.require(axis != x.rank - 1, "the axis is not the last")
    if wanted is not None:
        length = size(r, integer(r, wanted))
        r.require(length >= 1, "the transform is not empty")
    else:
        length = size(r, 2 * (x.shape[axis] - 1)) if onesided and inverse else x.shape[axis]
    bins = length // 2 + 1 if onesided and not inverse else length
    r.assign(out, TensorType(x.dtype, (*replaced(x.shape[:-1], axis, bins), parts)))


@operator("STFT")
def stft(
    r: Reporter, x: Tensor, stride: Tensor, window: Tensor | None, wanted: Tensor | None, out: Tensor, *, onesided: int
) -> None:
    """[batch, samples, parts] -> [batch, frames, bins, 2]. PyTorch leaves out the parts, and onnxruntime lets it."""
    r.require(x.rank in (2, 3), "the signal has a batch, samples and parts")
    batch, samples, parts = (*x.shape, 1)[:3]
    _require_parts(r, parts)
    length = None if wanted is None else integer(r, wanted)
    if length is None and window is not None:
        length = r.shape(window, 1, "the window is a vector")[0]
    elif length is None:
        length = samples if wanted is None else data_dependent(r, at_most=samples)
    require_shape(r, window, (length,), "the window is as long as a frame")
    step = size(r, integer(r, stride))
    r.require((step >= 1) & (length >= 1), "the step and the length of a frame are positive")
    r.require(length <= samples, "a frame fits in the signal", (length, samples))
    frames = r.simplify((samples - length) // step + 1)
    r.assign(out, TensorType(x.dtype, (batch, frames, length // 2 + 1 if onesided else length, 2)))


@operator("BlackmanWindow", "HammingWindow", "HannWindow")
def window(r: Reporter, length: Tensor, out: Tensor, *, output_datatype: int) -> None:
    r.assign(out, TensorType(dtype_of(r, output_datatype), (size(r, integer(r, length)),)))


@operator("MelWeightMatrix")
def mel_weight_matrix(
    r: Reporter, bands: Tensor, length: Tensor, frequencies: Sequence[Tensor], out: Tensor, *, output_datatype: int
) -> None:
    for frequency in frequencies:
        scalar(r, frequency)
    shape = (size(r, integer(r, length)) // 2 + 1, size(r, integer(r, bands)))
    r.assign(out, TensorType(dtype_of(r, output_datatype), shape))
