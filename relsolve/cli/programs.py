"""`check`, `infer` and `explain`."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relsolve.cli.failures import reason
from relsolve.cli.front_ends import FILE_HELP, Job, front_end_for, is_program, may_be_model
from relsolve.cli.outcomes import Outcome, as_json, as_text, shown, tally, unusable
from relsolve.cli.plugins import load_plugin
from relsolve.cli.sizes import by_name, dim_option, shape_option
from relsolve.cli.terminal import Progress, paint
from relsolve.cli.workers import each_file
from relsolve.errors import InputError
from relsolve.files import same_file, spare
from relsolve.words import printable

if TYPE_CHECKING:
    from relsolve.prover.ladder import Ladder
    from relsolve.result.result import Result


def result_of(args: argparse.Namespace, path: Path, ladder: Ladder | None = None) -> Result:
    """Check one file under the options of `add_options`. A `ladder` takes the place of `--prover`."""
    from relsolve.prover.ladder import Ladder

    spare([path, *args.plugin])
    front_end, output = front_end_for(path), getattr(args, "output", None)
    if output and any(same_file(output, plugin) for plugin in args.plugin):
        raise InputError(f"{output}: this file is a plugin; name another file to write")
    fold = getattr(args, "fold", False)
    if fold and not (output and may_be_model(path)):
        raise InputError("--fold is for an ONNX model, and needs -o")
    passes = getattr(args, "passes", ())
    if passes and not is_program(path):
        raise InputError("--pass is for a .rel program")
    if args.stats:
        from relsolve.lab.counting import counting

        front_end = counting()(front_end)
    options = {
        "assume": _prepared(args),
        "dims": by_name(args.dim, "--dim"),
        "shapes": by_name(args.shape, "--shape"),
        "strict": args.strict,
        "ladder": ladder or Ladder.named(args.prover),
    }
    return front_end(Job(path, output, options, args.fixed_defaults, args.portable, fold, passes))


def _prepared(args: argparse.Namespace) -> list[str]:
    """Load the plugins, and see that the assumptions can be read."""
    from relsolve.dims.parsing import names_in_condition

    for plugin in args.plugin:
        load_plugin(plugin)
    for text in args.assume:
        names_in_condition(text)
    return list(args.assume)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that every command on a program takes."""
    add = parser.add_argument
    add("--assume", action="append", default=[], metavar="COND", help="take this for granted")
    add("--dim", action="extend", default=[], type=dim_option, metavar="NAME=INT", help="give a dim a size")
    add("--shape", action="extend", default=[], type=shape_option, metavar="INPUT:1,n,_", help="give an input a shape")
    add("--fixed-defaults", action="store_true", help="an initializer that is also an input is a constant")
    add("--portable", action="store_true", help="the ONNX specification decides, and not onnxruntime")
    add("--strict", action="store_true", help="fail unless the assumptions imply the contract")
    add("--plugin", action="append", default=[], type=Path, metavar="FILE.py", help="load more relations")
    add("--prover", default="full", choices=("full", "algebra", "z3", "constants"), help="how to decide conditions")
    add("--stats", action="store_true", help="also show how much work solving took")
    add("--trace", type=Path, metavar="FILE", help="write each solver event here, as JSON Lines")
    add("--json", action="store_true", help="print each result as one line of JSON")


def add_commands(commands: Any) -> None:
    """Add the commands that read a program."""
    check = commands.add_parser("check", help="a program's signature, contract and diagnostics")
    check.add_argument("files", nargs="+", type=Path, metavar="FILE", help=FILE_HELP)
    check.add_argument("-j", "--jobs", type=int, metavar="N", help="how many files to check at once")
    check.set_defaults(run=_check)
    infer = commands.add_parser("infer", help="every value's type")
    infer.add_argument("file", type=Path, metavar="FILE", help=FILE_HELP)
    infer.add_argument("-o", "--output", type=Path, metavar="OUT", help="write the annotated model or program here")
    infer.add_argument("--fold", action="store_true", help="with -o, remove what an ONNX model computes from sizes")
    infer.add_argument(
        "--pass",
        action="append",
        default=[],
        dest="passes",
        choices=("checks", "canonical", "casts"),
        help="rewrite a .rel program first; may be repeated",
    )
    infer.set_defaults(run=partial(shown, _infer))
    explain = commands.add_parser("explain", help="why a value has its type, or why a dim is constrained")
    explain.add_argument("file", type=Path, metavar="FILE", help=FILE_HELP)
    explain.add_argument("name", metavar="NAME", help="a value, a dim or a node")
    explain.set_defaults(run=partial(shown, _explain))
    for parser in (check, infer, explain):
        add_options(parser)


def _check(args: argparse.Namespace) -> int:
    if args.jobs is not None and args.jobs < 1:
        raise InputError("--jobs must be at least 1")
    _prepared(args)  # a fault in the options is one error, not one for each file

    def died(path: Path) -> Outcome:
        return unusable(path, InputError(f"{path}: the process that read it died"), json=args.json)

    jobs = 1 if args.trace else args.jobs  # one process writes the trace
    statuses = []
    with Progress("files", len(args.files)) as progress:
        for outcome in each_file(partial(_check_file, args), args.files, jobs, died):
            progress.clear()
            statuses.append(outcome.show())
            progress.advance()
    if len(statuses) > 1 and not args.json:
        print(tally(statuses))
    return max(statuses)


def _check_file(args: argparse.Namespace, path: Path) -> Outcome:
    from relsolve.report.summary import summary

    try:
        result = result_of(args, path)
    except (InputError, OSError) as error:
        if len(args.files) > 1 and str(path) not in reason(error):
            error = InputError(f"{path}: {reason(error)}")
        return unusable(path, error, json=args.json)
    if args.json:
        return as_json(path, result, stats=args.stats)
    return as_text(result, summary(str(path), result, paint), stats=args.stats)


def _infer(args: argparse.Namespace) -> Outcome:
    result = result_of(args, args.file)
    if args.output and not args.json:
        complaint = "" if result.ok else f"{args.output} was not written"
        return as_text(result, [], stats=args.stats)._replace(complaint=complaint)
    texts = {known: str(known) for known in set(result.types.values())}
    types = {name: texts[known] for name, known in result.types.items()}
    if args.json:
        return as_json(args.file, result, stats=args.stats, types=types)
    lines = []
    for name, text in types.items():
        waiting = result.signatures[name].relations if name in result.signatures else ()
        lines += [f"{name}: {text}", *[f"  where {each}" for each in waiting]]
    return as_text(result, map(printable, lines), stats=args.stats)


def _explain(args: argparse.Namespace) -> Outcome:
    from relsolve.report.explanation import explain

    result = result_of(args, args.file)
    explanation = explain(result, args.name)
    if args.json:
        return as_json(args.file, result, stats=args.stats, explanation=explanation.record)
    return as_text(result, explanation.lines, warnings=False, stats=args.stats)
