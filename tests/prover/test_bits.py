"""Shifts, masks, powers of two and `==` between conditions, held against Python."""

import random

import numpy as np
import pytest
import z3

import relsolve
from relsolve.dims import Cond, all_of, bounds, minimum, parse_dim
from relsolve.dims.conditions import parts_of
from relsolve.prover.algebra.cutoff import cut_off
from relsolve.prover.algebra.masks import as_arithmetic
from relsolve.prover.procedures.z3_procedure import Z3
from tests.oracles.random_bits import judge_bits, python_value, random_bit_claim, random_bit_dim
from tests.oracles.random_indices import operations, random_index

SWIZZLE = "({0} ^ (({0} >> 3) & 56))"
CLAIMS = [
    ("((n + 15) & -16) == 16*ceildiv(n, 16)", [], "proved"),
    (f"{SWIZZLE.format('o')} % 8 == o % 8", [], "proved"),
    (f"{SWIZZLE.format(SWIZZLE.format('o'))} == o", ["o < 2**32"], "proved"),
    (f"({SWIZZLE.format('o')} == {SWIZZLE.format('p')}) == (o == p)", ["o < 4096", "p < 4096"], "proved"),
    ("(c ^ r) < 10", ["c < 10", "r < 4"], "contingent"),
    ("(n >> k) << k <= n", ["k < 32"], "proved"),
    ("(1 << k) % 4 == 0", ["k >= 2"], "proved"),
    ("(a | b) + (a & b) == a + b", [], "proved"),
    ("(i*8 + j < 16) == (i < 2)", ["j < 8"], "proved"),
    ("((i < m) & (j < n)) != ((i >= m) | (j >= n))", [], "proved"),
    ("1 << (k - 1) >= 1", [], "unknown"),
    (f"{SWIZZLE.format(SWIZZLE.format('o'))} == o", [], "proved"),
    (f"{SWIZZLE.format('o')} != {SWIZZLE.format('p')}", ["o != p"], "proved"),
    ("(c ^ r) % 32 == (c ^ s) % 32", ["r < s < 32"], "refuted"),
    ("(n + (1 << k) - 1) & -(1 << k) >= n", [], "proved"),
    ("(hi << k) | lo == hi*2**k + lo", ["lo < 2**k"], "proved"),
    ("x & (n - 1) == x % n", ["n == 2**k"], "proved"),
    ("x & (n - 1) == x % n", ["n & (n - 1) == 0", "1 <= n <= 64"], "proved"),
    ("((p | q) & 15 == 0) == (p % 16 == 0 and q % 16 == 0)", [], "proved"),
    ("~(a & b) == ~a | ~b", [], "proved"),
    ("2**b % 2**a == 0", ["a <= b"], "proved"),
]


@pytest.mark.parametrize(("claim", "assume", "verdict"), CLAIMS)
def test_kernel_claims(claim, assume, verdict):
    proof = relsolve.prove(claim, assume)
    assert proof.verdict == verdict == proof.to_json()["verdict"]


@pytest.mark.parametrize(
    ("rungs", "count"),
    [
        ({"evaluation", "bounds", "bits", "cases"}, 300),
        ({"evaluation", "cases"}, 100),
        ({"z3"}, 30),
        ({"evaluation", "masks"}, 60),
    ],
    ids=["enumeration", "cases", "z3", "masks"],
)
def test_random_claims_agree_with_brute_force(rungs, count):
    ladder = relsolve.Ladder([each for each in relsolve.Ladder().procedures if each.name in rungs], 20_000)
    rng = random.Random(count)
    verdicts = [judge_bits(*random_bit_claim(rng), ladder=ladder) for _ in range(count)]
    assert {"proved", "contingent"} <= set(verdicts)


def test_masks_as_arithmetic_say_the_same():
    rng = random.Random(0)
    for _ in range(300):
        text = f"{random_bit_dim(rng, 3)} < {random_bit_dim(rng, 2)}"
        sizes = {"a": rng.randrange(900), "b": rng.randrange(9), "k": rng.randrange(6), "x": rng.randint(-99, 99)}
        if (expected := python_value(text, sizes)) is None:
            continue
        if isinstance(condition := relsolve.parse_condition(text, ["x"]), Cond):
            assert relsolve.evaluate(all_of(as_arithmetic([condition])), sizes) == expected, (text, sizes)


def test_a_cutoff_keeps_a_solution_of_conditions_that_hold_far_out():
    rng, count = random.Random(0), 0
    while count < 25:
        sizes = {"a": rng.randrange(10**7), "b": rng.randrange(8), "k": 2, "x": rng.randint(-(10**7), 10**7)}
        texts = [random_bit_dim(rng, 2).replace("k", "2") for _ in range(2)]
        if None in (values := [python_value(text, sizes) for text in texts]):
            continue
        whole = relsolve.parse_condition(f"{texts[0]} == {values[0]} and {texts[1]} == {values[1]} and b < 8", ["x"])
        if isinstance(whole, Cond) and (bounded := cut_off(parts_of(whole, is_and=True))):
            assert Z3().decide(bounded, 20_000) is not False, whole
            count += 1


def test_text_operators_printing_bounds_and_arrays_agree_with_python():
    rng = random.Random(0)
    symbols = {name: relsolve.symbol(name, signed=name == "x") for name in "abkx"}
    for _ in range(200):
        text = random_bit_dim(rng, 3)
        sizes = {"a": rng.randrange(40), "b": rng.randrange(9), "k": rng.randrange(70), "x": rng.randint(-9, 9)}
        if (expected := python_value(text, sizes)) is None:
            continue
        dim = parse_dim(text, ["x"])
        low, high = bounds.interval(dim)
        assert low <= expected <= high, text
        for form in (dim, eval(text, {"min": minimum}, symbols), parse_dim(str(dim), ["x"])):
            assert relsolve.evaluate(form, sizes) == expected, text
        assert relsolve.evaluate(dim, {name: np.array([size]) for name, size in sizes.items()})[0] == expected, text


@pytest.mark.parametrize(
    ("claim", "assume", "outcome"),
    [
        ("(c ^ r)//8 == c//8", ["r < 8"], z3.unsat),
        ("(c ^ r)//8 == c//8", ["r < 9"], z3.sat),
        ("x & y <= max(x, y)", ["-4 <= x < 4"], z3.unsat),
        ("(1 << k) % 4 == 0", ["2 <= k < 9"], z3.unsat),
        ("(a & b) + 2**k != 6", [], z3.sat),
    ],
)
def test_smtlib(claim, assume, outcome):
    solver = z3.Solver(ctx=z3.Context())
    solver.from_string(relsolve.Prover(assume, ["x", "y"]).smtlib(claim))
    assert solver.check() == outcome


@pytest.mark.parametrize("claim", ["1 << 10**9 > 0", "n << 10**9 > 0", "2**(n + 10**9) > 0", "3**n > 0"])
def test_what_is_too_large_or_no_power_of_two_is_refused(claim):
    with pytest.raises(relsolve.InputError):
        relsolve.prove(claim)


def test_built_conditions_compare_by_meaning_in_a_claim_and_by_form_in_a_list():
    i, j = map(relsolve.symbol, "ij")
    assert relsolve.prove((8 * i + j < 16) == (i < 2), [j < 8])
    assert relsolve.prove((j >= 8) | ((8 * i + j < 16) != (i >= 2)))
    assert (i < 2) not in [j < 2]


@pytest.mark.parametrize(
    ("expression", "assume", "simplest"),
    [
        ("x//3 % 32", [], "x//3 % 32"),
        ("(i + 128*j)//8192", ["i < 128"], "j//64"),
        ("(i << 3) | j", ["j < 8"], "8*i + j"),
        ("x & 56", [], "x & 56"),
        ("(x + 0) % 5//4", [], "x % 5//4"),
        ("n == 0 or m % 4 == 0", ["n >= 1"], "m % 4 == 0"),
        ("n*m == 4*n", ["n >= 1"], "m == 4"),
    ],
)
def test_simplify(expression, assume, simplest):
    assert str(relsolve.simplify(expression, assume)) == simplest


def test_simplified_indices_are_equal_and_never_longer():
    rng = random.Random(1)
    for _ in range(60):
        text, extents = random_index(rng)
        simplest = relsolve.simplify(text, [f"{name} < {extent}" for name, extent in extents.items()])
        assert operations(str(simplest)) <= operations(text)
        for _ in range(10):
            sizes = {name: rng.randrange(extent) for name, extent in extents.items()}
            assert eval(str(simplest), {}, sizes) == relsolve.evaluate(simplest, sizes) == eval(text, {}, sizes)
