"""`profile`, `diff` and `guard`."""

from __future__ import annotations

import argparse
import sys
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import relsolve
from relsolve.cli.failures import reason
from relsolve.cli.front_ends import FILE_HELP, stored_contract
from relsolve.cli.outcomes import Outcome, as_json, as_text, shown, unusable
from relsolve.cli.programs import add_options, result_of
from relsolve.cli.sizes import by_name, range_option
from relsolve.errors import ContractError, InputError
from relsolve.files import same_file, writing_report
from relsolve.words import printable

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract
    from relsolve.result.result import Result

_TOOLS = ("trtexec", "onnxruntime", "polygraphy", "openvino", "triton")


def add_commands(commands: Any) -> None:
    """Add the commands."""
    profile = commands.add_parser("profile", help="min, opt and max shapes that run")
    profile.add_argument("file", type=Path, metavar="FILE", help=FILE_HELP)
    add, spelling = profile.add_argument, "NAME=MIN[:OPT]:MAX"
    add("--range", action="extend", nargs="+", default=[], type=range_option, metavar=spelling, help="a dim's range")
    add("--format", choices=_TOOLS, help="print it for this tool")
    diff = commands.add_parser("diff", help="whether a new program runs on all that an old one did")
    diff.add_argument("old", type=Path, metavar="OLD", help=f"{FILE_HELP}; or a stored contract")
    diff.add_argument("file", type=Path, metavar="NEW", help="the new version")
    guard = commands.add_parser("guard", help="the contract as a Python module with no dependencies")
    guard.add_argument("file", type=Path, metavar="FILE", help=FILE_HELP)
    guard.add_argument("-o", "--output", dest="out", type=Path, metavar="OUT", help="write the module here")
    for parser, command in ((profile, _profile), (diff, _diff), (guard, _guard)):
        parser.set_defaults(run=partial(shown, command))
        add_options(parser)


def _failure(args: argparse.Namespace, result: Result) -> Outcome:
    """Standard output may be another tool's input, so as text the errors don't go there."""
    if args.json:
        return as_json(args.file, result, stats=args.stats)
    print(*as_text(result, [], warnings=False).lines, sep="\n", file=sys.stderr)
    return Outcome(1, [])


def _printed(args: argparse.Namespace, result: Result, text: str, remarks: list[str]) -> Outcome:
    for line in [*map(printable, remarks), *([str(result.stats)] if args.stats else [])]:
        print(line, file=sys.stderr)
    return Outcome(0, text.splitlines())


def _profile(args: argparse.Namespace) -> Outcome:
    from relsolve.types import Diagnostic

    result = result_of(args, args.file)
    if not result.ok:
        return _failure(args, result)
    ranges = by_name(chain(*args.range), "--range")
    try:
        profile = relsolve.profile(result, ranges, portable=args.format != "onnxruntime")
    except ContractError as error:
        return _failure(args, result.with_diagnostics([Diagnostic("error", "empty-range", reason(error))]))
    formatted = {"text": profile.format(args.format)} if args.format else {}
    if args.json:
        return as_json(args.file, result, stats=args.stats, **profile.to_json(), **formatted)
    if formatted:
        return _printed(args, result, formatted["text"], profile.notes)
    return as_text(result, str(profile).splitlines(), warnings=False, stats=args.stats)


def _diff(args: argparse.Namespace) -> Outcome:
    """Dims are named as the old program names them, and what holds of them is carried over by input and axis."""
    import json

    try:
        old = _compared(args, args.old)
    except (InputError, OSError) as error:
        return unusable(args.old, error, json=args.json)
    unsized = argparse.Namespace(**vars(args) | {"assume": [], "dim": [], "strict": False})
    new = old if same_file(args.old, args.file) else _compared(unsized, args.file)
    diff = relsolve.diff(old, new)
    stats = new.stats if args.stats and isinstance(new, relsolve.Result) else None
    if args.json:
        record = {"old": str(args.old), "new": str(args.file), **diff.to_json()}
        return Outcome(int(not diff.ok), [json.dumps(record | ({"stats": stats.to_json()} if stats else {}))])
    return Outcome(int(not diff.ok), [*str(diff).splitlines(), *([str(stats)] if stats else [])])


def _compared(args: argparse.Namespace, path: Path) -> Result | Contract:
    contract = stored_contract(path)
    if contract and (args.assume or args.dim or args.shape or args.strict):
        raise InputError(f"{path}: a stored contract takes no --assume, --dim, --shape or --strict")
    return contract or result_of(args, path)


class _UnwrittenError(Exception):
    """Leaves the block that writes a file, so that the file stays as it was."""


def _guard(args: argparse.Namespace) -> Outcome:
    with suppress(_UnwrittenError), writing_report(args.out) if args.out else nullcontext() as file:
        result = result_of(args, args.file)
        if not result.ok:
            raise _UnwrittenError
        source = relsolve.guard(result)
        if file:
            file.write(source.encode())
    if not result.ok:
        return _failure(args, result)
    if args.json:
        more = {"output": str(args.out)} if args.out else {"guard": source}
        return as_json(args.file, result, stats=args.stats, **more)
    return _printed(args, result, "" if args.out else source, [])
