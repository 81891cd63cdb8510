"""What the families of bits, counts and words proportion: totals, and their smoothed logarithms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.kernels.proportions import fill_log_proportions
from priorly._runtime.stored import expect
from priorly._runtime.threads import parallel_each, spans
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Family
from priorly.model.features.cells import CellReader
from priorly.model.statistics.class_tables import SparseTable
from priorly.model.statistics.totals import Totals

# One pseudo-count for all columns, or one for each.
Alpha: TypeAlias = float | tuple[float, ...]


@dataclass(frozen=True)
class TotalsFamily(Family[Totals]):
    """A family whose statistics are column totals."""

    alpha: Alpha = 1.0

    record = Totals

    @cached_property
    def reader(self) -> CellReader:
        return CellReader(self.columns)

    @property
    def alphas(self) -> Floats:
        """Shaped to add to an array of (columns, classes)."""
        return np.asarray(self.alpha, float).reshape(-1, 1)

    def summarise(self, batch: Table, labels: Labels) -> Totals:
        return self.reader.totals(self.reader.cells(batch), labels)

    def batch_rows(self, table: Table) -> int:
        return self.reader.batch_rows(table)

    def check(self, statistics: Totals, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(len(self.alphas) in (1, len(self.columns)) and self.alphas.min() >= 0, "settings")


def log_proportions(counts: Floats, alphas: Floats, totals: Floats) -> tuple[Floats, Floats | None]:
    """log((counts + alphas) / totals), and 1 where that proportion is 0, or None if nowhere.

    A zero proportion is given as 1 / total, its limit over alpha as alpha goes to 0.
    `alphas` is a column. Every total must be positive.
    """
    proportions, totals = np.empty(counts.shape), totals.reshape(-1, counts.shape[1])
    zeros = None if alphas.all() else (counts + alphas == 0).astype(float)

    def fill(rows: slice) -> None:
        fill_log_proportions(counts, alphas, totals, rows.start, proportions[rows])

    parallel_each(fill, spans(len(counts), 2**16 // counts.shape[1]))
    return proportions, zeros if zeros is not None and zeros.any() else None


def sparse_log_proportions(
    counts: SparseTable, alphas: Floats, totals: Floats, groups: Integers
) -> tuple[tuple[Floats, SparseTable], tuple[Floats, SparseTable] | None]:
    """`log_proportions`, each table as its value at a count of 0 and what a count adds to that.

    `alphas` is (groups, 1), `totals` is (groups, classes), and `groups` gives each entry's group.
    """
    floors = np.where(alphas > 0, alphas, 1.0)
    rises = np.log((counts.values + alphas[groups, 0]) / floors[groups, 0])
    logs = np.log(floors / totals), replace(counts, values=rises)
    if alphas.all():
        return logs, None
    is_counted = np.zeros(totals.shape, bool)
    is_counted[groups, counts.classes] = True  # a class without counts is uniform
    unsmoothed = (alphas == 0).astype(float)
    return logs, (unsmoothed * is_counted, replace(counts, values=-unsmoothed[groups, 0]))


def information_terms(proportions: Floats, priors: Floats) -> Floats:
    """Terms (outcomes, classes) that sum to the mutual information of outcome and class."""
    overall = proportions @ priors
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(priors * proportions * np.log(proportions / overall[:, None]))


def sparse_draws(rows: Integers, columns: Integers, shape: tuple[int, int]) -> Any:
    """A CSR matrix that counts the given cells."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
