"""Live modules as their users meet them: arguments, reports, errors, and what is left afterwards."""

import copy
import pickle
import random
import subprocess
import sys
import threading

import pytest

import relsolve.torch
from relsolve import ContractError, InputError, Reason

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402

IMAGE = {"input": "float32[batch, 3, height, width]"}


def convolutions():
    blocks = [nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4)) for _ in range(3)]
    return nn.Sequential(nn.Conv2d(3, 4, 4, 4), *blocks, nn.Dropout()).eval()


def test_the_summary_folds_blocks_that_repeat():
    assert str(relsolve.torch.infer(convolutions(), IMAGE)).splitlines()[2:7] == [
        "  layers    0          Conv2d        float32[batch, 4, height//4, width//4]",
        "            {1..3}     Sequential    float32[batch, 4, height//4, width//4]",
        "            {1..3}.0   Conv2d        float32[batch, 4, height//4, width//4]",
        "            {1..3}.1   BatchNorm2d   float32[batch, 4, height//4, width//4]",
        "            4          Dropout       float32[batch, 4, height//4, width//4]",
    ]


def test_a_notebook_gets_the_layers_as_text():
    html = relsolve.torch.infer(nn.Sequential(type("<b>", (nn.ReLU,), {})()), IMAGE)._repr_html_()
    assert "Layers" in html and "&lt;b&gt;" in html


def test_meta_weights_and_a_pickle_give_the_same_report():
    real = relsolve.torch.infer(convolutions(), IMAGE)
    assert str(relsolve.torch.infer(convolutions().to("meta"), IMAGE)) == str(real)
    assert str(pickle.loads(pickle.dumps(real))) == str(real)


def test_autocast_treats_meta_weights_as_real_ones():
    layer = nn.Linear(4, 2, device="meta")

    def forward(x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            return layer(x)

    assert str(relsolve.torch.infer(forward, {"x": "float32[n, 4]"}).types["return"]) == "bfloat16[n, 2]"


class Mismatched(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = nn.Conv1d(2, 2, 3), nn.Conv1d(2, 2, 1)

    def forward(self, x):
        a = self.left(x)
        b = self.right(x)
        return torch.cat([a, b], 1)


def test_an_error_traces_both_operands_to_their_lines():
    line = Mismatched.forward.__code__.co_firstlineno
    result = relsolve.torch.infer(Mismatched(), {"x": "float32[batch, 2, n]"})
    (error,) = result.diagnostics
    assert not result.ok and (error.span.file, error.span.line) == (__file__, line + 3)
    assert f"from conv1d `left`, test_live_modules.py:{line + 1}, axis 2" in error.message
    assert "from input `x`, axis 2" in error.message


def test_a_fault_on_every_path_is_one_error():
    linear = nn.Linear(3, 3)
    result = relsolve.torch.infer(lambda x: linear(x + 1 if x.shape[0] > 1 else x), {"x": "float32[n, 4]"})
    assert ["4 is not 3" in each.message or "3 is not 4" in each.message for each in result.diagnostics] == [True]


def test_a_module_that_always_raises_is_ill_typed():
    def forward(x):
        _batch, _channels, _length = x.shape

    (error,) = relsolve.torch.infer(forward, {"x": "float32[m, n]"}).diagnostics
    assert error.severity == "error" and "not enough values to unpack" in error.message


def test_the_contract_checks_tensors_and_the_options_work():
    contract = relsolve.torch.infer(convolutions(), IMAGE).contract
    assert contract.check({"input": torch.empty(1, 3, 8, 9)}) == {"batch": 1, "height": 8, "width": 9}
    with pytest.raises(ContractError, match="height=3 fails; 4 works"):
        contract.check({"input": torch.empty(1, 3, 3, 9)})
    fixed = relsolve.torch.infer(convolutions(), IMAGE, shapes={"input": [1, 3, 8, 12]})
    assert str(fixed.types["0"]) == "float32[1, 4, 2, 3]"
    assert [each.code for each in relsolve.torch.infer(convolutions(), IMAGE, dims={"height": 3}).diagnostics] == [
        "illegal-size"
    ]
    assert not relsolve.torch.infer(convolutions(), IMAGE, ["height >= 4"], strict=True).ok


def test_arguments_may_be_nested_values_or_integers():
    def forward(batch, steps, /, *, flip, weight):
        first, second = batch["pair"]
        return {"sum": (first @ second @ weight).flip(0) if flip else None, "steps": torch.arange(steps + 1)}

    given = {"batch": {"pair": ["float32[_, k]", "float32[k, 2]"]}, "steps": "int", "flip": True}
    result = relsolve.torch.infer(forward, given | {"weight": torch.ones(2, 5)})
    assert {name: str(result.types[name]) for name in result.outputs} == {
        "return.sum": "float32[batch_pair_0_0, 5]",
        "return.steps": "int64[steps + 1]",
    }
    feeds = {"batch": {"pair": [torch.ones(3, 4), torch.ones(4, 2)]}, "steps": 7}
    assert result.contract.check(feeds) == {"batch_pair_0_0": 3, "k": 4, "steps": 7}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (None, "give the arguments by name"),
        ({"x": "float32[n]"}, "input"),
        ({}, "no type or value is given for the argument `input`"),
        ({"input": iter(())}, "iterator"),
        ({"input": "float32[n"}, "input `input`"),
        ({"input": "float32[...]"}, "not a type with a rank"),
    ],
)
def test_bad_arguments(inputs, message):
    with pytest.raises(InputError, match=message):
        relsolve.torch.infer(nn.ReLU(), inputs)


class Restless(nn.Module):
    calls = 0

    def __init__(self):
        super().__init__()
        self.norm, self.history = nn.BatchNorm1d(2), []
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x):
        type(self).calls += 1
        self.history.append(len(x))
        self.last = x
        self.total += nn.functional.dropout(self.norm(x)).sum(0) + torch.rand(2)
        self.register_buffer("late", x)
        self.eval().requires_grad_(False)
        if x.shape[0] == 5:
            raise KeyboardInterrupt
        return x


def test_nothing_is_left_changed_even_by_an_interrupt():
    module = Restless()
    state, names, seeds = (
        copy.deepcopy(module.state_dict()),
        set(vars(module)),
        (torch.get_rng_state(), random.getstate()),
    )
    originals = nn.Module.__call__, torch.tensor, torch.cond, set(globals())
    assert relsolve.torch.infer(module, {"x": "float32[n, 2]"}, ["n != 5"]).contract.complete
    with pytest.raises(KeyboardInterrupt):
        relsolve.torch.infer(module, {"x": "float32[n, 2]"})
    assert all(torch.equal(each, state[name]) for name, each in module.state_dict().items())
    assert (set(vars(module)), module.history, Restless.calls, module.norm.training) == (names, [], 0, True)
    assert (nn.Module.__call__, torch.tensor, torch.cond, set(globals())) == originals
    assert torch.equal(torch.get_rng_state(), seeds[0]) and random.getstate() == seeds[1]
    assert (
        torch.is_grad_enabled()
        and module.norm.weight.requires_grad
        and module(torch.ones(3, 2, requires_grad=True)).requires_grad
    )


def test_a_lazy_module_is_inferred_and_stays_lazy():
    module = nn.Sequential(nn.LazyConv2d(4, 3), nn.LazyBatchNorm2d()).eval()
    assert str(relsolve.torch.infer(module, IMAGE).types["1"]) == "float32[batch, 4, height - 2, width - 2]"
    assert module[0].has_uninitialized_params() and module(torch.ones(1, 5, 3, 3)).shape == (1, 4, 1, 1)


def test_another_thread_runs_its_models_meanwhile():
    found = []

    def forward(x):
        thread = threading.Thread(target=lambda: found.append(nn.ReLU()(torch.tensor([-1, 2])).tolist()))
        thread.start()
        thread.join()
        assert found.pop() == [0, 2]
        return x

    assert relsolve.torch.infer(forward, {"x": "float32[n]"}).contract.complete


def test_operators_without_a_rule():
    library = torch.library.Library("relsolve_tests", "FRAGMENT")
    library.define("doubled(Tensor x) -> Tensor")
    library.define("mystery(Tensor x) -> Tensor")
    torch.library.register_fake("relsolve_tests::doubled", lambda x: x.new_empty(2 * x.shape[0]), lib=library)
    library.impl("mystery", lambda x: x.new_empty(3, 3, dtype=torch.int32), "Meta")
    operators = torch.ops.relsolve_tests
    result = relsolve.torch.infer(lambda x: (operators.doubled(x), operators.mystery(x).sum(1)), {"x": "float32[n]"})
    assert [str(result.types[name]) for name in result.outputs] == ["float32[2*n]", "int64[mystery_0]"]
    assert [each.reason for each in result.contract.gaps] == [Reason.UNKNOWN_OPERATOR]


@pytest.mark.parametrize(("size", "kind"), [(lambda x: x.sum().item(), "data"), (lambda x: len(x) ** 0.5, "shortfall")])
def test_a_gap_says_whether_data_decide(size, kind):
    result = relsolve.torch.infer(lambda x: x.view(int(size(x)), -1), {"x": "int64[n]"})
    assert {str(each.kind) for each in result.contract.gaps} == {kind}


def test_the_item_of_a_weight_is_any_number():
    scale = nn.Parameter(torch.ones(()))
    result = relsolve.torch.infer(lambda x: x * (scale.item() + 1), {"x": "int64[n]"})
    assert (str(result.types["return"]), result.contract.complete) == ("float32[n]", True)
    assert "item" not in vars(torch.Tensor)


def test_importing_the_front_end_does_not_import_torch():
    script = "import sys, relsolve.torch; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
