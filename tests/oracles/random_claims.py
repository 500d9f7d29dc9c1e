"""Random claims, and exhaustive evaluation by Python as the judge of verdicts on them."""

import ast
import itertools
import json
from pathlib import Path
from typing import NamedTuple

import relsolve
from tests.oracles.random_notation import FUNCTIONS, SIGNED, random_condition

DATA = Path(__file__).parent.parent / "data"
_POINTS_IN_A_BOX = 400


class Claim(NamedTuple):
    claim: str
    assume: list[str]
    ints: list[str]
    verdict: str | None = None


def load(name):
    records = map(json.loads, (DATA / name).read_text().splitlines())
    return [Claim(*[record[key] for key in Claim._fields]) for record in records]


RECORDED = load("claims.jsonl")
INVENTED = load("invented_claims.jsonl")
_TRUE = [claim for claim in RECORDED + INVENTED if claim.verdict == "proved"]


def names_of(claim):
    nodes = [node for text in (claim.claim, *claim.assume) for node in ast.walk(ast.parse(text))]
    return sorted({node.id for node in nodes if isinstance(node, ast.Name)} - {*FUNCTIONS, "min", "max", "abs"})


def near_miss(rng):
    """A true claim with one constant, name or operator changed, or one assumption dropped."""
    original = rng.choice(_TRUE)
    texts = [original.claim, *original.assume]
    if original.assume and rng.random() < 0.15:
        del texts[rng.randrange(1, len(texts))]
        return Claim(texts[0], texts[1:], original.ints)
    index = rng.choice([0, rng.randrange(len(texts))])
    tree = ast.parse(texts[index])
    nodes = list(ast.walk(tree))
    fixed = [node.func for node in nodes if isinstance(node, ast.Call)]
    kinds = (ast.Constant, ast.Name, ast.BinOp, ast.Compare)
    match node := rng.choice([node for node in nodes if isinstance(node, kinds) and node not in fixed]):
        case ast.Constant():
            node.value = max(0, node.value + rng.choice([-1, 1]))
        case ast.Name():
            node.id = rng.choice([*names_of(original), f"({node.id} + 1)", f"({node.id} - 1)"])
        case ast.BinOp():
            node.op = rng.choice([ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod])()
        case ast.Compare() if not isinstance(node.ops[0], ast.In):
            node.ops[0] = rng.choice([ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE])()
    texts[index] = ast.unparse(tree)
    return Claim(texts[0], texts[1:], original.ints)


def instance(rng):
    """A true claim with an expression for one of its names: still true, unless its assumptions now conflict."""
    original = rng.choice(_TRUE)
    names = names_of(original)
    name, a, b = rng.choice(names), rng.choice([*names, "fresh"]), rng.choice([*names, "other"])
    a, b = (f"abs({each})" if each in original.ints and name not in original.ints else each for each in (a, b))
    k = rng.choice([2, 3, 4, 8])
    forms = [f"{name} + {k}", f"{k} * {name}", f"{name} * {a}", f"{name} + {a}", f"{name} // {k}", f"min({name}, {a})"]
    form = rng.choice([*forms, f"{a} * {b} + {name}", f"max({name}, {k})", f"ceildiv({name}, {k}) * {k}", str(k)])
    texts = []
    for tree in map(ast.parse, (original.claim, *original.assume)):
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id == name:
                node.id = f"({form})"
        texts.append(ast.unparse(tree))
    return Claim(texts[0], texts[1:], original.ints)


def unstructured(rng):
    assume = [random_condition(rng, rng.randint(0, 2)) for _ in range(rng.randint(0, 2))]
    return Claim(random_condition(rng, rng.randint(1, 3)), assume, list(SIGNED))


def random_claim(rng):
    return rng.choice([near_miss, near_miss, instance, unstructured, unstructured])(rng)


class Oracle:
    """Says what a claim is at a point: True, False, "undefined", or None where the assumptions fail."""

    def __init__(self, claim):
        self.names = names_of(claim)
        self._ints = claim.ints
        assumed = " and ".join(f"({text})" for text in claim.assume) or "True"
        self._assumed, self._claim = (
            eval(f"lambda {', '.join(self.names)}: {text}", dict(FUNCTIONS)) for text in (assumed, claim.claim)
        )

    def at(self, sizes):
        assert list(sizes) == sorted({*self.names, *self._ints})
        assert all(size >= 0 or name in self._ints for name, size in sizes.items())
        return self._at([sizes[name] for name in self.names])

    def _at(self, point):
        outcome = None
        try:
            if self._assumed(*point):
                outcome = "undefined"
                outcome = bool(self._claim(*point))
        except ZeroDivisionError:
            pass
        return outcome

    def outcomes_near(self, sizes):
        """What the claim is anywhere in a box that starts at `sizes`; for a signed name, that is its centre."""
        width = max(2, int(_POINTS_IN_A_BOX ** (1 / max(1, len(self.names)))))
        starts = [sizes.get(name, 0) - width // 2 * (name in self._ints) for name in self.names]
        return set(map(self._at, itertools.product(*[range(start, start + width) for start in starts]))) - {None}


def judge(claim, **options):
    """The verdict, or "contradictory", once evaluation has found no fault with it or with its evidence."""
    oracle = Oracle(claim)
    try:
        proof = relsolve.prove(claim.claim, claim.assume, claim.ints, **options)
    except relsolve.ContradictoryAssumptionsError as error:
        assert not Oracle(claim._replace(assume=error.assumptions)).outcomes_near({}), claim
        return "contradictory"
    witnesses = {True: proof.example, False: proof.counterexample}
    for expected, sizes in [*witnesses.items(), ("undefined", proof.undefined and proof.undefined.sizes)]:
        assert sizes is None or oracle.at(sizes) == expected, (claim, sizes)
    if proof.verdict == "contingent":
        assert None not in witnesses.values(), claim
    elif proof.verdict != "unknown":
        seen = oracle.outcomes_near({}) | oracle.outcomes_near(witnesses[bool(proof)])
        assert seen == {True} if proof else True not in seen, (claim, proof.verdict)
    return "undefined" if proof.verdict == "unknown" and proof.undefined else proof.verdict.value
