"""A gap is attributed to data only if an input's values reach what is not known."""

import pytest

import relsolve.onnx
from relsolve import ir
from relsolve.report.summary import summary
from tests.onnx.text_models import model

HEAD = """(float[n] x, int64[k] ids, float[1] level) => (y)
<int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] far = {99}, float[9] table = {1,2,3,4,5,6,7,8,9}> {
    dims = Shape(x)  n = Squeeze(dims, first)  i = Range(zero, n, one)  mixed = BitwiseXor(i, n)
"""
LOOP = """y, each = Loop(n, , %s) <body = b (int64 t, bool on, int64[?] at) => (bool more, next, out) {
    more = Identity(on)  next = BitwiseXor(at, t)  out = Gather(x, next) }>"""
BRANCHES = """y = If(test) <then_branch = a () => (a0) { a0 = Gather(x, one) },
    else_branch = b () => (b0) { b0 = Gather(x, zero) }>"""

KINDS = {
    "indices that are given": ("y = Gather(x, ids)", "data"),
    "indices from sizes": ("y = Gather(x, mixed)", "shortfall"),
    "data that only the table has": ("y = Gather(ids, mixed)", "shortfall"),
    "data that only the updates have": ("y = ScatterElements(x, mixed, x)", "shortfall"),
    "only the dtype of an input": ("j = CastLike(mixed, ids)  y = Gather(x, j)", "shortfall"),
    "sums of data": ("j = CumSum(ids, zero)  y = Gather(table, j)", "data"),
    "tokens": ("j = Unsqueeze(ids, first)  y = Gather(table, j)", None),
    "tokens, shifted": ("j = Add(ids, one)  y = Gather(table, j)", None),
    "tokens, moved on by a size": ("j = Add(ids, n)  y = Gather(table, j)", "data"),
    "weights": ("j = Cast<to = 7>(table)  y = Gather(x, j)", "shortfall"),
    "random numbers": ("u = RandomUniformLike(x)  j = Cast<to = 7>(u)  y = Gather(x, j)", "random"),
    "a count of data": ("at = NonZero(x)  y = Gather<axis = 1>(at, one)", "data"),
    "a count of sizes": ("at = NonZero(mixed)  y = Gather<axis = 1>(at, one)", "shortfall"),
    "a range over a count of data": (
        "at = NonZero(x)  m = Size(at)  j = Range(zero, m, one)  h = BitwiseXor(j, m)  y = Gather(table, h)",
        "data",
    ),
    "a rounded size": ("s = Constant<value_floats = [0.91875]>()  z = Resize(x, , s)  y = Add(z, table)", "shortfall"),
    "an end from data": ("end = Cast<to = 7>(level)  y = Slice(x, first, end)", "data"),
    "an end from sizes": ("end = BitwiseXor(dims, far)  y = Slice(x, first, end)", "shortfall"),
    "a rank from data": ("z = Reshape(x, ids)  y = Transpose(z)", "data"),
    "a rank from sizes": ("z = Reshape(x, mixed)  y = Transpose(z)", "shortfall"),
    "an unknown operator": ("y = local.Mystery(x)", "shortfall"),
    "a branch on data": (f"test = IsNaN(level)  {BRANCHES}", "data"),
    "a branch on sizes": (f"odd = BitwiseXor(n, n)  h = BitwiseNot(odd)  test = Less(h, n)  {BRANCHES}", "shortfall"),
    "data carried by a loop": (LOOP % "ids", "data"),
    "sizes carried by a loop": (LOOP % "i", "shortfall"),
    "data in a function": ("y = local.Pick(x, ids, x)", "data"),
    "sizes in a function": ("y = local.Pick(x, i, ids)", "shortfall"),
}
PICK = """<domain: "local", opset_import: ["" : 21]>
Pick (x, at, other) => (y) { n = Size(other)  j = BitwiseXor(at, n)  y = Gather(x, j) }"""


def checked(body, **options):
    return relsolve.onnx.infer(model(f"{HEAD} {body} }} {PICK}", '"" : 21, "local" : 1'), **options)


@pytest.mark.parametrize(("body", "kind"), KINDS.values(), ids=KINDS)
def test_kind(body, kind):
    gaps = checked(body).contract.gaps
    assert {gap.kind for gap in gaps} == ({kind} if kind else set())
    assert kind == "data" or not any("data" in gap.reason for gap in gaps)


@pytest.mark.parametrize(
    "name", ["indices that are given", "indices from sizes", "an unknown operator", "random numbers"]
)
def test_strict_fails_on_a_shortfall_only(name):
    body, kind = KINDS[name]
    result = checked(body, assume=["n >= 1"], strict=True)
    assert [each.code for each in result.diagnostics if each.severity == "error"] == ["shortfall"] * (
        kind == "shortfall"
    )
    assert result.ok == (kind != "shortfall")


def test_the_report_keeps_shortfalls_apart():
    lines = list(summary("f", checked("z = Gather(x, ids)  y = Gather(x, mixed)")))
    assert [line.split("at Gather ")[0].strip() for line in lines[-2:]] == ["may fail", "shortfall"]


@pytest.mark.parametrize(
    ("indices", "kind"),
    [("ids", "data"), ("ids + 1", "data"), ("tensor.bitwise_invert(tensor.arange(n))", "shortfall")],
)
def test_kinds_in_a_program(indices, kind):
    source = f"def f(x: float32[n], ids: int64[n]):\n    at = {indices}\n    return tensor.take(x, at) + x\n"
    assert [gap.kind for gap in ir.infer(ir.parse(source)).contract.gaps] == [kind]
