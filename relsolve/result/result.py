"""What checking a program gives, whichever front end read it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from relsolve.contract.contract import Contract
from relsolve.dims.expr import HAS_OPAQUE
from relsolve.solver.solver import Solver
from relsolve.types import Cause, Diagnostic, Gap, Reason, Requirement, Span, Type

if TYPE_CHECKING:
    from relsolve.result.stated import Labelled
    from relsolve.result.stats import Stats


class Step(NamedTuple):
    """One operator of the program, with the names of the values that it reads and gives."""

    operator: str
    span: Span
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Result:
    """The types, the contract and the diagnostics of a program. Each part is worked out when first read.

    `stated_types` are as their operators gave them, before later facts simplified them.
    """

    def __init__(
        self,
        solver: Solver,
        stated_types: Mapping[str, Type],
        inputs: Sequence[str],
        outputs: Sequence[str],
        steps: Callable[[], Iterable[Step]],
        optional_inputs: Sequence[str] = (),
    ) -> None:
        self.ok = solver.solve()
        self.provisos: list[Requirement] = list(solver.provisos.values())
        self.opaque_causes: dict[str, Cause] = solver.opaque_causes
        self.stated_types = stated_types
        self.inputs, self.outputs = list(inputs), list(outputs)
        self._solver, self._steps, self._optional_inputs = solver, steps, optional_inputs

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """The errors, each with its proof, and the warnings."""
        solver = self._solver
        found = list(solver.diagnostics)
        if found:
            from relsolve.result.messages import elaborated
            from relsolve.result.provenance import Dataflow

            found = elaborated(found, Dataflow(self), solver.assumptions)
        if self.ok and self.contract.recorded:
            from relsolve.contract.pins import pinned_dims

            found += [warning for part in self.contract.parts for warning in pinned_dims(part)]
        return found

    def rejected(self, errors: Iterable[Diagnostic]) -> Self:
        """This result, with any errors added that lie in what was asked of the program, and not in the program."""
        if errors := list(errors):
            self.diagnostics[:0] = errors
            self.conditions += [(each.message, False) for each in errors]
            self.ok = False
        return self

    @cached_property
    def types(self) -> dict[str, Type]:
        """Each value's type, by name. Inputs keep the names that they were declared with."""
        solver = self._solver
        resolved = {each: solver.resolve(each) for each in dict.fromkeys(self.stated_types.values())}
        types = {name: resolved[stated] for name, stated in self.stated_types.items()}
        return types | {name: solver.unknowns.resolve(self.stated_types[name]) for name in self.inputs}

    @cached_property
    def steps(self) -> Sequence[Step]:
        """The operators, each after those that feed it."""
        return list(self._steps())

    @cached_property
    def contract(self) -> Contract:
        """The conditions on the input sizes that every run needs."""
        solver = self._solver
        checks = [each for condition, each in solver.root.requirements.items() if condition.flags & HAS_OPAQUE]
        gaps = [
            *self._stated_gaps(),
            *[Gap(Reason.CHECKS_OPAQUE_SIZE, each.cause) for each in checks],
            *[Gap(Reason.UNKNOWN_RANK, task.cause) for task in solver.waiting],
        ]
        return Contract(
            solver.requirements,
            list(dict.fromkeys(gaps)),
            solver.assumptions,
            ok=solver.ok,
            inputs={name: solver.unknowns.resolve(self.stated_types[name]) for name in self.inputs},
            optional=self._optional_inputs,
            ladder=solver.ladder,
        )

    def _stated_gaps(self) -> list[Gap]:
        return list(self._solver.gaps)

    def _solvers(self) -> Mapping[str, Solver]:
        """By the function that each checked."""
        return {"": self._solver}

    @cached_property
    def stats(self) -> Stats:
        """How much work solving has taken. Some figures are kept only under `relsolve.counting()`."""
        from relsolve.result.stats import Stats

        return Stats.of(list(self._solvers().values()), len(self.steps))

    @cached_property
    def conditions(self) -> list[Labelled]:
        """The assumptions, and the requirements as their operators stated them, each after a label."""
        from relsolve.result.stated import stated_conditions

        return stated_conditions(self._solvers())

    def smtlib(self) -> str:
        """An SMT-LIB 2 script that is `unsat` if the program is ill typed. The contract admits each of its models."""
        from relsolve.prover.procedures.smtlib import to_smtlib

        return to_smtlib(self.conditions, "unsat means that no input can run")

    def _repr_html_(self) -> str:
        from relsolve.result.display import result_html

        return result_html(self)

    def __getstate__(self) -> dict[str, Any]:
        parts = ("types", "steps", "contract", "diagnostics", "stats", "conditions")
        lazy = {name: getattr(self, name) for name in parts}
        return {name: value for name, value in (vars(self) | lazy).items() if not name.startswith("_")}
