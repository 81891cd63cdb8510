"""AutoBayes beside gradient boosting: out-of-fold quality, then the time to fit and predict."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, TypeAlias

import numpy as np
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.timing import DATA, Race, best_seconds, header, milliseconds, row
from priorly import AutoBayes, read_table

Tables: TypeAlias = Iterator[tuple[str, Any, np.ndarray]]

# The file, the target, and the columns to drop.
TABLES = {
    "penguins": ("penguins.csv", "species", "year"),
    "titanic": ("titanic.csv", "Survived", "PassengerId", "Name", "Ticket", "Cabin"),
    "votes": ("house-votes-84.csv", "Class"),
    "pima": ("pima.csv", "diabetes"),
    "iris": ("iris.csv", "Species"),
    "wine": ("wine.csv", "cultivar"),
    "default": ("Default.csv", "default"),
    "adult": ("adult.csv", "income"),
    "bank": ("bank.csv", "y"),
    "mushroom": ("mushroom.csv", "edibility"),
    "vehicle": ("Vehicle.csv", "Class"),
    "satellite": ("Satellite.csv", "classes"),
    "red wine": ("winequality-red.csv", "quality"),
}
OTHER_TABLES = {
    "white wine": ("winequality-white.csv", "quality"),
    "Smarket": ("Smarket.csv", "Direction", "Today"),
}

boosting = partial(
    HistGradientBoostingClassifier,
    early_stopping=True,
    max_iter=300,
    l2_regularization=1,
    random_state=0,
)


def public_tables(listed: dict[str, tuple[str, ...]]) -> Tables:
    for name, (file, target, *dropped) in listed.items():
        frame = read_table(DATA / file).drop(dropped).to_pandas()
        X = frame.drop(columns=target)
        levels = [column for column in X if X[column].dtype.kind not in "biuf"]
        yield name, X.astype(dict.fromkeys(levels, "category")), frame[target].to_numpy()


def friedman(rows: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = datasets.make_friedman1(rows, 15, noise=1, random_state=0)
    return X, y > np.median(y)


def other_tables() -> Tables:
    yield from public_tables(OTHER_TABLES)
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)
    yield "digits", *datasets.load_digits(return_X_y=True)
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 20))
    yield "XOR, 18 idle columns", X, (X[:, 0] * X[:, 1] > 0) ^ (random.random(3000) < 0.05)
    yield "Friedman 1", *friedman(4000)
    clusters = datasets.make_classification(3000, 30, n_informative=8, n_classes=4, random_state=0)
    yield "clusters", *clusters
    X = random.standard_t(2, size=(4000, 10)).clip(-20, 20)
    odds = 1.5 * np.tanh(X[:, :4]).sum(axis=1) - 4.5
    yield "heavy tails, rare class", np.exp(X), odds + random.logistic(size=4000) > 0
    X = random.normal(size=(300, 200))
    yield "300 rows by 200", X, 1.2 * X[:, :5].sum(axis=1) + random.logistic(size=300) > 0


def quality(model: Any, X: Any, y: np.ndarray) -> tuple[float, float]:
    """Log-loss and accuracy of pooled out-of-fold probabilities."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    probabilities = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    codes = np.unique(y, return_inverse=True)[1]
    loss = -np.log(probabilities[np.arange(len(y)), codes].clip(1e-15)).mean()
    return loss, (probabilities.argmax(axis=1) == codes).mean()


def compare_quality(tables: Tables) -> None:
    header("Table", "Log-loss", "Boosting's", "Accuracy", "Boosting's")
    figures = []
    for name, X, y in tables:
        figures.append(np.array([quality(AutoBayes(), X, y), quality(boosting(), X, y)]).T.ravel())
        row(name, *(f"{figure:.3f}" for figure in figures[-1]))
    row("**mean**", *(f"**{figure:.3f}**" for figure in np.mean(figures, axis=0)))


def timed(peer: Callable[[], object], ours: Callable[[], object]) -> tuple[float, list[str]]:
    slow, fast = best_seconds(peer, 0.5), best_seconds(ours, 0.5)
    return slow / fast, [milliseconds(slow), milliseconds(fast), f"{slow / fast:.1f}x"]


def compare_speed(tables: Tables) -> None:
    fitting = "Boosting's fit, ms", "Ours", "Ratio"
    header("Table", *fitting, "Boosting on 100,000 rows, ms", "Ours", "Ratio")
    ratios = []
    for name, X, y in tables:
        models, rows = (boosting(), AutoBayes()), X.sample(100_000, replace=True, random_state=0)
        fit, fit_cells = timed(*(partial(model.fit, X, y) for model in models))
        use, use_cells = timed(*(partial(model.predict_proba, rows) for model in models))
        ratios.append((fit, use))
        row(name, *fit_cells, *use_cells)
    fit, use = map(geometric_mean, zip(*ratios, strict=True))
    row("**geometric mean**", "", "", f"**{fit:.1f}x**", "", "", f"**{use:.1f}x**")


def million_rows() -> None:
    X, y = friedman(1_100_000)
    train, test = (X[100_000:], y[100_000:]), X[:100_000]
    peer, ours = boosting(), AutoBayes()
    header()
    Race("Fit 1,000,000 rows", partial(peer.fit, *train), partial(ours.fit, *train)).run()
    uses = [partial(model.predict_proba, test) for model in (peer, ours)]
    Race("Predict 100,000 more", *uses).run()
    losses = [-np.log(use()[np.arange(len(test)), y[: len(test)] * 1]).mean() for use in uses]
    print("\nLog-loss on those: boosting {:.4f}, AutoBayes {:.4f}.".format(*losses))


def main() -> None:
    warnings.filterwarnings("ignore", "The least populated class")
    if DATA.is_dir():
        compare_quality(public_tables(TABLES))
        compare_quality(other_tables())
        compare_speed(public_tables(TABLES))
    else:
        print("The public data sets are absent: set PRIORLY_DATA to their folder.")
    million_rows()
