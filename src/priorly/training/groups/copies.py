"""Identical rows: which are copies of one observation, and which are alike by chance."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Flags, Floats, Integers
from priorly.data.tables import Labels
from priorly.data.tables.labels import rows_by_code
from priorly.data.tables.levels import number_rows
from priorly.model.statistics.base import sums_by
from priorly.training.ranks import RankedColumn

_ROWS_TO_TRUST_A_DIVISOR = 10
# Dependent columns make some rows commoner than independent ones would, by up to this factor.
_ALLOWANCE = 3
# A row that makes up this much of a table is a common kind of row, not one entity.
_COMMON_FRACTION, _COMMON_REPEATS = 0.05, 20


class DistinctRows(NamedTuple):
    """A table's rows, with those that agree in every cell and in class taken as one."""

    # The position in the table of each distinct row, and the distinct row of each of the table's.
    firsts: Integers
    places: Integers
    # With the total weight of each.
    labels: Labels
    # How often each was observed.
    repeats: Floats
    # Equal for rows that agree in every cell, whatever their class.
    patterns: Integers
    # Whether the table has so few possible rows that chance explains the pattern's repeats.
    by_chance: Flags

    def reordered(self, order: Integers) -> "DistinctRows":
        """In another order, with the patterns numbered by first appearance."""
        return DistinctRows(
            self.firsts[order],
            np.argsort(order)[self.places],
            self.labels.rows(order),
            self.repeats[order],
            number_rows(self.patterns[order])[1],
            self.by_chance[order],
        )


def distinct_rows(columns: list[RankedColumn], labels: Labels, has_key: bool) -> DistinctRows:
    """With a key, identical rows are separate observations of one group, even if every group has
    as many."""
    ranks = [column.ranks for column in columns]
    constant = np.zeros(len(labels.codes), np.int32)
    _, patterns = number_rows(np.array([constant, *ranks], np.int32).T)
    firsts, places = number_rows(np.stack([patterns, labels.codes.astype(np.int32)], axis=1))
    given = labels.row_weights
    merged = Labels(labels.classes, labels.codes[firsts], sums_by(places, given))
    # Whole weights are counts of rows; any others say how much a single row matters.
    is_whole = (given % 1 == 0).all()
    repeats = merged.row_weights if is_whole else np.bincount(places).astype(float)
    if not has_key:
        repeats = repeats / _common_divisors(merged, repeats)
    elif is_whole:
        repeats = repeats / _common_divisors(labels, given)[firsts]
    patterns = patterns[firsts]
    by_chance = _by_chance([column.rows(firsts) for column in columns], patterns, repeats)
    return DistinctRows(firsts, places, merged, repeats, patterns, by_chance)


def _common_divisors(labels: Labels, repeats: Floats) -> Floats:
    """If a whole class repeats in fives, each observation was copied five times."""
    divisors = np.ones(len(repeats))
    if repeats.max() == 1 or repeats.max() >= 2**53:
        return divisors
    for rows in rows_by_code(labels.codes, len(labels.classes)):
        if len(rows) >= _ROWS_TO_TRUST_A_DIVISOR:
            divisors[rows] = np.gcd.reduce(repeats[rows].astype(np.int64))
    return divisors


def _by_chance(columns: list[RankedColumn], patterns: Integers, repeats: Floats) -> Flags:
    observed, total = sums_by(patterns, repeats)[patterns], repeats.sum()
    if observed.max() == 1:
        return np.ones(len(repeats), bool)
    expected = np.full(len(repeats), total)  # were the columns independent
    for column in columns:
        if expected.max() > 1e-12:
            counts = sums_by(column.ranks + 1, repeats)[column.ranks + 1]
            if column.kind == "text":  # there are too many possible texts for one to recur
                counts -= observed
            expected *= counts / total
    is_common = observed >= max(_COMMON_FRACTION * total, _COMMON_REPEATS)
    return is_common | (observed <= 1 + _ALLOWANCE * expected)
