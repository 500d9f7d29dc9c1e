"""Dims that pick one of their arguments: min, max, broadcast and the conditional."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

from relsolve.dims import bounds, conditions
from relsolve.dims.expr import BROADCAST, IF, MAX, MIN, Atom, Dim, Expr, same

if TYPE_CHECKING:
    from relsolve.dims.conditions import Condition
    from relsolve.dims.ranges import Interval

_MOST_COMPARED = 16  # pairwise comparison is quadratic


def minimum(*dims: Dim) -> Dim:
    """The least of the dims."""
    return extremum(MIN, dims, bounds.interval)


def maximum(*dims: Dim) -> Dim:
    """The greatest of the dims."""
    return extremum(MAX, dims, bounds.interval)


def extremum(kind: str, dims: Sequence[Dim], interval: Callable[[Dim], Interval]) -> Dim:
    """The min or max, less the arguments that `interval` shows never to win."""
    constants, exprs = _flattened(kind, dims)
    args: list[Dim] = [*exprs]
    if constants:
        args.append(min(constants) if kind == MIN else max(constants))
    if len(args) <= _MOST_COMPARED:
        winners = dict(enumerate(args))
        for i, j in combinations(range(len(args)), 2):
            if i in winners and j in winners:
                other = args[j]
                limit = other if isinstance(other, int) else 0  # a constant needs no new expression
                low, high = interval(args[i] if limit else args[i] - other)
                if low >= limit:
                    del winners[i if kind == MIN else j]
                elif high <= limit:
                    del winners[j if kind == MIN else i]
        args = list(winners.values())
    return args[0] if len(args) == 1 else Atom(kind, tuple(args)).dim


def _flattened(kind: str, dims: Iterable[Dim]) -> tuple[list[int], list[Expr]]:
    """The constants, and the distinct expressions in order, with nested atoms of this kind opened."""
    constants, exprs = [], {}
    for dim in dims:
        for arg in arguments(kind, dim) if kind == BROADCAST else shifted_arguments(kind, dim):
            if isinstance(arg, int):
                constants.append(arg)
            else:
                exprs[arg.key] = arg
    return constants, [exprs[key] for key in sorted(exprs)]


def arguments(kind: str, dim: Dim) -> tuple[Dim, ...]:
    """The arguments of `dim` if it is an atom of this kind, else `dim` alone."""
    atom = None if isinstance(dim, int) else dim.atom
    return atom.args if atom and atom.kind == kind else (dim,)


def shifted_arguments(kind: str, dim: Dim) -> Sequence[Dim]:
    """As `arguments`, but `max(a, b) + 1` gives `a + 1` and `b + 1`."""
    if isinstance(dim, int) or not dim.const or len(dim.terms) > 1:
        return arguments(kind, dim)
    return [arg + dim.const for arg in arguments(kind, dim - dim.const)]


def broadcast(*dims: Dim) -> Dim:
    """The dim that isn't 1, else 1. Like a division by 0, it has no meaning unless the dims are `broadcastable`."""
    constants, exprs = _flattened(BROADCAST, dims)
    for constant in constants:
        if constant != 1:
            return constant
    if len(exprs) > 2:
        distinct = set(exprs)
        exprs = [expr for expr in exprs if not (expr.depth and _picks_among(expr, distinct))]
    if len(exprs) < 2:
        return exprs[0] if exprs else 1
    for expr in exprs:
        if (expr.depth or not expr.atom) and conditions.equal(expr, 1) is False:  # a symbol can always be 1
            return expr
    return Atom(BROADCAST, tuple(exprs)).dim


def _picks_among(dim: Dim, others: set[Any]) -> bool:
    """Whether `dim` is the least or the greatest of some of the others."""
    atom = None if isinstance(dim, int) else dim.atom
    return atom is not None and atom.kind in (MIN, MAX) and others.issuperset(atom.args)


def broadcastable(a: Dim, b: Dim) -> Condition:
    """The dims are equal, or one of them is 1."""
    left, right = set(arguments(BROADCAST, a)), set(arguments(BROADCAST, b))
    if left <= right or right <= left or _picks_among(a, right) or _picks_among(b, left):
        return True
    return conditions.any_of((conditions.equal(a, b), conditions.equal(a, 1), conditions.equal(b, 1)))


def if_else(condition: Condition, then: Dim, otherwise: Dim) -> Dim:
    """`then if condition else otherwise`."""
    if isinstance(condition, bool):
        return then if condition else otherwise
    if same(then, otherwise):
        return then
    opposite = conditions.negate(condition)
    if isinstance(opposite, conditions.Cond) and opposite.key < condition.key:
        return Atom(IF, (opposite, otherwise, then)).dim
    return Atom(IF, (condition, then, otherwise)).dim
