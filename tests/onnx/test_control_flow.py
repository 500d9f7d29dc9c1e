"""If, Loop, Scan, sequences and functions."""

import pytest

import relsolve.onnx
from tests.onnx.text_models import assert_agrees_with_runtime, codes, model, outputs_of

COUNT = "dims = Shape(steps) trips = Gather(dims, zero)"
CONSTANTS = "<int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] two = {2}, bool go = {1}>"


def loop(inputs, carried, body, outputs="float[] y", results="y", stacked=""):
    return f"""(float[T] steps, {inputs}) => ({outputs}) {CONSTANTS} {{ {COUNT}
        {results} = Loop(trips, go, {carried})
        <body = b (int64 i, bool c, float[] acc) => (bool again, float[] next{stacked})
        {{ again = Identity(c) {body} }}> }}"""


EXACT = {
    "a branch on a size gives a choice": (
        f"""(float[N] x, float[M] z) => (float[] y) {CONSTANTS} {{ n = Shape(x) big = Greater(n, two)
        y = If(big) <then_branch = t () => (float[] a) {{ a = Concat<axis = 0>(x, z) }},
                     else_branch = e () => (float[] b) {{ b = Identity(z) }}> }}""",
        ["float32[M if N <= 2 else M + N]"],
    ),
    "a branch requires only where it is taken": (
        f"""(float[N] x, float[M] z) => (float[] y) {CONSTANTS} {{ n = Shape(x) big = Greater(n, two)
        y = If(big) <then_branch = t () => (float[] a) {{ a = MatMul(x, z) }},
                     else_branch = e () => (float[] b) {{ b = ReduceSum<keepdims = 0>(z) }}> }}""",
        ["float32"],
    ),
    "the use of a result tells the branch": (
        f"""(float[N, M] x) => (float[] y) {CONSTANTS} {{ n = Shape<end = 1>(x) single = Equal(n, one)
        z = If(single) <then_branch = t () => (float[] a) {{ a = Squeeze(x, first) }},
                        else_branch = e () => (float[] b) {{ b = Identity(x) }}>
        y = Transpose<perm = [0]>(z) }}""",
        ["float32[M]"],
    ),
    "a carried dim grows by a symbol": (
        loop("float[N] x, float[K] more", "x", "next = Concat<axis = 0>(acc, more)"),
        ["float32[K*T + N]"],
    ),
    "a carried dim settles": (
        loop("float[N] x, float[K] other", "x", "next = Relu(other)"),
        ["float32[N if T == 0 else K]"],
    ),
    "the last iteration bounds the count": (
        loop("float[N, 2] table, float[2] x", "x", "row = Gather(table, i) next = Add(acc, row)"),
        ["float32[2]"],
    ),
    "parts are stacked": (
        loop("float[N] x", "x", "next = Relu(acc) part = Neg(acc)", "float[] y, float[] z", "y, z", ", float[] part"),
        ["float32[N]", "float32[T, N]"],
    ),
    "a sequence grows in a loop": (
        f"""(float[T] steps, float[N, 2] x) => (float[] y) {CONSTANTS} {{ {COUNT} empty = SequenceEmpty()
        all = Loop(trips, go, empty) <body = b (int64 i, bool c, seq(float) acc) => (bool again, seq(float) next)
        {{ again = Identity(c) next = SequenceInsert(acc, x) }}>
        y = ConcatFromSequence<axis = 0>(all) }}""".replace("seq(float)", "seq(float[])"),
        ["float32[N*T, 2]"],
    ),
    "a split comes back together": (
        f"""(float[N, M] x) => (float[] y) {CONSTANTS} {{ rows = SplitToSequence<keepdims = 0>(x)
        y = ConcatFromSequence<axis = 1, new_axis = 1>(rows) }}""",
        ["float32[M, N]"],
    ),
    "a sequence is mapped": (
        f"""(float[N] a, float[N] b) => (float[] y) {CONSTANTS} {{ both = SequenceConstruct(a, b)
        long = SequenceMap(both) <body = m (float[] item) => (float[] twice) {{ twice = Concat<axis = 0>(item, item) }}>
        y = SequenceAt(long, one) }}""",
        ["float32[2*N]"],
    ),
    "a subgraph captures a name that is defined later": (
        """(float[N] x, bool flag) => (float[] y) {
        y = If(flag) <then_branch = t () => (float[] a) { a = Relu(late) },
                      else_branch = e () => (float[] b) { b = Neg(late) }>
        late = Concat<axis = 0>(x, x) }""",
        ["float32[2*N]"],
    ),
}


@pytest.mark.parametrize(("graph", "expected"), EXACT.values(), ids=EXACT)
def test_exact(graph, expected):
    result = relsolve.onnx.infer(model(graph))
    assert (outputs_of(result), result.ok) == (expected, True)
    assert_agrees_with_runtime(model(graph))


def test_scan_walks_the_named_axes():
    proto = model("""(float[N] state, float[N, T] a, float[U, N] b) => (float[] last, float[] all) {
        last, all = Scan<num_scan_inputs = 2, scan_input_axes = [1, 0], scan_output_axes = [1],
            body = s (float[] acc, float[] p, float[] q) => (float[] next, float[] part)
            { part = Mul(p, q) next = Add(acc, part) }>(state, a, b) }""")
    assert outputs_of(relsolve.onnx.infer(proto)) == ["float32[N]", "float32[N, T]"]
    assert_agrees_with_runtime(proto, sizes=(1, 2, 3))


def test_a_dim_that_doubles_is_opaque():
    result = relsolve.onnx.infer(model(loop("float[N, 3] x", "x", "next = Concat<axis = 0>(acc, acc)")))
    rows, columns = result.types["y"].shape
    assert (rows.name in result.opaque_causes, columns) == (True, 3)


def test_a_loop_that_data_may_stop_has_an_opaque_count():
    graph = loop("float[N] x, float[1] more, bool keep", "x", "next = Concat<axis = 0>(acc, more)")
    result = relsolve.onnx.infer(model(graph.replace("Identity(c)", "Identity(keep)")))
    assert outputs_of(result) == ["float32[N + loop_1]"]


def test_a_trial_turn_leaves_nothing_behind():
    """The first guess fails, so the body is typed twice; the requirement of the first time must not be lost."""
    graph = loop("float[N] x, float[K] p, float[J] q", "x", "dot = MatMul(p, q) next = Concat<axis = 0>(acc, p)")
    result = relsolve.onnx.infer(model(graph.replace("Loop(trips", "Loop(one")))
    assert not result.contract.holds({"K": 2, "J": 3})


@pytest.mark.parametrize(
    ("other", "expected"), [("Relu(x)", ("warning", "failing-branch")), ("MatMul(x, x)", ("error", "unsatisfiable"))]
)
def test_where_data_choose_a_failing_branch_warns_unless_both_fail(other, expected):
    result = relsolve.onnx.infer(
        model(f"""(float[2, 3] x, float level) => (float[] y) {{
        flag = IsNaN(level)
        y = If(flag) <then_branch = t () => (float[] a) {{ a = MatMul(x, x) }},
                      else_branch = e () => (float[] b) {{ b = {other} }}> }}""")
    )
    assert codes(result) == [expected]


def test_subgraphs_are_annotated():
    annotated = relsolve.onnx.infer_shapes(model(EXACT["a carried dim grows by a symbol"][0]))
    (body,) = annotated.graph.node[-1].attribute
    assert body.g.output[1].type.tensor_type.shape.dim[0].dim_param == "K*acc_part_0 + K + N"


LOCAL = '"" : 21, "local" : 1'
HEADER = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def test_a_function_passes_attributes_on_and_has_defaults():
    proto = model(
        f"""(float[N, M] x) => (float[] a, float[] b) {{ a = local.Outer<along = 1>(x) b = local.Outer(x) }}
        {HEADER} Outer <along: int = 0> (t) => (u) {{ u = local.Inner<axis: int = @along>(t) }}
        {HEADER} Inner <axis> (t) => (u) {{ u = Concat<axis: int = @axis>(t, t) }}""",
        LOCAL,
    )
    assert outputs_of(relsolve.onnx.infer(proto)) == ["float32[N, 2*M]", "float32[2*N, M]"]
    assert_agrees_with_runtime(proto)


def test_a_function_that_calls_itself_is_an_error():
    proto = model(f"(float[N] x) => (float[] y) {{ y = local.F(x) }} {HEADER} F (t) => (u) {{ u = local.F(t) }}", LOCAL)
    assert codes(relsolve.onnx.infer(proto)) == [("error", "cycle")]


def test_functions_that_double_at_each_level_take_linear_time():
    levels = "".join(
        f"{HEADER} F{level} (t) => (u) {{ v = local.F{level + 1}(t) u = local.F{level + 1}(v) }}" for level in range(40)
    )
    proto = model(
        f"(float[N] x) => (float[] y) {{ y = local.F0(x) }} {levels} {HEADER} F40 (t) => (u) {{ u = Relu(t) }}", LOCAL
    )
    assert outputs_of(relsolve.onnx.infer(proto)) == ["float32[N]"]
