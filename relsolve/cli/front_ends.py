"""The front end for each kind of file. A new kind is a function and a row of `FRONT_ENDS`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from relsolve.errors import InputError
from relsolve.files import read_text, replacing, writing_report

if TYPE_CHECKING:
    from relsolve.contract.contract import Contract
    from relsolve.result.result import Result

_KEY_OF_A_CONTRACT = "recorded"


class Job(NamedTuple):
    """What a front end is asked to do. With `output`, it writes a well-typed program there, annotated.

    `options` are the keywords that every front end's `infer` takes.
    """

    path: Path
    output: Path | None
    options: dict[str, Any]
    fixed_defaults: bool = False
    portable: bool = False
    fold: bool = False
    passes: Sequence[str] = ()


def _model(job: Job) -> Result:
    from relsolve.onnx import infer

    if job.output and not may_be_model(job.output):
        raise InputError(f"{job.output}: this is not the name of an ONNX model; name another file to write")
    return infer(
        job.path,
        output=job.output,
        redeclare=False,
        fixed_defaults=job.fixed_defaults,
        portable=job.portable,
        fold=job.fold,
        **job.options,
    )


def _model_or_problem(job: Job) -> Result:
    """ONNX's JSON has a `graph` and no `version`; a problem has it the other way round."""
    text = read_text(job.path)
    if _has_key(text, "graph") and not _has_key(text, "version"):
        return _model(job)
    if _has_key(text, _KEY_OF_A_CONTRACT):
        raise InputError(f"{job.path}: this is a stored contract, which only `diff` takes; give the program itself")

    from relsolve.problems.solving import solve_problem

    if job.output:
        raise InputError(f"{job.path}: -o is for models and programs; `infer --json` lists a problem's types")
    return solve_problem(job.path, **job.options)


def stored_contract(path: Path) -> Contract | None:
    """The contract that `to_json` wrote, if that is what the file holds."""
    from relsolve.contract.contract import Contract

    if front_end_for(path) is not _model_or_problem or not _has_key(text := read_text(path), _KEY_OF_A_CONTRACT):
        return None
    try:
        return Contract.from_json(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _has_key(text: str, key: str) -> bool:
    import json

    try:
        document = json.loads(text) if f'"{key}"' in text else None
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and key in document


def _program(job: Job) -> Result:
    from relsolve.ir import infer

    result = infer(job.path, passes=job.passes, **job.options)
    if result.ok and not result.types:  # as a failed export leaves
        raise InputError(f"{job.path}: it defines no function")
    if job.output and result.ok:
        writing = replacing if is_program(job.output) else writing_report
        with writing(job.output) as stream:
            stream.write(result.text.encode())
    return result


def _saved_program(job: Job) -> Result:
    from relsolve.torch import infer

    if job.output:
        raise InputError(f"{job.path}: -o is for ONNX models and .rel programs; `infer --json` lists the types")
    return infer(job.path, **job.options)


FRONT_ENDS: dict[str, Callable[[Job], Result]] = {
    ".rel": _program,
    ".json": _model_or_problem,
    ".pt2": _saved_program,
}
FILE_HELP = f"an ONNX model, or a file that ends in {' or '.join(FRONT_ENDS)}"


def front_end_for(path: Path) -> Callable[[Job], Result]:
    """Any suffix that has no row, or none, means ONNX, as it does to `onnx.load`."""
    return FRONT_ENDS.get(path.suffix.lower(), _model)


def is_program(path: Path) -> bool:
    """Whether it is the name of a `.rel` program."""
    return front_end_for(path) is _program


def may_be_model(path: Path) -> bool:
    """Whether an ONNX model may have this name."""
    return front_end_for(path) in (_model, _model_or_problem)
