"""Each categorical column alone, with its levels counted by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.kernels.cells import BINS
from priorly._runtime.stored import expect, expect_array
from priorly.autobayes.grid import Grid, Reading
from priorly.autobayes.planning import Survey, Trial
from priorly.autobayes.singles import Counts, best_of, column_weights
from priorly.autobayes.terms import (
    Offer,
    Scorer,
    Setting,
    Term,
    centred,
)
from priorly.data.schema import Name
from priorly.data.tables import Labels
from priorly.data.tables.levels import LevelLookup
from priorly.model.families.categorical import LevelTable
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.level_counts import LevelCounts


@dataclass(frozen=True)
class Levels(Term):
    """The categorical columns with all their levels, which later rows may add to."""

    weights: Floats

    def summarise(self, reading: Reading, labels: Labels) -> LevelCounts:
        return LevelCounts.of(reading.coded, labels)

    def estimate(self, record: LevelCounts, setting: Setting) -> Scorer:
        counts = _level_counts(record, setting.unit)
        table = centred(counts.table()) * self.weights.repeat(counts.sizes)[:, None]
        grid = setting.grid
        return _LevelScorer(LevelTable(grid.categories, grid.coded, record.levels, table))

    def record_cells(self, n_classes: int) -> int:
        return len(self.weights) * BINS * n_classes

    def check(self, record: Statistics, grid: Grid, n_classes: int) -> None:
        expect_array(self.weights, (len(grid.categories),))
        expect(type(record) is LevelCounts and grid.categories, "settings and statistics")
        record.check(n_classes, len(grid.categories))

    def describe(self, grid: Grid) -> Sequence[tuple[str, float]]:
        pairs = zip(grid.categories, self.weights, strict=True)
        return [(f"{name}: level by level", weight) for name, weight in pairs if weight]


@dataclass(frozen=True)
class _LevelScorer(Scorer):
    table: LevelTable

    def add_scores(self, reading: Reading, scores: Floats) -> Mapping[Name, int] | None:
        return self.table.add_coded(reading.coded, scores)

    def add_parts(self, reading: Reading, parts: Floats) -> None:
        found = self.table.contributions(reading.batch)
        parts[:, -found.shape[2] :] += found.swapaxes(1, 2)


def _level_counts(record: LevelCounts, unit: float) -> Counts:
    sizes = np.diff(record.starts)
    return Counts(record.counts, record.by_column(), sizes, unit, np.ones(len(sizes)))


def offer_levels(survey: Survey, trial: Trial, most: int) -> Offer:
    grid, coded = survey.grid, survey.reading.coded
    used = np.flatnonzero(grid.sizes[grid.n_ordered :] > 1)
    every = LevelCounts.of(coded, survey.labels)
    counts = _level_counts(every, survey.unit)
    chosen = best_of(counts.gains(every.counts)[used], most)

    def accept(weights: Floats) -> Term:
        return Levels(column_weights(weights, chosen, used, len(grid.categories)))

    cells = LevelLookup(every.levels).rows(replace(coded, codes=coded.codes[trial.rows])).T
    return counts.offer(cells[used], trial, used, chosen, accept)
