"""Independent columns of named levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect
from priorly._runtime.threads import spans
from priorly.data.schema import Level, Name
from priorly.data.tables import Labels, Table
from priorly.data.tables.frames import FrameTable
from priorly.data.tables.levels import Coded, sorted_places, starts_of
from priorly.model.families.base import Classes, Family, Likelihood, by_class_section, draw_by_class
from priorly.model.families.counts import (
    Alpha,
    information_terms,
    log_proportions,
    sparse_log_proportions,
)
from priorly.model.features.indexes import LevelIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.sparse_lookup import SparseLookup
from priorly.model.statistics.class_tables import (
    NO_ENTRIES,
    SparseTable,
    draw_rows,
    entries_of,
    is_dense,
    table_of,
)
from priorly.model.statistics.level_counts import LevelCounts
from priorly.model.statistics.subtraction import fits_within

_TILE_CELLS, _SHOWN = 2**18, 40


@dataclass(frozen=True)
class CategoricalFamily(Family[LevelCounts], tag="categorical-family"):
    """P(level | class) = (count + alpha) / (present + alpha * levels)."""

    alpha: Alpha = 1.0
    # For each column, how many of the codes 0, 1, ... are levels even if never seen.
    least_levels: tuple[int, ...] = ()

    record = LevelCounts

    def coded(self, batch: Table) -> Coded:
        return batch.coded(self.columns)

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        return LevelCounts.of(self.coded(batch), labels)

    def completed(self, statistics: LevelCounts) -> LevelCounts:
        """With the levels that the settings declare."""
        if not self.least_levels:
            return statistics
        declared = tuple(tuple(range(count)) for count in self.least_levels)
        empty = table_of(NO_ENTRIES, (sum(self.least_levels), statistics.counts.shape[1]))
        return LevelCounts(declared, empty).merge(statistics)

    def estimate(self, statistics: LevelCounts, classes: Classes) -> "LevelTable":
        statistics = self.completed(statistics)
        sizes = np.diff(statistics.starts)
        alphas = np.broadcast_to(self.alpha, sizes.shape).astype(float)[:, None]
        totals = statistics.by_column() + alphas * sizes[:, None]
        if isinstance(statistics.counts, SparseTable):
            return self._estimate_sparse(statistics, statistics.counts, alphas, totals)
        # No value and no smoothing: the uniform distribution.
        counts = statistics.counts + np.repeat(totals == 0, sizes, axis=0)
        totals = np.where(totals == 0, sizes[:, None], totals)
        logs, never = log_proportions(counts, alphas.repeat(sizes, 0), totals.repeat(sizes, 0))
        index = self.index(statistics.levels)
        zeros = None if never is None else Lookup(index, never)
        return LevelTable(Lookup(index, logs), statistics.levels, zeros=zeros)

    def _estimate_sparse(
        self, statistics: LevelCounts, counts: SparseTable, alphas: Floats, totals: Floats
    ) -> "LevelTable":
        totals = np.where(totals == 0, np.diff(statistics.starts).clip(1)[:, None], totals)
        columns = statistics.column_of(entries_of(counts).rows)
        logs, never = sparse_log_proportions(counts, alphas, totals, columns)
        index = self.index(statistics.levels)
        zeros = None if never is None else SparseLookup(index, *never)
        return SparseLevelTable(SparseLookup(index, *logs), statistics.levels, zeros=zeros)

    def index(self, levels: tuple[tuple[Level, ...], ...]) -> LevelIndex:
        return LevelIndex(self.columns, levels)

    def could_count(self, statistics: LevelCounts, class_weights: Floats) -> bool:
        return fits_within(statistics.by_column(), class_weights)

    def known_levels(self, statistics: LevelCounts) -> Mapping[Name, tuple[Level, ...]]:
        return dict(zip(self.columns, statistics.levels, strict=True))

    def record_cells(self, table: Table, n_classes: int) -> int:
        if not isinstance(table, FrameTable):
            return 16 * n_classes * len(self.columns)
        shape = sum(len(table.column(name).coded[0]) for name in self.columns), n_classes
        n_cells = table.n_rows * len(self.columns)
        return shape[0] * n_classes if is_dense(shape, n_cells) else n_cells

    def batch_rows(self, table: Table) -> int:
        return max(1024, table.batch_rows())  # each column of each batch costs a Python step

    def enforce_limits(self, statistics: LevelCounts) -> None:
        if len(statistics.counts) > limits.LEVELS:
            for name, levels in zip(self.columns, statistics.levels, strict=True):
                limits.enforce_levels(name, len(levels))
        limits.enforce_record(statistics.counts.size)

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect(
            np.size(self.alpha) in (1, len(self.columns)) and np.min(self.alpha) >= 0, "settings"
        )
        expect(len(self.least_levels) in (0, len(self.columns)), "settings")
        expect(all(0 <= count <= limits.LEVELS for count in self.least_levels), "settings")


@dataclass(frozen=True)
class LevelTable(Likelihood[Lookup | SparseLookup]):
    """log P(level | class). An unseen level counts as missing."""

    levels: tuple[tuple[Level, ...], ...]

    @cached_property
    def log_probabilities(self) -> list[Floats]:
        """For each column, (levels, classes)."""
        logs = self.form.table
        if self.zeros is not None:
            logs = np.where(self.zeros.table, -np.inf, logs)
        return np.split(logs, starts_of(self.levels)[1:-1])

    def information(self, priors: Floats) -> Floats:
        return np.array(
            [information_terms(np.exp(logs), priors).sum() for logs in self.log_probabilities]
        )

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        small = all(levels and all(map(_is_small_whole, levels)) for levels in self.levels)
        draws = np.empty((len(self.levels), len(labels)), np.int64 if small else object)
        for column, levels in enumerate(self.levels):
            if levels:
                draws[column] = np.array(levels, draws.dtype)[self.draw(column, labels, random)]
        return draws.T

    def draw(self, column: int, labels: Integers, random: np.random.Generator) -> Integers:
        """For each of these classes, a place among the column's levels."""
        order = np.array(sorted_places(self.levels[column]), np.int64)
        return order[draw_by_class(np.exp(self.log_probabilities[column][order]), labels, random)]

    def sections(self, labels: Array) -> Sequence[Section]:
        return [
            by_class_section(
                f"{name}: probability of each level", "level", levels, np.exp(logs), labels
            )
            for name, (levels, logs) in zip(self.columns, self.sorted_columns(), strict=True)
        ]

    def sorted_columns(self) -> list[tuple[list[Level], Floats]]:
        """Each column's levels and log probabilities, in an order that batching cannot change."""
        result = []
        for levels, logs in zip(self.levels, self.log_probabilities, strict=True):
            order = sorted_places(levels)
            result.append(([levels[position] for position in order], logs[order]))
        return result


class SparseLevelTable(LevelTable):
    """Ranked, shown and drawn a few levels or classes at a time, never as a whole table."""

    def information(self, priors: Floats) -> Floats:
        nats, step = np.zeros(len(self.levels)), max(1, _TILE_CELLS // len(priors))
        for column, levels in enumerate(self.levels):
            for some in spans(len(levels), step):
                probabilities = self._probabilities(column, np.arange(len(levels))[some])
                nats[column] += information_terms(probabilities, priors).sum()
        return nats

    def sections(self, labels: Array) -> Sequence[Section]:
        sections = []
        for column, (name, levels) in enumerate(zip(self.columns, self.levels, strict=True)):
            order = np.array(sorted_places(levels), np.int64)
            names, shown = [levels[j] for j in order], self._probabilities(column, order[:_SHOWN])
            title = f"{name}: probability of each level"
            sections.append(by_class_section(title, "level", names, shown, labels, _SHOWN))
        return sections

    def draw(self, column: int, labels: Integers, random: np.random.Generator) -> Integers:
        """P(level | class) is a constant, which is drawn from evenly, plus what counts add."""
        form, size, start = self.form, len(self.levels[column]), starts_of(self.levels)[column]
        assert isinstance(form, SparseLookup)
        entries = entries_of(form.rises).shifted(-start)
        entries = entries.where((entries.rows >= 0) & (entries.rows < size))
        floors = np.exp(form.bases[column])
        if isinstance(self.zeros, SparseLookup):
            floors *= self.zeros.bases[column] == 0
        added = np.exp(form.bases[column, entries.classes] + entries.values)
        added = np.maximum(added - floors[entries.classes], 0)
        drawn = random.integers(size, size=len(labels))
        counted = np.flatnonzero(random.random(len(labels)) >= size * floors[labels])
        table = table_of(entries._replace(values=added), (size, len(floors)))
        drawn[counted] = draw_rows(table, labels[counted], random)
        return drawn

    def _probabilities(self, column: int, places: Integers) -> Floats:
        """Of some of a column's levels, as (levels, classes)."""
        form, zeros, rows = self.form, self.zeros, starts_of(self.levels)[column] + places
        assert isinstance(form, SparseLookup)
        probabilities = np.exp(form.rises[rows] + form.bases[column])
        if isinstance(zeros, SparseLookup):
            probabilities *= zeros.rises[rows] + zeros.bases[column] == 0
        return probabilities


def _is_small_whole(level: Level) -> bool:
    return type(level) is int and abs(level) < 2**53
