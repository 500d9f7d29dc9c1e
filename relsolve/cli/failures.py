"""Input that can't be used."""

import sys

from relsolve.cli.terminal import paint
from relsolve.words import printable

UNUSABLE = 2


def reason(error: Exception) -> str:
    """One line that names the cause."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return printable(f"{error.filename}: {error.strerror.lower()}")
    return printable(str(error))


def complain(error: Exception) -> None:
    """Say on standard error why the input can't be used."""
    print(f"relsolve: {paint('error:', 'red', sys.stderr)} {reason(error)}", file=sys.stderr)
