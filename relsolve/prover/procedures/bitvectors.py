"""Conditions on bounded sizes as SMT-LIB bit-vectors, so wide that no result wraps round."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from relsolve.dims import Cond, Condition, Dim
from relsolve.dims.bits import logarithm
from relsolve.dims.conditions import Junction, Literal
from relsolve.dims.expr import AND, BROADCAST, DIV, IF, MAX, MIN, OR, POW2, SYMBOLS, XOR, Atom, all_terms
from relsolve.dims.ranges import Interval, magnitude
from relsolve.prover.algebra.box import Box
from relsolve.prover.procedures.smtlib import application, constant

_WIDEST = 160
_BITWISE = {AND: "bvand", OR: "bvor", XOR: "bvxor"}


def as_bitvectors(conditions: Sequence[Cond]) -> str | None:
    """Declarations and assertions that hold where the conditions do; `None` if a value may be too large."""
    box = Box(conditions)
    if (sides := box.sides()) is None or (reach := max([_reach(each, box) for each in conditions])) == inf:
        return None
    width = int(reach).bit_length() + 2  # a sign, and room for a numerator less its remainder
    if width > _WIDEST:
        return None
    vectors = _Vectors(width)
    for name, side in sides.items():
        vectors.lines.append(f"(declare-const {constant(name)} (_ BitVec {width}))")
        vectors.lines.append(f"(assert {vectors.between(constant(name), (side[0], side[-1]))})")
    assertions = [f"(assert {vectors.condition(condition)})" for condition in conditions]
    return "\n".join([*vectors.lines, *assertions])


def _reach(item: Dim | Condition, box: Box) -> float:
    """The greatest magnitude of what is compared or is an atom's argument. Sums and products may wrap on the way."""
    if isinstance(item, Junction):
        return max([_reach(part, box) for part in item.parts])
    if isinstance(item, Literal):
        return max([_reach(item.poly, box), *[abs(end) for ends in item.ranges for end in ends if abs(end) != inf]])
    assert not isinstance(item, Cond)
    atoms = {atom for monomial, _ in all_terms(item) for atom in monomial}
    inner = [_reach(arg, box) for atom in atoms if atom.kind not in SYMBOLS for arg in atom.args]
    return max([magnitude(box.interval(each)) for each in (item, *[atom.dim for atom in atoms])] + inner)


class _Vectors:
    def __init__(self, width: int) -> None:
        self.lines: list[str] = []
        self._width = width
        self._atoms: dict[Atom, str] = {}

    def condition(self, condition: Condition) -> str:
        if isinstance(condition, Junction):
            return application("and" if condition.is_and else "or", [*map(self.condition, condition.parts)])
        assert isinstance(condition, Literal)
        poly = self._dim(condition.poly)
        return application("or", [self.between(poly, interval) for interval in condition.ranges])

    def between(self, term: str, interval: Interval) -> str:
        ends = [(order, int(end)) for order, end in zip(("bvsge", "bvsle"), interval, strict=True) if abs(end) != inf]
        return application("and", [f"({order} {term} {self._dim(end)})" for order, end in ends])

    def _dim(self, dim: Dim) -> str:
        if isinstance(dim, int):
            return f"(_ bv{dim % (1 << self._width)} {self._width})"
        terms = []
        for monomial, factor in all_terms(dim):
            term = application("bvmul", [self._dim(abs(factor)), *map(self._atom, monomial)])
            terms.append(term if factor > 0 else f"(bvneg {term})")
        return application("bvadd", terms)

    def _atom(self, atom: Atom) -> str:
        if atom.kind in SYMBOLS:
            return constant(atom.name)
        if atom not in self._atoms:
            self._atoms[atom] = self._named(self._compound(atom))
        return self._atoms[atom]

    def _named(self, term: str) -> str:
        name = f"term{len(self.lines)}"
        self.lines.append(f"(define-fun {name} () (_ BitVec {self._width}) {term})")
        return name

    def _compound(self, atom: Atom) -> str:
        kind, zero, one = atom.kind, self._dim(0), self._dim(1)
        if kind == IF:
            return f"(ite {self.condition(atom.args[0])} {self._dim(atom.args[1])} {self._dim(atom.args[2])})"
        a, *others = map(self._dim, atom.args)
        if kind == POW2:
            return f"(ite (bvslt {a} {zero}) {one} (bvshl {one} {a}))"
        if kind == DIV:
            if (count := logarithm(atom.args[1])) is not None:
                return f"(bvashr {a} {self._dim(count)})"
            b = others[0]  # `bvsmod` has the divisor's sign, as Python's `%` does
            return f"(ite (= {b} {zero}) {zero} (bvsdiv (bvsub {a} (bvsmod {a} {b})) {b}))"
        if kind in _BITWISE:
            return application(_BITWISE[kind], [a, *others])
        for b in others:
            keeps = {MIN: f"(bvsle {a} {b})", MAX: f"(bvsge {a} {b})", BROADCAST: f"(distinct {a} {one})"}[kind]
            a = self._named(f"(ite {keeps} {a} {b})")
        return a
