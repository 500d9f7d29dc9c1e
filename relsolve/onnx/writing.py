"""Annotating a model so that it stays the same model.

A runtime believes written types: it folds them, plans memory by them, and checks them even in code that never runs.
So they rely only on what the written inputs say, and what a runtime would then trip over is taken out.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from onnx import NodeProto

from relsolve.onnx.annotating import Annotator, forget_dims
from relsolve.onnx.avoiding import avoid_faults
from relsolve.onnx.declared import disputes
from relsolve.onnx.defaults import outputs_right_by_default
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.loading import FRAGILE
from relsolve.onnx.pruning import BRANCHES_MAY_DIFFER, prune
from relsolve.onnx.scopes import graph_of, inside, nesting_nodes, typed_graphs
from relsolve.onnx.structure import names_read
from relsolve.types import Span, TensorType


def write_types(inference: Inference, *, fold: bool = False) -> None:
    """Change the inference's model in place. Its result, if it has one, stays as it is."""
    for dim, name in inference.fed.unnamed:
        dim.dim_param = name
    has_trusted = bool(inference.trusted)
    if has_trusted:
        _fill_in(inference)
    leans = has_trusted or inference.solver.assumptions or inference.presumes_iterations or inference.reading.portable
    if fold and not leans and not inference.attribute_graphs:
        _folds(inference)
    is_written = not (leans or fold) and _written(inference, overrides=True, fold=False)
    while not is_written:
        again = inference.for_writing(names_all=fold)
        is_written = _written(again, overrides=not has_trusted, fold=fold)
        again.release()


def _fill_in(inference: Inference) -> None:
    """What follows from the declared types of unknown operators is written only where the file says nothing."""
    trusting, wary = inference.for_writing(trusting=True), inference.for_writing()
    if trusting.solver.solve() and not disputes(trusting, wary):
        annotator = Annotator(trusting, overrides=False)
        for frame, sure in zip(trusting.main.walk(), wary.main.walk(), strict=False):
            if frame.graph is not sure.graph:  # trust has decided a branch
                break
            annotator.fill(frame, sure)
    trusting.release()
    wary.release()


def _written(inference: Inference, *, overrides: bool, fold: bool) -> bool:
    """Write the types, unless nodes have to change first."""
    snapshot = inference.solver.snapshot() if inference.attribute_graphs else None
    is_final = not ((fold and _folds(inference)) or prune(inference) or avoid_faults(inference))
    if is_final:
        _withhold_all(inference)
        _annotate(Annotator(inference, overrides=overrides), inference.main, keeps_ranks=True)
    if snapshot:
        inference.solver.rollback(snapshot)
    return is_final


def _folds(inference: Inference) -> bool:
    """A fold changes what is computed, so it can't rely on a proviso."""
    from relsolve.onnx.folding import fold_sizes

    exact = inference.for_writing(exact=True) if inference.solver.provisos else inference
    _withhold_all(exact)
    changed = prune(exact, harmless_too=True) or fold_sizes(exact)
    if exact is not inference:
        exact.release()
    return changed


def _annotate(annotator: Annotator, frame: Frame, *, keeps_ranks: bool) -> None:
    annotator.write(frame, keeps_ranks=keeps_ranks)
    for node in nesting_nodes(frame):
        for inner in typed_graphs(frame, node):
            with inside(frame, inner) as can_run:
                if not can_run:
                    forget_dims(graph_of(inner))
                elif frame.undescribed.isdisjoint(node.output):
                    annotator.write_inputs(inner, first=2 * (node.op_type == "Loop"))
                    _annotate(annotator, inner, keeps_ranks=node.op_type == "Scan")


def _withhold_all(inference: Inference) -> None:
    main = inference.main
    main.undescribed.update(outputs_right_by_default(inference))
    if fragile := {each.span for each in inference.solver.diagnostics if each.code == FRAGILE}:
        _withhold(main, partial(_is_at, fragile))
    if inference.attribute_graphs and main.opsets.get("", BRANCHES_MAY_DIFFER) < BRANCHES_MAY_DIFFER:
        _withhold(main, _is_uneven_if)


def _withhold(frame: Frame, trips: Callable[[Frame, NodeProto], bool]) -> bool:
    """Leave undescribed all that feeds a node whose types a runtime `trips` over; true if there is one."""
    feeding: set[str] = set()
    for node in reversed(frame.order):
        inner = typed_graphs(frame, node)
        if trips(frame, node) or any(_withhold(each, trips) for each in inner) or not feeding.isdisjoint(node.output):
            frame.undescribed.update(node.output)
            feeding.update(names_read(node))
    return bool(feeding)


def _is_at(spans: Collection[Span], frame: Frame, node: NodeProto) -> bool:
    """A span in a function's body begins with that of its call."""
    name = frame.name(node)
    return any(span.name == name or span.name.startswith(f"{name}/") for span in spans)


def _is_uneven_if(frame: Frame, node: NodeProto) -> bool:
    return node.op_type == "If" and len(set(map(_results, typed_graphs(frame, node)))) > 1


def _results(frame: Frame) -> tuple[object, ...]:
    results = frame.inference.solver.resolve(tuple(frame.outputs([info.name for info in graph_of(frame).output])))
    return tuple([each.like() if isinstance(each, TensorType) else each for each in results])
