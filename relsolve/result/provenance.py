"""Where a dim came from, traced back through a result's steps when someone asks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from relsolve.dims import Dim, Expr, same
from relsolve.dims.expr import HAS_OPAQUE
from relsolve.types import Cause, Span, TensorType, Type, shape_of
from relsolve.types.base import UNSOLVED
from relsolve.types.wording import located, operator_name

if TYPE_CHECKING:
    from relsolve.result.result import Result, Step


class Place(NamedTuple):
    """A dim on an axis of a value, or with `axis` as `None` among its elements."""

    value: str
    axis: int | None
    dim: Dim

    @property
    def key(self) -> tuple[str, int | None, str]:
        """Tells places apart; `==` on dims doesn't."""
        return self.value, self.axis, self.dim.key if isinstance(self.dim, Expr) else str(self.dim)


class Dataflow:
    """The values of a result, and the step that gives each."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._inputs = set(result.inputs)
        self._origins: dict[tuple[str, int | None, str], Place] = {}

    @cached_property
    def givers(self) -> dict[str, Step]:
        """The step that gives each value; inputs and constants have none."""
        return {name: step for step in self._result.steps for name in step.outputs if name not in self._inputs}

    @cached_property
    def _ages(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.givers)}

    @cached_property
    def _steps(self) -> dict[Span | int, list[Step]]:
        found: dict[Span | int, list[Step]] = {}
        for step in self._result.steps:
            found.setdefault(step.span.line or step.span, []).append(step)
        return found

    def type(self, name: str) -> Type | None:
        """The value's type as its operator gave it, or else as it turned out."""
        stated = self._result.stated_types.get(name)
        return self._result.types.get(name, stated) if stated is not None and stated.flags & UNSOLVED else stated

    def operands(self, cause: Cause) -> list[str]:
        """The name of each of an operator's inputs; empty for one that has none in the program's outer steps."""
        steps = self._steps.get(cause.span.line or cause.span, [])
        steps = [step for step in steps if step.span == cause.span] or steps
        if len(steps) > 1:  # nodes may share a name
            steps = [step for step in steps if step.operator == cause.operator] or steps
            steps.sort(key=lambda step: tuple(map(self.type, step.inputs)) != cause.inputs)
        read = [name for name in steps[0].inputs if name] if steps else []
        unused: dict[Type | None, list[str]] = {}
        for name in read:
            unused.setdefault(self.type(name), []).append(name)
        return [names.pop(0) if each is not None and (names := unused.get(each)) else "" for each in cause.inputs]

    def labels(self, cause: Cause) -> list[str]:
        """What a message calls each of an operator's inputs."""
        texts = dict(enumerate(self._result.operand_texts(cause)))
        return [name or texts.get(at) or f"operand {at}" for at, name in enumerate(self.operands(cause))]

    def _places(self, step: Step) -> Iterator[Place]:
        for name in dict.fromkeys(step.inputs):
            known = self.type(name)
            yield from (Place(name, axis, dim) for axis, dim in enumerate(shape_of(known)))
            if known is not None and known.flags & HAS_OPAQUE:  # a later fact may have told what the size is
                yield from (Place(name, axis, dim) for axis, dim in enumerate(shape_of(self._result.types.get(name))))
            if isinstance(known, TensorType):
                yield from (Place(name, None, each) for each in known.values or () if isinstance(each, Expr))

    def _passed_from(self, place: Place) -> Place | None:
        """The operand that had this dim already, if the step only passes it on."""
        step = self.givers.get(place.value)
        if step is None:
            return None
        shape = shape_of(self.type(place.value))
        carriers = [each for each in self._places(step) if same(each.dim, place.dim)]

        def is_aligned(other: Place) -> bool:
            if other.axis is None or place.axis is None:
                return other.axis is place.axis
            return other.axis - len(shape_of(self.type(other.value))) == place.axis - len(shape)

        if isinstance(place.dim, int):
            # Equal numbers may be chance: follow one only along its axis, and where no operand has it on another.
            aligned = [each for each in carriers if is_aligned(each)]
            computed = [each for each in aligned if each.value in self.givers or each.value in self._inputs]
            own = {each.value for each in computed}
            is_clear = all(is_aligned(each) or each.value in own for each in carriers)
            return computed[0] if computed and is_clear else None
        ages = self._ages  # the oldest operand, such as a residual connection, is the shortest way back
        return min(
            carriers, key=lambda each: (each.axis is None, ages.get(each.value, -1), not is_aligned(each)), default=None
        )

    def origin(self, place: Place) -> Place:
        """Where the dim first stood, past the operators that only pass it on."""
        path: dict[tuple[str, int | None, str], None] = {}
        while place.key not in self._origins and place.key not in path:  # relations may form a cycle
            path[place.key] = None
            if (earlier := self._passed_from(place)) is None:
                break
            place = earlier
        place = self._origins.get(place.key, place)
        self._origins.update(dict.fromkeys(path, place))
        return place

    def sources(self, origin: Place) -> list[Place]:
        """The origins of the dims that this one was worked out from."""
        step = self.givers.get(origin.value)
        if step is None or not isinstance(origin.dim, Expr):
            return []
        found: dict[Dim, Place] = {}
        for place in self._places(step):
            if isinstance(place.dim, Expr) and not place.dim.symbols.isdisjoint(origin.dim.symbols):
                found.setdefault(place.dim, place)
        return [self.origin(place) for place in found.values()]

    def dtype_origin(self, name: str) -> str:
        """The value that first had this one's dtype."""
        dtype, seen = getattr(self.type(name), "dtype", None), {name}
        while step := self.givers.get(name):
            earlier = [each for each in step.inputs if getattr(self.type(each), "dtype", None) is dtype]
            if not earlier or earlier[0] in seen:
                break
            seen.add(name := earlier[0])
        return name

    def giver(self, name: str) -> str:
        """In words: "input `mask`", "Concat `append`" or "constant `weight`"."""
        if step := self.givers.get(name):
            is_traced = step.span.file and not step.span.column  # so no excerpt shows its line
            return (located if is_traced else operator_name)(Cause(step.operator, step.span))
        return f"{'input' if name in self._inputs else 'constant'} `{name}`"

    def describe(self, place: Place) -> str:
        """In words: "input `mask`, axis 3"."""
        return self.giver(place.value) + ("" if place.axis is None else f", axis {place.axis}")
