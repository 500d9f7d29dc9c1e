"""What a command has to say of one file, as plain data that a worker can hand back."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from relsolve.cli.failures import UNUSABLE, complain, reason
from relsolve.cli.terminal import paint
from relsolve.errors import InputError

if TYPE_CHECKING:
    from relsolve.result.result import Result


class Outcome(NamedTuple):
    """The exit status, the lines for standard output, and one for standard error, with the source that it cites."""

    status: int
    lines: Sequence[str]
    complaint: str = ""
    excerpt: Sequence[str] = ()

    def show(self) -> int:
        """Print it; return the status."""
        if self.lines:
            print("\n".join(self.lines), flush=True)
        if self.complaint:
            complain(InputError(self.complaint))
        for line in self.excerpt:
            print(f"  {line}", file=sys.stderr)
        return self.status


def as_text(result: Result, lines: Iterable[str], *, warnings: bool = True, stats: bool = False) -> Outcome:
    """The lines, then the diagnostics, then any statistics."""
    from relsolve.report.summary import diagnostics_text

    kept = [each for each in result.diagnostics if warnings or each.severity == "error"]
    lines = [*lines, *diagnostics_text(kept, result.source, paint)]
    return Outcome(int(not result.ok), [*lines, str(result.stats)] if stats else lines)


def as_json(path: Path, result: Result, *, stats: bool = False, **more: Any) -> Outcome:
    """One line that has the whole result."""
    from relsolve.report.records import result_record

    record = result_record(result) | more
    return Outcome(int(not result.ok), [_line(path, record | {"stats": result.stats.to_json()} if stats else record)])


def unusable(path: Path, error: Exception, *, json: bool) -> Outcome:
    """One line on standard error; with `json`, one on standard output too, so that each file still has its line."""
    from relsolve.report.source import SourceError, underlined

    node = str(error.span) if isinstance(error, SourceError) else ""
    excerpt = underlined(error.span, error.source) if isinstance(error, SourceError) else []
    diagnostic = {"severity": "error", "code": "unusable-input", "message": reason(error), "node": node}
    record = {"ok": False, "error": reason(error), "requires": [], "diagnostics": [diagnostic]}
    return Outcome(UNUSABLE, [_line(path, record)] if json else [], reason(error), excerpt)


def shown(command: Callable[[argparse.Namespace], Outcome], args: argparse.Namespace) -> int:
    """Run a command on `args.file`, print its outcome, and return the status."""
    try:
        return command(args).show()
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:
        return unusable(args.file, error, json=args.json).show()


def _line(path: Path, record: dict[str, Any]) -> str:
    import json

    return json.dumps({"file": str(path), **record})


def tally(statuses: Sequence[int]) -> str:
    """`5 files: 3 ok, 2 failed`."""
    counts = [
        f"{count} {word}"
        for status, word in enumerate(("ok", "failed", "unusable"))
        if (count := statuses.count(status))
    ]
    return f"{len(statuses)} files: {', '.join(counts)}"
