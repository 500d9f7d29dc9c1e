"""From a model to its result, allowing for declared types that may be stale."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from weakref import finalize

from onnx import ModelProto

from relsolve.onnx.declared import check_declared, disputes
from relsolve.onnx.defaults import advice_on_defaults
from relsolve.onnx.inference import Inference, Reading
from relsolve.onnx.reading import deciding_elements, label_warnings, when_read, with_true_labels
from relsolve.onnx.wiring import wiring_of
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Result
from relsolve.words import listed


def first_reading(
    model: ModelProto, origin: Path | None, ladder: Ladder | str | None, *, memo: bool = True, portable: bool = False
) -> Inference:
    """The model without assumptions, with mistaken labels corrected, and names only for the elements that decide."""
    inference = with_true_labels(Inference(model, origin, (), ladder, memo=memo, reading=Reading(portable=portable)))
    deciding = deciding_elements(inference) if inference.labels.elements else frozenset()
    if len(deciding) < len(inference.labels.elements):
        plainer = inference.again(elements=deciding)
        # An element may cancel out, as in `abs(k) >= 0`, only while it has a name.
        if len(plainer.solver.opaque_causes) <= len(inference.solver.opaque_causes):
            inference.release()
            return plainer
        plainer.release()
    inference.reading = inference.reading._replace(elements=frozenset(inference.labels.elements))
    return inference


def judge(inference: Inference) -> tuple[Inference, Result]:
    """What the file declares of an unknown operator's outputs gives types, but neither errors nor requirements."""
    if not inference.trusted:
        return inference, _result(inference)
    wary = inference.under(inference.solver.assumptions, trusting=False)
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
    inference.solver.diagnostics += [*label_warnings(inference), *advice_on_defaults(inference)]
    types = {str(name): known for name, known in inference.types.items() if name}
    outputs = [name for name in inference.output_names if name in types]
    result = Result(
        inference.solver,
        types,
        inference.inputs,
        outputs,
        inference.steps,
        optional_inputs=inference.defaulted,
        read_if=when_read(inference),
        basis=basis,
        wiring=partial(wiring_of, inference),
        by_specification=partial(_by_specification, inference) if inference.solver.has_tolerated else None,
    )
    finalize(result, inference.release).atexit = False
    return result


def _by_specification(inference: Inference) -> Result:
    return judge(inference.under(inference.solver.assumptions, portable=True))[1]
