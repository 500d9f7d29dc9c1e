"""Formulas for the dims of a profile that were given no range."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import isfinite

from relsolve.deploy.axes import Groups, linear_in, names_of, solved_for
from relsolve.dims import Cond, Condition, Dim, Expr, all_of, equal, negate, show_name, substitution, symbols_of
from relsolve.dims.conditions import Junction, Literal, parts_of
from relsolve.errors import InputError
from relsolve.prover.ladder import Ladder
from relsolve.words import listed

_MOST_TRIED = 12
_MOST_NAMED = 6


def derived_dims(
    conditions: Sequence[Condition], dims: Mapping[str, Expr], ranged: Collection[str], box: Sequence[Condition]
) -> dict[str, Dim]:
    """Each other dim in terms of the ranged ones: what it must equal, or else one that it may equal or exceed.

    The first choice is a formula that runs whenever any size does, so that it narrows none of the ranges in `box`.
    """
    derived: dict[str, Dim] = {}
    others = {name: dim for name, dim in dims.items() if name not in ranged}
    while others:
        parts = [part for each in conditions for part in parts_of(each, is_and=True) if isinstance(part, Cond)]
        found = _by_equations(parts, others) or _by_choice(parts, others, box)
        if not found:
            break
        fill = substitution(found)
        signs = [formula >= 0 for name, formula in found.items() if (others.pop(name) >= 0) is True]
        conditions = [*map(fill, conditions), *signs]
        derived = {earlier: fill(each) for earlier, each in derived.items()} | found
    if others:
        names = listed([f"`{show_name(name)}`" for name in others], most=_MOST_NAMED)
        hint = "; if they are meant to be one dim, give their inputs a shape that says so" * (len(others) > _MOST_NAMED)
        raise InputError(f"give a range for {names}, which the other dims don't fix{hint}")
    return {name: derived[name] for name in dims if name in derived}


def _by_equations(conditions: Sequence[Cond], others: Mapping[str, Expr]) -> dict[str, Dim]:
    """Solutions for as many dims as can be replaced at once, the last dims first."""
    equations: dict[str, list[tuple[Expr, int]]] = {}
    for each in conditions:
        if isinstance(each, Literal) and each.value is not None:
            for name in names_of(each):
                equations.setdefault(name, []).append((each.poly, each.value))
    found: dict[str, Dim] = {}
    used: set[str] = set()
    for name, dim in reversed(list(others.items())):
        solutions = (solved_for(dim, poly, value) for poly, value in equations.get(name, ()))
        formula = next((each for each in solutions if each is not None), None)
        if formula is not None and name not in used and found.keys().isdisjoint(names := names_of(formula)):
            found[name] = formula
            used.update(names)
    return found


def _by_choice(conditions: Sequence[Cond], others: Mapping[str, Expr], box: Sequence[Condition]) -> dict[str, Dim]:
    """A formula for one dim, if any has one."""
    ladder = Ladder()
    open_symbols = symbols_of(*others.values())
    filled = [each >= 1 for each in others.values()]  # an empty tensor runs at many sizes that nobody means
    groups, limits = Groups(conditions), Groups([*box, *filled])
    possible: list[dict[str, Dim]] = []
    for name, dim in others.items():
        group = groups.around(dim)
        own, usual = [each for each in group if dim.symbols <= each.symbols], [*group, *limits.around(dim, *group)]
        formulas = [each for each in dict.fromkeys(_candidates(own, dim)) if open_symbols.isdisjoint(each[0].symbols)]
        for formula, is_equation in sorted(formulas, key=lambda each: -len(each[0].symbols))[:_MOST_TRIED]:
            runs = all_of([formula >= 0, *map(substitution({name: formula}), own)])
            if ladder.satisfy([*usual, negate(runs)]).satisfiable is False:
                return {name: formula}
            if is_equation and ladder.satisfy([*usual, runs]).satisfiable:
                possible.append({name: formula})
        size = (ladder.satisfy(usual).sizes or {}).get(name)
        if size is not None and ladder.satisfy([*usual, negate(equal(dim, size))]).satisfiable is False:
            return {name: size}
    return next(iter(possible), {})


def _candidates(conditions: Sequence[Cond], dim: Expr) -> Iterator[tuple[Expr, bool]]:
    """The formulas in other dims that some alternative makes the least `dim`, and whether it makes it the only one."""
    for each in conditions:
        if isinstance(each, Junction):
            yield from _candidates(each.parts, dim)
        elif isinstance(each, Literal) and (linear := linear_in(each.poly, dim)):
            factor, rest = linear
            for low, high in each.ranges:
                end = low if factor > 0 else high
                if isfinite(end) and isinstance(least := -((rest - int(end)) // factor), Expr):
                    yield least, low == high
