"""An operator call as a relation over the types of all its arguments, whether they become operands or attributes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any, NamedTuple

from relsolve.ir.attributes import AttributeReader
from relsolve.ir.generics.instances import has_failed
from relsolve.solver.relation import Relation
from relsolve.solver.reporter import Reporter
from relsolve.solver.views import Stop, Suspend
from relsolve.types import FuncType, TensorType, TupleType, Type, Unknown
from relsolve.types.base import HAS_FAILED, HAS_UNKNOWN
from relsolve.types.constraints import NO_ATTRIBUTES, Attributes, RelationFunction
from relsolve.types.static import NONE, DimType, LiteralType, as_operand
from relsolve.words import counted


class Operand(NamedTuple):
    """An input of the relation: the call's argument at `position`, or that tuple's `field`. Keywords count last."""

    type: Type | None
    position: int = -1
    field: int | None = None


@dataclass(slots=True)
class _Direct:
    """A rule's direct form, and the attributes that the arguments after its operands fill."""

    run: RelationFunction
    attributes: tuple[str, ...]
    last: tuple[Sequence[Type] | None, Attributes] = None, NO_ATTRIBUTES  # those arguments, mostly the same next time


class Operation:
    """A call of `relation` whose last arguments have the names in `keywords`."""

    def __init__(self, name: str, relation: RelationFunction, keywords: Sequence[str] = ()) -> None:
        self.__name__, self.relation, self.keywords = name, relation, tuple(keywords)
        self._rule = relation if isinstance(relation, Relation) else None
        self.hides_output = self._rule is not None
        self._outputs = len(self._rule.outputs) if self._rule else 1
        inputs = self._rule.inputs if self._rule else []
        self._arity, self._is_variadic = len(inputs), any(each.many for each in inputs)
        self._direct: dict[tuple[int, int], _Direct] = {}  # by how many operands there are, and other arguments

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        outer = reporter.args, reporter.num_inputs, reporter.stops
        try:
            return self._run_directly(args, reporter) or self._run(args, reporter)
        except Suspend:
            return False
        except Stop:
            reporter.failed = True
            return True
        finally:
            reporter.args, reporter.num_inputs, reporter.stops = outer

    def __reduce__(self) -> tuple[Any, ...]:
        return Operation, (self.__name__, self.relation, self.keywords)

    def _run(self, args: Sequence[Any], reporter: Reporter) -> bool:
        *given, out = args
        if any(each.flags & HAS_FAILED for each in given) and has_failed(*given):
            raise Stop
        values = AttributeReader(reporter)
        operands, attributes = self.split(given, values)
        inputs = [each.type for each in operands]
        reporter.args, reporter.num_inputs = (*inputs, *self._results(reporter, out)), len(inputs)
        finished = self.relation(reporter.args, len(inputs), attributes, reporter)
        if finished and not reporter.failed:
            values.settle_signs()
        return finished

    def _run_directly(self, args: Sequence[Any], reporter: Reporter) -> bool:
        """The usual call, with no sorting of its arguments: known tensors, and then dims. False for any other."""
        rule = self._rule
        if rule is None or type(args[-1]) is not Unknown:
            return False
        if not self._is_variadic:
            inputs, others = args[: self._arity], args[self._arity : -1]
        elif type(args[0]) is TupleType:
            inputs, others = args[0].parts, args[1:-1]
        else:
            return False
        for each in inputs:
            if type(each) is not TensorType or each.flags & HAS_UNKNOWN:
                return False
        counts = len(inputs), len(others)
        direct = self._direct.get(counts) or self._prepared(rule, inputs, len(others))
        if direct is None:
            return False
        previous, attributes = direct.last
        if others != previous:
            values = list(map(_plain_value, others))
            attributes = dict(zip(direct.attributes, values, strict=True))
            if NoneType in map(type, values) or not rule.accepts(attributes):
                return False
            direct.last = others, attributes
        reporter.args, reporter.num_inputs = (*inputs, args[-1]), counts[0]
        return direct.run(reporter.args, counts[0], attributes, reporter)

    def _prepared(self, rule: Relation, inputs: Sequence[Type], others: int) -> _Direct | None:
        positional = others - len(self.keywords)
        names = (*rule.attributes[: max(positional, 0)], *self.keywords)
        are_attributes = len(set(names)) == len(names) == others
        are_attributes &= {*rule.required} <= {*names} <= {*rule.attributes}
        if not are_attributes or self._outputs != 1 or self._indices or (self._is_variadic and len(rule.inputs) > 1):
            return None
        if run := rule.prepared(inputs):
            self._direct[len(inputs), others] = _Direct(run, names)
        return self._direct.get((len(inputs), others))

    def _results(self, reporter: Reporter, out: Type) -> Sequence[Type]:
        if self._outputs == 1:
            return (out,)
        outputs = [Unknown() for _ in range(self._outputs)]
        if not reporter.assign(out, TupleType(outputs), f"it gives {self._outputs} results"):
            raise Stop
        return reporter.resolve(tuple(outputs))

    def split(self, given: Sequence[Type], values: AttributeReader) -> tuple[list[Operand], dict[str, Any]]:
        """The relation's inputs and attributes, from the types of the call's arguments."""
        count = len(given) - len(self.keywords)
        named = dict(zip(self.keywords, range(count, len(given)), strict=True))
        rule, reporter = self._rule, values.reporter
        if rule is None:
            operands = [_operand(given[position], position) for position in range(count)]
            return operands, {name: values.value(name, given[at]) for name, at in named.items()}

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
            _refuse(reporter, "bad-arity", f"it has at most {counted(most, 'argument')}", f"it has {count}")
        inputs = [each.name for each in rule.inputs]
        for name in named:
            if name in inputs or name in rule.attributes[: len(spare)]:
                _refuse(reporter, "bad-attribute", f"`{name}` is given once")
            if name not in rule.attributes and not rule.takes_any_attribute:
                known = ", ".join(f"`{each}`" for each in rule.attributes)
                label = f"its attributes are among {known}" if known else "it has no attributes"
                _refuse(reporter, "bad-attribute", label, f"it is given `{name}`")
        places = dict(zip(rule.attributes, spare, strict=False)) | named
        return operands, {
            name: (values.index if name in self._indices else values.value)(name, given[at])
            for name, at in places.items()
        }

    @cached_property
    def _indices(self) -> list[str]:
        """The attributes that may hold tensors."""
        return [name for name in self._rule.attributes if self._rule.takes_tensor_as(name)] if self._rule else []


def _refuse(reporter: Reporter, code: str, label: str, detail: str = "") -> None:
    reporter.refuse(code, label, detail)
    raise Stop


def _operand(given: Type, position: int, field: int | None = None) -> Operand:
    return Operand(None if given is NONE else as_operand(given), position, field)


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
        elif isinstance(each, Unknown) and not is_spread and position > start:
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


def _plain_value(given: Type) -> Any:
    """A dim or a tuple of dims as its value; `None` for anything else."""
    if type(given) is DimType:
        return given.dim
    if type(given) is not TupleType:
        return None
    dims = [each.dim for each in given.fields if type(each) is DimType]
    return tuple(dims) if len(dims) == len(given.fields) else None
