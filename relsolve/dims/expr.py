"""The normal form of a symbolic integer: a polynomial over atoms. A constant is a plain `int`."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Final, TypeAlias, final

from relsolve.dims.interning import InternTable

if TYPE_CHECKING:
    from relsolve.dims.conditions import Condition
    from relsolve.dims.ranges import Interval

# Kinds of atom. The first four are symbols, whose one argument is their name.
SIZE: Final = "size"  # named by the user, >= 0
SIGNED: Final = "signed"  # named by the user, any integer
HOLE: Final = "hole"  # a size for the solver to infer
OPAQUE: Final = "opaque"  # a size that only a run reveals
DIV: Final = "div"  # (numerator, divisor), rounding down
MIN: Final = "min"
MAX: Final = "max"
BROADCAST: Final = "broadcast"
IF: Final = "if"  # (condition, then, otherwise)
AND: Final = "&"
OR: Final = "|"
XOR: Final = "^"
POW2: Final = "pow2"  # (exponent,)
SYMBOLS: Final = (SIZE, SIGNED, HOLE, OPAQUE)
CHOICES: Final = (MIN, MAX, BROADCAST, IF)
BITS: Final = (AND, OR, XOR, POW2)

# What an expression holds at any depth, as bits of its `flags`.
HAS_HOLE: Final = 1
HAS_OPAQUE: Final = 2
HAS_CHOICE: Final = 4  # min, max, broadcast or a conditional
HAS_DIV: Final = 8
HAS_PARTIAL: Final = 16  # not defined everywhere: a broadcast, a division by a symbol, an exponent that may be negative
HAS_BITS: Final = 32
_KIND_FLAGS: Final = {
    HOLE: HAS_HOLE,
    OPAQUE: HAS_OPAQUE,
    DIV: HAS_DIV,
    SIZE: 0,
    SIGNED: 0,
    **dict.fromkeys(BITS, HAS_BITS),
    BROADCAST: HAS_CHOICE | HAS_PARTIAL,
}

MAX_SIZE: Final = 20_000
MAX_DEPTH: Final = 40
MAX_EXPONENT: Final = 1000
MAX_MAGNITUDE: Final = 1 << MAX_EXPONENT


class TooLargeError(OverflowError):
    """An expression passed the size budget. Catch `OverflowError`: bounds past a float's range raise that."""


class Atom(str):
    """A factor that polynomial arithmetic can't look into.

    Its text spells out its structure, so products of atoms hash, compare and sort by structure at the speed of strings.
    """

    __slots__ = ("args", "depth", "flags", "interval", "kind", "name", "size")
    kind: str
    name: str  # of a symbol; empty for any other atom
    args: tuple[Any, ...]
    flags: int
    size: int
    depth: int  # 0 for a symbol, and only for a symbol
    interval: Interval | None

    def __new__(cls, kind: str, args: tuple[Any, ...]) -> Atom:
        flags, size, depth = _KIND_FLAGS.get(kind, HAS_CHOICE), 1, 0
        if kind in SYMBOLS:
            name, text = args[0], f"{args[0]!r}{kind}"
        else:
            name, parts, depth = "", [], 1
            for arg in args:
                if type(arg) is int:
                    if abs(arg) > MAX_MAGNITUDE:
                        raise TooLargeError("a number is too large")
                    parts.append(str(arg))
                else:
                    parts.append(arg.key)
                    flags |= arg.flags
                    size += arg.size
                    if arg.depth >= depth:
                        depth = arg.depth + 1
            if depth > MAX_DEPTH:
                raise TooLargeError("an expression is nested too deeply")
            if (kind == DIV and type(args[1]) is not int) or (kind == POW2 and bounds.interval(args[0])[0] < 0):
                flags |= HAS_PARTIAL
            text = f"{kind}({','.join(parts)})"
        self = str.__new__(cls, text)
        self.kind, self.args, self.flags, self.size, self.depth, self.interval = kind, args, flags, size, depth, None
        self.name = name
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Atom, (self.kind, self.args)

    @property
    def dim(self) -> Expr:
        """This atom alone, as an expression."""
        return intern((((self,), 1),), 0)


Monomial: TypeAlias = tuple[Atom, ...]  # sorted; a power repeats its atom
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]  # sorted; no empty monomial, no zero coefficient


@final
class Expr:
    """A dim that is not a constant. Immutable and hash-consed: `a is b` says that the forms are the same.

    Arithmetic has Python's meaning. A comparison gives a condition, or a `bool` where the form alone decides it.
    """

    __slots__ = (
        "__weakref__",
        "_key",
        "_symbols",
        "atom",
        "const",
        "depth",
        "flags",
        "interval",
        "size",
        "spelling",
        "terms",
    )
    terms: Terms
    const: int
    atom: Atom | None  # the atom that this expression is, if it is nothing more
    flags: int
    size: int
    depth: int
    interval: Interval | None
    spelling: str  # only on what `printing.spelt` makes
    _key: str | None
    _symbols: frozenset[Atom] | None

    @property
    def key(self) -> str:
        """Orders expressions by structure."""
        if self._key is None:
            text = ""
            for monomial, factor in self.terms:
                text += f"{'*'.join(monomial)}*{factor}+"
            self._key = f"{text}{self.const}"
        return self._key

    @property
    def symbols(self) -> frozenset[Atom]:
        """The symbols at any depth. Sort them before their order can matter."""
        if self._symbols is None:
            found: set[Atom] = set()
            for monomial, _ in self.terms:
                for atom in monomial:
                    if atom.depth:
                        found |= symbols_of(*atom.args)
                    else:
                        found.add(atom)
            self._symbols = frozenset(found)
        return self._symbols

    @property
    def name(self) -> str | None:
        """The name of the symbol that this expression is, if it is one."""
        atom = self.atom
        return atom.name if atom and not atom.depth else None

    def __add__(self, other: Dim) -> Dim:
        if type(other) is Expr:
            return plus(self, other)
        if isinstance(other, int):
            return intern(self.terms, self.const + other) if other else self
        return NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Dim) -> Dim:
        if type(other) is Expr:
            return self.const - other.const if self.terms == other.terms else plus(self, other, -1)
        if isinstance(other, int):
            return intern(self.terms, self.const - other) if other else self
        return NotImplemented

    def __rsub__(self, other: int) -> Dim:
        return plus(other, self, -1) if isinstance(other, int) else NotImplemented

    def __neg__(self) -> Dim:
        return plus(0, self, -1)

    def __mul__(self, other: Dim) -> Dim:
        if type(other) is not Expr:
            return plus(0, self, other) if isinstance(other, int) else NotImplemented
        if len(self.terms) == len(other.terms) == 1 and not (self.const or other.const):
            return product((self, other))
        left, right = all_terms(self), all_terms(other)
        if len(left) * len(right) > MAX_SIZE:
            raise TooLargeError("a product has too many terms")
        sums: dict[Monomial, int] = {}
        for first, first_factor in left:
            for second, second_factor in right:
                monomial = tuple(sorted(first + second))
                sums[monomial] = sums.get(monomial, 0) + first_factor * second_factor
        return collect(sums)

    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> Dim:
        return power(self, exponent)

    def __rpow__(self, base: int) -> Dim:
        if not (times := bits.logarithm(base)):
            raise ValueError("only 2, 4, 8 and so on can be raised to a symbolic power")
        return bits.power_of_two(times * self)

    def __lshift__(self, count: Dim) -> Dim:
        return bits.shift_left(self, count) if isinstance(count, (int, Expr)) else NotImplemented

    def __rlshift__(self, other: int) -> Dim:
        return bits.shift_left(other, self) if isinstance(other, int) else NotImplemented

    def __rshift__(self, count: Dim) -> Dim:
        return bits.shift_right(self, count) if isinstance(count, (int, Expr)) else NotImplemented

    def __rrshift__(self, other: int) -> Dim:
        return bits.shift_right(other, self) if isinstance(other, int) else NotImplemented

    def __and__(self, other: Dim) -> Dim:
        return bits.bitwise(AND, self, other) if isinstance(other, (int, Expr)) else NotImplemented

    def __or__(self, other: Dim) -> Dim:
        return bits.bitwise(OR, self, other) if isinstance(other, (int, Expr)) else NotImplemented

    def __xor__(self, other: Dim) -> Dim:
        return bits.bitwise(XOR, self, other) if isinstance(other, (int, Expr)) else NotImplemented

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Dim:
        return -1 - self

    def __floordiv__(self, other: Dim) -> Dim:
        return division.floordiv(self, other) if isinstance(other, (Expr, int)) else NotImplemented

    def __rfloordiv__(self, other: int) -> Dim:
        return division.floordiv(other, self) if isinstance(other, int) else NotImplemented

    def __mod__(self, other: Dim) -> Dim:
        return division.remainder(self, other) if isinstance(other, (Expr, int)) else NotImplemented

    def __rmod__(self, other: int) -> Dim:
        return division.remainder(other, self) if isinstance(other, int) else NotImplemented

    def __abs__(self) -> Dim:
        return choices.maximum(self, -self)

    def __eq__(self, other: object) -> Condition:  # type: ignore[override]
        return conditions.equal(self, other) if isinstance(other, (int, Expr)) else NotImplemented

    def __ne__(self, other: object) -> Condition:  # type: ignore[override]
        return conditions.negate(conditions.equal(self, other)) if isinstance(other, (int, Expr)) else NotImplemented

    def __ge__(self, other: Dim) -> Condition:
        return conditions.at_least(self, other) if isinstance(other, (int, Expr)) else NotImplemented

    def __gt__(self, other: Dim) -> Condition:
        return conditions.at_least(self, other, 1) if isinstance(other, (int, Expr)) else NotImplemented

    def __le__(self, other: Dim) -> Condition:
        return conditions.at_least(other, self) if isinstance(other, (int, Expr)) else NotImplemented

    def __lt__(self, other: Dim) -> Condition:
        return conditions.at_least(other, self, 1) if isinstance(other, (int, Expr)) else NotImplemented

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError(f"the symbolic dim `{self}` has no truth value")

    def __reduce__(self) -> tuple[Any, ...]:
        return intern, (self.terms, self.const)

    def __repr__(self) -> str:
        return printing.show(self)


Dim: TypeAlias = int | Expr

_table: InternTable[Expr] = InternTable()
_lookup = _table.entries.get
_FACTOR = itemgetter(1)


def intern(terms: Terms, const: int) -> Expr:
    """The one expression with these terms, which must be in normal form and not empty."""
    key = (terms, const)
    stored = _lookup(key)
    if stored is not None and (found := stored()) is not None:
        return found
    flags = size = depth = 0
    largest = abs(const)
    for monomial, factor in terms:
        largest |= abs(factor)
        for atom in monomial:
            flags |= atom.flags
            size += atom.size
            if atom.depth > depth:
                depth = atom.depth
    if size > MAX_SIZE or largest > MAX_MAGNITUDE:
        raise TooLargeError("an expression is too large")
    expr = Expr()
    expr.terms, expr.const, expr.flags, expr.size, expr.depth = terms, const, flags, size, depth
    expr.interval = expr._key = expr._symbols = None
    expr.atom = atom if factor == 1 and size == atom.size and not const else None
    return _table.add(key, expr)


def collect(sums: dict[Monomial, int], const: int = 0) -> Dim:
    """The dim with these coefficients. Takes `sums` over; its empty monomial, if any, adds to the constant."""
    const += sums.pop((), 0)
    terms = sorted(filter(_FACTOR, sums.items()))
    if not terms:
        return const
    expr = intern(tuple(terms), const)
    return division.merge_halves(expr) if expr.flags & HAS_DIV and len(terms) > 1 else expr


def plus(a: Dim, b: Dim, factor: int = 1) -> Dim:
    """`a + factor*b`, without making the product."""
    if not factor:
        return a
    if isinstance(b, int):
        return a + factor * b
    if isinstance(a, int):
        terms = []
        for monomial, own in b.terms:
            terms.append((monomial, factor * own))
        return intern(tuple(terms), a + factor * b.const)
    sums = dict(a.terms)
    for monomial, own in b.terms:
        sums[monomial] = sums.get(monomial, 0) + factor * own
    return collect(sums, a.const + factor * b.const)


def without_term(dim: Expr, monomial: Monomial) -> Dim:
    """`dim` less its term in this monomial."""
    sums = dict(dim.terms)
    del sums[monomial]
    return collect(sums, dim.const)


def all_terms(dim: Dim) -> Terms:
    """The terms, with a constant other than 0 as the empty monomial."""
    if isinstance(dim, int):
        return (((), dim),) if dim else ()
    return (((), dim.const), *dim.terms) if dim.const else dim.terms


def total(dims: Iterable[Dim]) -> Dim:
    """The sum, in time linear in the number of terms."""
    sums: dict[Monomial, int] = {}
    const = 0
    for dim in dims:
        if isinstance(dim, int):
            const += dim
        else:
            const += dim.const
            for monomial, factor in dim.terms:
                sums[monomial] = sums.get(monomial, 0) + factor
    return collect(sums, const) if sums else const


def product(dims: Iterable[Dim]) -> Dim:
    """The product; 1 for no dims."""
    factor = 1
    atoms: Monomial = ()
    sums = []
    for dim in dims:
        if isinstance(dim, int):
            factor *= dim
        elif dim.const or len(dim.terms) > 1:
            sums.append(dim)
        else:
            atoms += dim.terms[0][0]
            factor *= dim.terms[0][1]
    result: Dim = intern(((tuple(sorted(atoms)), factor),), 0) if atoms and factor else factor
    for dim in sums:
        result = dim * result
    return result


def power(base: Dim, exponent: int) -> Dim:
    """`base ** exponent`, refused quickly where the result would pass the size budget."""
    if not isinstance(exponent, int):
        raise TypeError("only 2, 4, 8 and so on can be raised to a symbolic power")
    if exponent < 0:
        raise ValueError("an exponent can't be negative")
    if isinstance(base, int):
        if (abs(base).bit_length() - 1) * exponent >= MAX_MAGNITUDE.bit_length():
            raise TooLargeError("a number is too large")
        return int(base**exponent)
    if exponent > MAX_MAGNITUDE.bit_length():
        raise TooLargeError("an exponent is too large")
    return product([base] * exponent)


def same(a: object, b: object) -> bool:
    """Whether two dims, or other elements, have the same form. False doesn't mean that their values differ."""
    return a is b or (type(a) is not Expr and type(b) is not Expr and a == b)


def symbol(name: str, *, signed: bool = False) -> Expr:
    """The named integer; it is at least 0 unless `signed`."""
    return Atom(SIGNED if signed else SIZE, (name,)).dim


def opaque(name: str) -> Expr:
    """The named size that only a run reveals."""
    return Atom(OPAQUE, (name,)).dim


_hole_numbers = count()


def hole() -> Expr:
    """A new size for a solver to infer. It prints as `_`; later holes sort after earlier ones."""
    return Atom(HOLE, (f"_{next(_hole_numbers):015}",)).dim


def flags_of(item: Dim | Condition) -> int:
    """The `HAS_` bits of a dim or a condition."""
    return 0 if isinstance(item, int) else item.flags


def size_of(*items: Dim | Condition) -> int:
    """How many atoms the dims and conditions have, at any depth and with repeats."""
    size = 0
    for item in items:
        if not isinstance(item, int):
            size += item.size
    return size


def symbols_of(*items: Dim | Condition) -> frozenset[Atom]:
    """The symbols in any of the dims and conditions."""
    found: set[Atom] = set()
    for item in items:
        if not isinstance(item, int):
            found |= item.symbols
    return frozenset(found)


# The operators above need these modules, and they need the classes above.
from relsolve.dims import bits, bounds, choices, conditions, division, printing  # noqa: E402
