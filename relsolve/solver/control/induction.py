"""The types of a loop's values at every iteration, by induction.

Each dim of a carried value gets a guess in terms of the iteration: first that it stays, then that it changes by a fixed
step (perhaps only down to 0), then that it settles after one iteration, and last that it is opaque. The body is typed
under the guesses, and again after each revision, until what it gives is what they predict for the next iteration.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from math import inf
from typing import Any

from relsolve.dims import Condition, Dim, Expr, if_else, maximum, minimum, same, substitution, upper_limit
from relsolve.dims.choices import shifted_arguments
from relsolve.dims.conditions import Literal
from relsolve.dims.expr import MAX
from relsolve.solver.reporter import Reporter
from relsolve.types import TensorType, Type, Unknown
from relsolve.types.sequence import SequenceType, shared_shape

_STAYS, _STEPS, _SETTLES, _VARIES = range(4)
_MOST_COUNTERS = 8
_LONGEST_STEP = 60  # in atoms


class Induction:
    """The number of an iteration, and the opaque sizes that are made within one."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._first_inner = len(reporter.solver.opaque_causes)
        self.index = reporter.opaque()

    def inner_names(self, item: Any) -> set[str]:
        """The names in a dim or a condition that may differ from one iteration to the next."""
        if isinstance(item, int):
            return set()
        causes = self.reporter.solver.opaque_causes
        inner = islice(reversed(causes), len(causes) - self._first_inner)
        return {symbol.name for symbol in item.symbols}.intersection(inner)

    def steady(self, shape: Sequence[Dim | None] | None) -> tuple[Dim | None, ...] | None:
        """The dims that are the same at every iteration, with `None` for the others."""
        if shape is None:
            return None
        return tuple([None if dim is None or self.inner_names(dim) else dim for dim in shape])

    def at(self, item: Any, iteration: Dim) -> Any:
        """A dim or a condition at one iteration; `None` if more than the iteration's number decides it."""
        name = self.index.name or ""
        return substitution({name: iteration})(item) if self.inner_names(item) <= {name} else None

    def turning_points(self, condition: Condition) -> list[Dim] | None:
        """Iterations that, with the first and the last, settle a condition for all; `None` if none are seen to."""
        if not self.inner_names(condition):
            return []
        if isinstance(condition, Literal):
            step, proves = self.at(condition.poly, self.index + 1) - condition.poly, self.reporter.proves
            is_monotone = not self.inner_names(step) or proves(step >= 0) or proves(step <= 0)
            return [] if len(condition.ranges) == 1 and is_monotone else self._just_outside(condition)
        changing = [part for part in getattr(condition, "parts", ()) if self.inner_names(part)]
        found = list(map(self.turning_points, changing))
        if not getattr(condition, "is_and", False) and len(changing) > 1:
            # All but one part must mark out stretches of iterations, at whose ends the last is then checked.
            edges = list(map(self._just_outside, changing))
            last = next((i for i, each in enumerate(edges) if each is None), len(edges) - 1)
            found = [*edges[:last], found[last], *edges[last + 1 :]]
        return None if any(each is None for each in found) else [point for each in found for point in each or ()]

    def _just_outside(self, condition: Condition) -> list[Dim] | None:
        """The iterations next to those at which it holds, if it compares the iteration's number with something."""
        if not isinstance(condition, Literal):
            return None
        first = self.at(condition.poly, 0)
        step = condition.poly - first - self.index, condition.poly - first + self.index
        sign = next((sign for sign, rest in zip((1, -1), step, strict=True) if same(rest, 0)), None)
        values = [value for low, high in condition.ranges for value in (low - 1, high + 1) if abs(value) != inf]
        return None if sign is None else [sign * (int(value) - first) for value in values]

    def count(self, most: Dim | None, goes_on: Condition | None) -> Dim | None:
        """How often a loop runs once it has started, if it stops at `most` or when a counter reaches a limit."""
        if goes_on is None or goes_on is True:
            return most if goes_on else None
        # There are `k` iterations or more if the one numbered `k - 2` goes on.
        reaches = self.at(goes_on, self.index - 2)
        limit = None if reaches is None else 1 if reaches is False else upper_limit(reaches, self.index)
        if limit is None:
            return None
        count = maximum(limit, 1)
        return count if most is None else minimum(count, most)

    def restate_provisos(self, reporter: Reporter, last: Dim) -> None:
        """A limit on the iteration is a limit on the last one, which can be put in terms of the inputs."""
        for condition in list(reporter.solver.provisos):
            if (limit := upper_limit(condition, self.index)) is not None and not self.inner_names(limit):
                reporter.presume(last <= limit, reporter.solver.provisos.pop(condition).label)


class Guess:
    """One integer of a carried value."""

    def __init__(self, initial: Dim) -> None:
        self.initial = self.second = initial
        self.step: Dim = 0
        self.stage = _STAYS
        self.stops_at_zero = False

    @property
    def varies(self) -> bool:
        """Whether no formula is left to try."""
        return self.stage == _VARIES

    @property
    def changes(self) -> bool:
        """Whether it has been seen to differ between iterations."""
        return self.stage != _STAYS

    def give_up(self) -> None:
        """Try no formula."""
        self.stage = _VARIES

    def at(self, iteration: Dim) -> Dim | None:
        """The value as an iteration starts; `None` if it varies."""
        if self.varies:
            return None
        if self.stage == _SETTLES:
            return if_else(iteration == 0, self.initial, self.second)
        value = self.initial + self.step * iteration
        return maximum(value, 0) if self.stops_at_zero else value

    def size_at(self, reporter: Reporter, iteration: Dim) -> Dim:
        """The same, with a new opaque size if it varies."""
        dim = self.at(iteration)
        return reporter.solver.fresh_opaque(reporter) if dim is None else reporter.simplify(dim)

    def revise(self, induction: Induction, given: Dim | None) -> bool:
        """Weaken the guess if `given`, the value at the next iteration, isn't seen to follow; true if so."""
        expected = self.at(induction.index + 1)
        if expected is None or (given is not None and induction.reporter.proves(given == expected)):
            return False
        shrinks = self.stage == _STEPS and type(self.step) is int and self.step < 0 and not self.stops_at_zero
        if shrinks and given is not None and induction.reporter.proves((given >= 0) & (self.initial >= 0)):
            self.stops_at_zero = True  # the facts may have ruled that out for the first iteration
            return True
        second = None if given is None else induction.at(given, 0)
        step = None if second is None else induction.reporter.simplify(second - self.initial)
        if second is None or step is None or getattr(step, "size", 0) > _LONGEST_STEP:
            self.give_up()
            return True
        self.stage, self.second, self.step = self.stage + 1, second, step
        drop = shifted_arguments(MAX, second)[0] - shifted_arguments(MAX, self.initial)[0]
        if type(drop) is int and drop < 0 and type(step) is not int and induction.reporter.proves(self.initial >= 0):
            self.step, self.stops_at_zero = drop, True  # what `x[1:]` does to a length
        return True


class Carried:
    """A value that one iteration hands to the next. A front end with more kinds of type extends it."""

    def __init__(self, initial: Type) -> None:
        self.current = initial  # without what has been seen to change
        self.dims: list[Guess] = []
        self.counters: list[Guess] = []
        if isinstance(initial, SequenceType):
            self.dims = [Guess(initial.length)]
        elif isinstance(initial, TensorType) and isinstance(initial.shape, tuple):
            self.dims = [Guess(dim) for dim in initial.shape]
            values = initial.values or ()
            if len(values) <= _MOST_COUNTERS and all(type(value) in (int, Expr) for value in values):
                self.counters = [Guess(value) for value in values]

    @property
    def guesses(self) -> list[Guess]:
        """Those of all its integers."""
        return self.dims + self.counters

    @property
    def varies(self) -> bool:
        """Whether a dim has no formula."""
        return any(guess.varies for guess in self.dims)

    def at(self, reporter: Reporter, iteration: Dim) -> Type:
        """The type as an iteration starts."""
        current = self.current
        dims = [each.size_at(reporter, iteration) for each in self.dims]
        if isinstance(current, SequenceType):
            return SequenceType(current.dtype, current.shape, dims[0], current.items)
        if not isinstance(current, TensorType):
            return Unknown() if isinstance(current, Unknown) else current
        values = tuple([each.at(iteration) for each in self.counters]) or current.values
        return TensorType(current.dtype, dims if current.ranked else None, values)

    def revise(self, induction: Induction, given: Type) -> bool:
        """Admit `given`, the type as the next iteration starts; true if the body must be typed again."""
        before = self.current
        if isinstance(before, SequenceType) and isinstance(given, SequenceType):
            if not (_same_items(given.items, before.items) and _same_items(given.shape, before.shape)):
                steady = induction.steady(given.shape)
                shape = shared_shape([steady] if before.items == () else [before.shape, steady])
                self.current = SequenceType(before.dtype, shape, before.length)
            return self.dims[0].revise(induction, given.length) | (self.current is not before)
        if isinstance(before, TensorType) and isinstance(given, TensorType):
            scalars = TensorType(before.dtype, ()), TensorType(given.dtype, ())
            induction.reporter.assign(*scalars, "a carried value keeps its dtype")
            return self._revise_tensor(induction, before, given)
        if isinstance(before, Unknown) or given is before:
            return False
        self.current, self.dims, self.counters = Unknown(), [], []
        return True

    def _revise_tensor(self, induction: Induction, before: TensorType, given: TensorType) -> bool:
        if not before.ranked:
            return False
        if not isinstance(given.shape, tuple) or given.rank != before.rank:
            self.current, self.dims, self.counters = TensorType(before.dtype, None), [], []
            return True
        revised = [guess.revise(induction, dim) for guess, dim in zip(self.dims, given.shape, strict=True)]
        values = given.values or ()
        if self.counters and not any(revised) and len(values) == len(self.counters):
            return sum(guess.revise(induction, value) for guess, value in zip(self.counters, values, strict=True)) > 0
        if before.values is not None and (any(revised) or not _same_items(before.values, given.values)):
            self.current, self.counters = before.like(), []
            return True
        return any(revised)


def _same_items(first: Sequence[Any] | None, second: Sequence[Any] | None) -> bool:
    if first is None or second is None:
        return first is second
    return len(first) == len(second) and all(map(same, first, second))
