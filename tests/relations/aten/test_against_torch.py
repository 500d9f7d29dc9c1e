"""The `aten` dialect against torch itself. `benchmarks/torch_opinfo.py` does the same for all of torch's samples."""

import collections
import random

import pytest

torch = pytest.importorskip("torch")

from torch import nn, ones  # noqa: E402
from torch.nn import functional as F  # noqa: E402
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence  # noqa: E402

from relsolve import find_relation  # noqa: E402
from tests.oracles.aten.agreement import calls_of, core_operators, faults, generalised  # noqa: E402
from tests.oracles.aten.memory_order import layout_faults  # noqa: E402

aten = torch.ops.aten
IMAGE, MATRIX, ROWS = ones(2, 4, 6, 7), ones(5, 6), torch.tensor([0, 4, 2])
HEADS, ALL = ones(2, 4, 5, 8), [True] * 3

PROGRAMS = {
    "arithmetic": lambda: (MATRIX + ones(6), MATRIX.int() / 2, MATRIX.clone().mul_(ones(5, 1)), ROWS // 2, ROWS > 1),
    "choices": lambda: (torch.where(MATRIX > 0, 1, ones(6)), MATRIX.masked_fill(ones(6) > 0, 0), ROWS.clamp(1, 3)),
    "creation": lambda: (torch.arange(1, 7, 2), MATRIX.new_ones(3, 4), torch.full((3,), 2), torch.linspace(0, 1, 5)),
    "views": lambda: (
        IMAGE.view(2, -1, 7),
        IMAGE.flatten(1),
        MATRIX.unflatten(1, (2, -1)),
        MATRIX.t(),
        IMAGE.squeeze(),
    ),
    "copies": lambda: (ones(5, 1).expand(2, -1, 3), ROWS.repeat(2, 3), ROWS.flip(0), ROWS.repeat_interleave(2)),
    "joins": lambda: (
        torch.cat([MATRIX, ones(0), ones(2, 6)]),
        torch.stack([ROWS, ROWS], 1),
        torch.meshgrid(ROWS, ROWS, indexing="xy"),
    ),
    "pieces": lambda: (
        MATRIX.split(4, 1),
        MATRIX.chunk(3),
        MATRIX.unbind(),
        MATRIX.tensor_split(4),
        MATRIX.narrow(1, -4, 3),
    ),
    "indexing": lambda: (
        MATRIX[1:-1, 2],
        MATRIX[ROWS],
        IMAGE[ROWS // 4, :, ROWS],
        MATRIX[MATRIX > 0],
        F.embedding(ROWS, MATRIX),
    ),
    "scatters": lambda: (
        MATRIX.gather(0, ROWS[None]),
        MATRIX.scatter(1, ROWS[None], MATRIX),
        MATRIX.index_add(0, ROWS, ones(3, 6)),
    ),
    "products": lambda: (
        IMAGE @ ones(7, 3),
        F.linear(IMAGE, ones(3, 7), ones(3)),
        torch.einsum("...ij,kj->ik", IMAGE, ones(3, 7)),
    ),
    "attention": lambda: (
        F.scaled_dot_product_attention(HEADS, HEADS.clone(), HEADS.clone(), ones(2, 1, 5, 5)),
        F.scaled_dot_product_attention(HEADS, ones(2, 2, 3, 8), ones(2, 2, 3, 6), enable_gqa=True),
    ),
    "convolutions": lambda: (
        F.conv2d(IMAGE, ones(6, 2, 3, 3), ones(6), 2, 2, groups=2),
        F.conv_transpose2d(IMAGE, ones(4, 3, 3, 3), None, 2, 1, 1),
    ),
    "pools": lambda: (
        F.max_pool2d(IMAGE, 3, 2, 1, ceil_mode=True),
        F.avg_pool2d(IMAGE, 2),
        F.adaptive_avg_pool2d(IMAGE, 3),
    ),
    "pads": lambda: [F.pad(IMAGE, (2, -1, 0, 3), mode) for mode in ("constant", "reflect", "replicate", "circular")],
    "resampling": lambda: (
        F.interpolate(IMAGE, scale_factor=0.7),
        F.pixel_shuffle(IMAGE, 2),
        F.unfold(IMAGE, 3, stride=2),
    ),
    "norms": lambda: (
        F.layer_norm(IMAGE, (7,), ones(7)),
        F.group_norm(IMAGE, 2),
        F.batch_norm(IMAGE, ones(4), ones(4)),
    ),
    "reductions": lambda: (
        IMAGE.mean((1, 2)),
        ROWS.sum(),
        MATRIX.max(1),
        MATRIX.argmin(),
        ROWS.cumsum(0),
        MATRIX.topk(3),
    ),
    "data": lambda: (ROWS.nonzero(), ROWS.unique(return_counts=True), F.one_hot(ROWS), ROWS[1].item()),
    "spectra": lambda: (torch.stft(ones(2, 20), 8, window=ones(8), return_complex=True), torch.fft.irfft2(IMAGE)),
    "losses": lambda: (F.cross_entropy(ones(3, 5), ROWS), F.mse_loss(MATRIX, ones(5, 6), reduction="none")),
}

# Given operands that disagree, these may read past their ends; so they are tried only as they are.
UNCHECKED = {
    "lstm": lambda: nn.LSTM(7, 4, 2, batch_first=True, bidirectional=True, proj_size=3)(ones(2, 5, 7)),
    "gru": lambda: (nn.GRU(7, 4)(ones(2, 5, 7)), nn.GRUCell(6, 3)(MATRIX), nn.LSTMCell(6, 3)(MATRIX)),
    "packed": lambda: pad_packed_sequence(
        nn.LSTM(7, 4)(pack_padded_sequence(ones(5, 2, 7), [4, 2]))[0], total_length=5
    ),
    "fused": lambda: torch.no_grad()(nn.TransformerEncoderLayer(8, 2, 4, batch_first=True).eval())(ones(2, 3, 8)),
    "quantised": lambda: torch.fake_quantize_per_channel_affine(MATRIX, ones(6), ones(6).int(), 1, 0, 9),
    "batch statistics": lambda: aten._native_batch_norm_legit_functional(
        IMAGE, None, None, ones(4), ones(4), True, 0.1, 1
    ),
    "gradients": lambda: (
        aten.avg_pool2d_backward(ones(2, 4, 3, 3), IMAGE, [2, 2], [2, 2], [0, 0], False, True, None),
        aten.embedding_dense_backward(ones(3, 6), ROWS, 5, -1, False),
        aten.convolution_backward(ones(2, 3, 6, 7), IMAGE, ones(3, 4, 1, 1), [3], [1], [0], [1], False, [0], 1, ALL),
        aten.native_layer_norm_backward(MATRIX, MATRIX, [6], ones(5, 1), ones(5, 1), ones(6), ones(6), ALL),
        aten.native_group_norm_backward(IMAGE, IMAGE, ones(2, 2), ones(2, 2), ones(4), 2, 4, 42, 2, ALL),
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PROGRAMS | UNCHECKED)
def test_types_and_contracts_are_torchs(name):
    program, choose, tally = (PROGRAMS | UNCHECKED)[name], random.Random(0).choice, collections.Counter()
    program()
    found = []
    for example in calls_of(program):
        variants = [each for _ in range(3) for each in generalised(example, choose)] if name in PROGRAMS else []
        for checked, sizes in [(example, (0,)), *variants]:
            found += faults(checked, tally, sizes)
    assert not found, "\n".join(map(str, found))
    assert tally["runs"] and set(tally) <= {"runs", "raises", "raises within a gap"}, tally


REARRANGING = {
    "masks": lambda: MATRIX.masked_fill(ones(6) > 0, 0),
    "repeats": lambda: (torch.broadcast_tensors(MATRIX, ones(6)), torch.meshgrid(ROWS, ones(4).long(), indexing="xy")),
    "turns": lambda: (IMAGE.rot90(1, (2, 3)), MATRIX.unsafe_chunk(2, 1), IMAGE.movedim(1, -1)),
    "sequences": lambda: (F.conv1d(IMAGE[0], ones(2, 6, 3)), nn.GRU(7, 4, batch_first=True)(IMAGE[0])),
}


@pytest.mark.filterwarnings("ignore")
def test_layouts_are_torchs():
    tally, choose = collections.Counter(), random.Random(0)
    examples = [each for program in (PROGRAMS | REARRANGING).values() for each in calls_of(program)]
    assert [fault for each in examples * 3 for fault in layout_faults(each, tally, choose)] == []
    assert tally["stated"] > tally["unknown"]


EMPTY, FLAGS = ones(0, 0), ones(5, 6).bool()
EDGES = {
    "dtypes of empty operands": lambda: (EMPTY.int() @ ones(5, 0, 0), EMPTY.bool().softmax(1)),
    "shapes of empty operands": lambda: (torch.cholesky(ones(5, 0)), ROWS[:0].bincount(ones(4))),
    "probabilities that broadcast": lambda: aten.binary_cross_entropy(ones(1, 6), MATRIX),
    "an empty transposed convolution": lambda: F.conv_transpose1d(ones(0, 2, 0), ones(2, 2, 4), None, 2, 1),
    "a wider window": lambda: torch.istft(ones(5, 4).cfloat(), 8, window=ones(8).double()),
    "a difference of booleans": lambda: F.l1_loss(MATRIX, FLAGS),
    "the greatest booleans": lambda: FLAGS.topk(2),
    "close in two dtypes": lambda: MATRIX.isclose(MATRIX.double()),
    "a narrow inverse": lambda: torch.linalg.inv_ex(ones(3, 3).bfloat16()),
    "an `out` of another dtype": lambda: torch.amax(MATRIX, 0, out=ones(6).int()),
    "a range that ends early": lambda: ones(3).uniform_(3, 1),
    "a range past the dtype": lambda: torch.randint_like(FLAGS, 10),
    "a negative deviation": lambda: ones(3).normal_(0, -1),
    "a class past the last": lambda: F.cross_entropy(ones(3, 4), ROWS),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EDGES)
def test_what_torch_overlooks_is_admitted_and_what_it_refuses_is_not(name):
    tally = collections.Counter()
    assert [fault for example in calls_of(EDGES[name]) for fault in faults(example, tally)] == []
    assert tally["runs"] or tally["raises"]


def test_every_core_operator_has_a_rule():
    assert [name for name in core_operators() if not find_relation(f"aten.{name}")] == []
