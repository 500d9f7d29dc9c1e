"""Reading and writing users' files. A program is written with `replacing`, and anything else with `writing_report`."""

from __future__ import annotations

import io
import os
import re
import signal
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from relsolve.errors import InputError

MAX_TEXT_FILE = 256 << 20

_PROGRAM_SUFFIXES = ".onnx .pb .onnxtxt .onnxtext .onnxjson .textproto .txtpb .pbtxt .prototxt .rel .pt2"
_BINARY = rb"[\x00-\x08\x0e-\x1a\xf8-\xff]"
_KEY_OF_A_PROGRAM = rb'"(version|types|applications|ir_version|irVersion|graph)"\s*:'
_HEAD = 1 << 16


class _Report:
    """A file that is being written. It `is_needed` once the same work has read or written it too."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_needed = path, False


_reports: ContextVar[tuple[_Report, ...]] = ContextVar("reports", default=())


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Report the system's errors at `path`: they may name a draft, or no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def read_text(path: Path) -> str:
    """The UTF-8 text of a file, less any byte-order mark, with each line ending as a newline."""
    spare([path])
    if path.stat().st_size > MAX_TEXT_FILE:
        raise InputError(f"{path}: a text file may have at most {MAX_TEXT_FILE >> 20} MB")
    try:
        with naming(path):
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start})") from None


def same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe or where the process prints, which can be written to but not replaced."""
    return path.exists() and (not path.is_file() or _standard_stream(path) is not None)


def _standard_stream(path: Path) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


class _File(io.FileIO):
    """Names `path` when a write fails, wherever in the caller's block that happens."""

    path: Path

    def write(self, data: Any) -> int:
        with naming(self.path):
            return super().write(data)


def _opened(file: Path | int, mode: str, path: Path) -> BinaryIO:
    with naming(path):
        raw = _File(file, mode)
    raw.path = path
    return io.BufferedWriter(raw)


class Drafts:
    """Files that take their places, in the order written, only once all of them are whole."""

    def __init__(self) -> None:
        self._paths: dict[Path, Path] = {}

    @contextmanager
    def open(self, path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
        """A draft of `path`, with the permissions of `like`, or else of the file that it replaces."""
        if is_stream(path):
            descriptor = _standard_stream(path)
            with _opened(path if descriptor is None else os.dup(descriptor), "w", path) as stream:
                yield stream
            return
        spare([path])
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise InputError(f"{path}: no such folder")
        draft = folder / f".relsolve-{os.urandom(6).hex()}"
        self._paths[draft] = path
        with _opened(draft, "x", path) as stream:
            with naming(path), suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE((like or path).stat().st_mode))
            yield stream
            with naming(path):
                stream.flush()
                os.fsync(stream.fileno())

    def _commit(self) -> None:
        for draft, path in self._paths.items():
            with naming(path):
                draft.replace(os.path.realpath(path))

    def _discard(self) -> None:
        for draft in list(self._paths):
            with suppress(OSError):
                draft.unlink()


_unfinished: dict[Drafts, int] = {}  # with the process that owns them, since a forked child inherits this


def _terminate(number: int, _: object) -> None:
    for drafts, process in list(_unfinished.items()):
        if process == os.getpid():
            drafts._discard()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def drafting() -> Iterator[Drafts]:
    """Drafts that are put in place when the block ends, and removed if it fails or the process is told to end."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = []
    with suppress(ValueError):  # only the main thread may handle signals
        for number in endings:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, _terminate)
                handled.append(number)
    _unfinished[drafts := Drafts()] = os.getpid()
    try:
        yield drafts
        drafts._commit()
    finally:
        drafts._discard()
        del _unfinished[drafts]
        for number in handled:
            if signal.getsignal(number) is _terminate:
                signal.signal(number, signal.SIG_DFL)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it has been written whole."""
    with drafting() as drafts, drafts.open(path) as stream:
        yield stream


@contextmanager
def writing_report(path: Path) -> Iterator[BinaryIO]:
    """As `replacing`, but never in the place of a program, of weights, or of a file that the block reads or writes.

    So do the work that the report is about inside the block.
    """
    if not is_stream(path) and (reason := _why_kept(path)):
        raise InputError(f"{path}: {reason}; name another file to write")
    with replacing(path) as stream:
        report = _Report(path)
        token = _reports.set(_reports.get() if is_stream(path) else (*_reports.get(), report))
        try:
            yield stream
        finally:
            _reports.reset(token)
        if report.is_needed:
            raise InputError(f"{path}: this file is also an input or another output; name another file to write")


def spare(paths: Iterable[Path]) -> None:
    """Keep the reports that are being written from replacing these files. If there are none, `paths` is not read."""
    if reports := _reports.get():
        for path in paths:
            for report in reports:
                report.is_needed |= same_file(report.path, path)


def _why_kept(path: Path) -> str | None:
    suffixes = {path.suffix.lower(), Path(os.path.realpath(path)).suffix.lower()}
    if not suffixes.isdisjoint(_PROGRAM_SUFFIXES.split()):
        return "this is the name of a model or a program"
    if not path.exists():
        return None
    with naming(path), path.open("rb") as stream:
        head = stream.read(_HEAD)
    if re.search(_BINARY, head):
        return "this file is not text, so it may be a model or weights"
    if ".json" in suffixes and re.search(_KEY_OF_A_PROGRAM, head):
        return "this file holds a model or a problem"
    return None
