"""AutoBayes on 31 tables of TabArena, beside its published results and the peers' times here.

A score is the geometric mean over tables of the error, divided by that of default CatBoost.
"""

import time
from collections.abc import Sequence
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.timing import DATA, header, row
from priorly import AutoBayes

ARENA = DATA / "arena"
PEER_TIMES = __file__.removesuffix(".py") + "_peers.csv"
REFERENCE = "CatBoost (default)"
# Ratios gain so much on this one table that the mean is also given without it.
OUTLIER = "polish_companies_bankruptcy"
ANCHORS = (
    "TabFM",
    "AutoGluon 1.3 (best, 4h)",
    "CatBoost (tuned)",
    REFERENCE,
    "XGBoost (default)",
    "LightGBM (default)",
    "EBM (default)",
)


class Result(NamedTuple):
    """The mean error over the folds, and the time to fit the first, as for the peers."""

    error: float
    seconds: float


def table_names() -> list[str]:
    return sorted(path.stem for path in ARENA.glob("*.parquet"))


def set_aside(names: Sequence[str]) -> list[str]:
    """The ten tables on which no default was chosen."""
    return np.random.default_rng(0).choice(names, 10, replace=False).tolist()


def published_errors(method: str) -> dict[str, float]:
    results = pl.read_csv(ARENA / "published.csv").filter(method=method)
    return {
        name: 1 - value if metric == "roc_auc" else value
        for name, metric, value in results.select("dataset", "metric", "value").rows()
    }


def measure(name: str, **settings: str) -> Result:
    """The error is 1 - AUC for two classes, and otherwise the log-loss."""
    X = pl.read_parquet(ARENA / f"{name}.parquet")
    y = X.drop_in_place("target").to_numpy()
    errors, times = [], []
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(y, y):
        rows, start = X[train], time.perf_counter()
        model = AutoBayes(**settings).fit(rows, y[train])  # type: ignore[arg-type]
        times.append(time.perf_counter() - start)
        probabilities = model.predict_proba(X[test])
        if len(model.classes_) == 2:
            errors.append(1 - roc_auc_score(y[test], probabilities[:, 1]))
        else:
            errors.append(log_loss(y[test], probabilities, labels=model.classes_))
    return Result(float(np.mean(errors)), times[0])


def score(errors: dict[str, float], names: Sequence[str]) -> float:
    reference = published_errors(REFERENCE)
    return geometric_mean(errors[name] / reference[name] for name in names)


def peer_seconds(peer: str) -> dict[str, float]:
    """From `arena_peers.py`. A fit that was stopped counts for the time that it had taken."""
    return dict(pl.read_csv(PEER_TIMES).filter(peer=peer).select("table", "seconds").rows())


def main() -> None:
    if not ARENA.is_dir():
        print("The TabArena tables are absent: set PRIORLY_DATA to the folder that holds arena/.")
        return
    names, reference = table_names(), published_errors(REFERENCE)
    aside, catboost, ebm = set_aside(names), peer_seconds("catboost"), peer_seconds("ebm")
    for name in "students_dropout_and_academic_success", "Marketing_Campaign", "heloc":
        measure(name), measure(name, interactions="pairs")  # loads or compiles the kernels

    header("Table", "Error", "Over CatBoost's", "Fit, s", "CatBoost's, s", "Pairs only", "Fit, s")
    default, pairs = {}, {}
    for name in names:
        own = default[name] = measure(name)
        glass = pairs[name] = measure(name, interactions="pairs")
        row(
            name + (" (set aside)" if name in aside else ""),
            *(f"{figure:.3f}" for figure in (own.error, own.error / reference[name])),
            *(f"{seconds:.2f}" for seconds in (own.seconds, catboost[name])),
            f"{glass.error / reference[name]:.3f}",
            f"{glass.seconds:.2f}",
        )

    errors = {method: published_errors(method) for method in ANCHORS}
    for method, results in ("**AutoBayes**", default), ("**AutoBayes, pairs only**", pairs):
        errors[method] = {name: result.error for name, result in results.items()}
    groups = {
        "All 31": names,
        "The 21 tuned on": [name for name in names if name not in aside],
        "The 10 set aside": aside,
        "All but Polish": [name for name in names if name != OUTLIER],
        "Set aside, but Polish": [name for name in aside if name != OUTLIER],
    }
    header("Method", *groups)
    for method in sorted(errors, key=lambda method: score(errors[method], names)):
        row(method, *(f"{score(errors[method], group):.3f}" for group in groups.values()))

    header("Fit, in geometric mean", "Peer, s", "priorly, s", "Ratio")
    races = ("CatBoost", catboost, default), ("EBM, against pairs only", ebm, pairs)
    for work, peer, results in races:
        slow = geometric_mean(peer.values())
        fast = geometric_mean(result.seconds for result in results.values())
        row(work, f"{slow:.2f}", f"{fast:.3f}", f"at least {slow / fast:.0f}x")
