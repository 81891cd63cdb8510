"""Whole processes on CSV files of several shapes, their memory, and Dask.

PRIORLY_BENCHMARK_MB sets the size of the large file, 325 by default.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.inputs import texts
from benchmarks.timing import PRIORLY, Race, best_seconds, header, row, run
from priorly import datasets, read_table

MEGABYTES = int(os.environ.get("PRIORLY_BENCHMARK_MB", 325))
PEER = [sys.executable, Path(__file__).with_name("peer_script.py")]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large, small = folder / "large.csv", folder / "small.csv"
        write_csv(large, MEGABYTES)
        write_csv(small, MEGABYTES // 3)
        header()
        small_jobs(folder / "other.csv")
        large_job(large)
        memory(folder / "ours.model", large, small)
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


def fit_command(data: Path, target: str, model: Path) -> list[object]:
    return [*PRIORLY, "fit", data, "--target", target, "--model", "naive-bayes", "--out", model]


def race(name: str, data: Path, target: str, tolerance: float) -> None:
    ours, theirs = data.with_name("ours.model"), data.with_name("peer.pickle")
    found, expected = data.with_name("ours.out.csv"), data.with_name("peer.out.csv")

    def agree(*_: object) -> None:
        first = (pl.read_csv(path, n_rows=5000)[:, 1:].to_numpy() for path in (found, expected))
        np.testing.assert_allclose(*first, atol=tolerance)

    Race(
        f"`fit` on {name}",
        partial(run, *PEER, "fit", data, target, theirs),
        partial(run, *fit_command(data, target, ours)),
    ).run(1.5)
    Race(
        f"`predict` on {name}",
        partial(run, *PEER, "predict", data, theirs, expected),
        partial(run, *PRIORLY, "predict", ours, data, "--out", found),
        agree,
    ).run(1.5)


def small_jobs(data: Path) -> None:
    # The peer cannot take missing values, so both sides get the complete rows.
    read_table(datasets.path("penguins")).drop_nulls().write_csv(data)
    race("the penguins", data, "species", 1e-3)
    mixed_table(100_000, 0).write_csv(data)
    race("100,000 mixed rows", data, "label", 1e-4)
    random = np.random.default_rng(0)
    label = random.integers(0, 3, 4000)
    pl.DataFrame(
        {f"x{j}": random.normal(label / 50).round(3) for j in range(1000)}
        | {f"n{j}": random.integers(0, 99, len(label)) for j in range(1000)}
        | {"label": label}
    ).write_csv(data)
    race("4,000 rows of 2,000 numbers", data, "label", 1e-2)
    messages, label = texts(300_000, 15)
    pl.DataFrame({"text": messages, "label": label}).write_csv(data)
    race("300,000 messages", data, "label", 1e-5)


def large_job(data: Path) -> None:
    race(f"a mixed {MEGABYTES:,} MB file", data, "label", 1e-5)
    model, out = data.with_name("ours.model"), data.with_name("ours.out.csv")
    Race(
        "That `fit`, against Polars only parsing the file",
        partial(run, *PEER, "parse", data),
        partial(run, *fit_command(data, "label", model)),
    ).run(1.5)
    Race(
        "That `predict`, against Polars parsing it and writing as much",
        partial(run, *PEER, "copy", data, out),
        partial(run, *PRIORLY, "predict", model, data, "--out", out),
    ).run(1.5)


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


def memory(model: Path, large: Path, small: Path) -> None:
    header("Peak private memory", "A third of the large file, MB", "All of it, MB")
    commands = {
        "`fit`": lambda data: fit_command(data, "label", model),
        "`predict`": lambda data: [*PRIORLY, "predict", model, data],
    }
    for work, command in commands.items():
        row(work, *(f"{peak_megabytes(command(data)):,.0f}" for data in (small, large)))


def cluster(folder: Path) -> None:
    files = [folder / f"part{number:02}.parquet" for number in range(16)]
    for number, path in enumerate(files):
        mixed_table(400_000, number).write_parquet(path)
    header("Dask, 6,400,000 rows of Parquet", "Seconds", "Bytes sent back", "For an eighth of them")
    for title, workers in ("One worker", 1), ("Two workers", 2):
        seconds, for_some, for_all = fit_on_workers(files, workers)
        row(title, f"{seconds:.2f}", f"{for_all:,}", f"{for_some:,}")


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
        return best_seconds(lambda: fit(files), 3), *sizes
