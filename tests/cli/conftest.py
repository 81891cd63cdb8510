import io
import shlex
import shutil
from types import SimpleNamespace

import polars as pl
import pytest

from priorly import datasets
from priorly.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds penguins.csv, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(datasets.path("penguins"), "penguins.csv")

    def command(line, status=0):
        found = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err, table=lambda: pl.read_csv(io.StringIO(out)))

    return command
