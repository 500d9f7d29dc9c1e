"""Checking the types that a file declares. They are claims, and stale ones are common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx import ValueInfoProto

from relsolve.contract.contract import show_sizes
from relsolve.dims import Condition, Dim, Expr, Point, equal, negate, same, show, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.ordering import subgraphs
from relsolve.onnx.protos import DTYPES, is_fixed
from relsolve.types import Diagnostic, DType, Span, TensorType, Type

_MOST_WARNINGS = 5


def check_declared(inference: Inference) -> None:
    """A false shape is a warning. A false dtype on an output is an error: runtimes refuse the model."""
    solver = inference.solver
    if not solver.ok:
        return
    found = [*_falsehoods(inference.main), *_false_ranks(inference)]
    warnings = [each for each in found if each.severity == "warning"]
    if len(warnings) > _MOST_WARNINGS:
        message = f"{len(warnings) - _MOST_WARNINGS + 1} more declared types are false"
        warnings[_MOST_WARNINGS - 1 :] = [warnings[_MOST_WARNINGS - 1]._replace(message=message)]
    solver.diagnostics += [each for each in found if each.severity == "error"] + warnings


def disputes(trusting: Inference, wary: Inference) -> list[Diagnostic]:
    """The declarations that are false only if those of the unknown operators' outputs are true."""
    found = list(_falsehoods(trusting.main))
    false_anyway = {each.span for each in _falsehoods(wary.main)} if found else set()
    return [each for each in found if each.span not in false_anyway]


def _falsehoods(frame: Frame, known: Sequence[Condition] = (), indices: Sequence[Expr] = ()) -> Iterator[Diagnostic]:
    """In a graph and those within it. `known` holds where it runs, and `indices` number its loops' iterations."""
    graph, is_main = frame.graph, frame is frame.inference.main
    assert graph is not None
    checker = _Checker(frame.inference, known, indices)
    given = () if is_main else graph.input[2:] if indices else graph.input
    for is_output, infos in ((is_main, graph.output), (False, graph.value_info), (False, given)):
        for info in infos:
            if (actual := frame.types.get(info.name)) is None or info.name in frame.undescribed:
                continue
            if found := checker.falsehood(info, actual):
                is_error = is_output and found[0] == "declared-dtype"
                message = f"{'output ' * is_output}`{info.name}` is declared {found[1]}"
                yield Diagnostic("error" if is_error else "warning", found[0], message, Span(str(info.name)))
    for node in graph.node if frame.inner else ():
        for body in subgraphs(node):
            if (inner := frame.inner.get(id(body))) and not inner.scope.failure:
                numbers = inner.types[body.input[0].name].values if node.op_type == "Loop" else ()
                conditions = () if inner.scope is frame.scope and not numbers else inner.conditions
                yield from _falsehoods(inner, [*known, *conditions], [*indices, *numbers])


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
    dims = {each.args[0]: each.dim for each in sorted(symbols_of(*inference.inputs.meanings.values()))}
    for least in (1, 2) if dims else ():
        conditions = _legal(inference)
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


def _legal(inference: Inference) -> list[Condition]:
    solver = inference.solver
    return [*solver.assumptions, *[each.condition for each in solver.requirements]]


class _Checker:
    def __init__(self, inference: Inference, known: Sequence[Condition], indices: Sequence[Expr]) -> None:
        self._inference, self._solver = inference, inference.solver
        self._known, self._indices = known, symbols_of(*indices)
        self._verdicts: dict[tuple[bytes, Type], tuple[str, str] | None] = {}
        self._differences: dict[tuple[Dim, Dim], str | None] = {}

    def falsehood(self, info: ValueInfoProto, known: Type) -> tuple[str, str] | None:
        """The code and the wording for what is false in a declaration, if anything is."""
        key = (info.type.SerializeToString(), known)
        if key not in self._verdicts:
            self._verdicts[key] = self._compare(info, self._solver.resolve(known))
        return self._verdicts[key]

    def _compare(self, info: ValueInfoProto, known: Type) -> tuple[str, str] | None:
        if not isinstance(known, TensorType) or not info.type.HasField("tensor_type"):
            return None
        tensor = info.type.tensor_type
        dtype = DTYPES.get(tensor.elem_type)
        if dtype and isinstance(known.dtype, DType) and dtype is not known.dtype:
            return "declared-dtype", f"{dtype}, but is {known.dtype}"
        if not isinstance(known.shape, tuple) or not tensor.HasField("shape"):
            return None
        dims = tensor.shape.dim
        written = ", ".join([str(dim.dim_value) if is_fixed(dim) else str(dim.dim_param or "?") for dim in dims])
        wording = f"{dtype or 'Tensor'}[{written}], but is {known}"
        if len(dims) != len(known.shape):
            return "declared-shape", wording
        for dim, actual in zip(dims, known.shape, strict=True):
            claim = self._inference.meaning(dim)
            if claim is None or same(claim, actual) or self._rests_on_data(actual):
                continue
            if (claim, actual) not in self._differences:
                self._differences[claim, actual] = self._difference(claim, actual)
            if (where := self._differences[claim, actual]) is not None:
                return "declared-shape", wording + where
        return None

    def _rests_on_data(self, dim: Dim) -> bool:
        return bool(flags_of(dim) & HAS_OPAQUE) and any(
            each.dim.flags & HAS_OPAQUE for each in symbols_of(dim) - self._indices
        )

    def _difference(self, claim: Dim, actual: Dim) -> str | None:
        """Sizes that run and at which the two differ. Exporters don't think of empty tensors, so nor does this."""
        solver = self._solver
        differ = solver.root.facts.condition(negate(equal(claim, actual)))
        symbols = sorted(symbols_of(claim, actual))
        if isinstance(differ, bool):
            return "" if differ else None
        legal = [*_legal(self._inference), *self._known, *solver.provisos]
        sizes = solver.ladder.satisfy(
            [*legal, *[each.dim >= 1 for each in symbols if each not in self._indices], negate(equal(claim, actual))]
        ).sizes
        if sizes is None:
            return None
        point = Point(dict.fromkeys([each.args[0] for each in symbols], 1) | sizes)
        return f" (they differ at {', '.join([f'{show(each.dim)}={point.value(each.dim)}' for each in symbols])})"
