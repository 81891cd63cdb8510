"""Each categorical column alone, with its levels counted by name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.cells import BINS
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes.naive import (
    PSEUDO_ROWS,
    SmoothedCounts,
    best_of,
    column_weights,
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
from priorly.model.statistics.base import centred
from priorly.model.statistics.level_counts import LevelCounts


@dataclass(frozen=True, kw_only=True)
class LevelTerm(Term[LevelCounts], tag="level-term"):
    """A weight for each categorical column. Later rows may add levels."""

    weights: Floats
    pseudo_rows: float = PSEUDO_ROWS

    record = LevelCounts

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        return count_levels(self.columns, batch, labels)

    def estimate(self, statistics: LevelCounts, classes: Classes) -> WeightedScore[Lookup]:
        counts = _smoothed(statistics, self.row_weight, self.pseudo_rows)
        table = centred(counts.table()) * self.weights.repeat(counts.sizes)[:, None]
        return WeightedScore(Lookup(LevelIndex(self.columns, statistics.levels), table))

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
    return LevelCounts(
        tuple(part.levels[0] for part in parts), np.vstack([part.counts for part in parts])
    )


def by_column(columns: Names, record: LevelCounts) -> dict[Name, LevelCounts]:
    counts = np.split(record.counts, record.starts[1:-1])
    return {
        name: LevelCounts((levels,), own)
        for name, levels, own in zip(columns, record.levels, counts, strict=True)
    }


def _smoothed(
    record: LevelCounts, row_weight: float, pseudo_rows: float = PSEUDO_ROWS
) -> SmoothedCounts:
    sizes = np.diff(record.starts)
    contrasts = np.ones(len(sizes))
    return SmoothedCounts(
        record.counts, record.by_column(), sizes, contrasts, row_weight, pseudo_rows
    )


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    grid, columns = sample.grid, sample.grid.categories
    if not columns:
        return
    used = np.flatnonzero(grid.sizes[grid.n_ordered :] > 1)
    record = count_levels(columns, sample.table, sample.labels)
    counts = _smoothed(record, sample.row_weight)
    chosen = best_of(counts.gains(record.counts)[used], sample.most_single_columns)

    def weighted(weights: Floats) -> LevelTerm:
        weights = column_weights(weights, chosen, used, len(columns))
        return LevelTerm(columns, row_weight=sample.row_weight, weights=weights)

    def table_of(counts: Floats) -> Floats:
        table = _smoothed(replace(record, counts=counts), sample.row_weight).table()
        return table * counts.any(axis=1, keepdims=True)  # an unseen level scores 0

    cells = LevelIndex(columns, record.levels).cells(sample.table)[used]
    yield naive_candidates(sample, cells, len(record.counts), table_of, chosen, weighted)
