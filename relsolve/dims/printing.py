"""Dims and conditions as text that parses back, with `%` and common factors restored."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from keyword import iskeyword
from math import inf
from typing import TYPE_CHECKING, TypeVar
from unicodedata import is_normalized

from relsolve.dims import bits, bounds, conditions, division, ranges as sets
from relsolve.dims.expr import (
    DIV,
    HAS_DIV,
    HOLE,
    IF,
    POW2,
    SIGNED,
    SYMBOLS,
    Atom,
    Dim,
    Expr,
    Monomial,
    all_terms,
    collect,
)

if TYPE_CHECKING:
    from relsolve.dims.conditions import Condition, Literal

_MOD = "mod"  # an atom that exists only while printing
_GROUP = 100  # Python's parser recurses on each operator of a sum
_MOST_REARRANGED = 64
_CHOICE, _OR, _AND, _BITWISE, _SUM, _QUOTIENT, _PRODUCT, _POWER, _ATOM = range(9)
_Text = tuple[str, int]  # with how tightly it binds
T = TypeVar("T", bound="Expr | conditions.Cond")


def show(item: Dim | Condition) -> str:
    """The notation for a dim or a condition."""
    return getattr(item, "spelling", None) or _normal(item)


def spelt(item: T, text: str) -> T:
    """A copy of `item` that prints as `text`. What is built from it prints in normal form again."""
    twin = object.__new__(type(item))
    slots = {slot for kind in type(item).__mro__[:-1] for slot in vars(kind)["__slots__"]}
    for slot in slots - {"__weakref__", "spelling"}:
        setattr(twin, slot, getattr(item, slot))
    twin.spelling = text
    return twin


def _normal(item: Dim | Condition) -> str:
    return (_condition(item) if isinstance(item, conditions.Cond) else _dim(item))[0]


def show_name(name: str) -> str:
    """The name itself if it reads back as one, else a string literal that is safe on a terminal."""
    if name.isidentifier() and not iskeyword(name) and name != "_" and is_normalized("NFKC", name):
        return name
    return '"' + "".join(['\\"' if char == '"' else repr(char)[1:-1] for char in name]) + '"'


def show_sizes(sizes: Mapping[str, int], equals: str = "=") -> str:
    """`height=225, width=224`, as `--dim` takes them."""
    return ", ".join([f"{show_name(name)}{equals}{size}" for name, size in sizes.items()])


def _within(text: _Text, binding: int) -> str:
    return text[0] if text[1] >= binding else f"({text[0]})"


def _dim(dim: Dim) -> _Text:
    if isinstance(dim, int):
        return str(dim), _ATOM if dim >= 0 else _PRODUCT
    if dim.atom:
        return _atom(dim.atom)
    if len(dim.terms) == 1:
        monomial, factor = dim.terms[0]
        if not dim.const:
            return _term(factor, _powers(monomial))
        atom = monomial[0]
        if dim.const < 0 and factor == len(monomial) == 1 and atom.kind == DIV:
            numerator, k = atom.args
            if type(k) is int and numerator.const:  # (n - 80)//320, not (n + 240)//320 - 1
                return _operation(numerator + k * dim.const, "//", k)
    elif len(dim.terms) <= _MOST_REARRANGED:
        if any(len(monomial) > 1 for monomial, _ in dim.terms):
            factor, factors = _factored(dim)
            if len(factors) > 1:
                return _term(factor, [_dim(part) for part in factors])
        if (shorter := _with_remainder(dim, nested=True)) is not None:
            return _dim(shorter)
    return _sum(dim)


def _sum(dim: Expr) -> _Text:
    terms = [*dim.terms, ((), dim.const)] if dim.const else [*dim.terms]
    terms.sort(key=lambda term: (term[1] < 0, -len(term[0])))
    pieces = []
    for position, (monomial, factor) in enumerate(terms):
        opens = position % _GROUP == 0
        text = _within(_term(factor if opens else abs(factor), _powers(monomial)), _SUM)
        pieces.append(text if opens else f" + {text}" if factor > 0 else f" - {text}")
    if len(pieces) <= _GROUP:
        return "".join(pieces), _SUM
    return " + ".join([f"({''.join(pieces[i : i + _GROUP])})" for i in range(0, len(pieces), _GROUP)]), _SUM


def _powers(monomial: Monomial) -> list[_Text]:
    return [
        _atom(atom)
        if monomial.count(atom) == 1
        else (f"{_within(_atom(atom), _ATOM)}**{monomial.count(atom)}", _PRODUCT)
        for atom in dict.fromkeys(monomial)
    ]


def _term(factor: int, parts: list[_Text]) -> _Text:
    if not parts:
        return _dim(factor)
    if factor == len(parts) == 1:
        return parts[0]
    prefix = "" if factor == 1 else "-" if factor == -1 else f"{factor}*"
    return prefix + "*".join([_within(part, _PRODUCT) for part in parts]), _PRODUCT


def _factored(dim: Dim) -> tuple[int, list[Dim]]:
    """A constant and polynomials whose product is `dim`. Finds factors that have an atom to themselves."""
    if isinstance(dim, int):
        return dim, []
    if all(len(monomial) == 1 for monomial, _ in dim.terms) and len(all_terms(dim)) == 1:
        return dim.terms[0][1], [dim.terms[0][0][0].dim]
    shared, common = division.content(*all_terms(dim))
    if dim.terms[0][1] < 0 and all(factor < 0 for _, factor in dim.terms):
        common = -common
    if shared or common != 1:
        factor, rest = _factored(division.without(dim, shared, common))
        return factor * common, [collect({shared: 1}), *rest] if shared else rest
    atom = max([monomial for monomial, _ in dim.terms], key=len)[0]
    cofactor = collect({division.cancel(atoms, (atom,)): factor for atoms, factor in dim.terms if atom in atoms})
    if isinstance(cofactor, Expr):
        for candidate in _factored(cofactor)[1]:
            if isinstance(quotient := division.exact_quotient(dim, candidate), Expr):
                factor, rest = _factored(quotient)
                return factor, [*rest, candidate]
    return 1, [dim]


def _quotients(dim: Expr, *, nested: bool) -> Iterator[tuple[Atom, Monomial, int, Dim, Dim]]:
    """Each quotient, its term, and a numerator and a divisor for it. Beside `x//3`, `x//96` is also `(x//3)//32`."""
    quotients = [(atom, *term) for term in dim.terms for atom in term[0] if atom.kind == DIV]
    quotients.sort(key=lambda found: -found[0].size)
    for atom, monomial, factor in quotients:
        yield atom, monomial, factor, atom.args[0], atom.args[1]
    if not nested:
        return
    divisors = sorted({atom.args[1] for atom, _, _ in quotients if type(atom.args[1]) is int}, reverse=True)
    for atom, monomial, factor in quotients:
        numerator, k = atom.args
        for inner in divisors if type(k) is int else ():
            if inner < k and not k % inner and not factor % (k // inner):
                yield atom, monomial, factor, numerator // inner, k // inner


def _with_remainder(dim: Expr, *, nested: bool) -> Dim | None:
    """`dim` with one `k*(x//k)` written as `x - x % k`, where that makes it shorter."""
    if not dim.flags & HAS_DIV:
        return None
    for atom, monomial, factor, numerator, divisor in _quotients(dim, nested=nested):
        others = division.cancel(monomial, (atom,))
        if isinstance(divisor, int):
            cofactor: Dim = collect({others: factor})
        else:
            cofactor = collect({division.cancel(atoms, (atom,)): own for atoms, own in dim.terms if atom in atoms})
        multiple = division.exact_quotient(cofactor, divisor)
        if multiple is None:
            continue
        rest = dim - cofactor * atom.dim + multiple * numerator
        if isinstance(divisor, int) and isinstance(multiple, int) and multiple > 0:
            # k - 1 - x % k == (k - 1 - x) % k
            rest, numerator, multiple = rest - multiple * (divisor - 1), divisor - 1 - numerator, -multiple
        shorter = rest - multiple * Atom(_MOD, (numerator, divisor)).dim
        # In a comparison the constant moves over: `n*(64//n) == 64` is `64 % n == 0`.
        drops_factor = not nested and isinstance(rest, int) and isinstance(multiple, int) and type(divisor) is not int
        if isinstance(shorter, Expr) and (len(shorter.terms) < len(dim.terms) or drops_factor):
            return shorter
    return None


def _operation(left: Dim, operator: str, right: Dim) -> _Text:
    is_digit = operator != "//" and isinstance(right, int)  # x//3 % 32
    return (
        f"{_within(_dim(left), _QUOTIENT if is_digit else _PRODUCT)}{operator}{_within(_dim(right), _POWER)}",
        _QUOTIENT,
    )


def _atom(atom: Atom) -> _Text:
    kind, args = atom.kind, atom.args
    if kind in SYMBOLS:
        return "_" if kind == HOLE else show_name(atom.name), _ATOM
    if kind in (DIV, _MOD):
        return _operation(args[0], "//" if kind == DIV else " % ", args[1])
    if kind == POW2:
        return f"2**{_within(_dim(args[0]), _ATOM)}", _POWER
    if kind in bits.OPERATORS:
        return f" {kind} ".join([_within(_dim(arg), _PRODUCT) for arg in args]), _BITWISE
    if kind == IF:
        then, otherwise = _within(_dim(args[1]), _OR), _within(_dim(args[2]), _OR)
        test = args[0]
        if isinstance(test, conditions.Literal) and (flag := test.poly.atom) and flag.kind == SIGNED:
            if test.ranges == ((0, 0),):
                then, otherwise, test = otherwise, then, test.poly
            elif test.ranges == sets.complement(((0, 0),)):
                test = test.poly
        return f"{then} if {_normal(test)} else {otherwise}", _CHOICE
    return f"{kind}({', '.join(map(_normal, args))})", _ATOM


def _condition(condition: Condition) -> _Text:
    if isinstance(condition, conditions.Junction):
        return _joined([_condition(part) for part in condition.parts], _AND if condition.is_and else _OR)
    return _literal(condition) if isinstance(condition, conditions.Literal) else (str(condition), _ATOM)


def _joined(parts: list[_Text], binding: int) -> _Text:
    if len(parts) == 1:
        return parts[0]
    texts = [part[0] if part[1] == binding else _within(part, _SUM) for part in parts]
    return (" and " if binding == _AND else " or ").join(texts), binding


def _literal(literal: Literal) -> _Text:
    poly, ranges = literal.poly, literal.ranges
    possible = bounds.interval(poly)
    while len(poly.terms) <= _MOST_REARRANGED and isinstance(shorter := _with_remainder(poly, nested=False), Expr):
        poly, factor = conditions.primitive(shorter)
        ranges, possible = sets.preimage(ranges, factor, shorter.const), sets.EVERYTHING
    if (atom := poly.atom) and atom.kind == _MOD and isinstance(atom.args[1], int):
        possible = (0, atom.args[1] - 1)

    left = collect({monomial: factor for monomial, factor in poly.terms if factor > 0})
    right = left - poly
    if isinstance(left, Expr) and isinstance(right, Expr) and len(right.terms) < len(left.terms):
        left, right = right, left
        ranges, (possible,) = sets.preimage(ranges, -1, 0), sets.preimage((possible,), -1, 0)

    def side(offset: float) -> str:
        return _within(_dim(right + int(offset)), _SUM)

    subject = _within(_dim(left), _SUM)
    inside = sets.intersection(ranges, (possible,))
    outside = sets.intersection(sets.complement(ranges), (possible,))
    if not inside or not outside:
        return str(bool(inside)), _ATOM
    for members, one, several in ((inside, "==", "in"), (outside, "!=", "not in")):
        if any(high - low > (len(members) > 1) for low, high in members):
            continue
        values = [side(value) for interval in members for value in dict.fromkeys(interval)]
        if len(values) > 1:
            return f"{subject} {several} ({', '.join(values)})", _SUM
        if one == "==" or len(inside) > 1 or possible[1] != inf:
            return f"{subject} {one} {values[0]}", _SUM

    def interval(low: float, high: float) -> _Text:
        if low == high:
            return f"{subject} == {side(low)}", _SUM
        if low == possible[0]:
            strict = high == -1 and isinstance(right, Expr)
            return f"{subject} < {side(0)}" if strict else f"{subject} <= {side(high)}", _SUM
        if high == possible[1]:
            strict = low == 1 and isinstance(right, Expr)
            return f"{subject} > {side(0)}" if strict else f"{subject} >= {side(low)}", _SUM
        return f"{side(low)} <= {subject} <= {side(high)}", _SUM

    return _joined([interval(low, high) for low, high in inside], _OR)
