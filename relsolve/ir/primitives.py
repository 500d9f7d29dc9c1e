"""The relations behind the language's own syntax: indexing, members and references."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

from relsolve.dims import Cond, Condition, Dim, product
from relsolve.ir.attributes import static_value
from relsolve.ir.generics.subtyping import fit
from relsolve.ir.operations import Operation
from relsolve.solver.reporter import Reporter
from relsolve.solver.solver import named_relation
from relsolve.solver.views import Stop, Suspend
from relsolve.types import DType, RefType, TensorType, TupleType, Type, TypeCall, Unknown
from relsolve.types.constraints import Attributes
from relsolve.types.static import DimType, LiteralType, SliceType, as_operand

UNIT = TupleType(())
MEMBERS = ("shape", "ndim", "size", "dtype", "T", "mT")


class Primitive:
    """A relation with one result. `rule(reporter, out, *inputs)` gives the result, or `None` once it has stated it."""

    def __init__(self, name: str, rule: Callable[..., Type | None], *fixed: Any) -> None:
        self.__name__, self._rule, self._fixed = name, rule, fixed

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        *inputs, out = args
        try:
            result = self._rule(reporter, out, *self._fixed, *inputs)
        except Suspend:
            return False
        except Stop:
            reporter.failed = True
            return True
        if result is not None:
            reporter.assign(out, result)
        return True


@cache
def _operation(name: str) -> Operation:
    return Operation(name, named_relation(name))


def delegate(reporter: Reporter, out: Type, name: str, *inputs: Type) -> None:
    """The result is that of a registered operator."""
    if not _operation(name)((*inputs, out), len(inputs), {}, reporter):
        raise Suspend


def mismatch(reporter: Reporter, label: str, *given: Type) -> Stop:
    """Report operands of the wrong kind; return what ends the relation."""
    reporter.refuse("type-mismatch", label, f"it is given {' and '.join(map(str, given))}")
    return Stop()


def require(reporter: Reporter, condition: Condition, label: str) -> None:
    """End the relation if the condition can't hold."""
    if not reporter.require(condition, label):
        raise Stop


def static_condition(given: Type) -> Condition | None:
    """The condition on dims that a boolean scalar stands for, if it is known."""
    if isinstance(given, TensorType) and given.rank == 0 and given.dtype is DType.BOOL and given.values:
        return given.values[0] if isinstance(given.values[0], (bool, Cond)) else None
    return None


def boolean(condition: Condition | None) -> TensorType:
    """The type of the Python bool that is true exactly when `condition` holds; of any, for `None`."""
    return TensorType(DType.BOOL, (), (condition,)).weakened()


def any_integer(reporter: Reporter) -> Dim:
    """An integer that only a run can tell. Opaque sizes are not negative, so it is the difference of two."""
    return reporter.opaque() - reporter.opaque()


def as_tensor(reporter: Reporter, given: Type) -> TensorType:
    """The operand is a tensor; return it."""
    if isinstance(given, Unknown):
        reporter.assign(given, TensorType(None, None))
    given = reporter.resolve(given)
    if not isinstance(given, TensorType):
        raise mismatch(reporter, "its operand is a tensor", given)
    return given


def shape_of(reporter: Reporter, given: Type) -> tuple[Dim, ...]:
    """The operand's shape, once its rank is known."""
    shape = as_tensor(reporter, given).shape
    if isinstance(shape, Unknown):
        raise Suspend
    return shape


@cache
def member(name: str) -> Primitive:
    """The relation of `value.name`, for a name in `MEMBERS`."""
    return Primitive(name, _member, name)


def _member(reporter: Reporter, out: Type, name: str, given: Type) -> Type | None:
    if name == "mT":
        delegate(reporter, out, "tensor.matrix_transpose", given)
        return None
    if name == "dtype":
        return LiteralType(reporter.known_dtype(as_tensor(reporter, given)))  # type: ignore[arg-type]
    shape = shape_of(reporter, given)
    if name == "T":
        return TensorType(as_tensor(reporter, given).dtype, shape[::-1])
    if name == "shape":
        return TupleType(map(DimType, shape))
    return DimType(len(shape) if name == "ndim" else product(shape))


def _index(reporter: Reporter, out: Type, given: Type, index: Type) -> Type | None:
    if isinstance(given, Unknown) and not isinstance(index, TupleType):
        raise Suspend
    if not isinstance(given, TupleType):
        delegate(reporter, out, "tensor.getitem", as_tensor(reporter, given), index)
        return None
    position = static_value(reporter, "index", index)
    parts = (position.start, position.stop, position.step) if isinstance(index, SliceType) else ()
    if parts and all(type(part) in (int, type(None)) for part in parts) and position.step != 0:
        return TupleType(given.fields[position], given.head)
    if type(position) is not int:
        raise mismatch(reporter, "a tuple's index is a constant", index)
    if not -len(given.fields) <= position < len(given.fields):
        reporter.refuse("bad-index", "the index is within the tuple", f"it is {position}, and the tuple is {given}")
        raise Stop
    return given.fields[position]


def _content(reporter: Reporter, cell: Type) -> Type:
    if not isinstance(cell, RefType) and not reporter.assign(cell, RefType(Unknown()), "its operand is a reference"):
        raise Stop
    return cast(RefType, reporter.resolve(cell)).value


def _load(reporter: Reporter, out: Type, cell: Type) -> Type | None:
    if not isinstance(content := _content(reporter, cell), TypeCall):
        return content
    delegate(reporter, out, "kernel.load", reporter.resolve(cell))  # which knows how quantised numbers are read
    return None


def _store(reporter: Reporter, out: Type, cell: Type, value: Type) -> Type:
    content = _content(reporter, cell)
    is_typed = isinstance(content, TypeCall) or (isinstance(content, TensorType) and isinstance(content.dtype, DType))
    if is_typed and isinstance(as_operand(value), TensorType):
        delegate(reporter, Unknown(), "kernel.store", cell, value)  # which casts
    elif is_typed and isinstance(content, TensorType) and isinstance(value, Unknown):
        raise Suspend
    else:
        fit(reporter, value, content, "the value has the type of the cell", exact=False)
    return UNIT


INDEX = Primitive("getitem", _index)
LOAD = Primitive("load", _load)
STORE = Primitive("store", _store)
