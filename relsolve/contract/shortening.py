"""Shorter forms of one condition, which admit the same sizes wherever the conditions of its context hold."""

from __future__ import annotations

from itertools import product
from math import prod

from relsolve.contract.inquiry import Inquiry
from relsolve.contract.lines import fitted_lines, lines_of
from relsolve.contract.periodic import guessed_cycle
from relsolve.dims import Cond, Condition, Point, all_of, any_of, equal, negate, show, substitution
from relsolve.dims.conditions import Junction, Literal, parts_of
from relsolve.dims.cycles import cycle_of
from relsolve.dims.expr import HAS_PARTIAL, SIZE, Atom, flags_of

_MOST_ALTERNATIVES = 6
_LARGEST_SEPARATED = 60
_LARGEST_SIDE = 1024


def tightened(condition: Cond, context: list[Cond], inquiry: Inquiry) -> Cond:
    """As a choice of alternatives, each with no more in it than it needs, and each admitting something new."""
    if not isinstance(condition, Junction):
        return condition
    if condition.flags & HAS_PARTIAL:
        return _without_idle_guards(condition, context, inquiry)
    alternatives = _alternatives(condition)
    shared = dict.fromkeys([part for each in alternatives if isinstance(each, Junction) for part in each.parts])
    needed = [part for part in shared if isinstance(part, Literal) and inquiry.never(*context, condition, negate(part))]
    context = [*context, *needed]
    for position, alternative in enumerate(alternatives):
        for part in parts_of(alternative, is_and=True)[::-1]:
            wider = all_of([each for each in parts_of(alternatives[position], is_and=True) if each is not part])
            if isinstance(wider, Cond) and inquiry.never(*context, wider, negate(condition)):
                alternatives[position] = wider
    alternatives = sorted(dict.fromkeys(alternatives), key=lambda each: each.size)
    for alternative in alternatives[::-1]:
        rest = [each for each in alternatives if each is not alternative]
        if rest and inquiry.never(*context, alternative, negate(any_of(rest))):
            alternatives = rest
    shorter = all_of([*needed, any_of(alternatives)])
    return shorter if isinstance(shorter, Cond) and shorter.size <= condition.size else condition


def _without_idle_guards(condition: Junction, context: list[Cond], inquiry: Inquiry) -> Cond:
    """`n == 0 or m//n == 4` less its guard, under `n >= 1`. A guard that may hold has to stay."""
    parts = parts_of(condition, is_and=False)
    rest = any_of([part for part in parts if flags_of(part) & HAS_PARTIAL or not inquiry.never(*context, part)])
    return rest if isinstance(rest, Cond) else condition


def _alternatives(condition: Cond) -> list[Cond]:
    """Conditions of which one must hold: conjunctions of literals, where that takes only a few."""
    if not isinstance(condition, Junction):
        return [condition]
    choices = list(map(_alternatives, condition.parts))
    if not condition.is_and:
        return [each for choice in choices for each in choice]
    if prod(map(len, choices)) > _MOST_ALTERNATIVES:
        return [condition]
    return [each for each in map(all_of, product(*choices)) if isinstance(each, Cond)]


def separated(condition: Cond, context: list[Cond], inquiry: Inquiry) -> Cond:
    """The condition as one on each of its sizes, if it is no more than that, empty tensors apart.

    `4*(h//2)*(w//2) == h*w` says that both are even. That is guessed by moving one size at a time, then proved.
    """
    sizes = sorted(condition.symbols)
    if (
        condition.size > _LARGEST_SEPARATED
        or any(size.kind != SIZE for size in sizes)
        or (len(sizes) == 1 and cycle_of(condition, sizes[0].name))
    ):
        return condition
    base = _example([*context, condition], sizes, inquiry)
    if base is None:
        return condition
    guesses: list[Condition] = []
    for size in sizes:
        fix_others = substitution({name: value for name, value in base.items() if name != size.name})
        own = [each for each in context if each.symbols == {size}]
        lines = lines_of(all_of([*own, fix_others(condition)]), ())
        fitted = fitted_lines(size, lines, guessed_cycle(condition, size, base[size.name]))
        if fitted is None:
            return condition
        guesses += [line.condition for line in fitted if line.condition not in own]
    guess = all_of(guesses)
    for size in sizes:
        emptied, is_empty = substitution({size.name: 0}), equal(size.dim, 0)
        if emptied(condition) is True and emptied(guess) is not True and not inquiry.never(*context, is_empty):
            guess = any_of([is_empty, guess])
    if not isinstance(guess, Cond) or (len(sizes) == 1 and len(show(guess)) >= len(show(condition))):
        return condition
    same_sizes = inquiry.never(*context, guess, negate(condition)) and inquiry.never(*context, condition, negate(guess))
    return guess if same_sizes else condition


def _example(conditions: list[Cond], sizes: list[Atom], inquiry: Inquiry) -> dict[str, int] | None:
    """Sizes that meet the conditions, and are past the special cases of 0 and 1 if they can be."""
    if found := inquiry.satisfy(*conditions, *[size.dim >= 3 for size in sizes]).sizes:
        return found
    own = [each for each in conditions if each.symbols.issubset(sizes)]
    squares = ({size.name: side for size in sizes} for side in range(1, _LARGEST_SIDE + 1))
    square = next((each for each in squares if all(map(Point(each).holds, own))), None)
    return square or inquiry.satisfy(*conditions, *[size.dim >= 1 for size in sizes]).sizes
