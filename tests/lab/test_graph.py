"""The constraint graph, and its pictures."""

import json
import shutil
from xml.etree import ElementTree

import networkx as nx
import pytest

import relsolve.onnx
from relsolve import InputError, constraint_graph
from relsolve.cli import main
from tests.lab.programs import BERT, CLASH, ONE_OF_EACH, UNET, checked, program
from tests.oracles.onnx.truth import DATA, load

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def named(graph, *kinds, key="name", having="kind"):
    return [data[key] for data in graph.nodes.values() if data["kind"] in kinds and data.get(having)]


def test_the_graph_has_the_models_own_dataflow():
    nodes, graph = load(BERT).graph.node, constraint_graph(checked(BERT))
    assert nx.is_directed_acyclic_graph(graph)
    for number, node in enumerate(nodes, 1):
        operator = f"operator:{number}"
        assert graph.nodes[operator] == {"kind": "operator", "operator": f"onnx.{node.op_type}", "name": node.name}
        assert set(graph.pred[operator]) == {f"value:{name}" for name in node.input}
        assert set(graph.succ[operator]) >= {f"value:{name}" for name in node.output}


def test_a_requirement_joins_its_operator_and_its_dims():
    result = checked(UNET)
    graph = constraint_graph(result)
    for number, requirement in enumerate(result.contract.requires, 1):
        assert graph.nodes[f"requirement:{number}"]["condition"] == str(requirement)
        neighbours = {graph.nodes[each]["name"] for each in graph.pred[f"requirement:{number}"]}
        assert neighbours == {requirement.node, str(requirement).split()[0]}


@pytest.mark.parametrize("around", [None, "error", "error:1", "q", "y", "N"])
def test_a_conflict_is_marked_on_both_sides(around):
    graph = constraint_graph(checked(CLASH), around)
    assert sorted(named(graph, "operator", having="conflict")) == ["p", "q"]
    assert sorted(named(graph, "requirement", key="condition", having="conflict")) == ["N == 3", "N == 4"]
    types = {data["type"] for data in graph.edges.values() if data.get("conflict") and "type" in data}
    assert types == {"float32[2, N]", "float32[3, 2]", "float32[4, 2]"}


def test_an_error_is_traced_to_the_weight_that_causes_it():
    model = load(DATA / "models/t5_encoder_ts13.onnx")
    node = [each for each in model.graph.node if each.name.endswith("wo/MatMul")][-1]
    next(each for each in model.graph.initializer if each.name == node.input[1]).dims[1] += 8
    graph = constraint_graph(relsolve.onnx.infer(model), "error")
    assert graph.edges[f"value:{node.input[1]}", next(iter(graph.succ[f"value:{node.input[1]}"]))]["conflict"]
    assert len(graph) < 20


@pytest.mark.parametrize("name", ["t5_encoder_ts13", "yolo_ts17", "fpn_nms_ts13", "script_attention_ts14"])
def test_a_picture_is_small_and_in_one_piece_and_skips_only_real_paths(name):
    result = checked(DATA / f"models/{name}.onnx")
    whole = constraint_graph(result)
    for around in [result.outputs[0], result.inputs[0], *result.contract.dims, *list(result.opaque_causes)[:1]]:
        part = constraint_graph(result, around)
        assert len(named(part, "operator")) <= 30
        assert nx.is_weakly_connected(part)
        assert [data["name"] for data in part.nodes.values() if data.get("focus")] == [around]
        for source, target, skipped in part.edges(data="skipped"):
            if skipped:
                assert nx.shortest_path_length(whole, source, target) == 2 * skipped + 1


def test_a_value_is_shown_with_the_operators_that_formed_its_dims():
    result = checked(DATA / "models/crnn_ts13.onnx")
    formers = named(constraint_graph(result, result.outputs[0]), "operator", key="operator")
    assert "onnx.MaxPool" in formers
    assert formers.count("onnx.Relu") == 0


def test_a_sum_of_many_inputs_shows_only_a_few(tmp_path):
    names = [f"x{i}" for i in range(50)]
    params = ", ".join(f"{name}: float32[n{name}]" for name in names)
    result = program(tmp_path, f"def f({params}):\n    y = tensor.concat(({', '.join(names)}), axis=0)\n    return y\n")
    assert len(named(constraint_graph(result, "y"), "input")) == 8


def test_an_error_inside_an_expression_has_its_own_operator(tmp_path):
    result = program(tmp_path, "def f(x: float32[n, 4], w: float32[5, m]):\n    y = tensor.exp(x @ w)\n    return y\n")
    assert named(constraint_graph(result, "y"), "operator", key="operator", having="conflict") == ["tensor.matmul"]


@pytest.mark.parametrize(("around", "message"), [("hieght", "did you mean `height`"), ("error", "has no error")])
def test_a_name_that_means_nothing_is_refused(around, message):
    with pytest.raises(InputError, match=message):
        constraint_graph(checked(UNET), around)


@pytest.mark.parametrize("path", ONE_OF_EACH, ids=lambda path: path.name)
def test_graphml_reads_back(path, tmp_path):
    result, output = checked(path), tmp_path / "graph.GraphML"
    assert main(["graph", str(path), "-o", str(output)]) == int(not result.ok)
    graph, read = constraint_graph(result), nx.read_graphml(output)
    assert [(each["kind"], each.get("type")) for each in read.nodes.values()] == [
        (each["kind"], each.get("type")) for each in graph.nodes.values()
    ]
    assert list(read.edges.values()) == list(graph.edges.values())


@needs_graphviz
@pytest.mark.parametrize("path", ONE_OF_EACH, ids=lambda path: path.name)
def test_an_svg_shows_the_inputs_and_their_types(path, tmp_path):
    main(["graph", str(path), "-o", str(tmp_path / "graph.svg")])
    texts, result = (
        [each.strip() for each in ElementTree.parse(tmp_path / "graph.svg").getroot().itertext()],
        checked(path),
    )
    assert {result.inputs[0], str(result.types[result.inputs[0]])} <= set(texts)


def test_without_graphviz_only_svg_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["graph", str(UNET), "-o", str(tmp_path / "graph.svg")]) == 2
    assert "SVG needs Graphviz" in capsys.readouterr().err
    assert main(["graph", str(UNET), "-o", str(tmp_path / "graph.dot")]) == 0
    assert [each.name for each in tmp_path.iterdir()] == ["graph.dot"]
    main(["graph", str(UNET), "--json"])
    assert json.loads(capsys.readouterr().out)["dot"] == (tmp_path / "graph.dot").read_text()


def test_an_unknown_format_is_refused(tmp_path, capsys):
    assert main(["graph", str(UNET), "-o", str(tmp_path / "graph.png")]) == 2
    assert ".graphml, .dot, .svg" in capsys.readouterr().err
