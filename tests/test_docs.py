"""The examples in the docs run, and print what the docs say."""

import doctest
import importlib
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import relsolve
import relsolve.ir
import relsolve.onnx
from tests.test_layers import LAYERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = ("python", "pycon", "console")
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


def run_commands(text):
    for line, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        program, *arguments = shlex.split(line.replace("\\\n", " "), comments=True)
        assert program == "relsolve", line
        command = [sys.executable, "-m", "relsolve", *arguments]
        printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        assert doctest.OutputChecker().check_output(expected, printed, FLAGS), f"{line}\n{printed}"
    importlib.invalidate_caches()  # a command may have written a module


@pages_with(*EXAMPLES)
def test_examples(page, clone):
    """In the page's order, since one may read what another wrote."""
    namespace = {"__name__": page.stem}
    for language, text in blocks(page, *EXAMPLES):
        if "import torch" in text and not find_spec("torch"):
            continue
        if language == "console":
            run_commands(text)
        elif language == "python":
            exec(compile(text, page.name, "exec", dont_inherit=True), namespace)
        else:
            example = doctest.DocTestParser().get_doctest(text, namespace, page.name, page.name, 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False).failed
            namespace = example.globs


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_each_public_name_is_in_the_reference():
    listed = set(re.findall(r"`(?:relsolve\.\w+\.)?(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert {*relsolve.__all__, *relsolve.onnx.__all__, *relsolve.ir.__all__} - listed == set()


def test_the_table_of_packages_is_in_the_order_of_the_layers():
    rows = re.findall(r"^\| (`relsolve\..*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert re.findall(r"`relsolve\.(\w+)`", " ".join(rows)) == LAYERS


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
