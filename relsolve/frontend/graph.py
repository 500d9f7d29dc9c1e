"""Typing a dataflow graph, whatever file it came from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from relsolve.frontend.claims import Claims, Declared, first_few
from relsolve.frontend.labels import Label, Labels
from relsolve.result.result import Result, Step
from relsolve.solver.relation import find_relation
from relsolve.solver.solver import Solver
from relsolve.types import Diagnostic, DType, Reason, Span, TensorType, Type, Unknown
from relsolve.types.constraints import NO_ATTRIBUTES, Attributes


class Graph:
    """Named values, and the nodes between them. A front end adds inputs, then nodes, and asks for the `result`.

    A constant, or an input whose type is at hand, is an entry of `types`; an input is also listed in `inputs`.
    """

    def __init__(self, solver: Solver, names: Iterable[str] = ()) -> None:
        """`names` are the dims that the inputs' formulas may use, besides those of earlier inputs."""
        self.solver = solver
        self.labels = Labels(solver, names)
        self.types: dict[str, Type] = {}
        self.inputs: list[str] = []
        self.recorded: list[Step] = []
        self._claims: list[tuple[str, Declared]] = []
        self._first_uses: dict[str, Span] = {}  # of each unknown operator

    def input(self, name: str, dtype: DType | str | None, shape: Sequence[Label]) -> None:
        """Add a tensor input. Each dim is a size, a name, a formula, or `None` to be named after its axis."""
        self.labels.written.update([each for each in shape if isinstance(each, str)])
        dims = [self.labels.of_input(name, axis, label) for axis, label in enumerate(shape)]
        self.types[name] = TensorType(dtype, dims)
        self.inputs.append(name)

    def node(
        self,
        operator: str,
        inputs: Sequence[str | Type | None],
        outputs: Sequence[str],
        span: Span,
        attrs: Attributes = NO_ATTRIBUTES,
    ) -> None:
        """Add a node. An input is a value's name, the type of a literal, or `None` if it is left out.

        A value may be read before its node is added, and an output that has a type already must turn out to have it.
        """
        operands = [self._read(each) if isinstance(each, str) else each for each in inputs]
        if relation := find_relation(operator):
            results = self.solver.apply(relation, operands, attrs, len(outputs), span)
        else:
            self.unknown(operator, span, operands)
            results = tuple([Unknown() for _ in outputs])
        for name, result in zip(outputs, results, strict=True):
            if self.types.setdefault(name, result) is not result:
                reporter = self.solver.reporter(operator, span, operands)
                reporter.assign(result, self.types[name], f"its result has the type that `{name}` has elsewhere")
        self.record(Step(operator, span, tuple([each for each in inputs if isinstance(each, str)]), tuple(outputs)))

    def _read(self, name: str) -> Type:
        known: Type = self.solver.unknowns.find(self.types.setdefault(name, Unknown()))
        return known

    def record(self, step: Step) -> None:
        """Note a node that the front end has typed itself, so that errors can be traced through it."""
        self.recorded.append(step)

    def unknown(self, operator: str, span: Span, inputs: Sequence[Type | None], shown: str | None = None) -> None:
        """A node that has no relation is a gap. Each such operator is warned of once, unless `shown` as nothing."""
        reporter = self.solver.reporter(operator, span, inputs)
        reporter.gap(Reason.UNKNOWN_OPERATOR)
        if shown != "":
            reporter.span = self._first_uses.setdefault(operator, span)
            reporter.warn("unknown-operator", f"no relation for {shown or operator}, first used at `{reporter.span}`")

    def claim(self, name: str, dtype: DType | None, shape: Sequence[Label] | None) -> None:
        """The file declares a type for this value. It is checked, and not relied on."""
        self._claims.append((name, Declared(dtype, None if shape is None else tuple(shape))))

    def result(self, outputs: Sequence[str]) -> Result:
        """Solve, and check the claims."""
        solver = self.solver
        if solver.solve():
            claims = Claims(solver, self.labels)
            found = [claims.falsehood(name, declared, self.types[name]) for name, declared in self._claims]
            solver.diagnostics += first_few(filter(None, found))
            if not solver.gradual:  # there, what waits is only for a run to tell
                self._warn_of_waiting()
        return Result(solver, self.types, self.inputs, outputs, lambda: self.recorded)

    def _warn_of_waiting(self) -> None:
        """Warn of the relations that lack something which no other waiting relation would give."""
        stuck = self.solver.stuck
        awaited = {each for relation in stuck for each in relation.args[relation.num_inputs :]}
        first = [each for each in stuck if awaited.isdisjoint(each.args[: each.num_inputs])]
        for relation in first or stuck[:1]:
            name, operands = getattr(relation.func, "__name__", "a relation"), relation.args[: relation.num_inputs]
            message = f"{name} `{relation.span.name}` waits to know more than ({', '.join(map(str, operands))})"
            self.solver.report(Diagnostic("warning", "unsolved", message, relation.span))
