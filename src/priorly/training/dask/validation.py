"""Out-of-fold probabilities on Dask. Only labels and groups are gathered, to assign the folds."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly.data.schema import Name, match_columns
from priorly.data.tables import Labels
from priorly.data.tables.labels import concatenate_labels
from priorly.errors import PriorlyError, notify, quietly
from priorly.model.fitting import Plan, Recipe, Summary, estimate, merge_summaries
from priorly.model.model import Model
from priorly.training.dask.batches import lazy_batches
from priorly.training.dask.groups import GroupColumns, GroupFolds, GroupSearch, column_label
from priorly.training.dask.partitions import Partitions, stacked
from priorly.training.dask.tasks import Lazy, shared, task
from priorly.training.groups import Groups
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.passes import CountingPass
from priorly.training.validation.folds import assign_folds, given_splits
from priorly.training.validation.scheme import groups_note


class _Partition(NamedTuple):
    batch: Lazy
    # The fold of each of its rows.
    folds: Lazy


def out_of_fold_dask(
    recipe: Recipe,
    X: Any,
    y: Any,
    cv: Any = 10,
    *,
    groups: object = None,
    detect: bool = False,
    log: bool = False,
) -> da.Array:
    """A lazy array of rows by classes. `groups` names a column, or `detect` looks for groups."""
    if not (isinstance(cv, Integral) or (hasattr(cv, "split") and not isinstance(cv, str))):
        raise PriorlyError(f"cv is {cv!r}. On Dask, give a number of folds or a splitter.")
    if not isinstance(groups, Name | None):
        raise PriorlyError("On Dask, keep the groups in the frame and give their column's name.")
    batches = lazy_batches(X, y, None)
    grouping = None if groups is None else GroupColumns(groups, "")
    if groups is None and detect:
        grouping = Partitions(batches).run(GroupSearch(recipe))

    gathered = dask.compute(*(task(_labels_and_groups, b, shared(grouping)) for b in batches))
    batches = [batch for batch, found in zip(batches, gathered, strict=True) if found]
    if not batches:
        raise PriorlyError("There are 0 rows. Give at least one.")
    by_batch, hashes = zip(*filter(None, gathered), strict=True)
    labels, lengths = concatenate_labels(by_batch), [len(some.codes) for some in by_batch]

    if grouping is None:
        folds = _assign_folds(labels, cv, None)
        lazy_folds = list(map(shared, np.split(folds, np.cumsum(lengths)[:-1])))
    else:
        distinct, firsts, codes = np.unique(
            np.concatenate(hashes), return_index=True, return_inverse=True
        )
        if groups is None:
            notify(groups_note(Groups(codes, grouping.key, grouping.description, False)))
        folds = _assign_folds(labels, cv, codes)
        if (folds != folds[firsts][codes]).any():
            raise PriorlyError("The splitter divides groups. Give a number of folds instead.")
        by_group = shared(GroupFolds(grouping, distinct, folds[firsts]))
        lazy_folds = [task(GroupFolds.of, by_group, batch) for batch in batches]
    if groups is not None and match_columns([groups], [recipe.field_values().get("group")]) != [0]:
        batches = [task(_without_column, batch, groups) for batch in batches]

    partitions = list(map(_Partition, batches, lazy_folds))
    train = _refitted if recipe.is_tuned else _merged
    fitted = train(recipe, partitions, int(folds.max()) + 1)
    models = shared([estimate(plan, own.with_classes(labels.classes)) for plan, own in fitted])
    blocks = [task(_predict, models, *partition, log) for partition in partitions]
    return stacked(blocks, lengths, np.empty((0, len(labels.classes))))


def _assign_folds(labels: Labels, cv: Any, groups: Integers | None) -> Integers:
    if isinstance(cv, Integral):
        return np.unique(assign_folds(labels, int(cv), groups), return_inverse=True)[1]
    n_rows, given = len(labels.codes), [] if groups is None else [groups]
    pairs = cv.split(np.empty((n_rows, 0)), labels.classes[labels.codes], *given)
    folds = np.empty(n_rows, np.int32)
    for fold, split in enumerate(given_splits(pairs, n_rows)):
        if split.own_train is not None:
            raise PriorlyError("On Dask, each row must be tested by a model of all other folds.")
        folds[split.test] = fold
    return folds


def _merged(
    recipe: Recipe, partitions: Sequence[_Partition], n_folds: int
) -> list[tuple[Plan, Summary]]:
    """A fold's model merges the summaries of the other folds."""
    plan = Partitions([partition.batch for partition in partitions]).fit(recipe).plan
    folds = (_rows(partitions, fold, inside=True) for fold in range(n_folds))
    totals = dask.compute(*(rows.lazily(CountingPass(plan)) for rows in folds))
    return [(plan, merge_summaries(plan, totals[:j] + totals[j + 1 :])) for j in range(n_folds)]


def _refitted(
    recipe: Recipe, partitions: Sequence[_Partition], n_folds: int
) -> list[tuple[Plan, Summary]]:
    fits = [_rows(partitions, fold, inside=False).fit(recipe) for fold in range(n_folds)]
    return [(fit.plan, fit.summary) for fit in fits]


def _rows(partitions: Sequence[_Partition], fold: int, *, inside: bool) -> Partitions:
    return Partitions([task(_take, *partition, fold, inside) for partition in partitions])


def _take(batch: TrainingBatch, folds: Integers, fold: int, inside: bool) -> TrainingBatch | None:
    return batch.take(np.flatnonzero((folds == fold) == inside)) or None


def _labels_and_groups(
    batch: TrainingBatch | None, grouping: GroupColumns | None
) -> tuple[Labels, Array | None] | None:
    return (batch.labels, grouping.hashes(batch) if grouping else None) if batch else None


def _without_column(batch: TrainingBatch, name: Name) -> TrainingBatch:
    return replace(batch, X=batch.X.drop(columns=column_label(batch, name)))


def _predict(models: list[Model], batch: TrainingBatch, folds: Integers, log: bool) -> Floats:
    out: Array = np.empty((len(batch), len(models[0].classes)))
    method = Model.predict_log_proba if log else Model.predict_proba
    with quietly():
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            out[rows] = method(models[fold], batch.take(rows).X)
    return out
