"""Which rows train and which test: by class, by group, or in time order."""

import warnings
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from priorly._runtime.arrays import Array, Integers
from priorly.data.tables import Labels
from priorly.data.tables.labels import rows_by_code
from priorly.errors import PriorlyError
from priorly.training.validation.folds import stratified_folds

# Balancing classes group by group is slow, and with this many groups chance does it as well.
_MOST_GROUPS_TO_BALANCE = 2000


class Split(NamedTuple):
    train: Integers
    test: Integers


def split_rows(
    labels: Labels, folds: int, groups: Integers | None, times: Array | None, seed: int | None
) -> tuple[list[Split], str]:
    """The splits, and their description. With fewer rows or groups than folds, each is a fold."""
    if not isinstance(folds, Integral) or folds < 2:
        raise PriorlyError(f"folds is {folds!r}. Give a whole number, 2 or more.")
    if times is not None:
        splits = _in_time_order(times, folds, groups)
        return splits, f"{len(splits)} periods, each predicted from the earlier ones"
    random = np.random.default_rng(seed)
    if groups is None:
        tests, kind = _shuffled(labels, folds, random), "stratified folds"
    else:
        tests, kind = _by_group(labels, groups, folds, random), "folds of whole groups"
    every = np.arange(len(labels.codes))
    return [Split(np.delete(every, test), test) for test in tests], f"{len(tests)} {kind}"


def _shuffled(labels: Labels, folds: int, random: np.random.Generator) -> list[Integers]:
    order = random.permutation(len(labels.codes))
    cut = stratified_folds(labels.rows(order), min(folds, len(order)))
    return [np.sort(order[rows]) for rows in cut]


def _by_group(
    labels: Labels, groups: Integers, folds: int, random: np.random.Generator
) -> list[Integers]:
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise PriorlyError("Every row is in one group, so none is left to test on.")
    folds = min(folds, len(sizes))
    if len(sizes) <= _MOST_GROUPS_TO_BALANCE and np.bincount(labels.codes).max() >= folds:
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=random.integers(2**31))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about rare classes
            tests = [test for _, test in splitter.split(groups, labels.codes, groups)]
    else:
        # Groups are dealt like cards, sorted by a class that they hold and then by size.
        held, fold_of = np.empty((2, len(sizes)), np.int32)
        held[groups] = labels.codes
        fold_of[np.lexsort((random.random(len(sizes)), sizes, held))] = (
            np.arange(len(sizes)) % folds
        )
        tests = rows_by_code(fold_of[groups], folds)
    return [test for test in tests if len(test)]


def _in_time_order(times: Array, folds: int, groups: Integers | None) -> list[Split]:
    """The first period only trains. Rows of one moment stay together."""
    ordered = np.sort(times)
    moments = np.unique(ordered)
    starts = ordered[len(times) * np.arange(1, folds + 1) // (folds + 1)]
    starts = moments[1:] if len(moments) <= folds + 1 else np.unique(starts[starts > moments[0]])
    periods = np.searchsorted(starts if len(starts) else moments[1:2], times, "right")
    splits = []
    for period in range(1, periods.max() + 1):
        train, test = np.flatnonzero(periods < period), np.flatnonzero(periods == period)
        if groups is not None:
            train = train[~np.isin(groups[train], groups[test])]
        splits += [Split(train, test)] if len(train) else []
    if not splits:
        others = "" if groups is None else " in other groups"
        raise PriorlyError(f"No period has earlier rows{others} to learn from. Check the times.")
    return splits
