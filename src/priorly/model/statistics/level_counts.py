"""Weight per level, bin or word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self, cast

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.codes import count_levels
from priorly._runtime.stored import expect
from priorly.data.schema import Level
from priorly.data.tables.labels import Labels
from priorly.data.tables.levels import Coded, starts_of
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.class_tables import (
    NO_ENTRIES,
    ClassTable,
    Entries,
    SparseTable,
    added,
    entries_of,
    expect_table,
    is_dense,
    only_rows,
    row_sums,
    subtracted,
    summed,
    table_of,
    widened,
)


@dataclass(frozen=True)
class LevelCounts(Statistics, tag="level-counts"):
    """Each column's seen or declared levels, and their stacked (levels, classes) counts."""

    levels: tuple[tuple[Level, ...], ...]
    counts: ClassTable

    @classmethod
    def of(cls, coded: Coded, labels: Labels) -> "LevelCounts":
        starts, counts = coded.starts, _counts_of(coded, labels)
        keep = (row_sums(counts) > 0) | np.repeat(coded.declared, np.diff(starts))
        flags, edges = keep.tolist(), starts.tolist()
        levels = tuple(
            tuple(compress(column, flags[start:stop]))
            for column, start, stop in zip(coded.levels, edges, edges[1:], strict=False)
        )
        return cls(levels, only_rows(counts, np.flatnonzero(keep)))

    @staticmethod
    def stacked(parts: list["LevelCounts"]) -> "LevelCounts":
        """The record of all these records' columns."""
        edges = np.cumsum([0, *(len(part.counts) for part in parts)])
        tables = [(part.counts, np.arange(*edges[j : j + 2])) for j, part in enumerate(parts)]
        levels = tuple(own for part in parts for own in part.levels)
        return LevelCounts(levels, added(tables, int(edges[-1])))

    @property
    def words(self) -> tuple[str, ...]:
        """The levels of a record of one text column, which are its terms."""
        return cast(tuple[str, ...], self.levels[0])

    def column(self, j: int) -> "LevelCounts":
        rows = np.arange(self.starts[j], self.starts[j + 1])
        return LevelCounts((self.levels[j],), only_rows(self.counts, rows))

    @cached_property
    def starts(self) -> Integers:
        return starts_of(self.levels)

    def column_of(self, rows: Integers) -> Integers:
        """The column that each of these rows of `counts` belongs to."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def by_column(self) -> Floats:
        """The weight of each column's present cells, as (columns, classes)."""
        if isinstance(self.counts, SparseTable):
            rows, classes, values = entries_of(self.counts)
            totals = np.zeros((len(self.levels), self.counts.n_classes))
            np.add.at(totals, (self.column_of(rows), classes), values)
            return totals
        padded = np.vstack([self.counts, np.zeros(self.counts.shape[1])])
        return np.add.reduceat(padded, self.starts[:-1]) * (np.diff(self.starts) > 0)[:, None]

    def merge(self, other: Self) -> "LevelCounts":
        """Add by name; new levels go after the known ones."""
        first, second = self.counts, other.counts
        is_alike = self.levels == other.levels
        if is_alike and isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
            return LevelCounts(self.levels, first + second)
        joined = [join_levels(*pair) for pair in zip(self.levels, other.levels, strict=True)]
        levels = tuple(levels for levels, _ in joined)
        starts = starts_of(levels)
        own = np.arange(len(first)) + np.repeat(
            starts[:-1] - self.starts[:-1], np.diff(self.starts)
        )
        others = np.array([place for _, places in joined for place in places], np.int64)
        others += np.repeat(starts[:-1], np.diff(other.starts))
        return LevelCounts(levels, added([(first, own), (second, others)], int(starts[-1])))

    def without(self, other: Self, kept: Integers) -> "LevelCounts":
        """Levels that have no rows left go, except in a column that declares its levels."""
        total = LevelCounts.merge(self, other._emptied())
        part = self._emptied().merge(other)
        counts = subtracted(total.counts, part.counts, kept)
        keep = (row_sums(counts) > 0) | (row_sums(part.counts) == 0)
        levels, is_listed_only = [], row_sums(other.counts) == 0
        for column, own in enumerate(total.levels):
            flags = keep[total.starts[column] : total.starts[column + 1]]
            # Only a column that declares its levels lists some that its rows do not have.
            flags |= is_listed_only[other.starts[column] : other.starts[column + 1]].any()
            levels.append(tuple(compress(own, flags.tolist())))
        return LevelCounts(tuple(levels), only_rows(counts, np.flatnonzero(keep)))

    def _emptied(self) -> "LevelCounts":
        return LevelCounts(self.levels, table_of(NO_ENTRIES, self.counts.shape))

    def with_classes(self, positions: Integers, n_classes: int) -> "LevelCounts":
        return LevelCounts(self.levels, widened(self.counts, positions, n_classes))

    def check(self, n_classes: int, n_columns: int) -> None:
        expect(len(self.levels) == n_columns, "columns")
        expect(all(len(set(levels)) == len(levels) for levels in self.levels), "levels")
        expect_table(self.counts, (self.starts[-1], n_classes))


def _counts_of(coded: Coded, labels: Labels) -> ClassTable:
    starts = coded.starts
    shape = int(starts[-1]), len(labels.classes)
    if is_dense(shape, coded.codes.size):
        limits.enforce_record(shape[0] * shape[1])
        counts = np.zeros(shape)
        count_levels(coded.codes, starts, labels.codes, labels.kernel_weights, counts)
        return counts
    rows, columns = np.nonzero(coded.codes >= 0)
    levels = starts[columns] + coded.codes[rows, columns]
    return summed([Entries(levels, labels.codes[rows], labels.row_weights[rows])], shape)


def join_levels(
    first: tuple[Level, ...], second: Sequence[Level]
) -> tuple[tuple[Level, ...], list[int]]:
    """The first levels followed by the new ones, and where the second's are among them."""
    place_of = dict(zip(first, range(len(first)), strict=True))
    places = [place_of.setdefault(level, len(place_of)) for level in second]
    return (first if len(place_of) == len(first) else tuple(place_of)), places
