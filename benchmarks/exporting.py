"""Exported models beside priorly's own scoring: agreement, size and speed, on adult."""

import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl

from benchmarks.timing import DATA, best_seconds, header, milliseconds, row, run
from priorly import AutoBayes, read_table

# Each side starts Python, reads Parquet, scores it and writes Parquet.
IN_DUCKDB = """
import duckdb
duckdb.sql("CREATE VIEW data AS FROM 'rows.parquet'")
duckdb.sql(open("pairs.sql").read())
duckdb.sql("COPY (SELECT COLUMNS('^(prediction|p_.*)$') FROM predictions) TO 'theirs.parquet'")
"""
IN_PRIORLY = ["-m", "priorly", "predict", "pairs.model", "rows.parquet", "--out", "ours.parquet"]


def compare(
    work: str, ours: Callable[[], object], exported: Callable[[], object], difference: float
) -> None:
    own, other = best_seconds(ours), best_seconds(exported)
    row(work, milliseconds(own), milliseconds(other), f"{other / own:.2f}", f"{difference:.0e}")


def in_onnx_runtime(adult: pl.DataFrame) -> None:
    model = AutoBayes().fit(adult, "income")
    model.export("default.onnx")
    session = onnxruntime.InferenceSession("default.onnx")
    rows = adult.select(each.name for each in session.get_inputs())
    filled = rows.with_columns(pl.col(pl.Int64).cast(pl.Float64), pl.col(pl.String).fill_null(""))
    for work, some in ("one row", rows[:1]), ("10,000 rows", rows[:10_000]):
        inputs = {cells.name: cells.to_numpy() for cells in filled[: len(some)]}
        given = some.to_dict(as_series=False) if len(some) == 1 else some
        ours = partial(model.predict_proba, given)
        exported = partial(session.run, ["probabilities"], inputs)
        compare(f"ONNX Runtime, {work}", ours, exported, np.abs(ours() - exported()[0]).max())


def in_duckdb(model: AutoBayes, rows: pl.DataFrame) -> None:
    model.save("pairs.model")
    model.export("pairs.sql")
    rows.sample(1_000_000, with_replacement=True, seed=0).write_parquet("rows.parquet")
    ours = partial(run, sys.executable, *IN_PRIORLY)
    exported = partial(run, sys.executable, "-c", IN_DUCKDB)
    ours(), exported()
    own, other = (pl.read_parquet(f"{name}.parquet") for name in ("ours", "theirs"))
    difference = np.abs((own.drop("prediction") - other.drop("prediction")).to_numpy()).max()
    compare("DuckDB, 1,000,000 rows, whole process", ours, exported, difference)


def in_sqlite(model: AutoBayes, rows: pl.DataFrame) -> None:
    model.export("sqlite.sql", dialect="sqlite")
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({', '.join(f'[{name}]' for name in rows.columns)})")
    database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * rows.width)})", rows.rows())
    database.executescript(Path("sqlite.sql").read_text())
    query = f"SELECT [p_{model.classes_[1]}] FROM predictions"

    def exported() -> np.ndarray:
        return np.array(database.execute(query).fetchall())

    ours = partial(model.predict_proba, rows)
    compare(f"SQLite, {len(rows):,} rows", ours, exported, np.abs(ours()[:, 1:] - exported()).max())


def main() -> None:
    adult = read_table(DATA / "adult.csv").with_columns(pl.col(pl.Enum).cast(pl.String))
    header("Work", "priorly, ms", "Export, ms", "Export over priorly", "Largest difference")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        in_onnx_runtime(adult)
        pairs = AutoBayes(interactions="pairs").fit(adult, "income")
        in_duckdb(pairs, adult.drop("income"))
        in_sqlite(pairs, adult.drop("income")[:10_000])
        header("File", "kB")
        for file in "default.onnx", "pairs.sql":
            row(file, f"{Path(file).stat().st_size / 1e3:,.0f}")
