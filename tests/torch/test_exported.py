"""Live `ExportedProgram`s, with what the recorded files lack."""

import itertools

import pytest

import relsolve.torch
from relsolve import Reason
from relsolve.solver.relation import relation_names
from relsolve.torch.saved.writes import MAY_ALIAS

torch = pytest.importorskip("torch")

from tests.oracles.torch_runs import real_run  # noqa: E402

AUTO = torch.export.Dim.AUTO


def exported(forward, *arguments, dynamic):
    module = type("Module", (torch.nn.Module,), {"forward": forward})()
    return relsolve.torch.infer(torch.export.export(module, arguments, dynamic_shapes=dynamic))


def output(result):
    return str(result.types[result.outputs[0]])


def test_guards_find_inputs_inside_dicts_and_lists():
    def forward(self, batch, mode):
        first, second = batch["pair"]
        return first + second[0] if second.shape[1] > 4 and mode == "add" else first

    pair = [torch.ones(6), torch.ones(3, 6)]
    result = exported(forward, {"pair": pair}, "add", dynamic=({"pair": [{0: AUTO}, {1: AUTO}]}, None))
    assert (str(result.guards), result.contract.gaps) == ("batch_pair_0_0 >= 5", [])


def test_an_integer_argument_is_a_dim():
    result = exported(lambda self, x, n: x.new_zeros(2 * n), torch.ones(3), 5, dynamic=(None, AUTO))
    assert output(result) == "float32[2*n]"
    assert result.contract.check({"x": torch.ones(3), "n": 4}) == {"n": 4}


def in_a_region(positions):
    view = positions.view(-1)
    with torch.no_grad():
        view.zero_()
        return positions + 0


def in_nested_regions(positions):
    view = positions.view(-1)
    with torch.no_grad(), torch.autocast("cpu"):
        view.zero_()


WRITES = {
    "through a slice": lambda positions: [positions[1:].zero_(), positions][1],
    "through a list's view": lambda positions: [torch.atleast_2d(positions + 0, positions)[1].zero_(), positions][1],
    "by an unknown operator": lambda positions: torch._foreach_zero_([positions + 0, positions]) and positions,
    "to another operand of a region": in_a_region,
    "in nested regions": lambda positions: in_nested_regions(positions) or positions,
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_is_not_missed(write):
    def forward(self, table, x):
        return table[write(torch.arange(x.shape[0]))]

    assert forward(None, torch.ones(4, 2), torch.ones(9)).shape == (9, 2)
    result = exported(forward, torch.ones(4, 2), torch.ones(3), dynamic=(None, {0: AUTO}))
    assert result.operators.holds({"x_0": 9})


def test_each_operator_whose_schema_gives_a_view_is_known_to():
    packets = [getattr(torch.ops.aten, name.removeprefix("aten."), None) for name in relation_names("aten")]
    schemas = [getattr(packet, overload)._schema for packet in filter(None, packets) for overload in packet.overloads()]
    views = [each for each in schemas if any(a.alias_info and not a.alias_info.is_write for a in each.arguments)]
    assert {each.name.removeprefix("aten::") for each in views} - MAY_ALIAS == set()


def test_a_result_has_the_dtype_of_out():
    def forward(self, x):
        return torch.add(x, x, out=x.double())

    assert output(exported(forward, torch.ones(3), dynamic=({0: AUTO},))) == "float64[x_0]"
    assert output(relsolve.torch.infer(forward, {"self": None, "x": "float32[n]"})) == "float64[n]"


@pytest.mark.parametrize(
    ("forward", "contract"),
    [
        (lambda self, x: x * (1 / (x.shape[0] - 3)), "x_0 != 3"),
        (lambda self, x: torch.empty(6).bernoulli_(x), "x_0 in (1, 6)"),
    ],
    ids=["a divisor", "probabilities"],
)
def test_an_operand_that_shapes_no_result_is_still_checked(forward, contract):
    assert str(exported(forward, torch.ones(6), dynamic=({0: AUTO},)).operators) == contract


def test_a_squeeze_is_typed_on_the_traced_side_and_shuts_out_nothing():
    result = exported(lambda self, x, y: x.squeeze(0) @ y, torch.ones(3, 4), torch.ones(4), dynamic=({0: AUTO}, None))
    assert output(result) == "float32[x_0]"
    assert (result.operators.holds({"x_0": 1}), result.contract.holds({"x_0": 1})) == (True, False)


def test_the_traced_side_of_a_squeeze_is_known_from_the_example():
    def forward(self, x):
        return torch.nn.functional.avg_pool2d(x[None], (1, 4))[0].squeeze(1)

    result = exported(forward, torch.ones(3, 5), dynamic=({1: AUTO},))
    assert (output(result), str(result.contract)) == ("float32[3]", "x_1 >= 4 and x_1 <= 7")


VIEWS_OF = {
    "a slice": (lambda x: x[:, :4], torch.ones(2, 3, 5)),
    "a transpose": (lambda x: x.transpose(0, 1), torch.ones(1, 3, 5)),
    "what is computed from one": (lambda x: x.transpose(0, 1).sin().add_(1), torch.ones(1, 3, 5)),
    "a copy": (lambda x: x.transpose(0, 1).contiguous(), torch.ones(2, 3, 5)),
}


@pytest.mark.parametrize(("operand", "example"), VIEWS_OF.values(), ids=VIEWS_OF)
def test_a_view_needs_strides_that_allow_it(operand, example):
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, x: operand(x).view(-1)})()
    program = torch.export.export(module, (example,), dynamic_shapes=({0: AUTO, 1: AUTO},))
    needs = relsolve.torch.infer(program, {"x": "float32[b, n, 5]"}).operators
    for b, n in itertools.product(range(3), range(7)):
        runs = real_run(module, {"x": torch.ones(b, n, 5)}) is not None
        assert needs.holds({"b": b, "n": n}) == runs or not (runs or needs.complete), (b, n)


@pytest.mark.parametrize(("source", "is_complete"), [(lambda x: x[:-1], False), (lambda x: x[1:].add_(1), True)])
def test_a_write_from_the_same_memory_may_overlap(source, is_complete):
    result = exported(lambda self, x: x[1:].copy_(source(x)), torch.ones(4, 2), dynamic=({0: AUTO},))
    assert result.operators.complete is is_complete


def test_an_unknown_operator_gives_its_traced_type_but_no_requirement():
    @torch.library.custom_op("acme::doubled", mutates_args=())
    def doubled(x: torch.Tensor) -> torch.Tensor:
        return torch.cat([x, x])

    doubled.register_fake(lambda x: x.new_empty(2 * x.shape[0]))
    result = exported(lambda self, x: doubled(x).view(-1, 4), torch.ones(8), dynamic=({0: AUTO},))
    assert output(result) == "float32[x_0//2, 4]"
    assert result.operators.requires == []
    assert result.operators.gaps[0].reason is Reason.UNKNOWN_OPERATOR


@pytest.mark.parametrize("name", ["pinv", "svd", "svdvals", "eigh", "eigvalsh"])
def test_a_factorisation_may_fail_on_its_data(name):
    with pytest.raises(torch.linalg.LinAlgError):
        getattr(torch.linalg, name)(torch.full((3, 3), torch.nan))
    result = relsolve.torch.infer(lambda x: getattr(torch.linalg, name)(x), {"x": "float32[n, n]"})
    assert [gap.kind for gap in result.contract.gaps] == ["data"]
