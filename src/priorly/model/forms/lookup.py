"""Scores that are looked up in a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.contributions import write_entries
from priorly.data.schema import Name, Names
from priorly.data.tables import Table
from priorly.data.tables.table import refuse_huge
from priorly.model.features.indexes import Index, LevelIndex
from priorly.model.forms.base import Form, Unseen
from priorly.model.statistics.base import ratio


@dataclass(frozen=True)
class Lookup(Form):
    """The sum of the rows of `table` (cells, classes) at the cells that `index` finds."""

    index: Index
    table: Floats

    @property
    def columns(self) -> Names:
        return self.index.columns

    @property
    def is_empty(self) -> bool:
        return not self.index.n_tables

    def add_scores(self, batch: Table, scores: Floats) -> Unseen:
        return self.index.add_entries(batch, self.table, scores)

    def contributions(self, batch: Table) -> Floats:
        if isinstance(self.index, LevelIndex):
            return self.written_contributions(batch, self.table.shape[1])
        entries = self._by_class.take(self.index.cells(batch), axis=1)
        return self.index.by_column(entries.transpose(1, 2, 0))

    def write_contributions(self, batch: Table, parts: Floats) -> None:
        if isinstance(self.index, LevelIndex):  # each table is one column's
            write_entries(np.ascontiguousarray(self.index.cells(batch).T), self._by_class, parts)
        else:
            super().write_contributions(batch, parts)

    @cached_property
    def _by_class(self) -> Floats:
        return self.table.T.copy()

    def batch_rows(self, table: Table) -> int:
        return self.index.batch_rows(table)


@dataclass(frozen=True)
class Curve(Form):
    """One number's scores, interpolated linearly between the `knots` and flat beyond them.

    `table` is (knots, classes). A missing cell scores 0.
    """

    column: Name
    knots: Floats
    table: Floats

    @property
    def columns(self) -> Names:
        return (self.column,)

    def add_scores(self, batch: Table, scores: Floats) -> None:
        values = read_column(batch, self.column)
        present = ~np.isnan(values)
        left, fraction = locate(self.knots, values[present])
        rise = self.table[left + 1] - self.table[left]
        scores[present] += self.table[left] + fraction[:, None] * rise

    def contributions(self, batch: Table) -> Floats:
        scores = np.zeros((batch.n_rows, self.table.shape[1]))
        self.add_scores(batch, scores)
        return scores[:, :, None]


def read_column(batch: Table, column: Name) -> Floats:
    X = batch.numbers((column,))
    refuse_huge(X, (column,))
    return X[:, 0].astype(float)


def locate(knots: Floats, values: Floats) -> tuple[Integers, Floats]:
    """The knot below each value, and how far the value is towards the next, from 0 to 1."""
    left = np.searchsorted(knots[1:-1], values, side="right")
    return left, np.clip(ratio(values - knots[left], knots[left + 1] - knots[left]), 0, 1)
