"""`prove`, `simplify`, `bounds` and `Prover`."""

import itertools
import pickle
import random
from math import inf

import numpy as np
import pytest

import relsolve
from relsolve import ContradictoryAssumptionsError, InputError, Ladder, Prover, prove, symbol
from tests.oracles.random_notation import POINTS, SIGNED, python_values, random_condition, random_dim


def test_a_proof_names_its_step_and_only_the_assumptions_that_it_needs():
    proof = prove("b*s*h*(d//h) == b*s*d", ["b >= 1", "d % h == 0", "s <= 512"])
    assert (proof.verdict, proof.step, proof.needs) == ("proved", "bounds", ("d % h == 0",))
    assert proof and proof.counterexample is None


def test_an_assumption_that_only_keeps_a_divisor_from_zero_is_needed():
    assert prove("n*k // k == n", ["n >= 2", "k >= 1"]).needs == ("k >= 1",)


def test_a_contingent_claim_has_small_witnesses_over_every_name_and_the_value_of_each_side():
    proof = prove("(i + j)//t + z - z == i//t + j//t", ["t >= 1"])
    assert proof.example == {"i": 0, "j": 0, "t": 1, "z": 0}
    assert proof.counterexample == {"i": 1, "j": 1, "t": 2, "z": 0}
    assert proof.sides(proof.counterexample) == {"(i + j)//t + z - z": 1, "i//t + j//t": 0}
    assert not proof


def test_contradictory_assumptions_prove_nothing():
    with pytest.raises(ContradictoryAssumptionsError) as caught:
        prove("n == n", ["n % 4 == 1", "m >= 1", "n % 2 == 0"])
    assert pickle.loads(pickle.dumps(caught.value)).assumptions == ("n % 4 == 1", "n % 2 == 0")


UNDEFINED = {
    "cancels": ("n // n == 1", "unknown", "`n // n` divides by zero at n = 0"),
    "times zero": ("0*(a % (b - 3)) == 0", "unknown", "`a % (b - 3)` divides by zero at a = 0, b = 3"),
    "never defined": ("1 // 0 == 1", "unknown", "`1 // 0` divides by zero"),
    "also false": ("n // n == 2", "refuted", "`n // n` divides by zero at n = 0"),
    "broadcast": ("broadcast(a, 3) == 3", "unknown", "`broadcast(a, 3)` can't broadcast at a = 0"),
    "guarded": ("n == 0 or n // n == 1", "proved", "None"),
    "guarded too late": ("n // n == 1 or n == 0", "unknown", "`n // n` divides by zero at n = 0"),
}


@pytest.mark.parametrize(("claim", "verdict", "undefined"), UNDEFINED.values(), ids=UNDEFINED)
def test_a_part_that_may_have_no_value_is_reported(claim, verdict, undefined):
    proof = prove(claim)
    assert (proof.verdict, str(proof.undefined)) == (verdict, undefined)


SHAPES = [
    ("[b, h*(d//h)] == [b, d]", "proved"),
    ("Tensor[b, d] == (b, d, 1)", "refuted"),
    ("[b, d] != [d, b]", "contingent"),
    ("broadcast([b, 1, d], [h, 1]) == [b, h, d]", "proved"),
    ("broadcastable([b, d + 2], [d + 3])", "refuted"),
    ("broadcastable(b, 1)", "proved"),
    ("reshapes([b, s, d], [b*s, h, d//h])", "proved"),
    ("reshapes([b, d], [-1, h])", "proved"),
    ("reshapes([b, d], [b, -1])", "contingent"),
    ("reshapes([2, 3], [-2, -3])", "refuted"),
]


@pytest.mark.parametrize(("claim", "verdict"), SHAPES)
def test_claims_about_shapes(claim, verdict):
    assert prove(claim, ["d % h == 0"]).verdict == verdict


def test_claims_about_constant_shapes_agree_with_numpy():
    def succeeds(function, *args):
        try:
            return function(*args) is not None
        except ValueError:
            return False

    shapes = [list(shape) for rank in range(3) for shape in itertools.product((0, 1, 2), repeat=rank)]
    for a, b in itertools.product(shapes, repeat=2):
        array = np.zeros(a)
        assert bool(prove(f"broadcastable({a}, {b})")) == succeeds(np.broadcast_shapes, a, b)
        assert bool(prove(f"broadcasts_to({a}, {b})")) == succeeds(np.broadcast_to, array, b)
        for target in (b, [*b, -1]):
            assert bool(prove(f"reshapes({a}, {target})")) == succeeds(array.reshape, target)


REFUSED = {
    "too many terms": ("(a + b + c + d)**200 >= 0", "too large|too many"),
    "too large a number": ("9**9**9 > 1", "too large"),
    "too high a degree": ("(a**200 // 3)**50 > b", "at most 256 factors"),
    "too many parentheses": ("(" * 10_000 + "a" + ")" * 10_000 + " > 1", "nested"),
    "too many broadcasts": (f"broadcastable({', '.join(f'a{i}' for i in range(2000))})", "too many dims"),
    "a dim": ("a + 1", "expected a condition"),
    "a hole": ("_ > 1", "give it a name"),
    "code": ("__import__('os').getpid() > 1", "expected a dim"),
    "ordered shapes": ("[a] < [b]", "== or !="),
    "two dims to infer": ("reshapes([a], [-1, -1])", "only one -1"),
    "no text": (None, "found NoneType"),
}


@pytest.mark.parametrize(("claim", "message"), REFUSED.values(), ids=REFUSED)
def test_unusable_claims_are_refused(claim, message):
    with pytest.raises(InputError, match=message):
        prove(claim)


def test_a_spent_budget_is_unknown():
    claim = "(a + b + c)**3 >= 27*a*b*c"
    assert [prove(claim, budget=budget).verdict for budget in (0, 50, None)] == ["unknown", "unknown", "proved"]


def test_large_input_within_the_limits_is_answered():
    assert prove(f"7*n + 1 in {(*range(0, 70_000, 7),)}").verdict == "refuted"
    long_sum = relsolve.total([symbol(f"a{i}") for i in range(2000)])
    assert relsolve.simplify(long_sum, budget=50_000) is long_sum
    assert relsolve.bounds("n**200", ["n <= 2**900"]) == (0, inf)


def test_scopes_nest_and_end():
    n, t = symbol("n"), symbol("t")
    prover = Prover(["t >= 1"])
    with prover.assuming(n % t == 0):
        assert prover.prove(n // t * t == n)
        prover.assume("n >= 1")
        with pytest.raises(ContradictoryAssumptionsError), prover.assuming(n < t):
            pass
        assert prover.prove("n >= t").needs == ("n % t == 0", "n >= 1")
    assert prover.assumptions == ("t >= 1",)
    assert prover.prove(n // t * t == n).verdict == "contingent"


def test_built_dims_keep_their_signs_and_their_divisors():
    x, n = symbol("x", signed=True), symbol("n")
    assert prove("x >= 0", [x <= 3]).counterexample == {"x": -1}
    assert prove(x // n * n <= x).undefined.sizes["n"] == 0
    with pytest.raises(InputError, match="names two symbols"):
        prove(x >= 0, ["x <= 3"])


def test_one_text_may_be_about_a_size_and_then_a_signed_name():
    assert [prove("x*x <= 9", ["x <= 3"], ints).verdict for ints in ([], ["x"])] == ["proved", "contingent"]


@pytest.mark.parametrize("claim", ["i//t*t <= i", "i % t == i", "i // i == 1", "[i] == [i + t]"])
def test_proofs_pickle_whatever_the_ladder(claim):
    proof = prove(claim, ["t >= 1", "i <= 99"], ladder=Ladder(observer=lambda *_: None))
    copy = pickle.loads(pickle.dumps(proof))
    assert (copy, str(copy)) == (proof, str(proof))


SIMPLEST = [
    ("b*t*d // (b*h*(d//h))", ["d % h == 0", "b >= 1", "d >= 1"], "t"),
    ("min(n, 512) + max(n - 512, 0)", [], "n"),
    ("(q*t + r) // t", ["r < t"], "q"),
    ("i % (t*u) % t", ["t*u > 0"], "i % t"),
    ("min(h, ceildiv(h, m)*m)", ["m >= 1"], "h"),
    ("n + 1", ["n == h*w"], "n + 1"),
    ("n % 4 == 0 and n % 2 == 0", [], "n % 4 == 0"),
    ("i // t < u", ["i < t*u"], "True"),
]


@pytest.mark.parametrize(("expression", "assume", "simplest"), SIMPLEST)
def test_simplify(expression, assume, simplest):
    assert str(relsolve.simplify(expression, assume)) == simplest


BOUNDS = [
    ("n % 4 - n % 2", [], (0, 2)),
    ("ceildiv(n, t)*t - n", ["1 <= t <= 64"], (0, 63)),
    ("h*w", ["h + w <= 20"], (0, 100)),
    ("x*x - 4*x", [], (-4, inf)),
    ("x - n", [], (-inf, inf)),
    ("(n - 3)//2 + 1", ["7 <= n <= 224"], (3, 111)),
]


@pytest.mark.parametrize(("expression", "assume", "bounds"), BOUNDS)
def test_bounds_are_tight(expression, assume, bounds):
    assert relsolve.bounds(expression, assume, ["x"]) == bounds


def test_simplest_forms_and_bounds_agree_with_evaluation():
    rng = random.Random(0)
    checked = 0
    for _ in range(80):
        assumption, dim, condition = random_condition(rng, 1), random_dim(rng, 2), random_condition(rng, 1)
        allowed = [point for point, holds in zip(POINTS, python_values(assumption), strict=True) if holds]
        for text in (dim, condition):
            values = [
                (point, v) for point, v in zip(allowed, python_values(text, allowed), strict=True) if v is not None
            ]
            if values:
                prover = Prover([assumption], SIGNED, ladder="algebra", budget=10_000)
                simplest = prover.simplify(text)
                low, high = prover.bounds(text) if text is dim else (0, 1)
                assert all(low <= relsolve.evaluate(simplest, point) == v <= high for point, v in values), text
                checked += 1
    assert checked >= 100
