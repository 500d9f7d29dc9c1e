"""Large inputs take the same answers as small ones, without work that grows faster than they do."""

import random
from cProfile import Profile
from itertools import product

import onnx.parser
import pytest
from relsolve.relations.values.bounds import choices

import relsolve
import relsolve.onnx
from relsolve import broadcast, broadcastable, symbol
from relsolve.dims import Point, ranges
from relsolve.dims.known import Known
from relsolve.dims.patterns import pattern_of
from relsolve.prover.algebra.facts import Facts
from relsolve.report.rows import columns
from relsolve.report.summary import summary
from relsolve.types import Cause, Requirement


def model(inputs, nodes, functions=""):
    head = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
    return onnx.parser.parse_model(f"{head} g ({', '.join(inputs)}) => (float[] y) {{ {' '.join(nodes)} }} {functions}")


def test_the_index_of_facts_finds_what_a_scan_does():
    rng, names, known = random.Random(0), [symbol(f"n{i}") for i in range(30)], Known()
    for step in range(400):
        known[sum(rng.sample(names, rng.randint(1, 3)))] = ((0, step),)
        if step % 3 == 0:
            del known[rng.choice(list(known))]
        chosen = sum(rng.sample(names, 8)).symbols
        assert set(known.mentioning(min(chosen))) == {each for each in known if min(chosen) in each.symbols}
        assert set(known.near(chosen)) >= {each for each in known if each.symbols <= chosen}
    assert len(known.near(chosen)) < len(known) / 4


def test_a_conflict_asks_only_of_the_requirements_that_bear_on_it():
    def queries(count):
        inputs = [*[f"float[n{i}] x{i}" for i in range(count)], "float[3] p", "float[4] q"]
        nodes = [f"a{i} = MatMul(x{i}, p) b{i} = MatMul(x{i}, q)" for i in range(count)]
        with relsolve.counting():
            result = relsolve.onnx.infer(model(inputs, [*nodes, "y = Relu(p)"]))
        assert [len(each.evidence) for each in result.diagnostics] == [2] * count
        return sum(rung.queries for rung in result.stats.rungs.values())

    assert queries(40) < 5 * queries(10)


def test_dims_that_must_be_equal_are_listed_once():
    names = [f"x{i}" for i in range(40)]
    result = relsolve.onnx.infer(
        model([f"float[?, 1] {x}" for x in names], [f"y = Concat<axis = 1>({', '.join(names)})"])
    )
    assert list(summary("", result))[-1] == "  requires  x0_0, x1_0, x2_0, x3_0 and 36 more are equal   Concat `y`"


def test_calls_that_double_at_each_level_are_refused(monkeypatch):
    monkeypatch.setattr("relsolve.onnx.inference.MOST_BODIES", 100)
    head = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    functions = [f"{head} F0 (x) => (y) {{ c = Cast<to = 9>(x) y = Compress(x, c) }}"]
    functions += [f"{head} F{i + 1} (x) => (y) {{ a = local.F{i}(x) y = local.F{i}(a) }}" for i in range(12)]
    with pytest.raises(relsolve.InputError, match="at most 640 bodies"):
        relsolve.onnx.infer(model(["float[n] x"], ["y = local.F12(x)"], " ".join(functions)))


def decoder(layers):
    """Each cache has dims of its own, and a Reshape with a -1 undoes what the positions may have broadcast."""
    inputs = ["float[b, s, 4] x0", "float[c, t, 4] positions"]
    inputs += [f"float[b{i}, p{i}, 4] past{i}" for i in range(layers)]
    nodes = ["front = Shape<end = 2>(x0) rest = Constant<value_ints = [-1]>() target = Concat<axis = 0>(front, rest)"]
    nodes += ["w = Constant<value = float[4, 1] {1, 2, 3, 4}>()"]
    layer = """q{0} = Mul(x{0}, positions) k{0} = Concat<axis = 1>(past{0}, q{0})
        r{0} = Reshape(q{0}, target) o{0} = MatMul(r{0}, w) x{1} = Add(x{0}, o{0})"""
    return model(inputs, [*nodes, *[layer.format(i, i + 1) for i in range(layers)], f"y = Relu(x{layers})"])


def test_a_decoder_whose_dims_share_no_names_has_a_short_contract():
    result = relsolve.onnx.infer(decoder(30))
    assert [row[12:].split("   ")[0] for row in summary("", result)][-4:] == [
        "b, b0, b1, b2 and 27 more are equal",
        "c == 1 or b == c",
        "t == 1 or s == t",
        "b >= 1 and s >= 1",
    ]
    assert result.types["y"] is relsolve.onnx.infer(decoder(30), memo=False).types["y"]


def test_the_memo_forgets_what_a_later_requirement_settles():
    nodes = ["a = Add(u, v)", "inner = MatMul(u, v)", "b = Add(u, v)", "y = Relu(b)"]
    graph = model(["float[n] u", "float[m] v"], nodes)
    assert [str(relsolve.onnx.infer(graph, memo=memo).stated_types["b"]) for memo in (True, False)] == [
        "float32[n]"
    ] * 2


def test_equations_between_products_and_broadcasts_keep_their_meaning():
    rng, (a, b, c, d) = random.Random(0), map(symbol, "abcd")
    defined = [broadcastable(a, b), broadcastable(c, d), broadcastable(broadcast(a, b), c)]
    dims = [a, b, c, d, broadcast(a, b), broadcast(c, d), broadcast(a, b, c), broadcast(a, relsolve.minimum(a, 2))]
    defined.append(broadcastable(a, relsolve.minimum(a, 2)))
    points = [Point(dict(zip("abcd", sizes, strict=True))) for sizes in product(range(4), repeat=4)]
    changed = 0
    for _ in range(200):
        w, x, y, z = rng.choices(dims, k=4)
        given = [*defined, *[dim >= 1 for dim in (a, b, c, d) if rng.random() < 0.8]]
        given += rng.sample([(a != 1) | (b == 1), (c == 1) | (c == a), d == dims[4], a * c == b * d, y * z >= 1], 2)
        claim = rng.choice([w * x == y * z, w == x, w * x == 1, w * x == y, (y * z == 0) | (2 * w * x // (y * z) == 2)])
        facts = Facts(thorough=rng.random() < 0.5)
        simpler = all(map(facts.assume, given)) and facts.condition(claim)
        changed += simpler is not claim
        for point in [each for each in points if all(map(each.holds, given[::-1]))]:
            assert point.holds(simpler) == point.holds(claim), (given, claim, simpler, point.sizes)
    assert changed > 60


def test_conditions_have_one_pattern_only_if_they_differ_just_in_names():
    n, m, odd = symbol("n"), symbol("m"), symbol("it's <0>")
    first, second = pattern_of([n % 2 == 0, m >= 3]), pattern_of([odd % 2 == 0, n >= 3])
    assert first.form == second.form
    assert first.renaming(second)(n + 2 * m) is odd + 2 * n
    assert first.form not in (pattern_of([n % 2 == 0, n >= 3]).form, pattern_of([n % 2 == 0, m >= 4]).form)


def test_long_sets_of_ranges_intersect_as_their_members_do():
    rng = random.Random(0)
    for _ in range(50):
        first, second = (set(rng.sample(range(60), rng.randint(1, 58))) for _ in range(2))
        a, b, both = (ranges.union(*[(x, x) for x in each]) for each in (first, second, first & second))
        assert ranges.intersection(a, b) == both


def test_a_long_condition_wraps_outside_parentheses():
    text = "height_of_image == 1 or (width_of_image != 1 and (batch_size == 1 or width_of_image >= 3)) or n == 2"
    assert [row.rstrip() for row in columns([(text, "")])] == [
        "height_of_image == 1",
        "  or (width_of_image != 1 and (batch_size == 1 or width_of_image >= 3))",
        "  or n == 2",
    ]


def test_the_requirements_of_one_operator_share_its_operands():
    names = [f"x{i}" for i in range(5)]
    graph = model([f"float[?, 1] {x}" for x in names], [f"y = Concat<axis = 1>({', '.join(names)})"])
    assert len({id(each.cause.inputs) for each in relsolve.onnx.infer(graph).contract.recorded}) == 1


def test_a_line_leaves_out_the_sizes_that_are_assumed_away():
    n = symbol("n")
    gap = (n <= 7) | (n >= 16)
    contract = relsolve.Contract([Requirement(gap, gap, "", Cause())], [], [n >= 8], ok=True)
    assert str(contract) == "n >= 16"


def test_a_chain_of_choices_is_read_only_so_far_back(monkeypatch):
    def steps(length):
        read = []
        monkeypatch.setattr(choices, "_describes", lambda *recipe: read.append(recipe) or True)
        nodes = [
            "zero = Constant<value_int = 0>() one = Constant<value_int = 1>() n = Size(x) p0 = Range(zero, n, one)"
        ]
        link = "c{0} = Less(p{0}, n) a{0} = Add(p{0}, one) p{1} = Where(c{0}, a{0}, p{0})"
        nodes += [*[link.format(i, i + 1) for i in range(length)], f"y = Gather(x, p{length})"]
        assert relsolve.onnx.infer(model(["float[m] x"], nodes)).contract.gaps
        return len(read)

    assert 0 < steps(400) <= steps(200)


def table(count, first=0):
    names = [f"x{i}" for i in range(count)]
    joined = ", ".join(names[first:] + names[:first])
    return relsolve.onnx.infer(model([f"float[?, 1] {x}" for x in names], [f"y = Concat<axis = 1>({joined})"]))


def pairs(count, width):
    nodes = [f"t = Constant<value_ints = [-1, {width}]>()", *[f"y{i} = Reshape(x{i}, t)" for i in range(count)]]
    return relsolve.onnx.infer(model([f"float[n{i}] x{i}" for i in range(count)], [*nodes, "y = Relu(x0)"]))


DEPLOYING = {
    "a diff of equal dims": lambda n: relsolve.diff(table(n), table(n, first=1)).ok,
    "a diff of many lines": lambda n: len(relsolve.diff(pairs(n, 2), pairs(n, 4)).changes) == n,
    "one range for all": lambda n: set(relsolve.profile(table(n), {"x3_0": (1, 8)}).max.sizes.values()) == {8},
    "rounding": lambda n: set(table(n).contract.round_up({f"x{i}_0": i % 5 for i in range(n)}).values()) == {4},
    "the stored form": lambda n: len(relsolve.Contract.from_json(table(n).contract.to_json()).requires) == n - 1,
}


@pytest.mark.parametrize("job", DEPLOYING.values(), ids=DEPLOYING)
def test_deploying_takes_work_in_proportion_to_the_inputs(job):
    def calls(count):
        with Profile() as profile:
            assert job(count)
        return sum(each.callcount for each in profile.getstats())

    assert job(10)  # for the imports
    assert calls(60) < 5 * calls(15)
