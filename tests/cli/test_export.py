"""The export command."""

import shlex
import shutil
import stat
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

from priorly import datasets
from priorly.cli import main


def run(line):
    return main(shlex.split(line))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds penguins.csv and its model m."""
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(datasets.path("penguins"), "penguins.csv")
    assert run("fit penguins.csv --target species --model naive-bayes --out m") == 0


def test_a_view_answers_as_predict_does():
    rule = "--prior uniform --threshold 0.001 --positive Chinstrap"
    assert run(f"predict m penguins.csv {rule} --out answers.parquet") == 0
    assert run(f"export m {rule} --out m.sql --table 'zoo.\"All Birds\"' --view 'a; b'") == 0
    database = duckdb.connect()
    database.execute("CREATE SCHEMA zoo")
    database.execute(
        "CREATE TABLE zoo.\"All Birds\" AS FROM read_csv('penguins.csv', nullstr='NA')"
    )
    database.execute(Path("m.sql").read_text())
    found, expected = database.sql('FROM "a; b"').pl(), pl.read_parquet("answers.parquet")
    assert found["prediction"].to_list() == expected["prediction"].to_list()
    np.testing.assert_allclose(found.select("^p_.*$"), expected.select("^p_.*$"), atol=1e-9)


def test_an_export_is_as_private_as_its_model():
    Path("m").chmod(0o600)
    assert run("export m --out m.onnx") == 0
    assert stat.S_IMODE(Path("m.onnx").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out m.pmml", "End the name in .onnx"),
        ("--out m.onnx --table birds", "Only SQL takes a table"),
        ("--out m.sql --table birds --view Birds", "another name"),
        ("--out m.csv", "no table of points"),
        ("--out penguins.csv --recall 0.9 --choose-on penguins.csv", "also an input"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(options, message, capsys):
    assert run(f"export m {options}") != 0
    assert message in " ".join(capsys.readouterr().err.split())
    assert sorted(path.name for path in Path().iterdir()) == ["m", "penguins.csv"]


def test_a_missing_package_names_its_extra(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "priorly.export.sql", raising=False)
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert run("export m --out m.sql") != 0
    assert "priorly[sql]" in capsys.readouterr().err
