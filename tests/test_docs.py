"""The examples in the docs run, and print what the docs say."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import relsolve
import relsolve.onnx

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Somewhere that has the examples, and that an example may write to."""
    for folder in ("docs", "tests/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pages_with("python", "pycon")
def test_python_examples(page, clone):
    namespace = {"__name__": page.stem}
    for language, text in blocks(page, "python", "pycon"):
        if "import torch" in text and not find_spec("torch"):
            continue
        if language == "python":
            exec(compile(text, page.name, "exec", dont_inherit=True), namespace)
        else:
            example = doctest.DocTestParser().get_doctest(text, namespace, page.name, page.name, 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False).failed
            namespace = example.globs


@pages_with("console")
def test_commands(page, clone):
    for _, text in blocks(page, "console"):
        for line, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            program, *arguments = shlex.split(line.replace("\\\n", " "), comments=True)
            assert program == "relsolve", line
            command = [sys.executable, "-m", "relsolve", *arguments]
            printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
            assert doctest.OutputChecker().check_output(expected, printed, FLAGS), f"{line}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_each_public_name_is_in_the_reference():
    listed = set(re.findall(r"`(?:relsolve\.onnx\.)?(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert {*relsolve.__all__, *relsolve.onnx.__all__} - listed == {"InferenceError"}  # which is onnx's own


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
