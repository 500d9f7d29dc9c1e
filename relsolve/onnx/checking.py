"""From a model to its result, allowing for declared types that may be stale."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from weakref import finalize

from onnx import ModelProto

from relsolve.dims import Condition
from relsolve.onnx.declared import check_declared, disputes
from relsolve.onnx.inference import Inference
from relsolve.onnx.lookups import without_lookups
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Result
from relsolve.words import listed


def check_model(
    model: ModelProto,
    origin: Path | None,
    assume: Sequence[Condition | str],
    ladder: Ladder | str | None,
    *,
    memo: bool = True,
    names: Sequence[str] = (),
) -> tuple[Inference, Result]:
    """What the file declares of an unknown operator's outputs gives types, but neither errors nor requirements."""
    inference = Inference(model, origin, assume, ladder, memo=memo, names=names)
    if not inference.trusted:
        return inference, _result(inference)
    wary = Inference(model, origin, assume, ladder, memo=memo, names=names, trusting=False)
    doubting = _result(wary)
    trusting = _result(inference, basis=doubting)
    disputed = disputes(inference, wary)
    if trusting.ok and not disputed:
        return inference, trusting
    values = listed([f"`{name}`" for name in dict.fromkeys(inference.trusted)], most=3)
    objections = [each for each in trusting.diagnostics if each.severity == "error"] or disputed[:1]
    return wary, doubting.with_diagnostics(
        error._replace(
            severity="warning",
            code="declared-shape",
            message=f"with the types that the file declares for unknown operators, {error.message}; see {values}",
        )
        for error in objections
        if doubting.ok
    )


def _result(inference: Inference, basis: Result | None = None) -> Result:
    inference.solver.solve()
    check_declared(inference)
    types = {str(name): known for name, known in inference.types.items() if name}
    outputs = [name for name in inference.output_names if name in types]
    result = Result(
        inference.solver,
        types,
        inference.inputs,
        outputs,
        inference.steps,
        optional_inputs=inference.defaulted,
        basis=basis,
        screen=without_lookups,
    )
    finalize(result, inference.release).atexit = False
    return result
