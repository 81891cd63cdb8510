"""Out-of-fold probabilities on Dask, with the folds that one machine would make."""

from numbers import Integral
from typing import Any

import dask
import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.tables import Labels
from priorly.data.tables.labels import concatenate_labels
from priorly.errors import PriorlyError, quietly
from priorly.model.fitting import Plan, Recipe, Summary, estimate
from priorly.model.model import Model
from priorly.training.dask.batches import lazy_batches
from priorly.training.dask.partitions import fit_lazy_batches, stacked
from priorly.training.dask.tree import merge_counts, task, tree
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.fitting import with_rows
from priorly.training.streaming.passes import counting_pass
from priorly.training.validation.folds import assign_folds, given_splits


def out_of_fold_dask(recipe: Recipe, X: Any, y: Any, cv: Any = 10, *, log: bool = False) -> Any:
    """A lazy array of rows by classes. Only the labels are gathered, to assign the folds."""
    if not (isinstance(cv, Integral) or (hasattr(cv, "split") and not isinstance(cv, str))):
        raise PriorlyError(f"cv is {cv!r}. On Dask, give a number of folds or a splitter.")
    batches = lazy_batches(X, y, None)
    found = dask.compute(*(task(_labels, batch) for batch in batches))
    batches = [batch for batch, labels in zip(batches, found, strict=True) if labels]
    by_batch = with_rows(list(filter(None, found)))
    every_label = concatenate_labels(by_batch)
    classes = every_label.classes
    lengths = [len(labels.codes) for labels in by_batch]
    every_fold = _assign_folds(every_label, cv)
    folds = [dask.delayed(some) for some in np.split(every_fold, np.cumsum(lengths)[:-1])]
    train = _refitted if recipe.is_tuned else _merged
    fitted = train(recipe, batches, folds, int(every_fold.max()) + 1)
    models = dask.delayed([estimate(p, s.with_classes(classes)) for p, s in fitted], traverse=False)
    blocks = [task(_predict, models, *pair, log) for pair in zip(batches, folds, strict=True)]
    return stacked(blocks, lengths, np.empty((0, len(classes))))


def _assign_folds(labels: Labels, cv: Any) -> Integers:
    if isinstance(cv, Integral):
        return assign_folds(labels, int(cv))
    n_rows = len(labels.codes)
    pairs = cv.split(np.empty((n_rows, 0)), labels.classes[labels.codes])
    folds = np.empty(n_rows, np.int32)
    for fold, split in enumerate(given_splits(pairs, n_rows)):
        if split.own_train is not None:
            raise PriorlyError("On Dask, each row must be tested by a model of all other folds.")
        folds[split.test] = fold
    return folds


def _merged(recipe: Recipe, batches: list[Any], folds: list[Any], count: int) -> list[Any]:
    """Each row is summarised once; a fold's model merges the summaries of the other folds."""
    plan = fit_lazy_batches(recipe, batches).plan
    shared = dask.delayed(plan, traverse=False)
    summaries = [task(_by_fold, shared, *pair, count) for pair in zip(batches, folds, strict=True)]
    totals = tree(_merge_by_fold, summaries, shared).compute()
    return [(plan, merge_counts(plan, *totals[:j], *totals[j + 1 :])) for j in range(count)]


def _refitted(recipe: Recipe, batches: list[Any], folds: list[Any], count: int) -> list[Any]:
    pairs = list(zip(batches, folds, strict=True))
    training = ([task(_outside, *pair, fold) for pair in pairs] for fold in range(count))
    fits = [fit_lazy_batches(recipe, some) for some in training]
    return [(fit.plan, fit.summary) for fit in fits]


def _labels(batch: TrainingBatch | None) -> Labels | None:
    return batch.labels if batch else None


def _outside(batch: TrainingBatch, folds: Integers, fold: int) -> TrainingBatch | None:
    return batch.take(np.flatnonzero(folds != fold)) or None


def _by_fold(plan: Plan, batch: TrainingBatch, folds: Integers, count: int) -> list[Summary | None]:
    return [counting_pass(plan, [batch.take(np.flatnonzero(folds == j))]) for j in range(count)]


def _merge_by_fold(plan: Plan, *lists: list[Summary | None]) -> list[Summary | None]:
    return [merge_counts(plan, *summaries) for summaries in zip(*lists, strict=True)]


def _predict(models: list[Model], batch: TrainingBatch, folds: Integers, log: bool) -> Floats:
    out: Array = np.empty((len(batch), len(models[0].classes)))
    method = Model.predict_log_proba if log else Model.predict_proba
    with quietly():
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            out[rows] = method(models[fold], batch.take(rows).X)
    return out
