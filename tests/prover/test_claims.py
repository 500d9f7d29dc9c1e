"""Verdicts on recorded and random claims, held against evaluation."""

import json
import os
import random
import subprocess
import sys

import pytest

import relsolve
from tests.oracles.random_claims import DATA, INVENTED, RECORDED, judge, random_claim

# Number theory that is out of the prover's reach.
UNDECIDED = {
    "a * a == 3 * b * b",
    "a ** 3 == 2 * b ** 3",
    "a * b == 10007",
    "a == c and b == d",
}


@pytest.mark.parametrize("claims", [RECORDED, INVENTED], ids=["recorded", "invented"])
def test_claims_get_their_verdicts(claims):
    decidable = [claim for claim in claims if claim.claim not in UNDECIDED]
    assert [claim for claim in decidable if judge(claim) != claim.verdict] == []


@pytest.mark.parametrize(("setting", "least_decided"), [("algebra", 0.95), ("z3", 0.7), ("constants", 0.04)])
def test_weaker_settings_lose_precision_but_not_soundness(setting, least_decided):
    claims = RECORDED[::4]
    verdicts = [relsolve.prove(*claim[:3], ladder=setting, budget=40_000).verdict for claim in claims]
    assert all(verdict in (claim.verdict, "unknown") for claim, verdict in zip(claims, verdicts, strict=True))
    assert verdicts.count("unknown") <= (1 - least_decided) * len(claims)


def test_random_claims_and_near_misses_agree_with_exhaustive_evaluation():
    rng = random.Random(0)
    outcomes = [judge(random_claim(rng), budget=40_000) for _ in range(400)]
    assert {"proved", "refuted", "contingent", "contradictory", "undefined"} <= set(outcomes)
    assert outcomes.count("unknown") <= 12


def test_proofs_are_the_same_under_any_hash_seed_and_order():
    lines = (DATA / "claims.jsonl").read_text().splitlines()[::2]
    lines.append(json.dumps({"id": "z3", "claim": "b*h*w*c < 2**31", "assume": ["max(b, c) <= 64", "h + w <= 2048"]}))

    def proofs(seed, lines):
        command = [sys.executable, "-m", "relsolve", "prove", "--json", "--file", "-"]
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        output = subprocess.run(command, input="\n".join(lines), env=environment, capture_output=True, text=True).stdout
        return [{**json.loads(line), "line": None} for line in output.splitlines()]

    forwards = proofs("1", lines)
    assert len(forwards) == len(lines)
    assert forwards == proofs("2", lines[::-1])[::-1]
