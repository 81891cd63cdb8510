"""Groups, dates, updates, reasons and forgetting, at ten times the size in each direction."""

import copy
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import CategoricalNB

import priorly
from benchmarks.timing import PRIORLY, Call, best_seconds, header, milliseconds, row, run, seconds

BASE = {"rows": 5000, "columns": 10, "classes": 2, "groups": 200}
SIZES = {
    "Base": BASE,
    "500 rows": BASE | {"rows": 500, "groups": 50},
    **{f"10x {axis}": BASE | {axis: 10 * size} for axis, size in BASE.items()},
}


def visits(rows: int, columns: int, classes: int, groups: int) -> pl.DataFrame:
    """Customers' visits over two years. The class depends on the customer and the weekday too."""
    random = np.random.default_rng(0)
    customer, day = random.integers(groups, size=rows), np.sort(random.integers(730, size=rows))
    X = random.normal(size=(groups, columns))[customer] + random.normal(size=(rows, columns)) / 2
    scores = X @ random.normal(size=(columns, classes)) / np.sqrt(columns)
    scores += 1.5 * random.normal(size=(groups, classes))[customer]
    scores += random.normal(size=(7, classes))[day % 7] / 2
    scores[:, 0] += X[:, 0] * X[:, 1]
    bands = np.array(list("abcdefgh"))[np.clip(X + 4, 0, 7).astype(int)]
    return pl.DataFrame(
        {
            "customer": np.char.add("c", customer.astype(str)),
            "day": day + np.datetime64("2023-01-01"),
        }
        | {f"x{j}": bands[:, j] if j % 3 == 2 else X[:, j].round(3) for j in range(columns)}
        | {"label": (scores + random.gumbel(size=scores.shape)).argmax(axis=1)}
    )


def as_levels(table: pl.DataFrame) -> pl.DataFrame:
    """Only a model of counts can forget."""
    numbers = pl.selectors.float().round().cast(pl.Int64).cast(pl.String)
    return table.drop("day").with_columns(("band" + numbers).name.keep())


def boost(table: pl.DataFrame) -> HistGradientBoostingClassifier:
    """The peer: boosting on the calendar's parts, stopped early on customers held out."""
    held_out = (table["customer"].hash() % 5 == 0).to_numpy()
    parts = pl.col("day").dt.weekday(), pl.col("day").dt.month().alias("month")
    X = table.drop("customer", "label").with_columns(*parts)
    X, y = X.cast({pl.String: pl.Categorical}), table["label"].to_numpy()
    held_out &= np.isin(y, y[~held_out])
    return HistGradientBoostingClassifier(early_stopping=True).fit(
        X.filter(~held_out), y[~held_out], X_val=X.filter(held_out), y_val=y[held_out]
    )


def refit_counts(levels: pl.DataFrame) -> CategoricalNB:
    """The peer of forgetting: a new fit on the other rows."""
    codes = levels.drop("label").select(pl.all().rank("dense") - 1)
    return CategoricalNB().fit(codes.to_numpy(), levels["label"].to_numpy())


def python_calls(table: pl.DataFrame) -> Iterator[tuple[str, Call]]:
    cut, levels = len(table) * 4 // 5, as_levels(table)
    named = priorly.AutoBayes(group="customer", time="day")
    earlier = copy.copy(named).fit(table[:cut], "label")
    counts = priorly.CategoricalNB().fit(levels, "label")
    yield "Peer: boosting, with customers held out", partial(boost, table)
    yield "`fit`, with `group` and `time` named", partial(named.fit, table, "label")
    yield "`fit`, finding them", partial(priorly.AutoBayes().fit, table, "label")
    yield (
        "`partial_fit` on the last fifth",
        lambda: copy.copy(earlier).partial_fit(table[cut:], "label"),
    )
    yield "`predict_proba`", partial(named.predict_proba, table)
    yield "Three reasons for each row", lambda: named.explain(table).reasons(3)
    yield "Peer: counts refitted without a fifth", partial(refit_counts, levels[:cut])
    yield "`forget` that fifth", lambda: copy.copy(counts).forget(levels[cut:], "label")


def commands(table: pl.DataFrame, folder: Path) -> Iterator[tuple[str, list[object]]]:
    cut, levels = len(table) * 4 // 5, as_levels(table)
    every, last, model, counts = (folder / name for name in ("every", "last", "model", "counts"))
    out, named = ["--out", folder / "new"], ["--group", "customer", "--time", "day"]
    table[:cut].write_csv(every)
    table[cut:].write_csv(last)
    yield (
        "`priorly fit --group --time`",
        ["fit", every, "--target", "label", *named, "--out", model],
    )
    yield "`priorly update`", ["update", model, last, *out]
    yield "`priorly predict --reasons 3`", ["predict", model, every, "--reasons", 3]
    priorly.CategoricalNB().fit(levels, "label").save(counts)
    levels[cut:].write_csv(last)
    yield "`priorly forget`", ["forget", counts, last, *out]


def measure(table: pl.DataFrame, folder: Path) -> dict[str, float]:
    found = {work: best_seconds(call, 0.2) for work, call in python_calls(table)}
    for work, command in commands(table, folder):
        found[work] = seconds(partial(run, *PRIORLY, *command))
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        measure(visits(**BASE), Path(name))  # compiles the kernels
        columns = [measure(visits(**size), Path(name)) for size in SIZES.values()]
    header("Milliseconds", *SIZES)
    for work in columns[0]:
        row(work, *(milliseconds(column[work]) for column in columns))
