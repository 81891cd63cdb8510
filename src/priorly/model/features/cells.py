"""Reading cells as counts or bits, and totalling them, dense or sparse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.compiling import narrow
from priorly._runtime.kernels import linear as kernels
from priorly._runtime.kernels.linear import ABOVE, BAD, BIT, CLEAN, COUNT
from priorly.data.schema import Names
from priorly.data.tables import Labels, SparseRows, Table
from priorly.data.tables.arrays import SparseTable
from priorly.data.tables.table import refuse_cell, refuse_huge
from priorly.model.statistics.totals import Totals


@dataclass(frozen=True)
class CellReader:
    """Reads a block's cells as counts, as bits, or as whether they exceed `pivot`."""

    columns: Names
    rule: int = COUNT
    pivot: float = 0.0
    # Named in the error for a negative count.
    model: str = "a model of counts"

    @cached_property
    def pivots(self) -> Floats:
        return np.full(len(self.columns), self.pivot)

    def cells(self, batch: Table) -> Floats | SparseRows:
        if self.pivot < 0:  # the zeros of a sparse matrix then read as ones
            return batch.numbers(self.columns)
        return batch.counts(self.columns, summed=self.rule != COUNT)

    def batch_rows(self, table: Table) -> int:
        stays_sparse = isinstance(table, SparseTable) and self.pivot >= 0
        return table.sparse_batch_rows() if stays_sparse else table.batch_rows()  # type: ignore[attr-defined]

    def totals(self, cells: Floats | SparseRows, labels: Labels) -> Totals:
        shape = len(self.columns), len(labels.classes)
        rows = labels.codes, labels.kernel_weights
        if not isinstance(cells, SparseRows):
            sums, absent = np.zeros((2, *shape[::-1]))
            state = kernels.add_totals(
                cells, self.rule, self.pivots, *rows, sums, absent, narrow(cells)
            )
            return Totals(
                sums.T.copy(), absent.T.copy() if self.has_missing(state, cells) else None
            )
        sums = np.zeros(shape)
        state = kernels.add_sparse_totals(*cells, self.rule, self.pivot, *rows, sums)
        if not self.has_missing(state, cells):
            return Totals(sums)
        return Totals(sums, CellReader(self.columns).totals(missing_cells(cells), labels).sums)

    def dense(self, batch: Table) -> Floats:
        """The readings, NaN for missing cells."""
        X = batch.numbers(self.columns)
        readings = np.empty(X.shape)
        if self.has_missing(read_cells(X, self.rule, self.pivots, readings), X):
            readings[np.isnan(X)] = np.nan
        return readings

    def has_missing(self, state: int, cells: Floats | SparseRows) -> bool:
        """Whether a kernel met missing cells; bad cells raise."""
        if state == BAD:
            refuse_huge(cells, self.columns)
            if self.rule == BIT:
                why = "Column {column} should hold 0 or 1 but holds {value}. Give it another kind."
                refuse_cell(cells, self.columns, lambda x: (x != 0) & (x != 1) & (x == x), why)
            why = f"Negative values in data passed to {self.model} (input X): "
            refuse_cell(
                cells, self.columns, lambda x: x < 0, why + "column {column} holds {value}."
            )
        return state != CLEAN


def read_cells(X: Floats, rule: int, pivots: Floats, readings: Floats) -> int:
    return kernels.read_cells(X, rule, pivots, readings, narrow(X))


def bit_reader(columns: Names, threshold: float | None) -> CellReader:
    return (
        CellReader(columns, BIT)
        if threshold is None
        else CellReader(columns, ABOVE, float(threshold))
    )


def missing_cells(cells: Floats | SparseRows) -> Floats | SparseRows:
    """1 for each missing cell, else 0."""
    if not isinstance(cells, SparseRows):
        return np.isnan(cells).astype(float)
    _, columns, values = cells.entries()
    return SparseRows(cells.starts - cells.starts[0], columns, np.isnan(values).astype(float))
