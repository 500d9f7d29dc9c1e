"""Case splits that take a min, max, broadcast or conditional out of a comparison."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from relsolve.dims.conditions import Condition, Literal, all_of, any_of, at_least, equal, junction, negate, within
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import BROADCAST, CHOICES, HAS_CHOICE, IF, MIN, Atom, Dim, Expr, plus, without_term

_MOST_ARGUMENTS = 4


def choices(dim: Dim) -> Iterator[Atom]:
    """The choices in `dim`, outermost first."""
    if isinstance(dim, Expr) and dim.flags & HAS_CHOICE:
        for atom in dict.fromkeys(atom for monomial, _ in dim.terms for atom in monomial):
            if atom.flags & HAS_CHOICE:
                if atom.kind in CHOICES:
                    yield atom
                for arg in atom.args:
                    yield from choices(arg)


def choice_cases(choice: Atom) -> list[tuple[Condition, Dim]]:
    """Each argument that a choice may take, and when. Just one of the conditions holds."""
    args = choice.args
    if choice.kind == IF:
        return [(args[0], args[1]), (negate(args[0]), args[2])]
    if choice.kind == BROADCAST:
        ones = [equal(arg, 1) for arg in args]
        return [(all_of(ones), 1), *[(all_of([*ones[:i], negate(ones[i])]), arg) for i, arg in enumerate(args)]]
    sign = -1 if choice.kind == MIN else 1
    return [
        (all_of([at_least(sign * (arg - other), int(j < i)) for j, other in enumerate(args)]), arg)
        for i, arg in enumerate(args)
    ]


def split(literal: Literal, most_choices: int = 4) -> Condition | None:
    """The same condition with one choice fewer, or `None` if there are too many cases."""
    found = list(dict.fromkeys(choices(literal.poly)))
    if not 0 < len(found) <= most_choices or any(len(choice.args) > _MOST_ARGUMENTS for choice in found):
        return None
    choice = found[0]
    args = choice.args

    def picking(pick: Dim) -> Condition:
        return Substitution({choice: pick}.get)(literal)

    if choice.kind == BROADCAST:  # shorter than its cases, since the dims that aren't 1 are equal
        ones = [equal(arg, 1) for arg in args]
        each = [one | picking(arg) for one, arg in zip(ones, args, strict=True)]
        return all_of([*each, negate(all_of(ones)) | picking(1)])

    factor = dict(literal.poly.terms).get((choice,))
    if choice.kind == IF or factor is None or literal.poly.key.count(choice) > 1:
        return any_of([all_of((when, picking(pick))) for when, pick in choice_cases(choice)])
    # The polynomial is itself the least, or the greatest, of these.
    rest = without_term(literal.poly, (choice,))
    options = [plus(rest, arg, factor) for arg in args]
    is_least = (choice.kind == MIN) == (factor > 0)
    return any_of(
        junction(is_least, [within(option, ((low, inf),)) for option in options])
        & junction(not is_least, [within(option, ((-inf, high),)) for option in options])
        for low, high in literal.ranges
    )
