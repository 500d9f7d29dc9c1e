"""Choosing how to read a model's inputs: which elements get names, and which labels are mistaken."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from relsolve.dims import Cond, Condition, Expr, Point, all_of, any_of, negate, show_name, symbols_of
from relsolve.dims.expr import HAS_OPAQUE, flags_of
from relsolve.onnx.graphs import Frame
from relsolve.onnx.inference import Inference
from relsolve.onnx.structure import names_read
from relsolve.result.result import contract_of
from relsolve.types import Diagnostic, Span, TensorType, shape_of
from relsolve.types.base import leaves
from relsolve.types.sequence import SequenceType

_MOST_DOUBTED = 4


def with_true_labels(inference: Inference) -> Inference:
    """Exporters mislabel dims. A formula is read as a name where, as a fact, it would pin a dynamic dim."""
    formulas = list(inference.labels.formulas)
    if not formulas or _runs_at_ordinary_sizes(inference) or not (pinned := _pinned(inference)):
        return inference
    singly = [[each] for each in formulas] if 1 < len(formulas) <= _MOST_DOUBTED else []
    for doubted in (*singly, formulas):
        trial = inference.again(literal=frozenset(doubted))
        if trial.solver.solve() and not pinned <= _pinned(trial):
            inference.release()
            return trial
        trial.release()
    return inference


def _runs_at_ordinary_sizes(inference: Inference) -> bool:
    """A quick sign that nothing is pinned."""
    conditions = [each.condition for each in inference.solver.requirements]
    names = [each.name for each in symbols_of(*conditions)]
    return all(all(map(Point(dict.fromkeys(names, n)).holds, conditions)) for n in (2, 3))


def _pinned(inference: Inference) -> set[str]:
    if not inference.solver.solve():
        return set()
    return {name for pin in contract_of(inference.solver, (), inference.fed.types).pins for name in pin.dims}


def label_warnings(inference: Inference) -> Iterator[Diagnostic]:
    """One for each formula that is read as a name."""
    for text in sorted(inference.reading.literal & inference.labels.meanings.keys()):
        dim = inference.labels.meanings[text]
        owner = next(name for name, known in inference.fed.types.items() if any(each is dim for each in leaves(known)))
        message = (
            f"input `{owner}` has a dim labelled `{text}`, but the operators need another size there;"
            f" it is read as a name, {show_name(text)}"
        )
        yield Diagnostic("warning", "mistaken-label", message, Span(owner))


def deciding_elements(inference: Inference) -> frozenset[str]:
    """The named elements that a size or a branch depends on. The others, such as token ids, are plain data."""
    found: set[Expr | Cond] = set()
    resolve = inference.solver.unknowns.resolve
    for frame in inference.main.walk():
        known = list(map(resolve, set(frame.types.values())))
        lengths = [each.length for each in known if isinstance(each, SequenceType)]
        parts = chain([frame.scope.guard], lengths, *map(shape_of, known))
        found.update([each for each in parts if isinstance(each, (Expr, Cond))])
    return frozenset([each.name for each in symbols_of(*found)]) & inference.labels.elements.keys()


def when_read(inference: Inference) -> dict[str, Condition]:
    """For each input that only some branches read, the condition on the named elements under which it is."""
    if not (inference.labels.elements and inference.main.inner):
        return {}
    elements = symbols_of(*inference.labels.elements.values())
    reads = _reads(inference.main)
    return {
        name: reads[name]
        for name in inference.inputs
        if isinstance(reads.get(name), Cond) and symbols_of(reads[name]) <= elements
    }


def _reads(frame: Frame) -> dict[str, Condition]:
    assert frame.graph is not None
    reads: dict[str, Condition] = dict.fromkeys([info.name for info in frame.graph.output], True)
    for node in frame.order:
        test = _test(frame, node.input[0]) if node.op_type == "If" and node.input else None
        sides = {each.name: frame.inner.get(id(each.g)) for each in node.attribute} if test is not None else {}
        if test is None or None in sides.values():
            reads |= dict.fromkeys(names_read(node), True)
            continue
        reads[node.input[0]] = True
        for side, inner in sides.items():
            guard = test if side == "then_branch" else negate(test)
            for name, condition in _reads(inner).items() if inner else ():
                reads[name] = any_of([reads.get(name, False), all_of([guard, condition])])
    return reads


def _test(frame: Frame, name: str) -> Condition | None:
    known = frame.types[name]
    test = known.values[0] if isinstance(known, TensorType) and known.values else None
    return test if isinstance(test, Cond) and not flags_of(test) & HAS_OPAQUE else None
