"""Reading Python's stack: where the program is, and what it would catch."""

from __future__ import annotations

import builtins
import dis
import os
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

import torch

_OURS = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_TORCH = os.path.dirname(torch.__file__) + os.sep
_CONTEXTLIB = os.path.join(sysconfig.get_path("stdlib"), "contextlib.py")
_BARE_EXCEPT = bytes([dis.opmap["PUSH_EXC_INFO"], 0, dis.opmap["POP_TOP"]])
_MATCH, _RAISE = dis.opmap["CHECK_EXC_MATCH"], dis.opmap["RAISE_VARARGS"]


@lru_cache(maxsize=4096)
def is_the_programs(file: str) -> bool:
    """Whether code in this file is the user's or a model library's."""
    return not file.startswith((_OURS, _TORCH, _CONTEXTLIB))


def is_ours(frame: FrameType) -> bool:
    """Whether it runs relsolve's code."""
    return frame.f_code.co_filename.startswith(_OURS)


def program_frames(frame: FrameType | None, last: FrameType | None) -> Iterator[FrameType]:
    """The program's own, from `frame` out to `last`."""
    while frame is not None and frame is not last:
        if is_the_programs(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def may_catch(frame: FrameType, kind: type[BaseException]) -> bool:
    """Whether the frame may be in a `try` with a handler for this. It errs towards "yes"."""
    code = frame.f_code
    if not code.co_exceptiontable:
        return False
    if _BARE_EXCEPT not in code.co_code:
        named = [frame.f_globals.get(name, getattr(builtins, name, None)) for name in code.co_names]
        if _MATCH not in code.co_code[::2] or not any(each in kind.__mro__ for each in named if type(each) is type):
            return False
    return any(each.start <= frame.f_lasti < each.end for each in dis.Bytecode(code).exception_entries)  # type: ignore[attr-defined]


class Site(NamedTuple):
    """The instruction that raised an exception."""

    code: CodeType
    offset: int
    kind: type[BaseException]

    @property
    def is_statement(self) -> bool:
        """Whether it is a `raise` or an `assert`."""
        return self.code.co_code[self.offset] == _RAISE


def entries(traceback: TracebackType | None) -> list[TracebackType]:
    """From the outermost in."""
    found = []
    while traceback:
        found.append(traceback)
        traceback = traceback.tb_next
    return found
