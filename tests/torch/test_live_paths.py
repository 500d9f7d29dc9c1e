"""Python that branches on sizes, or needs their values. Each program is held against real runs on a grid of sizes."""

import collections
import functools
import itertools
import math
import random
from dataclasses import dataclass

import pytest

import relsolve.torch

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.nn import functional as F  # noqa: E402

from tests.oracles import random_modules  # noqa: E402
from tests.oracles.torch_runs import disagreements  # noqa: E402

MATRIX = {"x": "float32[m, n]"}


class Layer(nn.Module):
    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, x, *more):
        return self.function(self, x, *more)


def inferred(program, inputs=MATRIX, sizes=range(7), **options):
    """`program` makes the module anew, since a real run may change it."""
    result = relsolve.torch.infer(program(), inputs, **options)
    grid = [dict(zip("mn", each, strict=True)) for each in itertools.product(sizes, repeat=2)]
    assert list(disagreements(result, program, inputs, grid)) == []
    return result


def outputs(result):
    return ", ".join([str(result.types[name]) for name in result.outputs])


def padded(x):
    return F.pad(x, (0, 4 - x.shape[1] % 4)) if x.shape[1] % 4 else x


def refusing(x):
    if x.shape[0] > x.shape[1]:
        raise ValueError(f"{x.shape} is too tall")
    assert x.shape[1] != 3
    return x


def falling_back(x):
    try:
        return x.view(x.shape[0], 2, x.shape[1] // 2).sum(1)
    except RuntimeError:
        return x


def unpacking(x):
    a, b = x[:2]
    return a + b


def overwritten(x):
    index = torch.zeros(2, dtype=torch.int64)
    index[1:].add_(3)
    return x[:, :1] if index.sum() > 0 else x[:, :1] * 2


def in_place(x):
    x.unsqueeze_(0).transpose_(0, 2)
    return x


def incremented(x):
    x[:, 0] += 1
    return x


def padded_thrice(x):
    def strided(layer, x):
        if left := x.shape[1] % layer.stride:
            x = F.pad(x, (0, layer.stride - left))
        return x[:, : x.shape[1] // layer.stride]

    for stride in (2, 2, 3):
        x = Layer(strided, stride=stride)(x)
    return x


def relative_buckets(x):
    distance = (torch.arange(x.shape[1])[:, None] - torch.arange(x.shape[1])).abs()
    far = 2 + (torch.log(distance.float() / 2) / math.log(8) * 2).long()
    return torch.ones(4)[torch.where(distance < 2, distance, far.clamp(max=3))]


EXACT = {
    "padding if needed, in each layer": (padded_thrice, "float32[m, (n + 11)//12]", "True"),
    "indices from a Python float": (
        lambda x: x[(torch.arange(x.shape[1]) * 0.5).long(), 0],
        "float32[n]",
        "n >= 1 and n <= 2*m",
    ),
    "buckets of relative positions": (relative_buckets, "float32[n, n]", "True"),
    "padding if needed": (padded, "float32[m, 4*((n + 3)//4)]", "True"),
    "the builtin min": (lambda x: x[: min(x.shape), 0], "float32[min(m, n)]", "n >= 1"),
    "a side that raises": (refusing, "float32[m, n]", "m <= n and n != 3"),
    "a side that fails": (lambda x: x[:, 5] if x.shape[1] > 2 else x[:, 0], "float32[m]", "1 <= n <= 2 or n >= 6"),
    "a failure that is caught": (falling_back, "float32[m, n//2 if m == 0 or n % 2 == 0 else n]", "True"),
    "a size is an int": (lambda x: x.t() if isinstance(x.size(0), int) else x, "float32[n, m]", "True"),
    "int of a float": (lambda x: x[: int(x.shape[0] * 0.75)], "float32[3*m//4, n]", "True"),
    "ceil": (lambda x: x.new_ones(math.ceil(x.shape[1] / 3)), "float32[(n + 2)//3]", "True"),
    "len": (lambda x: torch.arange(len(x)), "int64[m]", "True"),
    "a scale": (lambda x: x / math.sqrt(x.size(-1) + 1) * float(x.size(0)) ** -0.0, "float32[m, n]", "True"),
    "a tensor of sizes": (lambda x: x.new_ones(torch.tensor(x.shape).flip(0).tolist()), "float32[n, m]", "True"),
    "a window of the whole": (lambda x: F.avg_pool2d(x[None], x.shape), "float32[1, 1, 1]", "m >= 1 and n >= 1"),
    "a size as an index": (lambda x: x[:, x.shape[0]], "float32[m]", "m < n"),
    "division by a size": (lambda x: x.new_ones(12 // x.shape[0]), "float32[12//m]", "m >= 1"),
    "a ratio": (
        lambda x: x[:, 2] if x.shape[0] / x.shape[1] > 2 else x[:, 0],
        "float32[m]",
        "n >= 3 or (n >= 1 and m <= 2*n)",
    ),
    "unpacking": (unpacking, "float32[n]", "m >= 2"),
    "a short loop": (lambda x: sum([x[:, i] for i in range(min(x.shape[1], 3))], x.sum(1)), "float32[m]", "True"),
    "a write through a view": (overwritten, "float32[m, min(n, 1)]", "True"),
    "shapes changed in place": (in_place, "float32[n, m, 1]", "True"),
    "a view of a transpose": (lambda x: x.t().view(-1), "float32[m*n]", "m <= 1 or n <= 1"),
    "a view of a copy": (lambda x: x.t().contiguous().view(-1), "float32[m*n]", "True"),
    "a view of a slice": (lambda x: x[:, :2].view(-1), "float32[m*min(n, 2)]", "m <= 1 or n <= 2"),
    "a view of a filled transpose": (lambda x: x.t().masked_fill(x.t() > 0, 1).view(-1), "float32[m*n]", "True"),
    "a write to an expanded tensor": (lambda x: x.sum(0).expand_as(x).add_(x), "float32[m, n]", "m <= 1 or n == 0"),
    "an addition to a column": (incremented, "float32[m, n]", "n >= 1"),
    "the side of a square": (lambda x: x.new_ones(int((x.shape[0] ** 2) ** 0.5)), "float32[m]", "True"),
    "a tensor as a slice's end": (lambda x: x[: torch.tensor(x.shape[1])], "float32[min(m, n), n]", "True"),
    "a dataclass": (lambda x: [Cache(x.t())], "float32[n, m]", "True"),
    "a branch on data": (lambda x: x[:, 1] if x.sum() > 0 else x[:, 1] * 2, "float32[m]", "n >= 2"),
}


@pytest.mark.parametrize(("function", "output", "contract"), EXACT.values(), ids=EXACT)
def test_exact(function, output, contract):
    result = inferred(lambda: function)
    assert outputs(result) == output
    assert result.contract.complete, result
    claim = f"(({result.contract}) and ({contract})) or not (({result.contract}) or ({contract}))"
    assert relsolve.prove(claim), result.contract


FILLS = {
    "fill_": lambda x, value: x.clone().fill_(value),
    "full_like": torch.full_like,
    "masked_fill": lambda x, value: x.masked_fill(x > 1, value),
    "clamp": lambda x, value: x.clamp(min=value),
    "where": lambda x, value: torch.where(x > 1, x, value),
    "index_fill": lambda x, value: x.index_fill(0, torch.arange(len(x)), value),
    "scatter": lambda x, value: x.scatter(0, torch.arange(len(x)), value),
    "pad": lambda x, value: F.pad(x, (0, len(x) - 1), value=value),
    "hardtanh": lambda x, value: F.hardtanh(x, -abs(value), abs(value)),
    "alpha": lambda x, value: x.sub(x, alpha=value),
    "threshold": lambda x, value: F.threshold(x, 0, value),
}
EDGES = {"float16": [-1e9, 65504, -math.inf], "bfloat16": [3.4e38], "int8": [127, 127.5, 128], "uint8": [-255, -1.0]}


@pytest.mark.parametrize("fill", FILLS.values(), ids=FILLS)
def test_a_number_must_fit_the_dtype_that_it_fills(fill):
    for dtype, values in EDGES.items():
        for value in values:
            program = functools.partial(lambda value, x: fill(x, value), value)
            assert inferred(lambda program=program: program, {"x": f"{dtype}[n]"}, range(3)).contract.gaps == []


@pytest.mark.parametrize("seed", range(9))
def test_random_programs(seed):
    assert list(random_modules.faults(seed, collections.Counter())) == []


def test_paths_add_up_across_layers():
    def widened(layer, x):
        return F.pad(x, (1, 0) if x.shape[0] % layer.modulus else (0, 1))

    layers = [Layer(widened, modulus=modulus) for modulus in range(2, 22)]
    result = inferred(lambda: nn.Sequential(*layers), {"input": "float32[m, n]"}, [0, 6, 25])
    assert (outputs(result), result.contract.complete) == ("float32[m, n + 20]", True)


def test_state_that_a_layer_keeps_is_merged():
    def narrow(layer, x):
        if x.shape[1] < layer.window:
            layer.window = x.shape[1]
        return x

    def program():
        return Layer(lambda top, x: top.inner(x).new_ones(top.inner.window), inner=Layer(narrow, window=4))

    assert outputs(inferred(program)) == "float32[min(n, 4)]"


@dataclass(slots=True)
class Cache:
    keys: object = None


def test_a_cache_and_a_hook_see_one_run_of_a_layer():
    def extend(layer, x, cache):
        cache.keys = torch.cat([cache.keys, padded(x)], 1)
        return x

    def forward(top, x):
        cache, seen = Cache(x), []
        with top.inner.leaf.register_forward_hook(lambda *args: seen.append(args[2])):
            top.inner(x, cache)
        return cache.keys, torch.stack(seen)

    def program():
        return Layer(forward, inner=Layer(lambda own, x, cache: extend(own, own.leaf(x), cache), leaf=nn.ReLU()))

    assert outputs(inferred(program)) == "float32[m, n + 4*((n + 3)//4)], float32[1, m, n]"


def test_results_that_cannot_be_merged_branch_the_caller():
    def program():
        return Layer(lambda top, x: top.inner(x).reshape(x.shape), inner=Layer(lambda _, x: x.squeeze()))

    result = inferred(program)
    assert (outputs(result), str(result.types["inner"])) == ("float32[m, n]", "float32[...]")
    assert result.contract.complete


def test_a_layer_that_may_be_called_twice():
    def forward(top, x):
        if x.shape[0] > 2:
            top.inner(x.t())
        return top.inner(x)

    result = inferred(lambda: Layer(forward, inner=nn.ReLU()))
    assert str(result.types["inner"]) == "float32[m if m <= 2 else n, n if m <= 2 else m]"
    assert str(result.types["inner#2"]) == "float32[m, n]"


def test_a_caller_catches_what_a_layer_raises():
    def forward(top, x):
        try:
            return top.inner(x)
        except ValueError:
            return x.t()

    result = inferred(lambda: Layer(forward, inner=Layer(lambda _, x: refusing(x))))
    assert result.contract.complete and result.contract.holds({"m": 5, "n": 3})


def shifted(x):
    x[:, 1:] = x[:, :-1]
    return x


def attending():
    attention = nn.MultiheadAttention(4, 2, batch_first=True).eval()

    def forward(top, x):
        tokens = x[..., None].repeat(1, 1, 4)
        return top.inner(tokens, tokens, tokens, need_weights=False)[0].view(-1, 4)

    return Layer(forward, inner=attention)


@pytest.mark.parametrize("program", [lambda: shifted, attending], ids=["an overlap", "a kernel's strides"])
def test_what_memory_decides_is_a_gap(program):
    contract = inferred(program, sizes=range(1, 4)).contract
    assert (str(contract), contract.complete) == ("True", False)


def test_a_branch_on_data_that_raises_is_a_gap_of_that_kind():
    result = inferred(lambda: lambda x: torch.distributions.Normal(x, x).rsample())
    assert [gap.kind for gap in result.contract.gaps] == ["data"]


def exactly_an_int(x):
    assert type(x.shape[0]).__name__ == "int"
    return x


def many_branches(x):
    for _ in range(9):
        x = x + 1 if x.sum() > 0 else x
    return x


LOST = {
    "a loop over a size": lambda x: torch.stack([x[0]] + [x[i] for i in range(x.shape[0])]),
    "a size as a key": lambda x: x.t() if x.shape[0] in {2, 3} else x,
    "a size's own numel": lambda x: x.new_ones(x.shape.numel()),
    "memory": lambda x: torch.from_numpy(x.numpy().T),
    "on one side only": lambda x: x if x.shape[0] != 3 else torch.from_numpy(x.numpy().T),
    "an exception that only we cause": exactly_an_int,
    "too many paths": many_branches,
    "a rank that the facts can't settle": lambda x: x[: round(x.shape[0] / 2)].squeeze(0),
    "Python's random numbers": lambda x: x.t() if random.random() < 0.5 else x,
}


@pytest.mark.parametrize("function", LOST.values(), ids=LOST)
def test_what_cannot_be_followed_is_a_gap_and_has_no_type(function):
    result = inferred(lambda: function, sizes=range(4))
    assert result.ok and not result.contract.complete
    assert outputs(result) == "_"
    assert [each.code for each in result.diagnostics][:1] == ["not-followed"]


def test_layers_before_a_lost_path_keep_their_types():
    looping = Layer(lambda _, x: LOST["a loop over a size"](x))
    result = inferred(lambda: nn.Sequential(nn.ReLU(), looping, nn.ReLU()), {"input": "float32[m, n]"})
    assert [str(result.types[name]) for name in "012"] == ["float32[m, n]", "_", "_"]


def test_a_fixed_or_bounded_dim_lets_a_loop_be_followed():
    function = LOST["a loop over a size"]
    assert outputs(relsolve.torch.infer(function, MATRIX, dims={"m": 3})) == "float32[4, n]"
    assert outputs(relsolve.torch.infer(function, MATRIX, ["m <= 5"])) == "float32[m + 1, n]"


@functools.lru_cache
def table(length):
    return torch.ones(length)


def test_a_functions_cache_neither_stops_nor_keeps_anything():
    result = relsolve.torch.infer(lambda x: x * table(x.shape[1]) * table(1), MATRIX)
    assert (outputs(result), table.cache_info().currsize) == ("float32[m, n]", 0)
