"""Calls of layers. One that branches on sizes is run once for each path, and the program then goes on once.

Paths therefore add up across layers and multiply only within one. If they give what can't be merged, such as tensors
of different ranks, the choice between them becomes a branch of the caller.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import torch

from relsolve.dims import Condition, negate
from relsolve.torch.live import frames, records
from relsolve.torch.live.choices import Choice
from relsolve.torch.live.merging import Merger, Unlike
from relsolve.torch.live.paths import Fork
from relsolve.torch.live.private import tensors_in, tree_leaves
from relsolve.torch.live.raising import Raises
from relsolve.torch.live.records import Record
from relsolve.torch.live.run import Call
from relsolve.torch.live.signals import Failed, Lost, Restart, Retry, Signal
from relsolve.torch.live.state import Changes, PythonState, Surroundings, fill
from relsolve.torch.live.tensors import Tensors
from relsolve.types import TupleType, Type

MOST_PATHS = 256  # through one call
MOST_TENSORS = 400_000  # on all paths together


class Ending(NamedTuple):
    """What a call returns and changes, where `condition` holds."""

    condition: Condition
    output: Any
    changes: Changes


class Explored(NamedTuple):
    """Of some paths through a call. There are no `endings` if one of the paths was lost."""

    endings: list[Ending]
    records: list[Record]


class Layers:
    """Runs layers, and keeps the `records` of the present path."""

    def __init__(self, tensors: Tensors, root: Any, surroundings: Surroundings) -> None:
        self.tensors, self.run, self.root, self._surroundings = tensors, tensors.run, root, surroundings
        named = root.named_modules() if isinstance(root, torch.nn.Module) else ()
        self.names = {id(module): name for name, module in named}
        self.records: list[Record] = []
        self.raises = Raises(self.run)
        self.modules: dict[str, Any] = {}  # in the order of their first calls

    def call(self, module: Any, invoke: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """What `invoke(module, ...)` returns."""
        run, kind = self.run, type(module)
        own_name, caller = self.names.get(id(module)) or self._adopt(module), run.call
        name = own_name or caller.name
        if own_name:
            self.modules.setdefault(own_name, module)
        path = caller.count(name)
        if kind in run.lessons.forking and kind not in run.lessons.entangled and not has_iterator((args, kwargs)):
            state = PythonState([module, args, kwargs], self._surroundings)
            output = self._go_on(self.explore(name, kind, path, state, lambda: invoke(module, *args, **kwargs)))
        else:
            run.call = Call(name, kind, caller, path)
            try:
                output = invoke(module, *args, **kwargs)
            except Exception as error:
                vars(error).setdefault("layer", name)
                raise
            finally:
                run.call = caller
        run.proceed()
        if own_name:
            self.records.append(Record(name, self.type_of(output)))
        return output

    def _adopt(self, module: Any) -> str | None:
        """A function's modules are named after their classes. One that a module uses but doesn't own has no name."""
        if isinstance(self.root, torch.nn.Module):
            return None
        kind = type(module).__name__
        names = chain([kind], (f"{kind}_{number}" for number in count(2)))
        name = next(each for each in names if each not in self.modules)
        for inner, layer in module.named_modules(prefix=name):
            self.names.setdefault(id(layer), inner)
        return name

    def type_of(self, output: Any) -> Type:
        """That of the tensor in it, or a tuple if there are more or fewer."""
        tensors = [output] if isinstance(output, torch.Tensor) else tensors_in(output)
        types = [self.tensors.known(each).stated.like() for each in tensors]
        return types[0] if len(types) == 1 else TupleType(types)

    def explore(self, name: str, kind: type, path: Hashable, state: PythonState, invoke: Callable[[], Any]) -> Explored:
        """Every path through a call. The state is left as it was."""
        run, caller, outer, paths = self.run, self.run.call, self.records, 0

        def attempt() -> Explored | None:
            nonlocal paths
            paths += 1
            while True:
                self.records, run.signal = [], None
                run.tokens.clear()
                run.lessons.shadows.renew()
                run.call = Call(name, kind, caller if path else None, path, self.tensors.count)
                try:
                    output = self._within_budget(invoke, paths)
                except Signal as ended:
                    ended.__traceback__ = ended.__context__ = None  # or they would keep the path's tensors
                finally:
                    changes = state.restore()
                signal, run.signal, run.call = run.signal, None, caller
                if signal is None:
                    return Explored([Ending(True, output, changes)], self.records)
                if isinstance(signal, Restart):
                    run.stop(signal)
                if not isinstance(signal, Retry):
                    return Explored([], self.records) if isinstance(signal, Lost) else None

        try:
            outcome = run.paths.explore(attempt, lambda *both: self._join(state, *both))
        finally:
            reached, self.records = self.records, outer
        if outcome is None:
            self.records += reached
            run.stop(Failed())
        return outcome

    def _within_budget(self, invoke: Callable[[], Any], paths: int) -> Any:
        run = self.run
        if paths > MOST_PATHS or (paths > 1 and self.tensors.count > MOST_TENSORS):
            run.lose("there are too many paths")
        try:
            output = invoke()
        except Exception as error:
            run.proceed()
            stack = frames.program_frames(sys._getframe(), run.base)
            if any(frames.may_catch(frame, type(error)) for frame in stack) and run.unprepare():
                run.stop(Restart())
            self.raises.judge(error)
        run.proceed()
        if run.tokens:
            run.lose("torch needs the value of a size")
        return output

    def _join(self, state: PythonState, fork: Fork, first: Explored, second: Explored) -> Explored:
        test = fork.first.test
        choice = Choice(fork)
        lost = not first.endings, not second.endings
        both = records.joined(choice, first.records, second.records, lost)
        if any(lost):
            return Explored([], both)
        endings, others = [], list(second.endings)
        for ending in first.endings:
            for position, other in enumerate(others):
                if merged := self._merged(Merger(choice, self.tensors, state), test, ending, other):
                    del others[position]
                    break
            else:
                merged = ending._replace(condition=test & ending.condition)
            endings.append(merged)
        return Explored(endings + [each._replace(condition=negate(test) & each.condition) for each in others], both)

    def _merged(self, merger: Merger, test: Condition, a: Ending, b: Ending) -> Ending | None:
        changes = {}
        try:
            output = merger.value(a.output, b.output)
            for key, (holder, old, _) in (a.changes | b.changes).items():
                new = [each.changes[key][2] if key in each.changes else old for each in (a, b)]
                changes[key] = holder, old, merger.contents(*new)
        except Unlike:
            return None
        for holder, content in merger.writes:
            fill(holder, content)
        is_shared = a.condition is b.condition
        return Ending(a.condition if is_shared else test & a.condition | negate(test) & b.condition, output, changes)

    def _go_on(self, outcome: Explored) -> Any:
        """Return to the caller, with the ending that its present path has."""
        self.records += outcome.records
        if not outcome.endings:
            self.run.stop(Lost())
        *others, last = outcome.endings
        ending = next((each for each in others if self.run.decide(each.condition)), last)
        for holder, _, new in ending.changes.values():
            fill(holder, new)
        return ending.output


def has_iterator(arguments: Any) -> bool:
    """A second run would find it used up."""
    return any(hasattr(type(each), "__next__") for each in tree_leaves(arguments))
