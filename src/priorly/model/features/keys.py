"""Indexes that recognise a whole combination of cells: exactly, or by nearness."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import score_cells
from priorly._runtime.stored import Stored, expect, expect_array, expect_positions
from priorly._runtime.threads import spans
from priorly.data.schema import Level, Name, Names
from priorly.data.tables import Table
from priorly.data.tables.levels import LevelLookup, starts_of
from priorly.data.tables.table import refuse_huge
from priorly.model.features.indexes import Index

_TILE_CELLS = 2**18


@dataclass(frozen=True)
class CombinationIndex(Index, Stored):
    """One table, with a cell for each known combination and a last one for all other rows.

    Its columns share the evidence equally.
    """

    @property
    def n_tables(self) -> int:
        return 1

    @property
    @abstractmethod
    def n_cells(self) -> int: ...

    @abstractmethod
    def check(self) -> None: ...

    def add_entries(self, batch: Table, table: Floats, scores: Floats) -> None:
        score_cells(self.cells(batch), table, scores)

    def by_column(self, entries: Floats) -> Floats:
        width = len(self.columns)
        return np.repeat(entries[0, :, :, None] / width, width, axis=2)


@dataclass(frozen=True)
class KeyIndex(CombinationIndex, tag="key-index"):
    """Row k of `keys` (combinations, columns) is the combination of cell k.

    Its entries count from 1 in the `numbers`' sorted `values` and then the `categories`' `levels`;
    0 is a missing cell. The rows of `keys` are distinct and in lexicographic order.
    """

    numbers: tuple[Name, ...]
    values: tuple[Floats, ...]
    categories: tuple[Name, ...]
    levels: tuple[tuple[Level, ...], ...]
    keys: Integers

    @property
    def columns(self) -> Names:
        return (*self.numbers, *self.categories)

    @property
    def n_cells(self) -> int:
        return len(self.keys) + 1

    def cells(self, batch: Table) -> Integers:
        """Column by column, each row narrows down the keys that begin as it does."""
        found, is_known = np.zeros(batch.n_rows, np.int64), np.ones(batch.n_rows, bool)
        for codes, size, prefixes in zip(
            self._codes(batch), self._sizes, self._prefixes, strict=True
        ):
            wanted = found * size + codes
            found = np.minimum(np.searchsorted(prefixes, wanted), len(prefixes) - 1)
            is_known &= (codes >= 0) & (prefixes[found] == wanted)
        return np.where(is_known, found, len(self.keys)).astype(np.int32)[None]

    def check(self) -> None:
        sizes = len(self.values), len(self.levels)
        expect(sizes == (len(self.numbers), len(self.categories)) and len(self.keys), "keys")
        expect_positions(self.keys, (len(self.keys), len(self.columns)), max(self._sizes))
        expect(len(self._prefixes[-1]) == len(self.keys), "keys")
        for values in self.values:
            expect_array(values, (len(values),), signed=True)

    @cached_property
    def _lookup(self) -> LevelLookup:
        return LevelLookup(self.levels)

    @cached_property
    def _sizes(self) -> list[int]:
        return [size + 1 for size in (*map(len, self.values), *map(len, self.levels))]

    @cached_property
    def _prefixes(self) -> list[Integers]:
        """For each column, the sorted numbers of the keys' beginnings up to it."""
        prefixes, found = [], np.zeros(len(self.keys), np.int64)
        for codes, size in zip(self.keys.T, self._sizes, strict=True):
            distinct, found = np.unique(found * size + codes, return_inverse=True)
            prefixes.append(distinct)
        return prefixes

    def _codes(self, batch: Table) -> list[Integers]:
        """As in `keys`, with -1 for a value that no key has."""
        codes = []
        for name, values in zip(self.numbers, self.values, strict=True):
            cells = batch.numbers((name,))[:, 0].astype(float)
            places = np.searchsorted(values, cells)
            is_known = np.append(values, np.nan)[places] == cells
            codes.append(np.where(is_known, places + 1, np.where(np.isnan(cells), 0, -1)))
        if self.categories:
            coded = batch.shared_coded(self.categories)
            rows = self._lookup.rows(coded)
            places = rows - starts_of(self.levels)[:-1] + 1
            codes += list(np.where(rows >= 0, places, np.where(coded.codes < 0, 0, -1)).T)
        return codes


@dataclass(frozen=True)
class NearestIndex(CombinationIndex, tag="nearest-index"):
    """A row has the cell of the nearest of the `centres`, if it is within the squared `radius`.

    Distances are between (x - origin) * scale, in which the centres are given. A row with a
    missing cell is near none.
    """

    numbers: tuple[Name, ...]
    origin: Floats
    scale: Floats
    centres: Floats
    radius: float

    @property
    def columns(self) -> Names:
        return self.numbers

    @property
    def n_cells(self) -> int:
        return len(self.centres) + 1

    def cells(self, batch: Table) -> Integers:
        X = batch.numbers(self.numbers)
        refuse_huge(X, self.numbers)
        cells = np.empty((1, len(X)), np.int32)
        for rows in spans(len(X), max(64, _TILE_CELLS // len(self.centres))):
            distances = self.distances(X[rows])
            is_near = distances.min(axis=1) <= self.radius
            cells[0, rows] = np.where(is_near, distances.argmin(axis=1), len(self.centres))
        return cells

    def distances(self, X: Floats) -> Floats:
        """Squared, as (rows, centres)."""
        with np.errstate(over="ignore", invalid="ignore"):
            points = (X - self.origin) * self.scale
            lengths = (points**2).sum(axis=1, keepdims=True) + (self.centres**2).sum(axis=1)
            return lengths - 2 * points @ self.centres.T

    def check(self) -> None:
        width = len(self.numbers)
        expect(len(self.centres) and width, "keys")
        expect_array(self.origin, (width,), signed=True)
        expect_array(self.scale, (width,))
        expect_array(self.centres, (len(self.centres), width), signed=True)
