"""Every column as one byte for each row, so that many terms share one reading of a batch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, MISSING, find_bins
from priorly._runtime.stored import Stored, expect, expect_array, expect_positions
from priorly.data.schema import Level, Name
from priorly.data.tables import Table
from priorly.data.tables.levels import Coded, LevelLookup, starts_of
from priorly.data.tables.table import LARGEST, refuse_huge
from priorly.model.features.derived import Derived

# The codes and scores of this many rows stay in cache from one term to the next.
_BATCH_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Grid(Stored, tag="grid", shared=True):
    """The features are the columns `numbers`, the `derived` numbers, then the `categories`.

    A number's code is its bin: how many of its `edges` lie below it. A category's is its place
    among its common `levels`. A missing cell, or any other level, has its feature's entry in
    `missing_codes`: MISSING where training saw enough of them to be evidence, else UNKNOWN.
    """

    numbers: tuple[Name, ...]
    derived: tuple[Derived, ...]
    categories: tuple[Name, ...]
    # (ordered features, CODES), padded with infinity.
    edges: Floats
    # (ordered features, 3, BINS): the least, mean and greatest training value in each bin.
    bins: Floats
    levels: tuple[tuple[Level, ...], ...]
    # How many bins or levels each feature has.
    sizes: Integers
    missing_codes: Integers

    @cached_property
    def features(self) -> tuple[Name | Derived, ...]:
        return (*self.numbers, *self.derived, *self.categories)

    @cached_property
    def columns(self) -> tuple[Name, ...]:
        sources = [name for number in self.derived for name in number.columns]
        return tuple(dict.fromkeys([*self.numbers, *sources, *self.categories]))

    @property
    def n_features(self) -> int:
        return len(self.sizes)

    @property
    def n_ordered(self) -> int:
        """The numbers, derived ones included, which come first."""
        return len(self.bins)

    @cached_property
    def varied(self) -> Integers:
        """The features that had more than one code in training. The others change nothing."""
        return np.flatnonzero(self.sizes + (self.missing_codes == MISSING) > 1)

    @cached_property
    def lookup(self) -> LevelLookup:
        return LevelLookup(self.levels)

    def codes(self, batch: Table) -> Integers:
        """Bytes, as (features, rows)."""
        return batch.derived((Grid.codes, self), lambda: self._codes(batch))

    def values(self, batch: Table) -> Floats:
        """The columns `numbers`, as (rows, columns)."""
        if not self.numbers:
            return np.empty((batch.n_rows, 0))
        return batch.derived((Grid.values, self), lambda: batch.numbers(self.numbers))

    def by_column(self, parts: Floats) -> Floats:
        """From (rows, features, classes) to (rows, classes, columns).

        A derived number's part goes to the columns that it is made of, in equal parts.
        """
        if not self.derived:
            return parts.swapaxes(1, 2)
        n_numbers, n_categories = len(self.numbers), len(self.categories)
        totals = np.zeros((len(self.columns), parts.shape[2], len(parts))).transpose(2, 0, 1)
        totals[:, :n_numbers] = parts[:, :n_numbers]
        totals[:, len(self.columns) - n_categories :] = parts[:, self.n_ordered :]
        for feature, number in enumerate(self.derived, n_numbers):
            for name in number.columns:
                totals[:, self.columns.index(name)] += parts[:, feature] / len(number.columns)
        return totals.swapaxes(1, 2)

    def batch_rows(self, table: Table) -> int:
        return min(_BATCH_ROWS, table.batch_rows())

    def check(self) -> None:
        n_ordered, n_features = len(self.numbers) + len(self.derived), len(self.features)
        expect_array(self.bins, (n_ordered, 3, BINS), signed=True)
        expect(self.edges.shape == (n_ordered, CODES) and self.edges.dtype == np.float64, "bins")
        expect((self.edges[:, BINS - 1 :] == np.inf).all(), "bins")
        expect_positions(self.sizes, (n_features,), BINS + 1)
        expect_positions(self.missing_codes, (n_features,), CODES)
        expect(len(set(self.features)) == n_features, "columns")
        expect((self.missing_codes >= MISSING).all(), "columns")
        expect(self.sizes[n_ordered:].tolist() == [*map(len, self.levels)], "levels")
        for number in self.derived:
            number.check()
            expect(set(number.columns).isdisjoint(self.categories), "columns")

    def _codes(self, batch: Table) -> Integers:
        codes = np.empty((self.n_features, batch.n_rows), np.uint8)
        if not find_bins(self.values(batch), self.edges, self.missing_codes, LARGEST, codes):
            refuse_huge(self.values(batch), self.numbers)
        for j, number in enumerate(self.derived, len(self.numbers)):
            values = number.values(batch)[:, None]
            find_bins(values, self.edges[j:], self.missing_codes[j:], np.inf, codes[j:])
        if self.categories:
            self._code_levels(batch.shared_coded(self.categories), codes[self.n_ordered :])
        return codes

    def _code_levels(self, coded: Coded, codes: Integers) -> None:
        starts, rows = self.lookup.prepare(coded)
        firsts, missing_codes = starts_of(self.levels), self.missing_codes[self.n_ordered :]
        for j, column in enumerate(coded.codes.T):
            found = np.append(rows[starts[j] : starts[j + 1]], -1)
            own_codes = np.where(found < 0, missing_codes[j], found - firsts[j])
            codes[j] = own_codes.astype(np.uint8)[column]
