"""Every column as at most 62 bins or levels, so that all terms read a batch once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import BINS, CODES, GAP, find_bins
from priorly._runtime.stored import Stored, expect, expect_array
from priorly.data.schema import Level, Name
from priorly.data.tables import Table
from priorly.data.tables.levels import Coded, LevelLookup, starts_of
from priorly.data.tables.table import LARGEST, refuse_huge

# Just off the middle, where rounded data would fall and the units would decide the side.
_EDGE_PLACE = 0.50031


@dataclass(frozen=True)
class Grid(Stored):
    """Columns are numbered through `numbers`, `texts` (binned by length), then `categories`.

    A missing cell, or a level that is not among the common `levels`, has the code `gaps[column]`:
    GAP where training saw enough of them to be evidence, and otherwise UNKNOWN.
    """

    numbers: tuple[Name, ...]
    texts: tuple[Name, ...]
    categories: tuple[Name, ...]
    # (numbers and texts, 3, BINS): the least, mean and greatest training value in each bin.
    bins: Floats
    levels: tuple[tuple[Level, ...], ...]
    sizes: Integers
    gaps: Integers

    @cached_property
    def columns(self) -> tuple[Name, ...]:
        return (*self.numbers, *self.texts, *self.categories)

    @property
    def n_ordered(self) -> int:
        return len(self.bins)

    @cached_property
    def varied(self) -> Integers:
        """The columns that had more than one code in training. The others change nothing."""
        return np.flatnonzero(self.sizes + (self.gaps == GAP) > 1)

    @cached_property
    def edges(self) -> Floats:
        edges = np.full((self.n_ordered, CODES), np.inf)
        below, above = self.bins[:, 2, :-1], self.bins[:, 0, 1:]
        between = np.minimum(below + _EDGE_PLACE * (above - below), np.nextafter(above, -np.inf))
        used = np.arange(1, BINS) < self.sizes[: self.n_ordered, None]
        edges[:, : BINS - 1] = np.where(used, between, np.inf)
        return edges

    @cached_property
    def lookup(self) -> LevelLookup:
        return LevelLookup(self.levels)

    def read(self, batch: Table) -> "Reading":
        codes = np.empty((len(self.columns), batch.n_rows), np.uint8)
        count = len(self.numbers)
        numbers = batch.numbers(self.numbers) if count else np.empty((batch.n_rows, 0))
        if not find_bins(numbers, self.edges, self.gaps, LARGEST, codes):
            refuse_huge(numbers, self.numbers)
        texts = [batch.texts(name) for name in self.texts]
        for j, column in enumerate(texts, count):
            find_bins(lengths(column)[:, None], self.edges[j:], self.gaps[j:], np.inf, codes[j:])
        coded = self.coded(batch)
        if self.categories:
            self._code_levels(coded, codes[self.n_ordered :])
        return Reading(batch, codes, numbers, texts, coded)

    def coded(self, batch: Table) -> Coded:
        if not self.categories:
            return Coded(np.empty((batch.n_rows, 0), np.int32), (), ())
        return batch.coded(self.categories)

    def _code_levels(self, coded: Coded, codes: Integers) -> None:
        starts, rows = self.lookup.prepare(coded)
        firsts, gaps = starts_of(self.levels), self.gaps[self.n_ordered :]
        for j, column in enumerate(coded.codes.T):
            found = np.append(rows[starts[j] : starts[j + 1]], -1)
            codes[j] = np.where(found < 0, gaps[j], found - firsts[j]).astype(np.uint8)[column]

    def check(self) -> None:
        width = len(self.columns)
        expect_array(self.bins, (width - len(self.categories), 3, BINS), signed=True)
        expect_positions(self.sizes, (width,), BINS + 1)
        expect_positions(self.gaps, (width,), CODES)
        expect(len(set(self.columns)) == width and (self.gaps >= GAP).all(), "columns")
        expect(self.sizes[self.n_ordered :].tolist() == [*map(len, self.levels)], "levels")


@dataclass(frozen=True)
class Reading:
    """A batch as terms read it. `codes` is (columns, rows) and `numbers` (rows, columns)."""

    batch: Table
    codes: Integers
    numbers: Floats
    texts: Sequence[list[str]]
    coded: Coded
    # What one term worked out and another can use.
    kept: dict[str, Any] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return self.codes.shape[1]


def lengths(texts: list[str]) -> Floats:
    """Characters in each text; an empty one is missing."""
    counts = np.fromiter(map(len, texts), float, len(texts))
    return np.where(counts > 0, counts, np.nan)


def sums_by(keys: Integers, weights: Floats, least_length: int = 0) -> Floats:
    return np.asarray(np.bincount(keys, weights, least_length), np.float64)


def cut(weights: Floats, most: int) -> Integers:
    """Number runs of about equal weight, at most `most`. A heavy item gets a run to itself."""
    if len(weights) <= most:
        return np.arange(len(weights))
    for _ in range(6):
        weights = np.minimum(weights, 2 * weights.sum() / most)
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    runs = np.minimum(middles * most + 1e-7, most - 1).astype(np.int64)
    return np.concatenate([[0], np.cumsum(runs[1:] != runs[:-1])])


def describe_bins(values: Floats, weights: Floats) -> tuple[Floats, int]:
    """A column's entry in `Grid.bins`, and its size, from its sorted distinct values."""
    bins = np.zeros((3, BINS))
    if not len(values):
        return bins, 0
    runs = cut(weights, BINS)
    size = int(runs[-1]) + 1
    firsts = np.searchsorted(runs, np.arange(size + 1))
    least = values[firsts[:-1]]
    rise = np.bincount(runs, weights * (values - least[runs])) / np.bincount(runs, weights)
    bins[:, :size] = least, least + rise, values[firsts[1:] - 1]
    return bins, size


def expect_positions(array: Any, shape: tuple[int, ...], limit: int) -> None:
    """Refuse anything but integers of this shape, from 0 to below `limit`."""
    expect(array.shape == shape and array.dtype == np.int64, "array shapes")
    expect(((array >= 0) & (array < limit)).all(), "positions")
