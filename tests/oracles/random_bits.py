"""Random claims with bit operators, in boxes so small that Python can try every point."""

import itertools

import relsolve
from tests.oracles.random_claims import Claim

_LAWS = [
    "({a} | {b}) + ({a} & {b}) == {a} + {b}",
    "({a} ^ {b}) ^ {b} == {a}",
    "({a} ^ {b}) >> {k} == ({a} >> {k}) ^ ({b} >> {k})",
    "({a} ^ ({b} & 3))//4 == {a}//4",
    "({a} << {k}) | ({b} % 2**{k}) == {a}*2**{k} + {b} % 2**{k}",
    "{a} & ((1 << {k}) - 1) == {a} % (1 << {k})",
    "~({a} & {b}) == ~{a} | ~{b}",
    "(({a} ^ {b}) == 0) == ({a} == {b})",
    "{a} & {b} <= {a}",
    "{a} | {b} >= {b}",
    "({a} < {b}) ^ ({a} >= {k}) | ({b} & 1 == 1)",
    "{a} == {b}",
    "{a} < {b}",
]


def random_bit_dim(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["a", "b", "x", "a", "b", str(rng.randint(0, 12))])
    a, b = random_bit_dim(rng, depth - 1), random_bit_dim(rng, depth - 1)
    k, mask = rng.choice(["1", "2", "3", "k", "k", "(k - 1)"]), rng.choice([1, 3, 5, 6, 7, 10, 21, -1, -4, -6])
    forms = [f"{a} {operator} {other}" for operator in "&|^" for other in (b, b, mask)]
    forms += [f"{a} << {k}", f"{a} >> {k}", f"2**{k} + {a}", f"~{a}", f"{a} + {b}", f"{a} - {b}", f"4*{a}", f"{a}*{b}"]
    return f"({rng.choice([*forms, f'{a}//3', f'{a} % 4', f'{a} % {b}', f'min({a}, {b})'])})"


def random_bit_claim(rng):
    """A claim, and the values of each name. One time in five, `a` is unbounded, and the values are only some."""
    a, b = (random_bit_dim(rng, rng.randint(0, 2)) for _ in range(2))
    text = rng.choice(_LAWS).format(a=a, b=b, k=rng.choice("12k"))
    if rng.random() < 0.3:  # a near miss
        text = text.replace(*rng.sample([" & ", " | ", " ^ "], 2), 1)
    box = {name: range(rng.randint(0, 1), rng.randint(2, end)) for name, end in (("a", 18), ("b", 9), ("k", 4))}
    box["x"] = range(rng.randint(-4, 0), rng.randint(1, 3))
    assume = [f"{side.start} <= {name} < {side.stop}" for name, side in box.items()]
    if rng.random() < 0.2:
        assume[0], box["a"] = "a >= 0", [*range(18), 64, 255, 2**40 + 5]
    return Claim(text, assume, ["x"]), box


def python_value(code, sizes):
    """`None` where Python raises, or makes a fraction of `2**k`."""
    try:
        return eval(code, {}, {**sizes, "k": _Exponent(sizes["k"])})
    except (ZeroDivisionError, ValueError):
        return None


class _Exponent(int):
    def __sub__(self, other):
        return _Exponent(int(self) - other)

    def __rpow__(self, base):
        return 1 << int(self)


def judge_bits(claim, box, **options):
    """The verdict, once Python has found no fault with it or with its evidence."""
    code = compile(claim.claim, "<claim>", "eval")
    proof = relsolve.prove(claim.claim, claim.assume, claim.ints, **options)
    undefined = proof.undefined and proof.undefined.sizes
    for expected, sizes in ((True, proof.example), (False, proof.counterexample), (None, undefined)):
        assert sizes is None or python_value(code, sizes) is expected, (claim, sizes)
        assert sizes is None or all(eval(text, {}, sizes) for text in claim.assume), (claim, sizes)
    if proof.verdict in ("proved", "refuted"):
        used = [side if name in code.co_names else side[:1] for name, side in box.items()]
        seen = {python_value(code, dict(zip(box, point, strict=True))) for point in itertools.product(*used)}
        assert seen == {True} if proof else True not in seen, (claim, proof.verdict)
    return "undefined" if proof.verdict == "unknown" and undefined else proof.verdict.value
