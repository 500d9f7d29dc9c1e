"""The prover beside plain Z3 and TVM's Analyzer, on the claims that are proved or refuted: share decided, and time.

python -m benchmarks.prover_peers [--claims FILE]

Times are CPU time from text to answer, imports excluded. relsolve has to find the verdict and a witness. A peer is
told the verdict, and only has to prove it. TVM (`pip install apache-tvm`) is left out if it is not installed.
"""

import argparse
import contextlib
import functools
import importlib.util
import math
import statistics
import time

import z3

import relsolve
from benchmarks.isolation import in_temporary_folder
from tests.oracles.notation_terms import Terms, Z3Terms
from tests.oracles.random_claims import DATA, Claim, load

Z3_MILLISECONDS = 2000


class Z3Digits(Z3Terms):
    """A quotient and a remainder variable in place of Z3's `div`."""

    def __init__(self, signed):
        super().__init__(signed)
        self._quotients = {}

    def quotient(self, a, b):
        key = a.sexpr(), b.sexpr()
        if key not in self._quotients:
            q, r = (z3.FreshInt(ctx=self.context) for _ in range(2))
            self._quotients[key] = q
            self.facts += [a == b * q + r, z3.Implies(b > 0, z3.And(r >= 0, r < b))]
            self.facts.append(z3.Implies(b < 0, z3.And(b < r, r <= 0)))
        return self._quotients[key]


class TvmTerms(Terms):
    def __init__(self, signed):
        from tvm import tirx

        super().__init__(signed)
        self.both, self.either, self.negate, self.choose = tirx.And, tirx.Or, tirx.Not, tirx.Select
        self.minimum, self.maximum, self.quotient, self.remainder = tirx.min, tirx.max, tirx.floordiv, tirx.floormod
        self.constant = lambda value: tirx.const(value, "int64")
        self.variable = lambda name: tirx.Var(name, "int64")


def goal(claim):
    return claim.claim if claim.verdict == "proved" else f"not ({claim.claim})"


def with_relsolve(setting, claim):
    return relsolve.prove(claim.claim, claim.assume, claim.ints, ladder=setting).verdict == claim.verdict


def with_z3(kind, encoding, claim):
    terms = encoding(claim.ints)
    conditions = [*map(terms.read, claim.assume), z3.Not(terms.read(goal(claim)))]
    return terms.check(*conditions, kind=kind, timeout=Z3_MILLISECONDS) == z3.unsat


def with_tvm(strength, claim):
    from tvm.runtime import convert
    from tvm.sym import Analyzer, ProofStrength

    terms, analyzer = TvmTerms(claim.ints), Analyzer()
    *assumed, wanted = map(convert, map(terms.read, (*claim.assume, goal(claim))))
    with contextlib.ExitStack() as scopes:
        for condition in (*terms.facts, *assumed):
            scopes.enter_context(analyzer.constraint_scope(condition))
        return analyzer.can_prove(wanted, ProofStrength[strength])


@in_temporary_folder()
def measure(decide, claims):
    """For each claim, whether it was decided, and the milliseconds."""
    decide(Claim("(a + b + c)**3 >= 27*a*b*c", [], [], "proved"))  # pays for the imports
    results = []
    for claim in claims:
        start = time.process_time()
        results.append((bool(decide(claim)), (time.process_time() - start) * 1e3))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--claims", default="claims.jsonl", help=f"a file in {DATA}, or an absolute path")
    claims = [claim for claim in load(parser.parse_args().claims) if claim.verdict in ("proved", "refuted")]

    def run(decide, *setting):
        return measure(functools.partial(decide, *setting), claims)

    rows = {"relsolve": run(with_relsolve, "full"), "relsolve, without Z3": run(with_relsolve, "algebra")}
    for kind in (z3.Solver, z3.SimpleSolver):
        encodings = zip(run(with_z3, kind, Z3Terms), run(with_z3, kind, Z3Digits), strict=True)
        rows[f"Z3 `{kind.__name__}`, the better of two encodings"] = [
            min(pair, key=lambda result: (not result[0], result[1])) for pair in encodings
        ]
    if importlib.util.find_spec("tvm"):
        rows["TVM `Analyzer`, strongest"] = run(with_tvm, "SYMBOLIC_BOUND")
        rows["TVM `Analyzer`, default"] = run(with_tvm, "DEFAULT")

    print(f"| On {len(claims)} claims | Decided | Median | 95th percentile | Median, against the first |")
    print("|---|---|---|---|---|")
    ours = statistics.median([milliseconds for _, milliseconds in rows["relsolve"]])
    for name, results in rows.items():
        times = sorted([milliseconds for _, milliseconds in results])
        share, median = statistics.mean([decided for decided, _ in results]), statistics.median(times)
        slow = times[math.ceil(0.95 * len(times)) - 1]
        print(f"| {name} | {share:.1%} | {median:.2f} ms | {slow:.1f} ms | {median / ours:.1f}x |")


if __name__ == "__main__":
    main()
