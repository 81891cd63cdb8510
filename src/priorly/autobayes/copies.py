"""Telling copies of a row from separate draws that happen to be alike.

A row is held out with its copies, which would give it away. But where few rows are possible,
as with two yes-or-no columns or a list of products, taking all alike would leave nothing to learn.
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.levels import number_rows
from priorly.model.statistics.base import sums_by

# Repeats are draws if this share of them disagree on the class, which copies never do.
_DISAGREEING = 0.1
_ROWS_TO_TRUST_A_DIVISOR = 10


def count_draws(columns: list[Integers], labels: Integers, repeats: Floats) -> Floats:
    """How many separate draws, from 1 to its `repeats`, each distinct row stands for.

    `columns` hold the ranks of the rows' values, from -1.
    """
    if repeats.max() == 1:
        return repeats
    if _repeats_disagree(columns, repeats):
        return repeats / _common_divisors(labels, repeats)
    expected = sums_by(labels, repeats)[labels]  # by chance, were the columns independent
    for ranks in columns:
        if expected.max() > 1e-12:
            expected *= sums_by(ranks + 1, repeats)[ranks + 1] / repeats.sum()
    return np.minimum(repeats, 1 + expected)


def _repeats_disagree(columns: list[Integers], repeats: Floats) -> bool:
    if not columns:
        return True
    alike = number_rows(np.array(columns, np.int32).T)[1]
    totals = sums_by(alike, repeats)
    return bool(totals[np.bincount(alike) > 1].sum() > _DISAGREEING * totals[totals > 1].sum())


def _common_divisors(labels: Integers, repeats: Floats) -> Floats:
    """If a whole class repeats in fives, each draw was copied five times."""
    divisors = np.ones(len(labels))
    for rows in rows_by_code(labels, int(labels.max()) + 1):
        if len(rows) >= _ROWS_TO_TRUST_A_DIVISOR and repeats.max() < 2**53:
            divisors[rows] = np.gcd.reduce(repeats[rows].astype(np.int64))
    return divisors
