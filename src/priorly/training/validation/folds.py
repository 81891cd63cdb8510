"""Which rows are tested together: by class, by group, or in time order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly.data.tables import Labels
from priorly.data.tables.labels import rows_by_code
from priorly.errors import PriorlyError

# Placing groups one by one is slow, and this many even out when they are simply dealt.
_MOST_GROUPS_TO_BALANCE = 2000


@dataclass(frozen=True, eq=False)
class Split:
    """The test rows of one fold, out of `n_rows`."""

    test: Integers
    n_rows: int
    # The training rows, unless they are all the other rows.
    own_train: Integers | None = None

    @property
    def train(self) -> Integers:
        if self.own_train is None:
            return np.delete(np.arange(self.n_rows), self.test)
        return self.own_train


def assign_folds(
    labels: Labels,
    n_folds: int,
    groups: Integers | None = None,
    random: np.random.Generator | None = None,
) -> Integers:
    """Each row's fold, with every class spread evenly and every group kept whole.

    `groups` numbers the groups from 0. Without `random` the rows are not shuffled, and the folds
    are those of scikit-learn's `StratifiedKFold`.
    """
    n_rows = len(labels.codes)
    if not 2 <= n_folds <= n_rows:
        raise PriorlyError(f"cv is {n_folds}, but must be from 2 to the {n_rows} rows.")
    if groups is not None:
        if random is not None:
            groups = random.permutation(int(groups.max()) + 1)[groups]
        return _folds_of_groups(labels, n_folds, groups)[groups]
    if random is None:
        return _runs_of_each_class(labels, n_folds)
    order = random.permutation(n_rows)
    folds = np.empty(n_rows, np.int32)
    folds[order] = _runs_of_each_class(labels.rows(order), n_folds)
    return folds


def deal_folds(classes: Integers, ranks: Integers, n_folds: int) -> Integers:
    """Deal each class out in the order of `ranks`. Equal ranks in a class share a fold."""
    keys = classes.astype(np.int64) * (int(ranks.max()) + 1) + ranks
    places = np.unique(keys, return_inverse=True)[1]
    return (places % n_folds).astype(np.int32)


def fold_splits(folds: Integers) -> list[Split]:
    """A split for each fold that has rows, trained on all the other folds."""
    tests = rows_by_code(folds, int(folds.max()) + 1)
    return [Split(test, len(folds)) for test in tests if len(test)]


def given_splits(pairs: Iterable[tuple[Array, Array]], n_rows: int) -> list[Split]:
    """The user's own (train, test) pairs, which must test each row once."""
    every_row = np.arange(n_rows)
    splits = []
    for train, test in pairs:
        train, test = every_row[train], every_row[test]
        is_complement = _is_partition([train, test], n_rows)
        splits.append(Split(test, n_rows, None if is_complement else train))
    if not _is_partition([split.test for split in splits], n_rows):
        raise PriorlyError(
            "cross_val_predict only works for partitions: each row must be tested exactly once. "
            "For rows in time order, use compare(X, y, time=...)."
        )
    return splits


def assign_periods(times: Array, n_folds: int) -> Integers:
    """Each row's period, from 0 to at most `n_folds`. Rows of one moment share a period."""
    ordered = np.sort(times)
    moments = np.unique(ordered)
    starts = ordered[len(times) * np.arange(1, n_folds + 1) // (n_folds + 1)]
    starts = np.unique(starts[starts > moments[0]])
    if len(moments) <= n_folds + 1:
        starts = moments[1:]
    elif not len(starts):
        starts = moments[1:2]
    return np.searchsorted(starts, times, "right")


def period_splits(periods: Integers, groups: Integers | None) -> list[Split]:
    """Each period but the first, trained on the earlier rows of other groups."""
    splits = []
    for period in range(1, int(periods.max()) + 1):
        earlier, test = np.flatnonzero(periods < period), np.flatnonzero(periods == period)
        if groups is None:
            splits.append(Split(test, len(periods), earlier))
        else:
            splits += _apart_by_group(earlier, test, groups)
    return splits


def _apart_by_group(earlier: Integers, test: Integers, groups: Integers) -> list[Split]:
    def split_for(rows: Integers) -> Split:
        return Split(rows, len(groups), earlier[~np.isin(groups[earlier], groups[rows])])

    splits = [split_for(test)]
    if len(splits[0].train) < len(earlier) / 2:
        # The same groups return in every period, so each half of them learns from the other half.
        halves = np.unique(groups[test], return_inverse=True)[1] % 2
        splits = [split_for(test[halves == half]) for half in (0, 1)]
    return [split for split in splits if len(split.test) and len(split.train)]


def _runs_of_each_class(labels: Labels, n_folds: int) -> Integers:
    folds = np.empty(len(labels.codes), np.int32)
    numbers = np.arange(n_folds, dtype=np.int32)
    by_class = [rows for rows in rows_by_code(labels.codes, len(labels.classes)) if len(rows)]
    dealt = 0
    for rows in sorted(by_class, key=lambda rows: rows[0]):
        # The spare rows go to the folds after those that took the last class's spare rows.
        size, spare = divmod(len(rows), n_folds)
        takes_spare = (numbers - dealt) % n_folds < spare
        folds[rows] = np.repeat(numbers, size + takes_spare)
        dealt += len(rows)
    return folds


def _folds_of_groups(labels: Labels, n_folds: int, groups: Integers) -> Integers:
    """Each group's fold."""
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise PriorlyError("Every row is in one group, so none is left to test on.")
    if len(sizes) <= _MOST_GROUPS_TO_BALANCE:
        counts = np.zeros((len(sizes), len(labels.classes)))
        np.add.at(counts, (groups, labels.codes), 1)
        return _balance(counts[:, counts.any(axis=0)], n_folds)
    a_class = np.empty(len(sizes), np.int32)
    a_class[groups] = labels.codes
    rank_by_size = np.argsort(np.argsort(sizes, kind="stable"))
    return deal_folds(a_class, rank_by_size, n_folds)


def _balance(counts: Array, n_folds: int) -> Integers:
    """From (groups, classes) counts, the greedy rule of scikit-learn's `StratifiedGroupKFold`.

    The most lopsided group goes first. Each joins the fold where it leaves the least standard
    deviation of a class's proportion across the folds, on average; a tie goes to the smaller fold.
    """
    proportions = counts / counts.sum(axis=0)
    filled, sizes = np.zeros((n_folds, counts.shape[1])), np.zeros(n_folds)
    folds = np.empty(len(counts), np.int32)
    for group in np.argsort(-counts.std(axis=1), kind="stable"):
        added = proportions[group]
        # Adding a to one of k values, d above their mean, adds (2 a d + a^2 (1 - 1/k)) / k
        # to their variance.
        deviations = filled - filled.mean(axis=0)
        squares = (deviations**2).sum(axis=0) + added**2 * (1 - 1 / n_folds)
        variances = np.maximum(squares + 2 * added * deviations, 0) / n_folds
        imbalance = np.sqrt(variances).mean(axis=1)
        tied = np.flatnonzero(imbalance <= imbalance.min() * (1 + 1e-9))
        fold = tied[sizes[tied].argmin()]
        folds[group] = fold
        filled[fold] += added
        sizes[fold] += counts[group].sum()
    return folds


def _is_partition(parts: Sequence[Integers], n_rows: int) -> bool:
    seen = np.zeros(n_rows, bool)
    for part in parts:
        seen[part] = True
    return sum(map(len, parts)) == n_rows and bool(seen.all())
