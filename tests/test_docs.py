"""Runs every example in the README and the manual, and checks their links."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from priorly import datasets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon|bash)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each([page for page in PAGES if BLOCK.search(page.read_text())])
def test_examples_run(page, tmp_path, monkeypatch, request):
    if "Xenova/" in "".join(code for _, code in BLOCK.findall(page.read_text())):
        request.getfixturevalue("real_encoder")
    for name in "penguins", "default", "smarket":
        shutil.copy(datasets.path(name), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "bash":
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
            )
            assert not runner.run(test, clear_globs=False).failed
            names.update(test.globs)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@each(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
