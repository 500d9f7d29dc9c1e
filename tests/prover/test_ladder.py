"""The ladder, its rungs one at a time, and rungs that users add."""

import itertools
import random
import signal
import threading

import pytest

import relsolve
from relsolve import Ladder, evaluate, parse_condition
from relsolve.prover.procedures.witnesses import Search
from tests.oracles.random_notation import POINTS, SIGNED, python_values, random_condition


def conditions(text):
    return [parse_condition(part) for part in text.split(";")]


class Residues:
    """Refutes by trying every residue of each name, where the conditions only speak of residues."""

    name = "residues"

    def __init__(self, modulus):
        self.modulus = modulus

    def decide(self, conditions, budget):
        names = relsolve.names_in(conditions)
        if self.modulus ** len(names) > budget:
            return None
        for values in itertools.product(range(self.modulus), repeat=len(names)):
            sizes = dict(zip(names, values, strict=True))
            if all(relsolve.evaluate(condition, sizes) for condition in conditions):
                return sizes
        return False


def test_a_new_procedure_plugs_in_through_the_public_api():
    claim = "(a**3 + b**3) % 9 != 4"
    ladder = Ladder.named("constants")
    assert relsolve.prove(claim, ladder=ladder).verdict == "unknown"
    ladder.procedures.append(Residues(9))
    proof = relsolve.prove(claim, ladder=ladder)
    assert (proof.verdict, proof.step) == ("proved", "residues")
    assert Ladder.named("constants").procedures == []


@pytest.mark.parametrize("sizes", [{"n": 3}, {"n": -2}, {}])
def test_sizes_that_are_no_witness_are_not_believed(sizes):
    class Careless:
        name = "careless"

        def decide(self, conditions, budget):
            return sizes

    assert Ladder([Careless()]).satisfy(conditions("n*n == 4")).satisfiable is None


REQUIREMENTS = {
    "u-net": "h >= 16; 2*(h//16) == h//8; 2*(h//8) == h//4; 2*(h//2) == h",
    "yolo": "h >= 1; 2*((h + 15)//16) == (h + 7)//8; 2*((h + 31)//32) == (h + 15)//16",
    "vit": "h >= 16; w >= 16; (h//16)*(w//16) == 196",
    "flatten": "h >= 32; w >= 32; b >= 1; b*(h//32)*(w//32) % 49 == 0",
    "cache": "seq >= 1; past + seq <= 1024; total >= 2; total == 1 or total == past + seq",
    "residue": "h % 32 >= 24; 32 <= h <= 97",
    "long chain": ";".join(["a0 >= 2", *[f"a{i} == a{i + 1}" for i in range(1000)]]),
}


@pytest.mark.parametrize("text", REQUIREMENTS.values(), ids=REQUIREMENTS)
def test_requirements_of_models_are_met_by_evaluating(text):
    satisfiable, sizes, step = Ladder().satisfy(conditions(text))
    assert satisfiable and step in ("evaluation", "search")
    assert all(eval(part.strip(), {}, sizes) for part in text.split(";"))


def test_a_core_is_minimal():
    given = conditions("b >= 1; h % 4 == 0; w >= 3; h == w + 1; h <= 99; w % 2 == 0; b <= w")
    assert Ladder().core(given) == [1, 3, 5]
    assert Ladder().core(given[:5]) == []
    assert Ladder().core([True, given[0], False]) == [2]


def test_the_observer_hears_of_each_query():
    heard = []
    Ladder(observer=lambda name, satisfiable, seconds: heard.append((name, satisfiable))).satisfy(
        conditions("a < b; b < a + 1")
    )
    assert heard == [("evaluation", None), ("bounds", False)]


@pytest.mark.parametrize("procedure", Ladder().procedures, ids=lambda procedure: procedure.name)
def test_each_rung_alone_agrees_with_evaluation(procedure):
    rng = random.Random(0)
    decided = 0
    for _ in range(120):
        text = " and ".join([random_condition(rng, 1) for _ in range(3)])
        if procedure.name in ("bits", "enumeration", "masks"):
            text += " and a | b < 8 and a < 8 and b < 8 and -4 < x < 4"
        if any(value is not None for value in python_values(text)):
            try:
                condition = parse_condition(text, SIGNED)
            except relsolve.InputError:
                continue
            satisfiable, sizes, step = Ladder([procedure], 10_000).satisfy([condition])
            decided += step == procedure.name
            if satisfiable is False:
                assert not any(python_values(text, POINTS)), text
            elif satisfiable:
                assert evaluate(condition, sizes)
                assert python_values(text, [{**POINTS[0], **sizes}]) == [True], text
    assert decided >= 5


def test_ctrl_c_stops_z3(request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    Ladder.named("z3").satisfy(conditions("a >= 1"))
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        Ladder.named("z3", budget=10**9).satisfy(conditions("a**3 + b**3 == c**3; a*b >= 1"))


def test_the_search_starts_at_sizes_that_their_divisors_divide():
    """The windows of a Swin transformer, where moving one size at a time seldom finds an example."""
    texts = ["h >= 4", "w >= 4", "h//8 == (h + 4)//8", "(h//8)*(w//8) == 16*((h + 28)//32)*((w + 28)//32)"]
    answer = Ladder([Search()], budget=1000).satisfy(list(map(parse_condition, texts)))
    assert answer.sizes == {"h": 32, "w": 32}
