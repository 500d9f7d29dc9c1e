"""Annotating a model so that it stays the same model.

A runtime believes written types: it folds them, plans memory by them, and checks them even in code that never runs.
So they rely only on what the written inputs say, and what a runtime would then trip over is taken out.
"""

from __future__ import annotations

from functools import partial

from relsolve.onnx.annotating import Annotator, forget_dims
from relsolve.onnx.avoiding import avoid_faults
from relsolve.onnx.declared import disputes
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.pruning import prune
from relsolve.onnx.scopes import graph_of, inside, nesting_nodes, typed_graphs
from relsolve.onnx.withholding import withhold_types


def write_types(inference: Inference, *, fold: bool = False) -> None:
    """Change the inference's model in place. Its result, if it has one, stays as it is."""
    for dim, name in inference.fed.unnamed:
        dim.dim_param = name
    has_trusted = bool(inference.trusted)
    if has_trusted:
        _fill_in(inference)
    leans = has_trusted or inference.solver.assumptions or inference.presumes_iterations or inference.reading.portable
    # Every pass of a fold has an inference of one kind, so that folding the result again finds nothing new.
    written = partial(_written, fold=fold, had_subgraphs=bool(inference.attribute_graphs))
    is_written = not (leans or fold) and written(inference, overrides=True)
    while not is_written:
        again = inference.for_writing(names_all=fold)
        is_written = written(again, overrides=not has_trusted)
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


def _written(inference: Inference, *, overrides: bool, fold: bool, had_subgraphs: bool) -> bool:
    """Write the types, unless nodes have to change first."""
    snapshot = inference.solver.snapshot() if inference.attribute_graphs else None
    is_changed = (fold and _folds(inference)) or prune(inference)
    is_final = not (is_changed or avoid_faults(inference, had_subgraphs=had_subgraphs))
    if is_final:
        withhold_types(inference)
        _annotate(Annotator(inference, overrides=overrides), inference.main, keeps_ranks=True)
    if snapshot:
        inference.solver.rollback(snapshot)
    return is_final


def _folds(inference: Inference) -> bool:
    """A fold changes what is computed, so it can't rely on a proviso."""
    from relsolve.onnx.folding import fold_sizes

    exact = inference.for_writing(exact=True) if inference.solver.provisos else inference
    withhold_types(exact)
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
