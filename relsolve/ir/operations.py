"""An operator call as a relation over the types of all its arguments, whether they become operands or attributes."""

from __future__ import annotations

from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

from relsolve.ir.generics.instances import has_failed
from relsolve.solver.relation import Relation
from relsolve.solver.reporter import Reporter
from relsolve.solver.views import Stop, Suspend
from relsolve.types import FuncType, TensorType, TupleType, Type, Unknown
from relsolve.types.base import HAS_FAILED
from relsolve.types.constraints import NO_ATTRIBUTES, Attributes, RelationFunction
from relsolve.types.static import ANY_FLOAT, DimType, LiteralType, SliceType, as_operand

_NONE = LiteralType(None)


class Operand(NamedTuple):
    """An input of the relation: the call's argument at `position`, or that tuple's `field`. Keywords count last."""

    type: Type | None
    position: int = -1
    field: int | None = None


class Operation:
    """A call of `relation` whose last arguments have the names in `keywords`."""

    def __init__(self, name: str, relation: RelationFunction, keywords: Sequence[str] = ()) -> None:
        self.__name__, self.relation, self.keywords = name, relation, tuple(keywords)
        self._rule = relation if isinstance(relation, Relation) else None
        self.hides_output = self._rule is not None
        self._outputs = len(self._rule.outputs) if self._rule else 1
        inputs = self._rule.inputs if self._rule else []
        self._plain_arity = -1 if keywords or any(each.many for each in inputs) else len(inputs)

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        *given, out = args
        if any(each.flags & HAS_FAILED for each in given) and has_failed(*given):
            reporter.failed = True
            return True
        outer = reporter.args, reporter.num_inputs
        try:
            if num_inputs == self._plain_arity and all(type(each) is TensorType for each in given):
                inputs, attributes = given, NO_ATTRIBUTES
            else:
                operands, attributes = self.split(given, reporter)
                inputs = [each.type for each in operands]
            reporter.args, reporter.num_inputs = (*inputs, *self._results(reporter, out)), len(inputs)
            return self.relation(reporter.args, len(inputs), attributes, reporter)
        except Suspend:
            return False
        except Stop:
            reporter.failed = True
            return True
        finally:
            reporter.args, reporter.num_inputs = outer

    def _results(self, reporter: Reporter, out: Type) -> Sequence[Type]:
        if self._outputs == 1:
            return (out,)
        outputs = [Unknown() for _ in range(self._outputs)]
        if not reporter.assign(out, TupleType(outputs), f"it gives {self._outputs} results"):
            raise Stop
        return reporter.resolve(tuple(outputs))

    def split(self, given: Sequence[Type], reporter: Reporter) -> tuple[list[Operand], dict[str, Any]]:
        """The relation's inputs and attributes, from the types of the call's arguments."""
        count = len(given) - len(self.keywords)
        named = dict(zip(self.keywords, range(count, len(given)), strict=True))
        rule = self._rule
        if rule is None:
            operands = [_operand(given[position], position) for position in range(count)]
            return operands, {name: static_value(reporter, name, given[at]) for name, at in named.items()}

        operands, spare, position = [], list[int](), 0
        for parameter in rule.inputs:
            if parameter.name in named and position >= count:
                at = named.pop(parameter.name)
                operands += _spread(given[at], at) if parameter.many else [_operand(given[at], at)]
            elif parameter.many:
                many, spare = _variadic(given, position, count)
                operands, position = operands + many, count
            elif position < count:
                operands.append(_operand(given[position], position))
                position += 1
            else:
                operands.append(Operand(None))
        spare += range(position, count)
        if len(spare) > len(rule.attributes):
            most = count - len(spare) + len(rule.attributes)
            _refuse(reporter, "bad-arity", f"it has at most {most} argument{'s' * (most != 1)}", f"it has {count}")
        inputs = [each.name for each in rule.inputs]
        for name in named:
            if name in inputs or name in rule.attributes[: len(spare)]:
                _refuse(reporter, "bad-attribute", f"`{name}` is given once")
            if name not in rule.attributes and not rule.takes_any_attribute:
                known = ", ".join(f"`{each}`" for each in rule.attributes)
                label = f"its attributes are among {known}" if known else "it has no attributes"
                _refuse(reporter, "bad-attribute", label, f"it is given `{name}`")
        places = dict(zip(rule.attributes, spare, strict=False)) | named
        return operands, {name: static_value(reporter, name, given[at]) for name, at in places.items()}


def _refuse(reporter: Reporter, code: str, label: str, detail: str = "") -> None:
    reporter.refuse(code, label, detail)
    raise Stop


def _operand(given: Type, position: int, field: int | None = None) -> Operand:
    return Operand(None if given is _NONE else as_operand(given), position, field)


def _spread(given: Type, position: int) -> list[Operand]:
    if isinstance(given, Unknown):
        raise Suspend
    if isinstance(given, TupleType):
        return [_operand(each, position, field) for field, each in enumerate(given.fields)]
    return [_operand(given, position)]


def _variadic(given: Sequence[Type], start: int, end: int) -> tuple[list[Operand], list[int]]:
    """The operands of a `Sequence` input, listed or in tuples; and the positions of the arguments that are not."""
    operands: list[Operand] = []
    spare = []
    is_spread = False
    for position in range(start, end):
        each = given[position]
        is_text = isinstance(each, LiteralType) and as_operand(each) is each
        if is_text or isinstance(each, FuncType) or (is_spread and not _holds_tensors(each)):
            spare.append(position)
        elif isinstance(each, Unknown) and (operands or end - start > 1) and not is_spread and position > start:
            operands.append(Operand(each, position))
        else:
            operands += _spread(each, position)
            is_spread = is_spread or isinstance(each, TupleType)
    return operands, spare


def _holds_tensors(given: Type) -> bool:
    if isinstance(given, Unknown):
        raise Suspend
    if isinstance(given, TupleType):
        return any(map(_holds_tensors, given.fields))
    return isinstance(given, TensorType) and not given.weak


def static_value(reporter: Reporter, name: str, given: Type) -> Any:
    """The value of an attribute, from its type. An integer that only a run can tell is an opaque size."""
    if isinstance(given, DimType):
        return given.dim
    if isinstance(given, TupleType):
        return tuple([static_value(reporter, name, field) for field in given.fields])
    if isinstance(given, LiteralType):
        return nan if given is ANY_FLOAT else given.value
    if isinstance(given, SliceType):
        return slice(*[static_value(reporter, name, part) for part in given.parts])
    if isinstance(given, FuncType):
        return given
    if isinstance(given, Unknown) or (
        isinstance(given, TensorType) and (not given.ranked or isinstance(given.dtype, Unknown))
    ):
        raise Suspend
    if isinstance(given, TensorType) and given.rank == 0:
        if given.values and given.values[0] is not None:
            return given.values[0]
        if getattr(given.dtype, "is_integer", False):
            return reporter.opaque()
    _refuse(reporter, "bad-attribute", f"attribute `{name}` is a constant or a dim", f"it is a {given}")
