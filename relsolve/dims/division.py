"""Floor division in normal form. Each identity holds wherever the divisor is not 0."""

from __future__ import annotations

from math import gcd

from relsolve.dims.expr import DIV, MAX_SIZE, Atom, Dim, Expr, Monomial, TooLargeError, all_terms, collect, intern, plus


def floordiv(numerator: Dim, divisor: Dim) -> Dim:
    """`numerator // divisor`."""
    if not isinstance(divisor, int):
        return _by_expression(numerator, divisor)
    if isinstance(numerator, int):
        return numerator // divisor
    if divisor == 0:
        raise ZeroDivisionError("division by zero")
    return _by_constant(numerator, divisor) if divisor > 0 else floordiv(-numerator, -divisor)


def remainder(numerator: Dim, divisor: Dim) -> Dim:
    """`numerator % divisor`."""
    quotient = floordiv(numerator, divisor)
    return numerator - divisor * quotient if type(divisor) is Expr else plus(numerator, quotient, -divisor)


def ceildiv(numerator: Dim, divisor: Dim) -> Dim:
    """The quotient, rounded up."""
    if isinstance(divisor, int) and divisor > 0:
        return floordiv(numerator + (divisor - 1), divisor)
    return -floordiv(-numerator, divisor)


def _by_constant(numerator: Expr, k: int) -> Dim:
    if k == 1:
        return numerator
    if len(numerator.terms) == 1 and numerator.terms[0][1] == 1:  # as after nearly every stride
        carried, const = divmod(numerator.const, k)
        return _reduced(intern(numerator.terms, const) if carried else numerator, k) + carried
    # (k*a + b)//k == a + b//k
    whole: dict[Monomial, int] = {}
    rest = []
    common = k
    for monomial, factor in numerator.terms:
        quotient = factor // k if factor > 0 else -(-factor // k)
        if quotient:
            whole[monomial] = quotient
            factor -= quotient * k
        if factor:
            rest.append((monomial, factor))
            common = gcd(common, factor)
    carried, const = divmod(numerator.const, k)
    if not rest:
        return collect(whole, carried)
    if common > 1:  # (g*a + c)//(g*k) == (a + c//g)//k
        rest = [(monomial, factor // common) for monomial, factor in rest]
        const, k = const // common, k // common
    quotient_of_rest = _reduced(intern(tuple(rest), const), k)
    return quotient_of_rest + (collect(whole, carried) if whole else carried)


def _reduced(numerator: Expr, k: int) -> Dim:
    """The quotient, where no coefficient reaches `k`."""
    if numerator.terms[0][1] < 0:  # (-x)//k == -((x + k - 1)//k)
        return -floordiv(k - 1 - numerator, k)
    for monomial, factor in numerator.terms:
        inner = monomial[0]
        if inner.kind == DIV and len(monomial) == 1 and abs(factor) == 1 and type(a := inner.args[1]) is int:
            # (x//a + b)//k == (x + a*b)//(a*k), and -(x//a) == (a - 1 - x)//a
            x = inner.args[0] if factor == 1 else a - 1 - inner.args[0]
            others = tuple([term for term in numerator.terms if term[0] is not monomial])
            b = intern(others, numerator.const) if others else numerator.const
            return floordiv(plus(x, b, a), a * k)
    return Atom(DIV, (numerator, k)).dim


def merge_halves(expr: Expr) -> Dim:
    """Apply `x//(2*k) + (x + k)//(2*k) == x//k` where that leaves fewer terms."""
    for monomial, factor in expr.terms:
        half = monomial[0]
        if half.kind != DIV or len(monomial) > 1:
            continue
        numerator, divisor = half.args
        if type(divisor) is not int or divisor % 2 or not _has_partner(expr, half, factor, k := divisor // 2):
            continue
        other_half = Atom(DIV, (intern(numerator.terms, (numerator.const + k) % divisor), divisor))
        whole = floordiv(intern(numerator.terms, numerator.const % k), k)
        sums = dict(expr.terms)
        del sums[half,]
        for part, part_factor in (*all_terms(whole), ((other_half,), -1)):
            sums[part] = sums.get(part, 0) + factor * part_factor
        const = sums.pop((), 0)
        if sum(map(bool, sums.values())) < len(expr.terms):
            return collect(sums, expr.const + const)
    return expr


def _has_partner(expr: Expr, half: Atom, factor: int, k: int) -> bool:
    """Whether a term could cancel against the whole or the other half. Most sums have none, and this is quick."""
    numerator = half.args[0]
    for monomial, other in expr.terms:
        if abs(other) != abs(factor) or (atom := monomial[0]) is half:
            continue
        if k == 1 or (atom.kind == DIV and type(atom.args[0]) is Expr and atom.args[0].terms == numerator.terms):
            return True
    return False


def _by_expression(numerator: Dim, divisor: Expr) -> Dim:
    if numerator is divisor:
        return 1
    if isinstance(numerator, int) and numerator == 0:
        return 0
    if divisor.terms[0][1] < 0:
        return floordiv(-numerator, -divisor)

    if divisor.atom and not any(divisor.atom in monomial for monomial, _ in all_terms(numerator)):
        return Atom(DIV, (numerator, divisor)).dim

    # (c*a)//(c*b) == a//b
    shared, common = content(*all_terms(numerator), *all_terms(divisor))
    if shared or common > 1:
        return floordiv(without(numerator, shared, common), without(divisor, shared, common))

    shared, common = content(*all_terms(divisor))
    core = without(divisor, shared, common)
    if isinstance(core, Expr) and (shared or common > 1) and (exact := exact_quotient(numerator, core)) is not None:
        return floordiv(exact, collect({shared: common}))

    # (q*d + r)//d == q + r//d
    quotient, rest = divide(numerator, divisor)
    if len(all_terms(rest)) < len(all_terms(numerator)):
        return quotient + floordiv(rest, divisor)
    return Atom(DIV, (numerator, divisor)).dim


def content(*terms: tuple[Monomial, int]) -> tuple[Monomial, int]:
    """The atoms and the positive factor that all the terms share."""
    shared = terms[0][0]
    for monomial, _ in terms[1:]:
        if not shared:
            break
        shared = cancel(shared, cancel(shared, monomial))
    return shared, gcd(*[factor for _, factor in terms])


def cancel(monomial: Monomial, atoms: Monomial) -> Monomial:
    """What is left of `monomial` after taking out each of `atoms` that it has."""
    left = list(monomial)
    for atom in atoms:
        if atom in left:
            left.remove(atom)
    return tuple(left)


def without(dim: Dim, atoms: Monomial, factor: int) -> Dim:
    """`dim` divided by a product that each of its terms has."""
    return collect({cancel(monomial, atoms): own // factor for monomial, own in all_terms(dim)})


def _degree_order(monomial: Monomial) -> tuple[int, Monomial]:
    return len(monomial), monomial


def divide(numerator: Dim, divisor: Dim) -> tuple[Dim, Dim]:
    """Long division of polynomials: `(q, r)` with `numerator == q*divisor + r`."""
    divisor_terms = dict(all_terms(divisor))
    lead = max(divisor_terms, key=_degree_order)
    lead_factor = divisor_terms.pop(lead)
    left = dict(all_terms(numerator))
    quotient: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    work = 0
    while left:
        work += len(left)
        if work > 50 * MAX_SIZE:
            raise TooLargeError("a quotient has too many terms")
        monomial = max(left, key=_degree_order)
        factor = left.pop(monomial)
        cofactor = cancel(monomial, lead)
        if factor % lead_factor or len(cofactor) + len(lead) != len(monomial):
            rest[monomial] = factor
        elif factor:
            quotient[cofactor] = factor = factor // lead_factor
            for other, other_factor in divisor_terms.items():
                key = tuple(sorted(other + cofactor))
                left[key] = left.get(key, 0) - factor * other_factor
    return collect(quotient), collect(rest)


def exact_quotient(numerator: Dim, divisor: Dim) -> Dim | None:
    """The polynomial that gives `numerator` when multiplied by `divisor`, if there is one."""
    quotient, rest = divide(numerator, divisor)
    return quotient if isinstance(rest, int) and rest == 0 else None
