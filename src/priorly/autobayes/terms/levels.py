"""Each categorical column alone, with its levels counted by name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.cells import BINS
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes import many_levels
from priorly.autobayes.naive import (
    PSEUDO_ROWS,
    SmoothedCounts,
    best_of,
    column_weights,
    floors_of,
    naive_candidates,
)
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.data.schema import Level, Name, Names
from priorly.data.tables import Labels, Table
from priorly.model.families.base import Classes
from priorly.model.families.categorical import CategoricalFamily
from priorly.model.features.indexes import LevelIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.sparse_lookup import SparseLookup
from priorly.model.statistics.base import centred
from priorly.model.statistics.class_tables import SparseTable, as_array, entries_of
from priorly.model.statistics.level_counts import LevelCounts


@dataclass(frozen=True, kw_only=True)
class LevelTerm(Term[LevelCounts], tag="level-term"):
    """A weight for each categorical column. Later rows may add levels."""

    weights: Floats
    pseudo_rows: float = PSEUDO_ROWS

    record = LevelCounts

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        return count_levels(self.columns, batch, labels)

    def estimate(
        self, statistics: LevelCounts, classes: Classes
    ) -> WeightedScore[Lookup | SparseLookup]:
        index = LevelIndex(self.columns, statistics.levels)
        if isinstance(statistics.counts, SparseTable):
            return WeightedScore(self._sparse_lookup(index, statistics))
        counts = _smoothed(statistics, self.row_weight, self.pseudo_rows)
        table = centred(counts.table()) * self.weights.repeat(counts.sizes)[:, None]
        return WeightedScore(Lookup(index, table))

    def _sparse_lookup(self, index: LevelIndex, record: LevelCounts) -> SparseLookup:
        totals, column_of = record.by_column(), record.column_of(np.arange(len(record.counts)))
        floors = floors_of(totals, self.row_weight, self.pseudo_rows)
        rises = many_levels.log_rises(entries_of(record.counts), totals, column_of, floors)
        weighted = rises._replace(values=rises.values * self.weights[column_of[rises.rows]])
        table = SparseTable.of(weighted, record.counts.shape)
        return SparseLookup(index, np.zeros(totals.shape), table)

    def inheriting(
        self, replayed: LevelCounts, level_counts: Mapping[Name, LevelCounts]
    ) -> LevelCounts:
        return inherited_levels(self.columns, replayed, level_counts)

    def known_levels(self, statistics: LevelCounts) -> Mapping[Name, tuple[Level, ...]]:
        return dict(zip(self.columns, statistics.levels, strict=True))

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        pairs = zip(self.columns, self.weights.tolist(), strict=True)
        return [(f"{name}: level by level", weight) for name, weight in pairs if weight]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return len(self.columns) * BINS * n_classes

    def enforce_limits(self, statistics: LevelCounts) -> None:
        CategoricalFamily(self.columns).enforce_limits(statistics)

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(self.columns and self.pseudo_rows > 0, "settings")
        expect_array(self.weights, (len(self.columns),))
        statistics.check(n_classes, len(self.columns))


def count_levels(columns: Names, batch: Table, labels: Labels) -> LevelCounts:
    return batch.derived(
        (count_levels, columns, labels), lambda: LevelCounts.of(batch.shared_coded(columns), labels)
    )


def inherited_levels(
    columns: Names, replayed: LevelCounts, exact: Mapping[Name, LevelCounts]
) -> LevelCounts:
    """The exact counts of the columns that have them, and the replayed counts of the others."""
    parts = [exact.get(name, own) for name, own in by_column(columns, replayed).items()]
    return LevelCounts.stacked(parts)


def by_column(columns: Names, record: LevelCounts) -> dict[Name, LevelCounts]:
    return {name: record.column(j) for j, name in enumerate(columns)}


def _smoothed(
    record: LevelCounts, row_weight: float, pseudo_rows: float = PSEUDO_ROWS
) -> SmoothedCounts:
    sizes = np.diff(record.starts)
    contrasts = np.ones(len(sizes))
    return SmoothedCounts(
        as_array(record.counts), record.by_column(), sizes, contrasts, row_weight, pseudo_rows
    )


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    grid, columns = sample.grid, sample.grid.categories
    if not columns:
        return
    used = np.flatnonzero(grid.sizes[grid.n_ordered :] > 1)
    record = count_levels(columns, sample.table, sample.labels)
    is_sparse = isinstance(record.counts, SparseTable)
    if is_sparse:
        gains = many_levels.gains(record, sample.row_weight)
    else:
        smoothed = _smoothed(record, sample.row_weight)
        gains = smoothed.gains(smoothed.counts)
    chosen = best_of(gains[used], sample.most_single_columns)

    def weighted(weights: Floats) -> LevelTerm:
        weights = column_weights(weights, chosen, used, len(columns))
        return LevelTerm(columns, row_weight=sample.row_weight, weights=weights)

    def table_of(counts: Floats) -> Floats:
        table = _smoothed(replace(record, counts=counts), sample.row_weight).table()
        return table * counts.any(axis=1, keepdims=True)  # an unseen level scores 0

    cells = LevelIndex(columns, record.levels).cells(sample.table)[used]
    if is_sparse and len(used):
        scores = many_levels.held_out_scores(sample, record, cells, used[chosen])
        yield Candidates(scores, weighted, [True] + [False] * len(chosen), len(used))
    else:
        yield naive_candidates(sample, cells, len(record.counts), table_of, chosen, weighted)
