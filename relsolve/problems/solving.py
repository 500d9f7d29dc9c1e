"""Solving a problem."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from relsolve.dims import Condition, Dim, Expr, all_of, parse_condition, parse_dim
from relsolve.errors import InputError
from relsolve.files import read_text
from relsolve.problems import schema as models
from relsolve.problems.files import Place, ProblemError, locating, parse_problem
from relsolve.problems.schema import Application, Problem
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Result, Step
from relsolve.solver.relation import find_relation, relation_names
from relsolve.solver.solver import Solver
from relsolve.types import Diagnostic, DType, Span, TensorType, Type, Unknown, parse_type
from relsolve.types.base import leaves
from relsolve.types.constraints import RelationFunction
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.settings import Settings

Parsed = TypeVar("Parsed")


def solve_problem(
    problem: Problem | str | PathLike[str], assume: Iterable[Condition | str] = (), ladder: Ladder | str | None = None
) -> Result:
    """The types, contract and diagnostics of a problem, or of the one in a file.

    An ill-typed problem has a result like any other. A malformed one is an `InputError` that says where.
    """
    if isinstance(problem, Problem):
        return _Solving(problem, assume, ladder).result()
    text = read_text(Path(problem))
    with locating(problem, text):
        return _Solving(parse_problem(text), assume, ladder).result()


class _Solving:
    def __init__(self, problem: Problem, assume: Iterable[Condition | str], ladder: Ladder | str | None) -> None:
        self.problem = problem
        self.ordered = _in_order(problem.applications)
        self.solver = solver = Solver(ladder=ladder, settings=_settings(problem.settings))
        self.given = {name for application in problem.applications for name in application.outputs}
        self.values = {name: _declared(each, ("types", name)) for name, each in problem.types.items()}
        self.inputs = [name for name in self.values if name not in self.given]
        for leaf in leaves(tuple([self.values[name] for name in (*self.inputs, *self.values)])):
            if isinstance(leaf, Expr):
                solver.declare(leaf)
        stated = [_at(("assumptions", i), parse_condition, text) for i, text in enumerate(problem.assumptions)]
        if stated:  # as one condition, since each `assume` checks all that came before
            _at(("assumptions",), lambda conditions: solver.assume(all_of(conditions)), stated)
        for condition in assume:
            solver.assume(condition)

    def result(self) -> Result:
        for position, application in self.ordered:
            self._apply(application, position)
        if self.solver.solve():
            self._report_waiting()
        return Result(self.solver, self.values, self.inputs, self._outputs(), self._steps)

    def _apply(self, application: Application, position: int) -> None:
        place, span = ("applications", position), _span(application, position)
        relation = _relation(application.relation, (*place, "relation"))
        inputs = [self._operand(each, (*place, "inputs", i)) for i, each in enumerate(application.inputs)]
        attrs = {name: _attribute(each, (*place, "attributes", name)) for name, each in application.attributes.items()}
        results = self.solver.apply(relation, inputs, attrs, len(application.outputs), span)
        for name, result in zip(application.outputs, results, strict=True):
            if name in self.values:
                reporter = self.solver.reporter(application.relation, span, inputs)
                reporter.assign(result, self.values[name], f"its result has the type that `{name}` has elsewhere")
            else:
                self.values[name] = result

    def _operand(self, operand: Any, place: Place) -> Type | None:
        if not isinstance(operand, str):
            return None if operand is None else TensorType.of_literal(_attribute(operand, place))
        if operand not in self.values:
            self._require_defined(operand, place)
            self.values[operand] = Unknown()
        return self.solver.unknowns.find(self.values[operand])  # type: ignore[no-any-return]

    def _require_defined(self, name: str, place: Place) -> None:
        if name not in self.values and name not in self.given:
            raise ProblemError(place, f"{name!r} is neither in `types` nor the output of an application")

    def _report_waiting(self) -> None:
        """Warn of the relations that lack something which no other waiting relation would give."""
        stuck = self.solver.stuck
        awaited = {each for relation in stuck for each in relation.args[relation.num_inputs :]}
        first = [each for each in stuck if awaited.isdisjoint(each.args[: each.num_inputs])]
        for relation in first or stuck[:1]:
            name, operands = getattr(relation.func, "__name__", "a relation"), relation.args[: relation.num_inputs]
            message = f"{name} `{relation.span.name}` waits to know more than ({', '.join(map(str, operands))})"
            self.solver.report(Diagnostic("warning", "unsolved", message, relation.span))

    def _outputs(self) -> list[str]:
        if self.problem.outputs is None:
            read = {name for each in self.problem.applications for name in _names_read(each)}
            return [name for name in self.values if name in self.given and name not in read]
        for position, name in enumerate(self.problem.outputs):
            self._require_defined(name, ("outputs", position))
        return self.problem.outputs

    def _steps(self) -> list[Step]:
        return [
            Step(each.relation, _span(each, position), _names_read(each), tuple(each.outputs))
            for position, each in self.ordered
        ]


def _in_order(applications: Sequence[Application]) -> list[tuple[int, Application]]:
    """Each application, with its position, after those that feed it; otherwise, and in a cycle, as they are given.

    Any order gives the same types, but against the flow every dim would be a hole first, which is far slower.
    """
    givers = {name: i for i in reversed(range(len(applications))) for name in applications[i].outputs}
    ordered, seen = [], set()
    pending = [(position, False) for position in reversed(range(len(applications)))]
    while pending:
        position, is_fed = pending.pop()
        if is_fed:
            ordered.append((position, applications[position]))
        elif position not in seen:
            seen.add(position)
            pending.append((position, True))
            pending += [(givers[name], False) for name in _names_read(applications[position])[::-1] if name in givers]
    return ordered


def _names_read(application: Application) -> tuple[str, ...]:
    return tuple([each for each in application.inputs if isinstance(each, str)])


def _span(application: Application, position: int) -> Span:
    name, where = application.name or f"applications[{position}]", application.location
    return Span(name, where.file, where.line, where.column) if where else Span(name)


def _at(place: Place, parse: Callable[[Any], Parsed], given: Any) -> Parsed:
    try:
        return parse(given)
    except (InputError, OverflowError) as error:
        raise ProblemError(place, str(error)) from None


def _relation(name: str, place: Place) -> RelationFunction:
    found = find_relation(name)
    if found is None:
        close = difflib.get_close_matches(name[:100], relation_names(name.rpartition(".")[0]), 1, 0.8)
        raise ProblemError(place, f"no relation is named {name!r}" + "".join(f"; is it {each!r}?" for each in close))
    return found


def _dtype(name: str, place: Place) -> DType:
    if name not in SPELLINGS:
        raise ProblemError(place, f"{name!r} is not a dtype")
    return SPELLINGS[name]


def _dims(items: Iterable[int | str | None], place: Place) -> tuple[Dim | None, ...]:
    return tuple([_at((*place, i), parse_dim, x) if isinstance(x, str) else x for i, x in enumerate(items)])


def _settings(given: models.ProblemSettings) -> Settings:
    place = ("settings", "default_float")
    dtype = None if given.default_float is None else _dtype(given.default_float, place)
    return _at(place, lambda dtype: Settings(given.promotion, dtype, given.debug), dtype)


def _declared(declaration: str | models.TensorValue, place: Place) -> Type:
    if isinstance(declaration, str):
        return _at(place, parse_type, declaration)
    tensor = _at((*place, "type"), parse_type, declaration.type)
    if not (
        isinstance(tensor, TensorType)
        and getattr(tensor.dtype, "is_integer", False)
        and isinstance(tensor.shape, tuple)
        and all(isinstance(dim, int) for dim in tensor.shape)
    ):
        raise ProblemError((*place, "type"), "only an integer tensor of constant shape can list its values")
    if math.prod(tensor.shape) != len(declaration.values):
        raise ProblemError((*place, "values"), f"{tensor} doesn't have {len(declaration.values)} elements")
    return TensorType(tensor.dtype, tensor.shape, _dims(declaration.values, (*place, "values")))


def _attribute(value: Any, place: Place) -> Any:
    match value:
        case list():
            return tuple([_attribute(each, (*place, i)) for i, each in enumerate(value)])
        case int() | float() | str() | None:
            return value
        case models.DimValue():
            return _at((*place, "dim"), parse_dim, value.dim)
        case models.DTypeValue():
            return _dtype(value.dtype, (*place, "dtype"))
        case models.TypeValue():
            return _at((*place, "type"), parse_type, value.type)
        case models.SliceValue():
            return slice(*_dims(value.slice, (*place, "slice")))
    return Ellipsis
