"""Conditions as SMT-LIB 2, for Z3 and for any other solver."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import inf

from relsolve.dims import Condition, Dim, symbols_of
from relsolve.dims.bits import with_constant
from relsolve.dims.conditions import Junction, Literal
from relsolve.dims.expr import AND, BITS, BROADCAST, DIV, IF, MAX_EXPONENT, MIN, POW2, SIGNED, SYMBOLS, Atom, all_terms
from relsolve.dims.ranges import EVERYTHING, magnitude
from relsolve.prover.algebra.bitwise import bit_facts, in_common_bits, operands
from relsolve.prover.algebra.box import Box

_RECURSIVE = {
    "two_to": "(define-fun-rec two_to ((k Int)) Int (ite (<= k 0) 1 (* 2 (two_to (- k 1)))))",
    "bit_and": "(define-fun-rec bit_and ((a Int) (b Int)) Int (ite (= a 0) 0 (ite (= a (- 1)) b"
    " (+ (ite (= (mod a 2) 1) (mod b 2) 0) (* 2 (bit_and (div a 2) (div b 2)))))))",
}


def _escaped(text: str) -> str:
    """`text` in printable ASCII, without what would end a quoted symbol. Different texts stay different."""
    return "".join([char if " " <= char <= "~" and char not in "|\\{" else f"{{{ord(char):x}}}" for char in text])


def constant(name: str) -> str:
    """The SMT-LIB symbol for a name. The prefix keeps a dim called `div` or `and` apart from the operator."""
    return f"|${_escaped(name)}|"


def application(operator: str, terms: Sequence[str]) -> str:
    """An associative operator on one term or more."""
    return terms[0] if len(terms) == 1 else f"({operator} {' '.join(terms)})"


class Encoder:
    """Writes conditions as terms. Each compound atom becomes a constant, which `lines` declares and defines."""

    def __init__(self, conditions: Sequence[Condition], *, is_exact: bool = True) -> None:
        self.lines: list[str] = []
        self.is_linear, self.is_recursive = True, False
        self._conditions, self._is_exact = conditions, is_exact
        self._atoms: dict[Atom, str] = {}
        for symbol in sorted(symbols_of(*conditions)):
            name = self._atoms[symbol] = constant(symbol.name)
            self.lines.append(f"(declare-const {name} Int)")
            if symbol.kind != SIGNED:
                self.lines.append(f"(assert (>= {name} 0))")

    @property
    def logic(self) -> str:
        """The logic of what has been written."""
        return "ALL" if self.is_recursive else "QF_LIA" if self.is_linear else "QF_NIA"

    @cached_property
    def _box(self) -> Box:
        """Bit operators are written for the sizes in it. Outside, they would not show that the conditions fail."""
        box = Box(self._conditions)
        for symbol in sorted(symbols_of(*self._conditions)):
            if (ends := box.interval(symbol.dim)) != EVERYTHING:
                self.lines.append(f"(assert {self._between(constant(symbol.name), *ends)})")
        return box

    def condition(self, condition: Condition) -> str:
        """The term for a condition."""
        if isinstance(condition, Junction):
            return application("and" if condition.is_and else "or", [self.condition(part) for part in condition.parts])
        if not isinstance(condition, Literal):
            return "true" if condition else "false"
        poly = self.dim(condition.poly)
        return application("or", [self._between(poly, *interval) for interval in condition.ranges])

    def _between(self, poly: str, low: float, high: float) -> str:
        if low == high:
            return f"(= {poly} {self.dim(int(low))})"
        ends = [(">=", low), ("<=", high)]
        return application("and", [f"({order} {poly} {self.dim(int(end))})" for order, end in ends if abs(end) != inf])

    def dim(self, dim: Dim) -> str:
        """The term for a dim."""
        if isinstance(dim, int):
            return str(dim) if dim >= 0 else f"(- {-dim})"
        terms = []
        for monomial, factor in all_terms(dim):
            self.is_linear &= len(monomial) < 2
            coefficient = [self.dim(factor)] if factor != 1 or not monomial else []
            terms.append(application("*", [*coefficient, *map(self._atom, monomial)]))
        return application("+", terms)

    def _atom(self, atom: Atom) -> str:
        if atom not in self._atoms:
            assert atom.kind not in SYMBOLS
            self._atoms[atom] = self._compound(atom)
        return self._atoms[atom]

    def _compound(self, atom: Atom) -> str:
        if atom.kind == DIV:
            return self._quotient(*atom.args)
        if atom.kind == POW2:
            return self._power(atom)
        if atom.kind not in BITS:
            return self._choice(atom)
        common, value = in_common_bits(atom, *operands(atom, self._box.interval))
        return self._common_bits(atom) if common == atom else self._named(self.dim(value))

    def _power(self, atom: Atom) -> str:
        low, high = self._box.interval(atom.args[0])
        if high > MAX_EXPONENT:
            return self._unbounded("two_to", atom)
        exponent, result = self.dim(atom.args[0]), self._fresh("power")
        self.lines.append(f"(assert (=> (<= {exponent} 0) (= {result} 1)))")
        for value in range(int(max(low, 1)), int(high) + 1):
            self.lines.append(f"(assert (=> (= {exponent} {value}) (= {result} {1 << value})))")
        return result

    def _common_bits(self, atom: Atom) -> str:
        """`a & b`, bit by bit as far as the narrower goes; above that, it is all zeros or all ones."""
        wide, narrow = sorted(atom.args, key=lambda arg: -magnitude(self._box.interval(arg)))
        if isinstance(narrow, int):
            return self._named(self.dim(with_constant(AND, wide, narrow)))
        if (reach := magnitude(self._box.interval(narrow))) == inf:
            return self._unbounded("bit_and", atom)
        width = int(reach).bit_length()
        (a, above_a), (b, above_b) = self._bits(wide, width), self._bits(narrow, width)
        terms = [f"(ite (and {x} {y}) {1 << position} 0)" for position, (x, y) in enumerate(zip(a, b, strict=True))]
        return self._named(application("+", [*terms, f"(ite (< {above_b} 0) (* {1 << width} {above_a}) 0)"]))

    def _bits(self, dim: Dim, width: int) -> tuple[list[str], str]:
        """The lowest bits, and the number that the others make."""
        bits, above = [self._fresh("bit", "Bool") for _ in range(width)], self._fresh("above")
        terms = [f"(ite {bit} {1 << position} 0)" for position, bit in enumerate(bits)]
        self.lines.append(f"(assert (= {self.dim(dim)} {application('+', [*terms, f'(* {1 << width} {above})'])}))")
        return bits, above

    def _unbounded(self, function: str, atom: Atom) -> str:
        """By a recursive definition if the script must be exact, and else as any number within some bounds."""
        if self._is_exact:
            if _RECURSIVE[function] not in self.lines:
                self.lines.append(_RECURSIVE[function])
            self.is_recursive = True
            return self._named(f"({function} {' '.join(map(self.dim, atom.args))})")
        result = self._atoms[atom] = self._fresh(function)
        low, _ = self._box.interval(atom.dim)
        self.lines.append(f"(assert {self.condition(bit_facts(atom))})")
        if low != -inf:
            self.lines.append(f"(assert (>= {result} {self.dim(int(low))}))")
        return result

    def _fresh(self, role: str, sort: str = "Int") -> str:
        name = f"{role}{len(self.lines)}"
        self.lines.append(f"(declare-const {name} {sort})")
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
    header += ["(set-info :smt-lib-version 2.6)", f"(set-logic {encoder.logic})"]
    return "\n".join([*header, *encoder.lines, *assertions, "(check-sat)", ""])
