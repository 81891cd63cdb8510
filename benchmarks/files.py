"""Files and scale: whole processes on CSV files of several shapes, their memory, and Dask.

PRIORLY_BENCHMARK_MB sets the size of the large file, 1000 by default.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.inputs import texts
from benchmarks.timing import Race, best_seconds, header, row
from priorly import datasets
from priorly.data.files import read_table

MEGABYTES = int(os.environ.get("PRIORLY_BENCHMARK_MB", 1000))
PRIORLY = [sys.executable, "-m", "priorly"]
PARSE = "import sys, polars; polars.read_csv(sys.argv[1])"
PEER_FIT = """
import pickle, sys
import pandas as pd
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

X = pd.read_csv(sys.argv[1]).dropna()
y = X.pop(sys.argv[2])
numbers = X.select_dtypes("number")
rest = X.drop(columns=numbers.columns)
parts = [(list(numbers), None, GaussianNB().fit(numbers, y))] if numbers.shape[1] else []
if "text" in rest:
    from sklearn.feature_extraction.text import CountVectorizer

    words = CountVectorizer()
    parts.append(("text", words, MultinomialNB().fit(words.fit_transform(X["text"]), y)))
elif rest.shape[1]:
    from sklearn.preprocessing import OrdinalEncoder

    levels = OrdinalEncoder()
    parts.append((list(rest), levels, CategoricalNB().fit(levels.fit_transform(rest), y)))
with open(sys.argv[3], "wb") as out:
    pickle.dump((y.value_counts(normalize=True).sort_index(), parts), out)
"""
PEER_PREDICT = """
import pickle, sys
import numpy as np
import pandas as pd
from scipy.special import softmax

with open(sys.argv[1], "rb") as saved:
    priors, parts = pickle.load(saved)
X = pd.read_csv(sys.argv[2])
scores = (1 - len(parts)) * np.log(priors.to_numpy()) + sum(
    model.predict_joint_log_proba(encoder.transform(X[names]) if encoder else X[names])
    for names, encoder, model in parts
)
found = pd.DataFrame(softmax(scores, axis=1), columns=priors.index)
found.insert(0, "prediction", priors.index[scores.argmax(1)])
found.to_csv(sys.argv[3], index=False)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large, small = folder / "large.csv", folder / "small.csv"
        write_csv(large, MEGABYTES)
        write_csv(small, MEGABYTES // 10)
        header()
        small_job(folder)
        other_jobs(folder)
        large_job(folder, large)
        memory(folder, large, small)
        cluster(folder)


def mixed_table(rows: int, seed: int) -> pl.DataFrame:
    """Eight measurements, two counts, five columns of levels and five classes."""
    random = np.random.default_rng(seed)
    label = random.integers(0, 5, rows)
    words = pl.Series(["north", "south", "east", "west", "centre", "coast", "hills", "plain"])
    return pl.DataFrame(
        {f"x{j}": (random.normal(size=rows) + label * j / 20).round(4) for j in range(8)}
        | {f"n{j}": random.poisson(100 + label) for j in range(2)}
        | {f"c{j}": words.gather(random.binomial(7, 0.3 + label / 12)) for j in range(5)}
        | {"label": pl.Series(["red", "green", "blue", "black", "white"]).gather(label)}
    )


def write_csv(path: Path, megabytes: int) -> None:
    with path.open("wb") as stream:
        while stream.tell() < megabytes * 10**6:
            text = mixed_table(100_000, stream.tell()).write_csv(include_header=not stream.tell())
            stream.write(text.encode())


def run(*command: object, **settings: str) -> None:
    # Installed packages come with compiled bytecode, so let this checkout have it too.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **settings}
    subprocess.run(list(map(str, command)), check=True, capture_output=True, env=environment)


def fit_command(data: Path, target: str, model: Path) -> list[object]:
    return [*PRIORLY, "fit", data, "--target", target, "--model", "naive-bayes", "--out", model]


def race(
    name: str, data: Path, target: str, goal: float, tolerance: float, rows: Path | None = None
) -> None:
    """Race `fit`, and `predict` too unless some other `rows` serve to compare the models."""
    ours, theirs = data.with_name("ours.model"), data.with_name("peer.pickle")
    found, expected = data.with_name("ours.out.csv"), data.with_name("peer.out.csv")
    fitting = Race(
        f"`priorly fit` on {name}",
        lambda: run(sys.executable, "-c", PEER_FIT, data, target, theirs),
        lambda: run(*fit_command(data, target, ours)),
        goal,
    )
    predicting = Race(
        f"`priorly predict` on {name}",
        lambda: run(sys.executable, "-c", PEER_PREDICT, theirs, rows or data, expected),
        lambda: run(*PRIORLY, "predict", ours, rows or data, "--out", found),
    )
    times = [(peer_seconds(r.peer), best_seconds(r.ours, 2)) for r in (fitting, predicting)]
    probabilities = (pl.read_csv(path)[:, 1:].to_numpy() for path in (found, expected))
    np.testing.assert_allclose(*probabilities, atol=tolerance)
    fitting.report(*times[0])
    if rows is None:
        predicting.report(*times[1])


def peer_seconds(call: Callable[[], object]) -> float:
    """A run of many seconds is timed once, since a warm-up would hardly change it."""
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    return seconds if seconds > 5 else best_seconds(call, 2)


def small_job(folder: Path) -> None:
    # The peer cannot take gaps, so both sides get the complete rows.
    data = folder / "penguins.csv"
    read_table(datasets.path("penguins")).drop_nulls().write_csv(data)
    race("penguins, whole process", data, "species", 2, 1e-3)
    start = time.perf_counter()
    run(*fit_command(data, "species", folder / "cold.model"), NUMBA_CACHE_DIR=str(folder / "empty"))
    seconds = time.perf_counter() - start
    row("`fit` on penguins with an empty Numba cache", "", f"{seconds * 1e3:,.0f}", "", "3,000 ms")


def other_jobs(folder: Path) -> None:
    random, data = np.random.default_rng(0), folder / "other.csv"
    label = random.integers(0, 3, 4000)
    pl.DataFrame(
        {f"x{j}": random.normal(label / 50).round(3) for j in range(1000)}
        | {f"n{j}": random.integers(0, 99, len(label)) for j in range(1000)}
        | {"label": label}
    ).write_csv(data)
    race("4,000 rows of 2,000 numbers", data, "label", 2, 1e-2)
    messages, label = texts(300_000, 15)
    pl.DataFrame({"text": messages, "label": label}).write_csv(data)
    race("300,000 messages", data, "label", 2, 1e-5)
    mixed_table(200_000, 0).write_csv(data)
    race("a mixed CSV of 200,000 rows", data, "label", 2, 1e-4)


def large_job(folder: Path, data: Path) -> None:
    mixed_table(300, 0).write_csv(rows := folder / "rows.csv")
    race(f"a mixed {MEGABYTES:,} MB CSV", data, "label", 4, 1e-5, rows)
    Race(
        "The same, against Polars only parsing it",
        lambda: run(sys.executable, "-c", PARSE, data),
        lambda: run(*fit_command(data, "label", folder / "ours.model")),
        0.5,
    ).run(budget=25)


def peak_megabytes(command: list[object]) -> float:
    """The most memory that the process held for itself: mapped files do not count."""
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        used = process.memory_info()
        peak = max(peak, used.rss - getattr(used, "shared", 0))
        time.sleep(0.01)
    assert process.returncode == 0
    return peak / 1e6


def memory(folder: Path, large: Path, small: Path) -> None:
    model = folder / "ours.model"
    header("Peak private memory", "A tenth of the file, MB", "Whole file, MB", "Ratio", "Target")
    commands = {
        "`fit`": lambda data: fit_command(data, "label", model),
        "`predict`": lambda data: [*PRIORLY, "predict", model, data],
    }
    for work, command in commands.items():
        less, more = (peak_megabytes(command(data)) for data in (small, large))
        missed = " (missed)" if more > min(1000, 1.2 * less) else ""
        row(work, f"{less:,.0f}", f"{more:,.0f}", f"{more / less:.2f}x", f"1,000 MB, 1.2x{missed}")


def cluster(folder: Path) -> None:
    files = [folder / f"part{number:02}.parquet" for number in range(16)]
    for number, path in enumerate(files):
        mixed_table(MEGABYTES * 500, number).write_parquet(path)
    one, two = (fit_on_workers(files, count) for count in (1, 2))
    header("Dask on Parquet", "One worker", "Two workers", "Ratio", "Target")
    missed = " (missed)" if one[0] / two[0] < 1.6 else ""
    row("Seconds", f"{one[0]:.2f}", f"{two[0]:.2f}", f"{one[0] / two[0]:.1f}x", f"1.6x{missed}")
    header("Sent back by Dask", "An eighth of the rows", "All rows")
    row("Bytes", f"{two[1]:,}", f"{two[2]:,}")


def fit_on_workers(files: list[Path], workers: int) -> tuple[float, int, int]:
    """Seconds to fit, and the size of what comes back for an eighth of the files and for all."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    from priorly.training.recipes import NaiveBayesRecipe
    from priorly.training.routes import lazy_rows

    def fit(some: list[Path]) -> int:
        fitted = lazy_rows(dd.read_parquet(some), "label").fit(NaiveBayesRecipe())
        return len(pickle.dumps((fitted.plan, fitted.summary)))

    # Arrow and Polars would otherwise give a lone worker every core.
    single = {"OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1", "ARROW_IO_THREADS": "1"}
    settings = {"threads_per_worker": 1, "dashboard_address": None, "env": single}
    with LocalCluster(n_workers=workers, **settings) as local, Client(local):
        sizes = fit(files[:2]), fit(files)
        return best_seconds(lambda: fit(files), 15), *sizes
