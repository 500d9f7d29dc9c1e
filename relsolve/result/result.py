"""What checking a program gives, whichever front end read it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from relsolve.contract.contract import Contract
from relsolve.dims import Condition, symbols_of
from relsolve.result.gaps import gaps_of
from relsolve.result.reach import Wiring
from relsolve.solver.solver import Solver
from relsolve.types import Cause, Diagnostic, Gap, Requirement, Span, Type

if TYPE_CHECKING:
    from relsolve.result.stated import Labelled
    from relsolve.result.stats import Stats


class Step(NamedTuple):
    """One operator of the program, with the names of the values that it reads and gives."""

    operator: str
    span: Span
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Signature(NamedTuple):
    """A function as its callers see it. `relations` still wait, and are solved at each call."""

    heading: str
    contract: Contract
    relations: list[str]
    is_entry_point: bool = True

    def __str__(self) -> str:
        requires = [f"requires {each.condition}" for each in self.contract.requires]
        return "\n  ".join([self.heading, *requires, *[f"where {each}" for each in self.relations]])


class Result:
    """The types, the contract and the diagnostics of a program. Each part is worked out when first read.

    A graph has one solver, and a program one for each function, by name. `stated_types` are as their operators gave
    them, before later facts simplified them. If they rest on declarations, the contract is that of `basis`, which
    doesn't. `wiring` is for a program whose `steps` leave out what they nest. `by_specification` checks the program
    again, where its runtime admits more than its specification does.
    """

    source = ""  # the text that the spans point into
    entry_points: Sequence[str] = ()  # the functions that nothing calls
    has_named_outputs = True  # or callers take them by position, and their names are only the graph's own
    _by_specification: Callable[[], Result] | None = None

    def __init__(
        self,
        solvers: Solver | Mapping[str, Solver],
        stated_types: Mapping[str, Type],
        inputs: Sequence[str],
        outputs: Sequence[str],
        steps: Callable[[], Iterable[Step]],
        *,
        optional_inputs: Collection[str] = (),
        read_if: Mapping[str, Condition] | None = None,
        basis: Result | None = None,
        wiring: Callable[[], Wiring] | None = None,
        by_specification: Callable[[], Result] | None = None,
    ) -> None:
        self._solvers = {"": solvers} if isinstance(solvers, Solver) else solvers
        self._solver, *_ = every = list(self._solvers.values())
        self.ok = all([solver.solve() for solver in every])  # noqa: C419 (each must run)
        self.provisos: list[Requirement] = list({k: v for each in every for k, v in each.provisos.items()}.values())
        self.opaque_causes: dict[str, Cause] = {k: v for each in every[::-1] for k, v in each.opaque_causes.items()}
        self.stated_types = stated_types
        self.inputs, self.outputs = list(inputs), list(outputs)
        self._steps, self._optional_inputs, self._basis, self._wiring = steps, optional_inputs, basis, wiring
        self._by_specification = by_specification
        self._read_if = read_if

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """The errors, each with its proof, and the warnings."""
        found = self._reported()
        pins = self.contract.pins if self.contract.ok else []
        if not (found or pins):
            return []
        from relsolve.result.messages import elaborated, pin_warning
        from relsolve.result.provenance import Dataflow

        return [*elaborated(found, Dataflow(self), self.contract.assumptions), *map(pin_warning, pins)]

    def _reported(self) -> list[Diagnostic]:
        return list(self._solver.diagnostics)

    def operand_texts(self, cause: Cause) -> Sequence[str]:
        """How the source writes an operator's first inputs, for those that have no name among the values."""
        return ()

    def with_diagnostics(self, more: Iterable[Diagnostic]) -> Self:
        """This result, with more to say of what was asked of the program. Errors go first, and make it fail."""
        more = list(more)
        errors = [each for each in more if each.severity == "error"]
        if more:
            self.diagnostics[:] = [*errors, *self.diagnostics, *[each for each in more if each.severity != "error"]]
        if errors:
            self.conditions.extend([(each.message, False) for each in errors])
            self.ok = False
        return self

    @cached_property
    def types(self) -> dict[str, Type]:
        """Each value's type, by name. Inputs keep the names that they were declared with."""
        resolved = {each: self._solver.resolve(each) for each in dict.fromkeys(self.stated_types.values())}
        return {name: resolved[stated] for name, stated in self.stated_types.items()} | self._input_types()

    def _input_types(self) -> dict[str, Type]:
        return {name: self._solver.unknowns.resolve(self.stated_types[name]) for name in self.inputs}

    @cached_property
    def steps(self) -> Sequence[Step]:
        """The operators, each after those that feed it."""
        return list(self._steps())

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        """Each function's signature, with what it requires. A graph has none."""
        return {}

    @cached_property
    def contract(self) -> Contract:
        """The conditions on the input sizes that every run needs."""
        return self._basis.contract if self._basis else self._needed()

    @cached_property
    def operators(self) -> Contract:
        """What the operators alone need. That is all of the contract, unless the program is a trace with guards."""
        return self.contract

    @cached_property
    def guards(self) -> Contract | None:
        """What a trace's guards add to `operators`."""
        return None

    def _needed(self) -> Contract:
        gaps = gaps_of(self._solver, self._wiring or (lambda: Wiring(self.steps, self.stated_types, self.inputs)))
        return contract_of(self._solver, gaps, self._input_types(), self._optional_inputs, self._read_if)

    @cached_property
    def restated(self) -> list[Requirement]:
        """What operators require of a pinned dim after an earlier one has pinned it, and so isn't in the contract."""
        pinned = {name for pin in self.contract.pins for name in pin.dims}
        return [
            Requirement(stated, stated, label, task.cause)
            for solver in (self._basis or self)._solvers.values()
            for stated, label, task in (solver.restated if pinned else ())
            if any(each.name in pinned for each in symbols_of(stated))
        ]

    @cached_property
    def _specified(self) -> Result | None:
        return self._by_specification() if self._by_specification else None

    @cached_property
    def portable_contract(self) -> Contract:
        """The contract under which the specification allows the program, so that any runtime should run it."""
        return (self._specified or self).contract

    @cached_property
    def portable_if(self) -> list[Requirement]:
        """What `portable_contract` requires beyond `contract`. A condition is `False` if no sizes are portable."""
        if not self.contract.ok or self._specified is None:
            return []
        from relsolve.result.portability import further_requirements

        return further_requirements(self.contract, self._specified.contract, self._specified.diagnostics)

    @cached_property
    def stats(self) -> Stats:
        """How much work solving has taken. Some figures are kept only under `relsolve.counting()`."""
        from relsolve.result.stats import Stats

        return Stats.of(list(self._solvers.values()), len(self.steps))

    @cached_property
    def conditions(self) -> list[Labelled]:
        """The assumptions, and the requirements as their operators stated them, each after a label."""
        from relsolve.result.stated import stated_conditions

        return stated_conditions((self._basis or self)._solvers)

    def smtlib(self) -> str:
        """An SMT-LIB 2 script that is `unsat` if the program is ill typed. The contract admits each of its models."""
        from relsolve.prover.procedures.smtlib import to_smtlib

        return to_smtlib(self.conditions, "unsat means that no input can run")

    def _repr_html_(self) -> str:
        from relsolve.result.display import result_html

        return result_html(self)

    def __getstate__(self) -> dict[str, Any]:
        parts = ("types", "steps", "signatures", "contract", "diagnostics", "stats", "conditions", "restated")
        lazy = {name: getattr(self, name) for name in (*parts, "portable_contract", "portable_if")}
        return {name: value for name, value in (vars(self) | lazy).items() if not name.startswith("_")}


def contract_of(
    solver: Solver,
    gaps: Sequence[Gap],
    inputs: Mapping[str, Type],
    optional: Collection[str] = (),
    read_if: Mapping[str, Condition] | None = None,
) -> Contract:
    """What a finished solver requires of these inputs."""
    return Contract(
        solver.requirements,
        gaps,
        solver.assumptions,
        ok=solver.ok,
        inputs=inputs,
        optional=optional,
        read_if=read_if,
        provisos=list(solver.provisos),
        ladder=solver.ladder,
    )
