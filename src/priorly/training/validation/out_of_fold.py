"""Out-of-fold probabilities for any recipe and any way of splitting."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.softmax import normalise
from priorly.data.tables import Examples
from priorly.data.tables.targets import refuse_measurements
from priorly.errors import PriorlyError
from priorly.model.fitting import Recipe
from priorly.model.model import Model
from priorly.training.validation.folds import stratified_folds
from priorly.training.validation.k_fold import predict_by_merging, predict_by_refitting
from priorly.training.validation.leave_one_out import leave_one_out

Splits = int | Literal["loo"] | Iterable[tuple[Integers, Integers]]


def out_of_fold(recipe: Recipe, examples: Examples, cv: Splits, *, log: bool = False) -> Floats:
    """Each row's probabilities, or their logs, from a model that never saw it."""
    n_rows = examples.table.n_rows
    if n_rows < 2:
        raise PriorlyError(f"Validation needs at least 2 rows, but there are {n_rows}.")
    refuse_measurements(examples.labels)
    method = Model.predict_log_proba if log else Model.predict_proba
    out = np.empty((n_rows, len(examples.labels.classes)))
    folds, trains = _folds(examples, cv)
    weights = examples.labels.weights
    if sum(weights is None or weights[fold].any() for fold in folds) < 2:
        raise PriorlyError("Validation needs rows of positive weight in at least two folds.")
    if recipe.is_tuned or trains:
        for position, test in enumerate(folds):
            train = trains[position] if trains else np.delete(np.arange(n_rows), test)
            out[test] = predict_by_refitting(recipe, examples, train, test, method)
        return out
    plan = recipe.plan(examples.counted())
    examples = examples.aligned(plan.schema)
    if len(folds) < n_rows:
        predict_by_merging(plan, examples, folds, method, out)
        return out
    scores = leave_one_out(plan, examples)
    normalise(scores, np.zeros(scores.shape[1]), log)
    return scores


def _folds(examples: Examples, cv: Splits) -> tuple[list[Integers], list[Integers]]:
    """The test rows of each fold and, unless they are always all the others, the training rows."""
    n_rows = examples.table.n_rows
    if isinstance(cv, int | np.integer):
        return stratified_folds(examples.labels, int(cv)), []
    if isinstance(cv, str):
        return list(np.arange(n_rows)[:, None]), []
    every = np.arange(n_rows)
    folds: list[Integers] = []
    trains: dict[int, Integers] = {}
    for train, test in cv:
        folds.append(every[test])
        if not _is_partition([every[train], folds[-1]], n_rows):
            trains[len(folds) - 1] = every[train]
    if not _is_partition(folds, n_rows):
        raise PriorlyError(
            "cross_val_predict only works for partitions: each row must be tested exactly once. "
            "For rows in time order, use compare(X, y, time=...)."
        )
    if not trains:
        return folds, []
    return folds, [trains.get(j, np.delete(every, test)) for j, test in enumerate(folds)]


def _is_partition(parts: Sequence[Integers], n_rows: int) -> bool:
    seen = np.zeros(n_rows, bool)
    for part in parts:
        seen[part] = True
    return sum(map(len, parts)) == n_rows and bool(seen.all())
