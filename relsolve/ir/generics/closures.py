"""Functions whose bodies are checked at each call, as values."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

from relsolve.dims import hole
from relsolve.dims.expr import Atom
from relsolve.ir.generics.names import Name, Renaming
from relsolve.solver.reporter import Reporter
from relsolve.types import Compound, FuncType, TensorType, Type, TypeRelation, Unknown
from relsolve.types.base import HAS_UNKNOWN, flags_in
from relsolve.types.constraints import Attributes


class CallOutcome(NamedTuple):
    """What a call gives, what it took the callee's names for, and what it could not prove.

    `unproved` has the position of each argument that needs a run-time check, with the type to check for and the
    `Doubt`; `unmet` is the doubt about the callee's requirements.
    """

    result: Type
    type_arguments: Mapping[Name, Any] = {}
    unproved: Mapping[int, tuple[Type, Any]] = {}
    unmet: Any = None


class Code(Hashable, Protocol):
    """What a closure runs."""

    @property
    def name(self) -> str: ...

    def call(self, reporter: Reporter, closure: Closure, args: Sequence[Type]) -> CallOutcome:
        """Check a call."""


class Closure(FuncType):
    """Code, with the types of what it captures. `signature` is only for show: no call rests on it."""

    __slots__ = ()
    head: Code

    def __new__(cls, code: Code, signature: FuncType, captured: Sequence[Type]) -> Self:
        return cls.of(code, (signature, tuple(captured)))

    @property
    def signature(self) -> FuncType:
        """What is known of the function before any call."""
        return self._parts[0]  # type: ignore[no-any-return]

    @property
    def captured(self) -> tuple[Type, ...]:
        """The types of the values that it holds."""
        return self._parts[1]  # type: ignore[no-any-return]

    @property
    def params(self) -> tuple[Type, ...]:
        return self.signature.params

    @property
    def result(self) -> Type:
        return self.signature.result

    def instance(self, reporter: Reporter) -> FuncType:
        """One call, whose arguments are still to be inferred, as when an operator takes the closure as a region."""
        own = getattr(self.signature, "type_params", ())
        rename = Renaming({name: hole() if isinstance(name, Atom) else Unknown() for name in own})
        params = [Unknown() if is_any_tensor(each) else rename(each) for each in self.params]
        late = TypeRelation(LateCall(self), (*params, result := Unknown()), len(params), span=reporter.span)
        reporter.solver.add(late)
        return FuncType(params, result)

    @staticmethod
    def comparable(reporter: Reporter, first: FuncType, second: FuncType) -> tuple[FuncType, FuncType]:
        first, second = (each.instance(reporter) if isinstance(each, Closure) else each for each in (first, second))
        return first, second

    def run(self, reporter: Reporter, args: Sequence[Type]) -> Type:
        return self.head.call(reporter, self, args).result

    def __reduce__(self) -> tuple[Any, ...]:
        return self.signature.__reduce__()


class LateCall:
    """The relation from a closure's arguments to its result. It waits until it knows them, or for ever if `dormant`."""

    def __init__(self, closure: Closure, *, dormant: bool = False) -> None:
        self.__name__, self._closure, self._dormant = closure.head.name, closure, dormant

    def __call__(self, args: Sequence[Any], num_inputs: int, attrs: Attributes, reporter: Reporter) -> bool:
        *given, out = args
        if self._dormant or flags_in(tuple(given)) & HAS_UNKNOWN:
            return False
        result = reporter.resolve(self._closure).run(reporter, given)
        reporter.assign(out, result, "the function gives the type that its use needs")
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.__name__,)


def is_any_tensor(given: object) -> bool:
    """Whether this is `Tensor`, which says nothing of the dtype or the shape."""
    return isinstance(given, TensorType) and isinstance(given.dtype, Unknown) and not given.ranked


def shown(item: Any) -> Any:
    """A type with each closure in it replaced by its signature."""
    if isinstance(item, Closure):
        return shown(item.signature)
    if type(item) is tuple:
        return tuple(map(shown, item))
    return item.with_parts(shown(item.parts)) if isinstance(item, Compound) and item.depth > 1 else item
