"""What reaches a value's elements: an input's values, random numbers, or only sizes and weights."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from relsolve.dims import Cond, Expr, same
from relsolve.dims.expr import OPAQUE, SIGNED, Atom
from relsolve.result.flows import Flow, flow_of
from relsolve.solver.solver import Solver
from relsolve.types import Cause, GapKind, Span, TensorType, Type
from relsolve.types.base import leaves
from relsolve.types.constraints import Deciders
from relsolve.types.static import DimType

if TYPE_CHECKING:
    from relsolve.result.result import Step

LINK = "="
"""The operator of a step whose result is one of its inputs after the first, which chooses and may have no name."""

_LINK_FLOW = Flow(pointwise=range(1, 1 << 31))

_Source: TypeAlias = str | Atom  # the name of a value, or the symbol of a size


class Wiring(NamedTuple):
    """Every step of a program, in subgraphs and subexpressions too, and the types of the values that have one."""

    steps: Iterable[Step]
    types: Mapping[str, Type]
    inputs: Collection[str]


class Reach:
    """Searches back from operands. Elements that are known are the end of a search, whatever they came from."""

    def __init__(self, solver: Solver, wiring: Wiring) -> None:
        self._solver, self._types, self._inputs = solver, wiring.types, set(wiring.inputs)
        self._givers: dict[str, Step] = {}
        self._at: dict[Span, list[Step]] = {}
        for step in wiring.steps:
            self._at.setdefault(step.span, []).append(step)
            self._givers.update(dict.fromkeys(step.outputs, step))
        self._givers.pop("", None)
        self._kinds: dict[_Source, GapKind] = {}

    def kind(self, cause: Cause, deciders: Deciders) -> GapKind:
        """That of a gap which these leave open."""
        return self._search(list(self._sources(cause, deciders)))

    def kind_of_rank(self, cause: Cause) -> GapKind:
        """That of a gap which the unknown rank of an operand leaves."""
        steps, seen = self._steps(cause), set()
        sources: list[_Source] = []
        while steps:
            step = steps.pop()
            unranked = [name for name in step.inputs if self._is_unranked(name)]
            steps += [self._givers[name] for name in unranked if name in self._givers and name not in seen]
            seen.update(unranked)
            sources += step.inputs[:1] if step.operator == LINK else self._left_open.get(step.span, [])
        return self._search(sources)

    def is_lookup(self, cause: Cause, deciders: Deciders) -> bool:
        """Whether indices are an input's or a weight's elements, which no size enters on their way."""
        pending, seen, has_data = list(self._sources(cause, deciders)), set(), False
        while pending:
            if (name := pending.pop()) in seen:
                continue
            seen.add(name)
            known, step = self._types.get(name), self._givers.get(name)
            if name in self._inputs or (step is None and _elements(known) is None and not _has_extent(known)):
                has_data |= bool(name)
            elif (elements := _elements(known)) is not None:
                if not all(symbol.kind == SIGNED for symbol in _symbols(elements)):
                    return False
            elif step is not None:
                if (positions := _flow(step).pointwise) is None:
                    return False
                pending += [each for position, each in enumerate(step.inputs) if position in positions]
                has_data |= not step.inputs and not _has_extent(known)
        return has_data

    @cached_property
    def _left_open(self) -> dict[Span, list[_Source]]:
        found: dict[Span, list[_Source]] = {}
        for gap, deciders in self._solver.gaps.items():
            if gap.kind is GapKind.DATA:
                found.setdefault(gap.cause.span, []).extend(self._sources(gap.cause, deciders))
        return found

    def _is_unranked(self, name: str) -> bool:
        known = self._solver.unknowns.resolve(self._types.get(name))
        return bool(name) and not getattr(known, "ranked", False)

    def _steps(self, cause: Cause) -> list[Step]:
        steps = self._at.get(cause.span, [])
        if len(steps) > 1:  # nodes may share a name
            alike = [step for step in steps if tuple(map(self._types.get, step.inputs)) == cause.inputs]
            steps = alike or [step for step in steps if step.operator == cause.operator] or steps
        return list(steps)

    def _sources(self, cause: Cause, deciders: Deciders) -> Iterator[_Source]:
        yield from _symbols([each for each in deciders or () if not isinstance(each, int)])
        positions = [each for each in deciders or () if isinstance(each, int)]
        for step in self._steps(cause) if positions or deciders is None else ():
            if deciders is None:
                yield from _read(step)
            for position in positions:
                yield from self._operand(step, cause, position)

    def _operand(self, step: Step, cause: Cause, position: int) -> Sequence[str]:
        """The names that an operand may have. A step may leave out literals, and list the rest in another order."""
        placed = step.inputs[position : position + 1] if len(step.inputs) == len(cause.inputs) else ()
        alike = [name for name in step.inputs if self._types.get(name) is cause.inputs[position]]
        return placed if placed and (placed[0] in alike or not alike) else alike or step.inputs

    def _search(self, start: Sequence[_Source]) -> GapKind:
        """What is learnt on the way is kept, so that many gaps cost about one walk over the program."""
        kinds, pending = self._kinds, list(start)
        users: dict[_Source, list[_Source]] = {}
        while pending:
            if (source := pending.pop()) not in kinds:
                kinds[source] = self._own_kind(source)
                for each in () if kinds[source] is GapKind.DATA else self._before(source):
                    users.setdefault(each, []).append(source)
                    pending.append(each)
        pending = list(users)  # a loop makes a cycle, so kinds spread until none changes
        while pending:
            for user in users.get(source := pending.pop(), ()):
                if (stronger := _strongest([kinds[user], kinds[source]])) is not kinds[user]:
                    kinds[user] = stronger
                    pending.append(user)
        return _strongest([kinds[each] for each in start])

    def _own_kind(self, source: _Source) -> GapKind:
        if isinstance(source, Atom):
            return GapKind.DATA if source.kind == SIGNED and self._solver.gradual else GapKind.SHORTFALL
        if source in self._inputs and _elements(self._types.get(source)) is None:
            return GapKind.DATA
        step = self._givers.get(source)
        return GapKind.RANDOM if step and _flow(step).random else GapKind.SHORTFALL

    def _before(self, source: _Source) -> Iterable[_Source]:
        if isinstance(source, Atom):
            cause = self._solver.opaque_causes.get(source.name) if source.kind == OPAQUE else None
            return self._sources(cause, self._solver.deciders.get(source.name)) if cause else ()
        if (elements := _elements(self._types.get(source))) is not None:
            return _symbols(elements)
        step = self._givers.get(source)
        return _read(step) if step else ()


def _flow(step: Step) -> Flow:
    return _LINK_FLOW if step.operator == LINK else flow_of(step.operator)


def _read(step: Step) -> list[str]:
    ignored = _flow(step).ignores
    return [name for position, name in enumerate(step.inputs) if position not in ignored]


def _elements(known: Any) -> Sequence[Any] | None:
    """All the different elements, if they are known."""
    if isinstance(known, DimType):
        return known.parts
    if not isinstance(known, TensorType):
        return None
    if known.values is not None and all(each is not None for each in known.values):
        return known.values
    return known.extent if known.extent and same(*known.extent) else None


def _has_extent(known: Any) -> bool:
    return getattr(known, "extent", None) is not None


def _symbols(items: Sequence[Any]) -> list[Atom]:
    # A float that comes from dims has them in its numerator.
    dims = tuple([getattr(each, "numerator", each) for each in items])
    return [symbol for leaf in leaves(dims) if isinstance(leaf, Expr | Cond) for symbol in sorted(leaf.symbols)]


def _strongest(kinds: Collection[GapKind]) -> GapKind:
    return next((kind for kind in (GapKind.DATA, GapKind.RANDOM) if kind in kinds), GapKind.SHORTFALL)
