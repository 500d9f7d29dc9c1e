"""Keeping the formulas that relations build from growing with each layer of a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from relsolve.dims import Dim, Expr, broadcast, broadcastable, same
from relsolve.dims.expr import HAS_CHOICE, HAS_HOLE, HAS_OPAQUE, flags_of
from relsolve.prover.algebra.piecewise import LONG, dim_by_cases

if TYPE_CHECKING:
    from relsolve.solver.reporter import Reporter

_MOST_OPAQUE_SIZE = 6
_MOST_NESTED_SIZE = 100


def shortened(r: Reporter, dim: Expr) -> Dim:
    """For a dim whose choices or quotients the facts leave open: an opaque size, or its form by cases if it is long."""
    facts = r.scope.facts
    if dim.flags & HAS_CHOICE and _is_piling_up(dim):
        return _named(r, dim) if facts.interval(dim)[0] >= 0 else dim
    return dim if dim.size < LONG else facts.dim(r.once(_by_cases, dim))


def broadcast_dims(r: Reporter, a: Dim, b: Dim, label: str) -> Dim:
    """The two broadcast. A result that is made of opaque sizes becomes one."""
    a, b = r.simplify(a), r.simplify(b)
    if same(a, b):
        return a
    formulas = r.scope.named_broadcasts
    left, right = formulas.get(a, a), formulas.get(b, b)
    r.require(broadcastable(left, right), label, (a, b), "aligned")
    result = r.simplify(broadcast(left, right))
    if not flags_of(result) & HAS_OPAQUE or same(result, a) or same(result, b):
        return result
    formulas[name := _named(r, result)] = result
    return name


def _is_piling_up(choice: Expr) -> bool:
    """Choices within choices can double with each layer of a model, and with opaque sizes they tell little."""
    if choice.flags & HAS_OPAQUE:
        return choice.size > _MOST_OPAQUE_SIZE
    return choice.depth > 2 and choice.size > _MOST_NESTED_SIZE and not choice.flags & HAS_HOLE


def _by_cases(r: Reporter, dim: Dim) -> Dim:
    return dim_by_cases(r.scope.facts, dim)


def _named(r: Reporter, size: Dim) -> Dim:
    if size not in r.scope.names:
        r.scope.names[size] = r.solver.fresh_opaque(r, (size,))
    return r.scope.names[size]
