"""AutoBayes fed in batches: its log-loss over that of one fit on the same rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import priorly
from benchmarks.timing import DATA, header, row

TABLES = ("adult.csv", "bank.csv", "Satellite.csv", "arena/heloc.parquet")
_MOST_ROWS = 20_000

Batches = list[np.ndarray]


def then_the_rest(first: np.ndarray, count: int, parts: int = 1) -> Batches:
    return [first, *np.array_split(np.setdiff1d(np.arange(count), first), parts)]


def lowest_tenth(X: pd.DataFrame) -> np.ndarray:
    return np.argsort(X.select_dtypes("number").iloc[:, 0].to_numpy())[: len(X) // 10]


FEEDS: dict[str, Callable[[pd.DataFrame, np.ndarray], Batches]] = {
    "40 rows first": lambda X, y: then_the_rest(np.arange(40), len(y)),
    "Lowest tenth first": lambda X, y: then_the_rest(lowest_tenth(X), len(y)),
    "One class first": lambda X, y: then_the_rest(np.flatnonzero(y == y[0])[:300], len(y)),
    "40 rows, then 4 parts": lambda X, y: then_the_rest(np.arange(40), len(y), 4),
    "12 equal parts": lambda X, y: np.array_split(np.arange(len(y)), 12),
    "Sorted by class": lambda X, y: np.array_split(np.argsort(y, kind="stable"), 4),
}


def main() -> None:
    header("Table", *FEEDS)
    for name in TABLES:
        table = priorly.read_table(DATA / name).to_pandas()
        table = table.sample(min(len(table), _MOST_ROWS), random_state=0)
        X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
        cut = int(0.7 * len(y))
        losses = []
        for batches in [np.arange(cut)], *(feed(X[:cut], y[:cut]) for feed in FEEDS.values()):
            model = priorly.AutoBayes()
            for rows in batches:
                model.partial_fit(X.iloc[rows], y[rows])
            losses.append(log_loss(y[cut:], model.predict_proba(X[cut:])))
        row(name.split("/")[-1].split(".")[0], *(f"{loss / losses[0]:.2f}" for loss in losses[1:]))
