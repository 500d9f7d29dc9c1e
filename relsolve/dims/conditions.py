"""Conditions on dims, in negation normal form. One that its form decides is a plain `bool`."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd, inf
from operator import attrgetter
from typing import Any, TypeAlias, final

from relsolve.dims import bounds, division, printing, ranges as sets
from relsolve.dims.expr import DIV, MAX_DEPTH, MAX_SIZE, Atom, Dim, Expr, TooLargeError, intern, symbols_of
from relsolve.dims.interning import InternTable
from relsolve.dims.ranges import Ranges


class Cond:
    """A condition that is not a constant. Hash-consed; combine with `&`, `|`, `^` and `negate`."""

    __slots__ = ("__weakref__", "depth", "flags", "size", "spelling", "symbols")
    symbols: frozenset[Atom]  # at any depth
    flags: int
    size: int
    depth: int
    spelling: str  # only on what `printing.spelt` makes

    @property
    def key(self) -> str:
        """Orders conditions by structure."""
        raise NotImplementedError

    def __and__(self, other: Condition) -> Condition:
        return all_of((self, other))

    def __or__(self, other: Condition) -> Condition:
        return any_of((self, other))

    def __xor__(self, other: Condition) -> Condition:
        return equivalent(self, negate(other))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, (bool, Cond)):
            return self is other
        return Equivalence(self, other, is_denied=False)  # type: ignore[return-value]

    def __ne__(self, other: object) -> bool:
        if self is other or not isinstance(other, (bool, Cond)):
            return self is not other
        return Equivalence(self, other, is_denied=True)  # type: ignore[return-value]

    __hash__ = object.__hash__

    def __invert__(self) -> Condition:
        return negate(self)

    def __bool__(self) -> bool:
        # Any answer would make `n == m or n == 1` silently mean something else.
        raise TypeError(f"`{self}` has no truth value: combine conditions with & and |, or ask a prover")

    def __repr__(self) -> str:
        return printing.show(self)


@final
class Literal(Cond):
    """`poly` lies in `ranges`. `poly` has no constant, coprime coefficients and a positive first one."""

    __slots__ = ("_key", "poly", "ranges")
    poly: Expr
    ranges: Ranges
    _key: str | None

    @property
    def key(self) -> str:
        if self._key is None:
            self._key = f"[{self.poly.key}{self.ranges}]"
        return self._key

    @property
    def value(self) -> int | None:
        """The one value that `poly` may have, if this is an equation."""
        if len(self.ranges) > 1:
            return None
        low, high = sets.meet(self.ranges[0], bounds.interval(self.poly))
        return int(low) if low == high else None

    def __reduce__(self) -> tuple[Any, ...]:
        return within, (self.poly, self.ranges)


@final
class Junction(Cond):
    """All of `parts` if `is_and`, else any of them. Small parts come first, so guards precede what they guard."""

    __slots__ = ("is_and", "parts")
    is_and: bool
    parts: tuple[Cond, ...]

    @property
    def key(self) -> str:
        return f"[{('&' if self.is_and else '|').join([part.key for part in self.parts])}]"

    def __reduce__(self) -> tuple[Any, ...]:
        return junction, (self.is_and, self.parts)


Condition: TypeAlias = bool | Cond


class Equivalence:
    """`a == b` or `a != b` between conditions. Its truth value compares their forms, as lists and dicts need.

    As a claim, or as a part of a condition, it compares what they say.
    """

    __slots__ = ("_is_denied", "_left", "_right")

    def __init__(self, left: Cond, right: Condition, *, is_denied: bool) -> None:
        self._left, self._right, self._is_denied = left, right, is_denied

    @property
    def condition(self) -> Condition:
        """What it says."""
        return equivalent(self._left, negate(self._right) if self._is_denied else self._right)

    def __bool__(self) -> bool:
        return self._is_denied

    def __and__(self, other: Condition) -> Condition:
        return all_of((self.condition, other))

    def __or__(self, other: Condition) -> Condition:
        return any_of((self.condition, other))

    def __invert__(self) -> Condition:
        return negate(self.condition)

    def __repr__(self) -> str:
        return repr(self.condition)


_table: InternTable[Cond] = InternTable()
_lookup = _table.entries.get
_ORDER = attrgetter("size", "key")


def equal(a: Dim, b: Dim) -> Condition:
    """`a == b`."""
    if isinstance(b, int):
        return a == b if isinstance(a, int) else within(a, ((b, b),))
    return a is b or difference_within(a, b, sets.ZERO)


def at_least(a: Dim, b: Dim, margin: int = 0) -> Condition:
    """`a >= b + margin`."""
    if not isinstance(b, int):
        return difference_within(a, b, ((margin, inf),))
    if isinstance(a, int):
        return a >= b + margin
    return (a.interval or bounds.interval(a))[0] >= b + margin or within(a, ((b + margin, inf),))


def difference_within(a: Dim, b: Dim, ranges: Ranges) -> Condition:
    """`a - b` lies in `ranges`. It subtracts in the order that a literal keeps, so as to make no other expression."""
    if isinstance(b, int):
        return within(a, sets.preimage(ranges, 1, -b))
    if isinstance(a, int):
        return within(b, sets.preimage(ranges, -1, a))
    if b.terms < a.terms:
        return within(b - a, sets.preimage(ranges, -1, 0))
    return within(a - b, ranges)


def primitive(dim: Expr) -> tuple[Expr, int]:
    """`(poly, factor)` with `dim == factor*poly + dim.const`, and `poly` as a literal holds it."""
    terms = dim.terms
    factor = terms[0][1]
    if abs(factor) != 1:
        factor = gcd(*[own for _, own in terms]) * (1 if factor > 0 else -1)
    if factor != 1:
        return intern(tuple([(monomial, own // factor) for monomial, own in terms]), 0), factor
    return (intern(terms, 0) if dim.const else dim), 1


def within(dim: Dim, ranges: Ranges) -> Condition:
    """`dim` lies in `ranges`."""
    if type(dim) is not Expr:
        return sets.contains(ranges, dim)
    poly = dim
    if dim.const or dim.terms[0][1] != 1:
        poly, factor = primitive(dim)
        ranges = sets.preimage(ranges, factor, dim.const)
    if (atom := poly.atom) and atom.kind == DIV and type(k := atom.args[1]) is int:  # x//k >= c is x >= k*c
        return within(atom.args[0], tuple([(low * k, high * k + k - 1) for low, high in ranges]))
    possible = poly.interval or bounds.interval(poly)
    relevant = sets.relative_to(ranges, possible)
    if type(relevant) is bool:
        return relevant

    key = (poly, relevant)
    stored = _lookup(key)
    if stored is not None and (found := stored()) is not None:
        return found
    is_nonlinear = len(poly.terms[0][0]) > 1 or len(poly.terms[-1][0]) > 1
    if is_nonlinear and (factored := _by_factors(poly, relevant, possible)) is not None:
        return factored
    literal = Literal()
    literal.poly, literal.ranges, literal._key = poly, relevant, None
    literal.flags, literal.size, literal.depth, literal.symbols = poly.flags, poly.size, poly.depth, poly.symbols
    return _table.add(key, literal)


def _by_factors(poly: Expr, ranges: Ranges, possible: sets.Interval) -> Condition | None:
    """A product is 0 when one of its factors is, and one of sizes is 1 when they all are."""
    if len(poly.terms) == 1 and ranges in (sets.ONE, sets.NOT_ONE):
        atoms, is_one = poly.terms[0][0], ranges == sets.ONE
        if all(bounds.interval(atom.dim)[0] >= 0 for atom in atoms):
            return junction(is_one, [within(atom.dim, ranges) for atom in atoms])
    is_zero = ranges == sets.relative_to(sets.ZERO, possible)
    if not is_zero and ranges != sets.relative_to(sets.NONZERO, possible):
        return None
    shared, _ = division.content(*poly.terms)
    factors = [*[atom.dim for atom in shared], division.without(poly, shared, 1)] if shared else _of_squares(poly)
    if not factors:
        return None
    return junction(not is_zero, [within(factor, sets.ZERO if is_zero else sets.NONZERO) for factor in factors])


def _of_squares(poly: Expr) -> list[Dim]:
    """The one factor of `a**2 - b**2` that matters where `a` and `b` are sizes."""
    roots = [monomial[0].dim for monomial, _ in poly.terms if len(monomial) == 2 and monomial[0] == monomial[1]]
    is_difference = len(roots) == 2 and [factor for _, factor in poly.terms] == [1, -1]
    return [roots[0] - roots[1]] if is_difference and min(bounds.interval(root)[0] for root in roots) >= 0 else []


def negate(condition: Condition | Equivalence) -> Condition:
    """`not condition`."""
    if type(condition) is Literal:
        return within(condition.poly, sets.complement(condition.ranges))
    if type(condition) is Junction:
        return junction(not condition.is_and, [negate(part) for part in condition.parts])
    return negate(condition.condition) if type(condition) is Equivalence else not condition


def all_of(conditions: Iterable[Condition]) -> Condition:
    """The conjunction; true for no conditions."""
    return junction(True, conditions)


def any_of(conditions: Iterable[Condition]) -> Condition:
    """The disjunction; false for no conditions."""
    return junction(False, conditions)


def implies(premise: Condition, conclusion: Condition) -> Condition:
    """`not premise or conclusion`."""
    return any_of((negate(premise), conclusion))


def equivalent(a: Condition, b: Condition) -> Condition:
    """Both hold, or neither does."""
    return a is b or any_of((all_of((a, b)), all_of((negate(a), negate(b)))))


def parts_of(condition: Condition, *, is_and: bool) -> tuple[Condition, ...]:
    """The conjuncts, or the disjuncts."""
    return condition.parts if type(condition) is Junction and condition.is_and is is_and else (condition,)


def literals_of(condition: Cond) -> list[Literal]:
    """The comparisons that it joins, at any depth."""
    if type(condition) is Literal:
        return [condition]
    assert type(condition) is Junction
    return [literal for part in condition.parts for literal in literals_of(part)]


def dims_of(item: Dim | Condition) -> list[Dim]:
    """What a condition compares; or a dim itself."""
    return [literal.poly for literal in literals_of(item)] if isinstance(item, Cond) else [item]


def junction(is_and: bool, conditions: Iterable[Condition | Equivalence]) -> Condition:
    """The conjunction or disjunction, flattened, with the literals on each polynomial merged into one."""
    parts: dict[object, Cond] = {}
    pending = []
    for given in conditions:
        condition = given.condition if type(given) is Equivalence else given
        if isinstance(condition, Cond):
            pending.append(condition)
        elif bool(condition) is not is_and:
            return not is_and
    if len(pending) < 2:
        return pending[0] if pending else is_and
    while pending:
        part = pending.pop()
        if type(part) is Junction and part.is_and is is_and:
            pending.extend(part.parts)
        elif type(part) is not Literal:
            parts[part] = part
        elif (twin := parts.setdefault(part.poly, part)) is not part and type(twin) is Literal:
            del parts[part.poly]
            both = sets.intersection(twin.ranges, part.ranges) if is_and else sets.union(*twin.ranges, *part.ranges)
            merged = within(part.poly, both)
            if isinstance(merged, Cond):
                pending.append(merged)
            elif merged is not is_and:
                return merged
    return _intern_junction(is_and, list(parts.values()))


def _intern_junction(is_and: bool, parts: list[Cond]) -> Condition:
    if len(parts) < 2:
        return parts[0] if parts else is_and
    key = (is_and, frozenset(parts))
    stored = _lookup(key)
    if stored is not None and (found := stored()) is not None:
        return found
    result = Junction()
    result.is_and, result.parts = is_and, tuple(sorted(parts, key=_ORDER))
    result.symbols = symbols_of(*parts)
    result.flags = result.size = result.depth = 0
    for part in parts:
        result.flags |= part.flags
        result.size += part.size
        result.depth = max(result.depth, part.depth + 1)
    if result.size > MAX_SIZE or result.depth > MAX_DEPTH:
        raise TooLargeError("a condition is too large")
    return _table.add(key, result)
