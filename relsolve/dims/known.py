"""The values that some polynomials may take, indexed so that one fact among thousands is found without a scan."""

from __future__ import annotations

from relsolve.dims.expr import Atom, Expr, Monomial
from relsolve.dims.ranges import Ranges

_FEW = 24


class Known(dict[Expr, Ranges]):
    """The indices may still list what has since been removed. Those by symbol are built when first needed."""

    __slots__ = ("_filed", "_users", "atoms", "leads")
    _filed: dict[Atom, dict[Expr, None]]  # each under only the rarest of its symbols

    def __init__(self) -> None:
        # These two spare a query the making of a polynomial that turns out not to be here.
        self.atoms: dict[Atom, Expr] = {}  # those that are an atom alone
        self.leads: set[Monomial] = set()  # the first monomial of each of the others
        self._users: dict[Atom, dict[Expr, None]] | None = None

    def __setitem__(self, poly: Expr, ranges: Ranges) -> None:
        if self._users is not None and poly not in self:
            self._index(poly, self._users)
        if poly.atom:
            self.atoms[poly.atom] = poly
        else:
            self.leads.add(poly.terms[0][0])
        super().__setitem__(poly, ranges)

    def copy(self) -> Known:
        """The same values, free to grow apart."""
        other = Known()
        other.update(self)
        other.atoms, other.leads = self.atoms.copy(), self.leads.copy()
        return other

    def mentioning(self, symbol: Atom) -> list[Expr]:
        """The polynomials that have the symbol."""
        if len(self) <= _FEW:
            return [poly for poly in self if symbol in poly.symbols]
        return [poly for poly in self._indexed().get(symbol, ()) if poly in self]

    def near(self, symbols: frozenset[Atom]) -> list[Expr]:
        """Those worth trying on a dim: among many, only those that bring in no other symbol."""
        if len(self) <= _FEW:
            return list(self)
        self._indexed()
        filed = [poly for symbol in sorted(symbols) for poly in self._filed.get(symbol, ())]
        return [poly for poly in filed if poly.symbols <= symbols and poly in self]

    def _indexed(self) -> dict[Atom, dict[Expr, None]]:
        if self._users is None:
            self._users, self._filed = {}, {}
            for poly in self:
                self._index(poly, self._users)
        return self._users

    def _index(self, poly: Expr, users: dict[Atom, dict[Expr, None]]) -> None:
        for symbol in poly.symbols:
            users.setdefault(symbol, {})[poly] = None
        self._filed.setdefault(min(poly.symbols, key=lambda each: (len(users[each]), each)), {})[poly] = None
