"""The `tensor` dialect: the Array API standard's functions. Where it leaves a choice, NumPy decides."""

from . import (
    creation,
    elementwise,
    fft,
    indexing,
    linalg,
    linear,
    manipulation,
    reductions,
    searching,
    subscripts,
    windows,
)

__all__ = [
    "creation",
    "elementwise",
    "fft",
    "indexing",
    "linalg",
    "linear",
    "manipulation",
    "reductions",
    "searching",
    "subscripts",
    "windows",
]
