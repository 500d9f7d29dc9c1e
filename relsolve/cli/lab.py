"""`graph`, `memory` and `smtlib`: other ways to look at a program."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import relsolve
from relsolve.cli.front_ends import FILE_HELP
from relsolve.cli.outcomes import Outcome, as_json, as_text, shown
from relsolve.cli.programs import add_options, result_of
from relsolve.errors import InputError
from relsolve.files import writing_report
from relsolve.words import listed, printable

if TYPE_CHECKING:
    from relsolve.dims import Dim
    from relsolve.result.result import Result

_LONGEST_FORMULA = 2000


def add_commands(commands: Any) -> None:
    """Add the commands."""
    graph = commands.add_parser("graph", help="draw or export a program's constraint graph")
    graph.add_argument("-o", "--output", dest="out", type=Path, metavar="OUT", help=".svg, .dot or .graphml")
    graph.add_argument("--around", metavar="NAME", help="only what bears on a value, a dim, a node, or `error`")
    memory = commands.add_parser("memory", help="formulas for a program's total and peak activation memory")
    memory.add_argument("--function", metavar="NAME", help="which function of a .rel program")
    smtlib = commands.add_parser("smtlib", help="a program's requirements as SMT-LIB 2")
    smtlib.add_argument("-o", "--output", dest="out", type=Path, metavar="OUT", help="write the script here")
    for parser, command in ((graph, _graph), (memory, _memory), (smtlib, _smtlib)):
        parser.add_argument("file", type=Path, metavar="FILE", help=FILE_HELP)
        parser.set_defaults(run=partial(shown, command))
        add_options(parser)


def _graph(args: argparse.Namespace) -> Outcome:
    from relsolve.lab.drawing import to_dot, writer_for

    if args.out is None:
        result = result_of(args, args.file)
        return _printed(args, result, "dot", to_dot(relsolve.constraint_graph(result, args.around)))
    writer = writer_for(args.out)
    return _exported(args, lambda result: writer(relsolve.constraint_graph(result, args.around)))


def _smtlib(args: argparse.Namespace) -> Outcome:
    if args.out is None:
        result = result_of(args, args.file)
        return _printed(args, result, "smtlib", result.smtlib())
    return _exported(args, lambda result: result.smtlib().encode())


def _printed(args: argparse.Namespace, result: Result, key: str, text: str) -> Outcome:
    """Nothing but the export goes to standard output, which another program may be reading."""
    if args.json:
        return as_json(args.file, result, stats=args.stats, **{key: text})
    if args.stats:
        raise InputError("--stats needs -o or --json here, since the export takes standard output")
    return Outcome(int(not result.ok), text.splitlines())


def _exported(args: argparse.Namespace, export: Callable[[Result], bytes]) -> Outcome:
    with writing_report(args.out) as file:
        result = result_of(args, args.file)
        file.write(export(result))
    if args.json:
        return as_json(args.file, result, stats=args.stats, output=str(args.out))
    return as_text(result, [], warnings=False, stats=args.stats)


def _amount(size: Dim, text: str) -> str:
    """A formula in bytes, or a number in the unit that suits it."""
    if len(text) > _LONGEST_FORMULA:
        start = text[:_LONGEST_FORMULA].rpartition(" + ")[0]
        return f"{start} ... ({len(text):,} characters; --json has them all, and --dim gives a number)"
    if not isinstance(size, int) or size < 1024:
        return f"{text} bytes"
    power = min((size.bit_length() - 1) // 10, 5)
    return f"{size / 1024**power:,.1f} {'KMGTP'[power - 1]}iB ({size:,} bytes)"


def _memory(args: argparse.Namespace) -> Outcome:
    result = result_of(args, args.file)
    record: dict[str, Any] = {}
    lines = []
    if result.ok:
        memory = relsolve.Memory(result, args.function)
        places = [step and str(step.span) for step in memory.peak_steps]
        total, peak = str(memory.total), str(memory.peak)
        record = {"total": total, "peak": peak, "peak_at": places, "unsized": memory.unsized}
        lines = [f"total     {_amount(memory.total, total)}", f"peak      {_amount(memory.peak, peak)}"]
        lines += [f"peak at   {listed([f'`{each}`' for each in places if each], 'or', 4)}"] * any(places)
        unsized = listed([f"`{name}`" for name in memory.unsized], most=4)
        lines += [f"left out  {unsized}, of unknown size"] * bool(unsized)
    if args.json:
        return as_json(args.file, result, stats=args.stats, memory=record or None)
    return as_text(result, map(printable, lines), warnings=False, stats=args.stats)
