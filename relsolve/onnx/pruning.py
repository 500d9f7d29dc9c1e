"""Taking out subgraphs that no run finishes, where they could keep a model from loading.

A runtime checks written types even in code that never runs. It also replaces an If whose test it can compute from
them, and onnxruntime then loses track of some values.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

from onnx import GraphProto, NodeProto

from relsolve.onnx.annotating import forget_dims
from relsolve.onnx.foresight import BRANCHES_MAY_DIFFER, Origin, origin
from relsolve.onnx.graphs import Frame, Subgraph
from relsolve.onnx.inference import Inference
from relsolve.onnx.inlining import Inliner, replace_nodes
from relsolve.onnx.nodes import standard
from relsolve.onnx.scopes import can_run, graph_of, inside, typed_graphs
from relsolve.onnx.structure import subgraphs
from relsolve.solver.control.branches import branch
from relsolve.solver.scope import Scope
from relsolve.types import DType, TensorType, Type

_COUNTERS = (DType.INT64, DType.BOOL)


def prune(inference: Inference, *, harmless_too: bool = False) -> bool:
    """Change the model in place; true if nodes changed, after which it has to be typed again."""
    if not inference.attribute_graphs or not inference.solver.ok:
        return False
    pruner = _Pruner(inference, harmless_too=harmless_too)
    pruner.graph(inference.main)
    return pruner.changed


class _Pruner:
    """One pass over the graphs, from the outside in, each under all that is known where it runs."""

    def __init__(self, inference: Inference, *, harmless_too: bool) -> None:
        self._inference, self._solver, self._harmless_too = inference, inference.solver, harmless_too
        self.changed = False
        self._tried: dict[Scope | None, Scope] = {}  # in each scope, that of the last graph tried, if it added no fact
        self._unfolded = self._functions_with_dead_code()

    @cached_property
    def _inliner(self) -> Inliner:
        return Inliner(self._inference.model)

    def _functions_with_dead_code(self) -> set[Hashable]:
        """A body serves all its callers, so code can only be taken out of a copy that stands in a call's place."""
        found: set[Hashable] = set()
        for each in self._inference.attribute_graphs[:]:
            if each.outer.arguments is None or found.issuperset(each.callers):
                continue
            if each.last is None and not (self._harmless_too or each.num_inputs):
                self._try(each)
            if each.last is None or each.last.has_error or each.last.scope.failure:
                found.update(each.callers)
        return found.intersection(self._inference.nodes.functions)

    def graph(self, frame: Frame) -> None:
        graph = graph_of(frame)
        replacements = {}
        for key, node in frame.distinct.items():
            domain = standard(node.domain)
            if (identity := (domain, node.op_type, node.overload)) in self._unfolded:
                replacements[key] = self._inliner.unfold(graph, node, self._inference.nodes.functions[identity])
            elif (domain, node.op_type) == ("", "If") and typed_graphs(frame, node):
                if (nodes := self._if(frame, node)) is not None:
                    replacements[key] = nodes
            elif node.op_type in frame.nesting_operators:
                for body in subgraphs(node):
                    self._body(frame, node, body)
        replace_nodes(graph, replacements)
        self.changed |= bool(replacements)

    def _if(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        sides = {each.name == "then_branch": each.g for each in node.attribute if each.HasField("g")}
        typed = {side: frame.inner.get(id(each)) for side, each in sides.items()}
        is_decided = None in typed.values()
        source = origin(frame, node.input[0]) if is_decided else Origin.A_RUN
        must_go = (
            self._harmless_too
            or source is Origin.WRITTEN_SIZES
            or frame.opsets.get("", BRANCHES_MAY_DIFFER) < BRANCHES_MAY_DIFFER
        )
        if is_decided and not must_go:
            typed = {side: inner or self._try(Subgraph(frame, sides[side])) for side, inner in typed.items()}
        sound = {side: inner for side, inner in typed.items() if inner and can_run(frame, inner)}
        for inner in sound.values():
            with inside(frame, inner):
                self.graph(inner)
        if len(sound) != 1:
            return None
        [live] = sound
        is_certain = is_decided and (
            source is not Origin.A_RUN or not (self._solver.provisos and self._solver.presumes)
        )
        check = [] if is_certain else self._inliner.failing_if(node.input[0], not live)
        return [*check, *self._inliner.inline(graph_of(frame), node, sides[live])]

    def _body(self, frame: Frame, node: NodeProto, body: GraphProto) -> None:
        inner = frame.inner.get(id(body))
        if inner and can_run(frame, inner):
            with inside(frame, inner):
                self.graph(inner)
        elif (node.op_type, standard(node.domain)) == ("Loop", "") and (inner or _is_skipped(frame, node)):
            self._idle_loop(frame, node, body)

    def _idle_loop(self, frame: Frame, node: NodeProto, body: GraphProto) -> None:
        """On every run that succeeds, this Loop has no iteration. What it stacks takes its shape from the body."""
        if not _is_emptied(body):
            stacked = body.output[len(body.input) - 1 :]
            is_typed = all(info.type.tensor_type.elem_type for info in stacked)
            if stacked and (not is_typed or self._could_start(frame, node, body)):
                forget_dims(body)
            else:
                self._inliner.empty_loop(body)
                self.changed = True
        frame.inner.pop(id(body), None)

    def _could_start(self, frame: Frame, node: NodeProto, body: GraphProto) -> bool:
        first = Subgraph(frame, body)
        counters = [TensorType(dtype, (1,) * first.declared_rank(i)) for i, dtype in enumerate(_COUNTERS)]
        return can_run(frame, self._try(first, *counters, *[frame.types[name] for name in node.input[2:]]))

    def _try(self, graph: Subgraph, *inputs: Type) -> Frame:
        """Type a graph that never runs, as a runtime does when it loads the model."""
        solver = self._solver
        before = len(solver.diagnostics)
        with branch(solver, None) as scope:
            if last := self._tried.pop(scope.parent, None):  # the layers of a model have much the same dead code
                scope.facts, scope.memo, scope.tentative = last.facts, last.memo, last.tentative
            graph(*inputs)
            solver.propagate()
        if not (scope.givens or scope.requirements or scope.failure):
            self._tried[scope.parent] = scope
        assert graph.last is not None
        graph.last.has_error = any(each.severity == "error" for each in solver.diagnostics[before:])
        del solver.diagnostics[before:]
        return graph.last


def _is_skipped(frame: Frame, node: NodeProto) -> bool:
    """Whether a Loop's body went untyped because it never runs, and not because its operands are unknown."""
    return all(getattr(frame.types[name], "ranked", False) for name in node.input[:2] if name)


def _is_emptied(body: GraphProto) -> bool:
    """A body that reads nothing but constants, save to hand it on, is the same under any types."""
    own = {name for node in body.node for name in node.output}
    return all(node.op_type == "Identity" or own.issuperset(node.input) for node in body.node) and not any(
        any(subgraphs(node)) for node in body.node
    )
