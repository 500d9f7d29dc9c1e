"""The command line: arguments in, text or JSON out."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NoReturn

import relsolve
from relsolve.cli import deploy, lab, programs, prove
from relsolve.cli.failures import UNUSABLE, complain
from relsolve.errors import InputError
from relsolve.files import spare

_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"relsolve {version('relsolve')}")
        parser.exit()


def _tune_process() -> None:
    """Most of a check is importing, which makes many objects and no garbage, and nothing here multiplies matrices."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _inputs(args: argparse.Namespace) -> Iterator[Path]:
    """The files that the command names to read, even if it stops before it gets to them."""
    yield from args.files if "files" in args else [args.file]
    yield from [args.old] if "old" in args else []
    yield from args.plugin


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command; return its exit status. Without `argv`, the command is all that this process does."""
    if argv is None:
        _tune_process()
    parser = _Parser(
        prog="relsolve",
        description="Infer and prove the types of tensor programs.",
        epilog="Exit status: 0 well typed, or proved; 1 ill typed, or not proved; 2 unusable input.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    programs.add_commands(commands)
    prove.add_commands(commands)
    deploy.add_commands(commands)
    lab.add_commands(commands)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parser.parse_args(argv)
        with relsolve.tracing(args.trace) if getattr(args, "trace", None) else nullcontext():
            spare(_inputs(args))
            status: int = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails again
        return _PIPE_CLOSED
    except (InputError, OSError) as error:
        complain(error)
        return UNUSABLE
    except KeyboardInterrupt:
        return _INTERRUPTED
