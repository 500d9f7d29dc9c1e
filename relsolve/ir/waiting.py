"""Reporting a type that stays unknown, with the relation that waits for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from relsolve.ir.environment import Binding, Unit
from relsolve.ir.generics.instances import GenericFuncType
from relsolve.ir.generics.joins import late_join
from relsolve.ir.generics.subtyping import match_cast
from relsolve.ir.primitives import static_condition
from relsolve.solver.unknowns import variables
from relsolve.types import Diagnostic, TensorType, TupleType, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_UNKNOWN
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType

_MOST_REPORTED = 20


def describe(relation: TypeRelation, names: Mapping[Any, str] | None = None) -> str:
    """`tensor.sum(A, axis=0) -> B`. `names` has what to call some of the types."""
    func = relation.func
    texts = [(names or {}).get(each) or _value_or_type(each) for each in relation.args]
    inputs, outputs = texts[: relation.num_inputs], texts[relation.num_inputs :]
    for position, keyword in enumerate(reversed(getattr(func, "keywords", ())), 1):
        inputs[-position] = f"{keyword}={inputs[-position]}"
    return f"{func if isinstance(func, str) else func.__name__}({', '.join(inputs)}) -> {', '.join(outputs)}"


def _value_or_type(given: Type | None) -> str:
    if isinstance(given, TupleType):
        return f"({', '.join(map(_value_or_type, given.fields))}{',' * (len(given.fields) == 1)})"
    if isinstance(given, DimType) or (isinstance(given, LiteralType) and given is not ANY_FLOAT):
        return str(given).partition("[")[2].removesuffix("]") or str(given)
    return str(given if given is None or (condition := static_condition(given)) is None else condition)


def describe_all(function: GenericFuncType, params: Sequence[str]) -> list[str]:
    """The function's relations. What is open is called after its parameter, `result`, or `t1`, `t2` and so on."""
    names: dict[Any, str] = {}
    for name, given in (*zip(params, function.params, strict=True), ("result", function.result)):
        if isinstance(given, TensorType) and given.flags & HAS_UNKNOWN:
            names.setdefault(given, name)
    between = [each for relation in function.relations for each in relation.args if each not in names]
    unnamed = [each for each in between if isinstance(each, (Unknown, TensorType)) and each.flags & HAS_UNKNOWN]
    names |= {each: f"t{number}" for number, each in enumerate(dict.fromkeys(unnamed), 1)}
    return [describe(each, names) for each in function.relations]


def unknown_type_warnings(unit: Unit, relations: Sequence[TypeRelation]) -> Iterator[Diagnostic]:
    """A warning for each relation that waits, unless it waits for another or is a check that a run will make."""
    waiting = [each for each in relations if each.func not in (match_cast, late_join)]
    if not waiting:
        return
    names: dict[Any, Binding] = {}
    for binding in unit.bindings:
        for variable in variables(unit.solver.unknowns.resolve(binding.type)):
            names.setdefault(variable, binding)
    explained = set(unit.solver.excused)
    reported = 0
    for relation in sorted(waiting, key=lambda each: (each.span.line, each.span.end_line, each.span.end_column)):
        inputs = list(variables(tuple(relation.args[: relation.num_inputs])))
        if not explained.intersection(inputs) and reported < _MOST_REPORTED:
            reported += 1
            owner = next((names[each] for each in inputs if each in names), None)
            what = f"the type of `{owner.name}`" if owner else "the type of an operand"
            message = f"{what} stays unknown, and {describe(unit.aliased(relation))} waits for it"
            yield Diagnostic("warning", "unknown-type", message, relation.span)
        explained.update(variables(tuple(relation.args)))
