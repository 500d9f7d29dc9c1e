"""`prove`, `simplify` and `bounds`."""

from __future__ import annotations

import argparse
import sys
from codecs import BOM_UTF8
from math import inf
from typing import TYPE_CHECKING, Any, BinaryIO

import relsolve
from relsolve.cli.failures import UNUSABLE, complain, reason
from relsolve.cli.terminal import Progress, paint
from relsolve.errors import InputError
from relsolve.words import printable

if TYPE_CHECKING:
    from collections.abc import Iterator

_LONGEST_LINE = 4 << 20
_COLOURS = {"proved": "green", "refuted": "red", "contingent": "yellow", "unknown": "yellow"}


def add_commands(commands: Any) -> None:
    """Add the commands that need no program."""
    prove = commands.add_parser("prove", help="prove or refute a claim about dims or shapes")
    source = prove.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "claim", nargs="?", metavar="CLAIM", help="such as 'h*(d//h) == d' or 'reshapes([a, b], [a*b])'"
    )
    source.add_argument("--file", help="JSON Lines with the keys claim, assume and ints; - is standard input")
    prove.add_argument("--smtlib", action="store_true", help="print the claim as SMT-LIB 2, and don't decide it")
    prove.set_defaults(run=_prove)
    simplify = commands.add_parser("simplify", help="the shortest form of a dim or a condition")
    simplify.add_argument("expression", metavar="EXPR")
    simplify.set_defaults(run=_simplify)
    bounds = commands.add_parser("bounds", help="the least and the greatest value of a dim")
    bounds.add_argument("expression", metavar="EXPR")
    bounds.set_defaults(run=_bounds)
    for parser in (prove, simplify, bounds):
        parser.add_argument("--assume", action="append", default=[], metavar="COND", help="take this for granted")
        parser.add_argument("--int", action="append", default=[], metavar="NAME", help="this name may be negative")
        parser.add_argument("--prover", default="full", metavar="SETTING", help="full, algebra, z3 or constants")
        parser.add_argument("--budget", type=int, metavar="WORK", help="the most work for each step of the prover")
        parser.add_argument("--json", action="store_true", help="print each result as one line of JSON")


def _prover(args: argparse.Namespace) -> relsolve.Prover:
    return relsolve.Prover(args.assume, args.int, ladder=args.prover, budget=args.budget)


def _print_json(data: dict[str, Any]) -> None:
    import json

    print(json.dumps(data), flush=True)


def _headline(proof: relsolve.Proof) -> str:
    return f"{paint(proof.verdict, _COLOURS[proof.verdict])}: {printable(proof.claim)}"


def _prove(args: argparse.Namespace) -> int:
    if args.file is not None:
        if args.smtlib:
            raise InputError("--smtlib takes one claim, not --file")
        _prover(args)  # a fault in the options is one error, not one for each line
        if args.file == "-":
            return _prove_lines(sys.stdin.buffer, args)
        with open(args.file, "rb") as stream:
            return _prove_lines(stream, args)
    if args.smtlib:
        script = _prover(args).smtlib(args.claim)
        if args.json:
            _print_json({"claim": args.claim, "smtlib": script})
        else:
            print(script, end="")
        return 0
    proof = _prover(args).prove(args.claim)
    if args.json:
        _print_json(proof.to_json())
    else:
        print(_headline(proof), *map(printable, proof.evidence()), sep="\n  ")
    return 0 if proof else 1


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Each line, cut short just past the limit."""
    while line := stream.readline(_LONGEST_LINE + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = stream.readline(_LONGEST_LINE)


def _record(line: bytes) -> dict[str, Any]:
    import json

    if len(line) > _LONGEST_LINE:
        raise InputError(f"a line may have at most {_LONGEST_LINE >> 20} MB")
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {getattr(error, 'msg', error)}") from None
    if not isinstance(record, dict) or not isinstance(record.get("claim"), str):
        raise InputError('expected an object whose "claim" is a string')
    for key in ("assume", "ints"):
        texts = record.setdefault(key, [])
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise InputError(f'expected a list of strings for "{key}"')
    return record


def _prove_lines(stream: BinaryIO, args: argparse.Namespace) -> int:
    status, is_empty = 0, True
    with Progress("claims") as progress:
        for number, line in enumerate(_lines(stream), 1):
            if number == 1 and b"\0" in line:
                raise InputError(f"{args.file}: this is UTF-16 or binary; save it as UTF-8 text")
            if len(line) <= _LONGEST_LINE and not line.removeprefix(BOM_UTF8).strip():
                continue
            is_empty = False
            try:
                record = _record(line)
                assume, ints = args.assume + record["assume"], args.int + record["ints"]
                proof = relsolve.prove(record["claim"], assume, ints, ladder=args.prover, budget=args.budget)
                label = {"id": record["id"]} if isinstance(record.get("id"), (str, int)) else {}
                result = {"line": number, **label, **proof.to_json()} if args.json else None
            except InputError as error:
                status = UNUSABLE
                progress.clear()
                complain(InputError(f"{args.file}, line {number}: {error}"))
                if args.json:
                    _print_json({"line": number, "error": reason(error)})
            else:
                status = max(status, 0 if proof else 1)
                progress.clear()
                if result:
                    _print_json(result)
                else:
                    note = f" ({printable(str(proof.undefined))})" if proof.undefined else ""
                    print(f"{number}: {_headline(proof)}{note}", flush=True)
            progress.advance()
    if is_empty:  # status 0 would say that something was proved
        raise InputError(f"{args.file}: it holds no claim")
    return status


def _report(args: argparse.Namespace, prover: relsolve.Prover, text: str, data: dict[str, Any]) -> int:
    undefined = prover.undefined(args.expression)
    if args.json:
        _print_json({"expression": args.expression, **data, "undefined": undefined and undefined._asdict()})
        return 0
    print(printable(text))
    if undefined:
        print(f"relsolve: {paint('warning:', 'yellow', sys.stderr)} {printable(str(undefined))}", file=sys.stderr)
    return 0


def _simplify(args: argparse.Namespace) -> int:
    prover = _prover(args)
    simplest = str(prover.simplify(args.expression))
    return _report(args, prover, simplest, {"simplified": simplest})


def _bounds(args: argparse.Namespace) -> int:
    prover = _prover(args)
    low, high = prover.bounds(args.expression)
    data = {"low": None if low == -inf else low, "high": None if high == inf else high}
    return _report(args, prover, f"[{low}, {high}]", data)
