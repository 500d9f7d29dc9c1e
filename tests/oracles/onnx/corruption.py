"""Seeded damage to valid models, and the check that relsolve survives it."""

import random
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from onnx import AttributeProto, ModelProto, TensorProto, defs, helper, numpy_helper, parser
from onnx.backend.test.loader import load_model_tests

import relsolve.onnx
from relsolve import InputError
from relsolve.onnx.structure import subgraphs
from tests.onnx import microsoft_rows, standard_rows
from tests.onnx.operator_tables import rows
from tests.onnx.test_node_cases import prepared
from tests.oracles.onnx.random_graphs import random_graph

_DATA = Path(__file__).parents[2] / "data"
_INTEGERS = (0, 1, -1, 2, -2, 3, 5, -7, 100, 1025, 2**31 - 1, -(2**31), 2**40, 2**62, 2**63 - 1, -(2**63))
_FLOATS = (0.0, -1.0, 0.5, 1e-30, 3e38, float("inf"), float("nan"))
_TEXTS = ("", "x", "a b", "\n", "-1", "1//0", "a**999999", "(" * 300, "2**63", "\0", "é")
_MARK = "~~~~"  # replaced in the file by bytes that are not UTF-8


@cache
def recorded_models():
    cases = [parser.parse_model(path.read_text()) for path in sorted(_DATA.glob("cases/*.onnxtxt"))]
    return cases + [ModelProto.FromString(path.read_bytes()) for path in sorted(_DATA.glob("models/*.onnx"))]


@cache
def single_nodes():
    listed = rows(standard_rows.RUN) + rows(standard_rows.NOT_RUN) + rows(standard_rows.ML, "ai.onnx.ml")
    listed += rows(microsoft_rows.RUN, "com.microsoft") + rows(microsoft_rows.NOT_RUN, "com.microsoft")
    return [row.model(row.inputs) for row in listed]


@cache
def node_tests():
    with warnings.catch_warnings(action="ignore"):  # the cases compute their own answers, overflows and all
        cases = load_model_tests(kind="node")
    by_operator = {}
    for case in cases:
        by_operator.setdefault(case.model.graph.node[-1].op_type, []).append(prepared(case))
    # Each operator gets as many turns as another, however many tests it has.
    return [models[turn % len(models)] for models in by_operator.values() for turn in range(12)]


@cache
def with_bodies():
    models = {id(model): model for model in (*recorded_models(), *node_tests())}.values()
    return [model for model in models if model.functions or len(list(_graphs(model.graph))) > 1]


SOURCES = (recorded_models, with_bodies, single_nodes, single_nodes, node_tests, node_tests, node_tests)


def corrupted(seed, sources=SOURCES):
    """The bytes of a model with a few faults."""
    rng = random.Random(seed)
    model = ModelProto()
    model.CopyFrom(random_graph(seed).model if rng.random() < 0.1 else rng.choice(rng.choice(sources)()))
    for _ in range(rng.choice((1, 1, 2, 3))):
        graph = rng.choice(list(_graphs(model.graph)))
        if model.functions and rng.random() < 0.5:
            if nodes := rng.choice(model.functions).node:
                rng.choice(_DAMAGES)(rng, model, graph, rng.choice(nodes))
        elif graph.node:
            rng.choice(_DAMAGES)(rng, model, graph, rng.choice(graph.node))
    data = bytearray(model.SerializeToString().replace(_MARK.encode(), b"\xff\xfe\x80\xc0"))
    for _ in range(rng.choice((0,) * 8 + (1, 3))):
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(data)


def faults(data, tally):
    """Whatever escapes other than an `InputError` is a fault, and is left to escape."""
    try:
        result = relsolve.onnx.infer(data)
        texts = [str(each) for each in (*result.types.values(), *result.contract.requires, *result.steps)]
        texts += [each.message for each in result.diagnostics]
        relsolve.onnx.infer_shapes(data).SerializeToString()
    except InputError as error:
        tally["unusable"] += 1
        if not str(error):
            yield "an error without a message"
        return
    tally["well typed" if result.ok else "ill typed"] += 1
    if not result.ok and not any(each.severity == "error" and each.message for each in result.diagnostics):
        yield "ill typed without a diagnostic"
    "".join(texts).encode()


def _graphs(graph):
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from _graphs(inner)


def _odd_tensor(rng, name=""):
    shape = rng.choice([(), (0,), (1,), (2,), (4,), (1, 1), (2, 2), (0, 3), (70,)])
    dtype, pool = rng.choice([(np.int64, _INTEGERS)] * 3 + [(np.float32, _FLOATS), (np.int32, (0, -1)), (bool, (0, 1))])
    return numpy_helper.from_array(np.array(rng.choices(pool, k=int(np.prod(shape))), dtype).reshape(shape), name)


def _odd_attribute(rng, name, kind):
    count = rng.choice((0, 1, 1, 2, 2, 3, 4, 9))
    values = {
        AttributeProto.INT: rng.choice(_INTEGERS),
        AttributeProto.INTS: rng.choices(_INTEGERS, k=count),
        AttributeProto.FLOAT: rng.choice(_FLOATS),
        AttributeProto.FLOATS: rng.choices(_FLOATS, k=count),
        AttributeProto.STRING: rng.choice((*_TEXTS, _MARK)),
        AttributeProto.STRINGS: rng.choices(_TEXTS, k=count),
        AttributeProto.TENSOR: _odd_tensor(rng),
        AttributeProto.GRAPH: helper.make_graph([], "", [], []),
    }
    kind = kind if kind in values and rng.random() < 0.85 else rng.choice(list(values))
    return helper.make_attribute(name, values[kind], attr_type=kind)


def _set_attribute(rng, model, graph, node):
    kinds = {each.name: each.type for each in node.attribute}
    if defs.has(node.op_type, node.domain):
        attributes = defs.get_schema(node.op_type, domain=node.domain).attributes
        kinds |= {name: int(attributes[name].type.value) for name in sorted(attributes)}
    name = rng.choice([*kinds, *kinds, *kinds, "opset", "axis", _MARK])
    kept = [each for each in node.attribute if each.name != name]
    del node.attribute[:]
    node.attribute.extend(kept if rng.random() < 0.15 else [*kept, _odd_attribute(rng, name, kinds.get(name))])


def _change_number(rng, model, graph, node):
    lists = [each.ints for each in node.attribute] + [each.t.dims for each in node.attribute]
    lists += [tensor.dims for tensor in graph.initializer if tensor.name in node.input]
    if lists := [each for each in lists if each]:
        numbers = rng.choice(lists)
        numbers[rng.randrange(len(numbers))] = rng.choice(_INTEGERS)


def _change_element(rng, model, graph, node):
    tensors = [*graph.initializer, *[each.t for other in graph.node for each in other.attribute]]
    tensors = [each for each in tensors if each.data_type in (TensorProto.INT64, TensorProto.FLOAT)]
    if tensors and 0 < np.prod((tensor := rng.choice(tensors)).dims, dtype=float) < 100 and not tensor.external_data:
        try:
            array = numpy_helper.to_array(tensor).copy()
        except ValueError:  # damaged already
            return
        array.flat[rng.randrange(array.size)] = rng.choice(_INTEGERS if array.dtype == np.int64 else _FLOATS)
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def _replace_operand(rng, model, graph, node):
    if node.input:
        name = node.input[rng.randrange(len(node.input))] = f"odd_{len(graph.initializer)}"
        graph.initializer.append(_odd_tensor(rng, name))


def _rewire(rng, model, graph, node):
    names = rng.choice((node.input, node.input, node.output))
    known = [each.name for each in graph.input] + [name for other in graph.node for name in other.output]
    position = rng.randint(0, len(names))
    listed = [*names[:position], *rng.choices([rng.choice([*known, ""]), "", "nowhere"], k=rng.randint(0, 1))]
    names[:] = listed + names[position + rng.randint(0, 1) :]


def _change_declaration(rng, model, graph, node):
    infos = [*graph.input] * 4 + [*graph.output, *graph.value_info[:2]]
    if not infos:
        return
    declared = rng.choice(infos).type
    dims = declared.tensor_type.shape.dim
    match rng.randrange(10):
        case 0:
            declared.Clear()
        case 1:
            declared.tensor_type.ClearField("shape")
        case 2:
            declared.tensor_type.elem_type = rng.choice((0, -1, 99, *range(1, 27)))
        case 3:
            wrap = rng.choice((helper.make_sequence_type_proto, helper.make_optional_type_proto))
            declared.CopyFrom(wrap(declared))
        case 4:
            del dims[rng.randint(0, len(dims)) :]
        case 5:
            dims.extend([dims.add(dim_value=1)] * rng.choice((0, 0, 70)))
        case 6 if dims:
            rng.choice(dims).dim_param = rng.choice((*_TEXTS, _MARK, "n", "n"))
        case _ if dims:
            rng.choice(dims).dim_value = rng.choice(_INTEGERS)


def _free_constant(rng, model, graph, node):
    """What was stored becomes an input, whose type may be unknown in part."""
    if graph.initializer:
        tensor = rng.choice(graph.initializer)
        shape = rng.choice([None, tensor.dims, [None] * len(tensor.dims)])
        graph.input.append(helper.make_tensor_value_info(tensor.name, rng.choice([0, *[tensor.data_type] * 3]), shape))


def _rename(rng, model, graph, node):
    """One name throughout, or an operator, a domain or a node."""
    text = rng.choice((_MARK, _MARK, *_TEXTS))
    if rng.random() < 0.5:
        setattr(node, rng.choice(("name", "op_type", "domain", "overload")), text)
        return
    old = rng.choice([*node.input, *node.output, ""])
    for names in [each for other in graph.node for each in (other.input, other.output)]:
        names[:] = [text if name == old else name for name in names]
    for named in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        named.name = text if named.name == old else named.name


def _change_results(rng, model, graph, node):
    """A graph gives another value, or has one input or output fewer."""
    if graph.output and node.output and rng.random() < 0.7:
        rng.choice(graph.output).name = rng.choice([*node.output, *node.input])
    else:
        del rng.choice((graph.input, graph.output))[-1:]


def _swap_operator(rng, model, graph, node):
    node.op_type = rng.choice(sorted({each.name for each in defs.get_all_schemas()}))


def _change_opset(rng, model, graph, node):
    imported = rng.choice(model.opset_import)
    imported.version = rng.choice((*range(1, 27), *_INTEGERS))
    if rng.random() < 0.1:
        imported.domain = _MARK


_DAMAGES = (
    *[_set_attribute, _change_declaration] * 4,
    *[_change_element, _replace_operand, _rewire, _change_opset] * 2,
    *[_change_number, _free_constant, _rename, _change_results, _swap_operator],
)
