"""Scores of levels that are looked up in a table too large to hold as an array."""

from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.schema import Names
from priorly.data.tables import SparseRows, Table
from priorly.model.features.indexes import LevelIndex
from priorly.model.forms.base import Form, Unseen
from priorly.model.forms.lookup import Lookup
from priorly.model.statistics.class_tables import SparseTable, as_array


@dataclass(frozen=True)
class SparseLookup(Form):
    """A known level scores its column's `bases` (columns, classes) plus its row of `rises`."""

    index: LevelIndex
    bases: Floats
    rises: SparseTable

    @property
    def columns(self) -> Names:
        return self.index.columns

    @property
    def table(self) -> Floats:
        """Every level's scores, as (levels, classes)."""
        table = as_array(self.rises)
        table += self.bases.repeat([len(levels) for levels in self.index.levels], axis=0)
        return table

    def dense(self) -> Lookup:
        return Lookup(self.index, self.table)

    def add_scores(self, batch: Table, scores: Floats) -> Unseen:
        cells = self.index.cells(batch).T
        is_known = cells >= 0
        scores += is_known @ self.bases
        starts = np.append(0, np.cumsum(is_known.sum(axis=1)))
        self.rises.add_product(SparseRows(starts, cells[is_known], np.ones(starts[-1])), scores)
        if self.index.expects_new_levels:
            return None
        unseen = ((self.index.coded(batch).codes >= 0) & ~is_known).sum(axis=0)
        return {self.columns[j]: int(unseen[j]) for j in np.flatnonzero(unseen)}

    def contributions(self, batch: Table) -> Floats:
        cells = self.index.cells(batch)
        entries = self.rises[cells] + self.bases[:, None]
        return self.index.by_column(entries * (cells >= 0)[:, :, None])
