"""An error as a proof: the operators that conflict, their operands, and where each side's dim came from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from relsolve.contract.contract import Contract
from relsolve.contract.pins import Pin
from relsolve.dims import Condition, Dim, Expr, same, show, show_name, substitution, symbols_of
from relsolve.dims.expr import HAS_HOLE
from relsolve.prover.ladder import Ladder
from relsolve.result.provenance import Dataflow, Place
from relsolve.types import Diagnostic, Requirement, TensorType, Type, shape_of
from relsolve.types.base import map_leaves
from relsolve.types.wording import demand, instead, located
from relsolve.words import listed, one_message

_Mark: TypeAlias = tuple[int, int]  # an operand's position, and an axis

_MOST_OPERANDS = 5
_MOST_MARKS = 3
_MOST_VALUES = 8
_MOST_OPERATORS = 6


def elaborated(diagnostics: Sequence[Diagnostic], flow: Dataflow, assumptions: Sequence[Condition]) -> list[Diagnostic]:
    """Each error with its proof spelt out. Errors with one root cause become one."""
    alike: dict[object, list[Diagnostic]] = {}
    for position, each in enumerate(diagnostics):
        alike.setdefault(_root_cause(each, flow) or position, []).append(each)
    results = []
    for first, *others in alike.values():
        lines = _proof(first, flow, assumptions) if first.severity == "error" and first.evidence else [first.message]
        if others:
            names = [located(each.evidence[-1].cause) for each in others]
            lines.append(f"{listed(names, most=3)} {'fails' if len(names) == 1 else 'fail'} for the same reason.")
        results.append(first._replace(message=one_message(lines)))
    return results


def pin_warning(pin: Pin) -> Diagnostic:
    """The warning for a dim that is dynamic in name only."""
    if pin.size == 0:
        names = listed([f"`{show_name(each)}`" for each in pin.dims], "or")
        claim = f"only empty tensors can run, since {names} must be 0"
    else:
        claim = f"`{pin.dims[0]}` is declared dynamic, but can only be {pin.size}"
        claim += ", unless a tensor is empty" * pin.unless_empty
    reasons = listed(list(map(Contract.why, pin.culprits)))
    message = one_message([f"{claim}: {reasons}"])
    return Diagnostic("warning", "pinned-dim", message, pin.culprits[-1].cause.span, pin.culprits)


def _root_cause(diagnostic: Diagnostic, flow: Dataflow) -> object:
    if diagnostic.code != "unsatisfiable" or diagnostic.severity != "error" or not diagnostic.evidence:
        return None
    if len(diagnostic.evidence) > 1:
        return frozenset([each.stated for each in diagnostic.evidence])
    (requirement,) = diagnostic.evidence
    names, marks = flow.operands(requirement.cause), _sides(requirement)
    origins = [flow.origin(_place(requirement, names, mark)).key for mark in marks if names[mark[0]]]
    return frozenset(origins) if len(origins) == 2 else None


def _proof(error: Diagnostic, flow: Dataflow, assumptions: Sequence[Condition]) -> list[str]:
    *others, last = evidence = error.evidence
    if error.code != "unsatisfiable":
        return [error.message, *operand_lines(last, flow, by_dtype=error.code == "dtype-mismatch")]
    context = instead(error.detail) + error.context
    if not others:
        return [demand(last) + context, *operand_lines(last, flow), *_never(last, assumptions)]
    operators = list(dict.fromkeys([located(each.cause) for each in evidence]))
    clash = "can't run" if len(operators) == 1 else "can't both run" if len(operators) == 2 else "can't all run"
    lines = [f"{listed(operators, most=_MOST_OPERATORS)} {clash}{context}"]
    for position, each in enumerate(evidence):
        lines.append(f"{demand(each, located(each.cause))}: {show(each.stated)}")
        lines += [f"  {line}" for line in operand_lines(each, flow)] if position < _MOST_OPERATORS else []
    stated = [each.stated for each in evidence]
    meet = "both" if len(evidence) == 2 else "them all"
    return [*lines, f"No sizes meet {meet}{_under(assumptions, stated)}."]


def _never(requirement: Requirement, assumptions: Sequence[Condition]) -> list[str]:
    """Why the one requirement can't be met."""
    if (needed := show(requirement.stated)) != show(False):  # as which `n == 4*(n//4) - 4` is printed too
        return [f"That needs {needed}, which never holds{_under(assumptions, [requirement.stated])}."]
    if requirement.sides is None:
        return []
    a, b = requirement.sides
    names = [f"`{show_name(symbol.name)}`" for symbol in sorted(symbols_of(a, b)) if not symbol.flags & HAS_HOLE]
    if not names:
        return [f"{show(a)} is not {show(b)}."]
    subject = "These" if _sides(requirement) else f"{show(a)} and {show(b)}"
    amount = f" by {abs(difference)}" if isinstance(difference := a - b, int) else ""
    return [f"{subject} differ{amount} for every {listed(names)}."]


def _under(assumptions: Sequence[Condition], conditions: Sequence[Condition]) -> str:
    core = Ladder().core([*conditions, *assumptions]) if assumptions else []
    needed = [show(assumptions[i - len(conditions)]) for i in core if i >= len(conditions)]
    return f" under the assumption{'s' * (len(needed) > 1)} {listed(needed)}" if needed else ""


def _place(requirement: Requirement, names: Sequence[str], mark: _Mark) -> Place:
    position, axis = mark
    return Place(names[position], axis, shape_of(requirement.cause.inputs[position])[axis])


def _sides(requirement: Requirement) -> list[_Mark]:
    """The two axes that an equation compares, unless it is in doubt which they are."""
    if requirement.sides is None:
        return []
    shapes = list(map(shape_of, requirement.cause.inputs))
    firsts = {shape: i for i, shape in reversed(list(enumerate(shapes)))}

    def having(side: Dim) -> list[_Mark]:
        marks = [(i, axis) for shape, i in firsts.items() for axis, dim in enumerate(shape) if same(dim, side)]
        return sorted(marks)[: _MOST_OPERANDS**2]

    def from_end(mark: _Mark) -> int:
        return mark[1] - len(shapes[mark[0]])

    def is_named(a: _Mark, b: _Mark) -> bool:
        if requirement.axes == "aligned":
            return from_end(a) == from_end(b)
        return all(
            axis in (mark[1], from_end(mark)) for axis, mark in zip(requirement.axes or (), (a, b), strict=False)
        )

    lefts, rights = map(having, requirement.sides)
    pairs = [(a, b) for a in lefts for b in rights if a[0] != b[0]]
    if len(pairs) > 1:
        pairs = [pair for pair in pairs if is_named(*pair)]
    if requirement.axes and len({(a[1], b[1]) for a, b in pairs}) > 1:
        pairs = [(a, b) for a, b in pairs if a[0] < b[0]]
    return list(pairs[0]) if len({(a[1], b[1]) for a, b in pairs}) == 1 else []


def _in_question(requirement: Requirement) -> list[_Mark]:
    """The two sides of an equation, or else the axes whose dims the requirement speaks of."""
    if sides := _sides(requirement):
        return sides
    symbols = symbols_of(requirement.stated, *(requirement.sides or ()))
    marks: dict[Dim, _Mark] = {}
    for position, known in enumerate(requirement.cause.inputs):
        for axis, dim in enumerate(shape_of(known)):
            if isinstance(dim, Expr) and not symbols.isdisjoint(dim.symbols):
                marks.setdefault(dim, (position, axis))
    return list(marks.values())[:_MOST_MARKS]


def places_in_question(requirement: Requirement, flow: Dataflow) -> list[Place]:
    """The axes that `operand_lines` underlines, where their values have names."""
    names, marks = flow.operands(requirement.cause), _in_question(requirement)
    return [_place(requirement, names, mark) for mark in marks if names[mark[0]]]


def operand_lines(
    requirement: Requirement, flow: Dataflow, sizes: Mapping[str, int] | None = None, *, by_dtype: bool = False
) -> list[str]:
    """The operator's inputs at these sizes, with the dims in question underlined and traced to their origins."""
    inputs, names = requirement.cause.inputs, flow.operands(requirement.cause)
    marks = _in_question(requirement)
    present = [position for position, known in enumerate(inputs) if known is not None]
    marked = {position for position, _ in marks}
    shown = sorted(sorted(present, key=lambda position: position not in marked)[:_MOST_OPERANDS])
    called = flow.labels(requirement.cause)
    labels = {position: f"{called[position]}: " for position in shown}
    width = max(map(len, labels.values()), default=0)
    fill = substitution(sizes or {})
    lines = []
    for position in shown:
        known = map_leaves(inputs[position], lambda leaf: leaf if isinstance(leaf, Type) else fill(leaf))
        text, name = str(known), names[position]
        lines.append(f"{labels[position]:<{width}}{text}{elements_of(known)}")
        if by_dtype and name and isinstance(known, TensorType):
            lines.append(f"{' ' * width}{'^' * len(text.partition('[')[0])} from {flow.giver(flow.dtype_origin(name))}")
        dims = list(map(show, shape_of(known)))
        for mark in [mark for mark in marks if mark[0] == position]:
            column = width + text.index("[") + 1 + sum([len(dim) + 2 for dim in dims[: mark[1]]])
            origin = f" from {flow.describe(flow.origin(_place(requirement, names, mark)))}" if name else ""
            lines.append(f"{' ' * column}{'^' * len(dims[mark[1]])}{origin}")
    return lines + [f"and {len(present) - len(shown)} more operands"] * (len(present) > len(shown))


def elements_of(known: Type) -> str:
    """What a small integer tensor holds, which is often a shape."""
    values = known.values if isinstance(known, TensorType) and known.rank in (0, 1) else None
    if not values or len(values) > _MOST_VALUES or not all(type(each) in (int, Expr) for each in values):
        return ""
    text = ", ".join(map(show, values))
    return f" = [{text}]" if shape_of(known) else f" = {text}"
