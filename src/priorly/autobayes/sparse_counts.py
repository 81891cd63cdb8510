"""Counts of words or of very many levels, worked on entry by entry rather than as a table."""

from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.autobayes.planning import Fold, PlanningSample
from priorly.data.tables import SparseRows
from priorly.model.statistics.base import sums_by
from priorly.model.statistics.class_tables import NO_ENTRIES, Entries, distinct_cells, rows_of
from priorly.model.statistics.totals import remainders


def entry_rates(counts: Entries, totals: Floats, table_of_cell: Integers | None = None) -> Entries:
    """`naive.rates` wherever it is not 0. `totals` is (tables, classes), by default of one."""
    tables = 0 if table_of_cell is None else table_of_cell.take(counts.rows)
    rates = counts._replace(values=counts.values / totals[tables, counts.classes])
    if (totals > 0).all():
        return rates
    # A class with no rows to go by has the overall rate.
    overall = sums_by(counts.rows, counts.values)
    cells = np.flatnonzero(overall)
    own_tables = np.zeros(len(cells), np.int64) if table_of_cell is None else table_of_cell[cells]
    places, classes = np.nonzero((totals <= 0)[own_tables])
    values = overall[cells[places]] / totals.sum(axis=1)[own_tables[places]]
    added = Entries(cells[places], classes, values)
    rates = Entries.joined([rates, added])
    return rates.where(np.lexsort((rates.classes, rates.rows)))


class OtherFolds(NamedTuple):
    """What the other folds know of the `cells` that a fold's held-out rows have.

    `counts` and `judged`, the held-out rows, number those cells from 0 and leave out all others.
    """

    cells: Integers
    counts: Entries
    # (tables, classes), over all cells.
    totals: Floats
    judged: SparseRows


class FoldCounts:
    """The weight of each class in each cell, where a sample's `rows` list their cells once each.

    The `earlier` counts are of rows that are in no fold.
    """

    def __init__(
        self,
        rows: SparseRows,
        n_cells: int,
        sample: PlanningSample,
        table_of_cell: Integers | None = None,
        earlier: Entries = NO_ENTRIES,
    ) -> None:
        self.sample, self.n_cells = sample, n_cells
        sizes, labels = np.diff(rows.starts), sample.labels
        shape = n_cells, sample.n_classes
        own = Entries(rows.columns, labels.codes.repeat(sizes), labels.row_weights.repeat(sizes))
        uses = Entries.joined([own, earlier]) if len(earlier.rows) else own
        entries, places = distinct_cells(uses.rows, uses.classes, shape)
        self.entries = entries._replace(values=sums_by(places, uses.values, len(entries.rows)))
        # Each row's weight at the places of its cells in `entries`.
        self.rows = SparseRows(rows.starts, places[: len(own.rows)], own.values)
        tables = 0 if table_of_cell is None else table_of_cell.take(entries.rows)
        self.places_in_totals = tables * sample.n_classes + entries.classes
        self.n_tables = int(np.max(tables, initial=0)) + 1

    def without(self, fold: Fold) -> OtherFolds:
        entries, own = self.entries, rows_of(self.rows, fold.rows)
        own_counts = sums_by(own.columns, own.values, len(entries.values))
        left = remainders(entries.values[None], own_counts[None])[0]
        totals = sums_by(self.places_in_totals, left, self.n_tables * self.sample.n_classes)

        if len(fold.places) < len(fold.rows):
            own = rows_of(self.rows, self.sample.held_out.rows[fold.places])
        own_cells, is_wanted = entries.rows.take(own.columns), np.zeros(self.n_cells, bool)
        is_wanted[own_cells] = True
        kept = np.flatnonzero(is_wanted.take(entries.rows) & (left > 0))
        kept_cells = entries.rows.take(kept)
        cells = kept_cells[np.diff(kept_cells, prepend=-1) > 0]
        number_of = np.full(self.n_cells, -1, np.int32)
        number_of[cells] = np.arange(len(cells))
        counts = Entries(number_of.take(kept_cells), entries.classes.take(kept), left.take(kept))

        numbers = number_of.take(own_cells)
        known = np.flatnonzero(numbers >= 0)
        starts = np.searchsorted(known, own.starts)
        judged = SparseRows(starts, numbers.take(known), np.ones(len(known)))
        return OtherFolds(cells, counts, totals.reshape(self.n_tables, -1), judged)
