"""The models that `compare` knows by name, and when each has nothing to add."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import priorly
from priorly.data.schema import Kind, Name, Schema, match_columns, match_names
from priorly.data.tables import Examples
from priorly.errors import PriorlyError, listing
from priorly.estimators import baselines

# Generous: the seconds that factorising a covariance takes, for each cube of its width.
_SECONDS_A_CUBE = 2e-10


@dataclass(frozen=True)
class Entry:
    name: str
    short: str
    home: Any
    estimator: str


ENTRIES = (
    Entry("naive Bayes", "naive-bayes", priorly, "NaiveBayes"),
    Entry("LDA", "lda", priorly, "LinearDiscriminantAnalysis"),
    Entry("QDA", "qda", priorly, "QuadraticDiscriminantAnalysis"),
    Entry("regularised DA", "rda", priorly, "RegularizedDiscriminantAnalysis"),
    Entry("AutoBayes", "auto", priorly, "AutoBayes"),
    Entry("k-NN", "knn", baselines, "KNeighborsClassifier"),
    Entry("logistic regression", "logistic", baselines, "LogisticRegression"),
)


@dataclass(frozen=True)
class Contestant:
    name: str
    model: Any
    # Why it should not run at all, if so.
    objection: str = ""
    # What one fit costs however few the rows, which no trial on a sample could stop in time.
    fixed_seconds: float = 0


def contestants(
    models: Any, examples: Examples, schema: Schema, kinds: Mapping[Name, Kind] | None
) -> list[Contestant]:
    """From None, one or several names and estimators, or a dict of either by display name."""
    chosen = _by_name(models)
    # Every fold reads strings alike, but each model has its own way with numbers.
    pairs = zip(schema.names, schema.kinds, strict=True)
    given = set(match_columns(kinds, schema.names)) if kinds else set()
    fixed = {
        name: kind
        for place, (name, kind) in enumerate(pairs)
        if place in given or kind in ("text", "categorical", "ignore")
    }
    return [
        _built_in(name, model, fixed, examples, schema, may_object=models is None)
        if isinstance(model, Entry)
        else Contestant(name, model, _foreign_objection(model))
        for name, model in chosen.items()
    ]


def _by_name(models: Any) -> dict[str, Any]:
    if models is None:
        return {entry.name: entry for entry in ENTRIES}
    if isinstance(models, Mapping):
        named = {str(name): _resolved(model) for name, model in models.items()}
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        named = {}
        for model in map(_resolved, models if several and not hasattr(models, "fit") else [models]):
            name = model.name if isinstance(model, Entry) else type(model).__name__
            named[f"{name} ({len(named) + 1})" if name in named else name] = model
    if not named:
        raise PriorlyError("There are no models to compare. Name at least one.")
    return named


def _resolved(model: Any) -> Any:
    if not isinstance(model, str):
        return model
    for names in zip(*((e.short, e.name, e.estimator) for e in ENTRIES), strict=True):
        if (position := match_names([model], names)[0]) >= 0:
            return ENTRIES[position]
    known = listing((entry.short for entry in ENTRIES), len(ENTRIES))
    raise PriorlyError(f"No model is called {model!r}. Choose from {known}, or give an estimator.")


def _foreign_objection(model: Any) -> str:
    return "" if hasattr(model, "predict_proba") else "It gives no probabilities (predict_proba)."


def _built_in(
    name: str, entry: Entry, kinds: Any, examples: Examples, schema: Schema, may_object: bool
) -> Contestant:
    model = getattr(entry.home, entry.estimator)(kinds=kinds or None)
    if entry.short not in ("lda", "qda", "rda"):
        return Contestant(name, model)
    width, matrices = len(schema.of_kind("gaussian")), len(examples.labels.classes)
    if entry.short == "lda":
        table = examples.table.aligned(schema)
        width += sum(len(table.column(n).coded[0]) for n in schema.of_kind("categorical"))
        matrices = 1
    same = "With no columns of numbers it would be naive Bayes." if may_object and not width else ""
    return Contestant(name, model, same, _SECONDS_A_CUBE * matrices * width**3)
