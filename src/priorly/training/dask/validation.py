"""Out-of-fold probabilities on Dask, with the folds that one machine would make."""

from functools import reduce
from numbers import Integral
from typing import Any

import dask
import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.tables import Labels
from priorly.data.tables.labels import union_of_classes
from priorly.errors import PriorlyError, quietly
from priorly.model.fitting import Plan, Recipe, Summary, estimate
from priorly.model.model import Model
from priorly.training.dask.partitions import fit_lazy_parts, lazy_parts, stacked
from priorly.training.dask.tree import merge_counts, task, tree
from priorly.training.streaming.batches import with_rows
from priorly.training.streaming.parts import Part
from priorly.training.streaming.passes import counting_pass
from priorly.training.validation.folds import stratified_folds


def out_of_fold_dask(recipe: Recipe, X: Any, y: Any, cv: Any = 10, *, log: bool = False) -> Any:
    """A lazy array of rows by classes. Only the labels are gathered, to assign the folds."""
    if not (isinstance(cv, Integral) or (hasattr(cv, "split") and not isinstance(cv, str))):
        raise PriorlyError(f"cv is {cv!r}. On Dask, give a number of folds or a splitter.")
    parts = lazy_parts(X, y, None)
    found = dask.compute(*(task(_labels, part) for part in parts))
    parts = [part for part, labels in zip(parts, found, strict=True) if labels]
    by_part = with_rows(list(filter(None, found)))
    classes = reduce(union_of_classes, (labels.classes for labels in by_part))
    codes = np.concatenate([labels.with_classes(classes).codes for labels in by_part])
    lengths = [len(labels.codes) for labels in by_part]
    every_fold = _assign_folds(Labels(classes, codes), cv)
    folds = [dask.delayed(some) for some in np.split(every_fold, np.cumsum(lengths)[:-1])]
    train = _refitted if recipe.is_tuned else _merged
    fitted = train(recipe, parts, folds, int(every_fold.max()) + 1)
    models = dask.delayed([estimate(p, s.with_classes(classes)) for p, s in fitted], traverse=False)
    blocks = [task(_predict, models, *pair, log) for pair in zip(parts, folds, strict=True)]
    return stacked(blocks, lengths, np.empty((0, len(classes))))


def _assign_folds(labels: Labels, cv: Any) -> Integers:
    n_rows = len(labels.codes)
    if isinstance(cv, Integral):
        splits = ((None, test) for test in stratified_folds(labels, int(cv)))
    else:
        splits = cv.split(np.empty((n_rows, 0)), labels.classes[labels.codes])
    folds, is_plain = np.full(n_rows, -1, np.int32), True
    for fold, (train, test) in enumerate(splits):
        is_plain &= bool((folds[test] < 0).all()) and (
            train is None or len(train) + len(test) == n_rows
        )
        folds[test] = fold
    if not is_plain or folds.min() < 0:
        raise PriorlyError("On Dask, each row must be tested once, by a model of all the others.")
    return folds


def _merged(recipe: Recipe, parts: list[Any], folds: list[Any], count: int) -> list[Any]:
    """Each row is summarised once; a fold's model merges the summaries of the other folds."""
    plan = fit_lazy_parts(recipe, parts).plan
    shared = dask.delayed(plan, traverse=False)
    summaries = [task(_by_fold, shared, *pair, count) for pair in zip(parts, folds, strict=True)]
    totals = tree(_merge_by_fold, summaries, shared).compute()
    return [(plan, merge_counts(plan, *totals[:j], *totals[j + 1 :])) for j in range(count)]


def _refitted(recipe: Recipe, parts: list[Any], folds: list[Any], count: int) -> list[Any]:
    pairs = list(zip(parts, folds, strict=True))
    training = ([task(_outside, *pair, fold) for pair in pairs] for fold in range(count))
    return [(fit.plan, fit.summary) for fit in (fit_lazy_parts(recipe, some) for some in training)]


def _labels(part: Part | None) -> Labels | None:
    return part.labels if part else None


def _outside(part: Part, folds: Integers, fold: int) -> Part | None:
    return part.take(np.flatnonzero(folds != fold)) or None


def _by_fold(plan: Plan, part: Part, folds: Integers, count: int) -> list[Summary | None]:
    return [counting_pass(plan, [part.take(np.flatnonzero(folds == j))]) for j in range(count)]


def _merge_by_fold(plan: Plan, *lists: list[Summary | None]) -> list[Summary | None]:
    return [merge_counts(plan, *summaries) for summaries in zip(*lists, strict=True)]


def _predict(models: list[Model], part: Part, folds: Integers, log: bool) -> Floats:
    out: Array = np.empty((len(part), len(models[0].classes)))
    method = Model.predict_log_proba if log else Model.predict_proba
    with quietly():
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            out[rows] = method(models[fold], part.take(rows).X)
    return out
