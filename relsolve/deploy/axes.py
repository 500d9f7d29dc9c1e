"""What profiles, diffs and guards all ask of a contract, of its dims and of its conditions."""

from __future__ import annotations

from collections.abc import Iterable

from relsolve.contract.contract import Contract
from relsolve.dims import Cond, Condition, Dim, Expr, symbols_of
from relsolve.dims.expr import HAS_HOLE, HAS_OPAQUE, flags_of
from relsolve.prover.ladder import independent_groups
from relsolve.result.result import Result
from relsolve.types import Gap, GapKind


def contract_in(program: Result | Contract) -> Contract:
    """A result's contract, or a contract itself, which may have been stored."""
    return program if isinstance(program, Contract) else program.contract


def is_vague(dim: Dim) -> bool:
    """Whether it has a size that only a run reveals."""
    return bool(flags_of(dim) & (HAS_HOLE | HAS_OPAQUE))


def linear_in(dim: Dim, name: Expr) -> tuple[int, Dim] | None:
    """`(factor, rest)` with `dim == factor*name + rest`, if `name` occurs just so."""
    if isinstance(dim, int):
        return None
    factor = sum([factor for monomial, factor in dim.terms if monomial == (name.atom,)])
    rest = dim - factor * name
    return (factor, rest) if factor and name.symbols.isdisjoint(symbols_of(rest)) else None


def solved_for(name: Expr, dim: Dim, value: Dim) -> Dim | None:
    """The only `name` at which `dim` can be `value`. It is rounded, so the equation must still be checked."""
    linear = linear_in(dim, name)
    return None if linear is None else (value - linear[1]) // linear[0]


def names_of(*items: Dim | Condition) -> list[str]:
    """The names in dims or conditions, in order."""
    return [symbol.name for symbol in sorted(symbols_of(*items))]


def shortfalls(contract: Contract) -> list[Gap]:
    """The gaps at which sizes alone may make a run fail."""
    return [gap for gap in contract.gaps if gap.kind is GapKind.SHORTFALL]


class Groups:
    """Conditions, split into the groups that share no symbol, so that a question needs only those that bear on it."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        self._groups = independent_groups([each for each in conditions if isinstance(each, Cond)])
        self._places = {symbol: place for place, group in enumerate(self._groups) for symbol in symbols_of(*group)}

    def around(self, *items: Dim | Condition) -> list[Cond]:
        """The conditions of the groups that have a symbol of these."""
        places = {self._places[symbol] for symbol in symbols_of(*items) if symbol in self._places}
        return [each for place in sorted(places) for each in self._groups[place]]
