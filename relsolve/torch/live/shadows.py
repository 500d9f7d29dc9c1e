"""Standing in for `int`, `len` and the like, which must return real numbers, in the files that call them on sizes."""

from __future__ import annotations

import builtins
import linecache
import math
import re
from collections.abc import Callable
from types import BuiltinFunctionType, FrameType, SimpleNamespace
from typing import Any

import torch

from relsolve.torch.live.leftovers import CACHED_FUNCTION
from relsolve.torch.live.private import SYMBOLIC, Hollow
from relsolve.torch.live.state import Attribute, Content, Global, content, fill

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
        return math.trunc(item) if isinstance(item, SYMBOLIC) else int(item, *args, **kwargs)


class _Float(float, metaclass=_Impostor):
    def __new__(cls, item: Any = 0.0) -> Any:
        item = _unwrapped(item)
        return item * 1.0 if isinstance(item, SYMBOLIC) else float(item)


def _len(item: Any) -> Any:
    return item.shape[0] if isinstance(item, Hollow) and item.dim() else len(item)


def _of_floats(name: str) -> Callable[..., Any]:
    def function(item: Any, *base: Any) -> Any:
        if not isinstance(item, SYMBOLIC):
            return getattr(math, name)(item, *base)
        if (name == "sqrt" and item < 0) or (name in ("log", "log2", "log10") and item <= 0):
            raise ValueError("math domain error")
        result = (item * 1.0).apply(name)
        return result / math.log(*base) if base else result

    return function


_MATH = {name: _of_floats(name) for name in _OF_ONE_FLOAT}
_MATH["pow"] = lambda base, exponent: (base * 1.0) ** exponent
_MATH["isqrt"] = lambda item: math.trunc(_MATH["sqrt"](item)) if isinstance(item, torch.SymInt) else math.isqrt(item)


class Shadows:
    """Names that are bound anew for the length of a run. To ordinary numbers they do what the originals do."""

    def __init__(self) -> None:
        self._hidden: list[tuple[Attribute | Global, Content, Any]] = []

    def cast(self, frame: FrameType) -> bool:
        """Shadow what this function may have called; false if nothing is left to."""
        before, owner = len(self._hidden), frame.f_locals.get("self")
        for name in frame.f_code.co_names:
            holders: list[Attribute | Global] = [Global(frame.f_globals, name)]
            holders += [Attribute(each, name) for each in (owner, *type(owner).__mro__) if _has_own(each, name)][:1]
            for holder in holders:
                old = content(holder)
                value = old[0] if old else vars(builtins).get(name)
                if (stand_in := _stand_in(value, frame)) is not None:
                    self._hidden.append((holder, old, stand_in))
        self.renew()
        return len(self._hidden) > before

    def renew(self) -> None:
        """Bind them again, after the program's state has been put back."""
        for holder, _, stand_in in self._hidden:
            fill(holder, {0: stand_in})

    def lift(self) -> None:
        """Put the originals back."""
        while self._hidden:
            holder, old, _ = self._hidden.pop()
            fill(holder, old)


def _has_own(owner: Any, name: str) -> bool:
    """A static method reads as its function, and so couldn't be put back."""
    own = getattr(owner, "__dict__", {})
    return name in own and not isinstance(own[name], (staticmethod, classmethod))


def _stand_in(value: Any, frame: FrameType) -> Any:
    if value is int or value is float:
        return None if _is_told_by_identity(value.__name__, frame) else _Int if value is int else _Float
    if value is math:
        return SimpleNamespace(**vars(math) | _MATH)
    if type(value) is BuiltinFunctionType:
        return _len if value is len else _MATH.get(value.__name__) if value.__module__ == "math" else None
    return value.__wrapped__ if type(value) is CACHED_FUNCTION else None  # which would hash a size


def _is_told_by_identity(name: str, frame: FrameType) -> bool:
    """`type(x) is int` is the one thing that an impostor gets wrong."""
    source = "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
    return re.search(rf"\bis\s+(not\s+)?{name}\b", source) is not None
