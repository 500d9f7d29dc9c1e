"""Finding a model's declared types, to check them as claims."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx import TypeProto

from relsolve.dims import Condition, Expr, equal, show_sizes, symbols_of
from relsolve.frontend.claims import Claims, Declared, first_few, legal
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.protos import DTYPES, label_of
from relsolve.types import Diagnostic, Span


def check_declared(inference: Inference) -> None:
    """Report the declarations that are false, unless the model is ill typed anyway."""
    if inference.solver.ok:
        inference.solver.diagnostics += first_few([*_falsehoods(inference.main), *_false_ranks(inference)])


def disputes(trusting: Inference, wary: Inference) -> list[Diagnostic]:
    """The declarations that are false only if those of the unknown operators' outputs are true."""
    found = list(_falsehoods(trusting.main))
    false_anyway = {each.span for each in _falsehoods(wary.main)} if found else set()
    return [each for each in found if each.span not in false_anyway]


def _falsehoods(
    frame: Frame, known: Sequence[Condition] = (), indices: Sequence[Expr] = (), where: str = ""
) -> Iterator[Diagnostic]:
    """In a graph and those within it. `known` holds where it runs, and `indices` number its loops' iterations."""
    graph, is_main = frame.graph, frame is frame.inference.main
    assert graph is not None
    claims = Claims(frame.inference.solver, frame.inference.labels, known, indices)
    read: dict[bytes, Declared] = {}
    reported: set[str] = set()
    given = () if is_main else graph.input[2:] if indices else graph.input
    for is_output, infos in ((is_main, graph.output), (False, graph.value_info), (False, given)):
        for info in infos:
            if (actual := frame.types.get(info.name)) is None or info.name in frame.undescribed:
                continue
            if (key := info.type.SerializeToString()) not in read:
                read[key] = declared_type(info.type)
            if found := claims.falsehood(str(info.name), read[key], actual, is_output=is_output):
                reported.add(found.span.name)
                yield found._replace(message=where + found.message, detail=(*found.detail, where)) if where else found
    for node in graph.node if frame.inner else ():
        for attribute, body in [(each.name, each.g) for each in node.attribute if each.HasField("g")]:
            if (inner := frame.inner.get(id(body))) and not inner.scope.failure:
                numbers = inner.types[body.input[0].name].values if node.op_type == "Loop" else ()
                conditions = () if inner.scope is frame.scope and not numbers else inner.conditions
                place = f"in the {attribute.replace('_', ' ')} of {node.op_type} `{node.name or node.output[0]}`, "
                for found in _falsehoods(inner, [*known, *conditions], [*indices, *numbers], place):
                    if found.span.name not in reported.intersection(node.output):  # a branch may use its If's names
                        yield found


def _false_ranks(inference: Inference) -> Iterator[Diagnostic]:
    """Where sizes decide an output's rank, as after a Squeeze without axes, try some at which the model runs."""
    solver, main = inference.solver, inference.main
    unconfirmed = {
        info.name: len(info.type.tensor_type.shape.dim)
        for info in inference.model.graph.output
        if info.type.tensor_type.HasField("shape")
        and not getattr(solver.unknowns.resolve(main.types.get(info.name)), "ranked", True)
    }
    if not unconfirmed or inference.has_blind_spot:
        return
    dims = {each.name: each.dim for each in sorted(symbols_of(*inference.labels.meanings.values()))}
    for least in (1, 2) if dims else ():
        conditions = legal(solver)
        for wish in [*[dim >= least for dim in dims.values()], *[dim <= least for dim in dims.values()]]:
            if solver.ladder.satisfy([*conditions, wish]).satisfiable:
                conditions.append(wish)
        if not unconfirmed or not (found := solver.ladder.satisfy(conditions).sizes):
            return
        sizes = {name: found[name] for name in dims if name in found}
        trial = inference.under([equal(dims[name], size) for name, size in sizes.items()])
        for name, declared in list(unconfirmed.items()) if trial.solver.ok else ():
            rank = getattr(trial.solver.unknowns.resolve(trial.main.types[name]), "rank", None)
            if rank not in (None, declared):
                del unconfirmed[name]
                message = (
                    f"output `{name}` is declared with rank {declared}, but has rank {rank} at {show_sizes(sizes)}"
                )
                yield Diagnostic("warning", "declared-shape", message, Span(str(name)))
        trial.release()


def declared_type(proto: TypeProto) -> Declared:
    """What the file says of a tensor."""
    tensor = proto.tensor_type
    return Declared(
        DTYPES.get(tensor.elem_type), tuple(map(label_of, tensor.shape.dim)) if tensor.HasField("shape") else None
    )
