"""The `aten` dialect: PyTorch's operators, as they behave on the CPU.

Parameters have the names of the operator's schemas, with `x` for `self`, `input` or `A`; one rule serves every
overload. A rule has one output, which is a tuple if the operator returns several tensors or none.
"""

from . import (
    attention,
    choosing,
    creation,
    elementwise,
    flows,
    gradients,
    images,
    indexing,
    joining,
    layout,
    linear,
    losses,
    matrices,
    normalisation,
    ordering,
    random,
    recurrent,
    reductions,
    scalars,
    scattering,
    spectral,
    splitting,
    windows,
)

__all__ = [
    "attention",
    "choosing",
    "creation",
    "elementwise",
    "flows",
    "gradients",
    "images",
    "indexing",
    "joining",
    "layout",
    "linear",
    "losses",
    "matrices",
    "normalisation",
    "ordering",
    "random",
    "recurrent",
    "reductions",
    "scalars",
    "scattering",
    "spectral",
    "splitting",
    "windows",
]
