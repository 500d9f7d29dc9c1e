"""One analysis of a program: where it stands, and the answers to what it asks about sizes."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from types import FrameType
from typing import Any, NoReturn

from relsolve.dims import Condition, Dim, Expr, equal, show
from relsolve.torch.calls import call
from relsolve.torch.live import frames
from relsolve.torch.live.leftovers import Generators
from relsolve.torch.live.paths import Paths, PathSolver
from relsolve.torch.live.shadows import Shadows
from relsolve.torch.live.signals import Failed, Lost, Retry, Signal
from relsolve.types import Reason, Span, TensorType

MOST_OPEN_FORKS = 64
MOST_WORK = 60_000  # some seconds
MOST_VALUES = 32  # that a size may have, for each to get a path
_MOST_TESTS_PROVED = 12  # on a lost path, for the whole prover to be asked if any sizes take it
_FIRST_TOKEN = 0x7E1501E0  # within 32 bits, and exact as a float

_span = lru_cache(maxsize=256)(Span)  # a line's operators share one


@dataclass
class Lessons:
    """What runs have shown of the program, so that later ones are prepared."""

    forking: set[type] = field(default_factory=set)  # the layers whose state is saved, to run them again
    entangled: set[type] = field(default_factory=set)  # those that can only be run again with their callers
    tried: set[Span] = field(default_factory=set)  # the operators whose failure the program handles
    trusted: dict[frames.Site, bool] = field(default_factory=dict)  # whether real sizes raise this too
    is_random: bool = False  # whether it draws from Python's or NumPy's generator
    shadows: Shadows = field(default_factory=Shadows)


class Call:
    """One run of a layer's `forward`. `start` is the number of the first value since state was last saved."""

    __slots__ = ("caller", "counts", "is_repeatable", "kind", "name", "path", "start")

    def __init__(self, name: str, kind: type, caller: Call | None, path: Hashable, start: int | None = None) -> None:
        self.name, self.kind, self.caller, self.path = name, kind, caller, path
        self.is_repeatable = start is not None
        self.start: int = start if start is not None else caller.start if caller else 0
        self.counts: dict[Hashable, int] = {}

    def count(self, event: Hashable) -> Hashable:
        """A name for the next such event, which each run of this path gives alike."""
        count = self.counts[event] = self.counts.get(event, 0) + 1
        return self.path, event, count


class Run:
    """The solver, and the present path."""

    def __init__(self, solver: PathSolver, lessons: Lessons, title: str) -> None:
        self.solver, self.lessons, self.paths = solver, lessons, Paths(solver)
        self.call = Call(title, object, None, (), 0)
        self.base: FrameType | None = None  # frames beyond it are the caller's of `infer`
        self.signal: Signal | None = None  # kept, since C++ may swallow it or raise another in its place
        self.tokens: dict[int, Any] = {}
        self.generators = Generators()
        solver.place = lambda operator: self.call.count((operator, self.span()))

    def span(self) -> Span:
        """The layer, and the innermost line of the program."""
        frame: FrameType | None = sys._getframe(1)
        base, is_the_programs = self.base, frames.is_the_programs
        while frame is not None and frame is not base:
            if is_the_programs(file := frame.f_code.co_filename):
                return _span(self.call.name, file, frame.f_lineno)
            frame = frame.f_back
        return Span(self.call.name)

    def stop(self, signal: Signal) -> NoReturn:
        """End the path."""
        self.signal = self.signal or signal
        raise self.signal

    def proceed(self) -> None:
        """End the path if it should have ended, or if chance may have had a part in it."""
        if self.signal:
            raise self.signal
        if self.solver.work > MOST_WORK:
            self.lose(Reason.TOO_LARGE)
        if self.lessons.is_random and self.generators.are_drawn_from:
            self.generators.restore()
            self.lose("it draws random numbers in Python, which may decide its path")

    def check(self) -> None:
        """End the path if it has failed, or should have ended."""
        if self.signal or self.solver.has_failed:
            self.stop(Failed())

    def lose(self, reason: str, operator: str = "Python", span: Span | None = None) -> NoReturn:
        """Give up the path, with a gap."""
        self.check()
        reporter = self.solver.reporter(operator, span or self.span())
        tests = [show(side.test) for side in self.paths.sides()]
        is_simple = 0 < len(tests) <= _MOST_TESTS_PROVED and self.solver.work <= MOST_WORK
        if is_simple and self.paths.is_impossible:  # a quick test let it in
            reporter.require(False, "some sizes take this path")
            self.stop(Failed())
        reporter.gap(reason)
        where = f" where {' and '.join(tests)}" if 0 < len(tests) <= 3 else ""
        if not any(each.code == "not-followed" and each.span == reporter.span for each in self.solver.diagnostics):
            reporter.warn("not-followed", f"the program is not followed past this point{where}: {reason}")
        self.stop(Lost())

    def proves(self, test: Condition) -> bool:
        """Whether the facts show it."""
        return self.solver.scope.facts.proves(test)

    def decide(self, test: Condition) -> bool:
        """The answer on this path. If both are possible, the other gets a path of its own."""
        self.proceed()
        fork = self.paths.settled(test)
        if isinstance(fork, bool):
            return fork
        if not self.call.is_repeatable and self.prepare(self.call):
            self.stop(Retry())
        if len(self.paths.open) >= MOST_OPEN_FORKS:
            self.lose(f"one path has over {MOST_OPEN_FORKS} branches")
        self.paths.enter(fork)
        return True

    def prepare(self, call: Call | None) -> bool:
        """Have the innermost layer that can be run again save its state from now on; false if it does already."""
        while call and not call.is_repeatable:
            if call.kind not in self.lessons.forking:
                self.lessons.forking.add(call.kind)
                return True
            call = call.caller
        return False

    def unprepare(self) -> bool:
        """Have the innermost layer that is run again be so only with its caller; false if it has none."""
        call = self.call
        while call.caller and not call.is_repeatable:
            call = call.caller
        if call.caller:
            self.lessons.entangled.add(call.kind)
        return call.caller is not None

    def number(self, dim: Dim) -> int:
        """Python needs the value itself. It gets a path for each, if there are few."""
        simple = self.solver.simplified(dim)
        if type(simple) is int:
            return simple
        self._shadow()
        least, most = self.solver.scope.facts.interval(simple)
        if most - least >= MOST_VALUES:
            self.lose(f"Python needs the value of {show(simple)}")
        return next((value for value in range(int(least), int(most)) if self.decide(equal(dim, value))), int(most))

    def real_number(self, real: TensorType) -> float:
        """Python needs a float itself."""
        self._shadow()
        self.lose("Python needs the value of a float that depends on sizes or data")

    def _shadow(self) -> None:
        frame: FrameType | None = sys._getframe(1)
        while frame and frames.is_ours(frame):
            frame = frame.f_back
        if frame and frames.is_the_programs(frame.f_code.co_filename) and self.lessons.shadows.cast(frame):
            self.stop(Retry())

    def token(self, item: Any) -> int:
        """A number to stand for a symbolic one, on its way to the next operator."""
        token = _FIRST_TOKEN + len(self.tokens)
        self.tokens[token] = item
        return token

    def opaque(self, operator: str, operands: Sequence[TensorType] = ()) -> Expr:
        """A size that only a run reveals."""
        return self.solver.reporter(operator, self.span(), operands).opaque()

    def compute(self, name: str, /, **arguments: Any) -> TensorType:
        """An operator on tensors without axes, which stand for Python's numbers."""
        span = self.span()
        # A span of its own, or the tensors on its line would be taken to decide what it leaves unknown.
        results = call(self.solver, name, arguments, span._replace(end_line=span.line))
        self.check()
        if type(results) is not tuple or not isinstance(results[0], TensorType):
            self.lose(f"`{name}` of a number that depends on sizes is not followed")
        return results[0]
