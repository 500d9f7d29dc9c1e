"""One pass of folding over a model's graphs.

A node whose result is known is left out, and its result is made afresh when something reads it. So what only fed such
nodes is never read, and goes.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from onnx import NodeProto, helper

from relsolve.dims import Condition
from relsolve.onnx.avoiding import SCREEN
from relsolve.onnx.folding.draft import Draft, Drafted
from relsolve.onnx.folding.sizes import MOST_OPERATIONS, Sizes
from relsolve.onnx.folding.targets import constant_target
from relsolve.onnx.folding.values import MEASURES, Values
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.inlining import GUARD, Namespace
from relsolve.onnx.nodes import standard
from relsolve.onnx.scopes import graph_of, inside, typed_graphs
from relsolve.onnx.structure import names_read
from relsolve.types import DType

_IDLE_IF_SAME_TYPE = ("Cast", "Expand", "Identity", "Reshape", "Tile")
_BROADCASTS = 7  # the first opset in which arithmetic takes sizes


def fold_sizes(inference: Inference) -> bool:
    """Change the model in place; true if it changed, after which it has to be typed again.

    A graph changes only to one that costs less, so repeated passes end, at a model that another pass leaves as it is.
    """
    names = Namespace.of_values(inference.model.graph) if inference.attribute_graphs else Namespace(inference.types)
    return inference.solver.ok and _fold(inference.main, None, names)


def _fold(frame: Frame, outer: Values | None, names: Namespace) -> bool:
    folder = _Folder(frame, Values(frame, outer), names, recomputes=frame.opsets.get("", 0) >= _BROADCASTS)
    changed = folder.walk(enters=True)
    if folder.saving < 0:  # the graph computes its sizes better than we would, but the other folds stand
        folder = _Folder(frame, Values(frame, outer), names, recomputes=False)
        folder.walk(enters=False)
    if folder.saving > 0:
        folder.commit()
    return changed or folder.saving > 0


class _Folder:
    """Drafts one graph. With `recomputes`, sizes are computed from the inputs rather than as the graph has it."""

    def __init__(self, frame: Frame, values: Values, names: Namespace, *, recomputes: bool) -> None:
        inference = frame.inference
        self._frame, self._graph, self._values, self._names = frame, graph_of(frame), values, names
        self._draft = Draft(self._graph, names, has_initializers=inference.model.ir_version >= 4)
        self._sizes = Sizes(self._draft, frame.opsets.get("", 0), self._proves)
        self._recomputes = recomputes
        self._inputs = dict.fromkeys([name for name in inference.inputs if frame.types[name] is inference.types[name]])
        self._left_out: dict[str, str | None] = {}  # each with the value that stands for it, once there is one
        self._first: dict[Hashable, str] = {}  # by number
        self._needed: set[str] = set()
        self.saving = 0
        for name in self._inputs if recomputes else ():
            if known := values.type(name):
                self._sizes.offer(name, known.shape, is_input=True)

    def _proves(self, condition: Condition) -> bool:
        return self._frame.inference.solver.simplified(condition) is True

    def walk(self, *, enters: bool) -> bool:
        """Draft the graph. With `enters`, fold its subgraphs on the way; true if one of them changed."""
        frame, graph, changed = self._frame, self._graph, False
        steps = [
            Drafted(node, "" if node.domain and standard(node.domain) else node.op_type, node.input[:], node.output[:])
            for node in frame.order
        ]
        guards = self._guarding(steps)
        untouched = guards | frame.undescribed
        outputs = {info.name for info in graph.output}
        for position, step in enumerate(steps):
            if frame.nesting_operators and (step.op_type or step.node.op_type) in frame.nesting_operators:
                for inner in typed_graphs(frame, step.node) if enters and untouched.isdisjoint(step.outputs) else ():
                    with inside(frame, inner) as can_run:
                        changed |= can_run and _fold(inner, self._values, self._names)
                steps[position] = step = step._replace(captured=names_read(step.node)[len(step.inputs) :])
            if not untouched.isdisjoint(step.outputs):
                self._keep(step)
            elif not self._leaves_out(step):
                self._keep(self._retargeted(step) if step.op_type == "Reshape" else step)
            elif not outputs.isdisjoint(step.outputs):
                for name in filter(outputs.__contains__, step.outputs):
                    self._restore(name)
        quantising = [
            entry.value for each in graph.quantization_annotation for entry in each.quant_parameter_tensor_names
        ]
        # An operator of another domain may be there for its effect.
        unknown = [name for step in steps if not step.op_type for name in step.outputs if name in untouched]
        roots = [*outputs, *guards, *unknown, *quantising, *[info.name for info in graph.input]]
        self._needed = self._draft.sweep(roots)
        read = set(roots).union(*[step.inputs for step in steps], *[step.captured for step in steps])
        unread = sum(tensor.name not in read for tensor in graph.initializer)
        self.saving = self._cost(steps) + unread - self._cost(self._draft.steps, self._draft.constants)
        return changed

    def commit(self) -> None:
        self._draft.commit(self._needed)

    def _guarding(self, steps: Sequence[Drafted]) -> set[str]:
        """What only looks idle: the checks that stand for pruned code, their tests, and screening copies."""
        found: set[str] = set()
        tests: set[str] = set()
        for node, op_type, inputs, outputs, _, _ in reversed(steps):
            if tests and not tests.isdisjoint(outputs):
                found.update(outputs)
                tests.update([name for name in inputs if name and self._is_test(name)])
            elif op_type == "Gather" and node.name.startswith(GUARD):
                found.update(outputs)
                tests.update(inputs[1:])
            elif op_type in ("Compress", "Concat", "ConstantOfShape", "Expand") and SCREEN in outputs[0]:
                found.update(outputs)
        return found

    def _is_test(self, name: str) -> bool:
        return getattr(self._frame.types[name], "dtype", None) is DType.BOOL

    def _leaves_out(self, step: Drafted) -> bool:
        """Whether a node's results can be had without it."""
        node, op_type, inputs, outputs, _, _ = step
        values = self._values
        if op_type == "Constant":
            values.store(outputs[0], node)
            return False
        if op_type in MEASURES and self._recomputes and (known := values.type(inputs[0])):
            self._sizes.offer(self._read(inputs[0]), known.shape)
        outputs = [*filter(None, outputs)]
        is_free = op_type and op_type not in self._frame.nesting_operators and values.is_free_of_data(op_type, inputs)
        if all(map(self._can_make, outputs)) or (is_free and values.evaluate(node, inputs, outputs[0])):
            self._left_out.update(dict.fromkeys(outputs))
            values.sized.update(outputs)
            return True
        if not is_free:
            return False
        values.compute(node, inputs, step.outputs)
        if values.sized.isdisjoint(outputs):
            return False
        if self._is_idle(step):
            self._left_out[outputs[0]] = self._read(step.inputs[0])
            values.equate(outputs[0], step.inputs[0])
            return True
        firsts = [self._first.setdefault(values.number(name), name) for name in outputs]
        if is_repeated := set(firsts).isdisjoint(outputs):
            self._left_out.update(zip(outputs, firsts, strict=True))
        return is_repeated

    def _is_idle(self, step: Drafted) -> bool:
        """Whether a node gives its first operand as it is."""
        if step.op_type not in _IDLE_IF_SAME_TYPE:
            return False
        x, out = self._values.type(step.inputs[0]), self._values.type(step.outputs[0])
        return bool(x and out and x.type.like() is out.type.like())

    def _can_make(self, name: str) -> bool:
        known, elements, array = self._values.stated(name)
        if not known or elements is None or array is not None:
            return array is not None
        is_size = known.dtype is DType.INT64 and known.rank <= 1
        return is_size and self._recomputes and all(map(self._sizes.can_compute, elements))

    def _read(self, name: str) -> str:
        """The value that stands for one of the original graph."""
        if name not in self._left_out:
            return name
        made = self._left_out[name] = self._left_out[name] or self._make(name)
        return made

    def _make(self, name: str) -> str:
        if (array := self._values.array(name)) is not None:
            return self._draft.constant(array, name)
        known = self._values.type(name)
        assert known is not None
        assert known.values is not None
        return self._sizes.vector(known.values, name) if known.rank else self._sizes.scalar(known.values[0], name)

    def _restore(self, name: str) -> None:
        """Define a value under its own name, which the graph's outputs or a subgraph use."""
        if name not in self._left_out:
            return
        if (array := self._values.array(name)) is not None and self._left_out[name] != name:
            self._draft.constant_node(array, name)
        elif (made := self._read(name)) != name:
            self._draft.add(helper.make_node("Identity", [made], [name]))
        del self._left_out[name]

    def _keep(self, step: Drafted) -> None:
        for name in step.captured:
            self._restore(name)
        if not self._left_out.keys().isdisjoint(step.inputs):
            step = step._replace(inputs=list(map(self._read, step.inputs)))
        self._draft.steps.append(step)

    def _retargeted(self, step: Drafted) -> Drafted:
        """A Reshape with a constant in place of its computed target, if one can say it."""
        node, inputs, values = step.node, step.inputs, self._values
        if len(inputs) < 2 or values.is_stored(inputs[1]) or values.array(inputs[1]) is not None:
            return step
        x, target, out = values.type(inputs[0]), values.type(inputs[1]), values.type(step.outputs[0])
        if not out:
            return step
        stated = (target and target.values) or (None,) * out.rank
        allowzero = any(each.i for each in node.attribute)  # its only attribute
        sizes = constant_target(x.shape if x else (), stated, out.shape, self._proves, allowzero=allowzero)
        if sizes is None:
            return step
        new = NodeProto.FromString(node.SerializeToString())
        new.ClearField("attribute")
        return Drafted(new, step.op_type, [inputs[0], self._draft.integers(sizes)], step.outputs, is_new=True)

    def _cost(self, steps: Iterable[Drafted], made: Iterable[str] = ()) -> int:
        """Each node costs; more so one that measures a computed tensor, or reshapes to a computed target."""
        total, constants = 0, set(made)
        for _, op_type, inputs, outputs, _, _ in steps:
            total += 1 if op_type == "Constant" else 2
            if op_type == "Constant":
                constants.update(outputs)
            elif op_type in MEASURES and inputs[0] not in self._inputs:
                total += 4 * MOST_OPERATIONS
            elif op_type == "Reshape" and inputs[-1] not in constants and not self._values.is_stored(inputs[-1]):
                total += 2
        return total
