import csv
import gzip

import polars as pl
import pytest

from priorly import PriorlyError
from priorly.data.files import write_table

BATCHES = [
    pl.DataFrame({"a": ["=x", None], "p": [0.5, -1.0]}),
    pl.DataFrame({"a": ["y"], "p": [2.0]}),
]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_stay_text(tmp_path, dtype):
    risky = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\tx"]
    harmless = ["-5", "+1.5e3", "-", "+", "-1,5", "a=b", ""]
    cells = pl.Series("=name", [*risky, *harmless], dtype)
    write_table(pl.DataFrame([cells, pl.Series("n", [-1] * len(cells))]), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as stream:
        header, *rows = csv.reader(stream)
    assert header == ["'=name", "n"]
    assert rows == [[cell, "-1"] for cell in [*("'" + cell for cell in risky), *harmless]]


@pytest.mark.parametrize(
    ("name", "load"), [("t.parquet", pl.read_parquet), ("t.jsonl", pl.read_ndjson)]
)
def test_other_formats_hold_the_text_as_it_is(tmp_path, name, load):
    write_table(iter(BATCHES), tmp_path / name)
    assert load(tmp_path / name).equals(pl.concat(BATCHES))


def test_compressed_tsv_has_one_header(tmp_path):
    write_table(BATCHES, tmp_path / "t.tsv.gz")
    text = gzip.decompress((tmp_path / "t.tsv.gz").read_bytes())
    assert text == b"a\tp\n'=x\t0.5\n\t-1.0\ny\t2.0\n"


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("failure", [PriorlyError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file(tmp_path, name, failure):
    def batches():
        yield BATCHES[0]
        raise failure

    (tmp_path / name).write_text("old")
    with pytest.raises(failure):
        write_table(batches(), tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]
