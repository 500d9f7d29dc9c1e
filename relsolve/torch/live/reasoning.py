"""Keeping what is known on a path simple. Each needless fact slows every later question."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from relsolve.dims import Cond, Condition, Dim, Expr, Point, equal, negate, same, symbols_of
from relsolve.dims.conditions import Literal
from relsolve.dims.evaluation import map_atoms
from relsolve.dims.expr import DIV, HAS_PARTIAL, collect
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.ladder import Ladder
from relsolve.prover.procedures.procedure import Cases, Propagation
from relsolve.prover.procedures.witnesses import Evaluation, Search
from relsolve.solver.scope import Scope

_MOST_TRIED = 512

# Most questions have a counterexample, so one is looked for before a proof is.
_QUICK = Ladder((Evaluation(), Propagation(most_split=80), Search(), Cases()), budget=2_000)


def conditions_in(scope: Scope | None) -> Iterator[Cond]:
    """All that is taken to hold there."""
    while scope:
        yield from (each for each in scope.givens if isinstance(each, Cond))
        yield from scope.requirements
        scope = scope.parent


def holds_in(scope: Scope, claim: Condition) -> bool:
    """Whether it is seen to, with a little more effort than the facts make."""
    simple = scope.facts.condition(claim)
    if isinstance(simple, bool):
        return simple
    plain = [each for each in conditions_in(scope) if simple.flags & HAS_PARTIAL or not each.flags & HAS_PARTIAL]
    near = symbols_of(simple, *[each for each in plain if not each.symbols.isdisjoint(simple.symbols)])
    premises = [each for each in plain if each.symbols <= near]
    return _cannot_hold(*dict.fromkeys(premises), negate(simple))


@lru_cache(maxsize=4096)
def _cannot_hold(*conditions: Condition) -> bool:
    return _QUICK.satisfy(conditions).satisfiable is False


def as_divisibility(test: Cond) -> Condition:
    """`-n % 7 > 0`, which asks if padding is needed, as `n % 7 != 0`: the form from which the facts learn most."""
    if isinstance(test, Literal) and len(test.poly.terms) > 1:
        for (atom, *others), factor in test.poly.terms:
            if atom.kind == DIV and not others and abs(factor) > 1:
                rest = (factor * atom.dim - test.poly) * (1 if factor > 0 else -1)
                divides = equal(rest % abs(factor), 0)
                for form in (divides, negate(divides)):
                    if form is test or (_cannot_hold(form, negate(test)) and _cannot_hold(negate(form), test)):
                        return form
    return test


def as_range(facts: Facts, condition: Condition) -> Condition | None:
    """`(n//4)**2 == 49` as `n >= 28`, where `n <= 31`; `None` unless it is about one size, and one range of it."""
    simple = facts.condition(condition)
    if isinstance(simple, bool) or len(simple.symbols) > 1:
        return None
    (symbol,) = simple.symbols
    least, most = facts.interval(symbol.dim)
    if most - least > _MOST_TRIED:
        return None
    holding = [value for value in range(int(least), int(most) + 1) if Point({symbol.name: value}).holds(simple)]
    if not holding or holding[-1] - holding[0] >= len(holding):
        return None
    return (holding[0] == least or symbol.dim >= holding[0]) & (holding[-1] == most or symbol.dim <= holding[-1])


def quotient(facts: Facts, numerator: Dim, divisor: Dim) -> Dim:
    """`h*w // 64` as `(h//8)*(w//8)`, where 8 divides both: a count of windows then cancels against another."""
    if isinstance(numerator, Expr) and len(numerator.terms) == 1 and len(numerator.terms[0][0]) > 1:
        multiples = sorted(facts.multiples.items(), key=lambda item: item[1][0])
        wholes = {rest.atom: k * collect({part: 1}) for part, (k, rest) in multiples if isinstance(rest, Expr)}
        expanded = map_atoms(numerator, wholes.get)
        if same(expanded % divisor, 0) and not same(numerator % divisor, 0):
            return expanded // divisor
    return numerator // divisor
