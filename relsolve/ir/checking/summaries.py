"""What a function does for all arguments of one pattern, which is how recursion is checked.

A recursive call is first taken never to return. The guess is widened by what the body then gives, until the body
confirms it. Each check has a solver of its own, so a summary holds at any call.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from relsolve.dims import all_of, negate
from relsolve.dims.expr import HAS_OPAQUE, Atom, Expr, flags_of
from relsolve.ir.checking.bodies import Invocation, check_body
from relsolve.ir.checking.checker import Checker
from relsolve.ir.generics.closures import Closure
from relsolve.ir.generics.generalisation import Generaliser
from relsolve.ir.generics.instances import GenericFuncType, fresh_names, has_failed, instantiate
from relsolve.ir.generics.joins import Incompatible, ProgramPolicy
from relsolve.ir.generics.names import Renaming, free_names
from relsolve.ir.generics.patterns import Patterns
from relsolve.solver.control.branches import branch
from relsolve.solver.control.joins import Joiner
from relsolve.solver.reporter import Reporter
from relsolve.types import FAILED, Diagnostic, Gap, Requirement, TupleType, Type, Unknown
from relsolve.types.base import HAS_UNKNOWN, map_leaves
from relsolve.types.wording import renamed

_MOST_WIDENINGS = 12
_NEVER = GenericFuncType((), FAILED)
_NOT_FOLLOWED = "what a recursive call requires is followed only so far"
_NO_RETURN = "no path through the call returns"
UNSETTLED = "the types of its arguments or its result change with each recursive call"


class Summary(NamedTuple):
    """`effect` is a function of no arguments, in the names of the pattern. `failure` is why no call can run."""

    effect: GenericFuncType
    diagnostics: tuple[Diagnostic, ...] = ()
    failure: Requirement | None = None
    waits: bool = False

    @property
    def is_definite(self) -> bool:
        """Whether knowing more of the arguments could tell no more than sizes."""
        return not (self.diagnostics or self.waits or self.effect.result.flags & HAS_UNKNOWN)


@dataclass(slots=True, eq=False)
class _Entry:
    """`rests_on` has the entries, still being worked out, whose guesses the summary took for granted."""

    guess: GenericFuncType = _NEVER
    summary: Summary | None = None
    rests_on: set[_Entry] = field(default_factory=set)


class Summaries:
    """The summaries of one program, by pattern."""

    def __init__(self) -> None:
        self.patterns = Patterns()
        self._entries: dict[TupleType, _Entry] = {}
        self._open: list[_Entry] = []
        self._provisional: list[_Entry] = []

    def of(self, checker: Checker, invocation: Invocation, pattern: TupleType) -> Summary:
        """The summary for arguments of this pattern; the guess, if it is being worked out."""
        entry = self._entries.setdefault(pattern, _Entry())
        if entry in self._open:
            self._open[-1].rests_on.add(entry)
            return Summary(entry.guess)
        if entry.summary is None:
            self._open.append(entry)
            summary = self._settled(checker, invocation, pattern, entry)
            entry.summary = summary
            self._open.pop()
            for each in (*self._provisional, entry):
                if entry in each.rests_on:
                    each.rests_on = (each.rests_on | entry.rests_on) - {entry}
            self._provisional = [each for each in (*self._provisional, entry) if each.rests_on]
        if self._open:
            self._open[-1].rests_on |= entry.rests_on
        if entry.summary.effect.result is FAILED and not (entry.rests_on or entry.summary.failure):
            return _with_gap(entry.summary, _NO_RETURN, invocation)  # nothing after the call is checked
        return entry.summary

    def _guess(self, entry: _Entry, guess: GenericFuncType) -> None:
        entry.guess = guess
        for each in self._provisional:
            if entry in each.rests_on:
                each.summary, each.rests_on = None, set()

    def _settled(self, checker: Checker, invocation: Invocation, pattern: TupleType, entry: _Entry) -> Summary:
        for _ in range(_MOST_WIDENINGS):
            found, wider = self._attempt(checker, invocation, pattern, entry.guess)
            if entry not in entry.rests_on or wider.result is entry.guess.result:
                break
            self._guess(entry, wider)
        else:
            self._guess(entry, GenericFuncType((), anything := Unknown(), (anything,)))
            return _with_gap(self._attempt(checker, invocation, pattern, entry.guess)[0], UNSETTLED, invocation)
        if entry not in entry.rests_on or found.failure:
            return found
        if found.effect.result is FAILED and not found.diagnostics and entry.rests_on == {entry}:
            if found.effect.requires:  # the paths that don't call it again fail
                return found._replace(failure=found.effect.requires[0])
            node = invocation.definition.node
            message = f"`{node.name}` never returns: every path calls it again"
            return found._replace(diagnostics=(Diagnostic("warning", "endless-recursion", message, node.span),))
        is_inductive = not found.effect.requires
        if not is_inductive and entry.rests_on == {entry}:
            # The result is confirmed, so each recursive call does need these. They are all if they bring no others.
            confirmed = entry.guess
            requires = [each for each in found.effect.requires if not flags_of(each.condition) & HAS_OPAQUE]
            self._guess(entry, confirmed.carrying(requires=requires))
            found, entry.guess = self._attempt(checker, invocation, pattern, entry.guess)[0], confirmed
            before, after = (all_of([each.condition for each in needs]) for needs in (requires, found.effect.requires))
            is_inductive = checker.solver.ladder.satisfy([before, negate(after)]).satisfiable is False
        if is_inductive and not found.effect.gaps:
            return found
        self._guess(entry, entry.guess)  # those that rest on it have yet to learn what it may fail by
        return found if is_inductive else _with_gap(found, _NOT_FOLLOWED, invocation)

    def _attempt(
        self, checker: Checker, invocation: Invocation, pattern: TupleType, guess: GenericFuncType
    ) -> tuple[Summary, GenericFuncType]:
        """One check of the body: what it finds, and a guess that admits that too."""
        closure, *args = pattern.fields
        name, span = invocation.definition.name, invocation.reporter.span
        with checker.apart() as solver, branch(solver, None) as scope:
            for each in free_names(pattern):
                if isinstance(each, Atom):
                    solver.declare(each.dim)
            generaliser, reporter = Generaliser(solver), solver.reporter(name, span, args)
            given = Invocation(reporter, invocation.definition, cast(Closure, closure), tuple(args))
            result = check_body(checker, given, is_summarised=True).result
            result = FAILED if has_failed(result) or scope.failure else result
            found = generaliser.generalise({}, result, (pattern,), checker.frame.left_branches)
            effect = found.type if isinstance(found.type, GenericFuncType) else GenericFuncType((), found.type.result)
            if found.waiting:
                gap = Gap("the type of an operand is unknown", solver.reporter(span=found.waiting[0].span).cause)
                effect = effect.carrying(relations=(), gaps=(*effect.gaps, gap))
            summary = Summary(effect, tuple(solver.diagnostics), scope.failure, bool(found.waiting or found.stuck))
            wider = self._widened(solver.reporter(name, span), guess, result, pattern)
        return summary, wider

    def _widened(self, reporter: Reporter, guess: GenericFuncType, result: Type, pattern: Type) -> GenericFuncType:
        old = instantiate(reporter, guess.carrying(requires=())).result
        try:
            both = reporter.resolve(Joiner(reporter, None, ProgramPolicy()).join(old, reporter.solver.resolve(result)))
        except Incompatible:
            both = Unknown()
        wider, sizes, unknowns = self.patterns.of_result(reporter, both, pattern)
        return GenericFuncType((), wider, unknowns, opaque=sizes)


def _with_gap(summary: Summary, reason: str, invocation: Invocation) -> Summary:
    gaps = (*summary.effect.gaps, Gap(reason, invocation.reporter.cause))
    return summary._replace(effect=summary.effect.carrying(gaps=gaps))


def apply_summary(reporter: Reporter, summary: Summary, values: dict[Any, Any]) -> Type:
    """State at a call all that the summary says, where `values` are what the pattern's names stand for."""
    solver, effect = reporter.solver, summary.effect
    rename = Renaming(values | fresh_names(reporter, effect, {}))
    for diagnostic in summary.diagnostics:
        solver.report(renamed(diagnostic, rename))
    if summary.failure:
        solver.require_in(reporter.scope, False, rename(summary.failure))
        return FAILED
    for condition in effect.ensures:
        reporter.scope.give(rename(condition))
    for need in map(rename, effect.requires):
        if not solver.require_in(reporter.scope, need.condition, need):
            return FAILED
    solver.gaps.update(dict.fromkeys(effect.gaps))
    return map_leaves(rename(effect.result), lambda leaf: reporter.simplify(leaf) if isinstance(leaf, Expr) else leaf)  # type: ignore[no-any-return]
