"""Reading a pickle as inert data. Nothing that it names is imported or called."""

from __future__ import annotations

import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any, ClassVar, Self

_MEMO_WRITES = ("PUT", "BINPUT", "LONG_BINPUT")


class Saved:
    """Stands for an object of the class, or a call of the function, that the pickle calls `name`."""

    name: ClassVar[str]
    log: ClassVar[list[Saved]]
    args: tuple[Any, ...]
    state: Any

    def __new__(cls, *args: Any) -> Self:
        self = super().__new__(cls)
        self.args, self.state = args, None
        cls.log.append(self)
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state[1] if isinstance(state, tuple) else state  # a class with slots has them second
        self.log.append(self)

    def __call__(self, *args: Any) -> Saved:
        """A class method is pickled as `getattr(cls, name)`, which is then called."""
        return type(self)(*self.args, *args)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self.log: list[Saved] = []

    def find_class(self, module: str, name: str) -> Callable[..., Saved]:
        module = "builtins" if module == "__builtin__" else module
        return type("Saved", (Saved,), {"name": f"{module}.{name}", "log": self.log})


def unpickled(data: bytes) -> tuple[Any, list[Saved]]:
    """What the pickle holds, and each `Saved` in it, after those that it is made of."""
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name in _MEMO_WRITES and (argument or 0) > len(data):  # the unpickler would make room for as many
            raise pickle.UnpicklingError("a reference is out of range")
    unpickler = _Unpickler(data)
    top = unpickler.load()
    return top, list(dict.fromkeys(reversed(unpickler.log)))[::-1]
