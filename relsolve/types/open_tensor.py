"""An annotation that leaves some of a tensor's axes open."""

from __future__ import annotations

from typing import Any, Self

from relsolve.dims import show
from relsolve.types.compound import Compound
from relsolve.types.tensor import Shape, TensorType


class OpenTensor(Compound):
    """`float32[n, ..., d]`: any rank, with these first and last dims. No value has this type: see `filled`."""

    __slots__ = ()

    def __new__(cls, unranked: TensorType, first: Shape, last: Shape) -> Self:
        return cls.of(None, (unranked, first, last))

    def with_axes(self, shape: Shape) -> TensorType:
        """The tensor type whose open axes are those of `shape`, which has none if it is too short."""
        unranked, first, last = self._parts
        return TensorType(unranked.dtype, first + shape[len(first) : max(len(shape) - len(last), 0)] + last)

    def __repr__(self) -> str:
        unranked, first, last = self._parts
        return f"{repr(unranked).partition('[')[0]}[{', '.join([*map(show, first), '...', *map(show, last)])}]"


def filled(annotation: Any, actual: Any, unchecked: list[OpenTensor]) -> Any:
    """The annotation with the open axes that `actual` has. `unchecked` gets each tensor whose rank it doesn't tell."""
    if type(annotation) is OpenTensor:
        if isinstance(actual, TensorType) and isinstance(actual.shape, tuple):
            return annotation.with_axes(actual.shape)
        unchecked.append(annotation)
        return annotation.parts[0]
    if type(annotation) is tuple:
        others = actual if type(actual) is tuple and len(actual) == len(annotation) else [None] * len(annotation)
        return tuple([filled(*pair, unchecked) for pair in zip(annotation, others, strict=True)])
    if isinstance(annotation, Compound) and has_open_tensor(annotation):
        return annotation.with_parts(filled(annotation.parts, getattr(actual, "parts", None), unchecked))
    return annotation


def has_open_tensor(annotation: Any) -> bool:
    """Whether one is anywhere in a type, or in a tuple of them."""
    if isinstance(annotation, Compound):
        return type(annotation) is OpenTensor or has_open_tensor(annotation.parts)
    return type(annotation) is tuple and any(map(has_open_tensor, annotation))
