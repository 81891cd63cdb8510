"""What ten times the rows, columns, classes or vocabulary costs, in time and in memory."""

import tracemalloc

import priorly
from benchmarks import inputs
from benchmarks.timing import best_seconds, header, row

BASE = {"rows": 100_000, "columns": 30, "classes": 4}
# The growth in arithmetic, of fit and of predict_proba, for ten times the rows, columns, classes.
NEEDS = {
    "GaussianNB": ["10 / 10", "10 / 10", "1 / 10"],
    "CategoricalNB": ["10 / 10", "10 / 10", "1 / 10"],
    "LinearDiscriminantAnalysis": ["10 / 10", "100 / 10", "1 / 10"],
    "QuadraticDiscriminantAnalysis": ["10 / 10", "100 / 100", "1 / 10"],
}


def peak_megabytes(call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def costs(model, X, y) -> tuple[list[float], list[float]]:
    calls = (lambda: model.fit(X, y)), (lambda: model.predict_proba(X))
    model.fit(X, y).predict_proba(X)
    return [best_seconds(call, 0.2) for call in calls], [peak_megabytes(call) for call in calls]


def show(name: str, axis: str, needs: str, before, after) -> None:
    growth = " / ".join(f"{b / a:.1f}" for a, b in zip(before[0], after[0], strict=True))
    memory = " / ".join(f"{a:.0f} to {b:.0f}" for a, b in zip(before[1], after[1], strict=True))
    row(name, axis, needs, growth, memory)


def main() -> None:
    header("Model", "Ten times the", "Arithmetic grows", "Time grew", "Peak MB, with output")
    for name, needs in NEEDS.items():
        make = inputs.levels if name == "CategoricalNB" else inputs.gaussians
        model = getattr(priorly, name)()
        before = costs(model, *make(**BASE))
        for axis, need in zip(BASE, needs, strict=True):
            show(name, axis, need, before, costs(model, *make(**BASE | {axis: 10 * BASE[axis]})))
    small, large = (
        costs(priorly.MultinomialNB(), *inputs.counts(100_000, words, 4, 40))
        for words in (100_000, 1_000_000)
    )
    show("MultinomialNB", "vocabulary", "up to 10 / 1", small, large)
