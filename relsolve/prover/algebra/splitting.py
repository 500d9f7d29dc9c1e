"""Case splits that take a min, max, broadcast or conditional out of a comparison."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from relsolve.dims.conditions import Condition, Literal, all_of, any_of, at_least, equal, junction, negate, within
from relsolve.dims.evaluation import Substitution
from relsolve.dims.expr import BROADCAST, DIV, HAS_CHOICE, IF, MIN, Atom, Dim, Expr

_MOST_ARGUMENTS = 4


def choices(dim: Dim) -> Iterator[Atom]:
    """The choices in `dim`, outermost first."""
    if isinstance(dim, Expr) and dim.flags & HAS_CHOICE:
        for atom in dict.fromkeys(atom for monomial, _ in dim.terms for atom in monomial):
            if atom.flags & HAS_CHOICE:
                if atom.kind != DIV:
                    yield atom
                for arg in atom.args:
                    yield from choices(arg)


def split(literal: Literal, most_choices: int = 4) -> Condition | None:
    """The same condition with one choice fewer, or `None` if there are too many cases."""
    found = list(dict.fromkeys(choices(literal.poly)))
    if not 0 < len(found) <= most_choices or any(len(choice.args) > _MOST_ARGUMENTS for choice in found):
        return None
    choice = found[0]
    args = choice.args

    def picking(pick: Dim) -> Condition:
        return Substitution({choice: pick}.get)(literal)

    if choice.kind == IF:
        return all_of((args[0], picking(args[1]))) | all_of((negate(args[0]), picking(args[2])))
    if choice.kind == BROADCAST:
        ones = [equal(arg, 1) for arg in args]
        each = [one | picking(arg) for one, arg in zip(ones, args, strict=True)]
        return all_of([*each, negate(all_of(ones)) | picking(1)])

    factor = dict(literal.poly.terms).get((choice,))
    if factor is None or literal.poly.key.count(choice) > 1:
        sign = -1 if choice.kind == MIN else 1
        return any_of(all_of([picking(arg), *[at_least(sign * arg, sign * other) for other in args]]) for arg in args)
    # The polynomial is itself the least, or the greatest, of these.
    options = [literal.poly + factor * (arg - choice.dim) for arg in args]
    is_least = (choice.kind == MIN) == (factor > 0)
    return any_of(
        junction(is_least, [within(option, ((low, inf),)) for option in options])
        & junction(not is_least, [within(option, ((-inf, high),)) for option in options])
        for low, high in literal.ranges
    )
