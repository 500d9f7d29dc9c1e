"""Random text in the notation, and Python's own reading of it as an oracle."""

import itertools

NAMES = ("a", "b", "x")
SIGNED = ("x",)
POINTS = [
    dict(zip(NAMES, p, strict=True)) for p in itertools.product((0, 1, 2, 3, 4, 7), (0, 1, 2, 5, 6), (-3, -1, 0, 2))
]


def _broadcast(*sizes):
    others = {size for size in sizes if size != 1}
    if len(others) > 1:
        raise ZeroDivisionError
    return others.pop() if others else 1


FUNCTIONS = {"ceildiv": lambda a, b: -(-a // b), "broadcast": _broadcast}


def python_values(text, points=POINTS):
    """The value at each point; None where it is undefined."""
    code = compile(text, "<notation>", "eval")
    values = []
    for point in points:
        try:
            values.append(eval(code, FUNCTIONS, point))
        except ZeroDivisionError:
            values.append(None)
    return values


def random_dim(rng, depth=3):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice([*NAMES, "a", "b", str(rng.randint(0, 5))])
    a, b, k = random_dim(rng, depth - 1), random_dim(rng, depth - 1), rng.choice([2, 2, 2, 3, 4, 8, -2])
    if rng.random() < 0.06:
        return f"({a} if {random_condition(rng, depth - 1)} else {b})"
    forms = [f"{a} + {b}", f"{a} - {b}"] * 3 + [f"{a} // {k}", f"({a} + 1) // {k}", f"{a} % {k}", f"{k} * {a}"] * 2
    forms += [
        f"{a} * {b}",
        f"{a} // {b}",
        f"{a} % {b}",
        f"{a} * {b} // {b}",
        f"-{a}",
        f"abs({a})",
        f"ceildiv({a}, {k})",
    ]
    forms += [f"min({a}, {b})", f"max({a}, {b})"] * 2 + [f"broadcast({a}, {b})", f"{a} ** 2"]
    return f"({rng.choice(forms)})"


def random_condition(rng, depth=2):
    if depth and rng.random() < 0.3:
        left, right = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
        return rng.choice([f"({left} and {right})", f"({left} or {right})", f"(not {left})"])
    comparison = rng.choice(["==", "==", "!=", "<", "<=", ">="])
    return f"({random_dim(rng, depth)} {comparison} {random_dim(rng, rng.randint(0, depth))})"
