"""SMT-LIB exports, as cvc5 reads and decides them."""

import cvc5
import pytest

from relsolve import Prover, symbol, to_smtlib
from tests.oracles.random_claims import RECORDED

HOSTILE = ["div", "a|b", "a\\b", "a{7c}b", 'say "x"', "<b>", "x\n(assert false)", "\x1b[31m", "größe", "quotient1", ""]


def cvc5_says(script):
    solver = cvc5.Solver(terms := cvc5.TermManager())
    solver.setOption("rlimit", "20000")
    solver.setOption("strict-parsing", "true")
    parser = cvc5.InputParser(solver, symbols := cvc5.SymbolManager(terms))
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "script")
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, symbols)
    return output.split()[0]


def test_cvc5_reaches_the_same_verdicts():
    claims = RECORDED[::5]
    decided = 0
    for claim in claims:
        prover = Prover(claim.assume, claim.ints)
        answers = tuple(cvc5_says(prover.smtlib(text)) for text in (claim.claim, f"not ({claim.claim})"))
        expected = {"proved": ("unsat", "sat"), "refuted": ("sat", "unsat"), "contingent": ("sat", "sat")}[
            claim.verdict
        ]
        assert all(answer in (right, "unknown") for answer, right in zip(answers, expected, strict=True)), claim
        decided += answers == expected
    assert decided >= 0.7 * len(claims)


def test_a_claim_that_may_divide_by_zero_is_not_exported_as_proved():
    assert cvc5_says(Prover().smtlib("n // n == 1")) == "sat"


@pytest.mark.parametrize(("most", "answer"), [(len(HOSTILE) - 1, "sat"), (len(HOSTILE) - 2, "unsat")])
def test_hostile_names_and_labels_stay_text_and_stay_apart(most, answer):
    dims = [symbol(name) for name in HOSTILE]
    rising = [(name, a < b) for name, a, b in zip(HOSTILE, dims, dims[1:], strict=False)]
    script = to_smtlib([*rising, ("div", dims[-1] <= most), ("div", True)], comment="\n(assert false)")
    assert all(line.isascii() and line.isprintable() for line in script.split("\n"))
    assert cvc5_says(script) == answer
