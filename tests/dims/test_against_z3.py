"""Each rewrite of the normal form and of `Facts`, proved by Z3 on the source text with random parts."""

import random
import re

import pytest
import z3

from relsolve.dims import NotationError, parse_condition, parse_dim, show
from relsolve.prover.algebra.facts import Facts
from tests.oracles.notation_terms import Z3Terms
from tests.oracles.random_notation import SIGNED, random_condition, random_dim

SAMPLES = 6
STEPS = 40_000

# A and B stand for random dims, K and M for constants above 1, and C for any small constant.
DIMS = {
    "multiples leave a numerator": "(K*A + B + C) // K",
    "a common constant cancels": "(K*A + C) // (K*M)",
    "a negative numerator": "(C - A) // K",
    "a negative divisor": "(A + C) // -K",
    "nested quotients": "(A // K + B) // M",
    "a nested quotient, subtracted": "(B - A // K) // M",
    "halves add up": "A // 2 + (A + 1) // 2 + B",
    "a half is taken away": "A - (A + 1) // 2",
    "rounding up": "ceildiv(A, K) + ceildiv(B, -M)",
    "rounding up by a symbol": "ceildiv(A, b)",
    "remainders": "(A + C) % K + B % -M",
    "a common symbol cancels": "(K*a*x) // (K*M*a)",
    "an exact polynomial quotient": "((a + C) * (x + K)) // (a + C)",
    "an exact factor of the divisor": "((a + K) * x) // (M * (a + K))",
    "multiples of a symbol leave a numerator": "(x*b + a + C) // b",
    "a divisor that starts negative": "x // (C - b)",
    "nested extrema flatten": "min(min(A, K), min(B, M))",
    "arguments that never win": "max(A, A + C, B) + min(a + b, a, K)",
    "absolute values": "abs(A - B)",
    "broadcasts flatten": "broadcast(broadcast(A, 1), broadcast(B, A))",
    "a broadcast with a size that is not 1": "broadcast(A, b + K) + broadcast(K, B)",
    "conditionals face one way": "(A if A > B else C) - (C if A <= B else A)",
}
CONDITIONS = {
    "constants divide out": "K*A + C >= K*M*B",
    "an equation with no integer solution": "K*A == K*B + C",
    "a compared quotient": "C <= A // K <= C + M",
    "a product is zero": "a*(A + C) == 0",
    "a product is not zero": "a*x*(b - C) != 0",
    "literals on one polynomial merge": "(A >= C and A != K) or A in (M, -K)",
    "negation": "not (A < B or not (a != C and B >= K))",
    "bounds decide": "A // K + a*a >= C - M",
}
UNDER_FACTS = {
    "an equation eliminates a symbol": (["a == K*b + C"], "(a + x) // K"),
    "an equation eliminates an atom": (["a // K == b"], "a // K + A"),
    "a multiple is rewritten": (["K*a == M*b + C"], "K*M*a + B"),
    "a known remainder": (["a % (K*M) == 1"], "(a + C) // K + a % M"),
    "no remainder": (["a % K == 0"], "(a + 1) // K + ceildiv(a, K)"),
    "two remainders combine": (["a % K == 1", "a % M == 1"], "a % (K*M)"),
    "an exact quotient by a symbol": (["a % b == 0"], "x*b*(a // b)"),
    "a numerator below its divisor": (["a < b"], "(a + x*b) // b"),
    "bounds pick an argument": (["A <= B + C"], "min(A, B + K) + max(A, B)"),
    "a sum bounds its terms": (["a + K*b <= M"], "min(a, M) + b // M"),
    "a clause settles a broadcast": (["a == 1 or a == b"], "broadcast(a, b)"),
    "a branch is simplified under its test": (["b >= 1"], "(min(a, K) if a <= C else A) + (a if a == b else b)"),
    "products of bounded factors": (["a >= K", "b >= M"], "max(a*b, a + b + C)"),
}


def filled(templates, rng):
    parts = {"A": random_dim(rng, 1), "B": random_dim(rng, 1), "C": f"({rng.randint(-3, 6)})"}
    parts |= {name: str(rng.choice([2, 3, 4, 6, 8])) for name in "KM"}
    return [re.sub("[A-Z]", lambda letter: parts[letter[0]], template) for template in templates]


def is_proved(text, parse, assumed=None):
    """Whether Z3 proves that our form, and our bounds on it, agree with the text. It must not find that they don't."""
    facts, terms = Facts(), Z3Terms(SIGNED)
    given = [*map(terms.read, assumed or ())]
    source = terms.read(text)
    given += terms.defined
    try:
        ours = parse(text, SIGNED)
        is_consistent = all(facts.assume(parse_condition(each, SIGNED)) for each in assumed or ())
    except NotationError:
        is_consistent = False
    if not is_consistent:
        faults = [terms.constant(True)]
    elif parse is parse_condition:
        faults = [source != terms.read(show(ours if assumed is None else facts.condition(ours)))]
    else:
        low, high = facts.interval(ours)
        faults = [source != terms.read(show(ours if assumed is None else facts.dim(ours)))]
        faults += [source < low] if isinstance(low, int) else []
        faults += [source > high] if isinstance(high, int) else []
    outcome = terms.check(*given, z3.Or(faults), rlimit=STEPS)
    assert outcome != z3.sat, (assumed, text)
    return outcome == z3.unsat


@pytest.mark.parametrize(("parse", "name"), [(parse_dim, n) for n in DIMS] + [(parse_condition, n) for n in CONDITIONS])
def test_a_rewrite_of_the_normal_form(parse, name):
    rng = random.Random(name)
    assert sum(is_proved(*filled([(DIMS | CONDITIONS)[name]], rng), parse) for _ in range(SAMPLES)) >= SAMPLES // 2


@pytest.mark.parametrize("name", UNDER_FACTS)
def test_a_rewrite_under_facts(name):
    rng = random.Random(name)
    assumptions, template = UNDER_FACTS[name]
    samples = [filled([template, *assumptions], rng) for _ in range(SAMPLES)]
    assert sum(is_proved(text, parse_dim, assumed) for text, *assumed in samples) >= SAMPLES // 2


@pytest.mark.parametrize(("generate", "parse"), [(random_dim, parse_dim), (random_condition, parse_condition)])
def test_rewrites_together(generate, parse):
    rng = random.Random(0)
    samples = [(generate(rng, 2), parse, [random_condition(rng, 1)]) for _ in range(60)]
    assert sum(is_proved(*sample) for sample in samples) >= 50
