"""Imports point one way, and heavy libraries load only on use."""

import ast
import subprocess
import sys
from pathlib import Path

import networkx
import pytest

import relsolve
import relsolve.onnx

ROOT = Path(__file__).parents[1]
LAYERS = [
    "cli",
    "migration",
    "deploy",
    "lab",
    "torch",
    "onnx",
    "ir",
    "problems",
    "frontend",
    "report",
    "result",
    "solver",
    "contract",
    "types",
    "prover",
    "dims",
    "markup",
    "words",
    "files",
    "errors",
]


def imports(path):
    """Each module that the file imports, with the names that it takes."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module, [alias.name for alias in node.names]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    allowed = {f"relsolve.{each}" for each in LAYERS[LAYERS.index(layer) :]} | (
        {"relsolve"} if layer == "cli" else set()
    )
    for path in [*ROOT.glob(f"relsolve/{layer}/**/*.py"), *ROOT.glob(f"relsolve/{layer}.py")]:
        for module, _ in imports(path):
            package = module.partition(".")[0]
            assert package != "relations", path
            assert package != "z3" or layer == "prover", path
            assert package != "relsolve" or ".".join(module.split(".")[:2]) in allowed, (path, module)


def run_time_imports(node):
    """The modules that are imported anywhere under the node, lazily too, but not for type checkers alone."""
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from run_time_imports(child)


def test_no_modules_import_each_other_in_a_cycle():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.glob("relsolve/**/*.py")
    }
    graph = networkx.DiGraph()
    for module, path in paths.items():
        for name in run_time_imports(ast.parse(path.read_text())):
            graph.add_edge(module, name if name in paths else name.rpartition(".")[0])
    cycles = [each for each in networkx.strongly_connected_components(graph) if len(each) > 1]
    # The operators of a dim need the constructors that are built on it.
    assert [each for each in cycles if not all(name.startswith("relsolve.dims") for name in each)] == []


def test_the_solver_can_be_read_in_one_sitting():
    assert sum(len(path.read_text().splitlines()) for path in ROOT.glob("relsolve/solver/**/*.py")) <= 2600


def test_a_users_own_module_named_relations_does_no_harm(tmp_path):
    (tmp_path / "relations.py").write_text("raise SystemExit('imported')")
    script = "import relsolve.onnx, sys; assert relsolve.onnx.infer(sys.argv[1]).contract.requires"
    subprocess.run([sys.executable, "-c", script, ROOT / "docs/examples/unet_dy18.onnx"], cwd=tmp_path, check=True)


def test_relations_use_only_public_names():
    public = {"relsolve": relsolve.__all__, "relsolve.onnx": relsolve.onnx.__all__}
    for path in ROOT.glob("relations/**/*.py"):
        for module, names in imports(path):
            if module.partition(".")[0] == "relsolve":
                assert set(names) <= set(public.get(module, ())), (path, module)


def test_every_public_name_loads():
    assert all(getattr(relsolve, name) is not None for name in relsolve.__all__)


def test_checking_a_model_loads_no_library_that_it_can_do_without():
    script = "import sys; from relsolve.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "check", str(ROOT / "docs/examples/bert_dy18.onnx")]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "onnx" in loaded
    assert {"z3", "networkx", "pydantic"}.isdisjoint(loaded)
