"""Weight per level, bin or word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.codes import count_levels
from priorly._runtime.stored import expect, expect_array
from priorly.data.schema import Level
from priorly.data.tables.labels import Labels
from priorly.data.tables.levels import Coded, starts_of
from priorly.model.statistics.base import Statistics, widen
from priorly.model.statistics.subtraction import counts_without


@dataclass(frozen=True)
class LevelCounts(Statistics, tag="level-counts"):
    """Each column's seen or declared levels, and their stacked (levels, classes) counts."""

    levels: tuple[tuple[Level, ...], ...]
    counts: Floats

    @classmethod
    def of(cls, coded: Coded, labels: Labels) -> "LevelCounts":
        starts = coded.starts
        limits.enforce_record(starts[-1] * len(labels.classes))
        counts = np.zeros((starts[-1], len(labels.classes)))
        count_levels(coded.codes, starts, labels.codes, labels.kernel_weights, counts)
        keep = counts.any(axis=1) | np.repeat(coded.declared, np.diff(starts))
        flags, edges = keep.tolist(), starts.tolist()
        levels = tuple(
            tuple(compress(column, flags[start:stop]))
            for column, start, stop in zip(coded.levels, edges, edges[1:], strict=False)
        )
        return cls(levels, counts[keep])

    @cached_property
    def starts(self) -> Integers:
        return starts_of(self.levels)

    def by_column(self) -> Floats:
        """The weight of each column's present cells, as (columns, classes)."""
        padded = np.vstack([self.counts, np.zeros(self.counts.shape[1])])
        return np.add.reduceat(padded, self.starts[:-1]) * (np.diff(self.starts) > 0)[:, None]

    def merge(self, other: Self) -> "LevelCounts":
        """Add by name; new levels go after the known ones."""
        if self.levels == other.levels:
            return LevelCounts(self.levels, self.counts + other.counts)
        joined = [join_levels(*pair) for pair in zip(self.levels, other.levels, strict=True)]
        levels = tuple(levels for levels, _ in joined)
        starts = starts_of(levels)
        counts = np.zeros((starts[-1], self.counts.shape[1]))
        moved = np.repeat(starts[:-1] - self.starts[:-1], np.diff(self.starts))
        counts[np.arange(len(self.counts)) + moved] = self.counts
        places = np.array([place for _, places in joined for place in places], np.int64)
        counts[places + np.repeat(starts[:-1], np.diff(other.starts))] += other.counts
        return LevelCounts(levels, counts)

    def without(self, other: Self, kept: Integers) -> "LevelCounts":
        """Levels that have no rows left go, except in a column that declares its levels."""
        total = self.merge(LevelCounts(other.levels, np.zeros(other.counts.shape)))
        part = LevelCounts(self.levels, np.zeros(self.counts.shape)).merge(other)
        counts = counts_without(total.counts, part.counts, kept)
        keep = counts.any(axis=1) | ~part.counts.any(axis=1)
        levels = []
        for column, own in enumerate(total.levels):
            flags = keep[total.starts[column] : total.starts[column + 1]]
            # Only a column that declares its levels lists some that its rows do not have.
            listed = other.counts[other.starts[column] : other.starts[column + 1]]
            flags |= not listed.any(axis=1).all()
            levels.append(tuple(compress(own, flags.tolist())))
        return LevelCounts(tuple(levels), counts[keep])

    def with_classes(self, positions: Integers, n_classes: int) -> "LevelCounts":
        return LevelCounts(self.levels, widen(self.counts, positions, n_classes, axis=1))

    def check(self, n_classes: int, n_columns: int) -> None:
        expect(len(self.levels) == n_columns, "columns")
        expect(all(len(set(levels)) == len(levels) for levels in self.levels), "levels")
        expect_array(self.counts, (self.starts[-1], n_classes))


def join_levels(
    first: tuple[Level, ...], second: Sequence[Level]
) -> tuple[tuple[Level, ...], list[int]]:
    """The first levels followed by the new ones, and where the second's are among them."""
    place_of = dict(zip(first, range(len(first)), strict=True))
    places = [place_of.setdefault(level, len(place_of)) for level in second]
    return (first if len(place_of) == len(first) else tuple(place_of)), places
