"""A contract's simplest form reads well, and admits the same sizes."""

from itertools import product

import pytest
import z3

from tests.contracts.stated import contract, random_conditions
from tests.oracles.notation_terms import Z3Terms
from tests.oracles.random_notation import FUNCTIONS

FORMS = {
    "bounds merge": (["h >= 1", "h >= 4", "h <= 99", "h <= 47"], ["h >= 4", "h <= 47"]),
    "bounds that meet": (["n >= 7", "n <= 7"], ["n == 7"]),
    "skip connections": (
        ["h >= 8", "2*(h//8) == h//4", "2*(h//4) == h//2", "h % 2 == 0"],
        ["h >= 8", "h % 8 == 0"],
    ),
    "rounding up": (["(h + 15)//16 == 2*((h + 31)//32)"], ["h % 32 == 0 or h % 32 >= 17"]),
    "a residue implies the bound": (["h >= 1", "h % 4 == 3"], ["h % 4 == 3"]),
    "an empty tensor is the exception": (["h == 0 or (h + 1)//2 == h//2 + 1"], ["h == 0 or h % 2 == 1"]),
    "few sizes are listed": (["h % 16 == 0", "1 <= h <= 40"], ["h in (16, 32)"]),
    "a clamp": (["min(s, 512) == s"], ["s <= 512"]),
    "a far bound beside a period": (["h <= 1000000", "h//2 == (h + 1)//2"], ["h <= 1000000", "h % 2 == 0"]),
    "a weaker line goes": (["m == 1 or s == 1 or m == s", "m == 1 or m == s"], ["m == 1 or m == s"]),
    "a needless alternative goes": (
        ["s >= 1", "m >= s or (m >= 1 and (m <= 1 or s <= 1))"],
        ["s >= 1", "m == 1 or m >= s"],
    ),
    "a later bound settles a guard": (["b == 0 or p + s <= 448", "b >= 1"], ["b >= 1", "p + s <= 448"]),
    "lines under one guard merge": (
        ["b == 0 or h % 2 == 0", "b == 0 or h//2 == 2*(h//4)"],
        ["b == 0 or h % 4 == 0"],
    ),
    "equal names share their lines": (["h % 2 == 0", "w % 3 == 0", "h == w"], ["h % 6 == 0", "h == w"]),
    "a product that always agrees": (
        ["(h//4 + 1 - (h + 4)//8)*(w//4 + 1 - (w + 4)//8) == (h//8 + 1)*(w//8 + 1)"],
        [],
    ),
    "a product separates": (
        ["h >= 8", "w >= 8", "4*(h//8)*(w//8) == (h//4)*(w//4)"],
        ["h >= 8", "h % 8 <= 3", "w >= 8", "w % 8 <= 3"],
    ),
    "a product separates but for empty tensors": (
        ["h >= 1", "w >= 1", "196*b*(h//14)*(w//14) == b*h*w"],
        ["h >= 1", "w >= 1", "b == 0 or h % 14 == 0", "b == 0 or w % 14 == 0"],
    ),
    "windows of seven, at each of four scales": (
        ["b >= 1", "h >= 4", "w >= 4"]
        + [f"49*b*(h//{7 * k})*(w//{7 * k}) == b*(h//{k})*(w//{k})" for k in (4, 8, 16, 32)]
        + [f"{x}//{2 * k} == ({x}//{k} + 1)//2" for x in "hw" for k in (4, 8, 16)],
        ["b >= 1", "h >= 224", "h % 224 <= 3", "w >= 224", "w % 224 <= 3"],
    ),
    "a square": (["(s//16)*(s//16) == 196"], ["s >= 224", "s <= 239"]),
    "a square of windows": (["49*(s//7)*(s//7) == s*s"], ["s % 7 == 0"]),
    "what every alternative needs": (
        ["s == 1 or (s <= 512 and (t == 1 or t == s))"],
        ["s <= 512", "s == 1 or t == 1 or s == t"],
    ),
    "a product that doesn't": (["(h//16)*(w//16) == 196"], ["(h//16)*(w//16) == 196"]),
    "a divisor keeps its guard": (["d >= 1", "n//d >= 1"], ["d >= 1", "n//d >= 1"]),
}


@pytest.mark.parametrize(("recorded", "expected"), FORMS.values(), ids=FORMS)
def test_form(recorded, expected):
    assert list(map(str, contract(*recorded).requires)) == expected


def test_each_line_is_laid_to_the_operators_that_need_it():
    lines = contract("h >= 2", "h >= 8", "h >= 4", "h % 2 == 0", "h <= 64", "h//2 == 2*(h//4)").lines
    assert {str(line.condition): [each.node for each in line.sources] for line in lines} == {
        "h >= 8": ["1"],
        "h <= 64": ["4"],
        "h % 4 == 0": ["3", "5"],
    }


def test_what_is_assumed_is_not_required():
    assert list(map(str, contract("h % 4 == 0", "h >= 8", assume=["h % 16 == 0"]).requires)) == ["h >= 8"]


def _joined(texts):
    return " and ".join([f"({text})" for text in texts]) or "True"


def differences(seed):
    """Where the simplest form and the conditions as written disagree, by Python's own reading and by Z3's."""
    names, conditions, assumed = random_conditions(seed)
    simplified = contract(*conditions, assume=assumed)
    before = _joined([*assumed, *conditions])
    after = _joined([*assumed, *map(str, simplified.requires), str(simplified.ok)])
    differ = compile(f"({before}) != ({after})", "conditions", "eval")
    for point in product(range((300, 34, 11)[len(names) - 1]), repeat=len(names)):
        if eval(differ, FUNCTIONS, dict(zip(names, point, strict=True))):
            yield before, after, point
    terms = Z3Terms()
    if terms.check(z3.Xor(terms.read(before), terms.read(after)), rlimit=30_000) == z3.sat:
        yield before, after, "Z3"


def test_simplifying_never_changes_which_sizes_are_admitted():
    assert [found for seed in range(120) for found in differences(seed)] == []
