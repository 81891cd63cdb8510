"""Commands destroy neither their inputs nor each other's work, and keep files private."""

import os
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import priorly
from priorly import PriorlyError, datasets
from priorly.cli import main

FIT = "fit --target species --model naive-bayes"


def run(line):
    return main(shlex.split(line))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds a.csv and b.csv, each with the 344 penguins, and the model m."""
    monkeypatch.delenv("PRIORLY_COMPILE")
    monkeypatch.chdir(tmp_path)
    for name in "a.csv", "b.csv":
        shutil.copyfile(datasets.path("penguins"), name)
    assert run(f"{FIT} a.csv --out m") == 0


def mode(name):
    return stat.S_IMODE(Path(name).stat().st_mode)


def test_updates_at_once_all_count():
    updates = [["update", "m", "b.csv"]] * 3 + [["merge", "m", "other", "--out", "m"]]
    shutil.copy("m", "other")
    processes = [subprocess.Popen([sys.executable, "-m", "priorly", *line]) for line in updates]
    assert [process.wait() for process in processes] == [0] * 4
    assert priorly.load("m").class_count_.sum() == 5 * 344


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("predict m a.csv --recall 0.8 --positive Adelie --choose-on b.csv --out b.csv", "b.csv"),
        ("predict m a.csv --recall 0.8 --positive Adelie --choose-on b*.csv --out b.csv", "b.csv"),
        ("fit a.csv --like m --out m", "m"),
        (f"{FIT} --out a.csv b.csv", "a.csv"),
        ("update m a.csv --out b.csv", "b.csv"),
        ("merge m m --out b.csv", "b.csv"),
    ],
)
def test_inputs_and_other_files_are_not_replaced(line, victim, capsys):
    before = Path(victim).read_bytes()
    assert run(line) == 1
    assert "Choose another name" in capsys.readouterr().err
    assert Path(victim).read_bytes() == before


def test_python_does_not_save_over_data():
    with pytest.raises(PriorlyError, match="not a priorly model"):
        priorly.load("m").save("a.csv")


def test_redirected_input_and_output():
    command = [sys.executable, "-m", "priorly", "predict", "m", "-", "--out"]
    Path("log").write_text("earlier\n")
    with Path("a.csv").open() as rows, Path("log").open("a") as log:
        assert subprocess.run([*command, "a.csv"], stdin=rows).returncode == 1
        rows.seek(0)
        subprocess.run([*command, "/dev/stdout"], stdin=rows, stdout=log, check=True)
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    lines = Path("log").read_text().splitlines()
    assert (lines[0], len(lines)) == ("earlier", 346)


def test_modes_are_kept():
    Path("m").chmod(0o600)
    for line in "update m a.csv", "update m a.csv --out n", "merge m n --out o":
        assert run(line) == 0
    assert [mode("m"), mode("n"), mode("o")] == [0o600] * 3
    Path("m").chmod(0o444)
    before = Path("m").read_bytes()
    assert [run("update m a.csv"), run(f"{FIT} a.csv --out m")] == [1, 1]
    assert Path("m").read_bytes() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only the superuser can give a file away")
def test_the_owner_is_kept():
    os.chown("m", 1234, 5678)
    assert run("update m a.csv") == 0
    assert (Path("m").stat().st_uid, Path("m").stat().st_gid) == (1234, 5678)
