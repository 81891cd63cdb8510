import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from priorly.data.tables import Labels
from priorly.training.validation.folds import (
    assign_folds,
    assign_periods,
    fold_splits,
    period_splits,
)
from priorly.training.validation.loss import clipped_losses

SEEDS = st.integers(0, 10**6)


def labels_of(codes):
    return Labels(np.arange(codes.max() + 1), codes.astype(np.int32))


@given(SEEDS, st.integers(2, 7), st.sampled_from([None, 2, 9, 2500]))
def test_folds_partition_the_rows_by_class_or_group(seed, n_folds, n_groups):
    random, rows = np.random.default_rng(seed), max(40, n_groups or 0)
    codes = np.r_[2, random.integers(2, size=rows - 1)]
    groups = n_groups and random.permutation(rows) % n_groups
    splits = fold_splits(assign_folds(labels_of(codes), n_folds, groups, random))
    assert len(splits) == min(n_folds, n_groups or n_folds)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(rows))
    for split in splits:
        assert sorted([*split.train, *split.test]) == list(range(rows))
        assert groups is None or not set(groups[split.train]) & set(groups[split.test])
    if n_groups in (None, rows):
        counts = [np.bincount(codes[split.test], minlength=3) for split in splits]
        assert np.ptp(counts, axis=0).max() <= 1


@given(SEEDS, st.integers(2, 6))
def test_unshuffled_folds_are_those_of_scikit_learn(seed, n_folds):
    codes = np.random.default_rng(seed).integers(3, size=90)
    folds = assign_folds(labels_of(codes), n_folds)
    for fold, (_, test) in enumerate(StratifiedKFold(n_folds).split(codes, codes)):
        assert np.array_equal(np.flatnonzero(folds == fold), test)


def test_groups_are_balanced_as_well_as_by_scikit_learn():
    def imbalance(codes, tests):
        return np.std([np.bincount(codes[test], minlength=3) for test in tests], axis=0).sum()

    random, ours, theirs = np.random.default_rng(0), 0, 0
    for _ in range(30):
        codes = random.integers(3, size=90)
        groups = np.unique(random.integers(25, size=90), return_inverse=True)[1]
        splits = fold_splits(assign_folds(labels_of(codes), 4, groups))
        ours += imbalance(codes, [split.test for split in splits])
        pairs = StratifiedGroupKFold(4).split(codes, codes, groups)
        theirs += imbalance(codes, [test for _, test in pairs])
    assert ours <= 1.05 * theirs


def test_a_panel_is_tested_on_later_rows_of_other_groups():
    month, customer = np.divmod(np.arange(240), 20)
    splits = period_splits(assign_periods(month, 5), customer)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(40, 240))
    for split in splits:
        assert month[split.train].max() < month[split.test].min()
        assert len(set(customer[split.train])) == 10
        assert not set(customer[split.train]) & set(customer[split.test])


def test_a_loss_is_clipped_at_a_probability_of_1e_15():
    logs = np.array([[-np.inf, 0], [np.log(0.25), np.log(0.75)]])
    losses = clipped_losses(logs, Labels(np.arange(2), np.array([0, 0])))
    assert losses == pytest.approx([15 * np.log(10), np.log(4)])
