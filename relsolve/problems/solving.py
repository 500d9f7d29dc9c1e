"""Solving a problem."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from relsolve.dims import Condition, Dim, Expr, all_of, parse_condition, parse_dim
from relsolve.errors import InputError
from relsolve.files import read_text
from relsolve.frontend.checking import Assumptions, Shapes, check
from relsolve.frontend.graph import Graph
from relsolve.frontend.ordering import in_order
from relsolve.problems import schema as models
from relsolve.problems.files import Place, ProblemError, locating, parse_problem
from relsolve.problems.schema import Application, Problem
from relsolve.prover.ladder import Ladder
from relsolve.result.result import Result
from relsolve.solver.relation import find_relation, relation_names
from relsolve.solver.solver import Solver
from relsolve.types import DType, Span, TensorType, Type, parse_type
from relsolve.types.base import leaves
from relsolve.types.dtypes import SPELLINGS
from relsolve.types.settings import Settings
from relsolve.words import close_matches

Parsed = TypeVar("Parsed")


def solve_problem(
    problem: Problem | str | PathLike[str],
    assume: Assumptions = (),
    ladder: Ladder | str | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    strict: bool = False,
) -> Result:
    """The types, contract and diagnostics of a problem, or of the one in a file.

    An ill-typed problem has a result like any other. A malformed one is an `InputError` that says where.
    """

    def solve(parsed: Problem) -> Result:
        def read(assumed: Sequence[Condition | str], _: Shapes) -> Result:
            return _Solving(parsed, assumed, ladder).result()

        return check(read, assume, dims=dims, shapes=shapes, strict=strict)

    if isinstance(problem, Problem):
        return solve(problem)
    text = read_text(Path(problem))
    with locating(problem, text):
        return solve(parse_problem(text))


class _Solving:
    def __init__(self, problem: Problem, assume: Sequence[Condition | str], ladder: Ladder | str | None) -> None:
        self.problem = problem
        self.given = {name for application in problem.applications for name in application.outputs}
        self.graph = graph = Graph(solver := Solver(ladder=ladder, settings=_settings(problem.settings)))
        graph.types |= {name: _declared(each, ("types", name)) for name, each in problem.types.items()}
        graph.inputs += [name for name in graph.types if name not in self.given]
        for leaf in leaves(tuple([graph.types[name] for name in (*graph.inputs, *graph.types)])):
            if isinstance(leaf, Expr):
                solver.declare(leaf)
        stated = [_at(("assumptions", i), parse_condition, text) for i, text in enumerate(problem.assumptions)]
        if stated:  # as one condition, since each `assume` checks all that came before
            _at(("assumptions",), lambda conditions: solver.assume(all_of(conditions)), stated)
        for condition in assume:
            solver.assume(condition)

    def result(self) -> Result:
        # Any order gives the same types, but against the flow every dim would be a hole first, which is far slower.
        every = self.problem.applications
        for position in in_order(range(len(every)), lambda i: _names_read(every[i]), lambda i: every[i].outputs):
            application, place = every[position], ("applications", position)
            _require_relation(application.relation, (*place, "relation"))
            inputs = [self._operand(each, (*place, "inputs", i)) for i, each in enumerate(application.inputs)]
            attrs = {
                name: _attribute(each, (*place, "attributes", name)) for name, each in application.attributes.items()
            }
            self.graph.node(application.relation, inputs, application.outputs, _span(application, position), attrs)
        return self.graph.result(self._outputs())

    def _operand(self, operand: Any, place: Place) -> str | Type | None:
        if not isinstance(operand, str):
            return None if operand is None else TensorType.of_literal(_attribute(operand, place))
        self._require_defined(operand, place)
        return operand

    def _require_defined(self, name: str, place: Place) -> None:
        if name not in self.graph.types and name not in self.given:
            raise ProblemError(place, f"{name!r} is neither in `types` nor the output of an application")

    def _outputs(self) -> list[str]:
        if self.problem.outputs is None:
            read = {name for each in self.problem.applications for name in _names_read(each)}
            return [name for name in self.graph.types if name in self.given and name not in read]
        for position, name in enumerate(self.problem.outputs):
            self._require_defined(name, ("outputs", position))
        return self.problem.outputs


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


def _require_relation(name: str, place: Place) -> None:
    if find_relation(name) is None:
        close = close_matches(name, relation_names(name.rpartition(".")[0]), likeness=0.8)[:1]
        raise ProblemError(place, f"no relation is named {name!r}" + "".join(f"; is it {each!r}?" for each in close))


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
