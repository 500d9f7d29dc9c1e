"""Saying in another way what onnxruntime misreads once it knows the sizes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from onnx import NodeProto, TensorProto, helper

from relsolve.dims import Expr, same
from relsolve.onnx.foresight import CAN_HIDE_SIZES, MAY_BE_MISSIZED, Origin, believed_shape, missized_axes, origin
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.inlining import Namespace, constant, replace_nodes
from relsolve.onnx.nodes import standard
from relsolve.onnx.protos import CODES
from relsolve.onnx.scopes import Ranked, graph_of, inside, nesting_nodes, tensor_type, typed_graphs
from relsolve.onnx.structure import names_read, within
from relsolve.types import Type

SCREEN = "_screened"  # in the name of a copy that stands between onnxruntime and a fault, and that no fold removes
_MAY_BE_DROPPED = {"Add", "Cast", "CastLike", "Div", "Expand", "Identity", "Mul", "Reshape", "Slice", "Sub", "Tile"}
_EXPANDS = 8  # the first opset with Expand
_GREATEST = (2**31 - 1, 2**63 - 1)


def avoid_faults(inference: Inference, *, had_subgraphs: bool) -> bool:
    """Change the model in place; true if nodes changed, after which it has to be typed again.

    `had_subgraphs` is of the model as it was read, since pruning may have taken them all.
    """
    return inference.solver.ok and _Rewriter(inference, had_subgraphs).graph(inference.main)


class _Rewriter:
    def __init__(self, inference: Inference, had_subgraphs: bool) -> None:
        self._model, self._main, self._had_subgraphs = inference.model, inference.main, had_subgraphs

    @cached_property
    def _names(self) -> Namespace:
        return Namespace.of_values(self._model.graph)

    @cached_property
    def _index_vectors(self) -> set[Type]:
        """The types of the Gathers' indices that may be vectors."""
        main = self._main
        gathers = [
            (frame, node)
            for frame in main.walk()
            for node in (frame.distinct.values() if frame is main else frame.order)
            if node.op_type == "Gather"
        ]
        indices = {frame.types[name] for frame, node in gathers for name in node.input[1:] if name}
        return {each for each in indices if getattr(each, "rank", None) in (None, 1)}

    @cached_property
    def _future_indices(self) -> set[str]:
        """The values that a Gather would take for its indices, were every node dropped that may do nothing."""
        nodes = [node for graph in within(self._model.graph) for node in graph.node]
        sources = {node.output[0]: node.input[:] for node in nodes if node.op_type in _MAY_BE_DROPPED and node.output}
        pending, found = [name for node in nodes if node.op_type == "Gather" for name in node.input[1:]], set()
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += sources.get(name, ())
        return found

    def graph(self, frame: Frame) -> bool:
        changed = False
        for inner in [inner for node in nesting_nodes(frame) for inner in typed_graphs(frame, node)]:
            if inner.inner or any(node.op_type in _REWRITES for node in inner.order):
                with inside(frame, inner) as can_run:
                    changed |= can_run and self.graph(inner)
        suspects = [node for node in frame.distinct.values() if node.op_type in _REWRITES]
        if frame is frame.inference.main and all(self._instead(frame, node) is None for node in suspects):
            return changed
        frame.order = [*frame.order]  # a result reads its steps from here, later
        suspects = [node for node in frame.order if node.op_type in _REWRITES]
        replacements = {id(node): nodes for node in suspects if (nodes := self._instead(frame, node))}
        replace_nodes(graph_of(frame), replacements)
        return changed or bool(replacements)

    def _instead(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """What to write in a node's place; nothing if it can stay, and `None` if any node like it can."""
        return _REWRITES[node.op_type](self, frame, node) if not standard(node.domain) and node.output[0] else None

    def expand(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """onnxruntime drops an Expand that enlarges no axis, though it may empty one. So a Slice empties it first."""
        out = tensor_type(frame, node.output[0])
        x = tensor_type(frame, node.input[0]) if out and any(same(dim, 0) for dim in out.shape) else None
        if not x or not out or x.rank != out.rank:
            return None
        ends = {axis: 0 for axis, dim in enumerate(out.shape) if same(dim, 0) and not same(x.shape[axis], 0)}
        if not ends:
            return None
        new = _copy(node)
        new.input[0] = self._names.fresh(f"{node.output[0]}_emptied")
        return [*self._slice(frame, node.input[0], new.input[0], ends), new]

    def missized(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """onnx gets some sizes wrong, so it must not see those that it would work them out from."""
        if not (wrong := missized_axes(frame, node)):
            return None
        if copies := [*_copies(frame, node.input)]:
            frame.undescribed.update(copies)
            return []
        is_read = frame.outer or any(set(node.output) & set(names_read(each)) for each in frame.order)
        if not is_read and None not in wrong.values():
            return []
        if node.op_type == "MaxPool" and (rounded_down := _rounded_down(frame, node)):
            return [rounded_down]
        new = _copy(node)
        nodes = []
        for position, axis, size in _misleading(frame, node, wrong) if frame.opsets[""] >= CAN_HIDE_SIZES else ():
            nodes += self._hidden(new.input[position], axis, size)
            new.input[position] = nodes[-1].output[0]
        return nodes and [*nodes, new]

    def prelu(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """onnxruntime broadcasts the input to the slope, which onnx doesn't expect. So an Expand does it first."""
        x, out = tensor_type(frame, node.input[0]), tensor_type(frame, node.output[0])
        if not x or not out or frame.opsets[""] < _EXPANDS or x.type.like() is out.type.like():
            return None
        if SCREEN in node.input[0]:  # types can't always show that it has been expanded
            return []
        new, target = _copy(node), self._names.fresh(f"{node.output[0]}_slope_shape")
        new.input[0] = self._names.fresh(f"{node.output[0]}_input{SCREEN}")
        return [
            helper.make_node("Shape", node.input[1:], [target]),
            helper.make_node("Expand", [node.input[0], target], new.input[:1]),
            new,
        ]

    def nonzero(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """onnxruntime takes a scalar for a vector, and gives one row where onnx expects none."""
        if getattr(frame.inference.solver.unknowns.resolve(frame.types[node.input[0]]), "rank", None) != 0:
            return None
        new, target = _copy(node), self._names.fresh(f"{node.output[0]}_one")
        new.input[0] = self._names.fresh(f"{node.output[0]}_vector")
        reshape = helper.make_node("Reshape", [node.input[0], target], new.input[:1])
        return [constant(target, TensorProto.INT64, [1], [1]), reshape, new]

    def squeeze(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """An empty list of axes means all of them in onnxruntime, as none at all does, but nothing to onnx."""
        if len(node.input) < 2 or getattr(frame.types[node.input[1]], "values", None) != ():
            return None
        new = _copy(node)
        del new.input[1]
        return [new]

    def slice(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """Walking backwards to the greatest integer takes all in onnxruntime, but nothing by its inference."""
        inputs = node.input[:]
        steps = frame.types[inputs[4] if len(inputs) > 4 else ""]
        if not any(isinstance(step, int) and step < 0 for step in getattr(steps, "values", None) or ()):
            return None
        ends = frame.types[inputs[2]]
        if not getattr(ends, "values", None) or not all(isinstance(each, int) for each in ends.values + steps.values):
            return None
        pairs = zip(ends.values, steps.values, strict=False)
        meant = tuple([-end - 1 if step < 0 and end in _GREATEST else end for end, step in pairs])
        x = tensor_type(frame, node.input[0]) if meant != ends.values else None
        if not x or not any(isinstance(dim, int) for dim in x.shape):
            return None
        new = _copy(node)
        new.input[2] = self._names.fresh(f"{node.output[0]}_ends")
        return [constant(new.input[2], CODES[ends.dtype], [len(meant)], meant), new]

    def reshape(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """onnxruntime puts -1 for a target's one computed size, even beside an empty axis. A copy hides the sizes."""
        stated = getattr(frame.types[node.input[-1]], "values", None) or ()
        if 0 not in set(stated) or len(node.input) < 2 or any(each.i for each in node.attribute):
            return None
        out = tensor_type(frame, node.output[0])
        if not out:
            return None
        are_empty = [
            frame.inference.solver.simplified(dim == 0)
            for given, dim in zip(stated, out.shape, strict=False)
            if same(given, 0)
        ]
        # Without subgraphs, onnxruntime sees enough for this in the original too, unless the axis is always empty.
        if not any(each is not False if self._had_subgraphs else each is True for each in are_empty):
            return None
        if SCREEN in node.input[1] or origin(frame, node.input[1]) is not Origin.A_RUN:
            return []
        new = _copy(node)
        new.input[1] = self._names.fresh(node.input[1] + SCREEN)
        return [_lasting_copy(node.input[1], new.input[1]), new]

    def range(self, frame: Frame, node: NodeProto) -> list[NodeProto] | None:
        """onnxruntime makes a Slice of a Gather by a Range, though a Slice counts a negative limit from the end."""
        is_listed = _is_listed(frame.types[node.output[0]])
        if not any(is_listed or not _is_listed(each) for each in self._index_vectors):
            return None
        limits = [tensor_type(frame, name) for name in node.input[:2]]
        if all(limit and _is_natural(frame, limit) for limit in limits):
            return None
        if node.output[0] not in self._future_indices:
            return []
        new = _copy(node)
        new.output[0] = self._names.fresh(f"{node.output[0]}_range")
        return [new, _lasting_copy(new.output[0], node.output[0])]

    def _hidden(self, source: str, axis: int, size: int) -> list[NodeProto]:
        """Nodes that copy a tensor, so that onnx doesn't know its size on this axis."""
        length, mask, copy = [self._names.fresh(f"{source}{role}") for role in ("_length", f"_all{SCREEN}", SCREEN)]
        true = helper.make_tensor("", TensorProto.BOOL, [1], [True])
        return [
            constant(length, TensorProto.INT64, [1], [size]),
            helper.make_node("ConstantOfShape", [length], [mask], value=true),
            helper.make_node("Compress", [source, mask], [copy], axis=axis),
        ]

    def _slice(self, frame: Frame, source: str, target: str, ends: Mapping[int, int]) -> list[NodeProto]:
        """Nodes that keep the first elements along some axes."""
        limits = {"starts": [0] * len(ends), "ends": list(ends.values()), "axes": list(ends)}
        if frame.opsets[""] < 10:
            return [helper.make_node("Slice", [source], [target], **limits)]  # type: ignore[arg-type]
        named = {self._names.fresh(f"{target}_{role}"): numbers for role, numbers in limits.items()}
        operands = [constant(name, TensorProto.INT64, [len(ends)], numbers) for name, numbers in named.items()]
        return [*operands, helper.make_node("Slice", [source, *named], [target])]


_REWRITES = {
    "Expand": _Rewriter.expand,
    "Range": _Rewriter.range,
    "Reshape": _Rewriter.reshape,
    "Slice": _Rewriter.slice,
    "NonZero": _Rewriter.nonzero,
    "PRelu": _Rewriter.prelu,
    "Squeeze": _Rewriter.squeeze,
    **dict.fromkeys(MAY_BE_MISSIZED, _Rewriter.missized),
}


def _rounded_down(frame: Frame, pool: NodeProto) -> NodeProto | None:
    """The pool without `ceil_mode`, if that adds only windows which start past the input, and so are dropped."""
    new, out = _copy(pool), tensor_type(frame, pool.output[0])
    for each in new.attribute:
        if each.name == "ceil_mode":
            each.i = 0
    sizes = believed_shape(frame, new) if new != pool else None
    is_same = out and sizes and out.rank == len(sizes) and all(map(same, sizes[2:], out.shape[2:]))
    return new if is_same and not missized_axes(frame, new) else None


def _misleading(frame: Frame, node: NodeProto, wrong: Collection[int]) -> Iterator[tuple[int, int, int]]:
    """Each operand, axis and size that onnx may take a wrong size from. It doesn't let an Einsum's 1 broadcast."""
    for position, name in enumerate(node.input if node.op_type == "Einsum" else node.input[:1]):
        known = tensor_type(frame, name)
        for axis, size in enumerate(known.shape if known else ()):
            if isinstance(size, int) and (size == 1 if node.op_type == "Einsum" else axis in wrong):
                yield position, axis, size


def _copies(frame: Frame, names: Iterable[str]) -> Iterator[str]:
    """Those of the values that hide a size, and the copies that lead to them."""
    for name in names:
        if SCREEN in name and name in frame.producers:
            yield name
            yield from _copies(frame, frame.producers[name].input[:1])


def _is_natural(frame: Frame, scalar: Ranked) -> bool:
    if not scalar.dtype.is_integer:  # then it reaches no Gather without a Cast that stays
        return True
    number = scalar.values[0] if scalar.values else None
    return isinstance(number, (int, Expr)) and frame.inference.solver.simplified(number >= 0) is True


def _is_listed(known: Type) -> bool:
    return getattr(known, "values", None) is not None


def _lasting_copy(source: str, target: str) -> NodeProto:
    """onnxruntime drops an Identity, but not a Concat of one vector."""
    return helper.make_node("Concat", [source], [target], axis=0)


def _copy(node: NodeProto) -> NodeProto:
    return NodeProto.FromString(node.SerializeToString())
