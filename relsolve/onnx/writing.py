"""Annotating a model so that it stays the same model.

A runtime believes written types: it folds them, plans memory by them, and checks them even in code that never runs.
So they lean only on what the written inputs say, and a subgraph that they show to be ill shaped is taken out.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from onnx import GraphProto, NodeProto

from relsolve.onnx.annotating import Annotator, forget_dims
from relsolve.onnx.declared import disputes
from relsolve.onnx.graphs import Frame, Subgraph
from relsolve.onnx.inference import Inference
from relsolve.onnx.inlining import Inliner, replace_nodes
from relsolve.onnx.nodes import standard
from relsolve.onnx.structure import names_read, subgraphs
from relsolve.solver.control.branches import branch
from relsolve.types import DType, TensorType, Type

_BRANCHES_MAY_DIFFER = 11  # before this opset, onnx takes the shape of either branch for that of both


def write_types(inference: Inference) -> None:
    """Change the inference's model in place. Its result, if it has one, stays as it is."""
    for dim, name in inference.fed.unnamed:
        dim.dim_param = name
    has_trusted = bool(inference.trusted)
    if has_trusted:
        _fill_in(inference)
    reusable = not (has_trusted or inference.solver.assumptions or inference.presumes_iterations)
    changed = _Writer(inference).write() if reusable else True
    while changed:
        again = inference.for_writing(trusting=False)
        changed = _Writer(again, overrides=not has_trusted).write()
        again.release()


def _fill_in(inference: Inference) -> None:
    """What follows from the declared types of unknown operators is written only where the file says nothing."""
    trusting, wary = inference.for_writing(trusting=True), inference.for_writing(trusting=False)
    if trusting.solver.solve() and not disputes(trusting, wary):
        annotator = Annotator(trusting, overrides=False)
        for frame, sure in zip(trusting.main.walk(), wary.main.walk(), strict=False):
            if frame.graph is not sure.graph:  # trust has decided a branch
                break
            annotator.fill(frame, sure)
    trusting.release()
    wary.release()


class _Writer:
    """One pass over the graphs, from the outside in, each under all that is known where it runs."""

    def __init__(self, inference: Inference, *, overrides: bool = True) -> None:
        self._inference, self._solver = inference, inference.solver
        self._annotator = Annotator(inference, overrides=overrides)
        self._is_well_typed = inference.solver.ok
        self._changed = False

    @cached_property
    def _inliner(self) -> Inliner:
        return Inliner(self._inference.model.graph)

    def write(self) -> bool:
        """True if nodes changed, after which the model has to be typed again."""
        main = self._inference.main
        if not self._inference.attribute_graphs:
            self._annotator.write(main, keeps_ranks=True)
            return False
        snapshot = self._solver.snapshot()
        self._withhold(main)
        self._graph(main, keeps_ranks=True)
        self._solver.rollback(snapshot)
        return self._changed

    def _withhold(self, frame: Frame) -> bool:
        """Leave undescribed all that feeds an old If whose branches give different shapes; true if there is one."""
        if frame.opsets.get("", _BRANCHES_MAY_DIFFER) >= _BRANCHES_MAY_DIFFER:
            return False
        feeding: set[str] = set()
        for node in reversed(frame.order):
            inner = [frame.inner[id(each)] for each in subgraphs(node) if id(each) in frame.inner]
            is_misread = node.op_type == "If" and len(set(map(self._results, inner))) > 1
            if is_misread or any(map(self._withhold, inner)) or not feeding.isdisjoint(node.output):
                frame.undescribed.update(node.output)
                feeding.update(names_read(node))
        return bool(feeding)

    def _graph(self, frame: Frame, *, keeps_ranks: bool = False, describes: bool = True) -> None:
        graph = frame.graph
        assert graph is not None
        if describes:
            self._annotator.write(frame, keeps_ranks=keeps_ranks)
        replacements = {}
        for position, node in enumerate(graph.node):
            if node.op_type not in frame.nesting_operators:
                continue
            is_told = describes and frame.undescribed.isdisjoint(node.output)
            if node.op_type == "If" and _has_typed_graphs(frame, node):
                if (nodes := self._if(frame, graph, node, describes=is_told)) is not None:
                    replacements[position] = nodes
            else:
                for body in subgraphs(node):
                    self._body(frame, node, body, describes=is_told)
        replace_nodes(graph, replacements)
        self._changed |= bool(replacements)

    def _if(self, frame: Frame, graph: GraphProto, node: NodeProto, *, describes: bool) -> list[NodeProto] | None:
        sides = {each.name == "then_branch": each.g for each in node.attribute if each.HasField("g")}
        is_old = frame.opsets[""] < _BRANCHES_MAY_DIFFER
        typed = {side: frame.inner.get(id(each)) for side, each in sides.items()}
        is_decided = None in typed.values()
        if is_decided and not is_old and self._is_well_typed:
            typed = {side: inner or self._tried(frame, sides[side]) for side, inner in typed.items()}
        sound = {side: inner for side, inner in typed.items() if inner and self._can_run(frame, inner)}
        if len(sound) == 1 and self._is_well_typed:
            [live] = sound
            check = [] if is_decided else self._inliner.failing_if(node.input[0], not live)
            return [*check, *self._inliner.inline(graph, node, sides[live])]
        for inner in sound.values():
            with self._inside(frame, inner):
                self._graph(inner, describes=describes)
        return None

    def _body(self, frame: Frame, node: NodeProto, body: GraphProto, *, describes: bool) -> None:
        inner = frame.inner.get(id(body))
        is_loop = (node.op_type, standard(node.domain)) == ("Loop", "") and self._is_well_typed
        if inner and self._can_run(frame, inner):
            with self._inside(frame, inner):
                if describes:
                    self._annotator.write_inputs(inner, first=2 * (node.op_type == "Loop"))
                self._graph(inner, keeps_ranks=node.op_type == "Scan", describes=describes)
        elif is_loop and (inner or self._is_skipped(frame, node)):
            self._idle_loop(frame, node, body)
        elif inner:
            forget_dims(body)

    def _is_skipped(self, frame: Frame, node: NodeProto) -> bool:
        """Whether a Loop's body went untyped because it never runs, and not because its operands are unknown."""
        return all(getattr(frame.types[name], "ranked", False) for name in node.input[:2] if name)

    def _idle_loop(self, frame: Frame, node: NodeProto, body: GraphProto) -> None:
        """On every run that succeeds, this Loop has no iteration."""
        if _is_emptied(body):
            return
        first = Subgraph(frame, body)
        counters = [TensorType(each, (1,) * first.declared_rank(i)) for i, each in enumerate((DType.INT64, DType.BOOL))]
        inner = self._tried(frame, body, *counters, *[frame.types[name] for name in node.input[2:]])
        stacked = body.output[len(body.input) - 1 :]
        if self._can_run(frame, inner) or not all(info.type.tensor_type.elem_type for info in stacked):
            forget_dims(body)
        else:
            self._inliner.empty_loop(body)
            self._changed = True

    def _tried(self, frame: Frame, graph: GraphProto, *inputs: Type) -> Frame:
        """Type a graph that never runs, as a runtime does when it loads the model."""
        solver = self._solver
        before = len(solver.diagnostics)
        with branch(solver, None):
            Subgraph(frame, graph)(*inputs)
            solver.propagate()
        inner = frame.inner[id(graph)]
        inner.has_error = any(each.severity == "error" for each in solver.diagnostics[before:])
        del solver.diagnostics[before:]
        return inner

    def _can_run(self, outer: Frame, inner: Frame) -> bool:
        with self._inside(outer, inner) as is_consistent:
            return is_consistent and not inner.has_error and not inner.scope.failure

    @contextmanager
    def _inside(self, outer: Frame, inner: Frame) -> Iterator[bool]:
        """Under the facts of a subgraph; false if what was learnt after it rules them out."""
        with branch(self._solver, None) as scope:
            yield inner.scope is outer.scope or all(map(scope.give, inner.conditions))

    def _results(self, inner: Frame) -> tuple[object, ...]:
        assert inner.graph is not None
        results = self._solver.resolve(tuple(inner.outputs([info.name for info in inner.graph.output])))
        return tuple([each.like() if isinstance(each, TensorType) else each for each in results])


def _has_typed_graphs(frame: Frame, node: NodeProto) -> bool:
    return not standard(node.domain) and any(id(each) in frame.inner for each in subgraphs(node))


def _is_emptied(body: GraphProto) -> bool:
    """A body that reads nothing but constants, save to hand it on, is the same under any types."""
    own = {name for node in body.node for name in node.output}
    return all(node.op_type == "Identity" or own.issuperset(node.input) for node in body.node) and not any(
        any(subgraphs(node)) for node in body.node
    )
