"""What is written behaves as what was read."""

from collections import Counter

import numpy as np
import onnx
import pytest

import relsolve.onnx
from relsolve import InputError
from tests.onnx.text_models import codes, model
from tests.oracles.onnx.runtime import Failed
from tests.oracles.onnx.written import Runner, changes, difference, with_control_flow, written

SQUEEZE_IF_ONE = """(float[n, k] x) => (float[] y) <int64[1] one = {1}> {
    a = Concat<axis = 1>(x, x)  m = Shape<start = 1>(a)  single = Equal(m, one)
    y = If(single) <then_branch = yes () => (float[] p) { p = Squeeze(a, one) },
                    else_branch = no () => (float[] q) <float c = {2}> { r = Mul(a, c)  q = Neg(r) }>
    r = Relu(x) }"""
UNKNOWN = '"" : 21, "acme" : 1'


def ones(*shape):
    return np.ones(shape, np.float32)


def assert_same(original, new, *feeds):
    assert difference(new, [(feed, Runner(original, optimised=False)(feed)) for feed in feeds]) is None


def dims(proto):
    return [dim.dim_param or dim.dim_value for dim in proto.tensor_type.shape.dim]


def test_random_graphs_behave_the_same_once_written():
    tally = Counter()
    assert not [(seed, found) for seed in range(30) for found in changes(with_control_flow(seed), tally)]
    assert min(tally["annotated runs"], tally["assumed runs"], tally["pinned runs"]) > 30


def test_a_dead_branch_goes_only_if_it_is_ill_shaped():
    original = model(SQUEEZE_IF_ONE.replace("r = Relu(x)", ""))
    harmless = model(SQUEEZE_IF_ONE.replace("Squeeze(a, one)", "Abs(a)"))
    assert "If" in [node.op_type for node in written(harmless).graph.node]
    pinned = written(original, shapes={"x": [2, 3]})
    assert "If" not in [node.op_type for node in pinned.graph.node]
    assert_same(original, pinned, {"x": ones(2, 3)})


def test_an_if_that_written_sizes_decide_goes():
    """onnxruntime would inline it, and lose a value that the branch only hands on."""
    harmless = model(SQUEEZE_IF_ONE.replace("Squeeze(a, one)", "Abs(a)"))
    assert "If" not in [node.op_type for node in written(harmless, shapes={"x": [2, 3]}).graph.node]


def test_a_target_stays_hidden_once_the_if_that_hid_its_size_has_gone():
    """onnxruntime would put -1 for the one computed size, beside an axis that may be empty."""
    original = model("""(float[n, 4, n, 4] x) => (float[] y) <int64[1] rows = {16}, int64[1] zero = {0}> {
        n = Shape<end = 1>(x)  always = GreaterOrEqual(n, zero)
        m = If(always) <then_branch = a () => (int64[] p) { p = Abs(n) },
                        else_branch = b () => (int64[] q) { q = Neg(n) }>
        target = Concat<axis = 0>(rows, m, zero)  y = Reshape(x, target) }""")
    assert_same(original, written(original, fold=True), {"x": ones(0, 4, 0, 4)}, {"x": ones(2, 4, 2, 4)})


def test_a_dead_branch_goes_from_a_function():
    original = model(
        """(float[n, k] x, float[n, 1] z) => (float[] y, float[] w) { y = acme.Outer(x)  w = acme.Flat<by = 3.0>(z) }
        <domain: "acme", opset_import: ["acme" : 1]> Outer (x) => (y) { y = acme.Flat(x) }
        <domain: "acme", opset_import: ["" : 21]> Flat <by: float = 2.0> (x) => (y) {
            one = Constant<value_ints = [1]>()  m = Shape<start = 1>(x)  single = Equal(m, one)
            y = If(single) <then_branch = a () => (p) { p = Squeeze(x, one) },
                            else_branch = b () => (q) { c = Constant<value_float: float = @by>()  q = Mul(x, c) }> }""",
        UNKNOWN,
    )
    pinned = written(original, shapes={"x": [2, 3], "z": [2, 1]})
    onnx.checker.check_model(pinned)
    assert_same(original, pinned, {"x": ones(2, 3), "z": ones(2, 1)})
    assert [node.op_type for node in written(original).graph.node] == ["Outer", "Flat"]


MISREAD = {
    "an Expand to 0": """s = Shape(x)  t = Mul(s, zero_first)  e = Expand(x, t)  y = Neg(e)""",
    "a last window past the input": """
        p = MaxPool<ceil_mode = 1, kernel_shape = [1], strides = [4]>(x)  s = Shape(p)  y = ConstantOfShape(s)""",
    "backwards to the greatest integer": """
        r = Slice(x, back, greatest, back, back)  s = Shape(r)  y = ConstantOfShape(s)""",
}


@pytest.mark.parametrize("body", MISREAD.values(), ids=MISREAD)
def test_what_onnxruntime_misreads_is_said_in_another_way(body):
    numbers = f"int64[3] zero_first = {{0, 1, 1}}, int64[1] back = {{-1}}, int64[1] greatest = {{{2**63 - 1}}}"
    original = model(f"(float[a, b, c] x) => (float[] y) <{numbers}> {{ {body} }}")
    pinned = written(original, shapes={"x": [1, 2, 6]})
    assert_same(original, pinned, {"x": ones(1, 2, 6)})
    assert written(pinned) == pinned


def test_a_computed_target_beside_an_empty_axis():
    original = model("""(float[a, b, b] x) => (float[] y) <int64[1] zero = {0}> {
        e = Slice(x, zero, zero)  n = Shape<end = 1>(e)  m = Shape<start = 2>(x)  k = Mul(m, m)
        t = Concat<axis = 0>(n, k)  y = Reshape(e, t) }""")
    assert_same(original, written(original, fold=True), {"x": ones(2, 3, 3)})


def test_a_computed_target_that_copies_an_empty_axis_and_another():
    original = model("""(float[a, b, c] x) => (float[] y) <int64[1] zero = {0}, int64[1] one = {1}> {
        e = Slice(x, zero, zero, one)  m = Shape<end = 1>(e)  k = Add(m, one)
        z = Sub(m, m)  t = Concat<axis = 0>(k, z, z)  y = Reshape(e, t) }""")
    folded = written(original, fold=True)
    assert_same(original, folded, {"x": ones(2, 3, 4)})
    assert written(folded, fold=True) == folded


def test_a_target_from_a_branch_beside_an_axis_that_may_be_empty():
    original = model("""(float[a, 6] x, bool c) => (float[] y) <int64[1] zero = {0}, int64[1] two = {2}> {
        k = If(c) <then_branch = t () => (int64[] p) { p = Constant<value_ints = [1]>() },
                   else_branch = e () => (int64[] q) { u = Unique(two)  q = Sub(two, u) }>
        m = Add(k, two)  t = Concat<axis = 0>(zero, m, two)  y = Reshape(x, t) }""")
    assert_same(original, written(original), {"x": ones(0, 6), "c": np.array(True)})


@pytest.mark.parametrize("options", [{}, {"fold": True}], ids=["annotated", "folded"])
def test_a_gather_by_a_range_with_a_negative_limit_becomes_no_slice(options):
    original = model("""(float[n] x, int64 limit) => (float[] y) <int64 start = {2}, int64 step = {-1}> {
        n = Shape(x)  m = Sub(n, n)  w = ConstantOfShape(m)  zero = Shape(w)
        r = Range(start, limit, step)  i = Add(r, zero)  y = Gather(x, i) }""")
    new = written(original, **options)
    assert_same(original, new, {"x": np.arange(4, dtype=np.float32), "limit": np.array(-1)})
    assert written(new, **options) == new


def test_a_range_of_natural_numbers_stays():
    original = model("""(float[n] x) => (float[] y) <int64 zero = {0}, int64 one = {1}>
        { n = Size(x)  r = Range(zero, n, one)  y = Gather(x, r) }""")
    assert written(original).graph.node == original.graph.node


def test_a_transposed_convolution_that_shrinks_keeps_its_rank():
    original = model("""(float[2, 5, 5, 2] x, float[n] z) => (float[] y)
        <int64[4] kernel = {5, 2, 1, 2}, float[4] scales = {1, 1, 2, 2}> {
        n = Shape(z)  zero = Sub(n, n)  s = Add(kernel, zero)  w = ConstantOfShape(s)
        v = Identity(w)  c = ConvTranspose<output_shape = [2, 3]>(x, v)  y = Resize(c, "", scales) }""")
    assert_same(original, written(original), {"x": ones(2, 5, 5, 2), "z": ones(3)})


def test_the_extreme_of_nothing_is_not_folded_in_a_branch():
    original = model("""(float[n] x, bool c) => (float[] y) <int64[1] zero = {0}> {
        y = If(c) <then_branch = a () => (float[] p)
                       { s = Shape(x)  e = Slice(s, zero, zero)  m = ReduceMax(e)  p = ConstantOfShape(m) },
                   else_branch = b () => (float[] q) { q = Neg(x) }> }""")
    assert_same(original, written(original, fold=True), {"x": ones(2), "c": np.array(False)})


def test_uneven_branches_are_not_folded_before_opset_11():
    graph = """(float[n, 2] x, bool c) => (float[] y) <int64[2] sizes = {5, 3}> {
        y = If(c) <then_branch = a () => (float[] p) { p = Neg(x) }, else_branch = b () => (float[] q)
            { s = Shape(x)  d = Sub(s, s)  t = Add(d, sizes)  q = ConstantOfShape(t) }> }"""
    original = model(graph, '"" : 10')
    assert_same(original, written(original, fold=True), {"x": ones(3, 2), "c": np.array(False)})


def test_sizes_that_show_uneven_branches_are_refused():
    graph = """(float[n, k] x, bool c) => (float[] y) {
        y = If(c) <then_branch = a () => (float[] p) { p = Neg(x) },
                   else_branch = b () => (float[] q) { q = Concat<axis = 1>(x, x) }> }"""
    with pytest.raises(InputError, match="give different shapes"):
        written(model(graph, '"" : 10'), shapes={"x": [2, 3]})
    assert written(model(graph, '"" : 11'), shapes={"x": [2, 3]})


def test_a_target_that_only_we_know_beside_an_empty_axis():
    original = model("""(float[n, 0, 4] x) => (float[] y) <int64[1] zero = {0}, int64[1] four = {4}> {
        n = Shape<end = 1>(x)  m = Sub(n, n)  k = Add(m, four)  t = Concat<axis = 0>(k, zero, four)
        y = Reshape(x, t) }""")
    assert any(node.output[0].startswith("t_") for node in written(original).graph.node)


def test_a_loop_that_never_iterates_shows_onnxruntime_no_body():
    original = model("""(float[n, 3] x) => (float[] y) <int64 none = {0}, bool go = {1}, float[1] nine = {9}> {
        y = Loop(none, go, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w) { d = Identity(c)
            sine = Sin(nine)  f = Mul(sine, nine)  g = Add(f, f)  k = Cast<to = 7>(g)  n = Shape<end = 1>(x)
            s = Concat<axis = 0>(n, k)  w = Expand(x, s) }> }""")
    assert_same(original, written(original, shapes={"x": [2, 3]}), {"x": ones(2, 3)})


def test_a_loop_of_no_iterations_is_idle_whatever_its_test():
    original = model("""(float[n] x, float[1] z) => (float[] y) <int64 none = {0}> { go = IsNaN(z)
        y = Loop(none, go, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w)
            { d = Identity(c)  w = Concat<axis = 0>(v, v) }> }""")
    assert dims(written(original).graph.output[0].type) == ["n"]


def test_dead_code_goes_though_its_types_are_withheld():
    graph = """(float[n, 2] x, bool c) => (float[] y) { y = Neg(x)
        z = If(c) <then_branch = a () => (float[] p) { p = Neg(x) },
                   else_branch = b () => (float[] q) { q = Concat<axis = 1>(x, x) }> }"""
    assert [node.op_type for node in written(model(graph, '"" : 10'), fold=True).graph.node] == ["Neg"]


def test_a_pool_of_no_channels_still_loads():
    original = model("""(float[n] x) => (float[] y) <int64[4] sizes = {0, 0, 2, 6}> {
        n = Shape(x)  zero = Sub(n, n)  s = Add(sizes, zero)  e = ConstantOfShape(s)
        y = MaxPool<kernel_shape = [1, 3]>(e) }""")
    assert_same(original, written(original), {"x": ones(3)})
    direct = model("(float[n, c, 2, 6] x) => (float[] y) { y = GlobalMaxPool(x) }")
    assert_same(direct, written(direct, shapes={"x": [0, 0, 2, 6]}), {"x": ones(0, 0, 2, 6)})


def test_old_branches_that_differ_only_under_their_tests():
    graph = """(float[n, k] x) => (float[] y) <int64[1] one = {1}, int32[1] four = {4}> {
        s = Shape(x)  k = Gather(s, one)  narrow = Cast<to = 6>(k)  test = Equal(narrow, four)
        z = If(test) <then_branch = a () => (float[] p) { p = Neg(x) },
                      else_branch = b () => (float[] q) { q = Abs(x) }>
        t = Shape(z)  y = ConstantOfShape(t) }"""
    original = model(graph, '"" : 10')
    assert_same(original, written(original), {"x": ones(2, 4)}, {"x": ones(2, 5)})


def test_a_resize_that_keeps_its_ratio_along_a_negative_axis():
    original = model("""(float[4, 12, 3] x) => (float[] y) <int64[2] sizes = {3, 6}> {
        u = Unique(x)  k = Shape(u)  zero = Sub(k, k)  s = Add(sizes, zero)
        r = Resize<axes = [-1, 1], keep_aspect_ratio_policy = "not_smaller">(x, "", "", s)
        t = Shape(r)  y = ConstantOfShape(t) }""")
    assert_same(original, written(original, fold=True), {"x": ones(4, 12, 3)})


def test_what_follows_such_a_resize_may_be_folded():
    original = model("""(float[4, 12, 3] x) => (float[] y) <int64[2] sizes = {3, 6}, int64[1] rest = {-1}> {
        r = Resize<axes = [-1, 1], keep_aspect_ratio_policy = "not_smaller">(x, "", "", sizes)
        n = Shape<end = 1>(r)  t = Concat<axis = 0>(n, rest)  y = Reshape(r, t) }""")
    assert_same(original, written(original, fold=True), {"x": ones(4, 12, 3)})


MISSIZED = {
    "a scale that is rounded": 'p = Resize(e, "", scales)',
    "an average past the input": "p = AveragePool<ceil_mode = 1, kernel_shape = [1], strides = [5]>(e)",
    "an Einsum that broadcasts": 'w = Concat<axis = 0>(e, e)  p = Einsum<equation = "bij,bkj->bik">(e, w)',
    "a Squeeze of no axes": "none = Slice(two, two, two)  p = Squeeze(e, none)",
    "a slope that is larger": "t = Concat<axis = 0>(two, sizes)  w = ConstantOfShape(t)  p = PRelu(e, w)",
    "a transposed convolution": """w = ConstantOfShape(kernel)
        p = ConvTranspose<auto_pad = "SAME_UPPER", output_padding = [1], strides = [3]>(e, w)""",
    "a dilated pool": """p = MaxPool<auto_pad = "SAME_UPPER", dilations = [2], kernel_shape = [2]>(e)""",
}


@pytest.mark.parametrize("nodes", MISSIZED.values(), ids=MISSIZED)
@pytest.mark.parametrize("fold", [False, True], ids=["annotated", "folded"])
def test_onnx_is_not_shown_sizes_that_it_gets_wrong(nodes, fold):
    original = model(f"""(float[a, b, c] x) => (float[] y, float[] z)
        <int64[3] sizes = {{1, 3, 10}}, int64[3] kernel = {{3, 2, 3}}, int64[1] two = {{2}},
         float[3] scales = {{1, 1, 0.7}}> {{
        e = Relu(x)  {nodes}  s = Shape(p)  y = ConstantOfShape(s)  z = Neg(p) }}""")
    pinned = written(original, shapes={"x": [1, 3, 10]}, fold=fold)
    assert_same(original, pinned, {"x": ones(1, 3, 10)})
    assert written(pinned, fold=fold) == pinned
    assert {"e", "p"} <= {info.name for info in pinned.graph.value_info}


def test_the_places_of_a_scalar_have_one_row_in_a_branch():
    original = model("""(float[n] x, bool c) => (float[] y) { s = ReduceSum<keepdims = 0>(x)  p = NonZero(s)
        y = If(c) <then_branch = a () => (float[] q) { t = Shape(p)  u = ConstantOfShape(t)  q = Neg(u) },
                   else_branch = b () => (float[] r) { places = NonZero(s)  r = Cast<to = 1>(places) }> }""")
    new = written(original)
    onnx.shape_inference.infer_shapes(new, strict_mode=True)
    assert_same(original, new, *[{"x": ones(3), "c": np.array(each)} for each in (False, True)])
    assert written(new) == new


@pytest.mark.parametrize("fold", [False, True], ids=["annotated", "folded"])
def test_an_input_is_expanded_to_its_slope_once(fold):
    original = model("""(float[n] x, float[k] z) => (float[] y) { u = Unique(x)  v = Unique(z)  m = Shape(v)
        w = Mod(m, m)  s = Add(w, m)  slope = ConstantOfShape(s)  p = PRelu(u, slope)  y = Neg(p) }""")
    new = written(original, fold=fold)
    assert [node.op_type for node in new.graph.node].count("Expand") == 1
    assert written(new, fold=fold) == new
    assert_same(original, new, {"x": ones(2), "z": np.arange(3, dtype=np.float32)})


def test_an_element_keeps_its_name_if_a_size_is_known_only_with_it():
    original = model("""(float[n] x, int64 k) => (float[] y) <bool go = {1}> { none = Sub(k, k)
        y = Loop(none, go, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w)
            { d = Identity(c)  w = Concat<axis = 0>(v, v) }> }""")
    assert str(relsolve.onnx.infer(original).types["y"]) == "float32[n]"


def test_a_max_pool_whose_last_window_is_dropped_gets_no_new_node():
    original = model("""(float[1, 2, 5, 5] x) => (float[] y) {
        p = MaxPool<ceil_mode = 1, kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1]>(x)  y = Neg(p) }""")
    new = written(original)
    assert [node.op_type for node in new.graph.node] == ["MaxPool", "Neg"]
    assert_same(original, new, {"x": np.arange(50, dtype=np.float32).reshape(1, 2, 5, 5)})
    assert dims(onnx.shape_inference.infer_shapes(new, strict_mode=True).graph.output[0].type) == [1, 2, 3, 3]


def test_before_opset_9_such_sizes_are_withheld():
    graph = """(float[n] x) => (float[] y) <int64[3] sizes = {1, 3, 10}, float[1] one = {1}> {
        n = Shape(x)  zero = Sub(n, n)  s = Add(sizes, zero)  e = Expand(one, s)
        p = Upsample<scales = [1.0, 1.0, 1.3]>(e)  t = Shape(p)  y = Expand(one, t) }"""
    original = model(graph, '"" : 8')
    assert_same(original, written(original), {"x": ones(3)})
    assert "e" not in [info.name for info in written(original).graph.value_info]


def test_an_if_that_only_the_runtime_could_decide_is_shown_no_sizes():
    original = model("""(float[n] x) => (float[] y) <int64[1] two = {2}, float[1] half = {0.5}> {
        n = Shape(x)  zero = Sub(n, n)  s = Add(two, zero)  e = ConstantOfShape(s)
        m = Shape(e)  f = Cast<to = 1>(m)  sine = Sin(f)  test = Less(sine, half)  other = Neg(x)
        y = If(test) <then_branch = a () => (float[] p) { p = Abs(x) },
                      else_branch = b () => (float[] q) { q = Neg(x) }> }""")
    assert [info.name for info in written(original).graph.value_info] == ["other"]


def test_a_size_that_only_the_runtime_could_compute_stays_unknown_in_a_branch():
    original = model("""(float[n] x, bool c) => (float[] y) <int64[1] five = {5}, float[1] ten = {10}> {
        n = Shape(x)  zero = Sub(n, n)  s = Add(five, zero)  e = ConstantOfShape(s)
        y = If(c) <then_branch = a () => (float[] p) { m = Shape(e)  f = Cast<to = 1>(m)  sine = Sin(f)
                       k = Mul(sine, ten)  negative = Cast<to = 7>(k)  p = ConstantOfShape(negative) },
                   else_branch = b () => (float[] q) { q = Neg(x) }> }""")
    assert_same(original, written(original), {"x": ones(3), "c": np.array(False)})


def test_a_nan_is_not_taken_to_fit_an_int32():
    original = model("""(float[n] x) => (float[] y, int64[] z) <int32[1] none = {0}, int64[1] three = {3}> {
        n = Shape(x)  f = Cast<to = 1>(n)  ratio = Div(f, f)  i = Cast<to = 7>(ratio)  z = Div(three, i)
        narrow = Cast<to = 6>(i)  test = Equal(narrow, none)
        y = If(test) <then_branch = a () => (float[] p) { p = Abs(x) },
                      else_branch = b () => (float[] q) { q = Concat<axis = 0>(x, x) }> }""")
    assert not [each for each in relsolve.onnx.infer(original).provisos if "int32" in each.label]
    assert_same(original, written(original), {"x": ones(0)}, {"x": ones(2)})


def test_portable_types_are_not_written():
    original = model("""(float[1, 1, n] x) => (float[] y)
        { y = MaxPool<kernel_shape = [2], strides = [2]>(x) }""")
    assert written(original, portable=True) == written(original)


def test_names_from_a_branch_do_not_collide():
    pinned = written(model(SQUEEZE_IF_ONE), shapes={"x": [2, 3]})
    onnx.checker.check_model(pinned, full_check=True)
    assert Runner(pinned)({"x": ones(2, 3)})[0].tolist() == (-2 * ones(2, 6)).tolist()


def test_a_branch_that_data_choose_still_fails():
    original = model("""(float[n, k] x, bool c) => (float[] y) <int64[1] one = {1}> {
        y = If(c) <then_branch = a () => (float[] p) { p = Squeeze(x, one) },
                   else_branch = b () => (float[] q) { q = Neg(x) }> }""")
    pinned = written(original, shapes={"x": [2, 3]})
    assert_same(original, pinned, {"x": ones(2, 3), "c": np.array(False)})
    with pytest.raises(Failed, match="fails_at_these_sizes"):
        Runner(pinned)({"x": ones(2, 3), "c": np.array(True)})


def test_a_loop_that_cannot_iterate_still_loads():
    original = model("""(float[n, k] x, int64 trips) => (float[] y) <int64[1] one = {1}, bool go = {1}> {
        y = Loop(trips, go, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w)
            { d = Identity(c)  s = Squeeze(x, one)  w = Add(v, s) }> }""")
    assert_same(original, written(original, shapes={"x": [2, 3]}), {"x": ones(2, 3), "trips": np.array(0)})


def test_types_do_not_lean_on_assumptions():
    original = model("""(float[n] x) => (float[] y) <int64[1] zero = {0}, int64[1] four = {4}>
        { a = Slice(x, zero, four)  s = Shape(a)  y = ConstantOfShape(s) }""")
    assert_same(original, written(original, ["n >= 4"]), {"x": ones(2)}, {"x": ones(5)})


def test_a_size_reaches_an_optional_input(tmp_path):
    original = model("(optional(float[n]) x) => (float[] y) { y = OptionalGetElement(x) }")
    relsolve.onnx.infer(original, dims={"n": 3}, output=tmp_path / "out.onnx")
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert dims(graph.input[0].type.optional_type.elem_type) == dims(graph.output[0].type) == [3]


def test_a_size_that_a_default_lacks_is_refused():
    with pytest.raises(InputError, match="has a default"):
        written(model("(float[n] w) => (float[] y) <float[2] w = {1, 2}> { y = Neg(w) }"), shapes={"w": [3]})


def test_a_declaration_never_overrides_another():
    original = model("(float[b, 8] x) => (float[b, 8] y) <float[1, 8] t> { t = acme.Op(x)  y = Relu(t) }", UNKNOWN)
    for new in (written(original), relsolve.onnx.infer_shapes(original)):
        assert dims(new.graph.output[0].type) == ["b", 8]
    assert "`t`" in relsolve.onnx.infer(original).diagnostics[-1].message


def test_a_declaration_fixes_no_size_of_the_inputs():
    graph = "(float[b, 8] x) => () <float[1, 8] t> { u = Neg(x)  t = acme.Op(x)  y = Concat<axis = 1>(t, u) }"
    assert {info.name: dims(info.type) for info in written(model(graph, UNKNOWN)).graph.value_info}["u"] == ["b", 8]


@pytest.mark.parametrize(
    "graph",
    [
        "(float[n, 1, 3] x) => (float[n, 3] y) { y = Squeeze(x) }",
        """(float[n] x, bool c) => (float[n] y) { y = If(c) <
            then_branch = a () => (float[2] p) { p = Neg(x) }, else_branch = b () => (float[n] q) { q = Abs(x) }> }""",
        """(float[n] x, int64 m) => (float[] y) <float[1] item = {2}> { y = Loop(m, "", x)
            <body = b (int64 i, bool c, float[?] v) => (bool d, float[2] w)
            { d = Identity(c)  w = Concat<axis = 0>(v, item) }> }""",
    ],
    ids=["rank", "branch", "body"],
)
def test_false_declarations_are_warnings(graph):
    assert codes(relsolve.onnx.infer(model(graph))) == [("warning", "declared-shape")]


def test_opaque_sizes_are_named_after_their_values():
    original = model("(float[n] x) => (int64[] y) { found = NonZero(x)  y = Concat<axis = 1>(found, found) }")
    assert dims(relsolve.onnx.infer_shapes(original).graph.output[0].type) == [1, "2*found_1"]


def test_denotations_of_sequences_stay():
    original = model("(float[n] x) => (seq(float[n]) y) { y = SequenceConstruct(x) }")
    declared = original.graph.output[0].type
    item = declared.sequence_type.elem_type
    declared.denotation, item.denotation, item.tensor_type.shape.dim[0].denotation = "TEXT", "AUDIO", "DATA_TIME"
    assert relsolve.onnx.infer_shapes(original).graph.output[0].type == declared


def test_the_inputs_of_a_scan_body_are_typed():
    original = model("""(float[t, n] x) => (float[] y) { y = Scan<num_scan_inputs = 1,
        body = b (float[] row) => (float[] out) { out = Neg(row) }>(x) }""")
    [body] = [each.g for each in relsolve.onnx.infer_shapes(original).graph.node[0].attribute if each.name == "body"]
    assert dims(body.input[0].type) == ["n"]


def test_one_result_shapes_another_model():
    first = relsolve.onnx.infer(model("(float[b, n] x) => (float[] y) { y = Concat<axis = 1>(x, x) }"))
    second = model("(float[p, q] x) => (float[] y) { y = Concat<axis = 1>(x, x) }")
    chained = relsolve.onnx.infer(second, shapes={"x": first.types["y"].shape})
    assert str(chained.types["y"]) == "float32[b, 4*n]"
