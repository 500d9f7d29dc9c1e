"""Patterns that exporters write for well-known architectures, cut down to a few nodes."""

import numpy as np
import pytest

import relsolve.onnx
from relsolve import evaluate
from tests.onnx.text_models import assert_agrees_with_runtime, model, outputs_of


def checked(graph, sizes=(0, 1, 2, 3, 6)):
    """The outputs' types and the contract, both held against onnxruntime."""
    proto = model(graph)
    assert_agrees_with_runtime(proto, sizes)
    result = relsolve.onnx.infer(proto)
    return outputs_of(result), str(result.contract)


def test_relative_positions_cut_from_the_middle_of_a_table():
    """A Conformer takes `table[5 - n : 4 + n]`, whose start counts from the end once it is negative."""
    outputs, contract = checked(
        """(float[n] x, float[9] table) => (y, window) <int64[1] one = {1}, int64[1] two = {2},
                                                       int64[1] four = {4}, int64[1] five = {5}, int64[1] zero = {0}> {
            n = Shape(x)  start = Sub(five, n)  end = Add(four, n)
            window = Slice(table, start, end)
            length = Shape(window)  half = Div(length, two)  kept = Add(half, one)
            scores = Slice(window, zero, kept)
            y = Add(x, scores)
        }""",
        sizes=range(20),
    )
    assert contract == "n <= 6"
    assert outputs[0] == "float32[n]"


def test_a_bias_and_a_mask_of_another_length_leave_no_conditional():
    """Bloom's reshapes would copy a dim if `seq` were 0, which its last product rules out."""
    outputs, contract = checked(
        """(float[4, seq, keys] scores, float[total] bias, float[keys, 1] values) => (y, masked)
           <int64[1] zero = {0}, int64[1] one = {1}, int64[1] four = {4}, int64[1] rest = {-1}> {
            seq = Shape<start = 1, end = 2>(scores)  keys = Shape<start = 2>(scores)
            biased = Add(scores, bias)
            by_head = Concat<axis = 0>(one, four, seq, rest)  heads = Reshape(biased, by_head)
            mask = Slice(bias, zero, keys)  masked = Add(heads, mask)
            flat = Concat<axis = 0>(four, seq, rest)  weights = Reshape(masked, flat)
            y = MatMul(weights, values)
        }""",
        sizes=(1, 2, 3),
    )
    assert outputs == ["float32[4, seq, 1]", "float32[1, 4, seq, keys]"]
    assert "if" not in contract


def resized(scale):
    return model(f"(float[1, 3, 1, n] x) => (y) <float[4] scale = {{1, 1, 1, {scale}}}> {{ y = Resize(x, , scale) }}")


@pytest.mark.parametrize(
    ("scale", "dim"), [(0.7, "7*n//10"), (0.33333334, "n//3"), (0.6, "3*n//5"), (0.9, "9*n//10"), (1.2, "n + n//5")]
)
def test_a_scale_that_stands_for_a_fraction(scale, dim):
    assert outputs_of(relsolve.onnx.infer(resized(scale))) == [f"float32[1, 3, 1, {dim}]"]
    assert_agrees_with_runtime(resized(scale), range(4, 64))


@pytest.mark.parametrize("rounding", ["Floor", "Ceil"])
def test_a_rounded_product_is_stated_only_where_float32_gives_it(rounding):
    sizes, stated = np.arange(2**16 + 1), 0
    for factor in np.float32([*np.arange(1, 150) / 100, *np.arange(1, 40) / 21]):
        graph = f"""(float[3, 8, n] x) => (y) <float[1] factor = {{{factor:.12f}}}> {{
            n = Shape<start = 2>(x)  real = Cast<to = 1>(n)  product = Mul(real, factor)
            whole = {rounding}(product)  size = Cast<to = 7>(whole)  y = ConstantOfShape(size)
        }}"""
        (dim,) = relsolve.onnx.infer(model(graph)).types["y"].shape
        if "cast" not in str(dim):
            stated += 1
            expected = getattr(np, rounding.lower())(sizes.astype(np.float32) * factor)
            assert (evaluate(dim, {"n": sizes}) == expected).all(), factor
    assert stated > 100


@pytest.mark.parametrize(("operands", "dim"), [("zero, n, half", "2*n"), ("n, zero, back", "(2*n + 2)//3")])
def test_a_range_with_a_fractional_step(operands, dim):
    outputs, _ = checked(
        f"""(float[n] x) => (y) <float zero = {{0}}, float half = {{0.5}}, float back = {{-1.5}}> {{
            size = Size(x)  n = Cast<to = 1>(size)  y = Range({operands})
        }}"""
    )
    assert outputs == [f"float32[{dim}]"]


@pytest.mark.parametrize(
    ("positions", "contract"),
    [
        ("places = NonZero(ones)  positions = Squeeze(places, first)", "n <= 3"),
        ("positions = CumSum(ones, axis)", "n <= 2"),
        ("positions = CumSum<exclusive = 1>(ones, axis)", "n <= 3"),
        ("counts = CumSum(ones, axis)  positions = Slice(counts, first, n)", "n <= 2"),
    ],
)
def test_positions_counted_from_ones_are_bounded_by_their_table(positions, contract):
    graph = f"""(float[n] x, float[3] table) => (y) <int64[1] first = {{0}}, int64 axis = {{0}}> {{
        n = Shape(x)  ones = ConstantOfShape<value = int64[1] {{1}}>(n)
        {positions}
        y = Gather(table, positions)
    }}"""
    assert checked(graph, range(6)) == (["float32[n]"], contract)


def test_a_square_mask_has_the_length_of_the_scores():
    """CLIP's reshape counts `mask**2` elements against `seq**2`."""
    _, contract = checked(
        """(float[seq, seq] scores, float[mask, mask] bias) => (y) {
            masked = Add(scores, bias)  shape = Shape(scores)  y = Reshape<allowzero = 1>(masked, shape)
        }"""
    )
    assert "**" not in contract


@pytest.mark.parametrize("block", [2, 3])
def test_padding_for_a_dilated_convolution_is_cropped_again(block):
    """tf2onnx crops `k` elements with an end of `-k`, or of the greatest int32 where `k` is 0."""
    outputs, contract = checked(
        f"""(float[n] x) => (y)
            <int64[1] zero = {{0}}, int64[1] block = {{{block}}}, int64[1] far = {{2147483647}}> {{
            n = Shape(x)  over = Mod(n, block)  short = Sub(block, over)  k = Mod(short, block)
            pads = Concat<axis = 0>(zero, k)  padded = Pad(x, pads)
            none = Equal(k, zero)  some = Not(none)  if_none = Cast<to = 7>(none)  if_some = Cast<to = 7>(some)
            sign = Neg(if_some)  back = Mul(k, sign)  open = Mul(far, if_none)  end = Add(back, open)
            y = Slice(padded, zero, end)
        }}""",
        sizes=range(8),
    )
    assert (outputs, contract) == (["float32[n]"], "True")


@pytest.mark.parametrize(
    ("step", "also", "trips"),
    [(1, "Identity(below)", "n"), (3, "Identity(below)", "(n + 2)//3"), (1, "And(below, early)", "min(n, 4)")],
)
def test_a_while_loop_on_a_counter_has_a_known_number_of_turns(step, also, trips):
    """Keras's recurrent layers go on while `time < steps`, which tf2onnx compares as floats."""
    outputs, _ = checked(
        f"""(float[n] x) => (y) <int64 zero = {{0}}, int64 step = {{{step}}}, float four = {{4}}> {{
            size = Size(x)  steps = Cast<to = 1>(size)  first = Cast<to = 1>(zero)  go = Less(first, steps)
            last, y = Loop("", go, zero) <body = step (int64 i, bool on, int64 time) => (again, next, float item) {{
                item = Gather(x, time)  next = Add(time, step)  real = Cast<to = 1>(next)
                below = Less(real, steps)  early = Less(real, four)  again = {also}
            }}>
        }}""",
        sizes=range(9),
    )
    assert outputs == [f"float32[{trips}]"]


def test_a_loop_grows_its_first_element_by_a_plain_step():
    outputs, _ = checked(
        """(float[n] x) => (y) <int64[1] zero = {0}, int64[1] one = {1}, float[1] token = {0}> {
            n = Size(x)  first = Slice(x, zero, one)
            y = Loop(n, "", first) <body = step (int64 i, bool on, float[?] before) => (again, after) {
                again = Identity(on)  after = Concat<axis = 0>(before, token)
            }>
        }"""
    )
    assert outputs == ["float32[n + min(n, 1)]"]


def test_int32_positions_with_an_offset_are_bounded_by_their_table():
    graph = """(float[n] x, float[5] table) => (y) <int32 zero = {0}, int32 one = {1}, int32 two = {2}> {
        size = Size(x)  n = Cast<to = 6>(size)  counted = Range(zero, n, one)  positions = Add(counted, two)
        y = Gather(table, positions)
    }"""
    assert checked(graph, range(6)) == (["float32[n]"], "n <= 3")


@pytest.mark.parametrize(
    ("stored", "narrowed"), [("float16[1] stored = {16384}", "Identity"), ("float[1] stored = {2}", "Cast<to = 10>")]
)
def test_scales_that_pass_through_float16(stored, narrowed):
    """The text form gives a float16 as its bits."""
    outputs, _ = checked(
        f"""(float[n] x) => (y) <{stored}> {{
            half = {narrowed}(stored)  scale = Cast<to = 1>(half)  y = Resize(x, , scale)
        }}"""
    )
    assert outputs == ["float32[2*n]"]


def windows(back, blocks):
    """Blocks that cut an image into 2 x 2 windows and join them again, by the targets `back` and `image`."""
    nodes = [
        f"""tiles{i} = Reshape(x{i}, cut)  flat{i} = Reshape(tiles{i}, each)
            grid{i} = Reshape(flat{i}, back)  whole{i} = Reshape(grid{i}, image)  x{i + 1} = Add(x{i}, whole{i})"""
        for i in range(blocks)
    ]
    return f"""(float[b, h, w, 3] x0) => (x{blocks})
        <int64[1] two = {{2}}, int64[1] three = {{3}}, int64[1] rest = {{-1}}, int64[3] each = {{-1, 4, 3}}> {{
        b = Shape<end = 1>(x0)  h = Shape<start = 1, end = 2>(x0)  w = Shape<start = 2, end = 3>(x0)
        rows = Div(h, two)  columns = Div(w, two)
        cut = Concat<axis = 0>(b, rows, two, columns, two, three)
        back = Concat<axis = 0>({back}, rows, columns, two, two, three)  image = Concat<axis = 0>({back}, h, w, three)
        {" ".join(nodes)}
    }}"""


@pytest.mark.parametrize("batch", ["b", "rest"])
def test_windows_need_whole_tiles_however_many_blocks_there_are(batch):
    """A count of 0 windows would copy a dim, and that conditional once grew with each block."""
    checked(windows(batch, 1), sizes=(1, 2, 3, 4))
    result = relsolve.onnx.infer(model(windows(batch, 6)), assume=["h >= 1", "w >= 1"])
    assert outputs_of(result) == ["float32[b, h, w, 3]"]
    assert str(result.contract) == "(b == 0 or h % 2 == 0) and (b == 0 or w % 2 == 0)"


def test_repeats_that_are_built_by_one_hot():
    outputs, _ = checked(
        """(float[n, 1] x) => (y) <int64[1] axis = {1}, int64 rank = {2}, int64[1] one = {1}, int64[1] flat = {-1}> {
            n = Shape<end = 1>(x)  fills = Concat<axis = 0>(one, n)
            row = OneHot(axis, rank, fills)  repeats = Reshape(row, flat)  y = Tile(x, repeats)
        }"""
    )
    assert outputs == ["float32[n, n]"]


def test_a_while_loop_takes_whole_slices_up_to_its_limit():
    outputs, _ = checked(
        """(float[n] x) => (y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}> {
            n = Shape(x)  some = Less(zero, n)  go = Squeeze(some)  none = Slice(x, zero, zero)
            y, last = Loop("", go, none, zero) <body = step (int64 i, bool on, float[?] taken, int64[1] at)
                                                            => (again, more, next) {
                end = Add(at, one)  item = Slice(x, at, end)  more = Concat<axis = 0>(taken, item)
                next = Add(at, two)  below = Less(next, n)  again = Squeeze(below)
            }>
        }"""
    )
    assert outputs == ["float32[(n + 1)//2]"]
