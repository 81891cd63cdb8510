"""The level term's arithmetic where levels times classes are too many for an array.

A level scores log(rate + floor). Less the floor's logarithm, which all classes share, that is
log(1 + rate / floor), and so 0 wherever the count is.
"""

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.autobayes.naive import PSEUDO_ROWS, floors_of, rate_without
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.sparse_counts import FoldCounts, entry_rates
from priorly.data.tables import SparseRows
from priorly.model.statistics.base import centred, sums_by
from priorly.model.statistics.class_tables import Entries, SparseTable, entries_of, row_sums
from priorly.model.statistics.level_counts import LevelCounts


def log_rises(counts: Entries, totals: Floats, column_of: Integers, floors: Floats) -> Entries:
    """The scores that are not 0. `totals` is (columns, classes); `column_of` is by level."""
    rates = entry_rates(counts, totals, column_of)
    return rates._replace(values=np.log1p(rates.values / floors[column_of[rates.rows]]))


def gains(record: LevelCounts, row_weight: float) -> Floats:
    """As `SmoothedCounts.gains`: each column's leave-one-out gain over the prior, in nats."""
    levels, classes, counts = entries_of(record.counts)
    columns, totals = record.column_of(levels), record.by_column()
    floors = floors_of(totals, row_weight, PSEUDO_ROWS)[columns]
    of_class, of_all = totals[columns, classes], totals.sum(axis=1)[columns]
    own = rate_without(counts, of_class, row_weight)
    overall = (row_sums(record.counts)[levels] - counts + of_class * own) / of_all
    nats = counts / row_weight * np.log((own + floors) / (overall + floors))
    return sums_by(columns, nats, len(totals))


def held_out_scores(
    sample: PlanningSample, record: LevelCounts, cells: Integers, alone: Integers
) -> Floats:
    """(1 + len(alone), classes, rows): all columns together, and then each of those `alone`.

    `cells` is (columns, the sample's rows), with -1 for a missing value.
    """
    is_present = cells.T >= 0
    starts = np.append(0, np.cumsum(is_present.sum(axis=1)))
    rows = SparseRows(starts, cells.T[is_present], np.ones(starts[-1]))
    column_of = record.column_of(np.arange(len(record.counts)))
    counts = FoldCounts(rows, len(column_of), sample, column_of)
    scores = np.zeros((1 + len(alone), sample.n_classes, len(sample.held_out.rows)))
    for fold in sample.splits:
        others = counts.without(fold)
        columns, judged = column_of[others.cells], others.judged
        floors = floors_of(others.totals, sample.row_weight, PSEUDO_ROWS)
        rises = log_rises(others.counts, others.totals, columns, floors)
        table = SparseTable.of(rises, (len(columns), sample.n_classes))
        together = judged.values / np.sqrt(len(cells))
        singles = [judged.values * (columns[judged.columns] == column) for column in alone]
        for candidate, weights in zip(scores, [together, *singles], strict=True):
            part = np.zeros((len(fold.places), sample.n_classes))
            table.add_product(judged._replace(values=weights), part)
            candidate[:, fold.places] = centred(part).T
    return scores
