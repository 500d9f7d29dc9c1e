"""What changed between two programs, and whether it breaks the old one's users."""

import pytest

import relsolve.torch
from relsolve import Contract, diff
from tests.deploy.programs import MERGED, inferred, stated
from tests.ir.programs import check
from tests.oracles.onnx.truth import DATA

RELU = "(float[n, 4] x) => (y) { y = Relu(x) }"
FOUND = "(float[n] x) => (y, z) { y = NonZero(x) t = Relu(x) z = %s }"
BIAS = "(float[n, 4] x, float[4] b) => (y) %s { y = Add(x, b) }"
DEFAULT = "<float[4] b = {1, 2, 3, 4}>"

CHANGES = {
    "other names": (RELU, "(float[rows, 4] x) => (y) { t = Neg(x) y = Abs(t) }", True, []),
    "a frozen batch": (RELU, RELU.replace("[n,", "[1,"), False, ["lost"]),
    "a freed width": (RELU, RELU.replace("4]", "w]"), True, ["gained"]),
    "another dtype": (RELU, RELU.replace("float", "double"), False, ["changed", "changed"]),
    "another rank": (RELU, "(float[n, 4] x) => (y) { y = ReduceMax<keepdims = 0>(x) }", False, ["changed"]),
    "another dim": (RELU, "(float[n, 4] x) => (y) { y = Transpose(x) }", False, ["changed"]),
    "a new input": (RELU, BIAS % "", False, ["added"]),
    "a new input with a default": (RELU, BIAS % DEFAULT, True, ["added"]),
    "a default taken away": (BIAS % DEFAULT, BIAS % "", False, ["changed"]),
    "an input taken away": (BIAS % "", RELU, False, ["removed"]),
    "a new output": (RELU, "(float[n, 4] x) => (y, z) { y = Relu(x) z = Neg(x) }", True, ["added"]),
    "a renamed output": (RELU, RELU.replace("y", "z"), False, ["removed", "added"]),
    "an unknown operator": (RELU, "(float[n, 4] x) => (y) { t = Mystery(x) y = Relu(x) }", False, ["undecided"]),
    "sizes that data decide": (FOUND % "Neg(y)", FOUND % "Abs(y)", True, []),
    "one such size for two": (FOUND % "Neg(y)", FOUND % "NonZero(t)", False, ["undecided"]),
    "ill typed": (RELU, "(float[n, 4] x) => (y) { y = Concat<axis = 5>(x, x) }", False, ["lost"]),
    "the same branches": (MERGED, MERGED.replace("past", "before"), True, []),
    "a shorter table": (MERGED, MERGED.replace("[6]", "[5]").replace(", 6}", "}"), False, ["lost"]),
    "a dummy that is now read": (MERGED, MERGED.replace("y = If", "s = Shape(cache) y = If"), False, ["lost"]),
}


@pytest.mark.parametrize(("old", "new", "ok", "kinds"), CHANGES.values(), ids=CHANGES)
def test_changes(old, new, ok, kinds):
    found = diff(inferred(old), inferred(new))
    assert (found.ok, [each.kind for each in found.changes]) == (ok, kinds), str(found)


def test_an_example_has_its_sizes_and_its_node():
    old, new = stated({"x": "int64[b, s]"}, "s >= 2"), stated({"x": "int64[s, length]"}, "length <= 131072")
    lost, gained = diff(Contract.from_json(old.to_json()), new).changes
    assert (lost.sizes, lost.shapes, lost.node) == ({"b": 1, "s": 131073}, {"x": [1, 131073]}, "0")
    assert lost.message == "s=131073: now op `0` requires length <= 131072"
    assert gained.message == "length=1: before, op `0` requires s >= 2"


def test_no_size_is_called_lost_past_a_proviso():
    new = stated({"x": "float32[n]"}, "n != 80000", provisos=["n <= 70000"])
    assert diff(stated({"x": "float32[n]"}), new).changes == []


def test_dims_that_no_axis_fixes():
    old = stated({"x": "float32[a*b]"}, "a >= 2", "b >= 2")
    assert diff(old, stated({"x": "float32[a*b]"}, "a >= 2")).ok
    assert not diff(old, stated({"x": "float32[a*b]"}, "a >= 3", "b >= 2")).ok
    swapped = diff(stated({"x": "float32[a*b]"}, "a == 2"), stated({"x": "float32[a*b]"}, "b == 2"))
    assert not swapped.ok and {each.kind for each in swapped.changes} == {"undecided"}


def test_each_entry_point_has_dims_of_its_own():
    program = """
    def empty(x: float32[n]):
        assert n == 0
        return x
    def full(x: float32[n]):
        assert n >= %d
        return x[1:]
    """
    assert diff(check(program % 1), check(program % 1)).changes == []
    assert [each.sizes for each in diff(check(program % 1), check(program % 2)).changes] == [{"n": 1}]


def test_the_outputs_of_a_saved_program_go_by_position():
    saved = relsolve.torch.infer(DATA / "torch" / "unet_named.pt2")
    shape = ", ".join(map(str, saved.contract.inputs["x"].shape))
    graph = f"(float[{shape}] x) => (image) <int64[1] a = {{0}}, int64[1] b = {{%d}}, int64[1] axis = {{1}}>"
    same, other = (inferred(graph % channels + "{ image = Slice(x, a, b, axis) }") for channels in (2, 1))
    assert diff(saved, same).ok
    assert [(each.kind, each.node) for each in diff(saved, other).changes if each.breaks] == [("changed", "0")]
