"""Conditions as SMT-LIB 2, for Z3 and for any other solver."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import inf

from relsolve.dims import Condition, Dim, symbols_of
from relsolve.dims.conditions import Junction, Literal
from relsolve.dims.expr import BROADCAST, DIV, IF, MIN, SIGNED, SYMBOLS, Atom, all_terms


def _escaped(text: str) -> str:
    """`text` in printable ASCII, without what would end a quoted symbol. Different texts stay different."""
    return "".join([char if " " <= char <= "~" and char not in "|\\{" else f"{{{ord(char):x}}}" for char in text])


def constant(name: str) -> str:
    """The SMT-LIB symbol for a name. The prefix keeps a dim called `div` or `and` apart from the operator."""
    return f"|${_escaped(name)}|"


def _apply(operator: str, operands: Sequence[str]) -> str:
    return operands[0] if len(operands) == 1 else f"({operator} {' '.join(operands)})"


class Encoder:
    """Writes conditions as terms. Each compound atom becomes a constant, which `lines` declares and defines."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        self.lines: list[str] = []
        self.is_linear = True
        self._atoms: dict[Atom, str] = {}
        for symbol in sorted(symbols_of(*conditions)):
            name = self._atoms[symbol] = constant(symbol.args[0])
            self.lines.append(f"(declare-const {name} Int)")
            if symbol.kind != SIGNED:
                self.lines.append(f"(assert (>= {name} 0))")

    def condition(self, condition: Condition) -> str:
        """The term for a condition."""
        if isinstance(condition, Junction):
            return _apply("and" if condition.is_and else "or", [self.condition(part) for part in condition.parts])
        if not isinstance(condition, Literal):
            return "true" if condition else "false"
        poly = self.dim(condition.poly)
        return _apply("or", [self._between(poly, *interval) for interval in condition.ranges])

    def _between(self, poly: str, low: float, high: float) -> str:
        if low == high:
            return f"(= {poly} {self.dim(int(low))})"
        ends = [(">=", low), ("<=", high)]
        return _apply("and", [f"({order} {poly} {self.dim(int(end))})" for order, end in ends if abs(end) != inf])

    def dim(self, dim: Dim) -> str:
        """The term for a dim."""
        if isinstance(dim, int):
            return str(dim) if dim >= 0 else f"(- {-dim})"
        terms = []
        for monomial, factor in all_terms(dim):
            self.is_linear &= len(monomial) < 2
            coefficient = [self.dim(factor)] if factor != 1 or not monomial else []
            terms.append(_apply("*", [*coefficient, *map(self._atom, monomial)]))
        return _apply("+", terms)

    def _atom(self, atom: Atom) -> str:
        if atom not in self._atoms:
            assert atom.kind not in SYMBOLS
            self._atoms[atom] = self._quotient(*atom.args) if atom.kind == DIV else self._choice(atom)
        return self._atoms[atom]

    def _fresh(self, role: str) -> str:
        name = f"{role}{len(self.lines)}"
        self.lines.append(f"(declare-const {name} Int)")
        return name

    def _quotient(self, numerator: Dim, divisor: Dim) -> str:
        """SMT-LIB's own `div` is Euclidean, and solvers do better with a quotient and a remainder of their own."""
        n, d = self.dim(numerator), self.dim(divisor)
        q, r = self._fresh("quotient"), self._fresh("remainder")
        self.lines.append(f"(assert (= {n} (+ (* {d} {q}) {r})))")
        positive = f"(and (<= 0 {r}) (< {r} {d}))"
        if isinstance(divisor, int):
            self.lines.append(f"(assert {positive})")
        else:
            self.is_linear = False
            negative = f"(and (< {d} {r}) (<= {r} 0))"
            self.lines.append(f"(assert (ite (> {d} 0) {positive} (ite (< {d} 0) {negative} (= {q} 0))))")
        return q

    def _choice(self, atom: Atom) -> str:
        if atom.kind == IF:
            test, then, otherwise = self.condition(atom.args[0]), *map(self.dim, atom.args[1:])
            return self._named(f"(ite {test} {then} {otherwise})")
        result, *others = map(self.dim, atom.args)
        for other in others:
            keeps = f"({'<=' if atom.kind == MIN else '>='} {result} {other})"
            if atom.kind == BROADCAST:
                keeps = f"(distinct {result} 1)"
            result = self._named(f"(ite {keeps} {result} {other})")
        return result

    def _named(self, term: str) -> str:
        name = self._fresh("choice")
        self.lines.append(f"(assert (= {name} {term}))")
        return name


def to_smtlib(conditions: Iterable[tuple[str, Condition]], comment: str = "") -> str:
    """A script that is `sat` when the conditions can hold together. An unsat core lists their labels, numbered."""
    labelled = list(conditions)
    encoder = Encoder([condition for _, condition in labelled])
    assertions = [
        f"(assert (! {encoder.condition(condition)} :named |{number}: {_escaped(label)}|))"
        for number, (label, condition) in enumerate(labelled, 1)
    ]
    header = [f"; {_escaped(comment)}"] if comment else []
    header += ["(set-info :smt-lib-version 2.6)", f"(set-logic {'QF_LIA' if encoder.is_linear else 'QF_NIA'})"]
    return "\n".join([*header, *encoder.lines, *assertions, "(check-sat)", ""])
