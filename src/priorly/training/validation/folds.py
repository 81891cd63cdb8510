"""Assigning rows to folds."""

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.tables import Labels
from priorly.data.tables.labels import rows_by_code
from priorly.errors import PriorlyError


def stratified_folds(labels: Labels, n_folds: int) -> list[Integers]:
    """Each fold's rows: runs of each class in order, as scikit-learn's `StratifiedKFold` cuts."""
    if not 2 <= n_folds <= len(labels.codes):
        raise PriorlyError(f"cv is {n_folds}, but must be from 2 to the {len(labels.codes)} rows.")
    folds = np.empty(len(labels.codes), np.int32)
    by_class = [rows for rows in rows_by_code(labels.codes, len(labels.classes)) if len(rows)]
    dealt = 0
    for rows in sorted(by_class, key=lambda rows: rows[0]):
        # Deal like cards, going on from where the last class stopped.
        extra = (np.arange(n_folds) - dealt) % n_folds < len(rows) % n_folds
        folds[rows] = np.repeat(np.arange(n_folds, dtype=np.int32), len(rows) // n_folds + extra)
        dealt += len(rows)
    return rows_by_code(folds, n_folds)
