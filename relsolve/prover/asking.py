"""Facts for a ladder that has no `bounds` rung: the solver does no algebra of its own, and asks the ladder."""

from __future__ import annotations

from itertools import takewhile

from relsolve.dims import Cond, Condition, Dim, Expr, equal, negate, symbols_of
from relsolve.dims.evaluation import map_atoms, rebuild
from relsolve.dims.expr import DIV, HAS_OPAQUE, IF, SYMBOLS, Atom, flags_of
from relsolve.prover.algebra.facts import Facts
from relsolve.prover.ladder import Answer, Ladder, independent_groups
from relsolve.prover.procedures.procedure import Propagation

_BUDGET_SHARE = 50  # a program asks thousands of questions, and can do without any one answer


def facts_for(ladder: Ladder) -> Facts:
    """Where a solver keeps its facts. Its own algebra is the `bounds` rung, and goes when that does."""
    return Facts(thorough=False) if Propagation in map(type, ladder.procedures) else AskedFacts(ladder)


class AskedFacts(Facts):
    """Keeps facts as they were stated. With no procedure to ask, only the folding that builds a dim decides."""

    __slots__ = ("_ladder", "_proved", "_stated")

    def __init__(self, ladder: Ladder) -> None:
        super().__init__()
        self._ladder = ladder
        self._stated: dict[Cond, None] = {}
        self._proved: dict[Cond, bool] = {}

    def emptied(self) -> AskedFacts:
        other = AskedFacts(self._ladder)
        other._seniority = self._seniority
        return other

    def copy(self) -> AskedFacts:
        other = self.emptied()
        other.consistent, other._stated, other._proved = self.consistent, self._stated.copy(), self._proved.copy()
        return other

    def assume(self, condition: Condition, learnt: list[Cond] | None = None) -> bool:
        if self.proves(negate(condition)):
            self.consistent = False
        elif isinstance(condition, Cond):
            self._stated[condition] = None
            self._proved = {each: True for each, proved in self._proved.items() if proved}
            self.forget()
        return self.consistent

    def proves(self, condition: Condition) -> bool:
        if isinstance(condition, bool):
            return condition
        if condition not in self._proved:
            self._proved[condition] = self._ask(negate(condition)).satisfiable is False
        return self._proved[condition]

    def condition(self, condition: Condition) -> Condition:
        if self.proves(condition):
            return True
        return False if self.proves(negate(condition)) else condition

    def dim(self, dim: Dim) -> Dim:
        return map_atoms(dim, self._atom) if isinstance(dim, Expr) and self._ladder.procedures else dim

    def _ask(self, condition: Condition, about: Dim = 0) -> Answer:
        """Whether `condition` can hold beside the facts that share symbols with it, or with `about`."""
        ladder = self._ladder
        # A fact about a size that depends on data settles nothing about the others.
        hidden = HAS_OPAQUE & ~flags_of(condition) & ~flags_of(about)
        symbols = symbols_of(condition, about)
        facts = [each for each in self._stated if not each.flags & hidden] if ladder.procedures else []
        groups = [group for group in independent_groups(facts) if not symbols.isdisjoint(symbols_of(*group))]
        brief = Ladder(ladder.procedures, ladder.budget // _BUDGET_SHARE, ladder.observer)
        return brief.satisfy([*[each for group in groups for each in group], condition])

    def _atom(self, atom: Atom) -> Dim | None:
        if atom not in self._atoms:
            self._atoms[atom] = self._symbol(atom) if atom.kind in SYMBOLS else self._compound(atom)
        return self._atoms[atom]

    def _symbol(self, symbol: Atom) -> Dim | None:
        """The constant, or the symbol declared earlier, that this one equals. One example names the candidates."""
        sizes = self._ask(True, symbol.dim).sizes or {}
        if (size := sizes.get(symbol.name)) is None:
            return None
        elders = takewhile(symbol.__ne__, self._seniority)
        candidates: list[Dim] = [size, *[each.dim for each in elders if sizes.get(each.name) == size]]
        return next((each for each in candidates if self.proves(equal(symbol.dim, each))), None)

    def _compound(self, atom: Atom) -> Dim:
        """The argument that a choice always picks, if there is one."""
        if atom.kind == IF:
            return rebuild(IF, [self.condition(atom.args[0]), *map(self.dim, atom.args[1:])])
        args = [self.dim(each) for each in atom.args]
        choice = rebuild(atom.kind, args)
        return choice if atom.kind == DIV else next((each for each in args if self.proves(equal(choice, each))), choice)
