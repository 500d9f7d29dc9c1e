"""Standing in for `int`, `len` and the like, which must return real numbers, in the files that call them on sizes."""

from __future__ import annotations

import linecache
import math
import re
from collections.abc import Callable
from types import BuiltinFunctionType, FrameType, SimpleNamespace
from typing import Any

import torch

from relsolve.torch.live.private import Hollow

_ABSENT = object()
_SYMBOLIC = (torch.SymInt, torch.SymFloat)
_OF_ONE_FLOAT = ("sqrt", "log", "log2", "log10", "log1p", "exp", "sin", "cos", "tan", "tanh", "atan")


class _Impostor(type):
    """A class that answers for the built-in one that it derives from."""

    def __instancecheck__(cls, item: Any) -> bool:
        return isinstance(item, cls.__mro__[1])

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, cls.__mro__[1])

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.__mro__[1]

    def __hash__(cls) -> int:
        return hash(cls.__mro__[1])


def _unwrapped(item: Any) -> Any:
    return item.item() if isinstance(item, torch.Tensor) else item


class _Int(int, metaclass=_Impostor):
    def __new__(cls, item: Any = 0, *args: Any, **kwargs: Any) -> Any:
        item = _unwrapped(item)
        return math.trunc(item) if isinstance(item, _SYMBOLIC) else int(item, *args, **kwargs)


class _Float(float, metaclass=_Impostor):
    def __new__(cls, item: Any = 0.0) -> Any:
        item = _unwrapped(item)
        return item * 1.0 if isinstance(item, _SYMBOLIC) else float(item)


def _len(item: Any) -> Any:
    return item.shape[0] if isinstance(item, Hollow) and item.dim() else len(item)


def _of_floats(name: str) -> Callable[..., Any]:
    def function(item: Any, *base: Any) -> Any:
        if not isinstance(item, _SYMBOLIC):
            return getattr(math, name)(item, *base)
        result = (item * 1.0).apply(name)
        return result / math.log(*base) if base else result

    return function


_BUILTINS = {"int": _Int, "float": _Float, "len": _len}
_MATH = {name: _of_floats(name) for name in _OF_ONE_FLOAT} | {"pow": lambda base, exponent: (base * 1.0) ** exponent}


class Shadows:
    """Globals that are set for the length of a run. They do to ordinary numbers what the originals do."""

    def __init__(self) -> None:
        self._hidden: list[tuple[dict[str, Any], str, Any]] = []

    def cast(self, frame: FrameType) -> bool:
        """Shadow what this function may have called; false if nothing is left to."""
        namespace, before = frame.f_globals, len(self._hidden)
        for name in frame.f_code.co_names:
            value = namespace.get(name, _ABSENT)
            if value is _ABSENT and name in _BUILTINS and not _is_told_by_identity(name, frame):
                stand_in: Any = _BUILTINS[name]
            elif value is math:
                stand_in = SimpleNamespace(**vars(math) | _MATH)
            elif isinstance(value, BuiltinFunctionType) and value.__module__ == "math" and value.__name__ in _MATH:
                stand_in = _MATH[value.__name__]
            else:
                continue
            self._hidden.append((namespace, name, value))
            namespace[name] = stand_in
        return len(self._hidden) > before

    def lift(self) -> None:
        """Put the originals back."""
        while self._hidden:
            namespace, name, value = self._hidden.pop()
            if value is _ABSENT:
                namespace.pop(name, None)
            else:
                namespace[name] = value


def _is_told_by_identity(name: str, frame: FrameType) -> bool:
    """`type(x) is int` is the one thing that an impostor gets wrong."""
    source = "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
    return re.search(rf"\bis\s+(not\s+)?{name}\b", source) is not None
