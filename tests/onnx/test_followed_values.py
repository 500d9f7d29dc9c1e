"""What sizes alone decide is followed: index tensors, masks, shape vectors, floats, ranks and loop counters."""

import numpy as np
import pytest

import relsolve.onnx
from relsolve import evaluate
from tests.onnx.text_models import assert_agrees_with_runtime, model, outputs_of

HEAD = """(float[a, b] x, float[c] z) => (y)
<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 back = {-1}, int64[1] A0 = {0}, int64[1] A1 = {1},
 int64[1] last = {-1}, int64[1] far = {9223372036854775807}, float[4] table = {1, 2, 3, 4}, float none = {0}> {
    dims = Shape(x)  a = Gather(dims, zero)  b = Gather(dims, one)  B = Gather(dims, A1)  C = Shape(z)
    i = Range(zero, a, one)  j = Range(zero, b, one)  rows = Unsqueeze(i, A1)  offsets = Sub(j, rows)
"""

IDIOMS = {
    "a mask read at pairs of positions": (
        """grid = Shape(offsets)  r = Expand(rows, grid)  s = Expand(j, grid)  ru = Unsqueeze(r, last)
        su = Unsqueeze(s, last)  pairs = Concat<axis = -1>(su, ru)  y = GatherND(x, pairs)""",
        "float32[a, b]",
    ),
    "a float's sign": (
        """f = Cast<to = 1>(B)  n = Neg(f)  p = Abs(n)  d = Sub(p, n)  s = Cast<to = 7>(d)  y = ConstantOfShape(s)""",
        "float32[2*b]",
    ),
    "running sums of a matrix": (
        """row = Unsqueeze(dims, A0)  m = Concat<axis = 0>(row, row)  s = CumSum<reverse = 1>(m, zero)
        first = Gather(s, zero)  y = ConstantOfShape(first)""",
        "float32[2*a, 2*b]",
    ),
    "many listed offsets from a size": (
        """n = Constant<value_int = 20>()  r = Range(zero, n, one)  k = Add(b, r)
        ends = Constant<value_ints = [9, 9]>()  long = Pad(z, ends)  y = Gather(long, k)""",
        "float32[20]",
    ),
    "a window of a range": ("w = Slice(j, A1, last)  y = Gather(z, w)", "float32[max(b - 2, 0)]"),
    "relative positions, flattened": ("f = Reshape(offsets, last)  y = Gather(z, f)", "float32[a*b]"),
    "a range read at halves": ("h = Div(j, two)  k = Gather(j, h)  y = Gather(z, k)", "float32[b]"),
    "nearest neighbours, clamped": (
        """f = Cast<to = 1>(j)  fc = Cast<to = 1>(C)  fb = Cast<to = 1>(b)  s = Div(fc, fb)  p = Mul(f, s)
        k = Cast<to = 7>(p)  top = Sub(C, one)  m = Min(k, top)  y = Gather(z, m)""",
        "float32[b]",
    ),
    "clipped offsets": ("k = Clip(offsets, back, two)  y = Gather(table, k)", "float32[a, b]"),
    "a choice that bounds its side": (
        "d = Abs(offsets)  near = Less(d, two)  k = Where(near, d, two)  y = Gather(table, k)",
        "float32[a, b]",
    ),
    "a choice on what a tensor of zeros enters": (
        """zeros = ConstantOfShape<value = int64[1] {0}>(dims)  d = Max(offsets, zeros)  near = Less(d, two)
        k = Where(near, d, two)  y = Gather(table, k)""",
        "float32[a, b]",
    ),
    "a few pairs from the end of a range": (
        """p = Constant<value_ints = [-1, -2]>()  two_last = Gather(j, p)
        u = Unsqueeze(two_last, A1)  first = Constant<value = int64[2, 1] {0, 0}>()
        pairs = Concat<axis = 1>(first, u)  y = GatherND(x, pairs)""",
        "float32[2]",
    ),
    "the last of a range that may be empty": (
        "top = ReduceMax<keepdims = 0>(j)  n = Add(top, one)  k = Range(zero, n, one)  y = Gather(z, k)",
        None,
    ),
    "the sums of a mask's rows": (
        """col = Unsqueeze(j, A1)  seen = LessOrEqual(j, col)  n = Cast<to = 7>(seen)  k = ReduceSum(n, A1)
        y = Gather(z, k)""",
        "float32[b, 1]",
    ),
    "coordinates of a flattened grid, added": (
        """r = Expand(rows, dims)  s = Expand(j, dims)  rf = Reshape(r, last)  sf = Reshape(s, last)
        k = Add(rf, sf)  y = Gather(z, k)""",
        "float32[a*b]",
    ),
    "a half that is rounded to even": (
        """f = Cast<to = 1>(C)  half = Constant<value_float = 0.5>()  h = Mul(f, half)  near = Round(h)
        n = Cast<to = 7>(near)  y = ConstantOfShape(n)""",
        None,
    ),
    "negative indices made positive": (
        "under = Less(j, zero)  up = Add(j, b)  k = Where(under, up, j)  y = Gather(z, k)",
        "float32[b]",
    ),
    "positions from a sum of ones": (
        "ones = ConstantOfShape<value = int64[1] {1}>(dims)  s = CumSum(ones, one)  k = Sub(s, one)  y = Gather(z, k)",
        "float32[a, b]",
    ),
    "a causal mask as indices": (
        "ones = Expand(one, dims)  k = Trilu<upper = 0>(ones)  y = Gather(table, k)",
        "float32[a, b]",
    ),
    "the last position": ("p = Gather(j, last)  n = Add(p, two)  y = ConstantOfShape(n)", "float32[b + 1]"),
    "a mask of the first few": ("m = Less(j, two)  y = Compress<axis = 1>(x, m)", "float32[a, min(b, 2)]"),
    "the places of data": ("at = NonZero(x)  pairs = Transpose(at)  g = GatherND(x, pairs)  y = Shape(g)", "int64[1]"),
    "an element put into a shape": ("s = ScatterElements(dims, A0, C)  y = ConstantOfShape(s)", "float32[c, b]"),
    "a padded shape": (
        "p = Constant<value_ints = [1, 0]>()  s = Pad(dims, p, two)  y = ConstantOfShape(s)",
        "float32[2, a, b]",
    ),
    "flags summed as floats": (
        """small = Less(dims, two)  f = Cast<to = 1>(small)  t = ReduceSum(f)  some = Greater(t, none)
        n = Where(some, B, C)  y = ConstantOfShape(n)""",
        None,
    ),
    "a float sentinel": (
        """f = Cast<to = 1>(C)  low = Constant<value_float = -1e9>()  m = Max(f, low)  n = Cast<to = 7>(m)
        y = Slice(x, A0, n)""",
        "float32[min(a, c), b]",
    ),
    "a roll": (
        """s = Mod(two, C)  at = Sub(C, s)  tail = Slice(z, at, far)  head = Slice(z, A0, at)
        y = Concat<axis = 0>(tail, head)""",
        "float32[c]",
    ),
    "a rank that is chosen, then tested": (
        """single = Equal(b, one)
        v = If(single) <then_branch = p () => (p0) { p0 = Squeeze(x, A1) }, else_branch = q () => (q0) { q0 = Neg(x) }>
        s = Shape(v)  rank = Size(s)  flat = Equal(rank, one)
        y = If(flat) <then_branch = t () => (t0) { t0 = Unsqueeze(v, A1) },
            else_branch = u () => (u0) { u0 = Neg(v) }>""",
        "float32[a, b]",
    ),
    "a loop's counter": (
        """y = Loop(a, , none) <body = p (int64 t, bool on, float sum) => (bool more, float next) {
            more = Identity(on)  e = Gather(z, t)  next = Add(sum, e) }>""",
        "float32",
    ),
}


@pytest.mark.parametrize(("body", "output"), IDIOMS.values(), ids=IDIOMS)
def test_the_contract_is_exact(body, output):
    proto = model(f"{HEAD} {body} }}")
    result = relsolve.onnx.infer(proto)
    assert result.ok and result.contract.gaps == []
    assert output is None or outputs_of(result) == [output]
    assert_agrees_with_runtime(proto, (0, 1, 2, 5))


def test_buckets_of_relative_positions():
    body = """d = Abs(offsets)  near = Less(d, two)  f = Cast<to = 1>(d)  half = Constant<value_float = 2.0>()
        q = Div(f, half)  l = Log(q)  steps = Cast<to = 7>(l)  large = Add(steps, two)
        most = Constant<value_int = %d>()  capped = Min(large, most)
        k = Where(near, d, capped)  y = Gather(table, k) }"""
    assert relsolve.onnx.infer(model(HEAD + body % 3)).contract.complete
    assert [gap.kind for gap in relsolve.onnx.infer(model(HEAD + body % 4)).contract.gaps] == ["shortfall"]


def test_a_list_that_is_read_at_indices_which_may_lie_before_it():
    graph = """(float[1] x) => (y) <int64[3] list = {1, 4, 4}, int64[1] n = {4}> {
        i = Cast<to = 7>(x)  m = Mod(i, n)  k = Sub(m, n)  size = Gather(list, k)  y = ConstantOfShape(size) }"""
    (dim,) = relsolve.onnx.infer(model(graph)).types["y"].shape
    assert not isinstance(dim, int)  # 1 at x = 1, and 4 at x = 2


def test_a_test_of_one_input_bounds_no_other():
    graph = """(int64[n] p, int64[n] q, float[m] t) => (y) <int64 zero = {0}, int64 two = {2}> {
        u = Max(p, zero)  v = Max(q, zero)  near = Less(u, two)  k = Where(near, v, two)  y = Gather(t, k) }"""
    assert [gap.kind for gap in relsolve.onnx.infer(model(graph), assume="m >= 3").contract.gaps] == ["data"]


def test_a_token_that_arithmetic_counts_from_the_back_is_a_token():
    graph = """(int64[n] ids) => (y) <int64 zero = {0}, int64 four = {4}, float[4] table = {1, 2, 3, 4}> {
        under = Less(ids, zero)  flag = Cast<to = 7>(under)  shift = Mul(flag, four)  k = Add(ids, shift)
        y = Gather(table, k) }"""
    assert relsolve.onnx.infer(model(graph)).contract.complete


def test_positions_that_skip_padding_say_where_they_always_fit():
    graph = """(int64[n] ids) => (y) <int64 zero = {0}, float[4] table = {1, 2, 3, 4}> {
        pads = Equal(ids, zero)  real = Not(pads)  flags = Cast<to = 7>(real)  k = CumSum(flags, zero)
        y = Gather(table, k) }"""
    (gap,) = relsolve.onnx.infer(model(graph)).contract.gaps
    assert (gap.kind, gap.reason) == ("data", "its indices depend on data, but always fit if n <= 3")
    assert relsolve.onnx.infer(model(graph), assume="n <= 3").contract.complete


def test_the_limits_of_a_dtype_are_no_advice():
    graph = """(int64[n] ids, float[m] x) => (y) <int64[1] first = {0}> {
        k = Concat<axis = 0>(ids, first)  y = Gather(x, k) }"""
    assert [gap.reason for gap in relsolve.onnx.infer(model(graph)).contract.gaps] == ["its indices depend on data"]


def test_what_uses_an_item_does_not_vouch_for_its_rank():
    body = """both = SequenceConstruct(x, z)  at = Mod(a, two)  item = SequenceAt(both, at)
        y = Transpose<perm = [1, 0]>(item) }"""
    assert [gap.kind for gap in relsolve.onnx.infer(model(HEAD + body)).contract.gaps] == ["shortfall"]


def test_a_loop_whose_ends_settle_nothing_keeps_its_gap():
    body = """y = Loop(a, , none) <body = p (int64 t, bool on, float sum) => (bool more, float next) {
        more = Identity(on)  left = Sub(a, t)  k = Mul(t, left)  e = Gather(z, k)  next = Add(sum, e) }> }"""
    assert [gap.kind for gap in relsolve.onnx.infer(model(HEAD + body)).contract.gaps] == ["shortfall"]


@pytest.mark.parametrize("root", ["Sqrt(count)", "Pow(count, half)"])
def test_the_side_of_a_grid(root):
    proto = model(f"""(float[h, w] x) => (y)
        <float half = {{0.5}}, int64[2] ones = {{1, 1}}, int64[2] far = {{99, 99}}> {{
        inner = Slice(x, ones, far)  cells = Size(inner)  count = Cast<to = 1>(cells)  real = {root}
        side = Cast<to = 7>(real)  sides = Mul(side, ones)  y = Reshape(inner, sides) }}""")
    square = relsolve.onnx.infer(proto, assume=["h == w", "2 <= h <= 99"])
    assert square.contract.complete and outputs_of(square) in (["float32[h - 1, h - 1]"], ["float32[w - 1, w - 1]"])
    assert outputs_of(relsolve.onnx.infer(proto, assume=["2 <= h <= 99", "2 <= w <= 99"])) == [
        "float32[cast_0, cast_0]"
    ]
    assert relsolve.onnx.infer(proto, dims={"h": 3, "w": 9}).ok
    assert not relsolve.onnx.infer(proto, dims={"h": 3, "w": 5}).ok


@pytest.mark.parametrize(
    "use", ["Sub(top, one)", "Neg(top)", "Add(top, top)", "Cast<to = 6>(top)", "Cast<to = 1>(top)"]
)
def test_arithmetic_that_wraps_on_the_maximum_of_nothing_is_not_followed(use):
    proto = model(f"{HEAD} top = ReduceMax<keepdims = 0>(j)  y = {use} }}")
    assert relsolve.onnx.infer(proto).types["y"].values in (None, (None,))
    assert relsolve.onnx.infer(proto, assume="b >= 1").types["y"].values[0] is not None


def test_a_rounded_size_is_the_same_at_each_use():
    graph = """(float[n] x) => (y) <float f = {0.91875}, int64[1] no = {0}, int64[1] all = {50}> {
        n = Shape(x)  real = Cast<to = 1>(n)  scaled = Mul(real, f)  size = Cast<to = 7>(scaled)
        small = ConstantOfShape(size)  missing = Sub(all, size)  pads = Concat<axis = 0>(no, missing)
        y = Pad(small, pads) }"""
    result = relsolve.onnx.infer(model(graph))
    assert outputs_of(result) == ["float32[50]"] and str(result.types["small"]) == "float32[cast_0]"


def resized(shape, scale):
    scales = ", ".join(["1"] * shape.count(",") + [str(scale)])
    return model(f"(float[{shape}] x) => (y) <float[{shape.count(',') + 1}] s = {{{scales}}}> {{ y = Resize(x, , s) }}")


@pytest.mark.parametrize("scale", [0.91875, 0.7, 1.5, 3, 0.5, 2, 0.33333334])
@pytest.mark.parametrize(("shape", "most"), [("b, 1, n", 2**24), ("b, 2, h, n", 2**16)])
def test_a_proviso_excludes_no_ordinary_size(shape, most, scale):
    result = relsolve.onnx.infer(resized(shape, scale))
    assert all(evaluate(each.condition, {"n": most}) for each in result.provisos)
    dim = result.types["y"].shape[-1]
    is_stated = "resize" not in str(dim)
    assert is_stated == (scale in (0.5, 2) or (most == 2**16 and scale != 0.91875))
    sizes = np.arange(most - 5000, most + 1)
    assert not is_stated or (evaluate(dim, {"n": sizes}) == np.floor(np.float32(sizes) * np.float32(scale))).all()


@pytest.mark.parametrize(("scale", "size", "length"), [(0.91875, 285477, 262282), (2, 2**24 + 1, 2**25)])
def test_given_sizes_are_worked_out_exactly(scale, size, length):
    for options in ({"dims": {"n": size}}, {"assume": f"n == {size}"}):
        assert outputs_of(relsolve.onnx.infer(resized("n", scale), **options)) == [f"float32[{length}]"]


def test_past_a_proviso_nothing_that_runs_is_refused():
    graph = """(float[n] x, float[m] z) => (y) <float[1] s = {2}> { twice = Resize(x, , s)  y = Add(twice, z) }"""
    contract, sizes = relsolve.onnx.infer(model(graph)).contract, {"n": 2**24 + 1, "m": 2**25}
    assert contract.holds(sizes) and not contract.violated(sizes) and not contract.holds({"n": 5, "m": 11})
    assert relsolve.onnx.infer(model(graph), dims=sizes).ok
    assert not relsolve.onnx.infer(model(graph), dims=sizes | {"m": 2**25 + 2}).ok


def test_an_int32_that_an_ordinary_size_overflows_wraps():
    graph = """(float[n] x) => (y) <int32[1] rate = {44100}> {
        n = Shape(x)  narrow = Cast<to = 6>(n)  product = Mul(narrow, rate)  y = Cast<to = 7>(product) }"""
    (value,) = relsolve.onnx.infer(model(graph)).types["y"].values
    assert evaluate(value, {"n": 96000}) == (np.int32([96000]) * np.int32(44100)).item()


def test_a_part_that_may_be_empty_reaches_no_bound():
    body = "twos = Expand(two, B)  k = Concat<axis = 0>(twos, A0)  y = Gather(z, k) }"
    assert relsolve.onnx.infer(model(HEAD + body)).contract.holds({"b": 0, "c": 1})
