"""PyTorch programs: saved ones, and live modules. Only a live one needs torch."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from relsolve.errors import InputError
from relsolve.frontend.checking import Assumptions, Shapes
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Result
from relsolve.torch.saved.inference import infer_saved

__all__ = ["infer"]


def infer(
    program: Any,
    inputs: Mapping[str, Any] | None = None,
    assume: Assumptions = (),
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    strict: bool = False,
    ladder: Ladder | str | None = None,
) -> Result:
    """The types, the contract and the diagnostics of a module, a function, an `ExportedProgram` or a `.pt2` file.

    `inputs` are `forward`'s arguments by name. A string is a type, any other value is passed as it is, and lists and
    dicts may hold both. With a saved program they are optional, and rename, tie or free the inputs' axes.
    """
    options: dict[str, Any] = {"dims": dims, "shapes": shapes, "strict": strict, "ladder": ladder}
    if isinstance(program, (str, PathLike)):
        return infer_saved(Path(program), inputs, assume, **options)
    if not callable(program):
        raise InputError(f"expected a module, a function, an ExportedProgram or a path, not {type(program).__name__}")

    import torch

    if isinstance(program, torch.export.ExportedProgram):
        with TemporaryFile() as archive:
            try:
                torch.export.save(program, archive)
            except Exception as error:
                raise InputError(f"torch can't save this program: {str(error).partition(chr(10))[0]}") from error
            return infer_saved(archive, inputs, assume, **options)

    from relsolve.torch.live import infer_live

    return infer_live(program, inputs, assume, **options)
