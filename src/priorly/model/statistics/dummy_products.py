"""Cross-products of numbers and dummy-coded levels, which merge by the levels' names."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.stored import expect
from priorly.data.schema import Level
from priorly.data.tables import Labels
from priorly.data.tables.levels import Coded, LevelLookup
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.cross_products import CrossProducts
from priorly.model.statistics.level_counts import LevelCounts, join_levels


@dataclass(frozen=True)
class DummyProducts(Statistics, tag="dummy-products"):
    """The record's columns are the numbers, then a dummy for each level, then a blank dummy for
    each categorical column. A blank is 0 wherever its column is present, so it is also the record
    of any level that these rows lack.
    """

    levels: tuple[tuple[Level, ...], ...]
    record: CrossProducts

    @property
    def n_numbers(self) -> int:
        return self.record.products.shape[1] - dummy_width(self.levels)

    def merge(self, other: Self) -> "DummyProducts":
        if self.levels == other.levels:
            return DummyProducts(self.levels, self.record.merge(other.record))
        levels = tuple(
            join_levels(*pair)[0] for pair in zip(self.levels, other.levels, strict=True)
        )
        return DummyProducts(levels, self.laid_out(levels).merge(other.laid_out(levels)))

    def laid_out(
        self, levels: tuple[tuple[Level, ...], ...], *, blanks: bool = True
    ) -> CrossProducts:
        """The record with dummies for just these levels, in this order."""
        columns = list(range(self.n_numbers))
        start, blank = self.n_numbers, self.record.products.shape[1] - len(levels)
        for j, (own, wanted) in enumerate(zip(self.levels, levels, strict=True)):
            place_of = {level: start + place for place, level in enumerate(own)}
            columns += [place_of.get(level, blank + j) for level in wanted]
            start += len(own)
        columns += range(blank, blank + blanks * len(levels))
        return self.record.take_columns(np.array(columns, np.int64))

    def with_classes(self, positions: Integers, n_classes: int) -> "DummyProducts":
        return DummyProducts(self.levels, self.record.with_classes(positions, n_classes))

    def check(self, n_classes: int, n_columns: int) -> None:
        expect(all(len(set(levels)) == len(levels) for levels in self.levels), "levels")
        self.record.check(n_classes, n_columns - len(self.levels) + dummy_width(self.levels))


def seen_levels(coded: Coded, labels: Labels) -> tuple[tuple[Level, ...], ...]:
    """The levels that these rows have. One that is only declared would be a constant dummy."""
    undeclared = Coded(coded.codes, coded.levels, (False,) * len(coded.levels))
    return LevelCounts.of(undeclared, labels).levels


def dummy_width(levels: tuple[tuple[Level, ...], ...]) -> int:
    return sum(len(column) + 1 for column in levels)


def with_dummies(numbers: Floats, coded: Coded, lookup: LevelLookup) -> Floats:
    """Rows laid out as in the record; a missing or unseen level makes all its dummies NaN."""
    found = lookup.rows(coded)
    columns = np.arange(found.shape[1])
    sources = np.concatenate([np.repeat(columns, [*map(len, lookup.levels)]), columns])
    rows = np.empty((len(found), numbers.shape[1] + len(sources)))
    rows[:, : numbers.shape[1]] = numbers
    dummies = rows[:, numbers.shape[1] :]
    np.equal(found[:, sources], np.arange(len(sources)), out=dummies)
    if (found < 0).any():
        dummies[(found < 0)[:, sources]] = np.nan
    return rows
