"""The types and the contracts of a saved program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from relsolve.contract.contract import Contract
from relsolve.dims import Condition, Expr
from relsolve.errors import InputError
from relsolve.files import spare
from relsolve.frontend.checking import Assumptions, Shapes, check
from relsolve.frontend.graph import Graph
from relsolve.prover.ladder import Ladder
from relsolve.report.summary import diagnostics_text, summary
from relsolve.result.result import Result
from relsolve.result.stated import Labelled
from relsolve.solver.solver import Solver
from relsolve.torch.saved.archive import read_document
from relsolve.torch.saved.inputs import Inputs, relabelled
from relsolve.torch.saved.program import Program, parse
from relsolve.torch.saved.walking import Walk
from relsolve.types import Gap, Requirement, Span
from relsolve.types.wording import demand


class SavedResult(Result):
    """`contract` is what the saved program accepts: what its `operators` need, and what the trace's `guards` add."""

    has_named_outputs = False

    def __init__(self, walk: Walk, outputs: Sequence[str], basis: SavedResult | None) -> None:
        graph = walk.graph
        graph.solver.solve()
        self._guarded, self._unread = _guards(walk) if graph.solver.ok else ([], [])
        super().__init__(graph.solver, graph.types, graph.inputs, outputs, lambda: graph.recorded, basis=basis)
        if basis:
            self._guarded = basis._guarded

    @cached_property
    def operators(self) -> Contract:
        """What the graph's operators alone need."""
        return self._basis.operators if self._basis else self._needed()

    @cached_property
    def guards(self) -> Contract:
        """What the trace adds, where the operators run."""
        own = self.operators
        known = [*own.assumptions, *[each.condition for each in own.requires]]
        return Contract(self._guarded, self._unread, known, ok=own.ok, inputs=own.inputs, ladder=own.ladder)

    @cached_property
    def contract(self) -> Contract:
        """The conditions on the input sizes that every run of the loaded program needs."""
        own = self.operators
        recorded, gaps = [*own.recorded, *self._guarded], [*own.gaps, *self._unread]
        return Contract(
            recorded, gaps, own.assumptions, ok=own.ok, inputs=own.inputs, provisos=own.provisos, ladder=own.ladder
        )

    @cached_property
    def conditions(self) -> list[Labelled]:
        """The assumptions, the requirements as their operators stated them, and the guards."""
        return [*super().conditions, *[(demand(each), each.stated) for each in self._guarded]]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"operators": self.operators, "guards": self.guards}

    def __str__(self) -> str:
        return "\n".join([*summary("the exported program", self), *diagnostics_text(self.diagnostics, "")])


def _guards(walk: Walk) -> tuple[list[Requirement], list[Gap]]:
    """They are stated after all the operators, and taken back, so that no type relies on them."""
    solver = walk.graph.solver
    snapshot, known, gaps = solver.snapshot(), len(solver.requirements), len(solver.gaps)
    for condition, owner in [*[(each, "") for each in walk.followed], *walk.inputs.guards()]:
        if condition is not True:
            reporter = solver.reporter("guard", Span(owner), [walk.graph.types.get(owner)])
            if condition is None:
                reporter.gap("the trace has a guard that relsolve can't read")
            elif not reporter.require(condition, "the sizes take the path that was traced"):
                break
    solver.solve()
    found, diagnostics = (solver.requirements[known:], list(solver.gaps)[gaps:]), solver.diagnostics
    solver.rollback(snapshot)
    solver.diagnostics = diagnostics
    return found


def infer_saved(
    source: Path | IO[bytes],
    inputs: Mapping[str, Any] | None,
    assume: Assumptions,
    *,
    ladder: Ladder | str | None,
    **options: Any,
) -> SavedResult:
    """`inputs` rename, tie or free the axes of `forward`'s arguments. `options` are those of `check`."""
    try:
        spare([source] if isinstance(source, Path) else [])
        program = parse(read_document(source))
    except InputError as error:
        raise InputError(f"{source}: {error}") if isinstance(source, Path) else error from None
    labels: dict[str, Sequence[Any]] = {**relabelled(program, inputs or {})}

    def read(assumed: Sequence[Condition | str], shapes: Shapes) -> SavedResult:
        for name, shape in shapes.items():  # its sizes come as assumptions
            earlier = labels.get(name, [None] * len(shape))
            labels[name] = [
                new if isinstance(new, (str, Expr)) else old for new, old in zip(shape, earlier, strict=False)
            ]
        wary = _walk(program, labels, assumed, ladder, trusting=False)
        result = SavedResult(wary, program.outputs, None)
        if not (wary.has_unknown_operator and result.ok):
            return result
        # The traced shapes of unknown operators give types, but neither requirements nor errors.
        trusting = SavedResult(_walk(program, labels, assumed, ladder, trusting=True), program.outputs, result)
        return trusting if trusting.ok else result

    return check(read, assume, **options)


def _walk(
    program: Program, labels: Shapes, assumed: Sequence[Condition | str], ladder: Ladder | str | None, *, trusting: bool
) -> Walk:
    graph = Graph(Solver(gradual=True, ladder=ladder))
    walk = Walk(graph, Inputs(graph, program, labels), trusting=trusting)
    graph.solver.assume(*assumed)
    walk.run(program.body)
    return walk
