"""Programs for the laboratory's tests: one for each front end."""

from pathlib import Path

import relsolve
import relsolve.ir
import relsolve.onnx
from tests.oracles.onnx.truth import DATA

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
BERT, UNET = DATA / "models/bert_dy18.onnx", DATA / "models/unet_dy18.onnx"
CLASH = DATA / "cases/invalid-two-uses-disagree.onnxtxt"
ONE_OF_EACH = [UNET, CLASH, EXAMPLES / "attention.rel", EXAMPLES / "projection.json"]


def checked(path, **options):
    front_end = {".rel": relsolve.ir.infer, ".json": relsolve.solve_problem}.get(path.suffix, relsolve.onnx.infer)
    return front_end(path, **options)


def program(tmp_path, text):
    (path := tmp_path / "program.rel").write_text(text)
    return checked(path)
