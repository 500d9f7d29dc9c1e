"""Formulas for the bytes that a tensor, and a program's activations, take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, reduce
from operator import and_
from typing import Any, NamedTuple

from relsolve.contract.contract import Contract
from relsolve.dims import Dim, Expr, evaluate, show_name, symbols_of
from relsolve.dims.conditions import Junction
from relsolve.errors import InputError
from relsolve.lab.volumes import Comparison, Factors, Volume, add_to, as_dim, greatest, volume_of
from relsolve.prover.algebra.facts import Facts
from relsolve.result.result import Result, Step
from relsolve.types import FuncType, Type
from relsolve.types.base import map_leaves
from relsolve.types.static import DimType
from relsolve.words import listed, unknown

_FEW_CHOICES = 3  # among more, reasoning by cases costs seconds and shortens little


def nbytes(given: Type) -> Dim | None:
    """The bytes of a tensor, or of all those in a tuple or a sequence; `None` if the type doesn't tell."""
    volume = volume_of(given)
    return None if volume is None else as_dim(volume)


class Usage(NamedTuple):
    """Bytes at given sizes: integers, or arrays of them. They mean nothing where `legal` is false."""

    total: Any
    peak: Any
    legal: Any


class Memory:
    """The activations of a program: its inputs, and what it computes from them, run in the order of `result.steps`.

    A value is live from the step that gives it through the last that reads it, and an output to the end. None shares
    its bytes with another. Weights, constants, and the values inside a subgraph or a callee are left out.
    The formulas hold at the sizes that the contract admits. A program of several functions needs `function`.
    """

    def __init__(self, result: Result, function: str | None = None) -> None:
        if not result.ok:
            raise InputError("an ill-typed program has no run to measure")
        self._inputs, self._steps, self._outputs, contract = _run_of(result, function)
        self._conditions = [*contract.assumptions, *[each.condition for each in contract.requires]]
        self._facts = Facts(thorough=sum([isinstance(each, Junction) for each in self._conditions]) <= _FEW_CHOICES)
        for dim in contract.dims.values():
            self._facts.declare(dim)
        for condition in self._conditions:
            self._facts.assume(condition)
        volume, types = cache(self._volume), dict(result.types)
        found = {name: volume(types[name]) for name in self._inputs}
        for step in self._steps:
            varies = not found.keys().isdisjoint(step.inputs)
            for name in filter(types.__contains__, step.outputs):
                if varies or any(volume(types[name]) or ()):
                    found[name] = volume(types[name])
        self._volumes = {name: each for name, each in found.items() if each is not None}
        self.unsized = [name for name, each in found.items() if each is None]  # left out: their types don't tell

    def _volume(self, given: Type) -> Volume | None:
        """A function stands for its result. Inputs keep their declared dims, which the facts may have merged."""
        given = given.result if isinstance(given, FuncType) else given
        return volume_of(map_leaves(given, lambda leaf: self._facts.dim(leaf) if isinstance(leaf, Expr) else leaf))

    @cached_property
    def total(self) -> Dim:
        """The bytes of all activations, as if none were ever freed."""
        volume: Volume = Counter()
        for each in self._volumes.values():
            add_to(volume, each)
        return as_dim(volume)

    @cached_property
    def peak(self) -> Dim:
        """The most bytes that are live at once."""
        return greatest(list(self._peaks.values()), self._floor)

    @cached_property
    def peaks(self) -> list[tuple[Step | None, Dim]]:
        """The steps at which the peak may fall, with the bytes live there. `None` is before the first."""
        return [
            (step, as_dim(self._floor + each)) for step, each in zip(self.peak_steps, self._peaks.values(), strict=True)
        ]

    @property
    def peak_steps(self) -> list[Step | None]:
        """The steps of `peaks` alone."""
        return [self._steps[at] if at >= 0 else None for at in self._peaks]

    def at(self, sizes: Mapping[str, Any]) -> Usage:
        """The total and the peak at these sizes: integers, or arrays that broadcast together."""
        names = sorted({symbol.name for symbol in symbols_of(self.total, self.peak)})
        if missing := [show_name(name) for name in names if name not in sizes]:
            raise InputError(f"no size is given for {', '.join(missing)}")
        given = [each for each in self._conditions if all(symbol.name in sizes for symbol in symbols_of(each))]
        legal = reduce(and_, [evaluate(each, sizes) for each in (True, *given)])
        return Usage(evaluate(self.total, sizes), evaluate(self.peak, sizes), legal)

    @cached_property
    def _peaks(self) -> dict[int, Volume]:
        """Each without the `_floor`."""
        live = {factors: -count for factors, count in self._floor.items()}
        crests = {}
        for position, change in self._changes:
            add_to(live, change)
            for factors in [each for each in change if not live[each]]:
                del live[factors]
            crests[position] = Counter(live)
        return Comparison(self._facts).contenders(crests)

    @cached_property
    def _floor(self) -> Volume:
        """What is live at every crest, such as the caches of all the layers."""
        (_, first), *later = self._changes
        live, floor = first.copy(), Counter(first)
        for _, change in later:
            add_to(live, change)
            for factors in change.keys() & floor.keys():
                floor[factors] = min(floor[factors], live[factors])
        return +floor

    @cached_property
    def _changes(self) -> list[tuple[int, dict[Factors, int]]]:
        """The crests: each step after which something is freed, and the last; with what is live more than before."""
        last = len(self._steps) - 1
        ends = dict.fromkeys(self._inputs, min(last, 0))
        for position, step in enumerate(self._steps):
            for name in (*step.inputs, *step.outputs):
                ends[name] = position
        ends |= dict.fromkeys(self._outputs, last)
        freed: dict[int, list[Volume]] = {last: []}
        for name, volume in self._volumes.items():
            freed.setdefault(ends[name], []).append(volume)
        unborn = self._volumes.copy()
        changes = []
        change: dict[Factors, int] = {}
        for position, names in enumerate([self._inputs, *[step.outputs for step in self._steps]], -1):
            for name in filter(unborn.__contains__, names):
                add_to(change, unborn.pop(name))
            if position in freed:
                changes.append((position, change))
                change = {}
                for volume in freed[position]:
                    add_to(change, volume, -1)
        return changes


def _run_of(result: Result, function: str | None) -> tuple[Sequence[str], Sequence[Step], Sequence[str], Contract]:
    """The inputs, steps, outputs and contract of a model, or of a function, whose values are `function.variable`."""
    contracts = {name: each.contract for name, each in result.signatures.items()}
    if function is None and not contracts:
        return result.inputs, result.steps, result.outputs, result.contract
    if function is None:
        if len(result.entry_points) != 1:
            raise InputError(f"name one of the functions: {listed(list(contracts), 'or')}")
        function = result.entry_points[0]
    if function not in contracts:
        raise InputError(unknown(function, contracts, "function"))

    def is_own(name: str) -> bool:
        return name.rpartition(".")[0] == function and not isinstance(result.types[name], (FuncType, DimType))

    steps = [step for step in result.steps if function in step.outputs or any(map(is_own, step.outputs))]
    given = {name for step in steps for name in step.outputs}
    return [name for name in result.types if is_own(name) and name not in given], steps, [function], contracts[function]
