"""One value for what two paths give: any Python object that holds tensors and sizes."""

from __future__ import annotations

from typing import Any

import torch

from relsolve.torch.live.choices import Choice
from relsolve.torch.live.numbers import Real, Size, dim_of, integer, real
from relsolve.torch.live.private import held
from relsolve.torch.live.state import Content, PythonState, content, holders
from relsolve.torch.live.tensors import Made, Tensors
from relsolve.types import DType, TensorType


class Unlike(Exception):
    """The two objects differ in something that no formula can stand for."""


class Merger:
    """Merges into the first path's objects. It changes none until `writes` are carried out."""

    def __init__(self, choice: Choice, tensors: Tensors, state: PythonState) -> None:
        self._choice, self._tensors, self._older = choice, tensors, state.objects
        self._merged: dict[tuple[int, int], Any] = {}
        self._partners: dict[int, int] = {}
        self.writes: list[tuple[Any, Content]] = []

    def value(self, a: Any, b: Any) -> Any:
        """Raises `Unlike`."""
        if a is b:
            return a
        if (id(a), id(b)) not in self._merged:
            self._merged[id(a), id(b)] = self._distinct(a, b)
        return self._merged[id(a), id(b)]

    def contents(self, a: Content, b: Content) -> Content:
        """Those of a holder on each path."""
        if list(a) != list(b):
            raise Unlike
        return {key: self.value(each, b[key]) for key, each in a.items()}

    def _distinct(self, a: Any, b: Any) -> Any:
        kinds, run = {type(a), type(b)}, self._tensors.run
        if isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor):
            return self._tensor(a, b)
        if kinds <= {int, Size}:
            return integer(self._choice.dim(dim_of(a), dim_of(b)), run)  # type: ignore[arg-type]
        if Real in kinds and kinds <= {Real, float}:
            return a if len(kinds) == 1 and held(a) is held(b) else real(TensorType(DType.FLOAT64, ()), run)
        if len(kinds) > 1:
            raise Unlike
        if isinstance(a, (float, str, bytes, torch.device)) and a == b:
            return a
        if isinstance(a, tuple) and len(a) == len(b):
            items = list(map(self.value, a, b))
            return a._make(items) if hasattr(a, "_make") else type(a)(items)
        return self._object(a, b)

    def _object(self, a: Any, b: Any) -> Any:
        """Only objects that the paths made themselves can stand for each other, and only in pairs."""
        firsts, seconds = holders(a), holders(b)
        is_older = id(a) in self._older or id(b) in self._older
        if is_older or not firsts or isinstance(a, (set, torch.nn.Module)) or {id(a), id(b)} & self._partners.keys():
            raise Unlike
        self._partners[id(a)], self._partners[id(b)] = id(b), id(a)
        self._merged[id(a), id(b)] = a
        for first, second in zip(firsts, seconds, strict=True):
            self.writes.append((first, self.contents(content(first), content(second))))
        return a

    def _tensor(self, a: Any, b: Any) -> Any:
        tensors = self._tensors
        first, second = tensors.known(a), tensors.known(b)
        if first.stated.dtype is not second.stated.dtype or first.stated.rank != second.stated.rank:
            raise Unlike
        joined: Any = self._choice.type(first.type, second.type)
        layout = self._choice.layout(first, second, joined.shape)
        known = tensors.value(joined, layout, tuple(dict.fromkeys(first.allocations + second.allocations)))
        tensors.log.append(Made("if", tensors.run.span(), (first, second), (known,)))
        return tensors.tensor(known)
