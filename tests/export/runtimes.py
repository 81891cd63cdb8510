"""The programs that run an export. Each `run` gives the labels and probabilities of a frame."""

import csv
import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from scipy.special import softmax


def absent(why):
    """Skip a test for want of a program, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("PRIORLY_NO_SKIPS") else pytest.skip)(f"{why}: see .ci/run")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def onnx_input(cells):
    if cells.dtype == pl.String:
        return cells.fill_null("").to_numpy()
    if cells.dtype == pl.Time:
        return cells.to_physical().to_numpy() / 1e9
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds().to_numpy() / 1e6
    if cells.dtype.is_temporal():
        return cells.dt.epoch("us").to_numpy() / 1e6
    return cells.cast(pl.Float64).to_numpy()


class Runtime:
    def __init__(self, folder):
        self.folder = folder

    def check(self, model, rows, unscored=False, **rule):
        """The export agrees with the model, but for the rows that should get no probabilities."""
        labels, probabilities = self.run(model, rows, **rule)
        scored = ~np.broadcast_to(unscored, len(rows))
        assert np.isnan(probabilities[~scored]).all()
        assert all(label is None for label in labels[~scored])
        rows = rows.filter(scored)
        np.testing.assert_allclose(probabilities[scored], model.predict_proba(rows), atol=1e-8)
        # Rounding decides between classes that are tied.
        is_tied = (np.diff(np.sort(probabilities[scored])[:, -2:]) < 1e-9).any(axis=1)
        expected = model.predict(rows, **rule)
        assert labels[scored][~is_tied].tolist() == expected[~is_tied].tolist()


class Onnx(Runtime):
    name = "onnx"

    def session(self, model, **rule):
        path = self.folder / "model.onnx"
        model.export(path, **rule)
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(path, options)

    def run(self, model, rows, **rule):
        session = self.session(model, **rule)
        inputs = {each.name: onnx_input(rows[each.name]) for each in session.get_inputs()}
        labels, probabilities = session.run(["label", "probabilities"], inputs)
        answers = [None if label in ("", -(2**63)) else label for label in labels.tolist()]
        return np.array(answers, object), probabilities


class Web(Runtime):
    """onnxruntime-web, under Node."""

    packages = Path(__file__).parents[2] / ".venv" / "node_modules"

    def run(self, model, rows):
        if not (shutil.which("node") and (self.packages / "onnxruntime-web").is_dir()):
            absent("Node or onnxruntime-web is not installed")
        model.export(self.folder / "model.onnx")
        command = ["node", Path(__file__).with_name("web.mjs"), self.folder / "model.onnx"]
        answer = subprocess.check_output(
            command,
            input=json.dumps(rows.to_dict(as_series=False)).encode(),
            env=os.environ | {"NODE_PATH": str(self.packages)},
        )
        labels, probabilities = json.loads(answer)
        return np.array(labels, object), np.reshape(probabilities, (len(rows), -1))


class Database(Runtime):
    def script(self, model, **options):
        path = self.folder / "model.sql"
        model.export(path, dialect=self.name, **options)
        return path.read_text()

    def run(self, model, rows, **rule):
        self.load(rows.with_row_index("row"))
        self.execute(self.script(model, **rule))
        cursor = self.connection.execute("SELECT * FROM predictions ORDER BY 1")
        outputs = ["prediction", *(f"p_{label}" for label in model.classes_.tolist())]
        assert [column[0] for column in cursor.description] == ["row", *rows.columns, *outputs]
        results = np.array(cursor.fetchall(), object)[:, 1 + rows.width :]
        return results[:, 0], results[:, 1:].astype(float)

    def execute(self, script):
        self.connection.execute(script)


class DuckDB(Database):
    name = "duckdb"

    def load(self, rows, table="data"):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.register("given", rows.to_arrow())
        self.execute(f"CREATE TABLE {table} AS SELECT * FROM given")


class SQLite(Database):
    name = "sqlite"

    def load(self, rows, table="data"):
        self.connection = sqlite3.connect(":memory:")
        self.execute(f"CREATE TABLE {table} ({', '.join(map(quoted, rows.columns))})")
        rows = rows.with_columns(
            pl.col(pl.Date, pl.Datetime, pl.Time).dt.to_string(),
            pl.col(pl.Duration).dt.total_microseconds() / 1e6,
        )
        marks = ", ".join("?" * rows.width)
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows.rows())

    def execute(self, script):
        self.connection.executescript(script)


POSTGRES_TYPES = {
    pl.String: "text",
    pl.Float64: "float8",
    pl.Float32: "real",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Time: "time",
    pl.Duration: "interval",
}


class Postgres(Database):
    name = "postgres"

    def __init__(self, folder, connection):
        super().__init__(folder)
        self.connection = connection

    def load(self, rows, table="data"):
        columns = [
            f"{quoted(name)} {POSTGRES_TYPES.get(dtype.base_type(), 'bigint')}"
            + " with time zone" * bool(getattr(dtype, "time_zone", None))
            for name, dtype in rows.schema.items()
        ]
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; SET TIME ZONE -5")
        self.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows.rows():
                copy.write_row(row)


class Scorecard(Runtime):
    """Adds up the points of every line whose conditions hold, as the manual tells a person to."""

    name = "scorecard"

    def lines(self, model, **rule):
        path = self.folder / "model.csv"
        model.export(path, **rule)
        with path.open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    def run(self, model, rows):
        lines = self.lines(model)
        conditions = [
            [
                tuple(line.get(field + ending, "") for field in ("column", "bin", "level"))
                for ending in ("", "_2")
            ]
            for line in lines
        ]
        listed = {}
        for pair in conditions:
            for column, rule, level in pair:
                if rule == "level":
                    listed.setdefault((pair[0][0], pair[1][0], column), set()).add(level)
        known, points = {}, np.zeros((len(rows), len(model.classes_)))
        for line, pair in zip(lines, conditions, strict=True):
            counts = np.ones(len(rows))
            for condition in pair:
                table = pair[0][0], pair[1][0], condition[0]
                if (table, condition) not in known:
                    known[table, condition] = times(rows, *condition, listed.get(table, ()))
                counts *= known[table, condition]
            own = [float(line[name]) for name in line if name.startswith("points")]
            points[:, 1:] += np.outer(counts, own)
        return model.classes_[points.argmax(axis=1)], softmax(points * np.log(2) / 20, axis=1)


def times(rows, column, rule, level, listed):
    """How often a condition counts for each row."""
    if not column:
        return 1
    cells = rows[column] if column in rows else derived(rows, *column.split())
    if rule.startswith("("):
        ends = [np.datetime64(e) if e[4:5] == "-" else float(e) for e in rule[1:-1].split(", ")]
        low, high = (
            e if isinstance(e, float) else np.datetime64(e, "us").astype(int) / 1e6 for e in ends
        )
        return (low < onnx_input(cells)) & (onnx_input(cells) <= high)
    if rule == "times the count":
        return cells.fill_null(0).to_numpy()
    if rule in ("missing", "present"):
        return cells.is_null().to_numpy() == (rule == "missing")
    texts = [None if cell is None else str(cell).strip().lower() for cell in cells]
    if rule in ("level", "combined level"):
        return np.array(texts) == level.lower()
    return np.array([text not in {each.lower() for each in listed} for text in texts])


def derived(rows, rule, _, column, *others):
    moments = rows[column].cast(pl.Datetime)
    if rule == "time":
        return (rows[others[-1]].cast(pl.Datetime) - moments).dt.total_microseconds() / 1e6
    if rule == "season":
        return moments.dt.epoch("d") % 365.2425
    return moments.dt.weekday() - 1 if rule == "weekday" else moments.dt.hour()
