"""Ways to find a row's cells in a stack of look-up tables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.cells import CODES, count_cells, pair_cells, score_cells
from priorly._runtime.kernels.codes import score_levels
from priorly._runtime.stored import Stored, expect, expect_positions
from priorly.data.schema import Level, Name, Names
from priorly.data.tables import Labels, Table
from priorly.data.tables.levels import Coded, LevelLookup
from priorly.data.tables.table import refuse_huge
from priorly.model.features.grid import Grid


class Index(ABC):
    """Each row has one cell in each of several tables, which are stacked end to end."""

    @property
    @abstractmethod
    def columns(self) -> Names: ...

    @property
    @abstractmethod
    def n_tables(self) -> int: ...

    @abstractmethod
    def cells(self, batch: Table) -> Integers:
        """Positions in the stack, as (tables, rows); -1 where a row has no cell."""

    @abstractmethod
    def add_entries(self, batch: Table, table: Floats, scores: Floats) -> Mapping[Name, int] | None:
        """Add to each row's scores the entries of its cells, and count unseen levels."""

    @abstractmethod
    def by_column(self, entries: Floats) -> Floats:
        """From (tables, rows, classes) to (rows, classes, columns)."""

    def batch_rows(self, table: Table) -> int:
        return table.batch_rows()


@dataclass(frozen=True)
class LevelIndex(Index):
    """A table for each column, with a cell for each level. Other levels have none."""

    names: Names
    levels: tuple[tuple[Level, ...], ...]
    # New customers, say, are no cause for a notice.
    expects_new_levels: bool = field(default=False, kw_only=True)

    @property
    def columns(self) -> Names:
        return self.names

    @property
    def n_tables(self) -> int:
        return len(self.names)

    @cached_property
    def lookup(self) -> LevelLookup:
        return LevelLookup(self.levels)

    def coded(self, batch: Table) -> Coded:
        return batch.shared_coded(self.names)

    def cells(self, batch: Table) -> Integers:
        return self.lookup.rows(self.coded(batch)).T

    def add_entries(self, batch: Table, table: Floats, scores: Floats) -> Mapping[Name, int] | None:
        coded, unseen = self.coded(batch), np.zeros(len(self.names), np.int64)
        lookup, scratch = self.lookup.prepare(coded), np.empty(len(self.names), np.uint64)
        any_unseen = score_levels(coded.codes, *lookup, table, unseen, scores, scratch)
        if any_unseen and not self.expects_new_levels:
            return {self.names[j]: int(unseen[j]) for j in np.flatnonzero(unseen)}
        return None

    def by_column(self, entries: Floats) -> Floats:
        return entries.transpose(1, 2, 0)


@dataclass(frozen=True)
class BinIndex(LevelIndex):
    """Numbers whose levels are their bins, as `binned` numbers them."""

    edges: tuple[Floats, ...]

    def coded(self, batch: Table) -> Coded:
        return binned(batch, self.names, self.edges)


def binned(batch: Table, columns: Names, edges: tuple[Floats, ...]) -> Coded:
    """A cell's bin is the number of its column's inner edges that lie below it."""
    X = batch.numbers(columns)
    refuse_huge(X, columns)
    codes = np.empty(X.shape, np.int32)
    for j, own in enumerate(edges):
        codes[:, j] = np.searchsorted(own[1:-1], X[:, j])
    codes[np.isnan(X)] = -1
    levels = tuple(_shared_range(len(own) - 1) for own in edges)
    return Coded(codes, levels, (True,) * len(levels))


@cache
def _shared_range(length: int) -> range:
    """`LevelLookup` reuses its work for a dictionary that it has met before."""
    return range(length)


@dataclass(frozen=True)
class GridIndex(Index):
    """Table t is about the grid's features `features[t]`, which share its evidence equally."""

    grid: Grid
    features: Integers

    @property
    def columns(self) -> Names:
        return self.grid.columns

    @property
    def n_tables(self) -> int:
        return len(self.features)

    @property
    @abstractmethod
    def n_cells(self) -> int: ...

    @abstractmethod
    def cells_of(self, codes: Integers) -> Integers:
        """`cells`, from the grid's codes."""

    def cells(self, batch: Table) -> Integers:
        return self.cells_of(self.grid.codes(batch))

    def add_entries(self, batch: Table, table: Floats, scores: Floats) -> None:
        score_cells(self.cells(batch), table, scores)

    def by_column(self, entries: Floats) -> Floats:
        _, n_rows, n_classes = entries.shape
        parts = np.zeros((n_rows, n_classes, self.grid.n_features), order="F")
        for features, entry in zip(self.features.tolist(), entries, strict=True):
            for feature in features:
                parts[:, :, feature] += entry if len(features) == 1 else entry / len(features)
        return self.grid.by_column(parts.swapaxes(1, 2))

    def batch_rows(self, table: Table) -> int:
        return self.grid.batch_rows(table)

    def only(self, tables: Integers | slice) -> Self:
        return replace(self, features=self.features[tables])


@dataclass(frozen=True)
class CodeIndex(GridIndex, Stored, tag="code-index"):
    """A table for each of some features, with a cell for each code."""

    @classmethod
    def of(cls, grid: Grid, features: Integers | None = None) -> "CodeIndex":
        """For these features, or for all."""
        return cls(grid, (np.arange(grid.n_features) if features is None else features)[:, None])

    @property
    def n_cells(self) -> int:
        return self.n_tables * CODES

    def cells_of(self, codes: Integers) -> Integers:
        starts = np.arange(self.n_tables, dtype=np.int32)[:, None] * CODES
        return codes[self.features[:, 0]] + starts

    def check(self) -> None:
        self.grid.check()
        expect_positions(self.features, (self.n_tables, 1), self.grid.n_features)


@dataclass(frozen=True)
class PairIndex(GridIndex, Stored, tag="pair-index"):
    """A square table for each of some pairs of features, over coarse groups of their codes.

    `groups[feature, code]` is a line of the square, below `side`. The last two lines are for the
    codes MISSING and UNKNOWN.
    """

    groups: Integers
    side: int

    @property
    def n_cells(self) -> int:
        return self.n_tables * self.side**2

    def cells_of(self, codes: Integers) -> Integers:
        cells = np.empty((self.n_tables, codes.shape[1]), np.int32)
        pair_cells(codes, self.features, self.groups, self.side, cells)
        return cells

    def squares(self, counts: Floats) -> Floats:
        """Stacked counts as (pairs, side, side, classes), without the rows of an unknown cell."""
        squares = counts.reshape(-1, self.side, self.side, counts.shape[1]).copy()
        squares[:, -1] = squares[:, :, -1] = 0
        return squares

    def check(self) -> None:
        self.grid.check()
        expect(2 < self.side <= CODES, "pairs")
        expect_positions(self.groups, (self.grid.n_features, CODES), self.side)
        expect_positions(self.features, (self.n_tables, 2), self.grid.n_features)


def tally(cells: Integers, labels: Labels, n_cells: int) -> Floats:
    """The weight of each class in each cell, as (cells, classes)."""
    counts = np.zeros((n_cells, len(labels.classes)))
    count_cells(cells, labels.codes, labels.row_weights, counts)
    return counts
