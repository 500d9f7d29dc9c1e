"""Imports point one way, and heavy libraries load only on use."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import relsolve
import relsolve.onnx

ROOT = Path(__file__).parents[1]
LAYERS = [
    "cli",
    "lab",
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
